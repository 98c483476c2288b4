"""Read the model's output in one way throughout, and say how it differs after a change."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import numpy as np
import polars as pl

from weakspot.arrays import Array, Floats, Mask, Positions
from weakspot.errors import ModelError, OptionError
from weakspot.models.user_model import ModelOutput
from weakspot.options.roles import Roles
from weakspot.outcomes.classes import match_classes, spelling
from weakspot.outcomes.metrics import known_metric
from weakspot.outcomes.outcomes import as_numbers, has_fractions
from weakspot.outcomes.task import infer_task
from weakspot.report.numbers import number
from weakspot.verbs.perturb.result import Expected
from weakspot.wording import listed, plain_number

_TOLERANCE_IN_SPREADS = 0.1
_TOLERANCE_IN_MARGINS = 0.2
_MOST_CLASSES = 20
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Outputs:
    raw: ModelOutput
    answers: Array
    """Classes as text, or numbers."""
    known: Mask
    level: Floats | None
    """What an expected direction is about: a number, or the positive class's score."""
    chances: Floats | None
    """A column for each class."""

    def at(self, rows: Positions) -> "Outputs":
        prediction = None if self.raw.prediction is None else self.raw.prediction[rows]
        return Outputs(
            ModelOutput(prediction, tuple(score[rows] for score in self.raw.scores)),
            self.answers[rows],
            self.known[rows],
            None if self.level is None else self.level[rows],
            None if self.chances is None else self.chances[rows],
        )


@dataclass(frozen=True)
class ScoreMoves:
    sizes: Floats
    """How far each row's score moved. With an expected direction, only the wrong way counts."""
    is_large: Mask
    confidence: Floats
    """Ranks the rows by how sure the model was before; constant without probabilities."""


