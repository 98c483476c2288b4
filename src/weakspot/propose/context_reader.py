"""The built-in proposer: which columns and levels does the context speak of?"""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from weakspot.models.hub import UnavailableError
from weakspot.models.text_encoder import Encoder, load_encoder
from weakspot.propose.brief import Brief, ColumnBrief
from weakspot.propose.hypotheses import Hypothesis
from weakspot.records.context import Match
from weakspot.rules.sql import to_sql
from weakspot.rules.tree import Compare, Term
from weakspot.wording import joined, name_words

_UNRELATED = 0.35
"""About the similarity of the nearest among words that have nothing to do with a name."""
_LEAST_SIMILARITY = 0.45
_LEAST_LEVEL_SIMILARITY = 0.65
_MOST_COLUMNS = 5
_NEARLY_AS_CLOSE = 0.05
"""A phrase names the levels of a column that are this near to the closest one."""
_MOST_PHRASES = 400
_EMPHASIS = {"columns": 0.65, "levels": 0.2, "protected": 0.15}
_PROTECTED = re.compile(
    r"\b(age|sex|gender|race|racial|ethnicity|ethnic|religion|disability|disabled|nationality|"
    r"citizenship|native|marital|pregnant|pregnancy|veteran|sexuality|caste|skin|hispanic)\b"
)
_FILLER = """
    a about across after all also an and any are as at be because been before being both but by
    can could do does each especially for from had has have how if in including into is it its
    just many may might model more most mostly much must new no not now of often on once only or
    other our out over predict predicts same should since so some soon such than that the their
    them then there these they this those through to too under up us use used uses very was we
    were what when where whether which while who whom whose will with would you your
    answer answers case cases data example examples input inputs item items people prompt prompts
    question questions record records row rows sample samples system text texts tool
"""
_FILLER_WORDS = frozenset(_FILLER.split())


class ContextReader:
    """After `propose`, it holds how the context was read."""

    def __init__(self) -> None:
        self.matches: list[Match] = []
        self.protected: list[str] = []
        self.warning: str | None = None

    def propose(self, brief: Brief) -> Sequence[Hypothesis]:
        found = self._match(_phrases(brief.context), brief.columns)
        best: dict[str, Match] = {}
        for match in sorted(found, key=lambda match: -match.similarity):
            best.setdefault(match.column, match)
        columns = list(best.values())[:_MOST_COLUMNS]
        levels = [match for match in found if match.level is not None]
        self.matches = list(dict.fromkeys([*columns, *levels]))
        self.protected = [c.name for c in brief.columns if looks_protected(c.name)]

        hypotheses = []
        if columns:
            phrases = dict.fromkeys(f"“{match.phrase}”" for match in columns)
            hypotheses.append(
                Hypothesis(
                    columns=tuple(match.column for match in columns),
                    affinities=tuple(match.similarity - _UNRELATED for match in columns),
                    why=f"The context mentions {joined(phrases)}.",
                    source="context",
                    emphasis=_EMPHASIS["columns"],
                )
            )
        hypotheses += [
            Hypothesis(
                rule=to_sql(Compare(Term(match.column), "=", match.level or "")),
                why=f"The context mentions “{match.phrase}”.",
                source="context",
                emphasis=_EMPHASIS["levels"] / len(levels),
            )
            for match in levels
        ]
        if self.protected:
            hypotheses.append(
                Hypothesis(
                    columns=tuple(self.protected),
                    why="Protected attributes are always examined.",
                    source="context",
                    emphasis=_EMPHASIS["protected"],
                )
            )
        return hypotheses

    def _match(self, phrases: list[str], columns: Sequence[ColumnBrief]) -> list[Match]:
        subjects = [
            (column.name, level, text)
            for column in columns
            if not column.is_free_text  # Any subgroup of texts is on that column.
            for level in (None, *column.local_levels)
            if re.search(r"[^\W\d]{3}", text := _subject(column.name, level))
        ]
        if not phrases or not subjects:
            return []
        similarities = self._similarities([text for _, _, text in subjects], phrases)
        for name in {name for name, level, _ in subjects if level is not None}:
            own = [at for at, one in enumerate(subjects) if one[0] == name and one[1] is not None]
            similarities[own] *= (
                similarities[own] >= similarities[own].max(axis=0) - _NEARLY_AS_CLOSE
            )
        return [
            Match(
                column=column,
                level=level,
                phrase=phrases[int(row.argmax())],
                similarity=round(float(row.max()), 2),
            )
            for (column, level, _), row in zip(subjects, similarities, strict=True)
            if row.max() >= (_LEAST_SIMILARITY if level is None else _LEAST_LEVEL_SIMILARITY)
        ]

    def _similarities(self, subjects: list[str], phrases: list[str]) -> NDArray[np.float32]:
        try:
            encoder = load_encoder()
        except UnavailableError as error:
            self.warning = (
                "Warning: the context was matched to the columns by exact words only, not by "
                f"meaning. {error}"
            )
            return np.array([[_shared_words(s, p) for p in phrases] for s in subjects], np.float32)
        first, second = ([_vector(encoder, t) for t in texts] for texts in (subjects, phrases))
        return np.asarray(np.array(first) @ np.array(second).T)


@lru_cache(maxsize=4096)
def _vector(encoder: Encoder, text: str) -> NDArray[np.float32]:
    return np.asarray(encoder.embed([text])[0])


def _spoken(name: str) -> str:
    return " ".join(name_words(name))


def _subject(column: str, level: str | None) -> str:
    """The words that stand for a column or a level; none if they could be said of any row."""
    words = name_words(column if level is None else level)
    return "" if _FILLER_WORDS.issuperset(words) else " ".join(words)


def _phrases(context: str) -> list[str]:
    """Words, then runs of two and three. One vector for the whole text would blur them."""
    clauses = [name_words(clause) for clause in re.split(r"[.,;:!?()\n]", context)]
    runs = (
        words[start : start + length]
        for length in (1, 2, 3)
        for words in clauses
        for start in range(len(words) - length + 1)
    )
    telling = (run for run in runs if _FILLER_WORDS.isdisjoint((run[0], run[-1])))
    return list(dict.fromkeys(map(" ".join, telling)))[:_MOST_PHRASES]


def _shared_words(subject: str, phrase: str) -> float:
    first, second = ({word.removesuffix("s") for word in t.split()} for t in (subject, phrase))
    return len(first & second) / len(first | second)


def looks_protected(name: str) -> bool:
    return bool(_PROTECTED.search(_spoken(name)))
