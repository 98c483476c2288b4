"""Decide which text stays as it is written, though it looks like numbers or missing values.

Labels and predictions are judged together, since each shows which classes the other has.
"""

# ruff: noqa: SIM905

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from weakspot.io.codes import (
    FEW_VALUES,
    UNUSUAL,
    Spellings,
    is_irregular,
    is_named_as_code,
    tell_numbers_apart,
)
from weakspot.io.missing import CLASS_NAMES, GAPS, MARKERS, WRITTEN_BY_PROGRAMS
from weakspot.io.units import differ_in_currency
from weakspot.options.reading import ReadOptions
from weakspot.wording import listed, name_words

_LABEL_WORDS = frozenset(
    "actual gold ground groundtruth label labels obs observed outcome target test true truth "
    "y ytest ytrue".split()
)
_PREDICTION_WORDS = frozenset(
    "hat pred predict predicted prediction predictions preds yhat ypred".split()
)
_SCORE_WORDS = frozenset("confidence loss p prob proba probability probs score".split())
_LANGUAGES = frozenset({"nan", "NAN"})
"""The code of Min Nan. It is a class only among words, and if it is also predicted."""
_SAMPLE = 200
_LONG = 50_000


@dataclass
class Literal:
    """What was decided for one column."""

    is_text: bool = False
    classes: set[str] = field(default_factory=set)
    """Spellings of a missing value that are classes here."""
    remarks: list[str] = field(default_factory=list)
    """Notes in which {} stands for all the columns that they apply to."""


def is_label(name: str, reading: ReadOptions) -> bool:
    if reading.label is not None:
        return name == reading.label
    words = set(name_words(name)) - {"class"}
    return bool(words) and words <= _LABEL_WORDS and name not in reading.named


def is_prediction(name: str, reading: ReadOptions) -> bool:
    if name in reading.predictions:
        return True
    words = set(name_words(name))
    is_usual = bool(words & _PREDICTION_WORDS) and not words & _SCORE_WORDS
    return is_usual and name not in reading.named


def literal_outcomes(texts: Mapping[str, pl.Series], reading: ReadOptions) -> dict[str, Literal]:
    """For the labels and predictions among these columns."""
    labels, predictions = (
        {
            name: _distinct(text)
            for name, text in texts.items()
            if has_role(name, reading) and not _is_continuous(text)
        }
        for has_role in (is_label, is_prediction)
    )
    found = {name: Literal() for name in labels | predictions}
    for name, truths in labels.items():
        spelt = Spellings(truths)
        alike = {
            other: outputs
            for other, outputs in predictions.items()
            if _share_numbers(spelt, Spellings(outputs))
        }
        is_number = any(reading.types.get(one) == "number" for one in (name, *alike))
        if alike and not is_number and tell_numbers_apart(group := [truths, *alike.values()]):
            example = Spellings(pl.concat(group)).example
            for one in (name, *alike):
                found[one] = Literal(True, found[one].classes, [_kept_apart(example)])
        if reading.types.get(name) in (None, "text"):
            classes = _classes_among_gaps(truths, list(predictions.values()))
            for one in (name, *predictions):
                found[one].classes |= classes
    is_mixed = differ_in_currency([*labels.values(), *predictions.values()])
    for name, values in (labels | predictions).items():
        found[name].is_text |= is_mixed
        if not found[name].is_text:
            own = literal_codes(name, values, reading)
            found[name].is_text, found[name].remarks = own.is_text, own.remarks
    return found


