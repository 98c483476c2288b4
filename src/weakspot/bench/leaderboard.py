"""Score models on the frozen test splits, and rank them."""

import json
import time
from collections.abc import Mapping
from functools import lru_cache

import polars as pl
import sqlalchemy as sql

from weakspot.bench.fields import checked_text
from weakspot.bench.folder import Bench, all_rounds
from weakspot.bench.frozen import frozen_split
from weakspot.bench.models import Model
from weakspot.bench.records import Example
from weakspot.bench.refusals import ConflictError
from weakspot.bench.scores import dynascores
from weakspot.bench.store.database import now
from weakspot.bench.store.schema import evaluations
from weakspot.errors import ModelError, WeakspotError
from weakspot.records.base import Record
from weakspot.verbs.corroborate.result import ModelScores, Score
from weakspot.wording import counted, listed

_ENOUGH_EXAMPLES = 30


class Entry(Record):
    name: str
    accuracy: float
    """Over the test examples of all rounds, so that a round weighs as much as it holds."""
    corroborated: ModelScores
    """The accuracy in each round, and its spread over rounds."""
    throughput: float
    """Examples a second."""
    dynascore: float | None
    """In the unit of accuracy in percent."""


class Leaderboard(Record):
    models: tuple[Entry, ...]
    notes: tuple[str, ...]


def evaluate(bench: Bench, model: str | None = None, name: str | None = None) -> list[str]:
    """Score one model, or else each round's model and each listed one that lacks a round.

    Returns a sentence for each model that failed while others were scored.
    """
    with bench.database.reading() as connection:
        rounds = all_rounds(connection)
        known = connection.execute(sql.select(evaluations).order_by("name")).all()
    tests = {one.number: frozen_split(bench, one, "test") for one in rounds if one.test_size}
    if not tests:
        raise ConflictError(
            "No round has a test split yet. Have people vote on the examples, and then close the "
            "round."
        )
    if model is not None:
        name = name or ("HTTP endpoint" if "://" in model else model.partition("#")[0])
        if any(row.name == name and row.model != model for row in known):
            raise ConflictError(
                f"Another model is already listed as {name!r}. Give this one a different --name."
            )
        _score(bench, checked_text(name, "name", 200), model, tests)
        return []
    waiting = {row.name: row.model for row in known if len(row.results) < len(tests)}
    references = {row.model for row in known}
    for round in rounds:
        if round.model and round.model not in references:
            waiting[f"Model of round {round.number}"] = round.model
            references.add(round.model)
    if not references:
        raise ConflictError(
            'No round has a model to score. Name one with "weakspot bench evaluate --model".'
        )
    failures = []
    for title, reference in waiting.items():
        try:
            _score(bench, title, reference, tests)
        except ModelError as error:
            failures.append(f"{title} was not scored. {error}")
    if failures and len(failures) == len(waiting):
        raise ModelError(" ".join(failures))
    return failures


def keep_filled(bench: Bench) -> list[str]:
    """As `evaluate`, but nothing to score is no error, and no failure is raised."""
    with bench.database.reading() as connection:
        rounds = all_rounds(connection)
        is_listed = connection.scalar(sql.select(evaluations.c.name).limit(1)) is not None
    if not any(one.test_size for one in rounds) or not (is_listed or any(r.model for r in rounds)):
        return []
    try:
        return evaluate(bench)
    except WeakspotError as error:
        return [str(error)]


def _score(bench: Bench, name: str, reference: str, tests: Mapping[int, list[Example]]) -> None:
    model = Model(reference, bench.task, bench.folder)
    # A first call may load weights, which is not throughput.
    model.predict([next(iter(tests.values()))[0]["inputs"]])
    results, started = [], time.perf_counter()
    for number, test in tests.items():
        predictions = model.predict([one["inputs"] for one in test])
        wrong = sum(map(bench.task.label.is_wrong, (one["gold"] for one in test), predictions))
        results.append({"round": number, "n": len(test), "right": len(test) - wrong})
    throughput = sum(map(len, tests.values())) / (time.perf_counter() - started)
    row = {"name": name, "model": reference, "results": results, "throughput": throughput}
    with bench.database.writing() as connection:
        connection.execute(evaluations.delete().filter_by(name=name))
        connection.execute(evaluations.insert(), row | {"created": now()})


def leaderboard(bench: Bench) -> Leaderboard:
    """Only models that were scored on every round can be compared, so only they are ranked."""
    with bench.database.reading() as connection:
        sizes = {one.number: one.test_size for one in all_rounds(connection) if one.test_size}
        known = connection.execute(sql.select(evaluations).order_by("name")).all()
    rows = [row for row in known if len(row.results) == len(sizes)]
    notes = []
    if stale := [row.name for row in known if len(row.results) < len(sizes)]:
        notes.append(
            "These models are not ranked, because they have not been scored on the latest round: "
            f"{listed(stale)}."
        )
    accuracies = [sum(one["right"] for one in row.results) / sum(sizes.values()) for row in rows]
    scores = dynascores([100 * a for a in accuracies], {"throughput": [r.throughput for r in rows]})
    if rows and scores is None:
        notes.append("There is no Dynascore until two models differ in accuracy.")
    least = min(_ENOUGH_EXAMPLES, max(sizes.values(), default=0) / 2)
    notes += [
        f"Round {number} has only {counted(size, 'test example')}, so it is left out when a "
        "model's rounds are compared."
        for number, size in sizes.items()
        if rows and size < least
    ]
    results, confidence = json.dumps([row.results for row in rows]), bench.task.size.confidence
    every, across = (_corroborated(results, confidence, size) for size in (0, least))
    entries = [
        Entry(
            name=row.name,
            accuracy=accuracies[i],
            throughput=row.throughput,
            dynascore=scores[i] if scores else None,
            corroborated=across[i].model_copy(update={"name": row.name, "scores": every[i].scores}),
        )
        for i, row in enumerate(rows)
    ]
    entries.sort(key=lambda one: (-(one.dynascore or 0), -one.accuracy))
    return Leaderboard(models=tuple(entries), notes=tuple(notes))


@lru_cache(maxsize=4)
def _corroborated(results: str, confidence: float, least_size: float) -> list[ModelScores]:
    """Each round is a benchmark. It is cached, on JSON, because every dashboard shows it."""
    cells = [
        {"model": f"m{i}", "benchmark": f"round {one['round']}"}
        | {"accuracy": one["right"] / one["n"], "n": one["n"]}
        for i, scored in enumerate(json.loads(results))
        for one in scored
        if one["n"] >= least_size
    ]
    if not cells:
        return []
    from weakspot.verbs.corroborate.api import corroborate

    report = corroborate(
        pl.DataFrame(cells),
        value_column="accuracy",
        size_column="n",
        unit="fraction",
        higher_is_better=True,
        alpha=1 - confidence,
    )
    return [
        one.model_copy(update={"scores": tuple(sorted(one.scores, key=_round_of))})
        for one in sorted(report.models, key=lambda one: int(one.name.removeprefix("m")))
    ]


def _round_of(score: Score) -> int:
    return int(score.benchmark.removeprefix("round "))
