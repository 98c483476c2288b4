"""Which columns moved, and what each move costs."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import Mask
from weakspot.io.table import Table
from weakspot.outcomes.metric_estimates import SMALLEST_P
from weakspot.outcomes.outcomes import ClassOutcomes, NumberOutcomes
from weakspot.records.base import Estimate
from weakspot.rules.grid import Axis, CategoryAxis, NumberAxis
from weakspot.rules.rule import Rule
from weakspot.search.binning import bin_columns
from weakspot.search.two_tables.stratified_means import Strata, cost_of_new_shares, stratum_means
from weakspot.search.two_tables.table_pair import TablePair
from weakspot.stats.influence import Linearised
from weakspot.stats.two_samples import TwoSamples, holm
from weakspot.verbs.shift.regions import new_levels
from weakspot.verbs.shift.result import Drift, Harm, Region

Role = Literal["feature", "prediction", "score", "label"]

_GROUPS = 10
_MOST_NEW_LEVELS = 10
_LEAST_OVERLAP = 0.02
_MOST_UNKNOWN_SHARE = 0.01


@dataclass(frozen=True)
class _Column:
    role: Role
    axis: Axis
    codes: NDArray[np.uint8]
    rows: Mask | None = None
    """The rows that it is known for; None for all."""


def find_drift(
    pair: TablePair, gap: Estimate | None, constant: Collection[str], uncovered: Sequence[Region]
) -> tuple[list[Drift], list[Drift]]:
    """The features that moved, and the outcomes. The chance of any false alarm is at most alpha.

    The reference says nothing of the effect of its `constant` columns, so they get no cost. A rule
    on one column that is shown to be `uncovered` shows that the column moved.
    """
    columns = [_Column("feature", *both) for both in zip(pair.axes, pair.codes, strict=True)]
    columns += _outcomes(pair)
    samples = [_samples(pair, column) for column in columns]
    adjusted = holm([_p_value(pair, *both) for both in zip(columns, samples, strict=True)])
    for region in uncovered:
        own = [
            at
            for at, c in enumerate(columns)
            if c.role == "feature" and region.rule.columns == (c.axis.term.column,)
        ]
        if own and adjusted[own].min() > pair.options.alpha:
            adjusted[max(own, key=lambda at: samples[at].distance)] = region.p_adjusted
    found: dict[tuple[str, Role], Drift] = {}
    for at in np.argsort(adjusted, kind="stable"):
        key = columns[at].axis.term.column, columns[at].role
        if adjusted[at] <= pair.options.alpha and key not in found:
            column, has_cost = columns[at], key[1] != "feature" or key[0] not in constant
            cost = _cost(pair, column, samples[at].groups[column.codes]) if has_cost else None
            verdict = _verdict(cost, gap, pair.matters)
            found[key] = _described(pair, column, samples[at], float(adjusted[at]), cost, verdict)
    # A cost that cannot be told may be the greatest of all.
    ranked = sorted(
        found.values(),
        key=lambda one: (
            one.column in constant,
            -(one.cost.value if one.cost else np.inf if one.verdict == "unclear" else 0.0),
            -one.distance,
        ),
    )
    return [d for d in ranked if d.role == "feature"], [d for d in ranked if d.role != "feature"]


def _outcomes(pair: TablePair) -> Iterator[_Column]:
    dataset, outcomes = pair.dataset, pair.scored.losses.outcomes
    found: list[tuple[Role, pl.Series]] = []
    label = dataset.label.name if dataset.label is not None else "label"
    prediction = dataset.prediction.name if dataset.prediction is not None else "prediction"
    if isinstance(outcomes, ClassOutcomes):
        names = pl.Series([*outcomes.classes.names, None], dtype=pl.String)
        found.append(("prediction", names.gather(outcomes.predicted).alias(prediction)))
        found.append(("label", names.gather(outcomes.truth).alias(label)))
        if len(dataset.scores) == 1:
            found.append(("score", dataset.scores[0].cast(pl.Float64)))
        elif outcomes.probabilities is not None:
            found.append(("score", pl.Series("confidence", outcomes.probabilities.max(axis=1))))
    elif isinstance(outcomes, NumberOutcomes):
        found.append(("prediction", pl.Series(prediction, outcomes.predicted)))
        found.append(("label", pl.Series(label, outcomes.truth)))
    for role, column in found:
        column = column.fill_nan(None) if column.dtype.is_float() else column
        # A label that has yet to arrive is no change; a prediction that went missing is one.
        rows = column.is_not_null().to_numpy() if role == "label" else None
        if rows is None or (rows & pair.is_target).any():
            binned = bin_columns(Table(column.to_frame()), [column.name])
            yield from (
                _Column(role, *b, rows) for b in zip(binned.axes, binned.codes, strict=True)
            )


def _samples(pair: TablePair, column: _Column) -> TwoSamples:
    """With weights, each sample is scaled to its effective size."""
    scored, counts = pair.scored, []
    for side in (~pair.is_target, pair.is_target):
        rows = side if column.rows is None else side & column.rows
        if scored.weights is None:
            counts.append(
                np.bincount(column.codes[rows], minlength=column.axis.size).astype(np.float64)
            )
        else:
            sums = np.bincount(column.codes[rows], scored.weights[rows], column.axis.size)
            counts.append(sums / sums.sum() * scored.effective_rows(rows))
    ordered = column.axis.known_bins if isinstance(column.axis, NumberAxis) else 0
    return TwoSamples(counts[0], counts[1], ordered, _GROUPS)


def _p_value(pair: TablePair, column: _Column, samples: TwoSamples) -> float:
    if pair.scored.clusters is None and pair.scored.weights is None:
        return samples.p_value()
    known = np.ones_like(pair.is_target) if column.rows is None else column.rows
    before, after = (
        pair.scored.weighed(known & side) for side in (~pair.is_target, pair.is_target)
    )
    signs = after / after.sum() - before / before.sum()

    def between_units(held: Mask) -> float:
        # About the pooled share: a table without such rows shows no spread of its own.
        inside = held[column.codes]
        pulls = signs * (inside - pair.scored.mean(inside, known).value)
        return Linearised(float(pulls.sum()), pulls).p_value(pair.scored.clusters)

    return samples.p_value(between_units)


def _described(
    pair: TablePair,
    column: _Column,
    samples: TwoSamples,
    p: float,
    cost: Estimate | None,
    verdict: Harm,
) -> Drift:
    axis, held = column.axis, samples.most_changed()
    before, after = samples.shares
    bins = sum(1 << int(at) for at in np.flatnonzero(held))
    is_plain_category = isinstance(axis, CategoryAxis) and not axis.term.calls
    if column.role == "feature":
        new = new_levels(pair, axis.term.column) if is_plain_category else []
    else:
        levels = axis.levels if isinstance(axis, CategoryAxis) else ()
        new = [level for level, share in zip(levels, before, strict=False) if not share]
    return Drift(
        column=axis.term.column,
        role=column.role,
        distance=samples.distance,
        change=str(Rule(axis.clause(bins))),
        reference_share=float(before[held].sum()),
        share=float(after[held].sum()),
        reference_missing=float(before[-1]) if axis.has_missing and column.rows is None else 0.0,
        missing=float(after[-1]) if axis.has_missing and column.rows is None else 0.0,
        new_levels=tuple(map(str, new[:_MOST_NEW_LEVELS])),
        p_adjusted=max(p, SMALLEST_P),
        cost=cost,
        verdict=verdict,
    )


def _cost(pair: TablePair, column: _Column, strata: Strata) -> Estimate | None:
    scored, (reference, target) = pair.scored, pair.measured
    is_mostly_labelled = scored.labelled[pair.is_target].mean() >= 0.5
    if target.any() and (is_mostly_labelled or column.role == "label"):
        # The gap, less the gap within strata. Both tables then tell which strata are harder.
        weights = scored.weighed(scored.counted)
        side = pair.is_target - stratum_means(pair.is_target, strata, weights)
        if weights @ side**2 < _LEAST_OVERLAP * min(
            weights[reference].sum(), weights[target].sum()
        ):
            return None
        loss = scored.values - stratum_means(scored.values, strata, weights)
        within = Linearised.ratio(weights * side * loss, weights * side * side)
        gap = scored.mean_loss(target) - scored.mean_loss(reference)
        # Whether a stratum that the reference lacks shares the rise of the others is unknown.
        seen = scored.mean((np.bincount(strata, reference) > 0)[strata], target)
        costs = [scored.estimate(gap - one) for one in (within, within * seen)]
        low, high = min(one.low for one in costs), max(one.high for one in costs)
        return Estimate(value=costs[0].value, low=low, high=high)
    is_unknown = np.bincount(strata, scored.labelled & ~pair.is_target) < 2
    if column.role == "label" or is_unknown[strata[pair.is_target]].mean() > _MOST_UNKNOWN_SHARE:
        return None
    return scored.estimate(cost_of_new_shares(pair, strata))


def _verdict(cost: Estimate | None, gap: Estimate | None, matters: float) -> Harm:
    if cost is not None and cost.low > 0 and cost.value >= matters / 4:
        return "harmful"
    bound = cost or gap
    return "harmless" if bound is not None and bound.high <= matters else "unclear"
