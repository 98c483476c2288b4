"""The metric along each column of a rule."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from weakspot.arrays import Integers
from weakspot.outcomes.metric_estimates import MeanEstimator
from weakspot.records.findings import Band, Profile
from weakspot.rules.flags import HAS, LACKS, FlagAxis
from weakspot.rules.grid import Axis, Bins, CategoryAxis, Cell, NumberAxis, bin_range, members
from weakspot.rules.tree import And, Between, Compare, Node
from weakspot.rules.words import term_words
from weakspot.search.counting import TABLE_BITS, Counter, Scope, Tables
from weakspot.search.large.band_means import Bands, RowsAndMean
from weakspot.search.large.counter import LargeCounter
from weakspot.search.resolutions import fine_view
from weakspot.search.scan import layout_of
from weakspot.search.weighted import WeightedCounter
from weakspot.wording import counted

_MOST_BANDS = 8
_FEWEST_ROWS = 5
_SIGNS = {"=": "", "<": "< ", "<=": "≤ ", ">": "> ", ">=": "≥ "}


def profiles_of(
    cell: Cell, axes: tuple[Axis, ...], counter: Counter, estimator: MeanEstimator
) -> Callable[[], tuple[Profile, ...]]:
    """For a large table, calling the result runs the query, with all others that are waiting."""
    columns = [_Column.of(cell, position, axes[position], counter) for position, _ in cell]
    means: Sequence[Callable[[], Iterable[RowsAndMean]]] = [one.in_memory for one in columns]
    if isinstance(counter, LargeCounter):
        # A row that is in any band meets all the conditions, or all but one.
        inside = math.prod(1 + sum(bool(g & one.bins) for _, g in one.groups) for one in columns)
        groups = 1 + inside + sum(len(one.groups) for one in columns)
        means = counter.values.means([one.bands(counter) for one in columns], groups, counter.scale)
    return lambda: tuple(c.profile(own(), estimator) for c, own in zip(columns, means, strict=True))


@dataclass(frozen=True)
class _Column:
    position: int
    axis: Axis
    bins: Bins
    others: Cell
    counter: Counter
    table: Tables
    groups: list[tuple[str, Bins]]

    @classmethod
    def of(cls, cell: Cell, position: int, axis: Axis, counter: Counter) -> "_Column":
        others, bins = tuple(part for part in cell if part[0] != position), dict(cell)[position]
        layout = layout_of([([fine_view(position, axis)], 1)])
        table = counter.tables(layout, Scope((others,) if others else ()))
        return cls(position, axis, bins, others, counter, table, _groups(axis, bins, table.rows))

    def in_memory(self) -> Iterator[RowsAndMean]:
        for _, group in self.groups:
            if not (rows := int(self.table.rows[members(group)].sum())):
                yield 0, None
            elif isinstance(self.counter, WeightedCounter):
                band = tuple(sorted([*self.others, (self.position, group)]))
                yield rows, self.counter.distribution(Scope((band,))).mean
            else:
                yield rows, int(self.table.loss[members(group)].sum()) / 2**TABLE_BITS / rows

    def bands(self, counter: LargeCounter) -> Bands:
        rules = [self.axis.clause(group) for _, group in self.groups]
        return Bands(rules, counter.node(self.others) if self.others else None)

    def profile(self, means: Iterable[RowsAndMean], estimator: MeanEstimator) -> Profile:
        bands = (
            Band(label=label, n=rows, value=estimator.value(mean), in_rule=bool(group & self.bins))
            for (label, group), (rows, mean) in zip(self.groups, means, strict=True)
            if rows >= _FEWEST_ROWS and mean is not None
        )
        subject = "whether " * isinstance(self.axis, FlagAxis) + term_words(self.axis.term)
        return Profile(column=subject, bands=tuple(bands))


def _groups(axis: Axis, chosen: Bins, rows: Integers) -> list[tuple[str, Bins]]:
    if isinstance(axis, FlagAxis):
        groups = [("yes", 1 << HAS), ("no", 1 << LACKS)]
    elif isinstance(axis, NumberAxis):
        groups = _ranges(axis, chosen, rows)
    else:
        assert isinstance(axis, CategoryAxis)
        groups = _levels(axis, chosen, rows)
    return groups + [("missing", 1 << axis.known_bins)] * axis.has_missing


def _ranges(axis: NumberAxis, chosen: Bins, rows: Integers) -> list[tuple[str, Bins]]:
    known = axis.known_bins
    before = np.concatenate([[0], np.cumsum(rows[:known])])
    edges = {0, known} | {at for at in range(1, known) if chosen >> at - 1 & 3 in (1, 2)}
    for at in sorted(range(1, known), key=lambda at: axis.cuts[at - 1].tier):
        if all(abs(before[at] - before[edge]) >= before[-1] / (_MOST_BANDS + 4) for edge in edges):
            edges.add(at)
    spans = [bin_range(first, stop) for first, stop in pairwise(sorted(edges))]
    return [(_range_label(axis.clause(span)), span) for span in spans]


def _range_label(clause: Node) -> str:
    match clause:
        case Compare(_, operator, value):
            return f"{_SIGNS[operator]}{value}"
        case Between(_, low, high) | And((Compare(_, _, low), Compare(_, _, high))):
            return f"{low} to {high}"
    return "known"


def _levels(axis: CategoryAxis, chosen: Bins, rows: Integers) -> list[tuple[str, Bins]]:
    groups = []
    for side in (chosen, ~chosen):
        held = sorted(members(side & bin_range(0, axis.known_bins)), key=lambda at: -rows[at])
        named = [at for at in held if at < len(axis.levels)]
        shown = named if len(held) <= _MOST_BANDS // 2 + 1 else named[: _MOST_BANDS // 2]
        groups += [(str(axis.levels[at]), 1 << at) for at in shown]
        if rest := [at for at in held if at not in shown]:
            is_pooled = len(named) < len(held)
            label = "other values" if is_pooled else counted(len(rest), "other value")
            groups.append((label, sum(1 << at for at in rest)))
    return groups
