"""Load the rows that have a label and an output, in the form that fitting and proof share."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from weakspot.arrays import Floats, Positions
from weakspot.errors import DataError, OptionError
from weakspot.io.table import Table, kind_of
from weakspot.models.user_model import load_model
from weakspot.options.roles import Roles
from weakspot.options.values import are_names, names
from weakspot.outcomes.calibration import has_targets, targets_of, with_any_threshold
from weakspot.outcomes.clusters import cluster_codes
from weakspot.outcomes.dataset import Dataset, load_dataset
from weakspot.outcomes.definition import row_losses
from weakspot.outcomes.metrics import METRICS, Metric
from weakspot.outcomes.outcomes import ClassOutcomes, Outcomes, as_numbers
from weakspot.outcomes.predictions import model_inputs
from weakspot.stats.residuals import Target
from weakspot.verbs.repair.fitting import Sample
from weakspot.verbs.repair.outputs import Output
from weakspot.wording import joined


@dataclass(frozen=True, kw_only=True)
class ScoredRows:
    table: Table
    sample: Sample
    output: Output
    metric: Metric
    columns: dict[str, pl.Series]
    """The label, and any clusters and weights, by role."""
    settings: dict[str, Any]
    """The other options with which a verb reads these rows."""
    output_name: str
    ignored: tuple[str, ...]
    """The columns that only `ignore` keeps out of the search."""

    @classmethod
    def of(cls, dataset: Dataset, metric: str | None, notes: list[str]) -> "ScoredRows":
        # A patch leaves a missing output missing, so such rows say nothing about it.
        dataset = dataset.with_roles(unanswered="skip")
        losses = row_losses(with_any_threshold(dataset), metric)
        outcomes, roles = losses.outcomes, dataset.roles
        if outcomes is None or not has_targets(dataset, outcomes):
            raise OptionError(
                "A patch adjusts probabilities or numbers, but repair was given neither. Set the "
                "label option, and pass either probabilities in the score option or predicted "
                "numbers in the prediction option. If your predictions are whole numbers that "
                "mean amounts rather than classes, set the metric option to squared_error."
            )
        targets, known = targets_of(dataset, outcomes)
        if not targets[0].is_in_unit:
            raise DataError(
                f"The scores in {dataset.scores[0].name!r} are not all between 0 and 1, so they "
                "are not probabilities. Convert them first (for logits, apply the logistic "
                "function), or use the audit command, which accepts any score."
            )
        notes += losses.notes
        given = [dataset.prediction] if not targets[0].is_event else dataset.scores
        output = _output_of(dataset, outcomes, targets[0])
        values = output.values([one for one in given if one is not None])
        truth = targets[0].outcome
        if isinstance(outcomes, ClassOutcomes) and output.kind == "probabilities":
            truth = np.array([output.classes.index(one) for one in outcomes.classes.names])
            truth = truth[outcomes.truth]
        columns = {
            role: column.filter(known)
            for role in ("label", "cluster", "weight")
            if (column := getattr(dataset, role)) is not None
        }
        clusters = None
        if "cluster" in columns and not columns["cluster"].is_unique().all():
            clusters = cluster_codes(columns["cluster"], [])
        hidden = dataset.role_columns.union(names(roles.ignore, "ignore"))
        settings: dict[str, Any] = {"features": roles.features, "text": roles.text}
        settings |= {"threshold": output.threshold, "costs": roles.costs}
        settings["ignore"] = [name for name in dataset.table.frame.columns if name in hidden]
        settings["positive"] = roles.positive if output.positive is None else output.positive
        default = "log_loss" if targets[0].is_event else "squared_error"
        return cls(
            table=replace(dataset.table.where(known), notes=()),
            sample=Sample(truth[known], values[known], dataset.weights_of(known), clusters),
            output=output,
            metric=_checked(losses.metric) if metric else METRICS[default],
            columns=columns,
            settings=settings,
            ignored=tuple(one for one in settings["ignore"] if one not in dataset.role_columns),
            output_name=next(
                one.name for one in given[output.adjusted_column :] if one is not None
            ),
        )

    def take(self, rows: Positions) -> "ScoredRows":
        return replace(
            self,
            table=replace(self.table, frame=self.table.frame[rows]),
            sample=self.sample.take(rows),
            columns={role: column.gather(rows) for role, column in self.columns.items()},
        )

    def as_given(self, outputs: Floats) -> pl.Series | pl.DataFrame:
        """As a verb takes a model's output."""
        if outputs.ndim == 1:
            return pl.Series(self.output_name, outputs)
        return pl.DataFrame(dict(zip(self.output.classes, outputs.T, strict=True)))

    def roles(self, outputs: Floats) -> dict[str, Any]:
        return self.columns | self.settings | {self.output.role: self.as_given(outputs)}

    def losses(self, outputs: Floats) -> Floats:
        """NaN where the metric does not count a row."""
        roles = Roles(**self.roles(outputs))
        dataset = load_dataset(self.table, roles, recognise_roles=False)
        return row_losses(dataset, self.metric.name).values


