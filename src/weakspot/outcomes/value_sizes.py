"""Whether a subgroup's errors are larger only because its true values are."""

import numpy as np

from weakspot.arrays import Positions
from weakspot.outcomes.losses import Losses
from weakspot.outcomes.outcomes import NumberOutcomes
from weakspot.records.findings import LargerValues

_GROW_WITH_THE_VALUES = ("absolute_error", "squared_error", "rmse")
_LEAST_TIMES = 1.5


def larger_values(losses: Losses, rows: Positions) -> LargerValues | None:
    """None if a label is negative, since the size of such values depends on where 0 is put."""
    outcomes = losses.outcomes
    if not isinstance(outcomes, NumberOutcomes) or losses.metric.name not in _GROW_WITH_THE_VALUES:
        return None
    known, inside = losses.counted & outcomes.known, np.zeros(len(losses.values), np.bool_)
    inside[rows] = True
    sides = known & inside, known & ~inside
    if not all(side.any() for side in sides) or outcomes.truth[known].min() < 0:
        return None
    power, sizes, errors = 1 if losses.metric.name == "absolute_error" else 2, [], []
    for side in sides:
        weights = None if losses.sampling is None else losses.sampling[side]
        gaps = np.abs(outcomes.predicted[side] - outcomes.truth[side])
        sizes.append(float(np.average(outcomes.truth[side], weights=weights)))
        errors.append(float(np.average(gaps**power, weights=weights)) ** (1 / power))
    if not 0 < _LEAST_TIMES * sizes[1] <= sizes[0] or errors[0] / sizes[0] > errors[1] / sizes[1]:
        return None
    # Rounded, so that the order of the rows does not show in the last digits.
    times, here, elsewhere = (
        float(f"{one:.6g}")
        for one in (sizes[0] / sizes[1], errors[0] / sizes[0], errors[1] / sizes[1])
    )
    return LargerValues(times=times, inside=here, outside=elsewhere)
