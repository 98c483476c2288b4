"""The counter for rows that are all in memory."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.compiled import in_threads, thread_count
from weakspot.rules.grid import Bins, members
from weakspot.rules.rule import rows_of
from weakspot.rules.tree import Node
from weakspot.search import count_kernels as kernels
from weakspot.search.cohesion import ClusterBins
from weakspot.search.counting import TABLE_BITS, Layout, Scope, Slice, Tables
from weakspot.search.scale import LossScale
from weakspot.stats.tally import LIMB_BITS, Tally

Mask = NDArray[np.bool_]

_MASKS_KEPT = 48
_MOST_RUNS = 6


class MemoryCounter:
    def __init__(
        self,
        rules: pl.DataFrame | Callable[[Node], Sequence[Slice] | Mask],
        codes: Sequence[NDArray[np.uint8]],
        losses: NDArray[Any],
        scale: LossScale,
        clusters: NDArray[np.int32] | None = None,
        *,
        cluster_count: int | None = None,
        within: Mask | None = None,
    ) -> None:
        """Only the rows `within` are counted.

        `rules` is the table on which rules are evaluated, or else gives a rule's rows or its parts.
        """
        self._rules = partial(rows_of, frame=rules) if isinstance(rules, pl.DataFrame) else rules
        self._codes, self._losses, self._scale, self._within = codes, losses, scale, within
        self._clusters = clusters
        self._cluster_count = 0 if clusters is None else cluster_count or int(clusters.max()) + 1
        self._masks: dict[Slice, Mask] = {}

    def foresee(self, rule: Node, parts: Sequence[Slice] = ()) -> None:
        pass

    def rows(self, scope: Scope) -> NDArray[np.intp]:
        return np.flatnonzero(self._selected(scope))

    def mask(self, part: Slice) -> Mask:
        mask = self._masks.pop(part, None)
        self._masks[part] = mask = self._fresh_mask(part) if mask is None else mask
        if len(self._masks) > _MASKS_KEPT:
            del self._masks[next(iter(self._masks))]
        return mask

    def tables(self, layout: Layout, scope: Scope) -> Tables:
        selected, errors = self._selected(scope), 0
        if self._scale.is_binary:
            wrong = np.flatnonzero(selected & self._errors)
            rows, errors = np.append(wrong, np.flatnonzero(selected > self._errors)), len(wrong)
        else:
            rows = np.flatnonzero(selected)
        tables = Tables(*np.zeros((2, layout.offsets[-1]), np.int64))
        chunks = -(-len(rows) // kernels.CHUNK_ROWS)
        for chunk in np.array_split(rows, chunks) if chunks else ():
            self._count(layout, chunk, min(errors, len(chunk)), tables)
            errors = max(errors - len(chunk), 0)
        return tables

    def many_tables(self, layout: Layout, scopes: Sequence[Scope]) -> list[Tables]:
        return [self.tables(layout, scope) for scope in scopes]

    def tallies(self, scopes: Sequence[Scope]) -> list[Tally]:
        if self._clusters is None:
            return [self.distribution(scope) for scope in scopes]
        return [self._tally(scope, self._clusters, self._cluster_count) for scope in scopes]

    def distribution(self, scope: Scope) -> Tally:
        if not self._scale.is_binary:
            return self._tally(scope, self._strata, self._scale.strata_count)
        selected = self._selected(scope)
        rows, errors = np.count_nonzero(selected), np.count_nonzero(selected & self._errors)
        return Tally(np.array([[rows - errors, 0, 0], [errors, errors << LIMB_BITS, 0]], np.int64))

    def cluster_bins(self) -> ClusterBins:
        assert self._clusters is not None
        selected = self._selected(Scope())
        return ClusterBins.of(self._clusters, self._cluster_count, self._codes, selected)

    @cached_property
    def _errors(self) -> Mask:
        return np.asarray(self._losses > self._scale.least)

    @cached_property
    def _steps(self) -> NDArray[np.int64]:
        return self._scale.steps(self._losses)

    @cached_property
    def _strata(self) -> NDArray[np.int32]:
        return self._scale.strata(self._steps)

    @cached_property
    def _packed(self) -> NDArray[np.int64]:
        dropped_bits = 2 * LIMB_BITS - TABLE_BITS
        rounded = self._steps + (1 << dropped_bits - 1) >> dropped_bits
        return (rounded << kernels.COUNT_BITS) + 1

    def _selected(self, scope: Scope) -> Mask:
        selected = np.ones(len(self._losses), bool) if self._within is None else self._within.copy()
        for part in scope.inside:
            selected &= self.mask(part)
        for part in scope.outside:
            np.greater(selected, self.mask(part), out=selected)
        return selected

    def _fresh_mask(self, part: Slice) -> Mask:
        if not isinstance(part, tuple):
            found = self._rules(part)
            return found if isinstance(found, np.ndarray) else self._selected(Scope(tuple(found)))
        selected = np.ones(len(self._losses), np.bool_)
        for position, bins in part:
            selected &= _is_in(self._codes[position], bins)
        return selected

    def _count(self, layout: Layout, rows: NDArray[np.intp], errors: int, tables: Tables) -> None:
        codes = np.empty((len(layout.views), len(rows)), np.uint8)

        def regroup(position: int) -> None:
            view = layout.views[position]
            kernels.regroup(self._codes[view.axis], view.group_of_bin, rows, codes[position])

        in_threads(regroup, range(1, len(layout.views)), thread_count(codes.size))
        packed = np.empty(0, np.int64) if self._scale.is_binary else self._packed[rows]
        blocks = layout.blocks_for(len(rows))
        counted = (blocks, codes, packed, errors, 1 << TABLE_BITS)
        laid_out = (layout.sizes, layout.sets, layout.offsets, tables.rows, tables.loss)
        threads = thread_count(len(rows) * len(blocks.views))
        shares = [np.arange(first, len(blocks.views), threads) for first in range(threads)]
        in_threads(lambda share: kernels.add_to_tables(share, *counted, *laid_out), shares, threads)

    def _tally(self, scope: Scope, strata: NDArray[np.int32], count: int) -> Tally:
        counts = np.zeros((count, 3), np.int64)
        kernels.add_to_tally(self.rows(scope), strata, self._steps, counts)
        return Tally(counts)


def _is_in(codes: NDArray[np.uint8], bins: Bins) -> Mask:
    """Comparing with the ends of a few runs of bins is many times faster than looking each up."""
    edges = members(bins ^ bins << 1)
    if not 0 < len(edges) <= 2 * _MOST_RUNS:
        return np.isin(np.arange(256), members(bins)).take(codes)
    runs = zip(edges[::2], edges[1::2], strict=True)
    held, *others = (codes - np.uint8(first) < stop - first for first, stop in runs)
    for other in others:
        held |= other
    return held
