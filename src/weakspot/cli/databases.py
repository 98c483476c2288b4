"""On the command line, a database's address and `--table` stand in for a file."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from weakspot.errors import DataError, OptionError
from weakspot.io.remote import without_secrets
from weakspot.options.commands import Given
from weakspot.options.declaration import Argument, Flags, Option
from weakspot.wording import counted, suggestion

TABLE = {
    "table": Option(
        list[str],
        "The table to read (NAME or SCHEMA.NAME) when you give a database address instead of a "
        "file. Give one for each address, in the same order.",
        "NAME",
    )
}
_DATABASE = re.compile(r"(?!(?:https?|s3a?|gs|ftp|file)://)[a-z]\w+(?:\+\w+)?://", re.IGNORECASE)
_SECOND_TABLES = ("join", "baseline", "training")
_OF_THE_EXTRA = ("postgres", "duckdb", "sqlite")


@contextmanager
def with_database_tables(flags: Given, parameters: Flags) -> Iterator[Given]:
    """The flags with a table in place of each address, so that no later step sees a password."""
    arguments = [name for name, spec in parameters.items() if isinstance(spec, Argument)]
    keys = [key for key in (*arguments, *_SECOND_TABLES) if key in flags]
    places = [(key, one) for key in keys if (one := _address_in(flags[key]))]
    given, tables = dict(flags), flags.get("table", [])
    given.pop("table", None)
    if len(tables) != len(places):
        raise OptionError(
            f"You gave {counted(len(places), 'database')} to read from and "
            f"{counted(len(tables), 'table')}. Give an address such as postgresql://HOST/DATABASE "
            "instead of a file, and one --table for each address."
        )
    with ExitStack() as stack:
        connections: dict[str, Any] = {}
        for (key, address), name in zip(places, tables, strict=True):
            if address not in connections:
                connections[address] = stack.enter_context(_connected(address))
            table = _table_in(connections[address], name, address)
            given[key] = [table] if isinstance(flags[key], list) else table
        yield given


def _address_in(value: object) -> str | None:
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    return value if isinstance(value, str) and _DATABASE.match(value) else None


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    scheme, _, rest = address.partition("://")
    backend = scheme.lower().partition("+")[0].replace("postgresql", "postgres")
    try:
        if backend in ("duckdb", "sqlite") and not os.path.isfile(rest):  # Or it would be made.
            raise DataError(f"Cannot read {without_secrets(address)}: there is no such file.")
        connection = _DuckDb(rest) if backend == "duckdb" else _through_ibis(backend, rest)
    except ImportError:
        extra = "weakspot[sql]" if backend in _OF_THE_EXTRA else f"ibis-framework[{backend}]"
        raise DataError(
            f"Reading from {scheme}:// needs a driver. Install it with: pip install '{extra}'"
        ) from None
    except DataError:
        raise
    except Exception as error:
        raise DataError(
            f"Cannot connect to {without_secrets(address)} ({_reason(error, address)}). Check the "
            "address and the password, and that the server is running."
        ) from None
    try:
        yield connection
    finally:
        with suppress(Exception):
            connection.disconnect()


def _through_ibis(backend: str, rest: str) -> Any:
    import ibis

    if not hasattr(ibis, backend):
        raise DataError(
            f"There is no driver for {backend}://. Use the name of one of Ibis's backends, such "
            "as postgresql://, duckdb://, snowflake:// or bigquery://."
        )
    read_only = {"options": "-c default_transaction_read_only=on"} if backend == "postgres" else {}
    return ibis.connect(f"{backend}://{rest}", **read_only)


class _DuckDb:
    """What is used of an Ibis connection. Ibis 12 cannot list the tables of DuckDB 2."""

    def __init__(self, path: str) -> None:
        import duckdb

        self._connection = duckdb.connect(path, read_only=True)

    def list_tables(self, database: str = "main") -> list[str]:
        found = self._connection.sql("FROM information_schema.tables")
        rows = found.select("table_schema", "table_name").fetchall()
        return [name for schema, name in rows if schema == database]

    def table(self, name: str, database: str = "main") -> Any:
        from weakspot.rules.sql import identifier

        return self._connection.table(f"{identifier(database)}.{identifier(name)}")

    def disconnect(self) -> None:
        self._connection.close()


def _table_in(connection: Any, name: str, address: str) -> Any:
    """A name with dots is a table's own, if there is one, and else starts with its schema."""
    try:
        known = connection.list_tables()
        *schema, table = [name] if name in known else name.split(".")
        place = {"database": tuple(schema) if schema[1:] else schema[0]} if schema else {}
        known = connection.list_tables(**place) if schema else known
        if table in known:
            return connection.table(table, **place)
    except Exception as error:
        raise DataError(
            f"Cannot open the table {name!r} ({_reason(error, address)}). Check its name, and that "
            "you may read it."
        ) from None
    raise DataError(f"The database has no table {name!r}. {suggestion(table, known, 'tables')}")


def _reason(error: Exception, address: str) -> str:
    """A driver may quote the address, or just a part of it that it could not parse."""
    reason = without_secrets(str(error).strip().partition("\n")[0])
    login = address.partition("://")[2].rpartition("@")[0]
    with suppress(ValueError):
        if login and not urlsplit(address).netloc.startswith(login):
            return "the password has a character that must be URL-encoded, such as %2F for /"
    password = login.partition(":")[2]
    for secret in filter(None, (password, unquote(password))):
        reason = reason.replace(secret, "...")
    return reason
