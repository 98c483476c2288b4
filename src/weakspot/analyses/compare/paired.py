"""Estimate and test the mean of paired differences."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.results.audit import Guarantee
from weakspot.results.base import Estimate
from weakspot.search.counting import Scope
from weakspot.search.memory import MemoryCounter
from weakspot.search.scale import LossScale
from weakspot.stats.nulls import AgainstZero, Evidence
from weakspot.stats.tally import Tally


@dataclass(frozen=True)
class Differences:
    """The new model's loss less the baseline's, row by row."""

    values: NDArray[np.float64]
    clusters: NDArray[np.int32] | None
    """None for independent rows."""
    reach: float = 0.0
    """How large a difference can be, if that is known to be more than any that was seen."""

    def where(self, rows: NDArray[np.bool_]) -> "Differences":
        clusters = None if self.clusters is None else self.clusters[rows]
        return Differences(self.values[rows], clusters, self.scale.span / 2)

    @cached_property
    def scale(self) -> LossScale:
        return LossScale.symmetric(np.array([np.abs(self.values).max(), self.reach]))

    @cached_property
    def null(self) -> AgainstZero:
        if self.clusters is not None:
            return AgainstZero("clustered")
        sizes = np.abs(self.values)
        is_signs = bool(((sizes == 0) | (sizes == self.scale.span / 2)).all())
        return AgainstZero("continuous", is_signs=is_signs)

    @property
    def guarantee(self) -> Guarantee:
        if self.clusters is not None:
            return "clustered"
        return "exact" if self.null.is_signs else "approximate"

    def gap(self, level: float) -> Estimate:
        """Each bound misses with chance `level`, and excludes 0 just if the paired test does."""
        worse, better = self._evidence
        span = self.scale.span
        value = worse.gap * span
        low, high = worse.gap_low(level) * span, -better.gap_low(level) * span
        return Estimate(value=value, low=min(low, value), high=max(high, value))

    @property
    def log_p(self) -> float:
        """Two-sided."""
        return min(min(side.log_p for side in self._evidence) + math.log(2), 0.0)

    @cached_property
    def _evidence(self) -> list[Evidence]:
        tallies = (tally_of(sign * self.values, self.scale, self.clusters) for sign in (1, -1))
        return [self.null.evidence(tally, tally) for tally in tallies]


def tally_of(
    values: NDArray[np.float64], scale: LossScale, clusters: NDArray[np.int32] | None
) -> Tally:
    return MemoryCounter(pl.DataFrame(), [], values, scale, clusters).tallies([Scope()])[0]
