"""What one pass over a large table tells of its losses, and the rows that are searched."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np

from weakspot.io.histogram import Histogram
from weakspot.outcomes.large.scores import Sampled
from weakspot.outcomes.losses import Scored
from weakspot.search.large.counter import MOST_CLUSTERS, LargeValues

ValueColumn: TypeAlias = Callable[[Mapping[str, Any]], tuple[Any, Any]]
"""From `loss0` and any `loss1`: the values to count, and the rows to count them in (None for all).

The losses are arrays, or for a large table expressions.
"""

_RARE = 0.02
_OTHERS_AN_ERROR = 10
_FEWEST_OTHERS = 0.1


def model_losses(losses: Mapping[str, Any]) -> tuple[Any, None]:
    return losses["loss0"], None


def baseline_losses(losses: Mapping[str, Any]) -> tuple[Any, None]:
    return losses["loss1"], None


def differences(losses: Mapping[str, Any]) -> tuple[Any, None]:
    return losses["loss0"] - losses["loss1"], None


class LargeProfile:
    def __init__(self, sample: Sampled) -> None:
        self.sample, self.scores = sample, sample.large
        self._values: dict[ValueColumn, LargeValues] = {}
        is_pair = len(sample.all_losses) > 1
        columns = [model_losses, baseline_losses, differences] if is_pair else [model_losses]
        values = list(map(self.values, columns))
        self.rows, self.outputs = self.scores.summaries()()
        self.histograms = [one.histogram for one in values]
        if is_pair:
            self.histograms[2] = _of_sizes(self.histograms[2])

    def values(self, column: ValueColumn) -> LargeValues:
        if column not in self._values:
            sampled = {f"loss{at}": one for at, one in enumerate(self.sample.values)}
            losses = {f"loss{at}": one.loss for at, one in enumerate(self.scores.models)}
            centre = 0.0 if column is differences else None
            self._values[column] = LargeValues(
                self.scores, column(losses)[0], column(sampled)[0], centre
            )
        return self._values[column]

    @property
    def notes(self) -> list[str]:
        large = self.scores.large
        notes = [
            f"Subgroups were searched for in a random sample of {large.sample.frame.height:,} "
            f"rows, and then tested on all {self.rows:,}. The figures come from all rows, but the "
            "examples and data checks come from the sample. The search_rows option sets the "
            "sample size."
        ]
        return notes + self.scores.cluster_notes(self.values(model_losses).whole(), MOST_CLUSTERS)

    def with_more_errors(self) -> Scored | None:
        """Another sample, if the first has few errors or few rows that count. It costs a pass."""
        histogram, large, loss = self.histograms[0], self.scores.large, self.scores.models[0].loss
        size, is_rate = (
            large.sample.frame.height,
            set(histogram.lows) == {0, 1} == set(histogram.highs),
        )
        if len(self.sample.all_losses) > 1 or not histogram.rows:
            return None
        if is_rate and (errors := int(histogram.counts[1])) < _RARE * self.rows:
            kept = min(errors, size // 4)
            others = min(max(_OTHERS_AN_ERROR * kept, _FEWEST_OTHERS * size), size - kept)
            of_others = nw.when(loss == 0).then(others / int(histogram.counts[0]))
            chance: nw.Expr = nw.when(loss > 0).then(kept / errors).otherwise(of_others)
        elif histogram.rows < _RARE * self.rows:
            chance = nw.when(~loss.is_null()).then(size / histogram.rows)
        else:
            return None
        rows = large.drawn(chance.cast(nw.Float64))
        return None if rows is None else self.sample.scored(rows)


def _of_sizes(signed: Histogram) -> Histogram:
    ends = np.sort(np.abs([signed.lows, signed.highs]), axis=0)
    if (ends[0] == ends[1]).all():
        sizes, places = np.unique(ends[0], return_inverse=True)
        return Histogram(sizes, sizes, np.bincount(places, signed.counts).astype(np.int64))
    order = np.argsort(ends[1])
    return Histogram(ends[0][order], ends[1][order], signed.counts[order])
