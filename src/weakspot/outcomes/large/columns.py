"""Read further rows of a large table as its sample was read: here, or by an expression."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import narwhals as nw
import polars as pl

from weakspot.engines.table import EngineTable
from weakspot.errors import DataError
from weakspot.io.missing import GAPS
from weakspot.io.origin import Origin
from weakspot.io.quantities import Quantity, candidates, converted, planned, unit_counts
from weakspot.io.reader import read_batch
from weakspot.io.table import Table
from weakspot.options.reading import ReadOptions


@dataclass(frozen=True)
class SampleReader:
    stored: pl.Schema
    """As the engine holds the columns."""
    schema: pl.Schema
    origin: Origin
    """Like `schema`, of the sample as it was read."""
    units: dict[str, Quantity]
    name: str
    reading: ReadOptions

    @classmethod
    def fit(
        cls, rows: pl.DataFrame, name: str, reading: ReadOptions
    ) -> tuple["SampleReader", Table]:
        table, notes = read_batch(rows, name, reading), list[str]()
        units = planned(unit_counts(candidates(table.frame, reading), table), reading, notes)
        table = converted(units, reading, replace(table, notes=(*table.notes, *notes)))
        return cls(rows.schema, table.frame.schema, table.origin, units, name, reading), table

    def read(self, rows: pl.DataFrame) -> Table:
        table = converted(self.units, self.reading, read_batch(rows, self.name, self.reading))
        others = (one for one in table.frame if one.dtype != self.schema[one.name])
        typed = (_in_type(self.schema[one.name], one) for one in others)
        return replace(table, frame=table.frame.with_columns(typed))

    def path_of(self, name: str) -> tuple[str, ...]:
        return self.origin.columns[name].path

    @cached_property
    def _stored_types(self) -> dict[str, pl.DataType]:
        def type_of(path: tuple[str, ...]) -> pl.DataType:
            dtype: Any = self.stored[path[0]]
            for field in path[1:]:
                dtype = dtype.to_schema()[field]
            return dtype  # type: ignore[no-any-return]

        return {name: type_of(one.path) for name, one in self.origin.columns.items()}

    def stored_type(self, name: str) -> pl.DataType:
        return self._stored_types[name]


def engine_column(table: EngineTable, reader: SampleReader, name: str) -> nw.Expr | None:
    """None if reading changes its values in a way that only weakspot can repeat."""
    own, stored, read = reader.origin.columns[name], reader.stored_type(name), reader.schema[name]
    values = nw.col(table.aliases[own.path[0]])
    for field in own.path[1:]:
        values = values.struct.field(field)
    if stored.is_integer() and read == pl.String:
        return values.cast(nw.String)
    if own.is_converted or stored in (pl.Object, pl.Null, pl.Time) or read == pl.Int128:
        return None
    if read.is_float():
        values = values.cast(nw.Float64)
        return values.fill_nan(None) if stored.is_float() else values
    if read == pl.String:  # It may be stored as a category, or as a UUID.
        return values.cast(nw.String)
    if isinstance(stored, pl.Datetime):
        return table.on_the_clock(values) if stored.time_zone else values
    if stored.is_decimal():
        return values.cast(nw.Int64)
    return values if stored == read else None


def _in_type(dtype: pl.DataType, column: pl.Series) -> pl.Series:
    """A batch keeps a column as text, against `types`, only if it has no value there."""
    if column.dtype != pl.String:
        is_widened = dtype.is_integer() and column.dtype.is_numeric()
        return column if is_widened else column.cast(dtype)
    if not column.is_in(list(GAPS)).all():
        raise DataError(
            f"{column.name!r} holds text in some rows and {dtype} in others. Convert it to a "
            "single type."
        )
    return pl.Series(column.name, dtype=dtype).clear(len(column))
