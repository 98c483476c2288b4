"""Give each hypothesis its verdict."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from weakspot.outcomes.metric_estimates import p_value
from weakspot.propose.hypotheses import Hypothesis
from weakspot.records.findings import Caveat, TestedHypothesis, Verdict
from weakspot.rules.learned import CENTRES_MARK
from weakspot.rules.rule import Rule
from weakspot.search.counting import Scope
from weakspot.search.hypotheses import BoundHypothesis
from weakspot.search.hypothesis_matching import covers_most_rows, names_only_text, terms_of
from weakspot.search.problem import SearchProblem
from weakspot.search.selection import Discovery, Selector
from weakspot.stats.contrast import Contrast
from weakspot.stats.power import rows_to_settle

OWN_LEVEL = 0.01
"""A rule says something of its own if it differs at this level once others are allowed for."""
_CAVEATS: dict[Caveat, str] = {
    "most_rows": "It covers most of the rows, so it does not say where the model is weak.",
    "restates": "It only repeats another result, using different columns.",
    "side_effect": "It differs only as a side effect of a defect in other rows or columns.",
}


class HypothesisTester:
    def __init__(self, problem: SearchProblem, *, quotes: bool = False) -> None:
        """`quotes` allows a verdict to show texts from the data."""
        self._problem, self._quotes = problem, quotes
        self._best: dict[tuple[int, ...], Discovery | None] = {}

    def verdicts(
        self, bound: Sequence[BoundHypothesis], selector: Selector
    ) -> list[TestedHypothesis]:
        """The selector must not have selected yet."""
        rules = sum(one.part is not None for one in bound)
        level = self._problem.options.alpha / max(rules, 1)
        bound = [self._with_quotes(one) for one in bound]
        return [
            _verdict(p, self._evidence(p, selector), self._problem, selector, level) for p in bound
        ]

    def reviewed(
        self,
        bound: Sequence[BoundHypothesis],
        tested: Sequence[TestedHypothesis],
        selector: Selector,
        discoveries: Sequence[Discovery],
    ) -> list[TestedHypothesis]:
        """A higher loss is no success for a rule that covers most rows or restates a finding."""
        reviewed = []
        for where, one in zip(bound, tested, strict=True):
            if one.verdict == "confirmed":
                found = self._evidence(where, selector)
                assert found is not None
                caveat = self._caveat(where, found, discoveries)
                if caveat and (own := self._finding_on(where, discoveries)):
                    found, caveat = own, None
                    one = _verdict(
                        where, found, self._problem, selector, self._problem.options.alpha
                    )
                one = with_caveat(one, where, caveat, self._problem)
            reviewed.append(one)
        return reviewed

    def _finding_on(
        self, bound: BoundHypothesis, discoveries: Sequence[Discovery]
    ) -> Discovery | None:
        """The search's first that uses only the hypothesis's columns and is not wide."""
        problem = self._problem
        terms = {problem.axes[at].term for at in bound.axes}
        for one in discoveries:
            if isinstance(one.part, tuple) and not covers_most_rows(
                one.contrast.inside.rows, problem
            ):
                if terms_of(one.part, problem.axes) <= terms:
                    return one
        return None

    def _caveat(
        self, bound: BoundHypothesis, found: Discovery, discoveries: Sequence[Discovery]
    ) -> Caveat | None:
        problem = self._problem
        if covers_most_rows(found.contrast.inside.rows, problem):
            return "most_rows"
        # A person's rule is listed as a finding even where others account for it.
        is_chosen = bound.part is None or bound.hypothesis.source != "user"
        if any(is_chosen and found.part == one.part for one in discoveries):
            return None
        if bound.part is not None and any(found.part in one.aliases for one in discoveries):
            return None
        terms = terms_of(found.part, problem.axes)
        others = tuple(
            d.part for d in discoveries if terms.isdisjoint(terms_of(d.part, problem.axes))
        )
        if not others:
            return None
        inside, whole = problem.counter.tallies([Scope((found.part,), others), Scope((), others)])
        is_apart = 0 < inside.rows < whole.rows
        if is_apart and Contrast(inside, whole - inside, problem.estimator.design).is_confirmed(
            OWN_LEVEL
        ):
            return None
        return "restates"

    def _with_quotes(self, bound: BoundHypothesis) -> BoundHypothesis:
        if not self._quotes or bound.similarity_rule is None or bound.reason:
            return bound
        return replace(bound, reason=bound.similarity_rule.shown())

    def _evidence(self, bound: BoundHypothesis, selector: Selector) -> Discovery | None:
        if bound.part is not None:
            return selector.judge(bound.part)
        if bound.axes and bound.axes not in self._best:
            self._best[bound.axes] = selector.best_on(bound.axes)
        return self._best.get(bound.axes)


def rows_needed(problem: SearchProblem, level: float) -> int | None:
    """About how many rows of a subgroup would tell a gap that matters from none."""
    distribution = problem.counter.distribution(Scope())
    clusters = problem.everything if problem.estimator.design == "clustered" else None
    return rows_to_settle(distribution, clusters, problem.gap_that_matters, level)


def with_caveat(
    tested: TestedHypothesis, bound: BoundHypothesis, caveat: Caveat | None, problem: SearchProblem
) -> TestedHypothesis:
    """For a hypothesis whose rule was shown to differ. A person's own rule stays confirmed."""
    hypothesis, reasons = bound.hypothesis, [tested.reason, caveat and _CAVEATS[caveat]]
    is_own_rule = bound.part is not None and hypothesis.source == "user"
    stands = caveat is None or (is_own_rule and caveat != "side_effect")
    if bound.part is None and hypothesis.why and hypothesis.source != "context" and not caveat:
        if names_only_text(bound, problem):
            stands = False
            reasons.append(
                "Any rule on words, length or topics would use this column, so this rule does not "
                "test the reason that was given. State the reason as a rule or a description."
            )
        else:
            reasons.append(
                "This shows that the columns matter. It does not test the reason that was given."
            )
    verdict = "confirmed" if stands else "inconclusive"
    reason = " ".join(filter(None, reasons)) or None
    return tested.model_copy(update={"verdict": verdict, "caveat": caveat, "reason": reason})


