"""What the search for defects could not have found, and the bias that it leaves aside."""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from weakspot.arrays import Mask
from weakspot.outcomes.intervals import mean_of
from weakspot.records.base import Estimate
from weakspot.records.defects import DetectableDefect, SharedBias
from weakspot.report.numbers import number, percent
from weakspot.rules.rule import Rule
from weakspot.search.defects.confirmation import Confirmed, Confirmer
from weakspot.search.defects.rows import DefectRows
from weakspot.search.defects.search import DefectFinder
from weakspot.search.defects.significance import (
    residual_contrast,
    scale_of,
    tallies_of,
)
from weakspot.search.intracluster_correlation import ClusterBins
from weakspot.search.problem import typical_rules
from weakspot.stats.mean import design_of
from weakspot.stats.power import detectable_gap
from weakspot.stats.residuals import Residuals
from weakspot.stats.tally import Tally
from weakspot.verbs.audit.defects.description import DefectDescriber
from weakspot.wording import UNDERCONFIDENT, counted, listed

_SHARED_BIAS_LEVEL = 0.0005
_LEAST_SHARED_BIAS = {"all": 0.05, "lowest": 0.1, "highest": 0.1}
"""As a share of the mean absolute error."""
_MERGED_STRATA = 4
_END_SHARE = 0.2
_FIXED_BY_THE_PREDICTION = 0.1
"""The share of a column's variety that is left among rows with like predictions."""


def detectable_defects(confirmer: Confirmer, all_rows: int) -> tuple[DetectableDefect, ...]:
    """For a subgroup whose predictions are like the others'; of several classes, the commonest."""
    rows, residuals = confirmer.rows, confirmer.rows.residuals[0]
    scale, everywhere = scale_of(residuals.values), np.ones(len(rows.order), np.bool_)
    [whole] = tallies_of(residuals.values, scale, rows.clusters, everywhere)
    if rows.clusters is None:  # So rough a figure needs only wide strata, which are quicker.
        whole = Tally(
            np.add.reduceat(whole.counts, np.arange(0, len(whole.counts), _MERGED_STRATA))
        )
    unit = scale.span * float(residuals.sizes @ residuals.band_spreads) / len(rows.order)
    detectable = []
    for share, _, _, weight in typical_rules(rows.problem, confirmer.weights):
        level = confirmer.alpha * weight * confirmer.shares["too_low"]
        gaps = (
            detectable_gap(
                tally, design_of(rows.clusters is not None), share, level, residual_contrast
            )
            if level
            else None
            for tally in (whole, whole.mirrored())
        )
        too_low, too_high = (gap and max(gap * unit, confirmer.least_gap) for gap in gaps)
        n = round(share * all_rows)
        detectable.append(DetectableDefect(share=share, n=n, too_low=too_low, too_high=too_high))
    return tuple(detectable)


def shared_bias(finder: DefectFinder) -> SharedBias | None:
    """The clearest one of all rows outside the defects; or else of those at one end."""
    rows, apart = finder.rows, [one.inside for one in finder.found]
    apart += [] if finder.incomparable is None else [rows.mask(finder.incomparable)]
    outside = ~np.any([np.zeros(len(rows.order), np.bool_), *apart], axis=0)
    if not rows.residuals[0].target.is_in_unit or not outside.any():
        return None
    level = _SHARED_BIAS_LEVEL / len(rows.residuals)
    ends: list[list[Literal["all", "lowest", "highest"]]] = [["all"], ["lowest", "highest"]]
    for tried in ends:
        biases = [
            bias
            for residuals in rows.residuals
            for among in tried
            if (bias := _bias_among(rows, residuals, outside, among, level))
            and abs(bias.observed.value - bias.predicted) > finder.confirmer.least_gap
        ]
        if biases:
            return max(biases, key=lambda one: abs(one.observed.value - one.predicted))
    return None


