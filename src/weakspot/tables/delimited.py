"""Read CSV and its relatives."""

import csv
import io

import polars as pl

from weakspot.errors import DataError

_SEPARATORS = ",;\t|"
_MISSING = ["", "NA", "N/A", "?", "null", "NULL", "NaN", "nan"]


def read_delimited(content: bytes, name: str) -> list[pl.Series]:
    first_line = content.partition(b"\n")[0].decode("utf-8-sig", errors="replace")
    separator = max(_SEPARATORS, key=lambda s: len(next(csv.reader([first_line], delimiter=s), [])))
    try:
        cells = pl.read_csv(
            io.BytesIO(content), separator=separator, has_header=False, infer_schema=False
        )
    except pl.exceptions.PolarsError as error:
        reason = str(error).partition("\n")[0]
        raise DataError(f"{name} is not a CSV table ({reason}). Save it as UTF-8 CSV.") from error
    return [_typed(column[1:].alias((column[0] or "").strip())) for column in cells]


def _typed(text: pl.Series) -> pl.Series:
    text = text.str.strip_chars()
    text = text.set(text.is_in(_MISSING).fill_null(False), None)
    for dtype in (pl.Int64, pl.Float64):
        numbers = text.cast(dtype, strict=False)
        if numbers.null_count() == text.null_count():
            return numbers
    return text
