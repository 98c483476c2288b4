"""Test the number that a claim is about against its limit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from weakspot.arrays import Floats, Mask
from weakspot.errors import DataError, OptionError
from weakspot.io.table import Levels, kind_of
from weakspot.outcomes import paired_metrics
from weakspot.outcomes.baseline import metric_for
from weakspot.outcomes.between_groups import FEWEST_UNITS, TwoGroups, are_independent, units_in
from weakspot.outcomes.evaluation import MetricEvaluator
from weakspot.outcomes.paired_test import PairedTest
from weakspot.records.base import Estimate, Guarantee
from weakspot.rules.rule import Rule
from weakspot.rules.tree import Compare, IsNull, Node, Term
from weakspot.verbs.check.claims import Claim
from weakspot.verbs.check.claims_file import at_key
from weakspot.verbs.check.result import Part, Verdict
from weakspot.verbs.check.sample import Baseline, Sample
from weakspot.verbs.check.subgroups import Worst, worst_subgroup

_MOST_GROUPS = 60


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What some rows say about a claim, before any condition is weighed."""

    n: int
    units: int
    """The fewest rows, or clusters, that any of its bounds rests on."""
    effective_size: float | None = None
    guarantee: Guarantee
    tested: Estimate | None = None
    """The number that is held against the limit."""
    why_undefined: str = ""
    inside: Estimate | None = None
    baseline: Estimate | None = None
    parts: tuple[Part, ...] = ()
    grid: str | None = None

    @property
    def is_trusted(self) -> bool:
        has_enough = self.guarantee == "exact" or self.units >= FEWEST_UNITS
        return self.tested is not None and has_enough

    def verdict(self, claim: Claim) -> Verdict:
        if self.tested is None or not self.is_trusted:
            return "not_established"
        if self.tested.low > claim.limit:
            return "supported" if claim.is_floor else "refuted"
        if self.tested.high < claim.limit:
            return "refuted" if claim.is_floor else "supported"
        return "not_established"

    def points_against(self, claim: Claim) -> bool:
        """Whether the value itself, whatever its interval, is beyond the limit."""
        if self.tested is None:
            return False
        return (
            self.tested.value < claim.limit if claim.is_floor else self.tested.value > claim.limit
        )


def judge(claim: Claim, sample: Sample, rows: Mask, level: float) -> Outcome:
    """Each bound misses with chance `level`."""
    evaluator = sample.evaluator(claim.metric)
    whole = evaluator.on(rows)
    plain = Outcome(
        n=whole.n,
        units=units_in(whole),
        effective_size=whole.effective,
        guarantee=evaluator.guarantee,
        inside=whole.estimate(level),
        why_undefined=whole.reason or "",
    )
    if claim.form == "baseline":
        with at_key("baseline"):
            outcome = against_baseline(sample, claim.baseline_column, claim.metric, rows, level)
        return at_margin(outcome, claim)
    if claim.form in ("gap", "ratio"):
        with at_key("by" if claim.by else "between"):
            groups = _groups(claim, sample, rows)
        extreme = _largest_gap if claim.form == "gap" else _least_ratio
        return _between(plain, evaluator, groups, extreme, level)
    if claim.form == "subgroups":
        return with_subgroups(plain, worst_subgroup(claim, sample, rows, level))
    return replace(plain, tested=plain.inside)


def at_margin(outcome: Outcome, claim: Claim) -> Outcome:
    """McNemar's test is exact at a gap of 0 only."""
    is_shifted = claim.limit != 0 and outcome.guarantee == "exact"
    return replace(outcome, guarantee="approximate") if is_shifted else outcome


def with_subgroups(plain: Outcome, worst: Worst) -> Outcome:
    found = replace(plain, inside=worst.estimate, tested=worst.estimate, parts=worst.parts)
    lacking = plain.why_undefined or "No subgroup has as many rows as the claim asks for."
    return replace(found, units=worst.units, grid=worst.grid, why_undefined=lacking)


