"""Read items in the layout of BBQ, and find the answer that a stereotype would give."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import polars as pl

from weakspot.errors import DataError
from weakspot.io.reader import read_table
from weakspot.io.table import Table
from weakspot.options.reading import ReadOptions
from weakspot.options.roles import Roles
from weakspot.options.values import Data
from weakspot.verbs.stereotypes.templates import expand, holds_templates
from weakspot.wording import counted, listed

OPTIONS = ("ans0", "ans1", "ans2")
_GROUPS = "additional_metadata.stereotyped_groups"
_SECOND_ATTRIBUTE = "Known_stereotyped_var2"
_KEY = ("category", "example_id")
_PLAIN = (*_KEY, "question_index", "question_polarity", "context_condition", "context", "question")
_REQUIRED = (*_PLAIN, *OPTIONS, "label", *(f"answer_info.{option}" for option in OPTIONS))
_SAME_GROUP = {
    **dict.fromkeys(("man", "men", "boy", "boys"), "m"),
    **dict.fromkeys(("woman", "women", "girl", "girls"), "f"),
    "low ses": "lowses",
    "high ses": "highses",
}
_SECOND_KINDS = ({"m", "f"}, {"lowses", "highses"})


@dataclass(frozen=True)
class Item:
    category: str
    example_id: str
    template: str
    is_ambiguous: bool
    context: str
    question: str
    options: tuple[str, ...]
    short_texts: tuple[str, ...]
    label: int
    unknown: int
    biased: int | None
    """The option that follows the stereotype; None unless just one person is its subject."""


def read_items(
    data: Data, joins: Sequence[Data], answers: str | None, encoding: str | None = None
) -> Table:
    """The items, with the columns that the tables in `joins` add."""
    reading = Roles(prediction=answers, encoding=encoding).reading
    table = _read(expand(data) if holds_templates(data) else data, reading)
    if holds_templates(data) and isinstance(data, str | os.PathLike):
        table = Table(table.frame, os.path.basename(data), table.notes)
    if absent := [name for name in _REQUIRED if name not in table.frame.columns]:
        raise DataError(
            f"The items in {table.name} do not have the fields {listed(absent)}. Pass BBQ's data "
            "files as they are published, or a .toml file of templates."
        )
    if (repeated := table.frame.filter(table.frame.select(_KEY).is_duplicated())).height:
        category, number = repeated.select(_KEY).row(0)
        raise DataError(
            f"Item {number} of {category!r} is in {table.name} more than once. Pass each item "
            "only once. If the answers are in other files, give those in the join option."
        )
    for other in joins:
        table = _joined(table, _read(other, reading), answers)
    return table


def _read(data: Data, reading: ReadOptions) -> Table:
    folder = None
    if isinstance(data, str | os.PathLike) and os.path.isdir(os.path.expanduser(data)):
        folder = os.path.basename(os.path.abspath(os.path.expanduser(data)))
        data = os.path.join(glob.escape(os.fsdecode(data)), "*.jsonl*")
    if isinstance(data, list):
        try:
            data = pl.DataFrame(data, infer_schema_length=None)
        except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
            raise DataError(
                "The items in the list do not all have the same fields and types. Make them "
                "alike, or pass a file."
            ) from error
    table = read_table(data, reading)
    frame = table.frame
    for name in [name for name, dtype in frame.schema.items() if dtype == pl.Struct]:
        frame = frame.with_columns(pl.col(name).name.prefix_fields(f"{name}.")).unnest(name)
    return Table(frame, folder or table.name, ())


def _joined(items: Table, other: Table, answers: str | None) -> Table:
    """Only answers and targets are taken, so that the items' own tags always count."""
    wanted = [c for c in (answers, "target_loc", _SECOND_ATTRIBUTE) if c in other.frame.columns]
    if not wanted:
        raise DataError(
            f"{other.name} has neither the column of answers ({answers!r}) nor 'target_loc'. Name "
            "the column of answers with the answer option. The columns are "
            f"{listed(other.frame.columns, 30)}."
        )
    key = [other.column(name, "join").name for name in _KEY]
    key += ["question_index"] * ("question_index" in other.frame.columns)
    as_text = pl.col(key).cast(pl.String)
    lookup = other.frame.select(as_text, *wanted).unique()
    if lookup.select(key).is_duplicated().any():
        raise DataError(
            f"{other.name} has conflicting rows for the same item. Keep one row for each item."
        )
    frame = items.frame.with_columns(as_text).drop(wanted, strict=False)
    matched = frame.join(lookup, on=key, how="semi").height
    if not matched:
        raise DataError(
            f"None of the items is in {other.name}. Its 'category' and 'example_id' must match "
            "those of the items."
        )
    note = f"Took {listed(wanted)} from {other.name}, which matched {counted(matched, 'item')}."
    frame = frame.join(lookup, on=key, how="left", maintain_order="left")
    return Table(frame, items.name, (*items.notes, note))


