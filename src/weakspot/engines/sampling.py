"""Draw a random sample by the hashes of rows, so that the same table gives the same sample."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from weakspot.arrays import Integers
from weakspot.engines.table import HASHES, EngineTable, Hash
from weakspot.io.frames import check_names

DRAW = "draw"
FIRST_ROWS = 1000
_MOST_COPIES = 20
_TELLING_COLUMNS = 2
_NEARLY_DISTINCT = 0.9
_FEWEST_VALUES_OF_AN_ID = 100
_MOST_IDS = 8
_SHARE_FOR_AN_ID = 0.025


@dataclass(frozen=True)
class Sample:
    rows: pl.DataFrame
    """As they are stored."""
    by_id: Mapping[str, pl.DataFrame]
    """For each column that may be an id, all the rows of a random few of its values."""
    share_of_ids: float


class Sampler:
    def __init__(self, table: EngineTable, first: pl.DataFrame, rows: int, seed: int) -> None:
        """`first` are the first rows of the table's frame."""
        check_names(table.names)
        self._table, self._rows, self._seed = table, rows, seed
        self._hashed, self._ids = _telling_columns(first, table), _possible_ids(first)
        self._parts_copies = not self._hashed

    def with_draw(self, frame: "nw.LazyFrame[Any]", seed: int = 0) -> "nw.LazyFrame[Any]":
        """Adds `DRAW`, a random hash for each row. The frame must have the table's columns."""
        table, seed = self._table, self._seed + seed
        if not self._parts_copies:
            return table.with_hashes(frame, {DRAW: Hash(self._hashed, seed)})
        hashed = table.with_hashes(frame, {"content": Hash(self._hashed or table.frame.columns)})
        numbered = table.with_copy_number(hashed, "content")
        return table.with_hashes(numbered, {DRAW: Hash(["content", "copy"], seed)})

    def sample(self, size: int) -> Sample:
        """Equal rows are drawn together, which shows copies, unless there are many of a kind."""
        sample, draws = self._drawn(size)
        is_short = len(draws) < 0.9 * size - 5 * math.sqrt(size)
        has_copies = (draws[_MOST_COPIES:] == draws[:-_MOST_COPIES]).any()
        if not self._parts_copies and (is_short or has_copies):
            self._parts_copies = True
            return self._drawn(size)[0]
        return sample

    def _drawn(self, size: int) -> tuple[Sample, Integers]:
        """With its rows' draws, in rising order."""
        table, share = self._table, size / self._rows
        keys = {f"id{at}": Hash([alias], self._seed) for at, alias in enumerate(self._ids)}
        frame = table.with_hashes(self.with_draw(table.frame), keys)
        limit, limit_of_ids = round(share * HASHES), round(share * _SHARE_FOR_AN_ID * HASHES)
        of_ids = [
            (nw.col(key) < limit_of_ids) & ~nw.col(alias).is_null()
            for key, alias in zip(keys, self._ids, strict=True)
        ]
        wanted = nw.any_horizontal(nw.col(DRAW) < limit, *of_ids, ignore_nulls=False)
        # Only a value that fills much of the table could pass this limit. It makes Spark send all
        # rows through one task, so a table that is too small to pass it goes without.
        frame, most = frame.filter(wanted), 3 * size + FIRST_ROWS
        found = table.fetch(frame.head(most) if self._rows >= most else frame)
        if found.height == most:
            if self._ids:
                self._ids = []
                return self._drawn(size)
            found = found.clear()
        by_id = {
            table.names[table.frame.columns.index(alias)]: table.named(
                found.filter((pl.col(key) < limit_of_ids) & pl.col(alias).is_not_null())
            )
            for key, alias in zip(keys, self._ids, strict=True)
        }
        draws = np.sort(found[DRAW].to_numpy())
        limit = min(limit, int(draws[size])) if len(draws) > size else limit
        rows = table.named(found.filter(pl.col(DRAW) < limit))
        return Sample(rows, by_id, share * _SHARE_FOR_AN_ID), draws[: rows.height]


def _telling_columns(first: pl.DataFrame, table: EngineTable) -> list[str]:
    """All that can be hashed. Polars' first rows never vary, and may show that fewer will do."""
    if table.dialect is None:
        floats = (one for one in first if one.dtype.is_float())
        if distinct := [one.name for one in floats if one.n_unique() > _NEARLY_DISTINCT * len(one)]:
            return distinct[:_TELLING_COLUMNS]
    return [one.name for one in first if not one.dtype.is_nested() and one.dtype != pl.Object]


def _possible_ids(first: pl.DataFrame) -> Sequence[str]:
    kinds = (one for one in first if one.dtype.is_integer() or one.dtype == pl.String)
    return [one.name for one in kinds if one.n_unique() >= _FEWEST_VALUES_OF_AN_ID][:_MOST_IDS]
