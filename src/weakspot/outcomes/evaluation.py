"""Any metric on any rows, with one-sided bounds at any level."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, TypeAlias, cast

import numpy as np
import polars as pl

from weakspot.arrays import ClusterCodes, Floats, Integers, Mask, Positions
from weakspot.errors import DataError, OptionError
from weakspot.options.values import MetricChoice
from weakspot.outcomes.clusters import Clusters
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.definition import fit_outcome, row_losses
from weakspot.outcomes.intervals import (
    BootstrapInterval,
    IntervalMethod,
    Undefined,
)
from weakspot.outcomes.losses import Losses
from weakspot.outcomes.metric_estimates import GUARANTEES
from weakspot.outcomes.metrics import Metric, find_metric
from weakspot.outcomes.outcomes import ClassOutcomes, Outcomes, as_numbers
from weakspot.outcomes.set_intervals import PassInterval, interval_for
from weakspot.outcomes.weighting import Weighting
from weakspot.records.base import Estimate, Guarantee, Measure
from weakspot.stats.mean import design_of
from weakspot.wording import counted, how_to_reverse

Rows: TypeAlias = Mask | Positions


@dataclass(frozen=True)
class Measurement:
    n: int
    """The rows that the metric counts."""
    units: int
    """The clusters among them, or else the rows."""
    value: float | None
    reason: str | None = None
    """Why there is no value. Without a value there are no bounds."""
    _bound: Callable[[float, bool], float] | None = field(default=None, repr=False, compare=False)
    effective: float | None = None
    """With sampling weights, Kish's effective size of the rows."""

    def valued(self, value: float, bound: Callable[[float, bool], float]) -> "Measurement":
        """`bound` takes a level, and whether the upper one is wanted."""
        return replace(self, value=value, reason=None, _bound=bound)

    def negated(self) -> "Measurement":
        if self.value is None:
            return self
        return self.valued(
            0.0 - self.value, lambda level, upper: 0.0 - (self.low if upper else self.high)(level)
        )

    def low(self, level: float) -> float:
        """A bound that exceeds the true value with a chance of `level`."""
        assert self._bound is not None
        assert self.value is not None
        return min(self._bound(level, False), self.value)

    def high(self, level: float) -> float:
        """A bound that is under the true value with a chance of `level`."""
        assert self._bound is not None
        assert self.value is not None
        return max(self._bound(level, True), self.value)

    def estimate(self, level: float) -> Estimate | None:
        """Each bound misses with chance `level`."""
        if self.value is None:
            return None
        return Estimate(value=self.value, low=self.low(level), high=self.high(level))


def averaged(parts: Sequence[Measurement]) -> Measurement:
    """The mean over several models, bounded as if their errors fell on the same rows."""
    present = [part for part in parts if part.n] or parts[:1]
    defined = [part for part in present if part.value is not None]
    if len(present) == 1 or not defined:
        return present[0]

    def bound(level: float, upper: bool) -> float:
        return fmean(part.high(level) if upper else part.low(level) for part in defined)

    n, units = (
        round(fmean(sizes)) for sizes in zip(*((p.n, p.units) for p in defined), strict=True)
    )
    value = fmean(part.value for part in defined if part.value is not None)
    return Measurement(n, units, value, None, bound, defined[0].effective)


