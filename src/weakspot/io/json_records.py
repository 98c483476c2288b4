"""Read JSON and JSON Lines. A nested field becomes a column such as `user.age`."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl

from weakspot.errors import DataError
from weakspot.io.limits import MAX_NESTING, check_span, refuse_nesting
from weakspot.io.numbers import looks_like_number, number_column
from weakspot.io.vectors import as_vector_record, vector_column
from weakspot.wording import counted, listed, shortened

_BETWEEN_VALUES = re.compile(r"(?:[\s,]+|//[^\n]*)*")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_SAMPLE_BYTES = 1 << 16
_FEW_KEYS = 500
_MOST_KEYS_IN_A_LIST = 10


def is_json(content: bytes, name: str) -> bool:
    start = re.match(rb"(?:\s|//[^\n]*\n)*+(\{\s*[\"}]|\[\s*[{\[\]]|[{\[])", content[:10_000])
    return start is not None and (len(start[1]) > 1 or bool(re.search(r"(?i)\.(nd)?json", name)))


def read_records(content: bytes, name: str, notes: list[str] | None = None) -> list[pl.Series]:
    """A stray value among the records is skipped with a warning in `notes`, or else refused."""
    if (frame := _flat_lines(content, name)) is not None:
        return frame.get_columns()
    try:
        records = _records(list(_values(content.decode())), name, notes)
    except json.JSONDecodeError as error:
        raise DataError(
            f"{name} is not valid JSON at line {error.lineno:,}, character {error.colno:,} "
            f"({error.msg.lower()}). Correct it there, or export it again."
        ) from error
    except ValueError as error:
        raise DataError(f"{name} has a number too long to read. Put it in quotes.") from error
    except RecursionError:
        refuse_nesting(name)
    fields: dict[tuple[str, ...], list[Any]] = {}

    def add(record: dict[str, Any], row: int, path: tuple[str, ...]) -> None:
        if len(path) >= MAX_NESTING:
            refuse_nesting(name)
        for key, value in record.items():
            if isinstance(value, dict) and as_vector_record(value) is None:
                add(value, row, (*path, key))
                continue
            if (own := (*path, key)) not in fields:
                check_span(len(records), len(fields) + 1, name)
                fields[own] = [None] * len(records)
            fields[own][row] = value

    for row, record in enumerate(records):
        add(record, row, ())
    parents = {path[:end] for path in fields for end in range(1, len(path))}
    return [
        _column(_valid(".".join(path)), values)
        for path, values in fields.items()
        if path not in parents or any(value is not None for value in values)
    ]


def _flat_lines(content: bytes, name: str) -> pl.DataFrame | None:
    """The quick way. Polars can take without end over deep nesting, so it gets none."""
    lines = content.count(b"\n") + (not content.endswith(b"\n"))
    if lines < 2 or b"[" in content or not content.count(b"{") == content.count(b"}\n") == lines:
        return None
    if len(set(re.findall(rb'"([^"]*)"\s*:', content[:_SAMPLE_BYTES]))) > _FEW_KEYS:
        return None
    try:
        schema = pl.scan_ndjson(content, infer_schema_length=None).collect_schema()
        check_span(lines, len(schema), name, stored=content.count(b'":'))
        frame = pl.read_ndjson(content, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    return None if pl.Int128 in frame.dtypes else frame


def _values(text: str) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(strict=False), 0
    while (gap := _BETWEEN_VALUES.match(text, at)) and gap.end() < len(text):
        value, at = decoder.raw_decode(text, gap.end())
        yield value


def _records(values: list[Any], name: str, notes: list[str] | None) -> list[dict[str, Any]]:
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    elif len(values) == 1 and isinstance(values[0], dict) and not name.endswith("l"):
        values = _unwrapped(values[0], name)
    if not _are_records(values) and values:
        raise DataError(
            f"{name} does not hold JSON records. Write one object for each row, such as "
            '{"label": 1, ...}.'
        )
    if strays := [at for at, value in enumerate(values, 1) if not isinstance(value, dict)]:
        first = shortened(_text(values[strays[0] - 1]) or "null", 40)
        found = (
            f"{name} has {counted(len(strays), 'stray value')} among its records, such as "
            f"{first!r}, at position{'s' * (len(strays) > 1)} {listed(strays)} of {len(values):,}"
        )
        if notes is None:
            raise DataError(f"{found}. Remove the values that are not records.")
        notes.append(f"Warning: {found}. Only the records were read. Check that none is missing.")
    return [value for value in values if isinstance(value, dict)]


def _are_records(values: Any) -> bool:
    """A few may be strays."""
    if not isinstance(values, list):
        return False
    return 0 < len(values) <= 2 * sum(isinstance(value, dict) for value in values)


def _unwrapped(document: dict[str, Any], name: str) -> list[Any]:
    """The records of a single object: in the layouts of pandas, or under one of its keys."""
    parts = list(document.values())
    names, rows = document.get("columns"), document.get("data")
    if _all_are(str, names) and _all_are(list, rows):
        if {len(row) for row in document["data"]} == {len(set(document["columns"]))}:
            return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
    if _all_are(dict, parts):
        if all(key.isdigit() for key in document) or _is_by_row(parts):
            return parts
        index = dict.fromkeys(key for part in parts for key in part)
        check_span(len(index), len(parts), name)
        return [{column: part.get(key) for column, part in document.items()} for key in index]
    tables = [key for key, part in document.items() if _are_records(part)]
    if _all_are(list, parts) and len(set(map(len, parts))) == 1 and len(tables) < len(parts):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if len(tables) > 1:
        raise DataError(
            f"{name} has several lists of records, under {listed(tables)}. Save the one that you "
            "want in its own file."
        )
    return document[tables[0]] if tables else [document]


def _is_by_row(parts: list[dict[str, Any]]) -> bool:
    """A table has more rows than columns."""
    return len(parts) > len(parts[0]) and not all(key.isdigit() for key in parts[0])


def _all_are(kind: type, values: Any) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(v, kind) for v in values)


def _column(name: str, values: list[Any]) -> pl.Series:
    """Values of mixed types become text, to be typed like the cells of a CSV file."""
    kinds = set(map(type, values)) - {type(None)}
    try:
        if kinds == {int, float}:
            return number_column(name, values)
        if kinds == {float}:
            return pl.Series(name, values, pl.Float64)
        if kinds in ({int}, {bool}):
            return pl.Series(name, values, pl.Int64 if kinds == {int} else pl.Boolean)
        if kinds == {list}:
            return _lists(name, values)
        if kinds == {dict} and (vectors := vector_column(name, values)) is not None:
            return vectors
    except (OverflowError, TypeError):
        pass
    return pl.Series(name, list(map(_text, values)), pl.String)


def _lists(name: str, values: list[Any]) -> pl.Series:
    kinds = {type(item) for items in values for item in items or ()} - {type(None)}
    if kinds and kinds <= {int, float}:
        return pl.Series(name, values, pl.List(pl.Int64 if kinds == {int} else pl.Float64))
    if kinds == {dict} and (scored := _scored_lists(name, values)) is not None:
        return scored
    texts = [None if items is None else list(map(_text, items)) for items in values]
    return pl.Series(name, texts, pl.List(pl.String))


def _scored_lists(name: str, values: list[Any]) -> pl.Series | None:
    """Lists of flat records with a number, such as classes with their probabilities.

    Other records, such as the messages of a chat, are text.
    """
    records = [item or {} for items in values for item in items or ()]
    keys = list(dict.fromkeys(key for record in records for key in record))
    if len(keys) > _MOST_KEYS_IN_A_LIST:
        return None
    fields = {_valid(key): [record.get(key) for record in records] for key in keys}
    if any(isinstance(value, list | dict) for field in fields.values() for value in field):
        return None
    if not any(all(map(_is_number, field)) for field in fields.values()):
        return None
    items = pl.DataFrame([_column(*field) for field in fields.items()]).to_struct("item")
    typed = iter(items.to_list())
    lists = [None if one is None else list(islice(typed, len(one))) for one in values]
    return pl.Series(name, lists, pl.List(items.dtype))


def _is_number(value: Any) -> bool:
    return looks_like_number(value) if isinstance(value, str) else type(value) in (int, float)


def _text(value: Any) -> str | None:
    if value is None:
        return None
    return _valid(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _valid(text: str) -> str:
    return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)
