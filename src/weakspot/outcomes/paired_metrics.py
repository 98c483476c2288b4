"""The difference between two models in any metric, paired by row or by cluster."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import brentq

from weakspot.arrays import Floats, Mask, Positions
from weakspot.outcomes.evaluation import Measurement, MetricEvaluator, Rows
from weakspot.outcomes.intervals import (
    RESAMPLES,
    BootstrapInterval,
    Differentiable,
    Undefined,
    in_order,
)
from weakspot.outcomes.outcomes import ClassOutcomes
from weakspot.outcomes.paired_test import PairedTest
from weakspot.outcomes.set_metrics import AUC
from weakspot.records.base import Guarantee
from weakspot.stats.mean import z_of
from weakspot.stats.set_bounds import resampled_reach

Reach = Callable[[float, bool], float]
"""How far a bound lies from the difference, given a level and whether it is the upper one."""

_FEWEST_FOR_DELONG = 10
_LEAST_LOG_LEVEL = math.log(1e-99)


@dataclass(frozen=True)
class PairedMeasurement:
    new: Measurement
    old: Measurement
    difference: Measurement
    """The new model's value less the baseline's."""
    higher_is_better: bool
    guarantee: Guarantee
    standard_error: float | None = None
    test: PairedTest | None = None
    """For a mean over the same rows."""

    @property
    def gap(self) -> Measurement:
        """The difference, signed so that more than 0 is worse."""
        return self.difference.negated() if self.higher_is_better else self.difference

    @cached_property
    def log_p(self) -> float:
        """Two-sided. The bounds exclude 0 at half of any larger level."""
        if not (value := self.difference.value):
            return 0.0
        if self.test is not None:
            return self.test.log_p
        size = self.difference if value > 0 else self.difference.negated()

        def margin(log_level: float) -> float:
            return size.low(math.exp(log_level))

        if margin(most := math.log(0.499)) <= 0:
            return 0.0
        if margin(_LEAST_LOG_LEVEL) > 0:
            return _LEAST_LOG_LEVEL
        return float(brentq(margin, _LEAST_LOG_LEVEL, most)) + math.log(2)


def paired(
    new: MetricEvaluator, old: MetricEvaluator, rows: Rows | None = None
) -> PairedMeasurement:
    """On the rows that both models answered, with the clusters and weights of `new`."""
    shared: Mask = new.answered & old.answered
    if rows is not None:
        chosen = np.zeros_like(shared)
        chosen[rows] = True
        shared &= chosen
    ours, theirs = new.on(shared), old.on(shared)
    shared &= new.counted | old.counted
    unmeasured = Measurement(0, 0, None, ours.reason or f"Baseline: {theirs.reason}")
    result = PairedMeasurement(
        ours, theirs, unmeasured, new.measure.higher_is_better, new.guarantee
    )
    if ours.value is None or theirs.value is None:
        return result
    both, value = new.counting(shared), ours.value - theirs.value
    at, units, size = both.select(shared)
    if _are_one_model(new, old, at):
        return replace(result, difference=size.valued(0.0, lambda *_: 0.0), standard_error=0.0)
    if new.losses and old.losses and new.metric.can_be_paired:
        offset = (new.metric.perfect or 0.0) - (old.metric.perfect or 0.0)
        differences = (new.losses.values - old.losses.values - offset)[at]
        own = new.weighting.take(at)
        test = PairedTest.of(differences, units, weights=own.repeats, sampling=own.sampling)
        gap = size.valued(
            test.gap(0.025).value,
            lambda level, upper: test.gap(level).high if upper else test.gap(level).low,
        )
        difference = gap.negated() if result.higher_is_better else gap
        return replace(result, difference=difference, guarantee=test.guarantee, test=test)
    try:
        error, reach = _spread(new, old, ours, theirs, at, units)
    except Undefined as undefined:
        return replace(result, difference=replace(size, reason=str(undefined)))
    least, most = new.metric.range
    widest = most - least if new.metric.form != "function" else math.inf

    def bound(level: float, upper: bool) -> float:
        far = reach(level, upper)
        return min(value + far, widest) if upper else max(value - far, -widest)

    guarantee: Guarantee = "approximate" if units is None else "clustered"
    return replace(
        result, difference=size.valued(value, bound), guarantee=guarantee, standard_error=error
    )


def _are_one_model(new: MetricEvaluator, old: MetricEvaluator, at: Positions) -> bool:
    """Equal scores or amounts say so. Equal classes do not: two models often agree on a sample."""
    ours, theirs = new.outcomes, old.outcomes
    if ours is None or theirs is None:
        return False
    pairs = [(ours.predicted, theirs.predicted)] if new.metric.needs != "ranking" else []
    if isinstance(ours, ClassOutcomes) and isinstance(theirs, ClassOutcomes):
        first, second = (
            one.probabilities if one.score is None else one.score for one in (ours, theirs)
        )
        if first is None or second is None:
            return False
        pairs.append((first, second))
    return all(np.array_equal(first[at], second[at]) for first, second in pairs)


def _spread(
    new: MetricEvaluator,
    old: MetricEvaluator,
    ours: Measurement,
    theirs: Measurement,
    at: Positions,
    units: Positions | None,
) -> tuple[float | None, Reach]:
    """The standard error of the difference, and the reach of its bounds."""
    first, second = new.interval, old.interval
    if isinstance(first, BootstrapInterval) and isinstance(second, BootstrapInterval):
        return _resampled(first, second, at, units)
    if not (isinstance(first, Differentiable) and isinstance(second, Differentiable)):

        def added(level: float, upper: bool) -> float:
            one, other = (ours, theirs) if upper else (theirs, ours)
            return (
                one.high(level / 2) - other.low(level / 2) - (one.value or 0) + (other.value or 0)
            )

        return None, added
    at, units = in_order(at, units, *new.weighting.columns, *first.columns, *second.columns)
    one, other, own = first.sloped(at, units), second.sloped(at, units), new.weighting.take(at)
    slopes = one.slopes - other.slopes
    if new.metric.of_set is AUC and units is None and own.sampling is None:
        is_positive = np.asarray(first.columns[0][at] == 1)
        if error := _delong_error(slopes, is_positive, own.masses(len(at))):
            return error, lambda level, _: z_of(level) * error
    moves = own.moves(slopes, units)
    jump = max(one.jump, other.jump) * own.typical_unit(np.ones(len(at), np.bool_), None)
    # Where noise inflates both values, either may be the one that it inflates more.
    too_high = max(one.bias, 0) + max(-other.bias, 0), max(other.bias, 0) + max(-one.bias, 0)
    if new.metric.of_set is not None:
        too_high = max(one.bias - other.bias, 0), max(other.bias - one.bias, 0)
    return math.sqrt(
        moves.variance
    ), lambda level, upper: moves.reach(level, jump) + too_high[upper]


def _delong_error(slopes: Floats, is_positive: Mask, masses: Floats) -> float | None:
    """As DeLong, DeLong and Clarke-Pearson (1988) give it; None where a class is too small."""
    variance = 0.0
    for side in (is_positive, ~is_positive):
        if (rows := float(masses[side].sum())) < _FEWEST_FOR_DELONG:
            return None
        variance += float(masses[side] @ slopes[side] ** 2) * rows / (rows - 1)
    return math.sqrt(variance)


def _resampled(
    first: BootstrapInterval, second: BootstrapInterval, at: Positions, units: Positions | None
) -> tuple[float, Reach]:
    weights = [] if first.sampling is None else [first.sampling]
    at, units = in_order(at, units, *weights, first.ranks, second.ranks)
    draws = first.resampled(at, units) - second.resampled(at, units)
    if len(draws := draws[~np.isnan(draws)]) < RESAMPLES / 2:
        raise Undefined(
            f"{first.name} is undefined on most random resamples of these rows, so no interval "
            "can be estimated."
        )
    if np.array_equal(first.output[at], second.output[at]) and first.output.dtype.kind == "f":
        return 0.0, lambda *_: 0.0
    count = len(at) if units is None else int(units.max()) + 1
    error = float(draws.std(ddof=1)) * math.sqrt(count / max(count - 1, 1))
    jump = max(max(one.jumps(at, None)) for one in (first, second))
    freedom = max(min(count, len(draws)) - 1, 1)
    return error, lambda level, _: resampled_reach(error, jump, freedom, level)
