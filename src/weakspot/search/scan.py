"""Lay out tables over the axes, and read the best rule of each out of the counts."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, combinations

import numpy as np
from numpy.typing import NDArray

from weakspot.arrays import Floats, Positions
from weakspot.compiled import in_threads, thread_count
from weakspot.rules.grid import Cell
from weakspot.search.counting import Layout
from weakspot.search.resolutions import EVERY_ROW, View
from weakspot.search.scan_kernels import ConditionLists, Counted, Limits, scan_tables

_MOST_KEPT_A_SIZE = 24


@dataclass(frozen=True)
class Candidate:
    cell: Cell
    score: float
    """The screen's evidence plus the log weight."""


def layout_of(groups: Iterable[tuple[Sequence[View], int]]) -> Layout:
    """For each (views, size), a table for every choice of that many of the views."""
    positions = {EVERY_ROW: 0}
    sets = [np.empty((0, 3), np.int32)]
    for views, size in groups:
        # The scan skips whole lines of the innermost view, so the richest menu goes there.
        ordered = sorted(views, key=lambda view: len(view.costs) / len(view.groups))
        places = [positions.setdefault(view, len(positions)) for view in ordered]
        chosen = np.array(list(combinations(places, size)), np.int32).reshape(-1, size)
        sets.append(np.hstack([np.zeros((len(chosen), 3 - size), np.int32), chosen]))
    return Layout(tuple(positions), np.concatenate(sets))


def cells_needed(views: Sequence[View], size: int) -> float:
    return _cells(len(views), sum(len(view.groups) for view in views), size)


def most_that_fit(views: list[View], size: int, cells: int) -> list[View]:
    """As many of the first views as have tables of that size within so many cells."""
    totals = enumerate(accumulate((len(view.groups) for view in views), initial=0))
    return views[: max(count for count, groups in totals if _cells(count, groups, size) <= cells)]


def _cells(views: int, groups: int, size: int) -> float:
    return math.comb(views, size) * (groups / max(views, 1)) ** size


def axes_by_size(layout: Layout) -> Iterable[tuple[Positions, Positions]]:
    """For each size of table: which tables have it, and the axes of each."""
    axes = layout.axes[layout.sets]
    sizes = (axes >= 0).sum(axis=1)
    for size in range(1, 4):
        if len(tables := np.flatnonzero(sizes == size)):
            yield tables, axes[tables, 3 - size :]


def scan(
    layout: Layout,
    log_weights: Floats,
    scales: Floats,
    fresh: Counted,
    printed: Counted,
    limits: Limits,
    *,
    has_base: bool = False,
) -> list[Candidate]:
    """The best rule of each table that reaches the floor, best first.

    `has_base` says that the tables were counted under other conditions, which are part of the rule.
    """
    menus = menus_of(layout)
    scores = np.full(len(layout.sets), -np.inf)
    choices = np.zeros((len(layout.sets), 3), np.int32)
    arguments = (layout.sets, layout.offsets, log_weights, scales, menus, fresh, printed)
    kept: list[int] = []

    def scan_share(limits: Limits, share: Positions) -> None:
        scan_tables(share, *arguments, limits, scores, choices)

    for tables, axes in axes_by_size(layout):  # Small tables first: their best prunes the rest.
        weighted = tables[np.isfinite(log_weights[tables])]
        threads = thread_count(200 * np.diff(layout.offsets)[weighted].sum())
        shares = [np.ascontiguousarray(weighted[first::threads]) for first in range(threads)]
        is_one_condition = axes.shape[1] == 1 and not has_base
        own_limits = limits._replace(least_fresh_mean=0.0) if is_one_condition else limits
        in_threads(partial(scan_share, own_limits), shares, threads)
        if limits.keep_share and scores.max() * limits.keep_share > limits.fresh_floor:
            limits = limits._replace(fresh_floor=scores.max() * limits.keep_share)
        kept += weighted[np.argsort(-scores[weighted], kind="stable")[:_MOST_KEPT_A_SIZE]].tolist()
    # Each thread raised its floor as it went; the last floor makes the result the same for all.
    found = [
        Candidate(_cell(layout, table, choices[table]), float(scores[table]))
        for table in kept
        if scores[table] > limits.fresh_floor + 1e-6
    ]
    return sorted(found, key=lambda candidate: -candidate.score)


def _cell(layout: Layout, table: int, choice: NDArray[np.int32]) -> Cell:
    views = [layout.views[position] for position in layout.sets[table]]
    pairs = zip(views, choice.tolist(), strict=True)
    return tuple(sorted((view.axis, view.bins(at)) for view, at in pairs if view is not EVERY_ROW))


def menus_of(layout: Layout) -> ConditionLists:
    views = layout.views
    return ConditionLists(
        layout.sizes,
        np.cumsum([0, *(len(view.menu.blocks) for view in views)]),
        np.concatenate([view.menu.blocks for view in views]),
        np.cumsum([0, *(len(view.costs) for view in views)]),
        np.concatenate([view.menu.conditions for view in views]),
        np.concatenate([view.costs for view in views]),
    )
