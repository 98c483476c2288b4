"""The sections of an audit's report and of its model card."""

from collections.abc import Iterator

from weakspot.report.common_sections import framed, identity_of, warnings_of
from weakspot.report.context import context_section, untested_section
from weakspot.report.document import (
    Block,
    Bullets,
    Code,
    Document,
    Form,
    Grid,
    Line,
    Only,
    Paragraph,
    Section,
    Strong,
    in_brief,
    in_full,
)
from weakspot.report.fairness import fairness_advice, fairness_section
from weakspot.report.hypotheses import hypotheses_section, subject_of, tally_sentence
from weakspot.report.numbers import Units, metric_words, sentence_case
from weakspot.report.rules import as_sql, sql_remarks
from weakspot.verbs.audit.advice import numbered, on_defects, on_findings
from weakspot.verbs.audit.defects.view import DefectCards
from weakspot.verbs.audit.finding_cards import FindingCards, is_short, is_unforeseen
from weakspot.verbs.audit.headline_view import headline, lead, tone
from weakspot.verbs.audit.limits_view import promise, promise_in_brief, unknown_performance
from weakspot.verbs.audit.result import AuditResult
from weakspot.verbs.audit.view_parts import (
    contrast,
    defect_cards,
    groups_differ,
    hard_rules,
    has_searched_errors,
    profile_view,
    scorecard_view,
    what_was_searched,
)
from weakspot.wording import interval_name, joined

_WITHOUT_PLOTS: tuple[Form, ...] = ("terminal", "markdown")
"""In a page, the captions say what the intervals allow for."""
_ON_INTERVALS = Paragraph(
    "A subgroup's interval allows for the whole search, so it is wider than for a subgroup that "
    "was chosen in advance.",
    "quiet",
)


def document(report: AuditResult) -> Document:
    card, profile = scorecard_view(report), profile_view(report)
    has_rules = bool(report.defects or report.findings)
    scorecard = card.sections() if card else []
    subgroups = [
        Section("Defects", list(_defects(report))),
        Section("Weak spots", list(_weak_spots(report))),
    ]
    if profile:
        unsaid = [form for form in _WITHOUT_PLOTS if form not in _forms_with_intervals(report)]
        on_intervals = Only(unsaid, [_ON_INTERVALS])
        subgroups.append(profile.section(is_the_answer=not has_rules, on_intervals=on_intervals))
    # Whoever names protected attributes asks first how the model does overall, and for whom.
    first = [*scorecard, _fairness(report), *subgroups]
    return framed(
        report,
        title="Audit",
        headline=headline(report),
        tone=tone(report),
        lead=list(lead(report)),
        sections=[
            *(first if report.fairness else [*subgroups, *scorecard]),
            _hypotheses(report),
            context_section(report.context),
            untested_section(report.untested),
            Section("Summary by a language model", list(_written_summary(report))),
            Section("How sure this is", [in_brief(*promise_in_brief(report))]),
            Section("Where performance is unknown", [in_full(*unknown_performance(report))]),
        ],
        promise=list(promise(report)),
    )


def _fairness(report: AuditResult) -> Section:
    """With its advice, where that for a subgroup has taken its place in the opening."""
    section = fairness_section(report.fairness)
    if not (report.fairness and groups_differ(report) and (report.defects or report.findings)):
        return section
    advice = Strong("What to do about these differences:"), fairness_advice(report.fairness)
    return Section(section.title, [*section.blocks, Paragraph(advice)])


def _defects(report: AuditResult) -> Iterator[Block]:
    if (defects := defect_cards(report)) and report.defects:
        yield Paragraph(defects.definition, "quiet")
        yield from defects.blocks()
        advice = on_defects(report, defects.search)
        yield from advice.for_the_section(is_in_the_opening=True)


def _forms_with_intervals(report: AuditResult) -> list[Form]:
    """Those without plots in which the weak spots have intervals."""
    if not report.findings:
        return []
    is_brief = all(is_short(one, hard_rules(report)) for one in report.findings)
    return ["markdown"] if is_brief else list(_WITHOUT_PLOTS)


