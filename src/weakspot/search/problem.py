"""What a search works on: binned rows, each with a value, and the user's options."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from weakspot.arrays import Floats
from weakspot.errors import OptionError
from weakspot.io.table import Table
from weakspot.options.search import SearchOptions
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.dependence.verdict import Dependence
from weakspot.outcomes.leakage import Leak
from weakspot.outcomes.losses import Scored
from weakspot.outcomes.metric_estimates import GUARANTEES, MeanEstimator
from weakspot.outcomes.metrics import Metric
from weakspot.propose.brief import Brief
from weakspot.propose.sources import HypothesisSources, make_brief
from weakspot.records.base import Guarantee
from weakspot.rules.alpha_budget import TYPICAL_CONDITION, TYPICAL_RULES, AlphaBudget
from weakspot.rules.flags import FlagAxis
from weakspot.rules.grid import Axis
from weakspot.rules.learned import is_learned
from weakspot.rules.terms import ColumnSummaries
from weakspot.search.binning import Binned
from weakspot.search.candidates import Constraints
from weakspot.search.counting import Counter, Scope
from weakspot.search.large.profile import model_losses
from weakspot.search.media import Media, flag_axes, learned_axes, text_hints
from weakspot.search.profile import Counters, DataProfile, RowValues
from weakspot.stats.scale import LossScale
from weakspot.stats.tally import Tally
from weakspot.wording import counted

_OUTLIER_SHARE = 0.2


@dataclass(frozen=True, kw_only=True)
class SearchProblem:
    dataset: Dataset
    """Of a large table, it and `table` have only a sample."""
    options: SearchOptions
    table: Table
    """Only the rows that the metric counts, as in `summaries` and `counter`."""
    summaries: ColumnSummaries
    axes: tuple[Axis, ...]
    counter: Counter
    estimator: MeanEstimator
    counters: Counters | None = None
    """What made `counter`, where `prepare` did."""
    dependence: Dependence | None = None
    leaks: tuple[Leak, ...] = ()
    notes: tuple[str, ...] = ()
    media: Media = field(default_factory=Media)
    share_of_alpha: float = 1.0
    """Less than all where defects and findings are both searched for."""

    @cached_property
    def everything(self) -> Tally:
        return self.counter.tallies([Scope()])[0]

    @property
    def weights(self) -> Floats | None:
        """The sampling weights of the rows of `table`, where `prepare` found them to differ."""
        return None if self.counters is None else self.counters.weights

    @property
    def is_sample_uniform(self) -> bool:
        return self.counters is None or self.counters.is_uniform

    @property
    def guarantee(self) -> Guarantee:
        own = GUARANTEES[self.estimator.design]
        return self.dependence.guarantee(own) if self.dependence else own

    @property
    def obstacles(self) -> list[str]:
        is_weighted = self.everything.is_weighted
        rows = self.counter.distribution(Scope()) if is_weighted else self.everything
        return _obstacles(rows, self.estimator.scale, bool(self.axes), self.options)

    @property
    def constraints(self) -> Constraints:
        return Constraints(
            alpha=self.options.alpha,
            least_rows=self.options.min_size,
            most_rows=self.options.max_size or self.everything.rows,
            least_gap=(self.options.min_gap or 0.0) / self.estimator.scale.span,
        )

    @property
    def gap_that_matters(self) -> float:
        """`min_gap`, or else a quarter of the overall loss; on the scale of the counter."""
        if self.options.min_gap is not None:
            return self.options.min_gap / self.estimator.scale.span
        if self.estimator.scale.least >= 0:
            return self.estimator.scale.loss(self.everything.mean) / self.estimator.scale.span / 4
        # Losses that can be negative have no natural zero, so their spread stands in.
        rows = self.counter.distribution(Scope())
        return float(rows.stratum_weights @ np.abs(rows.strata[1] - rows.mean)) / rows.weight / 4

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that are searched."""
        return tuple(dict.fromkeys(axis.term.column for axis in self.axes))

    def brief(self, sources: HypothesisSources) -> Brief:
        asked, told = sources.options, list[str]()
        if asked.llm or asked.context or asked.deployment:
            told = [name for name in self.columns if name not in self.media.columns]
        metric = self.estimator.metric.name
        return make_brief(self.dataset, told, self.options, self.summaries, metric, asked)

    def positions(self, column: str) -> list[int]:
        return [at for at, axis in enumerate(self.axes) if axis.term.column == column]

    @property
    def required(self) -> frozenset[int]:
        for column in self.options.required_columns:
            self.table.column(column, "must_include")
            if not self.positions(column):
                raise OptionError(
                    f"The must_include option names {column!r}, which is not searched: it has "
                    "another role, is ignored, or has too few values to split. Name a feature."
                )
        plain = (name for name in self.options.required_columns if not self._is_derived(name))
        return frozenset(self.positions(column)[0] for column in plain)

    @property
    def one_of_each(self) -> list[list[int]]:
        """For each text, image or embedding in `must_include`, the axes that count as using it."""
        return [self.positions(c) for c in self.options.required_columns if self._is_derived(c)]

    @property
    def texts(self) -> list[str]:
        return self.dataset.free_texts

    def _is_derived(self, column: str) -> bool:
        axes = (self.axes[position] for position in self.positions(column))
        return any(isinstance(axis, FlagAxis) or is_learned(axis.term) for axis in axes)


