"""Find the table among the cells of a text file or a sheet: its header, its rows, its columns."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

import polars as pl

from weakspot.errors import DataError
from weakspot.io.dates import looks_like_date
from weakspot.io.merged_cells import filled_across, header_of
from weakspot.io.missing import GAPS, MARKERS
from weakspot.io.numbers import looks_like_number
from weakspot.io.sheet_xml import Block
from weakspot.options.reading import ReadOptions
from weakspot.wording import counted, listed

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 100
_SUMMARY = re.compile(r"(?i)(grand )?(totals?|totale|sum|summe|gesamt|average|mean):?")
_ROW_COUNT = re.compile(r"\(\d+ rows?( affected)?\)")

Row = tuple[str, ...]


@dataclass(frozen=True)
class Cells:
    frame: pl.DataFrame
    """All text, with any header still among the rows."""
    lengths: tuple[int, ...] = ()
    """How many cells each of the first lines of a text file has."""
    separator: str | None = None
    merged: tuple[Block, ...] = ()


def columns_among(
    cells: Cells, name: str, reading: ReadOptions, notes: list[str]
) -> list[pl.Series]:
    """The columns as text. One without a name in the header has an empty name."""
    sheet = _Sheet(cells.frame)
    if not sheet.filled:
        raise DataError(f"{name} is empty. Pass a table with a header and one row for each case.")
    top = sheet.top(reading.header)
    if titles := [sheet.rows[at] for at in sheet.filled if at < top]:
        notes.append(
            f"Skipped {counted(len(titles), 'line')} above the table in {name}, starting with "
            f"{_quoted(titles[0])}."
        )
    top, header = header_of(sheet.rows, cells.merged, top)
    is_repeated = _are_same(header, reading.header)
    lead = sheet.header_lead(top)
    if reading.header and not is_repeated and lead <= 0:
        if reading.is_shared and not lead and len(reading.header) != len(header):
            lead = 1
        else:
            body = _without_empty_rows(filled_across(cells.frame, cells.merged, top)[top:])
            body = _without_footer(body, name, notes)
            return _given_names(body, header, reading.header, name)
    if lead < 0 and not is_repeated:
        raise DataError(
            f"{name} seems to have no header: its first row is {_quoted(header)}. Name its "
            f"{counted(len(header), 'column')} with the header option (--header a,b,c). If that "
            "row does hold the column names, pass those same names."
        )
    if reading.header and not is_repeated and not reading.is_shared:
        notes.append(f"Warning: {name} already has a header, so the header option was not used.")
    start = top + 1
    if sheet.is_units(start):
        notes.append(f"Skipped the row under the header of {name}: {_quoted(sheet.rows[start])}.")
        start += 1
    frame = filled_across(cells.frame, cells.merged, start)
    body = _without_empty_rows(_without_header_rows(frame, top, start, name, notes))
    body = _without_footer(body, name, notes)
    names = _fitted_names(header, cells.lengths[top:], body, name)
    return [column.alias(own) for column, own in zip(body, names, strict=True)]


class _Sheet:
    """The first rows, and what they say about each column."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame
        self._later_rows: dict[int, Row] = {}
        self.rows = _as_rows(frame.head(min(SAMPLE_ROWS, max(200_000 // frame.width, 20))))
        self.filled = [at for at, row in enumerate(self.rows) if any(row)]
        self._lower_half = [self.rows[at] for at in self.filled[max(len(self.filled) // 2, 1) :]]

    def top(self, given: Row) -> int:
        """The position of the header or, if there is none, of the first row of data."""
        candidates = self.filled[:_MOST_TITLE_ROWS]
        for at in candidates:
            if _are_same(self.rows[at], given):
                return at
        complete = next((at for at in candidates if self._is_complete(at)), None)
        partial = next((at for at in candidates if self._is_substantial(at)), candidates[0])
        if complete is None:
            return partial
        if partial < complete and not self._names_typed_columns(complete):
            is_set_apart = not any(self.rows[complete - 1]) and self.header_lead(complete) > 0
            return complete if is_set_apart else partial
        # In a narrow table, a title or a line of export details fills every column too.
        for at in candidates:
            if at > complete and self.rows[at] != self.rows[complete] and self._is_complete(at):
                above = [self.rows[one] for one in candidates if complete <= one < at]
                is_set_apart = not any(self.rows[at - 1]) and len(above) <= 20
                is_remarked = all(row[0].startswith("#") for row in above)
                if (is_set_apart or is_remarked) and self._names_typed_columns(at):
                    return at
        return complete

    def header_lead(self, at: int) -> int:
        """The cells of a row that look like names, less those that look like data."""
        row = self.rows[at]
        numbers = [int(cell) for cell in row if re.fullmatch(r"[0-9]{1,4}", cell)]
        as_names = as_data = 0
        for position, cell in enumerate(row):
            if not cell or cell in MARKERS:
                continue
            if _is_typed(cell):
                as_data += position in self._typed or not self._lower_half
            elif position in self._typed:
                as_names += cell not in GAPS
            elif self._recurs(at, position):
                as_data += 1
            else:
                as_names += position in self._categorical
        # Classes and years make names such as 0, 1, 2.
        is_run = len(numbers) > 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
        if is_run and (as_names or (len(numbers) == len(row) > 3 and not numbers[0])):
            as_data -= len(numbers)
        return as_names - max(as_data, 0)

    def is_units(self, at: int) -> bool:
        if at not in self.filled or len(self.filled) < 6:
            return False
        cells = {position: cell for position, cell in enumerate(self.rows[at]) if cell}
        return (
            any(position in self._typed and cell not in MARKERS for position, cell in cells.items())
            and not any(map(_is_typed, cells.values()))
            and not any(self._recurs(at, p) for p, cell in cells.items() if cell not in GAPS)
            and (len(self._typed) > 1 or any(cell[0] in "([" for cell in cells.values()))
        )

    def _is_complete(self, at: int) -> bool:
        row = self.rows[at]
        return all(row[position] for position in self._used if position or len(self._used) == 1)

    def _is_substantial(self, at: int) -> bool:
        row = self.rows[at]
        return sum(map(bool, row)) > len(self._used) / 2 or any(
            _is_typed(row[position]) for position in self._typed if not position
        )

    def _names_typed_columns(self, at: int) -> bool:
        cells = [self.rows[at][position] for position in self._typed]
        names = [cell for cell in cells if cell and cell not in GAPS and not _is_typed(cell)]
        return len(names) > len(cells) / 2 and self.header_lead(at) > 0

    def _recurs(self, at: int, position: int) -> bool:
        """Whether a cell's value stands in another row, other than a copy of this one."""
        column = self._frame.to_series(position).head(20_000)
        same = (column == column[at]).arg_true()
        return len(same) > 10 or any(self._differs(at, other) for other in same if other != at)

    def _differs(self, at: int, other: int) -> bool:
        if other >= len(self.rows) and other not in self._later_rows:
            [self._later_rows[other]] = _as_rows(self._frame[other : other + 1])
        return self.rows[at] != (self._later_rows.get(other) or self.rows[other])

    @cached_property
    def _values(self) -> list[list[str]]:
        return [list(filter(None, column)) for column in zip(*self._lower_half, strict=True)]

    @cached_property
    def _used(self) -> list[int]:
        least = len(self._lower_half) / 10
        return [at for at, values in enumerate(self._values) if len(values) > least]

    @cached_property
    def _typed(self) -> set[int]:
        """The columns of numbers, dates or flags."""
        known = ([value for value in values if value not in GAPS][:30] for values in self._values)
        return {at for at, some in enumerate(known) if sum(map(_is_typed, some)) > 0.7 * len(some)}

    @cached_property
    def _categorical(self) -> set[int]:
        return {at for at, values in enumerate(self._values) if len(set(values)) < len(values) / 4}


@lru_cache(maxsize=4096)
def _is_typed(cell: str) -> bool:
    return looks_like_number(cell) or cell.lower() in ("true", "false") or looks_like_date(cell)


def _as_rows(frame: pl.DataFrame) -> list[Row]:
    return [tuple((cell or "").strip() for cell in row) for row in frame.iter_rows()]


def _are_same(row: Row, names: Row) -> bool:
    return bool(names) and tuple(filter(None, row)) == names


def _quoted(row: Row) -> str:
    return listed(filter(None, row), 4)


def _without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """In a single column, an empty row among others is a missing value."""
    empty = pl.int_range(frame.height, eager=True)
    for column in frame:
        cells = column if len(empty) == frame.height else column.gather(empty)
        empty = empty.filter(cells.str.strip_chars().fill_null("") == "")
        if empty.is_empty():
            return frame
    is_kept = pl.repeat(True, frame.height, eager=True).scatter(empty, False)
    if frame.width == 1:
        is_kept = is_kept.cast(pl.UInt8).cum_max(reverse=True).cast(pl.Boolean)
    return frame.filter(is_kept)


def _without_header_rows(
    frame: pl.DataFrame, top: int, start: int, name: str, notes: list[str]
) -> pl.DataFrame:
    """Files that were put end to end bring their headers along."""
    body = frame[start:]
    copies = pl.int_range(body.height, eager=True)
    for column, cell in zip(body, frame.row(top), strict=True):
        cells = column if len(copies) == body.height else column.gather(copies)
        copies = copies.filter(cells.eq_missing(cell))
        if copies.is_empty():
            return body
    notes.append(f"Skipped {counted(len(copies), 'copy', 'copies')} of the header in {name}.")
    return body.filter(pl.repeat(True, body.height, eager=True).scatter(copies, False))


def _without_footer(body: pl.DataFrame, name: str, notes: list[str]) -> pl.DataFrame:
    last = _as_rows(body.tail(25))
    while len(last) > 3 and _is_footer(last[-1], last[:-1], body):
        notes.append(f"Skipped a row below the table in {name}: {_quoted(last.pop())}.")
        body = body[:-1]
    return body


def _is_footer(row: Row, above: list[Row], body: pl.DataFrame) -> bool:
    filled = [at for at, cell in enumerate(row) if cell]
    if not filled or _is_typed(text := row[filled[0]]) or text in GAPS:
        return False
    is_among_typed = sum(_is_typed(other[filled[0]]) for other in above) > len(above) / 2
    if _SUMMARY.fullmatch(text) and all(_is_typed(row[at]) for at in filled[1:]):
        has_gaps = any(all(other[at] for other in above[:-2]) for at, c in enumerate(row) if not c)
        column = body.to_series(filled[0])
        return (has_gaps or is_among_typed) and (column == column[-1]).sum() == 1
    is_remark = is_among_typed or text.startswith("#") or bool(re.match(r"\w+: ", text))
    return len(filled) == 1 and (bool(_ROW_COUNT.match(text)) or (len(row) > 2 and is_remark))


def _given_names(body: pl.DataFrame, first: Row, names: Row, name: str) -> list[pl.Series]:
    columns = body.get_columns()
    while len(columns) > len(names) and not columns[-1].str.strip_chars().ne("").any():
        columns.pop()
    if len(columns) != len(names):
        raise DataError(
            f"The header option has {counted(len(names), 'name')}, but {name} has "
            f"{counted(len(columns), 'column')}, starting with {_quoted(first)}. Give one name "
            "for each column."
        )
    return [column.alias(own) for column, own in zip(columns, names, strict=True)]


def _fitted_names(header: Row, lengths: tuple[int, ...], body: pl.DataFrame, name: str) -> Row:
    """`lengths` count the cells on the header's line and on those below it."""
    header = (header[0].removeprefix("# "), *header[1:]) if len(header[0]) > 2 else header
    if not lengths or body.is_empty():
        return header
    beyond = [column.str.strip_chars().ne("") for column in body.get_columns()[lengths[0] :]]
    overfull = [column.arg_true()[0] for column in beyond if column.any()]
    if not overfull:
        return header
    first = body.to_series(0)
    is_one_short = {length for length in lengths[1:] if length} == {lengths[0] + 1} == {body.width}
    if is_one_short and first.n_unique() == len(first):
        return ("", *header[:-1])  # R writes no name above its row names.
    raise DataError(
        f"Row {min(overfull) + 1:,} of {name} has more cells than the header's {lengths[0]:,}: "
        f"{listed(filter(None, body.row(min(overfull))), 12)}. "
        "Put quotes around values that hold the separator."
    )
