"""The outcomes of some rows over those that the model expects there. It is 1 if calibrated."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import isotonic_regression

from weakspot.arrays import Floats, Mask, Positions
from weakspot.errors import OptionError
from weakspot.outcomes.evaluation import MetricEvaluator
from weakspot.outcomes.intervals import MeanInterval, Undefined, ValueAndBounds
from weakspot.outcomes.metrics import Metric
from weakspot.outcomes.outcomes import ClassOutcomes, NumberOutcomes, Outcomes
from weakspot.outcomes.weighting import Weighting

OBSERVED_OVER_EXPECTED = "observed_over_expected"
_BY_RANK = (
    "The score is not a probability, so each row's expected outcome is the share of positive "
    "labels among all rows with that score."
)


def has_expectations(outcomes: Outcomes | None) -> bool:
    if isinstance(outcomes, NumberOutcomes):
        return not ((outcomes.truth < 0).any() or np.nanmean(outcomes.predicted) <= 0)
    return outcomes is not None and outcomes.positive is not None and outcomes.ranking is not None


def observed_over_expected(plain: MetricEvaluator) -> MetricEvaluator:
    """On the rows and clusters of `plain`, whose metric must count every row."""
    outcomes, counted, notes = plain.outcomes, plain.counted, plain.notes
    if outcomes is None or not has_expectations(outcomes):
        raise OptionError(
            f"The metric {OBSERVED_OVER_EXPECTED} needs either class labels with a score for the "
            "positive class, or labels and predictions that are amounts and never negative. "
            "Choose another metric, such as bias."
        )
    is_event = isinstance(outcomes, ClassOutcomes)
    if isinstance(outcomes, NumberOutcomes):
        observed, expected = outcomes.truth, outcomes.predicted
    else:
        assert outcomes.ranking is not None
        observed = (outcomes.truth == outcomes.positive).astype(np.float64)
        expected, counted = outcomes.ranking, counted & np.isfinite(outcomes.ranking)
        if outcomes.probabilities is None:
            expected = _rates_by_score(
                observed, expected, counted, plain.weighting.masses(len(counted))
            )
            notes += (_BY_RANK,)
    errors = (observed - expected)[counted]
    seen = (0.0, 1.0) if is_event else (errors.min(initial=0), errors.max(initial=0))
    return replace(
        plain,
        metric=Metric(OBSERVED_OVER_EXPECTED, None, form="function", is_signed=True, ideal=1.0),
        counted=counted,
        losses=None,
        source=None,
        notes=notes,
        interval=_RatioInterval(observed, expected, plain.weighting, seen, is_event),
    )


def _rates_by_score(observed: Floats, score: Floats, counted: Mask, masses: Floats) -> Floats:
    ranks = np.unique(score[counted], return_inverse=True)[1]
    totals, hits = (np.bincount(ranks, one[counted]) for one in (masses, masses * observed))
    expected = np.full(len(score), np.nan)
    expected[counted] = isotonic_regression(hits / totals, weights=totals).x[ranks]
    return expected


@dataclass(frozen=True)
class _RatioInterval:
    """A ratio r of two means errs by the mean of (observed - r expected), over that of expected."""

    observed: Floats
    expected: Floats
    weighting: Weighting
    seen: tuple[float, float]
    """The least and the greatest residual that a row which these rows lack may have."""
    is_event: bool
    is_exact = False

    def read(self, rows: Positions, units: Positions | None) -> ValueAndBounds:
        observed, expected = self.observed[rows], self.expected[rows]
        masses = (own := self.weighting.take(rows)).masses(len(rows))
        if (usual := float(np.average(expected, weights=masses))) <= 0:
            raise Undefined("The expected outcome here is 0, so the ratio is undefined.")
        value = float(np.average(observed, weights=masses)) / usual
        residuals = observed - value * expected
        least = -value * expected.max() if self.is_event else self.seen[0]
        seen = min(least, residuals.min()), max(self.seen[1], residuals.max())
        limits = seen if self.is_event else (-math.inf, math.inf)
        mean = MeanInterval.of(residuals, False, float, limits, *own, seen=seen)
        _, bound = mean.read(np.arange(len(rows)), units)
        return value, lambda level, upper: max(value + bound(level, upper) / usual, 0.0)
