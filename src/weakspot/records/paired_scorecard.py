"""Two models by one metric."""

from typing import Literal, TypeAlias

from weakspot.records.base import Estimate, Measure, Record

Verdict: TypeAlias = Literal["better", "worse", "undecided"]


class PairedMetric(Record):
    """One metric for both models, on the same rows. The intervals ignore the other metrics."""

    overall: Estimate
    """The new model's value."""
    baseline: Estimate
    gap: Estimate
    """Positive if the new model is worse, or for a signed metric is higher."""
    p_value: float
    verdict: Verdict
    measure: Measure
