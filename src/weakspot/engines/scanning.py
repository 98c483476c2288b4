"""Turn files into Parquet or Arrow scans. Other files are read piece by piece and staged."""

import gzip
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from weakspot.errors import DataError, WeakspotError
from weakspot.progress import stage
from weakspot.tables.files import display_name
from weakspot.tables.reader import read_table
from weakspot.tables.reading import Reading
from weakspot.tables.sources import STANDARD_INPUT, paths_of
from weakspot.tables.table import kind_of
from weakspot.wording import counted, listed

PIECE_BYTES = 64_000_000
_OPENING_BYTES = 64_000
_BYTES_A_CELL = 8
_GZIP_RATIO = 4
_GZIP = b"\x1f\x8b"
_NOT_LINES = re.compile(rb"PK\x03\x04|BZh|\xfd7zXZ|\xd0\xcf|[^\0]{0,9}\0|\s*\[|\s*\{\s*\n")
"""Archives, workbooks, wide encodings and one JSON document are read whole."""


def rough_cells(data: "str | os.PathLike[str] | pl.LazyFrame") -> float:
    """0 for what cannot be read: the usual reader then says why."""
    try:
        if isinstance(data, pl.LazyFrame):
            return _cells(data)
        paths = [path for path in paths_of(os.fsdecode(data)) if os.path.isfile(path)]
        return sum(map(_cells_of_file, paths))
    except (WeakspotError, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return 0


def scans_of(source: str, reading: Reading, folder: Path, notes: list[str]) -> list[pl.LazyFrame]:
    """They all have the same columns and types."""
    paths, name = paths_of(source), display_name(source)
    if source == STANDARD_INPUT or not all(map(os.path.isfile, paths)):
        raise DataError(f"The engine stream reads {name} more than once. Save it as a file.")
    scans = []
    with stage("Reading", len(paths) if len(paths) > 1 else None) as progress:
        for path in paths:
            if (scan := _typed_scan(path)) is not None:
                scans.append(_flat(scan))
            else:
                for piece in _pieces(path, reading, folder, notes):
                    piece.write_parquet(
                        staged := folder / f"{len(scans)}.parquet", compression="lz4"
                    )
                    scans.append(pl.scan_parquet(staged, glob=False))
            progress.advance(len(paths) > 1)
    if len(paths) > 1:
        notes.append(f"Read {counted(len(paths), 'file')} that match {name}, in order of name.")
    return _alike(scans, name, notes)


def _cells(scan: pl.LazyFrame) -> float:
    return float(scan.select(pl.len()).collect().item() * scan.collect_schema().len())


def _cells_of_file(path: str) -> float:
    if (scan := _typed_scan(path)) is not None:
        return _cells(scan)
    ratio = _GZIP_RATIO if _start(path).startswith(_GZIP) else 1
    return os.path.getsize(path) / _BYTES_A_CELL * ratio


def _start(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(4096)
    except OSError as error:
        name = display_name(path)
        raise DataError(f"Cannot read {name}: {error.strerror}. Check the path.") from error


def _typed_scan(path: str) -> pl.LazyFrame | None:
    start = _start(path)
    if start.startswith(b"PAR1") and b"\0" in start:
        return pl.scan_parquet(path, glob=False)
    return pl.scan_ipc(path, glob=False) if start.startswith(b"ARROW1\0") else None


def _flat(scan: pl.LazyFrame) -> pl.LazyFrame:
    while nested := [name for name, dtype in scan.collect_schema().items() if dtype == pl.Struct]:
        scan = scan.unnest(pl.selectors.by_name(nested), separator=".")
    return scan


def _pieces(path: str, reading: Reading, folder: Path, notes: list[str]) -> Iterator[pl.DataFrame]:
    """Each piece is read behind the file's opening lines, which hold its header and any titles."""

    def read(file: str | Path) -> pl.DataFrame:
        table = read_table(file, reading)
        notes.extend(table.notes)
        return table.frame

    scratch = folder / "piece" / os.path.basename(path)
    scratch.parent.mkdir(exist_ok=True)
    try:
        with gzip.open(path) if _start(path).startswith(_GZIP) else open(path, "rb") as file:
            opening = _whole_records(file, _OPENING_BYTES, path)
            is_lines = b"\n" in opening and not _NOT_LINES.match(opening)
            piece = _whole_records(file, PIECE_BYTES, path) if is_lines else b""
            if not piece or not file.peek(1):
                yield read(path)
                return
            scratch.write_bytes(opening)
            known = read(scratch)
            yield known
            while piece:
                scratch.write_bytes(opening + piece)
                yield read(scratch)[known.height :]
                piece = _whole_records(file, PIECE_BYTES, path)
    except (gzip.BadGzipFile, EOFError) as error:
        name = display_name(path)
        raise DataError(f"{name} cannot be unpacked ({error}). Copy or export it again.") from error


def _whole_records(file: io.BufferedIOBase, size: int, path: str) -> bytes:
    """At least so many bytes, up to the end of a line that is not inside quotes."""
    lines = [file.read(size), file.readline(PIECE_BYTES)]
    is_json = lines[1].rstrip().endswith(b"}") and b'":' in lines[0]
    quotes, extra = sum(line.count(b'"') for line in lines), 0
    while quotes % 2 and not is_json and (line := file.readline(PIECE_BYTES)):
        lines.append(line)
        quotes, extra = quotes + line.count(b'"'), extra + len(line)
        if extra > PIECE_BYTES:
            raise DataError(
                f"{display_name(path)} has a quote that is never closed, so it cannot be read in "
                "pieces. Correct that line, save the table as Parquet, or set `engine` to memory."
            )
    return b"".join(lines)


def _alike(scans: list[pl.LazyFrame], name: str, notes: list[str]) -> list[pl.LazyFrame]:
    schemas = [scan.collect_schema() for scan in scans]
    types = {}
    for column in dict.fromkeys(column for schema in schemas for column in schema):
        met = {schema[column] for schema in schemas if column in schema}
        if len(met) > 1:  # A part in which the column is empty has no say.
            only = pl.selectors.by_name(column)
            met = {
                schema[column]
                for scan, schema in zip(scans, schemas, strict=True)
                if column in schema and scan.select(only.count()).collect().item()
            } or {pl.String()}
        types[column] = _common_type(column, met, name)
    if partial := [column for column in types if any(column not in one for one in schemas)]:
        if len(partial) == len(types):
            raise DataError(f"The files that match {name} share no column. Narrow the pattern.")
        notes.append(f"Warning: some of the files lack {listed(partial)}, so it is missing there.")
    return [
        scan.select(
            (pl.selectors.by_name(column).as_expr() if column in schema else pl.lit(None))
            .cast(dtype)
            .alias(column)
            for column, dtype in types.items()
        )
        for scan, schema in zip(scans, schemas, strict=True)
    ]


def _common_type(column: str, met: set[pl.DataType], name: str) -> pl.DataType:
    if len(met) == 1:
        return met.pop()
    if all(dtype in (pl.String, pl.Categorical, pl.Enum) for dtype in met):
        return pl.String()
    if {kind_of(dtype) for dtype in met} in ({"number"}, {"date"}):
        empty = [pl.DataFrame(schema={"value": dtype}) for dtype in sorted(met, key=str)]
        return pl.concat(empty, how="vertical_relaxed").dtypes[0]
    raise DataError(
        f"{column!r} has different types in different parts of {name} "
        f"({listed(sorted(map(str, met)))}). Choose one with `types` (--types COLUMN=category)."
    )
