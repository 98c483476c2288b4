"""The report of a check."""

from collections.abc import Iterator, Sequence

from weakspot.report.common_sections import framed
from weakspot.report.document import (
    Badge,
    Block,
    Bullets,
    Card,
    Code,
    Document,
    Folded,
    Grid,
    Line,
    Only,
    Paragraph,
    Plots,
    Remark,
    Section,
    Tone,
    in_full,
    what_to_do,
)
from weakspot.report.fairness import RATIOS
from weakspot.report.gaps import gap_plot
from weakspot.report.numbers import Units, metric_words, sentence_case
from weakspot.report.plots import Interval, IntervalPlot
from weakspot.report.rules import as_sql
from weakspot.verbs.check.purposes import PURPOSE_WORDS, QUESTIONS
from weakspot.verbs.check.result import (
    CheckedClaim,
    CheckResult,
    Condition,
    Verdict,
    interval_alpha,
)
from weakspot.wording import counted, interval_name, joined, plain_number, plain_percent, shortened

_TONES: dict[Verdict, Tone] = {"refuted": "bad", "not_established": "warning", "supported": "good"}
_GUARANTEES = {
    "none": "Where the rows are not independent, the intervals are too narrow to be trusted.",
    "exact": (
        "The intervals of rates are exact (Clopper-Pearson, or McNemar against a baseline). For a "
        "gap or ratio between groups, the groups' intervals are combined by Newcombe's method, "
        "which was checked by simulation."
    ),
    "approximate": "Some intervals are approximations, which were checked by simulation.",
    "clustered": (
        "Intervals that allow for clusters are approximations, which were checked by simulation."
    ),
}
_MOST_NUMBERED = 6


def document(report: CheckResult) -> Document:
    numbered = list(enumerate(report.claims, 1))
    alpha = interval_alpha(report.alpha / len(numbered))
    rows: list[list[Line]] = [
        [f"{number}. {one.name}", Badge(_words(one.verdict), _TONES[one.verdict])]
        for number, one in numbered
    ]
    cards = [
        Card(number, _title(one), None, [], list(_body(one, alpha))) for number, one in numbered
    ]
    overview = [in_full(Grid(("Claim", "Verdict"), rows))] * (len(rows) > 1)
    return framed(
        report,
        title="Check of claims",
        headline=_headline(report),
        tone=_TONES[report.verdict],
        lead=[Paragraph(tuple(_answer(report))), what_to_do(*_advice(report))],
        sections=[
            Section("Claims", [*overview, *_why_this_level(report, alpha), *cards]),
            Section("What the data could not check", list(_open_conditions(report))),
        ],
        promise=list(_promise(report, alpha)),
    )


def _words(verdict: Verdict) -> str:
    return verdict.replace("_", " ")


def _continued(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]


def _numbers(report: CheckResult, verdict: Verdict) -> list[int]:
    return [number for number, one in enumerate(report.claims, 1) if one.verdict == verdict]


def _which(report: CheckResult, numbers: Sequence[int]) -> str:
    if len(numbers) == len(report.claims):
        return "the claim" if len(numbers) == 1 else "the claims"
    if len(numbers) > _MOST_NUMBERED:
        return f"{len(numbers)} of the claims"
    return f"claim{'s' * (len(numbers) > 1)} {joined(map(str, numbers))}"


def _headline(report: CheckResult) -> str:
    total, counts = len(report.claims), {one: len(_numbers(report, one)) for one in _TONES}
    if total == 1:
        return f"The claim is {_words(report.verdict)}"
    if counts[report.verdict] == total:
        return f"{'Both' if total == 2 else f'All {total}'} claims are {_words(report.verdict)}"
    tally = (f"{counted(n, 'is', 'are')} {_words(one)}" for one, n in counts.items() if n)
    return f"Of {total} claims, {joined(tally)}"


def _answer(report: CheckResult) -> Iterator[str]:
    if refuted := _numbers(report, "refuted"):
        yield f"The data shows {_which(report, refuted)} to be false."
        if len(report.claims) > 1:
            yield _shortfall(report.claims[refuted[0] - 1])
    if unsettled := _numbers(report, "not_established"):
        yield f"The data can neither prove nor disprove {_which(report, unsettled)}."
    if report.verdict == "supported":
        limits = "the limit" if len(report.claims) == 1 else "every limit"
        yield f"The model meets {limits}, by more than chance can explain."


