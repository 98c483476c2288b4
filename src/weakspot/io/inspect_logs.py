"""Read a log of Inspect, with its grades and epochs as Inspect's own metrics take them."""

import json
import math
import re
import statistics
import sys
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from weakspot.io.limits import check_unpacked
from weakspot.io.log_runs import (
    Answer,
    Record,
    Run,
    Score,
    at_position,
    finite,
    overall,
    score_column,
    unlike_the_stated,
)
from weakspot.wording import counted, listed

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:  # Inspect packs its logs with Zstandard.
    from backports.zstd import ZstdError, zipfile

UNPACKING_ERRORS = (zipfile.BadZipFile, zlib.error, ZstdError)

Reducer = Callable[[Sequence[float | None]], float | None]

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_TRANSPORT = {"max_connections", "max_retries", "timeout", "attempt_timeout", "seed"}


def unzipped(path: str, name: str) -> Record:
    """An `.eval` file in the layout of a JSON log."""
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            check_unpacked(member.file_size, member.compress_size, name)
        members = sorted(set(archive.namelist()))  # A sample that was run again is written again.
        header = "header.json" if "header.json" in members else "_journal/start.json"
        log: Record = json.loads(archive.read(header))
        if "reductions.json" in members:
            log["reductions"] = json.loads(archive.read("reductions.json"))
        log["samples"] = []
        for one in members:
            if one.startswith("samples/") and one.endswith(".json"):
                with at_position(one, name):
                    # The transcript is most of a sample, and is not needed.
                    sample = json.loads(archive.read(one)) | {"events": None, "messages": None}
                log["samples"].append(sample)
    return log


def inspect_run(log: Record, path: str, name: str) -> Run:
    run, status = log["eval"], log.get("status", "started")
    graded: dict[object, tuple[Record, Record]] = {}
    for position, sample in enumerate(log.get("samples") or [], 1):
        with at_position(f"sample {position:,}", name):
            columns = _columns(sample)
            values = dict(_values(sample.get("scores") or {}))
            graded[columns["id"], columns["epoch"]] = columns, values
    answers = [Answer(columns, {}) for columns, _ in graded.values()]
    notes, scores = list[str](), dict[str, Score]()
    for column in dict.fromkeys(key for _, values in graded.values() for key in values):
        grades = [values.get(column) for _, values in graded.values()]
        if score := _with_numbers(answers, column, grades, notes):
            scores |= _with_reducers(log, answers, column, score)
    if status != "success":
        notes.append(f"Warning: the run in {name} did not finish; its status is {status!r}.")
    created = run.get("created")
    plan = log.get("plan") or {}
    generation = (run.get("model_generate_config") or {}) | (plan.get("config") or {})
    return Run(
        path=path,
        model=str(run.get("model") or "unknown model"),
        task=str(run["task"]),
        arguments=run.get("task_args") or {},
        scores=_as_stated(log, answers, scores, name),
        answers=answers,
        started=datetime.fromisoformat(created).astimezone(UTC).isoformat() if created else "",
        is_finished=status == "success",
        retry_key=run.get("task_id"),
        settings=(
            *(run.get("task_version"), run.get("model_args"), plan.get("steps")),
            {key: value for key, value in generation.items() if key not in _TRANSPORT},
            # The values of a reducer such as max cannot be repeats of each other.
            path if any(one.is_reduced for one in scores.values()) else list(scores),
        ),
        notes=tuple(notes),
    )


def _columns(sample: Record) -> Record:
    output, scores = sample.get("output") or {}, sample.get("scores") or {}
    choice = (output.get("choices") or [{}])[0]
    attachments = sample.get("attachments") or {}
    reply = output.get("completion") or (choice.get("message") or {}).get("content")
    target = sample.get("target")
    return {
        "id": sample["id"],
        "epoch": sample.get("epoch"),
        "input": _text(sample["input"], attachments),
        "target": target[0] if isinstance(target, list) and len(target) == 1 else target,
        "output": _text(reply, attachments),
        "answer": next((score.get("answer") for score in scores.values()), None),
        "stop_reason": choice.get("stop_reason"),
        "metadata": sample.get("metadata") or {},
    }


def _text(content: Any, attachments: dict[str, str]) -> str | None:
    """Of a string, of the user's messages, or of the parts of one message."""
    if isinstance(content, list):
        own = [part for part in content if part.get("role", "user") == "user"]
        texts = (_text(part.get("content", part.get("text")), attachments) for part in own)
        return "\n".join(filter(None, texts))
    if isinstance(content, str) and content.startswith("attachment://"):
        return attachments.get(content.removeprefix("attachment://"), content)
    return None if content is None else str(content)


def _values(scores: Record) -> Iterator[tuple[str, Any]]:
    for scorer, score in scores.items():
        if isinstance(value := score.get("value"), dict):
            yield from ((f"{scorer}.{key}", part) for key, part in value.items())
        else:
            yield score_column(scorer), value


def _number(grade: Any) -> float | None:
    if isinstance(grade, str):
        grade = _GRADES.get(grade, _WORDS.get(grade.lower(), grade))
    return finite(grade)


