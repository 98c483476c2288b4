"""Multiple-choice cases: the options, and which of them the label names."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import Floats, Mask
from weakspot.errors import DataError, OptionError
from weakspot.outcomes.classes import spelling
from weakspot.verbs.shortcuts.features import BinaryFeatures, flags, phrases, surface, word_sets
from weakspot.wording import listed

_NAME = "an option"


@dataclass(frozen=True)
class Choices:
    texts: list[list[str | None]]
    """For each row, its options. All rows are as long, with None where one has fewer."""

    @classmethod
    def of(cls, columns: Sequence[pl.Series]) -> "Choices":
        if len(columns) == 1 and isinstance(columns[0].dtype, pl.List | pl.Array):
            rows = [row or [] for row in columns[0].to_list()]
        elif len(columns) > 1 and not any(column.dtype.is_nested() for column in columns):
            rows = list(zip(*columns, strict=True))
        else:
            raise OptionError(
                "The columns of possible answers are "
                f"{listed(column.name for column in columns)}. Name one column for each "
                "possible answer, or a single column of lists."
            )
        width = max(map(len, rows))
        padded = ([*row, *[None] * (width - len(row))] for row in rows)
        return cls([[None if text is None else spelling(text) for text in row] for row in padded])

    @property
    def present(self) -> Mask:
        return np.array([[text is not None for text in row] for row in self.texts])

    def positions(self, label: pl.Series, notes: list[str]) -> NDArray[np.int32]:
        """The right option of each row, from labels that are positions, letters or texts."""
        labels, width = [spelling(value) for value in label], len(self.texts[0])
        codings = {
            "counted from 0": [str(at) for at in range(width)],
            "counted from 1": [str(at + 1) for at in range(width)],
            "as a letter": list(ascii_uppercase[:width]),
        }
        for wording, codes in codings.items():
            if {text.upper() for text in labels} <= set(codes):
                notes.append(
                    f"weakspot read {label.name!r} as the position of the right option ({wording})."
                )
                return np.array([codes.index(text.upper()) for text in labels], np.int32)
        pairs = list(zip(labels, self.texts, strict=True))
        if odd := sorted({text for text, own in pairs if text not in own}):
            raise DataError(
                f"The labels {listed(odd, 3)} match none of the options in their rows. A label "
                "must be the position, the letter or the text of the right option."
            )
        return np.array([own.index(text) for text, own in pairs], np.int32)

    def clues(self) -> BinaryFeatures:
        """A row of clues for each option of each case, in turn."""
        present = self.present
        flat = pl.Series(_NAME, [text or "" for row in self.texts for text in row])
        lengths = np.where(present, flat.str.len_chars().to_numpy().reshape(present.shape), np.nan)
        words, width = word_sets(flat), present.shape[1]
        shared = np.array(
            [
                sum(len(own & other) for other in words[at - at % width : at - at % width + width])
                - len(own)
                for at, own in enumerate(words)
            ]
        ).reshape(present.shape)
        masks = {
            "is the longest": _stands_out(lengths),
            "is the shortest": _stands_out(-lengths),
            "is most like the others": _stands_out(np.where(present, shared, np.nan)),
            "is least like the others": _stands_out(np.where(present, -shared, np.nan)),
            **{f"is no. {at + 1}": np.arange(len(flat)) % width == at for at in range(width)},
        }
        return BinaryFeatures.beside([flags(_NAME, masks), phrases(flat), surface(flat)])


def _stands_out(sizes: Floats) -> Mask:
    """Whether each option alone has its row's greatest size."""
    filled = np.nan_to_num(sizes, nan=-np.inf)
    greatest = filled == filled.max(axis=1, keepdims=True)
    return np.asarray(greatest & (greatest.sum(axis=1, keepdims=True) == 1)).ravel()
