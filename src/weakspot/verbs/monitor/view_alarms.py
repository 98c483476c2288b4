"""The cards of a monitor's alarms, and their timelines."""

from collections.abc import Iterator, Sequence
from datetime import date

from weakspot.records.base import Estimate
from weakspot.report.document import (
    Badge,
    Block,
    Bullets,
    Card,
    Fact,
    Figures,
    Folded,
    Paragraph,
    Plots,
    in_full,
)
from weakspot.report.numbers import RATES, p_text, sentence_case
from weakspot.report.xy_plot import Marker, Point, Series, XYPlot
from weakspot.verbs.monitor.phrases import Phrases
from weakspot.verbs.monitor.result import Alarm, Course, Start
from weakspot.wording import interval_name

_LONGEST_GAP_DRAWN = 8
_MOST_ADDITIONS = 3


def alarm_cards(words: Phrases, *, is_open: bool) -> Iterator[Block]:
    own = [one for one in words.numbered if (one[2].closed is None) == is_open]
    if own and len(words.report.open_alarms) < len(words.report.alarms):
        yield Paragraph(
            "These problems have not been shown to be over."
            if is_open
            else "Closing an alarm does not prove that the model is as good as it was before."
        )
    for number, alarm, course in own:
        badges = [Badge(f"raised {words.label(alarm.period)}", "bad" if is_open else "neutral")]
        badges += [Badge("suggested by a hypothesis")] * (alarm.source != "search")
        title = f"{sentence_case(words.trouble(alarm.kind))} {words.place(alarm.rule)}"
        code = None if alarm.rule is None else str(alarm.rule)
        is_in_opening = is_open and number == 1 and (len(own) == 1 or alarm.rule is None)
        blocks = [] if is_in_opening else [Paragraph(words.standing(alarm, course))]
        yield Card(number, title, code, badges, [*blocks, *_alarm(words, alarm, course)])


def _alarm(words: Phrases, alarm: Alarm, course: Course) -> Iterator[Block]:
    units, alpha, is_open = words.units, words.report.alpha, course.closed is None
    advice = words.advice(alarm) if is_open and words.shared_advice is None else ()
    yield Paragraph((words.mix(alarm), *advice))
    yield Paragraph(words.evidence(alarm))
    gaps = units if alarm.kind == "higher_loss" else RATES
    name = "Worse by" if alarm.kind == "higher_loss" else "Scores further off by"
    span = f"{interval_name(alpha)} {gaps.gap_span(alarm.gap)}"
    facts = [Fact(name, gaps.gap(alarm.gap.value), span)]
    if alarm.parts:
        facts.append(Fact("Of that, on similar cases", gaps.gap(alarm.parts.concept.value)))
    facts += [
        Fact(f"{sentence_case(words.metric)} {when}", units.value(one.value), units.span(one))
        for when, one in (("in the reference", alarm.before), ("at the alarm", alarm.inside))
        if one
    ]
    yield in_full(Figures([*facts, Fact("Adjusted p-value", p_text(alarm.p_adjusted))]))
    yield Plots([timeline(words, course.values, alarm.before, alarm)])
    if alarm.why:
        yield in_full(Paragraph(f"Why it was expected: {alarm.why}"))
    additions = [
        f"{sentence_case(words.during(one.period))}, {words.trouble(one.kind)} "
        f"{words.place(one.rule)}."
        for one in course.additions
    ]
    if additions:
        yield Paragraph("Later rows showed more signs of the same problem:")
        yield Bullets(additions[:_MOST_ADDITIONS])
        yield Folded("More signs of it", [Bullets(additions[_MOST_ADDITIONS:])])


def timeline(
    words: Phrases,
    values: Sequence[Estimate | None],
    reference: Estimate | None,
    alarm: Alarm | None,
) -> XYPlot:
    """Of an alarm's rows, or of all."""
    report, starts, places = words.report, list[Start](), dict[Start, int]()
    gaps = list(report.gaps)
    for period in report.periods:
        if gaps and gaps[0].first < period.period:  # type: ignore[operator]
            gap = gaps.pop(0)
            starts += [gap.first] * min(gap.periods, _LONGEST_GAP_DRAWN)
        places[period.period] = len(starts)
        starts.append(period.period)
    labels, axis = _short_labels(words, starts)
    known = {at: one for at, one in zip(places.values(), values, strict=True) if one}
    everywhere = [(at, known.get(at)) for at in range(len(labels))]
    band = [
        Point(at, None, one.low, one.high) if one else Point(at, None) for at, one in everywhere
    ]
    measured = [Point(at, one.value if one else None) for at, one in everywhere]
    series = [Series("", band, "band"), Series("Measured", measured, "line_and_points")]
    if reference:
        ends = [Point(at, reference.value) for at in (-0.5, len(labels) - 0.5)]
        series.append(Series("Reference", ends, "line", "ink"))
    expected = [
        Point(places[p.period], p.expected) for p in report.periods if p.expected is not None
    ]
    if alarm is None and expected and words.shows_estimates:
        series.append(Series("Estimated without labels", expected, "points", "other"))
    raised = [places[one.period] for one in ([alarm] if alarm else report.alarms)]
    if marks := [Point(at, known[at].value) for at in raised if at in known]:
        series.append(Series("Alarm raised", marks, "points", "second"))
    metric = sentence_case(words.metric)
    rows = "this subgroup" if alarm and alarm.rule else "all rows"
    return XYPlot(
        title=f"{metric} by {words.unit}, in {rows}",
        show=words.units.value,
        show_tick=words.units.tick,
        series=series,
        x_label=axis,
        y_label=metric,
        periods=labels,
        marker=Marker(places[alarm.began] - 0.5, "Began about here") if alarm else None,
        caption=f"The shaded band shows the {interval_name(report.alpha)} for each {words.unit}.",
    )


def _short_labels(words: Phrases, starts: Sequence[Start]) -> tuple[list[str], str]:
    """Whole dates do not fit a phone's axis, so its title has the years."""
    days, title = [one for one in starts if isinstance(one, date)], sentence_case(words.unit)
    if words.unit not in ("day", "week"):
        return list(map(words.label, starts)), title
    if (days[-1] - days[0]).days > 366:
        return [f"{one:%Y-%m}" for one in days], title
    years = " to ".join(dict.fromkeys(str(one.year) for one in (days[0], days[-1])))
    return [f"{one:%b} {one.day}" for one in days], f"{title}, {years}"
