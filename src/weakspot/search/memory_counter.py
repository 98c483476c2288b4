"""The counter for rows that are all in memory. Threads share out its chunks."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial, reduce
from itertools import pairwise
from operator import iadd
from threading import Lock
from typing import TypeAlias, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import Array, ClusterCodes, Mask, Positions
from weakspot.compiled import in_threads, thread_count
from weakspot.rules.rule import rows_of
from weakspot.rules.tree import Node
from weakspot.search.count_kernels import CHUNK_ROWS
from weakspot.search.counting import Counter, Layout, Scope, Slice, Tables
from weakspot.search.intracluster_correlation import ClusterBins
from weakspot.search.row_chunks import Codes, RowChunk
from weakspot.stats.scale import LossScale
from weakspot.stats.tally import Tally

Rules: TypeAlias = Callable[[Node], Sequence[Slice] | Mask]
"""Gives a rule's rows, or the slices that it is made of."""
Sum = TypeVar("Sum")

_ROWS_WORTH_A_THREAD = 150_000


class MemoryCounter(Counter):
    def __init__(
        self,
        rules: pl.DataFrame | Rules,
        codes: Codes,
        losses: Array,
        scale: LossScale,
        clusters: ClusterCodes = None,
        *,
        cluster_count: int | None = None,
        within: Mask | None = None,
    ) -> None:
        """Rules are evaluated on `rules`, if it is a table. Only the rows `within` are counted."""
        self.codes, self._scale, self.clusters = codes, scale, clusters
        self._cluster_count = 0 if clusters is None else cluster_count or int(clusters.max()) + 1
        self._threads = min(thread_count(np.inf), len(losses) // _ROWS_WORTH_A_THREAD) or 1
        count = self._threads * -(-len(losses) // (CHUNK_ROWS * self._threads)) or 1
        rules = partial(rows_of, frame=rules) if isinstance(rules, pl.DataFrame) else rules
        shared = partial(_in_turn, lru_cache(maxsize=16)(rules), Lock())
        self._rows = len(losses)
        self._chunks = [
            RowChunk(shared, span, codes, losses, scale, clusters, within)
            for span in _spans(len(losses), count)
        ]

    def foresee(self, parts: Sequence[Slice]) -> None:
        pass

    def rows(self, scope: Scope) -> Positions:
        return np.flatnonzero(self._selected(scope))

    def mask(self, part: Slice) -> Mask:
        return self._selected(Scope((part,)))

    def many_tables(self, layout: Layout, scopes: Sequence[Scope]) -> list[Tables]:
        codes = self._stacked

        def count(chunks: Sequence[RowChunk]) -> list[Tables]:
            counted = [Tables.empty(layout) for _ in scopes]
            for chunk in chunks:
                for scope, tables in zip(scopes, counted, strict=True):
                    chunk.add_to_tables(codes, layout, scope, tables, self._threads == 1)
            return counted

        return self._shared_out(count)

    def tallies(self, scopes: Sequence[Scope]) -> list[Tally]:
        return self._tallies(scopes, self.clusters is not None)

    def distribution(self, scope: Scope) -> Tally:
        return self._tallies([scope], False)[0]

    def cluster_bins(self) -> ClusterBins:
        assert self.clusters is not None
        selected = self._selected(Scope())
        return ClusterBins.of(self.clusters, self._cluster_count, list(self.codes), selected)

    @cached_property
    def _stacked(self) -> NDArray[np.uint8]:
        return np.ascontiguousarray(self.codes, np.uint8).reshape(len(self.codes), self._rows)

    def _tallies(self, scopes: Sequence[Scope], by_cluster: bool) -> list[Tally]:
        strata = self._cluster_count if by_cluster else self._scale.strata_count

        def count(chunks: Sequence[RowChunk]) -> list[Tally]:
            tallies = [Tally(np.zeros((strata, 3), np.int64)) for _ in scopes]
            for chunk in chunks:
                for scope, tally in zip(scopes, tallies, strict=True):
                    chunk.add_to_tally(scope, tally.counts, by_cluster)
            return tallies

        is_light = self._scale.is_binary and not by_cluster and len(self._chunks) <= 2
        return count(self._chunks) if is_light else self._shared_out(count)

    def _shared_out(self, count: Callable[[Sequence[RowChunk]], list[Sum]]) -> list[Sum]:
        shares = [self._chunks[first :: self._threads] for first in range(self._threads)]
        return [
            reduce(iadd, each)
            for each in zip(*in_threads(count, shares, self._threads), strict=True)
        ]

    def _selected(self, scope: Scope) -> Mask:
        return np.concatenate([chunk.mask(scope) for chunk in self._chunks])


def _spans(rows: int, count: int) -> list[slice]:
    return [slice(*ends) for ends in pairwise(rows * at // count for at in range(count + 1))]


def _in_turn(rules: Rules, lock: Lock, rule: Node) -> Sequence[Slice] | Mask:
    with lock:
        return rules(rule)
