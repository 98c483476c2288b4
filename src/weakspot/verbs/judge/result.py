"""The result of `judge`."""

from typing import Literal

import polars as pl

from weakspot.outcomes.grouping import KeyValue
from weakspot.records.base import Estimate, Guarantee, Measure, Record
from weakspot.records.findings import Finding
from weakspot.records.frames import frame_of
from weakspot.report.result import Result


class GroupScore(Record):
    """The scores of one group or model. An estimate is None if there are too few labels for it."""

    name: str
    key: dict[str, KeyValue]
    """The group's value in each column of `by`."""
    n: int
    """The number of rows in the group."""
    n_labelled: int
    """The number of those rows that have a human label."""
    estimate: Estimate | None
    """The group's true score, estimated from the judge and the group's own labels."""
    human_only: Estimate | None
    """The group's score from the human labels alone."""
    judge_only: Estimate | None
    """The group's score from the judge alone."""
    bias: Estimate | None
    """The judge's score minus the true score."""
    gap: Estimate | None = None
    """How far it is below the highest group. The interval allows for the number of groups."""
    is_overrated: bool | None = None
    """True if the judge is confirmed to be more generous here than in the other rows.

    False if it is confirmed to be harsher, and None if neither is confirmed.
    """


class ClassAgreement(Record):
    """How the judge does on the rows to which people gave one verdict or grade."""

    name: str
    """The verdict or grade that people gave."""
    n_labelled: int
    """The number of rows with this human label."""
    n_agreed: int
    """The number of those rows for which the judge said the same."""
    agreement: Estimate
    """The share of those rows for which the judge said the same."""
    taken_for: str | None
    """What the judge says most often when it disagrees."""
    share: Estimate
    """The estimated share of all rows to which people would give this verdict."""
    judge_share: float
    """The share of all rows to which the judge gave this verdict."""


class Preference(Record):
    """Whether the judge favours the first or the longer of two responses more than people do."""

    trait: Literal["first", "longer"]
    n: int
    """The number of labelled pairs used. Ties are left out, and for length so are equal lengths."""
    picked: Estimate
    """How often the judge would pick that response if people picked it in half of the pairs.

    A tie counts as half a pick. A judge without a preference gets 50%.
    """
    by_judge: float
    """How often the judge picked that response in these pairs."""
    by_people: float
    """How often people picked that response in these pairs."""

    @property
    def is_shown(self) -> bool:
        """True if the preference is confirmed: the interval of `picked` does not contain 50%."""
        return not self.picked.low <= 0.5 <= self.picked.high


class JudgeResult(Result):
    """The true score, and how far the automatic judge can be trusted."""

    kind: Literal["judge"] = "judge"
    n: int
    """The number of rows."""
    n_labelled: int
    """The number of rows that have a human label."""
    score: str
    """What is estimated, in words, such as "mean score"."""
    estimate: Estimate
    """The true score: what people would give, estimated from the judge and the labels together."""
    human_only: Estimate
    """The score from the human labels alone."""
    judge_only: Estimate
    """The score from the judge alone, on its own scale. Its interval ignores the judge's errors."""
    bias: Estimate | None
    """The judge's score minus the true score. None if the judge uses another scale."""
    agreement: Estimate | None
    """The share of labelled rows on which the judge and people agree, or else a correlation."""
    agreement_is_correlation: bool
    """True if `agreement` is Pearson's correlation, because the ratings cannot match exactly."""
    kappa: Estimate | None
    """Cohen's kappa, where 0 is chance and 1 is perfect. For grades, it has quadratic weights."""
    chance_agreement: float | None
    """The share of rows on which the judge and people would agree by chance alone."""
    has_grades: bool
    """True if the ratings are ordered grades, such as 1 to 5."""
    classes: tuple[ClassAgreement, ...]
    """The agreement for each verdict or grade that people gave."""
    groups: tuple[GroupScore, ...]
    """The groups of the `by` option, with the highest estimate first."""
    models: tuple[GroupScore, ...]
    """For verdicts on pairs, each model's win rate against the opponents that it faced."""
    preferences: tuple[Preference, ...]
    """For verdicts on pairs, whether the judge favours a position or a length."""
    findings: tuple[Finding, ...]
    """The subgroups of labelled rows in which the judge makes more errors, or larger ones."""
    error_is_rate: bool
    """True if the findings measure how often the judge is wrong, and False if by how much."""
    searched: tuple[str, ...]
    """The columns that were searched for such subgroups."""
    margin: float
    """The margin of error that `labels_needed` aims for."""
    labels_needed: int | None
    """The total number of labels needed to reach `margin`. None if the table has too few rows."""
    labels_needed_without_judge: int
    """The total number of labels that it would take without the judge."""
    looks_random: bool
    """False if the labelled rows differ from the others by more than chance explains."""
    measure: Measure
    alpha: float
    guarantee: Guarantee

    def to_frame(self) -> pl.DataFrame:
        """The scores as a Polars table: first for all rows, then for each group and model.

        Example:
            >>> import weakspot
            >>> table = {"llm": [1, 1, 1, 0] * 100, "people": [1, 0, 1, 0, *[None] * 4] * 50}
            >>> frame = weakspot.judge(table, judge="llm", human="people").to_frame()
            >>> frame.select("name", "n", "n_labelled").rows()
            [('all rows', 400, 200)]
        """
        shared = ("n", "n_labelled", "estimate", "human_only", "judge_only", "bias")
        whole = GroupScore(name="all rows", key={}, **{one: getattr(self, one) for one in shared})
        return frame_of(
            [whole, *self.groups, *self.models],
            name=str,
            n=int,
            n_labelled=int,
            **dict.fromkeys((*shared[2:], "gap"), Estimate),
        )
