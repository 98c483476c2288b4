"""Estimate the target's metric without its labels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import nnls

from weakspot.arrays import Floats, Mask
from weakspot.outcomes.outcomes import ClassOutcomes
from weakspot.records.two_tables import Method, TargetEstimate
from weakspot.search.two_tables.stratified_means import (
    Strata,
    carried_over,
    quantile_strata,
    stratum_means,
)
from weakspot.search.two_tables.table_pair import UNSEEN_RATIO, TablePair
from weakspot.stats.influence import Linearised

_ASSUMPTIONS: dict[Method, str] = {
    "confidence": "At each level of confidence, the model is right as often as in the reference.",
    "reweighting": "Cases with the same features have the same loss as in the reference.",
    "label_shift": "Only the shares of the classes changed, and each class looks as it did before.",
    "some_labels": "The labelled rows of the target are a random sample of it.",
}
_MOST_CLASSES = 50
_LEAST_SINGULAR_VALUE = 0.05
_LEAST_LABELS = 10


@dataclass(frozen=True)
class _Guess:
    """A value for each row, and its mean in the target with all that makes it uncertain."""

    rows: Floats
    mean: Linearised


def _ratio(means: list[Linearised]) -> Linearised | None:
    """The mean loss of the counted rows; None if no row is expected to count."""
    if len(means) == 1:
        return means[0]
    return means[0] / means[1] if means[1].value > 1e-9 else None


class Estimator:
    """Lists here hold the loss and, if the metric counts only some rows, the chance of that."""

    def __init__(self, pair: TablePair) -> None:
        self._pair, self._scored = pair, pair.scored
        outcomes = pair.scored.losses.outcomes
        self._classes = outcomes if isinstance(outcomes, ClassOutcomes) else None
        self._source = pair.scored.labelled & ~pair.is_target
        self._goal = pair.is_target
        if outcomes is not None:
            has_output = (
                outcomes.predicted >= 0 if self._classes else np.isfinite(outcomes.predicted)
            )
            self._goal = self._goal & has_output
        self._truths = [pair.scored.values]
        if pair.scored.losses.metric.needs == "positive":
            self._truths.append(pair.scored.counted.astype(np.float64))

    @property
    def label_free(self) -> TargetEstimate | None:
        """By the first method that applies."""
        means = self._means.items() if self._goal.any() else ()
        return next((self._estimate(method, mean) for method, mean in means), None)

    def estimates(self) -> list[TargetEstimate]:
        """The first is `label_free`, if there is one."""
        if not self._goal.any():
            return []
        found = [self._estimate(method, mean) for method, mean in self._means.items()]
        found += [self._by_label_shift(), self._with_some_labels()]
        return [one for one in found if one is not None]

    def expected(self, rows: Mask) -> float | None:
        """The metric on some rows of the target, by the method of `label_free`."""
        rows = rows & self._goal
        if not rows.any() or not self._means:
            return None
        method, mean = next(iter(self._means.items()))
        here, everywhere = (
            _ratio([self._scored.mean(guess.rows, among) for guess in self._guesses[method]])
            for among in (rows, self._goal)
        )
        if here is None or everywhere is None:
            return None
        return self._in_unit(mean.value + here.value - everywhere.value)

    @cached_property
    def _means(self) -> dict[Method, Linearised]:
        means = {method: self._corrected(guesses) for method, guesses in self._guesses.items()}
        return {method: mean for method, mean in means.items() if mean is not None}

    @cached_property
    def _guesses(self) -> dict[Method, list[_Guess]]:
        guesses: dict[Method, list[_Guess]] = {}
        if self._classes and self._classes.probabilities is not None:
            guesses["confidence"] = self._by_confidence(self._classes, self._classes.probabilities)
        if self._pair.axes:
            guesses["reweighting"] = self._by_features()
        return guesses

    def _by_confidence(self, outcomes: ClassOutcomes, probabilities: Floats) -> list[_Guess]:
        """The model's own expectation, corrected within ranges of its confidence."""
        metric, source = self._scored.losses.metric, self._source
        own = metric.expectation(outcomes) or (np.zeros(len(source)), np.ones(len(source)))
        ranges = max(round(float(source.sum()) ** (1 / 3)), 1)
        strata: Strata
        if outcomes.positive is None and probabilities.shape[1] > 2:
            strata = quantile_strata(probabilities.max(axis=1), source, ranges)
        else:
            positive = outcomes.positive or 0
            strata = quantile_strata(probabilities[:, positive], source, ranges)
            strata = 2 * strata + (outcomes.predicted == positive)
        guesses, sides = [], [self._scored.weighed(rows) for rows in (source, self._goal)]
        for truth, expected in zip(self._truths, own, strict=False):
            expected = np.where(np.isnan(expected), truth[source].mean(), expected)
            rows = expected + stratum_means(truth - expected, strata, sides[0])
            mean = carried_over(truth - expected, strata, *sides)
            guesses.append(_Guess(rows, mean + self._scored.mean(expected, self._goal)))
        return guesses

    def _by_features(self) -> list[_Guess]:
        pair, source = self._pair, self._source
        expected = [pair.reference_loss]
        if len(self._truths) > 1:
            share = pair.expected(self._truths[1], source)
            expected = [pair.reference_loss * share, share]
        return [
            _Guess(rows, self._checked(truth, rows, source))
            for truth, rows in zip(self._truths, expected, strict=True)
        ]

    def _checked(self, truth: Floats, guess: Floats, labelled: Mask) -> Linearised:
        """The guesses' mean in the target, and what they miss on rows whose truth is known."""
        return self._scored.mean(guess, self._goal) + self._scored.mean(truth - guess, labelled)

    def _corrected(self, guesses: list[_Guess]) -> Linearised | None:
        """Add what the guesses miss on the reference's rows that resemble the target's."""
        plain, clusters = _ratio([guess.mean for guess in guesses]), self._scored.clusters
        if plain is None or not self._pair.axes:
            return plain
        ratios = np.exp(np.clip(self._pair.log_ratio, -30, np.log(2 * UNSEEN_RATIO))) * self._source
        # They add up to less if part of the target has no like there; that part stays as it is.
        reach = min(self._scored.mean(ratios, self._source).value, 1.0)
        whole = _ratio(
            [
                self._scored.mean(guess.rows, self._goal)
                + self._scored.mean(reach * (truth - guess.rows), ratios)
                for truth, guess in zip(self._truths, guesses, strict=True)
            ]
        )
        if whole is None or abs((step := whole - plain).value) < 1e-12:
            return plain
        # The step is noisy where few rows resemble the target, so it counts as far as it is sure.
        trust = max(1 - (step.spread(clusters)[0] / step.value) ** 2, 0.0)
        wider = max(whole, plain, key=lambda one: one.spread(clusters))
        return Linearised(plain.value + trust * step.value, wider.pulls)

    def _by_label_shift(self) -> TargetEstimate | None:
        """Solve for the class shares that would give the target's predictions."""
        outcomes = self._classes
        source, goal = map(self._scored.weighed, (self._source, self._goal))
        if outcomes is None or len(outcomes.classes.names) > _MOST_CLASSES:
            return None
        count = len(outcomes.classes.names)
        truth, predicted = np.maximum(outcomes.truth, 0), np.maximum(outcomes.predicted, 0)
        joint = np.bincount(predicted * count + truth, source, count * count).reshape(count, count)
        present = joint.sum(axis=0) > 0
        sizes = joint.sum(axis=0)[present]
        confusion = joint[:, present] / sizes
        if present.sum() < 2 or np.linalg.svd(confusion)[1].min() < _LEAST_SINGULAR_VALUE:
            return None
        shares = nnls(confusion, np.bincount(predicted, goal, count) / goal.sum())[0]
        weights = np.zeros(count)
        weights[present] = shares / (shares.sum() or 1.0) / sizes
        means = []
        for values in self._truths:
            by_class = np.bincount(truth, values * source, count)[present] / sizes
            # A value for each predicted class, whose mean in any mix of classes is the one sought.
            stand_in = (np.linalg.pinv(confusion).T @ by_class)[predicted]
            pulls = self._scored.mean(stand_in, self._goal).pulls
            pulls += weights[truth] * source * (values - stand_in)
            means.append(Linearised(float(weights[truth] @ (values * source)), pulls))
        return self._estimate("label_shift", _ratio(means))

    def _with_some_labels(self) -> TargetEstimate | None:
        labelled = self._scored.labelled & self._goal
        if not self._guesses or not _LEAST_LABELS <= labelled.sum() < 0.99 * self._goal.sum():
            return None
        means = [
            self._checked(truth, guess.rows, labelled)
            for truth, guess in zip(self._truths, next(iter(self._guesses.values())), strict=True)
        ]
        return self._estimate("some_labels", _ratio(means))

    def _estimate(self, method: Method, mean: Linearised | None) -> TargetEstimate | None:
        if mean is None:
            return None
        found = self._scored.estimate(mean, 0.0 if method == "some_labels" else self._luck)
        low, high = sorted((self._in_unit(found.low), self._in_unit(found.high)))
        value = self._in_unit(found.value)
        return TargetEstimate(
            value=value, low=low, high=high, method=method, assumption=_ASSUMPTIONS[method]
        )

    @cached_property
    def _luck(self) -> float:
        """How far the metric of this many rows strays, for reasons that no estimate foresees."""
        scored, mean = self._scored, self._scored.mean_loss(self._source)
        source, goal = map(scored.effective_rows, (self._source, self._goal))
        if self._guesses:
            guesses = next(iter(self._guesses.values()))
            loss, *share = (t - g.rows for t, g in zip(self._truths, guesses, strict=True))
            pulls = (loss - mean.value * sum(share)) * scored.weighed(self._source)
            mean = replace(mean, pulls=pulls / scored.weighed(self._pair.measured[0]).sum())
        margin = mean.margin(self._scored.clusters, self._scored.alpha)
        # Even a reference without a single error leaves room for a few.
        least = -np.log(self._scored.alpha) * scored.estimator.scale.span / source
        return float(max(margin * np.sqrt(source / goal), least))

    def _in_unit(self, loss: float) -> float:
        metric, scale = self._scored.losses.metric, self._scored.estimator.scale
        if scale.least >= 0:
            loss = min(max(loss, 0.0), 1.0 if metric.is_rate else np.inf)
        return metric.from_loss(float(loss))
