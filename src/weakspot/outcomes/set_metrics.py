"""The metrics that are not a mean over rows, on weighted rows.

Each gives its value and its slope in every row's weight, from which a variance follows. Each also
names the rows that would move it most, since a small sample may have missed such rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from weakspot.arrays import Array, Floats


class ValueAndGradient(NamedTuple):
    value: float
    slopes: Floats
    bias: float = 0.0
    """About how far the value lies above the population's, on average."""
    jump: float = 0.0
    """How far it would move if a row of weight 1 got another output, where outputs are few."""


@dataclass(frozen=True)
class SetMetric:
    """A metric from 0 to 1, of each row's truth and output."""

    sloped: Callable[[Array, Array, Floats], ValueAndGradient]
    extreme_rows: Callable[[Array, Array, Floats, bool], list[tuple[Any, Any]]]
    """The truth and output of rows that would raise it most, or else lower it most."""
    needs_both_classes: bool
    notes: tuple[str, ...] = ()


def _by_score(truth: Array, score: Floats, weights: Floats) -> tuple[Array, Floats, Floats]:
    """Each row's rank among the distinct scores, best first, and each class's weight there."""
    if (score[1:] >= score[:-1]).all():
        ranks = np.append(np.cumsum((score[1:] > score[:-1])[::-1])[::-1], 0)
    else:
        ranks = np.unique(-score, return_inverse=True)[1]
    positives, negatives = (_sums(ranks, weights * (truth == kind)) for kind in (1, 0))
    return ranks, positives, negatives


def _sums(codes: Array, weights: Floats, length: int = 0) -> Floats:
    return np.asarray(np.bincount(codes, weights, length), np.float64)


def _auc(truth: Array, score: Floats, weights: Floats) -> ValueAndGradient:
    ranks, positives, negatives = _by_score(truth, score, weights)
    all_positives, all_negatives = positives.sum(), negatives.sum()
    beats = (all_negatives - negatives.cumsum() + negatives / 2) / all_negatives
    beaten_by = (positives.cumsum() - positives / 2) / all_positives
    value = float((positives * beats).sum() / all_positives)
    of_positive, of_negative = (beats - value) / all_positives, (beaten_by - value) / all_negatives
    return ValueAndGradient(value, np.where(truth == 1, of_positive[ranks], of_negative[ranks]))


def _average_precision(truth: Array, score: Floats, weights: Floats) -> ValueAndGradient:
    ranks, positives, negatives = _by_score(truth, score, weights)
    flagged = (positives + negatives).cumsum()
    precision = positives.cumsum() / flagged
    value = float((positives * precision).sum() / positives.sum())

    def from_here_on(terms: Floats) -> Floats:
        return np.cumsum((positives * terms / flagged)[::-1], dtype=np.float64)[::-1]

    of_positive = precision - value + from_here_on(1 - precision)
    slopes = np.where(truth == 1, of_positive[ranks], -from_here_on(precision)[ranks])
    return ValueAndGradient(value, slopes / positives.sum())


def _extreme_scores(
    _truth: Array, _score: Array, _weights: Floats, raising: bool
) -> list[tuple[Any, Any]]:
    top = np.inf if raising else -np.inf
    return [(1, top), (0, -top)]


def _class_f1(truth: Array, predicted: Array, weights: Floats) -> tuple[Floats, Floats, Array]:
    """Each class's F1, its true plus its predicted weight, and whether it is among the labels."""
    count = int(max(truth.max(), predicted.max())) + 1
    labelled = _sums(truth, weights, count)
    both = np.maximum(labelled + _sums(predicted, weights, count), 1e-300)
    return 2 * _sums(truth, weights * (truth == predicted), count) / both, both, labelled > 0


def _macro_f1(truth: Array, predicted: Array, weights: Floats) -> ValueAndGradient:
    f1, both, present = _class_f1(truth, predicted, weights)
    # A class with few rows shows too little of its spread, and its F1 is concave in them.
    rows = both * (1 - f1 / 2)
    jaccard, spare = f1 / (2 - f1), np.maximum(rows - 1, 0.5)
    scale = np.sqrt(np.maximum(rows / spare, 1)) / both / present.sum()
    of_hit, of_miss = 2 * (1 - f1) * scale, -f1 * scale
    slopes = np.where(truth == predicted, of_hit[truth], of_miss[truth] + of_miss[predicted])
    bias = -2 * jaccard * (1 - jaccard) / (1 + jaccard) ** 3 / spare
    jump = float(np.mean((2 - f1[present]) / both[present]) / present.sum())
    return ValueAndGradient(float(f1[present].mean()), slopes, float(bias[present].mean()), jump)


def _extreme_classes(
    truth: Array, predicted: Array, weights: Floats, raising: bool
) -> list[tuple[Any, Any]]:
    f1, both, present = _class_f1(truth, predicted, weights)
    at_stake = np.where(present, (1 - f1 if raising else f1) / both, -1)
    first, second, *_ = (*np.argsort(-at_stake, kind="stable"), len(f1))
    return [(first, first if raising else second)]


MACRO_F1 = SetMetric(
    _macro_f1,
    _extreme_classes,
    needs_both_classes=False,
    notes=("Macro F1 is averaged over the classes that appear in these rows' labels.",),
)
AUC = SetMetric(_auc, _extreme_scores, needs_both_classes=True)
AVERAGE_PRECISION = SetMetric(_average_precision, _extreme_scores, needs_both_classes=True)


def pearson(
    truth: Floats, predicted: Floats, units: Array, weights: Floats | None = None
) -> tuple[float, Floats]:
    """The correlation, and what it is without each unit: NaN where that leaves no spread."""
    x, y = (
        centred / np.abs(centred).max() for centred in (v - v.mean() for v in (truth, predicted))
    )
    terms = np.ones_like(x), x, y, x * x, y * y, x * y
    sums = np.array([_sums(units, term if weights is None else term * weights) for term in terms])
    total = sums.sum(axis=1, keepdims=True)
    n, sx, sy, sxx, syy, sxy = np.hstack([total, total - sums])
    with np.errstate(invalid="ignore", divide="ignore"):
        spreads = np.array([sxx - sx * sx / n, syy - sy * sy / n])
        spreads[spreads < 1e-12] = np.nan
        values = np.clip((sxy - sx * sy / n) / np.sqrt(spreads.prod(axis=0)), -1, 1)
    return float(values[0]), values[1:]
