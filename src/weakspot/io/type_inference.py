"""Give columns of text their types, and say what was inferred."""

import re
from collections.abc import Callable, Sequence

import polars as pl

from weakspot.compiled import in_threads, thread_count
from weakspot.errors import DataError
from weakspot.io import dates
from weakspot.io.ambiguous_values import settle_dates, settle_numbers
from weakspot.io.codes import FEW_VALUES, is_named_as_code, loses_digits
from weakspot.io.column_draft import ColumnDraft, mapped
from weakspot.io.dates import SpeltDates
from weakspot.io.limits import MAX_CELL_BYTES, refuse_cell
from weakspot.io.literal_text import is_label, literal_codes, literal_outcomes
from weakspot.io.missing import CLASS_NAMES, GAPS, MARKERS, WRITTEN_BY_PROGRAMS, is_na_a_place
from weakspot.io.near_duplicate_levels import MOST_LEVELS, respellings
from weakspot.io.numbers import Numerals, looks_like_number, whole_if_possible
from weakspot.io.quantities import STRAY_SHARE, UnitCounts, mixed_units, quantity_of
from weakspot.io.units import differ_in_currency, may_have_units
from weakspot.options.reading import ReadOptions
from weakspot.wording import counted, listed, name_words

_SAMPLE = 200
_FEWEST_NUMBERS_WITH_STRAYS = 20
_FEW_WORDS = 5
_FLAGS = {"true": True, "false": False}
_FORCED_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0", "0.0"), False
)
_EXACT_WORDS = "answer baseline class gold id label loss pred predicted prediction target truth y"
_USUAL_MARKS: dict[str | None, str] = {",": "."}
_ONLY_A_DECIMAL_POINT = re.compile(r"\.(?:[0-9]{1,2}|[0-9]{4,}|[0-9]*[eE].*)$|^-?0\.")


def with_types(
    columns: list[pl.Series],
    name: str,
    separator: str | None,
    reading: ReadOptions,
    notes: list[str],
    elsewhere: Sequence[pl.Series] = (),
) -> list[pl.Series]:
    """`separator` is that of a text file; it hints at the decimal mark.

    `elsewhere` is the text of the tables that this one will be joined or compared with.
    """
    pooled: dict[str, pl.Series] = {}
    namesakes: dict[str, list[pl.Series]] = {}
    for text in elsewhere:
        namesakes.setdefault(text.name, []).append(text)
    for text in (*columns, *elsewhere):
        pooled[text.name] = pl.concat([pooled[text.name], text]) if text.name in pooled else text
    outcomes = literal_outcomes(pooled, reading)

    def examine(text: pl.Series) -> ColumnDraft:
        if (text.str.len_bytes() > MAX_CELL_BYTES).any():
            refuse_cell(name)
        if forced := reading.types.get(text.name):
            return _examined(ColumnDraft(text, forced, set()), separator, reading)
        own = outcomes.get(text.name) or literal_codes(text.name, pooled[text.name], reading)
        is_text = (
            own.is_text or bool(own.classes) or _is_text_beside(namesakes.get(text.name, []), text)
        )
        column = ColumnDraft(
            text, "category" if is_text else None, own.classes, remarks=own.remarks
        )
        return _examined(column, separator, reading)

    threads = thread_count(sum(map(len, columns)))
    drafts = in_threads(examine, columns, threads)
    marks = {mark for draft in drafts for mark in draft.marks}
    orders = {
        o for draft in drafts if isinstance(draft.spelt, SpeltDates) for o in draft.spelt.orders
    }
    for draft in drafts:
        try:
            if isinstance(draft.spelt, Numerals):
                settle_numbers(draft, draft.spelt, marks, separator, reading)
            elif draft.spelt is not None:
                settle_dates(draft, draft.spelt, orders, reading)
        except DataError:
            if draft.name not in reading.ignored:
                raise
        _note_losses(draft)
        _note_classes(draft, reading)
    notes += _notes(drafts)
    return [(one.text if one.typed is None else one.typed).alias(one.name) for one in drafts]


def _is_text_beside(namesakes: list[pl.Series], text: pl.Series) -> bool:
    """Leading zeros or another currency in one table keep the column as text in the other."""
    has_codes = any(one.str.contains("^0[0-9]+$").any() for one in namesakes)
    return has_codes or (bool(namesakes) and differ_in_currency([text, *namesakes]))


