"""Groups compared with a reference group, by several measures."""

from typing import Literal, TypeAlias

import polars as pl

from weakspot.records.base import Estimate, Guarantee, Measure, Record
from weakspot.records.frames import frame_of

Standing: TypeAlias = Literal["reference", "higher", "lower", "unclear", "too_small", "undefined"]


class Disparity(Record):
    """One measure in one group. The intervals of `gap` and `ratio` allow for all comparisons."""

    n: int
    """The rows that the measure counts."""
    effective_size: float | None = None
    """With sampling weights, how many rows of equal weight would be as precise."""
    inside: Estimate | None
    """The group's value. Its interval does not allow for the other comparisons."""
    gap: Estimate | None = None
    """Positive if the group does worse than the reference, or for a signed measure is higher."""
    ratio: Estimate | None = None
    """The group's value divided by the reference's. None if the reference's could be 0 or less."""
    verdict: Standing
    """`unclear` means that a difference was neither shown nor ruled out."""
    reason: str | None = None
    """Why it is undefined or too small to judge, or is unclear although its interval excludes 0."""


class ComparedGroup(Record):
    name: str
    n: int
    base_rate: float | None = None
    """The share of its labels that are positive."""
    by_metric: dict[str, Disparity]


class Attribute(Record):
    name: str
    reference: str
    groups: tuple[ComparedGroup, ...]
    """The reference comes first."""


class Fairness(Record):
    attributes: tuple[Attribute, ...]
    measures: dict[str, Measure]
    comparisons: int
    """The number of comparisons that `alpha` is divided among."""
    alpha: float
    guarantee: Guarantee

    def to_frame(self) -> pl.DataFrame:
        """A Polars table with one row for each group and measure.

        >>> import weakspot
        >>> table = {"sex": ["f", "m", "m"] * 100, "y": [0, 1] * 150, "guess": [0, 1, 1] * 100}
        >>> report = weakspot.audit(table, label="y", prediction="guess", protected="sex")
        >>> report.fairness.to_frame().columns[:5]
        ['attribute', 'reference', 'group', 'metric', 'n']
        """
        cells = [
            ((attribute.name, attribute.reference, group.name, metric), one)
            for attribute in self.attributes
            for group in attribute.groups
            for metric, one in group.by_metric.items()
        ]
        schema = dict.fromkeys(("attribute", "reference", "group", "metric"), pl.String)
        estimates = dict.fromkeys(("inside", "gap", "ratio"), Estimate)
        figures = frame_of([one for _, one in cells], n=int, **estimates, verdict=str, reason=str)
        return pl.DataFrame([key for key, _ in cells], schema, orient="row").hstack(figures)
