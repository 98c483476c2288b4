"""Read the samples of lm-evaluation-harness, with the meaning that its results file gives them."""

import glob
import json
import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from weakspot.errors import DataError
from weakspot.io.files import display_name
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
from weakspot.io.sources import content_of, table_text
from weakspot.wording import counted, plain_number

UNNAMED_TASK = "unnamed task"

_TIME = r"\d{4}-\d\d-\d\dT[-\d.]*\d"
_SAMPLES_NAME = re.compile(rf"samples_(.+)_({_TIME})")
_RESULTS_NAME = re.compile(rf"(?!samples_).+_({_TIME})\.json")
_QUESTION_FIELDS = "question problem query prompt input inputs ctx goal sentence text"
_NO_METRICS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter"}
_NO_METRICS |= {"metrics", "doc_hash", "prompt_hash", "target_hash"}
_KNOWN_AS_HIGHER = re.compile(r"(.+_)?acc(_.+)?|exact_match|em|f1|pass@\d+|math_verify")
_PER_LENGTH = {"word_perplexity": "word", "byte_perplexity": "byte", "bits_per_byte": "byte"}
_CHECKPOINT = ("revision", "subfolder")


def samples_beside(path: str) -> list[str]:
    """The harness writes a results file, and beside it each task's samples with the same time."""
    folder, name = os.path.split(path)
    if not (results := _RESULTS_NAME.fullmatch(name)):
        return []
    return sorted(glob.glob(os.path.join(glob.escape(folder), f"samples_*_{results[1]}.jsonl*")))


def is_results_name(path: str) -> bool:
    return _RESULTS_NAME.fullmatch(os.path.basename(path)) is not None


def harness_run(content: bytes, path: str, name: str) -> Run:
    found = _SAMPLES_NAME.match(display_name(path))
    task, time = found.groups() if found else (UNNAMED_TASK, "")
    results = _results_of(path, time)
    config = (results.get("configs") or {}).get(task) or {}
    lines = _lines(content, name, [one.get("name") for one in config.get("filter_list") or []])
    has_filters = len({line.filter for line in lines}) > 1
    answers: dict[tuple[object, int], Answer] = {}
    scores: dict[str, _Metric] = {}
    whole_set, seen = dict[str, None](), Counter[object]()
    for position, sample, own_filter in lines:
        with at_position(position, name):
            seen[own := (sample["doc_id"], own_filter)] += 1
            answer = answers.setdefault((sample["doc_id"], seen[own]), Answer(_columns(sample), {}))
            ending = f",{own_filter}" if has_filters else ""
            answer.columns[f"answer{ending}"] = _reply(sample.get("filtered_resps"))
            for metric in sample.get("metrics") or [
                key for key in sample if key not in _NO_METRICS
            ]:
                value, size = _value(metric, sample.get(metric))
                column = score_column(metric + ending)
                answer.scores[column] = value
                if size is not None:
                    answer.columns[f"{column},weight"] = size
                if value is not None:
                    weight = None if size is None else f"{column},weight"
                    graded = f"answer{ending}" if has_filters else None
                    scores[column] = _Metric(
                        metric, own_filter, Score(weight=weight, answer=graded)
                    )
                elif sample.get(metric) is not None:
                    whole_set[metric] = None
    notes = [
        f"Left out the score {metric!r}, because it does not give a number for each answer."
        for metric in whole_set
        if all(one.name != metric for one in scores.values())
    ]
    held, counts = len({key for key, _ in answers}), results.get("n-samples") or {}
    if is_partial := held < (ran := (counts.get(task) or {}).get("effective") or 0):
        notes.append(
            f"Warning: {name} holds only {held:,} of the {counted(ran, 'sample')} that were run, "
            "so the result may differ from what lm-evaluation-harness reports. Copy the whole "
            "file."
        )
    rows, general = list(answers.values()), results.get("config") or {}
    # The harness leads with no metric. One that it reports as a plain mean is the easiest to read.
    order = sorted(scores, key=lambda column: "perplexity" in scores[column].name)
    return Run(
        path=path,
        model=_model(results, path) if found else name.partition(".json")[0],
        task=task,
        scores={c: _meaning(c, scores[c], rows, task, results, is_partial) for c in order},
        answers=rows,
        started=time,
        settings=(
            *(general.get("model_args"), general.get("gen_kwargs"), results.get("chat_template")),
            *(results.get("system_instruction"), (results.get("n-shot") or {}).get(task)),
            *(config.get("doc_to_text"), config.get("generation_kwargs"), held, order),
            None if results else path,  # Without a results file, even the model may be another.
        ),
        notes=tuple(notes),
    )


