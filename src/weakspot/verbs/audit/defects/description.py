"""Describe each confirmed defect for the report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri_exp

from weakspot.arrays import ClusterCodes, Floats, Mask
from weakspot.outcomes.calibration import Bias
from weakspot.outcomes.intervals import mean_of
from weakspot.outcomes.metric_estimates import p_value
from weakspot.records.base import Estimate, Examples
from weakspot.records.defects import CalibrationPoint, Defect, DefectPart
from weakspot.rules.grid import Bins, CategoryAxis, cell_rule
from weakspot.rules.rule import Rule
from weakspot.rules.tree import IsNull, Node, Not, any_of
from weakspot.search.counting import Slice
from weakspot.search.defects.confirmation import AllRows, Confirmed
from weakspot.search.defects.gain import gain_of, loss_of
from weakspot.search.defects.rows import DefectRows
from weakspot.search.hypotheses import BoundHypothesis
from weakspot.search.hypothesis_matching import credit_for
from weakspot.stats.mean import z_of
from weakspot.stats.residuals import Target
from weakspot.verbs.audit.examples import ExamplePicker

_MOST_POINTS = 6
_FEWEST_ROWS_A_POINT = 40
_MOST_ROWS_PLOTTED = 50_000
_PLOT_LEVEL = 0.025
_NEARLY_CERTAIN = 0.99
_FEWEST_ROWS_TO_SUSPECT = 100


@dataclass(frozen=True)
class DefectDescriber:
    rows: DefectRows
    picker: ExamplePicker | None
    """None for no examples."""

    def rule(self, part: Slice) -> Rule:
        return Rule(cell_rule(part, self.rows.problem.axes) if isinstance(part, tuple) else part)

    def defect(self, found: Confirmed, bound: Sequence[BoundHypothesis]) -> Defect:
        rows, inside, rule = self.rows, found.inside, self.rule(found.part)
        residuals = rows.residuals[found.target]
        bias = found.bias
        own, clusters = bias.target, None if rows.clusters is None else rows.clusters[inside]
        side = rows.mask((found.split,)) if found.split else None
        whole = found.all_rows or AllRows(bias, side, mean_outcome(own, clusters, found.level))
        counted, expected = whole.bias.target, whole.bias.target.mean(whole.bias.expected)
        observed = _tightened(whole.observed, found, expected)
        stated = (one.part for one in bound if one.part is not None)
        shared = {part: int(np.count_nonzero(inside & rows.mask(part))) for part in stated}
        excess = None if rows.has_several_classes or rows.peers else observed.value - expected
        credit = credit_for(bound, found.part, len(own.outcome), shared, rows.problem, excess)
        predicted = rows.peer_means[inside] if rows.peers else counted.prediction
        edges = _edges(own.prediction)
        return Defect(
            rule=rule,
            n=counted.size,
            kind="below_peers" if rows.peers else found.kind,
            for_class=own.name if rows.has_several_classes else None,
            predicted=counted.mean(predicted),
            observed=observed,
            expected=expected,
            gap=found.gap,
            gain=min(self._gain(found), 1.0),
            p_adjusted=p_value(found.log_p + math.log(rows.problem.options.alpha / found.level)),
            source=credit.source,
            why=credit.why,
            overlapping_hypotheses=credit.overlapping,
            follows=rows.problem.axes[found.split[0]].term.column if found.split else None,
            parts=self._parts(found, whole),
            calibration=_calibration(own, clusters, edges),
            calibration_elsewhere=self._elsewhere(residuals.target, inside, edges),
            caution=self._caution(rule, own, expected),
            examples=self._examples(found, bias, rule),
        )

    def _gain(self, found: Confirmed) -> float:
        residuals, inside = self.rows.residuals[found.target], found.inside
        if self.rows.peers is None:
            saved = found.saved or gain_of(residuals, residuals.from_curve(~inside), [inside], 0)
            return saved / self._loss
        losses = self.rows.whole.values[0][self.rows.order]
        if losses.min() < 0:
            return 0.0
        return found.gap * residuals.target.total(inside) / residuals.target.total(losses)

    @cached_property
    def _loss(self) -> float:
        several = self.rows.has_several_classes
        return sum(loss_of(one, of_its_class=several) for one in self.rows.residuals)

    def _parts(self, found: Confirmed, whole: AllRows) -> tuple[DefectPart, ...]:
        bias, own = whole.bias, whole.bias.target
        sides: list[tuple[Rule | None, Mask]]
        if found.split and whole.side is not None:
            side = whole.side[bias.inside]
            nodes = self._both_sides(*found.split)
            sides = [(Rule(node), rows) for node, rows in zip(nodes, (side, ~side), strict=True)]
        elif found.kind == "too_sure":
            ranks = bias.residuals.band_ranks[bias.residuals.bands[bias.inside]]
            sides = [(None, ranks < own.mean(ranks)), (None, ranks >= own.mean(ranks))]
        else:
            return ()
        return tuple(
            DefectPart(
                rule=rule,
                n=part.size,
                predicted=part.mean(part.prediction),
                observed=part.mean(part.outcome),
                expected=part.mean(bias.expected[rows]),
            )
            for rule, rows in sides
            for part in [own.take(rows)]
        )

    def _both_sides(self, position: int, bins: Bins) -> tuple[Node, Node]:
        axis = self.rows.problem.axes[position]
        clause, others = axis.clause(bins), axis.others(bins)
        if isinstance(axis, CategoryAxis) or axis.weight(others):
            return clause, axis.clause(others)
        return clause, any_of([Not(clause), *[IsNull(axis.term)] * axis.has_missing])

    def _elsewhere(
        self, target: Target, inside: Mask, edges: Floats
    ) -> tuple[CalibrationPoint, ...]:
        is_alike = (target.prediction >= edges[0]) & (target.prediction <= edges[-1])
        alike = np.flatnonzero(is_alike & ~inside)
        clusters = None if self.rows.clusters is None else self.rows.clusters[alike]
        return _calibration(target.take(alike), clusters, edges)

    def _caution(self, rule: Rule, own: Target, expected: float) -> str | None:
        leaking = (one for one in self.rows.problem.leaks if one.target == "label")
        if leak := next((one for one in leaking if one.column in rule.columns), None):
            return leak.note
        rate = own.mean(own.outcome)
        is_certain = own.is_event and not self.rows.peers and max(rate, 1 - rate) >= _NEARLY_CERTAIN
        if (
            is_certain
            and abs(rate - expected) > 0.2
            and len(own.outcome) >= _FEWEST_ROWS_TO_SUSPECT
        ):
            return (
                "Nearly all these rows have the same label. If a column in the rule is only known "
                "after the outcome, this is a leak and not a defect. Leave that column out with "
                "the ignore option."
            )
        return None

    def _examples(self, found: Confirmed, bias: Bias, rule: Rule) -> Examples | None:
        if self.picker is None:
            return None
        excess = bias.target.outcome - bias.target.prediction
        if not bias.target.is_in_unit:
            excess = bias.target.outcome - bias.expected
        whole, positions = self.rows.whole, self.rows.positions(found.inside)
        losses = np.zeros(len(whole.counted))
        losses[positions] = {"too_low": excess, "too_high": -excess}.get(found.kind, np.abs(excess))
        return self.picker.pick(whole, positions, rule.columns, losses)


def _tightened(observed: Estimate, found: Confirmed, expected: float) -> Estimate:
    """The test knows each row's prediction, so its bound is closer than that of a plain mean."""
    if found.kind == "too_sure":
        return observed
    share = min(z_of(found.level) / -float(ndtri_exp(found.log_p)), 1.0)
    bound = observed.value - share * (observed.value - expected)
    if found.kind == "too_low":
        return observed.model_copy(update={"low": max(observed.low, bound)})
    return observed.model_copy(update={"high": min(observed.high, bound)})


