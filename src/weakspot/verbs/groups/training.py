"""Train an estimator without each domain in turn, and without random rows in their place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import Positions
from weakspot.errors import ModelError, OptionError
from weakspot.io.fingerprint import reseeded, row_keys
from weakspot.io.frames import is_pandas
from weakspot.io.table import Table
from weakspot.models.text_pipelines import as_texts, reads_texts
from weakspot.models.user_model import ModelOutput, call_model, import_object
from weakspot.options.roles import OUTPUT_ROLES, refuse_together
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.grouping import Members
from weakspot.outcomes.predictions import model_inputs
from weakspot.progress import stage
from weakspot.wording import counted, listed, shortened

_MOST_DOMAINS = 200


def held_out_predictions(
    estimator: Any,
    dataset: Dataset,
    domains: Sequence[Members],
    *,
    original: Any,
    seed: int,
    notes: list[str],
) -> tuple[Dataset, Dataset]:
    """The data set predicted domain by domain, and by random folds of the same sizes.

    `original` is the caller's own table, if it holds the same rows.
    """
    refuse_together(dataset.roles, "estimator", OUTPUT_ROLES)
    if dataset.label is None:
        raise OptionError("The estimator needs labels to train on. Set the label option.")
    if not 2 <= len(domains) <= _MOST_DOMAINS:
        raise OptionError(
            f"The by option makes {counted(len(domains), 'group')}, and the estimator is trained "
            f"once without each. Name columns that make 2 to {_MOST_DOMAINS} groups."
        )
    named = dataset.features_were_named
    inputs = [name for name in dataset.features if named or name not in domains[0].key]
    estimator = _seeded(estimator, seed)
    inputs += dataset.texts
    if reads_texts(estimator):
        inputs = model_inputs(estimator, dataset)
    if not inputs:
        raise OptionError(
            "There is no column to train the estimator on. Name some with the features option."
        )
    table = dataset.table.frame[inputs]
    if is_pandas(original) and set(inputs) <= set(original.columns):
        table = original[inputs]
    by_content = dataset.table.frame.with_columns(dataset.label.alias("\0label"))
    keys = reseeded(row_keys(Table(by_content)), seed)
    trainer = _Trainer(estimator, dataset, dataset.label, table, np.argsort(keys))
    folds = _random_folds(keys, dataset.cluster, [len(one.rows) for one in domains], seed)
    notes.append(f"Trained {counted(len(domains) + len(folds), 'model')} on {listed(inputs, 30)}.")
    return (
        trainer.predicted([(one.name, one.rows) for one in domains]),
        trainer.predicted([("a random fold", rows) for rows in folds]),
    )


def _seeded(estimator: Any, seed: int) -> Any:
    """An unfitted copy in which every unset `random_state` is the seed."""
    from sklearn.base import clone

    if isinstance(estimator, str):
        estimator = import_object(estimator, "estimator")
    try:
        copy = clone(estimator)
    except (TypeError, RuntimeError) as error:
        raise ModelError(
            f"The estimator is a {type(estimator).__name__}, which scikit-learn cannot copy. Pass "
            'an object with the methods "fit", "predict" and "get_params". For a model that is '
            "already trained, use the model option."
        ) from error
    unset = (name for name, value in copy.get_params().items() if value is None)
    return copy.set_params(**{name: seed for name in unset if name.endswith("random_state")})


def _random_folds(
    keys: NDArray[np.uint64], cluster: pl.Series | None, sizes: Sequence[int], seed: int
) -> list[Positions]:
    """A cluster stays in one fold, and so do identical rows."""
    if cluster is not None:
        keys = reseeded(row_keys(Table(cluster.to_frame())), seed)
    _, unit_of_row, unit_sizes = np.unique(keys, return_inverse=True, return_counts=True)
    middles = unit_sizes.cumsum() - unit_sizes / 2
    fold_of_row = np.searchsorted(np.cumsum(sizes), middles)[unit_of_row]
    return [np.flatnonzero(fold_of_row == fold) for fold in np.unique(fold_of_row)]


@dataclass(frozen=True)
class _Trainer:
    estimator: Any
    dataset: Dataset
    label: pl.Series
    inputs: Any
    order: Positions
    """Rows are given in this order, so that the table's own cannot matter."""

    def predicted(self, folds: Sequence[tuple[str, Positions]]) -> Dataset:
        held, outputs = [], []
        with stage("Training", len(folds)) as progress:
            for name, rows in folds:
                is_held = np.isin(self.order, rows)
                held.append(self.order[is_held])
                outputs.append(self._without(name, self.order[~is_held], held[-1]))
                progress.advance()
        restore = np.argsort(np.concatenate(held))
        predictions = [one.prediction for one in outputs if one.prediction is not None]
        if len(predictions) < len(outputs):
            raise ModelError(
                "The estimator predicts several values for each row. Use one that predicts a "
                "single value."
            )
        prediction = pl.concat([one.to_frame() for one in predictions], how="vertical_relaxed")
        scores: Sequence[pl.Series] = ()
        if all(one.scores for one in outputs):
            # A class that a fold's training rows lack gets no probability there.
            merged = pl.concat([pl.DataFrame(list(one.scores)) for one in outputs], how="diagonal")
            scores = merged.fill_null(0.0)[restore].get_columns()
        return replace(
            self.dataset, prediction=prediction.to_series()[restore], scores=tuple(scores)
        )

    def _without(self, name: str, training: Positions, held: Positions) -> ModelOutput:
        from sklearn.base import clone

        training = training[self.label.is_not_null().to_numpy()[training]]
        try:
            model = clone(self.estimator)
            given = self._rows(training)
            if reads_texts(model):
                given = as_texts(self.dataset.table.frame[self.inputs.columns[0]][training])
            model.fit(given, self.label.gather(training).to_numpy())
        except Exception as error:
            raise ModelError(
                f"Training without {name} raised {type(error).__name__}: "
                f"{shortened(str(error), 300).rstrip('.')}. Put encoding and imputation in a "
                "Pipeline, or choose the columns with the features option."
            ) from error
        columns = list(self.inputs.columns)
        return call_model(model, self.dataset.table.frame[held], columns, self._rows(held))

    def _rows(self, rows: Positions) -> Any:
        return self.inputs.iloc[rows] if is_pandas(self.inputs) else self.inputs[rows]
