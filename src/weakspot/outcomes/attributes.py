"""The groups of an attribute, and which of them is the reference."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from weakspot.arrays import Integers
from weakspot.errors import DataError, OptionError
from weakspot.io.table import Table, kind_of
from weakspot.outcomes.grouping import Members
from weakspot.wording import counted, suggestion

_MOST_NUMBERS = 31


@dataclass(frozen=True)
class Grouping:
    """Groups that share no row."""

    name: str
    groups: Sequence[Members]


def with_ranges(
    table: Table, columns: Sequence[str], option: str, repeats: Integers | None, notes: list[str]
) -> Table:
    """Each of the columns that holds many numbers, such as an age, is cut at its quartiles."""
    ranges = []
    for name in columns:
        column = table.column(name, option)
        if kind_of(column.dtype) == "other":
            raise DataError(
                f"The {option} option names {name!r}, which holds values of type {column.dtype}. "
                "Name a column of categories or numbers."
            )
        if column.dtype.is_numeric() and (count := len(table.levels(name).values)) > _MOST_NUMBERS:
            ranges.append(_quartiles(table, name, repeats))
            notes.append(
                f"{name!r} has {counted(count, 'value')}, so it was split into ranges at its "
                "quartiles. To use other ranges, add them as a column. To make each value a "
                "group, set its type to category with the types option."
            )
    return replace(table, frame=table.frame.with_columns(ranges)) if ranges else table


def _quartiles(table: Table, name: str, repeats: Integers | None) -> pl.Series:
    levels = table.levels(name)
    count = len(levels.values)
    so_far = np.bincount(levels.index, repeats, count + 1)[:count].cumsum()
    ends = np.unique(so_far.searchsorted(so_far[-1] * np.arange(1, 5) / 4)) + 1
    spans = [(levels.values[start], levels.values[end - 1]) for start, end in pairwise([0, *ends])]
    for digits in range(6, 18):
        texts = [" to ".join(f"{end:.{digits}g}" for end in dict.fromkeys(one)) for one in spans]
        if len(set(texts)) == len(texts) and not any("e+" in text for text in texts):
            break
    ranges = pl.Series(name, [*texts, None], pl.Enum(texts))
    return ranges.gather(ends.searchsorted(levels.index, "right"))


def references_first(
    groupings: Sequence[Grouping], wanted: Sequence[str], sizes: Integers
) -> list[Grouping]:
    """By default the reference is the largest group, by the sum of its rows' `sizes`."""
    chosen = [_tidied(text) for text in wanted]
    known = {text for one in groupings for group in one.groups for text in _spellings(group)}
    for text in chosen:
        if text not in known:
            raise OptionError(
                f"The reference_group option names {text!r}, which is not a group. "
                + suggestion(text, sorted(one for one in known if "=" in one), "groups")
            )

    def claim(group: Members) -> tuple[int, bool, int]:
        matches = len({*chosen} & {*_spellings(group)})
        return matches, None not in group.key.values(), int(sizes[group.rows].sum())

    def ordered(groups: Sequence[Members]) -> list[Members]:
        first = max(groups, key=claim)
        return [first, *(group for group in groups if group is not first)]

    return [Grouping(one.name, ordered(one.groups)) for one in groupings if one.groups]


def _tidied(text: str) -> str:
    return "=".join(part.strip() for part in text.split("=", 1))


def _spellings(group: Members) -> Iterator[str]:
    for column, value in group.key.items():
        texts = [str(value)]
        if isinstance(value, bool):
            texts += [str(value).lower(), str(int(value))]
        elif isinstance(value, float) and value.is_integer():
            texts.append(str(int(value)))
        yield from (_tidied(one) for text in texts for one in (text, f"{column}={text}"))
