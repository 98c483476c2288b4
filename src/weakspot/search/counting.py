"""The seam between counting rows and choosing among the counts.

Everything that a counter returns is a sum of integers over rows, so the order of the rows and the
number of threads cannot change it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from weakspot.arrays import Integers
from weakspot.rules.grid import Cell
from weakspot.rules.tree import Node
from weakspot.search.blocks import Blocks, greedy_blocks, one_table_each
from weakspot.search.intracluster_correlation import ClusterBins
from weakspot.search.resolutions import View
from weakspot.stats.tally import Tally

TABLE_BITS = 22
"""In a table, a loss in 0..1 is a whole number of 2**-22."""

_ROWS_WORTH_BLOCKS = 30_000
_TABLES_WORTH_BLOCKS = 64

Slice: TypeAlias = Cell | Node


@dataclass(frozen=True)
class Scope:
    """The rows that are in every slice of `inside` and in no slice of `outside`."""

    inside: tuple[Slice, ...] = ()
    outside: tuple[Slice, ...] = ()


@dataclass(frozen=True, eq=False)
class Layout:
    """Which joint tables to count."""

    views: tuple[View, ...]
    """The first is `EVERY_ROW`."""
    sets: NDArray[np.int32]
    """For each table, three positions in `views`; a smaller table starts with zeros."""

    @cached_property
    def sizes(self) -> Integers:
        return np.array([len(view.groups) for view in self.views], np.int64)

    @cached_property
    def offsets(self) -> Integers:
        """Where each table starts among the cells, and where the last one ends."""
        return np.concatenate([[0], np.cumsum(self.sizes[self.sets].prod(axis=1))])

    @cached_property
    def axes(self) -> Integers:
        return np.array([view.axis for view in self.views], np.int64)

    @cached_property
    def groups_of_bins(self) -> NDArray[np.uint8]:
        lookups = np.zeros((len(self.views), 256), np.uint8)
        for lookup, view in zip(lookups, self.views, strict=True):
            lookup[: len(view.group_of_bin)] = view.group_of_bin
        return lookups

    def blocks_for(self, rows: int) -> Blocks:
        is_worth_it = rows >= _ROWS_WORTH_BLOCKS and len(self.sets) >= _TABLES_WORTH_BLOCKS
        return self._blocks if is_worth_it else one_table_each(self.sets)

    @cached_property
    def _blocks(self) -> Blocks:
        return greedy_blocks(self.sets, self.sizes.tolist())


@dataclass(frozen=True)
class Tables:
    """The cells of all the tables of a layout, one table after another."""

    rows: Integers
    loss: Integers

    @classmethod
    def empty(cls, layout: Layout) -> "Tables":
        return cls(*np.zeros((2, layout.offsets[-1]), np.int64))

    def __iadd__(self, other: "Tables") -> "Tables":
        np.add(self.rows, other.rows, out=self.rows)
        np.add(self.loss, other.loss, out=self.loss)
        return self

    def taken_from(self, whole: "Tables") -> "Tables":
        """The rest of the whole, which takes the place of these counts."""
        np.subtract(whole.rows, self.rows, out=self.rows)
        np.subtract(whole.loss, self.loss, out=self.loss)
        return self


class Counter(Protocol):
    """Counts rows, and their losses scaled to 0..1."""

    def tables(self, layout: Layout, scope: Scope) -> Tables:
        return self.many_tables(layout, [scope])[0]

    def many_tables(self, layout: Layout, scopes: Sequence[Scope]) -> list[Tables]: ...

    def tallies(self, scopes: Sequence[Scope]) -> list[Tally]:
        """By cluster if there are clusters, and otherwise the same as `distribution`."""

    def distribution(self, scope: Scope) -> Tally:
        """By narrow ranges of the loss."""

    def cluster_bins(self) -> ClusterBins: ...

    def foresee(self, parts: Sequence[Slice]) -> None:
        """Announce slices, so that one pass over a large table serves them all."""
