"""Turn a hypothesis in words, such as "sarcastic reviews", into a rule on similarity."""

import math
import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from weakspot.context.hypotheses import Hypothesis
from weakspot.errors import RuleError
from weakspot.rules.rule import Rule
from weakspot.rules.tree import Compare, Node, Term
from weakspot.wording import joined, shortened

_PROSE = re.compile(r"[^=<>()\"]*[^\W\d][^=<>()\"]*")
_SQL_WORDS = re.compile(r"(?i)\b(null|between \d+)\b|\s'")
_QUOTED = 2
_MOST_OF_THE_WAY = 2 / 3


@dataclass(frozen=True)
class Likeness:
    rule: Node
    closest: list[str]
    farthest: list[str]
    """Of the texts that the rule selects."""

    def shown(self) -> str:
        closest, farthest = (
            joined(f"“{shortened(text, 110)}”" for text in texts)
            for texts in (self.closest, self.farthest)
        )
        return f"(Judge the match. Closest texts: {closest}. Farthest taken: {farthest}.)"


def description_in(hypothesis: Hypothesis, columns: list[str]) -> str | None:
    """A person's words, if they are no rule and no attempt at one."""
    if hypothesis.source != "user" or hypothesis.columns:
        return None
    if (text := hypothesis.rule) is None:
        return hypothesis.why
    if not _PROSE.fullmatch(text) or _SQL_WORDS.search(text):
        return None
    try:
        named = Rule.parse(text).columns
    except RuleError:
        return text.strip()
    known = {name.casefold() for name in columns}
    return None if "_" in text or any(name.casefold() in known for name in named) else text.strip()


def likeness(description: str, texts: pl.Series, least: int) -> Likeness | None:
    """The texts whose likeness is most of the way from the typical text's to the closest ones'."""
    from weakspot.features.embeddings import similarity

    known = pl.DataFrame({"text": texts, "likeness": similarity(texts, description)}).drop_nulls()
    if known.is_empty():
        return None
    falling = np.sort(known["likeness"].to_numpy())[::-1]
    top = falling[min(max(least, len(falling) // 100), len(falling)) - 1]
    typical = min(np.median(falling), top)
    threshold = math.floor((typical + _MOST_OF_THE_WAY * (top - typical)) * 100) / 100
    taken = known.filter(pl.col("likeness") >= threshold).unique()
    ranked = taken.sort("likeness", "text", descending=True)["text"].to_list()
    term = Term(texts.name).through("similarity", description)
    return Likeness(Compare(term, ">=", threshold), ranked[:_QUOTED], ranked[-_QUOTED:])
