"""The two tables side by side: binned alike, with models of which rows lie where."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit

from weakspot.arrays import Floats, Mask, Positions
from weakspot.io.fingerprint import reseeded
from weakspot.io.near_duplicate_levels import MOST_LEVELS, respellings
from weakspot.io.table import Table, kind_of
from weakspot.options.search import SearchOptions
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.leakage import find_leaks
from weakspot.records.base import Guarantee
from weakspot.rules.evaluate import evaluated
from weakspot.rules.grid import Axis, CategoryAxis, NumberAxis
from weakspot.rules.terms import ColumnSummaries
from weakspot.search.binning import bin_columns
from weakspot.search.bookkeeping import bookkeeping_columns, bookkeeping_warnings
from weakspot.search.two_tables.dependence import dependence_in
from weakspot.search.two_tables.losses import TableLosses
from weakspot.search.two_tables.stacking import StackedTables
from weakspot.stats.crossfit import FOLDS, Inputs, cross_fit
from weakspot.wording import listed, name_words

UNSEEN_RATIO = 10.0
"""Cases that are this many times as common in the target count as unlike the reference's."""
_MOST_CELLS_TO_FIT = 1_200_000
"""Rows times columns, of each table."""
_LEAST_ROWS_TO_FIT = 10_000
_MARKER_WORDS = (
    "batch created date datetime day dt epoch id index instant month period quarter row time "
    "timestamp ts week year yr"
)


