"""Read a file of examples or contexts, keeping each row's place for messages."""

import gzip
import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from weakspot.bench.fields import Input
from weakspot.bench.refusals import InvalidError
from weakspot.bench.task import decoded
from weakspot.errors import DataError, OptionError
from weakspot.tables.reader import read_table

Placed: TypeAlias = tuple[str, dict[str, Any]]


def read_rows(path: str, renames: Sequence[str] = ()) -> list[Placed]:
    """Each of `renames` is NAME=COLUMN: the file's COLUMN is read as NAME."""
    is_json = path.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson", ".json"))
    rows = _json_rows(path) if is_json else _table_rows(path)
    if not rows:
        raise DataError(f"{path} has no rows. Check that it is the right file.")
    for rename in renames:
        name, _, column = rename.partition("=")
        if not name or not any(column in row for _, row in rows):
            raise OptionError(
                f"`column` is {rename!r}. Write NAME=COLUMN, with a column of {path}."
            )
        for _, row in rows:
            row[name] = row.pop(column, None)
    return rows


def inputs_in(row: Mapping[str, Any], fields: Sequence[Input]) -> dict[str, Any]:
    """Under `inputs`, or else among the row's own keys."""
    if "inputs" not in row or any(field.name == "inputs" for field in fields):
        return {field.name: _as(field, row.get(field.name)) for field in fields}
    if not isinstance(row["inputs"], dict):
        raise InvalidError('`inputs` must be an object, such as {"text": "..."}.')
    return row["inputs"]


@contextmanager
def at(place: str) -> Iterator[None]:
    try:
        yield
    except InvalidError as error:
        raise DataError(f"{place}: {error} Nothing was stored.") from error


def _as(field: Input, value: object) -> object:
    return field.typed(value) if isinstance(value, str) else value


def _table_rows(path: str) -> list[Placed]:
    rows = read_table(path).frame.to_dicts()
    return [(f"{path}, row {i}", row) for i, row in enumerate(rows, 1)]


def _json_rows(path: str) -> list[Placed]:
    try:
        content = Path(path).expanduser().read_bytes()
        text = decoded(gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content, path)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"Cannot read {path}: {reason}. Check the file.") from error
    if text.lstrip().startswith("["):
        found = [(f"{path}, item {i}", row) for i, row in enumerate(_parsed(text, path), 1)]
    else:
        # Not `splitlines`, which also breaks at characters that JSON leaves inside strings.
        lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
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
