"""Warn of outputs that may be misread, that are no better than a constant, or that are missing."""

from collections.abc import Iterator

from weakspot.outcomes.evaluation import MetricEvaluator, evaluator_of
from weakspot.outcomes.losses import Losses
from weakspot.outcomes.output_summary import LossSum
from weakspot.report.class_warnings import class_warnings
from weakspot.report.number_warnings import number_warnings
from weakspot.report.numbers import Units, metric_words
from weakspot.wording import CHOOSE_UNANSWERED, MISREAD, WARNING, counted

BASELINE = "the baseline"


def output_warnings(losses: Losses, subject: str = "the model") -> list[str]:
    summary, warnings = losses.summary, list[str]()
    if summary.classes is not None:
        warnings += class_warnings(summary.classes, losses, subject)
    if summary.numbers is not None:
        warnings += number_warnings(summary.numbers, losses, subject)
    if subject == BASELINE:  # It may well be a constant.
        warnings = [one for one in warnings if one.startswith(MISREAD)]
    aside = "" if losses.sampling is None else " The figures in this warning are not weighted."
    return [*(one + aside for one in warnings), *_unanswered(losses, subject)]


def warnings_on(evaluator: MetricEvaluator, subject: str = "the model") -> list[str]:
    losses = evaluator.source
    return [] if losses is None else output_warnings(losses, subject)


def _unanswered(losses: Losses, subject: str) -> Iterator[str]:
    summary, metric = losses.summary, losses.metric
    if not (rows := summary.unanswered):
        return
    without, with_them = (
        "undefined" if value is None else Units(metric.measure).value(value)
        for value in _both_ways(losses)
    )
    if summary.infinite and not metric.is_rate:
        with_them = "infinitely bad"
    are, they = ("is", "it counts") if rows == 1 else ("are", "they count")
    yield (
        f"{WARNING}{subject} left {counted(rows, 'row')} unanswered (a missing or infinite "
        f"{'output' if metric.task else metric.name}), which {are} left out. Its "
        f"{metric_words(metric.name)} is {without} on the other rows, and {with_them} if {they} "
        f"as wrong. {CHOOSE_UNANSWERED}"
    )


def _both_ways(losses: Losses) -> list[float | None]:
    metric, summary = losses.metric, losses.summary
    if metric.form not in ("mean", "f1"):
        return [evaluator_of(one).on().value for one in (losses, losses.if_wrong)]

    def value(sums: LossSum) -> float | None:
        if (mean := sums.mean) is None:
            return None
        return metric.from_loss(mean) if metric.form == "mean" else 2 * (1 - mean) / (2 - mean)

    return [value(summary.losses), value(summary.if_wrong)]
