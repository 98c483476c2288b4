"""Decide the decimal mark of 1,234 and the order of 01/02/2024, or ask the user."""

from weakspot.errors import DataError
from weakspot.io import dates
from weakspot.io.column_draft import ColumnDraft, mapped
from weakspot.io.dates import SpeltDates
from weakspot.io.numbers import Numerals, whole_if_possible
from weakspot.options.reading import ReadOptions

_MARK_NAMES = {".": "point", ",": "comma"}


def settle_numbers(
    column: ColumnDraft,
    numerals: Numerals,
    marks: set[str],
    separator: str | None,
    reading: ReadOptions,
) -> None:
    doubtful = numerals.doubtful
    if len(column.marks) == 1:
        [mark] = column.marks
    elif reading.decimal or (doubtful.is_empty() and not column.marks):
        mark = reading.decimal or "."
    elif column.marks:
        if doubtful.is_empty():
            column.remarks.append("weakspot read both points and commas as decimal marks in {}.")
        mark = "." if doubtful.is_empty() else ""
    else:
        mark = _likely_mark(numerals, marks, separator)
    if not mark:
        raise DataError(
            f"{column.name!r} has numbers such as {doubtful[0]!r}, where the mark could separate "
            "either decimals or thousands. Name the decimal mark with the decimal option "
            "(--decimal . or --decimal ,)."
        )
    numbers = numerals.readings[mark].fill_null(numerals.readings["," if mark == "." else "."])
    column.typed = mapped(column.text, numerals.texts, whole_if_possible(numbers))
    if len(column.marks) < 2 and (len(doubtful) or column.marks):
        if mark == "," or numerals.texts.str.contains(",").any():
            column.remarks.append(
                f"weakspot read the numbers in {{}} with a decimal {_MARK_NAMES[mark]}."
            )
    if numerals.texts.str.ends_with("%").any():
        column.remarks.append("weakspot read the percentages in {} as fractions: 50% is 0.5.")


def _likely_mark(numerals: Numerals, marks: set[str], separator: str | None) -> str:
    """For a column of nothing but 1,234 or 1.234. Empty if nothing settles it."""
    has_points = numerals.doubtful.str.contains(".", literal=True).any()
    if separator == "," and (has_points or "," not in marks):
        return "."
    if len(marks) == 1:
        return next(iter(marks))
    if has_points:
        return "" if marks or separator == ";" or numerals.looks_grouped else "."
    return "." if numerals.looks_grouped else ""


def settle_dates(
    column: ColumnDraft, spelt: SpeltDates, orders: set[bool], reading: ReadOptions
) -> None:
    doubtful, own = spelt.doubtful, spelt.orders
    if spelt.may_start_with_year and reading.day_first is None:
        raise DataError(
            f"{column.name!r} has dates such as {spelt.texts.max()!r}, which may start with the "
            "year. Give their format with the types option (--types COLUMN=%y-%m-%d), or set the "
            "day_first option."
        )
    given = set() if reading.day_first is None else {reading.day_first}
    possible = next((known for known in (own, given, orders) if len(known) == 1), set())
    if len(doubtful) and (not possible or (len(own) == 2 and not given)):
        raise DataError(
            f"{column.name!r} has dates such as {doubtful[0]!r}, where either the day or the "
            "month could come first. Say which with the day_first option (--day-first or "
            "--month-first)."
        )
    order = next(iter(possible), True)
    moments = spelt.readings[order].fill_null(spelt.readings[not order])
    column.typed = mapped(column.text, spelt.texts, dates.days_if_possible(moments))
    if len(own) == 2:
        column.remarks.append(
            "Warning: in {}, some dates have the day first and others have the month first."
        )
    elif len(doubtful) or own:
        column.remarks.append(
            f"weakspot read the dates in {{}} with the {'day' if order else 'month'} first."
        )
    if spelt.has_zones:
        column.remarks.append("Kept the times in {} as written, without their time zones.")
