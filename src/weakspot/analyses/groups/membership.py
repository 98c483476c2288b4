"""Which rows belong to which group."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.errors import DataError, OptionError
from weakspot.results.groups import KeyValue
from weakspot.rules.rule import Rule
from weakspot.rules.tree import Compare, In, Term
from weakspot.tables.roles import Dataset
from weakspot.tables.table import Table
from weakspot.wording import counted, listed

RuleLike: TypeAlias = str | Rule
NamedRules: TypeAlias = RuleLike | Sequence[RuleLike] | Mapping[str, RuleLike] | None
Positions: TypeAlias = NDArray[np.intp]

MOST_GROUPS = 50_000
_YES, _NO = ("1", "true", "yes", "y", "t"), ("0", "false", "no", "n", "f")


@dataclass(frozen=True)
class Members:
    key: dict[str, KeyValue]
    name: str
    rows: Positions


def as_rule(given: object, option: str) -> Rule:
    if not isinstance(given, str | Rule):
        raise OptionError(f"`{option}` holds {given!r}. Pass a rule, such as 'age >= 60'.")
    return given if isinstance(given, Rule) else Rule.parse(given)


def named_rules(given: NamedRules) -> dict[str, Rule]:
    """A rule without a name is named by its text."""
    if isinstance(given, Mapping):
        return {str(name): as_rule(rule, "rules") for name, rule in given.items()}
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    items: Any = () if given is None else given if is_list else [given]
    return {str(rule): rule for rule in (as_rule(item, "rules") for item in items)}


def flag_rule(table: Table, name: str, notes: list[str]) -> Rule:
    column = table.column(name, "flags")
    values = [] if column.dtype.is_nested() else table.levels(name).values
    if column.dtype == pl.Boolean:
        return Rule(Compare(Term(name), "=", True))
    if column.dtype.is_numeric() and all(0 <= value <= 1 for value in values):
        if set(values) <= {0, 1}:
            return Rule(Compare(Term(name), "=", 1))
        notes.append(f"Took {name!r} to be set where it is 0.5 or more.")
        return Rule(Compare(Term(name), ">=", 0.5))
    if column.dtype == pl.String and all(value.casefold() in _YES + _NO for value in values):
        return Rule(In(Term(name), tuple(v for v in values if v.casefold() in _YES) or ("yes",)))
    raise DataError(
        f"`flags` names {name!r}, which holds {listed(values, 4) or 'lists'}. A flag is true or "
        "false, yes or no, or a number from 0 to 1. Pass that column as `by`, or write a rule."
    )


def partition(
    table: Table, columns: Sequence[str], rows: Positions, most: int = MOST_GROUPS
) -> Iterator[Members]:
    """The combinations of values that occur in these rows, in the order of the values."""
    codes = np.zeros(len(rows), np.int64)
    for name in columns:
        levels = table.levels(name)
        combined = codes * (len(levels.values) + 1) + levels.index[rows]
        distinct, codes = np.unique(combined, return_inverse=True)
        if len(distinct) > most:
            raise DataError(
                f"{listed(columns)} would make over {counted(most, 'group')}, which is the "
                "limit. Group by fewer or coarser columns, or give ranges as `rules`."
            )
    order = np.argsort(codes, kind="stable")
    for part in np.split(rows[order], np.flatnonzero(np.diff(codes[order])) + 1):
        if len(part):
            key = {name: _value_at(table, name, part[0]) for name in columns}
            yield Members(key, ", ".join(_spelled(*item) for item in key.items()), part)


def members_of(
    table: Table, by: Sequence[str], rules: Mapping[str, Rule], rows: Positions
) -> Iterator[Members]:
    """Each rule's rows, divided by `by`. A rule that selects nothing is an empty group."""
    if not rules:
        yield from partition(table, by, rows)
    for name, rule in rules.items():
        selected = rows[rule.mask(table)[rows]]
        for part in list(partition(table, by, selected)) or [Members({}, "", selected)]:
            title = f"{name}, {part.name}" if part.name else name
            yield Members({name: True, **part.key}, title, part.rows)


def taken(dataset: Dataset, rows: Positions) -> Dataset:
    """The data set with just these rows, which may repeat."""
    table = dataset.table
    columns: dict[str, Any] = {
        role: column.gather(rows)
        for role in ("label", "prediction", "loss", "quality", "cluster")
        if (column := getattr(dataset, role)) is not None
    }
    return replace(
        dataset,
        table=Table(table.frame[rows], table.name, table.notes),
        scores=tuple(score.gather(rows) for score in dataset.scores),
        **columns,
    )


def _value_at(table: Table, column: str, row: int) -> KeyValue:
    levels = table.levels(column)
    if levels.index[row] == len(levels.values):
        return None
    value = levels.values[levels.index[row]]
    if isinstance(value, float):
        return value + 0.0 if math.isfinite(value) else str(value)
    return value if isinstance(value, int | str) else str(value)


def _spelled(column: str, value: KeyValue) -> str:
    return f"{column} is missing" if value is None else f"{column} = {value}"
