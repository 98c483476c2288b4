"""The report of a monitor, and its short form for a chat."""

from collections.abc import Iterator

from weakspot.report.common_sections import framed, warnings_of
from weakspot.report.context import context_section
from weakspot.report.document import (
    Block,
    Bullets,
    Code,
    Document,
    Folded,
    Grid,
    Inline,
    Line,
    Paragraph,
    Plots,
    Section,
    Tone,
    in_full,
    what_to_do,
)
from weakspot.report.numbers import sentence_case
from weakspot.verbs.monitor.phrases import Phrases
from weakspot.verbs.monitor.result import Alarm, Course, MonitorResult
from weakspot.verbs.monitor.view_alarms import alarm_cards, timeline
from weakspot.wording import NO_GUARANTEE, WARNING, counted, interval_name, joined, plain_percent

_MOST_IN_A_MESSAGE = 3
_MOST_GAPS = 3
_STATUSES = {"awaits_labels": "waiting for labels", "unfinished": "unfinished"}


def document(report: MonitorResult) -> Document:
    words = Phrases(report)
    headline, tone = _headline(words)
    return framed(
        report,
        title="Monitor",
        headline=headline,
        tone=tone,
        lead=list(_lead(words)),
        sections=[
            Section("Open alarms", list(alarm_cards(words, is_open=True))),
            Section("All rows over time", [in_full(*_course(words))]),
            Section("Closed alarms", list(alarm_cards(words, is_open=False))),
            Section("How large a problem would be detected", list(_detectable(words))),
            context_section(report.context),
        ],
        promise=list(_promise(words)),
    )


def message(report: MonitorResult) -> Document:
    words = Phrases(report)
    headline, tone = _headline(words)
    judged = words.checked
    current = [one[1:] for one in words.numbered if one[2].closed in (None, *judged[-1:])]
    current.sort(key=lambda one: (one[1].closed is not None, one[0].period != judged[-1]))
    items: list[Line] = [
        (
            "Closed:"
            if course.closed is not None
            else "New:"
            if alarm.period == judged[-1]
            else "Open:",
            "all rows" if alarm.rule is None else Code(str(alarm.rule)),
            ".",
            words.standing(alarm, course),
            *([words.mix(alarm)] if course.closed is None else []),
        )
        for alarm, course in current[:_MOST_IN_A_MESSAGE]
    ]
    if more := len(current) - len(items):
        items.append(f"The full report lists {counted(more, 'more alarm')}.")
    lead: list[Block] = [Bullets(items)]
    if all(alarm.rule is not None for alarm, _ in current[:_MOST_IN_A_MESSAGE]):
        lead.append(Paragraph(words.now()))
    lead += [*_early_sign(words), *warnings_of(report)]
    if advice := words.shared_advice:
        lead.append(what_to_do(*advice))
    return Document("Monitor", report.run.data, headline, tone, lead, [])


def warnings_on(report: MonitorResult) -> Iterator[str]:
    words = Phrases(report)
    if not any(one.status == "judged" for one in report.periods):
        why = (
            f"The log does not cover a whole {words.unit}. If it is complete up to a later time, "
            "give that time in the until option."
        )
        if any(one.status == "awaits_labels" for one in report.periods):
            why = (
                "The labels have not arrived, or the time set by the delay option has not passed. "
                "If the labels are in another file, name it in the join option."
            )
        yield f"{WARNING}no {words.unit} could be checked yet. {why}"
    if report.gaps:
        spans = [
            words.during(gap.first) if gap.periods == 1 else words.between(gap.first, gap.last)
            for gap in report.gaps[-_MOST_GAPS:]
        ]
        earlier = len(report.gaps) - len(spans)
        others = f", or in {counted(earlier, 'earlier stretch', 'earlier stretches')}"
        # An old gap cannot change the answer while an alarm is open.
        is_old = report.open_alarms and report.gaps[-1].last < words.checked[-1]  # type: ignore[operator]
        opening = "The" if is_old else f"{WARNING}the"
        yield (
            f"{opening} log has no rows {joined(spans, 'or')}{others * bool(earlier)}. Any "
            "problem at those times would be missed. Check that the log is complete."
        )


def _headline(words: Phrases) -> tuple[str, Tone]:
    report, alarms = words.report, words.report.open_alarms
    judged = sum(one.status == "judged" for one in report.periods)
    if len(alarms) == 1:
        return f"Alarm: {words.trouble(alarms[0].kind)} {words.place(alarms[0].rule)}", "bad"
    if alarms:
        first = words.numbered[0][1]
        overall = f": {words.trouble(first.kind)} overall" * (first.rule is None)
        return f"{len(alarms)} alarms are open{overall}", "bad"
    if report.alarms:
        earlier = counted(len(report.alarms), "earlier alarm was", "earlier alarms were")
        return f"No alarm is open; {earlier} closed", "neutral"
    if not judged:
        return f"No {words.unit} has been checked yet", "warning"
    return f"No alarm in {counted(judged, words.unit)}", "neutral"


def _lead(words: Phrases) -> Iterator[Block]:
    """How things stand now. The figures that raised an alarm can be far milder, and come later."""
    current = [(alarm, course) for _, alarm, course in words.numbered if course.closed is None]
    if len(current) == 1 or (current and current[0][0].rule is None):
        alarm, course = current.pop(0)
        yield Paragraph(_explained(words.standing(alarm, course)))
        if alarm.rule is not None:
            yield Paragraph(words.now())
    else:
        yield Paragraph(_explained(words.now()))
    yield Bullets([_in_a_line(words, *one) for one in current])
    if not words.report.open_alarms:
        yield Paragraph(words.sensitivity())
    yield from _early_sign(words)
    yield what_to_do(*_advice(words))