def literal_codes(name: str, text: pl.Series, reading: ReadOptions) -> Literal:
    """For a column by itself."""
    sample = text.drop_nulls().gather_every(text.count() // _SAMPLE + 1).str.strip_chars()
    if sample.str.contains("^[0-9]+,[0-9]{1,2}$").any() and not sample.str.contains(r"\.").any():
        found = literal_codes(name, text.str.replace(",", ".", literal=True), reading)
        found.remarks = [re.sub(r"(?<=[0-9])\.(?=[0-9])", ",", one) for one in found.remarks]
        return found
    if not sample.cast(pl.Float64, strict=False).count() or _holds_scores(name, reading):
        return Literal()
    text = text.str.strip_chars() if text.head(_SAMPLE).str.contains("^ | $").any() else text
    is_key = name in (reading.id, reading.cluster)
    may_be_codes = (is_key or is_named_as_code(name)) and text.str.contains(".", literal=True).any()
    if not (may_be_codes or is_irregular(text)):
        return Literal()
    spelt = Spellings(text)
    if is_key:
        # An id is matched with those of other tables, whose spellings may not be at hand.
        is_unusual = spelt.texts.str.contains(UNUSUAL) & spelt.texts.str.contains("[.eE]")
        is_text = spelt.differ_as_classes or (
            is_unusual.any()
            and not spelt.texts.str.contains(r"^[0-9]+(?:\.0+)?$").all()
            and (name == reading.id or is_irregular(text))
        )
        return Literal(True, remarks=[_kept_apart(spelt.example)]) if is_text else Literal()
    if spelt.are_codes(name):
        return Literal(True, remarks=[_kept_apart(spelt.example)])
    if spelt.would_merge:
        remark = (
            f"weakspot read {listed(spelt.example, 3)} as the same number in {{}}. To "
            "keep them apart, set the type to category with the types option."
        )
        return Literal(remarks=[remark])
    return Literal()


def _holds_scores(name: str, reading: ReadOptions) -> bool:
    if name in (reading.label, reading.id, reading.cluster, *reading.predictions):
        return False
    return name in reading.exact or not _SCORE_WORDS.isdisjoint(name_words(name))


def _is_continuous(text: pl.Series) -> bool:
    """It spares a long column of measurements the search for its distinct values."""
    numbers = text.gather_every(len(text) // _LONG + 1).cast(pl.Float64, strict=False)
    return numbers.filter(numbers != numbers.floor()).n_unique() > 0.45 * _LONG


def _distinct(text: pl.Series) -> pl.Series:
    return text.drop_nulls().unique().str.strip_chars().unique().alias("")


def _share_numbers(labels: Spellings, outputs: Spellings) -> bool:
    """A classifier predicts values that labels have; a regression or a score seldom does."""
    shared = outputs.numbers.is_in(labels.numbers.implode()).sum()
    return bool(shared) and 2 * shared >= len(outputs.numbers)


def _kept_apart(example: list[str]) -> str:
    harm = "be the same number" if len(example) > 1 else "be written differently"
    return (
        f"weakspot read {{}} as codes, because as numbers {listed(example, 3)} would "
        f"{harm}. If they are numbers, set the type to number with the types option."
    )


def _classes_among_gaps(truths: pl.Series, predictions: list[pl.Series]) -> set[str]:
    """Those that are both a label and a prediction, or the second of only two classes."""
    if not (gaps := set(truths.filter(truths.is_in([*CLASS_NAMES, *_LANGUAGES])))):
        return set()
    others = truths.filter(~truths.is_in([*GAPS, ""]))
    predicted = {gap for gap in gaps for outputs in predictions if gap in outputs}
    numbers = others.str.replace(",", ".").cast(pl.Float64, strict=False)
    are_flags = others.str.to_lowercase().is_in(["true", "false"]).all()
    if are_flags or numbers.count() > len(others) / 2:
        are_classes = len(others) <= FEW_VALUES and (numbers == numbers.floor()).all()
        predicted -= WRITTEN_BY_PROGRAMS | _LANGUAGES
        return predicted if are_classes and len(others) else set()
    if others.str.contains("^[^a-zA-Z]{0,4}[0-9]").all() and len(others) > FEW_VALUES:
        return set()  # Amounts or dates.
    gaps -= _LANGUAGES - predicted
    return (gaps if len(others) == len(gaps) == 1 else predicted) & MARKERS
