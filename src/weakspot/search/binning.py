"""Turn each feature into axes of the grid, and each row into small integer codes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from weakspot.arrays import Array, Floats
from weakspot.compiled import in_threads, kernel, looked_up, readonly, thread_count
from weakspot.io.column_summary import ColumnSummary, as_floats
from weakspot.io.frames import is_index_name
from weakspot.io.histogram import Histogram
from weakspot.io.table import Table
from weakspot.progress import stage
from weakspot.rules.cuts import Cut, choose_cuts, shortest_moment, shortest_number
from weakspot.rules.grid import Axis, CategoryAxis, NumberAxis
from weakspot.rules.terms import ColumnSummaries, levels_of, summaries_of, terms_of, values_of
from weakspot.rules.tree import Term
from weakspot.wording import listed, name_words

MAX_LEVELS = 250
_FEWEST_ROWS_OF_A_LEVEL = 5
_ID_WORDS = {"id", "uuid", "guid", "index", "idx", "key"}
_LEAST_SHARE_LONGER = 0.1
_LONGEST_LEVEL = 100
"""In characters. Longer values are pooled with the rare ones."""
_FEW_LEVELS = 20
_LONGEST_OF_MANY_LEVELS = 60
"""A column of many values, most of them longer than this, holds texts and not names."""
_SLOTS = 4096
_TILE_ROWS = 1024
_NEARLY_ALL = 0.93
"""An estimated count of distinct values may fall this far short."""
_LIKE_IDS = "look like ids or free text"


@dataclass(frozen=True)
class Binned:
    axes: tuple[Axis, ...]
    codes: list[NDArray[np.uint8]]
    """For each axis, the bin of each row."""
    notes: tuple[str, ...]
    summaries: ColumnSummaries = field(default_factory=dict)


class _UnusableError(Exception):
    """Carries what is wrong with the column, as the end of "Skipped columns that..."."""


def bin_columns(table: Table, features: Sequence[str], texts: Sequence[str] = ()) -> Binned:
    with stage("Binning columns"):
        terms = terms_of(table.frame.schema, features, texts)
        summaries = column_summaries(table, terms)
        axes, notes = axes_of(terms, summaries)
        return Binned(axes, list(codes_of(table, axes)), notes, summaries)


def axes_of(
    terms: Sequence[Term], summaries: ColumnSummaries
) -> tuple[tuple[Axis, ...], tuple[str, ...]]:
    """The axes, and notes on the columns that gave none."""
    axes, reasons = [], dict[str, str]()
    for term in terms:
        try:
            axes.append(_axis(term, summaries[term]))
        except _UnusableError as reason:
            reasons.setdefault(term.column, str(reason))
    used = {axis.term.column for axis in axes}
    skipped: dict[str, list[str]] = {}
    for name, why in reasons.items():
        if name not in used:
            skipped.setdefault(why, []).append(name)
    notes = [f"Skipped columns that {why}: {listed(names)}." for why, names in skipped.items()]
    if pooled := [a.term.column for a in axes if isinstance(a, CategoryAxis) and a.has_pooled]:
        notes.append(f"The rarest categories of {listed(pooled)} were combined into one.")
    return tuple(axes), tuple(notes)


def codes_of(table: Table, axes: Sequence[Axis]) -> NDArray[np.uint8]:
    """In another table than the axes were made of, a row that fits no bin has a higher code."""
    codes = np.empty((len(axes), table.frame.height), np.uint8)
    pairs = zip(axes, codes, strict=True)
    in_threads(lambda pair: _fill_codes(table, *pair), pairs, thread_count(codes.size))
    return codes


def _axis(term: Term, summary: ColumnSummary) -> Axis:
    if summary.kind == "other":
        raise _UnusableError("do not hold numbers, categories or dates")
    if not summary.known:
        raise _UnusableError("are empty")
    if term.lengths:
        return _lengths_axis(term, summary)
    if is_index_name(term.column):
        raise _UnusableError(_LIKE_IDS)
    last_word = "".join(name_words(term.column)[-1:])
    may_be_id = summary.is_whole and last_word in _ID_WORDS and not term.calls
    axis: Axis
    if summary.histogram is None or (
        may_be_id and last_word == "id" and summary.distinct <= MAX_LEVELS
    ):
        axis = _category_axis(term, summary)
    elif may_be_id and (last_word == "id" or _are_distinct(summary, summary.histogram)):
        raise _UnusableError(_LIKE_IDS)
    else:
        axis = _number_axis(term, summary, summary.histogram)
    if axis.size < 2:
        raise _UnusableError("hold a single value")
    return axis


def _are_distinct(summary: ColumnSummary, histogram: Histogram) -> bool:
    least = _NEARLY_ALL * summary.known if histogram.coarseness else summary.known
    return summary.known > 20 and summary.distinct >= least


def _category_axis(term: Term, summary: ColumnSummary) -> CategoryAxis:
    values, counts = summary.by_size()
    lengths = np.array([len(str(value)) for value in values], np.intp)
    usual = _LONGEST_LEVEL if len(values) <= _FEW_LEVELS else _LONGEST_OF_MANY_LEVELS
    if 2 * counts[lengths > usual].sum() > counts.sum():
        raise _UnusableError("hold long texts")
    short = np.flatnonzero(lengths <= _LONGEST_LEVEL)
    values, counts = [values[at] for at in short], counts[short]
    common = min(int((counts >= _FEWEST_ROWS_OF_A_LEVEL).sum()), MAX_LEVELS)
    # A few rare levels are named too, since pooling them would shorten no rule.
    kept = len(counts) if len(counts) <= min(common + 3, MAX_LEVELS) else common
    rows = int(counts[:kept].sum())
    if rows < 0.02 * summary.known and not summary.missing:
        raise _UnusableError(_LIKE_IDS)
    return CategoryAxis(term, bool(summary.missing), tuple(values[:kept]), rows < summary.known)


def _lengths_axis(term: Term, summary: ColumnSummary) -> NumberAxis:
    """Where one text is nearly always the longer, their difference says nothing new."""
    histogram = summary.histogram
    assert histogram is not None
    sides = histogram.counts[histogram.highs < 0], histogram.counts[histogram.lows > 0]
    if min(side.sum() for side in sides) < _LEAST_SHARE_LONGER * summary.known:
        raise _UnusableError("are nearly always longer or shorter than another text column")
    return _number_axis(term, summary, histogram)


def _number_axis(term: Term, summary: ColumnSummary, histogram: Histogram) -> NumberAxis:
    unit: Literal["integer", "real", "moment"]
    unit = "moment" if summary.kind == "date" else "integer" if summary.is_whole else "real"
    shortest = shortest_moment if unit == "moment" else shortest_number
    cuts = choose_cuts(histogram, shortest, at_zero=term.lengths is not None)
    starts = np.array([0, *(cut.below for cut in cuts), len(histogram.lows)])
    firsts, lasts = histogram.lows[starts[:-1]], histogram.highs[starts[1:] - 1]
    # Where a cut falls inside a bucket, the next bin starts at the cut.
    edges = _edges(cuts, firsts.dtype)
    firsts[1:] = np.where(lasts[:-1] >= edges, edges, firsts[1:])
    extremes = tuple(zip(_printed(firsts), _printed(lasts), strict=True))
    return NumberAxis(term, bool(summary.missing), tuple(cuts), extremes, unit)


def _printed(values: Array) -> list[float]:
    return [float(str(value)) for value in values]


def _edges(cuts: Sequence[Cut], dtype: np.dtype[Any]) -> Array:
    """The least value on the upper side of each cut."""
    values = np.array([cut.value for cut in cuts], dtype)
    return np.where([cut.strict for cut in cuts], np.nextafter(values, np.inf), values)


def _fill_codes(table: Table, axis: Axis, codes: NDArray[np.uint8]) -> None:
    if isinstance(axis, NumberAxis):
        values = as_floats(values_of(table, axis.term))
        _fill_bins(values, _edges(axis.cuts, values.dtype).astype(float), axis.known_bins, codes)
    else:
        assert isinstance(axis, CategoryAxis)
        levels, named = levels_of(table, axis.term), {v: i for i, v in enumerate(axis.levels)}
        pooled = len(named) if axis.has_pooled else axis.size
        lookup = [*(named.get(value, pooled) for value in levels.values), axis.known_bins]
        looked_up(np.array(lookup, np.uint8), levels.index, codes)


def _fill_bins(values: Array, edges: Floats, missing: int, codes: NDArray[np.uint8]) -> None:
    """A value's slot on an even scale leaves few edges to compare it with."""
    low, high = (float(edges[0]), float(edges[-1])) if len(edges) else (0.0, 0.0)
    scale = (_SLOTS - 1) / (high - low) if 1e-300 < high - low < 1e300 else 0.0
    slots = (
        np.clip((edges - low) * scale, 0, _SLOTS - 1).astype(int)
        if scale
        else np.zeros(len(edges), int)
    )
    starts = slots.searchsorted(np.arange(_SLOTS)).astype(np.uint8)
    steps = int(np.bincount(slots).max(initial=0)).bit_length()
    padded = np.append(edges, np.full(1 << steps, np.nan))
    numbers = readonly(np.ascontiguousarray(values, float))
    _assign_bins(numbers, low, scale, starts, steps, padded, missing, codes)


