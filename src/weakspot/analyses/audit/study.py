"""The rows that a metric counts: binned, scaled and ready to be searched."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.analyses.audit.media import Media, flag_axes, learned_axes, text_hints
from weakspot.analyses.evidence import Gauge, cluster_codes
from weakspot.analyses.options import SearchOptions
from weakspot.analyses.suspects import GiveAway, give_aways, repeated_id_warnings
from weakspot.errors import OptionError
from weakspot.metrics.losses import Losses
from weakspot.rules.flags import FlagAxis
from weakspot.rules.grid import Axis
from weakspot.rules.learned import is_learned
from weakspot.search.binning import bin_columns
from weakspot.search.counting import Scope
from weakspot.search.explorer import Demands
from weakspot.search.memory import MemoryCounter
from weakspot.search.scale import LossScale
from weakspot.stats.contrast import Design
from weakspot.stats.tally import Tally
from weakspot.tables.roles import Dataset
from weakspot.tables.table import Table
from weakspot.wording import counted

_OUTLIER_SHARE = 0.2


@dataclass(frozen=True, kw_only=True)
class Study:
    dataset: Dataset
    losses: Losses
    """Of all the data set's rows."""
    options: SearchOptions
    table: Table
    """Only the rows that the metric counts, as in `counter`."""
    axes: tuple[Axis, ...]
    counter: MemoryCounter
    gauge: Gauge
    everything: Tally
    give_aways: tuple[GiveAway, ...]
    notes: tuple[str, ...]
    media: Media = field(default_factory=Media)

    @property
    def demands(self) -> Demands:
        return Demands(
            alpha=self.options.alpha,
            least_rows=self.options.min_size,
            most_rows=self.options.max_size or self.everything.rows,
            least_gap=(self.options.min_gap or 0.0) / self.gauge.scale.span,
        )

    @property
    def gap_that_matters(self) -> float:
        """`min_gap`, or else a quarter of the overall loss; on the scale of the counter."""
        if self.options.min_gap is not None:
            return self.options.min_gap / self.gauge.scale.span
        if self.gauge.scale.least >= 0:
            return self.gauge.scale.loss(self.everything.mean) / self.gauge.scale.span / 4
        # Losses that can be negative have no natural zero, so their spread stands in.
        counts, means = self.counter.distribution(Scope()).strata
        return float(counts @ np.abs(means - self.everything.mean)) / self.everything.rows / 4

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that are searched."""
        return tuple(dict.fromkeys(axis.term.column for axis in self.axes))

    def positions(self, column: str) -> list[int]:
        return [at for at, axis in enumerate(self.axes) if axis.term.column == column]

    @property
    def required(self) -> frozenset[int]:
        for column in self.options.must_include:
            self.table.column(column, "must_include")
            if not self.positions(column):
                raise OptionError(
                    f"`must_include` names {column!r}, which is not searched: it has a role, is "
                    "ignored, or has no values to split. Name a feature."
                )
        plain = (name for name in self.options.must_include if not self._is_derived(name))
        return frozenset(self.positions(column)[0] for column in plain)

    @property
    def one_of_each(self) -> list[list[int]]:
        """For each text, image or embedding in `must_include`, the axes that count as using it."""
        return [self.positions(c) for c in self.options.must_include if self._is_derived(c)]

    @property
    def texts(self) -> list[str]:
        return _texts(self.dataset)

    def _is_derived(self, column: str) -> bool:
        axes = (self.axes[position] for position in self.positions(column))
        return any(isinstance(axis, FlagAxis) or is_learned(axis.term) for axis in axes)


def prepare(
    dataset: Dataset,
    losses: Losses,
    keys: NDArray[np.uint64],
    options: SearchOptions,
    media: Media | None = None,
) -> Study:
    """The metric must count at least one row."""
    media = media or Media()
    notes = repeated_id_warnings(dataset)
    suspects = give_aways(dataset, losses, keys)
    notes += [suspect.note for suspect in suspects]
    dropped = {suspect.column for suspect in suspects if suspect.is_dropped}
    table, values = dataset.table.where(losses.counted), losses.values[losses.counted]
    features = [name for name in dataset.features if name not in dropped]
    binned = bin_columns(table, features, dataset.texts)
    notes += binned.notes
    notes += text_hints(table, sorted(set(features) - {axis.term.column for axis in binned.axes}))
    learned = learned_axes(table, _texts(dataset), media)

    scale = LossScale.of(values, is_rate=losses.metric.is_rate)
    design: Design = "binary" if scale.is_binary else "continuous"
    clusters = None
    if dataset.cluster is not None:
        clusters = cluster_codes(dataset.cluster.filter(losses.counted), notes)
        design = design if clusters.max() + 1 == len(clusters) else "clustered"
    clusters = clusters if design == "clustered" else None
    flags = flag_axes(
        table, _texts(dataset), (values - scale.least) / scale.span, clusters, options
    )
    notes += [*learned.notes, *flags.notes]
    axes = (*binned.axes, *learned.axes, *flags.axes)
    codes = [*binned.codes, *learned.codes, *flags.codes]
    counter = MemoryCounter(table.frame, codes, values, scale, clusters)
    [everything] = counter.tallies([Scope()])
    notes += _obstacles(everything, scale, bool(axes), options)
    return Study(
        dataset=dataset,
        losses=losses,
        options=options,
        table=table,
        axes=axes,
        counter=counter,
        gauge=Gauge(losses.metric, scale, design),
        everything=everything,
        give_aways=tuple(suspects),
        notes=tuple(notes),
        media=media,
    )


def _texts(dataset: Dataset) -> list[str]:
    return [name for name in dataset.texts if dataset.table.frame.schema[name] == pl.String]


def _obstacles(
    everything: Tally, scale: LossScale, has_axes: bool, options: SearchOptions
) -> list[str]:
    if not has_axes:
        return ["Warning: there is no column to slice on, so nothing was searched."]
    if everything.rows < 2 * options.min_size:
        return [
            f"Warning: {counted(everything.rows, 'row')} cannot be split into two parts of "
            f"`min_size` ({options.min_size}), so nothing was searched."
        ]
    if everything.mean in (0, 1):
        return ["Every row has the same loss, so no subgroup can be told from another."]
    if not scale.is_binary and everything.rows > 100 and everything.loss < 1 / _OUTLIER_SHARE:
        return [
            f"Warning: one row carries {1 / everything.loss:.0%} of the loss, which hides milder "
            "failures. Check that row, or use a loss with a lighter tail."
        ]
    return []
