"""The exhaustive grid of subgroups over which a claim about all subgroups is judged."""

import math
from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray

from weakspot.arrays import Floats
from weakspot.errors import OptionError
from weakspot.outcomes.losses import Scored
from weakspot.rules.grid import Axis, Bins, Cell, NumberAxis, bin_range, cell_rule, members
from weakspot.rules.rule import Rule
from weakspot.search.binning import codes_of
from weakspot.search.resolutions import coarse_view
from weakspot.verbs.check.claims import Claim
from weakspot.wording import counted, joined

REMEDY = 'List fewer columns under "features", or lower "depth".'
_MOST_RULES = 3_000_000


class SubgroupRules:
    """Every rule of up to `depth` conditions."""

    def __init__(self, axes: tuple[Axis, ...], depth: int) -> None:
        self.axes, self.depth = axes, depth
        self._conditions = [_conditions(axis) for axis in axes]
        sizes = [len(one) for one in self._conditions]
        if sum(np.poly(-np.array(sizes, float))[1 : depth + 1] if sizes else ()) > _MOST_RULES:
            raise OptionError(
                f'key "depth": the claim covers over {_MOST_RULES:,} subgroups, which is too many '
                f"to test. {REMEDY}"
            )
        everywhere = range(len(sizes))
        self._sets = [s for size in range(1, depth + 1) for s in combinations(everywhere, size)]
        self._starts = np.cumsum([0, *(math.prod(sizes[at] for at in s) for s in self._sets)])

    def sums(self, codes: Sequence[NDArray[np.uint8]], losses: Floats) -> Floats:
        """The rows of each rule, and below them their total loss."""
        held = [
            np.array([np.isin(np.arange(axis.size), members(bins)) for bins in conditions], float)
            for axis, conditions in zip(self.axes, self._conditions, strict=True)
        ]
        found = [np.empty((2, 0))]
        for axes in self._sets:
            shape = [self.axes[at].size for at in axes]
            joint = np.ravel_multi_index([codes[at] for at in axes], shape)
            tables = [np.bincount(joint, weights, math.prod(shape)) for weights in (None, losses)]
            sums = np.reshape(tables, (2, *shape))
            for at in axes:
                sums = np.tensordot(sums, held[at], axes=(1, 1))
            found.append(sums.reshape(2, -1).astype(np.float64))
        return np.hstack(found)

    def sums_of(self, batch: Scored) -> Floats:
        return self.sums(list(codes_of(batch.table, self.axes)), batch.values[0])

    def cell(self, rule: int) -> Cell:
        number = int(self._starts.searchsorted(rule, "right")) - 1
        axes = self._sets[number]
        shape = [len(self._conditions[at]) for at in axes]
        chosen = np.unravel_index(rule - self._starts[number], shape)
        return tuple((at, self._conditions[at][int(i)]) for at, i in zip(axes, chosen, strict=True))


class Grid:
    """The rules of the menu that are large enough for the claim, with their sums."""

    def __init__(
        self, menu: SubgroupRules, sums: Floats, rows: int, claim: Claim, notes: Sequence[str]
    ) -> None:
        size = claim.subgroup_size or 1
        least = math.ceil(round(size * rows, 6) if size < 1 else size)
        self._menu, self.kept = menu, np.flatnonzero(sums[0] >= least)
        self.rows, self.loss = sums[:, self.kept]
        columns = list(dict.fromkeys(axis.term.column for axis in menu.axes))
        extent = (
            f"All {counted(len(self.rows), 'subgroup')} of {least:,} or more rows that can be "
            f"described by up to {menu.depth} of these columns: {joined(columns) or 'none'}. Each "
            "category is taken alone, and so are missing values. Numbers are cut at about every "
            "tenth of the rows, and taken below a cut, above it, or up to the next one."
        )
        self.description = " ".join([extent, *notes])

    def cell(self, at: int) -> Cell:
        return self._menu.cell(int(self.kept[at]))

    def rule(self, at: int) -> Rule:
        return Rule(cell_rule(self.cell(at), self._menu.axes))


def _conditions(axis: Axis) -> list[Bins]:
    if not isinstance(axis, NumberAxis):
        return [1 << at for at in range(axis.size)]
    bands, known = coarse_view(0, axis).groups, axis.known_bins
    cuts = [band.bit_length() for band, _ in pairwise(bands) if band.bit_length() < known]
    sides = [bins for cut in cuts for bins in (bin_range(0, cut), bin_range(cut, known))]
    return list(dict.fromkeys([*sides, *bands]))
