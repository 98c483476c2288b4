"""What stands behind a scorecard: the best constants, calibration, and cost by threshold."""

from collections.abc import Mapping
from typing import Literal

from weakspot.records.base import Estimate, Record

BASE_RATE, BEST_CONSTANT = "base_rate", "best_constant"


class AgainstConstant(Record):
    """The model compared with the best constant prediction, whose value is the `best_constant`."""

    metric: str
    predicts: str
    """What the constant predicts, in words."""
    gap: Estimate
    """Measured on the same rows. Positive means that the model is worse."""


class PredictionBand(Record):
    """Rows with similar predictions. The intervals allow for all the bands."""

    n: int
    predicted: float
    observed: Estimate
    spread: tuple[float, float] | None = None
    """For a numeric label, the middle 80% of the values of label minus prediction."""

    @property
    def is_off(self) -> bool:
        return not self.observed.low <= self.predicted <= self.observed.high


class CheapestThreshold(Record):
    """It was chosen on a random half of the rows or clusters, and judged on the other half."""

    threshold: float | None
    """None if it is cheapest to predict negative for every row."""
    n: int
    cost: Estimate
    """The cost per row, on the `n` rows of the other half."""
    saving: Estimate | None
    """The saving per row against the current predictions, if there are any."""


class CostByThreshold(Record):
    false_positive: float
    false_negative: float
    current: float | None
    """None if the decisions were not made by a threshold."""
    thresholds: tuple[float, ...]
    costs: tuple[float, ...]
    """The cost per row at each threshold, measured on all rows."""
    cheapest: CheapestThreshold | None = None
    """Only with `costs`."""


class ScorecardDetails(Record):
    output: Literal["class", "score", "probability", "confidence", "number"]
    """A `confidence` is the probability of the likeliest of several classes."""
    base_class: str | None = None
    """The class whose share is the `base_rate`. None for a numeric label, which has its mean."""
    constants: Mapping[str, float] = {}
    """The best value of each metric that a constant prediction reaches."""
    against_constant: AgainstConstant | None = None
    bands: tuple[PredictionBand, ...] = ()
    by_threshold: CostByThreshold | None = None
