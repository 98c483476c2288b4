"""Find the logs of lm-evaluation-harness and of Inspect, and read them as one table."""

import glob
import gzip
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from weakspot.errors import DataError
from weakspot.io.files import display_name
from weakspot.io.harness_logs import (
    UNNAMED_TASK,
    harness_run,
    is_results_name,
    model_by_folder,
    samples_beside,
)
from weakspot.io.inspect_logs import UNPACKING_ERRORS, inspect_run, unzipped
from weakspot.io.json_records import read_records
from weakspot.io.log_runs import MALFORMED, Record, Run, Score
from weakspot.io.sources import content_of, paths_of, table_text
from weakspot.io.table import Table
from weakspot.wording import counted, listed

_HEAD_BYTES = 1 << 20
_LOG_NAME = re.compile(r"(?i)\.(eval|jsonl?(\.gz)?)$")
_INSPECT_START = re.compile(r'(?:\s|(?:```|//).*\n)*+\{[^{\[]*"eval"\s*:\s*\{')
_INSPECT_TASK = re.compile(r'"task_id"\s*:')
_HARNESS_LINE = re.compile(r'(?m)^[ \t\[]*\{\s*"doc_id"\s*:\s*\d+,\s*"doc"\s*:')
_HARNESS_KEYS = {"doc_id", "doc", "resps"}
_INSPECT_LISTINGS = ("logs.json", "eval-set.json", "listing.json")


@dataclass(frozen=True)
class EvalLog(Table):
    """One row for each answer.

    It has the columns `model`, `task`, `sample`, `input`, `target`, `output`, `answer`, one for
    each of `scores`, and `score`, which repeats the first that all runs share, or else each run's.
    """

    runs: tuple[Run, ...] = ()
    """Without their answers."""
    has_roles: bool = False
    """Whether its rows were already made to fit the score that was chosen."""

    @property
    def models(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(run.model for run in self.runs))

    @property
    def scores(self) -> dict[str, Score]:
        return {name: score for run in self.runs for name, score in run.scores.items()}

    def by_model(self) -> dict[str, "EvalLog"]:
        return {
            model: replace(
                self,
                frame=self.frame.filter(pl.col("model") == model),
                name=model,
                runs=tuple(run for run in self.runs if run.model == model),
            )
            for model in self.models
        }


def shared_scores(runs: Sequence[Run]) -> list[str]:
    """The scores that every run has, with the same direction. The best choice is first."""
    scored = [run.scores for run in runs if run.scores]
    return [
        name
        for name, score in (scored[0].items() if scored else ())
        if all(
            name in own and own[name].higher_is_better == score.higher_is_better for own in scored
        )
    ]


def read_log(source: str) -> EvalLog | None:
    """The logs that a file, a folder or a pattern names, as one table. None for any other data."""
    if not (paths := log_paths(source)):
        return None
    name, notes = display_name(source.rstrip("/\\")), list[str]()
    files = dict(zip(paths, _told_apart(paths), strict=True))
    runs = [_run(path, file, notes) for path, file in files.items()]
    runs = _current(_named_by_arguments(_with_renamed_tasks(runs)), files, notes)
    if not any(run.answers for run in runs):
        raise DataError(
            f"{name} holds no samples. Run the evaluation again with sample logging turned on."
        )
    notes += [note for run in runs for note in run.notes]
    notes += [f"Warning: {files[run.path]} holds no samples." for run in runs if not run.answers]
    runs = [run for run in runs if run.answers]
    shared = shared_scores(runs)
    records = [
        record
        for run in runs
        for record in _records(run, shared, {"log": files[run.path]} if len(runs) > 1 else {})
    ]
    frame = pl.DataFrame(read_records(json.dumps(records).encode(), name))
    scores = {"score", *(column for run in runs for column in run.scores)}
    frame = frame.with_columns(frame[column].cast(pl.Float64) for column in scores)
    read = (
        f"weakspot read {counted(len(records), 'answer')} from "
        f"{counted(len(runs), 'evaluation log')}."
    )
    runs = [replace(run, answers=()) for run in runs]
    return EvalLog(frame, name, tuple(dict.fromkeys([read, *notes])), tuple(runs))


def _records(run: Run, shared: Sequence[str], origin: Record) -> Iterator[Record]:
    main = next(iter(shared or run.scores), "")
    for columns, scores in run.answers:
        yield {
            "task": run.task,
            "model": run.model,
            "sample": f"{run.task}/{columns['id']}",
            **{("doc_id" if k == "id" and "doc" in columns else k): v for k, v in columns.items()},
            **origin,
            "score": scores.get(main),
            **{name: scores.get(name) for name in run.scores},
        }


def log_paths(source: str) -> list[str]:
    """A folder is searched with its subfolders, since the harness makes one for each model."""
    if is_folder := os.path.isdir(folder := os.path.expanduser(source)):
        paths = sorted(glob.glob(os.path.join(glob.escape(folder), "**", "*"), recursive=True))
    else:
        paths = paths_of(source)
    paths = list(dict.fromkeys(log for path in paths for log in samples_beside(path) or [path]))
    logs = [path for path in paths if _is_log(path)]
    others = [path for path in paths if path not in logs]
    if not logs and (bare := [path for path in others if _is_results(path)]):
        raise DataError(
            f"{display_name(bare[0])} holds only the totals from lm-evaluation-harness, and its "
            "folder has no samples file. Run the evaluation again with --log_samples."
        )
    strangers = [
        display_name(path)
        for path in others
        if not is_results_name(path) and os.path.basename(path) not in _INSPECT_LISTINGS
    ]
    if logs and strangers and not is_folder:
        raise DataError(
            f"{source} matches evaluation logs, but also other files: {listed(strangers)}. Narrow "
            "the pattern, or name the folder."
        )
    return logs


