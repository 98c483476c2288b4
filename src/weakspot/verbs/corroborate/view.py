"""The report of `corroborate`."""

from collections.abc import Iterator, Sequence

from weakspot.report.common_sections import framed
from weakspot.report.document import (
    Block,
    Document,
    Folded,
    Grid,
    Paragraph,
    Plots,
    Section,
    in_brief,
)
from weakspot.report.numbers import sentence_case
from weakspot.report.plots import Interval, IntervalPlot
from weakspot.verbs.corroborate.opening import Opening
from weakspot.verbs.corroborate.result import Agreement, CorroborateResult, ModelScores, Score
from weakspot.verbs.corroborate.score_text import UNKNOWN, ScoreText, is_predicted, written
from weakspot.verbs.corroborate.trend_view import Trends
from weakspot.wording import counted, joined

_SHOWN = 15
_MOST_FOLDED = 300


def document(report: CorroborateResult) -> Document:
    opening, writer, reference = Opening(report), _Writer(report), report.reference_benchmark
    return framed(
        report,
        title="Scores across benchmarks",
        headline=opening.headline(),
        tone="neutral",
        lead=list(opening.lead()),
        sections=[
            Section(f"Each benchmark compared with {reference}", list(Trends(report).blocks())),
            Section("Do the benchmarks rank the models alike?", list(writer.agreements())),
            Section("Each model across benchmarks", list(writer.models())),
        ],
        promise=list(writer.promise()),
    )


class _Writer(ScoreText):
    def agreements(self) -> Iterator[Block]:
        def grid(pairs: Sequence[Agreement]) -> Grid:
            rows = [
                [
                    f"{one.first} and {one.second}",
                    f"{one.n:,}",
                    written(one.spearman, "{:.3f}".format),
                ]
                for one in pairs
            ]
            return Grid(("Benchmarks", "Models", f"Correlation ({self.interval})"), rows, (1, 2))

        if self.ranked:
            yield Paragraph(
                "Spearman's rank correlation is 1 if two benchmarks put the models in the same "
                "order, and 0 if their orders are unrelated."
            )
        unknown = [one for one in self.report.agreements if not one.spearman]
        pairs = [*self.ranked, *unknown]
        yield grid(pairs[:_SHOWN])
        yield from _the_rest(grid(pairs[_SHOWN:_MOST_FOLDED]), len(pairs), "pair")
        if reasons := dict.fromkeys(one.reason for one in unknown if one.reason):
            causes = joined((one[0].lower() + one[1:].rstrip(".") for one in reasons), "or")
            yield Paragraph(f"The correlation is unknown where {causes}.", "quiet")

    def models(self) -> Iterator[Block]:
        models, plots = self.report.models, []
        if len(self.report.benchmarks) > 1 and len(models) > 1:
            ranges = [
                Interval(one.name, one.mean, min(values), max(values))
                for one in models[:_SHOWN]
                if (values := [score.value for score in one.scores])
            ]
            plots.append(self._plot(f"Average, lowest and highest {self.metric}", ranges))
        elif len(models) == 1:
            own = [
                Interval(one.benchmark, one.value, *_ends(one), one == models[0].worst)
                for one in models[0].scores
            ]
            plots.append(self._plot(f"{sentence_case(self.metric)} on each benchmark", own))
        spread = (
            "The spread is the standard deviation of a model's scores"
            f"{',' * bool(self.in_points)}{self.in_points}."
        )
        if any(one.excess_spread for one in models):
            spread += (
                " Part of it is sampling noise, because each test set has a limited size. The rest "
                "comes from real differences between the benchmarks."
            )
        yield Paragraph(spread)
        yield self._model_grid(models[:_SHOWN])
        yield from _the_rest(self._model_grid(models[_SHOWN:_MOST_FOLDED]), len(models), "model")
        yield Plots(plots)
        pairs = [(one.name, score) for one in models for score in one.scores]
        rows = [
            [
                name,
                score.benchmark,
                self.value(score.value),
                "" if score.low is None else " to ".join(map(self.value, _ends(score))),
                "" if score.residual is None else self.gap(score.residual),
            ]
            for name, score in pairs[:_MOST_FOLDED]
        ]
        above = f"Above the straight trend line{self.in_points}"
        headers = ("Model", "Benchmark", "Score", self.interval, above)
        title = "Every score" if len(rows) == len(pairs) else f"The first {len(rows)} scores"
        yield Folded(title, [Grid(headers, rows, (2, 3, 4))])

    def promise(self) -> Iterator[str]:
        yield (
            f"Every interval is a {self.interval}. Except for those of single rates, they are "
            "approximations, which were checked by simulation."
        )
        yield "Whether the scores and the ranking hold is decided by rules of thumb, not by a test."
        if len(self.report.models) > 1:
            yield (
                "The models are listed by their average score, without a test of whether one is "
                'really better than another. For that, run "weakspot rank".'
            )
        if any(map(is_predicted, self.report.models)):
            yield (
                "The range for a new benchmark assumes that it is of the same kind as these, and "
                "that scores follow roughly a normal distribution (for rates, on the probit "
                "scale). It does not apply to a benchmark that was built to be hard."
            )
        if self.report.fits:
            yield (
                "The intervals of the trend lines come from resampling the models, so they assume "
                "that the models are independent and the test sets are fixed. Many variants of one "
                "model make them too narrow. If the reference benchmark has few examples, the "
                "slope comes out too flat."
            )
        yield "This report says nothing about uses that none of these benchmarks covers."

    def _model_grid(self, models: Sequence[ModelScores]) -> Grid:
        has_excess = any(one.excess_spread for one in self.report.models)
        has_ahead = any(map(is_predicted, self.report.models))
        headers = ["Model", "Average", "Worst", "Spread"]
        headers += [f"Spread without sampling noise ({self.interval})"] * has_excess
        headers += [f"On a new benchmark ({self.interval})"] * has_ahead
        rows = []
        for one in models:
            spread = UNKNOWN if one.spread is None else self.gap(one.spread)
            row = [one.name, self.value(one.mean), self.value(one.worst.value), spread]
            if has_excess:
                row.append(written(one.excess_spread, self.gap))
            rows.append([*row, self.ahead(one)] if has_ahead else row)
        return Grid(headers, rows, range(1, 6))

    def _plot(self, title: str, intervals: Sequence[Interval]) -> IntervalPlot:
        return IntervalPlot(title=title, show=self.value, show_tick=self.tick, intervals=intervals)


def _ends(score: Score) -> tuple[float, float]:
    if score.low is None or score.high is None:
        return score.value, score.value
    return score.low, score.high


def _the_rest(grid: Grid, total: int, noun: str) -> Iterator[Block]:
    if total > _SHOWN:
        more = counted(total - _SHOWN, f"more {noun}")
        yield in_brief(Paragraph(f"Not shown: {more}. --format json gives them all.", "quiet"))
        rest = f"The first {_MOST_FOLDED} are shown. Save the result as JSON for all {total:,}."
        cut = [Paragraph(rest, "quiet")] * (total > _MOST_FOLDED)
        yield Folded(more, [grid, *cut])
