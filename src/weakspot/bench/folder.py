"""A benchmark's folder: its task file, its database and its frozen rounds."""

import json
import os
import secrets
import threading
from pathlib import Path
from typing import Any, Self, TypeAlias

import sqlalchemy as sql
from sqlalchemy import Connection

from weakspot.bench.models import Model
from weakspot.bench.refusals import ConflictError, NotFoundError, StoreError
from weakspot.bench.store.database import Database, now, put_setting, setting
from weakspot.bench.store.schema import LARGEST_ID, examples, rounds
from weakspot.bench.tallies import catch_up
from weakspot.bench.task import parse_task
from weakspot.errors import DataError, OptionError
from weakspot.io.text_files import read_text
from weakspot.progress import notice

Row: TypeAlias = sql.Row[*tuple[Any, ...]]

TASK_FILE = "task.toml"
_SQLITE_FILE = "bench.db"
_URL_FILE = "database.url"


class Bench:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser().resolve()
        location = _location(self.folder)
        if location is None:
            raise DataError(
                f"{folder} is not a benchmark, because it has no {_SQLITE_FILE}. Check the path, "
                'or create a benchmark with "weakspot bench init".'
            )
        path = self.folder / TASK_FILE
        self.task = parse_task(read_text(path), path)
        self.database = Database(location)
        if self.database.revision() is None:
            raise StoreError(f"The database of {folder} is empty. Restore it from a backup.")
        self.database.migrate()
        self._models: dict[tuple[int, str], Model] = {}
        self._loading = threading.Lock()
        with self.database.writing() as connection:
            self.key: str = setting(connection, "key")
            latest = latest_round(connection, hold=True)
            self._follow_fields(connection)
            self._follow_model(connection, latest)
            catch_up(connection, self.task)

    @classmethod
    def create(
        cls, folder: str | Path, task_text: str, source: object, url: str | None = None
    ) -> Self:
        task = parse_task(task_text, source)
        home = Path(folder).expanduser().resolve()
        path = home / TASK_FILE
        if _location(home) or (path.exists() and read_text(path) != task_text):
            raise OptionError(
                f"{folder} already contains a benchmark or a task file. Name a new folder."
            )
        database = Database(url or home / _SQLITE_FILE)
        try:
            if url and database.revision():
                raise OptionError("That database is already in use. Name an empty one.")
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.write_bytes(task_text.encode())
            database.migrate()
            with database.writing() as connection:
                put_setting(connection, "key", secrets.token_hex(6))
                open_round(connection, 1, task.model.target, task.model.target)
            if url:
                with open(home / _URL_FILE, "x", opener=lambda p, f: os.open(p, f, 0o600)) as file:
                    file.write(url)
        except OSError as error:
            raise OptionError(
                f"Cannot write in {folder}: {error.strerror}. Name another folder."
            ) from error
        finally:
            database.close()
        return cls(home)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.database.close()

    def address(self) -> str | None:
        """Where it was last served, if it has been."""
        with self.database.reading() as connection:
            address: str | None = setting(connection, "address")
        return address

    def model_of(self, round: Row) -> Model | None:
        """Loaded once. Only the latest is kept, as a model can be large."""
        if round.model is None:
            return None
        key = (round.number, round.model)
        with self._loading:
            if key not in self._models:
                self._models = {key: Model(round.model, self.task, self.folder)}
            return self._models[key]

    def _follow_fields(self, connection: Connection) -> None:
        """Stored examples must still fit the task file after an edit."""
        stated = {
            "inputs": {field.name: field.type for field in self.task.input},
            "classes": list(self.task.label.classes),
        }
        stored = setting(connection, "fields")
        if stored == stated:
            return
        if stored and connection.scalar(sql.select(examples.c.id).limit(1)):
            lost = set(stored["classes"]) - set(stated["classes"])
            if lost or stored["inputs"] != stated["inputs"]:
                raise DataError(
                    f"{TASK_FILE} no longer fits the stored examples, which have these inputs and "
                    f"classes: {json.dumps(stored)}. Undo the change, or start a new benchmark."
                )
        put_setting(connection, "fields", stated)

    def _follow_model(self, connection: Connection, latest: Row) -> None:
        target = self.task.model.target
        if latest.closed or latest.stated_model == target:
            return
        if has_predictions(connection, latest.number):
            notice(
                f"Round {latest.number} is already under way, so the new model in the task file "
                "takes over in the next round."
            )
        else:
            change = rounds.update().where(rounds.c.number == latest.number)
            connection.execute(change.values(model=target, stated_model=target))


def _location(folder: Path) -> Path | str | None:
    if (folder / _URL_FILE).is_file():
        return (folder / _URL_FILE).read_text().strip()
    return folder / _SQLITE_FILE if (folder / _SQLITE_FILE).is_file() else None


def open_round(connection: Connection, number: int, model: str | None, stated: str | None) -> None:
    values = {"number": number, "model": model, "stated_model": stated, "opened": now()}
    connection.execute(rounds.insert(), values)


_LATEST = sql.select(rounds).order_by(rounds.c.number.desc()).limit(1)
_LATEST_HELD = _LATEST.with_for_update(key_share=True)


def latest_round(connection: Connection, *, hold: bool = False) -> Row:
    """If it is held, other writers and its closing wait until the transaction ends."""
    return connection.execute(_LATEST_HELD if hold else _LATEST).one()


def active_round(connection: Connection, *, hold: bool = False) -> Row:
    latest = latest_round(connection, hold=hold)
    if latest.closed:
        raise ConflictError(
            f"Round {latest.number} is closed, and the next round has not opened yet. Try again "
            "when the owner has opened it."
        )
    return latest


def find_round(connection: Connection, number: int) -> Row:
    query = sql.select(rounds).where(rounds.c.number == number)
    if 0 < number <= LARGEST_ID and (found := connection.execute(query).first()):
        return found
    last = latest_round(connection).number
    raise NotFoundError(f"There is no round {number}. The latest is round {last}.")


def all_rounds(connection: Connection) -> list[Row]:
    return list(connection.execute(sql.select(rounds).order_by(rounds.c.number)))


def has_predictions(connection: Connection, number: int) -> bool:
    answered = (examples.c.round == number) & examples.c.prediction.is_not(None)
    return connection.scalar(sql.select(examples.c.id).where(answered).limit(1)) is not None
