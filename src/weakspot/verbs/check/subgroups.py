"""Bound the metric in every subgroup of a stated grid, all at once."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
from scipy.special import betainccinv, betaincinv

from weakspot.arrays import Floats, Mask
from weakspot.errors import OptionError
from weakspot.io.column_summary import ColumnSummary
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.evaluation import MetricEvaluator
from weakspot.outcomes.intervals import MeanInterval
from weakspot.outcomes.large.scores import Sampled
from weakspot.outcomes.leakage import Leak, find_leaks
from weakspot.outcomes.losses import Losses, Scored
from weakspot.outcomes.metric_estimates import MeanEstimator
from weakspot.outcomes.metrics import SEARCHABLE
from weakspot.records.base import Estimate
from weakspot.rules.rule import Rule
from weakspot.rules.terms import summaries_of, terms_of
from weakspot.rules.tree import Term
from weakspot.search.binning import axes_of, bin_columns
from weakspot.search.counting import Scope
from weakspot.search.memory_counter import MemoryCounter
from weakspot.search.weighted import memory_counter
from weakspot.stats.empirical_likelihood import mean_root
from weakspot.stats.mean import mean_interval, units_of, z_of
from weakspot.stats.scale import ZERO_OR_ONE, LossScale
from weakspot.stats.tally import Tally
from weakspot.stats.unseen_weight import unseen_weights
from weakspot.verbs.check.claims import Claim
from weakspot.verbs.check.claims_file import at_key
from weakspot.verbs.check.result import Part
from weakspot.verbs.check.sample import Sample
from weakspot.verbs.check.subgroup_grid import REMEDY, Grid, SubgroupRules
from weakspot.wording import joined

_DEFAULT_DEPTH = 2
_MOST_APPROXIMATE_BOUNDS = 100_000


@dataclass(frozen=True)
class Worst:
    estimate: Estimate | None
    """Of the worst subgroup's metric, whichever subgroup that is."""
    parts: tuple[Part, ...]
    units: int
    grid: str | None


def worst_subgroup(claim: Claim, sample: Sample, rows: Mask, level: float) -> Worst:
    evaluator = sample.evaluator(claim.metric)
    losses, interval = _mean_losses(evaluator)
    rows = rows & losses.counted
    leaks = [] if claim.features else find_leaks(sample.dataset, losses, sample.keys)
    features = _features(claim, sample.dataset, leaks)
    if not rows.any():
        return Worst(None, (), 0, None)
    table, values = sample.dataset.table.where(rows), losses.values[rows]
    binned = bin_columns(table, features)
    menu = SubgroupRules(binned.axes, claim.depth or _DEFAULT_DEPTH)
    grid = Grid(menu, menu.sums(binned.codes, values), len(values), claim, binned.notes)
    clusters = None if evaluator.clusters is None else evaluator.clusters[rows]
    weights = sample.dataset.weights_of(rows)
    if not len(grid.rows) or (interval.is_exact and clusters is None):
        return _exact_worst(claim, evaluator, grid, level)

    scale = LossScale(
        least := interval.seen[0], interval.seen[1] - least or 1.0, float(np.median(values)), False
    )
    estimator = MeanEstimator.of(losses.metric, scale, clusters is not None, weights is not None)
    counter = memory_counter(table.frame, binned.codes, values, scale, clusters, weights)
    level, sign = level / len(grid.rows), _sign(claim, evaluator)
    means = sign * grid.loss / grid.rows
    if weights is not None:
        loss, weight = (menu.sums(binned.codes, one)[1] for one in (weights * values, weights))
        means = sign * loss[grid.kept] / weight[grid.kept]
    deciders, units = _approximate_deciders(grid, means, counter, estimator, sign, level)
    chosen = [int(np.round(means, 10).argmax()), *deciders]
    tallies = {at: counter.tallies([Scope((grid.cell(at),))])[0] for at in chosen}
    return _worst(claim, grid, estimator, tallies, units, level)


def large_worst_subgroup(
    claim: Claim, sample: Sampled, evaluator: MetricEvaluator, level: float
) -> Worst:
    """Every subgroup is bounded, so no sample will do. All rows are fetched twice, in batches."""
    if evaluator.clusters is not None or not _mean_losses(evaluator)[1].is_exact:
        raise OptionError(
            'key "subgroup_size": the table has more rows than the search_rows option allows in '
            "memory. A claim about every subgroup then needs losses of 0 and 1, without clusters "
            'or weights. Name single subgroups with "where", or set the engine option to memory.'
        )
    dataset, large = sample.dataset, sample.large.large

    def batches() -> Iterator[Scored]:
        scored = map(sample.scored, large.batches(dataset.table.frame.columns))
        return (one for one in map(partial(_narrowed, claim), scored) if one.counted.any())

    leaks = [] if claim.features else find_leaks(dataset, sample.losses, sample.keys)
    terms = terms_of(dataset.table.frame.schema, _features(claim, dataset, leaks))
    huge = [term for term, one in summaries_of(dataset.table, terms).items() if one.is_huge]
    summaries, rows = dict[Term, ColumnSummary](), 0
    for batch in batches():
        own = summaries_of(batch.table, terms) | summaries_of(batch.table, huge, by_level=True)
        summaries = {t: summaries[t] + one if summaries else one for t, one in own.items()}
        rows += len(batch.values[0])
    if not rows:
        return Worst(None, (), 0, None)
    axes, notes = axes_of(terms, summaries)
    menu = SubgroupRules(axes, claim.depth or _DEFAULT_DEPTH)
    sums = reduce(np.add, map(menu.sums_of, batches()))
    return _exact_worst(claim, evaluator, Grid(menu, sums, rows, claim, notes), level)


