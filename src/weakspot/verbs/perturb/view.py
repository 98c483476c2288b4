"""The report of `perturb`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from weakspot.records.base import Measure
from weakspot.records.findings import Finding
from weakspot.report.common_sections import framed
from weakspot.report.document import (
    Badge,
    Block,
    Card,
    Code,
    Document,
    Fact,
    Figures,
    Grid,
    Line,
    Only,
    Paragraph,
    Plots,
    Section,
    in_brief,
    in_full,
)
from weakspot.report.numbers import (
    RATES,
    Units,
    metric_words,
    number,
    p_text,
    percent,
    sentence_case,
)
from weakspot.report.plots import Bar, BarPlot, Interval, IntervalPlot, Plot
from weakspot.report.rules import has_pattern, in_words
from weakspot.rules.rule import Rule
from weakspot.verbs.perturb.opening import (
    crashes,
    harms,
    headline,
    is_averaged,
    is_barely_tested,
    is_rare,
    is_weakness,
    opening,
    search_flipped,
)
from weakspot.verbs.perturb.result import (
    BrittleSubgroup,
    Flip,
    Perturbation,
    PerturbResult,
)
from weakspot.wording import counted, interval_name, plain_number, plain_percent

_MOVES = Units(Measure(is_rate=False, higher_is_better=False))
_UNITS = {"times the standard strength": "multiples of the perturbation's standard strength"}


@dataclass(frozen=True, kw_only=True)
class _ImagePairs(Plot):
    template = "image_pairs"
    flips: Sequence[Flip]


def document(report: PerturbResult) -> Document:
    tried = sorted((one for one in report.perturbations if one.flip_rate), key=_rank)
    is_weak = any(is_weakness(one) or harms(one) for one in tried)
    cards = [
        Card(at, one.name, None, _badges(one), list(_card(report, one)))
        for at, one in enumerate((one for one in tried if one.flips or one.large_moves), 1)
    ]
    return framed(
        report,
        title="Perturbations",
        headline=headline(report, tried),
        tone="warning" if is_weak or search_flipped(report) or crashes(report) else "neutral",
        lead=list(opening(report, tried)),
        sections=[
            Section("Results for each perturbation", list(_overview(report, tried))),
            Section("Details and examples", cards),
            Section("The smallest change that flips each row", list(_smallest(report))),
        ],
        promise=[
            f"Each interval is a {interval_name(report.alpha)} on its own, and assumes that the "
            "rows (or the clusters, if you named them) are independent.",
            "The chance that any subgroup in this report is a false finding is at most "
            f"{plain_percent(report.alpha)}. Each was picked for its high move or flip rate, so "
            "those figures tend to be overstated.",
            "Only these perturbations were tried, each at one strength. The model may be "
            "sensitive to others.",
        ],
    )


def _rank(one: Perturbation) -> tuple[bool, bool, float]:
    """By the lower bound, so that a chance result on ten rows does not outrank a sure weakness."""
    size = one.move or one.flip_rate
    return not is_weakness(one), not one.flips and not one.large_moves, -size.low if size else 0


def _terms(report: PerturbResult, tried: Sequence[Perturbation]) -> str:
    terms = (
        "A perturbation is one kind of change to the input. Each was tried on "
        f"{counted(report.n, 'row')}, and its figures are for the rows that it altered. A row "
        f"flips when {report.flip}."
    )
    if any(one.expected != "same" for one in tried):
        terms += " Where a direction is expected, any move the wrong way is a flip."
    if report.tolerance is not None:
        terms += (
            " A move is the change in the model's output, and one of more than "
            f"{plain_number(report.tolerance, 3)} counts as large."
        )
    if any(one.borderline_flips for one in tried if one.expected == "same"):
        terms += (
            " A flip without a large move is only borderline, since any model has rows near its "
            "threshold."
        )
    if report.overall and report.measure and report.metric:
        estimate = Units(report.measure).estimate(report.overall, report.alpha)
        terms += f" On the original rows, the {metric_words(report.metric)} is {estimate}."
    return terms


def _overview(report: PerturbResult, tried: Sequence[Perturbation]) -> Iterator[Block]:
    intervals = [
        Interval.of(one.name, rate, is_weakness(one), at if one.flips or one.large_moves else None)
        for at, one in enumerate(tried, 1)
        if (rate := one.flip_rate)
    ]
    plot = IntervalPlot(
        title="Rows flipped", show=percent, show_tick=RATES.tick, intervals=intervals
    )
    if tried:
        yield Paragraph(_terms(report, tried), "quiet")
    yield Plots([plot] if intervals else [])
    interval = interval_name(report.alpha)
    headers = ["Perturbation", "Rows", f"Flip rate ({interval})"]
    rows: list[list[Line]] = [
        [one.name, f"{one.n:,}", RATES.estimate(one.flip_rate)] for one in tried if one.flip_rate
    ]
    if report.tolerance is not None:
        headers.insert(2, "Mean move")
        for row, one in zip(rows, tried, strict=True):
            row.insert(2, number(one.move.value) if one.move else "")
    if report.measure and report.metric:
        units = Units(report.measure)
        metric = sentence_case(metric_words(report.metric))
        headers.append(f"{metric} worse by" + " (points)" * report.measure.is_rate)
        for row, one in zip(rows, tried, strict=True):
            gap = one.gap
            row.append(f"{units.bare_gap(gap.value)} ({units.gap_span(gap)})" if gap else "")
    yield Grid(headers, rows, range(1, len(headers)))
    for one in report.perturbations:
        if one.reason:
            yield Paragraph(f"{one.name}: {one.reason}", "quiet")
        if is_barely_tested(report, one):
            few = f"It altered only {counted(one.n, 'row')}, which is too few to count as a test."
            yield Paragraph(f"{one.name}: {few}", "quiet")


def _badges(one: Perturbation) -> list[Badge]:
    badges = [Badge("moves the wrong way", "bad")] * (one.expected != "same")
    if not is_weakness(one):
        badges.append(Badge("rare effect" if is_rare(one) else "only borderline flips"))
    return badges + [Badge("makes the metric worse", "bad")] * harms(one)


def _card(report: PerturbResult, one: Perturbation) -> Iterator[Block]:
    assert one.flip_rate is not None
    yield Paragraph(one.description, "quiet")
    if is_averaged(one):
        advice = "One column can matter far more than this average. To test one alone, use"
        yield Paragraph((advice, Code("--perturbations missing:COLUMN"), "."), "quiet")
    facts = [
        Fact("Rows altered", f"{one.n:,}", f"{one.flips:,} flipped"),
        Fact("Flip rate", percent(one.flip_rate.value), RATES.span(one.flip_rate)),
    ]
    if one.move:
        facts.append(Fact("Mean move", number(one.move.value), _MOVES.span(one.move)))
        yield Paragraph(_large_moves(one))
    if report.measure and report.metric and one.before and one.after and one.gap:
        units, metric = Units(report.measure), sentence_case(metric_words(report.metric))
        facts += [
            Fact(f"{metric} before", units.value(one.before.value), units.span(one.before)),
            Fact(f"{metric} after", units.value(one.after.value), units.span(one.after)),
            Fact("Worse by", units.gap(one.gap.value), units.gap_span(one.gap)),
        ]
    yield in_full(Figures(facts))
    yield from _brittle_subgroups(one.subgroups, report.alpha)
    yield from _flipping_subgroups(one.findings, report.alpha)
    yield from _examples(one.examples)


def _large_moves(one: Perturbation) -> str:
    if not one.large_moves:
        return "No row makes a large move."
    flipping = one.flips - (one.borderline_flips or 0)
    flipped = f"{flipping:,}" if flipping else "none"
    return (
        f"It causes a large move in {counted(one.large_moves, 'row')}, and flips {flipped} of "
        "those."
    )


def _worded(rule: Rule) -> str | Code:
    return in_words(rule) if has_pattern(rule) else Code(str(rule))


def _brittle_subgroups(subgroups: Sequence[BrittleSubgroup], alpha: float) -> Iterator[Block]:
    rows: list[list[Line]] = []
    for one in subgroups:
        rule, elsewhere = _worded(one.rule), number(one.move_elsewhere)
        moves = f"(by {number(one.move.value)}, against {elsewhere} elsewhere)."
        yield in_brief(Paragraph(("The output moves most where", rule, moves)))
        figures = _MOVES.estimate(one.move), elsewhere, percent(one.flips / one.n)
        rows.append([rule, f"{one.n:,}", *figures, p_text(one.p_adjusted)])
    headers = (
        "Subgroup that moves most",
        "Rows",
        f"Mean move ({interval_name(alpha)})",
        "Elsewhere",
        "Flip rate",
        "Adjusted p-value",
    )
    yield in_full(Grid(headers, rows, (1, 2, 3, 4, 5)))


def _flipping_subgroups(findings: Sequence[Finding], alpha: float) -> Iterator[Block]:
    rows: list[list[Line]] = []
    for one in findings:
        rule, elsewhere = _worded(one.rule), percent(one.outside.value)
        rates = f"({percent(one.inside.value)}, against {elsewhere} elsewhere)."
        yield in_brief(Paragraph(("Flips are most common where", rule, rates)))
        figures = RATES.estimate(one.inside), elsewhere, p_text(one.p_adjusted)
        rows.append([rule, f"{one.n:,}", *figures])
    headers = (
        "Subgroup that flips most",
        "Rows",
        f"Flip rate ({interval_name(alpha)})",
        "Elsewhere",
        "Adjusted p-value",
    )
    yield in_full(Grid(headers, rows, (1, 2, 3, 4)))


def _examples(flips: Sequence[Flip]) -> Iterator[Block]:
    for flip in flips[:1]:
        yield in_brief(
            Paragraph(("Before:", flip.before, "-> predicts", Badge(flip.output_before))),
            Paragraph(("After: ", flip.after, "-> predicts", Badge(flip.output_after, "bad"))),
        )
    rows = [(one.before, one.after, f"{one.output_before} → {one.output_after}") for one in flips]
    grid = Grid(("Before", "After", "Model's output"), list(dict.fromkeys(rows)))
    if flips and all(flip.thumbnails for flip in flips):
        yield Plots([_ImagePairs(title="Before and after", show=str, flips=flips)])
        yield Only(["markdown"], [grid])
    else:
        yield in_full(grid)


def _smallest(report: PerturbResult) -> Iterator[Block]:
    if (found := report.smallest) is None:
        return
    size = ""
    if found.median_size is not None:
        size = (
            f" The median size of the change was {plain_number(found.median_size, 3)}, measured "
            f"in {_UNITS.get(found.unit, found.unit)}."
        )
    yield Paragraph(
        f"A search tried up to {counted(found.budget, 'altered copy', 'altered copies')} of each "
        f"row, and flipped {RATES.estimate(found.flip_rate, report.alpha)} of the "
        f"{counted(found.n, 'row')}.{size} It may have missed smaller changes. A large change can "
        "be a good reason for a different answer."
    )
    title = f"Rows flipped, by the size of the change ({found.unit})"
    bars = [Bar(f"at most {plain_number(one.size)}", one.share, True) for one in found.reach]
    yield Plots([BarPlot(title=title, show=percent, bars=bars)])
    rows = [[bar.label, percent(bar.value)] for bar in bars]
    headers = (sentence_case(found.unit), "Rows flipped")
    yield Only(["terminal", "markdown"], [Grid(headers, rows, (1,))])
    yield from _examples(found.examples)
