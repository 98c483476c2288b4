"""The pass that learns the columns and the losses, and the counters that are built on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import Array, Floats
from weakspot.compiled import side_by_side
from weakspot.io.histogram import Histogram
from weakspot.outcomes.clusters import Clusters
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.dependence.sample import DependenceSample
from weakspot.outcomes.dependence.verdict import Dependence
from weakspot.outcomes.large.dependence import with_whole_ids
from weakspot.outcomes.large.scores import Sampled
from weakspot.outcomes.leakage import Leak, SampledRows, leaks_in
from weakspot.outcomes.loading import Source
from weakspot.outcomes.losses import Scored
from weakspot.outcomes.output_summary import OutputSummary
from weakspot.outcomes.true_classes import TrueClasses
from weakspot.progress import stage
from weakspot.rules.grid import Axis
from weakspot.rules.terms import ColumnSummaries, terms_of
from weakspot.search.binning import axes_of, codes_of, column_summaries
from weakspot.search.counting import Counter
from weakspot.search.large.counter import LargeCounter
from weakspot.search.large.profile import LargeProfile, ValueColumn
from weakspot.search.memory_counter import MemoryCounter
from weakspot.search.weighted import memory_counter
from weakspot.stats.band_tallies import BandTallies
from weakspot.stats.scale import LossScale, histogram_of

RowValues: TypeAlias = Callable[[Scored], Array]
"""Gives one value for each row that the metric counts."""

_MOST_SAMPLED = 100_000
_ROWS_FOR_A_GRID = 20_000


@dataclass(frozen=True)
class Features:
    axes: tuple[Axis, ...]
    leaks: tuple[Leak, ...]
    notes: tuple[str, ...]
    dependence: Dependence


@dataclass(frozen=True)
class DataProfile:
    rows: int
    key_sum: NDArray[np.uint64]
    outputs: list[OutputSummary]
    """Of the model, and of any baseline."""
    histograms: list[Histogram]
    """Of the model's losses; with a baseline also of its losses, and of the differences' sizes."""
    summaries: ColumnSummaries
    """Like `histograms` and `clusters`, of the rows that the metric counts."""
    clusters: Clusters | None
    samples: list[SampledRows]
    dependence: DependenceSample
    large: LargeProfile | None = None
    """With it, `rows`, `outputs` and `histograms` are of all rows, and the rest of a sample."""

    @property
    def counted(self) -> int:
        return self.histograms[0].rows

    @property
    def true_clusters(self) -> Clusters | None:
        """None also where every cluster is one row."""
        return self.clusters if self.clusters and self.clusters.count < self.counted else None

    @property
    def notes(self) -> list[str]:
        return self.large.notes if self.large else self.clusters.notes if self.clusters else []

    def features(self, dataset: Dataset, required: Sequence[str] = ()) -> Features:
        """The axes of the columns that are no ids and do not just give an outcome away."""
        dependence = Dependence(dataset, self.dependence)
        ids = dependence.unsearched(required)
        by_column = {s.column: s for one in self.samples[::-1] for s in leaks_in(one, dataset)}
        kept = [n for n in dataset.features if n not in by_column or not by_column[n].is_dropped]
        axes, notes = axes_of(
            terms_of(dataset.table.frame.schema, [n for n in kept if n not in ids], dataset.texts),
            self.summaries,
        )
        leaks = tuple(by_column.values())
        notes = (*dependence.notes(required), *(one.note for one in leaks), *notes)
        return Features(axes, leaks, notes, dependence)


def profile_data(source: Source, rows: Scored, features: Sequence[str] = ()) -> DataProfile:
    """By default, of the data set's own features. A large table is passed over once."""
    dataset, values = source.dataset, rows.values
    terms = terms_of(dataset.table.frame.schema, features or dataset.features, dataset.texts)
    values = [*values, *(np.abs(values[0] - other) for other in values[1:])]
    large = LargeProfile(rows) if isinstance(rows, Sampled) else None
    # The grid must not depend on the losses, so it is never made of a sample with more errors.
    is_thin = large is not None and len(values[0]) < _ROWS_FOR_A_GRID
    table = rows.dataset.table if is_thin else rows.table
    with stage("Looking at the columns"):
        keys = rows.keys  # First, since it finds the levels that all the others use.

        def of_the_rows() -> DataProfile:
            return DataProfile(
                rows=large.rows if large else len(keys),
                key_sum=keys.sum(keepdims=True),
                outputs=large.outputs if large else [one.summary for one in rows.all_losses],
                histograms=large.histograms if large else list(map(histogram_of, values)),
                summaries={},
                clusters=None if rows.clusters is None else Clusters.of(rows.clusters),
                samples=[SampledRows.of(rows.dataset, one, keys) for one in rows.all_losses],
                dependence=with_whole_ids(large.sample)
                if large
                else DependenceSample.of_rows(rows),
                large=large,
            )

        steps = 0 if large else len(keys) * len(terms)  # An engine is asked by the caller's thread.
        found, summaries = side_by_side(of_the_rows, partial(column_summaries, table, terms), steps)
        return replace(found, summaries=summaries)


