"""The one search: for the rules in which a column of values rejects a null."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from weakspot.outcomes.metric_estimates import p_value
from weakspot.records.findings import TestedHypothesis
from weakspot.rules.alpha_budget import AlphaBudget
from weakspot.rules.rule import Rule
from weakspot.search.candidates import Candidates
from weakspot.search.counting import Counter, Scope, Slice
from weakspot.search.discrete_bonferroni import LEAST_FACTOR
from weakspot.search.hypotheses import BoundHypothesis, share_out
from weakspot.search.hypothesis_matching import Credit, credit_for
from weakspot.search.large.counter import LargeCounter, sample_of
from weakspot.search.large.shortlist import Shortlist, for_the_sample
from weakspot.search.problem import SearchProblem
from weakspot.search.selection import Discovery, Selector
from weakspot.search.verdicts import HypothesisTester
from weakspot.search.weighted import candidate_search
from weakspot.stats.nulls import AgainstRest, Evidence, Null

MoreHypotheses: TypeAlias = Callable[[list[TestedHypothesis]], Sequence[BoundHypothesis]]
"""Given the verdicts so far, further hypotheses, which are marked as seen; or none, to stop."""


@dataclass(frozen=True, kw_only=True)
class ConfirmedRule:
    part: Slice
    rule: Rule
    evidence: Evidence
    level: float
    """Its test passed at this level, so bounds at it allow for the whole search."""
    p_adjusted: float
    within: Rule | None
    also_described_as: tuple[Rule, ...]
    caution: str | None
    credit: Credit


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    rules: list[ConfirmedRule]
    tested: list[TestedHypothesis]
    budget: AlphaBudget
    is_widespread: bool
    notes: list[str]


def search(
    problem: SearchProblem,
    null: Null,
    hypotheses: Sequence[BoundHypothesis] = (),
    *,
    more: MoreHypotheses = lambda _: (),
    quotes: bool = False,
    whole_competes: bool = False,
    also_screened: tuple[Counter, Null] | None = None,
) -> SearchResult:
    """With probability at least 1 - alpha, the null is false in every rule that it returns.

    The first hypotheses fix how alpha is shared. `quotes` lets a verdict show texts. If
    `whole_competes`, no rule is returned that holds less evidence than all the rows together.
    `also_screened` are other values of the same rows, whose best rules are tried too.
    """
    bound, tester = list(hypotheses), HypothesisTester(problem, quotes=quotes)

    searcher = _candidates(problem, null, bound, also_screened)
    while True:
        named = share_out(bound, problem).named
        selector = Selector(searcher, named, whole_competes=whole_competes)
        if not (later := more(tested := tester.verdicts(bound, selector))):
            break
        bound += later
    found = selector.select(top := problem.options.top)
    if problem.one_of_each:  # The budget does not reach a hypothesis's own rule.
        wanted = set(problem.options.required_columns)
        found = [one for one in found if wanted <= set(Rule(selector.node(one.part)).columns)]
    if isinstance(null, AgainstRest):
        tested = tester.reviewed(bound, tested, selector, found)
    cut_short = f"There are more findings than the {top} shown. Raise the top option to see more."
    return SearchResult(
        rules=[_described(one, problem, selector, bound) for one in found],
        tested=tested,
        budget=searcher.weights,
        is_widespread=selector.is_widespread,
        notes=[*searcher.notes, *[cut_short] * selector.stopped_early],
    )


def _candidates(
    problem: SearchProblem,
    null: Null,
    bound: Sequence[BoundHypothesis],
    also_screened: tuple[Counter, Null] | None,
) -> Candidates:
    shares, counter, constraints = share_out(bound, problem), problem.counter, problem.constraints
    budget, limits = shares.weights, constraints
    if isinstance(counter, LargeCounter):
        share = counter.sample.tallies([Scope()])[0].rows / problem.everything.rows
        limits = for_the_sample(constraints, share, problem.is_sample_uniform)
    searcher = candidate_search(sample_of(counter), budget, null, limits)
    if also_screened:
        second, lenient = sample_of(also_screened[0]), replace(limits, least_rows=1, least_gap=0.0)
        searcher.second = candidate_search(second, budget, also_screened[1], lenient)
    if not isinstance(counter, LargeCounter):
        if isinstance(null, AgainstRest):
            searcher.use_all_of_alpha()
        return searcher
    budget = budget.scaled(LEAST_FACTOR) if isinstance(null, AgainstRest) else budget
    on_axes, top = [one.axes for one in bound if one.axes], problem.options.top
    return Shortlist(searcher, counter, budget, constraints, shares.named, on_axes, top)


def _described(
    found: Discovery, problem: SearchProblem, selector: Selector, bound: Sequence[BoundHypothesis]
) -> ConfirmedRule:
    rule = Rule(selector.node(found.part))
    aliases = dict.fromkeys(Rule(selector.node(alias)) for alias in found.aliases)
    stated = list(dict.fromkeys(one.part for one in bound if one.part is not None))
    overlaps = problem.counter.tallies([Scope((found.part, p)) for p in stated]) if stated else []
    shared = {part: tally.rows for part, tally in zip(stated, overlaps, strict=True)}
    return ConfirmedRule(
        part=found.part,
        rule=rule,
        evidence=found.contrast,
        level=problem.options.alpha * found.weight,
        p_adjusted=p_value(found.log_p_adjusted),
        within=Rule(selector.node(found.parent.part)) if found.parent else None,
        also_described_as=tuple(alias for alias in aliases if alias != rule),
        caution=next((one.note for one in problem.leaks if one.column in rule.columns), None),
        credit=credit_for(bound, found.part, found.contrast.inside.rows, shared, problem),
    )
