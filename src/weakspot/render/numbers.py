"""How numbers are written."""

import math
from dataclasses import dataclass

from weakspot.results.base import Estimate, Measure

_METRIC_NAMES = {
    "brier": "Brier score",
    "loss": "mean loss",
    "quality": "mean quality",
    "token_f1": "token F1",
    "auc": "AUC",
    "f1": "F1",
    "macro_f1": "macro F1",
    "pearson": "Pearson correlation",
}


def number(value: float) -> str:
    """Three significant digits, without an exponent for everyday sizes."""
    if value == 0 or not 1e-4 <= abs(value) < 1e9:
        return f"{value + 0.0:.3g}"
    return f"{value:,.{max(2 - math.floor(math.log10(abs(value))), 0)}f}"


def percent(share: float) -> str:
    """One decimal, and more where that would round to nothing or to everything."""
    for decimals in (1, 2, 3):
        if share in (0, 1) or abs(round(100 * share, decimals)) not in (0, 100):
            break
    return f"{100 * share + 0.0:.{decimals}f}%"


def share_of(part: float, whole: float = 1.0) -> str:
    share = part / whole
    return f"{share:.0%}" if 0.095 <= share < 0.99 or share in (0, 1) else percent(share)


def p_text(p: float) -> str:
    return "< 1e-99" if p < 1e-99 else f"{p:.0e}" if p < 0.001 else f"{p:.2g}"


def metric_words(metric: str) -> str:
    return _METRIC_NAMES.get(metric, metric.replace("_", " "))


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


@dataclass(frozen=True)
class Units:
    measure: Measure

    def value(self, value: float) -> str:
        return percent(value) if self.measure.is_rate else number(value)

    def tick(self, value: float) -> str:
        return f"{100 * value:.4g}%" if self.measure.is_rate else f"{value + 0.0:,.6g}"

    def span(self, estimate: Estimate) -> str:
        return f"{self.value(estimate.low)} to {self.value(estimate.high)}"

    def estimate(self, estimate: Estimate) -> str:
        return f"{self.value(estimate.value)} ({self.span(estimate)})"

    def bare_gap(self, gap: float) -> str:
        return percent(gap).removesuffix("%") if self.measure.is_rate else number(gap)

    def gap(self, gap: float) -> str:
        return self.bare_gap(gap) + (" points" if self.measure.is_rate else "")

    def gap_span(self, gap: Estimate) -> str:
        return f"{self.bare_gap(gap.low)} to {self.bare_gap(gap.high)}"
