"""Say what kind of failure a finding is."""

import string
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from weakspot.arrays import Floats, Integers, Positions
from weakspot.outcomes.losses import Losses
from weakspot.outcomes.outcomes import ClassOutcomes, NumberOutcomes
from weakspot.records.findings import Diagnosis, Driver
from weakspot.wording import counted, plain_number, shortened

_DOMINANT = 0.6
_STEP = 2.0**-30
_UNFORESEEN_SHARE = 0.5
"""The share of the gap that the model's probabilities must miss for it to be overconfident."""


@dataclass(frozen=True)
class ErrorCounts:
    """What a diagnosis needs of a rule's rows."""

    mass: float = 0.0
    """Like all the sums, weighted. Without weights it is the number of rows."""
    loss: float = 0.0
    loss_if_over: float = 0.0
    signed_error: float = 0.0
    confusions: dict[tuple[int, int], float] = field(default_factory=dict)
    """By true and predicted class."""
    expected_loss: float = 0.0
    expected_rows: float = 0.0
    unanswered: int = 0
    """The rows that count as wrong for lack of an output. The other sums leave them out."""


@dataclass(frozen=True)
class ErrorAnalysis:
    losses: Losses
    repeats: Integers | None = None

    def diagnose(self, rows: Positions, inside: float, gap: float) -> Diagnosis:
        return self.interpret(self.count(rows), inside, gap)

    def count(self, rows: Positions) -> ErrorCounts:
        """`rows` are all the rule's rows, whether or not the metric counts them."""
        if (silent := self.losses.unanswered) is None or silent.is_left_out:
            return self._count_answered(rows)
        lacking = rows[silent.rows[rows] & ~np.isnan(self.losses.values[rows])]
        unanswered = len(lacking) if self.repeats is None else int(self.repeats[lacking].sum())
        return replace(self._count_answered(rows[~silent.rows[rows]]), unanswered=unanswered)

    def _count_answered(self, rows: Positions) -> ErrorCounts:
        if (outcomes := self.losses.outcomes) is None:
            return ErrorCounts()
        kept = rows[~np.isnan(self.losses.values[rows])]
        losses = self.losses.values[kept]
        if isinstance(outcomes, NumberOutcomes):
            errors, masses = outcomes.predicted[kept] - outcomes.truth[kept], self._masses(kept)
            losses = masses * losses
            over = _total(losses[errors > 0])
            return ErrorCounts(_total(masses), _total(losses), over, _total(masses * errors))
        if self.losses.metric.needs == "positive":
            kept = kept[losses > 0]
        wrong, classes = kept[outcomes.truth[kept] != outcomes.predicted[kept]], 1 << 32
        pairs = outcomes.truth[wrong].astype(np.int64) * classes + outcomes.predicted[wrong]
        kinds, places = np.unique(pairs, return_inverse=True)
        counts = np.bincount(places, _in_steps(self._masses(wrong))) * _STEP
        confusions = {divmod(int(k), classes): float(n) for k, n in zip(kinds, counts, strict=True)}
        sums = [
            float(_in_steps(part[rows] * self._masses(rows)).sum()) for part in self._expectation
        ]
        loss, chance = sums or (0.0, 0.0)
        return ErrorCounts(confusions=confusions, expected_loss=loss, expected_rows=chance)

    def _masses(self, rows: Positions) -> Floats:
        masses = np.ones(len(rows))
        for factor in (self.repeats, self.losses.sampling):
            masses = masses if factor is None else masses * factor[rows]
        return masses

    def interpret(self, counts: ErrorCounts, inside: float, gap: float) -> Diagnosis:
        if not counts.unanswered:
            return self._interpret_answered(counts, inside, gap)
        summary = f"The model left {counted(counts.unanswered, 'row')} here unanswered."
        if not counts.confusions and not counts.loss:
            return Diagnosis(summary=summary)
        others = self._interpret_answered(replace(counts, expected_rows=0), inside, gap)
        return Diagnosis(summary=f"{summary} In the other rows: {others.summary}")

    def _interpret_answered(self, counts: ErrorCounts, inside: float, gap: float) -> Diagnosis:
        metric, outcomes = self.losses.metric, self.losses.outcomes
        if outcomes is None:
            return Diagnosis(summary="Only a loss was given, so the kind of error is not known.")
        driver: Driver | None
        if isinstance(outcomes, NumberOutcomes):
            driver, errors = _direction(counts)
            return Diagnosis(summary=errors, driver=driver)
        driver, errors = _confusions(outcomes, counts.confusions)
        if metric.diagnosis:
            summary = f"{metric.diagnosis} {errors}"
            return Diagnosis(summary=summary, kind="overconfident", driver=driver)
        if not counts.expected_rows:
            return Diagnosis(summary=errors, driver=driver)
        expected = counts.expected_loss / counts.expected_rows
        unforeseen = metric.from_loss(inside) - expected  # `from_loss` is its own inverse.
        kind: Literal["hard", "overconfident"]
        kind = "overconfident" if unforeseen >= _UNFORESEEN_SHARE * gap else "hard"
        value = metric.from_loss(expected)
        shown = f"{value:.1%}" if metric.is_rate else plain_number(value, 3)
        opening = (
            "The model is confidently wrong:"
            if kind == "overconfident"
            else "These are hard cases, and the model's probabilities reflect that:"
        )
        summary = (
            f"{opening} by its own estimate, its {metric.label or metric.name.replace('_', ' ')} "
            f"here would be {shown}. {errors}"
        )
        return Diagnosis(summary=summary, kind=kind, expected=value, driver=driver)

    @cached_property
    def _expectation(self) -> list[Floats]:
        outcomes = self.losses.outcomes
        if not isinstance(outcomes, ClassOutcomes) or outcomes.probabilities is None:
            return []
        if (parts := self.losses.metric.expectation(outcomes)) is None:
            return []
        known = outcomes.known & np.isfinite(parts[0])
        return [np.where(known, part, 0.0) for part in parts]


