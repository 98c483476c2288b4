"""Have the language model write a summary, and keep what the result bears out."""

from collections.abc import Iterator

from weakspot.errors import WeakspotError
from weakspot.models.llm import LanguageModel
from weakspot.propose import prompts
from weakspot.propose.brief import Brief
from weakspot.propose.summary_check import checked_summary
from weakspot.report.numbers import Units, metric_words
from weakspot.rules.rule import Rule, node_of
from weakspot.verbs.audit.defects.peer_view import cards_of
from weakspot.verbs.audit.result import AuditResult
from weakspot.wording import counted


def written_summary(
    report: AuditResult, brief: Brief, model: LanguageModel
) -> tuple[str | None, list[str]]:
    """The summary, and notes on what was withheld or removed. A failure costs no result."""
    overall = {"confirmed findings": str(len(report.findings))}
    if report.overall is not None:
        value = Units(report.measure).value(report.overall.value)
        overall = {
            f"overall {metric_words(report.metric)}": value,
            "cases": f"{report.n:,}",
        } | overall
    if report.defect_search is not None:
        overall["confirmed defects"] = str(len(report.defects))
    results = list(_figures(report))
    shared = [(rule, figures) for rule, figures in results if brief.may_share(node_of(rule))]
    findings: dict[Rule, dict[str, str]] = {}
    for rule, figures in shared:
        findings[rule] = findings.get(rule, {}) | figures
    facts = [overall, *({"rule": str(rule), **figures} for rule, figures in findings.items())]
    try:
        reply = model.ask(prompts.summary(brief.context, facts), most_tokens=600)
    except WeakspotError as error:
        return None, [f"Warning: there is no written summary, but the rest is complete. {error}"]
    checked = checked_summary(
        reply.text,
        overall.values(),
        {rule: figures.values() for rule, figures in findings.items()},
        [subject for column in brief.columns for subject in (column.name, *column.levels)],
    )
    notes = []
    if withheld := len(results) - len(shared):
        notes.append(
            f"The written summary leaves out {counted(withheld, 'subgroup')}, so that no rare or "
            "private value was sent to the language model."
        )
    if checked.removed:
        notes.append(
            f"Removed {counted(checked.removed, 'sentence')} of the written summary that could "
            "not be checked against the result."
        )
    elif checked.text is None:
        notes.append("The language model wrote no summary.")
    return checked.text, notes


def _figures(report: AuditResult) -> Iterator[tuple[Rule, dict[str, str]]]:
    for defect in report.defects:
        assert report.defect_search is not None
        cards = cards_of(report.defects, report.defect_search, report.alpha)
        figures = {
            "defect": cards.kind(defect.model_copy(update={"for_class": None})),
            "cases": f"{defect.n:,}",
            "mean outcome": cards.units.value(defect.observed.value),
            "mean outcome of similar cases elsewhere": cards.units.value(defect.expected),
        }
        yield defect.rule, figures
    units, metric = Units(report.measure), metric_words(report.metric)
    for one in report.findings:
        figures = {
            "cases": f"{one.n:,}",
            metric: units.value(one.inside.value),
            f"{metric} elsewhere": units.value(one.outside.value),
        }
        yield one.rule, figures
