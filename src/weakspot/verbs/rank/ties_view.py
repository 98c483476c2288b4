"""The part of a ranking's report that is about the tied pairs."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

from weakspot.report.document import Block, Grid, Paragraph
from weakspot.report.numbers import Units
from weakspot.verbs.rank.result import ModelPair, RankResult
from weakspot.wording import counted, interval_name

_MOST_TIES = 10
_HOPELESS = 100
"""Beyond so many times the present items, only the order of magnitude is shown."""


def tie_blocks(result: RankResult, names: Mapping[str, str]) -> Iterator[Block]:
    units, total = Units(result.measure), len(result.pairs)
    gap = f"Gap{' in points' * result.measure.is_rate} ({interval_name(result.alpha)})"

    def cells(one: ModelPair) -> list[str]:
        size = f"{units.bare_gap(one.gap.value)} ({units.gap_span(one.gap)})"
        return [f"{names[one.ahead]} and {names[one.behind]}", size]

    ties = [one for one in result.pairs if one.tied]
    if close := {(one.ahead, one.behind): one for one in ties if not one.depends_on_unanswered}:
        neighbours = ((ahead.name, behind.name) for ahead, behind in pairwise(result.models))
        shown = [close[pair] for pair in neighbours if pair in close] or list(close.values())
        where = f" in {len(close):,} of the {total:,} pairs" * (total > 1)
        yield Paragraph(
            f"The data cannot tell which model is better{where}. That does not show that they are "
            "equally good. The table estimates how many more items would break a tie, if the gap "
            "is real."
            + " It lists only some of the tied pairs."
            * (min(len(shown), _MOST_TIES) < len(close))
        )
        rows = [[*cells(one), _more(one, result.n)] for one in shown[:_MOST_TIES]]
        yield Grid(("Tied models", gap, "More items needed"), rows, numeric=(1, 2))
    if unsettled := [one for one in ties if one.depends_on_unanswered]:
        yield Paragraph(
            f"In {counted(len(unsettled), 'other pair' if close else 'pair')}, the tie is only due "
            "to the unanswered items. The first model is better on the items that all models "
            "answered, but that is not confirmed if unanswered items count as wrong."
            + f" The table lists the first {_MOST_TIES}."
            * (len(unsettled) > _MOST_TIES)
        )
        rows = list(map(cells, unsettled[:_MOST_TIES]))
        yield Grid(("Tied only due to unanswered items", gap), rows, numeric=(1,))


def _more(pair: ModelPair, items: int) -> str:
    if pair.more_items is None:
        return "no gap to test"
    if pair.more_items > _HOPELESS * items:
        return f"over {10 ** (len(str(pair.more_items - 1)) - 1):,}"
    return f"{pair.more_items:,}"
