"""The sections of a shift report on rules, columns and causes."""

from collections.abc import Iterator, Sequence

from weakspot.records.base import Estimate
from weakspot.report.document import (
    Badge,
    Block,
    Bullets,
    Card,
    Code,
    Fact,
    Figures,
    Folded,
    Grid,
    Line,
    Paragraph,
    Plots,
    Tone,
    in_brief,
    in_full,
)
from weakspot.report.numbers import (
    Units,
    metric_words,
    p_text,
    percent,
    sentence_case,
    share_of,
)
from weakspot.report.plots import Interval, IntervalPlot
from weakspot.report.rules import in_words
from weakspot.report.searched import Searched
from weakspot.verbs.shift.explanation import NEARLY_ALL, barely_overlap, main_label_change
from weakspot.verbs.shift.result import Drift, Region, ShiftFinding, ShiftResult
from weakspot.verbs.shift.view_gap import gap_header, signed, signed_estimate
from weakspot.wording import NO_GUARANTEE, counted, joined, listed, plain_percent, shortened

_HARM_TONES: dict[str, Tone] = {"harmful": "bad", "harmless": "good", "unclear": "warning"}
_CAUSES = {
    "sample_selection": "Different sampling?",
    "non_stationarity": "A change over time?",
    "adversarial_change": "Gaming?",
}
_EFFECTS_OVERLAP = "Related columns share the same effect, so the effects do not add up."
_MOST_IN_BRIEF = 6
_MOST_PLOTTED = 12


def searched_for_rules(report: ShiftResult) -> Searched:
    """Where the gap cannot be split, no rule is tested."""
    if report.parts is None:
        return Searched(())
    rows = report.reference.rows + report.target.rows
    return Searched.of(report.searched, report.bookkeeping, rows, report.run)


def finding_blocks(report: ShiftResult) -> Iterator[Block]:
    if report.parts is None:
        return
    if not report.findings:
        searched = searched_for_rules(report)
        yield Paragraph(
            f"{searched.sentence} No subgroup was shown to have got worse by more than its mix of "
            "cases explains. A small or rare change could be missed."
            if searched.is_telling
            else f"It is not known whether any subgroup got worse, because {searched.shortfall}."
        )
        return
    if any(one.n < NEARLY_ALL * report.target.n for one in report.findings):
        yield from _cards(report)
        return
    yield Paragraph(
        "No subgroup stands out: the rise was only confirmed for nearly the whole target at once."
    )
    yield in_full(*_cards(report))


def _cards(report: ShiftResult) -> Iterator[Block]:
    promise = (
        "In these subgroups the model does worse than before on similar cases. The chance that any "
        f"of them is a false finding is approximately {plain_percent(report.alpha)} or less."
    )
    yield Paragraph(NO_GUARANTEE if report.guarantee == "none" else promise, "quiet")
    if report.set_aside:
        yield Paragraph(f"Similar cases can still differ in {listed(report.set_aside)}.", "quiet")
    numbers = {one.rule: number for number, one in enumerate(report.findings, 1)}
    for number, one in enumerate(report.findings, 1):
        badges = []
        if one.within:
            badges.append(Badge(f"a worse part of subgroup {numbers[one.within]}", "warning"))
        if one.source != "search":
            badges.append(Badge("suggested by a hypothesis"))
        body = list(_finding(one, report, numbers[one.within] if one.within else None))
        yield Card(number, f"Where {in_words(one.rule)}", str(one.rule), badges, body)


