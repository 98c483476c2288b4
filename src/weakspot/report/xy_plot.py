"""A plot of one number against another: points, lines and bands over two labelled axes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Literal, TypeAlias

from weakspot.report.plots import Plot, Scale
from weakspot.wording import plain_number

Colour: TypeAlias = Literal["mark", "second", "good", "other", "ink"]

_MOST_PERIOD_LABELS = 4
_MOST_LARGE_POINTS = 80


@dataclass(frozen=True)
class Point:
    x: float
    y: float | None
    """None leaves a gap in a line or band."""
    low: float | None = None
    high: float | None = None
    """With `low`: a whisker on a point, and otherwise a band."""
    label: str = ""
    """Shown when the pointer rests on the point."""


@dataclass(frozen=True)
class Series:
    name: str
    """For the legend, which leaves out a series without a name."""
    points: Sequence[Point]
    style: Literal["points", "line", "dashed", "line_and_points", "band"] = "points"
    colour: Colour = "mark"

    @property
    def has_dots(self) -> bool:
        return self.style in ("points", "line_and_points")

    @property
    def has_line(self) -> bool:
        return self.style in ("line", "dashed", "line_and_points")

    @property
    def radius(self) -> float:
        return 4 if len(self.points) <= _MOST_LARGE_POINTS else 2


@dataclass(frozen=True)
class Marker:
    """A dashed vertical line."""

    x: float
    label: str


@dataclass(frozen=True, kw_only=True)
class XYPlot(Plot):
    """`show` and `show_tick` format y."""

    template = "xy"
    series: Sequence[Series]
    x_label: str
    y_label: str
    show_x: Callable[[float], str] = plain_number
    periods: Sequence[str] = ()
    """Names for x = 0, 1, 2 and so on, in place of numbers. A few of them label the axis."""
    marker: Marker | None = None
    y_reach: Sequence[float] = ()
    """Further values that the vertical axis must cover, such as 0."""

    @cached_property
    def x_scale(self) -> Scale:
        if self.periods:
            count = len(self.periods)
            step = -(-count // _MOST_PERIOD_LABELS)
            first = (count - 1) % step // 2 if step < 3 else (step - 1) // 2
            return Scale(-0.5, count - 0.5, tuple(range(first, count, step)))
        values = [point.x for series in self.series for point in series.points]
        return Scale.covering([*values, self.marker.x] if self.marker else values)

    @cached_property
    def y_scale(self) -> Scale:
        points = (point for series in self.series for point in series.points)
        values = [y for one in points for y in (one.y, one.low, one.high) if y is not None]
        return Scale.covering([*values, *self.y_reach])

    def down(self, y: float) -> float:
        """The value's distance from the top, in percent."""
        return round(100 - self.y_scale.at(y), 2)

    def x_text(self, x: float) -> str:
        is_period = x == int(x) and 0 <= x < len(self.periods)
        return self.periods[int(x)] if is_period else self.show_x(x)

    def described(self, point: Point) -> str:
        assert point.y is not None
        place = f"{self.x_text(point.x)}, {self.show(point.y)}"
        return f"{point.label}: {place}" if point.label else place

    def line(self, series: Series) -> str:
        """An SVG path. A value between two gaps is drawn as a dot."""
        runs = _runs(series, lambda point: point.y is not None)
        return "".join(f"M{self._corners(run, 'y')}h0" for run in runs)

    def band(self, series: Series) -> str:
        runs = _runs(series, lambda point: None not in (point.low, point.high))
        return "".join(
            f"M{self._corners(run, 'high')} {self._corners(run[::-1], 'low')}Z" for run in runs
        )

    def _corners(self, points: Sequence[Point], field: str) -> str:
        return " ".join(
            f"{self.x_scale.at(one.x)},{self.down(getattr(one, field))}" for one in points
        )


def _runs(series: Series, is_known: Callable[[Point], bool]) -> list[list[Point]]:
    return [list(run) for known, run in groupby(series.points, is_known) if known]
