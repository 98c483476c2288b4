"""How the report of `corroborate` writes scores, which are in the table's own unit."""

from collections.abc import Callable

from weakspot.records.base import Estimate, Measure
from weakspot.report.numbers import Units, bracketed, metric_words
from weakspot.verbs.corroborate.result import CorroborateResult
from weakspot.wording import interval_name

UNKNOWN = "unknown"


class ScoreText:
    def __init__(self, report: CorroborateResult) -> None:
        self.report, self.metric = report, metric_words(report.metric)
        self.whole = 100 if report.unit == "percent" else 1
        self.units = Units(Measure(is_rate=report.unit != "number", higher_is_better=True))
        self.interval = interval_name(report.alpha)
        self.in_points = " in points" * self.units.measure.is_rate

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
