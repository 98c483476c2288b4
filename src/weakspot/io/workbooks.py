"""Take the cells of a sheet from an Excel or OpenDocument workbook."""

import io
import zipfile
import zlib
from functools import partial
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError

import polars as pl

from weakspot.errors import DataError
from weakspot.io.frames import in_seconds
from weakspot.io.layout import Cells
from weakspot.io.merged_cells import filled_down
from weakspot.io.sheet_xml import check_spans, merged_blocks
from weakspot.options.reading import ReadOptions
from weakspot.wording import listed, suggestion

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_ZIP = b"PK\x03\x04"
SIGNATURES = (_ZIP, b"\xd0\xcf\x11\xe0")
_SIDE_SHEET_SHARE = 0.02
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ParseError, KeyError, ValueError)


def read_workbook(content: bytes, name: str, reading: ReadOptions, notes: list[str]) -> Cells:
    import fastexcel

    try:
        archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(_ZIP) else None
        if archive:
            check_spans(archive, name)
        book = fastexcel.read_excel(content)
        sheet = _chosen_sheet(book, name, reading, notes)
        load = partial(book.load_sheet, sheet, header_row=None, skip_rows=0)
        loaded = load(dtypes="string")
        texts = loaded.to_polars()
        numbers, natives = (load(dtypes=dtype).to_polars() for dtype in ("float", "boolean"))
        if any(map(_has_durations, texts)):
            texts = pl.DataFrame(map(_with_durations, texts, load(dtypes="duration").to_polars()))
            notes.append(f"weakspot read the durations and times of day in {name} as seconds.")
        blocks = merged_blocks(archive, sheet) if archive else None
    except (fastexcel.FastExcelError, *_DAMAGE) as error:
        reason = str(error).partition("\n")[0]
        raise DataError(
            f"{name} is a damaged or locked workbook ({reason}). Save it again without a password."
        ) from error
    if texts.is_empty():
        raise DataError(
            f"The sheet {sheet!r} of {name} is empty. Choose another with the sheet option."
        )
    frame = pl.DataFrame(map(_precise, texts, numbers, natives))
    left = loaded.available_columns()[0].absolute_index
    merged = tuple(
        block._replace(column=block.column - left)
        for block in blocks or ()
        if 0 <= block.row < frame.height and 0 <= block.column - left < frame.width
    )
    if any(block.height > 1 for block in merged):
        notes.append(
            f"The value of each merged cell in {name} was copied to every row that it spans."
        )
    elif blocks is None and any(column.has_nulls() for column in frame[frame.height // 2 :]):
        notes.append(
            f"If {name} has merged cells, only the first cell of each has a value, and the rest "
            "were read as empty. Save it as xlsx to have them filled in."
        )
    # Rows above the first cell were loaded only to place the merged ones.
    above = min((one.is_not_null().arg_true()[0] for one in frame if one.count()), default=0)
    merged = tuple(block._replace(row=block.row - above) for block in merged if block.row >= above)
    return Cells(filled_down(frame[above:], merged), merged=merged)


def _has_durations(text: pl.Series) -> bool:
    """They come as dates shortly after the day from which a sheet counts."""
    moments = text.filter(text.str.contains("^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:"))
    return bool(len(moments)) and bool(moments.str.contains("^(?:1899|190[0-4])").all())


def _with_durations(text: pl.Series, durations: pl.Series) -> pl.Series:
    if not _has_durations(text):
        return text
    seconds = in_seconds(durations).cast(pl.String)
    return seconds.zip_with(seconds.is_not_null(), text)


def _precise(text: pl.Series, numbers: pl.Series, natives: pl.Series) -> pl.Series:
    """As text, numbers come rounded to nine places. Only those stored as numbers have a truth."""
    is_fraction = (natives.is_not_null() & (numbers != numbers.floor())).fill_null(False)
    digits = numbers.cast(pl.String)
    if digits.filter(is_fraction).str.contains(r"\.[0-9]{3}$").all():
        digits += "0"  # Unlike 1.234 in a text file, this cannot be a thousand and more.
    return digits.zip_with(is_fraction, text).alias(text.name)


def _chosen_sheet(book: "ExcelReader", name: str, reading: ReadOptions, notes: list[str]) -> str:
    names = book.sheet_names
    if reading.sheet in names:
        return str(reading.sheet)
    if reading.sheet is not None and not (reading.is_shared and len(names) == 1):
        if reading.sheet.isdecimal() and 1 <= int(reading.sheet) <= len(names):
            return names[int(reading.sheet) - 1]
        raise DataError(
            f"The sheet option is {reading.sheet!r}, but {name} has no such sheet. "
            + suggestion(reading.sheet, names, "sheets")
        )
    if len(names) == 1:
        return names[0]
    sheets = (book.load_sheet(one, header_row=None, dtypes="string") for one in names)
    sizes = {one.name: one.height * (one.width - 0.9) for one in sheets if one.visible == "visible"}
    least = _SIDE_SHEET_SHARE * max(sizes.values(), default=0)
    tables = [one for one, size in sizes.items() if size > least]
    if len(tables) != 1:
        raise DataError(
            f"{name} has the sheets {listed(names, 20)}. Choose one with the sheet option "
            "(--sheet NAME)."
        )
    notes.append(
        f"weakspot read the sheet {tables[0]!r} of {name}. Use the sheet option to choose another."
    )
    return tables[0]
