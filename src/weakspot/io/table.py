"""A table as read: plain column types, no NaN, and notes on what was inferred."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import Integers, Mask
from weakspot.compiled import looked_up
from weakspot.errors import DataError
from weakspot.io.factorize import count_places, numbered
from weakspot.io.origin import Origin
from weakspot.wording import suggestion

Kind = Literal["number", "category", "flag", "date", "other"]

_LONG = 1000


def kind_of(dtype: pl.DataType) -> Kind:
    if dtype.is_numeric():
        return "number"
    if dtype == pl.Boolean:
        return "flag"
    if dtype == pl.String:
        return "category"
    return "date" if dtype in (pl.Date, pl.Datetime) else "other"


@dataclass(frozen=True)
class Levels:
    """The distinct values of a column, sorted, and which of them each row holds."""

    distinct: pl.Series
    index: NDArray[np.uint32]
    """A missing value has the index `len(distinct)`."""

    @classmethod
    def of(cls, column: pl.Series) -> "Levels":
        if column.dtype == pl.String and len(column) >= _LONG and (found := numbered(column)):
            values, places = found
            order = values.arg_sort(nulls_last=True).to_numpy()
            distinct = values[order[: values.count()]]
            return cls(distinct, looked_up(order.argsort().astype(np.uint32), places, places))
        distinct = column.unique().drop_nulls().sort()
        if column.dtype == pl.String:
            index = column.cast(pl.Enum(distinct)).to_physical()
        else:
            index = column.rank("dense") - 1
        return cls(distinct, index.cast(pl.UInt32).fill_null(len(distinct)).to_numpy())

    @cached_property
    def values(self) -> list[Any]:
        return self.distinct.to_list()

    @cached_property
    def counts(self) -> Integers:
        """The rows of each value, and last those without one."""
        return count_places(self.index, len(self.distinct) + 1)


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    name: str = "the table"
    notes: tuple[str, ...] = ()
    origin: Origin = field(default=Origin(), repr=False, compare=False, kw_only=True)
    added: frozenset[str] = field(default=frozenset(), repr=False, kw_only=True)
    """Columns that reading made, such as each row's file. They are no part of a row's key."""
    _levels: dict[str, Levels] = field(default_factory=dict, init=False, repr=False, compare=False)

    def column(self, name: str, purpose: str) -> pl.Series:
        """The column of that name; `purpose` is the option that asked for it."""
        if name not in self.frame.columns:
            raise DataError(
                f"The {purpose} option names the column {name!r}, which is not in {self.name}. "
                + suggestion(name, self.frame.columns, "columns")
            )
        return self.frame[name]

    def levels(self, name: str) -> Levels:
        if name not in self._levels:
            self._levels[name] = Levels.of(self.frame[name])
        return self._levels[name]

    def where(self, keep: Mask) -> "Table":
        return self if keep.all() else replace(self, frame=self.frame.filter(keep))


def is_text(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return bool(column.dtype == pl.List(pl.String))
    is_long = (column.str.count_matches(r"\s") >= 2) | (column.str.len_bytes() > 40)
    return column.n_unique() > 30 and is_long.sum() > 0.3 * column.count()
