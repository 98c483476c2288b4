"""The top of an audit's report: the answer, how much it matters, and what to do."""

from collections.abc import Iterator

from weakspot.report.document import Block, Code, Paragraph, Strong, Tone, what_to_do
from weakspot.report.fairness import fairness_advice, fairness_headline, fairness_lead
from weakspot.report.numbers import Units, metric_words, sentence_case, share_of
from weakspot.report.rules import in_words
from weakspot.verbs.audit.advice import on_defects, on_findings
from weakspot.verbs.audit.defects.view import DefectCards
from weakspot.verbs.audit.finding_cards import on_larger_values
from weakspot.verbs.audit.limits_view import smallest_detectable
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
from weakspot.wording import counted


def tone(report: AuditResult) -> Tone:
    if report.defects or len(report.findings) > len(hard_rules(report)):
        return "bad"
    if groups_differ(report):
        return "warning"
    profile = profile_view(report)
    is_in_doubt = (profile and profile.headline()) or not what_was_searched(report).is_telling
    return "warning" if is_in_doubt and not report.findings else "neutral"


def headline(report: AuditResult) -> str:
    if report.fairness is None or not groups_differ(report):
        return _headline_of_the_search(report)
    fairness = fairness_headline(report.fairness)
    return f"{_headline_of_the_search(report)}; {fairness[0].lower()}{fairness[1:]}"


def _headline_of_the_search(report: AuditResult) -> str:
    if not report.defects and not report.findings:
        return _headline_without_rules(report)
    spots = counted(len(report.findings), "weak spot")
    if report.defects:
        found = counted(len(report.defects), "defect") + f" and {spots}" * bool(report.findings)
        return f"{found} confirmed"
    if report.defect_search is None:
        return f"{spots} confirmed"
    if all(one.larger_values for one in report.findings):
        return f"No defect found, but {spots} where the values are larger"
    if len(hard_rules(report)) == len(report.findings):
        return f"No defect found, but {spots} where the cases are hard"
    return f"No defect found, but {spots} confirmed"


def _headline_without_rules(report: AuditResult) -> str:
    if report.defect_search is None and report.overall is None:
        return "Nothing could be measured"
    searched, profile = what_was_searched(report), profile_view(report)
    uneven = profile.headline() if profile else None
    if not searched.is_telling:
        return sentence_case("; ".join(filter(None, (uneven, searched.shortfall))))
    if uneven:
        return sentence_case(uneven)
    what = "weak spot" if report.defect_search is None else "defect"
    card = scorecard_view(report)
    saving = ", but another threshold would cost less" * bool(card and card.better_threshold())
    return f"No {what} found in {searched.in_brief}{saving}"


def _overall_sentence(report: AuditResult) -> str:
    metric = metric_words(report.metric)
    if report.overall is None:
        return f"The {metric} is undefined on this data."
    estimate = Units(report.measure).estimate(report.overall, report.alpha)
    rows = f"{report.n:,} {report.measure.counts}"
    if report.effective_n is None:
        return f"The {metric} is {estimate} on {rows}."
    return (
        f"The weighted {metric} is {estimate} on {rows}, which are as informative as "
        f"{report.effective_n:,.0f} rows of equal weight."
    )


def lead(report: AuditResult) -> Iterator[Block]:
    yield from _answer(report)
    yield from _on_all_rows(report)
    yield _what_to_do(report)


def _answer(report: AuditResult) -> Iterator[Block]:
    defects = defect_cards(report)
    if defects and report.defects:
        yield from _on_the_first_defect(report, defects)
    if report.findings:
        yield from _on_the_first_finding(report)
    if not (report.defects or report.findings) and (profile := profile_view(report)):
        yield from _labelled("Main problem", profile.sentence(is_first=True))
    yield from _on_what_was_not_found(report, defects)


def _labelled(label: str, *sentences: str | None) -> Iterator[Block]:
    if text := " ".join(filter(None, sentences)):
        yield Paragraph((Strong(f"{label}:"), text))


