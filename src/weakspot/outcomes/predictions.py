"""Call the user's model for the outputs of a data set."""

from dataclasses import replace
from typing import Any

import polars as pl

from weakspot.errors import OptionError
from weakspot.io.table import is_text
from weakspot.models.text_pipelines import reads_texts
from weakspot.models.user_model import call_model, load_model
from weakspot.options.roles import Roles, refuse_together
from weakspot.options.values import names
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.outcomes import has_fractions
from weakspot.wording import listed


def with_predictions(dataset: Dataset, original: object) -> Dataset:
    """The data set with the output of `roles.model`, if there is one."""
    if (roles := dataset.roles).model is None:
        return dataset
    refuse_together(roles, "model", ("prediction", "score", "loss", "quality"))
    model = load_model(roles.model)
    frame, inputs = dataset.table.frame, model_inputs(model, dataset)
    if reads_texts(model) and roles.text is None:
        note = (
            f"The model was given the texts in {inputs[0]!r}. Use the text option to choose "
            "another column."
        )
        dataset = replace(dataset, table=replace(dataset.table, notes=(*dataset.table.notes, note)))
    output = call_model(model, frame, inputs, original if roles.join is None else None)
    if output.prediction is not None and _is_score(output.prediction, dataset.label, roles):
        if not output.scores:
            return replace(dataset, scores=(output.prediction,))
    return replace(dataset, prediction=output.prediction, scores=output.scores)


def _is_score(output: pl.Series, label: pl.Series | None, roles: Roles) -> bool:
    two_classes = label is not None and label.drop_nulls().n_unique() <= 2
    return two_classes and (has_fractions(output) or roles.threshold is not None)


def model_inputs(model: Any, dataset: Dataset) -> list[str]:
    """The columns that the model is given, in every verb."""
    if reads_texts(model):
        return [_text_column(dataset)]
    if fitted_on := [str(name) for name in getattr(model, "feature_names_in_", ())]:
        return fitted_on
    if getattr(model, "n_features_in_", None) == len(dataset.features):
        return list(dataset.features)
    # A function picks its own columns; an estimator must not be handed ids and clusters.
    hidden = dataset.role_columns
    if not hasattr(model, "predict"):
        hidden &= set() if dataset.label is None else {dataset.label.name}
    return [name for name in dataset.table.frame.columns if name not in hidden]


def _text_column(dataset: Dataset) -> str:
    frame = dataset.table.frame
    without_role = [name for name in frame.columns if name not in dataset.role_columns]
    strings = [name for name in without_role if frame.schema[name] == pl.String]
    free = [name for name in strings if is_text(frame[name])]
    found = (
        names(dataset.roles.text, "text")
        or [name for name in free if name in (*dataset.features, *dataset.texts)]
        or free
        or strings
    )
    if len(found) != 1:
        raise OptionError(
            "The model takes one text for each row, "
            + (
                f"which could be any of {listed(found)}. "
                if found
                else "but no column holds text. "
            )
            + (
                "Name that column with the text option, or wrap the model in a function that "
                "takes the table."
            )
        )
    return dataset.table.column(found[0], "text").name
