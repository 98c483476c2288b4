"""Search for the rules in which the new model is worse than the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.analyses.compare.paired import Differences
from weakspot.analyses.options import SearchOptions
from weakspot.rules.grid import members
from weakspot.rules.weights import Weights
from weakspot.search.counting import Slice
from weakspot.search.explorer import Demands, Explorer
from weakspot.search.memory import MemoryCounter
from weakspot.search.scan import Candidate
from weakspot.search.selection import Discovery, Selector
from weakspot.stats.nulls import AgainstZeroAndRest, Null

Codes = Sequence[NDArray[np.uint8]]


@dataclass(frozen=True)
class Regressions:
    found: list[Discovery]
    is_worse_overall: bool
    is_widespread: bool
    stopped_early: bool
    notes: list[str]


def find_regressions(
    differences: Differences, codes: Codes, weights: Weights, options: SearchOptions
) -> Regressions:
    """Where the model is worse everywhere, every large rule is confirmed and none tells anything.

    A rule must then be worse than the other rows as well. That only narrows what is reported, so
    the promise holds whichever search gives the findings.
    """
    demands = Demands(
        alpha=options.alpha,
        least_rows=options.min_size,
        most_rows=options.max_size or len(differences.values),
        least_gap=(options.min_gap or 0.0) / differences.scale.span,
    )
    explorer: Explorer = _PairedExplorer(differences, codes, weights, demands)
    is_worse = differences.gap(options.alpha / 2).low > 0
    selector = Selector(explorer, whole_competes=is_worse)
    found = selector.select(options.top)
    if is_widespread := selector.is_widespread:
        null: Null = AgainstZeroAndRest(differences.null)
        explorer = Explorer(explorer.counter, weights, null, demands)
        standing_out = Selector(explorer)
        # Rules that beat the whole stay, if the stricter test finds nothing in their place.
        if rules := standing_out.select(options.top):
            found, selector = rules, standing_out
    return Regressions(found, is_worse, is_widespread, selector.stopped_early, explorer.notes)


class _PairedExplorer(Explorer):
    """It also looks at the signs of the differences, in the rows where the models differ.

    A screen takes differences to vary alike everywhere. Alone, it would pass over a slice in which
    the models seldom differ, but always in the baseline's favour.
    """

    def __init__(
        self, differences: Differences, codes: Codes, weights: Weights, demands: Demands
    ) -> None:
        super().__init__(_counter(differences, codes), weights, differences.null, demands)
        self._by_sign = None
        differ = differences.values != 0
        if differ.any():
            signs = Differences(np.sign(differences.values), differences.clusters).where(differ)
            counter = _counter(signs, [column[differ] for column in codes])
            lenient = replace(demands, least_rows=1, least_gap=0.0)
            self._by_sign = Explorer(counter, weights, signs.null, lenient)

    def candidates(self) -> list[Candidate]:
        by_sign = self._by_sign.candidates() if self._by_sign else []
        by_cell = {one.cell: one for one in (*super().candidates(), *by_sign)}
        return sorted(by_cell.values(), key=lambda one: (-round(one.score, 6), one.cell))

    def set_aside(self, part: Slice) -> None:
        super().set_aside(part)
        if self._by_sign:
            self._by_sign.set_aside(part)


def _counter(differences: Differences, codes: Codes) -> MemoryCounter:
    rows = pl.DataFrame(height=len(differences.values))
    return MemoryCounter(rows, codes, differences.values, differences.scale, differences.clusters)


def rows_in(found: Discovery, codes: Codes) -> NDArray[np.bool_]:
    assert isinstance(found.part, tuple)
    return np.asarray(np.all([np.isin(codes[at], members(bins)) for at, bins in found.part], 0))
