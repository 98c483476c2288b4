"""A column of text whose type is being worked out."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

from weakspot.io.dates import SpeltDates
from weakspot.io.numbers import Numerals


@dataclass
class ColumnDraft:
    """A column on its way from text to a type."""

    text: pl.Series
    forced: str | None
    classes: set[str]
    """Spellings of a missing value that are classes here."""
    typed: pl.Series | None = None
    spelt: Numerals | SpeltDates | None = None
    """Set while the column waits for the others to settle a decimal mark or an order of day."""
    marks: set[str] = field(default_factory=set)
    markers: set[str] = field(default_factory=set)
    remarks: list[str] = field(default_factory=list)
    """Notes in which {} stands for all the columns that they apply to."""
    notes: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.text.name

    def drop_markers(self, markers: Iterable[str]) -> None:
        if found := set(markers):
            self.markers |= found - {""}
            self.text = self.text.set(self.text.is_in(list(found)).fill_null(False), None)


def mapped(text: pl.Series, old: pl.Series, new: pl.Series) -> pl.Series:
    return text.replace_strict(old, new, default=None, return_dtype=new.dtype)
