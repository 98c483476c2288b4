"""The part of the report that compares each benchmark with the reference."""

from collections.abc import Iterator
from math import inf
from statistics import NormalDist

import numpy as np

from weakspot.report.document import Block, Folded, Grid, Paragraph, Plots, in_full
from weakspot.report.numbers import number, sentence_case
from weakspot.report.xy_plot import Point, Series, XYPlot
from weakspot.verbs.corroborate.result import Fit, Line, ModelScores, Score
from weakspot.verbs.corroborate.score_text import UNKNOWN, ScoreText, written
from weakspot.wording import counted, joined

_MOST_PLOTS = 12
_MOST_POINTS = 400
_FARTHEST = 3
_CURVE_POINTS = 33


class Trends(ScoreText):
    def blocks(self) -> Iterator[Block]:
        fits, reference = self.report.fits, self.report.reference_benchmark
        if not fits:
            return
        yield Paragraph(
            f"A trend line predicts each benchmark's scores from those on {reference}. A slope "
            "above 1 means that the differences between models grow, and a slope below 1 that they "
            "shrink. An R² near 1 means that the line predicts the scores closely."
        )
        slope = f"Slope ({self.interval})"
        rows = [
            [name, self.gap(fit.gap), written(fit.slope), _explained(fit)]
            for name, fit in fits.items()
        ]
        worse = "Points worse" if self.in_points else "Worse by"
        yield Grid(("Benchmark", worse, slope, "R²"), rows, (1, 2, 3))
        yield Plots([self._scatter(name, fit) for name, fit in list(fits.items())[:_MOST_PLOTS]])
        furthest = ("Trend line", "Models furthest above it", "Models furthest below it")
        yield in_full(Grid(furthest, [self._farthest(name, fit) for name, fit in fits.items()]))
        rows = [
            [title, written(line.slope), written(line.intercept, number), _explained(line)]
            for name, fit in fits.items()
            for title, line in ((f"{name}, straight", fit), (f"{name}, probit", fit.probit))
            if line
        ]
        headers = ("Trend line", slope, f"Intercept ({self.interval})", "R²")
        details: list[Block] = [Grid(headers, rows, (1, 2, 3))]
        if any(fit.probit for fit in fits.values()):
            probit = (
                "A probit line is fitted after stretching the rates near 0% and 100%. In the plot "
                "it is a curve, which never predicts an impossible rate."
            )
            details.append(Paragraph(probit, "quiet"))
        yield Folded("The trend lines in detail", details)

    def _placed(self, benchmark: str, field: str) -> list[tuple[float, ModelScores, Score]]:
        """The models on a line's plot, from the farthest below it to the farthest above."""
        placed = (
            (distance, one, score)
            for one in self.report.models
            for score in one.scores
            if score.benchmark == benchmark and (distance := getattr(score, field)) is not None
        )
        return sorted(placed, key=lambda item: item[0])

    def _farthest(self, benchmark: str, fit: Fit) -> list[str]:
        placed = self._placed(benchmark, _closer_line(fit))
        above, below = (
            joined(
                f"{one.name} (by {self.units.gap(abs(distance) / self.whole)})"
                for distance, one, _ in placed[::-sign][:_FARTHEST]
                if distance * sign > 0
            )
            or "none"
            for sign in (1, -1)
        )
        kind = "straight" if _closer_line(fit) == "residual" else "probit"
        return [f"{benchmark}, {kind}", above, below]

    def _straight_line(self, fit: Fit) -> list[Point]:
        """For rates, only the part that is a possible score."""
        least, most = (-inf, inf) if self.report.unit == "number" else (0, self.whole)
        places, lows, highs = zip(*fit.band, strict=True)
        points = []
        for x in np.linspace(places[0], places[-1], _CURVE_POINTS).tolist():
            y = fit.intercept.value + fit.slope.value * x
            low, high = (float(np.interp(x, places, ends)) for ends in (lows, highs))
            if least <= y <= most:
                points.append(Point(x, y, max(low, least), min(high, most)))
        return points

    def _scatter(self, benchmark: str, fit: Fit) -> XYPlot:
        placed = self._placed(benchmark, _closer_line(fit))
        step = -(-len(placed) // _MOST_POINTS)
        kept = [
            item
            for at, item in enumerate(placed)
            if not at % step or not 20 <= at < len(placed) - 20
        ]
        has_whiskers = len(kept) <= 80
        points = [
            Point(
                one.scores[0].value,
                score.value,
                *((score.low, score.high) if has_whiskers else (None, None)),
                one.name,
            )
            for _, one, score in kept
        ]
        series = [
            Series("Same score on both", [Point(x, x) for x, _, _ in fit.band], "dashed", "other"),
            Series("Models", points, colour="second"),
            Series("Straight line", self._straight_line(fit), "line"),
        ]
        if fit.probit:
            normal, curve = NormalDist(), []
            first, last = fit.probit.band[0][0], fit.probit.band[-1][0]
            for z in np.linspace(first, last, _CURVE_POINTS).tolist():
                height = normal.cdf(fit.probit.intercept.value + fit.probit.slope.value * z)
                curve.append(Point(normal.cdf(z) * self.whole, height * self.whole))
            series.append(Series("Probit line", curve, "line", "good"))
        drawn = f" Of those, {len(kept):,} are drawn, including the furthest from the line."
        return XYPlot(
            title=benchmark,
            show=self.value,
            show_tick=self.tick,
            show_x=self.tick,
            series=series,
            x_label=f"{sentence_case(self.metric)} on {self.report.reference_benchmark}",
            y_label=f"{sentence_case(self.metric)} on {benchmark}",
            caption=f"The trend is fitted on {counted(fit.n, 'model')}.{drawn * (step > 1)}",
        )


def _closer_line(fit: Fit) -> str:
    """The field with the distances from the line that explains more."""
    is_probit = fit.probit and (fit.probit.r_squared or 0) > (fit.r_squared or 0)
    return "probit_residual" if is_probit else "residual"


def _explained(line: Line) -> str:
    return UNKNOWN if line.r_squared is None else f"{line.r_squared:.3f}"
