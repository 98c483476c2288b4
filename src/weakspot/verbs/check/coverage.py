"""Whether the rows stand for a target population, column by column."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.stats import chi2_contingency

from weakspot.arrays import Floats, Mask, Positions
from weakspot.errors import DataError
from weakspot.io.table import Table, kind_of
from weakspot.outcomes.weights import checked_weights, effective_size
from weakspot.report.numbers import share_of
from weakspot.rules.grid import Axis, NumberAxis, members
from weakspot.rules.rule import Rule, node_of, rows_of
from weakspot.search.binning import bin_columns
from weakspot.search.resolutions import coarse_view
from weakspot.verbs.check.evaluation import ClaimEvaluation
from weakspot.verbs.check.purposes import Measured
from weakspot.wording import counted, joined, listed

_THIN = 10
"""A band is not covered if its share of the target is this many times its share of the data."""
_MOST_UNCOVERED = 0.05
_LEAST_SHIFT = 0.05
_CHANCE = 0.001
_MOST_COLUMNS_REWEIGHTED = 5


@dataclass(frozen=True)
class _Column:
    """One column's bands, in the data and in the target."""

    axis: Axis
    bands: tuple[int, ...]
    ours: Positions
    theirs: Positions
    weights: tuple[Floats, Floats]
    """Of each side's rows. They add up to its effective size."""

    @property
    def counts(self) -> Floats:
        sides = zip((self.ours, self.theirs), self.weights, strict=True)
        return np.array([np.bincount(*side, len(self.bands)) for side in sides])

    @property
    def shares(self) -> Floats:
        return np.asarray(self.counts / self.counts.sum(axis=1, keepdims=True))

    @property
    def shift(self) -> float:
        """The share of rows that would have to move; 0 where chance explains it."""
        counts = self.counts[:, self.counts.any(axis=0)]
        if chi2_contingency(counts).pvalue > _CHANCE:
            return 0.0
        return float(np.abs(np.diff(self.shares, axis=0)).sum() / 2)

    @property
    def is_thin(self) -> Mask:
        return np.asarray(self.shares[1] > _THIN * self.shares[0])


def coverage(evaluation: ClaimEvaluation) -> Measured | None:
    if evaluation.claim.target is None:
        return None
    target = evaluation.sample.other_table(evaluation.claim.target)
    theirs, rows = target.frame, evaluation.rows & evaluation.evaluator.counted
    where = None if evaluation.claim.where is None else Rule.parse(evaluation.claim.where)
    if where is not None:
        theirs = theirs.filter(rows_of(node_of(where), theirs))
    if not rows.any() or theirs.is_empty():
        return Measured("open", f"The claim selects no rows in the data or in {target.name}.")
    columns = list(_columns(evaluation, theirs, target.name))
    if not columns:
        return Measured("open", f"No column shared with {target.name} has values to compare.")

    is_thin = np.any([one.is_thin[one.theirs] for one in columns], axis=0)
    uncovered = float(np.average(is_thin, weights=columns[0].weights[1]))
    if uncovered > _MOST_UNCOVERED:
        thin = [
            (one.shares[1, at], str(Rule(one.axis.clause(one.bands[at]))))
            for one in columns
            for at in np.flatnonzero(one.is_thin)
        ]
        largest = "; where ".join(rule for _, rule in sorted(thin, reverse=True)[:3])
        return Measured(
            "failed",
            f"{share_of(uncovered)} of the rows of {target.name} are cases that are rare or absent "
            f"in the data, mainly where {largest}.",
        )
    shifted = sorted((one for one in columns if one.shift > _LEAST_SHIFT), key=lambda c: -c.shift)
    tried = shifted[:_MOST_COLUMNS_REWEIGHTED]
    for one in tried:
        mixed = evaluation.again(_in_the_targets_mix(evaluation, one))
        if mixed.verdict(evaluation.claim) != "supported":
            return Measured(
                "failed",
                f"{target.name} has a different mix of {one.axis.term.column!r}. On "
                f"{counted(mixed.n, 'row')} sampled from the data to match that mix, "
                f"{evaluation.shown(mixed.tested)}, which does not support the claim.",
            )
    detail = (
        f"The data has similar cases for {share_of(1 - uncovered)} of the rows of {target.name}, "
        "judged column by column."
    )
    if tried:
        names = joined(repr(one.axis.term.column) for one in tried)
        detail += f" The claim also holds on rows sampled to match its mix of {names}."
    return Measured("met", detail)


def _columns(evaluation: ClaimEvaluation, theirs: pl.DataFrame, name: str) -> Iterator[_Column]:
    ours = evaluation.sample.frame.filter(evaluation.rows)
    shared = [one for one in evaluation.sample.dataset.features if one in theirs.columns]
    if not shared:
        raise DataError(
            f"{name} has none of the data's features, so the two cannot be compared. Its columns "
            f"are {listed(theirs.columns, 20)}. Give the features the same names in both."
        )
    # Dates are left out: a target that lies in the future is never covered by them.
    shared = [one for one in shared if kind_of(ours[one].dtype) not in ("date", "other")]
    for column in shared:
        kinds = {kind_of(one[column].dtype) for one in (ours, theirs) if one[column].count()}
        if len(kinds) > 1 and kinds != {"number", "flag"}:
            raise DataError(
                f"The column {column!r} has a different type in {name} than in the data. Give it "
                "the same type in both, or leave it out with the ignore option."
            )
    if not shared:
        return
    both = pl.concat([ours.select(shared), theirs.select(shared)], how="vertical_relaxed")
    binned, weights = bin_columns(Table(both), shared), _weights(evaluation, theirs, name)
    for axis, codes in zip(binned.axes, binned.codes, strict=True):
        bands = tuple(1 << at for at in range(axis.size))
        if isinstance(axis, NumberAxis):
            bands = coarse_view(0, axis).groups
        band_of = np.zeros(axis.size, np.intp)
        for at, bins in enumerate(bands):
            band_of[members(bins)] = at
        first, second = band_of[codes[: ours.height]], band_of[codes[ours.height :]]
        yield _Column(axis, bands, first, second, weights)


def _weights(evaluation: ClaimEvaluation, theirs: pl.DataFrame, name: str) -> tuple[Floats, Floats]:
    """The target is weighted if it has the data's column of weights."""
    ours, others = np.ones(np.count_nonzero(evaluation.rows)), np.ones(theirs.height)
    if (weight := evaluation.sample.dataset.weight) is not None:
        ours = weight.to_numpy()[evaluation.rows]
        if weight.name in theirs.columns:
            others = checked_weights(theirs[weight.name], name).to_numpy()
    return ours * effective_size(ours) / ours.sum(), others * effective_size(others) / others.sum()


def _in_the_targets_mix(evaluation: ClaimEvaluation, column: _Column) -> Mask:
    """Rejection sampling. Unlike weights, it leaves a plain sample, so every bound still holds."""
    ours, theirs = column.shares
    ratios = np.minimum(theirs / np.maximum(ours, 1e-12), _THIN) * (ours > 0)
    # Bands too small to matter must not thin out all the others.
    order = np.argsort(-ratios, kind="stable")
    top = ratios[order][np.searchsorted(np.cumsum(theirs[order]), 0.01)]
    kept = np.zeros(len(evaluation.rows), np.bool_)
    kept[evaluation.rows] = evaluation.sample.luck[evaluation.rows] * top < ratios[column.ours]
    return kept
