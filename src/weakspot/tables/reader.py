"""The one reader that every verb uses."""

import gzip
import os
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from weakspot.errors import DataError
from weakspot.tables.delimited import read_delimited
from weakspot.tables.frames import columns_of, plain
from weakspot.tables.table import Table
from weakspot.wording import listed

Data: TypeAlias = Any
"""A path, or a pandas, Polars or Arrow table."""


def read_table(data: Data) -> Table:
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        path = Path(data).expanduser()
        return _assemble(_read_file(path), path.name)
    return _assemble(columns_of(data), "the table")


def _read_file(path: Path) -> list[pl.Series]:
    try:
        content = path.read_bytes()
        if content.startswith(b"\x1f\x8b"):
            content = gzip.decompress(content)
    except (OSError, EOFError) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"Cannot read {path}: {reason}. Check the path.") from error
    if not content.strip():
        raise DataError(f"{path} is empty. Pass a table with a header and one row for each case.")
    if not content.startswith(b"PAR1"):
        return read_delimited(content, str(path))
    try:
        return pl.read_parquet(content).get_columns()
    except pl.exceptions.PolarsError as error:
        raise DataError(f"{path} is a damaged Parquet file ({error}). Export it again.") from error


def _assemble(columns: list[pl.Series], name: str) -> Table:
    by_name: dict[str, pl.Series] = {}
    repeated = []
    for column in map(plain, columns):
        first = by_name.setdefault(column.name, column)
        if first is column:
            continue
        if not first.equals(column):
            raise DataError(
                f"{name} has two different columns named {column.name!r}. Rename one of them."
            )
        repeated.append(column.name)
    if len({len(column) for column in by_name.values()}) > 1:
        raise DataError(f"The columns of {name} differ in length. Give each one value a row.")
    frame = pl.DataFrame(by_name)
    if frame.is_empty():
        raise DataError(f"There are no rows in {name}. Pass a table with one row for each case.")
    notes = [f"Merged repeated columns whose values agree: {listed(repeated)}."] if repeated else []
    return Table(frame, name, tuple(notes))
