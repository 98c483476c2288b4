"""Load and call the user's model."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from weakspot.errors import ModelError, WeakspotError
from weakspot.io.frames import is_pandas, plain, to_series
from weakspot.models.text_pipelines import as_texts, reads_texts
from weakspot.wording import counted, listed

_WRAP_TEXTS = (
    "Wrap it in a function that passes it the texts, such as lambda table: "
    'model.predict_proba(table["text"]).'
)


@dataclass(frozen=True)
class ModelOutput:
    prediction: pl.Series | None
    scores: tuple[pl.Series, ...]
    """One column of probabilities for each class, named after it where the model says."""


def load_model(model: Any) -> Any:
    """The model itself, or the object that `module:name` points to."""
    if isinstance(model, str):
        model = import_object(model, "model")
    if not hasattr(model, "predict") and not callable(model):
        raise ModelError(
            f"The model option is a {type(model).__name__}, which cannot make predictions. Pass "
            "an object with a predict method, or a function that takes a table and returns "
            "predictions."
        )
    return model


def import_object(reference: str, option: str) -> Any:
    module, _, name = reference.partition(":")
    if not module or not name:
        raise ModelError(
            f"The {option} option is {reference!r}. Write it as module:name, for example "
            f"my_code:{option}. weakspot never loads pickled files, so load yours in that module."
        )
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return reduce(getattr, name.split("."), importlib.import_module(module.removesuffix(".py")))
    except Exception as error:
        raise ModelError(
            f"Cannot load {reference!r}: {type(error).__name__}: {error}. "
            "The module must be in the current folder or installed."
        ) from error


def call_model(
    model: Any, frame: pl.DataFrame, inputs: Sequence[str], original: object = None
) -> ModelOutput:
    """Predict every row. `original` is the caller's own table, if it holds the same rows."""
    table = _model_input(model, frame, inputs, original)
    try:
        output = model.predict(table) if hasattr(model, "predict") else model(table)
        probabilities = model.predict_proba(table) if hasattr(model, "predict_proba") else None
    except Exception as error:
        form = f"{type(table).__module__.partition('.')[0]} {type(table).__name__}"
        raise ModelError(
            f"The model raised {type(error).__name__}: {error}. It was given a {form} of "
            f"{listed(getattr(table, 'columns', inputs))}. Wrap it in a function that prepares "
            "its input, or pass its predictions with the prediction option instead."
        ) from error
    if len(getattr(output, "shape", ())) == 2 and output.shape[1] > 1:
        output, probabilities = None, output
    elif output is None or np.isscalar(output):
        raise ModelError(
            f"The model returned {output!r}. It must return one prediction for each row."
        )
    returned = getattr(probabilities if output is None else output, "shape", ())[:1]
    if hasattr(model, "steps") and returned == np.shape(table)[1:] != (frame.height,):
        raise ModelError(
            "The model returned one prediction for each column instead of each row, which "
            f"suggests that it takes a list of texts. {_WRAP_TEXTS}"
        )
    scores: tuple[pl.Series, ...] = ()
    if probabilities is not None:
        matrix = np.asarray(probabilities).reshape(len(probabilities), -1)
        classes = getattr(model, "classes_", getattr(probabilities, "columns", None))
        if classes is None or len(classes) != matrix.shape[1]:
            classes = [f"score #{i + 1}" for i in range(matrix.shape[1])]
        scores = tuple(
            _checked(part, str(name), frame.height)
            for name, part in zip(classes, matrix.T, strict=True)
        )
    prediction = None if output is None else _checked(output, "prediction", frame.height)
    return ModelOutput(prediction, scores)


def _model_input(model: Any, frame: pl.DataFrame, inputs: Sequence[str], original: Any) -> Any:
    if reads_texts(model):
        if len(inputs) != 1:
            raise ModelError(
                "The model takes one text for each row, but there are several input columns: "
                f"{listed(inputs)}. {_WRAP_TEXTS}"
            )
        return as_texts(frame[inputs[0]])
    wanted = [str(name) for name in getattr(model, "feature_names_in_", inputs)]
    if absent := [name for name in wanted if name not in frame.columns]:
        raise ModelError(
            f"The model was fitted on {listed(absent)}, which the table lacks. Add those columns."
        )
    if hasattr(model, "n_features_in_") and not hasattr(model, "feature_names_in_"):
        return frame[wanted].to_numpy()
    if is_pandas(original) and set(wanted) <= set(own := {str(c): c for c in original.columns}):
        return original[[own[name] for name in wanted]].copy()
    if isinstance(original, pl.DataFrame):
        return original.select(pl.selectors.by_name(wanted, require_all=False))
    if hasattr(model, "feature_names_in_") and importlib.util.find_spec("pandas"):
        import pandas

        return pandas.DataFrame({name: frame[name].to_numpy() for name in wanted})
    return frame[wanted]


def _checked(values: Any, name: str, rows: int) -> pl.Series:
    try:
        column = plain(to_series(values, name))
    except WeakspotError as error:
        raise ModelError(
            f"The model returned a {type(values).__name__} that is not one prediction for each "
            "row. Return a list or an array."
        ) from error
    if len(column) != rows:
        raise ModelError(
            f"The model returned {counted(len(column), 'prediction')} for "
            f"{counted(rows, 'row')}. It must return one for each row, in order."
        )
    return column
