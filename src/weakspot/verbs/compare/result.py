"""The result of `compare`."""

from collections.abc import Mapping
from typing import Literal

import polars as pl

from weakspot.records.base import Estimate, Guarantee, Measure, Record
from weakspot.records.findings import Detectable
from weakspot.records.frames import frame_of
from weakspot.records.outcome_profile import WorseClass
from weakspot.records.paired_scorecard import PairedMetric, Verdict
from weakspot.report.result import Result
from weakspot.rules.rule import Rule


class Regression(Record):
    """A subgroup in which the new model is confirmed to be worse than the baseline.

    Its intervals are widened to allow for the number of subgroups that were searched.
    """

    rule: Rule
    n: int
    inside: Estimate
    """The new model's metric in these rows."""
    baseline: Estimate
    """The baseline's metric in the same rows."""
    gap: Estimate
    """How much worse the new model is. Positive means worse, whatever the metric."""
    p_adjusted: float
    """The p-value, adjusted for the whole search."""
    worse_rows: int
    """The number of rows in which the new model has the higher loss."""
    better_rows: int
    """The number of rows in which the new model has the lower loss."""
    within: Rule | None = None
    """The broader finding that contains this one."""
    also_described_as: tuple[Rule, ...] = ()
    """Other rules that select nearly the same rows."""
    caution: str | None = None


class HandOver(Record):
    """A plan in which people decide some cases and the model decides the rest."""

    cases: Literal["none", "some", "all"]
    """How many of the cases people should decide."""
    rule: Rule | None
    """The rule that selects the cases for people. None if they take no case or every case."""
    share: float
    """The share of the rows that go to people."""
    combined: Estimate
    """The metric of the model and people together, measured by cross-validation.

    Its interval, like those of the gaps, also covers the result of applying the rule to all rows.
    """
    gap_to_model: Estimate
    """How much worse the plan is than the model alone. Negative means better."""
    gap_to_people: Estimate
    """How much worse the plan is than people alone. Negative means better."""


class CompareResult(Result):
    kind: Literal["compare"] = "compare"
    n: int
    metric: str
    overall: Estimate | None
    """The new model's metric. This and the next three fields are None if it is undefined."""
    baseline: Estimate | None
    """The baseline's metric on the same rows."""
    gap: Estimate | None
    """How much worse the new model is. Positive means worse, whatever the metric."""
    p_value: float | None
    """The two-sided p-value of the paired test on all rows."""
    verdict: Verdict
    """Whether the new model is better or worse overall. A tie is "undecided"."""
    scorecard: Mapping[str, PairedMetric] = {}
    """Both models by each metric that suits the task. Only the chosen one decides the verdict."""
    effective_size: float | None = None
    """With weights, the number of unweighted rows that would give the same precision."""
    was_searched: bool = True
    """Whether subgroups could be searched. They cannot by a metric such as the AUC."""
    worse_rows: int | None
    """The number of rows in which the new model has the higher loss. None without a search."""
    better_rows: int | None
    """The number of rows in which the new model has the lower loss. None without a search."""
    findings: tuple[Regression, ...]
    """The subgroups in which the new model is confirmed to be worse."""
    widespread: bool
    """Whether the new model is worse nearly everywhere. A finding must then also stand out."""
    worse_classes: tuple[WorseClass, ...] = ()
    """The true classes in which the new model is worse. They do not make regressed true."""
    hand_over: HandOver | None
    measure: Measure
    alpha: float
    guarantee: Guarantee
    searched: tuple[str, ...]
    """The columns that were searched."""
    bookkeeping: tuple[str, ...] = ()
    """The searched columns that look like a fold, split, seed or row number."""
    detectable: tuple[Detectable, ...]
    """The smallest regressions that the search would probably have found."""
    depends_on_unanswered: bool = False
    """Whether verdict or regressed would be different if unanswered rows counted as wrong."""

    @property
    def regressed(self) -> bool:
        """Whether the new model is shown to be worse, overall or in a subgroup."""
        return self.verdict == "worse" or bool(self.findings)

    def to_frame(self) -> pl.DataFrame:
        """Return a Polars table with one row for each subgroup in which the new model is worse.

        Example:
            >>> import weakspot
            >>> losses = {"site": ["a", "b"] * 200, "before": [0] * 400, "now": [0, 1, 0, 0] * 100}
            >>> report = weakspot.compare(losses, loss="now", baseline="before")
            >>> report.to_frame().select("rule", "n", "worse_rows").rows()
            [("site = 'b'", 200, 100)]
        """
        return frame_of(
            self.findings,
            rule=str,
            n=int,
            inside=Estimate,
            baseline=Estimate,
            gap=Estimate,
            p_adjusted=float,
            worse_rows=int,
            better_rows=int,
            within=str,
        )
