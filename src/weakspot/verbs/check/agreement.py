"""Whether a claim survives other benchmarks, metrics, models and labels."""

from dataclasses import replace

import numpy as np
import polars as pl

from weakspot.errors import OptionError
from weakspot.models.images import images_beside
from weakspot.outcomes.baseline import with_positive_of
from weakspot.outcomes.loading import load_in_memory
from weakspot.outcomes.metrics import METRICS
from weakspot.outcomes.outcomes import ClassOutcomes, NumberOutcomes
from weakspot.outcomes.task import DEFAULT_METRICS
from weakspot.report.gaps import change_words
from weakspot.report.numbers import Units, metric_words, number, percent
from weakspot.verbs.check.claim_tests import Outcome, against_baseline, judge
from weakspot.verbs.check.evaluation import ClaimEvaluation
from weakspot.verbs.check.purposes import NEEDS_OUTCOMES, Measured
from weakspot.verbs.check.result import Status
from weakspot.verbs.check.sample import Sample
from weakspot.wording import counted, joined


def benchmarks_agree(evaluation: ClaimEvaluation) -> Measured | None:
    if evaluation.claim.benchmarks is None:
        return None
    claim, outcomes = evaluation.claim, evaluation.sample.outcomes(evaluation.claim.metric)
    roles = with_positive_of(outcomes, replace(evaluation.sample.roles, join=None, id=None))
    results = {}
    for position, data in enumerate(evaluation.claim.benchmarks, 1):
        other = Sample(load_in_memory(data, roles, claim.metric), evaluation.sample.seed)
        other = other.for_claim(claim)
        name = f"benchmark {position} ({other.dataset.table.name})"
        with images_beside(data):
            results[name] = judge(claim, other, other.rows(claim.where), evaluation.level)
    return _all_support(evaluation, results)


def rivals_agree(evaluation: ClaimEvaluation) -> Measured | None:
    if evaluation.claim.rivals is None:
        return None
    rivals = {
        name: evaluation.sample.of_baseline(name, evaluation.claim.metric)
        for name in evaluation.claim.rivals
    }
    return _all_support(
        evaluation, {repr(n): evaluation.again(sample=one) for n, one in rivals.items()}
    )


def _all_support(evaluation: ClaimEvaluation, results: dict[str, Outcome]) -> Measured:
    detail = " ".join(
        f"For {name}, {evaluation.shown(one.tested)}." for name, one in results.items()
    )
    if against := [name for name, one in results.items() if one.points_against(evaluation.claim)]:
        return Measured("failed", f"{detail} The claim does not hold for {joined(against)}.")
    unsettled = [
        name for name, one in results.items() if one.verdict(evaluation.claim) != "supported"
    ]
    if unsettled:
        lacking = f"There are too few rows to settle the claim for {joined(unsettled)}."
        return Measured("open", f"{detail} {lacking}")
    return Measured("met", detail)


def metrics_agree(evaluation: ClaimEvaluation) -> Measured:
    """It fails if another metric shows the baseline to be better."""
    claim, sample = evaluation.claim, evaluation.sample
    outcomes = sample.outcomes(claim.metric)
    if outcomes is None:
        return Measured("open", NEEDS_OUTCOMES)
    metrics = ["absolute_error", "squared_error"]
    if isinstance(outcomes, ClassOutcomes):
        theirs = sample.of_baseline(claim.baseline_column, claim.metric).outcomes(claim.metric)
        both = [one.probabilities for one in (outcomes, theirs) if isinstance(one, ClassOutcomes)]
        has_chances = all(one is not None for one in both)
        has_classes = has_chances or not sample.dataset.scores or sample.roles.threshold is not None
        metrics = ["error_rate", "macro_f1"] * has_classes + ["log_loss", "brier"] * has_chances
        metrics += ["auc"] * all(
            isinstance(one, ClassOutcomes) and one.score is not None for one in (outcomes, theirs)
        )
        metrics += ["cost"] * (has_classes and sample.roles.costs is not None)
    gaps = {
        metric: gap
        for metric in metrics
        if not evaluation.evaluator.metric.is_like(METRICS[metric])
        and (
            gap := against_baseline(
                sample, claim.baseline_column, metric, evaluation.rows, evaluation.level
            ).tested
        )
    }
    if not gaps:
        return Measured("open", "No other metric can be measured on these rows.")
    status: Status = "met" if all(gap.value < 0 for gap in gaps.values()) else "open"
    status = "failed" if any(gap.low > 0 for gap in gaps.values()) else status
    changes = (
        f"{change_words(gap, Units(sample.evaluator(metric).measure))} in {metric_words(metric)}"
        for metric, gap in gaps.items()
    )
    return Measured(status, f"The model is {joined(changes)}.")


def label_noise(evaluation: ClaimEvaluation) -> Measured | None:
    claim, sample, label = evaluation.claim, evaluation.sample, evaluation.sample.dataset.label
    if claim.second_label is None:
        return None
    if label is None or sample.outcomes(claim.metric) is None:
        raise OptionError(
            "A second label is compared with a first one, which must hold classes or numbers. "
            "Name the first with the label option."
        )
    second = sample.dataset.table.column(claim.second_label, "second_label")
    relabelled = evaluation.rows & second.is_not_null().to_numpy() & label.is_not_null().to_numpy()
    if not relabelled.any():
        return Measured("open", f"None of these rows has a value in {second.name!r}.")
    is_numbers = isinstance(sample.outcomes(claim.metric), NumberOutcomes)
    metric = DEFAULT_METRICS["numbers" if is_numbers else "classes"]
    noise = _as_prediction(sample, second).evaluator(metric)
    distance = noise.on(relabelled).estimate(evaluation.level)
    assert distance is not None
    assert noise.losses is not None
    twice = f"the {counted(int(relabelled.sum()), 'row')} with two labels"
    detail = (
        f"In {twice}, the labels differ by {number(distance.value)} on average."
        if is_numbers
        else f"The labels differ in {percent(distance.value)} of {twice}."
    )

    if claim.shows == "limit" and not is_numbers:
        clean = evaluation.again(np.asarray(noise.losses.values == 0))
        detail += f" Where they agree, {evaluation.shown(clean.tested)}."
        if clean.points_against(claim):
            cause = "So wrong labels, and not the task, may be what holds the model back."
            return Measured("failed", f"{detail} {cause}")
        return Measured("met", detail)
    other = evaluation.again(relabelled, sample.with_label(second, claim.metric))
    detail += f" Judged by the second label, {evaluation.shown(other.tested)}."
    if other.points_against(claim):
        return Measured("failed", f"{detail} That does not meet the limit.")
    # Two labels that differ by some amount are, on average, at least half of it from the truth.
    if (allowed := _allowed_loss(evaluation, metric)) is not None and distance.low / 2 > allowed:
        cause = "The labels themselves have more error than the claim allows the model."
        return Measured("failed", f"{detail} {cause}")
    return Measured("met" if other.verdict(claim) == "supported" else "open", detail)


def _as_prediction(sample: Sample, column: pl.Series) -> Sample:
    dataset = replace(sample.dataset, prediction=column, scores=())
    return Sample(dataset.with_roles(threshold=None), sample.seed)


def _allowed_loss(evaluation: ClaimEvaluation, metric: str) -> float | None:
    claim, own = evaluation.claim, evaluation.evaluator.metric
    limit = claim.at_most if own.perfect is None else claim.at_least
    return own.from_loss(limit) if limit is not None and own.is_like(METRICS[metric]) else None
