"""Have the language model write a summary, and keep what the result bears out."""

from weakspot.backends.llm import LanguageModel
from weakspot.context import prompts
from weakspot.context.brief import Brief
from weakspot.context.summary import checked_summary
from weakspot.render.numbers import Units, metric_words
from weakspot.results.audit import AuditReport
from weakspot.rules.rule import node_of
from weakspot.wording import counted


def written_summary(
    report: AuditReport, brief: Brief, model: LanguageModel
) -> tuple[str | None, list[str]]:
    """The summary, and notes on what was withheld or removed."""
    assert report.overall is not None
    units, metric = Units(report.measure), metric_words(report.metric)
    overall = {
        f"overall {metric}": units.value(report.overall.value),
        "cases": f"{report.n:,}",
        "confirmed findings": str(len(report.findings)),
    }
    findings = {
        one.rule: {
            "cases": f"{one.n:,}",
            metric: units.value(one.inside.value),
            f"{metric} elsewhere": units.value(one.outside.value),
        }
        for one in report.findings
        if brief.may_share(node_of(one.rule))
    }
    facts = [overall, *({"rule": str(rule), **figures} for rule, figures in findings.items())]
    checked = checked_summary(
        model.ask(prompts.summary(brief.context, facts), most_tokens=600).text,
        overall.values(),
        {rule: figures.values() for rule, figures in findings.items()},
        [subject for column in brief.columns for subject in (column.name, *column.levels)],
    )
    notes = []
    if withheld := len(report.findings) - len(findings):
        notes.append(
            f"Kept {counted(withheld, 'finding')} from the summary's writer, as a rare or private "
            "value would have left the machine."
        )
    if checked.removed:
        notes.append(
            f"Removed {counted(checked.removed, 'sentence')} of the written summary that could "
            "not be checked against the result."
        )
    elif checked.text is None:
        notes.append("The language model wrote no summary.")
    return checked.text, notes
