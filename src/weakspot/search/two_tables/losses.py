"""The losses of all rows, and the metric on any of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import ClusterCodes, Floats, Mask
from weakspot.errors import DataError, OptionError
from weakspot.outcomes.classes import Classes, match_classes
from weakspot.outcomes.clusters import cluster_codes
from weakspot.outcomes.definition import row_losses
from weakspot.outcomes.losses import Losses
from weakspot.outcomes.metric_estimates import MeanEstimator
from weakspot.outcomes.outcomes import ClassOutcomes
from weakspot.outcomes.weights import effective_size
from weakspot.records.base import Estimate
from weakspot.search.two_tables.stacking import StackedTables
from weakspot.stats.contrast import Contrast
from weakspot.stats.influence import Linearised
from weakspot.stats.scale import LossScale
from weakspot.stats.tally import Tally
from weakspot.wording import listed


@dataclass(frozen=True)
class TableLosses:
    losses: Losses
    clusters: ClusterCodes
    alpha: float
    weights: Floats | None = None
    """Sampling weights, of at most 1."""

    def weighed(self, rows: Mask | Floats) -> Floats:
        """The weight of each of these rows, and 0 for the others."""
        return np.multiply(rows, 1.0 if self.weights is None else self.weights, dtype=np.float64)

    def effective_rows(self, rows: Mask) -> float:
        return int(rows.sum()) if self.weights is None else effective_size(self.weights[rows])

    def mean(self, values: Floats | Mask, among: Mask | Floats) -> Linearised:
        return Linearised.mean(values, self.weighed(among))

    @cached_property
    def counted(self) -> Mask:
        return self.losses.counted

    @cached_property
    def values(self) -> Floats:
        """The losses, with 0 where the metric does not count the row."""
        return np.where(self.counted, self.losses.values, 0.0)

    @cached_property
    def labelled(self) -> Mask:
        """The rows whose outcome is known, whether or not the metric counts them."""
        outcomes = self.losses.outcomes
        is_selective = outcomes is not None and self.losses.metric.needs == "positive"
        if outcomes is None or not is_selective:
            return self.counted
        silent = self.losses.unanswered
        return outcomes.known if silent is None or silent.is_left_out else outcomes.labelled

    @cached_property
    def estimator(self) -> MeanEstimator:
        metric = self.losses.metric
        scale = LossScale.of(self.values[self.counted], is_rate=metric.is_rate)
        return MeanEstimator.of(metric, scale, self.clusters is not None, self.weights is not None)

    def metric(self, rows: Mask, alpha: float | None = None) -> Estimate | None:
        """None if the metric counts none of the rows."""
        tally = self._tally(rows)
        return self.estimator.mean(tally, (alpha or self.alpha) / 2) if tally.rows else None

    def contrast(self, higher: Mask, lower: Mask) -> Contrast:
        return Contrast(self._tally(higher), self._tally(lower), self.estimator.design)

    def mean_loss(self, rows: Mask) -> Linearised:
        return self.mean(self.values, rows & self.counted)

    def estimate(self, found: Linearised, doubt: float = 0.0) -> Estimate:
        """`doubt` is a further margin, independent of the sampling error."""
        margin = float(np.hypot(found.margin(self.clusters, self.alpha), doubt))
        return Estimate(value=found.value, low=found.value - margin, high=found.value + margin)

    def _tally(self, rows: Mask) -> Tally:
        chosen, clusters = np.flatnonzero(rows & self.counted), self.clusters
        own, count = (None, 0) if clusters is None else (clusters[chosen], int(clusters.max()) + 1)
        weights = None if self.weights is None else self.weights[chosen]
        return self.estimator.scale.tally(
            self.values[chosen], own, None, count, sampling_weights=weights
        )


def score_rows(
    stack: StackedTables, metric: str | None, alpha: float, notes: list[str]
) -> TableLosses:
    dataset = replace(stack.dataset, may_lack_labels=True)
    first, label = stack.heights[0], dataset.label
    try:
        losses = row_losses(dataset, metric)
    except DataError:
        if label is not None and label.dtype == pl.String and len(stack.heights) == 2:
            classes = match_classes(label, None, [])
            _check_classes(classes, {"labels": classes.codes(label)}, stack, notes)
        raise
    if losses.metric.is_signed:
        raise OptionError(
            f"The metric {losses.metric.name} is neither better nor worse when it is higher, so it "
            "cannot say whether the model got worse. Choose a loss, such as absolute_error."
        )
    # Rows without a label still count here, so each table gets a note of its own.
    notes += losses.inferred
    clusters = None if dataset.cluster is None else cluster_codes(dataset.cluster, notes)
    if clusters is not None and clusters.max() + 1 == len(clusters):
        clusters = None
    scored = TableLosses(losses, clusters, alpha, dataset.weights_of(~dataset.weightless))
    if not scored.counted[:first].any():
        lacks = "labels" if not scored.labelled[:first].any() else losses.metric.counts
        raise DataError(
            f"There are no {lacks} in {stack.names[0]}, so the metric is undefined. "
            "Pass the labelled table first, or set the metric option to another metric."
        )
    if isinstance(losses.outcomes, ClassOutcomes) and len(stack.heights) == 2:
        codes = {"labels": losses.outcomes.truth, "predictions": losses.outcomes.predicted}
        _check_classes(losses.outcomes.classes, codes, stack, notes)
    return scored


def _check_classes(
    classes: Classes, columns: dict[str, NDArray[np.int32]], stack: StackedTables, notes: list[str]
) -> None:
    first, side = stack.heights[0], stack.sides[1]

    def held(codes: NDArray[np.int32]) -> set[str]:
        return {classes.names[code] for code in pl.Series(codes).unique() if code >= 0}

    known = {name for codes in columns.values() for name in held(codes[:first])}
    for role, codes in columns.items():
        own = held(codes[first:])
        if own and not own & known and len(classes.names) > 2:
            raise DataError(
                f"The {side}'s {role} ({listed(sorted(own))}) have no class in common with the "
                f"reference ({listed(sorted(known))}). Spell them the same way in both tables."
            )
        if new := sorted(own - known):
            notes.append(
                f"Warning: the {side}'s {role} include classes that the reference lacks: "
                f"{listed(new)}. If these are other spellings of known classes, spell them the "
                "same way in both tables."
            )
