"""Withdraw a verdict that rests on leaving out unanswered rows."""

from collections.abc import Sequence
from typing import TypeVar

from weakspot.outcomes.output_summary import OutputSummary
from weakspot.report.numbers import Units
from weakspot.verbs.compare.result import CompareResult
from weakspot.wording import DEPENDS_ON_UNANSWERED, counted

Report = TypeVar("Report", bound=CompareResult)
_WITHDRAWN = {"verdict": "undecided"}
_VERDICTS = {"better": "better", "worse": "worse", "undecided": "tied with the baseline"}


def allowing_for_unanswered(
    report: Report, if_wrong: CompareResult, outputs: Sequence[OutputSummary]
) -> Report:
    """`outputs` are the summaries of the new model and of the baseline."""
    ours, theirs = (bool(one.infinite) and not report.measure.is_rate for one in outputs)
    verdict, otherwise = if_wrong.verdict, _outcome(if_wrong)
    if ours or theirs:
        verdict = "undecided" if ours and theirs else "worse" if ours else "better"
        otherwise = f"{_VERDICTS[verdict]}, because some losses are infinite"
    others = {name: one.verdict for name, one in if_wrong.scorecard.items()}
    others[report.metric] = verdict
    scorecard = {
        name: one if one.verdict == others.get(name) else one.model_copy(update=_WITHDRAWN)
        for name, one in report.scorecard.items()
    }
    report = report.model_copy(update={"scorecard": scorecard})
    if verdict == report.verdict and if_wrong.regressed == report.regressed:
        return report
    warning = (
        f"{DEPENDS_ON_UNANSWERED} Without the unanswered rows, the new model is "
        f"{_outcome(report)}. If they count as wrong, it is {otherwise}."
    )
    changes: dict[str, object] = {"notes": (warning, *report.notes), "depends_on_unanswered": True}
    if verdict != report.verdict:
        changes |= {"verdict": "undecided", "widespread": False}
    return report.model_copy(update=changes)


def _outcome(report: CompareResult) -> str:
    if report.overall is None or report.baseline is None:
        return "not measured"
    ours, theirs = (Units(report.measure).value(e.value) for e in (report.overall, report.baseline))
    overall = f"{_VERDICTS[report.verdict]} overall ({ours} against {theirs})"
    subgroups = counted(len(report.findings), "subgroup")
    return f"{overall}, and worse in {subgroups}" if report.findings else overall