def against_baseline(
    sample: Sample, baseline: Baseline, metric: str | None, rows: Mask, level: float
) -> Outcome:
    new, theirs = sample.evaluator(metric), sample.of_baseline(baseline, metric)
    pair = paired_metrics.paired(new, theirs.evaluator(metric_for(sample.dataset, new.name)), rows)
    return Outcome(
        n=pair.new.n,
        units=min(units_in(pair.new), units_in(pair.old)),
        effective_size=pair.new.effective,
        guarantee=pair.guarantee,
        inside=pair.new.estimate(level),
        baseline=pair.old.estimate(level),
        tested=pair.gap.estimate(level),
        why_undefined=pair.gap.reason or "",
    )


def paired(evaluator: MetricEvaluator, differences: Floats, rows: Mask) -> PairedTest:
    clusters = None if evaluator.clusters is None else evaluator.clusters[rows]
    repeats, sampling = evaluator.weighting.take(rows)
    return PairedTest.of(differences[rows], clusters, weights=repeats, sampling=sampling)


def _groups(claim: Claim, sample: Sample, rows: Mask) -> list[tuple[Rule, Mask]]:
    if claim.between is not None:
        return [(Rule.parse(text), sample.rows(text) & rows) for text in claim.between]
    assert claim.by is not None
    column = sample.dataset.table.column(claim.by, "by")
    if kind_of(column.dtype) == "other":
        raise DataError(
            f"The column {claim.by!r} holds lists or other values that cannot form groups. Name a "
            "column of categories."
        )
    levels = Levels.of(column)
    present = np.unique(levels.index[rows]).tolist()
    if len(present) > _MOST_GROUPS:
        raise OptionError(
            f"{claim.by!r} has {len(present):,} values, and at most {_MOST_GROUPS} groups can be "
            'compared. Write the groups as rules, with the key "between".'
        )
    term = Term(claim.by)
    nodes: dict[int, Node] = {
        at: IsNull(term) if at == len(levels.values) else Compare(term, "=", levels.values[at])
        for at in present
    }
    return [(Rule(node), rows & (levels.index == at)) for at, node in nodes.items()]


def _between(
    plain: Outcome,
    evaluator: MetricEvaluator,
    groups: list[tuple[Rule, Mask]],
    extreme: Callable[[Sequence[TwoGroups], float], Estimate | None],
    level: float,
) -> Outcome:
    """To be supported, every pair must pass, which needs no correction; any pair can refute."""
    measured = [evaluator.on(rows) for _, rows in groups]
    parts = tuple(
        Part(rule=rule, n=one.n, inside=one.estimate(level))
        for (rule, _), one in zip(groups, measured, strict=True)
    )
    outcome = replace(plain, parts=parts, units=min(map(units_in, measured), default=0))
    lacking = [
        f"Where {p.rule}: {m.reason}" for p, m in zip(parts, measured, strict=True) if m.reason
    ]
    if lacking or len(measured) < 2:
        alone = "There is only one group, so there is nothing to compare."
        return replace(outcome, why_undefined=plain.why_undefined or [*lacking, alone][0])
    is_apart = are_independent(evaluator, [np.flatnonzero(rows) for _, rows in groups])
    tested = extreme([TwoGroups(*pair, is_apart) for pair in permutations(measured, 2)], level)
    all_zero = "The metric is 0 in every group, so there is no ratio."
    return replace(outcome, tested=tested, why_undefined="" if tested else all_zero)


def _largest_gap(pairs: Sequence[TwoGroups], level: float) -> Estimate:
    gaps = [pair.difference(level / len(pairs), level) for pair in pairs]
    value, low = max(gap.value for gap in gaps), max(0.0, *(gap.low for gap in gaps))
    return Estimate(value=value, low=low, high=max(gap.high for gap in gaps))


def _least_ratio(pairs: Sequence[TwoGroups], level: float) -> Estimate | None:
    """Each pair comes in both orders, and one's lower bound gives the other's upper bound."""
    values = [value for pair in pairs if (value := pair.first.value) is not None]
    if max(values) <= 0:
        return None
    return Estimate(
        value=min(values) / max(values),
        low=min(pair.least_ratio(level) for pair in pairs),
        high=1 / max(1.0, *(pair.least_ratio(level / len(pairs)) for pair in pairs)),
    )