def _bias_among(
    rows: DefectRows,
    residuals: Residuals,
    outside: Mask,
    among: Literal["all", "lowest", "highest"],
    level: float,
) -> SharedBias | None:
    sizes = residuals.weighting.totals if residuals.weighting else residuals.sizes
    shares = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    is_taken = {
        "all": shares > 0,
        "lowest": shares < _END_SHARE,
        "highest": shares > 1 - _END_SHARE,
    }
    chosen = outside & is_taken[among][residuals.bands]
    if not chosen.any():
        return None
    own = residuals.target.take(chosen)
    errors = own.outcome - own.prediction
    noise = float(np.linalg.norm(own.weighted(errors))) / residuals.target.total(chosen)
    if abs(own.bias) <= max(_LEAST_SHARED_BIAS[among] * own.mean(np.abs(errors)), 2 * noise):
        return None
    clusters = None if rows.clusters is None else rows.clusters[chosen]
    predicted = own.mean(own.prediction)
    if own.is_event:  # Rare events that happen to be absent would leave the errors no spread.
        observed = mean_of(own.outcome > 0, clusters, level, weights=own.weight)
    else:
        bias = mean_of(errors, clusters, level, weights=own.weight)
        observed = Estimate(**{end: predicted + one for end, one in bias})
    if observed.low <= predicted <= observed.high:
        return None
    for_class = own.name if rows.has_several_classes else None
    return SharedBias(among=among, for_class=for_class, predicted=predicted, observed=observed)


def timid_groups(finder: DefectFinder) -> Iterator[str]:
    """A warning for each, unless a defect is stronger."""
    strongest = max((one.score for one in finder.found), default=-math.inf)
    for mirror in finder.mirrors:
        rule = _other_side(mirror, finder.rows)
        yield (
            f"{'Warning: where' if mirror.score > strongest else 'Where'} {rule}, {UNDERCONFIDENT} "
            "the outcomes rise more steeply with its predictions than they do elsewhere. "
            "Recalibrate those rows separately."
        )


def _other_side(mirror: Confirmed, rows: DefectRows) -> Rule:
    assert isinstance(mirror.part, tuple)
    [(position, bins)], axes = mirror.part, rows.problem.axes
    return Rule(axes[position].clause(axes[position].others(bins)))


def also_off(finder: DefectFinder) -> tuple[Rule, ...]:
    timid = tuple(_other_side(one, finder.rows) for one in finder.mirrors)
    if finder.incomparable is None:
        return timid
    return (DefectDescriber(finder.rows, None).rule(finder.incomparable), *timid)


def incomparable_rule(finder: DefectFinder) -> list[str]:
    if finder.incomparable is None:
        return []
    rule = DefectDescriber(finder.rows, None).rule(finder.incomparable)
    own = finder.rows.residuals[0].target.take(finder.rows.mask(finder.incomparable))
    predicted, observed = (
        (percent if own.is_event else number)(own.mean(one))
        for one in (own.prediction, own.outcome)
    )
    return [
        f"Warning: where {rule}, predictions average {predicted} but outcomes average {observed}, "
        f"in {counted(len(own.outcome), 'row')}. No other rows have similar predictions to compare "
        "them with, so this cannot be tested as a defect. Look at these rows first."
    ]


def incomparable_columns(rows: DefectRows) -> list[str]:
    """A warning on the columns in which rows with like predictions are all alike."""
    residuals, axes = rows.residuals[0], rows.problem.axes
    step = max(len(rows.order) // 10_000, 1)
    bands, codes = residuals.bands[::step].astype(np.int32), list(rows.codes[:, ::step])
    taken = np.ones(len(bands), np.bool_)
    in_bands = ClusterBins.of(bands, len(residuals.sizes), codes, taken).cohesion()
    in_all = ClusterBins.of(np.zeros_like(bands), 1, codes, taken).cohesion()
    fixed = np.flatnonzero(1 - in_bands < _FIXED_BY_THE_PREDICTION * (1 - in_all))
    if not (columns := list(dict.fromkeys(axes[at].term.column for at in fixed))):
        return []
    alike = "equally hard items" if rows.peers else "rows with similar predictions"
    return [
        f"Warning: {alike} hardly differ in {listed(columns)}. That leaves little to compare, so "
        "a defect that depends only on such a column could be missed."
    ]
