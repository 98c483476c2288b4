"""Sums that show whether a model's outputs were read as they were meant."""

from dataclasses import dataclass

import numpy as np

from weakspot.arrays import Array, Floats, Integers, Mask, where_true
from weakspot.io.histogram import Histogram
from weakspot.outcomes.outcomes import ClassOutcomes, NumberOutcomes

_MOST_CLASSES = 1024
_PLACEHOLDERS = (-999_999, -99_999, -9999, -999, -100, -99, -9, -1, 999, 9999, 99_999, 999_999)


@dataclass(frozen=True)
class LossSum:
    rows: int
    total: float

    @classmethod
    def of(cls, losses: Floats) -> "LossSum":
        known = where_true(losses, ~np.isnan(losses))
        return cls(len(known), float(known.sum()))

    @property
    def mean(self) -> float | None:
        return self.total / self.rows if self.rows else None


@dataclass(frozen=True)
class ClassCounts:
    confusions: Integers
    """By true and predicted class."""
    against_scores: Integers | None
    """For over two classes: by predicted class and the class with the highest score."""
    scores_by_truth: list[Histogram] | None
    scores_by_prediction: list[Histogram] | None
    """For two classes, of the score that `ClassOutcomes.ranking` gives."""

    @classmethod
    def of(cls, outcomes: ClassOutcomes, rows: Mask, has_prediction: bool) -> "ClassCounts | None":
        count, chances = len(outcomes.classes.names), outcomes.probabilities
        if count > _MOST_CLASSES:
            return None
        confusions = _table(outcomes.truth[rows], outcomes.predicted[rows], count)
        if count == 2 and (ranking := outcomes.ranking) is not None:

            def by(codes: Array) -> list[Histogram]:
                return [Histogram.of(ranking[rows & (codes == at)]) for at in (0, 1)]

            by_prediction = by(outcomes.predicted) if has_prediction else None
            return cls(confusions, None, by(outcomes.truth), by_prediction)
        if chances is None or not has_prediction:
            return cls(confusions, None, None, None)
        rows = rows & ~np.isnan(chances[:, 0])
        predicted, chances = outcomes.predicted[rows], chances[rows]
        is_highest = chances[np.arange(len(chances)), predicted] == chances.max(axis=1)
        highest = np.where(is_highest, predicted, chances.argmax(axis=1))
        return cls(confusions, _table(predicted, highest, count), None, None)


def _table(first: Array, second: Array, count: int) -> Integers:
    pairs = first.astype(np.intp) * count + second
    return np.bincount(pairs, minlength=count * count).reshape(count, count)


@dataclass(frozen=True)
class Moments:
    rows: int
    means: Floats
    products: Floats
    """The sums of the products of deviations from the means."""

    @classmethod
    def of(cls, variables: Floats) -> "Moments":
        means = variables.sum(axis=1) / max(variables.shape[1], 1)
        variables -= means[:, None]
        return cls(variables.shape[1], means, variables @ variables.T)

    def mean_squared_gap(self, first: int, second: int) -> float:
        own = self.products
        spread = own[first, first] + own[second, second] - 2 * own[first, second]
        return float(spread / self.rows + (self.means[first] - self.means[second]) ** 2)

    def variance(self, variable: int) -> float:
        return float(self.products[variable, variable] / self.rows)


LABEL, PREDICTION, LOG_LABEL, LOG_PREDICTION = range(4)


@dataclass(frozen=True)
class NumberSums:
    labels: Histogram
    moments: Moments
    """Of `LABEL`, `PREDICTION`, `LOG_LABEL` and `LOG_PREDICTION`."""
    placeholders: dict[int, LossSum]
    """For each label that often stands for a missing one, the losses of its rows."""

    @classmethod
    def of(cls, outcomes: NumberOutcomes, rows: Mask, losses: Floats) -> "NumberSums":
        truth, variables = outcomes.truth[rows], np.empty((4, np.count_nonzero(rows)))
        variables[LABEL], variables[PREDICTION] = truth, outcomes.predicted[rows]
        np.log1p(variables[:2].clip(min=0), out=variables[2:])
        labels = Histogram.of(truth)
        present = np.intersect1d(_PLACEHOLDERS, labels.lows)
        placeholders = {int(one): LossSum.of(losses[rows][truth == one]) for one in present}
        with np.errstate(over="ignore", invalid="ignore"):
            return cls(labels, Moments.of(variables), placeholders)


@dataclass(frozen=True)
class OutputSummary:
    left_out: dict[str, int]
    """How many rows, for each reason."""
    losses: LossSum
    unanswered: int
    """The rows that were left out as unanswered, without the user's say."""
    infinite: int
    if_wrong: LossSum
    """The losses if those rows count as wrong."""
    classes: ClassCounts | None = None
    numbers: NumberSums | None = None