def _checked(metric: Metric) -> Metric:
    def is_a_loss(one: Metric) -> bool:
        is_signed = one.loss_limits[0] < 0 or one.is_signed
        return one.can_be_paired and one.loss is not None and not is_signed

    if not is_a_loss(metric):
        usable = (n for n, one in METRICS.items() if one.task == metric.task and is_a_loss(one))
        raise OptionError(
            f"A patch cannot be judged by {metric.name}. It needs a metric that averages a loss "
            "over the same rows with and without the patch. Set the metric option to "
            f"{joined(usable, 'or')}."
        )
    return metric


def _output_of(dataset: Dataset, outcomes: Outcomes, target: Target) -> Output:
    roles, table = dataset.roles, dataset.table
    given = roles.score if target.is_event else roles.prediction
    series = dataset.scores if target.is_event else [dataset.prediction]
    columns = tuple(one.name for one in series if one is not None)
    if are_names(given):
        columns = names(given, "score")
    elif not dataset.role_columns.issuperset(columns):  # An array may be the table's own column.
        columns = ()
    if len(columns) == 1 and len(dataset.scores) > 1 and table.frame[columns[0]].dtype.is_float():
        columns = ()  # A confidence means nothing without the predicted class.
    stored = {name: one for name, one in table.origin.columns.items() if name in columns}
    found: dict[str, Any] = {"columns": columns, "origin": replace(table.origin, columns=stored)}
    if roles.model is not None:
        found["model_inputs"] = model_inputs(load_model(roles.model), dataset)
    if not isinstance(outcomes, ClassOutcomes):
        return Output(kind="number", **found)
    assert dataset.label is not None
    found["label_kind"] = kind_of(dataset.label.dtype)
    classes = (str(target.name),) if len(dataset.scores) == 1 else _classes_of(dataset, outcomes)
    if len(classes) > 2:
        return Output(kind="probabilities", classes=classes, **found)
    [negative] = (one for one in outcomes.classes.names if one != target.name)
    found |= {"positive": target.name, "negative": negative}
    threshold = 0.5 if roles.threshold is None else roles.threshold
    return Output(kind="probability", classes=classes, threshold=threshold, **found)


def _classes_of(dataset: Dataset, outcomes: ClassOutcomes) -> tuple[str, ...]:
    """For each column of scores, the class that the loader took it to be for."""
    assert outcomes.probabilities is not None
    known = np.isfinite(outcomes.probabilities).all(axis=1)
    free = dict(zip(outcomes.classes.names, outcomes.probabilities[known].T, strict=True))
    classes = []
    for column in dataset.scores:
        own = as_numbers(column, "score")[known]
        name = next((one for one in free if np.array_equal(free[one], own)), None)
        # With a threshold, one of two columns is worked out from the other.
        name = name or min(free, key=lambda one: np.abs(free[one] - own).sum())
        classes.append(name)
        del free[name]
    return tuple(classes)
