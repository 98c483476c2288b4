"""Warnings about predicted numbers, and the sentences that those about classes share."""

import math
from collections.abc import Iterator

import numpy as np

from weakspot.outcomes.losses import Losses
from weakspot.outcomes.output_summary import (
    LABEL,
    LOG_LABEL,
    LOG_PREDICTION,
    PREDICTION,
    LossSum,
    Moments,
    NumberSums,
)
from weakspot.report.numbers import Units, metric_words, number
from weakspot.wording import MISREAD, WARNING, counted

FEWEST_ROWS = 30
NEARLY = 0.98
"""A model whose loss is this share of a constant's, or more, counts as no better."""
_GOOD_FIT = 0.25
"""The share of the labels' variance that another reading must explain, to be suggested."""


def number_warnings(sums: NumberSums, losses: Losses, subject: str) -> list[str]:
    labels, moments, metric = sums.labels, sums.moments, losses.metric
    if labels.rows < FEWEST_ROWS or len(labels.lows) < 2 or metric.form != "mean":
        return []
    if found := list(_placeholders(sums, losses)):
        return found
    if metric.is_squared:
        words, loss = f"the mean ({number(moments.means[LABEL])})", moments.variance(LABEL)
    else:
        median = labels.quantile(0.5)
        gaps = np.abs(labels.lows / 2 + labels.highs / 2 - median)
        words, loss = f"the median ({number(median)})", float(gaps @ labels.counts / labels.rows)
    # A good prediction of the mean can lose to the median under the absolute error.
    if moments.mean_squared_gap(LABEL, PREDICTION) < NEARLY * moments.variance(LABEL):
        return []
    useless = list(beside_a_constant(losses, words, loss, subject))
    if useless and (reading := _other_reading(moments)):
        return [
            f"{MISREAD} As they stand, {subject} is no better than always predicting {words}. "
            f"However, {reading}. If the scales do differ, convert the labels and predictions to "
            "the same scale."
        ]
    return useless


def beside_a_constant(losses: Losses, constant: str, loss: float, subject: str) -> Iterator[str]:
    own, units = losses.summary.losses.mean, Units(losses.metric.measure)
    if own is not None and own >= NEARLY * loss:
        yield (
            f"{WARNING}{subject} is no better than a constant prediction: its "
            f"{metric_words(losses.metric.name)} is {units.value(own)}, and always predicting "
            f"{constant} gives {units.value(loss)}. These rows may differ from those that it was "
            "trained on. If they do not, check that the predictions line up with these rows."
        )


def placeholder(label: str, rows: int, without: str) -> str:
    return (
        f"{WARNING}the label {label}, may be a placeholder for a missing label. It appears in "
        f"{counted(rows, 'row')}. {without} If it is a placeholder, empty those cells."
    )


def _other_reading(moments: Moments) -> str | None:
    def fit(label: int, prediction: int) -> float:
        return 1 - moments.mean_squared_gap(label, prediction) / (moments.variance(label) or np.nan)

    if fit(LOG_LABEL, PREDICTION) >= _GOOD_FIT:
        return "its predictions do fit the logarithms of the labels"
    if fit(LABEL, LOG_PREDICTION) >= _GOOD_FIT:
        return "the logarithms of its predictions do fit the labels"
    if not moments.variance(PREDICTION) > 0:
        return None
    slope = moments.products[LABEL, PREDICTION] / moments.products[PREDICTION, PREDICTION]
    explained = slope**2 * moments.variance(PREDICTION) / moments.variance(LABEL)
    if not explained >= _GOOD_FIT:
        return None
    offset = moments.means[LABEL] - slope * moments.means[PREDICTION]
    return (
        f"{number(slope)} times its prediction {'minus' if offset < 0 else 'plus'} "
        f"{number(abs(offset))} does fit the labels (correlation {math.sqrt(explained):.2f}), "
        "which suggests a different unit or sign"
    )


def _placeholders(sums: NumberSums, losses: Losses) -> Iterator[str]:
    """A usual code for a missing value, which lies well apart from all other labels."""
    labels, whole, units = sums.labels, losses.summary.losses, Units(losses.metric.measure)
    others = ~np.isin(labels.lows, list(sums.placeholders))
    if np.count_nonzero(others) < 2:
        return
    least, most = labels.lows[others][0], labels.highs[others][-1]
    for value, own in sorted(sums.placeholders.items()):
        if max(least - value, value - most) > (most - least) / 2 or value < 0 < least:
            without = LossSum(whole.rows - own.rows, whole.total - own.total).mean
            yield placeholder(
                f"{value}, which is far from the other labels ({number(least)} to {number(most)})",
                own.rows,
                f"Without those rows, the {metric_words(losses.metric.name)} is "
                f"{units.value(without or 0.0)}, instead of "
                f"{units.value(whole.total / whole.rows)}.",
            )