def _shortfall(claim: CheckedClaim) -> str:
    """A refuted claim's value beside its limit."""
    units = RATIOS if claim.ratio else Units(claim.measure)
    tested = claim.ratio or claim.gap or claim.inside
    limit = claim.at_most if claim.at_least is None else claim.at_least
    assert tested is not None
    assert limit is not None
    opening = f"For “{shortened(claim.name, 150)}”,"
    if claim.form == "baseline":
        side = "worse by" if tested.value > 0 else "better by only"
        return f"{opening} the model is {side} {units.gap(abs(tested.value))}."
    show = units.gap if claim.form == "gap" else units.value
    subject = claim.form if claim.form in ("gap", "ratio") else metric_words(claim.metric)
    where = " in the worst subgroup" * (claim.form == "subgroups")
    side = "at most" if claim.at_least is None else "at least"
    found = f"the {subject} is {show(tested.value)}{where}"
    return f"{opening} {found} and should be {side} {show(limit)}."


def _advice(report: CheckResult) -> Iterator[str]:
    unsettled = {n: report.claims[n - 1] for n in _numbers(report, "not_established")}
    if refuted := _numbers(report, "refuted"):
        yield (
            f"Do not rely on {_which(report, refuted)}. Improve the model and check it on fresh "
            "rows, or claim less."
        )
    if small := [number for number, one in unsettled.items() if one.rows_needed]:
        yield f"Test {_which(report, small)} on more rows; the number needed is given below."
    if others := [number for number in unsettled if number not in small]:
        yield f"Resolve the problem described below for {_which(report, others)}, and check again."
    if report.verdict == "supported":
        if any(c.status == "open" for one in report.claims for c in one.conditions):
            yield "Confirm the points below that the data could not check."
        yield "Check again on fresh rows whenever the model or its data changes."


def _why_this_level(report: CheckResult, alpha: float) -> Iterator[Block]:
    if alpha == report.alpha:
        return
    total, chance = len(report.claims), plain_percent(report.alpha)
    why = "only one end of an interval decides whether a claim is supported"
    if total > 1:
        why = f"the {chance} chance of error is divided among {total} claims, and {why}"
    else:
        why = f"{why}, and that end has the whole {chance} chance of error"
    yield Paragraph(f"These are {interval_name(alpha)}s, because {why}.", "quiet")


def _is_named(claim: CheckedClaim) -> bool:
    return claim.statement.removesuffix(".") != claim.name


def _title(claim: CheckedClaim) -> str:
    return claim.name if _is_named(claim) else f"Claim: {_continued(claim.name)}"


def _body(claim: CheckedClaim, alpha: float) -> Iterator[Block]:
    stated = f"Claim: {_continued(claim.statement)}" * _is_named(claim)
    purpose = f"It is meant to show {PURPOSE_WORDS[claim.shows]}." if claim.shows else ""
    if stated or purpose:
        yield Paragraph((stated, purpose))
    verdict = Badge(f"{sentence_case(_words(claim.verdict))}:", _TONES[claim.verdict])
    yield Paragraph((verdict, _continued(claim.reason)))
    if claim.form == "subgroups" and claim.parts:
        yield Paragraph(("The worst subgroup is", Code(as_sql(claim.parts[0].rule))))
    failed = [c for c in claim.conditions if c.status == "failed" and c.name != "enough_rows"]
    yield Bullets([(one.detail, _grounds(one)) for one in failed])
    if claim.narrower:
        yield Paragraph(f"What the data does support: {_continued(claim.narrower)}")
    for one in claim.conditions:
        if one.status == "assumed":
            yield Paragraph((QUESTIONS[one.name], "This is assumed.", _grounds(one)), "quiet")
    yield from (Plots([plot]) for plot in _plots(claim))
    units = Units(claim.measure)
    parts: list[list[Line]] = [
        [
            Code(as_sql(p.rule)),
            f"{p.n:,}",
            (units.value(p.inside.value), Remark(f"({units.span(p.inside)})"))
            if p.inside
            else "undefined",
        ]
        for p in claim.parts
    ]
    metric = f"{sentence_case(metric_words(claim.metric))} ({interval_name(alpha)})"
    groups = Grid(("Group", "Rows", metric), parts, (1, 2))
    yield Only(["markdown"], [groups])
    yield Only(["html"], [Folded("The groups in numbers", [groups])])
    if claim.grid:
        yield Paragraph(f"The grid is {_continued(claim.grid)}", "quiet")
    met: list[Line] = [
        (QUESTIONS[one.name], one.detail, _grounds(one))
        for one in claim.conditions
        if one.status == "met"
    ]
    yield Folded("Conditions that were checked and met", [Bullets(met)])


