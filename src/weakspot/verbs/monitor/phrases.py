"""How a monitor's periods, alarms and limits are put in words."""

from dataclasses import dataclass
from datetime import date

from weakspot.report.document import Code, Inline
from weakspot.report.numbers import RATES, Units, metric_words, sentence_case, share_of
from weakspot.report.rules import in_words
from weakspot.rules.rule import Rule
from weakspot.verbs.monitor.result import (
    Alarm,
    AlarmKind,
    Course,
    DetectableRise,
    MonitorResult,
    Start,
)
from weakspot.wording import counted, listed

_MIX = {
    "explains": "The cause is a harder mix of cases. The model was not shown to do worse on cases "
    "similar to those in the reference.",
    "explains_part": "A harder mix of cases explains only part of the change.",
    "new_cases": "The change comes from new kinds of case, which are rare or absent in the "
    "reference.",
    "does_not_explain": "A different mix of cases does not explain it: the model does worse than "
    "before on similar cases.",
    "unclear": "The data cannot tell whether the cases became harder, or the model does worse on "
    "similar cases.",
}
_ADVICE: dict[str, tuple[Inline, ...]] = {
    "explains": (
        "Run",
        Code("weakspot shift"),
        "to see which cases became more common, and improve the model on those.",
    ),
    "new_cases": (
        "Check the data pipeline. If the new cases are real, label some of them and retrain.",
    ),
    "unclear": (
        "Check the data pipeline, and run",
        Code("weakspot shift"),
        "on the recent rows to see what changed.",
    ),
}


@dataclass(frozen=True)
class Phrases:
    report: MonitorResult

    @property
    def units(self) -> Units:
        return Units(self.report.measure)

    @property
    def metric(self) -> str:
        return metric_words(self.report.metric)

    @property
    def unit(self) -> str:
        return self.report.every if isinstance(self.report.every, str) else "period"

    def label(self, start: Start) -> str:
        if not isinstance(start, date):
            return f"{start:,}" if abs(start) >= 10_000 else str(start)
        patterns = {"month": "%Y-%m", "quarter": f"%Y-Q{(start.month + 2) // 3}", "year": "%Y"}
        return start.strftime(patterns.get(self.unit, "%Y-%m-%d"))

    def period(self, start: Start) -> str:
        opening = {"week": "the week of ", "period": "period "}
        return opening.get(self.unit, "") + self.label(start)

    def during(self, start: Start) -> str:
        return f"{'on' if self.unit == 'day' else 'in'} {self.period(start)}"

    def between(self, first: Start, last: Start) -> str:
        opening = {"week": "in the weeks of", "period": "in periods"}.get(self.unit, "from")
        return f"{opening} {self.label(first)} to {self.label(last)}"

    def place(self, rule: Rule | None) -> str:
        return "overall" if rule is None else f"where {in_words(rule)}"

    def trouble(self, kind: AlarmKind) -> str:
        if kind == "higher_loss":
            return f"the {self.metric} got worse"
        return f"the scores became too {'low' if kind == 'too_low' else 'high'}"

    def size(self, alarm: Alarm) -> str:
        units, span = self.units, self.during(alarm.period)
        if alarm.window_start != alarm.period:
            span = self.between(alarm.window_start, alarm.period)
        if alarm.kind != "higher_loss":
            way = "more" if alarm.kind == "too_low" else "less"
            return (
                f"{sentence_case(span)}, {self.report.scored_event} {way} often than for rows with "
                f"the same scores in the reference, by {RATES.gap(alarm.gap.value)} (based on "
                f"{counted(alarm.n, 'row')})."
            )
        assert alarm.inside is not None
        assert alarm.before is not None
        return (
            f"The {self.metric} was {units.value(alarm.inside.value)} on {alarm.n:,} "
            f"{self.report.measure.counts} {span}, against {units.value(alarm.before.value)} in "
            "the reference."
        )

    def onset(self, alarm: Alarm) -> str:
        first, last = alarm.began_earliest, alarm.began_latest
        doubt = "" if first == last else f" (between {self.label(first)} and {self.label(last)})"
        return f"The problem began around {self.period(alarm.began)}{doubt}."

    def state(self, alarm: Alarm, course: Course) -> str:
        if course.closed is None:
            pairs = zip(self.report.periods, course.values, strict=True)
            period, value = [(alarm.period, None), *((p.period, v) for p, v in pairs if v)][-1]
            if value is None or (alarm.window_start == period):
                return ""
            latest, before = self.units.value(value.value), ""
            if alarm.kind != "higher_loss" and alarm.before:
                before = f", against {self.units.value(alarm.before.value)} in the reference"
            where = " in this subgroup" * (alarm.rule is not None)
            return f"The {self.metric}{where} was {latest} {self.during(period)}{before}."
        closed = f"The alarm was closed {self.during(course.closed)}"
        if course.recovered_from is not None:
            is_earlier = course.recovered_from != course.closed
            since = f" {self.during(course.recovered_from)}" * is_earlier
            return f"{closed}, because the model had recovered{since}."
        if course.ending == "narrowed":
            return f"{closed}, when a later alarm traced the problem to a smaller subgroup."
        return (
            f"{closed}, because such rows no longer appear in the log. That does not mean that the "
            "model recovered."
        )

    def story(self, alarm: Alarm, course: Course) -> str:
        """The size of a defect is hard to read, so the metric's latest value comes before it."""
        parts = [self.size(alarm), self.onset(alarm), self.state(alarm, course)]
        if alarm.kind != "higher_loss" and course.closed is None:
            parts = [*parts[1:], parts[0]]
        return " ".join(filter(None, parts))

    def mix(self, alarm: Alarm) -> str:
        if not alarm.set_aside:
            return _MIX[alarm.mix]
        return (
            f"{_MIX[alarm.mix]} That comparison leaves out {listed(alarm.set_aside, 4)}, where "
            "these rows differ too much from the reference, so the cause could also be there."
        )

    def advice(self, alarm: Alarm) -> tuple[Inline, ...]:
        remedy = "retrain" if alarm.kind == "higher_loss" else "recalibrate"
        usual = (
            "Find out what changed at that time in the inputs, the data pipeline or the labels. If "
            f"nothing is broken, {remedy} the model on recent rows."
        )
        return _ADVICE.get(alarm.mix, (usual,))

    @property
    def shared_advice(self) -> tuple[Inline, ...] | None:
        """None unless it is the same for every open alarm."""
        distinct = set(map(self.advice, self.report.open_alarms))
        return distinct.pop() if len(distinct) == 1 else None

    def rows(self, one: DetectableRise) -> str:
        if not one.columns:
            return "all rows"
        return f"{share_of(one.share)} of rows ({one.columns}-column rule)"

    def sensitivity(self) -> str:
        """For all rows and for the largest subgroup, at the first wait that shows both."""
        rises = [one for one in self.report.detectable if one.gap is not None and one.periods]
        wait = next((one.periods for one in rises if one.periods and one.periods > 1), None)
        if wait is None:
            return (
                "There are so few rows that even a large problem would probably not raise an alarm "
                f"within 12 {self.unit}s."
            )
        first, *others = [one for one in rises if one.periods == wait]
        sizes = [f"{self.units.gap(first.gap or 0.0)} overall"]
        sizes += [
            f"{self.units.gap(one.gap or 0.0)} in a subgroup with {share_of(one.share)} of the rows"
            for one in others[:1]
        ]
        return (
            f"An alarm would probably be raised within {counted(wait, self.unit)} if the "
            f"{self.metric} got worse by {', or by '.join(sizes)}. A smaller change can go "
            "unnoticed."
        )
