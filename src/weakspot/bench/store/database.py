"""Connections and transactions. What a transaction has committed is on disk."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError

from weakspot.bench.refusals import StoreError
from weakspot.bench.store.schema import settings

REVISION = "0002"
_WAIT_SECONDS = 120


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Database:
    def __init__(self, location: Path | str) -> None:
        """A path is a SQLite file, and text is a PostgreSQL URL."""
        self._is_sqlite = isinstance(location, Path)
        self._turn: AbstractContextManager[Any] = nullcontext()
        if isinstance(location, Path):
            url = sql.URL.create("sqlite", database=str(location))
            options = {"timeout": _WAIT_SECONDS, "isolation_level": None}
            self._engine = sql.create_engine(
                url, connect_args=options, pool_size=8, max_overflow=-1
            )
            sql.event.listen(self._engine, "connect", _prepare_sqlite)
            # SQLite's own lock is polled, so that under load one writer can starve.
            self._turn = threading.Lock()
        else:
            self._engine = _postgres_engine(location)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Every query sees the same moment."""
        with self._connection() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """All or nothing. SQLite has one writer at a time; PostgreSQL needs rows locked."""
        with self._turn, self._connection() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def revision(self) -> str | None:
        with self.reading() as connection:
            if not sql.inspect(connection).has_table("alembic_version"):
                return None
            found = connection.scalar(sql.text("SELECT version_num FROM alembic_version"))
            return None if found is None else str(found)

    def migrate(self) -> None:
        found = self.revision()
        if found == REVISION:
            return
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        config = Config()
        config.set_main_option("script_location", "weakspot.bench.store:migrations")
        with self.writing() as connection:
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise StoreError(
                    f"The database was written by a newer weakspot: its schema is {found!r}, and "
                    f"this version knows up to {REVISION!r}. Upgrade weakspot."
                ) from error

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except IntegrityError:
            raise
        except DBAPIError as error:
            reason = str(error.orig).strip().partition("\n")[0]
            raise StoreError(
                f"Cannot use the database {self._engine.url}: {reason}. Check that it can be "
                "reached and has free space, then try again."
            ) from error


def setting(connection: Connection, name: str) -> Any:
    return connection.scalar(sql.select(settings.c.value).where(settings.c.name == name))


def put_setting(connection: Connection, name: str, value: object) -> None:
    change = settings.update().where(settings.c.name == name).values(value=value)
    if not connection.execute(change).rowcount:
        connection.execute(settings.insert().values(name=name, value=value))


def _prepare_sqlite(connection: Any, _record: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _postgres_engine(location: str) -> sql.Engine:
    remedy = "Write postgresql://USER:PASSWORD@HOST/NAME, or leave it out to use SQLite."
    try:
        url = sql.make_url(location)
    except (ArgumentError, ValueError) as error:
        raise StoreError(f"The value of --database is not a URL. {remedy}") from error
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise StoreError(f"The value of --database is a {url.get_backend_name()} URL. {remedy}")
    try:
        return sql.create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_size=10,
            max_overflow=30,
            pool_timeout=_WAIT_SECONDS,
            pool_pre_ping=True,
            connect_args={"connect_timeout": 10},
        )
    except ImportError as error:
        raise StoreError('PostgreSQL needs a driver. Run: pip install "psycopg[binary]"') from error
