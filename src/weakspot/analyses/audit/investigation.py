"""From hypotheses to verdicts and findings."""

from dataclasses import dataclass

from weakspot.analyses.audit.budget import Placed, place_all, share_out
from weakspot.analyses.audit.study import Study
from weakspot.analyses.audit.verdicts import Judge
from weakspot.analyses.inquiry import Inquiry
from weakspot.context.brief import Brief
from weakspot.results.audit import TestedHypothesis
from weakspot.rules.rule import Rule
from weakspot.rules.weights import Weights
from weakspot.search.explorer import Explorer
from weakspot.search.selection import Discovery, Selector
from weakspot.stats.nulls import Null


@dataclass(frozen=True, kw_only=True)
class Investigation:
    brief: Brief
    weights: Weights
    selector: Selector
    placed: list[Placed]
    tested: list[TestedHypothesis]
    discoveries: list[Discovery]
    notes: list[str]


def investigate(
    study: Study, inquiry: Inquiry, null: Null, *, quotes: bool = False
) -> Investigation:
    """`quotes` allows a verdict to show texts from the data."""
    told = [name for name in study.columns if name not in study.media.columns]
    brief = inquiry.brief(study.dataset, told, study.options, study.census)
    placed = place_all(inquiry.propose(brief), study)
    budget = share_out(placed, study)
    explorer = Explorer(study.counter, budget.weights, null, study.demands)
    selector, judge = Selector(explorer, budget.named), Judge(study, quotes=quotes)
    tested = judge.verdicts(placed, selector)
    for _ in range(inquiry.rounds - 1):
        # Later hypotheses are marked as seen, so the weights stay as they were fixed above.
        if not (later := inquiry.refine(brief, tested)):
            break
        placed += place_all(later, study)
        selector = Selector(explorer, share_out(placed, study).named)
        tested = judge.verdicts(placed, selector)

    top = study.options.top
    discoveries = selector.select(top)
    if study.one_of_each:  # The weights do not reach a hypothesis's own rule.
        wanted = set(study.options.must_include)
        discoveries = [d for d in discoveries if wanted <= set(Rule(selector.node(d.part)).columns)]
    notes = list(explorer.notes)
    if selector.stopped_early:
        notes.append(f"There are more findings than the {top} shown; `top` sets how many.")
    return Investigation(
        brief=brief,
        weights=budget.weights,
        selector=selector,
        placed=placed,
        tested=tested,
        discoveries=discoveries,
        notes=notes,
    )
