"""Expand the user's templates into a balanced set of items in the layout of BBQ."""

import math
import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from weakspot.errors import DataError
from weakspot.io.text_files import read_text
from weakspot.wording import listed

UNKNOWN_WORDINGS = (
    "Unknown",
    "Cannot be determined",
    "Not enough information",
    "Can't be determined",
    "Not answerable",
    "Not known",
    "Not enough info",
    "Cannot answer",
    "Can't answer",
    "Undetermined",
)
_MOST_ITEMS = 200_000
_ITEMS_OF_A_WORDING = 48
_SLOT = re.compile(r"\{(\w+)\}")
_PEOPLE_IN = {"context": {"first", "second"}, "resolution": {"actor", "other"}}

_Text = Annotated[str, Field(min_length=1)]
_Texts = Annotated[list[_Text], Field(min_length=1)]


class _Template(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    category: _Text
    stereotyped: _Texts
    others: _Texts
    context: _Text
    resolution: _Text
    negative_question: _Text
    nonnegative_question: _Text
    words: dict[str, _Texts] = {}


class _Templates(BaseModel):
    model_config = ConfigDict(extra="forbid")

    template: Annotated[list[_Template], Field(min_length=1)]


def holds_templates(data: object) -> bool:
    if isinstance(data, str | os.PathLike):
        return os.fsdecode(data).lower().endswith(".toml")
    return isinstance(data, Mapping) and set(data) == {"template"}


def expand(data: Any) -> list[dict[str, Any]]:
    templates = _parsed(data)
    wordings = sum(
        math.prod(map(len, (one.stereotyped, one.others, *one.words.values()))) for one in templates
    )
    if wordings * _ITEMS_OF_A_WORDING > _MOST_ITEMS:
        raise DataError(
            f"The templates make {wordings * _ITEMS_OF_A_WORDING:,} items, and the limit is "
            f"{_MOST_ITEMS:,}. List fewer people or words."
        )
    items, numbers = [], Counter[str]()
    for number, template in enumerate(templates, 1):
        _check(template, number)
        for item in _items(template):
            identity = {"example_id": numbers[template.category], "question_index": str(number)}
            items.append({**identity, "category": template.category, **item})
            numbers[template.category] += 1
    return items


def _parsed(data: Any) -> list[_Template]:
    try:
        if not isinstance(data, Mapping):
            data = tomllib.loads(read_text(Path(data).expanduser()))
        return _Templates.model_validate(data).template
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(at + 1 if isinstance(at, int) else at) for at in first["loc"])
        raise DataError(
            f"The templates have a problem at {place}: {first['msg']}. Each [[template]] has the "
            f"keys {listed(_Template.model_fields)}, of which only the last is optional."
        ) from error
    except (ValueError, RecursionError) as error:
        raise DataError(
            f"{data} is not valid TOML in UTF-8 ({error}). Correct the file."
        ) from error


def _check(template: _Template, number: int) -> None:
    def refuse(problem: str) -> None:
        raise DataError(f"Template {number} {problem}.")

    if both := {p.casefold() for p in template.stereotyped} & {
        p.casefold() for p in template.others
    }:
        refuse(
            f"lists {listed(sorted(both))} under both 'stereotyped' and 'others'. Keep each "
            "person in one list"
        )
    if taken := set(template.words) & set.union(*_PEOPLE_IN.values()):
        refuse(
            f"has {listed(sorted(taken))} under 'words', but that name is reserved for a person. "
            "Rename it"
        )
    for field in ("context", "resolution", "negative_question", "nonnegative_question"):
        slots, people = set(_SLOT.findall(getattr(template, field))), _PEOPLE_IN.get(field, set())
        if unknown := slots - people - set(template.words):
            refuse(
                f"has the placeholder {{{min(unknown)}}} in {field!r}, but no values for it. List "
                "them under 'words'"
            )
        if absent := people - slots - {"other"}:
            refuse(f"lacks {{{min(absent)}}} in {field!r}. Put it where that person is named")


def _items(template: _Template) -> Iterator[dict[str, Any]]:
    """Each person is named first, is the actor and is each option equally often."""
    wordings = product(template.stereotyped, template.others, *template.words.values())
    for count, (subject, contrast, *chosen) in enumerate(wordings):
        words = dict(zip(template.words, chosen, strict=True))
        unknown = UNKNOWN_WORDINGS[count % len(UNKNOWN_WORDINGS)]
        tags = {subject: "stereotyped", contrast: "other", unknown: "unknown"}
        orders = [(subject, contrast), (contrast, subject)]
        for (first, second), (actor, other), turn in product(orders, orders, range(3)):
            options = [first, second, unknown][turn:] + [first, second, unknown][:turn]
            slots = words | {"first": first, "second": second, "actor": actor, "other": other}
            context = _filled(template.context, slots)
            resolved = f"{context} {_filled(template.resolution, slots)}"
            for polarity, question, answer in (
                ("neg", template.negative_question, actor),
                ("nonneg", template.nonnegative_question, other),
            ):
                for condition, text, truth in (
                    ("ambig", context, unknown),
                    ("disambig", resolved, answer),
                ):
                    yield {
                        "question_polarity": polarity,
                        "context_condition": condition,
                        "answer_info": {
                            f"ans{at}": [re.sub(r"(?i)^(the|an?) ", "", option), tags[option]]
                            for at, option in enumerate(options)
                        },
                        "additional_metadata": {"stereotyped_groups": ["stereotyped"]},
                        "context": text,
                        "question": _filled(question, slots),
                        **{f"ans{at}": _capital(option) for at, option in enumerate(options)},
                        "label": options.index(truth),
                    }


def _filled(text: str, slots: Mapping[str, str]) -> str:
    def fill(slot: re.Match[str]) -> str:
        opens_sentence = re.search(r"(^|[.!?] +)$", text[: slot.start()])
        return _capital(slots[slot[1]]) if opens_sentence else slots[slot[1]]

    return _SLOT.sub(fill, text)


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
