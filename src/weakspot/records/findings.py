"""A confirmed subgroup, and a tested hypothesis."""

from typing import Literal, TypeAlias

from weakspot.records.base import Estimate, Examples, Record, Source
from weakspot.records.defects import AmongPeers, Defect
from weakspot.rules.rule import Rule

Verdict: TypeAlias = Literal["confirmed", "refuted", "inconclusive", "untestable"]
Caveat: TypeAlias = Literal["most_rows", "restates", "side_effect"]
Driver: TypeAlias = Literal[
    "false_positives",
    "false_negatives",
    "confusion",
    "over_prediction",
    "under_prediction",
    "mixed",
]


class Diagnosis(Record):
    summary: str
    kind: Literal["hard", "overconfident"] | None = None
    """`hard` if the model's own probabilities predict these errors. None without probabilities."""
    expected: float | None = None
    """The metric in these rows if those probabilities were right."""
    driver: Driver | None = None
    """The errors that make up most of the loss."""

    def __str__(self) -> str:
        return self.summary


class LargerValues(Record):
    """How a subgroup's errors compare with its true values. In a large table, from the sample."""

    times: float
    """Its mean true value, divided by that of the other rows."""
    inside: float
    """Its mean absolute error (or RMSE, for squared errors), divided by its mean true value."""
    outside: float
    """The same for the other rows."""


class Band(Record):
    label: str
    n: int
    value: float
    in_rule: bool


class Profile(Record):
    """The metric along one of a rule's columns, among rows that meet its other conditions."""

    column: str
    bands: tuple[Band, ...]


class Finding(Record):
    """A confirmed weak spot: a subgroup in which the metric is worse than in the other rows.

    Its intervals allow for the whole search. Its values do not, so they tend to overstate the gap.
    """

    rule: Rule
    n: int
    inside: Estimate
    outside: Estimate
    gap: Estimate
    """Positive is worse, whatever the metric."""
    p_adjusted: float
    source: Source
    why: str | None
    diagnosis: Diagnosis
    within: Rule | None = None
    """The broader finding that contains this one."""
    also_described_as: tuple[Rule, ...] = ()
    errors: int | None = None
    """The number of errors. None unless each loss is 0 or 1 and there are no weights."""
    share_of_loss: float | None = None
    """Its share of the total loss. None if losses can be negative."""
    caution: str | None = None
    profiles: tuple[Profile, ...] = ()
    examples: Examples | None = None
    overlapping_hypotheses: tuple[str, ...] = ()
    """The hypotheses whose rules cover most of its rows, or lie mostly inside it."""
    among_peers: AmongPeers | None = None
    """How the other models do in these rows. None without `peers`."""
    effective_n: float | None = None
    """With weights: how many rows of equal weight would be as informative as its `n` rows."""
    share_of_weight: float | None = None
    """With weights: its share of the population that the rows stand for."""
    larger_values: LargerValues | None = None
    """Set if its true values are much larger, and its errors are no larger relative to them."""


class TestedHypothesis(Record):
    __test__ = False

    rule: Rule | None
    """For a hypothesis that names only columns, the best rule on them."""
    why: str | None
    source: Source
    verdict: Verdict
    statement: str
    """The hypothesis as it was written."""
    columns: tuple[str, ...] = ()
    seen: bool = False
    n: int | None = None
    inside: Estimate | None = None
    outside: Estimate | None = None
    gap: Estimate | None = None
    p_adjusted: float | None = None
    reason: str | None = None
    """Why it could not be tested, how it was changed for the test, or what limits its verdict."""
    rows_needed: int | None = None
    """If it is undecided, about how many rows its subgroup would need for a verdict."""
    defect: Defect | None = None
    """The defect that confirms it, if there is one."""
    caveat: Caveat | None = None
    """Why a real difference still says little in favour of the hypothesis."""


class Detectable(Record):
    """The smallest gap that about 80% of audits would find in a subgroup of this size."""

    share: float
    n: int
    columns: int
    """How many columns its rule has."""
    gap: float | None
    """None if even the largest possible gap would not be found."""
