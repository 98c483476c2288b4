"""What an audit's report promises, and what the audit could have missed."""

from collections.abc import Iterator

from weakspot.records.findings import Detectable
from weakspot.report.document import (
    Block,
    Grid,
    Line,
    Paragraph,
)
from weakspot.report.fairness import fairness_promise
from weakspot.report.numbers import Units, share_of
from weakspot.verbs.audit.result import AuditResult
from weakspot.verbs.audit.view_parts import (
    defect_cards,
    scorecard_view,
    what_was_searched,
)
from weakspot.wording import NO_GUARANTEE, counted, joined, plain_percent

_WOULD_BE_FOUND = "would be found in 80% of audits. Milder or rarer ones could be missed:"
_GUARANTEES = {
    "exact": "Each row's loss is one of two values, so weak spots get Fisher's exact test.",
    "approximate": (
        "The rows' losses take many values, so each weak spot had to pass both a permutation test "
        "and a studentised test. Both are approximations, checked by simulation."
    ),
    "clustered": (
        "The tests count clusters of rows as the evidence, and not single rows. They are "
        "approximations, checked by simulation."
    ),
}


def smallest_detectable(report: AuditResult) -> str:
    units = Units(report.measure)
    within_reach = [
        f"{units.gap(one.gap)} in {one.share:.0%} of the {report.measure.counts}"
        for one in report.detectable
        if one.gap is not None
    ]
    if not within_reach:
        return "With this data, even a severe weak spot in a tenth of the rows could be missed."
    return (
        f"This audit would probably have found a gap of {joined(within_reach, 'or')}, but it could "
        "miss a milder or rarer weak spot."
    )


def unknown_performance(report: AuditResult) -> Iterator[Block]:
    if (searched := what_was_searched(report)).is_telling:
        yield from _out_of_reach(report)
    else:
        yield Paragraph(f"The model could be failing in any subgroup, as {searched.shortfall}.")
    if report.unknown:
        yield Paragraph(
            "These subgroups could not be judged, because the data has too few of their rows or "
            "no column that identifies them:"
        )
        yield Grid(
            ("Subgroup", "Rows", "Rows needed"),
            [
                [one.context, f"{one.n:,}", f"about {one.rows_needed:,}" if one.rows_needed else ""]
                for one in report.unknown
            ],
            (1, 2),
        )


def _out_of_reach(report: AuditResult) -> Iterator[Block]:
    yield Paragraph(
        "This report covers only the kinds of case that are in the data, and only the columns "
        "that were searched."
    )
    if report.detectable:
        counts = report.measure.counts
        among = f"Only the {counts} count towards a weak spot's size. " * (counts != "rows")
        yield Paragraph(f"{among}These weak spots {_WOULD_BE_FOUND}")
    yield Grid(
        ("Size of the subgroup", "Columns in its rule", "Gap to the other rows"),
        [_detectable_row(one, Units(report.measure)) for one in report.detectable],
        (1, 2),
    )
    if (defects := defect_cards(report)) and defects.search.detectable:
        yield Paragraph(f"These defects {_WOULD_BE_FOUND}")
        yield defects.reach_table()


def _detectable_row(one: Detectable, units: Units) -> list[Line]:
    gap = "not detectable" if one.gap is None else units.gap(one.gap)
    return [
        f"{share_of(one.share).replace('.0%', '%')} ({counted(one.n, 'row')})",
        str(one.columns),
        gap,
    ]


def promise(report: AuditResult) -> Iterator[str]:
    if report.guarantee == "none":
        yield NO_GUARANTEE
    else:
        yield from _guarantee(report)
    if report.guarantee != "none":
        yield from card.promise() if (card := scorecard_view(report)) else ()
        yield from fairness_promise(report.fairness)
    if columns := what_was_searched(report).columns:
        yield f"Columns searched: {joined(columns)}."


def _guarantee(report: AuditResult) -> Iterator[str]:
    what = "weak spot" if report.defect_search is None else "defect and weak spot"
    yield (
        f"With a probability of at least {plain_percent(1 - report.alpha)}, every {what} in this "
        "report is real and not due to chance, however many subgroups were searched."
    )
    unit = "clusters" if report.guarantee == "clustered" else "rows"
    yield (
        f"That assumes that the {unit} are independent and that the model was not trained on them. "
        "It also assumes that any hypothesis written after looking at the errors in this data was "
        "marked as seen."
    )
    yield _GUARANTEES[report.guarantee]
    if cards := defect_cards(report):
        yield cards.method
    if report.defects or report.findings:
        yield (
            "The p-values and the intervals allow for the whole search, and the lower "
            "ends of all the weak spots' gaps hold together. The subgroups were picked for looking "
            "bad, so they will usually look a little better on new data."
        )
        yield "A rule says where the model fails. It does not show that its columns are the cause."
    if report.outcome_profile:
        what = "true class" if report.outcome_profile.by == "class" else "range of predictions"
        yield (
            f"Separately, the chance that any {what} is wrongly called worse than the other rows "
            f"is at most {'about ' * (report.guarantee != 'exact')}"
            f"{plain_percent(report.alpha / 2)}."
        )


def promise_in_brief(report: AuditResult) -> Iterator[Block]:
    if report.guarantee == "none":
        yield Paragraph(NO_GUARANTEE)
    if report.guarantee == "none" or not (report.defects or report.findings):
        return
    is_exact = report.guarantee == "exact" and report.defect_search is None
    limit = f"At most {'' if is_exact else 'about '}{plain_percent(report.alpha)}"
    what = "weak spot" if report.defect_search is None else "defect or weak spot"
    yield Paragraph(
        f"{limit} of audits like this one report any {what} that is due to chance. Milder or "
        "rarer problems could have been missed."
    )
