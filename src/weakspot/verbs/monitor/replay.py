"""Go through the periods in order, and raise and close alarms as each alone would have."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from weakspot.options.search import SearchOptions
from weakspot.rules.alpha_budget import POCKET_SHARE
from weakspot.search.hypotheses import BudgetShares
from weakspot.verbs.monitor.confirmation import Confirmer, Rise
from weakspot.verbs.monitor.failures import Failure, Onset
from weakspot.verbs.monitor.proposals import Proposer
from weakspot.verbs.monitor.rows import Part
from weakspot.verbs.monitor.schedule import Schedule, scanned_lengths
from weakspot.verbs.monitor.signals import Signal

SHARE_OF_ALL_ROWS = 0.1
_SHARE_OF_NEW_VALUES = 0.02
SHARE_OF_RULES = (1 - SHARE_OF_ALL_ROWS - _SHARE_OF_NEW_VALUES) / (1 - POCKET_SHARE)
"""No pocket is tested, so the budget's share for those is free."""
_MOST_RULES_TESTED = 12
_LEAST_PERIODS_FOLLOWED = 4
_LATER_LEVEL = 0.001
"""For taking a rise inside an open alarm for a failure that began later."""
_CALM_LEVEL = 0.01
_CALM_SHARE = 0.25
_WIDE_SHARE = 0.5
_CONDITION_PRICE = 2.5


def _shortest(rises: Sequence[Rise]) -> Rise:
    """The first, unless it only trims a shorter rule and adds little evidence, as in an audit."""
    best = rises[0]

    def conditions(rise: Rise) -> int:
        return len(rise.part) if isinstance(rise.part, tuple) else 1

    def worth(rise: Rise) -> float:
        is_trimmed = len(best.before) > _WIDE_SHARE * len(rise.before)
        saved = max(conditions(best) - conditions(rise), 0)
        return rise.evidence + _CONDITION_PRICE * saved * is_trimmed

    return max(rises, key=worth)


