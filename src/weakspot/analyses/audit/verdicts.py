"""Give each hypothesis its verdict."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from weakspot.analyses.audit.budget import Placed
from weakspot.analyses.audit.study import Study
from weakspot.analyses.evidence import p_value
from weakspot.results.audit import TestedHypothesis, Verdict
from weakspot.rules.learned import CENTRES_MARK
from weakspot.rules.rule import Rule
from weakspot.search.counting import Scope
from weakspot.search.selection import Discovery, Selector
from weakspot.stats.power import rows_to_settle


class Judge:
    def __init__(self, study: Study, *, quotes: bool = False) -> None:
        """`quotes` allows a verdict to show texts from the data."""
        self._study, self._quotes = study, quotes
        self._best: dict[tuple[int, ...], Discovery | None] = {}

    def verdicts(self, placed: Sequence[Placed], selector: Selector) -> list[TestedHypothesis]:
        """The selector must not have selected yet."""
        rules = sum(one.part is not None for one in placed)
        level = self._study.options.alpha / max(rules, 1)
        placed = [self._with_quotes(one) for one in placed]
        return [
            _verdict(p, self._evidence(p, selector), self._study, selector, level) for p in placed
        ]

    def _with_quotes(self, placed: Placed) -> Placed:
        if not self._quotes or placed.likeness is None or placed.reason:
            return placed
        return replace(placed, reason=placed.likeness.shown())

    def _evidence(self, placed: Placed, selector: Selector) -> Discovery | None:
        if placed.part is not None:
            return selector.judge(placed.part)
        if placed.axes and placed.axes not in self._best:
            self._best[placed.axes] = selector.best_on(placed.axes)
        return self._best.get(placed.axes)


def rows_needed(study: Study, level: float) -> int | None:
    """About how many rows of a subgroup would tell a gap that matters from none."""
    distribution = study.counter.distribution(Scope())
    clusters = study.everything if study.gauge.design == "clustered" else None
    return rows_to_settle(distribution, clusters, study.gap_that_matters, level)


def _verdict(
    placed: Placed, found: Discovery | None, study: Study, selector: Selector, level: float
) -> TestedHypothesis:
    hypothesis = placed.hypothesis
    stated = None if placed.rule is None else Rule(placed.rule)
    fields: dict[str, Any] = {
        "rule": stated,
        "why": hypothesis.why,
        "source": hypothesis.source,
        "statement": hypothesis.statement.partition(CENTRES_MARK)[0],
        "columns": hypothesis.columns if stated is None else stated.columns,
        "seen": hypothesis.seen,
        "n": placed.rows,
        "reason": placed.reason,
    }
    if not placed.is_testable:
        needed = rows_needed(study, level) if placed.lacks_data else None
        return TestedHypothesis(**fields, verdict="untestable", rows_needed=needed)
    if found is None:
        fields["reason"] = "No rule on these columns has a higher loss than the other rows."
        return TestedHypothesis(**fields, verdict="inconclusive")

    rule = Rule(selector.node(found.part))
    if stated is not None and rule != stated:
        fields["reason"] = "Moved to the nearest rule of the search, as it was made after a look."
    own_level = study.options.alpha * found.weight
    # A rule that the data chose needs the search's level for every bound.
    upper_level = own_level if placed.part is None else level
    gap = study.gauge.gap(found.contrast, own_level, upper_level)
    verdict: Verdict = "inconclusive"
    if selector.is_confirmed(found):
        verdict = "confirmed"
    elif placed.part is not None and gap.high < study.gap_that_matters * study.gauge.scale.span:
        verdict = "refuted"
    fields.update(rule=rule, n=found.contrast.inside.rows)
    return TestedHypothesis(
        **fields,
        verdict=verdict,
        inside=study.gauge.mean(found.contrast.inside, upper_level / 2),
        outside=study.gauge.mean(found.contrast.outside, upper_level / 2),
        gap=gap,
        p_adjusted=p_value(found.log_p_adjusted),
        rows_needed=_more_rows(found, study, own_level)
        if verdict == "inconclusive" and placed.part is not None
        else None,
    )


def _more_rows(found: Discovery, study: Study, level: float) -> int | None:
    needed = rows_needed(study, level)
    return needed if needed is not None and needed > found.contrast.inside.rows else None
