"""Tables for other programs."""

import io
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count
from typing import Self

import polars as pl

from weakspot.arrays import Positions
from weakspot.io.eval_logs import log_paths
from weakspot.io.files import read_file
from weakspot.io.frames import columns_of, plain, spelt_out
from weakspot.io.reader import read_table
from weakspot.io.sources import paths_of
from weakspot.io.table import Table
from weakspot.options.roles import Roles
from weakspot.options.values import Data, Path
from weakspot.progress import notice

TABLE_ENDINGS = (".csv", ".parquet")
# A spreadsheet would run a cell that starts so. A signed number is harmless.
_FORMULA = r"^([=@\t\r]|[+-].*[^\d.,\s%eE+-])"


@dataclass(frozen=True)
class UserRows:
    """The user's columns as they were given: before types are inferred, and none left out."""

    columns: list[pl.Series]
    """Their names may repeat, or be empty."""
    table: Table
    """The same rows as they were read."""
    is_typed: bool = True
    separator: str | None = None
    """Set for CSV and its relatives."""

    @classmethod
    def of(cls, data: Data, roles: Roles, table: Table) -> Self:
        """Logs have no columns of their own, and a pipe cannot be read again."""
        rows = cls(table.frame.get_columns(), table)
        if isinstance(data, str | os.PathLike):
            paths = [] if log_paths(source := os.fsdecode(data)) else paths_of(source)
            if not paths or not all(map(os.path.isfile, paths)):
                return rows
            parts = [read_file(path, roles.reading, []) for path in paths]
            columns = _stacked([part.original for part in parts])
            rows = cls(columns, table, all(part.is_typed for part in parts), parts[0].separator)
        elif isinstance(data, pl.DataFrame) or hasattr(data, "items"):
            rows = cls([plain(c) if c.dtype == pl.Object else c for c in columns_of(data)], table)
        else:
            return rows
        if roles.join is None:
            return rows
        own = set(read_table(data, roles.reading).frame.columns)
        joined = [column for column in table.frame if column.name not in own]
        return replace(rows, columns=[*rows.columns, *joined])

    def saved(
        self, path: Path, added: Iterable[pl.Series] = (), rows: Positions | None = None
    ) -> bytes:
        """With more columns, which have a value for each of the chosen `rows`."""
        own = self.columns
        if _is_parquet(path) and not self.is_typed:
            known = {column.name: column for column in self.table.frame}
            own = [_typed_if_lossless(one, known.get(one.name, one)) for one in own]
        own = own if rows is None else [column.gather(rows) for column in own]
        added = list(added)
        named = _named_apart([*own, *added])
        for column, renamed in zip(added, named[len(own) :], strict=True):
            if renamed.name != column.name:
                notice(
                    f"The table already has a column {column.name!r}, so the new column is named "
                    f"{renamed.name!r}."
                )
        if _is_parquet(path) or self.separator is None:
            return table_bytes(pl.DataFrame(named), path)
        return _delimited([*own, *named[len(own) :]], self.separator)


def table_bytes(frame: pl.DataFrame, path: Path) -> bytes:
    if not _is_parquet(path):
        names = _as_text(pl.Series(frame.columns))
        columns = (_as_text(spelt_out(column)) for column in frame)
        return _delimited(list(map(pl.Series.alias, columns, names)), ",")
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def _is_parquet(path: Path) -> bool:
    return str(path).lower().endswith(".parquet")


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    return column.cast(pl.String).str.replace(_FORMULA, "'${1}")


def _delimited(columns: list[pl.Series], separator: str) -> bytes:
    separator = separator if separator in ";\t|" else ","
    body = pl.DataFrame({str(at): spelt_out(column) for at, column in enumerate(columns)})
    header = pl.DataFrame({str(at): [column.name or None] for at, column in enumerate(columns)})
    has_commas = separator == ";" and any(
        one.dtype == pl.String and one.str.contains(r"^-?\d+,\d+$").any() for one in body
    )
    buffer = io.BytesIO()
    for frame in (header, body):
        frame.write_csv(buffer, include_header=False, separator=separator, decimal_comma=has_commas)
    return buffer.getvalue()


def _named_apart(columns: list[pl.Series]) -> list[pl.Series]:
    """A later column of the same name gets a number."""
    taken, named = {column.name for column in columns}, dict[str, pl.Series]()
    for column in columns:
        numbered = (f"{column.name}_{number}" for number in count(2))
        name = column.name
        if name in named:
            name = next(one for one in numbered if one not in taken and one not in named)
        named[name] = column.alias(name)
    return list(named.values())


def _stacked(files: list[list[pl.Series]]) -> list[pl.Series]:
    if len(files) == 1:
        return files[0]
    frames = [pl.DataFrame({one.name: one for one in _named_apart(own)}) for own in files]
    return pl.concat(frames, how="diagonal_relaxed").get_columns()


def _typed_if_lossless(cells: pl.Series, typed: pl.Series) -> pl.Series:
    """For a file with types. A cell such as 007, "5 kg" or "<3" keeps its column text."""
    if cells.dtype != pl.String or typed.dtype == pl.String or typed.dtype.is_nested():
        return cells
    text = cells.str.strip_chars()
    if typed.dtype.is_numeric():
        is_same = (text.cast(typed.dtype, strict=False) == typed) & ~text.str.contains(r"^0\d")
    else:
        spelt = typed.cast(pl.String).str.strip_suffix(".000000")
        is_same = text.str.to_lowercase().str.replace(r"(\d)t", "${1} ") == spelt
    is_gap = typed.is_null() & text.fill_null("").str.to_lowercase().is_in(
        ["", "na", "nan", "null"]
    )
    return typed if (is_same.fill_null(False) | is_gap).all() else cells
