"""The counter of a large table. Its tallies are of all rows, and its tables are of the sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import Array, Floats, Mask
from weakspot.engines.table import Step
from weakspot.errors import DataError
from weakspot.io.histogram import Histogram
from weakspot.outcomes.large.grouped_rows import (
    LOSS_STEPS,
    GroupedRows,
    grouped_rows,
    loss_key,
    membership,
    strata,
)
from weakspot.outcomes.large.scores import LargeScores
from weakspot.rules.grid import Axis, cell_rule
from weakspot.rules.tree import Node
from weakspot.search.counting import Counter, Layout, Scope, Slice, Tables
from weakspot.search.intracluster_correlation import ClusterBins
from weakspot.search.large.band_means import BandMeans
from weakspot.search.memory_counter import MemoryCounter
from weakspot.stats.band_tallies import BandTallies
from weakspot.stats.scale import LossScale
from weakspot.stats.tally import Tally

MOST_CLUSTERS = 1024


class LargeValues:
    """One number for each row of a large table, and the strata that all its tallies share.

    Tallies from different queries can then be subtracted. The first query is asked at once.
    """

    def __init__(
        self, scores: LargeScores, value: nw.Expr, sampled: Floats, centre: float | None = None
    ) -> None:
        self.scores, self._value, self._counted = scores, value, ~value.is_null()
        self._grouped = partial(grouped_rows, scores, value, never_null=True)
        self.means = BandMeans(scores, value).of
        self.is_clustered = scores.dataset.cluster is not None
        self._by_loss = {"loss": loss_key(scores, value, sampled, centre)}
        self._keys, self._fine = self._by_loss, dict[str, nw.Expr]()
        if not self.is_clustered and self._by_loss["loss"] is not value:
            # A band's losses can lie close together, and merging them would hide their spread.
            self._fine = {"fine loss": strata(value, sampled, 4 * LOSS_STEPS, centre)}
        if self.is_clustered:
            self._keys = {"loss": loss_key(scores, value, sampled, only_sign=True)}
        self.by_loss = self._grouped(self._by_loss, where=self._counted, has_extremes=True)
        self.whole = self.ask({}) if self.is_clustered else self.by_loss

    def ask(self, keys: Step, where: nw.Expr | None = None) -> Callable[[], GroupedRows]:
        where = self._counted if where is None else self._counted & where
        keys = {**keys, **self._keys}
        return self._grouped(keys, where=where, clusters=MOST_CLUSTERS)

    def bands(
        self, key: nw.Expr, codes_of: Callable[[pl.Series], Array], count: int, scale: LossScale
    ) -> Callable[[], BandTallies]:
        """`codes_of` turns the key's values into bands, which are negative for none."""
        answer = self.ask({f"band of {id(key)}": key, **self._fine})

        def tallies() -> BandTallies:
            rows = answer()
            bands, values = codes_of(rows.frame[f"band of {id(key)}"]), _within(scale, rows.values)
            parts = None if self._fine else self.strata_of(rows)
            size = 0 if self._fine else self.strata_count
            return BandTallies.of(
                bands, count, values, scale, parts, size, rows.weights, rows.repeats
            )

        return tallies

    @cached_property
    def histogram(self) -> Histogram:
        rows = (
            self.by_loss()
            .frame.group_by("loss")
            .agg(pl.min("least"), pl.max("most"), pl.sum("rows"))
        )
        lows, highs, counts = (one.to_numpy() for one in rows.sort("least").drop("loss"))
        if len(lows) <= 2 and (varies := lows < highs).any():  # It must not pass for 0 and 1.
            at = int(varies.argmax())
            lows, highs = (np.insert(one, at + 1, [highs[at]] * 2) for one in (lows, highs))
            counts = np.insert(counts, at + 1, [0, 0])
        return Histogram(lows, highs, counts.astype(np.int64))

    @property
    def strata_count(self) -> int:
        return self._strata.height

    def strata_of(self, rows: GroupedRows) -> NDArray[np.int32]:
        """Each row's cluster, or else its range of losses and weights."""
        keys = self._stratum_keys(rows)
        known = keys.join(
            self._strata, on=keys.columns, how="left", nulls_equal=True, maintain_order="left"
        )
        if known["stratum"].has_nulls():
            raise self.changed()
        return known["stratum"].to_numpy().astype(np.int32)

    def changed(self) -> DataError:
        return DataError(
            f"The rows of {self.scores.large.sample.name} changed while weakspot was reading it. "
            "Save a copy of the table, and pass that copy."
        )

    @cached_property
    def _strata(self) -> pl.DataFrame:
        keys = self._stratum_keys(self.whole())
        return keys.unique().sort(keys.columns).with_row_index("stratum")

    def _stratum_keys(self, rows: GroupedRows) -> pl.DataFrame:
        if rows.cluster is not None:
            return rows.cluster.to_frame("cluster")
        return rows.frame.select(name for name in ("loss", "weights") if name in rows.frame)


