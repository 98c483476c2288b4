"""The report of an audit."""

from collections.abc import Iterator

from weakspot.render.context import context_section, untested_section
from weakspot.render.document import (
    Block,
    Bullets,
    Code,
    Document,
    Grid,
    Line,
    Paragraph,
    Section,
    in_brief,
    in_full,
)
from weakspot.render.findings import FindingCards, in_words
from weakspot.render.frame import framed, identity_of, warnings_of
from weakspot.render.hypotheses import hypotheses_section, subject_of, tally_sentence
from weakspot.render.numbers import Units, metric_words, share_of
from weakspot.results.audit import AuditReport, Detectable
from weakspot.wording import counted, joined

_GUARANTEES = {
    "exact": "Each loss is one of two values, so the test is Fisher's and the promise is exact.",
    "approximate": (
        "The losses take many values, so each finding passed a permutation test and a studentised "
        "test. Both are approximations, checked by simulation."
    ),
    "clustered": (
        "Clusters, not rows, are the units of evidence. That test is an approximation, checked by "
        "simulation, and it assumes that clusters are independent of each other."
    ),
}


def document(report: AuditReport) -> Document:
    units = Units(report.measure)
    sections = []
    if report.findings and report.overall:
        cards = FindingCards(
            report.findings,
            report.overall,
            report.n,
            metric_words(report.metric),
            units,
            had_context=bool(report.hypotheses),
        )
        sections.append(Section("Weak spots", [cards.overview(), *cards.cards()]))
    sections.append(hypotheses_section(report.hypotheses, units))
    sections += [context_section(report.context), untested_section(report.untested)]
    sections.append(Section("Where performance is unknown", [in_full(*_unknown(report))]))
    return framed(
        report,
        title="Audit",
        headline=_headline(report),
        tone="bad" if report.findings else "neutral",
        lead=list(_lead(report)),
        sections=sections,
        promise=list(_promise(report)),
    )


def model_card(report: AuditReport) -> Document:
    units = Units(report.measure)
    tested: list[Line] = [f"Subgroups made of these columns: {joined(report.searched) or 'none'}."]
    tested += [
        (*subject_of(one), f"({one.verdict})")
        for one in report.hypotheses
        if one.verdict != "untestable"
    ]
    failures: list[list[Line]] = [
        [
            Code(str(one.rule)),
            f"{one.n:,}",
            units.estimate(one.inside),
            units.value(one.outside.value),
        ]
        for one in report.findings
    ]
    headers = ("Subgroup", "Rows", f"Its {metric_words(report.metric)}", "Elsewhere")
    nothing = Paragraph("None was confirmed, which does not show that there is none.")
    return Document(
        title="Subgroup evaluation",
        subject=report.run.data,
        headline=_headline(report),
        tone="neutral",
        lead=[Paragraph(_overall(report)), Paragraph(next(_promise(report))), *warnings_of(report)],
        sections=[
            Section("Contexts tested", [Bullets(tested)]),
            Section("Failures", [Grid(headers, failures, (1, 2, 3)) if failures else nothing]),
            Section("Contexts unknown", list(_unknown(report))),
            Section("About this run", identity_of(report)),
        ],
    )


def _headline(report: AuditReport) -> str:
    if report.overall is None:
        return "Nothing could be measured"
    if not report.findings:
        return "No weak spot found"
    return f"{counted(len(report.findings), 'weak spot')} confirmed"


def _overall(report: AuditReport) -> str:
    metric = metric_words(report.metric)
    if report.overall is None:
        return f"The {metric} is undefined on this data."
    estimate = Units(report.measure).estimate(report.overall)
    return f"The {metric} is {estimate} on {report.n:,} {report.measure.counts}."


