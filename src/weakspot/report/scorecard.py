"""The sections on how good a model is overall: its scorecard, calibration and threshold."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from weakspot.outcomes.metrics import METRICS
from weakspot.records.base import Estimate, Measure
from weakspot.records.scorecard import BASE_RATE, BEST_CONSTANT, PredictionBand, ScorecardDetails
from weakspot.report.document import (
    Block,
    Folded,
    Grid,
    Line,
    Paragraph,
    Plots,
    Remark,
    Section,
    in_brief,
    in_full,
)
from weakspot.report.gaps import change_words
from weakspot.report.numbers import RATES, Units, metric_words, number, percent, sentence_case
from weakspot.report.scorecard_plots import AMOUNTS, band_plot, threshold_plot
from weakspot.wording import interval_name, joined, plain_number

_MEANINGS = {
    "cost": "the average cost of errors per row",
    "precision": "the share of positive predictions that are right",
    "recall": "the share of positive rows that the model finds",
    "false_positive_rate": "the share of negative rows that are predicted positive",
    "f1": "precision and recall in one number; 1 is best",
    "macro_f1": "the mean of each class's F1; 1 is best",
    "auc": "how often a positive row scores higher than a negative one",
    "average_precision": "precision averaged over all thresholds; 1 is best",
    "log_loss": "how wrong the probabilities are, punishing confident mistakes most; 0 is best",
    "brier": "the mean squared error of the probabilities; 0 is best",
    "calibration_error": "the mean gap between predicted probability and observed rate",
    "absolute_error": "the mean size of an error",
    "rmse": "the square root of the mean squared error",
    "r2": "the share of the variance that the model explains",
    "bias": "the mean prediction minus the mean label",
}
_KEY = "The best constant is the best result of a model that gives every row the same output."
_IN_BRIEF = ("auc", "precision", "recall", "macro_f1", "r2", "bias")


@dataclass(frozen=True)
class ScorecardView:
    estimates: Mapping[str, Estimate]
    details: ScorecardDetails
    metric: str
    measure: Measure
    """Of that metric, which is the report's own."""
    alpha: float

    def sections(self) -> list[Section]:
        details, plots = self.details, []
        if len(details.bands) > 1:
            plots.append(band_plot(details, self.alpha))
        if details.by_threshold:
            plots.append(threshold_plot(details.by_threshold))
        calibration = self.calibration()
        blocks: list[Block] = [
            in_brief(Paragraph(self._in_brief())),
            in_full(Paragraph(self._on_base_rate()), self.table(), Paragraph(_KEY, "quiet")),
            *([Paragraph(calibration)] if calibration else []),
            Plots(plots),
            in_full(Folded("The outcomes in each range of predictions", list(self._plotted()))),
        ]
        return [Section("Scorecard", blocks)]

    def table(self) -> Grid:
        rows: list[list[Line]] = []
        for name, estimate in self.estimates.items():
            if name not in (BASE_RATE, BEST_CONSTANT):
                units, constant = self._units(name), self.details.constants.get(name)
                rows.append(
                    [
                        (sentence_case(metric_words(name)), *self._meaning(name)),
                        (units.value(estimate.value), Remark(f"({units.span(estimate)})")),
                        "" if constant is None else units.value(constant),
                    ]
                )
        headers = ("Metric", f"The model ({interval_name(self.alpha)})", "Best constant")
        return Grid(headers, rows, (1, 2))

    def calibration(self) -> str:
        details, bands = self.details, self.details.bands
        if not bands:
            return ""
        if details.output == "score":
            first, last = bands[0], bands[-1]
            return (
                "The score is not a probability, but it can be turned into a risk. The share of "
                f"rows labelled “{details.base_class}” goes from {percent(first.observed.value)} "
                f"at a score of {plain_number(first.predicted, 4)} to "
                f"{percent(last.observed.value)} at {plain_number(last.predicted, 4)}."
            )
        is_amount = details.output == "number"
        units = AMOUNTS if is_amount else RATES
        what = "predictions" if is_amount else "probabilities"
        outcome = "true values average" if is_amount else "observed rate is"
        if not (off := [band for band in bands if band.is_off]):
            reach = max(_farthest(band) for band in bands)
            return (
                f"Taking all rows together, no range of the {what} was shown to be too high or too "
                f"low. In the worst range, they could still be off by up to {units.gap(reach)}."
            )
        worst = max(off, key=lambda band: abs(band.observed.value - band.predicted))
        ways = {"high" if band.predicted > band.observed.value else "low" for band in off}
        return (
            f"The {what} are not calibrated: they are too {' or too '.join(sorted(ways))} in "
            f"{len(off)} of {len(bands)} ranges. Where the model predicts about "
            f"{units.value(worst.predicted)}, the {outcome} {units.estimate(worst.observed)}."
        )

    def promise(self) -> Iterator[str]:
        yield (
            f"Each interval in the scorecard is a separate {interval_name(self.alpha)}, so one of "
            "many may miss the true value. The best constant is chosen on these same rows, which "
            "favours it slightly."
        )

    def _units(self, name: str) -> Units:
        return Units(self.measure if name == self.metric else METRICS[name].measure)

    def _meaning(self, name: str) -> list[Remark]:
        return [Remark(f"({_MEANINGS[name]})")] if name in _MEANINGS else []

    def _on_base_rate(self) -> str:
        estimate, name = self.estimates[BASE_RATE], self.details.base_class
        if name is None:
            return f"The mean label is {AMOUNTS.estimate(estimate, self.alpha)}."
        return f"The share of rows labelled “{name}” is {RATES.estimate(estimate, self.alpha)}."

    def _in_brief(self) -> str:
        parts = [
            f"the {metric_words(name)} is {self._units(name).value(self.estimates[name].value)}"
            + " (guessing gives 0.5)" * (name == "auc")
            for name in _IN_BRIEF
            if name in self.estimates and name != self.metric
        ]
        return f"{sentence_case(joined(parts))}. " * bool(parts) + self._on_base_rate()

    def against_constant(self, *, is_first: bool) -> str:
        """The first interval of a report is named."""
        if (against := self.details.against_constant) is None:
            return ""
        units, words = self._units(against.metric), metric_words(against.metric)
        value = units.value(self.estimates[BEST_CONSTANT].value)
        opening = f"Always predicting {against.predicts} would make the {words} {value}"
        if against.gap.low <= 0 <= against.gap.high:
            return f"{opening}. The model is tied with that: it was not shown to do better."
        change = change_words(against.gap, units, self.alpha if is_first else None)
        return f"{opening}, so the model is {change}."

    def if_worse_than_constant(self) -> str:
        if (against := self.details.against_constant) is None or against.gap.low <= 0:
            return ""
        return "Do not rely on the model until you know why a constant prediction beats it."

    def cheapest_threshold(self) -> str:
        if (curve := self.details.by_threshold) is None or curve.cheapest is None:
            return ""
        best, saving = curve.cheapest, curve.cheapest.saving
        choice = "Predicting negative for every row"
        if best.threshold is not None:
            choice = f"A threshold of {plain_number(best.threshold)}"
        if best.threshold == curve.thresholds[0]:
            choice += ", which makes nearly every prediction positive,"
        now = "the current predictions"
        if curve.current is not None:
            now = f"the current threshold of {plain_number(curve.current)}"
            if best.threshold == curve.current:
                return f"No threshold was found that costs less than {now}."
        opening = (
            f"{choice} was cheapest on a random half of the rows. Tested on the other {best.n:,}, "
            f"it costs {number(best.cost.value)} per row"
        )
        if saving is None:
            return f"{opening} ({AMOUNTS.span(best.cost)})."
        if saving.low > 0:
            return f"{opening}, which is {AMOUNTS.estimate(saving)} less than with {now}."
        return f"{opening}, which was not shown to be less than with {now}."

    def better_threshold(self) -> str:
        """Advice, if another threshold was shown to cost less."""
        best = self.details.by_threshold.cheapest if self.details.by_threshold else None
        if best is None or best.saving is None or best.saving.low <= 0:
            return ""
        if best.threshold is None:
            return "Check the costs: at these prices, it is cheapest never to act on the model."
        return f"Move the threshold to {plain_number(best.threshold)}."

    def _plotted(self) -> Iterator[Block]:
        details = self.details
        units = AMOUNTS if details.output == "number" else RATES
        said = partial(plain_number, digits=4) if details.output == "score" else units.value
        yield Grid(
            (
                "Mean score" if details.output == "score" else "Mean prediction",
                "Rows",
                f"Mean outcome ({interval_name(self.alpha)})",
            ),
            [
                [said(one.predicted), f"{one.n:,}", units.estimate(one.observed)]
                for one in details.bands
            ],
            (1, 2),
        )


def _farthest(band: PredictionBand) -> float:
    return max(band.observed.high - band.predicted, band.predicted - band.observed.low)