def _with_numbers(
    answers: Sequence[Answer], column: str, grades: Sequence[Any], notes: list[str]
) -> Score | None:
    """Adds the column to the answers. None if no grade in it stands for a number."""
    numbers = list(map(_number, grades))
    unknown = [
        at
        for at, grade in enumerate(grades)
        if numbers[at] is None and isinstance(grade, str | list)
    ]
    if all(number is None for number in numbers):
        notes += [f"Left out the score {column!r}, because its values are not numbers."] * bool(
            unknown
        )
        return None
    for at in unknown:
        numbers[at] = 0.0
    for answer, number in zip(answers, numbers, strict=True):
        answer.scores[column] = number
    if not unknown:
        return Score()
    spelt = listed(dict.fromkeys(str(grades[at]) for at in unknown), 4)
    warning = (
        f"Warning: {column!r} has grades that Inspect does not know ({spelt}) in "
        f"{counted(len(unknown), 'answer')}. They count as 0, as in Inspect's own metrics. If they "
        "mean something else, correct the scorer and score the log again."
    )
    return Score(notes=(warning,))


def _with_reducers(
    log: Record, answers: Sequence[Answer], column: str, score: Score
) -> dict[str, Score]:
    """A reducer other than the mean adds a column such as `match,max` to the answers."""
    epochs = defaultdict[object, list[Answer]](list)
    for answer in sorted(answers, key=lambda one: one.columns["epoch"] or 0):
        epochs[answer.columns["id"]].append(answer)
    scores = {}
    for reducer in (log["eval"].get("config") or {}).get("epochs_reducer") or ["mean"]:
        reduced = None if reducer == "mean" else _reduced(log, epochs, column, reducer)
        if reduced is None and reducer != "mean":
            warning = (
                "Warning: the log combines each sample's epochs (repeated tries) with "
                f"{reducer!r}, which weakspot cannot reproduce, so their mean is used. The result "
                "will differ from Inspect's."
            )
            score = replace(score, notes=(*score.notes, warning))
        if not reduced or all(one.scores[column] == reduced[one.columns["id"]] for one in answers):
            scores[column] = score
            continue
        for answer in answers:
            answer.scores[f"{column},{reducer}"] = reduced[answer.columns["id"]]
        note = (
            f"Each sample's epochs (repeated tries) are combined with {reducer!r}, as in Inspect."
        )
        scores[f"{column},{reducer}"] = replace(score, reduces=column, notes=(*score.notes, note))
    return scores | {column: score}


def _reduced(
    log: Record, epochs: dict[object, list[Answer]], column: str, reducer: str
) -> dict[object, float | None] | None:
    """Inspect's own values come first: the log's settings lack a reducer's arguments."""
    for reduction in log.get("reductions") or []:
        if reduction.get("reducer") == reducer:
            grades = {
                one.get("sample_id"): dict(_values({reduction["scorer"]: one})).get(column)
                for one in reduction["samples"]
            }
            numbers = {sample: _number(grades.get(sample)) for sample in epochs}
            if any(number is not None for number in numbers.values()):
                return numbers | {
                    sample: 0.0
                    for sample, number in numbers.items()
                    if number is None and isinstance(grades.get(sample), str)
                }
    if (reduce := _reducer(reducer)) is None:
        return None
    return {key: reduce([one.scores[column] for one in own]) for key, own in epochs.items()}


def _reducer(name: str) -> Reducer | None:
    found = re.fullmatch(r"(at_least|pass_at|pass_k)_(\d+)", name)
    kind, k = (found[1], int(found[2])) if found else (name, 1)

    def reduce(values: Sequence[float | None]) -> float | None:
        scored = [value for value in values if value is not None]
        total, right = len(scored), sum(value >= 1 for value in scored)
        if not scored or (total < k and kind != "at_least"):
            return None
        if kind == "at_least":
            return float(right >= k)
        if kind == "pass_at":
            return 1 - math.comb(total - right, k) / math.comb(total, k)
        if kind == "pass_k":
            return math.comb(right, k) / math.comb(total, k)
        if kind in ("mode", "majority"):
            [(value, count)] = Counter(scored).most_common(1)
            return value if kind == "mode" or 2 * count > len(values) else None
        return statistics.median(scored) if kind == "median" else (min, max)[kind == "max"](scored)

    return reduce if found or name in ("max", "min", "median", "mode", "majority") else None


def _as_stated(
    log: Record, answers: Sequence[Answer], scores: dict[str, Score], name: str
) -> dict[str, Score]:
    """In the order of the log's results, and checked against their figures."""
    results = log.get("results") or {}
    stated: dict[str, Score] = {}
    for result in _headline_first(results.get("scores") or [], results.get("headline") or {}):
        column = f"{result.get('scorer')}.{result['name']}"
        column = column if column in scores else score_column(result["name"])
        if (reduced := f"{column},{result.get('reducer')}") in scores:
            column = reduced
        if column not in scores or column in stated:
            continue
        metrics, notes = result.get("metrics") or {}, []
        if own := metrics.get("accuracy") or metrics.get("mean"):
            cause = (
                "The log may lack samples, or its metric may convert the grades to numbers "
                "differently."
            )
            what = f"{column!r} in {name}"
            notes = unlike_the_stated(overall(answers, column), own.get("value"), what, cause)
        elif others := [metric for metric in metrics if metric not in ("stderr", "std", "var")]:
            notes = [
                f"Inspect reports {listed(others)} for {column!r}, but weakspot uses its mean."
            ]
        stated[column] = replace(
            scores[column], is_accuracy="accuracy" in metrics, notes=(*scores[column].notes, *notes)
        )
    return stated | {column: one for column, one in scores.items() if column not in stated}


def _headline_first(results: Iterable[Record], headline: Record) -> list[Record]:
    fields = {"scorer": "scorer", "score": "name", "reducer": "reducer"}
    return sorted(
        results,
        key=lambda one: any(headline.get(k) not in (None, one.get(v)) for k, v in fields.items()),
    )
