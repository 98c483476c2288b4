"""Turn columns into clues: yes-or-no facts about a row, each with a name. None sees the label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from weakspot.arrays import Mask
from weakspot.io.frames import spelt_out
from weakspot.io.table import Levels, kind_of
from weakspot.wording import plain_number

# Scripts without spaces are read a character at a time.
_TOKEN = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|\w+(?:'\w+)?|[^\w\s]")
_MOST_PHRASES = 50_000
_BINS = 16
_SURFACE = {
    "characters": r"(?s).",
    "words": r"\S+",
    "capitals": r"\p{Lu}",
    "digits": r"\d",
    "punctuation marks": r"\p{P}",
}


@dataclass(frozen=True)
class BinaryFeatures:
    matrix: Any
    """Sparse, with a row for each case and a column for each clue."""
    names: Sequence[tuple[str, str]]
    """Each clue's column and its wording."""

    @classmethod
    def beside(cls, parts: Sequence["BinaryFeatures"]) -> "BinaryFeatures":
        matrix = sparse.hstack([part.matrix for part in parts], format="csr", dtype=np.float64)
        return cls(matrix, [name for part in parts for name in part.names])


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.List(pl.String):
        return column.list.join(" | ").fill_null("")
    return spelt_out(column).cast(pl.String).fill_null("")


def phrases(column: pl.Series) -> BinaryFeatures:
    """Words and pairs of words that occur at least twice."""
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(
        token_pattern=_TOKEN.pattern,
        ngram_range=(1, 2),
        binary=True,
        min_df=2,
        max_features=_MOST_PHRASES,
    )
    try:
        matrix = counter.fit_transform(as_text(column))
    except ValueError:  # No word occurs twice.
        return BinaryFeatures(sparse.csr_array((len(column), 0)), [])
    return BinaryFeatures(
        matrix, [(column.name, f"“{text}”") for text in counter.get_feature_names_out()]
    )


def values(column: pl.Series, measured: str = "") -> BinaryFeatures:
    """A clue for each category, or for each side of some cuts through the numbers or dates."""
    prefix = f"{measured} " if measured else ""
    if kind_of(column.dtype) in ("number", "date") and (measured or column.n_unique() > _BINS):
        known = column.drop_nulls().sort()
        steps = np.linspace(0, len(known) - 1, _BINS + 1)[: _BINS if len(known) else 0]
        cuts = known.gather(steps.astype(np.intp)).unique(maintain_order=True)
        masks = {"is missing": column.is_null()}
        for cut in cuts:
            shown = plain_number(cut).replace(",", "") if isinstance(cut, float) else cut
            masks |= {f"{prefix}<= {shown}": column <= cut, f"{prefix}> {shown}": column > cut}
        return flags(column.name, {k: m.fill_null(False).to_numpy() for k, m in masks.items()})
    levels = Levels.of(column)
    rows, wordings = np.arange(len(column)), [*(f"= {v}" for v in levels.values), "is missing"]
    ones = (np.ones(len(rows)), (rows, levels.index))
    matrix = sparse.csr_array(ones, shape=(len(rows), len(wordings)))
    return BinaryFeatures(matrix, [(column.name, wording) for wording in wordings])


def flags(column: str, masks: dict[str, Mask]) -> BinaryFeatures:
    matrix = sparse.csr_array(np.column_stack(list(masks.values())))
    return BinaryFeatures(matrix, [(column, wording) for wording in masks])


def surface(column: pl.Series) -> BinaryFeatures:
    text = as_text(column)
    return BinaryFeatures.beside(
        [values(text.str.count_matches(p), name) for name, p in _SURFACE.items()]
    )


def word_sets(column: pl.Series) -> list[set[str]]:
    found = (_TOKEN.findall(text.lower()) for text in as_text(column))
    return [{word for word in words if word[0].isalnum()} for words in found]


def overlap(first: pl.Series, second: pl.Series) -> BinaryFeatures:
    pairs = list(zip(word_sets(first), word_sets(second), strict=True))
    shares = [
        (first.name, second.name, [len(a & b) / max(len(a), 1) for a, b in pairs]),
        (second.name, first.name, [len(a & b) / max(len(b), 1) for a, b in pairs]),
    ]
    return BinaryFeatures.beside(
        [
            values(pl.Series(own, share).round(2), f"share of words also in {other}")
            for own, other, share in shares
        ]
    )
