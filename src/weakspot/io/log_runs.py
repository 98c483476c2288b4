"""One run of one task, as the reader of either evaluation tool gives it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple, TypeAlias

from weakspot.errors import DataError
from weakspot.wording import plain_number

Record: TypeAlias = dict[str, Any]

_OWN_COLUMNS = {"task", "model", "sample", "id", "doc_id", "epoch", "log", "metadata", "doc"}
_OWN_COLUMNS |= {"input", "target", "output", "answer", "stop_reason", "score"}
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RuntimeError)


class Answer(NamedTuple):
    columns: Record
    scores: dict[str, float | None]


@dataclass(frozen=True)
class Score:
    """What a column of scores means."""

    higher_is_better: bool = True
    reduces: str | None = None
    """The column whose epochs it combines. It then has one value for all rows of a sample."""
    weight: str | None = None
    """The column by which the tool weights its mean."""
    answer: str | None = None
    """The column of the answers that it grades, where each filter has its own."""
    is_accuracy: bool = False
    """Whether the tool calls its mean the accuracy, whichever scorer gave it."""
    notes: tuple[str, ...] = ()
    """For whoever uses this score."""

    @property
    def is_reduced(self) -> bool:
        return self.reduces is not None


@dataclass(frozen=True, kw_only=True)
class Run:
    path: str
    model: str
    task: str
    arguments: Mapping[str, object] = field(default_factory=dict)
    """The task's. With other arguments, the same ids may stand for other questions."""
    scores: Mapping[str, Score]
    """The first is the one that the tool leads with."""
    answers: Sequence[Answer]
    started: str = ""
    """Sorts in the order of time."""
    is_finished: bool = True
    retry_key: str | None = None
    """A retry has that of the run which it takes up."""
    settings: object = None
    """Runs of a task are repeats only if these are equal."""
    notes: tuple[str, ...] = ()


def score_column(name: str) -> str:
    return f"score.{name}" if name in _OWN_COLUMNS else name


def finite(value: Any) -> float | None:
    """None for anything but a finite number, or text that spells one."""
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError, OverflowError):
        return None


def overall(answers: Sequence[Answer], name: str, weight: str | None = None) -> float | None:
    """Each sample counts once, however often it was answered."""
    values, weights = defaultdict[object, list[float]](list), dict[object, float]()
    for columns, scores in answers:
        if (value := scores.get(name)) is not None:
            values[columns["id"]].append(value)
            weights[columns["id"]] = columns[weight] if weight else 1.0
    return fmean(map(fmean, values.values()), list(weights.values())) if values else None


def unlike_the_stated(ours: float | None, stated: Any, what: str, cause: str) -> list[str]:
    """A warning, unless the tool's own figure is ours or it states none."""
    theirs = finite(stated)
    if ours is None or theirs is None or math.isclose(ours, theirs, rel_tol=1e-5, abs_tol=1e-6):
        return []
    return [
        f"Warning: the log states {plain_number(theirs, 4)} for {what}, but its samples give "
        f"{plain_number(ours, 4)}, which is the figure used here. {cause}"
    ]


@contextmanager
def at_position(position: str, name: str) -> Iterator[None]:
    try:
        yield
    except MALFORMED as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else "it cannot be read"
        raise DataError(
            f"{name} is a damaged or unfinished evaluation log: {position} is not a complete "
            f"sample ({fault}). Remove it, copy the log again, or wait for the evaluation to end."
        ) from error
