"""Choose the engine, and open the data in it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from weakspot.engines.polars_table import PolarsTable
from weakspot.engines.table import Engine, EngineTable
from weakspot.errors import DataError, OptionError
from weakspot.io.files import display_name
from weakspot.io.frames import check_schema, columns_of, polars_errors
from weakspot.io.limits import check_columns
from weakspot.io.origin import Dialect, Origin
from weakspot.io.reader import read_table
from weakspot.io.remote import MOST_CELLS_IN_MEMORY, TITLES, engine_errors, fetched, remote_kind
from weakspot.io.table import Table
from weakspot.io.temporary import temporary_folder
from weakspot.options.reading import ReadOptions
from weakspot.options.values import Data


class Opened(NamedTuple):
    table: EngineTable
    notes: tuple[str, ...] = ()
    origin: Origin = Origin()
    """How the source holds the columns, if `table` has them as they were read from it."""
    is_read: bool = False
    """Whether all its rows were in memory, so that `notes` has all that reading can say."""

    @classmethod
    def in_memory(cls, table: Table) -> "Opened":
        frame = table.frame.lazy()
        return cls(PolarsTable(frame, table.name), table.notes, table.origin, is_read=True)


def chosen_engine(data: Data, engine: Any, needs_memory: bool) -> Engine:
    kind = remote_kind(data)
    if engine == "spark" and kind != "spark":
        raise OptionError(
            "The engine spark needs a Spark DataFrame. In Python, pass one, such as "
            "spark.read.parquet(path); for local files, use the engine stream."
        )
    if engine == "stream" and kind:
        raise OptionError(
            f"The engine stream cannot read {TITLES[kind]}. Leave out the engine option."
        )
    if engine is None and kind is None:
        return "stream" if not needs_memory and _is_large(data) else "memory"
    return "memory" if engine == "memory" else kind or "stream"


def dialect_of(data: Data) -> Dialect:
    """The SQL in which reports show rules. It follows the source, whichever engine reads it."""
    if isinstance(data, Table):
        return data.origin.dialect
    if (kind := remote_kind(data)) == "ibis":
        from weakspot.engines.sql_tables import ibis_dialect

        return ibis_dialect(data)
    return "spark" if kind == "spark" else "duckdb"


def in_memory(data: Data, reading: ReadOptions | None = None) -> Data:
    """All rows of a table in another engine, however many they are."""
    if (kind := remote_kind(data)) is None:
        return data
    _check_remote(data, reading or ReadOptions())
    return fetched(data, kind)


@contextmanager
def opened(data: Data, reading: ReadOptions) -> Iterator[Opened]:
    """Files that were staged are removed at the end."""
    if kind := remote_kind(data):
        from weakspot.engines.sql_tables import TABLES

        _check_remote(data, reading)
        if repeated := sorted({name for name in data.columns if data.columns.count(name) > 1}):
            raise DataError(f"Two columns of {TITLES[kind]} are named {repeated[0]!r}. Rename one.")
        with engine_errors(TITLES[kind]):
            table = TABLES[kind](data, "the table")
        yield Opened(table)
    elif isinstance(data, pl.LazyFrame):
        with polars_errors("the table"):
            check_schema(data.collect_schema(), "the table", reading.named)
        yield Opened(PolarsTable(data, "the table"))
    elif not _can_be_streamed(data):
        yield Opened.in_memory(read_table(data, reading))
    else:
        with temporary_folder() as folder:
            yield _staged(os.fsdecode(data), reading, folder)


def _staged(source: str, reading: ReadOptions, folder: str) -> Opened:
    from weakspot.engines.file_scans import scans_of

    name, notes, origins = display_name(source), list[str](), list[Origin]()
    try:
        with polars_errors(name):
            scans = scans_of(source, reading, Path(folder), notes, origins)
    except OSError as error:
        if folder not in str(error) and "space" not in str(error):
            raise
        raise DataError(
            f"The engine stream could not write its temporary files ({error.strerror}). Set the "
            "environment variable TMPDIR to a folder with more room."
        ) from error
    return Opened(PolarsTable(pl.concat(scans), name), tuple(notes), sum(origins, Origin()))


def _check_remote(data: Any, reading: ReadOptions) -> None:
    """The limits on columns, before any row is read."""
    kind = remote_kind(data)
    assert kind is not None
    with engine_errors(name := TITLES[kind]):
        check_columns(len(data.columns), name)
        empty = columns_of(fetched(data.limit(0), kind))
    check_schema({column.name: column.dtype for column in empty}, name, reading.named)


def _can_be_streamed(data: Data) -> bool:
    return isinstance(data, str | os.PathLike | pl.LazyFrame)


def _is_large(data: Data) -> bool:
    from weakspot.engines.file_scans import rough_cells

    return _can_be_streamed(data) and rough_cells(data) > MOST_CELLS_IN_MEMORY
