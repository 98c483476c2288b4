"""Fit the definition of the outcome once, and apply it to any rows."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from weakspot.arrays import Floats, Mask, where_true
from weakspot.errors import DataError, OptionError
from weakspot.options.roles import refuse_together
from weakspot.outcomes.answer_scores import answer_losses
from weakspot.outcomes.class_inference import fit_classes
from weakspot.outcomes.classes import MISSING, UNKNOWN, Classes
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.definition_checks import (
    check_costs,
    check_counts,
    check_probabilities,
    check_threshold,
)
from weakspot.outcomes.engine_losses import given_expressions, output_expressions
from weakspot.outcomes.expressions import (
    GIVEN,
    PREDICTED,
    TRUTH,
    OutcomeExpressions,
    Row,
    Step,
    column_for,
    number_in,
)
from weakspot.outcomes.losses import Losses, OutputNames
from weakspot.outcomes.metrics import METRICS, Metric, find_metric, known_metric
from weakspot.outcomes.outcomes import (
    ClassOutcomes,
    NumberOutcomes,
    Outcomes,
    as_numbers,
)
from weakspot.outcomes.task import DEFAULT_METRICS, infer_task
from weakspot.outcomes.unanswered import Unanswered, answered_wrongly
from weakspot.wording import counted, listed, plain_number


class Side(NamedTuple):
    """A model or a baseline, with the rows that it was fitted on."""

    definition: "OutcomeDefinition"
    dataset: Dataset
    shift: float = 0.0
    """What is added to its losses, so that they have the other side's zero."""


