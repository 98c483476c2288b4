"""Bound the metric in every subgroup of a stated grid, all at once."""

import math
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainccinv, betaincinv

from weakspot.analyses.check.claims import Claim
from weakspot.analyses.check.reading import at_key
from weakspot.analyses.check.sample import Mask, Sample
from weakspot.analyses.evidence import Gauge
from weakspot.analyses.readings import LossReader
from weakspot.analyses.suspects import give_aways
from weakspot.errors import OptionError
from weakspot.metrics.registry import METRICS
from weakspot.results.base import Estimate
from weakspot.results.check import Part
from weakspot.rules.grid import Axis, Bins, Cell, NumberAxis, bin_range, cell_rule, members
from weakspot.rules.rule import Rule
from weakspot.search.binning import Binned, bin_columns
from weakspot.search.counting import Scope
from weakspot.search.memory import MemoryCounter
from weakspot.search.views import coarse_view
from weakspot.stats.contrast import Design, extremes_of, mean_interval, units_of, z_of
from weakspot.stats.likelihood import mean_root
from weakspot.wording import counted, joined

_DEFAULT_DEPTH = 2
_MOST_RULES = 3_000_000
_MOST_APPROXIMATE_BOUNDS = 100_000
_REMEDY = "Name fewer `features`, or lower `depth`."


@dataclass(frozen=True)
class Worst:
    estimate: Estimate | None
    """Of the worst subgroup's metric, whichever subgroup that is."""
    parts: tuple[Part, ...]
    units: int
    grid: str | None


def worst_subgroup(claim: Claim, sample: Sample, rows: Mask, level: float) -> Worst:
    measurer = sample.measurer(claim.metric)
    losses, reader = measurer.losses, measurer.reader
    if losses is None or not isinstance(reader, LossReader):
        raise OptionError(
            f"key `metric`: {measurer.name} is not a mean over rows, so it cannot be bounded in "
            f"every subgroup. Use {joined(METRICS, 'or')}."
        )
    with at_key("features"):
        named = [
            sample.dataset.table.column(name, "features").name for name in claim.features or ()
        ]
    rows = rows & losses.counted
    if not rows.any():
        return Worst(None, (), 0, None)
    dropped = {
        one.column for one in give_aways(sample.dataset, losses, sample.keys) if one.is_dropped
    }
    features = named or [name for name in sample.dataset.features if name not in dropped]
    table, values = sample.dataset.table.where(rows), losses.values[rows]
    binned = bin_columns(table, list(dict.fromkeys(features)))
    size = claim.subgroup_size or 1
    least = math.ceil(round(size * len(values), 6) if size < 1 else size)
    grid = _Grid(binned, claim.depth or _DEFAULT_DEPTH, least, values)
    description = " ".join([grid.description, *binned.notes])
    if not len(grid.rows):
        return Worst(None, (), 0, description)

    clusters = None if measurer.clusters is None else measurer.clusters[rows]
    design: Design = "binary" if reader.is_exact else "continuous"
    scale = reader.scale(np.sort(values), int(grid.rows.min()))
    gauge = Gauge(losses.metric, scale, design if clusters is None else "clustered")
    counter = MemoryCounter(table.frame, binned.codes, values, scale, clusters)
    level /= len(grid.rows)
    sign = 1 if claim.is_floor == measurer.measure.higher_is_better else -1
    means = sign * grid.loss / grid.rows
    if gauge.design == "binary":
        errors = np.rint(grid.loss) if sign > 0 else grid.rows - np.rint(grid.loss)
        deciders, units = _exact_deciders(grid.rows, errors, level), int(grid.rows.min())
    else:
        deciders, units = _approximate_deciders(grid, means, counter, gauge.design, sign, level)
    parts = []
    for at in dict.fromkeys([int(np.round(means, 10).argmax()), *deciders]):
        [tally] = counter.tallies([Scope((grid.cell(at),))])
        rule = Rule(cell_rule(grid.cell(at), binned.axes))
        parts.append(Part(rule=rule, n=tally.rows, inside=gauge.mean(tally, level)))
    pick = min if claim.is_floor else max
    ends = {e: pick(getattr(part.inside, e) for part in parts) for e in ("value", "low", "high")}
    return Worst(Estimate(**ends), tuple(parts), units, description)