class Counters:
    """Makes counters that share one binned copy of the rows, or of a large table's sample."""

    def __init__(
        self,
        rows: Scored,
        axes: Sequence[Axis],
        found: DataProfile,
        more_codes: Sequence[NDArray[np.uint8]] = (),
        along: RowValues | None = None,
    ) -> None:
        """`more_codes` are those of further axes. `along` is kept in `arrays` under that name."""
        self.large, self._axes, self.rows = found.large, axes, rows
        self.is_uniform = True
        """Whether the rows are all, or a sample in which each row had the same chance."""
        if self.large and (other := self.large.with_more_errors()):
            self.rows, self.is_uniform = _on_the_grid(other, axes), False
        codes = codes_of(self.rows.table, axes)
        self.codes = np.vstack([codes, *more_codes]) if more_codes else codes
        self.arrays: dict[str, Array] = {f"loss{at}": v for at, v in enumerate(self.rows.values)}
        self.weights: Floats | None = self.rows.dataset.weights_of(self.rows.counted)
        """Of the rows that the metric counts, if they differ."""
        self.cluster_count = 0
        if self.rows.clusters is not None and (self.large or found.true_clusters):
            clusters = Clusters.of(self.rows.clusters) if self.large else found.true_clusters
            assert clusters is not None
            # A sample may hold one row of each cluster, and a tally has a line for each.
            self.cluster_count = min(
                clusters.count, _MOST_SAMPLED if self.large else clusters.count
            )
            self.arrays["clusters"] = clusters.codes(self.rows.clusters) % max(
                self.cluster_count, 1
            )
        if self.large and self.large.scores.is_weighted and self.weights is None:
            self.weights = np.ones(len(self.rows.values[0]))
        self.arrays |= {} if self.weights is None else {"weights": self.weights}
        self.arrays |= {} if along is None else {"along": along(self.rows)}

    def of(self, value_column: ValueColumn, scale: LossScale) -> Counter:
        counter = self.in_memory(value_column, scale)
        if self.large is None:
            return counter
        return LargeCounter(self.large.values(value_column), scale, self._axes, counter)

    def in_memory(self, value_column: ValueColumn, scale: LossScale) -> MemoryCounter:
        (values, within), clusters = value_column(self.arrays), self.arrays.get("clusters")
        if self.large:  # The engine's losses, which set the scale, may differ in the last digit.
            values = values.clip(scale.least, scale.loss(1))
        frame, weights = self.rows.table.frame, self.weights
        return memory_counter(frame, self.codes, values, scale, clusters, weights, within=within)

    def by_class(
        self, truth: TrueClasses, value_column: ValueColumn, scale: LossScale
    ) -> Callable[[], BandTallies]:
        """`along` must be the codes of `truth`. For a large table, calling the result asks it."""
        if self.large is None:
            return partial(self._bands, self.arrays["along"], len(truth.names), value_column, scale)
        key, values = self.large.scores.large.column(truth.column), self.large.values(value_column)
        return values.bands(key, truth.classes.codes, len(truth.names), scale)

    def by_range(
        self, column: str, edges: Sequence[float], value_column: ValueColumn, scale: LossScale
    ) -> Callable[[], BandTallies]:
        """`along` must be that column. Each edge is the least value of a range."""
        if self.large is None:
            along = self.arrays["along"]
            bands = np.where(np.isnan(along), -1, np.searchsorted(edges, along, "right"))
            return partial(self._bands, bands, len(edges) + 1, value_column, scale)
        numbers = self.large.scores.large.column(column).cast(nw.Float64)
        passed = [nw.when(numbers >= edge).then(1).otherwise(0) for edge in edges]
        key = (
            nw.when(numbers.is_finite())
            .then(nw.sum_horizontal(passed) if passed else 0)
            .otherwise(-1)
        )
        values = self.large.values(value_column)
        return values.bands(key.cast(nw.Int32), pl.Series.to_numpy, len(edges) + 1, scale)

    def _bands(
        self, bands: Array, count: int, value_column: ValueColumn, scale: LossScale
    ) -> BandTallies:
        values, clusters = value_column(self.arrays)[0], self.arrays.get("clusters")
        return BandTallies.of(
            bands, count, values, scale, clusters, self.cluster_count, self.weights
        )


def _on_the_grid(rows: Scored, axes: Sequence[Axis]) -> Scored:
    """Without the few rows that have a level, or a gap, which the first sample lacks."""
    codes = codes_of(rows.dataset.table, axes)
    fits = np.logical_and.reduce(
        [one < a.size for one, a in zip(codes, axes, strict=True)], initial=True
    )
    losses = [replace(one, values=np.where(fits, one.values, np.nan)) for one in rows.all_losses]
    return Scored(rows.dataset, losses)
