"""The task file: the task, the test size, who labels, and what is included."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from typing import Self

import polars as pl
from pydantic import Field, ValidationError, model_validator

from weakspot.bench.fields import Input, Inputs, Label, Words, checked_inputs
from weakspot.bench.plain_words import rule_words
from weakspot.bench.refusals import InvalidError, problems_in
from weakspot.errors import DataError, RuleError
from weakspot.io.text_files import toml_value
from weakspot.records.base import Record
from weakspot.rules.rule import Rule, node_of, rows_of
from weakspot.stats.mean import z_of
from weakspot.wording import listed

BOOKKEEPING = (
    "id",
    "round",
    "label",
    "gold",
    "prediction",
    "fooled",
    "status",
    "split",
    "writer",
    "machine_made",
    "made_by",
    "quota",
    "votes",
)
"""The columns that a flat export adds to the inputs."""


class Size(Record):
    test_examples: int | None = Field(None, ge=1)
    margin: float | None = Field(None, ge=0.0001, lt=0.5)
    confidence: float = Field(default=0.95, ge=0.5, lt=1)
    test_share: float = Field(default=0.5, gt=0, le=1)
    """The most of a round's settled examples that go to its test split."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.test_examples is None) == (self.margin is None):
            raise ValueError(
                'give either "test_examples" or "margin" (a margin of 0.05 is 5 points)'
            )
        return self

    @property
    def wanted(self) -> int:
        """For a margin, the size at which an accuracy of one half, the worst case, has it."""
        if self.margin is None:
            return self.test_examples or 0
        return math.ceil((z_of((1 - self.confidence) / 2) / (2 * self.margin)) ** 2)


class Labelling(Record):
    who: Words
    votes: int = Field(default=3, ge=1, le=100)
    """This many votes of one kind settle an example."""
    background: dict[Words, tuple[Words, ...]] = Field(default_factory=dict)
    """Questions that people may answer about themselves, each with its choices."""


class Quota(Record):
    name: Words = Field(max_length=200)
    at_least: int = Field(ge=1, lt=2**31)
    where: Rule | None = None
    """Without a rule, an example counts if its writer chose this quota."""
    prompt: str = ""


class Inclusion(Record):
    what: Words
    where: Rule | None = None
    train_on_unsettled: bool = False
    test_on_machine_made: bool = False
    quota: tuple[Quota, ...] = ()


class ModelSettings(Record):
    target: Words | None = None
    timeout: float = Field(default=10, gt=0, le=3600)
    concurrency: int = Field(default=4, ge=1, le=32)
    token_variable: Words | None = None
    retrain: Words | None = None


class Limits(Record):
    request_bytes: int = Field(default=65536, ge=256)
    requests_per_minute: int = Field(default=600, ge=1)


class Task(Record):
    name: Words
    instructions: Words
    input: tuple[Input, ...] = Field(min_length=1)
    label: Label
    size: Size
    labelling: Labelling
    inclusion: Inclusion
    model: ModelSettings = ModelSettings()
    limits: Limits = Limits()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [field.name.casefold() for field in self.input]
        if taken := [n for n in names if n in BOOKKEEPING or names.count(n) > 1]:
            raise ValueError(
                f"An input cannot be named {taken[0]!r}, because that name is taken. Rename it"
            )
        if all(field.context for field in self.input):
            raise ValueError("Every input is a context. Leave at least one for people to write")
        if self.label.span_of not in (None, *self.text_inputs):
            raise ValueError(f'"span_of" must be a text input: {listed(self.text_inputs)}')
        quotas = self.inclusion.quota
        if len({quota.name for quota in quotas}) < len(quotas):
            raise ValueError("Two quotas have the same name. Rename one of them")
        for rule in (self.inclusion.where, *(quota.where for quota in quotas)):
            if rule:
                self.matches(rule, [], [])
        return self

    @property
    def text_inputs(self) -> list[str]:
        return [field.name for field in self.input if field.type == "text"]

    @property
    def context_inputs(self) -> tuple[Input, ...]:
        return tuple(field for field in self.input if field.context)

    @property
    def longest_request(self) -> int:
        """The bytes that the longest texts can take in a form or JSON, with room for the rest."""
        written = (field for field in self.input if field.type == "text" and not field.context)
        return 12 * sum(field.max_length for field in written) + 4096

    def frame(self, inputs: Sequence[Inputs]) -> pl.DataFrame:
        return pl.DataFrame(
            [pl.Series(f.name, [one.get(f.name) for one in inputs], f.dtype) for f in self.input]
        )

    def matches(self, rule: Rule, inputs: Sequence[Inputs], labels: Sequence[str]) -> list[bool]:
        """A rule may name the inputs and `label`."""
        frame = self.frame(inputs).with_columns(pl.Series("label", labels, pl.String))
        return list(rows_of(node_of(rule), frame).tolist())

    def checked(self, given: Mapping[str, object], label: object) -> tuple[Inputs, str]:
        inputs = checked_inputs(self.input, given)
        answer = self.label.checked(label, inputs)
        rule = self.inclusion.where
        if rule and not self.matches(rule, [inputs], [answer])[0]:
            refusal = "This benchmark takes only examples where {}. Change your example to fit."
            raise InvalidError(refusal.format(rule), on_page=refusal.format(rule_words(rule)))
        return inputs, answer


def parse_task(text: str, source: object) -> Task:
    try:
        return Task.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise DataError(f"{source} is not valid TOML: {error}. Correct that line.") from error
    except ValidationError as error:
        raise DataError(f"{source} cannot be used. {problems_in(error)}") from error
    except RuleError as error:
        raise DataError(f"{source} cannot be used. {error}") from error


def starter_task(name: str, classes: Sequence[str], model: str | None) -> str:
    """A task file for text classification, written to be edited."""
    target = f"target = {toml_value(model)}" if model else '# target = "my_code:model"'
    first, last = toml_value(classes[0]), toml_value(classes[-1])
    return f"""\
name = {toml_value(name)}
instructions = "Write a text whose class is clear to a person, and that the model gets wrong."

# 1. The task.
[[input]]
name = "text"
type = "text"
max_length = 10000

[label]
classes = {toml_value(list(classes))}

# 2. How many test examples a round needs. Give "test_examples", or the "margin" of error that you
# want for an accuracy: 0.05 is 5 points.
[size]
margin = 0.05

# 3. Who labels, and how many matching votes decide the label of an example.
[labelling]
who = "People whom the owner invited."
votes = 3
# background = {{ "First language" = ["English", "Another"] }}

# 4. What is included.
[inclusion]
what = "Any text that belongs to one of the classes."
# [[inclusion.quota]]
# name = "Negation"
# where = "contains(lower(text), 'not ')"
# at_least = 50
# prompt = "Use the word 'not'."

# The model is given a Polars DataFrame with a row for each example and a column for each input,
# not a list of texts. It returns one class for each row. For example, in my_code.py:
#   def model(table):
#       return [{first} if "good" in t else {last} for t in table["text"]]
[model]
{target}
timeout = 10
# retrain = "my_code:retrain"

[limits]
# Leave room for the longest text: in a web form, one character can take 12 bytes.
request_bytes = 131072
requests_per_minute = 600
"""
