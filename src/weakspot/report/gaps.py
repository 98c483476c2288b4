"""How a gap to a baseline is shown."""

from collections.abc import Sequence

from weakspot.records.base import Estimate
from weakspot.report.numbers import Units
from weakspot.report.plots import Interval, IntervalPlot


def change_words(gap: Estimate, units: Units, alpha: float | None = None) -> str:
    """A positive gap is worse."""
    if gap.value >= 0:
        return f"worse by {units.gap_estimate(gap, alpha)}"
    gain = Estimate(value=-gap.value, low=-gap.high, high=-gap.low)
    return f"better by {units.gap_estimate(gain, alpha)}"


def gap_plot(
    title: str, intervals: Sequence[Interval], units: Units, limit: float | None, caption: str
) -> IntervalPlot:
    return IntervalPlot(
        title=title + ", in points" * units.measure.is_rate,
        show=units.bare_gap,
        show_tick=lambda value: units.tick(value).removesuffix("%"),
        intervals=intervals,
        reference=limit,
        caption=caption,
    )
