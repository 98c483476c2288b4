"""The metric over time: by period, its trend, and where it changed."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from weakspot.arrays import Mask
from weakspot.errors import DataError
from weakspot.records.base import Estimate
from weakspot.search.two_tables.losses import TableLosses
from weakspot.stats.influence import Linearised
from weakspot.verbs.shift.change_points import Change
from weakspot.verbs.shift.result import Period, Timeline
from weakspot.verbs.shift.time_axis import TimeAxis


def _recovery(change: Change, changes: Sequence[Change]) -> Change | None:
    """The later change that undoes half of a rise."""
    later = [one for one in changes if one.tick > change.tick and change.rise > 0]
    undone = np.cumsum([-one.rise for one in later])
    return next((one for one, by in zip(later, undone, strict=True) if by > change.rise / 2), None)


def _spell(time_axis: TimeAxis, change: Change, recovery: Change | None) -> Mask:
    stop = len(time_axis.distinct) if recovery is None else recovery.tick
    return (time_axis.ticks >= change.tick) & (time_axis.ticks < stop)


def main_change(
    scored: TableLosses, time_axis: TimeAxis, changes: Sequence[Change]
) -> Change | None:
    """The step for the worse whose spell stands out most from all other rows; or else any step."""

    def standing(change: Change) -> tuple[bool, float]:
        rows = _spell(time_axis, change, _recovery(change, changes))
        share = scored.mean(rows, scored.counted).value
        gap = scored.mean_loss(rows).value - scored.mean_loss(~rows).value
        return change.rise > 0, gap * np.sign(change.rise) * math.sqrt(share * (1 - share))

    return max(changes, key=standing, default=None)


def divide(
    scored: TableLosses, time_axis: TimeAxis, changes: Sequence[Change], notes: list[str]
) -> tuple[Mask, list[str]]:
    """The rows of one table that serve as the target, and the names of both sides.

    They are those from the main change until any recovery, or else the later half.
    """
    ticks = time_axis.ticks[scored.counted & (time_axis.ticks >= 0)]
    if change := main_change(scored, time_axis, changes):
        is_target = _spell(time_axis, change, recovery := _recovery(change, changes))
        names = _from_on(time_axis, change.tick)[1]
        span, rest = f"{names[1]}, when the metric changed", "the earlier rows"
        if recovery:
            names = ["the other times", f"from {change.point.at} until {recovery.point.at}"]
            span, rest = f"{names[1]}, while the metric was worse", "all other rows"
        notes.append(
            f"The target is the rows {span}, and the reference is {rest}. That time was chosen "
            "from the data, so the true gap is probably somewhat smaller."
        )
        return is_target, names
    tick = (
        max(int(np.median(ticks) + 0.5), int(ticks.min()) + 1)
        if len(ticks)
        else len(time_axis.ticks)
    )
    if tick >= len(time_axis.distinct):
        raise DataError(
            f"No row with a label comes before the last time in {time_axis.column!r}, so there is "
            "nothing to compare with. Pass a labelled reference table first."
        )
    notes.append(
        "No sudden change was confirmed, so the table was split in the middle. The target is the "
        f"later half, from {time_axis.text(tick)} on, and the reference is the earlier half."
    )
    return _from_on(time_axis, tick)


def _from_on(time_axis: TimeAxis, tick: int) -> tuple[Mask, list[str]]:
    start = time_axis.text(tick)
    return time_axis.ticks >= tick, [f"before {start}", f"from {start} on"]


def timeline_of(
    scored: TableLosses,
    time_axis: TimeAxis,
    changes: Sequence[Change],
    expected: Callable[[Mask], float | None],
) -> Timeline:
    periods, change = [], main_change(scored, time_axis, changes)
    for at, label in enumerate(time_axis.labels):
        rows = time_axis.periods == at
        is_undefined = scored.labelled[rows].all() and not scored.counted[rows].any()
        periods.append(
            Period(
                label=label,
                rows=int(rows.sum()),
                n=int((rows & scored.counted).sum()),
                labelled=int((rows & scored.labelled).sum()),
                inside=scored.metric(rows),
                expected=None if is_undefined else expected(rows),
            )
        )
    return Timeline(
        column=time_axis.column,
        periods=tuple(periods),
        trend=_trend(scored, time_axis),
        change_point=change.point if change else None,
        change_points=tuple(one.point for one in changes),
    )


def _trend(scored: TableLosses, time_axis: TimeAxis) -> Estimate | None:
    timed = scored.counted & (time_axis.ticks >= 0)
    if timed.sum() < 3 or not (span := np.ptp(time_axis.elapsed[timed])):
        return None
    elapsed = np.where(timed, time_axis.elapsed - scored.mean(time_axis.elapsed, timed).value, 0)
    losses, pulls = scored.values - scored.mean_loss(timed).value, scored.weighed(elapsed / span)
    return scored.estimate(Linearised.ratio(pulls * losses, pulls * elapsed / span))