def _lead(report: AuditReport) -> Iterator[Block]:
    units, overall = Units(report.measure), _overall(report)
    if report.findings:
        first = report.findings[0]
        costliest = (
            f"The costliest weak spot is where {in_words(first.rule)}. In those "
            f"{counted(first.n, 'row')} it is {units.value(first.inside.value)}, against "
            f"{units.value(first.outside.value)} elsewhere."
        )
        trust = _trust(report)
        yield in_full(Paragraph(f"{overall} {costliest}"), Paragraph(trust))
        yield in_brief(Paragraph(overall), Paragraph(trust, "quiet"))
    elif report.overall is not None:
        yield Paragraph(f"{overall} No subgroup was shown to be worse than the other rows.")
        yield Paragraph(f"That does not make the model safe. {_reach(report)}")
    else:
        yield Paragraph(overall)
    if report.hypotheses:
        unforeseen = [str(i) for i, one in enumerate(report.findings, 1) if one.source == "search"]
        spots = f"weak spot{'s' * (len(unforeseen) > 1)} {joined(unforeseen)}"
        surprise = f"None of them foresaw {spots}." if unforeseen else ""
        yield Paragraph((tally_sentence(report.hypotheses), surprise))
    if report.summary:
        yield Paragraph("A language model wrote this; its rules and numbers were checked:", "quiet")
        pieces = enumerate(report.summary.split("`"))
        yield Paragraph(tuple(Code(text) if i % 2 else text.strip() for i, text in pieces))


def _reach(report: AuditReport) -> str:
    units = Units(report.measure)
    within_reach = [
        f"{units.gap(one.gap)} worse in {one.share:.0%} of the rows"
        for one in report.detectable
        if one.gap is not None
    ]
    if not within_reach:
        return "With this data, even a severe failure in a tenth of the rows could be missed."
    return (
        "The smallest failure that this audit would probably detect is "
        f"{joined(within_reach, 'or')}; a milder or rarer one could be missed."
    )


def _unknown(report: AuditReport) -> Iterator[Block]:
    yield Paragraph(
        "This report covers only cases like those in the data, and only the columns searched. "
        "A failure that is milder or rarer than these could have been missed:"
    )
    yield Grid(
        ("Size of the subgroup", "Columns in its rule", "Found in 80% of audits if worse by"),
        [_detectable_row(one, Units(report.measure)) for one in report.detectable],
        (1, 2),
    )
    if report.unknown:
        yield Paragraph("The data has too few rows, or no column, to judge these:")
        yield Grid(
            ("Context", "Rows", "Rows that would settle it"),
            [
                [one.context, f"{one.n:,}", f"about {one.rows_needed:,}" if one.rows_needed else ""]
                for one in report.unknown
            ],
            (1, 2),
        )


def _detectable_row(one: Detectable, units: Units) -> list[Line]:
    gap = "out of reach" if one.gap is None else units.gap(one.gap)
    return [
        f"{share_of(one.share).replace('.0%', '%')} ({counted(one.n, 'row')})",
        str(one.columns),
        gap,
    ]


def _promise(report: AuditReport) -> Iterator[str]:
    yield (
        f"With a chance of at least {100 * (1 - report.alpha):.10g}%, every finding has a higher "
        "expected loss than the other rows, however many rules were searched."
    )
    yield _GUARANTEES[report.guarantee]
    unit = "clusters" if report.guarantee == "clustered" else "rows"
    yield (
        f"It assumes independent {unit} that the model was not trained on, and hypotheses that "
        "were written without a look at these losses, or else marked as seen."
    )
    yield (
        "The intervals of findings allow for the whole search, and the lower bounds of all their "
        "gaps hold at once. Their point values were picked for being bad, so fresh rows will "
        "usually look a little better."
    )
    yield "A rule says where the model fails. It does not show that those columns are the cause."
    if report.searched:
        yield f"Columns searched: {joined(report.searched)}."


def _trust(report: AuditReport) -> str:
    limit = "At most" if report.guarantee == "exact" else "At most about"
    return f"{limit} {100 * report.alpha:.10g}% of audits like this one report any false finding."