@dataclass(frozen=True)
class FlipCriterion:
    kind: Literal["classes", "score", "numbers"]
    threshold: float | None
    tolerance: float | None = None
    """How far a score or a number may move. None if the model gives only classes."""
    positive: str | None = None
    """The positive class, or its score's name."""
    has_probabilities: bool = False
    score_range: float = 0.0

    @classmethod
    def of(
        cls, output: ModelOutput, label: pl.Series | None, roles: Roles, metric: object, tol: Any
    ) -> "FlipCriterion":
        for option, value in (("threshold", roles.threshold), ("tolerance", tol)):
            if value is not None and not (isinstance(value, Real) and math.isfinite(value)):
                raise OptionError(f"The {option} option is {value!r}. Pass a finite number.")
        first = output.scores[0] if output.prediction is None else output.prediction
        if first.dtype.is_nested():
            raise ModelError(
                f"The model returned values like {listed(first.head(1).to_list())}. Return one "
                "class or number for each row, or a matrix of probabilities."
            )
        if not first.count():
            raise ModelError(
                "Every output of the model is missing. It must return a prediction for each row."
            )
        kind = _kind(output, label, roles.threshold, metric)
        threshold, positive = roles.threshold, None
        if kind == "score" and threshold is None:
            threshold = 0.5
        elif kind == "classes":
            positive = _positive(output, label, roles.positive)
            if threshold is not None and not (output.scores and positive):
                raise OptionError(
                    "The threshold option applies to the score of the positive class. Have the "
                    "model return scores and name that class with the positive option, or leave "
                    "the threshold out."
                )
        criterion = cls(kind, threshold, positive=positive)._with_scale_of(output)
        if tol is not None and (criterion.tolerance is None or tol < 0):
            raise OptionError(
                f"The tolerance option is {tol!r}. It must be 0 or more, and it needs a model "
                "that returns scores or numbers. Change it, or leave it out."
            )
        return criterion if tol is None else replace(criterion, tolerance=float(tol))

    def _with_scale_of(self, output: ModelOutput) -> "FlipCriterion":
        outputs = self.read(output)
        scores = self._scores(outputs)
        if scores is None or not outputs.known.any():
            return self
        if not np.isfinite(scores := scores[outputs.known]).all():
            return self
        cut = 0.5 if self.threshold is None else self.threshold
        if self.kind != "numbers" and 0 < cut < 1 and 0 <= scores.min() <= scores.max() <= 1:
            tolerance = _TOLERANCE_IN_MARGINS * min(cut, 1 - cut)
            return replace(self, tolerance=tolerance, has_probabilities=True, score_range=1.0)
        tolerance = _TOLERANCE_IN_SPREADS * float(scores.std())
        return replace(self, tolerance=tolerance, score_range=float(np.ptp(scores)))

    def _scores(self, outputs: Outputs) -> Floats | None:
        """A column for each score that decides the answer."""
        if self.kind == "classes" and self.threshold is None:
            return outputs.chances
        return None if outputs.level is None else outputs.level[:, None]

    @property
    def flip(self) -> str:
        if self.kind == "numbers":
            return f"the prediction moves by more than {number(self.tolerance or 0)}"
        if self.threshold is not None:
            return f"the score crosses {plain_number(self.threshold)}"
        return "the predicted class changes"

    def read(self, output: ModelOutput) -> Outputs:
        prediction, level, chances = output.prediction, None, None
        if self.kind != "classes":
            if prediction is None:
                raise ModelError(
                    "The model returned one number for each row at first, but a matrix for the "
                    "altered rows. It must return the same kind of output every time."
                )
            level = as_numbers(prediction, "model")
            output = ModelOutput(None, (prediction,)) if self.kind == "score" else output
        elif output.scores:
            chances = np.column_stack([as_numbers(score, "model") for score in output.scores])
            names = [score.name for score in output.scores]
            level = chances[:, names.index(self.positive)] if self.positive in names else None
            if prediction is None:
                best = np.array(names)[chances.argmax(axis=1)]
                known = np.isfinite(chances.sum(axis=1))
                return self._decided(output, best, known, level, chances)
        if self.kind != "classes":
            assert level is not None
            return self._decided(output, level, np.isfinite(level), level, chances)
        assert prediction is not None
        answers = np.array([spelling(value) for value in prediction], object)
        if level is None and self.positive is not None:
            level = (answers == self.positive).astype(np.float64)
        elif level is None and prediction.dtype.is_numeric():
            level = as_numbers(prediction, "model")
        return self._decided(output, answers, prediction.is_not_null().to_numpy(), level, chances)

    def _decided(
        self,
        output: ModelOutput,
        answers: Array,
        known: Mask,
        level: Floats | None,
        chances: Floats | None,
    ) -> Outputs:
        if self.threshold is not None and level is not None:
            is_single = output.scores[0].dtype == pl.Float32
            cut = np.float32(self.threshold) if is_single else self.threshold
            answers = np.where(level >= cut, "positive", "negative")
            output = replace(output, prediction=None)
        return Outputs(output, answers, known, level, chances)

    def flipped(self, old: Outputs, new: Outputs, expected: Expected = "same") -> Mask:
        """An output that goes missing is a flip."""
        if expected == "same" and self.kind != "numbers":
            return np.asarray((old.answers != new.answers) | ~new.known, np.bool_)
        assert old.level is not None
        assert new.level is not None
        rise = new.level - old.level
        allowed = self.tolerance or 0.0
        wrong = {"same": np.abs(rise) - allowed, "not_lower": -rise, "not_higher": rise}
        return np.asarray((wrong[expected] > _ROUNDING * np.abs(old.level)) | ~new.known)

    def moves(self, old: Outputs, new: Outputs, expected: Expected) -> ScoreMoves | None:
        """An output that goes missing has moved by the whole range of the scores."""
        before, after = self._scores(old), self._scores(new)
        if self.tolerance is None or before is None or after is None or before.shape != after.shape:
            return None
        if expected == "same":
            sizes = np.abs(after - before).max(axis=1)
        else:
            assert old.level is not None
            assert new.level is not None
            sizes = np.maximum((new.level - old.level) * (1 if expected == "not_higher" else -1), 0)
        is_lost = ~new.known | ~np.isfinite(sizes)
        sizes = np.where(is_lost, self.score_range, sizes)
        is_large = sizes - self.tolerance > _ROUNDING * np.abs(before).max(axis=1)
        confidence = np.abs(before - 0.5).min(axis=1) * self.has_probabilities
        return ScoreMoves(sizes, is_large | is_lost, confidence)

    def pressure(self, old: Outputs, new: Outputs) -> Floats:
        """How far each output has moved towards a flip; 0 where the model gives only classes."""
        moved = np.zeros(len(old.known))
        if old.chances is not None and new.chances is not None:
            held = (np.arange(len(moved)), old.chances.argmax(axis=1))
            moved = old.chances[held] - new.chances[held]
        elif self.kind != "classes" and old.level is not None and new.level is not None:
            rise = new.level - old.level
            is_number = self.kind == "numbers"
            moved = np.abs(rise) if is_number else np.where(old.answers == "positive", -rise, rise)
        return np.nan_to_num(moved)

    def shown(self, outputs: Outputs, row: int, expected: Expected = "same") -> str:
        if not outputs.known[row]:
            return "(missing)"
        if self.kind != "classes":
            assert outputs.level is not None
            return plain_number(outputs.level[row], 5)
        shown = str(outputs.answers[row])
        if outputs.chances is not None:
            names = [score.name for score in outputs.raw.scores]
            at = 1 if len(names) == 2 else int(outputs.chances[row].argmax())
            follows_positive = len(names) == 2 or self.threshold is not None or expected != "same"
            if follows_positive and self.positive in names:
                at = names.index(self.positive)
            what = "probability of" if self.has_probabilities else "score for"
            shown += f" ({what} {names[at]}: {plain_number(outputs.chances[row, at], 5)})"
        return shown.replace("score #", "class #")


