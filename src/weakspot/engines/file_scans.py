"""Turn files into Parquet or Arrow scans. Other files are read piece by piece and staged."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Collection, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

import polars as pl

from weakspot.engines.type_inference import typed_in_batches
from weakspot.errors import DataError, WeakspotError
from weakspot.io.files import check_stored, display_name, notes_on_files, read_file
from weakspot.io.frames import check_names, distinct_columns, has_fields, is_index_name, plain
from weakspot.io.limits import check_columns, check_unpacked
from weakspot.io.origin import Origin, origin_of
from weakspot.io.sources import STANDARD_INPUT, paths_of
from weakspot.io.table import kind_of
from weakspot.options.reading import ReadOptions
from weakspot.progress import stage
from weakspot.wording import listed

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


def scans_of(
    source: str, reading: ReadOptions, folder: Path, notes: list[str], origins: list[Origin]
) -> list[pl.LazyFrame]:
    """They all have the same columns and types. `origins` gains how the files hold those."""
    paths, name = paths_of(source), display_name(source)
    if source == STANDARD_INPUT or not all(map(os.path.isfile, paths)):
        raise DataError(
            "The engine stream needs to read the data more than once, which is not possible with "
            f"{name}. Save it as a file."
        )
    places = (folder / f"{number}.parquet" for number in count())

    def staged(frame: pl.DataFrame) -> pl.LazyFrame:
        frame.write_parquet(place := next(places), compression="lz4")
        return pl.scan_parquet(place, glob=False)

    scans, texts = list[pl.LazyFrame](), list[pl.LazyFrame]()
    separators, columns = [], []
    with stage("Reading", len(paths) if len(paths) > 1 else None) as progress:
        for path in paths:
            if (scan := _typed_scan(path)) is not None:
                own = [_plain(scan, display_name(path), reading, notes)]
                scans += own
                origins.append(origin_of(scan.clear().collect(), reading.named))
            else:
                own = []
                for piece, is_typed, separator, origin in _pieces(path, reading, folder, notes):
                    own.append(staged(piece))
                    (scans if is_typed else texts).append(own[-1])
                    separators.append(separator)
                    origins += [origin] if origin else []
            columns.append([column for one in own for column in one.collect_schema()])
            progress.advance(len(paths) > 1)
    if len(paths) > 1:
        notes += notes_on_files(columns, source)
    if not texts:
        return _alike(scans, name)
    texts = _alike(texts, name)
    typed = list(map(staged, typed_in_batches(texts, name, separators[0], reading, notes, origins)))
    inferred = set(texts[0].collect_schema()) - set(reading.types)
    return _alike([*scans, *typed] or texts, name, inferred)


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


def _plain(scan: pl.LazyFrame, name: str, reading: ReadOptions, notes: list[str]) -> pl.LazyFrame:
    """As the usual reader gives a file: flat, without time zones and without a saved index."""
    check_stored(scan.collect_schema(), name, reading)
    while nested := [
        one
        for one, dtype in scan.collect_schema().items()
        if has_fields(dtype) and one not in reading.named
    ]:
        scan = scan.unnest(pl.selectors.by_name(nested), separator=".")
    schema = scan.collect_schema()
    check_names(schema)
    if indexes := [one for one in schema if is_index_name(one) and schema[one].is_integer()]:
        notes.append(f"Left out the unnamed index column of {name}.")
    return scan.drop(indexes).with_columns(pl.selectors.datetime().dt.replace_time_zone(None))


class _Piece(NamedTuple):
    frame: pl.DataFrame
    is_typed: bool
    separator: str | None
    origin: Origin | None


def _pieces(path: str, reading: ReadOptions, folder: Path, notes: list[str]) -> Iterator[_Piece]:
    """Each piece is read behind the file's opening lines, which hold its header and any titles."""

    def read(file: str | Path, first_row: int = 0) -> _Piece:
        part = read_file(str(file), reading, notes)
        columns = distinct_columns(part.columns, display_name(path), notes)
        return _Piece(pl.DataFrame(columns)[first_row:], part.is_typed, part.separator, part.origin)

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
                check_unpacked(
                    file.tell(), os.path.getsize(path), display_name(path), is_held=False
                )
                scratch.write_bytes(opening + piece)
                yield read(scratch, known.frame.height)
                piece = _whole_records(file, PIECE_BYTES, path)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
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
                "pieces. Correct that line, save the table as Parquet, or set the engine option "
                "to memory."
            )
    return b"".join(lines)


def _alike(
    scans: list[pl.LazyFrame], name: str, inferred: Collection[str] = ()
) -> list[pl.LazyFrame]:
    """A column whose type was `inferred` from text must be of one kind throughout."""
    schemas = [scan.collect_schema() for scan in scans]
    types, columns = {}, dict.fromkeys(column for schema in schemas for column in schema)
    check_columns(len(columns), name)
    for column in columns:
        met = {schema[column] for schema in schemas if column in schema}
        if len(met) > 1:  # A part in which the column is empty has no say.
            only = pl.selectors.by_name(column)
            met = {
                schema[column]
                for scan, schema in zip(scans, schemas, strict=True)
                if column in schema and scan.select(only.count()).collect().item()
            } or met
        types[column] = _common_type(column, met, name, column in inferred)
    return [
        scan.select(
            _as(column, schema.get(column), dtype).alias(column) for column, dtype in types.items()
        )
        for scan, schema in zip(scans, schemas, strict=True)
    ]


def _as(column: str, own: pl.DataType | None, dtype: pl.DataType) -> pl.Expr:
    """Text gives way to another type only where it is empty."""
    if own is None or (own == pl.String and dtype != pl.String):
        return pl.repeat(None, pl.len(), dtype=dtype)
    return pl.selectors.by_name(column).as_expr().cast(dtype)


def _common_type(column: str, met: set[pl.DataType], name: str, is_inferred: bool) -> pl.DataType:
    if len(met) == 1:
        return met.pop()
    empty = [plain(pl.Series("value", dtype=dtype)).to_frame() for dtype in sorted(met, key=str)]
    remedy = "Choose one with the types option (--types COLUMN=category)."
    if not is_inferred or len({kind_of(one.dtypes[0]) for one in empty}) == 1:
        try:
            return pl.concat(empty, how="vertical_relaxed").dtypes[0]
        except pl.exceptions.PolarsError:
            remedy = "Narrow the pattern, or save them with one type."
    raise DataError(
        f"{column!r} has different types in different parts of {name} "
        f"({listed(sorted(map(str, met)))}). {remedy}"
    )
