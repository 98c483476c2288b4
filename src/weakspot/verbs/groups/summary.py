"""Measure each group, and sum the groups up."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakspot.arrays import Mask, Positions
from weakspot.outcomes.constants import class_shares
from weakspot.outcomes.evaluation import Measurement, MetricEvaluator, averaged
from weakspot.outcomes.grouping import Members
from weakspot.outcomes.metric_estimates import difference
from weakspot.outcomes.outcomes import ClassOutcomes
from weakspot.progress import stage
from weakspot.records.base import Estimate
from weakspot.verbs.groups.against_worst import better_than_worst
from weakspot.verbs.groups.result import Group, Replicate, Replicates, Spread, percentile_of


@dataclass(frozen=True)
class Measured:
    group: Group
    whole: Measurement
    parts: Sequence[Measurement]
    """One for each replicate."""
    rows: Positions


@dataclass(frozen=True, kw_only=True)
class GroupEvaluator:
    evaluator: MetricEvaluator
    labels: ClassOutcomes | None
    alpha: float
    min_size: int
    percentile: float
    excluded: Mask
    replicate_names: Sequence[str]
    """Empty without replicates."""
    replicate_of_row: NDArray[np.uint32]

    def measured(self, members: Members) -> Measured:
        rows = members.rows
        parts = [
            self.evaluator.on(rows[self.replicate_of_row[rows] == at])
            for at in range(len(self.replicate_names))
        ]
        whole = averaged(parts) if parts else self.evaluator.on(rows)
        spread = _spread(part.value for part in parts)
        is_wanted = whole.n >= self.min_size and not self.excluded[rows].all()
        base_rate, baseline = self._from_labels(rows)
        group = Group(
            name=members.name,
            key=members.key,
            n=whole.n,
            effective_size=whole.effective,
            inside=whole.estimate(self.alpha / 2),
            reason=whole.reason,
            ranked=is_wanted and whole.value is not None,
            sd=spread.sd if spread else None,
            base_rate=base_rate,
            baseline=baseline,
        )
        return Measured(group, whole, parts, rows)

    def _from_labels(self, rows: Positions) -> tuple[float | None, float | None]:
        """The share of positives, and the metric of always predicting the most common class."""
        evaluator, outcomes = self.evaluator, self.labels
        if outcomes is None or evaluator.measure.counts != "rows":
            return None, None
        if not len(rows := rows[evaluator.counted[rows] & (outcomes.truth[rows] >= 0)]):
            return None, None
        shares = class_shares(outcomes, rows, evaluator.weighting)
        positive, most = outcomes.with_usual_positive.positive, float(shares.max())
        baseline = {"accuracy": most, "error_rate": 1 - most}.get(evaluator.name)
        return None if positive is None else float(shares[positive]), baseline if most < 1 else None

    def ranking(self, measured: Iterable[Measured]) -> tuple[Group, ...]:
        """Worst first, with each ranked group tested against that one."""
        ordered = self.worst_first(measured)
        ranked = [(one.whole, one.rows) for one in ordered if one.group.ranked]
        groups = [one.group for one in ordered]
        for at, is_better in enumerate(better_than_worst(self.evaluator, ranked, self.alpha), 1):
            groups[at] = groups[at].model_copy(update={"better_than_worst": is_better})
        return tuple(groups)

    def each(self, groups: Sequence[Members]) -> list[Measured]:
        found = []
        with stage("Measuring groups", len(groups)) as progress:
            for members in groups:
                found.append(self.measured(members))
                progress.advance()
        return found

    def worst_first(self, groups: Iterable[Measured]) -> list[Measured]:
        """Of groups that tie, the larger comes first."""
        return sorted(
            groups,
            key=lambda one: (not one.group.ranked, self._merit(one.whole.value), -one.group.n),
        )

    def summary(self, rows: Positions, groups: Iterable[Measured]) -> dict[str, Any]:
        """The fields of a `Summary`."""
        everything = self.measured(Members({}, "", rows))
        ranked = self.worst_first(one for one in groups if one.group.ranked)
        values = [one.whole.value for one in ranked if one.whole.value is not None]
        worst, has_a_side = None, self.evaluator.metric.ideal is None
        if ranked:
            adjusted = ranked[0].whole.estimate(self.alpha / 2 / len(ranked))
            worst = ranked[0].group.model_copy(update={"inside": adjusted})
        return {
            "n": everything.group.n,
            "overall": everything.group.inside,
            "worst": worst,
            "worst_case": self._worst_case(ranked) if ranked and has_a_side else None,
            "mean": fmean(values) if values else None,
            "tail": percentile_of(values, self.percentile),
            "replicates": self._replicates(everything, ranked) if self.replicate_names else None,
        }

    def gap(self, tried: Estimate | None, reference: Estimate | None) -> Estimate | None:
        """How much worse `tried` is."""
        if tried is None or reference is None:
            return None
        is_merit = self.evaluator.measure.higher_is_better
        first, second = (reference, tried) if is_merit else (tried, reference)
        return difference(first, second, are_independent=True)

    def _merit(self, value: float | None) -> float:
        if value is None:
            return math.inf
        if (ideal := self.evaluator.metric.ideal) is not None:
            return -abs(value - ideal)
        return value if self.evaluator.measure.higher_is_better else -value

    def _worst_case(self, ranked: Sequence[Measured]) -> Estimate:
        """The grim bound needs no correction, as it fails only if the truly worst group's does.

        The hopeful one fails if any group's does, so the level is divided among the groups.
        """
        level = self.alpha / 2 / len(ranked)
        own = [one.group.inside for one in ranked if one.group.inside]
        if self.evaluator.measure.higher_is_better:
            low, high = min(one.low for one in own), min(one.whole.high(level) for one in ranked)
        else:
            low, high = max(one.whole.low(level) for one in ranked), max(one.high for one in own)
        return Estimate(value=own[0].value, low=low, high=high)

    def _replicates(self, everything: Measured, ranked: Sequence[Measured]) -> Replicates:
        each = []
        for at, name in enumerate(self.replicate_names):
            if not everything.parts[at].n:
                continue
            values = [
                (value, one.group.name)
                for one in ranked
                if (value := one.parts[at].value) is not None
            ]
            worst = min(values, key=lambda pair: self._merit(pair[0])) if values else (None, None)
            each.append(
                Replicate(
                    name=name,
                    overall=everything.parts[at].value,
                    worst=worst[0],
                    worst_group=worst[1],
                    mean=fmean(value for value, _ in values) if values else None,
                    tail=percentile_of((value for value, _ in values), self.percentile),
                )
            )
        figures = ("overall", "worst", "mean", "tail")
        spreads = {name: _spread(getattr(one, name) for one in each) for name in figures}
        return Replicates(each=tuple(each), **spreads)


def _spread(values: Iterable[float | None]) -> Spread | None:
    if not (known := [value for value in values if value is not None]):
        return None
    return Spread(mean=fmean(known), sd=stdev(known) if len(known) > 1 else None)
