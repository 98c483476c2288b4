"""A model together with its patch, as an estimator of scikit-learn."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from weakspot.arrays import Array, Floats
from weakspot.errors import DataError, ModelError
from weakspot.models.user_model import call_model
from weakspot.outcomes.classes import Classes
from weakspot.verbs.repair.applying import patched, roles_for, table_for
from weakspot.verbs.repair.ranges import warn_of_ranges
from weakspot.verbs.repair.result import RepairResult
from weakspot.wording import listed


class _Patched(BaseEstimator):  # type: ignore[misc]
    def __init__(self, model: Any, repair: RepairResult) -> None:
        self.model, self.repair = model, repair

    def fit(self, X: Any, y: Any = None, **_: Any) -> Self:  # noqa: N803
        """Do nothing, because a patch is only valid for the model that it was built for."""
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.model!r})"

    def patched_outputs(self, rows: Any) -> Floats:
        """Call the model and correct its output, keeping the columns that `repair` was given."""
        inputs = [str(name) for name in getattr(self.model, "feature_names_in_", ())]
        inputs = inputs or list(self.repair.output.model_inputs)
        if isinstance(rows, np.ndarray | list):
            rows = self._named(np.asarray(rows), inputs)
        frame = table_for(self.repair, rows, roles_for(self.repair)).frame
        warn_of_ranges(self.repair, frame)
        output = call_model(self.model, frame, inputs or frame.columns, rows)
        return patched(self.repair, frame, self._in_order(output.prediction, output.scores))

    def _in_order(
        self, prediction: pl.Series | None, scores: Sequence[pl.Series]
    ) -> Sequence[pl.Series]:
        return scores if prediction is None else [prediction]

    def _named(self, matrix: Array, inputs: list[str]) -> pl.DataFrame:
        columns = matrix.reshape(len(matrix), -1).T
        if len(inputs) != len(columns):
            if needed := self.repair.column_kinds:
                raise DataError(
                    f"The patch reads {listed(needed)} by name, but an array has no column names. "
                    "Pass a pandas or Polars table instead."
                )
            inputs = [f"x{at}" for at in range(len(columns))]
        return pl.DataFrame(
            {name: one.tolist() for name, one in zip(inputs, columns, strict=True)}, strict=False
        )


class PatchedRegressor(RegressorMixin, _Patched):  # type: ignore[misc]
    def predict(self, X: Any) -> Floats:  # noqa: N803
        return self.patched_outputs(X)


class PatchedClassifier(ClassifierMixin, _Patched):  # type: ignore[misc]
    @property
    def classes_(self) -> Array:
        """The model's own classes, or the patch's if the model does not list any."""
        if hasattr(self.model, "classes_"):
            return np.asarray(self.model.classes_)
        names, kind = pl.Series(self._names), self.repair.output.label_kind
        if kind == "flag":
            return (names == "True").to_numpy()
        numbers = names.cast(pl.Int64, strict=False)
        return np.array((names if kind != "number" or numbers.has_nulls() else numbers).to_list())

    def predict_proba(self, X: Any) -> Floats:  # noqa: N803
        output, values = self.repair.output, self.patched_outputs(X)
        if values.ndim == 1:
            by_class = {output.positive: values, output.negative: 1 - values}
        else:
            by_class = dict(zip(output.classes, values.T, strict=True))
        return np.column_stack([by_class[name] for name in self._matched(self.classes_)])

    def predict(self, X: Any) -> Array:  # noqa: N803
        """Predict the likeliest class or, with two classes, use the threshold given to `repair`."""
        output, chances = self.repair.output, self.predict_proba(X)
        if output.positive is None:
            return np.asarray(self.classes_[output.decisions(chances)])
        at = self._matched(self.classes_).index(output.positive)
        return np.asarray(self.classes_[np.where(output.decisions(chances[:, at]), at, 1 - at)])

    @property
    def _names(self) -> list[str]:
        """In the order of the columns of a model that does not name its classes."""
        output = self.repair.output
        if len(output.classes) > 1:
            return list(output.classes)
        return [str(output.negative), str(output.positive)]

    def _matched(self, own: Any) -> list[str]:
        """The patch's name for each of the model's classes."""
        names = self._names
        classes = Classes(tuple(names), {name: at for at, name in enumerate(names)})
        found = [classes.find(one) for one in np.asarray(own).tolist()]
        if set(found) == set(range(len(names))):
            return [names[at or 0] for at in found]
        if len(found) != len(names) or not all(str(one).isdigit() for one in own):
            raise ModelError(
                f"The model has the classes {listed(np.asarray(own).tolist())}, but the patch is "
                f"for {listed(names)}. Wrap the model whose outputs were given to repair."
            )
        return names

    def _in_order(
        self, prediction: pl.Series | None, scores: Sequence[pl.Series]
    ) -> Sequence[pl.Series]:
        if not scores and prediction is not None and not hasattr(self.model, "predict"):
            return [prediction]
        if not scores:
            raise ModelError(
                "The patch adjusts probabilities, but the model has no predict_proba method. Wrap "
                "a model that has one, or a function that returns the probabilities."
            )
        if len(scores) != len(self.classes_):
            return scores
        own = [one.name for one in scores]
        is_named = not hasattr(self.model, "classes_") and not own[0].startswith("score #")
        by_class = dict(zip(self._matched(own if is_named else self.classes_), scores, strict=True))
        return [by_class[name] for name in self.repair.output.classes]


def wrapped(model: Any, repair: RepairResult) -> PatchedClassifier | PatchedRegressor:
    return (PatchedClassifier if repair.output.classes else PatchedRegressor)(model, repair)
