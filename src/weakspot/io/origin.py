"""How the source holds each column. SQL that runs there must allow for what reading changed."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any, Literal, TypeAlias

import polars as pl

from weakspot.io.frames import has_fields, is_pandas

Dialect: TypeAlias = Literal["duckdb", "postgres", "spark", "bigquery", "snowflake", "sqlite"]

_ENDS_IN_A_ZONE = re.compile(r":\d\d(?:[.,]\d+)? ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$")


@dataclass(frozen=True)
class StoredColumn:
    path: tuple[str, ...]
    """The column's name, and then those of struct fields."""
    duckdb_path: tuple[str, ...]
    """DuckDB renames the later of two names that differ only in case."""
    float_bits: Literal[32, 64] | None = None
    has_nan: bool = False
    time_zone: str | None = None
    is_converted: bool = False
    """Whether its values were read as others, in a way that a rule's SQL does not repeat."""


@dataclass(frozen=True)
class Origin:
    """The dialect of SQL that the source speaks, and how it holds the columns that rules name."""

    dialect: Dialect = "duckdb"
    columns: dict[str, StoredColumn] = field(default_factory=dict)

    def __add__(self, other: "Origin") -> "Origin":
        """For more rows of the same source, or for more columns."""
        columns = other.columns | self.columns
        for name, theirs in other.columns.items():
            if (ours := columns[name]) != theirs:
                zones = {ours.time_zone, theirs.time_zone} - {None}
                columns[name] = replace(
                    ours,
                    float_bits=ours.float_bits or theirs.float_bits,
                    has_nan=ours.has_nan or theirs.has_nan,
                    time_zone=ours.time_zone or theirs.time_zone,
                    is_converted=ours.is_converted or theirs.is_converted or len(zones) > 1,
                )
        return replace(self, columns=columns)

    def changed(self, changes: Mapping[str, Mapping[str, Any]]) -> "Origin":
        known = changes.keys() & self.columns.keys()
        changed = {name: replace(self.columns[name], **changes[name]) for name in known}
        return replace(self, columns=self.columns | changed) if changed else self

    def with_converted(self, names: Iterable[str]) -> "Origin":
        return self.changed({name: {"is_converted": True} for name in names})


def origin_of(columns: Iterable[pl.Series], whole: Collection[str] = ()) -> Origin:
    """Of columns as they are stored, under the names that `plain_columns` gives them."""

    def fields(
        siblings: Sequence[pl.Series], path: tuple[str, ...], duckdb_path: tuple[str, ...]
    ) -> Iterator[tuple[str, StoredColumn]]:
        renamed = _in_duckdb(one.name for one in siblings)
        for column, other_name in zip(siblings, renamed, strict=True):
            paths, dtype = ((*path, column.name), (*duckdb_path, other_name)), column.dtype
            if has_fields(dtype) and ".".join(paths[0]) not in whole:
                yield from fields(column.alias("").struct.unnest().get_columns(), *paths)
                continue
            stored = StoredColumn(
                *paths,
                float_bits=(32 if dtype == pl.Float32 else 64) if dtype.is_float() else None,
                has_nan=dtype.is_float() and column.alias("").is_nan().any(),
                time_zone=dtype.time_zone if isinstance(dtype, pl.Datetime) else None,
                is_converted=dtype == pl.Duration,
            )
            yield ".".join(paths[0]), stored

    by_name: dict[str, StoredColumn] = {}
    for name, stored in fields(list(columns), (), ()):
        by_name.setdefault(name, stored)  # Of a repeated column, the first is the one kept.
    return Origin(columns=by_name)


def as_in_pandas(origin: Origin, data: Any) -> Origin:
    """Its zones are gone before Polars sees a column, and databases take its NaN as null."""
    changes: dict[str, dict[str, Any]] = {}
    has_series = isinstance(data, Mapping) or is_pandas(data)
    for name, values in data.items() if has_series else ():
        if is_pandas(values):
            changes[str(name)] = {"has_nan": False}
            if (zone := getattr(values.dtype, "tz", None)) is not None:
                known = _zone_name(zone)
                changes[str(name)] = {"time_zone": known, "is_converted": known is None}
    return origin.changed(changes)


def after_inference(origin: Origin, pairs: Iterable[tuple[pl.Series, pl.Series]]) -> Origin:
    """Each pair is a column of text, and what was read from it."""
    changes = {}
    for text, typed in pairs:
        lost = text.clear()
        if typed.null_count() > text.null_count():
            lost = text.filter(typed.is_null()).drop_nulls().unique()
        is_nan = lost.str.to_lowercase().is_in(["nan", "-nan"]) & typed.dtype.is_numeric()
        changes[text.name] = {
            "float_bits": 64 if typed.dtype.is_float() or is_nan.any() else None,
            "has_nan": is_nan.any(),
            "is_converted": ((lost != "") & ~is_nan).any() or _is_respelt(text, typed),
        }
    return origin.changed(changes)


def _is_respelt(text: pl.Series, typed: pl.Series) -> bool:
    if typed.dtype == pl.String:
        return (text != typed).any()
    first = text.head(1000).filter(typed.head(1000).is_not_null()).str.strip_chars()
    if typed.dtype.is_numeric():
        return first.cast(pl.Float64, strict=False).has_nulls()
    return any(map(_ENDS_IN_A_ZONE.search, first.head(1)))


def _zone_name(zone: Any) -> str | None:
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    if (offset := zone.utcoffset(None)) is None or offset % timedelta(hours=1):
        return None
    # The signs of these names are the reverse of an offset's.
    return f"Etc/GMT{-offset // timedelta(hours=1):+}" if offset else "UTC"


def _in_duckdb(names: Iterable[str]) -> Iterator[str]:
    suffixes: dict[bytes, int] = {}

    def folded(name: str) -> bytes:
        return name.encode().lower()  # Only the letters of ASCII.

    for name in names:
        free = name
        while folded(free) in suffixes:
            suffixes[folded(name)] += 1
            free = f"{name}_{suffixes[folded(name)]}"
        suffixes[folded(free)] = 0
        yield free
