"""Decide which labels and predictions mean the same class."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.errors import DataError, OptionError
from weakspot.io.codes import tell_numbers_apart
from weakspot.io.table import Levels
from weakspot.wording import joined, listed

MISSING, UNKNOWN = -1, -2
TRUE_WORDS = ("1", "true", "yes", "y", "t")
FALSE_WORDS = ("0", "false", "no", "n", "f")


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]
    """As the labels spell them, followed by any class that is only predicted."""
    positions: dict[str, int]
    """The position of each spelling met in the data."""

    def codes(self, column: pl.Series) -> NDArray[np.int32]:
        """Each row's position in `names`, or `MISSING`."""
        levels = Levels.of(column)
        known = [self.positions.get(spelling(value), MISSING) for value in levels.values]
        return np.array([*known, MISSING], np.int32)[levels.index]

    def find(self, value: object) -> int | None:
        if spelling(value) in self.positions:
            return self.positions[spelling(value)]
        for same in (_folded, _truth):
            wanted = same(spelling(value))
            matches = {at for known, at in self.positions.items() if same(known) == wanted}
            if len(matches) == 1:
                return matches.pop()
        return None

    def require(self, value: object, option: str) -> int:
        position = self.find(value)
        if position is None:
            raise OptionError(
                f"The {option} option is {value!r}, but the classes are {listed(self.names)}. "
                "Name one of them."
            )
        return position

    @property
    def conventional_positive(self) -> int | None:
        """The class that is true, yes or 1, if the classes are such a pair."""
        meanings = [_truth(name) for name in self.names]
        for positive, negative in (("1", "0"), ("1", "-1"), ("positive", "negative")):
            if sorted(meanings) == sorted((positive, negative)):
                return meanings.index(positive)
        return None


def match_classes(label: pl.Series, prediction: pl.Series | None, notes: list[str]) -> Classes:
    truths = _spellings(label)
    outputs = [] if prediction is None else _spellings(prediction)
    everything = [*truths, *outputs]

    # Spellings that differ only in case stay apart where both columns tell them apart.
    shared = set(truths) & set(outputs)
    same: Callable[[str], str] = _folded
    if len({text.casefold() for text in shared}) < len(shared):
        same = str
    elif tell_numbers_apart(pl.Series(texts, dtype=pl.String) for texts in (truths, outputs)):
        same = str.casefold
    elif all(_truth(text) in ("0", "1") for text in everything):
        same = _folded if _tell_truths_apart(truths, outputs) else _truth

    groups: dict[str, list[str]] = {}
    for text in dict.fromkeys(everything):
        groups.setdefault(same(text), []).append(text)
    if prediction is not None and same is not _truth:
        _check_overlap(label.name, prediction.name, truths, outputs, list(groups.values()), notes)
    if merged := [" = ".join(map(repr, group)) for group in groups.values() if len(group) > 1]:
        notes.append(f"Different spellings were treated as the same class: {joined(merged[:8])}.")
    positions = {text: at for at, group in enumerate(groups.values()) for text in group}
    classes = Classes(tuple(group[0] for group in groups.values()), positions)
    return _with_opposite(classes)


def spelling(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def _tell_truths_apart(truths: list[str], outputs: list[str]) -> bool:
    """Whether both columns have two words for one truth, or one has three letters, as T, F, N."""
    columns = [set(map(_folded, texts)) for texts in (truths, outputs)]
    shared = columns[0] & columns[1]
    has_a_third = any(len(one & {"t", "f", "y", "n"}) == len(one) == 3 for one in columns)
    return has_a_third or len(set(map(_truth, shared))) < len(shared)


def _with_opposite(classes: Classes) -> Classes:
    """A table of nothing but 1, or nothing but 0, still has the other class."""
    if len(classes.names) == 1 and (meaning := _truth(classes.names[0])) in ("0", "1"):
        own, opposite = (TRUE_WORDS, FALSE_WORDS) if meaning == "1" else (FALSE_WORDS, TRUE_WORDS)
        name = opposite[own.index(_folded(classes.names[0]))]
        return Classes((*classes.names, name), {**classes.positions, name: 1})
    return classes


def _check_overlap(
    label: str,
    prediction: str,
    truths: list[str],
    outputs: list[str],
    groups: list[list[str]],
    notes: list[str],
) -> None:
    in_labels = set(truths)
    unknown = [group[0] for group in groups if group[0] not in in_labels]
    unmatched = {text for group in groups if group[0] not in in_labels for text in group}
    if outputs and unmatched >= set(outputs):
        raise DataError(
            f"The labels in {label!r} ({listed(truths)}) and the predictions in {prediction!r} "
            f"({listed(outputs)}) have no class in common. Use the same class names in both "
            "columns."
        )
    if unknown:
        notes.append(
            "Some predicted classes never appear as a label, so they always count as errors: "
            f"{listed(unknown)}."
        )


def _spellings(column: pl.Series) -> list[str]:
    texts = (spelling(value) for value in column.unique().drop_nulls().sort())
    return [text for text in dict.fromkeys(texts) if text]


def _folded(text: str) -> str:
    try:
        number = float(text)
    except ValueError:
        return text.casefold()
    is_code = len(text) > 15 or (text[0] == "0" and text[1:2].isdigit())
    return spelling(number) if math.isfinite(number) and not is_code else text.casefold()


def _truth(text: str) -> str:
    folded = _folded(text)
    return "1" if folded in TRUE_WORDS else "0" if folded in FALSE_WORDS else folded
