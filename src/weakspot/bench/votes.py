"""How votes settle an example, and how far voters agree."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from weakspot.records.base import Record

Kind: TypeAlias = Literal["correct", "incorrect", "flagged"]
Status: TypeAlias = Literal["open", "correct", "incorrect", "flagged", "disputed", "retracted"]


class Ballot(NamedTuple):
    vote: Kind
    label: str | None = None
    """With `incorrect` or a flag, the label that the voter would give."""
    by_owner: bool = False


def settle(label: str, ballots: Sequence[Ballot], needed: int) -> tuple[Status, str | None]:
    """The status and the gold label. Votes against a label can agree on another one."""
    for ballot in ballots:
        if ballot.by_owner:
            return ballot.vote, {"correct": label, "incorrect": ballot.label}.get(ballot.vote)
    kinds = Counter(ballot.vote for ballot in ballots)
    if max(kinds.values(), default=0) < needed:
        return "open", None
    # Imported votes come all at once, so more than one kind can have enough.
    winner = leader(kinds)
    if winner is None:
        return "disputed", None
    if winner == "correct":
        return "correct", label
    if winner == "flagged":
        return "flagged", None
    named = Counter(one.label for one in ballots if one.vote == "incorrect" and one.label)
    other = leader(named)
    agreed = other is not None and named[other] >= needed and named[other] > kinds["correct"]
    return "incorrect", other if agreed else None


def leader(counts: Counter[Kind] | Counter[str]) -> str | None:
    top = counts.most_common(2)
    return None if not top or (len(top) == 2 and top[0][1] == top[1][1]) else top[0][0]


class Agreement(Record):
    examples: int
    """Those with two or more votes, not counting flags."""
    observed: float | None
    """The chance that two votes on one example agree."""
    alpha: float | None
    """Krippendorff's alpha for categories."""
    reason: str | None = None


def answer_of(classes: Sequence[str], stated: str, vote: str, named: str | None) -> str:
    """The class that a vote stands for, or for free answers the vote itself."""
    if not classes:
        return vote
    if vote == "correct":
        return stated
    return classes[stated == classes[0]] if len(classes) == 2 else named or f"not {stated}"


def pairs_in(unit: Counter[str]) -> dict[tuple[str, str], int]:
    """What one example's answers add to the counts that `agreement` takes, by kind and key."""
    if unit.total() < 2:
        return {}
    size = str(unit.total())
    return {
        ("paired", size): 1,
        ("matches", size): sum(n * (n - 1) for n in unit.values()),
        **{("answers", answer): n for answer, n in unit.items()},
    }


def agreement(counts: Mapping[str, Counter[str]]) -> Agreement:
    examples, totals = counts["paired"].total(), counts["answers"]
    if not examples:
        return Agreement(examples=0, observed=None, alpha=None, reason="No example has two votes.")
    answers = totals.total()
    observed = sum(n / (int(size) - 1) for size, n in sorted(counts["matches"].items())) / answers
    if len(totals) == 1:
        reason = "Every vote names the same label, so chance agreement is complete."
        return Agreement(examples=examples, observed=observed, alpha=None, reason=reason)
    chance = sum(n * (n - 1) for n in totals.values()) / (answers * (answers - 1))
    return Agreement(examples=examples, observed=observed, alpha=(observed - chance) / (1 - chance))
