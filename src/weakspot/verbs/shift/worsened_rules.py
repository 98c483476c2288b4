"""Search for the rules in which like cases got worse.

A row's value is (is_target - its chance of being so) x (loss - the loss of its like). Its mean is 0
in every slice where only the mix changed, up to the product of the two models' errors.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from weakspot.arrays import Mask
from weakspot.outcomes.diagnosis import ErrorAnalysis
from weakspot.outcomes.metric_estimates import MeanEstimator
from weakspot.propose.sources import HypothesisSources
from weakspot.records.base import Estimate
from weakspot.records.findings import TestedHypothesis
from weakspot.rules.rule import Rule
from weakspot.search.hypotheses import bind_all
from weakspot.search.memory_counter import MemoryCounter
from weakspot.search.problem import SearchProblem
from weakspot.search.run import ConfirmedRule, search
from weakspot.search.two_tables.decomposition import LEAST_ROWS, Adjusted
from weakspot.stats.influence import Linearised
from weakspot.stats.nulls import AgainstZero
from weakspot.stats.scale import LossScale
from weakspot.verbs.shift.explanation import NEARLY_ALL
from weakspot.verbs.shift.result import ShiftFinding

_REFUTING_SHARE = 0.25


class RiseSearch:
    """Both tables must have rows that are alike."""

    def __init__(self, adjusted: Adjusted) -> None:
        self._pair, self._alike = adjusted.pair, adjusted.is_alike
        reference, target = map(self._pair.scored.weighed, self._pair.labelled)
        side, loss = adjusted.residuals(target.sum() / reference.sum())
        # A weighted mean is above 0 just if the plain mean of the weighted values is.
        weights = self._pair.scored.weighed(self._alike)
        self._products, self._squares = side * loss * weights, side * side * weights
        # A few rows whose value is 0 cost the search less than a copy of the table without them.
        self._searched = self._alike | (self._alike.mean() >= NEARLY_ALL)

    def run(
        self, sources: HypothesisSources, notes: list[str]
    ) -> tuple[list[ShiftFinding], list[TestedHypothesis]]:
        """The search's results are put in the unit of the loss."""
        problem, table = self._problem(), self._pair.dataset.table
        bound = bind_all(sources.propose(problem.brief(sources)), problem)
        found = search(problem, AgainstZero(problem.estimator.design), bound)
        notes += found.notes
        selected = ((one, one.rule.mask(table)) for one in found.rules)
        kept = [(one, rows) for one, rows in selected if self._is_reportable(rows)]
        # After a narrower rule, the search can only restate that the other rows got worse too.
        if any(one.within is None and not self._is_nearly_all(rows) for one, rows in kept):
            kept = [
                k for k in kept if k[0].credit.source != "search" or not self._is_nearly_all(k[1])
            ]
        rules = [finding.rule for finding, _ in kept]
        findings = [self._finding(*one, problem.estimator, rules) for one in kept]
        findings.sort(key=lambda one: one.is_widespread)
        named = [one.part is not None for one in bound]
        return findings, list(map(self._verdict, found.tested, named))

    def _problem(self) -> SearchProblem:
        pair, rows = self._pair, self._searched
        table, values = pair.dataset.table.where(rows), self._products[rows]
        clusters, scale = pair.scored.clusters, LossScale.symmetric(values)
        if clusters is not None:
            clusters = np.unique(clusters[rows], return_inverse=True)[1].astype(np.int32)
        codes = pair.codes if rows.all() else [codes[rows] for codes in pair.codes]
        counter = MemoryCounter(table.frame, codes, values, scale, clusters)
        most = pair.options.max_size
        if most is not None:  # It counts the target's rows, and the search those of both tables.
            most = round(most * rows.sum() / (rows & pair.measured[1]).sum())
        return SearchProblem(
            dataset=pair.dataset,
            options=replace(pair.options, min_gap=None, max_size=most),
            table=table,
            summaries=pair.summaries,
            axes=pair.axes,
            counter=counter,
            estimator=MeanEstimator.of(pair.scored.losses.metric, scale, clusters is not None),
        )

    def _is_nearly_all(self, rows: Mask) -> bool:
        return bool(rows[self._pair.measured[1]].mean() >= NEARLY_ALL)

    def _is_in_both(self, rows: Mask) -> bool:
        least = min(LEAST_ROWS, self._pair.options.min_size) / 2
        return all((rows & self._alike & side).sum() >= least for side in self._pair.measured)

    def _is_reportable(self, rows: Mask) -> bool:
        options = self._pair.options
        if (rows & self._pair.measured[1]).sum() > (options.max_size or len(rows)):
            return False
        return self._is_in_both(rows) and self._rise(rows).value >= (options.min_gap or 0)

    def _rise(self, rows: Mask) -> Linearised:
        return Linearised.ratio(
            self._products * rows, self._squares * rows * self._share_counted(rows)
        )

    def _share_counted(self, rows: Mask) -> float:
        """A rise among all labelled rows, over this share, is one in the metric's unit."""
        pair = self._pair
        return pair.scored.mean(pair.measured[1], rows & pair.labelled[1]).value

    def _as_rise(self, mean: Estimate, rows: Mask) -> Estimate:
        estimator = self._pair.scored.estimator
        unit = 1 / float(self._squares[rows & self._searched].mean()) / self._share_counted(rows)
        most = estimator.scale.span if estimator.metric.is_rate else np.inf
        return Estimate(**{part: min(max(value * unit, -most), most) for part, value in mean})

    def _finding(
        self, found: ConfirmedRule, rows: Mask, searched: MeanEstimator, kept: list[Rule]
    ) -> ShiftFinding:
        scored, (reference, target) = self._pair.scored, self._pair.measured
        level = found.level
        gap = self._as_rise(searched.gap(found.evidence, level, level), rows)
        inside, before = (scored.metric(rows & side, 2 * level) for side in (target, reference))
        assert inside is not None
        assert before is not None
        elsewhere = scored.estimate(self._rise(~rows)) if self._is_in_both(~rows) else None
        is_alike_elsewhere = (
            elsewhere is not None and elsewhere.low > 0 and gap.low < elsewhere.high
        )
        diagnosis = None
        if scored.losses.outcomes is not None:
            own = np.flatnonzero(rows & self._pair.is_target & scored.labelled)
            diagnosis = ErrorAnalysis(scored.losses).diagnose(own, inside.value, gap.value).summary
        return ShiftFinding(
            rule=found.rule,
            n=int((rows & target).sum()),
            n_reference=int((rows & reference).sum()),
            inside=inside,
            before=before,
            gap=gap,
            elsewhere=elsewhere,
            is_widespread=self._is_nearly_all(rows) or is_alike_elsewhere,
            p_adjusted=found.p_adjusted,
            source=found.credit.source,
            why=found.credit.why,
            diagnosis=diagnosis,
            within=found.within if found.within in kept else None,
            also_described_as=found.also_described_as,
        )

    def _verdict(self, tested: TestedHypothesis, names_a_rule: bool) -> TestedHypothesis:
        pair, (reference, target) = self._pair, self._pair.measured
        fields: dict[str, Any] = dict.fromkeys(("n", "inside", "outside", "gap", "rows_needed"))
        if tested.rule is None or tested.gap is None:
            if tested.verdict == "inconclusive":
                fields["reason"] = "No subgroup defined by these columns was shown to get worse."
            return tested.model_copy(update=fields)
        rows = tested.rule.mask(pair.dataset.table)
        fields["n"] = int((rows & target).sum())
        if not self._is_in_both(rows):
            reason = "One of the tables has too few rows that meet this rule."
            fields.update(verdict="untestable", reason=reason, p_adjusted=None)
            return tested.model_copy(update=fields)
        gap = self._as_rise(tested.gap, rows)
        inside, before = (pair.scored.metric(rows & side) for side in (target, reference))
        fields.update(inside=inside, outside=before, gap=gap)
        if tested.verdict != "confirmed":
            is_small = gap.high < (pair.options.min_gap or _REFUTING_SHARE * pair.usual_loss)
            fields["verdict"] = "refuted" if is_small and names_a_rule else "inconclusive"
        return tested.model_copy(update=fields)