def _explained(text: str) -> str:
    """Say what the reference is, where it is first mentioned."""
    return text.replace("in the reference", "in the reference (the data used for comparison)", 1)


def _in_a_line(words: Phrases, alarm: Alarm, course: Course) -> str:
    line = (
        f"{sentence_case(words.trouble(alarm.kind))} {words.place(alarm.rule)}, from around "
        f"{words.period(alarm.began)}."
    )
    if alarm.rule is None or not alarm.before or not (latest := words.latest(course.values)):
        return line
    subject, show = (
        "It" if alarm.kind == "higher_loss" else f"The {words.metric}",
        words.units.value,
    )
    value, when = latest[1], words.during(latest[0])
    if (typical := words.typical(alarm, course)) is not None:
        value, when = typical, f"in a typical {words.unit} since then"
    return (
        f"{line} {subject} was {show(value)} there {when}, against "
        f"{show(alarm.before.value)} in the reference."
    )


def _advice(words: Phrases) -> tuple[Inline, ...]:
    report = words.report
    if report.open_alarms:
        return words.shared_advice or ("Follow the advice under each alarm below.",)
    if words.looks_worse:
        return (f"Check the inputs of the newest {words.unit}s, and get their labels soon.",)
    if not any(one.status == "judged" for one in report.periods):
        return (f"Run this again when the log has a complete {words.unit} with its labels.",)
    return (f"Nothing here calls for action. Run this again after the next {words.unit}.",)


def _early_sign(words: Phrases) -> Iterator[Block]:
    report, estimate = words.report, words.report.label_free
    if not (waiting := [one for one in report.periods if one.status != "judged"]):
        return
    opening = f"The last {len(waiting):,} {words.unit}s have not been checked yet."
    if len(waiting) == 1:
        why = "is unfinished" if waiting[0].status == "unfinished" else "is waiting for labels"
        opening = f"{sentence_case(words.period(waiting[0].period))} {why}, so it was not checked."
    if estimate is None or not words.shows_estimates:
        yield Paragraph(opening)
        return
    is_worse = words.looks_worse
    than = f"the latest {words.unit} checked" if report.open_alarms else "the reference"
    yield Paragraph(
        (
            opening,
            f"Estimated without labels, the {words.metric} there is "
            f"{words.units.estimate(estimate, report.alpha)}.",
            f"That is worse than {than}. It is an early sign, not an alarm."
            if is_worse
            else "This estimate would not notice the model doing worse on similar cases.",
        ),
        "warning" if is_worse else "plain",
    )


def _course(words: Phrases) -> Iterator[Block]:
    report, units = words.report, words.units
    values = [one.inside for one in report.periods]
    yield Plots([timeline(words, values, report.reference, None)])
    numbers = {report.alarms.index(alarm): number for number, alarm, _ in words.numbered}
    estimated = words.shows_estimates
    rows = [
        [
            words.label(one.period),
            f"{one.rows:,}",
            units.estimate(one.inside) if one.inside else _STATUSES.get(one.status, "undefined"),
            *["" if one.expected is None else units.value(one.expected)] * estimated,
            ", ".join(map(str, sorted(numbers[at] for at in one.open_alarms))),
        ]
        for one in report.periods
    ]
    metric = f"{words.metric} ({interval_name(report.alpha)})"
    headers = (words.unit, "rows", metric, *["estimated without labels"] * estimated, "open alarms")
    grid = Grid(list(map(sentence_case, headers)), rows, range(1, len(headers) - 1))
    yield Folded(f"Each {words.unit}", [grid])


def _detectable(words: Phrases) -> Iterator[Block]:
    report, units = words.report, words.units
    waits = list(dict.fromkeys(one.periods for one in report.detectable))
    rows: dict[str, list[str]] = {}
    for one in report.detectable:
        rows.setdefault(words.rows(one), []).append(
            "too few rows" if one.gap is None else units.bare_gap(one.gap)
        )
    yield Paragraph(
        f"The table shows how much worse the {words.metric} would have to get"
        f"{', in percentage points,' * report.measure.is_rate} to have an 80% chance of raising an "
        "alarm within each time. The last column is the limit however long you wait. To lower it, "
        f"use a reference with more than the present {report.n_reference:,} "
        f"{report.measure.counts}."
    )
    headers = ["Rows affected", *(counted(wait, words.unit) if wait else "Limit" for wait in waits)]
    cells = [[sentence_case(name), *gaps] for name, gaps in rows.items()]
    yield Grid(headers, cells, range(1, len(headers)))


def _promise(words: Phrases) -> Iterator[str]:
    report = words.report
    if report.guarantee == "none":
        yield NO_GUARANTEE
    else:
        chance = plain_percent(report.alpha)
        bound = f"at most {chance}" if report.guarantee == "exact" else f"about {chance} or less"
        yield (
            f"The chance of ever raising a false alarm is {bound}, across all subgroups and "
            "however long the log grows. An alarm is false if the model is really no worse on its "
            "rows than on the same subgroup in the reference."
        )
        yield (
            f"This assumes that the {'clusters' if report.is_clustered else 'rows'} are "
            "independent, that the model was not trained on them, and that the reference was not "
            "chosen for its good results. If the model has good days and bad days, set the cluster "
            "option to the day."
        )
    yield (
        "An alarm's figures tend to overstate the problem, because its rows were chosen for "
        "looking bad. When a problem began, when it ended and whether the mix of cases explains it "
        "are estimates that the guarantee does not cover."
    )
    yield "Having no alarm does not prove that the model is fine, as a small change can be missed."
    if report.searched:
        yield f"Columns searched: {joined(report.searched)}."