@dataclass(frozen=True)
class OutcomeDefinition:
    """All that was inferred from whole columns, so that any rows are scored alike."""

    metric: Metric
    columns: Sequence[Step]
    """From the roles' columns to the truth, the prediction and any probabilities, or the loss."""
    notes: tuple[str, ...]
    classes: Classes | None = None
    positive: int | None = None
    ends: tuple[float, float] = (0.0, 1.0)
    """The least and the greatest finite label, or given loss."""
    costs: Mapping[str, float] | None = None
    has_decisions: bool = True

    def expressions(
        self, names: Mapping[str, str], *, may_lack_labels: bool = False
    ) -> OutcomeExpressions:
        """What `losses` computes, for an engine. `names` are those that `role_columns` gives."""
        steps = ({column_for(role): nw.col(name) for role, name in names.items()}, *self.columns)
        if self.metric.task is None:
            return given_expressions(steps, self.ends[1], may_lack_labels)
        row = Row.of_columns(len(steps[-1]) - 2, self.positive, self.costs)
        classes = None if self.classes is None else len(self.classes.names)
        return output_expressions(steps, row, self.metric, classes, self.ends, names)

    def losses(self, dataset: Dataset) -> Losses:
        metric, choice = self.metric, dataset.roles.unanswered
        if metric.task == "answers":
            return self._of_answers(dataset)
        read = self._of_given if metric.task is None else self._of_outputs
        losses, labelled, answered = read(self._selected(dataset), dataset)
        lacks = "label, prediction or score" if metric.task else metric.name
        if not (labelled if choice == "wrong" else answered).any() and not dataset.is_part:
            raise DataError(
                f"Every row has a missing or infinite {lacks}. Check that the options name the "
                "right columns."
            )
        if choice is not None:
            losses = losses.if_wrong if choice == "wrong" else replace(losses, unanswered=None)
        used = labelled if choice == "wrong" else answered
        left_out = {f"with a missing or infinite {lacks}": int((~used & ~dataset.weightless).sum())}
        notes = (*self.notes, *self._on_counting_as_wrong()) if choice == "wrong" else self.notes
        return replace(losses, inferred=notes, left_out=left_out, sampling=_weights_in(dataset))

    def _of_given(self, frame: pl.DataFrame, dataset: Dataset) -> tuple[Losses, Mask, Mask]:
        """The losses, the rows that have a label, and those that have a usable output too."""
        values = frame[GIVEN].to_numpy()
        answered, infinite = np.isfinite(values) & ~dataset.weightless, np.isposinf(values)
        labelled = (answered | infinite | (not dataset.may_lack_labels)) & ~dataset.weightless
        losses = Losses(self.metric, np.where(answered, values, np.nan), None)
        if (rows := labelled & ~answered).any():
            wrong = np.where(rows, self.ends[1], losses.values)
            losses = replace(losses, unanswered=Unanswered(rows, True, infinite, wrong, None))
        return losses, labelled, answered

    def _of_outputs(self, frame: pl.DataFrame, dataset: Dataset) -> tuple[Losses, Mask, Mask]:
        metric, outcomes = self.metric, self._outcomes(frame, dataset)
        values, labelled, answered = metric.losses(outcomes), outcomes.labelled, outcomes.known
        answered &= np.isfinite(values) if metric.counts_every_row else ~np.isinf(values)
        if isinstance(outcomes, ClassOutcomes) and metric.needs_scores and not metric.loss:
            assert outcomes.ranking is not None
            answered &= np.isfinite(outcomes.ranking)
        names = _names_in(dataset, outcomes, metric)
        losses = Losses(metric, np.where(answered, values, np.nan), outcomes, names=names)
        if (rows := labelled & ~answered).any():
            filled = answered_wrongly(outcomes, rows, self.ends)
            wrong = np.where(labelled, metric.losses(filled), np.nan)
            unanswered = Unanswered(rows, True, rows & np.isinf(values), wrong, filled)
            losses = replace(losses, unanswered=unanswered)
        return losses, labelled, answered

    def _on_counting_as_wrong(self) -> Iterator[str]:
        least, most = self.ends
        if self.metric.task is None:
            yield (
                "Each unanswered row is given the worst value, "
                f"{plain_number(self.metric.from_loss(most))}."
            )
        elif self.metric.task == "numbers":
            yield (
                f"Each unanswered row counts as predicting {plain_number(least)} or "
                f"{plain_number(most)}, whichever is farther from its label."
            )
        elif self.metric.needs_scores:
            yield "Each unanswered row counts as predicting a wrong class with certainty."

    def __call__(self, dataset: Dataset) -> list[Losses]:
        return [self.losses(dataset)]

    def sides(self, dataset: Dataset) -> list[Side]:
        return [Side(self, dataset)]

    def _selected(self, dataset: Dataset) -> pl.DataFrame:
        columns = {}
        for role, column in self.role_columns(dataset).items():
            columns[column_for(role)] = column
            is_number = self.classes is None or role.startswith("score")
            if is_number and not column.dtype.is_numeric():
                columns[column_for(role)] = pl.Series(as_numbers(column, role.split()[0]))
        frame = nw.from_native(pl.DataFrame(columns))
        for step in self.columns:
            frame = frame.with_columns(**step)
        return frame.select(list(self.columns[-1])).to_native()

    def role_columns(self, dataset: Dataset) -> dict[str, pl.Series]:
        """The columns that are read, by their role. Scores are `score 0`, `score 1` and so on."""
        roles = ("label", "prediction") if self.metric.task else ("loss", "quality")
        found = {role: one for role in roles if (one := getattr(dataset, role)) is not None}
        scores = () if self.classes is None else dataset.scores
        return found | {f"score {at}": score for at, score in enumerate(scores)}

    def _outcomes(self, frame: pl.DataFrame, dataset: Dataset) -> Outcomes:
        truth, predicted = frame[TRUTH].to_numpy(), frame[PREDICTED].to_numpy()
        if self.classes is None:
            return NumberOutcomes(truth, predicted)
        if (truth == UNKNOWN).any() or (predicted == UNKNOWN).any():
            raise DataError(
                f"The labels or outputs in {dataset.table.name} have too many distinct values to "
                "be read consistently in all rows. Use the types option to set those columns to "
                "number, or to category if they are classes."
            )
        chances = frame.drop(TRUTH, PREDICTED).to_numpy(writable=True) if frame.width > 2 else None
        if chances is not None and len(dataset.scores) > 1:
            complete = np.isfinite(chances).all(axis=1)
            chances[~complete] = np.nan
            if dataset.prediction is None:
                predicted = np.where(complete, predicted, MISSING)
            check_probabilities(dataset.scores)
        score = as_numbers(dataset.scores[0], "score") if len(dataset.scores) == 1 else None
        return ClassOutcomes(
            self.classes,
            truth,
            predicted,
            chances,
            self.positive,
            score,
            self.costs,
            self.has_decisions,
        )

    def _of_answers(self, dataset: Dataset) -> Losses:
        references, answers, notes = dataset.label, dataset.prediction, self.notes
        assert references is not None
        assert answers is not None
        assert self.metric.of_answer is not None
        values = answer_losses(self.metric.of_answer, references, answers)
        if np.isnan(values).all():
            raise DataError(
                f"No row has a reference answer in {references.name!r}. Check that the label "
                "option names the right column."
            )
        left_out = {
            "without a reference answer": int((np.isnan(values) & ~dataset.weightless).sum())
        }
        silent = answers.is_null().to_numpy() & ~np.isnan(values)
        if dataset.roles.unanswered == "skip":
            values = np.where(silent, np.nan, values)
            left_out["without an answer"] = int(silent.sum())
        elif silent.any():
            notes += (f"Scored {counted(int(silent.sum()), 'missing answer')} as empty text.",)
        return Losses(self.metric, values, None, notes, left_out, sampling=_weights_in(dataset))


