"""The sizes beyond which a table is refused. Each lies well above real use."""

from typing import NoReturn

from weakspot.errors import DataError

MAX_COLUMNS = 10_000
MAX_CELL_BYTES = 10_000_000
MAX_NESTING = 20
MAX_DECIMAL_DIGITS = 38
MAX_SPARSE_CELLS = 200_000_000
"""Rows times columns of a table that is mostly gaps, where a small file can span a huge one."""
MAX_VECTOR_CELLS = 50_000_000
"""The numbers in a column of sparse vectors, with their zeros."""
MAX_UNPACKED_BYTES = 8_000_000_000
MAX_UNPACKING_RATIO = 200
_ALWAYS_UNPACKED_BYTES = 250_000_000


def check_columns(count: int, name: str) -> None:
    if count > MAX_COLUMNS:
        raise DataError(
            f"{name} has {count:,} columns or more, but the limit is {MAX_COLUMNS:,}. Keep only "
            "the features to search and the columns that your options name."
        )


def check_span(rows: int, columns: int, name: str, stored: int = 0) -> None:
    """The limit does not hold if the cells that are `stored` are half the table or more."""
    check_columns(columns, name)
    if rows * columns > max(MAX_SPARSE_CELLS, 2 * stored):
        raise DataError(
            f"{name} spans {rows:,} rows and {columns:,} columns, and the limit for such a file is "
            f"{MAX_SPARSE_CELLS:,} cells. Remove stray cells, or save it as one Parquet file."
        )


def refuse_cell(name: str) -> NoReturn:
    raise DataError(
        f"{name} has a cell longer than the limit of {MAX_CELL_BYTES:,} bytes. "
        "Shorten it, or look for a quote that is never closed."
    )


def refuse_nesting(name: str) -> NoReturn:
    raise DataError(
        f"{name} is nested more than {MAX_NESTING} levels deep, which is the limit. Flatten it."
    )


def check_unpacked(size: int, packed_size: int, name: str, *, is_held: bool = True) -> None:
    """What is read in pieces is not held in memory, so only the ratio limits it."""
    limit = max(MAX_UNPACKING_RATIO * packed_size, _ALWAYS_UNPACKED_BYTES)
    limit = min(limit, MAX_UNPACKED_BYTES) if is_held else limit
    if size > limit:
        raise DataError(
            f"{name} unpacks to more than {limit:,} bytes, the limit for a file of its size. "
            "If you trust it, unpack it yourself or save it as Parquet."
        )