def _weak_spots(report: AuditResult) -> Iterator[Block]:
    if not report.findings or report.overall is None:
        return
    cards = FindingCards(
        report.findings,
        report.overall,
        report.n,
        metric_words(report.metric),
        Units(report.measure),
        report.alpha,
        had_context=bool(report.hypotheses),
        hard=hard_rules(report),
    )
    definition = f"A weak spot is a subgroup with {contrast(report)} the other rows."
    yield Paragraph((definition, cards.key()), "quiet")
    yield cards.overview()
    yield from cards.cards()
    yield Only(_forms_with_intervals(report), [_ON_INTERVALS])
    advice = on_findings(report)
    yield from advice.for_the_section(is_in_the_opening=not report.defects)


def _hypotheses(report: AuditResult) -> Section:
    section = hypotheses_section(
        report.hypotheses, Units(report.measure), report.alpha, "the other rows"
    )
    if not report.hypotheses:
        return section
    tally = Paragraph((tally_sentence(report.hypotheses), _surprise(report)))
    return Section(section.title, [tally, *section.blocks])


def _surprise(report: AuditResult) -> str:
    """Nobody needs to foresee that some cases are hard."""
    defects = [number for number, one in enumerate(report.defects, 1) if is_unforeseen(one)]
    findings = enumerate(report.findings, 1)
    spots = [n for n, one in findings if is_unforeseen(one) and one.rule not in hard_rules(report)]
    named = (("defect", defects), ("weak spot", spots))
    missed = [numbered(noun, numbers, "or") for noun, numbers in named if numbers]
    return f"No hypothesis pointed to {', or to '.join(missed)}." if missed else ""


def _written_summary(report: AuditResult) -> Iterator[Block]:
    if report.summary:
        pieces = enumerate(report.summary.split("`"))
        yield Paragraph("Its rules and numbers were checked against the results.", "quiet")
        yield Paragraph(tuple(Code(text) if i % 2 else text.strip() for i, text in pieces))


def model_card(report: AuditResult) -> Document:
    units, metric = Units(report.measure), sentence_case(metric_words(report.metric))
    columns, profile = joined(what_was_searched(report).columns), profile_view(report)
    tested: list[Line] = [
        f"Subgroups defined by these columns: {columns}." if columns else "No column was searched."
    ]
    tested += [
        (f"A hypothesis that was {one.verdict}:", *subject_of(one))
        for one in report.hypotheses
        if one.verdict != "untestable"
    ]
    spots: list[list[Line]] = [
        [
            Code(as_sql(one.rule)),
            f"{one.n:,}",
            units.estimate(one.inside),
            units.value(one.outside.value),
        ]
        for one in report.findings
    ]
    rows = sentence_case(report.measure.counts)
    headers = ("Subgroup", rows, f"{metric} ({interval_name(report.alpha)})", "Elsewhere")
    defects, card = defect_cards(report), scorecard_view(report)
    found: list[Block] = [Paragraph(_none_confirmed(report))]
    if spots:
        found = [Grid(headers, spots, (1, 2, 3)), _ON_INTERVALS]
    return Document(
        title="Subgroup evaluation",
        subject=report.run.data,
        headline=headline(report),
        tone="neutral",
        lead=[*warnings_of(report), *lead(report)],
        sections=[
            *(card.sections() if card else ()),
            fairness_section(report.fairness),
            Section("Defects", _defects_in_a_table(report, defects) if defects else []),
            Section("Weak spots", [] if defects and not has_searched_errors(report) else found),
            *([Section(profile.title, [profile.table()])] if profile else []),
            Section("What was tested", [Bullets(tested), Paragraph(next(promise(report)))]),
            Section("Where performance is unknown", list(unknown_performance(report))),
            Section("Rules as SQL", list(sql_remarks(report))),
            Section("About this run", identity_of(report)),
        ],
    )


def _none_confirmed(report: AuditResult) -> str:
    if not (searched := what_was_searched(report)).is_telling:
        return f"Unknown, as {searched.shortfall}."
    return f"None was found in {searched.in_brief}. That does not show that there is none."


def _defects_in_a_table(report: AuditResult, defects: DefectCards) -> list[Block]:
    if not defects.defects:
        return [Paragraph(_none_confirmed(report))]
    rows: list[list[Line]] = [
        [
            Code(as_sql(one.rule)),
            f"{one.n:,}",
            f"{sentence_case(defects.kind(one))}: {defects.sentence(one)}",
        ]
        for one in defects.defects
    ]
    return [Paragraph(defects.definition), Grid(("Subgroup", "Rows", "What is wrong"), rows, (1,))]
