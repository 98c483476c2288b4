"""The sections of a shift report on the whole metric: its gap, its estimates and its course."""

from collections.abc import Iterator

from weakspot.records.base import Estimate
from weakspot.report.document import (
    Block,
    Bullets,
    Folded,
    Grid,
    Line,
    Paragraph,
    Plots,
    in_brief,
    in_full,
)
from weakspot.report.gaps import change_words
from weakspot.report.numbers import Units, metric_words, p_text, sentence_case, share_of
from weakspot.report.plots import Interval, IntervalPlot
from weakspot.report.xy_plot import Marker, Point, Series, XYPlot
from weakspot.verbs.shift.result import ShiftResult, Timeline
from weakspot.verbs.shift.waterfall import Step, Waterfall
from weakspot.wording import interval_name

_PARTS = {
    "mix": ("Mix", "Shares of familiar cases"),
    "concept": ("Concept", "Results on similar cases"),
    "unseen": ("Unseen", "Cases the reference lacks"),
}
_METHODS = {
    "confidence": "From the model's confidence",
    "reweighting": "From similar cases",
    "label_shift": "From the shares of the classes",
    "some_labels": "From the labels so far",
}


def signed(gap: float, units: Units) -> str:
    """In the same decimals as its neighbours, since parts are read against each other."""
    if units.measure.is_rate:
        return f"{round(100 * gap, 1) + 0.0:+.1f}".replace("+0.0", "0.0")
    return ("+" if gap > 0 else "") + units.bare_gap(gap)


def signed_estimate(gap: Estimate, units: Units) -> str:
    return f"{signed(gap.value, units)} ({signed(gap.low, units)} to {signed(gap.high, units)})"


def gap_header(report: ShiftResult, words: str) -> str:
    return f"{words}{' in points' * report.measure.is_rate} ({interval_name(report.alpha)})"


def gap_blocks(report: ShiftResult) -> Iterator[Block]:
    units, gap, parts = Units(report.measure), report.gap, report.parts
    if gap is None or parts is None:
        return
    yield Plots([_waterfall(report)])
    has_shares = gap.low > 0 or gap.high < 0
    rows: list[list[Line]] = [
        [
            *_PARTS[name],
            signed_estimate(part, units),
            f"{round(100 * part.value / gap.value)}%" if has_shares else "",
        ]
        for name, part in parts
    ]
    rows.append(["Total", "", signed_estimate(gap, units), ""])
    headers = ("Part", "Meaning", gap_header(report, "Change"), "Share")[: 3 + has_shares]
    yield Grid(headers, [row[: len(headers)] for row in rows], (2, 3))
    yield Paragraph(
        "A positive change is worse. Concept is short for concept shift: the model does worse (or "
        "better) than before on similar cases, meaning rows with about the same features.",
        "quiet",
    )


def _waterfall(report: ShiftResult) -> Waterfall:
    units, before, after = Units(report.measure), report.reference.overall, report.target.overall
    assert before is not None
    assert after is not None
    assert report.parts is not None

    def total(label: str, metric: Estimate) -> Step:
        value = metric.value
        return Step(label, units.value(value), value, value, metric.low, metric.high, "total")

    steps, sign = [total("Reference", before)], -1 if report.measure.higher_is_better else 1
    for name, part in report.parts:
        start = steps[-1].end
        end, low, high = (start + sign * move for move in (part.value, part.low, part.high))
        text = signed(sign * part.value, units)
        steps.append(
            Step(
                _PARTS[name][0],
                text,
                start,
                end,
                low,
                high,
                "worse" if part.value > 0 else "better",
            )
        )
    return Waterfall(
        title=f"{sentence_case(metric_words(report.metric))}, from the reference to the target",
        show=units.value,
        show_tick=units.tick,
        steps=[*steps, total("Target", after)],
        caption="Orange steps make the metric worse, and blue ones make it better. Thin lines show "
        f"{interval_name(report.alpha)}s.",
    )


def estimate_miss(report: ShiftResult) -> str | None:
    """What to say if the labels at hand contradict the estimate that does without them."""
    units, guess, measured = Units(report.measure), report.label_free, report.target.overall
    if not guess or not measured or (guess.low <= measured.high and measured.low <= guess.high):
        return None
    return (
        f"An estimate made without labels would have been wrong: it gives "
        f"{units.value(guess.value)}, but the labels show {units.value(measured.value)}. Do not "
        "rely on such estimates for this model."
    )


