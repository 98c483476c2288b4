"""Refuse outputs and options that a metric cannot use."""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np
import polars as pl

from weakspot.errors import DataError, OptionError
from weakspot.options.roles import Roles, refuse_together
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.metrics import Metric, known_metric
from weakspot.outcomes.outcomes import as_numbers, has_fractions
from weakspot.wording import listed


def check_costs(dataset: Dataset, name: object) -> None:
    metric, label = known_metric(name), dataset.label
    is_of_classes = metric is None or metric.task == "classes" or bool(dataset.scores)
    is_given = dataset.loss is not None or dataset.quality is not None
    if is_given or not is_of_classes or (label is not None and has_fractions(label)):
        raise OptionError(
            "The costs option applies to false positives and false negatives, so it needs class "
            "labels with a prediction or a score. For other costs, put each row's cost in a "
            "column and pass it with the loss option."
        )


def check_counts(metric: Metric, label: pl.Series, prediction: pl.Series) -> None:
    if (as_numbers(label, "label") < 0).any():
        raise DataError(
            f"The metric {metric.name} is for counts, but {label.name!r} has negative values. "
            "Choose another metric, such as absolute_error."
        )
    if (as_numbers(prediction, "prediction") <= 0).any():
        raise DataError(
            f"The metric {metric.name} needs predictions above 0, but {prediction.name!r} has "
            "values of 0 or less. Replace them with a small positive number, or choose another "
            "metric."
        )


def check_threshold(roles: Roles, has_scores: bool) -> None:
    if roles.threshold is None:
        return
    if not isinstance(roles.threshold, Real) or not math.isfinite(roles.threshold):
        raise OptionError(
            f"The threshold option is {roles.threshold!r}. Pass a number, such as 0.5."
        )
    if not has_scores:
        raise OptionError(
            "The threshold option applies to a score, but there is no score column. Name one with "
            "the score option."
        )
    refuse_together(roles, "threshold", ("prediction",))


def check_probabilities(scores: Sequence[pl.Series]) -> None:
    matrix = np.array([as_numbers(score, "score") for score in scores])
    matrix = matrix[:, np.isfinite(matrix).all(axis=0)]
    if (matrix < 0).any() or (np.abs(matrix.sum(axis=0) - 1) > 0.05).any():
        raise DataError(
            f"The scores in {listed(score.name for score in scores)} are not probabilities that "
            "add up to 1 in each row. Convert them (for logits, with softmax), or pass the "
            "predicted classes with the prediction option instead."
        )
