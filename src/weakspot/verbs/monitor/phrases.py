"""How a monitor's periods, alarms and limits are put in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from statistics import median

from weakspot.records.base import Estimate
from weakspot.report.document import Code, Inline
from weakspot.report.numbers import RATES, Units, metric_words, p_phrase, share_of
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

_BEFORE = "in the reference"
_FEWEST_FOR_TYPICAL = 3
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

    @property
    def checked(self) -> list[Start]:
        return [one.period for one in self.report.periods if one.status == "judged"]

    @property
    def numbered(self) -> list[tuple[int, Alarm, Course]]:
        """In the report's order: the open alarms first, led by those for all rows."""
        pairs = sorted(
            zip(self.report.alarms, self.report.courses, strict=True),
            key=lambda one: 2 if one[1].closed is not None else one[0].rule is not None,
        )
        return [(number, *pair) for number, pair in enumerate(pairs, 1)]

    @property
    def looks_worse(self) -> bool:
        """Whether the estimate without labels is worse than what is already known."""
        report = self.report
        measured = [one.inside for one in report.periods if one.inside]
        known = measured[-1] if measured and report.open_alarms else report.reference
        if (estimate := report.label_free) is None or self._has_labels:
            return False
        if report.measure.higher_is_better:
            return estimate.high < known.low
        return estimate.low > known.high

    @property
    def shows_estimates(self) -> bool:
        """They assume that the model works as in the reference, which an alarm puts in doubt."""
        if self.report.label_free is None or self._has_labels:
            return False
        return self.looks_worse or not self.report.open_alarms

    @property
    def _has_labels(self) -> bool:
        """Whether the unchecked periods wait only for time to pass."""
        judged = [one for one in self.report.periods if one.status == "judged"]
        usual = sum(one.n for one in judged) / sum(one.rows for one in judged) if judged else 1.0
        return all(
            one.n == one.rows or (one.status == "unfinished" and one.n > usual * one.rows / 2)
            for one in self.report.periods[len(judged) :]
        )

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

    def latest(self, values: Sequence[Estimate | None]) -> tuple[Start, float] | None:
        """The newest period that has one of these values, and that value."""
        pairs = zip(self.report.periods, values, strict=True)
        return next(((p.period, one.value) for p, one in reversed(list(pairs)) if one), None)

    def now(self, alarm: Alarm | None = None, course: Course | None = None) -> str:
        """How an alarm's rows stand in the newest period that has any, or how all rows do."""
        report, show = self.report, self.units.value
        values = course.values if course else [one.inside for one in report.periods]
        before = alarm.before if alarm else report.reference
        if (latest := self.latest(values)) is None:
            return (
                "" if alarm else f"The {self.metric} is {show(report.reference.value)} {_BEFORE}."
            )
        period, value = latest
        against = f", against {show(before.value)} {_BEFORE}" if before else ""
        return f"{self._subject(alarm)} was {show(value)} {self._when(period)}{against}."

    def since(self, alarm: Alarm, course: Course) -> str:
        """When it began and, for a defect that the metric does not show, how large it was."""
        first, last = alarm.began_earliest, alarm.began_latest
        doubt = "" if first == last else f" (between {self.label(first)} and {self.label(last)})"
        onset = f"The problem began around {self.period(alarm.began)}{doubt}."
        if course.closed is None and not self._shows_in_metric(alarm, course):
            return (
                f"{onset} When the alarm was raised, the scores were "
                f"{RATES.gap(alarm.gap.value)} too {'low' if alarm.kind == 'too_low' else 'high'}, "
                "compared with the reference."
            )
        return onset

    def typical(self, alarm: Alarm, course: Course) -> float | None:
        """The median since it began, as one period can be unusual. None if there are too few."""
        values = [one.value for one in course.values[self.checked.index(alarm.began) :] if one]
        return median(values) if len(values) >= _FEWEST_FOR_TYPICAL else None

    def _shows_in_metric(self, alarm: Alarm, course: Course) -> bool:
        """If so, the size of a defect when it was first found need not be explained up front."""
        if alarm.kind == "higher_loss":
            return True
        latest = next(filter(None, reversed(course.values)), None)
        if latest is None or alarm.before is None:
            return False
        if self.report.measure.higher_is_better:
            return latest.high < alarm.before.value
        return latest.low > alarm.before.value

    def standing(self, alarm: Alarm, course: Course) -> str:
        """An open alarm starts with the size of the problem, which the latest period can hide."""
        now, since = self.now(alarm, course), self.since(alarm, course)
        typical, latest = self.typical(alarm, course), self.latest(course.values)
        if course.closed is not None:
            parts = [since, self._ending(alarm, course), now]
        elif not self._shows_in_metric(alarm, course):
            why = f"The alarm stays open because it is about the scores, not the {self.metric}."
            parts = [since, now, why * bool(now)]
        elif typical is None or latest is None:
            parts = [now, self._why_open(alarm, course), since]
        else:
            show = self.units.value
            against = f", against {show(alarm.before.value)} {_BEFORE}" if alarm.before else ""
            parts = [
                f"{self._subject(alarm)} was {show(typical)} in a typical {self.unit} since the "
                f"problem began{against}.",
                since.replace("The problem", "It", 1),
                f"The {self.metric} was {show(latest[1])} {self._when(latest[0])}.",
                self._why_open(alarm, course),
            ]
        return " ".join(filter(None, parts))

    def _why_open(self, alarm: Alarm, course: Course) -> str:
        """Said if the latest period is more than halfway back to the reference."""
        usual, latest = self.typical(alarm, course), self.latest(course.values)
        if latest is None or alarm.before is None or alarm.inside is None:
            return ""
        sign = -1 if self.report.measure.higher_is_better else 1
        worst = sign * (alarm.inside.value if usual is None else usual)
        if 2 * sign * latest[1] >= worst + sign * alarm.before.value:
            return ""
        return (
            "That looks better, but the alarm stays open until there is enough evidence of a "
            "recovery."
        )

    def _subject(self, alarm: Alarm | None) -> str:
        return f"{'In this subgroup' if alarm and alarm.rule else 'Overall'}, the {self.metric}"

    def _when(self, period: Start) -> str:
        if period == self.checked[-1]:
            return f"in the latest {self.unit} checked ({self.label(period)})"
        return self.during(period)

    def evidence(self, alarm: Alarm) -> str:
        """The rows that raised it, as they were then."""
        is_loss, span = alarm.kind == "higher_loss", f"from that {self.unit}"
        if alarm.window_start != alarm.period:
            span = self.between(alarm.window_start, alarm.period)
        rows = f"{alarm.n:,} {self.report.measure.counts if is_loss else 'rows'}"
        raised = f"The alarm was raised {self.during(alarm.period)}, based on {rows} {span}."
        gap = (self.units if is_loss else RATES).gap_estimate(alarm.gap, self.report.alpha)
        proof = f"by {gap}; adjusted {p_phrase(alarm.p_adjusted)}."
        if not is_loss:
            way = "more" if alarm.kind == "too_low" else "less"
            return (
                f"{raised} For the same score, {self.report.scored_event} {way} often than "
                f"{_BEFORE}, {proof}"
            )
        assert alarm.inside is not None
        value = self.units.value(alarm.inside.value)
        return f"{raised} Their {self.metric} was {value}, worse than {_BEFORE} {proof}"

    def _ending(self, alarm: Alarm, course: Course) -> str:
        assert course.closed is not None
        closed = f"The alarm was closed {self.during(course.closed)}"
        if course.ending == "narrowed":
            return f"{closed}, when a later alarm traced the problem to a smaller subgroup."
        if course.recovered_from is None:
            return (
                f"{closed}, because such rows no longer appear in the log. That does not mean that "
                "the model recovered."
            )
        subject = f"the {self.metric}" if alarm.kind == "higher_loss" else "the scores"
        is_earlier = course.recovered_from != course.closed
        since = f", starting {self.during(course.recovered_from)}" * is_earlier
        return (
            f"{closed}, because {subject} had come more than halfway back to the reference{since}."
        )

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
