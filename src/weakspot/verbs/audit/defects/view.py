"""Cards and sentences for defects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from weakspot.records.base import Measure
from weakspot.records.defects import CalibrationPoint, Defect, DefectPart, DefectSearch
from weakspot.report.document import (
    Badge,
    Block,
    Card,
    Code,
    Fact,
    Figures,
    Grid,
    Line,
    Only,
    Paragraph,
    Plots,
    in_brief,
    in_full,
)
from weakspot.report.hypotheses import DEFECT_WORDS
from weakspot.report.numbers import Units, number, p_text, sentence_case, share_of
from weakspot.report.rules import as_sql, has_pattern, in_words
from weakspot.report.xy_plot import Colour, Point, Series, XYPlot
from weakspot.verbs.audit.finding_cards import (
    OPEN_CARDS,
    example_rows,
    foresight,
    glimpse,
    later_cards,
)
from weakspot.wording import counted, interval_name, joined, plain_number, shortened

NOTHING_IN_REACH = "With this data, even a severe defect in a tenth of the rows could be missed."
_AMONG = {"all": "", "lowest": " lowest fifth of the", "highest": " highest fifth of the"}
_LITTLE_GAIN = 0.005


@dataclass(frozen=True)
class DefectCards:
    defects: Sequence[Defect]
    search: DefectSearch
    alpha: float
    had_context: bool = False
    label: str | None = None
    """The name of the column of labels."""
    is_weighted: bool = False

    @property
    def units(self) -> Units:
        return Units(Measure(is_rate=self.search.prediction != "number", higher_is_better=False))

    @property
    def definition(self) -> str:
        return (
            "A defect is a subgroup in which the predictions are systematically off, compared "
            "with other rows that get similar predictions. Correcting it would improve the model."
        )

    @property
    def none_found(self) -> str:
        return "No subgroup's predictions were shown to be too high, too low or too confident"

    @property
    def method(self) -> str:
        return (
            "To test for a defect, rows are compared only with rows that have nearly the same "
            "prediction, so the threshold does not affect the result. This test is an "
            "approximation, checked by simulation."
        )

    def aside(self) -> str | None:
        """What else the search showed."""
        return self.shared_bias()

    def blocks(self) -> Iterator[Block]:
        """A few cards, and a list of the rest, whose cards the terminal has no room for."""
        cards = self._cards()
        yield from cards[:OPEN_CARDS]
        rows: list[list[Line]] = [
            [str(place), Code(as_sql(one.rule)), f"{one.n:,}", self.kind(one), share_of(one.gain)]
            for place, one in enumerate(self.defects, 1)
        ]
        headers = ("No.", "Subgroup", "Rows", "What is wrong", f"Share of {self._loss}")
        yield Only(["terminal", "html"], [Grid(headers, rows[OPEN_CARDS:], (2, 4))])
        yield in_full(*later_cards(cards, "defect"))
        if any(key := self._on_the_gains()):
            yield Paragraph(key, "quiet")

    def _on_the_gains(self) -> tuple[str, str]:
        small = (
            f"A defect with a small share of the {self._loss} is still too clear to be chance, and "
            "can matter to the cases that it affects."
        )
        has_small = any(0 < one.gain < _LITTLE_GAIN for one in self.defects)
        is_in_the_opening = self._in_rows(self.defects[0]) is None
        return (
            self._meaning_of_loss * (not is_in_the_opening),
            small * (has_small and not self.total_gain()),
        )

    @property
    def _meaning_of_loss(self) -> str:
        if self.search.prediction == "score":
            return "Log loss measures how wrong the scores are once they are turned into risks."
        return "Log loss measures how wrong the probabilities are." * (self._loss == "log loss")

    def total_gain(self) -> str | None:
        """Said only where there is little to gain."""
        if not 0 < sum(one.gain for one in self.defects) < _LITTLE_GAIN:
            return None
        them = "all the defects" if len(self.defects) > 1 else "it"
        return (
            f"Fixing {them} would improve the model little overall, so it matters mainly to the "
            "cases that are affected."
        )

    @property
    def _loss(self) -> str:
        return "squared error" if self.search.prediction == "number" else "log loss"

    def _cards(self) -> list[Card]:
        return [
            Card(
                place,
                f"Where {in_words(one.rule)}",
                as_sql(one.rule),
                [Badge(self.kind(one), "bad"), *foresight(one, self.had_context)],
                list(self._body(one)),
                anchor="defect",
            )
            for place, one in enumerate(self.defects, 1)
        ]

    def kind(self, defect: Defect) -> str:
        subject = "scores" if self.search.prediction == "score" else "predictions"
        if defect.for_class is not None:
            subject = f"probabilities of {_quoted(defect.for_class)}"
        if is_off_both_ways(defect):
            return f"{subject} off in both directions"
        return f"{subject} {DEFECT_WORDS[defect.kind]}"

    def in_brief(self, defect: Defect) -> str:
        """Where it is and what is wrong, for the opening."""
        where = f"Where {in_words(defect.rule)},"
        if is_off_both_ways(defect):
            return f"{where} {self.sentence(defect)}"
        words = DEFECT_WORDS[defect.kind]
        what = f"{where} the model's {self.kind(defect).removesuffix(words)}are {words}"
        if defect.kind == "too_sure":
            return f"{what}: they vary more than the outcomes do."
        return f"{what}. {self._outcomes(defect, defect.observed.value, defect.for_class)}."

    def importance(self, defect: Defect) -> str:
        size = f"{counted(defect.n, 'row')} ({share_of(defect.n, self.search.n)} of all)"
        effect = self._in_rows(defect) or f"{self.gain(defect)} {self._meaning_of_loss}".rstrip()
        return f"This systematic error affects {size}. {effect}"

    def _in_rows(self, defect: Defect) -> str | None:
        """The gap as a number of rows, which says more to most readers than a share of a loss."""
        is_a_count = self._loss == "log loss" and not self.is_weighted
        rows = round(defect.n * (defect.expected - defect.observed.value))
        if not (is_a_count and rows) or defect.kind == "too_sure":
            return None
        return (
            f"In effect, the model expects about {plain_number(abs(rows), 2)} too "
            f"{'many' if rows > 0 else 'few'} of them to have that label."
        )

    def sentence(self, defect: Defect) -> str:
        """What it predicts and what happens. It starts in lower case."""
        if is_off_both_ways(defect):
            return (
                "the model predicts too much for some rows and too little for others, depending "
                f"on {defect.follows}."
            )
        if defect.kind != "too_sure":
            return self._comparison(defect, defect.observed.value, defect.for_class)
        lower, higher = (self._comparison(p, p.observed, defect.for_class) for p in defect.parts)
        return f"for the lower half of these predictions, {lower} For the upper half, {higher}"

    def gain(self, defect: Defect) -> str:
        return f"A fix would remove about {share_of(defect.gain)} of the model's {self._loss}."

    def shared_bias(self) -> str | None:
        if (bias := self.search.shared_bias) is None:
            return None
        show = self.units.value
        way = "high" if bias.predicted > bias.observed.value else "low"
        place = "Outside the defects" if self.defects else "Across all rows"
        of_class = "" if bias.for_class is None else f" for {_quoted(bias.for_class)}"
        return (
            f"{place}, the{_AMONG[bias.among]} predictions{of_class} are too {way}: they average "
            f"{show(bias.predicted)}, while the outcomes average {show(bias.observed.value)}. "
            "Recalibrating the whole model would fix that."
        )

    def reach(self) -> str:
        """The smallest defects that could have been found."""
        within_reach = [
            f"{self._either_way(one.too_low, one.too_high)} in {one.share:.0%} of the rows"
            for one in self.search.detectable
            if one.too_low is not None or one.too_high is not None
        ]
        if not within_reach:
            return NOTHING_IN_REACH
        return (
            f"This audit would probably have found predictions that are {within_reach[0]}, but it "
            "could miss a milder or rarer defect."
        )

    def reach_table(self) -> Grid:
        def gap(value: float | None) -> str:
            return "not detectable" if value is None else self.units.gap(value)

        rows: list[list[Line]] = [
            [f"{one.share:.0%} ({counted(one.n, 'row')})", gap(one.too_low), gap(one.too_high)]
            for one in self.search.detectable
        ]
        headers = ("Size of the subgroup", "Predictions too low by", "Or too high by")
        return Grid(headers, rows, (1, 2))

    def _either_way(self, too_low: float | None, too_high: float | None) -> str:
        gaps = {"low": too_low, "high": too_high}
        return joined((f"{self.units.gap(g)} too {way}" for way, g in gaps.items() if g), "or")

    def _comparison(self, rows: Defect | DefectPart, observed: float, for_class: str | None) -> str:
        what = "score" if self.search.prediction == "score" else "prediction"
        return (
            f"the average {what} is {self._predicted(rows.predicted)}. "
            f"{self._outcomes(rows, observed, for_class)}."
        )

    def _outcomes(self, rows: Defect | DefectPart, observed: float, for_class: str | None) -> str:
        here, elsewhere = self.units.value(observed), self.units.value(rows.expected)
        similar = "scores" if self.search.prediction == "score" else "predictions"
        if (event := for_class or self.search.positive) is None:
            return (
                f"The true values average {here} in these rows, against {elsewhere} in other rows "
                f"with similar {similar}"
            )
        is_named = self.label and self.label.lower() != "label"
        subject = f"The label ({shortened(self.label or '', 40)})" if is_named else "The label"
        return (
            f"{subject} is {_quoted(event)} in {here} of these rows, against {elsewhere} of other "
            f"rows with similar {similar}"
        )

    def _predicted(self, value: float) -> str:
        return number(value) if self.search.prediction == "score" else self.units.value(value)

    def _body(self, defect: Defect) -> Iterator[Block]:
        if has_pattern(defect.rule):
            yield in_brief(Paragraph(f"That is, {in_words(defect.rule)}."))
        size = f"{counted(defect.n, 'row')} ({share_of(defect.n, self.search.n)}):"
        yield in_brief(Paragraph((size, Badge(self.kind(defect), "bad"), ".")))
        yield Paragraph(sentence_case(self.sentence(defect)))
        yield in_full(Figures(list(self._facts(defect))))
        if defect.caution:
            yield Paragraph(defect.caution, "warning")
        if defect.follows:
            yield Paragraph(self._split(defect))
        yield in_brief(Paragraph(self.gain(defect)))
        if defect.why:
            yield in_full(Paragraph(f"The reason given in the hypothesis: {defect.why}"))
        if defect.examples:
            yield from glimpse(defect.examples, defect.rule)
        yield Plots([self._plot(defect)])
        yield from example_rows(defect.examples)

    def _facts(self, defect: Defect) -> Iterator[Fact]:
        units = self.units
        yield Fact("Rows", f"{defect.n:,}", f"{share_of(defect.n, self.search.n)} of all")
        is_score = self.search.prediction == "score"
        yield Fact("Mean score" if is_score else "Predicted", self._predicted(defect.predicted))
        yield Fact("Observed", units.value(defect.observed.value), self._interval(defect))
        yield Fact("Elsewhere", units.value(defect.expected), "for similar predictions")
        yield Fact("A fix would remove", share_of(defect.gain), f"of the {self._loss}")
        yield Fact("Adjusted p-value", p_text(defect.p_adjusted))

    def _interval(self, defect: Defect) -> str:
        return f"{interval_name(self.alpha)} {self.units.span(defect.observed)}"

    def _split(self, defect: Defect) -> str:
        show = self.units.value
        sides = " ".join(
            f"Where {in_words(part.rule)}, the outcomes average {show(part.observed)}, against "
            f"{show(part.expected)} elsewhere."
            for part in defect.parts
            if part.rule is not None
        )
        return (
            f"Inside this subgroup, the error depends on {defect.follows}. {sides} The model may "
            f"not be receiving {defect.follows} for these rows."
        )

    def _curves(self, defect: Defect) -> list[Series]:
        return [
            _series("Here", defect.calibration, "mark"),
            _series("Elsewhere", defect.calibration_elsewhere, "other"),
        ]

    def _plot(self, defect: Defect) -> XYPlot:
        series = self._curves(defect)
        is_score = self.search.prediction == "score"
        if not is_score:
            places = [one.predicted for one in (*defect.calibration, *defect.calibration_elsewhere)]
            ends = [Point(place, place) for place in (min(places), max(places))]
            series.append(Series("Outcome equal to prediction", ends, "dashed", "ink"))
        event = defect.for_class or self.search.positive
        return XYPlot(
            title="Outcome against prediction",
            show=self.units.value,
            show_tick=self.units.tick,
            show_x=number if is_score else self.units.tick,
            series=series,
            x_label="Score" if is_score else "Prediction",
            y_label="Mean outcome" if event is None else f"Share labelled {_quoted(event)}",
            caption="Each point is the average of rows with similar predictions, with its 95% "
            "interval.",
        )


def is_off_both_ways(defect: Defect) -> bool:
    """Whether it is too high on one side of a column, and too low on the other."""
    return defect.kind == "too_sure" and defect.follows is not None


def _series(name: str, points: Sequence[CalibrationPoint], colour: Colour) -> Series:
    shown = [
        Point(p.predicted, p.observed.value, p.observed.low, p.observed.high, counted(p.n, "row"))
        for p in points
    ]
    return Series(name, shown, "line_and_points", colour)


def _quoted(name: str) -> str:
    return f"“{shortened(name, 40)}”"
