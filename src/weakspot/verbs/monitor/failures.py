"""One failure: when it began, which rows it accounts for, and whether it has ended."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from weakspot.arrays import Floats, Positions
from weakspot.stats.influence import Linearised
from weakspot.stats.mean import z_of
from weakspot.stats.steps import plausible_reach
from weakspot.verbs.monitor.confirmation import PeriodSums, Rise
from weakspot.verbs.monitor.result import Ending
from weakspot.verbs.monitor.rows import Part
from weakspot.verbs.monitor.schedule import Schedule
from weakspot.verbs.monitor.signals import Signal

_SHARE_FOR_RECOVERY = 0.2
"""Of alpha, for closing an alarm while its failure lasts. A false all-clear is a second alarm."""
_SHARE_FOR_REMAINDER = 0.2
"""Of alpha, for keeping an alarm open because a part of its rise remains."""
_EMPTY_PERIODS = 4
_MISSED_ROWS = 20


@dataclass(frozen=True)
class Onset:
    periods: range
    fit: Floats
    """For a step at each of them, twice the log likelihood ratio."""

    @classmethod
    def of(cls, rise: Rise, values: Floats, earliest: int) -> "Onset":
        """Here the periods before a step count with the reference, as nothing is being tested."""
        signal, periods = rise.signal, range(earliest, rise.last + 1)
        later = signal.positions(rise.part, signal.rows.span(earliest, rise.last))
        sums = PeriodSums(signal, values, rise.before, later, periods)
        _, weight, excess, _ = sums.back_from(rise.last)[:, ::-1]
        rest = sums.reference_weight + weight[0] - weight
        gaps = excess / np.maximum(weight, 1e-100) - (excess[0] - excess) / rest
        variance = max(
            standard_error(signal, values, side) ** 2 * signal.rows.weights[side].sum()
            for side in (rise.now, rise.before)
        )
        explained = np.square(gaps.clip(0)) * weight * rest / (weight + rest)
        return cls(periods, explained / max(variance, 1e-12 * signal.scale.span**2))

    @property
    def likeliest(self) -> int:
        return self.periods[int(self.fit.argmax())]

    def plausible(self, alpha: float) -> tuple[int, int]:
        places = np.flatnonzero(self.fit >= self.fit.max() - plausible_reach(alpha))
        return self.periods[places[0]], self.periods[places[-1]]


class Failure:
    def __init__(self, rise: Rise, onset: Onset) -> None:
        self.rise, self.onset = rise, onset
        self.additions: list[Rise] = []
        self.closed: int | None = None
        self.ending: Ending | None = None
        self.stop = rise.signal.rows.periods
        """The first period that it does not account for."""
        signal, periods = rise.signal, range(onset.likeliest, self.stop)
        self._later = signal.positions(rise.part, signal.rows.span(periods.start, self.stop - 1))
        self._sums = PeriodSums(signal, signal.values, rise.before, self._later, periods)

    @property
    def is_open(self) -> bool:
        return self.closed is None

    def close(self, period: int, ending: Ending, stop: int) -> None:
        self.closed, self.ending, self.stop = period, ending, stop

    def is_related(self, part: Part, period: int) -> bool:
        rows = self.rise.signal.rows
        return any(rows.are_related(one.part, part, period) for one in (self.rise, *self.additions))

    def add_offsets(self, signal: Signal, offsets: Floats) -> None:
        """How far its rules' means lie above the reference's, in each period while it lasted."""
        rows = signal.rows
        for rise in (self.rise, *self.additions) if self.ending != "narrowed" else ():
            first = min(rise.first, self.rise.first, self.onset.likeliest)
            # Scores that are off for all rows must not hide a later rise of the loss.
            if first >= self.stop or (rise.part is None and signal is not rise.signal):
                continue
            later = signal.positions(rise.part, rows.span(first, self.stop - 1))
            if len(before := signal.baseline(rise.part)):
                periods = range(first, self.stop)
                sums = PeriodSums(signal, signal.values - offsets, before, later, periods)
                gaps = sums.excess / np.maximum(sums.weight, 1e-100)
                offsets[later] += gaps[rows.period_of[later] - first]

    def review(self, period: int, schedule: Schedule, least_gaps: Mapping[Signal, float]) -> None:
        """Close it if most of its rise is shown to have gone, and none is shown to remain."""
        rise, signal = self.rise, self.rise.signal
        rows = self._sums.back_from(period)[0, :-1]
        usual = len(rise.now) / (rise.last - rise.first + 1)
        empty = max(_EMPTY_PERIODS, math.ceil(_MISSED_ROWS / usual))
        if len(rows) >= empty and not rows[empty - 1]:
            return self.close(period, "no_rows", period - empty + 1)
        first = self._halved_from(rise.gap, self.onset.likeliest, period, schedule.alpha)
        if first is None:
            return None
        during, since = self._between(0, first - 1), self._between(first, period)
        level = _SHARE_FOR_RECOVERY * schedule.of_period(period - rise.last)
        if not len(during) or not signal.contrast(during, since).is_confirmed(level):
            return None
        remainder = partial(self._remainder, last=period, alpha=schedule.alpha)
        # A defect's alarm also stands for a higher loss on its rows, which raises no second one.
        watched = (one for one in least_gaps if one is signal or one.kind == "higher_loss")
        if any(remainder(one, period) > least_gaps[one] for one in watched):
            return None
        # A recovery can come in steps, and the rows of an earlier step must not hide the last.
        while first is not None and (gap := remainder(signal, first)) > least_gaps[signal]:
            first = self._halved_from(gap, first, period, schedule.alpha)
        return None if first is None else self.close(period, "recovered", first)

    def _between(self, first: int, last: int) -> Positions:
        start, stop = self._later.searchsorted(self.rise.signal.rows.starts[[first, last + 1]])
        return self._later[start:stop]

    def _halved_from(self, gap: float, after: int, last: int, alpha: float) -> int | None:
        """The period from which its rows lie clearly less than half of `gap` over the reference."""
        signal, sums = self.rise.signal, self._sums
        _, weight, excess, _ = sums.back_from(last)[:, : last - after]
        relief = weight * gap / 2 - excess
        if not len(relief) or relief.max() <= 0:
            return None
        first = last - int(relief.argmax())
        since = self._between(first, last)
        margin = z_of(alpha) * standard_error(signal, signal.values, since)
        return first if signal.mean(since) + margin < sums.mean + gap / 2 else None

    def _remainder(self, signal: Signal, first: int, last: int, alpha: float) -> float:
        """How far its rows still lie over the reference in those periods, or 0 if not clearly."""
        part = self.rise.part
        rows, before = signal.positions(part, signal.rows.span(first, last)), signal.baseline(part)
        if not len(rows) or not len(before):
            return 0.0
        contrast = signal.contrast(rows, before)
        is_clear = contrast.is_confirmed(_SHARE_FOR_REMAINDER * alpha)
        return contrast.gap * signal.scale.span if is_clear else 0.0


def standard_error(signal: Signal, values: Floats, positions: Positions) -> float:
    mean = Linearised.mean(values[positions], signal.rows.weights[positions])
    return mean.spread(signal.rows.clusters_of(positions))[0]
