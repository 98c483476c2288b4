"""Profile the metric by true class, or along a numeric prediction.

No rule is made of these columns, so errors that gather along them would otherwise go unseen.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations, pairwise
from typing import Literal, TypeAlias

import numpy as np

from weakspot.arrays import Floats, Integers
from weakspot.io.histogram import Histogram
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.losses import Losses, Scored
from weakspot.outcomes.outcomes import NumberOutcomes, as_numbers
from weakspot.outcomes.true_classes import TrueClasses, fewest_rows
from weakspot.records.outcome_profile import OutcomeBand, OutcomeProfile, WorseBand
from weakspot.rules.cuts import Cut, choose_cuts, shortest_number
from weakspot.search.large.profile import model_losses
from weakspot.search.problem import SearchProblem
from weakspot.search.profile import RowValues
from weakspot.stats.band_tallies import BandTallies
from weakspot.stats.contrast import Contrast
from weakspot.wording import plain_number

Span: TypeAlias = tuple[int, int]
"""The first band, and the one after the last."""

_MOST_CLASSES_SHOWN = 12
_MOST_TESTS = 12
_LEAST_WEIGHT = 2.0**-52
_POINTS_THAT_MATTER = 0.25
"""A high rate cannot double, so this gap is always enough."""


def profiled_along(dataset: Dataset, losses: Losses) -> RowValues | None:
    """Each row's true class, or else its numeric prediction; None if there is neither."""
    if truth := TrueClasses.of(dataset, losses):
        return truth.codes
    is_number = dataset.prediction is not None and dataset.prediction.dtype.is_numeric()
    if isinstance(losses.outcomes, NumberOutcomes) or (losses.outcomes is None and is_number):
        return _predictions
    return None


def outcome_profile(problem: SearchProblem, losses: Losses) -> Callable[[], OutcomeProfile | None]:
    """It gives None if there are no two classes or ranges to compare.

    `problem` must have been prepared with `profiled_along`. For a large table, calling the result
    runs the query, together with all others that are waiting.
    """
    dataset, least, counters = problem.dataset, problem.options.min_size, problem.counters
    assert counters is not None
    scale, along = problem.estimator.scale, counters.arrays.get("along")
    if truth := TrueClasses.of(dataset, losses):
        least = fewest_rows(least, is_exact=problem.estimator.design == "binary")
        classes = counters.by_class(truth, model_losses, scale)
        return lambda: _by_class(truth, _Bands(problem, classes(), len(truth.names), least))
    if along is None or not (histogram := Histogram.of(along)).rows:
        return lambda: None
    assert dataset.prediction is not None
    name = dataset.prediction.name
    cuts = [cut for cut in choose_cuts(histogram, shortest_number) if cut.tier <= 1]
    edges = [math.nextafter(cut.value, math.inf) if cut.strict else cut.value for cut in cuts]
    ranges = counters.by_range(name, edges, model_losses, scale)
    return lambda: _along_prediction(
        name, cuts, histogram, _Bands(problem, ranges(), len(cuts) + 1, least)
    )


def _predictions(rows: Scored) -> Floats:
    if isinstance(outcomes := rows.losses.outcomes, NumberOutcomes):
        values = outcomes.predicted[rows.counted]
    else:
        assert rows.dataset.prediction is not None
        values = as_numbers(rows.dataset.prediction, "prediction")[rows.counted]
    return np.where(np.isfinite(values), values, np.nan)


