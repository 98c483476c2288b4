"""The result of `perturb`."""

from typing import Annotated, Literal, TypeAlias

import polars as pl
from pydantic import Field

from weakspot.records.base import Estimate, Measure, Record
from weakspot.records.findings import Finding
from weakspot.records.frames import frame_of
from weakspot.report.result import Result
from weakspot.rules.rule import Rule

REFUSAL = "The model refuses these rows"
"""How a perturbation's reason begins if the model raised an error, also in saved results."""
ONE_OF_SEVERAL = "One of "
"""How a perturbation's description begins if it alters a different column in each row."""

Expected: TypeAlias = Literal["same", "not_lower", "not_higher"]
_Jpeg: TypeAlias = Annotated[str, Field(pattern=r"^[A-Za-z0-9+/=]*$")]


class Flip(Record):
    """An example: one row's input and the model's output, before and after a change."""

    before: str
    after: str
    output_before: str
    output_after: str
    thumbnails: tuple[_Jpeg, _Jpeg] | None = None
    """For an image, thumbnails from before and after the change, as JPEG in base 64."""


class BrittleSubgroup(Record):
    """A subgroup in which the score is confirmed to move further than in comparable rows."""

    rule: Rule
    n: int
    move: Estimate
    """The mean move in the subgroup. It may be overstated, as the search picked a high one."""
    move_elsewhere: float
    usual_move: float
    """The mean move of all rows about which the model was equally confident."""
    flips: int
    p_adjusted: float


class Perturbation(Record):
    """What one kind of change to the input did to the model's output."""

    name: str
    description: str
    expected: Expected
    """What the output should do. A row in which it does anything else counts as a flip."""
    n: int
    """The number of rows that it altered. All the other figures are about those rows."""
    flips: int
    """The number of rows in which the model's answer changed."""
    flip_rate: Estimate | None
    """The share of the altered rows that flipped, or None if it altered none."""
    before: Estimate | None = None
    """The metric before the change. None without labels, or with an expected direction."""
    after: Estimate | None = None
    gap: Estimate | None = None
    """The change in the metric. A positive gap is worse."""
    reason: str | None = None
    """Why a figure is None, if one is."""
    findings: tuple[Finding, ...] = ()
    """Subgroups in which flips are confirmed to be more common, and are not just borderline."""
    examples: tuple[Flip, ...] = ()
    move: Estimate | None = None
    """The mean change in the score. This and the next two are None if there are no scores."""
    large_moves: int | None = None
    """The number of rows whose score moves by more than the tolerance, flipped or not."""
    borderline_flips: int | None = None
    """The number of flips in which the score moves by no more than the tolerance."""
    subgroups: tuple[BrittleSubgroup, ...] = ()


class Reach(Record):
    size: float
    share: float
    """The share of rows that were flipped by a change of at most this size."""


class SmallestChanges(Record):
    """The smallest changes that the search found to flip rows. Smaller ones may exist."""

    n: int
    budget: int
    calls: int
    """The total number of altered rows that the model was given."""
    unit: str
    flip_rate: Estimate
    median_size: float | None
    """The median size of the change among the rows that flipped, or None if none did."""
    reach: tuple[Reach, ...]
    examples: tuple[Flip, ...]


class PerturbResult(Result):
    kind: Literal["perturb"] = "perturb"
    n: int
    alpha: float
    flip: str
    """What counts as a flip, in words."""
    metric: str | None
    measure: Measure | None
    overall: Estimate | None
    """The metric on the original rows, or None without labels."""
    perturbations: tuple[Perturbation, ...]
    smallest: SmallestChanges | None
    tolerance: float | None = None
    """A score that moves by more than this has made a large move. None if there are no scores."""

    def to_frame(self) -> pl.DataFrame:
        """A Polars table with one row for each perturbation.

        Example:
            >>> import polars as pl
            >>> import weakspot
            >>> reviews = pl.DataFrame({"text": ["good value", "poor value"] * 10})
            >>> def model(table):
            ...     return table["text"].str.contains("good")
            >>> report = weakspot.perturb(reviews, model=model, text="text", perturbations="case")
            >>> report.to_frame()["name", "n", "flips"].rows()
            [('case', 20, 10)]
        """
        estimates = dict.fromkeys(("flip_rate", "before", "after", "gap"), Estimate)
        moves = {"move": Estimate, "large_moves": int, "borderline_flips": int}
        return frame_of(
            self.perturbations, name=str, expected=str, n=int, flips=int, **estimates, **moves
        )