def _head(path: str) -> bytes:
    try:
        with (gzip.open if path.lower().endswith(".gz") else open)(path, "rb") as file:
            return bytes(file.read(_HEAD_BYTES))
    except (OSError, EOFError, *UNPACKING_ERRORS):
        return b""


def _is_results(path: str) -> bool:
    return is_results_name(path) and b'"n-shot"' in _head(path)


def _is_log(path: str) -> bool:
    if not _LOG_NAME.search(path) or not os.path.isfile(path):
        return False
    head = _head(path)
    if path.lower().endswith(".eval") and head.startswith(b"PK"):
        return True
    return _writer_of(head.decode(json.detect_encoding(head), "replace")) is not None


def _writer_of(head: str) -> Literal["harness", "inspect"] | None:
    try:
        first, _ = json.JSONDecoder().raw_decode(head.lstrip())
    except (ValueError, RecursionError):  # A very long or damaged record is known by its start.
        first = None
        if _INSPECT_START.match(head) and _INSPECT_TASK.search(head):
            return "inspect"
        if head.lstrip().startswith("{") and _HARNESS_LINE.match(head.lstrip()):
            return "harness"
    if isinstance(first, dict) and first.keys() >= _HARNESS_KEYS:
        return "harness"
    if isinstance(first, dict) and isinstance(run := first.get("eval"), dict) and "task_id" in run:
        return "inspect"
    return "harness" if '"resps"' in head and _HARNESS_LINE.search(head) else None


def _told_apart(paths: Sequence[str]) -> list[str]:
    """The files' names, with their folders if two are the same."""
    if len(set(names := list(map(display_name, paths)))) == len(paths):
        return names
    top = os.path.commonpath(list(map(os.path.abspath, paths)))
    return ["/".join(map(display_name, os.path.relpath(p, top).split(os.sep))) for p in paths]


def _run(path: str, name: str, notes: list[str]) -> Run:
    try:
        if path.lower().endswith(".eval"):
            return inspect_run(unzipped(path, name), path, name)
        content = table_text(content_of(path, name), name, notes)
        if _writer_of(content[:_HEAD_BYTES].decode(errors="replace")) == "harness":
            return harness_run(content, path, name)
        return inspect_run(json.loads(content), path, name)
    except (*MALFORMED, OSError, EOFError, *UNPACKING_ERRORS) as error:
        raise DataError(
            f"{name} is a damaged or unfinished evaluation log ({type(error).__name__}: {error}). "
            "Copy it again, or wait for the evaluation to end."
        ) from error


def _with_renamed_tasks(runs: Sequence[Run]) -> list[Run]:
    """Renamed samples files stand for models, unless each has other questions."""
    renamed = [run for run in runs if run.task == UNNAMED_TASK and run.answers]
    firsts = (min(run.answers, key=lambda one: one.columns["id"]) for run in renamed)
    if not 1 < len(renamed) == len({repr(one.columns["doc"]) for one in firsts}):
        return list(runs)
    return [
        replace(run, task=run.model, model=model_by_folder(run.path))
        if run.task == UNNAMED_TASK
        else run
        for run in runs
    ]


def _named_by_arguments(runs: Sequence[Run]) -> list[Run]:
    """A task that a model ran with different arguments is several, such as `quiz(level=2)`."""
    own = defaultdict[tuple[str, str], list[Run]](list)
    for run in runs:
        own[run.model, run.task].append(run)
    varied = {
        (task, key)
        for (_, task), alike in own.items()
        for one in alike
        for key, value in one.arguments.items()
        if any(other.arguments.get(key) != value for other in alike)
    }

    def named(run: Run) -> Run:
        told = [f"{k}={v}" for k, v in sorted(run.arguments.items()) if (run.task, k) in varied]
        return replace(run, task=f"{run.task}({', '.join(told)})") if told else run

    return list(map(named, runs))


def _current(runs: Sequence[Run], files: dict[str, str], notes: list[str]) -> list[Run]:
    """Without runs that were retried, or whose samples were run again with other settings."""
    kept = defaultdict[tuple[str, str], list[Run]](list)
    retried, superseded = list[str](), list[str]()
    for run in sorted(runs, key=lambda one: (one.is_finished, one.started, one.path), reverse=True):
        later, ids = kept[run.model, run.task], {one.columns["id"] for one in run.answers}
        overlapping = [one for one in later if any(c["id"] in ids for c, _ in one.answers)]
        if run.retry_key and any(one.retry_key == run.retry_key for one in later):
            retried.append(files[run.path])
        elif any(one.settings != run.settings or not run.is_finished for one in overlapping):
            superseded.append(files[run.path])
        else:
            later.append(run)
    if retried:
        notes.append(f"Left out {listed(retried)}, because only the last attempt at a task counts.")
    if superseded:
        notes.append(
            f"Warning: left out {listed(superseded)}, because another run of the same task and "
            "model is newer or more complete, and may have used different settings. To use a "
            "particular run, name its file."
        )
    current = {run.path for alike in kept.values() for run in alike}
    return [run for run in runs if run.path in current]
