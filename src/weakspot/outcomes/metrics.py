"""Every metric, with all that the verbs need to know of it. A new one is an entry in `METRICS`."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Literal, TypeAlias

import narwhals as nw
import numpy as np
import polars as pl

from weakspot.arrays import Floats
from weakspot.errors import OptionError
from weakspot.outcomes import answer_scores, loss_expressions, set_metrics
from weakspot.outcomes.expressions import PREDICTED, TRUTH, Row, as_number, probability_column
from weakspot.outcomes.outcomes import ClassOutcomes, Outcomes, Task
from weakspot.outcomes.set_metrics import SetMetric
from weakspot.records.base import Measure
from weakspot.wording import joined, suggestion

Expectation: TypeAlias = tuple[Floats, Floats]
"""By the model's own probabilities: each row's expected loss, and its chance of being counted."""
Form: TypeAlias = Literal[
    "mean", "root", "f1", "set", "correlation", "r2", "binned", "pass", "calibration", "function"
]
"""How a value follows from the rows. Only a mean of their losses can be searched."""


@dataclass(frozen=True)
class Metric:
    name: str
    task: Task | Literal["answers"] | None
    """None where the user gives each row's number."""
    loss: Callable[[Row], nw.Expr] | None = None
    """Null for a row that the metric does not count."""
    _: KW_ONLY
    label: str | None = None
    """In a sentence, if not the name with spaces."""
    form: Form = "mean"
    range: tuple[float, float] = (0.0, math.inf)
    two_class_range: tuple[float, float] | None = None
    is_rate: bool = False
    """Whether it is shown in percent."""
    perfect: float | None = None
    """Set where higher is better: a mean is then this number less the loss."""
    needs: Literal["positive", "probabilities", "ranking"] | None = None
    counts: str = "rows"
    counts_by_prediction: bool = False
    """If so, two models count different rows, which cannot be paired."""
    expected: Callable[[ClassOutcomes], Expectation] | None = None
    """Not needed for a rate about the positive class."""
    of_set: SetMetric | None = None
    of_answer: Callable[[str, str], float] | None = None
    is_squared: bool = False
    chance: tuple[str, float] | None = None
    """The metric that shows skill beyond chance in its place, and that one's value by chance."""
    against_a_constant: str | None = None
    """The metric that stands in, if a constant prediction would win by this one."""
    diagnosis: str | None = None
    """What a high loss says, if it can only mean overconfidence."""
    is_signed: bool = False
    """Whether neither direction is the worse one, so that both are searched."""
    ideal: float | None = None
    """The best value of a signed metric, if it has one."""
    for_scores: "Metric | None" = None
    """The same metric for a probability in place of an amount."""
    best_centre: Literal["mean", "median"] = "mean"
    """The constant amount with the least loss."""
    is_for_counts: bool = False
    """Whether it needs labels of at least 0, and predictions above 0."""

    @property
    def measure(self) -> Measure:
        higher = self.perfect is not None
        return Measure(
            is_rate=self.is_rate,
            higher_is_better=higher,
            counts=self.counts,
            is_signed=self.is_signed,
        )

    @property
    def is_fraction(self) -> bool:
        return self.is_rate or self.form in ("f1", "set", "correlation", "r2")

    @property
    def is_share(self) -> bool:
        return self.is_fraction and self.range == (0, 1)

    @property
    def can_be_paired(self) -> bool:
        return self.form == "mean" and not self.counts_by_prediction

    @property
    def counts_every_row(self) -> bool:
        return self.counts == "rows"

    @property
    def needs_scores(self) -> bool:
        return self.needs in ("probabilities", "ranking")

    @property
    def loss_limits(self) -> tuple[float, float]:
        least, most = sorted(map(self.from_loss, self.range))
        return least, most

    def fitted(self, classes: int, costs: Mapping[str, float] | None) -> "Metric":
        """With the range that it has for these classes and costs."""
        if costs is not None and self.loss is loss_expressions.cost:
            return replace(self, range=(0, max(costs.values())))
        return (
            replace(self, range=self.two_class_range)
            if self.two_class_range and classes == 2
            else self
        )

    def mirrored(self) -> "Metric":
        """With the same values, but a loss that is higher where they are lower."""
        loss, most = self.loss, 1.0 if self.is_share else 0.0
        assert loss is not None
        return replace(self, loss=lambda row: most - loss(row), perfect=most)

    def is_like(self, other: "Metric") -> bool:
        """Whether both have one loss, as accuracy and the error rate do."""
        shares_loss = self.loss is not None and self.loss is other.loss
        return self.name == other.name or (shares_loss and self.form == other.form)

    def from_loss(self, loss: float) -> float:
        """It is its own inverse."""
        return loss if self.perfect is None else self.perfect - loss

    def in_outcome_unit(self, gap: float) -> float:
        """A gap in the metric as one in the predictions."""
        return math.sqrt(gap) if self.is_squared else gap

    def expectation(self, outcomes: ClassOutcomes) -> Expectation | None:
        if self.needs != "positive":
            return self.expected(outcomes) if self.expected else None
        assert outcomes.positive is not None
        chance, rows = _probabilities(outcomes)[:, outcomes.positive], len(outcomes.truth)
        truths = (np.full(rows, outcomes.positive + other, np.int32) for other in (0, 1))
        losses = np.array([self.losses(replace(outcomes, truth=truth)) for truth in truths])
        chances = np.array([chance, 1 - chance]) * ~np.isnan(losses)
        return (chances * np.nan_to_num(losses)).sum(axis=0), chances.sum(axis=0)

    def losses(self, outcomes: Outcomes) -> Floats:
        """NaN where it does not count the row. Without a loss of its own, it counts all as 0."""
        if self.loss is None:
            return np.zeros(len(outcomes.truth))
        columns: dict[str, Any] = {TRUTH: outcomes.truth, PREDICTED: outcomes.predicted}
        positive = costs = None
        if isinstance(outcomes, ClassOutcomes):
            positive, costs = outcomes.positive, outcomes.costs
            if outcomes.probabilities is not None and self.needs == "probabilities":
                columns |= {
                    probability_column(k): p for k, p in enumerate(outcomes.probabilities.T)
                }
        loss = self.loss(Row.of_columns(len(columns) - 2, positive, costs))
        losses: Floats = nw.from_native(pl.DataFrame(columns)).select(loss=loss)["loss"].to_numpy()
        return losses


