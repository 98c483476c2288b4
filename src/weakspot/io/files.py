"""Read files of any known format into typed columns."""

import io
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import polars as pl

from weakspot.errors import DataError
from weakspot.io import workbooks
from weakspot.io.delimited import read_delimited
from weakspot.io.frames import (
    check_names,
    check_schema,
    distinct_columns,
    is_index_name,
    plain_columns,
)
from weakspot.io.json_records import is_json, read_records
from weakspot.io.layout import columns_among
from weakspot.io.limits import MAX_DECIMAL_DIGITS, check_columns, check_span
from weakspot.io.origin import Origin, origin_of
from weakspot.io.sources import STANDARD_INPUT, content_of, paths_of, table_text
from weakspot.options.reading import ReadOptions
from weakspot.progress import stage
from weakspot.wording import counted, listed

FILE_COLUMN = "file"
_TYPED_READERS: dict[bytes, tuple[Any, Any]] = {
    b"PAR1": (pl.read_parquet_schema, pl.read_parquet),
    b"ARROW1": (pl.read_ipc_schema, pl.read_ipc),
    b"\xff\xff\xff\xff": (
        lambda data: pl.read_ipc_stream(data, n_rows=0).schema,
        pl.read_ipc_stream,
    ),
}


@dataclass(frozen=True)
class Part:
    columns: list[pl.Series]
    original: list[pl.Series]
    """As the file has them, to be saved again."""
    is_typed: bool = False
    """Whether text in it is meant as text."""
    separator: str | None = None
    origin: Origin | None = None
    """Set where `columns` are no longer as they were stored."""
    files: pl.Series | None = None
    """Each row's file, where there are several."""

    @property
    def texts(self) -> list[pl.Series]:
        return [column for column in self.columns if column.dtype == pl.String]


def read_files(source: str, reading: ReadOptions, notes: list[str]) -> Part:
    """The columns of a file, or of all that match a pattern, before any type is inferred."""
    paths = paths_of(source)
    parts = []
    with stage("Reading", len(paths) if len(paths) > 1 else None) as progress:
        for path in paths:
            parts.append(read_file(path, reading, notes))
            progress.advance(len(paths) > 1)
        columns = parts[0].columns if len(parts) == 1 else _stacked(parts, source, notes)
    original = parts[0].original if len(parts) == 1 else columns
    origin = reduce(add, (part.origin or origin_of(part.columns) for part in parts))
    files = None
    if len(paths) > 1:
        heights = [len(part.columns[0]) if part.columns else 0 for part in parts]
        files = pl.Series(FILE_COLUMN, distinct_names(paths)).gather(
            np.repeat(np.arange(len(paths)), heights)
        )
    is_typed = all(part.is_typed for part in parts)
    return Part(columns, original, is_typed, parts[0].separator, origin, files)


def distinct_names(paths: Sequence[str]) -> list[str]:
    """The files' names; or where those repeat, the parts of their paths that differ."""
    names = list(map(display_name, paths))
    if len(set(names)) == len(names):
        return names
    parts = [re.split(r"[/\\]", os.path.abspath(os.path.expanduser(path))) for path in paths]
    first = next((at for at, own in enumerate(zip(*parts, strict=False)) if len(set(own)) > 1), 0)
    last = -1 if len(set(names)) == 1 and min(map(len, parts)) > first + 1 else None
    return ["/".join(map(display_name, own[first:last])) for own in parts]


def display_name(path: str) -> str:
    """Without the folder, since it ends up in reports."""
    name = "standard input" if path == STANDARD_INPUT else re.split(r"[/\\]", path)[-1]
    return name.encode(errors="replace").decode()


