"""The result of `shortcuts`."""

from typing import Literal

import polars as pl

from weakspot.records.base import Estimate, Measure, Record
from weakspot.records.frames import frame_of
from weakspot.report.result import Result


class Giveaway(Record):
    """A word or a value that tends to come with one label. It is described, but not tested."""

    column: str
    clue: str
    label: str
    n: int
    share: float
    """The share of the rows with this clue that have this label."""
    usual_share: float


class Baseline(Record):
    """A simple model that sees only part of each row."""

    name: str
    sees: Literal["field", "options", "surface", "overlap", "metadata"]
    inputs: tuple[str, ...]
    """The columns that it sees; `surface(x)` and `overlap(x, y)` are counts made from them."""
    accuracy: Estimate
    """The accuracy on all rows, measured by cross-validation."""
    held_out_accuracy: float
    """The accuracy on the part of the rows that the statistical test uses."""
    p_adjusted: float
    leaks: bool
    """Whether it is a shortcut: confirmed to beat always giving the most common label."""
    giveaways: tuple[Giveaway, ...] = ()


class PartScore(Record):
    n: int
    inside: Estimate | None
    reason: str | None = None


class ModelScores(Record):
    """Your model's metric on all rows, and on those that the shortcut gets right and wrong."""

    metric: str
    measure: Measure
    overall: PartScore
    easy: PartScore
    hard: PartScore


class ShortcutsResult(Result):
    kind: Literal["shortcuts"] = "shortcuts"
    n: int
    alpha: float
    folds: int
    held_out: int
    """The number of rows that the statistical test uses: one fold of the cross-validation."""
    largest_class: str
    """The most common label."""
    largest_share: float
    """The share of rows with that label, which is the accuracy that a baseline must beat."""
    baselines: tuple[Baseline, ...]
    shortcut: str | None
    """The name of the most accurate baseline that is a confirmed shortcut, or None."""
    n_hard: int
    """The number of rows that the shortcut gets wrong, or of all rows if there is no shortcut."""
    model: ModelScores | None

    def to_frame(self) -> pl.DataFrame:
        """A Polars table with one row for each baseline.

        Example:
            >>> import polars as pl
            >>> import weakspot
            >>> pairs = pl.DataFrame(
            ...     {
            ...         "question": ["Is it open?"] * 60 + ["Is it free?"] * 60,
            ...         "reply": ["It is not", "It sure is"] * 60,
            ...         "label": ["wrong", "right"] * 60,
            ...         "pair": range(120),
            ...     }
            ... )
            >>> report = weakspot.shortcuts(
            ...     pairs, label="label", inputs=["question", "reply"], cluster="pair"
            ... )
            >>> report.to_frame()["name", "leaks"].rows()[:2]
            [('question alone', False), ('reply alone', True)]
        """
        return frame_of(
            self.baselines, name=str, sees=str, accuracy=Estimate, p_adjusted=float, leaks=bool
        )