def _grounds(condition: Condition) -> str:
    return f"The stated grounds are: “{condition.grounds}”" if condition.grounds else ""


def _open_conditions(report: CheckResult) -> Iterator[Block]:
    """Each is listed once, however many claims share it."""
    found: dict[tuple[str, str], list[int]] = {}
    for number, claim in enumerate(report.claims, 1):
        for one in claim.conditions:
            if one.status == "open":
                found.setdefault((one.name, one.detail), []).append(number)
    if not found:
        return
    first, _ = next(iter(found))
    advice = (
        "These questions do not change the verdicts, but a claim can be trusted only if the answer "
        "is yes. If you know that it is, add a line to the claim with the key in brackets, such as"
    )
    yield Paragraph((advice, Code(f'grounds.{first} = "your reason"'), "."))
    lines: list[Line] = []
    for (name, detail), numbers in found.items():
        is_shared = len(numbers) == len(report.claims)
        scope = "" if is_shared else f"{sentence_case(_which(report, numbers))}:"
        lines.append((scope, detail, "(", Code(f"grounds.{name}"), ")"))
    yield Bullets(lines)


def _plots(claim: CheckedClaim) -> Iterator[IntervalPlot]:
    units, metric = Units(claim.measure), metric_words(claim.metric)
    limit = claim.at_most if claim.at_least is None else claim.at_least
    side = "left" if claim.at_least is None else "right"
    caption = f"To support the claim, the whole interval must be {side} of the dashed line."
    is_marked = claim.verdict != "supported"
    if claim.gap is not None:
        gap = Interval.of("Worse by" if claim.baseline else "Largest gap", claim.gap, is_marked)
        yield gap_plot(f"Gap in {metric}", [gap], units, limit, caption)
    if claim.ratio is not None:
        yield IntervalPlot(
            title=f"The lowest {metric} divided by the highest",
            show=RATIOS.value,
            show_tick=RATIOS.tick,
            intervals=[Interval.of("Ratio", claim.ratio, is_marked)],
            reference=limit,
            caption=caption,
        )
    levels = [(shortened(str(one.rule), 100), one.inside) for one in claim.parts]
    levels = levels or [("The model", claim.inside), ("The baseline", claim.baseline)]
    is_tested = claim.form in ("bound", "subgroups")
    intervals = [Interval.of(name, one, is_marked and is_tested) for name, one in levels if one]
    if intervals:
        yield IntervalPlot(
            title=sentence_case(metric) + " in the worst subgroups" * bool(claim.grid),
            show=units.value,
            show_tick=units.tick,
            intervals=intervals,
            reference=limit if is_tested else None,
            caption=caption if is_tested else "",
        )


def _promise(report: CheckResult, alpha: float) -> Iterator[str]:
    yield (
        f"The chance that any false claim is supported is at most {plain_percent(report.alpha)}, "
        "and so is the chance that any true claim is refuted."
    )
    share = f"{plain_number(100 * report.alpha / len(report.claims), 3)}%"
    yield (
        "That chance is divided evenly among the claims, so each end of an interval is wrong with "
        f"a chance of {share}. The two ends together form a {interval_name(alpha)}."
    )
    yield from (_GUARANTEES[one] for one in dict.fromkeys(c.guarantee for c in report.claims))
    yield "All this assumes that the claims were written before anyone looked at these rows."
    yield (
        "A claim is not supported if one of its conditions fails. Conditions that were assumed or "
        "could not be checked do not change the verdict, and were not shown to be true."
    )
    if any(one.form == "ratio" for one in report.claims):
        yield "Measures of fairness can conflict, and a verdict on a ratio is not a legal verdict."
    yield "A claim that is not established may still be true, but it never counts as a pass."
