"""The section on hypotheses and their verdicts."""

from collections import Counter
from collections.abc import Sequence

from weakspot.records.base import Estimate
from weakspot.records.findings import TestedHypothesis
from weakspot.report.document import (
    Badge,
    Bullets,
    Code,
    Grid,
    Inline,
    Line,
    Paragraph,
    Remark,
    Section,
    Tone,
    in_brief,
    in_full,
)
from weakspot.report.gaps import change_words
from weakspot.report.numbers import Units, p_text
from weakspot.report.rules import as_sql, in_words
from weakspot.wording import interval_name, joined, shortened

_TONES: dict[str, Tone] = {
    "confirmed": "bad",
    "refuted": "good",
    "inconclusive": "warning",
    "untestable": "neutral",
}
_SOURCES = {"user": "you", "context": "context", "llm": "language model", "search": "search"}
_MEANINGS = {
    "confirmed": "Confirmed means that the data shows a problem in that subgroup.",
    "refuted": "Refuted means that any problem there is too small to matter.",
    "inconclusive": "Inconclusive means that a problem was neither shown nor ruled out.",
    "untestable": "Untestable means that the data has too few such rows, or no such column.",
}
DEFECT_WORDS = {
    "too_low": "too low",
    "too_high": "too high",
    "too_sure": "too confident",
    "below_peers": "behind the other models",
}


def hypotheses_section(
    hypotheses: Sequence[TestedHypothesis],
    units: Units,
    alpha: float | None = None,
    against: str = "",
) -> Section:
    """`against` completes "These rows do worse than"."""
    if not hypotheses:
        return Section("Hypotheses", [])
    gap = "Gap" if units.measure.is_signed else "Worse by"
    gap += "" if alpha is None else f" ({interval_name(alpha)})"
    headers = ("Verdict", "Hypothesis", "From", "Rows", gap, "Adjusted p-value")
    verdicts = {one.verdict for one in hypotheses}
    legend = Paragraph(tuple(text for name, text in _MEANINGS.items() if name in verdicts), "quiet")
    return Section(
        "Hypotheses",
        [
            in_brief(Bullets([_brief(one, units, against) for one in hypotheses])),
            in_full(Grid(headers, [_row(one, units) for one in hypotheses], (3, 4, 5)), legend),
        ],
    )


def tally_sentence(hypotheses: Sequence[TestedHypothesis]) -> str:
    verdicts = Counter[str](one.verdict for one in hypotheses)
    parts = [
        f"{count} {'was' if count == 1 else 'were'} {verdict}"
        for verdict in _TONES
        if (count := verdicts[verdict])
    ]
    tally = f"Of {len(hypotheses):,} hypotheses about where the model fails, {joined(parts)}."
    if len(hypotheses) == 1:
        tally = f"The hypothesis about where the model fails was {hypotheses[0].verdict}."
    if empty := sum(one.verdict == "confirmed" and bool(one.caveat) for one in hypotheses):
        how = "adds little: it covers" if empty == 1 else "add little: each covers"
        tally += f" Of those confirmed, {empty} {how} most of the rows or repeats another result."
    return tally


def subject_of(hypothesis: TestedHypothesis) -> tuple[Inline, ...]:
    columns = f"Some subgroup defined by {joined(hypothesis.columns, 'or')}"
    if hypothesis.rule is None:
        if hypothesis.statement and _names_columns(hypothesis):
            return (columns,)
        return (Code(hypothesis.statement),) if hypothesis.statement else ()
    rule = Code(as_sql(hypothesis.rule))
    return (f"{columns}. The clearest is", rule) if _names_columns(hypothesis) else (rule,)


def _names_columns(hypothesis: TestedHypothesis) -> bool:
    return hypothesis.statement == shortened(joined(hypothesis.columns), 400)


def _remarks(hypothesis: TestedHypothesis) -> tuple[str, ...]:
    needed = hypothesis.rows_needed
    return (
        _on_the_defect(hypothesis),
        hypothesis.reason or "",
        f"It would take about {needed:,} rows in this subgroup to decide." if needed else "",
    )


def _on_the_defect(hypothesis: TestedHypothesis) -> str:
    """For a hypothesis that names columns, the defect may be in other rows than the higher loss."""
    if (defect := hypothesis.defect) is None:
        return ""
    what = "the model is" if defect.kind == "below_peers" else "the predictions are"
    where = "here" if defect.rule == hypothesis.rule else f"where {in_words(defect.rule)}"
    return f"There is a defect {where}: {what} {DEFECT_WORDS[defect.kind]}."


def _gap(hypothesis: TestedHypothesis) -> Estimate | None:
    """Left out beside a defect unless it was shown too: a low loss would read as good news."""
    gap = hypothesis.gap
    return None if gap is None or (hypothesis.defect and gap.low <= 0) else gap


def _gap_sentence(gap: Estimate | None, units: Units, against: str) -> str:
    if gap is None:
        return ""
    if gap.low <= 0 <= gap.high:
        return f"These rows show no clear difference: the gap is {units.gap_estimate(gap)}."
    if units.measure.is_signed:
        return f"The gap for these rows is {units.gap_estimate(gap)}."
    way, _, size = change_words(gap, units).partition(" ")
    return f"These rows do {way}{f' than {against}' * bool(against)} {size}."


def _brief(hypothesis: TestedHypothesis, units: Units, against: str) -> Line:
    subject = subject_of(hypothesis) or ((hypothesis.why or "").removesuffix("."),)
    return (
        Badge(f"{hypothesis.verdict.capitalize()}:", _TONES[hypothesis.verdict]),
        *subject,
        ".",
        _gap_sentence(_gap(hypothesis), units, against),
        *_remarks(hypothesis),
    )


def _row(hypothesis: TestedHypothesis, units: Units) -> list[Line]:
    remarks = " ".join(filter(None, (hypothesis.why, *_remarks(hypothesis))))
    subject, gap = subject_of(hypothesis), _gap(hypothesis)
    return [
        Badge(hypothesis.verdict, _TONES[hypothesis.verdict]),
        (*subject, Remark(remarks)) if subject and remarks else (*subject, remarks),
        _SOURCES[hypothesis.source] + (", after seeing results" if hypothesis.seen else ""),
        "" if hypothesis.n is None else f"{hypothesis.n:,}",
        "" if gap is None else units.gap_estimate(gap),
        "" if hypothesis.p_adjusted is None else p_text(hypothesis.p_adjusted),
    ]
