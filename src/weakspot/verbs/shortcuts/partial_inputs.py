"""The parts of the input that baselines get to see."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import polars as pl

from weakspot.arrays import Mask
from weakspot.errors import DataError
from weakspot.io.table import is_text, kind_of
from weakspot.verbs.shortcuts.choices import Choices
from weakspot.verbs.shortcuts.features import BinaryFeatures, overlap, phrases, surface, values
from weakspot.wording import listed

_MOST_TEXTS_TO_PAIR = 5


@dataclass(frozen=True)
class View:
    name: str
    sees: Literal["field", "options", "surface", "overlap", "metadata"]
    inputs: tuple[str, ...]
    clues: BinaryFeatures
    present: Mask | None = None
    """Set where the clues are of options: which options each case has."""


def views(
    frame: pl.DataFrame,
    *,
    inputs: Sequence[str],
    options: Sequence[str],
    choices: Choices | None,
    metadata: Sequence[str],
    texts: Sequence[str],
    notes: list[str],
) -> Iterator[View]:
    prose = [name for name in inputs if name in texts or is_text(frame[name])]
    for name in inputs:
        if name not in prose and kind_of(frame[name].dtype) == "other":
            raise DataError(
                f"The inputs option names {name!r}, which holds values of type "
                f"{frame[name].dtype}. Name a column of text, numbers, categories or dates."
            )
        column = frame[name]
        clues = [phrases(column)] if column.dtype == pl.String or name in prose else []
        clues += [] if name in prose else [values(column)]
        yield View(f"{name} alone", "field", (name,), BinaryFeatures.beside(clues))
    if choices is not None:
        yield View("the options alone", "options", tuple(options), choices.clues(), choices.present)
    if prose:
        counts = BinaryFeatures.beside([surface(frame[name]) for name in prose])
        yield View("length and surface", "surface", tuple(f"surface({n})" for n in prose), counts)
    if pairs := list(combinations(prose[:_MOST_TEXTS_TO_PAIR], 2)):
        shares = BinaryFeatures.beside(
            [overlap(frame[first], frame[second]) for first, second in pairs]
        )
        derived = tuple(f"overlap({first}, {second})" for first, second in pairs)
        yield View("word overlap", "overlap", derived, shares)

    varying = [name for name in metadata if frame[name].n_unique() > 1]
    unfit = [n for n in varying if is_text(frame[n]) or kind_of(frame[n].dtype) == "other"]
    if unfit:
        notes.append(
            f"Did not test {listed(unfit)}. To test a column of text, name it in the inputs option."
        )
    if usable := [name for name in varying if name not in unfit]:
        notes.append(
            f"Tested {listed(usable, 30)} as metadata. Set the features or the ignore option to "
            "change that."
        )
        known = BinaryFeatures.beside([values(frame[name]) for name in usable])
        yield View("metadata", "metadata", tuple(usable), known)
