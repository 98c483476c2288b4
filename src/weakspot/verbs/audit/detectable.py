"""What an audit could not have seen."""

from collections.abc import Callable, Sequence

import numpy as np

from weakspot.records.findings import Detectable, TestedHypothesis
from weakspot.rules.alpha_budget import AlphaBudget
from weakspot.rules.grid import CategoryAxis
from weakspot.rules.sql import to_sql
from weakspot.rules.tree import In, IsNull, Not
from weakspot.search.counting import Scope
from weakspot.search.hypotheses import BoundHypothesis
from weakspot.search.large.band_means import Bands
from weakspot.search.large.counter import LargeCounter, sample_of
from weakspot.search.large.shortlist import SAMPLE_ALPHA
from weakspot.search.problem import SearchProblem, typical_rules
from weakspot.search.verdicts import rows_needed
from weakspot.stats.power import detectable_gap
from weakspot.stats.tally import Tally
from weakspot.verbs.audit.result import Unknown
from weakspot.wording import counted, shortened

_MOST_LEVELS_NAMED = 4
_FEWEST_SAMPLED = 20


def detectable_failures(problem: SearchProblem, weights: AlphaBudget) -> tuple[Detectable, ...]:
    failures = []
    for share, rows, columns, weight in typical_rules(problem, weights):
        level = problem.options.alpha * weight
        gap = (
            detectable_gap(problem.everything, problem.estimator.design, share, level)
            if level
            else None
        )
        if gap is not None and isinstance(problem.counter, LargeCounter):
            gap = _if_shortlisted(gap, problem, share, weight)
        scaled = None if gap is None else gap * problem.estimator.scale.span
        failures.append(Detectable(share=share, n=rows, columns=columns, gap=scaled))
    return tuple(failures)


def _if_shortlisted(
    gap: float, problem: SearchProblem, share: float, weight: float
) -> float | None:
    """A rule must also stand out in the sample. One with more errors only does better than this."""
    assert problem.counters is not None
    assert problem.counters.large is not None
    design, sample = problem.estimator.design, problem.counters.large.scores.large
    if design == "clustered" and problem.is_sample_uniform:
        [sampled] = sample_of(problem.counter).tallies([Scope()])
    else:
        whole = problem.counter.distribution(Scope())
        design = design if design != "clustered" else "continuous"
        sampled = _thinned(whole, sample.share)
    own = detectable_gap(sampled, design, share, min(SAMPLE_ALPHA * weight, 0.4))
    return None if own is None else max(gap, own)


def _thinned(tally: Tally, share: float) -> Tally:
    rows = tally.counts[:, :1]
    return Tally(
        np.rint(tally.counts * np.rint(rows * share) / np.maximum(rows, 1)).astype(np.int64)
    )


def unknown_contexts(
    bound: Sequence[BoundHypothesis], tested: Sequence[TestedHypothesis]
) -> tuple[Unknown, ...]:
    """The hypotheses that the data lacks."""
    return tuple(
        Unknown(
            context=shortened(one.statement or one.why or "", 200),
            n=one.n or 0,
            rows_needed=one.rows_needed,
        )
        for where, one in zip(bound, tested, strict=True)
        if where.lacks_data
    )


def rare_levels(problem: SearchProblem) -> Callable[[], tuple[Unknown, ...]]:
    """Those with too few rows to be judged or, in a large table, to be seen in the sample."""
    asked: list[Callable[[], list[Unknown]]] = []
    needed = rows_needed(problem, problem.options.alpha)
    for axis in problem.axes:
        if not isinstance(axis, CategoryAxis) or axis.term.calls:
            continue
        summary = problem.summaries[axis.term]
        rows = summary.by_size()[1][: len(axis.levels)]
        least = (
            _FEWEST_SAMPLED
            if isinstance(problem.counter, LargeCounter)
            else problem.options.min_size
        )
        rare, pooled = np.flatnonzero(rows < least).tolist(), summary.distinct - len(axis.levels)
        if isinstance(problem.counter, LargeCounter):
            if rare or pooled:
                asked.append(_too_rare_for_the_sample(problem.counter, axis, rare))
        elif rare and not pooled and len(rare) <= _MOST_LEVELS_NAMED:
            levels = [
                Unknown(context=to_sql(axis.clause(1 << at)), n=int(rows[at]), rows_needed=needed)
                for at in rare
            ]
            asked.append(levels.copy)
        elif rare or pooled:
            categories = counted(len(rare) + pooled, "rare category", "rare categories")
            context = f"{categories} of {axis.term.column}"
            total = summary.known - int(rows.sum() - rows[rare].sum())
            asked.append([Unknown(context=context, n=total)].copy)
    return lambda: tuple(one for answer in asked for one in answer())


def _too_rare_for_the_sample(
    counter: LargeCounter, axis: CategoryAxis, rare: Sequence[int]
) -> Callable[[], list[Unknown]]:
    common = tuple(level for at, level in enumerate(axis.levels) if at not in rare)
    rule = Not(In(axis.term, common)) if common else Not(IsNull(axis.term))
    [answer] = counter.values.means([Bands([rule])], 2, counter.scale)
    context = f"categories of {axis.term.column} that are rare in the sample"
    return lambda: [Unknown(context=context, n=rows) for rows, _ in answer()]
