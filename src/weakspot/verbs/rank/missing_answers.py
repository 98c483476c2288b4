"""What a ranking says about answers that are missing, or that can never be right."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from weakspot.outcomes.losses import Losses
from weakspot.outcomes.matching import by_model
from weakspot.outcomes.outcomes import ClassOutcomes
from weakspot.report.numbers import share_of
from weakspot.wording import WARNING, counted, joined, listed, shortened

_LARGE_SHARE = 0.05
_MOST_NAMED = 3


@dataclass(frozen=True)
class StrayAnswers:
    """One model's predictions of classes that never appear as a label."""

    model: str
    counts: dict[str, int]
    total: int
    """The number of its answers."""

    @classmethod
    def of(cls, model: str, losses: Losses) -> "StrayAnswers":
        outcomes = losses.outcomes
        if not isinstance(outcomes, ClassOutcomes) or not (
            losses.names and losses.names.prediction
        ):
            return cls(model, {}, 0)
        classes = outcomes.classes.names
        counts = np.bincount(outcomes.predicted[outcomes.known], minlength=len(classes))
        total = int(counts.sum())
        counts[outcomes.truth[outcomes.labelled]] = 0
        return cls(model, {classes[at]: int(counts[at]) for at in np.flatnonzero(counts)}, total)


def on_stray_answers(models: Sequence[StrayAnswers]) -> Iterator[str]:
    """Only one answer that keeps coming back suggests a failure. Varied ones are just wrong."""
    shares = [
        (count / one.total, count, answer, one.model)
        for one in models
        for answer, count in one.counts.items()
    ]
    if not shares:
        return
    largest, _, answer, _ = max(shares)
    if largest < _LARGE_SHARE:
        counts = by_model(
            [one.model for one in models], [sum(one.counts.values()) for one in models]
        )
        yield (
            f"Some answers, such as {listed([answer])}, never appear in the answer key, so they "
            f"count as wrong: {counts}."
        )
        return
    affected = sorted((one for one in shares if one[2] == answer), reverse=True)
    named = [
        f"{share_of(share)} ({count:,}) for {shortened(repr(model))}"
        for share, count, _, model in affected[:_MOST_NAMED]
    ]
    if rest := affected[_MOST_NAMED:]:
        named.append(f"up to {share_of(rest[0][0])} for {counted(len(rest), 'other model')}")
    yield (
        f"{WARNING}the answer {listed([answer])} never appears in the answer key, so it counts as "
        f"wrong. Its share of the answers is {joined(named)}. If it marks a reply that could not "
        "be parsed, check the parsing, because it may decide some ranks."
    )


def on_unanswered(names: Sequence[str], counts: Sequence[int], left: int) -> str:
    return (
        f"{WARNING}some items are unanswered (a missing or infinite output): "
        f"{by_model(names, counts)}. The scores use only the {left:,} items that all models "
        "answered, and two models are tied unless their order also holds when unanswered items "
        "count as wrong. Set the unanswered option to wrong if the models failed on those items, "
        "or to skip if they were never asked."
    )
