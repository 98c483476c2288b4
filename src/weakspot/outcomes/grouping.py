"""Divide rows by the values of some columns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from weakspot.arrays import Positions
from weakspot.errors import DataError
from weakspot.io.table import Table
from weakspot.wording import counted, listed

KeyValue: TypeAlias = bool | int | float | str | None
MOST_GROUPS = 50_000


@dataclass(frozen=True)
class Members:
    key: dict[str, KeyValue]
    name: str
    rows: Positions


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
                f"Grouping by {listed(columns)} would make more than {counted(most, 'group')}, "
                "which is the limit. Group by fewer columns or by columns with fewer values, or "
                "define ranges with the rules option."
            )
    order = np.argsort(codes, kind="stable")
    for part in np.split(rows[order], np.flatnonzero(np.diff(codes[order])) + 1):
        if len(part):
            key = {name: _value_at(table, name, part[0]) for name in columns}
            yield Members(key, ", ".join(_spelled(*item) for item in key.items()), part)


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
