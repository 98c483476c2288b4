"""Match the rows of a second table to the first."""

from collections.abc import Collection
from typing import NamedTuple

import polars as pl

from weakspot.errors import DataError
from weakspot.io.table import Table
from weakspot.wording import WARNING, counted, listed


class Matches(NamedTuple):
    key: str
    rows: int
    matched: int
    unused: int
    """The rows of the second table that no row of the first takes."""
    repeats: int

    def notes(self, second: str, brings_labels: bool) -> list[str]:
        note = f"Joined on {self.key!r}: {counted(self.matched, 'row')} matched."
        if (unmatched := self.rows - self.matched) or self.unused:
            note += (
                f" Rows without a match: {unmatched:,} in the data and {self.unused:,} in the "
                "joined table."
            )
        if self.repeats:
            note += f" Repeated ids in the data: {self.repeats:,}."
        warning = (
            f"{WARNING}{second} has labels for {counted(self.unused, 'row')} that the data lacks. "
            "If the model left those unanswered, it looks better than it is: pass the labels as "
            "the data, and the model's outputs with the join option. If not, set the unanswered "
            "option to skip."
        )
        return [note, warning] if self.unused and brings_labels else [note]


def join_tables(
    first: Table, second: Table, key: str | None, labels: Collection[str] = ()
) -> Table:
    """Add the second table's columns. Every row of the first stays, in its place.

    If one of `labels` comes with the second table, its unmatched rows get a warning.
    """
    if key is None:
        aligned, *notes = _by_position(first, second)
    else:
        aligned, matches = _by_key(first, second, key)
        notes = matches.notes(second.name, bool(set(labels) - set(first.frame.columns)))
    frame = first.frame
    for column in aligned:
        if column.name in frame.columns:
            frame = frame.with_columns(_reconciled(frame[column.name], column, second.name))
        else:
            frame = frame.with_columns(column)
    every_note = (*first.notes, *second.notes, *notes)
    return Table(frame, first.name, every_note, origin=first.origin + second.origin)


def _by_position(first: Table, second: Table) -> tuple[pl.DataFrame, str]:
    if first.frame.height != second.frame.height:
        raise DataError(
            f"The data has {counted(first.frame.height, 'row')} and the joined table has "
            f"{second.frame.height:,}, so they cannot be matched by position. Name the column "
            "that they share with the id option."
        )
    return (
        second.frame,
        "The two tables were joined by row position, because the id option was not set.",
    )


def _by_key(first: Table, second: Table, key: str) -> tuple[pl.DataFrame, Matches]:
    left, right = first.column(key, "id"), second.column(key, "id")
    if left.dtype != right.dtype or left.dtype == pl.String:
        left, right = as_key(left), as_key(right)
    lookup = second.frame.with_columns(right).drop_nulls(key)
    repeated = lookup[key].filter(lookup[key].is_duplicated()).unique().sort()
    if len(repeated):
        raise DataError(
            f"The joined table has repeated ids in {key!r}: {listed(repeated, 5)}. Keep one row "
            "for each id."
        )
    matched = int(left.is_in(lookup[key].implode()).sum())
    if not matched:
        raise DataError(
            f"No value of {key!r} is in both tables: one has {listed(left.head(3))}, the other "
            f"{listed(right.head(3))}. Set the id option to a column whose values they share."
        )
    unused = second.frame.height - int(lookup[key].is_in(left.implode()).sum())
    repeats = left.count() - left.drop_nulls().n_unique()
    aligned = left.to_frame().join(lookup, on=key, how="left", maintain_order="left").drop(key)
    return aligned, Matches(key, len(left), matched, unused, repeats)


def as_key(column: pl.Series) -> pl.Series:
    """As text, in which 7 and 7.0 are the same."""
    text = column.cast(pl.String)
    if not column.dtype.is_float():
        return text.str.strip_suffix(".0") if text.str.contains(r"^-?[0-9]+\.0$").all() else text
    whole = column.cast(pl.Int128, strict=False).cast(pl.String)
    return whole.zip_with((column == column.floor()) & whole.is_not_null(), text)


def _reconciled(first: pl.Series, second: pl.Series, source: str) -> pl.Series:
    """A column that both tables have: each fills the other's gaps, and they must agree."""
    if not first.count():
        return second
    if (as_key(first) != as_key(second)).any():
        raise DataError(
            f"The data and {source} both have a column {first.name!r}, with different values. "
            "Rename or drop one of them."
        )
    return first.fill_null(second.cast(first.dtype, strict=False))