@kernel
def _assign_bins(
    values: Floats,
    low: float,
    scale: float,
    starts: NDArray[np.uint8],
    steps: int,
    edges: Floats,
    missing: int,
    codes: NDArray[np.uint8],
) -> None:
    slots = np.empty(_TILE_ROWS, np.uint32)
    for first in range(0, len(values), _TILE_ROWS):
        some, found = values[first : first + _TILE_ROWS], codes[first : first + _TILE_ROWS]
        for row in range(len(some)):
            slot = (some[row] - low) * scale
            slots[row] = np.int32(min(slot, _SLOTS - 1.0) if slot > 0 else 0.0)
        for row in range(len(some)):
            found[row] = starts[slots[row]]
        for power in range(steps - 1, -1, -1):  # A binary search without branches.
            step, ahead = np.uint8(1 << power), edges[(1 << power) - 1 :]
            for row in range(len(some)):
                found[row] += step * (some[row] >= ahead[found[row]])
        for row in range(len(some)):
            found[row] = found[row] if some[row] == some[row] else missing


def column_summaries(table: Table, terms: Sequence[Term]) -> ColumnSummaries:
    """Integers that floats cannot tell apart are counted as levels."""
    summaries = summaries_of(table, terms)
    huge = [term for term, one in summaries.items() if one.is_huge]
    return summaries | summaries_of(table, huge, by_level=True)