def _on_the_first_defect(report: AuditResult, defects: DefectCards) -> Iterator[Block]:
    first = report.defects[0]
    yield from _labelled("Main defect", defects.in_brief(first))
    if first.caution:
        yield Paragraph(f"Warning about this defect: {first.caution}", "warning")
    yield from _labelled("How much it matters", defects.importance(first), defects.total_gain())


def _on_the_first_finding(report: AuditResult) -> Iterator[Block]:
    units, first = Units(report.measure), report.findings[0]
    size = units.size(first.n, report.n)
    share = ""
    if first.share_of_loss is not None:
        of_what = "total loss" if first.errors is None else "errors"
        of_what += " on those rows" * (report.measure.counts != "rows")
        share = f" and {share_of(first.share_of_loss)} of the {of_what}"
    where = (
        f"Where {in_words(first.rule)}, the {metric_words(report.metric)} is "
        f"{units.value(first.inside.value)}, against {units.value(first.outside.value)} elsewhere."
    )
    hard = ""
    if first.larger_values:
        hard = on_larger_values(first.larger_values)
    elif first.rule in hard_rules(report):
        hard = (
            "The other models do worse there too."
            if first.among_peers
            else "These are hard cases, which correcting the predictions is unlikely to solve."
        )
    extent = f"This subgroup has {size}{share}."
    if report.defects:
        yield from _labelled("Main weak spot", where, hard)
    else:
        yield from _labelled("Main weak spot", where)
        yield from _labelled("How much it matters", extent, hard)
    if first.caution:
        yield Paragraph(f"Warning about this weak spot: {first.caution}", "warning")


def _on_what_was_not_found(report: AuditResult, defects: DefectCards | None) -> Iterator[Block]:
    """Where the search was not telling, a warning says why, and its reach would only reassure."""
    searched = what_was_searched(report)
    if report.defects or not searched.is_telling or (report.findings and not defects):
        return
    by = ", by as much as the min_gap option" * bool(report.run.options.get("min_gap"))
    no_weak_spot = has_searched_errors(report) and not report.findings
    yield from _labelled(
        "What was not found",
        searched.sentence,
        f"{defects.none_found}{by}." if defects else None,
        f"No subgroup was shown to have {contrast(report)} the other rows." * no_weak_spot,
        "That does not make the model safe.",
        defects.reach() if defects else smallest_detectable(report),
    )


def _on_all_rows(report: AuditResult) -> Iterator[Block]:
    card, profile, defects = scorecard_view(report), profile_view(report), defect_cards(report)
    has_overall = has_searched_errors(report) or not defects or report.overall is None
    has_rules = bool(report.defects or report.findings)
    yield from _labelled(
        "Overall",
        _overall_sentence(report) if has_overall else None,
        card.against_constant(is_first=not has_overall) if card else None,
        profile.sentence() if profile and has_rules and profile.is_by_class else None,
        defects.aside() if defects else None,
    )
    yield from _labelled("Threshold", card.cheapest_threshold() if card else None)
    for at, block in enumerate(fairness_lead(report.fairness)):
        if at == 0 and isinstance(block, Paragraph):
            line = block.line if isinstance(block.line, tuple) else (block.line,)
            yield Paragraph((Strong("Fairness:"), *line))
        else:
            yield block


def _what_to_do(report: AuditResult) -> Paragraph:
    search, profile, card = report.defect_search, profile_view(report), scorecard_view(report)
    if search and report.defects:
        return on_defects(report, search).for_the_opening(is_alone=not report.findings)
    if report.findings:
        return on_findings(report).for_the_opening(is_alone=True)
    if search is None and report.overall is None:
        return what_to_do("Choose another metric, or use data with the rows that this one counts.")
    steps = [
        (card.better_threshold() or card.if_worse_than_constant()) if card else None,
        profile.advice() if profile else None,
        fairness_advice(report.fairness) if report.fairness else None,
        "Recalibrate the model." if search and search.shared_bias else None,
    ]
    if not what_was_searched(report).is_telling:
        steps.append("Audit a table with enough rows and with columns that describe the cases.")
    if any(steps):
        return what_to_do(*filter(None, steps))
    return what_to_do(
        "Decide whether the overall performance is good enough. To find smaller problems, audit "
        "more rows. To show that every subgroup meets a limit, run",
        Code("weakspot check"),
        ".",
    )