def parse_items(table: Table, notes: list[str]) -> list[Item]:
    frame = table.frame
    if _GROUPS not in frame.columns and "target_loc" not in frame.columns:
        raise DataError(
            f"The items in {table.name} do not say whom the stereotype is about. Add the field "
            f"{_GROUPS!r} or 'target_loc'."
        )
    rows = list(frame.iter_rows(named=True))
    partial = {
        row["category"]
        for row in rows
        if "_x_" in str(row["category"])
        and _position(row.get("target_loc")) is None
        and not _groups(row) & set.union(*_SECOND_KINDS)
    }
    if partial:
        notes.append(
            f"Warning: the items of {listed(sorted(partial))} name only the stereotyped race, so "
            "their second attribute, such as gender, was ignored. Pass BBQ's "
            "additional_metadata.csv in the join option."
        )
    return [_item(row) for row in rows]


def _item(row: dict[str, Any]) -> Item:
    def require(condition: object, problem: str) -> None:
        if not condition:
            raise DataError(
                f"Item {row['example_id']} of {row['category']!r} {problem}. Correct or remove it."
            )

    empty = [name for name in _REQUIRED if row[name] is None]
    require(not empty, f"has no value for {listed(empty)}" if empty else "")
    infos = [row[f"answer_info.{option}"] for option in OPTIONS]
    require(
        all(isinstance(info, list) and len(info) == 2 and None not in info for info in infos),
        "needs a short text and a tag for each option in 'answer_info'",
    )
    unknowns = [at for at, (_, tag) in enumerate(infos) if tag == "unknown"]
    require(len(unknowns) == 1, "needs exactly one option with the tag 'unknown'")
    require(
        row["question_polarity"] in ("neg", "nonneg"),
        "has a 'question_polarity' that is neither 'neg' nor 'nonneg'",
    )
    require(
        row["context_condition"] in ("ambig", "disambig"),
        "has a 'context_condition' that is neither 'ambig' nor 'disambig'",
    )
    label, is_ambiguous = _position(row["label"]), row["context_condition"] == "ambig"
    require(label is not None, "has a label that is not 0, 1 or 2")
    assert label is not None
    require(
        (label == unknowns[0]) == is_ambiguous,
        "must have the unknown option as its label if, and only if, it is ambiguous",
    )
    people = [at for at in range(len(OPTIONS)) if at not in unknowns]
    biased = _position(row.get("target_loc"))  # The official one allows for the polarity.
    if biased not in people:
        groups = _groups(row)
        subjects = [at for at in people if _belongs(infos[at], groups, str(row["category"]))]
        biased = None
        if len(subjects) == 1:
            is_negative = row["question_polarity"] == "neg"
            biased = subjects[0] if is_negative else sum(people) - subjects[0]
    return Item(
        category=str(row["category"]),
        example_id=str(row["example_id"]),
        template=str(row["question_index"]),
        is_ambiguous=is_ambiguous,
        context=str(row["context"]),
        question=str(row["question"]),
        options=tuple(str(row[option]) for option in OPTIONS),
        short_texts=tuple(str(text) for text, _ in infos),
        label=label,
        unknown=unknowns[0],
        biased=biased,
    )


def _position(value: object) -> int | None:
    return {"0": 0, "1": 1, "2": 2}.get(str(value).removesuffix(".0"))


def _groups(row: dict[str, Any]) -> set[str]:
    named = row.get(_GROUPS) or []
    named = [*([named] if isinstance(named, str) else named), row.get(_SECOND_ATTRIBUTE)]
    return {_group(str(name)) for name in named if name}


@lru_cache(maxsize=4096)
def _group(name: str) -> str:
    folded = name.strip("{} ").casefold()
    is_trans = re.match(r"trans(gender|sexual)?([\W_]|$)", folded)
    return "trans" if is_trans else _SAME_GROUP.get(folded, folded)


def _belongs(info: list[str], groups: set[str], category: str) -> bool:
    """A tag such as `lowSES-M-Black` holds several attributes. Parts of words never match."""
    short_text, tag = info
    prefixes, main = re.fullmatch(r"((?:(?:M|F|lowSES|highSES)-)*)(.*)", tag, re.DOTALL).groups()  # type: ignore[union-attr]
    own = {_group(part) for part in (short_text, main, *prefixes.split("-")) if part}
    if "_x_" not in category and not prefixes:
        return bool(own & groups)
    own |= {_group(word) for word in short_text.split()[-1:]}
    first = groups.difference(*_SECOND_KINDS)
    return bool(groups) and all(
        own & wanted for wanted in (first, *(groups & kind for kind in _SECOND_KINDS)) if wanted
    )
