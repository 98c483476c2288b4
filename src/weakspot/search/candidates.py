"""Propose the most promising rules among the rows that no finding holds yet.

Tables of one and two axes are scanned whole. Tables of three are scanned at a coarse resolution,
and the best rules are then improved one condition at a time at the fine one. How a rule was
found has no bearing on whether it is confirmed.
"""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from weakspot.arrays import Floats
from weakspot.rules.alpha_budget import AlphaBudget
from weakspot.rules.grid import CategoryAxis, Cell, cell_rule
from weakspot.rules.tree import all_of
from weakspot.rules.words import term_words
from weakspot.search.counting import TABLE_BITS, Counter, Layout, Scope, Slice, Tables
from weakspot.search.discrete_bonferroni import LEAST_FACTOR, weight_factor
from weakspot.search.resolutions import ALL_SUBSETS_UP_TO, View, coarse_view, fine_view, ranked_view
from weakspot.search.scan import (
    Candidate,
    axes_by_size,
    cells_needed,
    layout_of,
    most_that_fit,
    scan,
)
from weakspot.search.scan_kernels import Counted, Limits
from weakspot.stats.mean import Design
from weakspot.stats.nulls import AgainstRest, Null
from weakspot.stats.power import design_effect
from weakspot.stats.screen import Screen
from weakspot.wording import listed

MOST_CELLS = 6_000_000
_SEEDS_A_SIZE = 2
_SWEEPS = 3

# How far under the bar a screen's score may be: the screen understates some tests, and a coarse
# rule may gain from being refined.
_SLACK: dict[Design, float] = {"binary": 2.0, "continuous": 4.0, "clustered": 5.0}
_KEEP_SHARE: dict[Design, float] = {"binary": 0.6, "continuous": 0.4, "clustered": 0.0}


@dataclass(frozen=True, kw_only=True)
class Constraints:
    """What a rule must meet to be reported. Gaps are in scaled losses."""

    alpha: float
    least_rows: int
    most_rows: int
    least_gap: float = 0.0

    @property
    def of_any_gap(self) -> "Constraints":
        return replace(self, least_gap=0.0)


class Candidates(Protocol):
    """What the selection needs of the search that proposes its rules."""

    weights: AlphaBudget
    null: Null
    constraints: Constraints
    explained: tuple[Slice, ...]
    notes: list[str]

    @property
    def judged_by(self) -> Counter:
        """What the tests read."""

    @property
    def reference(self) -> float: ...

    def candidates(self) -> list[Candidate]: ...

    def candidates_on(self, axes: Sequence[int]) -> list[Candidate]: ...

    def pockets(
        self, parent: Slice, axes: Sequence[int], log_weight: float, constraints: Constraints
    ) -> list[Candidate]: ...

    def narrowed(self, part: Slice, condition: Cell) -> Slice: ...

    def widened(self, cell: Cell) -> Cell: ...

    def set_aside(self, part: Slice) -> None: ...


