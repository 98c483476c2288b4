"""Describe each confirmed rule for the report."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from weakspot.arrays import Positions
from weakspot.outcomes.aggregate import aggregate
from weakspot.outcomes.diagnosis import ErrorAnalysis
from weakspot.outcomes.large.scores import Sampled
from weakspot.outcomes.losses import Scored
from weakspot.outcomes.value_sizes import larger_values
from weakspot.records.base import Examples
from weakspot.records.findings import Diagnosis, Finding, LargerValues, Profile
from weakspot.rules.rule import node_of, rows_of
from weakspot.search.counting import Scope
from weakspot.search.large.counter import sample_of
from weakspot.search.memory_counter import MemoryCounter
from weakspot.search.problem import SearchProblem
from weakspot.search.run import ConfirmedRule
from weakspot.search.snapping import snap
from weakspot.verbs.audit.column_profiles import profiles_of
from weakspot.verbs.audit.examples import ExamplePicker

Diagnose: TypeAlias = Callable[[float, float], Diagnosis]
"""Given the metric inside the rule, and its gap."""

_SCORE_STEPS = 16


def findings_of(
    confirmed: Sequence[ConfirmedRule],
    problem: SearchProblem,
    rows: Scored,
    picker: ExamplePicker | None,
) -> tuple[Finding, ...]:
    """One pass over a large table serves them all. Without a picker there are no examples."""
    analysis, searched = (
        ErrorAnalysis(rows.losses),
        problem.counters.rows if problem.counters else rows,
    )
    asked = []
    for found in confirmed:
        at, cell = _rows_in(found, problem, searched), found.part
        if not isinstance(cell, tuple):
            cell = snap(cell, problem.axes, problem.counter) or ()
        losses = searched.losses.values
        examples = picker.pick(searched, at, found.rule.columns, losses) if picker else None
        profiles = profiles_of(cell, problem.axes, problem.counter, problem.estimator)
        diagnose: Diagnose = partial(analysis.diagnose, at)
        if isinstance(rows, Sampled) and rows.losses.outcomes is not None:
            diagnose = _diagnosis_of_all_rows(rows, found)
        asked.append((found, diagnose, profiles, examples, larger_values(searched.losses, at)))
    return tuple(_finding(problem, *one) for one in asked)


def _rows_in(found: ConfirmedRule, problem: SearchProblem, rows: Scored) -> Positions:
    counter = sample_of(problem.counter)
    if isinstance(counter, MemoryCounter) and rows.counted.all():
        return counter.rows(Scope((found.part,)))
    return np.flatnonzero(rows_of(node_of(found.rule), rows.dataset.table.frame))


def _diagnosis_of_all_rows(sample: Sampled, found: ConfirmedRule) -> Diagnose:
    answer = aggregate(sample.large, where=node_of(found.rule), steps=_SCORE_STEPS, is_bare=True)

    def diagnose(inside: float, gap: float) -> Diagnosis:
        rows = answer()
        analysis = ErrorAnalysis(rows.all_losses[0], rows.repeats)
        return analysis.diagnose(np.arange(len(rows.repeats)), inside, gap)

    return diagnose


def _finding(
    problem: SearchProblem,
    found: ConfirmedRule,
    diagnose: Diagnose,
    profiles: Callable[[], tuple[Profile, ...]],
    examples: Examples | None,
    larger: LargerValues | None,
) -> Finding:
    estimator, scale, level = problem.estimator, problem.estimator.scale, found.level
    tally, whole = found.evidence.inside, problem.everything
    inside, gap = estimator.mean(tally, level), estimator.gap(found.evidence, level, level)
    is_count = scale.is_binary and (scale.least, scale.span) == (0, 1) and not tally.is_weighted
    share_of_loss = None
    if scale.least >= 0:
        own = scale.loss(tally.mean) * tally.weight
        share_of_loss = own / (scale.loss(whole.mean) * whole.weight)
    return Finding(
        rule=found.rule,
        n=tally.rows,
        inside=inside,
        outside=estimator.mean(found.evidence.outside, level),
        gap=gap,
        p_adjusted=found.p_adjusted,
        source=found.credit.source,
        why=found.credit.why,
        overlapping_hypotheses=found.credit.overlapping,
        diagnosis=diagnose(inside.value, gap.value),
        within=found.within,
        also_described_as=found.also_described_as,
        errors=round(tally.loss) if is_count else None,
        share_of_loss=share_of_loss,
        caution=found.caution,
        profiles=profiles(),
        examples=examples,
        effective_n=tally.effective_rows if tally.is_weighted else None,
        share_of_weight=tally.weight / whole.weight if tally.is_weighted else None,
        larger_values=larger,
    )