def _probabilities(outcomes: ClassOutcomes) -> Floats:
    assert outcomes.probabilities is not None
    return outcomes.probabilities


def _on_every_row(loss: Floats) -> Expectation:
    return loss, np.ones_like(loss)


def _expected_errors(outcomes: ClassOutcomes) -> Expectation:
    chosen = _probabilities(outcomes)[np.arange(len(outcomes.predicted)), outcomes.predicted]
    return _on_every_row(1 - chosen)


def _expected_log_loss(outcomes: ClassOutcomes) -> Expectation:
    chances = _probabilities(outcomes)
    return _on_every_row(
        -(chances * np.log(np.maximum(chances, loss_expressions.LEAST_PROBABILITY))).sum(axis=1)
    )


def _expected_brier(outcomes: ClassOutcomes) -> Expectation:
    squares = np.square(_probabilities(outcomes)).sum(axis=1)
    return _on_every_row((1 - squares) * loss_expressions.brier_scale(len(outcomes.classes.names)))


_rate = partial(Metric, task="classes", is_rate=True, range=(0, 1))
_score = partial(Metric, task="classes", perfect=1, range=(0, 1))
_negatives = partial(_rate, needs="positive", counts="rows whose label is negative")
_positives = partial(_rate, needs="positive", counts="rows whose label is positive")
_of_probabilities = partial(Metric, task="classes", needs="probabilities")
_ranking = partial(_score, form="set", needs="ranking", chance=("auc", 0.5))
_calibration = partial(Metric, task=None, form="calibration")
_bias = partial(Metric, "bias", is_signed=True, ideal=0.0)