def _finding(one: ShiftFinding, report: ShiftResult, parent: int | None) -> Iterator[Block]:
    units, share = Units(report.measure), share_of(one.n, report.target.n)
    course = f"{units.value(one.before.value)} to {units.value(one.inside.value)}"
    place = f", all within subgroup {parent}" if parent else ""
    which = report.measure.counts.removeprefix("rows")
    whole = "such rows in the target" if which else "the target"
    summary = (
        f"In {counted(one.n, 'row')}{which} ({share} of {whole}{place}), the "
        f"{metric_words(report.metric)} went from",
        Badge(course, "bad"),
        f". On similar cases, it is worse by {units.gap_estimate(one.gap)}.",
    )
    yield in_brief(Paragraph(summary))
    facts = [
        Fact("Target rows", f"{one.n:,}", units.share(one.n, report.target.n)),
        Fact("In the reference", units.value(one.before.value), units.span(one.before)),
        Fact("In the target", units.value(one.inside.value), units.span(one.inside)),
        Fact("Worse on similar cases by", units.gap(one.gap.value), units.gap_span(one.gap)),
    ]
    if one.elsewhere:
        span = f"{signed(one.elsewhere.low, units)} to {signed(one.elsewhere.high, units)}"
        facts.append(Fact("Change in other rows", signed(one.elsewhere.value, units), span))
    yield in_full(Figures([*facts, Fact("Adjusted p-value", p_text(one.p_adjusted))]))
    if one.is_widespread:
        yield Paragraph("The change is widespread, so it is not limited to this subgroup.", "quiet")
    if one.diagnosis:
        yield in_full(Paragraph(one.diagnosis))
    if one.why:
        yield in_full(Paragraph(f"Why it was expected: {one.why}"))
    yield Folded("Also described as", [Bullets([Code(str(r)) for r in one.also_described_as])])


def grown_blocks(report: ShiftResult) -> Iterator[Block]:
    if report.grown:
        yield from _regions(report.grown, report, has_effect=True)
    if len(report.grown) > 1:
        yield Paragraph("These subgroups can overlap, so their effects do not add up.", "quiet")


def uncovered_blocks(report: ShiftResult) -> Iterator[Block]:
    if report.uncovered:
        yield Paragraph(
            "These cases are rare or absent in the reference, so the model was barely tested on "
            "them. This is the data to collect."
        )
        # Without overlap, a rule would be blamed for all that changed along with it.
        yield from _regions(report.uncovered, report, has_effect=not barely_overlap(report))
    elif report.overlap and report.overlap.unseen_share >= 0.01:
        yield Paragraph(
            f"About {share_of(report.overlap.unseen_share)} of the target is unlike the reference, "
            "but no short rule describes those rows."
        )


def _regions(
    regions: Sequence[Region], report: ShiftResult, *, has_effect: bool
) -> Iterator[Block]:
    units, metric = Units(report.measure), metric_words(report.metric)

    def value(estimate: Estimate | None) -> str:
        return units.value(estimate.value) if estimate else "unknown"

    def brief(one: Region) -> Line:
        shares = f"grew from {percent(one.reference_share)} to {percent(one.share)} of the rows"
        cost = ""
        if has_effect and one.cost and one.cost.low > 0:
            cost = f", which makes the {metric} worse by {units.gap(one.cost.value)}"
        return Code(str(one.rule)), f"{shares}{cost}."

    rows: list[list[Line]] = [
        [
            Code(str(one.rule)),
            f"{percent(one.reference_share)} → {percent(one.share)}",
            f"{one.n_reference:,} → {one.n:,}",
            f"{value(one.before)} → {value(one.inside)}",
            signed_estimate(one.cost, units) if one.cost else "unknown",
        ]
        for one in regions
    ]
    headers = ("Subgroup", "Share", "Rows", sentence_case(metric), gap_header(report, "Effect"))
    yield in_brief(Bullets([brief(one) for one in regions]))
    legend = (
        "Arrows go from the reference to the target.",
        f"The effect is how much worse the overall {metric} is because the subgroup grew."
        * has_effect,
    )
    width = 4 + has_effect
    grid = Grid(headers[:width], [row[:width] for row in rows], range(1, width))
    yield in_full(grid, Paragraph(legend, "quiet"))