def _examined(column: ColumnDraft, separator: str | None, reading: ReadOptions) -> ColumnDraft:
    sample = _sample(column.text)
    if column.forced in (None, "number") and _share(looks_like_number, sample) > 0.5:
        if _read_plain_numbers(
            column, sample, (reading.decimal or _USUAL_MARKS.get(separator)) == "."
        ):
            return column
    values = _tidy(column)
    if column.forced == "text":
        return column
    known = values.filter(~values.is_in(list(GAPS)))
    if column.forced != "category" and len(known):
        as_text = column.text, set(column.markers)
        column.drop_markers(values.filter(values.is_in(list(GAPS))))
        if _read_typed(column, known, sample, reading):
            return column
        column.text, column.markers = as_text
    markers = set(values.filter(values.is_in(list(MARKERS))))
    if "NA" in markers and len(values) < 1000 and is_na_a_place(column.name, values.to_list()):
        markers.remove("NA")
        column.classes = column.classes - {"NA"}
        column.remarks.append(
            "Kept 'NA' as a value in {}, because it appears among country or region codes."
        )
    markers -= column.classes
    column.classes = {one for one in column.classes if one in values}
    if len(known) and "None" in values and "None" not in column.classes:
        column.remarks.append("Kept 'None' as a value in {}.")
    is_levels = len(known) <= min(MOST_LEVELS, len(column.text) / 2)
    if is_levels and column.name not in reading.ignored and not _is_outcome(column.name, reading):
        if alike := respellings(known):
            column.notes.append(
                f"Kept {listed(alike[0], 3)} as separate categories in {column.name!r}. If they "
                "mean the same thing, spell them the same way."
            )
    column.drop_markers(markers)
    return column


def _is_outcome(name: str, reading: ReadOptions) -> bool:
    return name in reading.exact or not set(_EXACT_WORDS.split()).isdisjoint(name_words(name))


