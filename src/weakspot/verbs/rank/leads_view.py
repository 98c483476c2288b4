"""The part of a ranking's report that is about the benchmark."""

from collections.abc import Iterator, Sequence

from weakspot.report.document import (
    Block,
    Bullets,
    Code,
    Line,
    Paragraph,
    Remark,
    in_brief,
    in_full,
)
from weakspot.report.numbers import share_of
from weakspot.verbs.rank.result import ItemLead, RankResult
from weakspot.wording import counted, shortened

_KINDS = {
    "agree_against_key": "On {}, the best models agree on an answer that differs from the answer "
    "key. The key may be wrong, or the wrong answer may just be tempting.",
    "weaker_do_better": "On {}, the weaker models do better than the stronger ones. The answer key "
    "may be wrong, or this may be chance.",
    "none_right": "On {}, no model that answered is right. The answer key may be wrong, or "
    "the question may just be hard.",
    "duplicate": "In {}, the question is a copy of an earlier one.",
}
_IN_BRIEF, _IN_FULL = 3, 15


def benchmark_blocks(result: RankResult) -> Iterator[Block]:
    total = counted(result.run.rows, "item")
    if result.items and result.run.rows > result.n:
        yield Paragraph("These checks also cover the items that the ranking leaves out.")
    for reason, sentence in _KINDS.items():
        if leads := [one for one in result.items if one.reason == reason]:
            opening = sentence.format(f"{len(leads):,} of the {total}")
            for form, most, length in ((in_brief, _IN_BRIEF, 70), (in_full, _IN_FULL, 300)):
                yield form(
                    Paragraph(opening + " For example:" * (len(leads) > most)),
                    _listed(leads[:most], length),
                )
    if result.items:
        yield Paragraph(
            (
                "These are suggestions for a person to check, not proven faults. To get the full "
                "list, use",
                Code("--save-items"),
                "or, in Python,",
                Code("items_frame()"),
                ".",
            )
        )
    yield Paragraph(_uninformative(result))
    yield from (Paragraph(sentence, "quiet") for sentence in result.benchmark.unchecked)


def _uninformative(result: RankResult) -> str:
    counts = result.benchmark
    if not counts.alike:
        return "On every item, at least two models have different results."
    text = (
        f"Of the {counted(result.n, 'item')} in the ranking, all models have the same result on "
        f"{counts.alike:,} ({share_of(counts.alike, result.n)})"
    )
    if counts.all_right is not None and counts.all_wrong is not None:
        text += (
            f": all are right on {counts.all_right:,}, and all are wrong on {counts.all_wrong:,}"
        )
    return f"{text}. Such items do not help to tell the models apart."


def _listed(leads: Sequence[ItemLead], length: int) -> Bullets:
    lines: list[Line] = []
    for one in leads:
        question = shortened(" ".join((one.question or "").split()), length)
        line = f"Item {one.id}: {one.why[0].lower()}{one.why[1:]}"
        lines.append((line, Remark(f"Question: {question}")) if question else line)
    return Bullets(lines)