def drift_blocks(report: ShiftResult) -> Iterator[Block]:
    units, drifted = Units(report.measure), report.drifted
    if report.searched:
        harmless = sum(one.verdict == "harmless" for one in drifted)
        features = counted(len(report.searched) + len(report.set_aside), "feature")
        moved = f"The distribution changed in {len(drifted)} of {features}."
        moved += f" In {harmless} of them, the change is harmless." * bool(harmless)
        none = "No feature was shown to drift."
        if roles := [f"the {one.role}" for one in report.drifted_outcomes]:
            none = f"No feature was shown to drift, but {joined(dict.fromkeys(roles))} did."
        if regions := (*report.uncovered, *report.grown):
            columns = listed(regions[0].rule.columns)
            none = (
                f"No single feature was shown to drift, but {columns} changed together (see above)."
            )
        yield Paragraph(moved if drifted else none)
    costs = [
        Interval.of(shortened(one.column), one.cost, one.verdict == "harmful")
        for one in drifted[:_MOST_PLOTTED]
        if one.cost
    ]
    plot = IntervalPlot(
        title="How much worse each column's drift makes it" + ", in points" * units.measure.is_rate,
        show=lambda cost: signed(cost, units),
        show_tick=lambda tick: units.tick(tick).removesuffix("%"),
        intervals=costs,
        reference=0.0,
        caption=_EFFECTS_OVERLAP,
    )
    yield Plots([plot] if len(costs) > 1 else [])
    first = [*filter(None, [main_label_change(report)])]
    last = [one for one in report.drifted_outcomes if one not in first]
    everything, shown = [*first, *drifted, *last], [*first, *drifted[:_MOST_IN_BRIEF]]
    items = [_drift_line(one, units) for one in (*shown, *last)]
    if rest := [one.column for one in drifted[_MOST_IN_BRIEF:]]:
        items.insert(len(shown), f"{listed(rest)} also drifted.")
    yield in_brief(Bullets(items))
    if sum(one.verdict == "harmful" for one in everything) > 1:
        yield in_brief(Paragraph(_EFFECTS_OVERLAP, "quiet"))
    rows: list[list[Line]] = [
        [
            one.column if one.role in ("feature", one.column) else f"{one.column} ({one.role})",
            Badge(one.verdict, _HARM_TONES[one.verdict]),
            _change(one),
            f"{one.distance:.2f}",
            signed_estimate(one.cost, units) if one.cost else "unknown",
            p_text(one.p_adjusted),
        ]
        for one in everything
    ]
    headers = (
        "Column",
        "Verdict",
        "Largest change",
        "Distance",
        gap_header(report, "Effect"),
        "Adjusted p-value",
    )
    yield in_full(Grid(headers, rows, (3, 4, 5)))
    if rows:
        legend = (
            "Distance is the share of rows that would have to change category or decile for the "
            "two tables to match. The effect is how much worse the drift makes the metric. Drift "
            "is harmless if that effect is shown to be small, and unclear if the data cannot tell."
        )
        yield in_full(Paragraph(legend, "quiet"))


def _change(one: Drift) -> tuple[str | Code, ...]:
    parts = [
        Code(shortened(one.change, 120)),
        f"went from {percent(one.reference_share)} to {percent(one.share)} of the rows.",
    ]
    if abs(one.missing - one.reference_missing) >= 0.01 and not one.change.endswith("IS NULL"):
        parts.append(
            f"Missing values went from {percent(one.reference_missing)} to {percent(one.missing)}."
        )
    if one.new_levels:
        parts.append(f"New categories: {listed(one.new_levels, 4)}.")
    return tuple(parts)  # type: ignore[arg-type]


def _drift_line(one: Drift, units: Units) -> Line:
    is_costly = one.cost is not None and one.verdict == "harmful"
    cost = f"Effect: worse by {units.gap(one.cost.value)}." if one.cost and is_costly else ""
    if one.cost is None and (one.role, one.verdict) == ("feature", "unclear"):
        cost = "The reference has too few such rows to measure the effect."
    role = "" if one.role in ("feature", one.column) else f"the {one.role}"
    return (
        Badge(f"{sentence_case(one.verdict)}:", _HARM_TONES[one.verdict]),
        role,
        *_change(one),
        cost,
    )


def cause_blocks(report: ShiftResult) -> Iterator[Block]:
    if not report.causes:
        return
    yield in_brief(Bullets([(_CAUSES[c.kind], c.hypothesis, c.evidence[0]) for c in report.causes]))
    for one in report.causes:
        yield in_full(
            Paragraph((Badge(_CAUSES[one.kind], "warning"), one.hypothesis)),
            Bullets([*one.evidence, f"How to check: {one.to_settle}"]),
        )
    yield Paragraph("Data alone cannot prove a cause. These are leads to check.", "quiet")
