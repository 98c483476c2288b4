"""The metric by true class, or along a numeric prediction."""

from typing import Literal

from weakspot.records.base import Estimate, Record


class OutcomeBand(Record):
    label: str
    """A class, or a range of the prediction in words."""
    n: int
    inside: Estimate


class WorseBand(OutcomeBand):
    """A class or range that is confirmed to be worse than the other rows, by enough to matter."""

    outside: Estimate
    gap: Estimate
    """Positive is worse, whatever the metric."""


class OutcomeProfile(Record):
    """The metric in each true class or range of predictions. Its intervals allow for them all."""

    by: Literal["class", "prediction"]
    column: str
    bands: tuple[OutcomeBand, ...]
    """Each class or range. If there are many classes, only the worst."""
    worse: tuple[WorseBand, ...]
    """The clearest first. A range may span several of `bands`, or be the far end of one."""


class WorseClass(Record):
    """A true class in which the metric is shown to be worse than in a baseline or a reference."""

    label: str
    n: int
    inside: Estimate
    before: Estimate
    gap: Estimate
    """Positive is worse, whatever the metric. The intervals allow for all the classes."""
