"""The result of `shift`."""

from typing import Literal, TypeAlias

import polars as pl

from weakspot.records.base import Estimate, Guarantee, Measure, Record, Source
from weakspot.records.context import ContextReading
from weakspot.records.findings import TestedHypothesis
from weakspot.records.frames import frame_of
from weakspot.records.outcome_profile import WorseClass
from weakspot.records.two_tables import Overlap, Parts, TargetEstimate
from weakspot.report.result import Result
from weakspot.rules.rule import Rule

Harm: TypeAlias = Literal["harmful", "harmless", "unclear"]


class Side(Record):
    """One of the two tables: the reference or the target."""

    name: str
    rows: int
    n: int
    """The number of rows that have a label and that the metric counts."""
    overall: Estimate | None
    """The metric on those rows. None if there are none."""
    labelled: int = 0
    mean_label: float | None = None
    bias: Estimate | None = None
    """The mean label, and the mean prediction minus it. None unless the model predicts numbers."""


class ShiftFinding(Record):
    """A subgroup in which the model does worse on similar cases than it did in the reference.

    Its intervals are widened to allow for all the subgroups that were searched.
    """

    rule: Rule
    n: int
    n_reference: int
    inside: Estimate
    """The subgroup's metric in the target."""
    before: Estimate
    """The subgroup's metric in the reference."""
    gap: Estimate
    """The rise in loss that a different mix of cases does not explain."""
    elsewhere: Estimate | None
    """The same rise in all other rows. None if the tables have too few similar cases there."""
    is_widespread: bool
    """Whether the subgroup holds nearly all rows, or the other rows got about as much worse."""
    p_adjusted: float
    source: Source
    why: str | None
    diagnosis: str | None
    within: Rule | None = None
    """The broader finding that contains this one, if there is any."""
    also_described_as: tuple[Rule, ...] = ()


class Region(Record):
    """A subgroup that is more common in the target than in the reference."""

    rule: Rule
    n: int
    n_reference: int
    share: float
    reference_share: float
    inside: Estimate | None
    before: Estimate | None
    """The metric in the target and in the reference; None where no row has a label."""
    cost: Estimate | None
    """How much its larger share adds to the overall loss. None if it has no labelled rows."""
    p_adjusted: float


class Drift(Record):
    """A column whose distribution differs between the reference and the target."""

    column: str
    role: Literal["feature", "prediction", "score", "label"]
    distance: float
    """The share of rows that would have to change category or decile for the tables to match."""
    change: str
    """The values whose share changed most."""
    reference_share: float
    share: float
    reference_missing: float
    missing: float
    new_levels: tuple[str, ...]
    """The most common categories that only the target has, up to 10."""
    p_adjusted: float
    cost: Estimate | None
    """How much this column's drift adds to the loss. None if too few cases are similar to tell."""
    verdict: Harm


class Period(Record):
    """One period of the timeline, such as a week."""

    label: str
    rows: int
    n: int
    inside: Estimate | None
    """The metric in this period. None if it counts none of the rows."""
    expected: float | None
    """For a period of the target, the metric estimated without labels."""
    labelled: int = 0


class ChangePoint(Record):
    """A time at which the metric is confirmed to have changed."""

    at: str
    """The first time after the change. The next two fields give the plausible range."""
    earliest: str
    latest: str
    period: int
    """The position, in the timeline's `periods`, of the period that contains it."""
    before: Estimate
    after: Estimate
    """The metric from the previous change to this one, and from this one to the next."""
    p_adjusted: float
    is_gradual: bool
    """Whether a straight line fits at least as well as this step."""


class Timeline(Record):
    """The metric over time."""

    column: str
    periods: tuple[Period, ...]
    trend: Estimate | None
    """The rise in loss from the first time to the last, according to a fitted straight line."""
    change_point: ChangePoint | None
    """The main change, preferring one for the worse. None if no change was confirmed."""
    change_points: tuple[ChangePoint, ...] = ()
    """All confirmed changes, earliest first."""


class Cause(Record):
    """A possible cause, with its evidence and how to check it. Data alone cannot prove it."""

    kind: Literal["sample_selection", "non_stationarity", "adversarial_change"]
    hypothesis: str
    evidence: tuple[str, ...]
    to_settle: str


class ShiftResult(Result):
    kind: Literal["shift"] = "shift"
    metric: str
    measure: Measure
    alpha: float
    reference: Side
    target: Side
    gap: Estimate | None
    """How much worse the target is. Negative if it is better, and None if it has no labels."""
    parts: Parts | None
    """The gap, split into three parts. None if it cannot be split; a note then says why.

    Do not rely on it if `overlap.is_poor`.
    """
    overlap: Overlap | None
    """How similar the two tables' cases are. None if they share no feature."""
    label_free: TargetEstimate | None
    """The target's metric estimated without labels. None without features or probabilities."""
    estimates: tuple[TargetEstimate, ...]
    """The estimate from each method that applies."""
    findings: tuple[ShiftFinding, ...]
    """The subgroups in which the model does worse on similar cases."""
    worse_classes: tuple[WorseClass, ...] = ()
    """The true classes whose loss is higher in the target, for whatever reason."""
    grown: tuple[Region, ...]
    """Harder subgroups that became more common."""
    uncovered: tuple[Region, ...]
    """Subgroups of the target that are rare or absent in the reference."""
    drifted: tuple[Drift, ...]
    """The features that drifted, starting with the one that adds most to the loss."""
    drifted_outcomes: tuple[Drift, ...]
    """Any drift in the prediction, the score and the label."""
    timeline: Timeline | None
    causes: tuple[Cause, ...]
    hypotheses: tuple[TestedHypothesis, ...]
    """In these, `inside` is the rule's metric in the target and `outside` in the reference."""
    context: ContextReading | None
    searched: tuple[str, ...]
    bookkeeping: tuple[str, ...] = ()
    """The searched columns that look like a fold, split, seed or row number."""
    set_aside: tuple[str, ...] = ()
    """The columns left out of the comparison, because the tables differ too much in them."""
    is_clustered: bool
    guarantee: Guarantee = "approximate"

    def to_frame(self) -> pl.DataFrame:
        """Return the findings as a Polars table, with one row for each.

        >>> import numpy as np, weakspot
        >>> rng, shop = np.random.default_rng(0), np.resize(["north", "south", "web"], 1500)
        >>> rates = 0.1, np.where(shop == "web", 0.5, 0.1)
        >>> tables = [{"shop": shop, "wrong": rng.random(1500) < rate} for rate in rates]
        >>> weakspot.shift(*tables, loss="wrong").to_frame().select("rule", "n").rows()
        [("shop = 'web'", 500)]
        """
        estimates = dict.fromkeys(("inside", "before", "gap"), Estimate)
        return frame_of(
            self.findings, rule=str, n=int, n_reference=int, **estimates, p_adjusted=float
        )
