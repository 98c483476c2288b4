"""Values and bounds of the metrics that are not a mean over rows."""

import math
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy.special import gammaln

from weakspot.arrays import Array, Floats, Positions
from weakspot.outcomes.intervals import (
    Differentiable,
    F1Interval,
    MeanInterval,
    Undefined,
    ValueAndBounds,
    in_order,
)
from weakspot.outcomes.loss_expressions import TRUE_NEGATIVE
from weakspot.outcomes.losses import Losses
from weakspot.outcomes.outcomes import ClassOutcomes, NumberOutcomes
from weakspot.outcomes.set_metrics import SetMetric, ValueAndGradient, pearson
from weakspot.outcomes.weighting import Moves, Weighting
from weakspot.stats.set_bounds import correlation_bound, share_bound

CALIBRATION_BINS = 10
_CLEAR_BIN = 3.0
"""So many standard errors from 0, a bin's noise no longer inflates the size of its gap."""
_SMALL_UNIT = 1e-4


def interval_for(losses: Losses, weighting: Weighting) -> Differentiable:
    metric, values, outcomes = losses.metric, losses.values, losses.scored_outcomes
    if metric.form in ("mean", "root"):
        from_loss = metric.from_loss if metric.form == "mean" else lambda mean: max(mean, 0) ** 0.5
        is_rate = metric.is_rate and metric.ideal is None
        return MeanInterval.of(values, is_rate, from_loss, metric.loss_limits, *weighting)
    if metric.form == "f1":
        misses = np.where(values == TRUE_NEGATIVE, np.nan, values)
        return F1Interval.of(misses, True, F1Interval.from_misses, (0, 1), *weighting)
    if metric.form == "pass":
        return PassInterval(values, int(metric.name.removeprefix("pass@")), weighting)
    if isinstance(outcomes, NumberOutcomes):
        method = R2Interval if metric.form == "r2" else PearsonInterval
        return method(outcomes.truth, outcomes.predicted, weighting)
    assert outcomes is not None
    if metric.of_set is None:
        return CalibrationInterval(*confidences(outcomes), weighting)
    if metric.needs != "ranking":
        return SetMetricInterval(metric.of_set, outcomes.truth, outcomes.predicted, weighting)
    assert outcomes.ranking is not None
    is_positive = (outcomes.truth == outcomes.positive).astype(np.int32)
    return SetMetricInterval(metric.of_set, is_positive, outcomes.ranking, weighting)


@dataclass(frozen=True)
class SetMetricInterval:
    metric: SetMetric
    truth: Array
    output: Array
    weighting: Weighting = field(default_factory=Weighting)
    is_exact = False

    @property
    def columns(self) -> list[Array]:
        return [self.truth, self.output]

    def sloped(self, rows: Positions, units: Positions | None) -> ValueAndGradient:
        truth, weighting = self.truth[rows], self.weighting.take(rows)
        if self.metric.needs_both_classes and truth.min() == truth.max():
            raise Undefined(f"Every label is {'positive' if truth[0] else 'negative'}.")
        masses = weighting.in_rows(len(rows)).masses(len(rows))
        found = self.metric.sloped(truth, self.output[rows], masses)
        unit = float(masses[0] / weighting.take(np.arange(1)).masses(1)[0])
        return found._replace(slopes=found.slopes * unit, jump=found.jump * unit)

    def read(self, rows: Positions, units: Positions | None) -> ValueAndBounds:
        rows, units = in_order(rows, units, *self.weighting.columns, *self.columns)
        truth, output, seen = self.truth[rows], self.output[rows], self.sloped(rows, units)
        own = self.weighting.take(rows)
        weighting, variance = own.in_rows(len(rows)), own.moves(seen.slopes, units).variance
        masses = weighting.masses(len(rows))

        def with_unit(label: int, result: float, upper: bool) -> tuple[float, float]:
            size = weighting.typical_unit(alike := truth == label, units)
            if self.metric.needs_both_classes and size < _SMALL_UNIT * (mass := masses @ alike):
                move = (upper - seen.value) * size / mass
                return seen.value + move, variance + move**2
            one = self.metric.sloped(
                np.append(truth, label), np.append(output, result), np.append(masses, size)
            )
            value = one.value - (min(seen.bias, 0) if upper else max(seen.bias, 0))
            others = weighting.moves(one.slopes[:-1], units).variance
            return value, others + float(size * one.slopes[-1]) ** 2

        @cache
        def with_extreme_units(upper: bool) -> list[tuple[float, float]]:
            extremes = self.metric.extreme_rows(truth, output, masses, upper)
            return [with_unit(label, result, upper) for label, result in extremes]

        def bound(level: float, upper: bool) -> float:
            ends = [share_bound(*moments, level, upper) for moments in with_extreme_units(upper)]
            return max(ends) if upper else min(ends)

        return seen.value, bound