def prepare(
    rows: Scored,
    dataset: Dataset,
    metric: Metric,
    found: DataProfile,
    options: SearchOptions,
    media: Media,
    along: RowValues | None = None,
) -> SearchProblem:
    """The metric must count at least one row."""
    features = found.features(dataset, options.required_columns)
    axes, notes = features.axes, list(features.notes)
    sample = found.samples[0].features
    searched = {axis.term.column for axis in axes} | {one.column for one in features.leaks}
    notes += text_hints(Table(sample), sorted(set(sample.columns) - searched))
    notes += found.notes
    scale = LossScale.of_histogram(found.histograms[0], is_rate=metric.is_rate)
    derived = _derived(rows, found, scale, options, media)
    more_codes = [codes for one in derived for codes in one.codes]
    counters = Counters(rows, axes, found, more_codes, along)
    return SearchProblem(
        dataset=dataset,
        options=options,
        table=counters.rows.table,
        summaries=found.summaries,
        axes=(*axes, *(axis for one in derived for axis in one.axes)),
        counter=counters.of(model_losses, scale),
        estimator=MeanEstimator.of(
            metric, scale, bool(counters.cluster_count), counters.weights is not None
        ),
        counters=counters,
        dependence=features.dependence,
        leaks=features.leaks,
        notes=(*notes, *(note for one in derived for note in one.notes)),
        media=media,
    )


def _derived(
    whole: Scored, found: DataProfile, scale: LossScale, options: SearchOptions, media: Media
) -> list[Binned]:
    """The axes of texts, images and embeddings."""
    derived = [learned_axes(whole.table, texts := whole.dataset.free_texts, media)]
    if texts:
        clusters = None
        if found.true_clusters and whole.clusters is not None:
            clusters = found.true_clusters.codes(whole.clusters)
        scaled = (whole.values[0] - scale.least) / scale.span
        derived.append(flag_axes(whole.table, texts, [scaled], clusters, options))
    return derived


def _obstacles(
    everything: Tally, scale: LossScale, has_axes: bool, options: SearchOptions
) -> list[str]:
    if not has_axes:
        return [
            (
                "Warning: there is no feature column to define subgroups with, so nothing was "
                "searched."
            )
        ]
    if everything.rows < 2 * options.min_size:
        return [
            f"Warning: {counted(everything.rows, 'row')} cannot be split into two parts of at "
            f"least {options.min_size} rows (the min_size option), so nothing was searched."
        ]
    if everything.mean in (0, 1):
        return ["Every row has the same loss, so no subgroup can be worse than another."]
    largest = 1.0
    if everything.is_weighted:
        rows, means = everything.strata
        largest = float((everything.stratum_weights / rows * means).max())
    share = largest / everything.loss
    if not scale.is_binary and everything.rows > 100 and share > _OUTLIER_SHARE:
        return [
            f"Warning: a single row accounts for {share:.0%} of the total loss, which can hide "
            "smaller failures. Check that row, or use a metric that is less sensitive to outliers."
        ]
    return []


def typical_rules(
    problem: SearchProblem, weights: AlphaBudget
) -> Iterator[tuple[float, int, int, float]]:
    """The share of the rows, the rows, the columns and the weight of a few typical rules.

    Their axes are the median ones, and their cuts are at deciles. A size that is not allowed has
    no weight.
    """
    axes, total = problem.axes, problem.everything.rows
    if not axes:
        return
    # Which words have an axis depends on the losses, so they stand in only if nothing else can.
    plain = [at for at, axis in enumerate(axes) if not isinstance(axis, FlagAxis)]
    plain = plain or list(range(len(axes)))
    heaviest = [axes[at].heaviest for at in plain]
    free = [at for at in plain if at not in weights.required]
    for share, columns in TYPICAL_RULES:
        columns = min(max(columns, len(weights.required)), weights.depth, len(plain))
        added = min(max(columns - len(weights.required), 0), len(free))
        rotations = [
            [free[(first + step) % len(free)] for step in range(added)]
            for first in range(len(free) or 1)
        ]
        sets = np.array([[*weights.required, *chosen] for chosen in rotations], np.intp)
        condition = min(float(np.median(heaviest)), TYPICAL_CONDITION)
        weight = float(np.median(weights.if_allowed(sets))) * condition**columns
        rows = round(share * total)
        yield (
            share,
            rows,
            columns,
            weight * (problem.options.min_size <= rows <= problem.constraints.most_rows),
        )