@dataclass(frozen=True, kw_only=True)
class MetricEvaluator:
    metric: Metric
    counted: Mask
    """The data set's rows that the metric counts."""
    clusters: ClusterCodes = None
    """None also where every cluster is one row."""
    losses: Losses | None = None
    """Set just if the metric is a mean over rows."""
    outcomes: Outcomes | None = None
    source: Losses | None = None
    """What it was made of, for any metric but a function."""
    notes: tuple[str, ...]
    interval: IntervalMethod
    weights: Integers | None = None
    """For aggregated rows, how many each stands for."""
    sampling: Floats | None = None
    """Each row's sampling weight."""
    cluster_column: pl.Series | None = None

    @property
    def name(self) -> str:
        return self.metric.name

    @property
    def measure(self) -> Measure:
        return self.metric.measure

    @property
    def guarantee(self) -> Guarantee:
        return GUARANTEES[design_of(self.clusters is not None, self.interval.is_exact)]

    @property
    def weighting(self) -> Weighting:
        return Weighting(self.weights, self.sampling)

    @property
    def answered(self) -> Mask:
        """The rows with a label and an output, of which the metric may count only some."""
        return self.counted if self.source is None else self.source.answered

    def for_metric(self, name: str, outcomes: Outcomes | None = None) -> "MetricEvaluator":
        """By a metric that the outcomes have all it needs for. They may be other ones."""
        outcomes, metric = outcomes or self.outcomes, find_metric(name, must_be_a_mean=False)
        assert outcomes is not None
        rows = self.answered & outcomes.known
        if isinstance(outcomes, ClassOutcomes):
            outcomes = outcomes.with_usual_positive
            metric = (metric.for_scores or metric).fitted(
                len(outcomes.classes.names), outcomes.costs
            )
            if metric.needs_scores:
                rows &= ~np.isnan(cast(Floats, outcomes.ranking))
        values = metric.losses(outcomes)
        values = values if rows.all() else np.where(rows, values, np.nan)
        losses = Losses(metric, values, outcomes, sampling=self.sampling)
        return self._in_own_clusters(evaluator_of(losses, self.weights))

    def of_values(
        self, values: Floats, limits: tuple[float, float] = (-math.inf, math.inf)
    ) -> "MetricEvaluator":
        """Of the mean of these numbers, on the same rows. NaN leaves a row out."""
        metric = Metric("mean", None, range=limits, is_rate=limits == (0, 1))
        losses = Losses(metric, values, None, sampling=self.sampling)
        return self._in_own_clusters(evaluator_of(losses, self.weights))

    def counting(self, rows: Mask) -> "MetricEvaluator":
        """With clusters for all of these rows, which only `select` may be asked about."""
        return self._in_own_clusters(replace(self, counted=rows))

    def _in_own_clusters(self, other: "MetricEvaluator") -> "MetricEvaluator":
        if self.cluster_column is not None and (other.counted & ~self.counted).any():
            return other.in_clusters(self.cluster_column)
        return replace(other, clusters=self.clusters, cluster_column=self.cluster_column)

    def in_clusters(self, column: pl.Series | None) -> "MetricEvaluator":
        if column is None or not self.counted.any():
            return self if column is None else replace(self, cluster_column=column)
        whole = column
        column, codes = column.filter(self.counted), np.zeros(len(self.counted), np.int32)
        weights = np.ones(len(column), int) if self.weights is None else self.weights[self.counted]
        missing = int(weights[column.is_null().to_numpy()].sum())
        found = replace(Clusters.of(column), missing=missing)
        codes[self.counted], notes = found.codes(column), (*self.notes, *found.notes)
        clusters = codes if found.count < weights.sum() else None
        return replace(self, clusters=clusters, cluster_column=whole, notes=notes)

    def select(self, rows: Rows | None) -> tuple[Positions, Positions | None, Measurement]:
        """Those that it counts; their clusters, from 0, unless independent; and their number."""
        rows = self.counted if rows is None else rows
        if rows.dtype == np.bool_:
            at = np.flatnonzero(rows & self.counted)
        else:
            at = rows.astype(np.intp)[self.counted[rows.astype(np.intp)]]
        if not len(at):
            return at, None, Measurement(0, 0, None, f"There are no {self.measure.counts}.")
        n = len(at) if self.weights is None else int(self.weights[at].sum())
        units, count, effective = None, n, None
        if self.clusters is not None:
            occurs = np.bincount(codes := self.clusters[at]) > 0
            count = int(occurs.sum())
            units = (np.cumsum(occurs) - 1)[codes] if count < n else None
        if self.sampling is not None:
            effective = self.weighting.take(at).effective_size(len(at))
        return at, units, Measurement(n, count, None, effective=effective)

    def on(self, rows: Rows | None = None) -> Measurement:
        """`rows` is a mask over the data set, or positions in it. Their order does not matter."""
        at, units, size = self.select(rows)
        try:
            return size.valued(*self.interval.read(at, units)) if len(at) else size
        except Undefined as undefined:
            return replace(size, reason=str(undefined))


def evaluator_for(
    dataset: Dataset,
    metric: MetricChoice = None,
    *,
    higher_is_better: bool | None = None,
    seed: int = 0,
) -> MetricEvaluator:
    """The last two options serve a callable."""
    if callable(metric) and dataset.loss is None and dataset.quality is None:
        evaluator = _of_function(dataset, metric, higher_is_better, seed)
    else:
        evaluator = evaluator_of(fit_outcome(dataset, metric, must_be_a_mean=False).losses(dataset))
    check_direction(evaluator, higher_is_better)
    evaluator = evaluator.in_clusters(dataset.cluster)
    if isinstance(evaluator.interval, PassInterval):
        return replace(
            evaluator, notes=(*evaluator.notes, *_on_repeats(evaluator, evaluator.interval))
        )
    return evaluator


def check_direction(evaluator: MetricEvaluator, higher_is_better: bool | None) -> None:
    if higher_is_better not in (None, evaluator.measure.higher_is_better):
        raise OptionError(
            f"The higher_is_better option is {higher_is_better!r}, but the opposite is true of "
            f"{evaluator.name}. Leave the option out: it is only needed when the metric is your "
            "own function."
        )


