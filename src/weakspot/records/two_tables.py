"""What is said of later rows, against a reference."""

from typing import Literal, TypeAlias

from weakspot.records.base import Estimate, Record

Method: TypeAlias = Literal["confidence", "reweighting", "label_shift", "some_labels"]


class Parts(Record):
    """The causes of a gap, which add up to it. Positive is worse."""

    mix: Estimate
    """From familiar cases occurring in different proportions."""
    concept: Estimate
    """From the model doing worse on similar cases."""
    unseen: Estimate
    """From cases that are over 10 times as common in the target as in the reference."""


class Overlap(Record):
    unseen_share: float
    """The share of target rows that are unlike the reference's."""
    auc: float
    """How well the features tell the tables apart: 0.5 not at all, 1 fully."""
    is_poor: bool
    """True if the tables have too few similar cases to separate `mix` from `concept`."""


class TargetEstimate(Estimate):
    """The target's metric, estimated. The interval holds only if the assumption does."""

    method: Method
    assumption: str