class Replay:
    """The tests' levels add up to alpha over all rules, signals, windows and periods."""

    def __init__(
        self,
        signals: Sequence[Signal],
        shares: BudgetShares,
        schedule: Schedule,
        options: SearchOptions,
    ) -> None:
        self._rows, self._schedule, self._options = signals[0].rows, schedule, options
        self._budget, rows = shares.weights, self._rows
        self._confirmers = {signal: Confirmer(signal, options) for signal in signals}
        self._least_gaps = {signal: signal.least_gap(options.min_gap) for signal in signals}
        sizes = options.min_size, options.max_size or int(rows.starts[-1])
        self._proposers = {
            signal: Proposer(signal, self._budget, *sizes)
            for signal in (signals if rows.axes and rows.periods else ())
        }
        self._weights: dict[Part, float] = {None: SHARE_OF_ALL_ROWS if rows.axes else 1.0}
        for rule, at in rows.new_values.items():
            is_allowed = set(options.required_columns) <= {rows.axes[at].term.column}
            if is_allowed and (rows.codes[at] == rows.axes[at].size).any():
                self._weights[rule] = _SHARE_OF_NEW_VALUES / len(rows.new_values)
        self._weights |= {one.part: one.weight for one in shares.named if one.weight}
        self._followed = dict.fromkeys(self._weights, range(rows.periods))
        """The rules that are tested, each with the periods that its windows may cover."""
        self.failures: list[Failure] = []

    def run(self) -> list[Failure]:
        for period in range(self._rows.periods):
            self._review(period)
            for _ in range(self._options.top):
                self._propose(period)
                if (rise := self._strongest(period)) is None:
                    break
                self._accept(rise)
                self._allow_for_failures()
                self._review(period)
        return self.failures

    def _review(self, period: int) -> None:
        reviewed = [one for one in self.failures if one.is_open]
        for failure in reviewed:
            failure.review(period, self._schedule, self._least_gaps)
        if not all(one.is_open for one in reviewed):
            self._allow_for_failures()

    def _allow_for_failures(self) -> None:
        for signal, confirmer in self._confirmers.items():
            offsets = np.zeros(len(signal.values))
            for failure in self.failures:
                failure.add_offsets(signal, offsets)
            confirmer.allow_for(offsets)

    def _propose(self, period: int) -> None:
        for part in [part for part, periods in self._followed.items() if period not in periods]:
            del self._followed[part]
            for confirmer in self._confirmers.values():
                confirmer.forget(part)
        for length in scanned_lengths(period):
            span = self._rows.span(period - length + 1, period)
            reach = max(length, _LEAST_PERIODS_FOLLOWED)
            first, stop = max(period + 1 - 3 * reach, 0), min(period + reach, self._rows.periods)
            for signal, proposer in self._proposers.items():
                for cell in proposer.proposed(self._confirmers[signal].values, span):
                    known = self._followed.get(cell, range(first, stop))
                    self._followed[cell] = range(min(first, known.start), max(stop, known.stop))

    def _strongest(self, period: int) -> Rise | None:
        """A rise that is too small to matter raises nothing, and neither do its noisier parts."""
        minor, notable = list[Rise](), list[Rise]()
        for rise in sorted(self._rises(period), key=lambda one: -one.evidence):
            alike = (one for one in minor if one.signal is rise.signal and one.gap >= rise.gap_low)
            if not any(self._rows.are_related(one.part, rise.part, period) for one in alike):
                is_minor = rise.gap < self._least_gaps[rise.signal]
                (minor if is_minor else notable).append(rise)
        if not notable:
            return None
        best = _shortest(notable)
        if narrower := [one for one in notable if self._narrows(one, best.part, best.signal)]:
            best = _shortest(narrower)
        # A higher loss says more than a defect does of the same rows.
        return next(
            (r for r in notable if r.part == best.part and r.signal.kind == "higher_loss"), best
        )

    def _rises(self, period: int) -> Iterator[Rise]:
        by_length, hopeful = self._schedule.levels(period), []
        for part, periods in self._followed.items():
            if not (weight := self._weight(part)):
                continue
            for signal, confirmer in self._confirmers.items():
                levels = {n: level * weight * signal.share for n, level in by_length.items()}
                if hopes := confirmer.hopes(part, periods, period, levels):
                    hopeful.append((hopes, part, confirmer, levels))
        hopeful.sort(key=lambda one: -one[0][0][0])
        for rank, (hopes, part, confirmer, levels) in enumerate(hopeful):
            if rank < _MOST_RULES_TESTED or part in self._weights:
                earliest = self._earliest(part, period)
                lengths = [length for _, length in hopes if period - length + 1 >= earliest]
                yield from confirmer.rises(part, period, lengths, levels)

    def _weight(self, part: Part) -> float:
        on_grid = self._budget.of_cell(part) if isinstance(part, tuple) else 0.0
        return max(on_grid, self._weights.get(part, 0.0))

    def _earliest(self, part: Part, period: int) -> int:
        """What is left of a failure that has ended must not raise another alarm."""
        ended = (one for one in self.failures if one.ending in ("recovered", "no_rows"))
        related = (
            one.stop
            for one in ended
            if (one.rise.part is None if part is None else one.is_related(part, period))
        )
        return max(related, default=0)

    def _onset(self, rise: Rise) -> Onset:
        values = self._confirmers[rise.signal].values
        return Onset.of(rise, values, self._earliest(rise.part, rise.last))

    def _accept(self, rise: Rise) -> None:
        """One failure is one alarm. It is news again only if it proves much wider, or narrower."""
        onset, period = self._onset(rise), rise.last
        same = [
            one
            for one in self.failures
            if one.is_open
            and onset.plausible(_LATER_LEVEL)[0] <= one.rise.last
            and one.is_related(rise.part, period)
        ]
        share = partial(self._share, rise)
        if rise.part is None:
            same = [one for one in same if share(one.rise.part) > _WIDE_SHARE]
        elif all(self._narrows(rise, one.rise.part, rise.signal) for one in same):
            for one in same:
                if self._narrows(rise, one.rise.part, one.rise.signal):
                    one.close(period, "narrowed", period)
            same = []
        if same:
            min(same, key=lambda one: share(one.rise.part)).additions.append(rise)
        else:
            self.failures.append(Failure(rise, onset))

    def _share(self, rise: Rise, part: Part) -> float:
        """Of the rows in the rise's window."""
        return float(self._rows.mask(part, self._rows.span(rise.first, rise.last)).mean())

    def _narrows(self, rise: Rise, wider: Part, signal: Signal) -> bool:
        """Whether the rise holds a small part of a wider rule, whose other rows show none."""
        rows = self._rows
        most = 1.0 if wider is None else _WIDE_SHARE * self._share(rise, wider)
        now, before = (
            np.flatnonzero(signal.counted[s] & rows.mask(wider, s) & ~rows.mask(rise.part, s))
            + s.start
            for s in (rows.span(rise.first, rise.last), rows.reference)
        )
        if self._share(rise, rise.part) > most or not len(now) or not len(before):
            return False
        rest = signal.contrast(now, before)
        is_small = rest.gap * signal.scale.span < _CALM_SHARE * rise.gap
        return is_small and not rest.is_confirmed(_CALM_LEVEL)
