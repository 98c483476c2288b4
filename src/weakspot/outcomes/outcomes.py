"""Line up the truth and the model's output, as classes or as numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import Floats, Mask
from weakspot.errors import DataError
from weakspot.outcomes.classes import Classes
from weakspot.wording import listed

Task: TypeAlias = Literal["classes", "numbers"]


@dataclass(frozen=True)
class ClassOutcomes:
    classes: Classes
    truth: NDArray[np.int32]
    predicted: NDArray[np.int32]
    """Like `truth`, a position among the classes; -1 is missing."""
    probabilities: Floats | None
    """A column for each class, and NaN where a score is missing."""
    positive: int | None
    score: Floats | None = None
    """A single score for the positive class, which need be no probability."""
    costs: Mapping[str, float] | None = None
    """Of a `false_positive` and of a `false_negative`."""
    has_decisions: bool = True
    """False where the rows were only ranked, so that `predicted` means nothing."""

    @property
    def labelled(self) -> Mask:
        return self.truth >= 0

    @property
    def known(self) -> Mask:
        return self.labelled & (self.predicted >= 0)

    @property
    def scored_class(self) -> int:
        """The positive class; without one, the second."""
        return 1 if self.positive is None else self.positive

    @property
    def with_usual_positive(self) -> "ClassOutcomes":
        """If none was needed so far: the class that is true, yes or 1, or the scored one."""
        if self.positive is not None:
            return self
        usual = self.classes.conventional_positive
        is_scored = self.probabilities is not None and len(self.classes.names) == 2
        return replace(self, positive=self.scored_class if usual is None and is_scored else usual)

    @property
    def ranking(self) -> Floats | None:
        """The score for `scored_class`."""
        if self.score is not None or self.probabilities is None:
            return self.score
        return self.probabilities[:, self.scored_class]


@dataclass(frozen=True)
class NumberOutcomes:
    truth: Floats
    predicted: Floats

    @property
    def labelled(self) -> Mask:
        return np.isfinite(self.truth)

    @property
    def known(self) -> Mask:
        return self.labelled & np.isfinite(self.predicted)


Outcomes: TypeAlias = ClassOutcomes | NumberOutcomes


def as_numbers(column: pl.Series, role: str) -> Floats:
    """Missing values become NaN."""
    numbers = numbers_in(column)
    if numbers is None or numbers.count() < column.count():
        odd = column if numbers is None else column.filter(numbers.is_null())
        raise DataError(
            f"The {role} must be a number here, but {column.name!r} has "
            f"{listed(odd.drop_nulls().unique().sort().head(3).to_list())}. Correct those values, "
            "or set the column's type to number with the types option to treat them as missing."
        )
    return numbers.to_numpy()


def numbers_in(column: pl.Series) -> pl.Series | None:
    """Null where a value is no number; None for a type that cannot hold any."""
    is_possible = not column.dtype.is_nested() and column.dtype != pl.Binary
    return column.cast(pl.Float64, strict=False) if is_possible else None


def has_fractions(column: pl.Series) -> bool:
    return column.dtype.is_float() and bool((column != column.round()).any())