METRICS = {
    metric.name: metric
    for metric in (
        _rate("error_rate", loss=loss_expressions.wrong, expected=_expected_errors),
        _rate("accuracy", loss=loss_expressions.wrong, expected=_expected_errors, perfect=1.0),
        _negatives("false_positive_rate", loss=loss_expressions.false_positives),
        _positives("false_negative_rate", loss=loss_expressions.false_negatives),
        _rate(
            "precision",
            loss=loss_expressions.false_discoveries,
            perfect=1,
            needs="positive",
            counts="rows predicted positive",
            counts_by_prediction=True,
        ),
        _positives("recall", loss=loss_expressions.false_negatives, perfect=1),
        _rate(
            "overconfidence",
            loss=loss_expressions.overconfidence,
            needs="probabilities",
            range=(-1, 1),
            against_a_constant="error_rate",
            diagnosis="The model is wrong here more often than its own probabilities predict.",
        ),
        _of_probabilities("log_loss", loss=loss_expressions.log_loss, expected=_expected_log_loss),
        _of_probabilities(
            "brier",
            loss=loss_expressions.brier,
            expected=_expected_brier,
            label="Brier score",
            range=(0, 2),
            two_class_range=(0, 1),
            is_squared=True,
        ),
        Metric(
            "absolute_error",
            "numbers",
            lambda row: (row.predicted - row.truth).abs(),
            best_centre="median",
        ),
        Metric("squared_error", "numbers", loss_expressions.squared_error, is_squared=True),
        Metric("cost", "classes", loss_expressions.cost, needs="positive", label="cost per row"),
        _bias(
            "numbers",
            lambda row: row.predicted - row.truth,
            range=(-math.inf, math.inf),
            against_a_constant="squared_error",
            for_scores=_bias(
                "classes",
                loss_expressions.excess_probability,
                range=(-1, 1),
                is_rate=True,
                needs="probabilities",
                against_a_constant="brier",
            ),
        ),
        Metric(
            "relative_error",
            "numbers",
            loss_expressions.relative_error,
            counts="rows whose label is not 0",
            best_centre="median",
        ),
        Metric(
            "poisson_deviance",
            "numbers",
            loss_expressions.poisson_deviance,
            label="Poisson deviance",
            is_for_counts=True,
        ),
        _rate(
            "selection_rate",
            loss=lambda row: as_number(row.is_flagged),
            needs="positive",
            is_signed=True,
        ),
        _rate(
            "calibration_error", form="binned", needs="probabilities", against_a_constant="brier"
        ),
        Metric(
            "rmse",
            "numbers",
            loss_expressions.squared_error,
            form="root",
            label="RMSE",
            against_a_constant="squared_error",
        ),
        _score(
            "r2", task="numbers", form="r2", range=(-math.inf, 1), label="R²", chance=("r2", 0.0)
        ),
        _rate(
            "pass@K",
            loss=loss_expressions.wrong,
            form="pass",
            perfect=1,
            against_a_constant="error_rate",
        ),
        _score("exact_match", task="answers", of_answer=answer_scores.exact_match, is_rate=True),
        _score("token_f1", task="answers", of_answer=answer_scores.token_f1, label="token F1"),
        _score("f1", loss=loss_expressions.f1_misses, form="f1", needs="positive", label="F1"),
        _score(
            "macro_f1",
            form="set",
            of_set=set_metrics.MACRO_F1,
            label="macro F1",
            against_a_constant="error_rate",
        ),
        _ranking("auc", of_set=set_metrics.AUC, label="AUC"),
        _ranking("average_precision", of_set=set_metrics.AVERAGE_PRECISION),
        _score(
            "pearson",
            task="numbers",
            form="correlation",
            range=(-1, 1),
            label="Pearson correlation",
            chance=("pearson", 0.0),
        ),
        Metric("loss", None, label="mean loss"),
        Metric("quality", None, label="mean quality", perfect=0.0),
        _calibration(
            "calibration_gap", label="gap in outcomes from other rows with similar predictions"
        ),
        _calibration("calibration_slope_gap", label="gap in calibration slope from the other rows"),
    )
}
SEARCHABLE = tuple(name for name, one in METRICS.items() if one.form == "mean" and one.loss)


def known_metric(choice: object) -> Metric | None:
    if not isinstance(choice, str):
        return None
    if re.fullmatch("pass@[1-9][0-9]*", choice):
        return replace(METRICS["pass@K"], name=choice)
    return METRICS.get(choice)


def find_metric(name: object, *, must_be_a_mean: bool) -> Metric:
    metric = known_metric(name)
    if name == "pass@K" and not must_be_a_mean:
        raise OptionError("In the metric pass@K, replace K with the number of tries, as in pass@5.")
    if metric and metric.task and (metric.form == "mean" or not must_be_a_mean):
        return metric
    if must_be_a_mean and (not isinstance(name, str) or (metric and metric.task)):
        raise OptionError(
            f"The metric {name!r} is not an average over rows, so it cannot be used to search for "
            f"subgroups. Use {joined(SEARCHABLE, 'or')}, or pass your own number for each row "
            "with the loss option."
        )
    known = SEARCHABLE if must_be_a_mean else [n for n, one in METRICS.items() if one.task]
    raise OptionError(f"There is no metric {name!r}. {suggestion(str(name), known, 'metrics')}")