def _weights_in(dataset: Dataset) -> Floats | None:
    return None if dataset.weight is None else dataset.weight.to_numpy()


def _names_in(dataset: Dataset, outcomes: Outcomes, metric: Metric) -> OutputNames:
    assert dataset.label is not None
    scores, prediction = tuple(one.name for one in dataset.scores), dataset.prediction
    if metric.needs == "ranking" and len(scores) == 1:
        prediction = None
    names = OutputNames(dataset.label.name, None if prediction is None else prediction.name, scores)
    if isinstance(outcomes, NumberOutcomes):
        return names
    classes, positive = outcomes.classes, outcomes.positive
    return replace(
        names,
        classes=classes.names,
        positive=classes.conventional_positive if positive is None else positive,
        scored_class=outcomes.scored_class,
    )


def _finite_ends(values: Floats) -> tuple[float, float]:
    finite = where_true(values, np.isfinite(values))
    return (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)


def row_losses(dataset: Dataset, metric: object = None) -> Losses:
    """For a whole table, by a metric that is a mean."""
    return fit_outcome(dataset, metric).losses(dataset)


def fit_outcome(
    dataset: Dataset, name: object, *, must_be_a_mean: bool = True
) -> OutcomeDefinition:
    """`dataset` is a whole table, or a large one's sample. `name` is the metric's, or None."""
    label, prediction, scores = dataset.label, dataset.prediction, dataset.scores
    notes, costs = list(dataset.recognised.notes), dataset.roles.costs
    if costs is not None:
        name = "cost" if name is None else name
        check_costs(dataset, name)
    elif name == "cost":
        raise OptionError(
            "The metric cost needs the costs option, which gives the cost of a false positive and "
            "of a false negative, as in --costs false_negative=5."
        )
    if (metric := known_metric(name)) and metric.task == "answers":
        if label is None or prediction is None:
            raise OptionError(
                f"The metric {name} compares text answers. Name the reference answers with the "
                "label option, and the model's answers with the prediction option or the model "
                "option."
            )
        return OutcomeDefinition(metric, (), tuple(notes))
    if (given := dataset.loss if dataset.loss is not None else dataset.quality) is not None:
        return _of_given_numbers(given, dataset, name, must_be_a_mean)
    if metric and metric.needs == "ranking" and not must_be_a_mean and not scores:
        raise OptionError(
            f"The metric {name} ranks rows by a score. Name the score column with the score option."
        )
    if label is None or (prediction is None and not scores):
        raise OptionError(
            dataset.recognised.doubt
            or (
                "It is not clear which columns hold the true outcome and the model's output. Name "
                "the first with the label option, and the second with the prediction option, the "
                "score option or the model option. If each row is already scored, use the loss "
                "option or the quality option instead. The columns are "
                f"{listed(dataset.table.frame.columns, 30)}."
            )
        )
    check_threshold(dataset.roles, bool(scores))
    if name is not None:
        metric = find_metric(name, must_be_a_mean=must_be_a_mean)
    else:
        task = "classes" if scores else infer_task(label, prediction, notes)
        metric = METRICS[DEFAULT_METRICS[task]]
    if metric.for_scores and scores:
        metric = metric.for_scores
    if metric.task == "numbers":
        if prediction is None:
            raise OptionError(
                f"The metric {metric.name} needs predictions, not scores. Use the prediction "
                "option instead of the score option."
            )
        numbers = {TRUTH: number_in("label"), PREDICTED: number_in("prediction")}
        ends = _finite_ends(as_numbers(label, "label"))
        if metric.is_for_counts:
            check_counts(metric, label, prediction)
        return OutcomeDefinition(metric, [numbers], tuple(notes), ends=ends)
    classes, positive, columns = fit_classes(dataset, metric, notes)
    if metric.needs == "probabilities" and len(columns[-1]) == 2:
        raise OptionError(
            f"The metric {metric.name} needs probabilities from 0 to 1. Pass them with the score "
            "option."
        )
    metric = metric.fitted(len(classes.names), costs)
    is_only_ranked = metric.needs == "ranking" and dataset.roles.threshold is None
    has_decisions = not (
        is_only_ranked and len(scores) == 1 and (prediction is not None or len(columns[-1]) == 2)
    )
    return OutcomeDefinition(
        metric, columns, tuple(notes), classes, positive, costs=costs, has_decisions=has_decisions
    )