class _Line(NamedTuple):
    position: str
    sample: Record
    filter: str


class _Metric(NamedTuple):
    name: str
    filter: str
    score: Score


def _lines(content: bytes, name: str, filters: Sequence[str]) -> list[_Line]:
    """A document has a line for each filter. Older versions do not say which: they go in order."""
    lines, seen = [], Counter[object]()
    is_list = content.lstrip().startswith(b"[")  # As the oldest versions wrote it.
    for number, text in enumerate(json.loads(content) if is_list else content.split(b"\n"), 1):
        if not is_list and not text.strip():
            continue
        with at_position(position := f"{'record' if is_list else 'line'} {number:,}", name):
            sample: Any = text if is_list else json.loads(text)
            if (own := sample.get("filter")) is None:
                at = seen[same := (sample["doc_id"], json.dumps(sample.get("resps")))]
                seen[same] += 1
                own = filters[at] if at < len(filters) else f"filter {at + 1}" if at else "none"
            lines.append(_Line(position, sample, str(own)))
    return lines


def _results_of(path: str, time: str) -> Record:
    beside = os.path.join(glob.escape(os.path.dirname(path)), f"*_{time}.json")
    for found in filter(is_results_name, sorted(glob.glob(beside)) if time else ()):
        name = display_name(found)
        try:
            return dict(json.loads(table_text(content_of(found, name), name, [])))
        except (ValueError, TypeError, RecursionError) as error:
            raise DataError(
                f"The results file {name}, which describes the samples in its folder, is not "
                "valid JSON. Copy it again, or remove it."
            ) from error
    return {}


def model_by_folder(path: str) -> str:
    """The harness names the folder after the model."""
    return display_name(os.path.dirname(os.path.abspath(path))).replace("__", "/")


def _model(results: Record, path: str) -> str:
    """Checkpoints of one model are told apart."""
    arguments = (results.get("config") or {}).get("model_args") or {}
    if isinstance(arguments, str):
        arguments = dict(part.strip().partition("=")[::2] for part in arguments.split(","))
    name = results.get("model_name") or arguments.get("pretrained") or arguments.get("model")
    versions = (one for one in map(arguments.get, _CHECKPOINT) if one and one != "main")
    return "@".join(map(str, [name or model_by_folder(path), *versions]))


def _columns(sample: Record) -> Record:
    document = sample["doc"]
    questions = (document.get(field) for field in _QUESTION_FIELDS.split())
    question = next((text for text in questions if isinstance(text, str)), None)
    return {
        "id": sample["doc_id"],
        "input": question or _first_text(sample.get("arguments")),
        "target": sample.get("target"),
        "output": _reply(sample.get("resps")),
        "answer": _reply(sample.get("filtered_resps")),
        "doc": document,
    }


def _reply(responses: Any) -> str | None:
    """The generated text; or, where each option has a log-likelihood, the likeliest's index."""
    options = [
        one[0] if isinstance(one, list) and len(one) == 1 else one for one in responses or []
    ]
    if len(options) > 1 and all(isinstance(one, list) and len(one) == 2 for one in options):
        likelihoods = [float(one[0]) for one in options]
        return str(likelihoods.index(max(likelihoods)))
    return _first_text(options)


def _first_text(value: Any) -> str | None:
    while value and isinstance(value, dict | list):
        value = next(iter(value.values() if isinstance(value, dict) else value))
    return value if isinstance(value, str) else None


