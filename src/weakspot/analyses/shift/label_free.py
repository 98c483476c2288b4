"""Estimate the target's metric without its labels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import nnls

from weakspot.analyses.shift.pair import UNSEEN_RATIO, Pair
from weakspot.analyses.shift.scored import Mask
from weakspot.analyses.shift.strata import Strata, carried_over, quantile_strata, stratum_means
from weakspot.metrics.outcomes import ClassOutcomes
from weakspot.results.shift import Method, TargetEstimate
from weakspot.stats.influence import Floats, Linearised

_ASSUMPTIONS: dict[Method, str] = {
    "confidence": "A given confidence of the model is right as often as it was in the reference.",
    "reweighting": "Cases with the same features have the same loss as in the reference.",
    "label_shift": "Only the shares of the classes changed, and each class looks as it did.",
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


class Estimator:
    """A metric is the mean loss over the chance of being counted, and each is estimated alike."""

    def __init__(self, pair: Pair) -> None:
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
        self._truths = pair.scored.values, pair.scored.counted.astype(np.float64)

    def estimates(self) -> list[TargetEstimate]:
        """The headline comes first."""
        if not self._goal.any():
            return []
        found = [
            self._estimate(method, self._corrected(guesses))
            for method, guesses in self._guesses.items()
        ]
        found += [self._by_label_shift(), self._with_some_labels()]
        return [one for one in found if one is not None]

    def expected(self, rows: Mask) -> float | None:
        """The metric on some rows of the target, by the headline's method."""
        rows = rows & self._goal
        if not rows.any() or not self._guesses:
            return None
        guesses = next(iter(self._guesses.values()))
        loss, share = (
            guess.rows[rows].mean() + corrected.value - guess.rows[self._goal].mean()
            for guess, corrected in zip(guesses, self._headline, strict=True)
        )
        return self._in_unit(loss / share) if share > 0 else None

    @cached_property
    def _headline(self) -> list[Linearised]:
        return self._corrected(next(iter(self._guesses.values())))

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
        own = (np.zeros(len(source)), np.ones(len(source)))
        if metric.expected is not None:
            own = metric.expected(outcomes)
        ranges = max(round(float(source.sum()) ** (1 / 3)), 1)
        strata: Strata
        if outcomes.positive is None and probabilities.shape[1] > 2:
            strata = quantile_strata(probabilities.max(axis=1), source, ranges)
        else:
            positive = outcomes.positive or 0
            strata = quantile_strata(probabilities[:, positive], source, ranges)
            strata = 2 * strata + (outcomes.predicted == positive)
        guesses = []
        for truth, expected in zip(self._truths, own, strict=True):
            expected = np.where(np.isnan(expected), truth[source].mean(), expected)
            rows = expected + stratum_means(truth - expected, strata, source)
            mean = carried_over(truth - expected, strata, source, self._goal)
            guesses.append(_Guess(rows, mean + Linearised.mean(expected, self._goal)))
        return guesses

    def _by_features(self) -> list[_Guess]:
        pair, source = self._pair, self._source
        share = np.ones(len(source))
        if not self._scored.counted[source].all():
            share = pair.expected(self._truths[1], source)
        return [
            _Guess(rows, Linearised.mean(rows, self._goal) + self._residual(truth, rows, source))
            for truth, rows in zip(self._truths, (pair.reference_loss * share, share), strict=True)
        ]

    def _corrected(self, guesses: list[_Guess]) -> list[Linearised]:
        """Add what the guesses miss on the reference's rows that resemble the target's."""
        if not self._pair.axes:
            return [guess.mean for guess in guesses]
        ratios = np.exp(np.clip(self._pair.log_ratio, -30, np.log(2 * UNSEEN_RATIO))) * self._source
        corrected = []
        for truth, guess in zip(self._truths, guesses, strict=True):
            missed = self._residual(truth, guess.rows, ratios)
            whole = Linearised.mean(guess.rows, self._goal) + missed
            step = whole - guess.mean
            # The step is noisy where few rows resemble the target, so it counts as far as it is
            # sure; the interval takes the doubt about it in full.
            noise = step.spread(self._scored.clusters)[0]
            trust = max(1 - (noise / step.value) ** 2, 0.0) if abs(step.value) > 1e-12 else 0.0
            pulls = max(whole, guess.mean, key=lambda one: one.spread(self._scored.clusters)).pulls
            corrected.append(Linearised(guess.mean.value + trust * step.value, pulls))
        return corrected

    def _residual(self, truth: Floats, guess: Floats, weights: Floats | Mask) -> Linearised:
        return Linearised.mean(truth - guess, weights)

    def _by_label_shift(self) -> TargetEstimate | None:
        """Solve for the class shares that would give the target's predictions."""
        outcomes, source = self._classes, self._source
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
        shares = nnls(confusion, np.bincount(predicted, self._goal, count) / self._goal.sum())[0]
        weights = np.zeros(count)
        weights[present] = shares / (shares.sum() or 1.0) / sizes
        means = []
        for values in self._truths:
            by_class = np.bincount(truth, values * source, count)[present] / sizes
            # A value for each predicted class, whose mean in any mix of classes is the one sought.
            stand_in = (np.linalg.pinv(confusion).T @ by_class)[predicted]
            pulls = Linearised.mean(stand_in, self._goal).pulls
            pulls += weights[truth] * source * (values - stand_in)
            means.append(Linearised(float(weights[truth] @ (values * source)), pulls))
        return self._estimate("label_shift", means)

    def _with_some_labels(self) -> TargetEstimate | None:
        labelled = self._scored.labelled & self._goal
        if not self._guesses or not _LEAST_LABELS <= labelled.sum() < 0.99 * self._goal.sum():
            return None
        means = [
            Linearised.mean(guess.rows, self._goal) + self._residual(truth, guess.rows, labelled)
            for truth, guess in zip(self._truths, next(iter(self._guesses.values())), strict=True)
        ]
        return self._estimate("some_labels", means)

    def _estimate(self, method: Method, means: list[Linearised]) -> TargetEstimate | None:
        loss, share = means
        if share.value <= 0:
            return None
        found = self._scored.estimate(loss / share, 0.0 if method == "some_labels" else self._luck)
        low, high = sorted((self._in_unit(found.low), self._in_unit(found.high)))
        value = self._in_unit(found.value)
        return TargetEstimate(
            value=value, low=low, high=high, method=method, assumption=_ASSUMPTIONS[method]
        )

    @cached_property
    def _luck(self) -> float:
        """How far the metric of this many rows strays, for reasons that no estimate foresees."""
        mean = self._scored.mean_loss(self._source)
        if self._guesses:
            guesses = next(iter(self._guesses.values()))
            loss, share = (t - g.rows for t, g in zip(self._truths, guesses, strict=True))
            pulls = (loss - mean.value * share) * self._source / self._pair.measured[0].sum()
            mean = replace(mean, pulls=pulls)
        margin = mean.margin(self._scored.clusters, self._scored.alpha)
        return margin * float(np.sqrt(self._source.sum() / self._goal.sum()))

    def _in_unit(self, loss: float) -> float:
        metric, scale = self._scored.losses.metric, self._scored.gauge.scale
        if scale.least >= 0:
            loss = min(max(loss, 0.0), 1.0 if metric.is_rate else np.inf)
        return metric.from_loss(float(loss))
