"""A task's typed inputs and its label, and what each accepts."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeAlias

import polars as pl
from pydantic import Field, StringConstraints, field_validator, model_validator

from weakspot.bench.plain_words import plain_number
from weakspot.bench.refusals import InvalidError, invalid_field
from weakspot.bench.spans import span_in
from weakspot.outcomes.answer_scores import token_f1
from weakspot.records.base import Record
from weakspot.wording import joined, listed, shortened, suggestion

Value: TypeAlias = str | int | float | bool | None
Inputs: TypeAlias = dict[str, Value]
Words: TypeAlias = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_LONGEST_ANSWER = 2000
_DTYPES = {
    "text": pl.String,
    "category": pl.String,
    "number": pl.Float64,
    "integer": pl.Int64,
    "boolean": pl.Boolean,
}


def checked_text(value: object, name: str, longest: int) -> str:
    if not isinstance(value, str):
        raise invalid_field(name, f"is {shortened(repr(value))}, but it must be text.")
    if not value.strip():
        raise invalid_field(name, "is empty. Write something there.")
    if len(value) > longest:
        raise invalid_field(
            name, f"has {len(value):,} characters. Shorten it to {longest:,} or fewer."
        )
    if found := _UNSTORABLE.search(value):
        raise invalid_field(
            name,
            f"contains the character U+{ord(found[0]):04X}, which cannot be stored. Remove it.",
        )
    return value


def class_name(value: object) -> str:
    """Classes are text, but models and files often give them as numbers or flags."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


class Input(Record):
    name: Annotated[str, StringConstraints(pattern=r"^[^\W\d][\w -]{0,59}$")]
    type: Literal["text", "category", "number", "integer", "boolean"] = "text"
    help: str = ""
    context: bool = False
    """Given to the writer, where the round has contexts."""
    optional: bool = False
    max_length: int = Field(2000, ge=1)
    choices: tuple[Words, ...] = ()
    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.type == "category") != bool(self.choices):
            raise ValueError('"choices" and type = "category" go together, so give both or neither')
        if self.type not in ("number", "integer") and (self.min, self.max) != (None, None):
            raise ValueError(
                '"min" and "max" are only for numbers; to limit a text, use "max_length"'
            )
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError('"min" is above "max", so swap them')
        return self

    @property
    def dtype(self) -> Any:
        return _DTYPES[self.type]

    @property
    def allowed(self) -> str:
        """The values that it takes, in words. It is empty if any value of its type will do."""
        if self.type == "text":
            return f"up to {self.max_length:,} characters"
        if self.min is not None and self.max is not None:
            return f"from {plain_number(self.min)} to {plain_number(self.max)}"
        if self.min is not None:
            return f"at least {plain_number(self.min)}"
        if self.max is not None:
            return f"at most {plain_number(self.max)}"
        return joined(self.choices, "or")

    def checked(self, value: object) -> Value:
        if value is None:
            if self.optional:
                return None
            raise invalid_field(self.name, "is missing. Fill it in.")
        if self.type == "text":
            return checked_text(value, self.name, self.max_length)
        if self.type == "category":
            return _chosen(value, self.name, self.choices)
        if self.type != "boolean":
            return self._number(value)
        if not isinstance(value, bool):
            raise invalid_field(self.name, f"is {shortened(repr(value))}. Give true or false.")
        return value

    def typed(self, text: str) -> object:
        """The value that a form or a CSV file spells. What does not parse is left to `checked`."""
        if not text.strip():
            return None
        if self.type == "boolean":
            return {"true": True, "false": False}.get(text.strip().lower(), text)
        if self.type in ("number", "integer"):
            for parse in (int, float):
                try:
                    return parse(text)
                except ValueError:
                    continue
        return text

    def _number(self, value: object) -> int | float:
        shown, whole = shortened(repr(value)), self.type == "integer"
        if (
            isinstance(value, bool)
            or not isinstance(value, int | float)
            or not abs(value) < (2**63 if whole else 1e308)
            or (whole and value != math.floor(value))
        ):
            kind = "a whole number" if whole else "a number"
            raise invalid_field(self.name, f"is {shown}. It must be {kind}.")
        if (self.min is not None and value < self.min) or (
            self.max is not None and value > self.max
        ):
            raise invalid_field(self.name, f"is {shown}. It must be {self.allowed}.")
        return int(value) if whole else float(value)


class Label(Record):
    """One of `classes`, or else a free answer."""

    type: Literal["class", "answer"] = "class"
    classes: tuple[Words, ...] = ()
    span_of: str | None = None
    """The input that an answer must be copied from."""
    fooled_below: float = Field(0.4, gt=0, le=1)
    """An answer whose token F1 is under this is wrong."""

    @field_validator("classes", mode="before")
    @classmethod
    def _as_text(cls, classes: object) -> object:
        return [class_name(one) for one in classes] if isinstance(classes, list) else classes

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.type == "answer":
            if self.classes:
                raise ValueError('a free answer has no "classes", so remove them')
        elif len(self.classes) < 2 or len({c.casefold() for c in self.classes}) < len(self.classes):
            raise ValueError('give two or more different "classes", and list each only once')
        elif self.span_of:
            raise ValueError('"span_of" can only be used with type = "answer"')
        return self

    def checked(self, value: object, inputs: Mapping[str, Value]) -> str:
        if value is None:
            raise invalid_field("label", "is missing. Give the right answer to the example.")
        if self.type == "class":
            return _chosen(value, "label", self.classes)
        answer = checked_text(value, "label", _LONGEST_ANSWER).strip()
        if self.span_of:
            return span_in(str(inputs[self.span_of] or ""), answer, self.span_of)
        return answer

    def predicted(self, value: object) -> str:
        """A model's output, which may be any answer but must be a known class."""
        if self.type == "class":
            return _chosen(value, "prediction", self.classes)
        if value is None:
            raise invalid_field(
                "prediction", "is missing. If the model has no answer, give an empty text."
            )
        return _UNSTORABLE.sub("\ufffd", class_name(value))[:_LONGEST_ANSWER]

    def is_wrong(self, label: str, prediction: str) -> bool:
        if self.type == "class":
            return label != prediction
        return token_f1(label, prediction) < self.fooled_below


def _chosen(value: object, name: str, choices: tuple[str, ...]) -> str:
    text = class_name(value)
    if text in choices:
        return text
    near = [one for one in choices if one.casefold() == text.strip().casefold()]
    if len(near) == 1 and value is not None:
        return near[0]
    raise invalid_field(name, f"is {shortened(repr(value))}. Choose from {listed(choices, 20)}.")


def checked_inputs(fields: tuple[Input, ...], given: Mapping[str, object]) -> Inputs:
    names = [field.name for field in fields]
    for name in given:
        if name not in names:
            raise InvalidError(
                f"The task has no input {shortened(name)!r}. {suggestion(name, names, 'inputs')}"
            )
    return {field.name: field.checked(given.get(field.name)) for field in fields}
