"""Recognise a table that lives in another engine, and fetch rows of it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypeAlias

from weakspot.errors import DataError, WeakspotError

Remote: TypeAlias = Literal["duckdb", "ibis", "spark"]

MOST_CELLS_IN_MEMORY = 100_000_000
_LIBRARIES: dict[str, Remote] = {
    "_duckdb": "duckdb",
    "duckdb": "duckdb",
    "ibis": "ibis",
    "pyspark": "spark",
}
TITLES: dict[Remote, str] = {
    "duckdb": "the DuckDB relation",
    "ibis": "the database table",
    "spark": "the Spark table",
}
_SECRET = re.compile(r"(?i)(?<=://)\S*(?=@)|(?:(?<=password=)|(?<=token=)|(?<=pwd=))[^&\s]*")


def remote_kind(data: object) -> Remote | None:
    libraries = (cls.__module__.partition(".")[0] for cls in type(data).__mro__)
    kind = next((_LIBRARIES[name] for name in libraries if name in _LIBRARIES), None)
    return kind if kind and hasattr(type(data), "columns") else None


def table_name(data: Any) -> str | None:
    """The name of a database's table, if the data is one and not the result of a query."""
    kind = remote_kind(data)
    if kind == "ibis" and type(data.op()).__name__ == "DatabaseTable":
        return str(data.op().name)
    return data.alias if kind == "duckdb" and data.type == "TABLE_RELATION" else None


def without_secrets(text: str) -> str:
    """The text with the user and password of any address in it hidden."""
    return _SECRET.sub("...", text)


@contextmanager
def engine_errors(name: str) -> Iterator[None]:
    """Each driver has exceptions of its own, which may quote an address with its password."""
    try:
        yield
    except (WeakspotError, MemoryError):
        raise
    except Exception as error:
        reason = without_secrets(str(error).strip().partition("\n")[0])[:300]
        raise DataError(
            f"Cannot read {name} ({reason or type(error).__name__}). Check that the connection is "
            "open and that a query on the table runs, and try again."
        ) from None


def fetched(data: Any, kind: Remote) -> Any:
    """All rows as an Arrow table, with times in the zone of the engine's session."""
    with engine_errors(TITLES[kind]):
        if kind == "duckdb":
            return data.to_arrow_table()
        if kind == "ibis":
            return data.to_pyarrow(limit=None)
        if data.isStreaming:
            raise DataError(
                "The Spark table is a streaming DataFrame, which has no end. Pass a batch "
                "DataFrame."
            )
        return _in_zone(data.toArrow(), data.sparkSession.conf.get("spark.sql.session.timeZone"))


def fetched_if_it_fits(data: Any, kind: Remote) -> Any:
    most = MOST_CELLS_IN_MEMORY // max(len(data.columns), 1)
    if (table := fetched(data.limit(most + 1), kind)).num_rows > most:
        raise DataError(
            f"This command needs all rows in memory, but {TITLES[kind]} has over {most:,}. Pass "
            "fewer rows or columns. If they do fit in memory, fetch them as an Arrow table and "
            "pass that."
        )
    return table


def _in_zone(table: Any, zone: str) -> Any:
    import pyarrow as pa

    def local(field: Any) -> Any:
        if pa.types.is_struct(field.type):
            return field.with_type(pa.struct(list(map(local, field.type))))
        is_zoned = pa.types.is_timestamp(field.type) and field.type.tz
        return field.with_type(pa.timestamp(field.type.unit, zone)) if is_zoned else field

    return table.cast(pa.schema(map(local, table.schema)))
