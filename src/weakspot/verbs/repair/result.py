"""The result of `repair`."""

from collections.abc import Mapping
from datetime import date
from typing import Literal

import polars as pl

from weakspot.io.table import Kind
from weakspot.records.base import Estimate, Guarantee, Measure, Record
from weakspot.records.frames import frame_of
from weakspot.records.paired_scorecard import PairedMetric
from weakspot.report.result import Result
from weakspot.rules.rule import Rule
from weakspot.verbs.repair.outputs import Output
from weakspot.verbs.repair.patch import Link, Step


class Effect(Record):
    """What the whole patch does in one subgroup.

    The fields that end in `after` come from trial patches, each built without the rows that it
    corrects. Those that end in `saved` come from the patch that `apply` uses.
    """

    rule: Rule | None
    """None for all rows."""
    n: int
    for_class: str | None = None
    """With more than two classes, the class whose probability changes most in these rows."""
    observed: float
    """The mean of the true outcome."""
    predicted_before: float
    predicted_after: float
    """The mean of the model's output, without a patch and with the trial patches."""
    metric_before: float | None
    metric_after: float | None
    """The metric without a patch and with the trial patches. None if it counts no row here."""
    predicted_saved: float | None = None
    metric_saved: float | None = None
    """The mean output and the metric with the saved patch, which was built on these rows."""


class Decisions(Record):
    """How many rows get a different predicted class with the trial patches."""

    changed: int
    to_positive: int | None
    """How many of them change to the positive class. None with more than two classes."""
    now_right: int
    now_wrong: int


class WorseSubgroup(Record):
    """A subgroup that the patch is confirmed to make worse, with its metric before and after."""

    rule: Rule
    n: int
    before: Estimate
    after: Estimate


class RepairResult(Result):
    kind: Literal["repair"] = "repair"
    n: int
    """The number of rows that have both a label and an output."""
    patch: tuple[Step, ...]
    """The steps. Empty if no patch was shown to help."""
    gain: Estimate
    """The share of the loss that trial patches remove on held-out rows. 0 for an empty patch."""
    rejected_gain: Estimate | None = None
    """If a patch was tried but not shown to help, the gain that was measured for it."""
    effects: tuple[Effect, ...] = ()
    """For each step, what the patch does in that step's rows."""
    unconfirmed: tuple[Rule, ...] = ()
    """The rules of steps that help as part of the patch, but are not confirmed defects alone."""
    other_defects: tuple[Effect, ...] = ()
    """The confirmed defects that have no step."""
    scorecard: Mapping[str, PairedMetric] = {}
    """Each metric with the trial patches (`overall`) and without a patch (`baseline`)."""
    decisions: Decisions | None = None
    """None for an empty patch, and for a model that predicts numbers."""
    worse: tuple[WorseSubgroup, ...] = ()
    """The subgroups that the patch is confirmed to make worse."""
    protected: tuple[str, ...] = ()
    """The protected attributes that the patch uses."""
    output: Output
    link: Link
    column_kinds: dict[str, Kind]
    """The kind of each column that the patch reads."""
    column_types: dict[str, str]
    """The types that the `types` option gave to any of those columns."""
    column_ranges: Mapping[str, tuple[float, float] | tuple[date, date]] = {}
    """The lowest and highest value seen in each column of numbers or dates that a rule compares."""
    metric: str
    measure: Measure
    alpha: float
    folds: int
    guarantee: Guarantee
    searched: tuple[str, ...]

    def to_frame(self) -> pl.DataFrame:
        """Return the patch as a Polars table, with one row for each step.

        `predicted_after` comes from the trial patches, as in `effects`.
        >>> import numpy as np, weakspot
        >>> sold = np.random.default_rng(0).normal(120, 5, 200)
        >>> table = {"sold": sold, "forecast": np.linspace(99, 101, 200)}
        >>> steps = weakspot.repair(table, label="sold", prediction="forecast").to_frame()
        >>> steps["n"].to_list(), steps["predicted_after"].round().to_list()
        ([200], [120.0])
        """
        means = dict.fromkeys(("observed", "predicted_before", "predicted_after"), float)
        steps = frame_of(self.patch, rule=str, offset=float, slope=float)
        return steps.hstack(frame_of(self.effects, n=int, for_class=str, **means))