def _on_repeats(evaluator: MetricEvaluator, method: PassInterval) -> list[str]:
    _, units, size = evaluator.select(None)
    repeats = np.ones(size.n, np.intp) if units is None else np.bincount(units)
    if repeats.max(initial=0) < method.tries:
        raise DataError(
            f"The metric {evaluator.name} needs {method.tries} tries of an item, but no item has "
            f"more than {repeats.max(initial=0)}. Give each try its own row and name the column "
            "that identifies the items with the cluster option, or ask for fewer tries."
        )
    if not (short := int((repeats < method.tries).sum())):
        return []
    return [
        f"Warning: {evaluator.name} leaves out {short:,} of the {len(repeats):,} clusters, "
        f"because they have fewer than {method.tries} tries. If those are harder or easier than "
        "the rest, the result is biased."
    ]


def evaluator_of(losses: Losses, weights: Integers | None = None) -> MetricEvaluator:
    """Without clusters. `weights` are repeat counts; sampling weights come with the losses."""
    metric = losses.metric
    return MetricEvaluator(
        metric=metric,
        counted=losses.counted,
        source=losses,
        losses=losses if metric.form == "mean" else None,
        outcomes=losses.scored_outcomes,
        notes=losses.notes + (metric.of_set.notes if metric.of_set else ()),
        interval=interval_for(losses, Weighting(weights, losses.sampling)),
        weights=weights,
        sampling=losses.sampling,
    )


def _of_function(
    dataset: Dataset,
    function: Callable[[Any, Any], float],
    higher_is_better: bool | None,
    seed: int,
) -> MetricEvaluator:
    """It is given labels and predictions; or scores, if nothing turns those into predictions."""
    name = str(getattr(getattr(function, "func", function), "__name__", "metric")).strip("<>")
    name = "metric" if name == "lambda" else name
    label, notes = dataset.label, list(dataset.recognised.notes)
    has_output = dataset.scores or dataset.prediction is not None
    if label is None or dataset.roles.threshold is not None or not has_output:
        losses = row_losses(dataset, "error_rate")
        assert label is not None
        assert isinstance(losses.outcomes, ClassOutcomes)
        known, notes = losses.outcomes.known, list(losses.inferred)
        output = _as_labels(losses.outcomes, label)
    elif dataset.prediction is not None:
        known = dataset.prediction.is_not_null().to_numpy()
        output = dataset.prediction.fill_null(strategy="forward").fill_null(strategy="backward")
        output = output.to_numpy()
    else:
        output = np.column_stack([as_numbers(score, "score") for score in dataset.scores])
        known = np.isfinite(output).all(axis=1)
        output = output[:, 0] if len(dataset.scores) == 1 else output
        notes.append(
            f"The function {name} was given the scores. To give it predicted classes, set the "
            "threshold option."
        )
    labelled = label.is_not_null().to_numpy()
    if (silent := int((labelled & ~known).sum())) and dataset.roles.unanswered != "skip":
        if dataset.roles.unanswered == "wrong":
            raise OptionError(
                "The unanswered option is set to wrong, but weakspot cannot tell what a wrong "
                f"output is for your function {name}. Fill in the missing outputs, or choose a "
                "built-in metric."
            )
        notes.append(
            f"Warning: the model left {counted(silent, 'row')} unanswered, which may make its "
            f"{name} look better than it is. Fill in the missing outputs, or set the unanswered "
            "option to skip."
        )
    known = known & labelled
    if not known.any():
        raise DataError(
            "Every row lacks a label or an output. Check that the options name the right columns."
        )
    if not known.all():
        notes.append(f"Left out {counted(int((~known).sum()), 'row')} with no label or output.")
    truth = label.fill_null(strategy="forward").fill_null(strategy="backward").to_numpy()
    sampling = None if dataset.weight is None else dataset.weight.to_numpy()
    interval = BootstrapInterval.of(function, name, truth, output, known, seed, sampling)
    if higher_is_better is None:
        higher_is_better = interval.rewards_the_truth(known)
        better = "higher" if higher_is_better else "lower"
        notes.append(
            f"A {better} {name} was assumed to be better. {how_to_reverse(higher_is_better)}"
        )
    metric = Metric(name, None, form="function", perfect=0.0 if higher_is_better else None)
    return MetricEvaluator(
        metric=metric, counted=known, notes=tuple(notes), interval=interval, sampling=sampling
    )


def _as_labels(outcomes: ClassOutcomes, label: Any) -> Any:
    """The predicted classes, as the labels' own values."""
    distinct = label.drop_nulls().unique().sort()
    spelled = dict(zip(outcomes.classes.codes(distinct).tolist(), distinct, strict=True))
    values = [spelled.get(at, name) for at, name in enumerate(outcomes.classes.names)]
    if label.dtype.is_numeric() or isinstance(distinct[0], bool):
        values = [type(distinct[0])(not distinct[0]) if isinstance(v, str) else v for v in values]
    return np.array(values, distinct.to_numpy().dtype)[outcomes.predicted]
