"""The table of two models by several metrics."""

from collections.abc import Iterator, Mapping

from weakspot.outcomes.between_groups import turned
from weakspot.records.paired_scorecard import PairedMetric
from weakspot.report.document import Badge, Block, Grid, Line, Paragraph, Remark, in_brief, in_full
from weakspot.report.numbers import Units, metric_words, sentence_case
from weakspot.wording import interval_name

_BADGES = {"better": Badge("better", "good"), "worse": Badge("worse", "bad")}
_MEANINGS = {
    "tied": "Tied means that the data cannot tell which is better.",
    "unclear": (
        "Unclear means that the change could be chance, given how many metrics were compared, or "
        "that it depends on unanswered rows."
    ),
    "neutral": "Neutral means that neither a higher nor a lower value is better.",
}


def scorecard_blocks(
    scorecard: Mapping[str, PairedMetric], alpha: float, new: str, old: str
) -> Iterator[Block]:
    """`new` and `old` are what to call the models. One metric alone makes no table."""
    if len(scorecard) < 2:
        return
    brief, full = [], []
    for name, one in scorecard.items():
        units, title = Units(one.measure), sentence_case(metric_words(name))
        sides = [(units.value(e.value), Remark(units.span(e))) for e in (one.overall, one.baseline)]
        change = turned(one.gap, one.measure)
        verdict = _BADGES.get(one.verdict, _no_verdict(one))
        size = "+" * (change.value > 0) + units.bare_gap(change.value)
        row: list[Line] = [title, *(value for value, _ in sides)]
        brief.append([*row, f"{size} ({units.gap_span(change)})", verdict])
        size = "+" * (change.value > 0) + units.gap(change.value)
        row = [title, *sides, (size, Remark(units.gap_span(change))), verdict]
        full.append(row)
    change_header = f"Change ({interval_name(alpha)})"
    headers = ("Metric", sentence_case(new), sentence_case(old), change_header, "Result")
    yield in_brief(Grid(headers, brief, (1, 2, 3)))
    yield in_full(Grid(headers, full, (1, 2, 3)))
    results = [row[-1] for row in brief]
    key = [text for result, text in _MEANINGS.items() if result in results]
    if any(one.measure.is_rate for one in scorecard.values()):
        key.insert(0, "Changes in rates are in percentage points.")
    if key:
        yield Paragraph(" ".join(key), "quiet")


def _no_verdict(one: PairedMetric) -> str:
    if one.measure.is_signed:
        return "neutral"
    return "tied" if one.gap.low <= 0 <= one.gap.high else "unclear"