@dataclass(frozen=True)
class _Counted:
    parts: dict[Slice, int]
    rows: GroupedRows
    strata: Array

    def selected(self, scope: Scope) -> Mask:
        selected = np.ones(len(self.strata), np.bool_)
        for parts, wanted in ((scope.inside, True), (scope.outside, False)):
            for part in parts:
                selected &= self.rows.mask(self.parts[part]) == wanted
        return selected


class LargeCounter(Counter):
    """A slice that was not foreseen costs a pass over the table."""

    def __init__(
        self,
        values: LargeValues,
        scale: LossScale,
        axes: Sequence[Axis],
        sample: MemoryCounter,
    ) -> None:
        self.values, self.scale, self.sample, self._axes = values, scale, sample, tuple(axes)
        self._wanted: dict[Slice, None] = {}
        self._counted: _Counted | None = None

    def node(self, part: Slice) -> Node:
        return cell_rule(part, self._axes) if isinstance(part, tuple) else part

    def foresee(self, parts: Sequence[Slice]) -> None:
        self._wanted |= dict.fromkeys(parts)

    def many_tables(self, layout: Layout, scopes: Sequence[Scope]) -> list[Tables]:
        return self.sample.many_tables(layout, scopes)

    def cluster_bins(self) -> ClusterBins:
        return self.sample.cluster_bins()

    def tallies(self, scopes: Sequence[Scope]) -> list[Tally]:
        counted, count = self._counted_for(scopes), self.values.strata_count
        return [
            self.tally_of(counted.rows, counted.selected(scope), counted.strata, count)
            for scope in scopes
        ]

    def distribution(self, scope: Scope) -> Tally:
        """With clusters, that of a slice only tells the signs apart."""
        if not self.values.is_clustered:
            return self.tallies([scope])[0]
        if scope == Scope():
            rows = self.values.by_loss()
            strata, selected = np.arange(len(rows.values)), np.ones(len(rows.values), np.bool_)
        else:
            counted = self._counted_for([scope])
            rows, selected = counted.rows, counted.selected(scope)
            strata = (rows.frame["loss"].to_numpy() + 1).astype(np.int64)
        return self.tally_of(rows, selected, strata, int(strata.max(initial=0)) + 1)

    def tally_of(self, rows: GroupedRows, selected: Mask, strata: Array, count: int) -> Tally:
        values = _within(self.scale, rows.values[selected])
        weights = None if rows.weights is None else rows.weights[selected]
        return self.scale.tally(
            values, strata[selected], rows.repeats[selected], count, sampling_weights=weights
        )

    def _counted_for(self, scopes: Sequence[Scope]) -> _Counted:
        parts = [part for scope in scopes for part in (*scope.inside, *scope.outside)]
        if self._counted is None or not self._counted.parts.keys() >= set(parts):
            self.foresee(parts)
            asked = list(self._wanted) if parts else []
            keys = membership(self.values.scores, list(map(self.node, asked)))
            rows = (self.values.ask(keys) if asked else self.values.whole)()
            if rows.repeats.sum() != self.values.whole().repeats.sum():
                raise self.values.changed()
            places = {part: at for at, part in enumerate(asked)}
            self._counted = _Counted(places, rows, self.values.strata_of(rows))
        return self._counted


def _within(scale: LossScale, values: Floats) -> Floats:
    """A mean may pass the extremes by rounding."""
    return values.clip(scale.least, scale.loss(1))


def sample_of(counter: Counter) -> Counter:
    """The rows that are in memory."""
    return counter.sample if isinstance(counter, LargeCounter) else counter
