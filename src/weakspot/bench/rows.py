"""Read a file of examples or contexts, keeping each row's place for messages."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeAlias

from weakspot.bench.fields import Input
from weakspot.bench.refusals import InvalidError
from weakspot.bench.task import Task
from weakspot.errors import DataError, OptionError
from weakspot.io.reader import read_table
from weakspot.io.sources import content_of, table_text
from weakspot.io.table import Table
from weakspot.options.reading import FileOptions, ReadOptions
from weakspot.progress import notice
from weakspot.wording import listed

LocatedRow: TypeAlias = tuple[str, dict[str, Any]]

_TEXT_COLUMNS = ("label", "prediction", "writer", "id", "made_by", "quota")


def read_rows(path: str, task: Task, given: Mapping[str, Any]) -> list[LocatedRow]:
    """`given` may hold options for reading files, and in `column` items NAME=COLUMN."""
    renames: Sequence[str] = given.get("column", ())
    asked = FileOptions(**{key: given[key] for key in FileOptions.declared() if key in given})
    if path.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson", ".json")):
        # Not as a table: votes are nested, and each value must keep its own type.
        rows = _json_rows(path, asked.encoding)
    else:
        table = _table(path, task, renames, asked)
        if recased := _recased(task, table.frame.columns, renames):
            renames = [*renames, *recased]
            table = _table(path, task, renames, asked)
        for note in table.notes:
            notice(note)
        rows = [(f"{path}, row {i}", row) for i, row in enumerate(table.frame.to_dicts(), 1)]
    if not rows:
        raise DataError(f"{path} has no rows. Check that it is the right file.")
    for rename in renames:
        name, _, column = rename.partition("=")
        if not name or not any(column in row for _, row in rows):
            raise OptionError(
                f"--column is {rename!r}. Write it as NAME=COLUMN, where COLUMN is a column of "
                f"{path}."
            )
        for _, row in rows:
            row[name] = row.pop(column, None)
    return rows


def _table(path: str, task: Task, renames: Sequence[str], asked: FileOptions) -> Table:
    texts = {*_TEXT_COLUMNS, *(f.name for f in task.input if f.type in ("text", "category"))}
    texts |= {r.partition("=")[2] for r in renames if r.partition("=")[0] in texts}
    reading = ReadOptions.of(replace(asked, types=dict.fromkeys(texts, "text")))
    return read_table(path, replace(reading, exact=frozenset(texts), is_shared=True))


def _recased(task: Task, columns: Sequence[str], renames: Sequence[str]) -> list[str]:
    """Renames for columns such as `Label`, which differ from a known name only in case."""
    taken = {part for rename in renames for part in rename.split("=", 1)}
    known = (*_TEXT_COLUMNS, "votes", *(field.name for field in task.input))
    free = {column.casefold(): column for column in columns if column not in taken}
    return [
        f"{name}={free[name.casefold()]}"
        for name in known
        if name not in (*columns, *taken) and name.casefold() in free
    ]


def inputs_in(row: Mapping[str, Any], fields: Sequence[Input]) -> dict[str, Any]:
    """Under `inputs`, or else among the row's own keys."""
    if "inputs" not in row or any(field.name == "inputs" for field in fields):
        if absent := [f.name for f in fields if f.name not in row and not f.optional]:
            raise InvalidError(
                f"The input {absent[0]!r} is not among {listed(row, 20)}. If the file has another "
                f"name for it, pass --column {absent[0]}=NAME."
            )
        return {field.name: _as(field, row.get(field.name)) for field in fields}
    if not isinstance(row["inputs"], dict):
        raise InvalidError('The field "inputs" must be an object, such as {"text": "..."}.')
    return row["inputs"]


@contextmanager
def at(place: str) -> Iterator[None]:
    try:
        yield
    except InvalidError as error:
        raise DataError(f"{place}: {error} Nothing was stored.") from error


def _as(field: Input, value: object) -> object:
    return field.typed(value) if isinstance(value, str) else value


def _json_rows(path: str, encoding: str | None) -> list[LocatedRow]:
    text = table_text(
        content_of(os.path.expanduser(path), path), path, notes := list[str](), encoding
    ).decode()
    for note in notes:
        notice(note)
    if text.lstrip().startswith("["):
        found = [(f"{path}, item {i}", row) for i, row in enumerate(_parsed(text, path), 1)]
    else:
        # Not `splitlines`, which also breaks at characters that JSON leaves inside strings.
        lines = text.split("\n")
        places = ((f"{path}, line {i}", line) for i, line in enumerate(lines, 1) if line.strip())
        found = [(place, _parsed(line, place)) for place, line in places]
    for place, row in found:
        if not isinstance(row, dict):
            raise DataError(f"{place} is not a JSON object. Give one object for each example.")
    return found


def _parsed(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{place} is not JSON ({error}). Put one object on each line.") from error