@dataclass(frozen=True, kw_only=True)
class TablePair:
    dataset: Dataset
    scored: TableLosses
    is_target: Mask
    options: SearchOptions
    axes: tuple[Axis, ...]
    codes: list[NDArray[np.uint8]]
    summaries: ColumnSummaries
    seed: int
    guarantee: Guarantee = "approximate"

    def without(self, columns: Collection[str]) -> "TablePair":
        if not columns:
            return self
        kept = [at for at, axis in enumerate(self.axes) if axis.term.column not in columns]
        axes, codes = tuple(self.axes[at] for at in kept), [self.codes[at] for at in kept]
        return replace(self, axes=axes, codes=codes)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(axis.term.column for axis in self.axes))

    @cached_property
    def bookkeeping(self) -> tuple[str, ...]:
        return bookkeeping_columns(self.columns, self.summaries, tables=2)

    @cached_property
    def measured(self) -> tuple[Mask, Mask]:
        """The rows of the reference, and of the target, that the metric counts."""
        return self.scored.counted & ~self.is_target, self.scored.counted & self.is_target

    @cached_property
    def labelled(self) -> tuple[Mask, Mask]:
        """The rows of each whose outcome is known. Recall, say, counts only some of them."""
        return self.scored.labelled & ~self.is_target, self.scored.labelled & self.is_target

    @cached_property
    def usual_loss(self) -> float:
        """The reference's mean loss; or, for losses that can be negative, their spread."""
        scored, reference = self.scored, self.measured[0]
        centre = scored.mean_loss(reference).value if scored.values[reference].min() < 0 else 0
        return scored.mean(np.abs(scored.values - centre), reference).value

    @property
    def matters(self) -> float:
        """A move that costs less than this is harmless."""
        return self.options.min_gap or self.usual_loss / 10

    @cached_property
    def log_ratio(self) -> Floats:
        """For each row, the log of how many times as common its like are in the target."""
        return self._fit_log_ratio(~self.is_target, self.is_target)

    @cached_property
    def labelled_log_ratio(self) -> Floats:
        """The same among the rows whose outcome is known."""
        return self.log_ratio if self.scored.labelled.all() else self._fit_log_ratio(*self.labelled)

    @cached_property
    def reference_loss(self) -> Floats:
        """For each row, the mean loss of its like in the reference."""
        return self.expected(self.scored.values, self.measured[0])

    def expected(self, values: Floats, among: Mask) -> Floats:
        """For every row, the mean of the values of its like among some rows."""
        rows = self._sample(among)
        is_binary = bool(np.isin(values[rows], (0, 1)).all()) and bool(np.ptp(values[rows]))
        fitted = cross_fit(
            self._inputs, rows, values[rows], self._weights(rows), is_binary=is_binary
        )
        return np.asarray(expit(fitted)) if is_binary else fitted

    def _fit_log_ratio(self, reference: Mask, target: Mask) -> Floats:
        samples = self._sample(reference), self._sample(target)
        rows = np.concatenate(samples)
        marks = self.is_target[rows].astype(np.float64)
        odds = cross_fit(self._inputs, rows, marks, self._weights(*samples), is_binary=True)
        return np.asarray(odds - np.log(len(samples[1]) / len(samples[0])))

    def _weights(self, *samples: Positions) -> Floats | None:
        """With a mean of 1 in each sample."""
        if (weights := self.scored.weights) is None:
            return None
        return np.concatenate([weights[rows] / weights[rows].mean() for rows in samples])

    def _sample(self, among: Mask) -> Positions:
        rows = np.flatnonzero(among)
        most = max(_MOST_CELLS_TO_FIT // len(self.axes), _LEAST_ROWS_TO_FIT)
        if len(rows) <= most:
            return rows
        return np.sort(np.random.default_rng(self.seed).choice(rows, most, replace=False))

    @cached_property
    def _inputs(self) -> Inputs:
        frame, clusters = self.dataset.table.frame, self.scored.clusters
        if clusters is None:
            # Dealt in turn, so that copies of a row do not all land in one fold.
            places = np.where(self.is_target, self.is_target.cumsum(), (~self.is_target).cumsum())
        else:
            shuffled = reseeded(np.arange(clusters.max() + 1, dtype=np.uint64), self.seed)
            places = shuffled.argsort().argsort()[clusters]
        return Inputs(
            np.column_stack(self.codes),
            [axis.size for axis in self.axes],
            [_standardised(frame, a) if isinstance(a, NumberAxis) else None for a in self.axes],
            (places % FOLDS).astype(np.uint8),
        )


def pair_up(
    stack: StackedTables,
    scored: TableLosses,
    is_target: Mask,
    options: SearchOptions,
    seed: int,
    notes: list[str],
) -> TablePair:
    dataset = stack.dataset
    ids, guarantee = dependence_in(stack, scored.losses, options.required_columns, notes)
    leaks = find_leaks(dataset, scored.losses, stack.keys)
    notes += [leak.note for leak in leaks]
    dropped = {leak.column for leak in leaks if leak.is_dropped}.union(ids)
    features = [name for name in dataset.features if name not in dropped]
    if not dataset.features_were_named:
        frame = dataset.table.frame
        if markers := [name for name in features if _marks_the_table(frame[name], is_target)]:
            notes.append(
                f"Left out columns that only say which table a row is from: {listed(markers)}. "
                "To search them anyway, name them in the features option."
            )
            features = [name for name in features if name not in markers]
    binned = bin_columns(dataset.table, features, dataset.texts)
    notes += binned.notes
    notes += _respelt_levels(dataset.table, binned.axes, is_target)
    if not binned.axes:
        notes.append("Warning: the tables share no usable feature, so no subgroup can be compared.")
    pair = TablePair(
        dataset=dataset,
        scored=scored,
        is_target=is_target,
        options=options,
        axes=binned.axes,
        codes=binned.codes,
        summaries=binned.summaries,
        seed=seed,
        guarantee=guarantee,
    )
    notes += bookkeeping_warnings(pair.columns, pair.bookkeeping)
    return pair


def _respelt_levels(table: Table, axes: Sequence[Axis], is_target: Mask) -> Iterator[str]:
    by_level = (a.term.column for a in axes if isinstance(a, CategoryAxis) and not a.term.calls)
    for name in (name for name in by_level if table.frame[name].dtype == pl.String):
        levels = table.levels(name).values
        if len(levels) <= MOST_LEVELS and (alike := respellings(levels)):
            known = set(table.frame[name].filter(~is_target).unique())
            if mixed := [one for one in alike if known & set(one) and set(one) - known]:
                yield (
                    f"Warning: {name!r} has the categories {listed(mixed[0], 3)}, and the "
                    "reference lacks some of them. If they mean the same thing, spell them the "
                    "same way in both tables."
                )


def _marks_the_table(column: pl.Series, is_target: Mask) -> bool:
    """Whether it is a date, a serial number or a tag, and the tables all but never share a value.

    A real feature that the tables do not share must stay: it means that they cannot be compared.
    """
    kind = kind_of(column.dtype)
    step = len(column) // 100_000 + 1
    sample, sides = column.gather_every(step), is_target[::step]
    first, second = sample.filter(~sides).drop_nulls(), sample.filter(sides).drop_nulls()
    if kind == "other" or first.is_empty() or second.is_empty():
        return False
    if kind in ("number", "date"):
        shared = (
            second.is_between(first.min(), first.max()),
            first.is_between(second.min(), second.max()),
        )
    else:
        shared = second.is_in(first.implode()), first.is_in(second.implode())
    is_named = not set(_MARKER_WORDS.split()).isdisjoint(name_words(column.name)[-1:])
    if max(part.sum() / len(part) for part in shared) > (0.5 if kind == "date" else 0.05):
        return False
    distinct = first.n_unique()
    is_tag = distinct == 1 and (kind != "number" or second.n_unique() == 1)
    is_serial = distinct == len(first) > 20 and column.dtype.is_integer()
    return (
        kind == "date" or is_named or is_tag or is_serial or (kind == "category" and distinct > 50)
    )


def _standardised(frame: pl.DataFrame, axis: NumberAxis) -> NDArray[np.float32]:
    values = evaluated(frame, [axis.term])[0].to_physical().cast(pl.Float64)
    numbers = values.to_numpy()
    sample = numbers[:: len(numbers) // 100_000 + 1]
    sample = sample[np.abs(sample) < 1e150]
    if not len(sample):
        return np.zeros(len(numbers), np.float32)
    low, high = np.quantile(sample, [0.0005, 0.9995])
    sample = np.clip(sample, low, high)
    scaled = (np.clip(numbers, low, high) - sample.mean()) / (sample.std() or 1.0)
    return np.asarray(np.nan_to_num(np.clip(scaled, -5, 5)), np.float32)
