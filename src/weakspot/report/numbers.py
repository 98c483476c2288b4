"""How numbers are written."""

import math
from dataclasses import dataclass

from weakspot.outcomes.metrics import METRICS
from weakspot.records.base import Estimate, Measure
from weakspot.wording import counted, interval_name, plain_number


def number(value: float, digits: int = 3) -> str:
    """A measured value: that many significant digits, and all of those before the point."""
    if value == 0 or not 1e-4 <= abs(value) < 1e9:
        return plain_number(value, digits)
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"


def percent(share: float) -> str:
    """One decimal, and more where that would round to nothing or to everything."""
    for decimals in (1, 2, 3):
        if abs(round(100 * share, decimals)) not in (0, 100):
            return f"{100 * share:.{decimals}f}%"
    return f"{round(100 * share) + 0.0:.1f}%"


def share_of(part: float, whole: float = 1.0) -> str:
    share = part / whole
    return f"{share:.0%}" if 0.095 <= share < 0.99 or share in (0, 1) else percent(share)


def p_text(p: float) -> str:
    """For a table or a figure, whose heading names it."""
    return "< 0.001" if p < 0.001 else plain_number(p, 2)


def p_phrase(p: float) -> str:
    """For a sentence."""
    return f"p {'' if p < 0.001 else '= '}{p_text(p)}"


def bracketed(span: str, alpha: float | None = None) -> str:
    """With `alpha` the interval is named, as the first one in a report must be."""
    return f"({span})" if alpha is None else f"({interval_name(alpha)} {span})"


def metric_words(metric: str) -> str:
    name, _, for_class = metric.partition("@")
    label = METRICS[name].label if name in METRICS else None
    if label is None:
        return metric.replace("_", " ")
    return f"{label} for {for_class!r}" if for_class else label


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


@dataclass(frozen=True)
class Units:
    measure: Measure

    def value(self, value: float) -> str:
        return percent(value) if self.measure.is_rate else number(value)

    def size(self, rows: int, total: int) -> str:
        """Of a subgroup. Both numbers are of the rows that the metric counts, which it names."""
        which = self.measure.counts.removeprefix("rows")
        of_all = f"{share_of(rows, total)} of all{' such rows' * bool(which)}"
        return f"{counted(rows, 'row')}{which} ({of_all})"

    def share(self, rows: int, total: int) -> str:
        """Like `size`, where the number of rows stands beside it."""
        which = self.measure.counts
        return f"{share_of(rows, total)} of all{f' {which}' * (which != 'rows')}"

    def tick(self, value: float) -> str:
        return f"{plain_number(100 * value, 4)}%" if self.measure.is_rate else plain_number(value)

    def span(self, estimate: Estimate) -> str:
        _, low, high = self._apart(estimate)
        return f"{low} to {high}"

    def estimate(self, estimate: Estimate, alpha: float | None = None) -> str:
        return f"{self._apart(estimate)[0]} {bracketed(self.span(estimate), alpha)}"

    def _apart(self, estimate: Estimate) -> list[str]:
        """With more digits where the ends of the interval would look the same."""
        parts = estimate.value, estimate.low, estimate.high
        usual = list(map(self.value, parts))
        finer = (
            [[f"{100 * part:.{decimals}f}%" for part in parts] for decimals in (2, 3)]
            if self.measure.is_rate
            else [[number(part, digits) for part in parts] for digits in (4, 5, 6)]
        )
        return next((texts for texts in (usual, *finer) if texts[1] != texts[2]), usual)

    def bare_gap(self, gap: float) -> str:
        return percent(gap).removesuffix("%") if self.measure.is_rate else number(gap)

    def gap(self, gap: float) -> str:
        return self.bare_gap(gap) + (" points" if self.measure.is_rate else "")

    def gap_span(self, gap: Estimate) -> str:
        return f"{self.bare_gap(gap.low)} to {self.bare_gap(gap.high)}"

    def gap_estimate(self, gap: Estimate, alpha: float | None = None) -> str:
        return f"{self.gap(gap.value)} {bracketed(self.gap_span(gap), alpha)}"


RATES = Units(Measure(is_rate=True, higher_is_better=False))
