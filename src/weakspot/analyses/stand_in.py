"""A few rows that stand in for a table that is read in batches.

Roles, classes and the kind of task are inferred from what a whole column holds. These rows show
each such trait of the outcome columns, so a batch that is scored behind them is scored as the whole
table would be.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from weakspot.engines.batches import Batches
from weakspot.errors import DataError
from weakspot.metrics.label_totals import label_totals
from weakspot.metrics.outcomes import has_fractions
from weakspot.tables.recognition import may_have_a_role
from weakspot.tables.roles import Dataset, Roles, load_dataset
from weakspot.tables.table import Table

MOST_CLASSES = 10_000
_FRACTIONS_KEPT = 64
_MOST_NOTES = 20


class _WholeTotals:
    """A pass over the table, made only if a guess needs it. Executors get just its result."""

    def __init__(self, count: Callable[[], pl.DataFrame]) -> None:
        self._count: Callable[[], pl.DataFrame] | None = count
        self._totals: pl.DataFrame | None = None

    def __call__(self) -> pl.DataFrame:
        if self._totals is None:
            assert self._count is not None
            self._totals = self._count()
        return self._totals

    def __getstate__(self) -> dict[str, object]:
        return {"_count": None, "_totals": self._totals}


@dataclass(frozen=True)
class StandIn:
    dataset: Dataset
    """It has every column, but values only in those that may have a role."""

    @classmethod
    def of(cls, tables: Batches[Table], roles: Roles, also: Sequence[str]) -> "StandIn":
        wanted = roles.columns.union(also)
        found = tables.total(partial(_Witnesses.of, wanted), "Looking at the outcomes")
        frame = pl.concat([pl.DataFrame(schema=found.schema), found.rows], how="diagonal_relaxed")
        notes = tuple(sorted(found.notes)[:_MOST_NOTES])
        plain = cls(load_dataset(Table(frame, found.name, notes), roles))

        def count() -> pl.DataFrame:
            return tables.total(plain._label_totals, "Counting the classes").frame

        return cls(replace(plain.dataset, label_totals=_WholeTotals(count)))

    def dataset_of(self, table: Table) -> Dataset:
        return load_dataset(table, self.dataset.roles, recognise_roles=False)

    def before(self, table: Table) -> Dataset:
        """The outcomes of the stand-in, followed by those of the batch."""
        own, roles = self.dataset.table.frame, self.dataset.roles
        only = pl.selectors.by_name([name for name in own.columns if name in roles.columns])
        frame = pl.concat([own.select(only), table.frame.select(only)], how="vertical_relaxed")
        bare = replace(roles, features=None, ignore=None, types=None)
        dataset = load_dataset(Table(frame, table.name), bare, recognise_roles=False)
        return replace(dataset, label_totals=self.dataset.label_totals)

    def _label_totals(self, table: Table) -> "_Totals":
        dataset = self.dataset_of(table)
        assert dataset.label is not None
        return _Totals(label_totals(dataset.label, dataset.prediction, dataset.scores))


def check_classes(names_of_classes: Sequence[str]) -> None:
    if len(names_of_classes) > MOST_CLASSES:
        raise DataError(
            f"There are over {MOST_CLASSES:,} classes, which is the limit outside the engine "
            "memory. Add a column that is 1 where the prediction is wrong, and pass it as `loss`."
        )


@dataclass(frozen=True)
class _Totals:
    frame: pl.DataFrame

    def __add__(self, other: "_Totals") -> "_Totals":
        return _Totals(pl.concat([self.frame, other.frame]).group_by("label").sum())


@dataclass(frozen=True)
class _Witnesses:
    name: str
    schema: pl.Schema
    rows: pl.DataFrame
    notes: frozenset[str]

    @classmethod
    def of(cls, wanted: frozenset[str], table: Table) -> "_Witnesses":
        frame = table.frame
        kept = [
            name
            for name, dtype in frame.schema.items()
            if (name in wanted or may_have_a_role(name)) and not dtype.is_nested()
        ]
        rows = _witnesses(frame.select(pl.selectors.by_name(kept or frame.columns[:1])))
        return cls(table.name, frame.schema, rows, frozenset(table.notes))

    def __add__(self, other: "_Witnesses") -> "_Witnesses":
        empty = [pl.DataFrame(schema=one.schema) for one in (self, other)]
        rows = _witnesses(pl.concat([self.rows, other.rows], how="vertical_relaxed"))
        schema = pl.concat(empty, how="vertical_relaxed").schema
        return _Witnesses(self.name, schema, rows, self.notes | other.notes)


def _witnesses(frame: pl.DataFrame) -> pl.DataFrame:
    """For each telling value of each column, one row that has it, and as few gaps as can be."""
    gaps = frame.select(pl.sum_horizontal(pl.all().is_null())).to_series().alias("gaps")
    positions = [pl.Series("row", [gaps.arg_min()], pl.UInt32)]
    for column in frame:
        if not column.dtype.is_nested():
            rows = pl.DataFrame([column.alias("value"), gaps]).with_row_index("row")
            rows = rows.filter(pl.col("value").is_in(_telling(column).implode()))
            best = rows.group_by("value").agg(pl.col("row").get(pl.col("gaps").arg_min()))
            positions.append(best["row"])
    return frame[pl.concat(positions).unique().sort()]


def _telling(column: pl.Series) -> pl.Series:
    """Every class; or of a measure some values, its extremes, and one with a fraction."""
    distinct = column.drop_nulls().unique()
    if not has_fractions(distinct):
        return pl.concat([distinct.bottom_k(MOST_CLASSES + 1), distinct.top_k(2)])
    fraction = distinct.filter(distinct != distinct.round()).bottom_k(1)
    return pl.concat([distinct.bottom_k(_FRACTIONS_KEPT), distinct.top_k(2), fraction])
