"""Infer the classes, the positive one, and which class each score is for."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from weakspot.arrays import Array
from weakspot.errors import DataError, OptionError
from weakspot.outcomes.classes import MISSING, Classes, match_classes
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.expressions import (
    PREDICTED,
    TRUTH,
    Step,
    class_in,
    column_for,
    number_in,
    probability_column,
)
from weakspot.outcomes.metrics import Metric
from weakspot.outcomes.outcomes import as_numbers, has_fractions
from weakspot.outcomes.placeholders import NO_LABEL, without_placeholder
from weakspot.outcomes.score_names import class_named_in
from weakspot.outcomes.task import Totals, label_totals
from weakspot.wording import WARNING, listed, plain_number


class FittedClasses(NamedTuple):
    classes: Classes
    positive: int | None
    columns: tuple[Step, ...]
    """The last step gives the truth, the predicted class, and any probabilities."""


def fit_classes(dataset: Dataset, metric: Metric, notes: list[str]) -> FittedClasses:
    label, prediction, scores = dataset.label, dataset.prediction, dataset.scores
    assert label is not None
    threshold, is_ranking = dataset.roles.threshold, metric.needs == "ranking"
    if is_ranking and len(scores) == 1 and threshold is None:
        # A ranking needs no threshold, so the score need not be a probability.
        prediction, threshold = None, 0.5
    for role, column in (("label", label), ("prediction", prediction)):
        if column is not None and column.dtype.is_nested():
            raise DataError(
                f"The {role} option names {column.name!r}, which holds lists. Name a column with "
                "one class in each row."
            )
    if prediction is not None and has_fractions(prediction) and not has_fractions(label):
        raise DataError(
            f"{label.name!r} holds classes, but {prediction.name!r} holds fractions such as "
            f"{plain_number(prediction.filter(prediction != prediction.round())[0], 4)}. If these "
            "are probabilities or risk scores, pass them with the score option. If the model "
            "predicts numbers, set the metric option to absolute_error."
        )
    if len(labelled := without_placeholder(label, prediction)) < len(label):
        notes.append(
            f"{WARNING}rows whose label is {NO_LABEL} were left out, because that value usually "
            "means that the row has no label. If it is a real class, rename it."
        )
    classes, named = match_classes(labelled, prediction, notes), dataset.roles.positive
    columns = {TRUTH: class_in("label", classes, label)}
    positive = None if named is None else classes.require(named, "positive")
    if prediction is not None:
        columns[PREDICTED] = class_in("prediction", classes, prediction)
    is_cut = len(scores) == 1 or (bool(scores) and threshold is not None)
    if is_cut or metric.needs in ("positive", "ranking") or metric.is_signed or dataset.roles.costs:
        totals = partial(label_totals, label, None, scores)
        is_guessed = positive is None and classes.conventional_positive is None
        positive = _positive_class(classes, totals, [s.name for s in scores], positive, notes)
        if is_guessed and metric.needs == "positive" and len(classes.names) == 2:
            notes += _if_commoner(classes, totals, positive, metric)

    chances: list[nw.Expr] = []
    steps: list[Step] = []
    if len(scores) > 1:
        classes, chances = _class_probabilities(classes, scores, notes)
        if prediction is None:
            steps.append({(top := column_for("top score")): nw.max_horizontal(chances)})
            at_top = [nw.when(p == nw.col(top)).then(k) for k, p in enumerate(chances)]
            columns[PREDICTED] = nw.coalesce(at_top)
    if is_cut:
        assert positive is not None
        if len(classes.names) != 2:
            raise _not_two_classes(classes, labelled, prediction)
        score, values = (
            chances[positive] if chances else number_in("score 0"),
            as_numbers(scores[0], "score"),
        )
        if chances or not ((values < 0) | (values > 1)).any():
            chances = [1 - score, score] if positive else [score, 1 - score]
        if prediction is None or threshold is not None:
            if threshold is None and not chances:
                raise DataError(
                    f"The scores in {scores[0].name!r} run from {plain_number(np.nanmin(values))} "
                    f"to {plain_number(np.nanmax(values))}, so they are not probabilities. Set "
                    "the threshold option to the lowest score that predicts the positive class."
                )
            cut = 0.5 if threshold is None else threshold
            # A float32 score of 0.7 lies just under the float64 0.7.
            is_flagged = score >= float(np.float32(cut) if scores[0].dtype == pl.Float32 else cut)
            columns[PREDICTED] = is_flagged if positive else ~is_flagged
            if not is_ranking:
                notes.append(
                    f"A score of {plain_number(cut)} or more predicts {classes.names[positive]!r}."
                )
    columns[PREDICTED] = columns[PREDICTED].cast(nw.Int32).fill_null(MISSING).cast(nw.Int32)
    columns |= {probability_column(k): p for k, p in enumerate(chances)}
    return FittedClasses(classes, positive, (*steps, columns))


def _not_two_classes(classes: Classes, label: pl.Series, prediction: pl.Series | None) -> DataError:
    opening = "A single score with a threshold can only separate two classes, but"
    own = match_classes(label, None, []).names
    if prediction is not None and len(own) == 2:
        return DataError(
            f"{opening} {label.name!r} has {listed(own)} and {prediction.name!r} has "
            f"{listed(match_classes(prediction, None, []).names)}. Use the same class names in "
            "both columns."
        )
    return DataError(
        f"{opening} {label.name!r} has {listed(classes.names)}. Pass one score column for each "
        "class and no threshold. If one of these values stands for a missing label, empty those "
        "cells."
    )


def _positive_class(
    classes: Classes, totals: Totals, scores: Sequence[str], chosen: int | None, notes: list[str]
) -> int:
    reason, score_columns = "", len(scores)
    if chosen is None:
        chosen = classes.conventional_positive
        if chosen is not None and score_columns == 1:
            other = 1 - chosen
            if class_named_in(scores[0], classes) == other == _higher_scored(classes, totals):
                notes.append(
                    f"{WARNING}{scores[0]!r} is read as the score for {classes.names[other]!r}, "
                    "because it is named after that class and is higher for it. That makes it the "
                    f"positive class. To make {classes.names[chosen]!r} the positive class, pass "
                    "the score for that class instead."
                )
                return other
    if chosen is None and len(classes.names) != 2:
        if score_columns == 1:
            return 0  # One score for so many classes is refused by the caller.
        raise OptionError(
            f"A positive class is needed, and the classes are {listed(classes.names)}. Choose one "
            "with the positive option."
        )
    if chosen is None:
        if score_columns == 1:
            chosen = _higher_scored(classes, totals)
            reason = ", because its scores are higher. Use the positive option to change it"
        else:
            [rows] = _by_class(classes, totals, "rows")
            chosen, reason = (
                int(rows[1] <= rows[0]),
                ", because it is the rarer class. Use the positive option to change it",
            )
    notes.append(f"The positive class is {classes.names[chosen]!r}{reason}.")
    return chosen


def _if_commoner(classes: Classes, totals: Totals, positive: int, metric: Metric) -> list[str]:
    [rows] = _by_class(classes, totals, "rows")
    if rows[positive] <= 1.5 * rows[1 - positive]:
        return []
    return [
        f"{WARNING}{metric.label or metric.name.replace('_', ' ')} is measured with "
        f"{classes.names[positive]!r} as the positive class, because its scores are higher. That "
        f"is unusual, as {rows[positive] / rows.sum():.0%} of the rows have that class. To "
        f"measure it for {classes.names[1 - positive]!r}, pass that class's score. If the choice "
        "is right, confirm it with the positive option."
    ]


def _higher_scored(classes: Classes, totals: Totals) -> int:
    scored, score = _by_class(classes, totals, "scored", "score")
    return int(np.where(scored, score / np.maximum(scored, 1), -np.inf).argmax())


def _by_class(classes: Classes, totals: Totals, *columns: str) -> list[Array]:
    whole = totals()
    codes = classes.codes(whole["label"]) + 1
    return [np.bincount(codes, whole[name].to_numpy(), 3)[1:] for name in columns]


def _class_probabilities(
    classes: Classes, scores: Sequence[pl.Series], notes: list[str]
) -> tuple[Classes, list[nw.Expr]]:
    """One column for each class, including classes that only the scores know."""
    column_names = [score.name for score in scores]
    owners = [class_named_in(name, classes) for name in column_names]
    if sorted(at for at in owners if at is not None) != list(range(len(classes.names))):
        owners = _owners_by_position(classes, column_names, notes)
    unseen = [name for name, at in zip(column_names, owners, strict=True) if at is None]
    order = sorted(range(len(owners)), key=lambda i: (owners[i] is None, owners[i] or 0))
    chances = [number_in(f"score {at}") for at in order]
    return Classes((*classes.names, *unseen), classes.positions), chances


def _owners_by_position(
    classes: Classes, column_names: list[str], notes: list[str]
) -> list[int | None]:
    count = len(classes.names)
    if len(column_names) != count:
        raise DataError(
            f"The scores {listed(column_names)} do not match the classes {listed(classes.names)}. "
            "Pass one column for each class, named after it."
        )
    try:
        order = sorted(range(count), key=lambda at: float(classes.names[at]))
    except ValueError:
        order = sorted(range(count), key=lambda at: classes.names[at])
    in_order = listed(classes.names[at] for at in order)
    notes.append(
        "The score columns are not named after the classes, so they were assumed to be for "
        f"{in_order}, in that order."
    )
    return list(order)