class _Grid:
    """Every rule of up to `depth` conditions that has at least `least` rows, with its sums."""

    def __init__(self, binned: Binned, depth: int, least: int, losses: NDArray[np.float64]) -> None:
        self._menus = [_conditions(axis) for axis in binned.axes]
        sizes = [len(menu) for menu in self._menus]
        if sum(np.poly(-np.array(sizes, float))[1 : depth + 1] if sizes else ()) > _MOST_RULES:
            raise OptionError(f"key `depth`: the grid has over {_MOST_RULES:,} rules. {_REMEDY}")
        everywhere = range(len(sizes))
        self._sets = [s for size in range(1, depth + 1) for s in combinations(everywhere, size)]
        held = [
            np.array([np.isin(np.arange(axis.size), members(bins)) for bins in menu], float)
            for axis, menu in zip(binned.axes, self._menus, strict=True)
        ]
        found = [np.empty((4, 0))]
        for number, axes in enumerate(self._sets):
            shape = [binned.axes[at].size for at in axes]
            joint = np.ravel_multi_index([binned.codes[at] for at in axes], shape)
            tables = [np.bincount(joint, weights, math.prod(shape)) for weights in (None, losses)]
            sums = np.reshape(tables, (2, *shape))
            for at in axes:
                sums = np.tensordot(sums, held[at], axes=(1, 1))
            sums = sums.reshape(2, -1)
            kept = np.flatnonzero(sums[0] >= least)
            found.append(np.vstack([sums[:, kept], np.full(len(kept), number), kept]))
        self.rows, self.loss, self._set_of, self._choice = np.hstack(found)
        columns = list(dict.fromkeys(axis.term.column for axis in binned.axes))
        self.description = (
            f"All {counted(len(self.rows), 'subgroup')} of {least:,} or more rows with conditions "
            f"on up to {depth} of these columns: {joined(columns) or 'none'}. A condition is one "
            "level, a missing value, a cut at about a decile, or the band between two such cuts "
            "that are next to each other."
        )

    def cell(self, at: int) -> Cell:
        axes = self._sets[int(self._set_of[at])]
        chosen = np.unravel_index(int(self._choice[at]), [len(self._menus[a]) for a in axes])
        return tuple((a, self._menus[a][int(i)]) for a, i in zip(axes, chosen, strict=True))


def _conditions(axis: Axis) -> list[Bins]:
    if not isinstance(axis, NumberAxis):
        return [1 << at for at in range(axis.size)]
    bands, known = coarse_view(0, axis).groups, axis.known_bins
    cuts = [band.bit_length() for band, _ in pairwise(bands) if band.bit_length() < known]
    sides = [bins for cut in cuts for bins in (bin_range(0, cut), bin_range(cut, known))]
    return list(dict.fromkeys([*sides, *bands]))


def _exact_deciders(
    rows: NDArray[np.float64], errors: NDArray[np.float64], level: float
) -> list[int]:
    """The subgroups with the highest lower bound and the highest upper bound (Clopper-Pearson)."""
    correct = rows - errors
    lows = np.where(errors > 0, betaincinv(np.maximum(errors, 1), correct + 1, level), 0.0)
    highs = np.where(correct > 0, betainccinv(errors + 1, np.maximum(correct, 1), level), 1.0)
    return [int(lows.argmax()), int(highs.argmax())]


def _approximate_deciders(
    grid: _Grid,
    means: NDArray[np.float64],
    counter: MemoryCounter,
    design: Design,
    sign: int,
    level: float,
) -> tuple[list[int], int]:
    """The same two, and the fewest units. A bound is worked out only if it could be the highest."""
    if len(means) > _MOST_APPROXIMATE_BOUNDS:
        raise OptionError(
            f"key `depth`: the grid has {len(means):,} subgroups, and with clusters or losses "
            f"other than 0 and 1 the limit is {_MOST_APPROXIMATE_BOUNDS:,}. {_REMEDY}"
        )
    z, fewest = z_of(level), math.inf
    low = high = (-math.inf, 0)
    for at in np.argsort(-np.round(means, 10), kind="stable").tolist():
        [tally] = counter.tallies([Scope((grid.cell(at),))])
        units = units_of(tally, design)
        fewest = min(fewest, units.counts.sum())
        least, most = sorted(sign * end for end in extremes_of((units,), design))
        units = units if sign > 0 else units.mirrored()
        if math.isfinite(high[0]) and mean_root(units, least, low[0]) < z:
            if mean_root(units.mirrored(), -most, -high[0]) > z:
                continue
        ends = sorted(sign * end for end in mean_interval(tally, design, level))
        low, high = max(low, (ends[0], at)), max(high, (ends[1], at))
    return [low[1], high[1]], int(fewest)
