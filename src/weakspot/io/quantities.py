"""Read columns of durations, and of numbers with a unit, as numbers.

What a column holds is counted first, in a form that adds up across batches and tables.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from weakspot.io.frames import in_seconds
from weakspot.io.literal_text import is_label, is_prediction
from weakspot.io.missing import GAPS
from weakspot.io.numbers import Numerals
from weakspot.io.table import Table
from weakspot.io.units import (
    DURATION,
    SECONDS,
    SHORT_CLOCK,
    is_currency,
    is_known,
    is_magnitude,
    may_have_units,
    split_units,
)
from weakspot.options.reading import ReadOptions
from weakspot.wording import counted, listed

STRAY_SHARE = 0.02
_MOST_LEVELS = 10
"""So few, such as `36 months` and `60 months`, are searched as well as categories."""
_MOST_UNITS = 50
_SAMPLE = 200
_BLANKS = GAPS | {"", "0"}
_STARTS_WITH_NUMBER = re.compile(r"\D{0,6}\d")


@dataclass(frozen=True)
class UnitCounts:
    units: Counter[str] = field(default_factory=Counter)
    """The rows of each unit. Zero needs none."""
    strays: int = 0
    levels: frozenset[str] = frozenset()
    """Enough of the values to tell whether there are few."""
    marks: frozenset[str] = frozenset()
    """The decimal marks that some number can only be read with."""
    doubtful: frozenset[str] = frozenset()
    """The marks in numbers such as 1,234, which can be read in two ways."""

    @classmethod
    def of(cls, column: pl.Series) -> "UnitCounts":
        texts = column.alias("text").str.strip_chars()
        found = texts.filter(~texts.is_in([*GAPS, ""])).value_counts()
        parts = split_units(found["text"]).with_columns(found["count"])
        numerals = Numerals.of(parts["number"])
        is_read = numerals.is_number | parts["seconds"].is_not_null()
        is_zero = (numerals.readings["."] == 0).fill_null(False)
        units = parts.filter(is_read & ~(is_zero & (parts["unit"] == ""))).group_by("unit")
        return cls(
            Counter(dict(units.agg(pl.sum("count")).sort("unit").head(_MOST_UNITS).rows())),
            int(parts["count"].filter(~is_read).sum()),
            frozenset(found["text"].filter(is_read).bottom_k(_MOST_LEVELS + 1)),
            frozenset(numerals.marks),
            frozenset(m for m in ".," if numerals.doubtful.str.contains(m, literal=True).any()),
        )

    def __add__(self, other: "UnitCounts") -> "UnitCounts":
        return UnitCounts(
            Counter(dict(sorted((self.units + other.units).items())[:_MOST_UNITS])),
            self.strays + other.strays,
            frozenset(sorted(self.levels | other.levels)[: _MOST_LEVELS + 1]),
            self.marks | other.marks,
            self.doubtful | other.doubtful,
        )

    @property
    def named(self) -> list[str]:
        return sorted(filter(None, self.units))

    @property
    def are_times(self) -> bool:
        """Units of time convert exactly, so they may be mixed."""
        is_mixed = len(self.units) > 1 or self._has_clocks
        return is_mixed and self.units.keys() <= SECONDS.keys()

    @property
    def are_mixed(self) -> bool:
        if "" in self.units and (self._has_clocks or any(map(is_magnitude, self.units))):
            return True
        return len(self.named) > 1 and not self.are_times

    @property
    def _has_clocks(self) -> bool:
        return DURATION in self.units or SHORT_CLOCK in self.units


@dataclass(frozen=True)
class Quantity:
    """How a column of text becomes numbers."""

    mark: str
    in_seconds: bool

    def numbers(self, column: pl.Series) -> pl.Series:
        texts = column.drop_nulls().unique()
        parts = split_units(texts.str.strip_chars())
        percents = (parts["unit"] == "%").replace_strict({True: "%", False: ""})
        readings = Numerals.of(parts["number"] + percents).readings
        numbers = readings[self.mark].fill_null(readings["," if self.mark == "." else "."])
        if self.in_seconds:
            numbers *= parts["unit"].replace_strict(SECONDS, default=1.0, return_dtype=pl.Float64)
        numbers = numbers.fill_null(parts["seconds"])
        return column.replace_strict(texts, numbers, default=None, return_dtype=pl.Float64)


def with_quantities(
    tables: Sequence[Table], reading: ReadOptions, only: Collection[str] | None = None
) -> list[Table]:
    """For whole tables. A column that several have is read alike in all."""
    names = [name for one in tables for name in candidates(one.frame, reading)]
    names = [name for name in names if only is None or name in only]
    counts: dict[str, UnitCounts] = {}
    for table in tables:
        for name, own in unit_counts(names, table).items():
            counts[name] = counts[name] + own if name in counts else own
    plan = planned(counts, reading, notes := list[str]())
    return [
        converted(plan, reading, replace(one, notes=(*one.notes, *notes)) if notes else one, only)
        for one in tables
    ]


def candidates(frame: pl.DataFrame, reading: ReadOptions, *, if_empty: bool = False) -> list[str]:
    """The columns of text in which most values may have a unit."""
    found = []
    for column in frame:
        if column.dtype == pl.String and _is_free(column.name, reading):
            sample = column.drop_nulls().gather_every(column.count() // _SAMPLE + 1)
            known = [text for text in map(str.strip, sample) if text not in _BLANKS]
            numbered = [text for text in known if _STARTS_WITH_NUMBER.match(text)]
            fitting = may_have_units(pl.Series(numbered)).sum() if numbered else 0
            if 2 * fitting > len(known) or (if_empty and not known):
                found.append(column.name)
    return found


def unit_counts(names: Iterable[str], table: Table) -> dict[str, UnitCounts]:
    texts = {column.name: column for column in table.frame if column.dtype == pl.String}
    return {name: UnitCounts.of(texts[name]) for name in dict.fromkeys(names) if name in texts}


def planned(
    counts: Mapping[str, UnitCounts], reading: ReadOptions, notes: list[str]
) -> dict[str, Quantity]:
    outcomes = [name for name in counts if is_label(name, reading) or is_prediction(name, reading)]
    groups = [[name] for name in counts if name not in outcomes] + [outcomes] * bool(outcomes)
    plan: dict[str, Quantity] = {}
    for names in groups:
        own = sum((counts[name] for name in names), UnitCounts())
        allowed = 0 if names is outcomes else STRAY_SHARE * (own.units.total() + own.strays)
        if len(own.levels) <= _MOST_LEVELS or not own.named:
            continue
        if names is outcomes and own.named == [SHORT_CLOCK]:
            continue  # Answers such as 12:30 are right or wrong.
        if own.strays > allowed:
            if own.strays < own.units.total() and any(map(is_known, own.named)):
                notes.append(
                    f"Warning: read {listed(names)} as categories instead of amounts, because of "
                    f"{counted(own.strays, 'value')} without a number. To treat such values as "
                    "missing, set the type to number with the types option."
                )
        elif own.are_mixed:
            if sum(map(is_known, own.named)) > len(own.named) / 2:
                notes.append(f"Warning: {mixed_units(names, own)} For now it is read as text.")
        elif quantity := quantity_of(names, own, reading, notes):
            plan |= dict.fromkeys(names, quantity)
    return plan


def mixed_units(names: list[str], counts: UnitCounts) -> str:
    units = listed(unit or "none" for unit in sorted(counts.units))
    return (
        f"the numbers in {listed(names)} have different units ({units}), so they cannot be "
        "compared. Convert the column to one unit."
    )


def quantity_of(
    names: list[str], counts: UnitCounts, reading: ReadOptions, notes: list[str]
) -> Quantity | None:
    """None, with a warning, if the decimal mark is in doubt."""
    columns, unit = listed(names), "seconds" if counts.are_times else counts.named[0]
    mark = next(iter(counts.marks)) if len(counts.marks) == 1 else reading.decimal
    if not mark and counts.doubtful:
        if counts.marks or len(counts.doubtful) > 1:
            notes.append(
                f"Warning: read {columns} as text, because the decimal mark could be a point or a "
                "comma. Set the decimal option (--decimal . or --decimal ,)."
            )
            return None
        # No price has three decimals.
        mark = "," if is_currency(unit) and "." in counts.doubtful else "."
        notes.append(
            f"Warning: read the numbers in {columns} with {mark!r} as the decimal mark, although "
            "the values could be read either way. Use the decimal option to change that."
        )
    if unit == "%":
        notes.append(f"weakspot read the percentages in {columns} as fractions: 50% is 0.5.")
    elif counts.named == [SHORT_CLOCK]:
        notes.append(
            f"weakspot read {columns} as numbers: 1:30 becomes 90, whether that means "
            "seconds or minutes."
        )
    else:
        notes.append(
            f"weakspot read {columns} as numbers in {unit if counts.are_times else repr(unit)}."
        )
    if counts.units[""] and not is_currency(unit):
        bare = counted(counts.units[""], "number")
        notes.append(
            f"Warning: found {bare} without a unit in {columns}. Such numbers were used as written."
        )
    if counts.strays:
        notes.append(
            f"Warning: treated {counted(counts.strays, 'value')} without a number in {columns} as "
            "missing. To keep every value, set the type to category with the types option."
        )
    return Quantity(mark or ".", counts.are_times)


def converted(
    plan: Mapping[str, Quantity],
    reading: ReadOptions,
    table: Table,
    only: Collection[str] | None = None,
) -> Table:
    """For a whole table or any batch of it."""
    changed, durations = [], []
    for column in table.frame:
        if column.name in plan and column.dtype == pl.String:
            changed.append(plan[column.name].numbers(column))
        elif column.dtype in (pl.Duration, pl.Time) and (only is None or column.name in only):
            if column.name not in reading.ignored:
                changed.append(in_seconds(column))
                durations.append(column.name)
    if not changed:
        return table
    notes = [f"weakspot read {listed(durations)} as numbers in seconds."] if durations else []
    frame, origin = table.frame.with_columns(changed), table.origin
    origin = origin.with_converted(column.name for column in changed)
    return replace(table, frame=frame, notes=(*table.notes, *notes), origin=origin)


def _is_free(name: str, reading: ReadOptions) -> bool:
    is_key = name in (reading.id, reading.cluster)
    return not (is_key or name in reading.types or name in reading.ignored)
