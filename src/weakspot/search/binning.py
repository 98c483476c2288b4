"""Turn each feature into axes of the grid, and each row into small integer codes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.compiled import in_threads, kernel, thread_count
from weakspot.progress import stage
from weakspot.rules.cuts import choose_cuts, shortest_moment, shortest_number
from weakspot.rules.evaluate import term_expression
from weakspot.rules.grid import Axis, CategoryAxis, NumberAxis
from weakspot.rules.tree import Term
from weakspot.tables.frames import is_index_name
from weakspot.tables.numbers import whole_if_possible
from weakspot.tables.table import Levels, Table, kind_of
from weakspot.wording import listed, name_words

MAX_LEVELS = 250
_FEWEST_ROWS_OF_A_LEVEL = 5
_ID_WORDS = {"id", "uuid", "guid", "index", "idx", "key"}
_EDGE_SLOTS = 128


@dataclass(frozen=True)
class Binned:
    axes: tuple[Axis, ...]
    codes: list[NDArray[np.uint8]]
    """For each axis, the bin of each row."""
    notes: tuple[str, ...]


class _UnusableError(Exception):
    """Carries what is wrong with the column, as the end of "Skipped columns that..."."""


def bin_columns(table: Table, features: Sequence[str], texts: Sequence[str] = ()) -> Binned:
    """The axes are in order of name, so that the order of columns changes no result."""
    terms = [term for name in features for term in _terms(name, table.frame.schema[name])]
    terms += [
        Term(name).through("length") if table.frame.schema[name] == pl.String else Term(name)
        for name in texts
    ]
    terms.sort(key=lambda term: term.column)

    def attempt(term: Term) -> tuple[Axis, NDArray[np.uint8]] | str:
        try:
            return _bin(table, term)
        except _UnusableError as reason:
            return str(reason)
        finally:
            progress.advance()

    with stage("Binning columns", len(terms)) as progress:
        outcomes = in_threads(attempt, terms, thread_count(len(terms) * table.frame.height))
    usable = [outcome for outcome in outcomes if not isinstance(outcome, str)]
    used = {axis.term.column for axis, _ in usable}
    skipped: dict[str, dict[str, str]] = {}
    for term, outcome in zip(terms, outcomes, strict=True):
        if isinstance(outcome, str) and term.column not in used:
            skipped.setdefault(outcome, {})[term.column] = outcome
            used.add(term.column)
    notes = [f"Skipped columns that {why}: {listed(names)}." for why, names in skipped.items()]
    pooled = [a.term.column for a, _ in usable if isinstance(a, CategoryAxis) and a.has_pooled]
    if pooled:
        notes.append(f"Pooled the rarest levels of {listed(pooled)}.")
    return Binned(tuple(axis for axis, _ in usable), [codes for _, codes in usable], tuple(notes))


def _terms(name: str, dtype: pl.DataType) -> Iterator[Term]:
    yield Term(name)
    if kind_of(dtype) == "date":
        yield from (Term(name).through(function) for function in ("dayname", "hour"))


def _bin(table: Table, term: Term) -> tuple[Axis, NDArray[np.uint8]]:
    column = table.frame[term.column]
    if term.calls:
        column = column.to_frame().select(term_expression(term)).to_series()
    kind = kind_of(column.dtype)
    if kind == "other":
        raise _UnusableError("hold neither numbers, categories nor dates")
    if not column.count():
        raise _UnusableError("are empty")
    if is_index_name(term.column):
        raise _UnusableError("look like ids or free text")
    column = whole_if_possible(column) if column.dtype == pl.Float64 else column
    is_huge = column.dtype.is_integer() and column.cast(pl.Float64).abs().ge(2.0**53).any()
    is_named_id = bool(_ID_WORDS.intersection(name_words(term.column)[-1:])) and not term.calls
    if kind in ("category", "flag") or is_huge or (is_named_id and _is_few_ids(column)):
        is_as_read = not term.calls and column.dtype == table.frame.schema[term.column]
        return _bin_levels(term, table.levels(term.column) if is_as_read else Levels.of(column))
    return _bin_numbers(term, column, is_named_id)


def _is_few_ids(column: pl.Series) -> bool:
    is_whole = column.dtype.is_integer() and name_words(column.name)[-1] == "id"
    return is_whole and column.n_unique() <= MAX_LEVELS


def _bin_levels(term: Term, levels: Levels) -> tuple[Axis, NDArray[np.uint8]]:
    *_, missing = counts = np.bincount(levels.index, minlength=len(levels.values) + 1)
    order = np.argsort(-counts[:-1], kind="stable")
    common = min(int((counts[:-1] >= _FEWEST_ROWS_OF_A_LEVEL).sum()), MAX_LEVELS)
    # A few rare levels are named too, since pooling them would shorten no rule.
    kept = order if len(order) <= common + 3 and len(order) <= MAX_LEVELS else order[:common]
    if counts[kept].sum() < 0.02 * counts[:-1].sum() and not missing:
        raise _UnusableError("look like ids or free text")
    axis = CategoryAxis(
        term, bool(missing), tuple(levels.values[i] for i in kept), len(kept) < len(order)
    )
    if axis.size < 2:
        raise _UnusableError("hold a single value")
    lookup = np.full(len(counts), len(kept), np.uint8)
    lookup[kept] = np.arange(len(kept))
    lookup[-1] = axis.known_bins
    return axis, lookup[levels.index]


def _bin_numbers(
    term: Term, column: pl.Series, is_named_id: bool
) -> tuple[Axis, NDArray[np.uint8]]:
    is_date = kind_of(column.dtype) == "date"
    if is_date:
        column = column.cast(pl.Datetime("us")).to_physical()
    # A float32 column is compared in float32, by Polars and DuckDB alike.
    numbers = column if column.dtype == pl.Float32 else column.cast(pl.Float64)
    values, ordered = numbers.to_numpy(), numbers.drop_nulls().sort().to_numpy()
    unit: Literal["integer", "real", "moment"]
    unit = "moment" if is_date else "integer" if column.dtype.is_integer() else "real"
    if unit == "integer" and not term.calls and _looks_like_id(term, ordered, is_named_id):
        raise _UnusableError("look like ids or free text")
    cuts = choose_cuts(ordered, shortest_moment if is_date else shortest_number)
    starts = [0, *(cut.below for cut in cuts), len(ordered)]
    firsts, lasts = ordered[starts[:-1]], ordered[np.array(starts[1:]) - 1]
    extremes = tuple(zip(_printed(firsts), _printed(lasts), strict=True))
    axis = NumberAxis(term, len(ordered) < len(values), tuple(cuts), extremes, unit)
    if axis.size < 2:
        raise _UnusableError("hold a single value")
    edges = np.full(_EDGE_SLOTS, np.nan)
    edges[: len(cuts)] = firsts[1:]
    codes = np.empty(len(values), np.uint8)
    readonly = np.asarray(values, np.float64).view()
    readonly.flags.writeable = False  # One array type, so one compilation.
    _assign_bins(readonly, edges, axis.known_bins, codes)
    return axis, codes


def _printed(values: NDArray[Any]) -> list[float]:
    return [float(str(value)) for value in values]


def _looks_like_id(term: Term, ordered: NDArray[Any], is_named_id: bool) -> bool:
    if is_named_id and name_words(term.column)[-1] == "id":
        return True
    is_distinct = len(ordered) > 20 and bool((ordered[1:] != ordered[:-1]).all())
    return is_distinct and is_named_id


@kernel
def _assign_bins(
    values: NDArray[np.float64], edges: NDArray[np.float64], missing: int, codes: NDArray[np.uint8]
) -> None:
    for row in range(len(values)):
        value = values[row]
        code = 0
        for step in (64, 32, 16, 8, 4, 2, 1):  # A binary search without branches.
            code += step * (value >= edges[code + step - 1])
        codes[row] = code if value == value else missing