def _edges(predictions: Floats) -> Floats:
    points = min(max(len(predictions) // _FEWEST_ROWS_A_POINT, 2), _MOST_POINTS)
    return np.asarray(np.quantile(predictions, np.linspace(0, 1, points + 1), method="lower"))


def _calibration(
    target: Target, clusters: ClusterCodes, edges: Floats
) -> tuple[CalibrationPoint, ...]:
    if (step := len(target.outcome) // _MOST_ROWS_PLOTTED) > 1:
        rows = np.arange(0, len(target.outcome), step)
        target, clusters = target.take(rows), None if clusters is None else clusters[rows]
    places, points = np.unique(edges[1:-1]).searchsorted(target.prediction), []
    for place in np.flatnonzero(np.bincount(places)):
        rows = np.flatnonzero(places == place)
        own = None if clusters is None else clusters[rows]
        part = target.take(rows)
        observed, predicted = mean_outcome(part, own, _PLOT_LEVEL), part.mean(part.prediction)
        points.append(CalibrationPoint(n=len(rows), predicted=predicted, observed=observed))
    return tuple(points)


def mean_outcome(target: Target, clusters: ClusterCodes, level: float) -> Estimate:
    values = target.outcome > 0 if target.is_event else target.outcome
    return mean_of(values, clusters, level, is_an_amount=True, weights=target.weight)
