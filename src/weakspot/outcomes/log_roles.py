"""The roles that evaluation logs imply, and the rows that give their tool's own figure."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from weakspot.errors import DataError
from weakspot.io.eval_logs import EvalLog, read_log, shared_scores
from weakspot.io.log_runs import Run, Score
from weakspot.options.roles import Roles
from weakspot.options.values import Data, names
from weakspot.outcomes.metrics import METRICS, known_metric
from weakspot.wording import counted, joined, listed

_ANSWER_METRICS = [name for name, one in METRICS.items() if one.task == "answers"]
_LONGEST_LEVEL = 60
_MOST_TARGETS = 26
_SAMPLE = ("model", "sample")
_OF_ONE_ANSWER = ("epoch", "stop_reason", "log")


def with_log_roles(
    data: Data, roles: Roles, metric: object, reads_text: bool, by: Sequence[str] = ()
) -> tuple[Data, Roles]:
    """Any other data comes back as it is. `by` has the columns whose groups are kept apart."""
    [data], roles = with_shared_log_roles([data], roles, metric, reads_text=reads_text, by=by)
    return data, roles


def with_shared_log_roles(
    sources: Sequence[Data],
    roles: Roles,
    metric: object = None,
    *,
    reads_text: bool = False,
    by: Sequence[str] = (),
) -> tuple[list[Data], Roles]:
    """For logs that will be compared: one score and one kind of row serve them all."""
    logs = [log for source in sources if (log := _log_in(source)) and not log.has_roles]
    if not logs or len(logs) < len(sources):
        return list(sources), roles
    for log in logs:
        if len(log.models) > 1 and "model" not in by:
            raise DataError(
                f"{log.name} holds logs of {len(log.models)} models ({listed(log.models, 4)}), "
                "and a single figure would describe none of them. Name one model's file or "
                'folder, or compare the models with "weakspot rank" or "weakspot groups --by '
                'model".'
            )
    runs, implied, notes = [run for log in logs for run in log.runs], dict[str, Any](), list[str]()
    outcomes = (roles.label, roles.prediction, roles.score, roles.model, roles.loss, roles.quality)
    counts_attempts = isinstance(metric, str) and metric.startswith("pass@")
    if (known := known_metric(metric)) and known.task == "answers":
        has_answers = all(log.frame["answer"].count() for log in logs)
        implied = {"label": "target", "prediction": "answer" if has_answers else "output"}
    elif all(given is None for given in outcomes):
        implied = _main_score(runs, joined(log.name for log in logs), counts_attempts, notes)
    for role in ("quality", "loss"):
        if isinstance(column := implied.get(role, getattr(roles, role)), str):
            if meanings := _meanings(runs, column):
                notes += _on_score(column, role, meanings)
                logs = [_scored_by(log, column) for log in logs]
                if weight := _weight(meanings):
                    implied["weight"] = weight
                keeps_answers = counts_attempts or roles.unanswered == "wrong" or "epoch" in by
                logs = _with_rows_for(logs, column, meanings, keeps_answers)
    if counts_attempts or any(log.frame["sample"].is_duplicated().any() for log in logs):
        implied["cluster"] = "sample"
    if reads_text and roles.features is None and all(log.frame["input"].count() for log in logs):
        implied["text"] = "input"
    implied = {role: name for role, name in implied.items() if getattr(roles, role, 0) is None}
    wanted = {*names(roles.features, "features"), *names(roles.text, "text"), implied.get("text")}
    hidden = {name for log in logs for name in _hidden(log)} - wanted
    logs = [_with_columns(log, hidden) for log in logs]
    if taken := [f"{name!r} as the {role}" for role, name in implied.items()]:
        notes.insert(0, f"Based on the log, weakspot used {joined(taken)}.")
    ready = [
        replace(log, notes=tuple(dict.fromkeys([*log.notes, *notes])), has_roles=True)
        for log in logs
    ]
    return ready, replace(
        roles, **implied, ignore=[*names(roles.ignore, "ignore"), *sorted(hidden)]
    )


def _log_in(source: Data) -> EvalLog | None:
    if isinstance(source, str | os.PathLike):
        return read_log(os.fsdecode(source))
    return source if isinstance(source, EvalLog) else None


def _main_score(
    runs: Sequence[Run], name: str, counts_attempts: bool, notes: list[str]
) -> dict[str, Any]:
    scored = [run for run in runs if run.scores]
    if not scored:
        raise DataError(
            f"{name} has no numeric score for each answer. Set the metric option to "
            f"{joined(_ANSWER_METRICS, 'or')} to score the answers against their targets."
        )
    leading = [next(iter(run.scores.items())) for run in scored]
    shared = shared_scores(scored)
    shared = [one for one in shared if not (counts_attempts and scored[0].scores[one].is_reduced)]
    if shared:
        column, score = shared[0], scored[0].scores[shared[0]]
    elif all(one.is_accuracy and not one.is_reduced for _, one in leading):
        column, score = "score", Score()
    else:
        kinds = dict.fromkeys(f"{run.task} has {listed(run.scores, 3)}" for run in scored)
        raise DataError(
            f"The logs in {name} share no score, and different metrics cannot be combined: "
            f"{'; '.join(list(kinds)[:4])}. Name one score with the quality option or the loss "
            "option to use only the tasks that have it, or pass one task's log."
        )
    if not counts_attempts and (lost := [own for own, one in leading if one.reduces == column]):
        notes.append(
            "Warning: the logs combine their epochs (repeated tries) in different ways, so each "
            "answer is counted separately here. The result differs from Inspect's figure for "
            f"{listed(dict.fromkeys(lost))}."
        )
    if len(every := dict.fromkeys(one for run in scored for one in run.scores)) > 1:
        notes.append(
            f"The log's scores are {listed(every)}. Choose one with the quality option or the "
            "loss option."
        )
    return {"quality" if score.higher_is_better else "loss": column}


def _meanings(runs: Sequence[Run], column: str) -> list[tuple[str, Score]]:
    """What the column is in each run that has it."""
    shared = shared_scores(runs)
    own = [next(iter(shared or run.scores), "") if column == "score" else column for run in runs]
    return [(one, run.scores[one]) for run, one in zip(runs, own, strict=True) if one in run.scores]


def _on_score(column: str, role: str, meanings: Sequence[tuple[str, Score]]) -> Iterator[str]:
    kinds = dict.fromkeys(name for name, _ in meanings)
    if len(kinds) > 1 and all(one.is_accuracy and not one.is_reduced for _, one in meanings):
        yield (
            f"The column 'score' combines {listed(kinds)}, all of which Inspect reports as "
            "accuracy."
        )
    elif len(kinds) > 1:
        yield (
            f"Warning: the column 'score' mixes different metrics ({listed(kinds)}), so a figure "
            "that covers several tasks is meaningless. Name one of those metrics instead."
        )
    if any(one.higher_is_better != (role == "quality") for _, one in meanings):
        way, other = ("lower", "loss") if role == "quality" else ("higher", "quality")
        yield (
            f"Warning: the log says that {way} is better in {column!r}, but it was passed with "
            f"the {role} option, so the best rows count as the worst. Pass it with the {other} "
            "option."
        )
    yield from (note for _, one in meanings for note in one.notes)


def _weight(meanings: Sequence[tuple[str, Score]]) -> str | None:
    weights = {one.weight for _, one in meanings}
    return weights.pop() if len(weights) == 1 else None


def _scored_by(log: EvalLog, column: str) -> EvalLog:
    """Only the tasks that have the score, and with the answers that it graded."""
    frame, notes = log.frame, log.notes
    if column == "score":
        return log
    if column not in log.scores:
        raise DataError(
            f"{log.name} lacks the score {column!r}. Its scores are {listed(log.scores)}: name one "
            "that all the logs have."
        )
    having = {run.task for run in log.runs if column in run.scores or not run.scores}
    if lacking := sorted({run.task for run in log.runs} - having):
        frame = frame.filter(pl.col("task").is_in(having))
        tasks = counted(len(lacking), "task")
        notes += (f"Warning: left out {tasks} without the score {column!r}: {listed(lacking)}.",)
    if answer := log.scores[column].answer:
        frame = frame.with_columns(answer=pl.coalesce(frame[answer], frame["answer"]))
    return replace(log, frame=frame, notes=notes)


def _with_rows_for(
    logs: Sequence[EvalLog], column: str, meanings: Sequence[tuple[str, Score]], keeps_answers: bool
) -> list[EvalLog]:
    """Each sample must count once. A row for each answer does that only with equal repeats."""
    if any(one.is_reduced for _, one in meanings):
        return [_one_row_a_sample(log) for log in logs]
    repeats = [log.frame.group_by(_SAMPLE).agg(n=pl.col(column).count()) for log in logs]
    if keeps_answers or all(one.filter(pl.col("n") > 0)["n"].n_unique() <= 1 for one in repeats):
        return list(logs)
    ready = []
    for log in logs:
        notes = [
            (
                "The samples have different numbers of scored answers, so each sample counts once, "
                "with the mean of its answers."
            )
        ]
        if unscored := log.frame[column].null_count():
            notes.append(
                f"Warning: left out {counted(unscored, 'answer')} without a score, as the "
                "evaluation tool does. To count such answers as wrong, set the unanswered option "
                "to wrong."
            )
        ready.append(_one_row_a_sample(replace(log, notes=(*log.notes, *notes))))
    return ready


def _one_row_a_sample(log: EvalLog) -> EvalLog:
    frame = log.frame.drop(_OF_ONE_ANSWER, strict=False)
    reduced = {name for name, one in log.scores.items() if one.is_reduced}

    def of_sample(name: str) -> pl.Expr:
        column = pl.col(name)
        if name in ("output", "answer"):
            return pl.when(column.n_unique() == 1).then(column.first())
        is_mean = name == "score" or (name in log.scores and name not in reduced)
        return column.mean() if is_mean else column.first()

    others = [of_sample(name) for name in frame.columns if name not in _SAMPLE]
    samples = frame.group_by(_SAMPLE, maintain_order=True).agg(others).select(frame.columns)
    note = (
        f"Each row is one sample, not one answer. The log has {counted(samples.height, 'sample')}."
    )
    return replace(log, frame=samples, notes=(*log.notes, note))


def _hidden(log: EvalLog) -> set[str]:
    """What the model said, and how else it was scored, would only restate its score."""
    frame = log.frame
    hidden = {"sample", "id", "doc_id", "output", "answer", "score", *log.scores}
    for score in log.scores.values():
        hidden |= set(filter(None, (score.answer, score.weight)))
    if len({run.task for run in log.runs}) == len(log.runs):
        hidden.add("log")
    hidden |= {column.name for column in frame if _is_prose(column)}
    if not frame["target"].dtype.is_nested() and frame["target"].n_unique() > _MOST_TARGETS:
        hidden.add("target")
    return hidden & set(frame.columns)


def _with_columns(log: EvalLog, wanted: set[str]) -> EvalLog:
    """One `ignore` serves all the logs, so each needs the columns that it names."""
    absent = sorted(wanted - set(log.frame.columns))
    return replace(
        log, frame=log.frame.with_columns(pl.lit(None, pl.String).alias(n) for n in absent)
    )


def _is_prose(column: pl.Series) -> bool:
    if column.dtype != pl.String or column.name in ("task", "model", "log"):
        return False
    return bool(column.str.len_chars().sum() > _LONGEST_LEVEL * column.count())