def _sample(text: pl.Series) -> list[str]:
    """Only rules out a type that most values miss, so the order of rows decides nothing."""
    present = text.drop_nulls()
    values = map(str.strip, present.gather_every(len(present) // _SAMPLE + 1))
    return [value for value in values if value and value not in GAPS]


def _share(test: Callable[[str], bool], sample: list[str]) -> float:
    """An empty sample rules nothing out."""
    passed = {value: test(value) for value in set(sample)}
    return sum(passed[value] for value in sample) / len(sample) if sample else 1.0


def _read_plain_numbers(column: ColumnDraft, sample: list[str], expects_point: bool) -> bool:
    """The quick way, for numbers as programs write them."""
    text = column.text
    if text.head(_SAMPLE).str.starts_with(" ").any():
        text = text.str.strip_chars()
    is_whole = all(value.lstrip("-").isdigit() for value in sample)
    numbers = text.cast(pl.Int64 if is_whole else pl.Float64, strict=False)
    proves_point = any(map(_ONLY_A_DECIMAL_POINT.search, sample))
    if not is_whole:
        if not (proves_point or expects_point):
            return False  # It may be 1.234 for a thousand and more.
        numbers = numbers.fill_nan(None)
    odd = set(text.filter(numbers.is_null()).drop_nulls().unique().head(100))
    if not odd <= GAPS | {""} or not numbers.count():
        return False
    if not column.forced and loses_digits(text.filter(_may_be_code(text, numbers))):
        return False
    column.typed, column.markers = whole_if_possible(numbers), odd - {""}
    column.text, column.marks = column.text.clear(), {"."} if proves_point else set()
    return True


def _may_be_code(text: pl.Series, numbers: pl.Series) -> pl.Series:
    if numbers.dtype.is_float():
        return (text.str.starts_with("0") & (numbers >= 1)) | (numbers.abs() >= 2.0**53)
    return text.str.starts_with("0") & (text != "0")


def _tidy(column: ColumnDraft) -> pl.Series:
    """Trim the text and give each letter one encoding. Returns the distinct values."""
    values = column.text.drop_nulls().unique()
    tidied = values.str.strip_chars()
    if values.str.contains(r"[^\x00-\x7f]").any():
        tidied = tidied.str.normalize("NFC").str.replace_all("\N{NO-BREAK SPACE}", " ")
    if not tidied.equals(values):
        column.text = mapped(column.text, values, tidied)
        values = tidied.unique()
    column.drop_markers(values.filter(values == ""))
    return values.filter(values != "")


def _read_typed(
    column: ColumnDraft, values: pl.Series, sample: list[str], reading: ReadOptions
) -> bool:
    forced, text = column.forced, column.text
    flags = _FORCED_FLAGS if forced == "flag" else _FLAGS
    if forced == "flag" or (
        not forced and len(values) < 9 and set(values.str.to_lowercase()) <= set(flags)
    ):
        meanings = pl.Series([flags.get(value.lower()) for value in values], dtype=pl.Boolean)
        column.typed = mapped(text, values, meanings)
    elif forced and "%" in forced:
        try:
            column.typed = dates.formatted_dates(text, forced)
        except pl.exceptions.PolarsError as error:
            raise DataError(
                f"The types option gives {column.name!r} the format {forced!r}, which does not "
                "describe a complete date. Use strptime codes, such as %d/%m/%Y %H:%M."
            ) from error
    elif forced == "number" or (not forced and _share(looks_like_number, sample) > 0.5):
        return _read_numerals(column, values, reading)
    elif forced == "date" and values.cast(pl.Float64, strict=False).count() > len(values) / 2:
        column.typed, form = dates.counted_dates(text.cast(pl.Float64, strict=False))
        column.remarks.append(f"weakspot read {{}} as {form}.")
    elif forced == "date" or _share(dates.looks_like_date, sample) > 0.5:
        column.typed = dates.iso_dates(text)
        if column.typed is None:
            spelt = SpeltDates.of(values)
            if not forced and not _has_few_strays(column, values, spelt.is_date, "date", reading):
                return False
            column.spelt = spelt
    else:
        return False
    return True


def _read_numerals(column: ColumnDraft, values: pl.Series, reading: ReadOptions) -> bool:
    if may_have_units(values).any() and (units := UnitCounts.of(column.text)).named:
        if units.are_mixed and column.forced:
            raise DataError(mixed_units([column.name], units).replace("the", "The", 1))
        # Numerals itself reads a symbol or a percent sign.
        is_symbol = Numerals.of(values.filter(may_have_units(values))).is_number
        if units.are_mixed and is_symbol.any():
            return False
        if column.forced and not is_symbol.all():
            if quantity := quantity_of([column.name], units, reading, []):
                column.typed = quantity.numbers(column.text)
                return True
    if not column.forced:
        if (whole := values.cast(pl.Int64, strict=False)).cast(pl.String).equals(values):
            column.typed = mapped(column.text, values, whole)
            return True
        if loses_digits(values):
            column.remarks.append(
                "weakspot read {} as codes, to keep every digit and leading zero."
            )
            return False
    numerals = Numerals.of(values)
    if not column.forced:
        if not _has_few_strays(column, values, numerals.is_number, "number", reading):
            return False
    column.spelt, column.marks = numerals, numerals.marks
    return True


def _has_few_strays(
    column: ColumnDraft, values: pl.Series, fits: pl.Series, kind: str, reading: ReadOptions
) -> bool:
    """Whether what does not fit is rare enough to be a slip. In an outcome it never is."""
    strays = values.filter(~fits)
    if strays.is_empty():
        return True
    share = column.text.is_in(strays.implode()).sum() / column.text.count()
    is_varied = fits.sum() > _FEWEST_NUMBERS_WITH_STRAYS
    if share <= STRAY_SHARE and is_varied and not _is_outcome(column.name, reading):
        return True
    if share < 0.25 or (is_varied and len(strays) <= _FEW_WORDS):
        # Codes have many values with letters. Measurements have a few words, such as unknown.
        is_measure = is_varied and len(strays) <= _FEW_WORDS and not is_named_as_code(column.name)
        start = "Warning: read" if is_measure and column.name not in reading.ignored else "Read"
        column.notes.append(
            f"{start} {column.name!r} as categories, because it has {listed(strays.sort(), 3)} "
            f"among its {kind}s. To treat such values as missing, set the type to {kind} with the "
            "types option."
        )
    return False


def _note_losses(column: ColumnDraft) -> None:
    if column.typed is None or column.text.is_empty():
        return
    lost = column.text.filter(column.typed.is_null()).drop_nulls()
    examples = listed(lost.unique().sort(), 3)
    if len(lost) and not column.typed.count():
        raise DataError(
            f"The types option gives {column.name!r} the type {column.forced!r}, which fits none "
            f"of its values ({examples}). Choose another type."
        )
    if len(lost):
        column.notes.append(
            f"Warning: treated {counted(len(lost), 'value')} of another type in {column.name!r} "
            f"as missing: {examples}. To keep every value, set the type to category with the "
            "types option."
        )


def _note_classes(column: ColumnDraft, reading: ReadOptions) -> None:
    """Whether NA is a class or a gap changes the score, and the file cannot prove either."""
    if column.classes:
        kind = "category" if column.classes <= MARKERS else "number"
        column.remarks.append(
            f"Warning: read {listed(sorted(column.classes))} as a class in {{}}. If it marks a "
            f"missing value, set the type to {kind} with the types option."
        )
    dropped = column.markers & CLASS_NAMES
    if column.typed is not None:
        has_classes = not column.typed.dtype.is_float() and column.typed.n_unique() <= FEW_VALUES
        dropped = dropped - WRITTEN_BY_PROGRAMS if has_classes else set()
    if dropped and is_label(column.name, reading) and column.name not in reading.types:
        column.remarks.append(
            f"Warning: read {listed(sorted(dropped))} in {{}} as a missing label. If it is a "
            "class, set the type of the labels and predictions to text with the types option."
        )


def _notes(columns: list[ColumnDraft]) -> list[str]:
    remarks: dict[str, list[str]] = {}
    for column in columns:
        for remark in column.remarks:
            remarks.setdefault(remark, []).append(column.name)
    notes = [remark.format(listed(names)) for remark, names in remarks.items()]
    if markers := sorted({marker for column in columns for marker in column.markers}):
        names = listed(column.name for column in columns if column.markers)
        notes.insert(0, f"weakspot read {listed(markers)} as missing in {names}.")
    return notes + [note for column in columns for note in column.notes]
