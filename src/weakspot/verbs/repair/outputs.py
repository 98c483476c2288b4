"""Where a model's output is found, and how it is laid out."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from weakspot.arrays import Floats, Positions
from weakspot.errors import DataError
from weakspot.io.origin import Origin
from weakspot.io.table import Kind
from weakspot.outcomes.outcomes import as_numbers
from weakspot.records.base import Record
from weakspot.verbs.repair.patch import OutputKind
from weakspot.wording import counted, listed

_ROUNDING = 0.05


class Output(Record):
    """Where `repair` found the model's output, and what kind of output it is."""

    kind: OutputKind
    columns: tuple[str, ...] = ()
    """The columns that held it. Empty if it was passed as an array or came from calling a model."""
    origin: Origin = Origin()
    classes: tuple[str, ...] = ()
    """The class of each column of probabilities."""
    positive: str | None = None
    """With two classes, the one whose probability is adjusted."""
    negative: str | None = None
    label_kind: Kind = "number"
    threshold: float | None = None
    model_inputs: tuple[str, ...] = ()
    """If `repair` called the model, the columns that it passed to it."""

    @property
    def role(self) -> str:
        return "prediction" if self.kind == "number" else "score"

    def values(self, columns: Sequence[pl.Series]) -> Floats:
        """As a patch takes them: one for each row, but for several classes. NaN is missing."""
        if len(columns) != (width := len(self.classes) or 1):
            wanted = f"the probability of {listed(self.classes)}" if self.classes else "a number"
            raise DataError(
                f"The patch needs {counted(width, 'column')} holding {wanted}, but the {self.role} "
                f"option has {len(columns)}. Pass the model's output in the same form as you "
                "passed it to repair."
            )
        matrix = np.column_stack([as_numbers(one, self.role) for one in columns])
        matrix[~np.isfinite(matrix).all(axis=1)] = np.nan
        is_off = width > 1 and (np.abs(matrix.sum(axis=1) - 1) > _ROUNDING).any()
        if self.classes and (is_off or ((matrix < 0) | (matrix > 1)).any()):
            raise DataError(
                f"The scores in {listed(one.name for one in columns)} are not probabilities: they "
                f"must be between 0 and 1{', and add up to 1 in each row' * (width > 1)}. Pass "
                "the model's output in the same form as you passed it to repair."
            )
        return matrix if self.kind == "probabilities" else matrix[:, self.adjusted_column]

    @property
    def adjusted_column(self) -> int:
        return self.classes.index(self.positive) if self.positive in self.classes else 0

    def laid_out(self, values: Floats) -> Floats:
        """With a column for each class, if the output had that."""
        if len(self.classes) != 2:
            return values
        return np.column_stack(
            [values if one == self.positive else 1 - values for one in self.classes]
        )

    def decisions(self, values: Floats) -> Positions:
        """With two classes, 1 is the positive one."""
        if self.threshold is None:
            return np.asarray(values.argmax(axis=1))
        return (values >= self.threshold).astype(np.intp)