def _of_given_numbers(
    column: pl.Series, dataset: Dataset, name: object, must_be_a_mean: bool
) -> OutcomeDefinition:
    role = "loss" if dataset.loss is not None else "quality"
    if role == "loss":
        refuse_together(dataset.roles, role, ("quality",))
    values = as_numbers(column, role)
    finite = where_true(values, np.isfinite(values))
    is_rate = bool(((finite == 0) | (finite == 1)).all())
    rate_name = "error_rate" if role == "loss" else "accuracy"
    tries = known if (known := known_metric(name)) and known.form == "pass" and is_rate else None
    if name not in (None, role, rate_name if is_rate else None) and not tries:
        raise OptionError(
            f"The metric option is {name!r}, but the {role} option already says how well the "
            "model did on each row. Leave out the metric, or use the label option and the "
            f"prediction option instead of the {role} option."
        )
    is_share = bool(((finite >= 0) & (finite <= 1)).all())
    perfect = None if role == "loss" else float(is_share)
    ends = 0.0 if (finite >= 0).all() else -math.inf, 1.0 if is_rate or perfect else math.inf
    metric = Metric(str(name or role), None, range=ends, is_rate=is_rate, perfect=perfect)
    if tries:
        metric = replace(find_metric(name, must_be_a_mean=must_be_a_mean), task=None, loss=None)
    given = number_in(role) if perfect is None else perfect - number_in(role)
    least, most = _finite_ends(finite if perfect is None else perfect - finite)
    losses = least, 1.0 if is_share else most
    return OutcomeDefinition(metric, [{GIVEN: given}], dataset.recognised.notes, ends=losses)
