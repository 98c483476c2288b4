"""The values that a patch was built on, and the new rows that lie beyond them."""

import warnings
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

import polars as pl

from weakspot.io.table import kind_of
from weakspot.outcomes.dependence.names import says_time
from weakspot.rules.rule import node_of
from weakspot.rules.tree import IsNull, leaves
from weakspot.verbs.repair.patch import Step
from weakspot.verbs.repair.result import RepairResult
from weakspot.wording import WARNING, counted, listed, name_words, plain_number

_NOTABLE_SHARE = 0.05
"""A few rows fall outside any sample's range by chance."""
_CALENDAR = frozenset(("mnth", "mth", "qtr", "quarter", "season", "wk", "year", "yr"))


def ranges_of(steps: Sequence[Step], frame: pl.DataFrame) -> dict[str, Any]:
    """For the columns whose number or date a rule compares."""
    compared = (
        leaf.term.column
        for step in steps
        if step.rule
        for leaf in leaves(node_of(step.rule))
        if not leaf.term.calls and not isinstance(leaf, IsNull)
    )
    columns = {name: _ordered(frame[name]) for name in compared}
    return {name: (one.min(), one.max()) for name, one in columns.items() if len(one)}


def time_warnings(columns: Sequence[str], frame: pl.DataFrame) -> Iterator[str]:
    """Hours and weekdays come round again within any table of some length, so they pass."""

    def is_time(name: str) -> bool:
        words = name_words(name)
        if "per" in words or words[-3:] in (["day", "of", "week"], ["hour", "of", "day"]):
            return False
        return says_time(name) or not _CALENDAR.isdisjoint(words[-1:])

    found = [one for one in columns if kind_of(frame[one].dtype) == "date" or is_time(one)]
    if found := list(dict.fromkeys(found)):
        yield (
            f"{WARNING}the patch uses {listed(found)}, which may say when a row was recorded. A "
            "step that fits one period may not hold later. Test the patch on later rows, or keep "
            "such columns out with the ignore option."
        )


def range_warnings(result: RepairResult, frame: pl.DataFrame) -> Iterator[str]:
    spellings = {name.casefold(): name for name in frame.columns}
    for name, (low, high) in result.column_ranges.items():
        column = frame[name if name in frame else spellings[name.casefold()]]
        if kind_of(column.dtype) != result.column_kinds.get(name):
            continue
        values = _ordered(column)
        outside = int(((values < low) | (values > high)).sum())
        if outside and outside >= _NOTABLE_SHARE * frame.height:
            yield (
                f"{WARNING}in {outside:,} of {counted(frame.height, 'row')}, {name!r} is outside "
                f"the range that the patch was built on ({_shown(low)} to {_shown(high)}). The "
                "patch was applied, but is untested on such rows and could make them worse. Run "
                '"weakspot repair" again on recent labelled rows.'
            )


def warn_of_ranges(result: RepairResult, frame: pl.DataFrame) -> None:
    for warning in range_warnings(result, frame):
        warnings.warn(warning.removeprefix(WARNING), stacklevel=3)


def _ordered(column: pl.Series) -> pl.Series:
    """Its finite numbers or its days. Empty for any other kind of column."""
    if (kind := kind_of(column.dtype)) == "date":
        return column.cast(pl.Date).drop_nulls()
    if kind != "number":
        return column.clear()
    numbers = column.cast(pl.Float64)
    return numbers.filter(numbers.is_finite())


def _shown(value: float | date) -> str:
    return str(value) if isinstance(value, date) else plain_number(value)
