"""The few metrics that suit a task, beside the base rate and the best constant."""

from typing import Any, NamedTuple

import numpy as np

from weakspot.arrays import Floats, Positions
from weakspot.outcomes.constants import (
    best_constant,
    class_shares,
    constant_value,
    has_best_constant,
)
from weakspot.outcomes.evaluation import MetricEvaluator
from weakspot.outcomes.metrics import METRICS
from weakspot.outcomes.outcomes import ClassOutcomes, NumberOutcomes, Outcomes
from weakspot.outcomes.paired_test import PairedTest
from weakspot.outcomes.prediction_bands import prediction_bands
from weakspot.outcomes.sorted_rows import can_merge, merged_rows, sorted_rows
from weakspot.outcomes.thresholds import candidate_thresholds, cost_by_threshold
from weakspot.records.base import Estimate
from weakspot.records.scorecard import (
    BASE_RATE,
    BEST_CONSTANT,
    AgainstConstant,
    ScorecardDetails,
)
from weakspot.wording import plain_number, shortened


class Scorecard(NamedTuple):
    estimates: dict[str, Estimate]
    """Those that are defined. Each interval misses with chance `alpha`."""
    details: ScorecardDetails | None
    """None where there are no labels and outputs, only each row's number."""


def scorecard_metrics(evaluator: MetricEvaluator) -> tuple[str, ...]:
    """Its own comes first. `for_metric` gives each of the others."""
    own = evaluator.metric
    suitable = () if evaluator.outcomes is None else _suitable(evaluator.outcomes)
    return (own.name, *(name for name in suitable if not own.is_like(METRICS[name])))


def _suitable(outcomes: Outcomes) -> list[str]:
    if isinstance(outcomes, NumberOutcomes):
        return ["absolute_error", "rmse", "r2", "bias"]
    names, has_positive = [], outcomes.with_usual_positive.positive is not None
    if outcomes.has_decisions:
        names += ["cost"] * (outcomes.costs is not None) + ["error_rate"]
        if has_positive:
            names += ["precision", "recall", "false_positive_rate", "f1"]
        names += ["macro_f1"] * (len(outcomes.classes.names) > 2 or not has_positive)
    if has_positive and outcomes.ranking is not None:
        names += ["auc", "average_precision"]
    if outcomes.probabilities is not None:
        names += ["log_loss", "brier", "calibration_error"]
    return names


def scorecard_of(
    evaluator: MetricEvaluator,
    alpha: float,
    *,
    threshold: float | None = None,
    seed: int = 0,
) -> Scorecard:
    """`threshold` is the one that made the decisions, if one did."""
    outcomes, level, name = evaluator.outcomes, alpha / 2, evaluator.name
    own = evaluator.on().estimate(level)
    estimates = {} if own is None else {name: own}
    if outcomes is None or not evaluator.answered.any():
        return Scorecard(estimates, None)
    if isinstance(outcomes, ClassOutcomes):
        outcomes = outcomes.with_usual_positive
        if not (outcomes.has_decisions or evaluator.metric.needs_scores):
            estimates = {}
    rows = _Rows(sorted_rows(evaluator, outcomes))
    for other in scorecard_metrics(evaluator)[1:]:
        if estimate := rows.estimate(other, level):
            estimates[other] = estimate
    base_class, estimates[BASE_RATE] = _base_rate(rows.of_decisions, level)
    fields: dict[str, Any] = {}
    if np.ptp(rows.outcomes.truth):
        metrics = [n for n in estimates if n in METRICS and has_best_constant(METRICS[n])]
        fields["constants"] = {name: rows.constant(name) for name in metrics}
        if mean := next((name for name in metrics if METRICS[name].form == "mean"), None):
            estimates[BEST_CONSTANT], fields["against_constant"] = rows.against_constant(
                mean, level
            )
    if len(rows.candidates) > 1:
        curve = cost_by_threshold(rows.of_scores, rows.candidates, threshold, level, seed)
        fields["by_threshold"] = curve
    bands = prediction_bands(rows.of_scores, alpha)
    details = ScorecardDetails(
        output=_output(outcomes), base_class=base_class, bands=bands, **fields
    )
    return Scorecard(estimates, details)


