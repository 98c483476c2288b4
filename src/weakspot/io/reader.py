"""The one reader that every verb uses."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from weakspot.compiled import in_threads, thread_count
from weakspot.errors import DataError
from weakspot.io.codes import is_named_as_code
from weakspot.io.dates import counted_dates, looks_like_date, may_be_counted_dates
from weakspot.io.eval_logs import read_log
from weakspot.io.files import FILE_COLUMN, Part, display_name, read_files
from weakspot.io.frames import columns_of, distinct_columns, in_seconds, plain_columns
from weakspot.io.literal_text import is_label, is_prediction
from weakspot.io.numbers import looks_like_number, whole_if_possible
from weakspot.io.origin import after_inference, as_in_pandas, origin_of
from weakspot.io.pooling import pooling_warnings
from weakspot.io.quantities import with_quantities
from weakspot.io.table import Table, kind_of
from weakspot.io.type_inference import with_types
from weakspot.io.units import may_have_units
from weakspot.options.reading import ReadOptions
from weakspot.options.values import Data
from weakspot.progress import stage
from weakspot.wording import UNNAMED_TABLE, listed, name_words

_NUMBERS = "numbers stored as text"
_CODES_OR_NUMBERS = "numbers stored as text (unless they are codes)"


def read_table(data: Data, reading: ReadOptions | None = None) -> Table:
    """Types are inferred only for text files and sheets. In a typed table, text stays text."""
    return read_tables([data], reading or ReadOptions())[0]


def read_tables(given: Sequence[Data], reading: ReadOptions) -> list[Table]:
    """Tables that will be joined or compared. What is a code or a class in one is so in all."""
    if all(isinstance(data, Table) for data in given):
        return list(given)
    opened = [_opened(data, reading) for data in given]
    tables = []
    for own in opened:
        others = (one for one in opened if one is not own and isinstance(one, _Opened))
        elsewhere = [text for one in others for text in one.part.texts]
        if isinstance(own, _Opened):
            own = _with_files(_finished(own, elsewhere, reading), own.part, reading, len(given))
        tables.append(own)
    if not reading.feeds_model:
        return with_quantities(tables, reading)
    labels = {name for one in tables for name in one.frame.columns if is_label(name, reading)}
    return with_quantities(tables, reading, reading.exact | labels)


def read_batch(frame: pl.DataFrame, name: str, reading: ReadOptions) -> Table:
    """Its units are left for the engine to read, which knows the whole column."""
    columns = frame.get_columns()
    return _finished(_Opened(Part(columns, columns, is_typed=True), name, []), [], reading)


class _Opened(NamedTuple):
    part: Part
    name: str
    notes: list[str]
    data: Data = None
    """The table in memory that it was made from."""


def _opened(data: Data, reading: ReadOptions) -> Table | _Opened:
    if isinstance(data, Table):
        return data
    notes: list[str] = []
    if isinstance(data, str | os.PathLike):
        source = os.fsdecode(data)
        if log := read_log(source):
            return log
        return _Opened(read_files(source, reading, notes), display_name(source), notes)
    columns = columns_of(data)
    return _Opened(Part(columns, columns, is_typed=True), UNNAMED_TABLE, notes, data)


def _finished(opened: _Opened, elsewhere: list[pl.Series], reading: ReadOptions) -> Table:
    part, name, notes, data = opened
    columns, is_typed = part.columns, part.is_typed
    if not is_typed:
        with stage("Reading"):
            typed = iter(with_types(part.texts, name, part.separator, reading, notes, elsewhere))
        columns = [next(typed) if c.dtype == pl.String else whole_if_possible(c) for c in columns]
    columns = distinct_columns(plain_columns(columns, name, notes, reading.named), name, notes)
    origin = as_in_pandas(part.origin or origin_of(part.columns, reading.named), data)
    read = {column.name: column for column in columns}
    if not is_typed:
        origin = after_inference(origin, ((text, read[text.name]) for text in part.texts))
    if len({len(column) for column in columns}) > 1:
        raise DataError(
            f"The columns of {name} have different lengths. Give each column one value for each "
            "row."
        )
    if not columns or columns[0].is_empty():
        raise DataError(f"There are no rows in {name}. Pass a table with one row for each case.")
    columns = [
        _retyped(column, name, reading, notes) if column.name in reading.types else column
        for column in columns
    ]
    origin = origin.with_converted(c.name for c in columns if c.dtype != read[c.name].dtype)
    settled = reading.named.union(reading.types, reading.ignored)
    free = [column for column in columns if column.name not in settled]
    notes += _disguised_types(free, is_typed, reading)
    notes += _rounded_keys(columns, reading)
    # In one piece, NumPy can read a column of floats without a copy.
    pieces = sum(len(one) for one in columns if one.dtype.is_float() and one.n_chunks() > 1)
    columns = in_threads(
        lambda c: c.rechunk() if c.dtype.is_float() else c, columns, thread_count(pieces)
    )
    frame = pl.DataFrame({c.name: c for c in columns})
    return Table(frame, name, tuple(dict.fromkeys(notes)), origin=origin)


def _with_files(table: Table, part: Part, reading: ReadOptions, tables: int) -> Table:
    """A model must get only its own inputs, and the files would tell two tables apart."""
    frame, files = table.frame, part.files
    if files is None or FILE_COLUMN in frame:
        return replace(table, notes=(*table.notes, *pooling_warnings(frame, None, reading)))
    frame = frame.with_columns(files)
    table = replace(table, notes=(*table.notes, *pooling_warnings(frame, FILE_COLUMN, reading)))
    is_named = FILE_COLUMN in reading.named.union(reading.types)
    if not is_named and (reading.feeds_model or reading.is_shared or tables > 1):
        return table
    origin = (table.origin + origin_of([files])).with_converted([FILE_COLUMN])
    return replace(table, frame=frame, origin=origin, added=frozenset([FILE_COLUMN]))


def _retyped(column: pl.Series, name: str, reading: ReadOptions, notes: list[str]) -> pl.Series:
    wanted, kind = reading.types[column.name], kind_of(column.dtype)
    if kind == {"text": "category"}.get(wanted, "date" if "%" in wanted else wanted):
        return column
    if column.dtype in (pl.Duration, pl.Time) and wanted == "number":
        return in_seconds(column)
    if kind == "other" and column.dtype != pl.Time:
        raise DataError(
            f"The types option names {column.name!r}, whose values ({column.dtype}) cannot be "
            "converted. Remove that column from the option."
        )
    if (kind, wanted) == ("flag", "number"):
        return column.cast(pl.Int64)
    text = column.cast(pl.String)
    text = text.str.strip_suffix(".0") if column.dtype.is_float() else text
    return with_types([text], name, None, reading, notes)[0]


def _rounded_keys(columns: list[pl.Series], reading: ReadOptions) -> list[str]:
    keys = (one for one in columns if one.name in (reading.id, reading.cluster))
    return [
        f"Warning: {key.name!r} stores long numbers as floats, which lose the last digits, so "
        "different values may have become equal. Store it as integers or as text."
        for key in keys
        if key.dtype.is_float()
        and (key.abs() > 2.0 ** (24 if key.dtype == pl.Float32 else 53)).any()
    ]


def _are_decimals(texts: list[str]) -> bool:
    """A few may be words, such as unknown. Amounts with a unit are read later."""
    numbers = [text for text in texts if looks_like_number(text)]
    if len(numbers) < 0.9 * len(texts) or may_have_units(pl.Series(numbers)).any():
        return False
    return 2 * sum("." in text for text in numbers) > len(numbers)


def _disguised_types(columns: list[pl.Series], is_typed: bool, reading: ReadOptions) -> list[str]:
    """Point out columns that `types` would make better use of."""
    found: dict[tuple[str, str], list[str]] = {}
    for name, column in ((one.name, one.alias("")) for one in columns):
        disguise = None
        if column.dtype.is_numeric() and name_words(name)[-1:] != ["id"]:
            if may_be_counted_dates(column):
                disguise = (
                    f"dates written as {counted_dates(column.drop_nulls().head(1))[1]}",
                    "date",
                )
        elif is_typed and column.dtype == pl.String:
            some = column.head(1000).drop_nulls().unique(maintain_order=True).head(30).to_list()
            if some and all(map(looks_like_date, some)):
                disguise = "dates stored as text", "date"
            elif len(some) == 30 and _are_decimals(some):
                is_outcome = is_label(name, reading) or is_prediction(name, reading)
                is_in_doubt = is_outcome or is_named_as_code(name)
                disguise = _CODES_OR_NUMBERS if is_in_doubt else _NUMBERS, "number"
        if disguise:
            found.setdefault(disguise, []).append(name)
    return [
        f"{'Warning: there are' if what == _NUMBERS else 'There may be'} {what} in "
        f"{listed(names)}. To treat them as {kind}s, use the types option (--types COLUMN={kind})."
        for (what, kind), names in found.items()
    ]