def estimate_blocks(report: ShiftResult) -> Iterator[Block]:
    units, guess, metric = Units(report.measure), report.label_free, metric_words(report.metric)
    measured = report.target.overall
    if not report.estimates or (report.target.labelled and not measured):
        return
    if guess:
        value = f"Without the target's labels, its {metric} would be estimated at"
        yield Paragraph(
            (
                f"{value} {units.estimate(guess)}." if measured else "",
                f"The estimate assumes that {guess.assumption[0].lower()}{guess.assumption[1:]}",
            )
        )
    if guess and measured:
        agreement = f"That agrees with the measured {units.estimate(measured)}."
        yield Paragraph(estimate_miss(report) or agreement)
    else:
        yield Paragraph(
            "Only labels can reveal concept shift, in which similar cases now have different "
            "outcomes. If that has happened, the true value can be far outside these intervals.",
            "warning",
        )
    rows = [[_METHODS[one.method], units.estimate(one), one.assumption] for one in report.estimates]
    known = (
        ("Reference, measured", report.reference.overall),
        ("Target, measured", report.target.overall),
    )
    intervals = [Interval.of(name, e, False) for name, e in known if e]
    intervals += [Interval.of(_METHODS[e.method], e) for e in report.estimates]
    title = f"The target's {metric}, by each method"
    yield Plots(
        [IntervalPlot(title=title, show=units.value, show_tick=units.tick, intervals=intervals)]
    )
    estimate = f"{sentence_case(metric)} ({interval_name(report.alpha)})"
    yield in_full(Grid(("Method", estimate, "Assumption"), rows, (1,)))
    yield in_brief(Bullets([f"{method}: {value}" for method, value, _ in rows]))
    if report.overlap and report.overlap.unseen_share >= 0.01:
        share = share_of(report.overlap.unseen_share)
        yield Paragraph(
            f"For the {share} of rows that are unlike the reference's, these are only guesses."
        )


def time_blocks(report: ShiftResult) -> Iterator[Block]:
    units, timeline, metric = Units(report.measure), report.timeline, metric_words(report.metric)
    if timeline is None:
        return
    yield Plots([_course(timeline, units, metric, report.alpha)])
    changes = timeline.change_points or [*filter(None, [timeline.change_point])]
    for change in changes:
        is_exact = change.earliest == change.latest
        doubt = "" if is_exact else f" (between {change.earliest} and {change.latest})"
        is_worse = (change.after.value > change.before.value) != units.measure.higher_is_better
        yield Paragraph(
            (
                f"The {metric} got {'worse' if is_worse else 'better'} around {change.at}{doubt}, "
                f"going from {units.estimate(change.before)} to {units.estimate(change.after)}.",
                "A steady trend fits just as well, so it may have been gradual."
                * change.is_gradual,
            )
        )
    tests = [[one.at, p_text(one.p_adjusted)] for one in changes]
    yield in_full(Grid(("Change around", "Adjusted p-value"), tests, (1,)))
    if not changes:
        yield Paragraph("No sudden change was confirmed.")
    if trend := timeline.trend:
        yield Paragraph(
            f"A straight-line trend has the {metric} getting {change_words(trend, units)} from the "
            "first row to the last." + " That could be chance." * (trend.low <= 0 <= trend.high)
        )
    rows = [
        [
            one.label,
            f"{one.rows:,}",
            units.estimate(one.inside)
            if one.inside
            else f"no {units.measure.counts if one.labelled else 'labels'}",
            "" if one.expected is None else units.value(one.expected),
        ]
        for one in timeline.periods
    ]
    measured = f"{sentence_case(metric)} ({interval_name(report.alpha)})"
    grid = Grid(("Period", "Rows", measured, "Estimated without labels"), rows, (1, 2, 3))
    yield in_full(Folded("Each period", [grid])) if len(rows) > 12 else grid


def _course(timeline: Timeline, units: Units, metric: str, alpha: float) -> XYPlot:
    periods, change = list(enumerate(timeline.periods)), timeline.change_point
    values = [Point(at, one.inside.value if one.inside else None) for at, one in periods]
    band = [
        Point(at, None, one.inside.low, one.inside.high) if one.inside else Point(at, None)
        for at, one in periods
    ]
    series = [Series("", band, "band"), Series("Measured", values, "line_and_points")]
    if len(timeline.change_points) > 1:
        steps = [Point(-0.5, timeline.change_points[0].before.value)]
        for one in timeline.change_points:
            steps += [Point(one.period, one.before.value), Point(one.period, one.after.value)]
        steps.append(Point(len(periods) - 0.5, steps[-1].y))
        series.append(Series("Between changes", steps, "line", "ink"))
    if any(one.expected is not None for _, one in periods):
        expected = [Point(at, one.expected) for at, one in periods]
        series.append(Series("Estimated without labels", expected, "dashed", "second"))
    return XYPlot(
        title=f"{sentence_case(metric)} over time",
        show=units.value,
        show_tick=units.tick,
        series=series,
        x_label=timeline.column,
        y_label=sentence_case(metric),
        periods=[one.label.partition(" to ")[0] for _, one in periods],
        marker=Marker(change.period, f"Change at {change.at}") if change else None,
        caption=f"The shaded band shows the {interval_name(alpha)} for each period.",
    )
