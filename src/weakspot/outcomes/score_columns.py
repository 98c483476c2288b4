"""Turn a column that holds all classes' scores, or a confidence, into a score for each class."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
import polars as pl

from weakspot.errors import DataError
from weakspot.outcomes.classes import Classes, match_classes
from weakspot.outcomes.placeholders import without_placeholder
from weakspot.wording import WARNING, name_words

ScoreReader: TypeAlias = Callable[[pl.Series, pl.Series | None], tuple[pl.Series, ...]]
"""Takes the column and any prediction."""

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan)"
_LIST = rf"^\s*\[\s*(?:(?:{_NUMBER})[\s,]*)+\]\s*$"
_CLASS_FIELDS, _SCORE_FIELDS = ("label", "class"), ("prob", "probability", "score")
_MOST_CLASSES = 10_000
_ROUNDING = 0.01


def fit_score_reader(
    score: pl.Series, prediction: pl.Series | None, label: pl.Series | None, notes: list[str]
) -> ScoreReader:
    if holds_lists(score):
        return _reader_of_lists(score)
    if prediction is None or label is None or not score.dtype.is_float():
        return _as_it_is
    if (
        label.dtype.is_nested()
        or prediction.dtype.is_nested()
        or prediction.n_unique() > _MOST_CLASSES
    ):
        return _as_it_is
    try:
        classes = match_classes(without_placeholder(label, prediction), prediction, [])
    except DataError:
        return _as_it_is
    is_pycaret = is_pycaret_score(score.name, prediction.name)
    if not _is_confidence(score, prediction, classes, is_pycaret):
        return _as_it_is
    reading = f"{score.name!r} is read as the model's confidence in the predicted class"
    if len(classes.names) > 2:
        notes.append(
            f"{WARNING * (not is_pycaret)}{reading}. That gives no probabilities for the other "
            "classes, so it is not used. To use scores, pass one column for each class."
        )
        return _unused
    if not is_pycaret:
        reading = f"{WARNING}{reading}, because it is never under 0.5, whichever class is predicted"
    notes.append(f"{reading}. The other class gets the remaining probability.")
    return partial(_of_confidence, classes)


def is_pycaret_score(score: str, prediction: str) -> bool:
    words = name_words(score), name_words(prediction)
    is_old = (score, prediction) == ("Score", "Label")
    return is_old or words == (["prediction", "score"], ["prediction", "label"])


def holds_lists(column: pl.Series) -> bool:
    """Also as text, the way a CSV file keeps them."""
    if column.dtype == pl.String:
        return bool(column.count()) and column.str.contains(_LIST).all()
    return isinstance(column.dtype, pl.List | pl.Array)


def _rises_with(score: pl.Series, prediction: pl.Series) -> bool:
    """Whether a threshold gives the predictions; a confidence in the predicted class does not."""
    pairs = pl.DataFrame({"score": score.fill_nan(None), "class": prediction}).drop_nulls()
    spans = (
        pairs.group_by("class").agg(low=pl.min("score"), high=pl.max("score")).sort("low", "high")
    )
    return spans.height == 2 and bool(spans["high"][0] <= spans["low"][1])


def _is_confidence(
    score: pl.Series, prediction: pl.Series, classes: Classes, is_pycaret: bool
) -> bool:
    count, known = len(classes.names), score.drop_nans().drop_nulls()
    least = 0 if is_pycaret else 1 / max(count, 1) - _ROUNDING
    if count < 2 or known.is_empty() or not known.is_between(least, 1).all():
        return False
    if count > 2:
        return prediction.drop_nulls().n_unique() > 2 or is_pycaret
    # Another table may have a `Score` and a `Label` too, so those names prove nothing.
    is_certain = is_pycaret and score.name != "Score"
    return is_certain or not _rises_with(score, prediction)


def _as_it_is(score: pl.Series, _prediction: pl.Series | None) -> tuple[pl.Series, ...]:
    return (score,)


def _unused(_score: pl.Series, _prediction: pl.Series | None) -> tuple[pl.Series, ...]:
    return ()


def _of_confidence(
    classes: Classes, score: pl.Series, prediction: pl.Series | None
) -> tuple[pl.Series, ...]:
    assert prediction is not None
    predicted, sure = classes.codes(prediction), score.cast(pl.Float64).to_numpy()
    sure = np.where(predicted < 0, np.nan, sure)
    return tuple(
        pl.Series(f"{score.name}[{name}]", np.where(predicted == at, sure, 1 - sure))
        for at, name in enumerate(classes.names)
    )


def _reader_of_lists(score: pl.Series) -> ScoreReader:
    lists = _as_lists(score)
    inner = lists.explode()
    if isinstance(inner.dtype, pl.Struct):
        fields = {one.name.casefold(): one.name for one in inner.dtype.fields}
        keys, values = (
            [fields[name] for name in names if name in fields]
            for names in (_CLASS_FIELDS, _SCORE_FIELDS)
        )
        if keys and values:
            classes = inner.struct.field(keys[0]).drop_nulls().unique().sort().cast(pl.String)
            return partial(_by_class, keys[0], values[0], tuple(classes))
    lengths = lists.list.len().drop_nulls().unique()
    lengths = lengths.filter(lengths > 0)
    if not inner.dtype.is_numeric() or len(lengths) != 1 or lengths[0] > _MOST_CLASSES:
        raise DataError(
            f"The score option names {score.name!r}, which holds lists, but not every list has "
            "one probability for each class. Pass one column for each class."
        )
    return partial(_by_position, lengths[0])


def _as_lists(score: pl.Series) -> pl.Series:
    if score.dtype == pl.String:
        return score.str.extract_all(_NUMBER).cast(pl.List(pl.Float64))
    return score.arr.to_list() if score.dtype == pl.Array else score


def _by_position(
    count: int, score: pl.Series, _prediction: pl.Series | None
) -> tuple[pl.Series, ...]:
    lists = _as_lists(score).cast(pl.List(pl.Float64))
    names = [f"{score.name}[{at}]" for at in range(count)] if count > 1 else [score.name]
    return tuple(lists.list.get(at, null_on_oob=True).alias(name) for at, name in enumerate(names))


def _by_class(
    key: str, value: str, classes: tuple[str, ...], score: pl.Series, _prediction: pl.Series | None
) -> tuple[pl.Series, ...]:
    entry, lists = pl.element().struct, _as_lists(score)
    return tuple(
        lists.list.eval(entry.field(value).filter(entry.field(key).cast(pl.String) == name))
        .list.first()
        .cast(pl.Float64, strict=False)
        .alias(f"{score.name}[{name}]")
        for name in classes
    )
