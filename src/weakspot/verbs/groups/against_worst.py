"""Test which groups do better than the one that scored worst."""

from collections.abc import Iterator, Sequence
from functools import cache

from weakspot.arrays import Positions
from weakspot.outcomes.between_groups import TwoGroups, are_independent
from weakspot.outcomes.evaluation import Measurement, MetricEvaluator
from weakspot.outcomes.fairness import verdict_of

_MOST_CHECKED_IN_PAIRS = 200
"""Among more groups that share rows or clusters, every pair is taken to share some."""


def better_than_worst(
    evaluator: MetricEvaluator, ranked: Sequence[tuple[Measurement, Positions]], alpha: float
) -> Iterator[bool]:
    """For each group after the first, which scored worst, by the test of the fairness tables.

    Any group could have come last, so `alpha` is divided among all ordered pairs.
    """
    if (count := len(ranked)) < 2:
        return
    level, (worst, own_rows) = alpha / (count * (count - 1)), ranked[0]
    worst, ideal = _remembering_bounds(worst), evaluator.metric.ideal
    are_all_apart = are_independent(evaluator, [rows for _, rows in ranked])

    def differs(other: Measurement, is_apart: bool) -> bool:
        gap = TwoGroups(worst, other, is_apart).difference(level, level)
        return verdict_of(evaluator, worst, other, gap)[0] in ("higher", "lower")

    for other, rows in ranked[1:]:
        is_apart = are_all_apart or (
            count <= _MOST_CHECKED_IN_PAIRS and are_independent(evaluator, [own_rows, rows])
        )
        # A bias of -5 differs from one of 5, but is no better.
        yield differs(other, is_apart) and (
            ideal is None or differs(_mirrored(other, ideal), is_apart)
        )


def _remembering_bounds(one: Measurement) -> Measurement:
    assert one.value is not None
    return one.valued(one.value, cache(lambda level, up: (one.high if up else one.low)(level)))


def _mirrored(one: Measurement, ideal: float) -> Measurement:
    assert one.value is not None
    return one.valued(
        2 * ideal - one.value, lambda level, up: 2 * ideal - (one.low if up else one.high)(level)
    )
