"""How a gap to a baseline, and an estimate in a plot, are shown."""

from weakspot.render.numbers import Units
from weakspot.render.plots import Interval
from weakspot.results.base import Estimate


def change_words(gap: Estimate, units: Units) -> str:
    """A positive gap is worse."""
    if gap.value >= 0:
        return f"worse by {units.gap(gap.value)} ({units.gap_span(gap)})"
    gain = Estimate(value=-gap.value, low=-gap.high, high=-gap.low)
    return f"better by {units.gap(gain.value)} ({units.gap_span(gain)})"


def interval_of(label: str, estimate: Estimate, marked: bool, card: int | None = None) -> Interval:
    return Interval(label, estimate.value, estimate.low, estimate.high, marked, card)