@dataclass(frozen=True)
class _OfNumbers:
    truth: Floats
    predicted: Floats
    weighting: Weighting = field(default_factory=Weighting)
    is_exact = False

    @property
    def columns(self) -> list[Array]:
        return [self.truth, self.predicted]

    def _centred(self, role: str, values: Floats, masses: Floats) -> Floats:
        if values.min() == values.max():
            raise Undefined(f"Every {role} is the same.")
        return np.asarray(values - np.average(values, weights=masses))


class PearsonInterval(_OfNumbers):
    def sloped(self, rows: Positions, units: Positions | None) -> ValueAndGradient:
        masses = self.weighting.take(rows).masses(len(rows))
        x = self._centred("label", self.truth[rows], masses)
        y = self._centred("prediction", self.predicted[rows], masses)
        x, y = (one / np.abs(one).max() for one in (x, y))
        x, y = (one / math.sqrt(masses @ one**2) for one in (x, y))
        value = float(masses @ (x * y))
        return ValueAndGradient(value, x * y - value * (x * x + y * y) / 2)

    def read(self, rows: Positions, units: Positions | None) -> ValueAndBounds:
        rows, units = in_order(rows, units, *self.weighting.columns, *self.columns)
        seen = self.sloped(rows, units)
        if self.weighting.repeats is not None:
            return _on_fishers_scale(
                seen.value, self.weighting.take(rows).moves(seen.slopes, units)
            )
        own, members = self.weighting.take(rows), np.arange(len(rows)) if units is None else units
        value, left_out = pearson(self.truth[rows], self.predicted[rows], members, own.sampling)
        size = max(round(own.effective_size(len(rows))), 4)
        return value, lambda *wanted: correlation_bound(value, left_out, size, *wanted)


def _on_fishers_scale(correlation: float, moves: Moves) -> ValueAndBounds:
    """For merged rows, of which none can be left out in turn."""
    value, count = min(max(correlation, -1.0), 1.0), float(moves.counts.sum())
    inner = min(max(value, -1 + 1e-12), 1 - 1e-12)

    def bound(level: float, upper: bool) -> float:
        sign, reach = 1 if upper else -1, moves.reach(level, 0.0, upper) / (1 - inner**2)
        unseen = (1 - level ** (1 / count)) * (1 - sign * value) / 2
        return float(sign * max(math.tanh(sign * math.atanh(inner) + reach), sign * value + unseen))

    return value, bound


class R2Interval(_OfNumbers):
    """The share of the variance that is left is bounded on the scale of its logarithm."""

    def sloped(self, rows: Positions, units: Positions | None) -> ValueAndGradient:
        masses, truth = self.weighting.take(rows).masses(len(rows)), self.truth[rows]
        centred = self._centred("label", truth, masses)
        unit = np.abs(centred).max()  # Squares in this unit neither vanish nor overflow.
        spread, errors = np.square(centred / unit), np.square((self.predicted[rows] - truth) / unit)
        total = float(masses @ spread)
        left = float(masses @ errors) / total
        return ValueAndGradient(1 - left, (left * spread - errors) / total)

    def read(self, rows: Positions, units: Positions | None) -> ValueAndBounds:
        rows, units = in_order(rows, units, *self.weighting.columns, *self.columns)
        seen = self.sloped(rows, units)
        left, moves = 1 - seen.value, self.weighting.take(rows).moves(seen.slopes, units)
        count = float(moves.counts.sum())

        def bound(level: float, upper: bool) -> float:
            if not left:
                return 1.0 if upper else float(level ** (1 / count))
            reach = min(moves.reach(level, 2 * left / count, upper) / left, 20)
            return 1 - left * math.exp(-reach if upper else reach)

        return seen.value, bound


def confidences(outcomes: ClassOutcomes) -> tuple[Floats, Floats]:
    """The chance of the scored class, or of the likeliest of several; and if it came true."""
    chances = outcomes.probabilities
    assert chances is not None
    if chances.shape[1] == 2:
        scored = outcomes.scored_class
        return chances[:, scored], (outcomes.truth == scored).astype(np.float64)
    return chances.max(axis=1), (outcomes.truth == chances.argmax(axis=1)).astype(np.float64)


