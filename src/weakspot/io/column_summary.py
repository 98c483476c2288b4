"""What one column holds, in a form of bounded size that adds up across batches."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import Array, Integers
from weakspot.io.fingerprint import least_keys
from weakspot.io.histogram import Histogram
from weakspot.io.numbers import whole_if_possible
from weakspot.io.table import Kind, Levels, kind_of

MOST_LEVELS = 50_000
_ROWS_FOR_A_COMMON_ONE = 2000
_HASHES = 4096
_FIRST_LEVELS = 20


@dataclass(frozen=True)
class LevelCounts:
    """Every level, or beyond `MOST_LEVELS` just those that hold 1 row in 2,000."""

    values: pl.Series
    """Sorted."""
    counts: Integers
    rows: int
    is_complete: bool = True

    @classmethod
    def of(cls, levels: Levels) -> "LevelCounts":
        counts = levels.counts[:-1]
        found = cls(levels.distinct.alias("level"), counts, int(counts.sum()))
        return found.common() if len(counts) > MOST_LEVELS else found

    def __add__(self, other: "LevelCounts") -> "LevelCounts":
        is_complete = self.is_complete and other.is_complete
        # A level that is common in the whole is common in one of its parts.
        parts = [
            one if is_complete or not one.is_complete else one.common() for one in (self, other)
        ]
        frame = pl.concat(pl.DataFrame({"level": p.values, "rows": p.counts}) for p in parts)
        frame = frame.group_by("level").sum().sort("level")
        rows = self.rows + other.rows
        both = LevelCounts(frame["level"], frame["rows"].to_numpy(), rows, is_complete)
        return both.common() if is_complete and frame.height > MOST_LEVELS else both

    def common(self) -> "LevelCounts":
        kept = self.counts * _ROWS_FOR_A_COMMON_ONE >= self.rows
        return LevelCounts(self.values.filter(kept), self.counts[kept], self.rows, False)


@dataclass(frozen=True)
class ColumnSummary:
    dtype: pl.DataType
    known: int
    missing: int
    levels: LevelCounts | None = None
    histogram: Histogram | None = None
    """Of numbers, or of dates as microseconds."""
    is_whole: bool = False
    hashes: NDArray[np.uint64] | None = None
    """The least few, of the distinct texts or integers."""
    first_levels: tuple[Any, ...] = ()

    @classmethod
    def of(cls, column: pl.Series, levels: Levels | None = None) -> "ColumnSummary":
        """With `levels`, any column is counted by level."""
        kind, plain = kind_of(column.dtype), cls(column.dtype, column.count(), column.null_count())
        if levels is None and kind in ("category", "flag"):
            levels = Levels.of(column)
        if levels is not None:
            first, hashes = tuple(levels.distinct.head(_FIRST_LEVELS)), _least(levels.distinct)
            return replace(plain, levels=LevelCounts.of(levels), hashes=hashes, first_levels=first)
        if kind == "other":
            return plain
        histogram = Histogram.of(as_floats(column))
        if column.dtype.is_integer():
            distinct = column if histogram.coarseness else pl.Series(histogram.lows)
            hashes = _least(distinct.drop_nulls().cast(pl.Float64))
            return replace(plain, histogram=histogram, is_whole=True, hashes=hashes)
        is_whole = column.dtype == pl.Float64 and bool(
            (histogram.lows == histogram.lows.round()).all()
        )
        is_whole = is_whole and whole_if_possible(column).dtype.is_integer()
        return replace(plain, histogram=histogram, is_whole=is_whole)

    def __add__(self, other: "ColumnSummary") -> "ColumnSummary":
        hashes = [one for one in (self.hashes, other.hashes) if one is not None]
        return ColumnSummary(
            self.dtype,
            self.known + other.known,
            self.missing + other.missing,
            self.levels + other.levels if self.levels and other.levels else None,
            self.histogram + other.histogram if self.histogram and other.histogram else None,
            self.is_whole and other.is_whole,
            least_keys(np.concatenate(hashes), _HASHES)[0] if hashes else None,
            tuple(sorted({*self.first_levels, *other.first_levels})[:_FIRST_LEVELS]),
        )

    @property
    def kind(self) -> Kind:
        return kind_of(self.dtype)

    @property
    def is_huge(self) -> bool:
        """Whether it has integers that floats cannot tell apart."""
        if not (self.dtype.is_integer() and self.histogram and self.known):
            return False
        return bool(max(-self.histogram.lows[0], self.histogram.highs[-1]) >= 2.0**53)

    def by_size(self) -> tuple[list[Any], Integers]:
        """The levels, or else a few whole numbers, and their rows. The most common come first."""
        if self.levels:
            values, counts = self.levels.values, self.levels.counts
        else:
            assert self.histogram is not None
            values, counts = pl.Series(self.histogram.lows).cast(pl.Int64), self.histogram.counts
        order = np.argsort(-counts, kind="stable")
        return values[order].to_list(), counts[order]

    @property
    def distinct(self) -> int:
        """Exact for thousands of values. Beyond, texts and integers are good to a few percent."""
        if self.levels and self.levels.is_complete:
            return len(self.levels.counts)
        if self.histogram and (not self.histogram.coarseness or self.hashes is None):
            return len(self.histogram.counts)
        if self.hashes is None:
            return 0
        estimate = (_HASHES - 1) * 2.0**64 / float(self.hashes[-1])
        return min(int(float(f"{estimate:.2g}")), self.known)


def as_floats(column: pl.Series) -> Array:
    """NaN is missing. A float32 column stays so: Polars and DuckDB compare it in float32."""
    if kind_of(column.dtype) == "date":
        column = column.cast(pl.Datetime("us")).to_physical()
    return (column if column.dtype == pl.Float32 else column.cast(pl.Float64)).to_numpy()


def _least(values: pl.Series) -> NDArray[np.uint64]:
    return least_keys(values.hash().to_numpy(), _HASHES)[0]
