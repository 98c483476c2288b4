"""Sum the errors by the values of columns, in a form of bounded size.

Values are sampled, not rows, so that a value in the sample comes with all of its rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import Floats, Mask, Positions
from weakspot.compiled import in_threads, kernel, readonly, thread_count
from weakspot.io.dates import from_parts
from weakspot.io.fingerprint import keys_up_to, row_keys, words_of
from weakspot.io.table import Table, kind_of
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.dependence.names import parts_of_a_date, says_id, says_numbering, says_time
from weakspot.outcomes.losses import Losses, Scored
from weakspot.outcomes.outcomes import NumberOutcomes, Outcomes
from weakspot.stats.overdispersion import GroupSums

Keys = NDArray[np.uint64]

FEWEST_VALUES = 20
_MOST_VALUES = 4000
_MOST_TIMES = 32_000
_MOST_COLUMNS = 64
_MOST_COLUMNS_OF_FRACTIONS = 6
_MOST_COMPARED = 32
_LETTERS = 40


@dataclass(frozen=True)
class ValueSample:
    """The values with the least hashes, in that order."""

    most: int
    hashes: Keys
    values: pl.Series
    sums: Floats
    """By value and kind of error: the rows, and the sums of the errors and of their squares."""
    ends: Keys
    """By value, the least and the greatest key of its rows. Those two rows stand for the others."""
    cells: NDArray[np.uint16]
    """By value, for each of the two rows, a short hash of its cell in each compared column."""
    thinned_to: float = 1.0
    """The share of the column's values that were there to be sampled."""

    def at(self, places: Positions) -> "ValueSample":
        parts = self.sums[places], self.ends[places], self.cells[places], self.thinned_to
        return ValueSample(self.most, self.hashes[places], self.values[places], *parts)

    def in_order(self) -> "ValueSample":
        order = pl.DataFrame({"value": self.values}).select(
            pl.arg_sort_by("value", maintain_order=True)
        )
        return self.at(order.to_series().to_numpy().astype(np.intp))

    @property
    def rows(self) -> Floats:
        return self.sums[:, 0, 0]

    @property
    def has_repeats(self) -> bool:
        return bool((self.rows > 1).any())

    @property
    def errors(self) -> list[GroupSums]:
        """Of each kind."""
        return [GroupSums(*one) for one in self.sums.transpose(1, 2, 0)]

    @property
    def share(self) -> float:
        """About what share of the column's values are in the sample."""
        own = 1.0 if len(self.hashes) < self.most else float(self.hashes.max()) / 2.0**64
        return own * self.thinned_to


@dataclass(frozen=True)
class DependenceSample:
    """Of the rows whose error is known."""

    rows: int
    cases: ValueSample
    """By all inputs at once. If there are clusters, `ends` holds their keys and not the rows'."""
    columns: dict[str, ValueSample]
    table_rows: int | None = None
    """Where `rows` are a sample."""

    @classmethod
    def of_rows(cls, rows: Scored) -> "DependenceSample":
        return cls.of(rows.dataset, errors_of(rows.all_losses), rows.keys)

    @classmethod
    def of(cls, dataset: Dataset, errors: Sequence[Floats], keys: Keys) -> "DependenceSample":
        """The first errors are NaN where they are unknown. `keys` are those of the table's rows."""
        table, is_known = dataset.table, np.isfinite(errors[0])
        stacked = np.asarray(errors[0], np.float64)[None] if len(errors) == 1 else errors
        rows = _Rows(table, readonly(np.ascontiguousarray(stacked, np.float64)), keys, is_known)
        sampled = [one for one in _sampled_columns(dataset) if _may_have_many_values(one, table)]
        names, threads = [one.name for one in sampled], thread_count(len(sampled) * len(keys))
        jobs = [partial(_of_cases, rows, dataset), *(partial(_of_column, rows, c) for c in sampled)]
        found = in_threads(call, jobs, threads)
        whole, *columns = _with_cells(found, dataset)
        return cls(int(is_known.sum()), whole, dict(zip(names, columns, strict=True)))