class _Rows:
    """On a large table, intervals come from merged rows, and values still from all."""

    def __init__(self, whole: MetricEvaluator) -> None:
        assert whole.outcomes is not None
        self.whole = self.of_decisions = self.of_scores = whole
        self.outcomes, self.candidates = whole.outcomes, np.zeros(0)
        self._kinds: Positions | None = None
        scores: Floats | None = None
        if isinstance(self.outcomes, ClassOutcomes) and len(self.outcomes.classes.names) == 2:
            scores = None if self.outcomes.positive is None else self.outcomes.ranking
        if scores is not None and np.isfinite(scores).all():
            self.candidates = candidate_thresholds(scores)
        if can_merge(whole) and len(self.candidates):
            self.of_scores, self._kinds = merged_rows(whole, self.candidates)
            self.of_decisions = self.of_scores
        elif can_merge(whole):
            self.of_decisions = merged_rows(whole, None)[0]

    def _for(self, name: str) -> MetricEvaluator:
        return self.of_scores if METRICS[name].needs_scores else self.of_decisions

    def estimate(self, name: str, level: float) -> Estimate | None:
        evaluator = self._for(name).for_metric(name)
        if evaluator.source and np.isinf(evaluator.source.values).any():
            return None
        found, metric = evaluator.on().estimate(level), evaluator.metric
        if (
            found is None
            or self._kinds is None
            or not metric.needs_scores
            or metric.form == "binned"
        ):
            return found
        assert isinstance(self.outcomes, ClassOutcomes)
        truth, scores = self.outcomes.truth, self.outcomes.ranking
        if metric.of_set:
            assert scores is not None
            is_positive = truth == self.outcomes.positive
            value = metric.of_set.sloped(is_positive, scores, np.ones(len(truth))).value
        else:  # Summed by kind first, so that the order of tied rows cannot matter.
            value = float(np.bincount(self._kinds, metric.losses(self.outcomes)).sum() / len(truth))
        least, most = metric.range
        low, high = (
            min(max(end + value - found.value, least), most) for end in (found.low, found.high)
        )
        return Estimate(value=value, low=low, high=high)

    def constant(self, name: str) -> float:
        rows = self.of_decisions
        assert rows.outcomes is not None
        return constant_value(rows.outcomes, rows.counted, METRICS[name], rows.weighting)

    def against_constant(self, name: str, level: float) -> tuple[Estimate, AgainstConstant]:
        model = self._for(name).for_metric(name)
        assert model.outcomes is not None
        predicts, outcomes = best_constant(
            model.outcomes, model.counted, model.metric, model.weighting
        )
        constant = model.for_metric(name, outcomes)
        assert model.losses is not None
        assert constant.losses is not None
        at, units, _ = model.select(None)
        own, differences = model.weighting.take(at), model.losses.values - constant.losses.values
        test = PairedTest.of(differences[at], units, weights=own.repeats, sampling=own.sampling)
        value = constant.on(at).estimate(level)
        assert value is not None
        return value, AgainstConstant(
            metric=name, predicts=_in_words(predicts), gap=test.gap(level)
        )


def _in_words(predicts: str | float | None) -> str:
    if isinstance(predicts, str):
        return f"“{shortened(predicts, 60)}”"
    if predicts is None:
        return "the base rate"
    return plain_number(predicts, 4)


def _base_rate(rows: MetricEvaluator, level: float) -> tuple[str | None, Estimate]:
    outcomes, name = rows.outcomes, None
    assert outcomes is not None
    if isinstance(outcomes, NumberOutcomes):
        mean = rows.of_values(outcomes.truth, (-np.inf if outcomes.truth.min() < 0 else 0, np.inf))
    else:
        commonest = int(class_shares(outcomes, rows.counted, rows.weighting).argmax())
        chosen = commonest if outcomes.positive is None else outcomes.positive
        name = outcomes.classes.names[chosen]
        mean = rows.of_values((outcomes.truth == chosen).astype(np.float64), (0, 1))
    estimate = mean.on().estimate(level)
    assert estimate is not None
    return name, estimate


def _output(outcomes: Outcomes) -> Any:
    if isinstance(outcomes, NumberOutcomes):
        return "number"
    if outcomes.probabilities is None:
        return "class" if outcomes.score is None else "score"
    return "probability" if len(outcomes.classes.names) == 2 else "confidence"