def _narrowed(claim: Claim, batch: Scored) -> Scored:
    if claim.where is None:
        return batch
    inside, losses = Rule.parse(claim.where).mask(batch.dataset.table), batch.losses
    return Scored(batch.dataset, [replace(losses, values=np.where(inside, losses.values, np.nan))])


def _mean_losses(evaluator: MetricEvaluator) -> tuple[Losses, MeanInterval]:
    if evaluator.losses is None or not isinstance(evaluator.interval, MeanInterval):
        raise OptionError(
            f'key "metric": "{evaluator.name}" is not an average over rows, so it cannot be '
            f"tested in every subgroup. Use {joined(SEARCHABLE, 'or')}."
        )
    return evaluator.losses, evaluator.interval


def _features(claim: Claim, dataset: Dataset, leaks: Sequence[Leak]) -> list[str]:
    with at_key("features"):
        named = [dataset.table.column(name, "features").name for name in claim.features or ()]
    dropped = {one.column for one in leaks if one.is_dropped}
    return list(dict.fromkeys(named or (n for n in dataset.features if n not in dropped)))


def _sign(claim: Claim, evaluator: MetricEvaluator) -> int:
    return 1 if claim.is_floor == evaluator.measure.higher_is_better else -1


def _exact_worst(claim: Claim, evaluator: MetricEvaluator, grid: Grid, level: float) -> Worst:
    if not len(grid.rows):
        return Worst(None, (), 0, grid.description)
    level, wrong = level / len(grid.rows), np.rint(grid.loss)
    bad = wrong if _sign(claim, evaluator) > 0 else grid.rows - wrong
    chosen = [int(np.round(bad / grid.rows, 10).argmax()), *_exact_deciders(grid.rows, bad, level)]
    tallies = {at: Tally.of_errors(int(wrong[at]), int(grid.rows[at])) for at in chosen}
    estimator = MeanEstimator(_mean_losses(evaluator)[0].metric, ZERO_OR_ONE, "binary")
    return _worst(claim, grid, estimator, tallies, int(grid.rows.min()), level)


def _worst(
    claim: Claim,
    grid: Grid,
    estimator: MeanEstimator,
    tallies: dict[int, Tally],
    units: int,
    level: float,
) -> Worst:
    parts = tuple(
        Part(rule=grid.rule(at), n=tally.rows, inside=estimator.mean(tally, level))
        for at, tally in tallies.items()
    )
    pick = min if claim.is_floor else max
    ends = {e: pick(getattr(part.inside, e) for part in parts) for e in ("value", "low", "high")}
    return Worst(Estimate(**ends), parts, units, grid.description)


def _exact_deciders(rows: Floats, errors: Floats, level: float) -> list[int]:
    """The subgroups with the highest lower bound and the highest upper bound (Clopper-Pearson)."""
    correct = rows - errors
    lows = np.where(errors > 0, betaincinv(np.maximum(errors, 1), correct + 1, level), 0.0)
    highs = np.where(correct > 0, betainccinv(errors + 1, np.maximum(correct, 1), level), 1.0)
    return [int(lows.argmax()), int(highs.argmax())]


def _approximate_deciders(
    grid: Grid,
    means: Floats,
    counter: MemoryCounter,
    estimator: MeanEstimator,
    sign: int,
    level: float,
) -> tuple[list[int], int]:
    """The same two, and the fewest units. A bound is worked out only if it could be the highest."""
    if len(means) > _MOST_APPROXIMATE_BOUNDS:
        raise OptionError(
            f'key "depth": the claim covers {len(means):,} subgroups. With clusters, weights or '
            f"losses other than 0 and 1, at most {_MOST_APPROXIMATE_BOUNDS:,} can be tested. "
            f"{REMEDY}"
        )
    z, fewest = z_of(level), math.inf
    low = high = (-math.inf, 0)
    for at in np.argsort(-np.round(means, 10), kind="stable").tolist():
        [tally] = counter.tallies([Scope((grid.cell(at),))])
        units, unseen = units_of(tally, estimator.design), estimator.unseen(tally)
        fewest = min(fewest, units.counts.sum(), tally.effective_rows)
        least, most = sorted(sign * end for end in unseen)
        units = units if sign > 0 else units.mirrored()
        of_low, of_high = unseen_weights(tally, tally)[::sign]
        if math.isfinite(high[0]) and mean_root(units, least, low[0], of_low) < z:
            if mean_root(units.mirrored(), -most, -high[0], of_high) > z:
                continue
        ends = sorted(sign * end for end in mean_interval(tally, estimator.design, level, unseen))
        low, high = max(low, (ends[0], at)), max(high, (ends[1], at))
    return [low[1], high[1]], int(fewest)
