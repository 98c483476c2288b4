"""Divide a round into train and test."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from weakspot.bench.fields import Inputs
from weakspot.bench.task import Task
from weakspot.wording import counted

_SLACK = 0.5
"""To keep writers apart, the test split may miss its size by this share of the smaller split."""


@dataclass(frozen=True)
class TrainTestSplit:
    splits: dict[int, str]
    """`train` or `test` by example id. Examples in neither are left out."""
    writers_apart: bool
    notes: list[str]


def digest(inputs: Inputs) -> str:
    """Equal for inputs that differ only in case and spacing."""
    plain = {
        name: " ".join(value.casefold().split()) if isinstance(value, str) else value
        for name, value in inputs.items()
    }
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()


def divide(
    task: Task, records: Sequence[Mapping[str, Any]], earlier: Iterable[Inputs] = ()
) -> TrainTestSplit:
    """It depends on the examples' content, not on their order or on the model's answers."""
    seen = set(map(digest, earlier))
    candidates = [
        (digest(one["inputs"]), one)
        for one in records
        if not one["needs_review"]
        if one["gold"] is not None
        or (task.inclusion.train_on_unsettled and one["status"] == "open" and _by_person(one))
    ]
    candidates.sort(key=lambda c: (c[0], c[1]["gold"] is None, c[1]["label"], c[1]["writer"]))
    usable = []
    for key, one in candidates:
        if key not in seen:
            seen.add(key)
            usable.append(one)
    testable = [
        one
        for one in usable
        if one["gold"] is not None and (_by_person(one) or task.inclusion.test_on_machine_made)
    ]
    size = min(task.size.wanted, max(round(len(testable) * task.size.test_share), 1), len(testable))
    writers = _test_writers(testable, size)
    if writers is None:
        test = {one["id"] for one in testable[:size]}
        train = [one for one in usable if one["id"] not in test]
    else:
        test = {one["id"] for one in testable if one["writer"] in writers}
        train = [one for one in usable if one["writer"] not in writers]

    notes = []
    if writers is None:
        notes.append(
            "The train and test splits share writers, because too few people wrote, or a few "
            "wrote most of the examples. Test scores may be too optimistic."
        )
    if repeats := len(candidates) - len(usable):
        notes.append(f"Both splits leave out {counted(repeats, 'repeated example')}.")
    if unsettled := sum(one["gold"] is None for one in train):
        notes.append(
            f"The train split has {counted(unsettled, 'example')} with only the writer's label, "
            "which votes have not confirmed."
        )
    if len(test) < task.size.wanted:
        notes.append(
            f"The test split has {len(test):,} of the {task.size.wanted:,} examples that the task "
            "asks for, so scores on it are less precise than planned."
        )
    splits = {one["id"]: "train" for one in train} | dict.fromkeys(test, "test")
    return TrainTestSplit(splits, writers is not None, notes)


def _by_person(record: Mapping[str, Any]) -> bool:
    return not record["machine_made"]


def _test_writers(testable: Sequence[Mapping[str, Any]], size: int) -> set[str] | None:
    """Whole writers whose examples come near `size`, and reach it if they can."""
    counts: dict[str, int] = defaultdict(int)
    for one in testable:
        counts[one["writer"]] += 1
    # Bit n of reachable[i] says that some of the first i writers have n examples in all.
    reachable = [1]
    for count in counts.values():
        reachable.append(reachable[-1] | reachable[-1] << count)
    slack = int(_SLACK * min(size, len(testable) - size))
    tried = [*range(size, size + slack + 1), *range(size - 1, size - slack - 1, -1)]
    total = next((n for n in tried if reachable[-1] >> n & 1), None)
    if total is None:
        return None
    chosen = set()
    for (writer, count), before in reversed(list(zip(counts.items(), reachable, strict=False))):
        if not before >> total & 1:
            chosen.add(writer)
            total -= count
    return chosen
