"""Say what kind of failure a finding is."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from weakspot.metrics.losses import Losses
from weakspot.metrics.outcomes import ClassOutcomes, NumberOutcomes
from weakspot.metrics.registry import Expectation
from weakspot.results.audit import Diagnosis, Driver
from weakspot.wording import shortened

_DOMINANT = 0.6
_UNFORESEEN_SHARE = 0.5
"""The share of the gap that the model's probabilities must miss for it to be overconfident."""

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Diagnostician:
    losses: Losses

    def diagnose(self, rows: Rows, inside: float, gap: float) -> Diagnosis:
        """`rows` are all the rule's rows, whether or not the metric counts them."""
        metric, outcomes = self.losses.metric, self.losses.outcomes
        if outcomes is None:
            return Diagnosis(summary="Only a loss was given, so its cause cannot be told apart.")
        counted = rows[~np.isnan(self.losses.values[rows])]
        driver: Driver | None
        if isinstance(outcomes, NumberOutcomes):
            driver, errors = _direction(outcomes, counted, self.losses.values[counted])
            return Diagnosis(summary=errors, driver=driver)
        if metric.needs == "positive":
            counted = counted[self.losses.values[counted] > 0]
        driver, errors = _confusions(outcomes, counted)
        if metric.name == "overconfidence":
            summary = f"The model is wrong here more often than it expects. {errors}"
            return Diagnosis(summary=summary, kind="overconfident", driver=driver)
        expected = self._expected(rows)
        if expected is None:
            return Diagnosis(summary=errors, driver=driver)
        unforeseen = metric.from_loss(inside) - expected  # `from_loss` is its own inverse.
        kind: Literal["hard", "overconfident"]
        kind = "overconfident" if unforeseen >= _UNFORESEEN_SHARE * gap else "hard"
        value = metric.from_loss(expected)
        shown = f"{value:.1%}" if metric.is_rate else f"{value:.3g}"
        opening = "Confidently wrong:" if kind == "overconfident" else "Hard cases, and it knows:"
        summary = f"{opening} the model expects {shown} here. {errors}"
        return Diagnosis(summary=summary, kind=kind, expected=value, driver=driver)

    @cached_property
    def _expectation(self) -> Expectation | None:
        outcomes, expected = self.losses.outcomes, self.losses.metric.expected
        if not isinstance(outcomes, ClassOutcomes) or outcomes.probabilities is None:
            return None
        if expected is None:
            return None
        loss, chance = expected(outcomes)
        known = outcomes.known & np.isfinite(loss)
        return np.where(known, loss, 0), np.where(known, chance, 0)

    def _expected(self, rows: Rows) -> float | None:
        if self._expectation is None:
            return None
        loss, chance = (_total(part[rows]) for part in self._expectation)
        return loss / chance if chance else None


def _total(values: NDArray[np.float64]) -> float:
    return float(np.sort(values).sum())  # Sorted, so that the order of rows cannot matter.


def _direction(
    outcomes: NumberOutcomes, rows: Rows, losses: NDArray[np.float64]
) -> tuple[Driver, str]:
    errors = outcomes.predicted[rows] - outcomes.truth[rows]
    over = _total(losses[errors > 0]) / _total(losses)
    bias = _total(errors) / len(rows)
    average = f"on average it is {abs(bias):.3g} too {'high' if bias > 0 else 'low'}"
    if over >= _DOMINANT:
        return "over_prediction", f"Over-prediction makes {over:.0%} of the loss; {average}."
    if 1 - over >= _DOMINANT:
        return "under_prediction", f"Under-prediction makes {1 - over:.0%} of the loss; {average}."
    return "mixed", f"It errs both ways: over-prediction makes {over:.0%} of the loss."


def _confusions(outcomes: ClassOutcomes, rows: Rows) -> tuple[Driver | None, str]:
    wrong = rows[outcomes.truth[rows] != outcomes.predicted[rows]]
    if not len(wrong):
        return None, "No prediction here is wrong; the probabilities are."
    names = outcomes.classes.names
    positive = outcomes.positive
    positive = outcomes.classes.conventional_positive if positive is None else positive
    if len(names) == 2 and positive is not None:
        share = float((outcomes.predicted[wrong] == positive).mean())
        if share >= _DOMINANT:
            return "false_positives", f"{_portion(share)} errors are false positives."
        if 1 - share >= _DOMINANT:
            return "false_negatives", f"{_portion(1 - share)} errors are false negatives."
        return "mixed", f"Errors go both ways: {share:.0%} are false positives."
    pairs = outcomes.truth[wrong].astype(np.int64) * len(names) + outcomes.predicted[wrong]
    kinds, counts = np.unique(pairs, return_counts=True)
    truth, predicted = (
        shortened(names[at], 30) for at in divmod(kinds[counts.argmax()], len(names))
    )
    share = counts.max() / len(wrong)
    text = f"{_portion(share)} errors take {truth!r} for {predicted!r}."
    return "confusion" if share >= _DOMINANT or len(names) > 2 else "mixed", text


def _portion(share: float) -> str:
    return "All its" if share == 1 else f"{min(share, 0.99):.0%} of its"
