"""How the metric by true class, or along the prediction, is shown."""

from dataclasses import dataclass

from weakspot.records.base import Estimate
from weakspot.records.outcome_profile import OutcomeBand, OutcomeProfile
from weakspot.report.document import (
    Block,
    Folded,
    Grid,
    Line,
    Only,
    Paragraph,
    Plots,
    Section,
    in_brief,
    in_full,
)
from weakspot.report.numbers import Units, sentence_case
from weakspot.report.plots import Interval, IntervalPlot
from weakspot.wording import counted, interval_name, joined, shortened

_MOST_NAMED = 3
_FOR_CLASSES = (
    "To trade one kind of error for another, move the threshold or weight the classes in training. "
    "If a class is rare, collect more examples of it."
)
_FOR_NUMBERS = (
    "Trust the predictions in that range less. If the errors simply grow with the size of the "
    "prediction, audit again with the relative error as the metric."
)


@dataclass(frozen=True)
class ProfileView:
    profile: OutcomeProfile
    overall: Estimate
    metric: str
    """In words."""
    units: Units
    alpha: float

    @property
    def is_by_class(self) -> bool:
        return self.profile.by == "class"

    @property
    def title(self) -> str:
        return "By true class" if self.is_by_class else "By size of the prediction"

    def headline(self) -> str | None:
        """None unless some class or range is worse by enough to matter."""
        if not (worse := self.profile.worse):
            return None
        if len(worse) == 1:
            return f"errors concentrate where {self._where(worse[0])}"
        if self.is_by_class:
            return "errors concentrate in some true classes"
        return f"errors concentrate in some ranges of {self._subject}"

    def sentence(self, *, is_first: bool = False) -> str:
        """The first interval of a report is named."""
        if not self.profile.worse:
            return ""
        first, *others = self.profile.worse
        text = (
            f"Where {self._where(first)} ({counted(first.n, 'row')}), the {self.metric} is "
            f"{self.units.estimate(first.inside, self.alpha if is_first else None)}, against "
            f"{self.units.value(first.outside.value)} elsewhere."
        )
        if others:
            named = [
                f"{self._name(one)} ({self.units.value(one.inside.value)})"
                for one in others[:_MOST_NAMED]
            ]
            named += ["one of several others"] * (len(others) > _MOST_NAMED)
            text += f" It is also worse where {self._subject} is {joined(named, 'or')}."
        return text

    def advice(self) -> str:
        if not self.profile.worse:
            return ""
        return _FOR_CLASSES if self.is_by_class else _FOR_NUMBERS

    def section(self, *, is_the_answer: bool, on_intervals: Block) -> Section:
        """The terminal shows its table only if the report has nothing else to act on."""
        blocks: list[Block] = [
            Plots([self._plot()]),
            Only(["html"], [Folded("The numbers", [self.table()])]),
            Only(["markdown"], [self.table()]),
        ]
        if self.profile.worse and not (is_the_answer or self.is_by_class):
            blocks.insert(0, Paragraph(self.sentence()))
        if self.profile.worse:
            advice = Paragraph(self.advice())
            blocks.append(in_brief(self.table()) if is_the_answer else in_full(advice))
        if self.profile.worse and not self.is_by_class:
            blocks.append(on_intervals)
        return Section(self.title, blocks)

    def table(self) -> Grid:
        rows: list[list[Line]] = [
            [shortened(one.label, 40), f"{one.n:,}", self.units.estimate(one.inside)]
            for one in self.profile.bands
        ]
        first = "True class" if self.is_by_class else self._subject
        metric = f"{sentence_case(self.metric)} ({interval_name(self.alpha)})"
        return Grid((first, "Rows", metric), rows, (1, 2))

    def _plot(self) -> IntervalPlot:
        bands, worse = self.profile.bands, self.profile.worse
        shown, marked = {one.label for one in bands}, {one.label for one in worse}
        intervals = [
            Interval.of(
                f"{shortened(one.label, 40)} ({counted(one.n, 'row')})",
                one.inside,
                one.label in marked,
            )
            for one in (*bands, *(one for one in worse if one.label not in shown))
        ]
        caption = (
            f"The dashed line is the overall value. Each bar is a {interval_name(self.alpha)}, "
            "widened to allow for comparing several."
        )
        return IntervalPlot(
            title=f"{sentence_case(self.metric)} by {shortened(self.profile.column, 40)}",
            show=self.units.value,
            show_tick=self.units.tick,
            intervals=intervals,
            reference=self.overall.value,
            caption=caption + " The coloured ones are much worse than the rest." * bool(worse),
        )

    @property
    def _subject(self) -> str:
        return "the true class" if self.is_by_class else shortened(self.profile.column, 40)

    def _name(self, band: OutcomeBand) -> str:
        return f"“{shortened(band.label, 40)}”" if self.is_by_class else band.label

    def _where(self, band: OutcomeBand) -> str:
        return f"{self._subject} is {self._name(band)}"
