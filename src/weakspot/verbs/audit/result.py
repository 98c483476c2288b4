"""The result of `audit`."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Literal

import numpy as np
import polars as pl

from weakspot.arrays import Floats
from weakspot.errors import OptionError
from weakspot.io.reader import read_table
from weakspot.models.images import images_beside
from weakspot.options.values import Data
from weakspot.records.base import Estimate, Guarantee, Measure, Record
from weakspot.records.context import ContextReading, UntestedHypothesis
from weakspot.records.defects import Defect, DefectSearch
from weakspot.records.fairness import Fairness
from weakspot.records.findings import Detectable, Finding, TestedHypothesis
from weakspot.records.frames import frame_of
from weakspot.records.outcome_profile import OutcomeProfile
from weakspot.records.scorecard import ScorecardDetails
from weakspot.report.result import Result


class Unknown(Record):
    """A subgroup for which the data has too few rows, or no column, to judge the model."""

    context: str
    n: int
    rows_needed: int | None = None


class AuditResult(Result):
    kind: Literal["audit"] = "audit"
    n: int
    effective_n: float | None = None
    """With weights: how many rows of equal weight would be as informative (Kish's formula)."""
    metric: str
    overall: Estimate | None
    """The metric on all rows. None if it counts none of them, and a note then says why."""
    scorecard: Mapping[str, Estimate] = {}
    """The metrics that suit the task, the `base_rate` and the `best_constant`."""
    scorecard_details: ScorecardDetails | None = None
    """None if the audit was given a `loss` or `quality`, and not labels and predictions."""
    defects: tuple[Defect, ...] = ()
    """The defect whose fix would gain most comes first."""
    defect_search: DefectSearch | None = None
    """None if defects were not searched for."""
    findings: tuple[Finding, ...]
    """The weak spots. The one with the most extra loss (rows times gap) comes first."""
    outcome_profile: OutcomeProfile | None = None
    """The metric by true class, or by size of a numeric prediction. None if there is neither."""
    fairness: Fairness | None = None
    """With `protected`: each group compared with its reference group."""
    hypotheses: tuple[TestedHypothesis, ...]
    measure: Measure
    alpha: float
    guarantee: Guarantee
    searched: tuple[str, ...]
    """The columns that were searched."""
    bookkeeping: tuple[str, ...] = ()
    """Those of them that look like a fold, split, seed or row number."""
    detectable: tuple[Detectable, ...]
    unknown: tuple[Unknown, ...]
    context: ContextReading | None = None
    untested: tuple[UntestedHypothesis, ...] = ()
    """Guesses about the new `deployment`, which no data has tested."""
    summary: str | None = None
    """The language model's summary, without any sentence that this result does not support."""

    def membership(self, data: Data) -> pl.DataFrame:
        """For each row of `data`, whether it is in each weak spot, and whether it is in any.

        >>> import weakspot
        >>> table = {"site": ["a", "b"] * 100, "wrong": [1, 0, 0, 0] * 50}
        >>> report = weakspot.audit(table, loss="wrong")
        >>> report.membership({"site": ["a", "b"]}).to_dict(as_series=False)
        {'weak_spot_1': [True, False], 'in_weak_spot': [True, False]}
        """
        table = read_table(data)
        with images_beside(data):
            masks = {f"weak_spot_{i}": f.rule.mask(table) for i, f in enumerate(self.findings, 1)}
        in_any = np.any([np.zeros(table.frame.height, np.bool_), *masks.values()], axis=0)
        return pl.DataFrame({**masks, "in_weak_spot": in_any})

    def row_weights(self, data: Data, *, boost: float = 3.0) -> Floats:
        """Weights for retraining, with mean 1. A row in a weak spot gets `boost` times as much.

        >>> import weakspot
        >>> table = {"site": ["a", "b"] * 100, "wrong": [1, 0, 0, 0] * 50}
        >>> weakspot.audit(table, loss="wrong").row_weights({"site": ["a", "b"]}, boost=3)
        array([1.5, 0.5])
        """
        if not isinstance(boost, Real) or not 0 < boost < math.inf:
            raise OptionError(f"The boost argument is {boost!r}. Pass a number above 0, such as 3.")
        weights = np.where(self.membership(data)["in_weak_spot"].to_numpy(), float(boost), 1.0)
        return np.asarray(weights / weights.mean())

    def to_frame(self) -> pl.DataFrame:
        """A Polars table with one row for each weak spot.

        >>> import weakspot
        >>> table = {"site": ["a", "b"] * 100, "wrong": [1, 0, 0, 0] * 50}
        >>> weakspot.audit(table, loss="wrong").to_frame().select("rule", "n", "inside").rows()
        [("site = 'a'", 100, 0.5)]
        """
        estimates = dict.fromkeys(("inside", "outside", "gap"), Estimate)
        texts = dict.fromkeys(("source", "why", "diagnosis", "within"), str)
        return frame_of(self.findings, rule=str, n=int, **estimates, p_adjusted=float, **texts)
