"""Turn a hypothesis in words, such as "sarcastic reviews", into a rule on similarity."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from weakspot.rules.tree import Compare, Node, Term
from weakspot.wording import joined, shortened

_QUOTED = 2
_MOST_OF_THE_WAY = 2 / 3


@dataclass(frozen=True)
class SimilarityRule:
    rule: Node
    closest: list[str]
    farthest: list[str]
    """Of the texts that the rule selects."""

    def shown(self) -> str:
        closest, farthest = (
            joined(f"“{shortened(text, 110)}”" for text in texts)
            for texts in (self.closest, self.farthest)
        )
        return (
            f"(Check that the description fits. Closest texts: {closest}. Least similar texts "
            f"included: {farthest}.)"
        )


def similarity_rule(description: str, texts: pl.Series, least: int) -> SimilarityRule | None:
    """The texts whose likeness is most of the way from the typical text's to the closest ones'."""
    from weakspot.models.embeddings import similarity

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
    return SimilarityRule(Compare(term, ">=", threshold), ranked[:_QUOTED], ranked[-_QUOTED:])