@dataclass(frozen=True)
class _Bands:
    problem: SearchProblem
    tallies: BandTallies
    count: int
    fewest_rows: int

    def rows(self, span: Span) -> int:
        return int(self._before[0][span[1]] - self._before[0][span[0]])

    def clearest_first(self, spans: Sequence[Span]) -> list[Span]:
        return sorted(spans, key=lambda span: -self._separation(span))

    def profile(
        self,
        by: Literal["class", "prediction"],
        column: str,
        shown: Sequence[Span],
        compared: Sequence[Span],
        label: Callable[[Span], str],
    ) -> OutcomeProfile | None:
        """`compared` holds all of `shown`. Which spans it holds must not depend on the losses."""
        if len(shown) < 2:
            return None
        estimator, level = self.problem.estimator, self.problem.options.alpha / 2 / len(compared)
        bands = [
            OutcomeBand(
                label=label(span),
                n=self.rows(span),
                inside=estimator.mean(self.tallies.of_bands(*span), level),
            )
            for span in shown
        ]
        worse = [
            WorseBand(
                label=label(span),
                n=contrast.inside.rows,
                inside=estimator.mean(contrast.inside, level),
                outside=estimator.mean(contrast.outside, level),
                gap=estimator.gap(contrast, level, level),
            )
            for span, contrast in self._worse(compared, level)
        ]
        return OutcomeProfile(by=by, column=column, bands=tuple(bands), worse=tuple(worse))

    def _worse(self, compared: Sequence[Span], level: float) -> Iterator[tuple[Span, Contrast]]:
        """No two of them overlap."""
        waiting = self.clearest_first([span for span in compared if self._matters(span)])
        for _ in range(_MOST_TESTS):
            if not waiting:
                return
            first, stop = span = waiting.pop(0)
            inside = self.tallies.of_bands(*span)
            outside = self.tallies.of_bands(0, self.count + 1) - inside
            contrast = Contrast(inside, outside, self.problem.estimator.design)
            if contrast.is_confirmed(level):
                yield span, contrast
                waiting = [one for one in waiting if one[1] <= first or one[0] >= stop]

    def _matters(self, span: Span) -> bool:
        """By `min_gap`; or else if the loss is twice that of the other rows."""
        options, estimator = self.problem.options, self.problem.estimator
        if self.rows(span) < self.fewest_rows:
            return False
        inside, outside = map(estimator.scale.loss, self._means(span))
        if options.min_gap is not None:
            enough = options.min_gap
        elif estimator.scale.least < 0:
            enough = self._spread
        else:
            enough = min(outside, _POINTS_THAT_MATTER) if estimator.metric.is_rate else outside
        return inside > outside and inside - outside >= enough

    @cached_property
    def _spread(self) -> float:
        """Losses that can be negative cannot double, so their mean deviation stands in."""
        return 4 * self.problem.gap_that_matters * self.problem.estimator.scale.span

    def _separation(self, span: Span) -> float:
        inside, outside = self._means(span)
        rows = self.rows(span)
        return (inside - outside) * math.sqrt(rows * (self.problem.everything.rows - rows))

    def _means(self, span: Span) -> tuple[float, float]:
        _, losses, weights = self._before
        loss, weight = (float(sums[span[1]] - sums[span[0]]) for sums in (losses, weights))
        # Rounding can leave nothing of weights that are tiny beside the others.
        inside, outside = (max(one, _LEAST_WEIGHT) for one in (weight, weights[-1] - weight))
        return loss / inside, float(losses[-1] - loss) / float(outside)

    @cached_property
    def _before(self) -> tuple[Integers, Floats, Floats]:
        """The rows, the loss and the weight before each band, and last those of all rows."""
        rows, losses = self.tallies.totals(self.count + 1)
        weights = self.tallies.weights(self.count + 1)
        rows, losses, weights = (np.append(0, one.cumsum()) for one in (rows, losses, weights))
        return rows, losses, weights


def _by_class(truth: TrueClasses, bands: _Bands) -> OutcomeProfile | None:
    names = truth.names
    spans = [span for span in pairwise(range(len(names) + 1)) if bands.rows(span)]
    if len(spans) > _MOST_CLASSES_SHOWN:
        spans = [span for span in spans if bands.rows(span) >= bands.fewest_rows]
    shown = spans
    if len(spans) > _MOST_CLASSES_SHOWN:
        shown = bands.clearest_first(spans)[:_MOST_CLASSES_SHOWN]
    return bands.profile("class", truth.column, shown, spans, lambda span: names[span[0]])


def _along_prediction(
    column: str, cuts: Sequence[Cut], histogram: Histogram, bands: _Bands
) -> OutcomeProfile | None:
    """Any run of deciles is compared, and either end of the range at finer cuts too."""
    least, last, edges = bands.fewest_rows, bands.count, [0]
    for at, cut in enumerate(cuts, 1):
        if cut.tier == 0 and min(bands.rows((edges[-1], at)), bands.rows((at, last))) >= least:
            edges.append(at)
    edges.append(last)
    ends = [span for at in range(1, last) for span in ((0, at), (at, last))]
    spans = dict.fromkeys([*combinations(edges, 2), *ends])
    compared = [span for span in spans if least <= bands.rows(span) < bands.rows((0, last))]
    label = partial(_range_words, cuts, histogram)
    return bands.profile("prediction", column, list(pairwise(edges)), compared, label)


def _range_words(cuts: Sequence[Cut], histogram: Histogram, span: Span) -> str:
    low = cuts[span[0] - 1] if span[0] else None
    high = cuts[span[1] - 1] if span[1] <= len(cuts) else None
    least = histogram.lows[low.below if low else 0]
    if least == histogram.highs[high.below - 1 if high else -1]:
        return _plain(least)
    if low is None:
        assert high is not None
        return f"{_plain(high.value)} or less" if high.strict else f"under {_plain(high.value)}"
    start = f"{'over ' * low.strict}{_plain(low.value)}"
    if high is None:
        return start if low.strict else f"{start} or more"
    return f"{start} to {'under ' * (not high.strict)}{_plain(high.value)}"


def _plain(value: float) -> str:
    return plain_number(value, 12)
