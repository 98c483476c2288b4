"""Infer whether outcomes are classes or numbers, and count the labels for such guesses."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import polars as pl

from weakspot.io.codes import tell_numbers_apart
from weakspot.outcomes.outcomes import Task, has_fractions, numbers_in

DEFAULT_METRICS = {"classes": "error_rate", "numbers": "absolute_error"}
_MOST_CLASSES_BY_DEFAULT = 20
_EXACT_MATCHES_OF_CLASSES = 0.4
_MOST_RECODED = 1001
Totals: TypeAlias = Callable[[], pl.DataFrame]
"""Gives the `label_totals`, which only a guess needs."""


def label_totals(
    label: pl.Series, prediction: pl.Series | None, scores: Sequence[pl.Series]
) -> pl.DataFrame:
    """For each `label`: its `rows`, the `matches` among them, the `scored` and their `score`.

    Where both have few enough values, there is a line for each `predicted` number too.
    """
    are_numbers = prediction is not None and all(c.dtype.is_numeric() for c in (label, prediction))
    are_texts = prediction is not None and label.dtype == prediction.dtype == pl.String
    score = scores[0].cast(pl.Float64, strict=False) if len(scores) == 1 else None
    frame = pl.DataFrame({"label": label}).with_columns(
        predicted=pl.lit(prediction if _have_few_numbers(label, prediction) else None).cast(float),
        rows=pl.lit(1, pl.Int64),
        matches=label == prediction if are_numbers or are_texts else False,
        score=pl.lit(None, pl.Float64) if score is None else score,
    )
    finite = pl.col("score").filter(pl.col("score").is_finite())
    return (
        frame.drop_nulls("label")
        .group_by("label", "predicted")
        .agg(
            pl.sum("rows"),
            pl.col("matches").cast(pl.Int64).sum(),
            scored=finite.count().cast(pl.Int64),
            score=finite.sum(),
        )
    )


def infer_task(label: pl.Series, prediction: pl.Series | None, notes: list[str]) -> Task:
    if prediction is None:
        return "classes"
    kind = "whole numbers"
    if not (label.dtype.is_numeric() and prediction.dtype.is_numeric()):
        if not (_is_measured(label) and _is_measured(prediction)):
            return "numbers" if _is_estimated(label, prediction) else "classes"
        if not tell_numbers_apart((label, prediction)):
            return "numbers"
        kind = "values"
    elif not has_fractions(label) and label.drop_nulls().n_unique() <= 2:
        return "classes"
    elif has_fractions(label) or has_fractions(prediction):
        return "numbers"
    task: Task = "classes"
    if label.drop_nulls().n_unique() > _MOST_CLASSES_BY_DEFAULT:
        whole = label_totals(label, prediction, ())
        if whole["matches"].sum() < _EXACT_MATCHES_OF_CLASSES * float(whole["rows"].sum()):
            is_recoded = _have_few_numbers(label, prediction) and _match_under_other_names(whole)
            task = "classes" if is_recoded else "numbers"
    other = DEFAULT_METRICS["numbers" if task == "classes" else "classes"]
    notes.append(
        f"The {kind} in {label.name!r} were treated as {task}. If that is wrong, set the metric "
        f"option to {other}."
    )
    return task


def _have_few_numbers(label: pl.Series, prediction: pl.Series | None) -> bool:
    return prediction is not None and all(
        one.dtype.is_numeric() and one.n_unique() <= _MOST_RECODED for one in (label, prediction)
    )


def _match_under_other_names(whole: pl.DataFrame) -> bool:
    """Whether each label has a prediction of its own, which it gets as often as classes match."""
    rows = pl.col("rows")
    pairs = whole.drop_nulls("predicted").sort("rows", "predicted")
    # The commonest prediction is sure to have one row, which therefore does not count.
    labels = pairs.group_by("label").agg(
        pl.last("predicted"), share=(rows.max() - 1) / (rows.sum() - 1)
    )
    is_often = labels["share"].fill_nan(0).sum() >= _EXACT_MATCHES_OF_CLASSES * labels.height > 0
    return bool(is_often and labels["predicted"].n_unique() >= 0.8 * labels.height)


def _is_estimated(label: pl.Series, prediction: pl.Series) -> bool:
    """Whether labels with fractions, as text, meet predictions that lie between them."""
    truths = numbers_in(label.drop_nulls().unique())
    if truths is None or truths.has_nulls() or not has_fractions(truths):
        return False
    outputs = prediction.drop_nulls().unique()
    return has_fractions(outputs) and not outputs.cast(pl.Float64).is_in(truths.implode()).all()


def _is_measured(column: pl.Series) -> bool:
    """Whether it holds many numbers with fractions, if perhaps as text or beside some text."""
    if (numbers := numbers_in(column.drop_nulls().unique())) is None:
        return False
    fractions = (numbers != numbers.round()).sum()
    return bool(fractions > max(len(numbers) / 2, _MOST_CLASSES_BY_DEFAULT))
