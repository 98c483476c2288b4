"""Two models' losses on the same rows, and the estimates that a comparison reports."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from weakspot.analyses.audit.intake import losses_of
from weakspot.analyses.compare.baseline import as_baseline, baseline_notes, metric_for
from weakspot.analyses.compare.paired import Differences, tally_of
from weakspot.analyses.evidence import Gauge, cluster_codes
from weakspot.analyses.options import SearchOptions
from weakspot.errors import DataError, OptionError
from weakspot.metrics.losses import Losses
from weakspot.metrics.registry import Metric
from weakspot.results.audit import Detectable
from weakspot.results.base import Estimate
from weakspot.rules.weights import Weights
from weakspot.search.scale import LossScale
from weakspot.stats.contrast import Design
from weakspot.stats.power import POWER, design_effect
from weakspot.tables.roles import Column, Dataset, Roles
from weakspot.wording import counted

_SIZES = ((0.1, 1), (0.05, 2), (0.01, 2))
"""Shares of the rows, each with the number of columns of a rule that would select it."""
_TYPICAL_CONDITION = 0.03
"""The weight of a cut at a decile."""


def paired_losses(
    dataset: Dataset, roles: Roles, baseline: Column, metric: object, original: object
) -> tuple[Losses, Losses]:
    """The new model's losses and the baseline's. A row counts in both or in neither."""
    new = losses_of(dataset, roles, metric)
    if new.metric.name == "precision":
        raise OptionError(
            "The metric precision counts different rows for each model, so they cannot be paired. "
            "Compare false_positive_rate and recall, or state a claim with `check`."
        )
    needs_scores = new.metric.needs == "probabilities"
    theirs = as_baseline(
        dataset, roles, baseline, new.outcomes, needs_scores=needs_scores, original=original
    )
    try:
        old = losses_of(*theirs, metric_for(dataset, new.metric.name))
    except (DataError, OptionError) as error:
        raise type(error)(f"With `baseline` in the new model's place: {error}") from error
    # A quality is turned into a loss by its own range, which the two need not share.
    shift = (new.metric.perfect or 0.0) - (old.metric.perfect or 0.0)
    both = new.counted & old.counted
    notes = [*new.notes, *baseline_notes(old.notes, new.notes)]
    if unpaired := int((new.counted & ~both).sum()):
        if not both.any():
            raise DataError(
                "No row has an output of both models. Score both on the same rows, and check that "
                "`baseline` names the right column."
            )
        notes.append(f"Left out {counted(unpaired, 'row')} that the baseline has no output for.")
    shared = replace(new.metric, is_rate=new.metric.is_rate and old.metric.is_rate)
    return (
        Losses(shared, np.where(both, new.values, np.nan), new.outcomes, tuple(notes)),
        Losses(shared, np.where(both, old.values + shift, np.nan), old.outcomes, ()),
    )


@dataclass(frozen=True)
class Pair:
    """Only the rows that count."""

    metric: Metric
    new: NDArray[np.float64]
    old: NDArray[np.float64]
    clusters: NDArray[np.int32] | None

    @classmethod
    def of(cls, dataset: Dataset, new: Losses, old: Losses, notes: list[str]) -> "Pair":
        rows, clusters = new.counted, None
        if dataset.cluster is not None:
            clusters = cluster_codes(dataset.cluster.filter(rows), notes)
            clusters = None if clusters.max() + 1 == len(clusters) else clusters
        return cls(new.metric, new.values[rows], old.values[rows], clusters)

    @cached_property
    def differences(self) -> Differences:
        return Differences(self.new - self.old, self.clusters)

    def mean(
        self, losses: NDArray[np.float64], level: float, rows: NDArray[np.bool_] | None = None
    ) -> Estimate:
        """The metric of either model, or of a mix of the two."""
        chosen = slice(None) if rows is None else rows
        clusters = None if self.clusters is None else self.clusters[chosen]
        return self._gauge.mean(tally_of(losses[chosen], self._gauge.scale, clusters), level)

    @cached_property
    def _gauge(self) -> Gauge:
        scale = LossScale.of(np.concatenate([self.new, self.old]), is_rate=self.metric.is_rate)
        design: Design = "binary" if scale.is_binary else "continuous"
        return Gauge(self.metric, scale, design if self.clusters is None else "clustered")


def detectable_regressions(
    differences: Differences, weights: Weights, options: SearchOptions
) -> tuple[Detectable, ...]:
    """By a normal approximation, for a rule of typical weight and rows that differ as usual."""
    if not weights.axes:
        return ()
    scale, total = differences.scale, len(differences.values)
    distribution = tally_of(differences.values, scale, None)
    counts, means = distribution.strata
    variance = float(counts @ (means - distribution.mean) ** 2) / total * scale.span**2
    inflation = 1.0
    if differences.clusters is not None:
        by_cluster = tally_of(differences.values, scale, differences.clusters)
        inflation = design_effect(by_cluster, distribution)
    reach = scale.span / 2
    free = [at for at in range(len(weights.axes)) if at not in weights.required]
    detectable = []
    for share, columns in _SIZES:
        columns = min(max(columns, len(weights.required)), weights.depth, len(weights.axes))
        axes = np.array([[*weights.required, *free][:columns]], np.intp)
        level = options.alpha * float(weights.of_sets(axes)[0]) * _TYPICAL_CONDITION**columns
        rows, gap = round(share * total), None
        if options.min_size <= rows <= (options.max_size or total):
            # Rows that turn wrong add spread of their own: gap^2 = need (variance + reach gap).
            need = inflation * float(ndtri(POWER) - ndtri(level)) ** 2 / rows
            gap = (need * reach + np.sqrt((need * reach) ** 2 + 4 * need * variance)) / 2
            gap = float(gap) if gap <= reach else None
        detectable.append(Detectable(share=share, n=rows, columns=columns, gap=gap))
    return tuple(detectable)