def errors_of(all_losses: Sequence[Losses]) -> list[Floats]:
    """With a baseline, what is tested is the difference between the two losses."""
    own, *others = all_losses
    return [own.values - others[0].values] if others else errors_in(own.outcomes, own)


def errors_in(outcomes: Outcomes | None, losses: Losses | None) -> list[Floats]:
    """Whatever the metric: the size of each row's error and, if it has one, the signed residual."""
    if outcomes is None:
        return [] if losses is None else [losses.values]
    if isinstance(outcomes, NumberOutcomes):
        with np.errstate(invalid="ignore", over="ignore"):
            return [np.abs(residuals := outcomes.truth - outcomes.predicted), residuals]
    errors = [np.where(outcomes.known, outcomes.truth != outcomes.predicted, np.nan)]
    if outcomes.probabilities is not None and outcomes.probabilities.shape[1] == 2:
        errors.append(np.nan_to_num((outcomes.truth == 1) - outcomes.probabilities[:, 1]))
    return errors


def input_columns(dataset: Dataset) -> list[str]:
    """Those that describe a case. A row number would hide every copy."""
    return [name for name in _plain_columns(dataset) if not says_numbering(name)]


def compared_columns(dataset: Dataset) -> list[str]:
    return input_columns(dataset)[:_MOST_COMPARED]


def is_time(column: pl.Series) -> bool:
    kind = kind_of(column.dtype)
    return kind == "date" or (kind == "number" and says_time(column.name))


def _plain_columns(dataset: Dataset) -> list[str]:
    schema = dataset.table.frame.schema
    plain = (name for name, dtype in schema.items() if kind_of(dtype) != "other")
    return sorted(name for name in plain if name not in dataset.role_columns)


def _sampled_columns(dataset: Dataset) -> list[pl.Series]:
    frame, own = dataset.table.frame, dataset.roles.id
    plain = [name for name in _plain_columns(dataset) if frame[name].dtype != pl.Boolean]
    first = [own] if own in frame.columns and kind_of(frame[own].dtype) != "other" else []
    first += [name for name in plain if is_time(frame[name]) or says_id(name)]
    fractions = [name for name in plain if frame[name].dtype.is_float()]
    whole = [name for name in plain if not frame[name].dtype.is_float()]
    ordered = dict.fromkeys([*first, *fractions[:_MOST_COLUMNS_OF_FRACTIONS], *whole])
    outputs = [one for one in (*dataset.scores[:1], dataset.prediction) if one is not None]
    # Where the inputs are coarse or absent, only the model's numbers tell the cases apart.
    is_unpacked = isinstance(dataset.roles.score, str) and len(dataset.scores) > 1
    numbers = [one for one in outputs if is_unpacked or one.name in dataset.role_columns]
    numbers = [one for one in numbers if one.dtype.is_float() and one.name not in ordered]
    found = [*(frame[name] for name in list(ordered)[:_MOST_COLUMNS]), *numbers[:1]]
    if (parts := parts_of_a_date(plain)) and (joint := "-".join(parts)) not in frame:
        found.append(from_parts(*(frame[name] for name in parts)).alias(joint))
    return found


def _may_have_many_values(column: pl.Series, table: Table) -> bool:
    """A short cut: a column whose rows nearly all hold a few values is no id."""
    if len(column) <= _MOST_VALUES or is_time(column) or column.null_count():
        return True
    if column.dtype == pl.String and len(table.levels(column.name).distinct) <= FEWEST_VALUES // 2:
        return False
    some = column[np.random.default_rng(0).integers(len(column), size=_MOST_VALUES)]
    return some.n_unique() > FEWEST_VALUES // 2


