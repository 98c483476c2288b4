"""Count a chunk of rows, short enough for one call of the kernels."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from weakspot.arrays import Array, ClusterCodes, Integers, Mask
from weakspot.compiled import in_threads, looked_up, thread_count
from weakspot.rules.grid import Bins, Cell, members
from weakspot.rules.tree import Node
from weakspot.search import count_kernels as kernels
from weakspot.search.counting import TABLE_BITS, Layout, Scope, Slice, Tables
from weakspot.search.row_sets import RowSet, as_mask, positions_in, row_set, size_of
from weakspot.stats.scale import LossScale
from weakspot.stats.tally import LIMB_BITS, Tally

Codes = Sequence[NDArray[np.uint8]] | NDArray[np.uint8]
"""For each axis, the bin of each row."""

_SETS_KEPT = 256
_SET_BYTES_KEPT = 10_000_000
_MOST_RUNS = 6
_SCRATCH_BYTES_KEPT = 50_000_000
_kept = threading.local()


class RowChunk:
    def __init__(
        self,
        rules: Callable[[Node], Sequence[Slice] | Mask],
        span: slice,
        codes: Codes,
        losses: Array,
        scale: LossScale,
        clusters: ClusterCodes,
        within: Mask | None,
    ) -> None:
        """The arrays are of all rows, of which the chunk takes its `span`."""
        self._rules, self._span, self._codes, self._scale = rules, span, codes, scale
        self._losses, self._clusters = losses[span], None if clusters is None else clusters[span]
        self._within = row_set(np.ones(len(self._losses), bool) if within is None else within[span])
        self._sets: dict[Slice, RowSet] = {}
        self._most_sets = min(_SETS_KEPT, _SET_BYTES_KEPT // max(self._within.nbytes, 1))

    def mask(self, scope: Scope) -> Mask:
        return as_mask(self._selected(scope), len(self._losses))

    def add_to_tables(
        self, codes: NDArray[np.uint8], layout: Layout, scope: Scope, tables: Tables, is_alone: bool
    ) -> None:
        """`codes` are those of all rows. A chunk that `is_alone` may use every thread."""
        if not (selected := self._selected(scope)).any():
            return
        if self._scale.is_binary:
            wrong, packed = selected & self._errors, np.empty(0, np.int64)
            rows, errors = positions_in(wrong, selected ^ wrong), size_of(wrong)
        else:
            rows, errors = positions_in(selected), 0
            packed = looked_up(self._packed, rows)
        groups = _scratch(len(layout.views) * len(rows)).reshape(len(layout.views), len(rows))
        views = (layout.axes, layout.groups_of_bins)
        kernels.regroup(codes, self._span.start, *views, rows, errors, groups)
        blocks = layout.blocks_for(len(rows))
        counted = (blocks, groups, packed, errors, 1 << TABLE_BITS)
        laid_out = (layout.sizes, layout.sets, layout.offsets, tables.rows, tables.loss)
        threads = thread_count(len(rows) * len(blocks.views) * is_alone)
        shares = [np.arange(first, len(blocks.views), threads) for first in range(threads)]
        in_threads(lambda share: kernels.add_to_tables(share, *counted, *laid_out), shares, threads)

    def add_to_tally(self, scope: Scope, counts: Integers, by_cluster: bool) -> None:
        selected = self._selected(scope)
        if self._scale.is_binary and not by_cluster:
            counts += Tally.of_errors(size_of(selected & self._errors), size_of(selected)).counts
        else:
            strata = self._clusters if by_cluster else self._strata
            assert strata is not None
            kernels.add_to_tally(
                positions_in(selected).astype(np.intp), strata, self._steps, counts
            )

    @cached_property
    def _errors(self) -> RowSet:
        return row_set(self._losses > self._scale.least)

    @cached_property
    def _steps(self) -> Integers:
        return self._scale.steps(self._losses)

    @cached_property
    def _strata(self) -> NDArray[np.int32]:
        return self._scale.strata(self._steps)

    @cached_property
    def _packed(self) -> Integers:
        dropped_bits = 2 * LIMB_BITS - TABLE_BITS
        rounded = self._steps + (1 << dropped_bits - 1) >> dropped_bits
        return (rounded << kernels.COUNT_BITS) + 1

    def _selected(self, scope: Scope) -> RowSet:
        selected = self._within
        for part in scope.inside:
            selected = selected & self._rows(part)
        for part in scope.outside:
            selected = selected & ~self._rows(part)
        return selected

    def _rows(self, part: Slice) -> RowSet:
        rows = self._sets.pop(part, None)
        self._sets[part] = rows = self._fresh_rows(part) if rows is None else rows
        if len(self._sets) > self._most_sets:
            del self._sets[next(iter(self._sets))]
        return rows

    def _fresh_rows(self, part: Slice) -> RowSet:
        if not isinstance(part, tuple):
            found = self._rules(part)
            if isinstance(found, np.ndarray):
                return row_set(found[self._span])
            return self._selected(Scope(tuple(found)))
        if len(part) != 1:  # Many rules share a condition.
            return self._selected(Scope(tuple((condition,) for condition in part)))
        [(position, bins)] = part
        return row_set(_is_in(self._codes[position][self._span], bins))


def rows_in(cell: Cell, codes: Codes) -> Mask:
    selected, *others = (_is_in(codes[position], bins) for position, bins in cell)
    for other in others:
        selected &= other
    return selected


def _scratch(size: int) -> NDArray[np.uint8]:
    """Each thread keeps one, since first touching fresh memory costs as much as filling it."""
    if len(scratch := getattr(_kept, "scratch", ())) < size:
        scratch = np.empty(size, np.uint8)
        if size <= _SCRATCH_BYTES_KEPT:
            _kept.scratch = scratch
    return np.asarray(scratch[:size])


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