def _kind(
    output: ModelOutput, label: pl.Series | None, threshold: float | None, metric: object
) -> Literal["classes", "score", "numbers"]:
    prediction = output.prediction
    if output.scores or prediction is None or not prediction.dtype.is_numeric():
        return "classes"
    task = known.task if (known := known_metric(metric)) else None
    if threshold is not None:
        return "score"
    if task == "numbers":
        return "numbers"
    if label is not None:
        if has_fractions(prediction) and label.drop_nulls().n_unique() <= 2:
            return "score"
        return task if task == "classes" else infer_task(label, prediction, [])
    if has_fractions(prediction):
        return "score" if prediction.is_between(0, 1).all() else "numbers"
    is_many = prediction.dtype.is_float() and prediction.n_unique() > _MOST_CLASSES
    return "numbers" if is_many else "classes"


def _positive(output: ModelOutput, label: pl.Series | None, given: object) -> str | None:
    own = pl.Series([score.name for score in output.scores]) if output.scores else output.prediction
    assert own is not None
    if output.scores and output.scores[0].name.startswith("score #"):
        # Scores without names are for the classes in sorted order.
        known = range(len(own)) if label is None else label.drop_nulls().unique().sort()
        classes = match_classes(pl.Series(known), None, [])
        at = classes.conventional_positive if given is None else classes.require(given, "positive")
        at = 1 if at is None and len(own) == 2 else at
        return own[at] if at is not None and at < len(own) else None
    classes = match_classes(own, None, [])
    if given is not None and classes.find(given) is None and not output.scores:
        if label is not None and match_classes(label, None, []).find(given) is not None:
            return spelling(given)  # The model has not predicted it so far.
    at = classes.conventional_positive if given is None else classes.require(given, "positive")
    if at is None and len(output.scores) == 2:
        return output.scores[1].name
    return None if at is None else classes.names[at]
