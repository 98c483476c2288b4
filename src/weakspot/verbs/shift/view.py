"""The report of a shift."""

from collections.abc import Iterator

from weakspot.report.common_sections import framed
from weakspot.report.context import context_section
from weakspot.report.document import Document, Paragraph, Section, in_brief, in_full
from weakspot.report.hypotheses import hypotheses_section
from weakspot.report.numbers import Units
from weakspot.report.worse_classes import worse_classes_promise, worse_classes_section
from weakspot.verbs.shift.explanation import barely_overlap
from weakspot.verbs.shift.result import ShiftResult
from weakspot.verbs.shift.view_gap import estimate_blocks, estimate_miss, gap_blocks, time_blocks
from weakspot.verbs.shift.view_rules import (
    cause_blocks,
    drift_blocks,
    finding_blocks,
    grown_blocks,
    uncovered_blocks,
)
from weakspot.verbs.shift.view_summary import headline, lead
from weakspot.wording import NO_GUARANTEE, joined, plain_percent

_DOUBTFUL = (
    "Do not quote this split. The tables barely overlap, so it depends on which columns are "
    "compared. It ignores any that were left out, and so can disagree with the sections above."
)


def document(report: ShiftResult) -> Document:
    units = Units(report.measure)
    answer, tone = headline(report)
    estimates = Section("Estimated without labels", list(estimate_blocks(report)))
    is_mostly_labelled = (report.gap or report.target.labelled) and not any(
        e.method == "some_labels" for e in report.estimates
    )
    miss = [in_brief(Paragraph(one)) for one in [estimate_miss(report)] if one]
    checked = Section(estimates.title, [*miss, in_full(*estimates.blocks)])
    split, is_doubtful = list(gap_blocks(report)), barely_overlap(report)
    doubtful = [in_full(Paragraph(_DOUBTFUL, "warning"), *split)] if split and is_doubtful else []
    sections = [
        Section("What the gap is made of", [] if is_doubtful else split),
        *([] if is_mostly_labelled else [estimates]),
        Section("Over time", list(time_blocks(report))),
        Section("Subgroups that got worse", list(finding_blocks(report))),
        worse_classes_section(report.worse_classes, units, "Reference", "Target", report.alpha),
        Section("Harder cases that became more common", list(grown_blocks(report))),
        Section("Cases that the reference lacks", list(uncovered_blocks(report))),
        Section("Columns that drifted", list(drift_blocks(report))),
        *([checked] if is_mostly_labelled else []),
        hypotheses_section(report.hypotheses, units, report.alpha, "in the reference"),
        context_section(report.context),
        Section("Possible causes", list(cause_blocks(report))),
        Section("A rough split of the gap", doubtful),
    ]
    return framed(
        report,
        title="Shift",
        headline=answer,
        tone=tone,
        lead=list(lead(report)),
        sections=sections,
        promise=list(_promise(report)),
    )


def _promise(report: ShiftResult) -> Iterator[str]:
    yield from [NO_GUARANTEE] if report.guarantee == "none" else _guarantee(report)
    if report.searched:
        yield f"Columns searched: {joined(report.searched)}."


def _guarantee(report: ShiftResult) -> Iterator[str]:
    chance = plain_percent(report.alpha)
    yield (
        f"The chance that any subgroup is wrongly said to have got worse is about {chance} or "
        "less, however many were searched. That figure and the intervals of the gap's three parts "
        "are approximate, because they rely on fitted models. They were checked by simulation."
    )
    yield (
        f"The chance that any column is wrongly said to have drifted is at most {chance}. Each of "
        f"the other intervals has about a {chance} chance of missing the true value."
    )
    yield (
        "Cases count as similar if they are close in the columns that were searched. A change in "
        "something that no column records looks like the model doing worse on similar cases."
    )
    unit = "clusters" if report.is_clustered else "rows"
    yield f"All this assumes that the {unit} are independent, and were not used to train the model."
    yield "Subgroups were chosen for looking bad, so they will usually look a little better later."
    yield from worse_classes_promise(report.worse_classes, report.alpha)
