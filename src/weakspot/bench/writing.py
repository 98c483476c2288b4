"""Writing examples: contexts, submission and retraction."""

import random
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from weakspot.bench.fields import Inputs
from weakspot.bench.folder import Bench, Row, active_round
from weakspot.bench.own_examples import find_own, own_example, told
from weakspot.bench.people import Person
from weakspot.bench.quotas import check_choice
from weakspot.bench.refusals import ConflictError, InvalidError, NotFoundError
from weakspot.bench.splits import digest
from weakspot.bench.standing import place_in_line, votes_at
from weakspot.bench.store.database import now
from weakspot.bench.store.schema import LARGEST_ID, contexts, examples
from weakspot.bench.tallies import counting
from weakspot.bench.task import Task
from weakspot.errors import ModelError
from weakspot.progress import notice

_BY_ID = sql.select(examples).where(examples.c.id == sql.bindparam("id"))


def new_example(
    task: Task, inputs: Inputs, label: str, prediction: str | None, *, machine_made: bool = False
) -> dict[str, Any]:
    fooled = None if prediction is None else task.label.is_wrong(label, prediction)
    return {
        "inputs": inputs,
        "digest": digest(inputs),
        "label": label,
        "prediction": prediction,
        "fooled": fooled,
        "status": "open",
        "place": place_in_line(fooled, machine_made=machine_made),
        "needs_review": False,
        "created": now(),
    }


def submit(
    bench: Bench,
    writer: Person,
    given: Mapping[str, object],
    label: object,
    *,
    context_id: int | None = None,
    quota: str | None = None,
    key: str | None = None,
) -> dict[str, Any]:
    """Store an attempt with the model's answer, or without it if the model fails.

    If the writer has sent `key` before, the example that it stored is given instead.
    """
    with bench.database.reading() as connection:
        if stored := _sent_before(connection, bench.task, writer, key, given, label):
            return stored
        round = active_round(connection)
        whole = _with_context(connection, bench.task, given, context_id)
        inputs, answer = bench.task.checked(whole, label)
        if quota is not None:
            check_choice(connection, bench.task, round.number, quota, inputs, answer)
    example = new_example(bench.task, inputs, answer, _ask(bench, round, inputs))
    example |= {"round": round.number, "writer": writer.id, "quota": quota, "request_key": key}
    with bench.database.writing() as connection:
        held = active_round(connection, hold=True)
        if stored := _sent_before(connection, bench.task, writer, key, given, label):
            return stored
        if (held.number, held.model) != (round.number, round.model):
            raise ConflictError("A new round opened just now. Send your example again.")
        with counting(connection, bench.task, example):
            id = connection.execute(examples.insert().returning(examples.c.id), example).one().id
        return told(find_own(connection, writer, id))


def ask_again(bench: Bench, writer: Person, id: int) -> dict[str, Any]:
    """An answer that the model has given is never replaced."""
    with bench.database.reading() as connection:
        round = active_round(connection)
        example = unfrozen(find_own(connection, writer, id), round)
    if (
        example.prediction is None
        and (prediction := _ask(bench, round, example.inputs)) is not None
    ):
        fooled = bench.task.label.is_wrong(example.label, prediction)
        with bench.database.writing() as connection:
            example = _held_own(connection, writer, id)
            if example.prediction is None:
                place = example.place and place_in_line(fooled, votes_at(example.place))
                with counting(connection, bench.task, example._mapping):
                    change(connection, id, prediction=prediction, fooled=fooled, place=place)
    return own_example(bench, writer, id)


def retract(bench: Bench, writer: Person, id: int, *, confirmed: bool = True) -> dict[str, Any]:
    """It stays stored as an attempt, but joins no split and no longer counts as fooling.

    Unless `confirmed`, one that others have settled or flagged is left as it is. A flag stays in
    review either way.
    """
    with bench.database.writing() as connection:
        example = _held_own(connection, writer, id)
        if example.outcome == "waiting" or (confirmed and example.outcome != "retracted"):
            left = {"gold": None, "place": None, "needs_review": example.outcome == "flagged"}
            with counting(connection, bench.task, example._mapping):
                change(connection, id, status="retracted", **left)
        return told(find_own(connection, writer, id))