def read_file(path: str, reading: ReadOptions, notes: list[str]) -> Part:
    name = display_name(path)
    content = content_of(path, name)
    for signature, (read_schema, reader) in _TYPED_READERS.items():
        if content.startswith(signature) and (b"\0" in content[:4096]):
            try:
                check_stored(read_schema(io.BytesIO(content)), name, reading)
                frame = reader(io.BytesIO(content))
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
                reason = str(error).partition("\n")[0]
                raise DataError(
                    f"{name} is a damaged Parquet or Arrow file ({reason}). Export it again."
                ) from error
            columns = plain_columns(frame, name, notes, reading.named)
            stored, origin = frame.get_columns(), origin_of(frame, reading.named)
            return Part(_named(columns, name, notes), stored, is_typed=True, origin=origin)
    if content.startswith(workbooks.SIGNATURES):
        cells = workbooks.read_workbook(content, name, reading, notes)
    else:
        content = table_text(content, name, notes, reading.encoding)
        if is_json(content, name):
            columns = plain_columns(
                records := list(read_records(content, name, notes)), name, notes
            )
            return Part(_named(columns, name, notes), columns, origin=origin_of(records))
        cells = read_delimited(content, name, notes)
    columns = [
        column.alias(pl.Series([column.name]).str.normalize("NFC")[0])
        if not column.name.isascii()
        else column
        for column in columns_among(cells, name, reading, notes)
    ]
    return Part(_named(columns, name, notes), columns, separator=cells.separator)


def check_stored(schema: Mapping[str, pl.DataType], name: str, reading: ReadOptions) -> None:
    """Refuse a Parquet or Arrow file by its schema, before any row is loaded."""
    check_schema(schema, name, reading.named)
    for column, dtype in schema.items():
        if isinstance(dtype, pl.Decimal) and (dtype.precision or 0) > MAX_DECIMAL_DIGITS:
            raise DataError(
                f"{column!r} in {name} has decimals of {dtype.precision} digits, but the limit in "
                f"a file is {MAX_DECIMAL_DIGITS}. Export it as floats or text, or in Python read "
                "the file with pyarrow and pass that table."
            )


def _named(columns: list[pl.Series], name: str, notes: list[str]) -> list[pl.Series]:
    """Without a saved index or nameless empty columns, and with a name for the rest."""
    check_columns(len(columns), name)
    check_names(column.name for column in columns)
    kept: list[pl.Series] = []
    for position, column in enumerate(columns, 1):
        if not column.name and _is_blank(column):
            continue
        is_index = is_index_name(column.name) or (not column.name and not kept)
        if is_index and _numbers_rows(column):
            notes.append(f"Left out the unnamed index column of {name}.")
        else:
            kept.append(column.alias(column.name or f"column_{position}"))
    return kept


def _is_blank(column: pl.Series) -> bool:
    is_text = column.dtype == pl.String
    return not (column.str.strip_chars().ne("").any() if is_text else column.count())


def _numbers_rows(column: pl.Series) -> bool:
    if column.dtype.is_nested() or column.has_nulls():
        return False
    is_whole = not column.cast(pl.String).cast(pl.Int64, strict=False).has_nulls()
    return is_whole or column.n_unique() == len(column)


def _stacked(parts: list[Part], source: str, notes: list[str]) -> list[pl.Series]:
    name = display_name(source)
    frames = [pl.DataFrame(distinct_columns(part.columns, name, notes)) for part in parts]
    names = {column for frame in frames for column in frame.columns}
    rows, cells = (
        sum(frame.height for frame in frames),
        sum(one.height * one.width for one in frames),
    )
    check_span(rows, len(names), name, stored=cells)
    # A column that is empty in one file has no say in its type.
    filled = {column.name for frame in frames for column in frame if column.count()}
    frames = [
        pl.DataFrame(
            [
                pl.Series(c.name, [None] * len(c)) if c.name in filled and not c.count() else c
                for c in frame
            ]
        )
        for frame in frames
    ]
    try:
        stacked = pl.concat(frames, how="diagonal_relaxed", rechunk=True)
    except pl.exceptions.PolarsError as error:
        reason = str(error).partition("\n")[0]
        raise DataError(
            f"The files that match {source} cannot be combined into one table ({reason}). Narrow "
            "the pattern."
        ) from error
    notes += notes_on_files([frame.columns for frame in frames], source)
    return stacked.get_columns()


def notes_on_files(columns: list[list[str]], source: str) -> list[str]:
    """On the files that a pattern matches, given the names of each one's columns."""
    name = display_name(source)
    notes = [f"weakspot read {counted(len(columns), 'file')} matching {name}, in order of name."]
    every = dict.fromkeys(column for one in columns for column in one)
    check_columns(len(every), name)
    shared = set(every).intersection(*columns)
    if not shared:
        raise DataError(f"The files that match {source} share no column. Narrow the pattern.")
    if partial := [column for column in every if column not in shared]:
        notes.append(
            f"Warning: some of the files lack {listed(partial)}, so those values are missing in "
            "their rows."
        )
    return notes
