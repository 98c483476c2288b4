"""How the report of `corroborate` writes scores, which are in the table's own unit."""

from collections.abc import Callable
from functools import cached_property
from math import inf

from weakspot.outcomes.metrics import known_metric
from weakspot.records.base import Estimate, Measure
from weakspot.report.numbers import Units, bracketed, metric_words
from weakspot.verbs.corroborate.result import CorroborateResult, ModelScores
from weakspot.verbs.corroborate.score_table import LOWER_IS_BETTER, NOT_RATES
from weakspot.wording import interval_name, name_words

UNKNOWN = "unknown"
_ENOUGH_TO_PREDICT = 5
"""With fewer benchmarks, the range for a new one mostly shows how few there are."""
_NEVER_NEGATIVE = {*f"{LOWER_IS_BETTER} {NOT_RATES}".split()} - {"elo", "nll"}


def is_predicted(model: ModelScores) -> bool:
    return model.next_benchmark is not None and len(model.scores) >= _ENOUGH_TO_PREDICT


class ScoreText:
    def __init__(self, report: CorroborateResult) -> None:
        self.report, self.metric = report, metric_words(report.metric)
        self.whole = 100 if report.unit == "percent" else 1
        self.units = Units(Measure(is_rate=report.unit != "number", higher_is_better=True))
        self.interval = interval_name(report.alpha)
        self.in_points = " in points" * self.units.measure.is_rate
        self.ranked = sorted(
            (one for one in report.agreements if one.spearman),
            key=lambda one: one.spearman.value if one.spearman else 0,
        )

    def ahead(self, model: ModelScores) -> str:
        """The range for a new benchmark, without the values that the metric cannot take."""
        if (found := model.next_benchmark) is None or not is_predicted(model):
            return UNKNOWN
        least, most = self._possible
        return f"{self.value(max(found.low, least))} to {self.value(min(found.high, most))}"

    @cached_property
    def _possible(self) -> tuple[float, float]:
        """Goes by the metric's name, unless the scores contradict that."""
        report, known = self.report, known_metric(self.report.metric.lower())
        least, most = -inf, inf
        if known and known.task:
            least, most = known.range
        elif _NEVER_NEGATIVE.intersection(name_words(report.metric)):
            least = 0
        values = [score.value for one in report.models for score in one.scores]
        if report.unit != "number":
            return 0, self.whole
        return least if least <= min(values) else -inf, most if most >= max(values) else inf

    def value(self, value: float) -> str:
        return self.units.value(value / self.whole)

    def tick(self, value: float) -> str:
        return self.units.tick(value / self.whole)

    def gap(self, gap: float) -> str:
        return self.units.bare_gap(gap / self.whole)


def written(estimate: Estimate | None, show: Callable[[float], str] = "{:.2f}".format) -> str:
    if estimate is None:
        return UNKNOWN
    return f"{show(estimate.value)} {bracketed(f'{show(estimate.low)} to {show(estimate.high)}')}"