def not_cleared(tested: TestedHypothesis, reason: str) -> TestedHypothesis:
    reasons = " ".join(filter(None, (tested.reason, reason)))
    return tested.model_copy(update={"verdict": "inconclusive", "reason": reasons})


def undecided(
    bound: BoundHypothesis, problem: SearchProblem, level: float | None = None
) -> TestedHypothesis:
    """The hypothesis before any test."""
    hypothesis = bound.hypothesis
    stated = None if bound.rule is None else Rule(bound.rule)
    fields: dict[str, Any] = {
        "rule": stated,
        "why": hypothesis.why,
        "source": hypothesis.source,
        "statement": hypothesis.statement.partition(CENTRES_MARK)[0],
        "columns": hypothesis.columns if stated is None else stated.columns,
        "seen": hypothesis.seen,
        "n": bound.rows,
        "reason": bound.reason,
    }
    if not bound.is_testable:
        needed = rows_needed(problem, level or problem.options.alpha) if bound.lacks_data else None
        return TestedHypothesis(**fields, verdict="untestable", rows_needed=needed)
    return TestedHypothesis(**fields, verdict="inconclusive")


def _verdict(
    bound: BoundHypothesis,
    found: Discovery | None,
    problem: SearchProblem,
    selector: Selector,
    level: float,
) -> TestedHypothesis:
    untested = undecided(bound, problem, level)
    if not bound.is_testable:
        return untested
    if found is None:
        reason = "No subgroup defined by these columns has a higher loss than the other rows."
        return untested.model_copy(update={"reason": reason})

    rule, fields = Rule(selector.node(found.part)), dict(untested)
    if untested.rule is not None and rule != untested.rule:
        fields["reason"] = (
            "It was written after seeing the errors, so the closest rule in the search was tested "
            "instead."
        )
    own_level = problem.options.alpha * found.weight
    # A rule that the data chose needs the search's level for every bound.
    upper_level = own_level if bound.part is None else level
    gap = problem.estimator.gap(found.contrast, own_level, upper_level)
    verdict: Verdict = "inconclusive"
    if selector.is_confirmed(found):
        verdict = "confirmed"
    elif (
        bound.part is not None
        and gap.high < problem.gap_that_matters * problem.estimator.scale.span
    ):
        verdict = "refuted"
    fields.update(
        rule=rule,
        n=found.contrast.inside.rows,
        verdict=verdict,
        inside=problem.estimator.mean(found.contrast.inside, upper_level / 2),
        outside=problem.estimator.mean(found.contrast.outside, upper_level / 2),
        gap=gap,
        p_adjusted=p_value(found.log_p_adjusted),
        rows_needed=_more_rows(found, problem, own_level)
        if verdict == "inconclusive" and bound.part is not None
        else None,
    )
    return TestedHypothesis(**fields)


def _more_rows(found: Discovery, problem: SearchProblem, level: float) -> int | None:
    needed = rows_needed(problem, level)
    return needed if needed is not None and needed > found.contrast.inside.rows else None


def untested(hypothesis: Hypothesis, reason: str | None) -> TestedHypothesis:
    return TestedHypothesis(
        rule=None,
        why=hypothesis.why,
        source=hypothesis.source,
        verdict="untestable",
        statement=hypothesis.statement,
        reason=reason,
    )
