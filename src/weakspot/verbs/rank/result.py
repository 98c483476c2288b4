"""The result of `rank`."""

from typing import Literal

import polars as pl

from weakspot.outcomes.grouping import KeyValue
from weakspot.records.base import Estimate, Guarantee, Measure, Record
from weakspot.records.frames import frame_of
from weakspot.report.result import Result


class RankedModel(Record):
    """One model's place in the ranking."""

    name: str
    """The model's name, which usually comes from its column or file."""
    inside: Estimate
    """Its metric on the items that were compared, with an interval for this model alone."""
    rank: int
    """Its rank on these items, where 1 is best. Models with equal metrics share a rank."""
    best_rank: int
    """The best rank that it could have once chance is allowed for."""
    worst_rank: int
    """The worst rank that it could have once chance is allowed for."""
    own_items: int
    """The number of items that it has a result for, including those that other models lack."""
    on_own_items: float
    """Its metric on those items, which is what a report on this model alone would give."""
    unanswered: int
    """The number of items for which its output is missing or infinite."""


class ModelPair(Record):
    """The comparison of two models on the same items."""

    ahead: str
    """The model with the better metric on these items."""
    behind: str
    """The other model."""
    gap: Estimate
    """How much worse `behind` is. The interval is widened to allow for the number of pairs."""
    p_adjusted: float
    """The p-value of the gap, adjusted for the number of pairs."""
    tied: bool
    """True if the items cannot tell which is better. That does not show that they are equal."""
    more_items: int | None = None
    """About how many more items would give an 80% chance to break the tie, if the gap is real."""
    depends_on_unanswered: bool = False
    """True if the pair is tied only because unanswered items might be counted as wrong."""


class GroupRanking(Record):
    """The ranking within one group of the `by` option."""

    name: str
    key: dict[str, KeyValue]
    """The group's value in each column of `by`."""
    n: int
    """The number of items that were compared in this group."""
    models: tuple[RankedModel, ...]
    reversals: tuple[ModelPair, ...]
    """Pairs whose order here is confirmed, and is the opposite overall or in another group."""


class ItemLead(Record):
    """An item that may be faulty. Nothing is proven, so a person should check it."""

    id: KeyValue
    """The item's id. If there is none, its row number, counted from 0."""
    reason: Literal["agree_against_key", "duplicate", "weaker_do_better", "none_right"]
    """The check that flagged the item."""
    why: str
    """The evidence, as a sentence."""
    question: str | None = None
    key: str | None = None
    """The answer that the answer key gives."""
    answer: str | None = None
    """The different answer that the best models agree on."""
    duplicate_of: KeyValue = None
    """The id of the earlier item that it repeats."""


class Benchmark(Record):
    """How many of the compared items do not help to tell the models apart."""

    alike: int
    """The number of items on which all models have the same result."""
    all_right: int | None
    """The number that all models got right. None unless each answer is right or wrong."""
    all_wrong: int | None
    """The number that all models got wrong. None unless each answer is right or wrong."""
    unchecked: tuple[str, ...]
    """The checks for faulty items that were skipped, each with the reason."""


class RankResult(Result):
    """A ranking of models on the same items."""

    kind: Literal["rank"] = "rank"
    n: int
    """The number of items on which the models were compared."""
    metric: str
    measure: Measure
    alpha: float
    guarantee: Guarantee
    models: tuple[RankedModel, ...]
    """Every model, with the best first."""
    pairs: tuple[ModelPair, ...]
    """Every pair of models."""
    groups: tuple[GroupRanking, ...]
    """The ranking within each group of the `by` option."""
    items: tuple[ItemLead, ...]
    """The items that may be faulty. For each reason, the most suspicious come first."""
    benchmark: Benchmark

    @property
    def leaders(self) -> tuple[str, ...]:
        """The names of the models that could be the best. More than one means a tie.

        Example:
            >>> import weakspot
            >>> table = {"a": [1, 1, 1, 0] * 50, "b": [1, 1, 0, 1] * 50, "c": [1, 0, 0, 0] * 50}
            >>> weakspot.rank(table, quality=["a", "b", "c"]).leaders
            ('a', 'b')
        """
        return tuple(one.name for one in self.models if one.best_rank == 1)

    def to_frame(self) -> pl.DataFrame:
        """The leaderboard as a Polars table, with one row for each model.

        Example:
            >>> import weakspot
            >>> table = {"old": [1, 0, 0, 0] * 50, "new": [1, 1, 1, 0] * 50}
            >>> frame = weakspot.rank(table, quality=["old", "new"]).to_frame()
            >>> frame.select("name", "best_rank", "worst_rank").rows()
            [('new', 1, 1), ('old', 2, 2)]
        """
        return frame_of(
            self.models,
            name=str,
            inside=Estimate,
            rank=int,
            best_rank=int,
            worst_rank=int,
            own_items=int,
            on_own_items=float,
            unanswered=int,
        )

    def items_frame(self) -> pl.DataFrame:
        """The items that may be faulty as a Polars table, with one row for each item and reason.

        Example:
            >>> import weakspot
            >>> table = {"question": ["Why?", "How?", "why?"], "a": [1, 0, 1], "b": [1, 1, 0]}
            >>> frame = weakspot.rank(table, quality=["a", "b"]).items_frame()
            >>> frame.select("id", "reason", "duplicate_of").rows()
            [(2, 'duplicate', 0)]
        """
        kind = int if all(type(one.id) is int for one in self.items) else str
        fields = dict.fromkeys(("reason", "why", "question", "key", "answer"), str)
        return frame_of(self.items, id=kind, **fields, duplicate_of=kind)
