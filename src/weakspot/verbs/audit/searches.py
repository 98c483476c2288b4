"""Run the searches for defects and for findings, which share the hypotheses."""

from collections.abc import Sequence
from dataclasses import dataclass

from weakspot.compiled import side_by_side
from weakspot.propose.brief import Brief
from weakspot.propose.hypotheses import Hypothesis
from weakspot.propose.sources import HypothesisSources
from weakspot.records.findings import TestedHypothesis
from weakspot.search.defects.large import LargeDefectFinder
from weakspot.search.defects.rows import DefectRows
from weakspot.search.defects.search import DefectFinder
from weakspot.search.hypotheses import BoundHypothesis, bind_all, share_out
from weakspot.search.problem import SearchProblem
from weakspot.search.run import SearchResult, search
from weakspot.search.verdicts import undecided
from weakspot.stats.nulls import Null
from weakspot.verbs.audit.defects.verdicts import DefectHypothesisTester


@dataclass(frozen=True, kw_only=True)
class Searches:
    brief: Brief
    bound: list[BoundHypothesis]
    tested: list[TestedHypothesis]
    errors: SearchResult | None
    defects: DefectFinder | None
    bound_for_defects: list[BoundHypothesis]


def run_searches(
    problem: SearchProblem,
    sources: HypothesisSources,
    null: Null | None,
    defect_rows: DefectRows | None = None,
    *,
    quotes: bool = False,
) -> Searches:
    """Without a null, only defects are searched for. `quotes` lets a verdict show texts."""
    brief, bound, for_defects = (
        problem.brief(sources),
        list[BoundHypothesis](),
        list[BoundHypothesis](),
    )

    def bind(hypotheses: Sequence[Hypothesis]) -> list[BoundHypothesis]:
        bound.extend(new := bind_all(hypotheses, problem))
        for_defects.extend(bind_all(hypotheses, defect_rows.problem) if defect_rows else ())
        return new

    first, later_rounds = bind(sources.propose(brief)), iter(range(1, sources.options.rounds))
    finder = _finder(defect_rows, for_defects) if defect_rows else None
    tester = DefectHypothesisTester(finder) if finder else None

    def with_defects(tested: list[TestedHypothesis]) -> list[TestedHypothesis]:
        if finder:
            finder.settle()
        return tester.merged(for_defects, tested, is_alone=null is None) if tester else tested

    def more(tested: list[TestedHypothesis]) -> list[BoundHypothesis]:
        return bind(sources.refine(brief, with_defects(tested))) if next(later_rounds, 0) else []

    def search_errors() -> tuple[SearchResult | None, list[TestedHypothesis]]:
        if null is not None:
            found = search(problem, null, first, more=more, quotes=quotes)
            return found, found.tested
        while more(tested := [undecided(one, problem) for one in bound]):
            pass
        return None, tested

    # Much of the search for defects keeps to one core, so on many rows the two run together. It
    # goes first where later rounds need it, or where both share a pass over a large table.
    goes_first = sources.options.rounds > 1 or isinstance(finder, LargeDefectFinder)
    steps = 0 if goes_first else problem.everything.rows * len(problem.axes)
    errors, tested = (
        side_by_side(finder.run, search_errors, steps)[1] if finder else search_errors()
    )
    return Searches(
        brief=brief,
        bound=bound,
        tested=with_defects(tested),
        errors=errors,
        defects=finder,
        bound_for_defects=for_defects,
    )


def _finder(rows: DefectRows, bound: Sequence[BoundHypothesis]) -> DefectFinder:
    budget = share_out(bound, rows.problem)
    return LargeDefectFinder(rows, budget, rows.large) if rows.large else DefectFinder(rows, budget)