@dataclass(frozen=True)
class _Rows:
    table: Table
    errors: Floats
    keys: Keys
    is_known: Mask

    def summed(
        self, words: Keys, seed: int | str, column: pl.Series | None, kept: Mask, most: int
    ) -> tuple[ValueSample, Positions]:
        """The sample without its cells, and the two rows of each value."""
        share = 1.5 * most / max(len(words), 1)
        while True:
            rows, hashes = keys_up_to(words, seed, share)
            if not (is_kept := kept[rows]).all():
                rows, hashes = rows[is_kept], hashes[is_kept]
            distinct = np.sort(pl.Series(hashes).unique().to_numpy())[:most]
            if len(distinct) == most or share >= 1:
                break
            share *= 2 * most / max(len(distinct), 1)
        sums = np.zeros((len(distinct), len(self.errors), 3))
        pairs = np.full((len(distinct), 2), -1, np.intp)
        _add_up(distinct, rows, hashes, readonly(self.keys), self.errors, sums, pairs)
        values = pl.Series(distinct) if column is None else column[pairs[:, 0]]
        values = values.str.head(_LETTERS) if values.dtype == pl.String else values
        no_cells = np.empty((len(distinct), 2, 0), np.uint16)
        return ValueSample(most, distinct, values, sums, self.keys[pairs], no_cells), pairs


def _of_cases(rows: _Rows, dataset: Dataset) -> tuple[ValueSample, Positions]:
    table = rows.table
    others = set(table.frame.columns) - set(input_columns(dataset)) - table.added
    np.subtract(rows.keys, cases := row_keys(table, others), out=cases)
    if (cluster := dataset.cluster) is not None:
        rows = replace(rows, keys=row_keys(Table(cluster.to_frame())))
    return rows.summed(cases, 0, None, rows.is_known, _MOST_VALUES)


def _of_column(rows: _Rows, column: pl.Series) -> tuple[ValueSample, Positions]:
    seed: int | str = column.name
    if column.dtype.is_integer():  # Row keys pass through floats, which would merge long ids.
        words, seed = column.fill_null(0).cast(pl.UInt64, wrap_numerical=True).to_numpy(), 0
    else:  # Texts are always the table's own, and it keeps their levels.
        table = rows.table if column.dtype == pl.String else Table(column.to_frame())
        words = words_of(table, column.name)
    kept = rows.is_known & column.is_not_null().to_numpy() if column.null_count() else rows.is_known
    return rows.summed(words, seed, column, kept, _MOST_TIMES if is_time(column) else _MOST_VALUES)


def _with_cells(
    found: Sequence[tuple[ValueSample, Positions]], dataset: Dataset
) -> list[ValueSample]:
    """Cells are compared between rows of one value."""
    samples, frame = [one for one, _ in found], dataset.table.frame
    wanted = {
        at: pairs
        for at, (one, pairs) in enumerate(found)
        if not is_time(one.values) and one.has_repeats
    }
    if not wanted:
        return samples
    rows, compared = np.unique(np.concatenate([*wanted.values()])), compared_columns(dataset)
    some = Table(pl.DataFrame([frame[name][rows] for name in compared]))
    cells = np.empty((len(rows), len(compared)), np.uint16)
    for at, name in enumerate(compared):
        cells[:, at] = row_keys(some, [name])
    for at, pairs in wanted.items():
        samples[at] = replace(samples[at], cells=cells[rows.searchsorted(pairs)])
    return samples


@kernel
def _add_up(
    distinct: Keys,
    rows: Positions,
    hashes: Keys,
    keys: Keys,
    errors: Floats,
    sums: Floats,
    pairs: Positions,
) -> None:
    last = np.uint64((1 << 17) - 1)
    slots = np.full(1 << 17, -1, np.int32)
    for place in range(len(distinct)):
        slot = distinct[place] & last
        while slots[slot] >= 0:
            slot = (slot + np.uint64(1)) & last
        slots[slot] = place
    for at in range(len(rows)):
        row, slot = rows[at], hashes[at] & last
        while slots[slot] >= 0 and distinct[slots[slot]] != hashes[at]:
            slot = (slot + np.uint64(1)) & last
        place = slots[slot]
        if place < 0:
            continue
        for kind in range(len(errors)):
            error = errors[kind, row]
            sums[place, kind, 0] += 1
            # Square roots keep a long tail from drowning the other rows.
            sums[place, kind, 1] += np.copysign(np.sqrt(abs(error)), error)
            sums[place, kind, 2] += abs(error)
        if pairs[place, 0] < 0 or keys[row] < keys[pairs[place, 0]]:
            pairs[place, 0] = row
        if pairs[place, 1] < 0 or keys[row] > keys[pairs[place, 1]]:
            pairs[place, 1] = row
