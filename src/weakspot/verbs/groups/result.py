"""The result of `groups`."""

from collections.abc import Iterable, Mapping
from typing import Literal

import numpy as np
import polars as pl

from weakspot.errors import OptionError
from weakspot.outcomes.grouping import KeyValue
from weakspot.records.base import Estimate, Measure, Record
from weakspot.records.fairness import Fairness
from weakspot.records.frames import frame_of
from weakspot.report.result import Result
from weakspot.rules.rule import Rule
from weakspot.verbs.groups.options import checked_percentile
from weakspot.wording import listed


class Group(Record):
    """One group and the model's metric in it."""

    name: str
    key: dict[str, KeyValue]
    """Each column's value, with None for missing. A flag or a named rule has the value True."""
    n: int
    """The number of rows that the metric counts. With replicates, it is the number in one."""
    effective_size: float | None = None
    """With weights, the number of unweighted rows that would give the same precision."""
    inside: Estimate | None
    """The metric in this group, or None if it is undefined."""
    reason: str | None = None
    """Why the metric is undefined."""
    ranked: bool
    """Whether it counts towards the worst group, the mean and the percentiles."""
    sd: float | None = None
    """The sample standard deviation over replicates."""
    random_split: Estimate | None = None
    """With an estimator, the metric here when random rows are held out instead of the group."""
    better_than_worst: bool | None = None
    """Whether a test tells it apart from the worst group. None for that one, and if not ranked."""
    base_rate: float | None = None
    """The share of its labels that are positive, if the metric counts all rows."""
    baseline: float | None = None
    """The error rate or accuracy of always predicting its most common class, if it has several."""


class Replicate(Record):
    """The figures of one training run. Each run may have a different worst group."""

    name: str
    overall: float | None
    worst: float | None
    worst_group: str | None
    mean: float | None
    tail: float | None


class Spread(Record):
    mean: float
    sd: float | None
    """The sample standard deviation, which needs two replicates."""


class Replicates(Record):
    each: tuple[Replicate, ...]
    overall: Spread | None
    worst: Spread | None
    mean: Spread | None
    tail: Spread | None


class Summary(Record):
    """Figures over all groups. One that could not be measured is None, and a note says why."""

    n: int
    overall: Estimate | None
    """The metric on all rows."""
    worst: Group | None
    """The group that scored worst. Its interval is widened, because it was picked as the worst."""
    worst_case: Estimate | None
    """How bad the worst group could be, allowing that another group may truly be the worst."""
    mean: float | None
    """The mean of the ranked groups' values, in which each group counts once."""
    tail: float | None
    """A percentile of the ranked groups' values. The field tail_percentile says which."""
    replicates: Replicates | None = None


class Split(Summary):
    name: str
    in_distribution: bool
    against: str | None = None
    """The in-distribution split that this one is compared with."""
    gap: Estimate | None = None
    """How much worse this split is than that one. Positive means worse."""


class RandomSplit(Summary):
    gap: Estimate | None
    """How much worse the estimator does on an unseen group than on randomly held-out rows."""


class GroupsResult(Summary, Result):
    kind: Literal["groups"] = "groups"
    metric: str
    groups: tuple[Group, ...]
    """The ranked groups from worst to best, and then those that are not ranked."""
    rules: dict[str, Rule]
    """The rule that selects the rows of each flag and each named rule."""
    tail_percentile: float
    split_column: str | None = None
    splits: tuple[Split, ...] = ()
    random_split: RandomSplit | None = None
    measure: Measure
    alpha: float
    guarantee: Literal["exact", "approximate", "clustered", "none"]
    by_metric: Mapping[str, "GroupsResult"] = {}
    """A full result for each metric. The other fields describe the first metric."""
    fairness: Fairness | None = None
    """With the each or reference_group option, how each group differs from its reference group."""

    def percentile(self, q: float, *, split: str | None = None) -> float | None:
        """Return a percentile (0 to 100) of the ranked groups' values. Each group counts once.

        Example:
            >>> import weakspot
            >>> table = {"site": ["a", "b"] * 100, "wrong": [0, 1, 0, 0] * 50}
            >>> weakspot.groups(table, loss="wrong", by="site").percentile(50)
            0.25
        """
        if split is not None and split not in (names := [one.name for one in self.splits]):
            known = f"Name one of {listed(names)}" if names else "This result has no splits"
            raise OptionError(f"There is no split {split!r}. {known}.")
        chosen = (
            one.inside.value
            for one in self.groups
            if one.ranked and one.inside and split in (None, self.split_of(one))
        )
        return percentile_of(chosen, checked_percentile(q, "q"))

    def split_of(self, group: Group) -> str | None:
        """Return the name of a group's split, or None if the split option was not used.

        Example:
            >>> import weakspot
            >>> table = {"part": ["train", "test"] * 100, "wrong": [0, 1, 0, 0] * 50}
            >>> report = weakspot.groups(table, loss="wrong", split="part")
            >>> report.split_of(report.worst)
            'test'
        """
        return None if self.split_column is None else str(group.key[self.split_column])

    def to_frame(self) -> pl.DataFrame:
        """Return a Polars table with one row for each group, or for each metric and group.

        If a grouping column has the same name as a column of the result, "_key" is added to it.

        Example:
            >>> import weakspot
            >>> table = {"site": ["a", "b"] * 100, "wrong": [0, 1, 0, 0] * 50}
            >>> report = weakspot.groups(table, loss="wrong", by="site")
            >>> report.to_frame().select("site", "n", "inside").rows()
            [('b', 100, 0.5), ('a', 100, 0.0)]
        """
        several = [*self.by_metric.values()] if len(self.by_metric) > 1 else []
        groups = [group for one in several for group in one.groups] or self.groups
        fields: dict[str, type] = {"name": str, "n": int, "inside": Estimate}
        fields |= {"random_split": Estimate} if self.random_split else {}
        fields |= {"effective_size": float} if any(g.effective_size for g in groups) else {}
        fields |= {"sd": float} if self.replicates else {}
        figures = frame_of(groups, **fields, reason=str, ranked=bool)
        if several:
            metrics = [one.metric for one in several for _ in one.groups]
            figures.insert_column(1, pl.Series("metric", metrics))
        keys = [
            pl.Series(
                f"{name}_key" if name in figures.columns else name,
                [one.key.get(name) for one in groups],
                strict=False,
            )
            for name in dict.fromkeys(name for one in groups for name in one.key)
        ]
        return pl.DataFrame([figures["name"], *keys, *figures.drop("name")])


def percentile_of(values: Iterable[float], q: float) -> float | None:
    """With linear interpolation."""
    return float(np.percentile(known, q)) if (known := list(values)) else None
