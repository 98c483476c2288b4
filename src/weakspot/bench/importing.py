"""Add what was made elsewhere to the open round: examples with votes, and contexts."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import sqlalchemy as sql

from weakspot.bench.fields import Inputs, checked_inputs, checked_text, class_name
from weakspot.bench.folder import Bench, active_round
from weakspot.bench.people import sources
from weakspot.bench.refusals import ConflictError, InvalidError
from weakspot.bench.rows import LocatedRow, at, inputs_in
from weakspot.bench.splits import digest
from weakspot.bench.standing import standing_after
from weakspot.bench.store.database import now
from weakspot.bench.store.schema import contexts, examples, people, votes
from weakspot.bench.tallies import catch_up
from weakspot.bench.task import Task
from weakspot.bench.votes import Ballot, Kind
from weakspot.bench.writing import new_example
from weakspot.errors import OptionError
from weakspot.progress import notice
from weakspot.wording import shortened

_DYNASENT_KEYS = {
    "writer": ("sentence_author",),
    "prediction": ("model_0_label", "model_1_label"),
    "id": ("text_id",),
    "votes": ("label_distribution",),
}


@dataclass
class _Incoming:
    inputs: Inputs
    label: str
    prediction: str | None
    writer: str
    machine_made: bool
    source_id: str | None
    quota: str | None
    retracted: bool
    ballots: dict[str, Ballot]
    notes: dict[str, str | None]


def add_examples(
    bench: Bench, rows: Sequence[LocatedRow], *, machine: bool = False, made_by: str | None = None
) -> dict[str, Any]:
    """All rows or none. A row that was added before is skipped, so a file can be given twice."""
    incoming = []
    for place, row in rows:
        with at(place):
            incoming.append(_incoming(bench.task, row, machine, made_by))
    with bench.database.reading() as connection:
        round = active_round(connection)
        stored = sql.select(examples).join(people, people.c.id == examples.c.writer)
        known = {
            (row.source_id, row.digest, row.label)
            for row in connection.execute(stored.where(people.c.role.in_(("imported", "machine"))))
        }
    new = [one for one in incoming if (one.source_id, digest(one.inputs), one.label) not in known]
    if new and (model := bench.model_of(round)):
        if any(one.prediction is not None for one in new):
            notice(
                f"Round {round.number} has a model, so its predictions replace the ones in the "
                "file."
            )
        for one, answer in zip(new, model.predict([one.inputs for one in new]), strict=True):
            one.prediction = answer
    statuses = _store(bench, round.number, new) if new else Counter()
    return {
        "round": round.number,
        "added": len(new),
        "skipped": len(incoming) - len(new),
        "statuses": dict(sorted(statuses.items())),
    }


def add_contexts(bench: Bench, rows: Sequence[LocatedRow]) -> dict[str, int]:
    fields = bench.task.context_inputs
    if not fields:
        raise OptionError(
            'No input of the task is a context. Mark one with "context = true" in the task file.'
        )
    found = {}
    for place, row in rows:
        with at(place):
            inputs = checked_inputs(fields, inputs_in(row, fields))
            found[digest(inputs)] = inputs
    with bench.database.writing() as connection:
        number = active_round(connection, hold=True).number
        for inputs in connection.scalars(sql.select(contexts.c.inputs).filter_by(round=number)):
            found.pop(digest(inputs), None)
        if found:
            new = [{"round": number, "inputs": inputs} for inputs in found.values()]
            connection.execute(contexts.insert(), new)
    return {"round": number, "added": len(found), "skipped": len(rows) - len(found)}


def _store(bench: Bench, number: int, new: Sequence[_Incoming]) -> Counter[str]:
    with bench.database.writing() as connection:
        if active_round(connection, hold=True).number != number:
            raise ConflictError(
                "A new round opened during the import, so nothing was stored. Try again."
            )
        names = {one.writer for one in new if not one.machine_made}
        humans = sources(connection, "imported", names.union(*(one.ballots for one in new)))
        machines = sources(connection, "machine", {one.writer for one in new if one.machine_made})
        rows = []
        for one in new:
            row = new_example(
                bench.task, one.inputs, one.label, one.prediction, machine_made=one.machine_made
            )
            row |= standing_after(bench.task, one.label, row["place"], list(one.ballots.values()))
            if one.retracted:
                flagged = any(ballot.vote == "flagged" for ballot in one.ballots.values())
                row |= {"status": "retracted", "gold": None, "place": None, "needs_review": flagged}
            writer = (machines if one.machine_made else humans)[one.writer]
            origin = {"writer": writer, "source_id": one.source_id, "quota": one.quota}
            rows.append(row | origin | {"round": number})
        insert = examples.insert().returning(examples.c.id, sort_by_parameter_order=True)
        cast = [
            {"example": id, "voter": humans[voter], "note": one.notes.get(voter)}
            | {"vote": ballot.vote, "label": ballot.label}
            for id, one in zip(connection.scalars(insert, rows).all(), new, strict=True)
            for voter, ballot in one.ballots.items()
        ]
        if cast:
            connection.execute(votes.insert().values(created=now()), cast)
        catch_up(connection, bench.task)
    return Counter(str(row["status"]) for row in rows)


def _incoming(task: Task, row: Mapping[str, Any], machine: bool, made_by: str | None) -> _Incoming:
    if "label_distribution" in row:
        row = _from_dynasent(task, row)
    inputs = checked_inputs(task.input, inputs_in(row, task.input))
    cast = [] if machine else _votes_in(row.get("votes"))
    label = row.get("label")
    named = Counter(task.label.checked(v["label"], inputs) for v in cast if "vote" not in v)
    if label is None and named:
        label = max(sorted(named), key=named.__getitem__)
    inputs, label = task.checked(inputs, label)
    machine = machine or row.get("machine_made") is True or bool(row.get("made_by"))
    writer = (made_by or row.get("made_by")) if machine else row.get("writer")
    if machine and not writer:
        raise InvalidError(
            "This example is machine-made, but does not say what made it. Name the program in the "
            "field 'made_by', or with --made-by."
        )
    prediction = row.get("prediction")
    one = _Incoming(
        inputs=inputs,
        label=label,
        prediction=None if prediction is None else task.label.predicted(prediction),
        writer="unknown" if writer is None else _name(writer, "writer"),
        machine_made=machine,
        source_id=None if row.get("id") is None else _name(row["id"], "id"),
        quota=_name(row["quota"], "quota") if row.get("quota") else None,
        retracted=row.get("status") == "retracted",
        ballots={},
        notes={},
    )
    for i, given in enumerate(cast, 1):
        voter = _name(f"unnamed {i}" if given.get("voter") is None else given["voter"], "voter")
        if voter in one.ballots or (voter == one.writer and not machine):
            raise InvalidError(f"{voter!r} voted twice, or on their own example. Remove that vote.")
        one.ballots[voter] = _ballot(task, given, inputs, label)
        one.notes[voter] = checked_text(given["note"], "note", 2000) if given.get("note") else None
    return one


def _from_dynasent(task: Task, row: Mapping[str, Any]) -> dict[str, Any]:
    """Its `gold_label` is not read: the label follows from the votes."""
    ours = {name: row[key] for name, keys in _DYNASENT_KEYS.items() for key in keys if key in row}
    if "sentence" in row and len(task.input) == 1:
        ours[task.input[0].name] = row["sentence"]
    return ours | dict(row)


def _votes_in(given: object) -> list[dict[str, Any]]:
    """A list of votes or of labels, or a mapping from each label to those who chose it."""
    if isinstance(given, str):
        try:
            given = json.loads(given)
        except (ValueError, RecursionError):
            raise InvalidError(
                f"The field 'votes' is {shortened(given)!r}. Give a JSON list."
            ) from None
    if isinstance(given, dict) and all(isinstance(voters, list) for voters in given.values()):
        return [{"voter": v, "label": label} for label, voters in given.items() for v in voters]
    if not isinstance(given, list | None):
        raise InvalidError(
            "The field 'votes' must be a list, or map each label to a list of voters."
        )
    return [{"label": None} | v if isinstance(v, dict) else {"label": v} for v in given or []]


def _ballot(task: Task, given: Mapping[str, Any], inputs: Inputs, label: str) -> Ballot:
    if "vote" not in given:
        named = task.label.checked(given["label"], inputs)
        return Ballot("correct") if named == label else Ballot("incorrect", named)
    if given["vote"] not in get_args(Kind):
        shown = shortened(repr(given["vote"]))
        raise InvalidError(
            f"One of the votes is {shown}. A vote must be correct, incorrect or flagged."
        )
    if given["vote"] == "correct" or given["label"] is None:
        return Ballot(given["vote"])
    other = task.label.checked(given["label"], inputs)
    return Ballot(given["vote"], None if other == label else other)


def _name(value: object, what: str) -> str:
    return checked_text(class_name(value), what, 200)
