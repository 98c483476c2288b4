"""The counter for rows that are all in memory."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.compiled import in_threads, thread_count
from weakspot.rules.grid import members
from weakspot.rules.rule import rows_of
from weakspot.search import count_kernels as kernels
from weakspot.search.counting import TABLE_BITS, Layout, Scope, Slice, Tables
from weakspot.search.scale import LossScale
from weakspot.stats.tally import LIMB_BITS, Tally


class MemoryCounter:
    def __init__(
        self,
        frame: pl.DataFrame,
        codes: Sequence[NDArray[np.uint8]],
        losses: NDArray[np.float64],
        scale: LossScale,
        clusters: NDArray[np.int32] | None = None,
    ) -> None:
        self._codes = codes
        self._steps = scale.steps(losses)
        dropped_bits = 2 * LIMB_BITS - TABLE_BITS
        rounded = self._steps + (1 << dropped_bits - 1) >> dropped_bits
        self._packed = (rounded << kernels.COUNT_BITS) + 1
        self._loss_strata = scale.strata(self._steps), scale.strata_count
        self._errors = self._steps > 0 if scale.is_binary else None
        self._clusters = clusters
        self._strata = self._loss_strata if clusters is None else (clusters, clusters.max() + 1)
        self.mask = lru_cache(maxsize=48)(partial(_mask, frame, codes))

    def rows(self, scope: Scope) -> NDArray[np.intp]:
        return np.flatnonzero(self._selected(scope))

    def _selected(self, scope: Scope) -> NDArray[np.bool_]:
        selected = np.ones(len(self._steps), np.bool_)
        for part in scope.inside:
            selected &= self.mask(part)
        for part in scope.outside:
            np.greater(selected, self.mask(part), out=selected)
        return selected

    def tables(self, layout: Layout, scope: Scope) -> Tables:
        rows = self.rows(scope)
        threads = thread_count(len(rows) * len(layout.sets))
        codes = np.zeros((len(layout.views), len(rows)), np.uint8)

        def regroup(position: int) -> None:
            view = layout.views[position]
            kernels.regroup(self._codes[view.axis], view.group_of_bin, rows, codes[position])

        in_threads(regroup, range(1, len(layout.views)), thread_count(codes.size))
        packed = self._packed[rows]
        tables = Tables(*np.zeros((2, layout.offsets[-1]), np.int64))

        def count(chosen: range) -> None:
            offsets = layout.offsets[chosen.start : chosen.stop + 1]
            sets, span = layout.sets[chosen.start : chosen.stop], slice(offsets[0], offsets[-1])
            for start in range(0, len(rows), kernels.CHUNK_ROWS):
                stop = min(start + kernels.CHUNK_ROWS, len(rows))
                cells = np.zeros(offsets[-1] - offsets[0], np.int64)
                kernels.add_to_tables(
                    codes, packed, start, stop, layout.sizes, sets, offsets - offsets[0], cells
                )
                tables.rows[span] += cells & (1 << kernels.COUNT_BITS) - 1
                tables.loss[span] += cells >> kernels.COUNT_BITS

        step = -(-len(layout.sets) // (4 * threads if threads > 1 else 1)) or 1
        everything = range(len(layout.sets))
        in_threads(
            count, [everything[start : start + step] for start in everything[::step]], threads
        )
        return tables

    def tallies(self, scopes: Sequence[Scope]) -> list[Tally]:
        return [self._tally(scope, *self._strata) for scope in scopes]

    def distribution(self, scope: Scope) -> Tally:
        return self._tally(scope, *self._loss_strata)

    def cohesion(self) -> NDArray[np.float64]:
        if self._clusters is None or not (pairs := _pairs_alike(self._clusters)):
            return np.zeros(len(self._codes))
        keys = self._clusters.astype(np.int64) << 8
        return np.array([_pairs_alike(keys | codes) / pairs for codes in self._codes])

    def _tally(self, scope: Scope, strata: NDArray[np.int32], count: int) -> Tally:
        counts = np.zeros((count, 3), np.int64)
        if self._errors is not None and strata is not self._clusters:
            selected = self._selected(scope)
            rows, errors = np.count_nonzero(selected), np.count_nonzero(selected & self._errors)
            counts[0, 0], counts[1, 0], counts[1, 1] = rows - errors, errors, errors << LIMB_BITS
        else:
            kernels.add_to_tally(self.rows(scope), strata, self._steps, counts)
        return Tally(counts)


def _mask(
    frame: pl.DataFrame, codes: Sequence[NDArray[np.uint8]], part: Slice
) -> NDArray[np.bool_]:
    if not isinstance(part, tuple):
        return rows_of(part, frame)
    selected = np.ones(frame.height, np.bool_)
    for position, bins in part:
        held = np.zeros(256, np.bool_)
        held[members(bins)] = True
        kernels.narrow(selected, codes[position], held)
    return selected


def _pairs_alike(keys: NDArray[np.integer]) -> int:
    counts = np.unique(keys, return_counts=True)[1]
    return int(counts @ (counts - 1))
