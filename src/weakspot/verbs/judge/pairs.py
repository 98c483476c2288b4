"""Verdicts that pick one of two responses, and what the judge prefers beyond their merit."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from weakspot.arrays import Floats
from weakspot.errors import DataError
from weakspot.io.table import Table
from weakspot.options.values import Names, names
from weakspot.outcomes.classes import MISSING, Classes
from weakspot.records.base import Estimate
from weakspot.verbs.judge.correction import Scores
from weakspot.verbs.judge.means import Mean, Rows
from weakspot.verbs.judge.result import Preference
from weakspot.wording import listed, name_words

_RESPONSE = "response|answer|output|completion|reply|summary|text"
_MODEL = "model|system|generator"
_SIDE = rf"(?:{_RESPONSE}|{_MODEL}|assistant|option)"
_FIRST, _SECOND = rf"first|left|{_SIDE} [1a]", rf"second|right|{_SIDE} [2b]"
_TIE = r"tie.*|draw|equal|same|both.*|neither"
_LEAST_IN_A_CELL = 5


@dataclass(frozen=True)
class PairColumns:
    responses: tuple[str, ...]
    models: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, responses: Names, models: Names) -> "PairColumns":
        """Those that are not named are looked for under names such as `response_a`."""
        return cls(
            _two_columns(table, responses, "pair", _RESPONSE),
            _two_columns(table, models, "pair_models", _MODEL),
        )


def _two_columns(table: Table, given: Names, option: str, stems: str) -> tuple[str, ...]:
    for name in names(given, option):
        if (dtype := table.column(name, option).dtype) != pl.String and not dtype.is_numeric():
            raise DataError(
                f"The {option} option names {name!r}, which holds values of type {dtype}. Name a "
                "text column."
            )
    if given:
        return names(given, option)
    texts = {" ".join(name_words(c.name)): c.name for c in table.frame if c.dtype == pl.String}
    both = ((f"{stem} {a}", f"{stem} {b}") for stem in stems.split("|") for a, b in ("12", "ab"))
    return next(((texts[a], texts[b]) for a, b in both if a in texts and b in texts), ())


def sides_of(
    classes: Classes, labels: Collection[int], named: Names, is_pair: bool
) -> list[float] | None:
    """What each verdict gives the first response. None if people's are no verdicts on pairs."""
    words = [" ".join(name_words(name)) for name in classes.names]
    sides = [0.5 if re.fullmatch(_TIE, word) else np.nan for word in words]
    if named:
        for verdict, side in zip(names(named, "pair_verdicts"), (1.0, 0.0, 0.5), strict=False):
            sides[classes.require(verdict, "pair_verdicts")] = side
    else:
        # Bare letters and numbers may as well be grades or options.
        bare = {"a": 1.0, "b": 0.0} if is_pair or 0.5 in sides else {}
        bare |= {"1": 1.0, "2": 0.0, "0": 0.5, "3": 0.5} if bare and "2" in words else {}
        for at, word in enumerate(words):
            if re.fullmatch(f"{_FIRST}|{_SECOND}", word):
                sides[at] = float(bool(re.fullmatch(_FIRST, word)))
            sides[at] = bare.get(word, sides[at])
    unknown = [classes.names[at] for at in labels if at != MISSING and np.isnan(sides[at])]
    if unknown and named:
        raise DataError(
            f"The human labels include {listed(unknown)}, which the pair_verdicts option does not "
            "list. If that means a tie, add it as the third value. Otherwise, leave those labels "
            "empty."
        )
    return None if unknown or not {0.0, 1.0} <= set(sides) else sides


def preferences(
    sides: Scores, table: Table, responses: Sequence[str], labelled: Rows, alpha: float
) -> tuple[Preference, ...]:
    """Together, their intervals miss with chance `alpha`."""
    decided = labelled.where(np.isin(sides.human, (0, 1)) & ~np.isnan(sides.judge))
    always = np.ones(table.frame.height)
    if not responses:
        return tuple(_preference("first", sides, always, always, decided, alpha / 2))
    first, second = (_lengths(table.frame[name]) for name in responses)
    longer = np.sign(first - second)
    unlike = decided.where(np.abs(longer) == 1)
    return (
        *_preference("first", sides, always, np.nan_to_num(longer), decided, alpha / 4),
        *_preference("longer", sides, longer, longer, unlike, alpha / 4),
    )


def _lengths(column: pl.Series) -> Floats:
    """A missing response is an empty one."""
    lengths = column.str.len_chars().fill_null(0) if column.dtype == pl.String else column
    return lengths.cast(pl.Float64).fill_null(np.nan).to_numpy()


def _preference(
    trait: Literal["first", "longer"],
    sides: Scores,
    holder: Floats,
    longer: Floats,
    rows: Rows,
    level: float,
) -> Iterator[Preference]:
    """`holder` is 1 where the first response has the trait, and -1 where the second has.

    A judge that only errs at random moves towards a half, which looks like a preference for what
    people pick less often. So pairs are weighted until people pick the trait in half of them, and
    position and length no longer go together.
    """
    people, judge = (
        np.where(holder[rows.at] > 0, one[rows.at], 1 - one[rows.at])
        for one in (sides.human, sides.judge)
    )
    cells = 2 * (longer[rows.at].astype(np.int64) + 1) + people.astype(np.int64)
    counts = np.bincount(cells, minlength=6).reshape(3, 2)
    if counts[[0, 2]].min() < _LEAST_IN_A_CELL:
        cells, counts = people.astype(np.int64), counts.sum(axis=0, keepdims=True)
        shares = np.ones(1)
    else:
        unequal = counts[[0, 2]].sum() / 2
        shares = np.array([unequal, counts[1].sum() * (counts[1].min() > 0), unequal])
    if counts.sum(axis=0).min() < _LEAST_IN_A_CELL:
        return
    weights = rows.weights * shares[cells // 2] / np.bincount(cells, rows.weights)[cells]
    kept = weights > 0
    balanced = Rows(rows.at[kept], rows.units[kept], weights[kept])
    lean = Mean((judge - people)[kept], balanced, (-1, 1)).estimate(level)
    low, high = max(0.5 + lean.low, 0.0), min(0.5 + lean.high, 1.0)
    yield Preference(
        trait=trait,
        n=len(rows),
        picked=Estimate(value=0.5 + lean.value, low=low, high=high),
        by_judge=rows.average(judge),
        by_people=rows.average(people),
    )


def by_model(
    sides: Scores, table: Table, columns: Sequence[str]
) -> Iterator[tuple[str, Scores, np.typing.NDArray[np.intp]]]:
    """Each model, the verdicts from its side, and the rows in which it meets another."""
    first, second = (table.frame[name].cast(pl.String) for name in columns)
    for model in pl.concat([first, second]).unique().drop_nulls().sort():
        is_first, is_second = (
            (one == model).fill_null(False).to_numpy() for one in (first, second)
        )
        human, judge = (np.where(is_first, one, 1 - one) for one in (sides.human, sides.judge))
        yield model, replace(sides, human=human, judge=judge), np.flatnonzero(is_first != is_second)