def _value(metric: str, logged: Any) -> tuple[float | None, float | None]:
    """A document's score, and its weight in the harness's mean if that is weighted."""
    if not isinstance(logged, list) or not logged:
        return finite(logged), None
    if metric in _PER_LENGTH and len(logged) == 2:
        likelihood, length = map(finite, logged)
        if likelihood is not None and length:
            return likelihood / length / (-math.log(2) if metric == "bits_per_byte" else 1), length
    elif metric == "brier_score" and len(logged) == 2:
        gold, chances = logged  # The harness writes them as NumPy prints an array.
        chances = chances.strip("[]").split() if isinstance(chances, str) else chances
        return finite(sum((float(p) - (k == gold)) ** 2 for k, p in enumerate(chances))), None
    elif metric.startswith("inst_level") and all(isinstance(one, bool) for one in logged):
        return sum(logged) / len(logged), len(logged)
    return None, None


def _meaning(
    column: str,
    metric: _Metric,
    answers: Sequence[Answer],
    task: str,
    results: Record,
    is_partial: bool,
) -> Score:
    score, name, notes = metric.score, metric.name, []
    listed = ((results.get("configs") or {}).get(task) or {}).get("metric_list") or []
    config: Record = next((one for one in listed if one.get("metric") == name), {})
    higher = ((results.get("higher_is_better") or {}).get(task) or {}).get(name)
    higher = config.get("higher_is_better") if higher is None else higher
    ours = overall(answers, column, score.weight)
    assert ours is not None
    aggregation = config.get("aggregation")
    if aggregation in ("perplexity", "weighted_perplexity") or (
        aggregation is None and name in ("perplexity", *_PER_LENGTH) and ours <= 0
    ):
        # The direction in the results file is that of the perplexity, and not of what is logged.
        higher, ours = True, math.exp(min(-ours, 700))
        unit = f" per {_PER_LENGTH[name]}" if name in _PER_LENGTH else ""
        notes.append(
            f"The column {column!r} holds log-likelihoods{unit}, so higher is better. The "
            f"perplexity of {task}, which is exp(-mean), is {plain_number(ours, 4)}."
        )
    elif higher is None:
        higher = name not in ("brier_score", "bits_per_byte", "perplexity", "ter")
        if higher and not _KNOWN_AS_HIGHER.fullmatch(name):
            notes.append(
                "Warning: there is no results file to say whether higher or lower is better for "
                f"{name!r}, so higher was assumed. If lower is better, pass it with the loss "
                "option, or put the results file in the same folder."
            )
    if not is_partial:
        stated = ((results.get("results") or {}).get(task) or {}).get(f"{name},{metric.filter}")
        cause = "The log's figure is not a plain mean of the samples."
        cause = cause if aggregation not in (None, "mean") else "The samples may be incomplete."
        notes += unlike_the_stated(ours, stated, f"{column!r} in {task}", cause)
    notes += _unweighted_groups(results, task, metric)
    return replace(score, higher_is_better=bool(higher), notes=tuple(notes))


def _unweighted_groups(results: Record, task: str, metric: _Metric) -> Iterator[str]:
    """The harness may give each task of a group one weight, where here each sample has one."""
    figures, key = results.get("results") or {}, f"{metric.name},{metric.filter}"
    members, sizes = results.get("group_subtasks") or {}, results.get("n-samples") or {}

    def tasks_in(group: str) -> list[str]:
        return [leaf for one in members.get(group) or [] for leaf in tasks_in(one) or [one]]

    for group in members:
        tasks, stated = tasks_in(group), finite((figures.get(group) or {}).get(key))
        if stated is None or tasks[:1] != [task]:
            continue
        parts = [
            (value, size)
            for one in tasks
            if (value := finite((figures.get(one) or {}).get(key))) is not None
            and (size := (sizes.get(one) or {}).get("effective"))
        ]
        pooled = sum(value * size for value, size in parts) / (sum(size for _, size in parts) or 1)
        if parts and not math.isclose(pooled, stated, abs_tol=1e-6):
            yield (
                f"Warning: the log states {plain_number(stated, 4)} for the group {group!r}, "
                "because lm-evaluation-harness does not weight that group's tasks by size. Here "
                f'each sample counts once, which gives {plain_number(pooled, 4)}. Run "weakspot '
                'groups --by task" to see each task and their unweighted mean.'
            )