@dataclass(frozen=True)
class CalibrationInterval:
    """The mean size of the gap between probability and outcome, in bins of equal width.

    Noise inflates it, so the lower bound lies lower by what noise could add.
    """

    chances: Floats
    events: Floats
    weighting: Weighting = field(default_factory=Weighting)
    is_exact = False

    @property
    def columns(self) -> list[Array]:
        return [self.events, self.chances]

    def sloped(self, rows: Positions, units: Positions | None) -> ValueAndGradient:
        chances, own = self.chances[rows], self.weighting.take(rows)
        masses = own.masses(len(rows))
        bins = np.minimum(chances * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(np.intp)
        residuals = (self.events[rows] - chances) / (total := float(masses.sum()))
        gaps = np.bincount(bins, masses * residuals, CALIBRATION_BINS)
        squares = masses if own.sampling is None else masses * own.sampling
        seen, expected = (
            np.bincount(bins, squares * one, CALIBRATION_BINS)
            for one in (residuals**2, chances * (1 - chances) / total**2)
        )
        variances = np.maximum(seen, expected)
        if units is not None:
            cells = (int(units.max()) + 1) * CALIBRATION_BINS
            sums = np.bincount(units * CALIBRATION_BINS + bins, masses * residuals, cells)
            by_unit = sums.reshape(-1, CALIBRATION_BINS)
            variances = np.maximum(variances, np.square(by_unit).sum(axis=0))
        noise, value = np.sqrt(variances), float(np.abs(gaps).sum())
        inflation = math.sqrt(2 / math.pi) * noise[np.abs(gaps) < _CLEAR_BIN * noise].sum()
        slopes = np.where(gaps < 0, -1.0, 1.0)[bins] * residuals - value / total
        return ValueAndGradient(value, slopes, float(inflation), 1 / total)

    def read(self, rows: Positions, units: Positions | None) -> ValueAndBounds:
        rows, units = in_order(rows, units, *self.weighting.columns, *self.columns)
        seen, own = self.sloped(rows, units), self.weighting.take(rows)
        moves = own.moves(seen.slopes, units)
        jump = seen.jump * own.typical_unit(np.ones(len(rows), np.bool_), None)

        def bound(level: float, upper: bool) -> float:
            reach = moves.reach(level, jump)
            return min(seen.value + reach, 1.0) if upper else max(seen.value - seen.bias - reach, 0)

        return seen.value, bound


def pass_chances(count: Array, failed: Array, tries: int) -> Floats:
    """For each item, the chance that so many of its `count` tries are not all failures."""
    ways = [gammaln(n + 1) - gammaln(np.maximum(n - tries, 0) + 1) for n in (failed, count)]
    return np.asarray(1 - np.where(failed >= tries, np.exp(ways[0] - ways[1]), 0.0))


@dataclass(frozen=True)
class PassInterval:
    """The chance that one of so many tries passes, for the mean cluster."""

    failures: Floats
    tries: int
    weighting: Weighting = field(default_factory=Weighting)
    is_exact = False

    @property
    def columns(self) -> list[Array]:
        return [self.failures]

    def _by_cluster(self, rows: Positions, units: Positions | None) -> tuple[Floats, Floats, Array]:
        """Each one's chance to pass, its weight (0 with too few tries), and each row's cluster."""
        own = self.weighting.take(rows)
        units = np.arange(len(rows)) if units is None else units
        repeats = Weighting(own.repeats).masses(len(rows))
        count, failed = (np.bincount(units, repeats * one) for one in (1, self.failures[rows]))
        if not (has_enough := count >= self.tries).any():
            raise Undefined(f"No cluster here has {self.tries} tries.")
        passes = pass_chances(count, failed, self.tries)
        weights = np.bincount(units, own.masses(len(rows))) / np.maximum(count, 1) * has_enough
        return passes, weights, units

    def sloped(self, rows: Positions, units: Positions | None) -> ValueAndGradient:
        passes, weights, units = self._by_cluster(rows, units)
        value, shares = float(np.average(passes, weights=weights)), weights / weights.sum()
        masses = np.bincount(units, self.weighting.take(rows).masses(len(rows)))
        slopes = (shares * (passes - value))[units] / masses[units]
        return ValueAndGradient(value, slopes, jump=float(shares @ shares / masses.mean()))

    def read(self, rows: Positions, units: Positions | None) -> ValueAndBounds:
        passes, weights, _ = self._by_cluster(*in_order(rows, units, *self.weighting.columns))
        passes, weights = passes[weights > 0], weights[weights > 0]
        mean = MeanInterval.of(passes, True, float, (0, 1), None, weights, seen=(0, 1))
        return mean.read(np.arange(len(passes)), None)