def _in_steps(values: Floats) -> Floats:
    """Whole numbers, whose sum does not depend on the order of the rows."""
    return np.rint(values / _STEP)


def _total(values: Floats) -> float:
    return float(np.sort(values).sum())  # Sorted, so that the order of rows cannot matter.


def _direction(counts: ErrorCounts) -> tuple[Driver, str]:
    if not counts.loss:
        return "mixed", "Every prediction here is exact."
    over, bias = counts.loss_if_over / counts.loss, counts.signed_error / counts.mass
    average = (
        f"On average, the prediction is {plain_number(abs(bias), 3)} too "
        f"{'high' if bias > 0 else 'low'}"
    )
    if over >= _DOMINANT:
        return (
            "over_prediction",
            f"{average}. Predictions that are too high cause {over:.0%} of the loss.",
        )
    if 1 - over >= _DOMINANT:
        return (
            "under_prediction",
            f"{average}. Predictions that are too low cause {1 - over:.0%} of the loss.",
        )
    return (
        "mixed",
        f"Errors go both ways: predictions that are too high cause {over:.0%} of the loss.",
    )


def _confusions(
    outcomes: ClassOutcomes, confusions: dict[tuple[int, int], float]
) -> tuple[Driver | None, str]:
    if not (wrong := sum(confusions.values())):
        return None, (
            "The predicted classes here are all correct, so the loss comes only from the "
            "probabilities."
        )
    names = outcomes.classes.names
    if are_option_letters(names):
        return None, (
            "The classes are multiple-choice letters, so it does not matter which ones are "
            "confused."
        )
    positive = outcomes.positive
    positive = outcomes.classes.conventional_positive if positive is None else positive
    if len(names) == 2 and positive is not None:
        share = confusions.get((1 - positive, positive), 0) / wrong
        if share >= _DOMINANT:
            return "false_positives", f"{_portion(share)} errors are false positives."
        if 1 - share >= _DOMINANT:
            return "false_negatives", f"{_portion(1 - share)} errors are false negatives."
        return "mixed", f"Errors go both ways: {share:.0%} are false positives."
    commonest = max(sorted(confusions), key=confusions.__getitem__)
    truth, predicted = (shortened(names[at], 30) for at in commonest)
    share = confusions[commonest] / wrong
    text = f"{_portion(share)} errors predict {predicted!r} when the label is {truth!r}."
    return "confusion" if share >= _DOMINANT or len(names) > 2 else "mixed", text


def are_option_letters(names: Sequence[str]) -> bool:
    """A, B, C and so on; a few other classes, such as "none", may mark a lack of an answer."""
    letters = {name.strip("().").upper() for name in names} & set(string.ascii_uppercase)
    return {"A", "B", "C"} <= letters and len(letters) >= 0.6 * len(names)


def _portion(share: float) -> str:
    return "All of the" if share == 1 else f"{min(share, 0.99):.0%} of the"
