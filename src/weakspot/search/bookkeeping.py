"""Notice columns that only number the rows, or say which fold, split or seed they are from."""

import re
from collections.abc import Sequence

from weakspot.io.column_summary import ColumnSummary
from weakspot.rules.terms import ColumnSummaries
from weakspot.rules.tree import Term
from weakspot.wording import WARNING, listed, name_words

_PARTS = "cv fold foldid folds kfold resample split splits"
_COUNTERS = (
    "bootstrap chunk idx index iter iteration partition rep repeat repetition replicate rng row "
    "rowid rowindex rowname rownames rownum rownumber rows run seed seeds shard"
)
_QUALIFIERS = (
    "cross data dataset eval id inner k model n name no nr num number of oof orig original outer "
    "random test train val valid validation"
)
_WHOLE_NAMES = re.compile(r"random state|(is|in) (train|training|test|val|valid|validation)( set)?")
_LEVELS = re.compile(
    r"((bootstrap|cv|fold|rep|repeat|resample|run|seed|slice|split)[ _.-]?\d+[ _.-]?)+"
    r"|dev|eval|holdout|test|testing|train|training|val|valid|validation"
)
_TIME_WORDS = "date day epoch hour minute month period quarter step t time week year"
_FEWEST_ROWS_NUMBERED = 20
_NEARLY_ALL = 0.93
"""An estimated count of distinct values may fall this far short."""


def bookkeeping_columns(
    searched: Sequence[str], summaries: ColumnSummaries, tables: int = 1
) -> tuple[str, ...]:
    """Those that say nothing about the cases. Each of so many `tables` may number its own rows."""
    return tuple(
        name
        for name in searched
        if (summary := summaries.get(Term(name))) and _is_bookkeeping(name, summary, tables)
    )


def bookkeeping_warnings(searched: Sequence[str], bookkeeping: Sequence[str]) -> list[str]:
    if not searched or len(bookkeeping) < len(searched):
        return []
    was, looks = ("was", "It looks") if len(searched) == 1 else ("were", "Each looks")
    return [
        f"{WARNING}only {listed(searched)} {was} searched. {looks} like a fold, split, seed or "
        "row number, which says nothing about the cases. Add the model's input features to the "
        "table, or bring them in with the join option."
    ]


def _is_bookkeeping(name: str, summary: ColumnSummary, tables: int) -> bool:
    words = name_words(name)
    if summary.levels:
        values = summary.levels.values.head(100)
        if len(values) and all(_LEVELS.fullmatch(str(one).casefold()) for one in values):
            return True
    elif not summary.is_whole:
        return False
    telling = {word for word in words if not word.isdigit()}.difference(_QUALIFIERS.split())
    # A seed or a run that is given in words may well be a kind of case.
    known = f"{_PARTS} {_COUNTERS}" if summary.dtype.is_numeric() else _PARTS
    if (telling and telling.issubset(known.split())) or _WHOLE_NAMES.fullmatch(" ".join(words)):
        return True
    return set(words).isdisjoint(_TIME_WORDS.split()) and _numbers_the_rows(summary, tables)


def _numbers_the_rows(summary: ColumnSummary, tables: int) -> bool:
    if (histogram := summary.histogram) is None or summary.known < _FEWEST_ROWS_NUMBERED:
        return False
    first, last = float(histogram.lows[0]), float(histogram.highs[-1])
    span = last - first + 1
    has_each = summary.distinct >= (_NEARLY_ALL * span if histogram.coarseness else span)
    return first in (0, 1) and has_each and span <= summary.known <= tables * span
