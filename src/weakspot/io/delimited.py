"""Split CSV and its relatives into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl

from weakspot.errors import DataError
from weakspot.io.layout import SAMPLE_ROWS, Cells
from weakspot.io.limits import (
    MAX_CELL_BYTES,
    MAX_SPARSE_CELLS,
    check_columns,
    check_span,
    refuse_cell,
)
from weakspot.wording import counted, shortened

_SEPARATORS = "\t;|,"
"""Of two that fit equally well the first wins, since commas are also decimal marks."""
_SAMPLE_BYTES = 1 << 18


def read_delimited(content: bytes, name: str, notes: list[str]) -> Cells:
    """`content` is UTF-8 with plain line ends."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_BYTES))
    if declared := re.match(rb'"?sep=([\t -~])"?[,;\t]*\n', content):
        content = content[declared.end() :]
    end = content.find(b"\n", _SAMPLE_BYTES) + 1 or len(content)
    if end > MAX_CELL_BYTES and content.find(b'"', 0, end) < 0:  # One huge line, not yet split.
        start = content.rfind(b"\n", 0, _SAMPLE_BYTES) + 1
        check_columns(max(content.count(mark, start, end) for mark in _SEPARATORS.encode()), name)
    sample = content[:end].decode()
    try:
        separator = declared[1].decode() if declared else _separator(sample)
        first_rows = _first_rows(sample, separator)
        width = max(map(len, first_rows), default=1)
        if (lines := content.count(b"\n")) * width > MAX_SPARSE_CELLS:
            stored = lines + content.count(separator.encode())
            rows_at_most = lines if lines * width <= 2 * stored else _most_rows(content)
            check_span(rows_at_most, width, name, stored)
        check_columns(width, name)
        frame = _split_quickly(content, separator, width)
        if frame is None:
            rows = _split_carefully(content.decode(), separator, name)
            first_rows, frame = rows[:SAMPLE_ROWS], cells_frame(rows, name)
    except csv.Error:
        refuse_cell(name)
    _note_short_lines(content, separator, frame, first_rows, name, notes)
    return Cells(frame, tuple(map(len, first_rows)), separator)


def cells_frame(rows: list[list[Any]], name: str) -> pl.DataFrame:
    width = max(map(len, rows), default=1)
    check_span(len(rows), width, name, stored=sum(map(len, rows)))
    return pl.DataFrame(
        pl.Series(str(at), [row[at] or None if at < len(row) else None for row in rows], pl.String)
        for at in range(width)
    )


def _most_rows(content: bytes) -> int:
    """Lines inside quotes are no rows."""
    quoted = re.finditer(rb'"[^"]*"', content) if b'"' in content else ()
    return content.count(b"\n") - sum(content.count(b"\n", *one.span()) for one in quoted)


def _rows(text: str, separator: str, **dialect: Any) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, **dialect)


def _first_rows(sample: str, separator: str) -> list[list[str]]:
    return list(islice(_rows(sample, separator), SAMPLE_ROWS))


def _separator(sample: str) -> str:
    """The one that gives the most rows the same number of cells."""

    def agreement(separator: str) -> float:
        rows = [row for row in _first_rows(sample, separator) if any(row)]
        if not any(any(row[1:]) for row in rows):
            return 0
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if len(rows[0]) == 1 and widths.total() < len(rows) / 2:
            return 0
        return max(widths.values()) / (len(rows) + 2)  # A row or two agree by chance.

    scores = {separator: agreement(separator) for separator in _SEPARATORS if separator in sample}
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    first_line = sample.partition("\n")[0]
    return next((separator for separator in _SEPARATORS if separator in first_line), "\x1f")


def _split_quickly(content: bytes, separator: str, width: int) -> pl.DataFrame | None:
    """None unless the quotes are as the standard has them."""
    inside_cell = f'[^"\n{re.escape(separator)}]'.encode()
    if re.search(b'"(?<=%b")%b' % (inside_cell, inside_cell), content[:_SAMPLE_BYTES]):
        return None  # Polars would drop such a quote.
    names = separator.join(f'"{at}"' for at in range(width)).encode()
    try:
        frame = pl.read_csv(names + b"\n" + content, separator=separator, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
    if b'"' not in content:
        return frame
    if separator.encode() + b' "' in content:
        if any(column.str.contains('^ +"').any() for column in frame):
            return None
    lines = content.count(b"\n") + (not content.endswith(b"\n"))
    return None if frame.height < lines and _is_unquoted(content.decode(), separator) else frame


def _is_unquoted(text: str, separator: str) -> bool:
    """Whether each line is a whole row, if quotes are taken as ordinary characters."""
    counts = {line.count(separator) for line in text.split("\n") if line.strip()}
    return len(counts) == 1 and counts != {0}


def _split_carefully(text: str, separator: str, name: str) -> list[list[str]]:
    is_unquoted = _is_unquoted(text, separator)
    tidied = re.sub(f'" +(?=[{re.escape(separator)}\n]|$)', '"', text)
    broken_line = 0
    for version, escape in ((text, None), (tidied, None), (text, "\\")):
        reader: Any = _rows(version, separator, strict=True, escapechar=escape)
        rows, line = [], 0
        try:
            for row in reader:
                rows.append(row)
                line = reader.line_num
        except csv.Error as error:
            if "field limit" in str(error) and not is_unquoted:
                raise
            broken_line = broken_line or line + 1
            continue
        if not (is_unquoted and len(rows) < line):
            return rows
    lines = text.split("\n")
    if is_unquoted:
        return [line.split(separator) for line in lines]
    raise DataError(
        f"Line {broken_line:,} of {name} has a quote that is not closed at the end of its cell: "
        f"{shortened(lines[broken_line - 1])!r}. Put the whole cell in quotes, and write each "
        "quote inside it twice."
    )


def _note_short_lines(
    content: bytes,
    separator: str,
    frame: pl.DataFrame,
    first_rows: list[list[str]],
    name: str,
    notes: list[str],
) -> None:
    """A lost separator shifts cells, and a cut-off file ends early; neither may pass unseen."""
    widths = Counter(len(row) for row in first_rows if len(row) > 1)
    if not widths:
        return
    [(usual, _)] = widths.most_common(1)
    if usual > frame.width or not frame.to_series(usual - 1).has_nulls():
        return
    unquoted = re.sub(rb'"[^"\n]*(?:\n[^"\n]*)*"', b"", content) if b'"' in content else content
    if unquoted.count(separator.encode()) == frame.height * (usual - 1):
        return
    counts = pl.Series(unquoted.decode().split("\n")).str.count_matches(separator, literal=True)
    full = (counts == usual - 1).arg_true()
    short = counts.is_between(1, usual - 2).arg_true()
    if len(full) and len(short := short.filter(short > full[0])):
        notes.append(
            f"Warning: {name} has {counted(len(short), 'row')} with too few cells, first at row "
            f"{short[0] + 1:,}. The last columns were treated as missing there."
        )