def next_context(
    bench: Bench, id: int | None = None, pick: str | None = None, *, other_than: int | None = None
) -> Row | None:
    """The context with this id if it is still in use, and else a random one, seeded by `pick`."""
    with bench.database.reading() as connection:
        pool = _context_pool(connection, bench.task)
        if pool is None:
            return None
        first = connection.scalar(sql.select(sql.func.min(contexts.c.id)).where(pool)) or 0
        last = connection.scalar(sql.select(sql.func.max(contexts.c.id)).where(pool)) or 0
        if id is None or not first <= id <= last:
            id = random.Random(pick).randint(first, last)
        query = sql.select(contexts).where(pool).order_by(contexts.c.id).limit(1)
        others = query.where(contexts.c.id != (other_than or 0))
        return (
            connection.execute(others.where(contexts.c.id >= id)).first()
            or connection.execute(others).first()
            or connection.execute(query).one()
        )


def find_example(connection: Connection, id: int) -> Row:
    example = connection.execute(_BY_ID, {"id": id}).first() if 0 < id <= LARGEST_ID else None
    if example is None:
        raise NotFoundError(f"There is no example {id}. Check the number.")
    return example


def unfrozen(example: Row, open_round: Row) -> Row:
    if example.round != open_round.number:
        raise ConflictError(
            f"Example {example.id} is frozen and cannot be changed, because round {example.round} "
            "is closed."
        )
    return example


def change(connection: Connection, id: int, **values: object) -> None:
    connection.execute(examples.update().where(examples.c.id == id), values)


def _held_own(connection: Connection, writer: Person, id: int) -> Row:
    round = active_round(connection, hold=True)
    return unfrozen(find_own(connection, writer, id), round)


def _sent_before(
    connection: Connection,
    task: Task,
    writer: Person,
    key: str | None,
    given: Mapping[str, object],
    label: object,
) -> dict[str, Any] | None:
    query = sql.select(examples.c.id).filter_by(request_key=key, writer=writer.id)
    if key is None or (id := connection.scalar(query)) is None:
        return None
    stored = find_own(connection, writer, id)
    if task.checked({**stored.inputs, **given}, label) != (stored.inputs, stored.label):
        raise InvalidError(
            f"That idempotency key was already used for example {id}, which differs from this "
            "one. Use another key."
        )
    return told(stored)


def _ask(bench: Bench, round: Row, inputs: Inputs) -> str | None:
    try:
        model = bench.model_of(round)
        return model.predict([inputs])[0] if model else None
    except ModelError as error:
        # The cause may name private paths and addresses, so only the owner's terminal shows it.
        notice(f"Warning: {error}")
        return None


def _context_pool(connection: Connection, task: Task) -> sql.ColumnElement[bool] | None:
    """A round without contexts of its own keeps those of the last round that had some."""
    if not task.context_inputs:
        return None
    latest = connection.scalar(sql.select(sql.func.max(contexts.c.round)))
    return None if latest is None else contexts.c.round == latest


def _with_context(
    connection: Connection, task: Task, given: Mapping[str, object], id: int | None
) -> Mapping[str, object]:
    pool = _context_pool(connection, task)
    if pool is None:
        if id is not None:
            raise InvalidError("This round has no contexts. Leave out the field 'context_id'.")
        return given
    context = None
    if id is not None and 0 < id <= LARGEST_ID:
        context = connection.scalar(sql.select(contexts.c.inputs).where(pool, contexts.c.id == id))
    if context is None:
        raise InvalidError(
            "The field 'context_id' must name one of this round's contexts. Get one from "
            "/api/contexts/next.",
            on_page="The contexts have changed. Check your example against the one now shown.",
        )
    for name, value in context.items():
        if given.get(name, value) != value:
            raise InvalidError(
                f"The field {name!r} differs from context {id}, which supplies it. Leave it out."
            )
    return {**given, **context}
