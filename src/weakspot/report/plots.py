"""Plots, as data. `templates/plots/<template>.html` draws each kind.

They are drawn with HTML text and SVG marks placed in percent. So labels wrap on a phone instead
of shrinking, stay searchable text, and take the page's light or dark colours.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from weakspot.records.base import Estimate

_CHARACTERS_ON_AN_AXIS = 30


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: tuple[float, ...]

    @classmethod
    def covering(cls, values: Iterable[float], most_ticks: int = 5) -> "Scale":
        """From one round number to another."""
        points = list(values) or [0.0]
        low, high = min(points), max(points)
        rough = (high - low or abs(high) or 1.0) / (most_ticks - 1)
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 2.5, 5, 10) if unit * factor >= rough * 0.8)
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        return cls(first * step, last * step, tuple(i * step for i in range(first, last + 1)))

    def is_crowded(self, show: Callable[[float], str]) -> bool:
        """Whether a phone has room for only every other label."""
        longest = max((len(show(tick)) for tick in self.ticks), default=0)
        return longest * len(self.ticks) > _CHARACTERS_ON_AN_AXIS

    def at(self, value: float) -> float:
        """The value's place, in percent of the axis."""
        return round(100 * (value - self.low) / (self.high - self.low), 2)


@dataclass(frozen=True, kw_only=True)
class Plot:
    template: ClassVar[str]
    title: str
    show: Callable[[float], str]
    """Formats a value."""
    show_tick: Callable[[float], str] | None = None
    caption: str = ""

    def longest(self, values: Iterable[float]) -> int:
        """In characters."""
        return max((len(self.show(value)) for value in values), default=0)


@dataclass(frozen=True)
class Interval:
    label: str
    value: float
    low: float
    high: float
    highlighted: bool = True
    card: int | None = None
    """The number of the card that the label links to."""

    @classmethod
    def of(
        cls, label: str, estimate: Estimate, highlighted: bool = True, card: int | None = None
    ) -> "Interval":
        return cls(label, estimate.value, estimate.low, estimate.high, highlighted, card)


@dataclass(frozen=True, kw_only=True)
class IntervalPlot(Plot):
    template = "intervals"
    intervals: Sequence[Interval]
    reference: float | None = None
    """Drawn as a dashed line."""

    @cached_property
    def scale(self) -> Scale:
        ends = [end for one in self.intervals for end in (one.low, one.high, one.value)]
        return Scale.covering(ends if self.reference is None else [*ends, self.reference])


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    highlighted: bool = False
    remark: str = ""


@dataclass(frozen=True, kw_only=True)
class BarPlot(Plot):
    template = "bars"
    bars: Sequence[Bar]
    reference: float | None = None
    reach: Sequence[float] = ()
    """Further values that the axis must cover, to share it among plots."""

    @cached_property
    def scale(self) -> Scale:
        values = [0.0, self.reference or 0.0, *self.reach, *(bar.value for bar in self.bars)]
        return Scale(min(values), max(values) if max(values) > min(values) else 1.0, ())