class CandidateSearch:
    def __init__(
        self,
        counter: Counter,
        weights: AlphaBudget,
        null: Null,
        constraints: Constraints,
        scanned_depth: int = 3,
        scans_finely: bool = True,
    ) -> None:
        """Rules on more than `scanned_depth` axes are only grown from shorter ones.

        Unless it `scans_finely`, pairs are scanned at deciles and single levels, as triples are.
        """
        self.counter, self.weights, self.null, self.constraints = (
            counter,
            weights,
            null,
            constraints,
        )
        self.judged_by = counter
        """What the tests read, where that differs from what is scanned."""
        self.second: CandidateSearch | None = None
        """Of other values of the same rows. Its candidates are added to these."""
        self.explained: tuple[Slice, ...] = ()
        self.notes: list[str] = []
        self._fine = [fine_view(position, axis) for position, axis in enumerate(weights.axes)]
        self._screen = self._fresh_screen = self._screen_of(Scope())
        self.design_effects = np.ones(len(self._fine))
        if null.design == "clustered":
            whole = design_effect(counter.tallies([Scope()])[0], counter.distribution(Scope()))
            self.design_effects += (whole - 1) * np.sqrt(counter.cluster_bins().cohesion())
        self._additions: dict[tuple[Cell, tuple[int, ...]], list[Candidate]] = {}
        self._printed: dict[tuple[Cell, tuple[int, ...]], Tables] = {}
        self._pairs_are_fine = scans_finely
        self._layout = (
            self._plan(min(weights.depth, scanned_depth)) if self._screen else layout_of([])
        )
        self._tables = self._fresh_tables = counter.tables(self._layout, Scope())

    @property
    def reference(self) -> float:
        """The mean loss of a slice that is no worse than it should be."""
        return self._screen.mean if self._screen else 0.0

    def use_all_of_alpha(self) -> None:
        """Raise the weights by what a test against the other rows leaves unused. Call it first."""
        factor, constraints = LEAST_FACTOR, self.constraints
        if self.null.design == "binary":
            [whole] = self.counter.tallies([Scope()])
            sizes = (
                constraints.least_rows,
                min(constraints.most_rows, whole.rows - constraints.least_rows),
            )
            counted = self._layout, self._tables, whole
            factor = weight_factor(self.weights, *counted, constraints.alpha, sizes)
        self.weights = self.weights.scaled(factor)

    def set_aside(self, part: Slice) -> None:
        taken = self.counter.tables(self._layout, Scope((part,), self.explained))
        self._fresh_tables = taken.taken_from(self._fresh_tables)
        self.explained += (part,)
        self._fresh_screen = self._screen_of(Scope(outside=self.explained))
        self._additions.clear()
        if self.second:
            self.second.set_aside(part)

    def scanned(self) -> list[Candidate]:
        """The best rules of the tables, before any is improved."""
        return self._scan(self._layout, self._fresh_tables, self._tables)

    def scanned_for_low_values(self) -> list[Candidate]:
        """The same for rules whose values are lower than the other rows', among all rows."""
        mirror, rows = copy.copy(self), self._tables.rows
        mirror._screen = self.null.screen(self.counter.distribution(Scope()).mirrored())
        mirror._fresh_screen, tables = (
            mirror._screen,
            Tables(rows, (rows << TABLE_BITS) - self._tables.loss),
        )
        return mirror._scan(self._layout, tables, tables)

    def candidates(self) -> list[Candidate]:
        """Best first. For each set of axes, at most one, and one of `second`."""
        found = self.scanned()
        wide = [view.axis for view in self._fine if not view.is_complete]
        if wide:
            found = _best_of_each_set([*found, *self._add((), wide)])
        seeds = [
            seed
            for size in range(1, 4)
            for seed in [one for one in found if len(one.cell) == size][:_SEEDS_A_SIZE]
        ]
        everywhere = range(len(self._fine))
        found += [self._improve(seed, everywhere) for seed in seeds]
        if self.second is None:
            return _best_of_each_set(found)
        by_cell = {one.cell: one for one in (*_best_of_each_set(found), *self.second.candidates())}
        return sorted(by_cell.values(), key=lambda one: (-round(one.score, 6), one.cell))

    def candidates_on(self, axes: Sequence[int]) -> list[Candidate]:
        """The best rules on some of these axes, however weak they are."""
        fine = [self._fine[position] for position in axes]
        groups = [(fine, 1), (fine, 2), (self._coarse(axes), 3)][: self.weights.depth]
        layout = layout_of(group for group in groups if cells_needed(*group) <= MOST_CELLS)
        tables = self.counter.tables(layout, Scope())
        found = self._scan(layout, tables, tables, floor=-60.0)
        return _best_of_each_set([*found, *(self._improve(seed, axes) for seed in found[:1])])

    def pockets(
        self, parent: Slice, axes: Sequence[int], log_weight: float, constraints: Constraints
    ) -> list[Candidate]:
        """The best single conditions inside `parent`, against the rest of it."""
        screen = AgainstRest(self.null.design).screen(self.counter.distribution(Scope((parent,))))
        if screen is None or not axes:
            return []
        layout = layout_of([([self._fine[position] for position in axes], 1)])
        tables = self.counter.tables(layout, Scope((parent,)))
        counted = Counted(tables.rows, tables.loss, screen)
        log_weights = np.full(len(axes), log_weight)
        scales = self._weigh(layout, ())[1]
        return scan(
            layout, log_weights, scales, counted, counted, self._limits(screen, constraints)
        )

    def narrowed(self, part: Slice, condition: Cell) -> Slice:
        if not isinstance(part, tuple):
            return all_of([part, cell_rule(condition, self.weights.axes)])
        [(position, bins)] = condition
        conditions = dict(part)
        conditions[position] = conditions.get(position, bins) & bins
        return tuple(sorted(conditions.items()))

    def widened(self, cell: Cell) -> Cell:
        return tuple((at, self.weights.axes[at].widened(bins)) for at, bins in cell)

    def _plan(self, depth: int) -> Layout:
        everywhere = range(len(self._fine))
        groups: list[tuple[Sequence[View], int]] = [(self._fine, 1)]
        if depth >= 2:
            self._pairs_are_fine &= cells_needed(self._fine, 2) <= MOST_CELLS
            if self._pairs_are_fine:
                groups.append((self._fine, 2))
            else:
                self.notes.append(
                    "The search was not exhaustive: with so many columns, pairs of columns were "
                    "first tried only at deciles and single categories, and only the best pairs "
                    "were refined."
                )
                groups.append((self._affordable(self._coarse(everywhere), 2, groups), 2))
        if depth >= 3:
            groups.append((self._affordable(self._coarse(everywhere), 3, groups), 3))
        wide = [term_words(self.weights.axes[v.axis].term) for v in self._fine if not v.is_complete]
        if wide:
            self.notes.append(
                "Not every combination of categories was tried in columns with more than "
                f"{ALL_SUBSETS_UP_TO} categories: {listed(wide)}."
            )
        return layout_of(groups)

    def _affordable(
        self, views: list[View], size: int, smaller: list[tuple[Sequence[View], int]]
    ) -> list[View]:
        """All the views if their tables fit, or else those that smaller tables speak for most."""
        if cells_needed(views, size) <= MOST_CELLS:
            return views
        layout = layout_of(smaller)
        tables = self.counter.tables(layout, Scope())
        leads = [at for one in self._scan(layout, tables, tables) for at, _ in one.cell]
        singles = layout_of(smaller[:1])
        tables = self.counter.tables(singles, Scope())
        leads += [one.cell[0][0] for one in self._scan(singles, tables, tables, floor=-60.0)]
        order = dict.fromkeys([*sorted(self.weights.required), *leads, *range(len(views))])
        kept = most_that_fit([views[position] for position in order], size, MOST_CELLS)
        self.notes.append(
            f"The search was not exhaustive: rules on {size} columns were tried in full only for "
            f"the {len(kept)} most promising columns. For the others, they were built by "
            "extending shorter rules."
        )
        return kept

    def _coarse(self, axes: Sequence[int]) -> list[View]:
        return [coarse_view(position, self.weights.axes[position]) for position in axes]

    def _improve(self, best: Candidate, allowed: Sequence[int]) -> Candidate:
        for _ in range(_SWEEPS):
            start = best
            for position, _bins in start.cell:
                if not self._was_scanned_whole([at for at, _ in best.cell]):
                    rest = tuple(part for part in best.cell if part[0] != position)
                    best = max([best, *self._add(rest, [position])], key=_score)
            used = [at for at, _ in best.cell]
            if len(used) < self.weights.depth:
                unused = [
                    at
                    for at in allowed
                    if at not in used and not self._was_scanned_whole([*used, at])
                ]
                best = max([best, *self._add(best.cell, unused)], key=_score)
            if best.cell == start.cell:
                break
        return best

    def _was_scanned_whole(self, axes: list[int]) -> bool:
        was_fine = len(axes) == 1 or (len(axes) == 2 and self._pairs_are_fine)
        return was_fine and all(self._fine[position].is_complete for position in axes)

    def _add(self, base: Cell, axes: Sequence[int]) -> list[Candidate]:
        """The best rule made of `base` and a condition on each of the axes."""
        key = (base, tuple(axes))
        if axes and key not in self._additions:
            layout = layout_of([([self._fine[position] for position in axes], 1)])
            inside = (base,) if base else ()
            scopes = [Scope(inside)] * (key not in self._printed)
            scopes += [Scope(inside, self.explained)] * bool(self.explained)
            counted = self.counter.many_tables(layout, scopes)
            printed, fresh = self._printed.setdefault(key, counted[0]), counted[-1]
            found = self._scan(layout, fresh, printed, base)
            if not all(view.is_complete for view in layout.views):
                found += self._scan(self._ranked(layout, fresh), fresh, printed, base)
            self._additions[key] = found
        return self._additions.get(key, [])

    def _ranked(self, layout: Layout, tables: Tables) -> Layout:
        """The same tables of one axis, with the levels of wide categories taken worst first."""
        views = list(layout.views)
        mean = self._fresh_screen.mean if self._fresh_screen else 0.0
        for table, place in enumerate(layout.sets[:, 2]):
            axis = self.weights.axes[views[place].axis]
            if isinstance(axis, CategoryAxis) and not views[place].is_complete:
                span = slice(layout.offsets[table], layout.offsets[table + 1])
                rows = np.maximum(tables.rows[span], 1)
                excess = tables.loss[span] * 2.0**-TABLE_BITS - tables.rows[span] * mean
                orders = [np.argsort(-excess / rows**power, kind="stable") for power in (0.5, 1)]
                views[place] = ranked_view(views[place].axis, axis, orders)
        return Layout(tuple(views), layout.sets)

    def _scan(
        self,
        layout: Layout,
        fresh: Tables,
        printed: Tables,
        base: Cell = (),
        floor: float | None = None,
    ) -> list[Candidate]:
        if self._screen is None or self._fresh_screen is None:
            return []
        limits = self._limits(self._screen, self.constraints)
        if floor is not None:
            limits = limits._replace(floor=floor, fresh_floor=floor, keep_share=0.0)
        found = scan(
            layout,
            *self._weigh(layout, base),
            Counted(fresh.rows, fresh.loss, self._fresh_screen),
            Counted(printed.rows, printed.loss, self._screen),
            limits,
            has_base=bool(base),
        )
        return [Candidate(tuple(sorted(base + one.cell)), one.score) for one in found]

    def _weigh(self, layout: Layout, base: Cell) -> tuple[Floats, Floats]:
        """Each table's log weight, and 1 over its design effect."""
        weights, scales = np.zeros(len(layout.sets)), np.ones(len(layout.sets))
        base_axes = np.array([position for position, _ in base], np.intp)
        for tables, axes in axes_by_size(layout):
            together = np.column_stack([axes, np.tile(base_axes, (len(axes), 1))])
            weights[tables] = self.weights.of_sets(together)
            scales[tables] /= self.design_effects[together].max(axis=1)
        weights *= math.prod(self.weights.axes[position].weight(bins) for position, bins in base)
        return np.log(weights, out=np.full_like(weights, -np.inf), where=weights > 0), scales

    def _limits(self, screen: Screen, constraints: Constraints) -> Limits:
        floor = -math.log(constraints.alpha) - _SLACK[self.null.design]
        return Limits(
            least_rows=float(constraints.least_rows),
            most_rows=float(min(constraints.most_rows, screen.rows - constraints.least_rows)),
            least_gap=float(constraints.least_gap),
            # A compound rule must add rows that are worse than average; otherwise it would only
            # trace the outline of the earlier findings. One plain condition is told in any case.
            least_fresh_mean=screen.mean,
            floor=floor,
            fresh_floor=floor,
            keep_share=_KEEP_SHARE[self.null.design],
        )

    def _screen_of(self, scope: Scope) -> Screen | None:
        return self.null.screen(self.counter.distribution(scope))


def _score(candidate: Candidate) -> float:
    return candidate.score


def _best_of_each_set(candidates: Sequence[Candidate]) -> list[Candidate]:
    best: dict[tuple[int, ...], Candidate] = {}
    for candidate in sorted(candidates, key=lambda one: (-round(one.score, 6), one.cell)):
        best.setdefault(tuple(position for position, _ in candidate.cell), candidate)
    return list(best.values())
