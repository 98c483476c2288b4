"""The best that a model can do which gives every row the same output."""

from dataclasses import replace

import numpy as np

from weakspot.arrays import Floats, Mask, Positions
from weakspot.outcomes.losses import Losses
from weakspot.outcomes.metrics import Metric
from weakspot.outcomes.outcomes import ClassOutcomes, NumberOutcomes, Outcomes
from weakspot.outcomes.set_intervals import interval_for
from weakspot.outcomes.weighting import Weighting


def best_constant(
    outcomes: Outcomes, rows: Mask, metric: Metric, weighting: Weighting
) -> tuple[str | float | None, Outcomes]:
    """It is the best on these very rows, which favours it slightly.

    It predicts a class, an amount, or (None) each class with its share as the probability.
    """
    truth, own, size = outcomes.truth[rows], weighting.take(rows), len(rows)
    masses = own.masses(len(truth)) if own.columns else None
    if isinstance(outcomes, NumberOutcomes):
        centre = _centre(outcomes.truth[rows], masses, metric)
        return centre, replace(outcomes, predicted=np.full(size, centre))
    shares = class_shares(outcomes, rows, weighting)
    if metric.needs_scores:
        chances = np.broadcast_to(shares, (size, len(shares)))
        return None, replace(outcomes, probabilities=chances, score=None)
    best, positive = int(shares.argmax()), outcomes.positive
    if metric.needs == "positive" and positive is not None:
        best = int(np.where(np.arange(len(shares)) == positive, -1, shares).argmax())
        costs = outcomes.costs if metric.form == "mean" else None
        share = shares[positive]
        if costs is None or share * costs["false_negative"] > (1 - share) * costs["false_positive"]:
            best = positive
    return outcomes.classes.names[best], replace(outcomes, predicted=np.full(size, best, np.int32))


def class_shares(outcomes: ClassOutcomes, rows: Mask | Positions, weighting: Weighting) -> Floats:
    truth = outcomes.truth[rows]
    masses = weighting.take(rows).masses(len(truth))
    totals = np.bincount(truth, masses, len(outcomes.classes.names))
    return np.asarray(totals / totals.sum())


def has_best_constant(metric: Metric) -> bool:
    """By a rate of one kind of error, or a bias, a constant is perfect."""
    is_one_sided = metric.needs == "positive" and not metric.counts_every_row
    is_plain = metric.task in ("classes", "numbers") and not (is_one_sided or metric.is_signed)
    return is_plain and (metric.form in ("root", "set") or not metric.against_a_constant)


def constant_value(outcomes: Outcomes, rows: Mask, metric: Metric, weighting: Weighting) -> float:
    """There must be two labels that differ."""
    if metric.form in ("r2", "correlation"):
        return 0.0
    if isinstance(outcomes, ClassOutcomes):  # One row for each class tells all.
        shares = class_shares(outcomes, rows, weighting)
        truth = np.flatnonzero(shares).astype(np.int32)
        outcomes = replace(outcomes, truth=truth, predicted=truth, probabilities=None, score=None)
        rows, weighting = np.ones(len(truth), np.bool_), Weighting(None, shares[truth])
    _, constant = best_constant(outcomes, rows, metric, weighting)
    values = np.where(rows, metric.losses(constant), np.nan)
    method = interval_for(Losses(metric, values, constant), weighting)
    return method.sloped(np.flatnonzero(rows), None).value


def _centre(truth: Floats, masses: Floats | None, metric: Metric) -> float:
    if metric.best_centre == "mean":
        return float(np.average(truth, weights=masses))
    if not metric.counts_every_row:  # A relative error counts for more where the label is small.
        masses = (1 if masses is None else masses[truth != 0]) / np.abs(truth[truth != 0])
        truth = truth[truth != 0]
    return float(np.quantile(truth, 0.5, weights=masses, method="inverted_cdf"))
