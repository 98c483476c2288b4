"""Whether the model beats having no model: by its metric, and under stated costs."""

import numpy as np

from weakspot.arrays import Mask
from weakspot.errors import OptionError
from weakspot.outcomes.constants import best_constant
from weakspot.outcomes.outcomes import ClassOutcomes
from weakspot.records.base import Measure
from weakspot.report.gaps import change_words
from weakspot.report.numbers import Units, metric_words, number, percent
from weakspot.stats.contrast import Contrast
from weakspot.stats.scale import ZERO_OR_ONE
from weakspot.verbs.check.claim_tests import paired
from weakspot.verbs.check.evaluation import ClaimEvaluation
from weakspot.verbs.check.purposes import NEEDS_OUTCOMES, Measured
from weakspot.wording import plain_number

_MONEY = Units(Measure(is_rate=False, higher_is_better=False))


def beats_trivial(evaluation: ClaimEvaluation) -> Measured:
    sample, own = evaluation.sample, evaluation.evaluator.metric
    outcomes = sample.outcomes(evaluation.claim.metric)
    if outcomes is None:
        return Measured("open", NEEDS_OUTCOMES)
    rows = evaluation.rows & outcomes.known
    if len(np.unique(outcomes.truth[rows])) < 2:
        return Measured("open", "These rows all have the same label, so a constant is perfect.")
    if own.chance:
        name, chance = own.chance
        skill = sample.evaluator(name)
        estimate = skill.on(rows).estimate(evaluation.level)
        shown = "undefined" if estimate is None else Units(skill.measure).estimate(estimate)
        is_met = estimate is not None and estimate.low > chance
        detail = f"The {metric_words(name)} is {shown}, and guessing gives {plain_number(chance)}."
        return _measured(is_met, detail)
    if own.needs == "positive" and own.name != "cost":
        assert isinstance(outcomes, ClassOutcomes)
        return _tells_classes_apart(evaluation, outcomes, rows)

    evaluator = sample.evaluator(own.against_a_constant or own.name)
    assert evaluator.losses is not None
    metric, rows = evaluator.losses.metric, rows & evaluator.counted
    weights = sample.dataset.weights_of(rows)
    output, constant = best_constant(outcomes, rows, metric, evaluator.weighting)
    words = "each class's overall share" if output is None else repr(output)
    if isinstance(output, float):
        words = f"the {metric.best_centre} ({number(output)})"
    trivial = metric.losses(constant)
    gap = paired(evaluator, evaluator.losses.values - trivial, rows).gap(evaluation.level)
    units = Units(evaluator.measure)
    value = units.value(metric.from_loss(float(np.average(trivial[rows], weights=weights))))
    return _measured(
        gap.high < 0,
        f"Always predicting {words} would make the {metric_words(metric.name)} {value}. The "
        f"model is {change_words(gap, units)}.",
    )


def _tells_classes_apart(
    evaluation: ClaimEvaluation, outcomes: ClassOutcomes, rows: Mask
) -> Measured:
    """A constant is perfect by a one-sided rate, so the rival is flagging at random."""
    flagged = (outcomes.predicted == outcomes.positive).astype(np.float64)
    is_positive = outcomes.truth == outcomes.positive
    if not (rows & is_positive).any():
        return Measured("open", "These rows have no positive label, so a constant is perfect.")
    clusters = evaluation.sample.evaluator("error_rate").clusters
    sides = [rows & is_positive, rows & ~is_positive]
    count = 0 if clusters is None else int(clusters.max()) + 1
    weights = evaluation.evaluator.sampling
    hits, alarms = (
        ZERO_OR_ONE.tally(
            flagged[side],
            None if clusters is None else clusters[side],
            None,
            count,
            sampling_weights=None if weights is None else weights[side],
        )
        for side in sides
    )
    contrast = Contrast(hits, alarms, "binary" if clusters is None else "clustered")
    return _measured(
        contrast.is_confirmed(evaluation.level),
        f"The model flags {percent(hits.mean)} of the positive rows and "
        f"{percent(alarms.mean)} of the others. Guessing would flag both equally often.",
    )


def net_benefit(evaluation: ClaimEvaluation) -> Measured | None:
    claim, sample = evaluation.claim, evaluation.sample
    if claim.costs is None:
        return None
    if not isinstance(sample.outcomes(claim.metric), ClassOutcomes):
        raise OptionError(
            "Costs apply only to a model that predicts classes. Set the label option, and the "
            "prediction option or the score option."
        )
    outcomes, evaluator = sample.outcomes("recall"), sample.evaluator("error_rate")
    assert isinstance(outcomes, ClassOutcomes)
    rows, truth = evaluation.rows & outcomes.known, outcomes.truth == outcomes.positive
    flagged = outcomes.predicted == outcomes.positive
    policies = {"flagging no one": np.zeros_like(truth), "flagging everyone": np.ones_like(truth)}
    if claim.baseline is not None:
        theirs = sample.of_baseline(claim.baseline_column, "recall").outcomes("recall")
        assert isinstance(theirs, ClassOutcomes)
        policies["the baseline"], rows = theirs.predicted == theirs.positive, rows & theirs.known
    if not rows.any():
        return Measured("open", "There are no rows on which to measure the costs.")
    prices = np.where(truth, claim.costs.false_negative, claim.costs.false_positive)
    ours = prices * (flagged != truth)
    extras = {
        name: paired(evaluator, ours - prices * (acts != truth), rows).gap(evaluation.level)
        for name, acts in policies.items()
    }
    rival, extra = max(extras.items(), key=lambda item: item[1].high)
    weights = sample.dataset.weights_of(rows)
    cost = float(np.average(ours[rows], weights=weights))
    detail = (
        f"The model's errors cost {number(cost)} per row. Compared with {rival}, which is the "
        f"best alternative, the model is {change_words(extra, _MONEY)}."
    )
    (cleared, alarms), (misses, hits) = np.bincount(
        2 * truth[rows] + flagged[rows], weights, 4
    ).reshape(2, 2)
    if hits and misses and alarms / hits < cleared / misses:
        detail += (
            " It beats flagging everyone and flagging no one only if a false negative costs "
            f"about {number(alarms / hits)} to {number(cleared / misses)} times as much as a false "
            "positive."
        )
    return _measured(extra.high < 0, detail)


def _measured(is_met: bool, detail: str) -> Measured:
    return Measured("met" if is_met else "failed", detail)
