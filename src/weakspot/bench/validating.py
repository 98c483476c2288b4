"""Validation: the line of examples, and casting and taking back votes."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from weakspot.bench.fields import checked_text
from weakspot.bench.folder import Bench, Row, active_round
from weakspot.bench.people import Person
from weakspot.bench.refusals import ConflictError, ForbiddenError, InvalidError
from weakspot.bench.standing import all_have_voted, place_in_line, standing_after
from weakspot.bench.store.database import now
from weakspot.bench.store.schema import LARGEST_ID, examples, people, votes
from weakspot.bench.tallies import counting
from weakspot.bench.votes import Ballot, Kind
from weakspot.bench.writing import change, find_example, unfrozen

_LONGEST_NOTE = 500
_IN_ROUND = examples.c.round == sql.bindparam("round")
_ME = sql.bindparam("me", type_=sql.Integer)
_NEXT_PLACE = sql.select(sql.func.min(examples.c.place)).where(
    _IN_ROUND, examples.c.place > sql.bindparam("place")
)
# Two ranges of the index, so that a prolific writer's own examples are never stepped through.
_CANDIDATES = [
    sql.select(examples)
    .where(
        _IN_ROUND,
        examples.c.place == sql.bindparam("place"),
        others,
        examples.c.id.not_in(sql.bindparam("skipped", expanding=True)),
        ~sql.exists().where(votes.c.example == examples.c.id, votes.c.voter == _ME),
    )
    .order_by(examples.c.writer, examples.c.id)
    .limit(1)
    for others in (examples.c.writer > _ME, examples.c.writer < _ME)
]


def next_to_validate(
    bench: Bench, voter: Person, skipped: Sequence[int] = ()
) -> dict[str, Any] | None:
    """It shows neither the writer nor the model's answer, which would sway the vote."""
    with bench.database.reading() as connection:
        round = active_round(connection).number
        values = {"round": round, "me": voter.id, "skipped": list(skipped), "place": -1}
        while (place := connection.scalar(_NEXT_PLACE, values)) is not None:
            values["place"] = place
            for candidates in _CANDIDATES:
                if example := connection.execute(candidates, values).first():
                    return shown(connection, example)
    return None


def to_validate_again(bench: Bench, voter: Person, id: int) -> dict[str, Any] | None:
    """This example, if it still waits for this person's vote."""
    with bench.database.reading() as connection:
        example = find_example(connection, id)
        is_open = example.status == "open" and example.round == active_round(connection).number
        has_voted = any(one.voter == voter.id for one in votes_on(connection, id))
        wanted = is_open and not has_voted and example.writer != voter.id
        return shown(connection, example) if wanted else None


def vote(
    bench: Bench,
    voter: Person,
    id: int,
    kind: Kind,
    label: object = None,
    note: str | None = None,
    *,
    repeatable: bool = False,
) -> dict[str, Any]:
    """A flag is taken even if the example was settled or retracted while it was being read.

    If `repeatable`, the same vote sent again is acknowledged, and not refused.
    """
    note = None if note is None else checked_text(note, "note", _LONGEST_NOTE)
    with bench.database.writing() as connection:
        example = _held(connection, id)
        if example.writer == voter.id:
            raise ForbiddenError("You cannot vote on your own example. Other people will check it.")
        other, earlier = other_label(bench, example, kind, label), votes_on(connection, id)
        if own := next((one for one in earlier if one.voter == voter.id), None):
            if repeatable and (own.vote, own.label, own.note) == (kind, other, note):
                return {"id": id, "status": example.status, "votes": len(earlier)}
            raise ConflictError(f"You have already voted on example {id}. Go on to the next one.")
        is_open = example.status == "open"
        if not is_open and kind != "flagged":
            state = "retracted" if example.status == "retracted" else "already settled"
            raise ConflictError(f"Example {id} is {state}. Go on to the next one.")
        cast = {"example": id, "voter": voter.id, "vote": kind, "label": other, "note": note}
        cast |= {"by_owner": voter.is_owner and is_open, "created": now()}
        with counting(connection, bench.task, example._mapping):
            connection.execute(votes.insert(), cast)
            standing = _standing(connection, bench, example) if is_open else {"needs_review": True}
            change(connection, id, **standing)
    return {"id": id, "status": standing.get("status", example.status), "votes": len(earlier) + 1}


def take_back(bench: Bench, voter: Person, id: int) -> dict[str, Any]:
    """Remove this person's vote. If they have none, nothing changes."""
    with bench.database.writing() as connection:
        example, cast = _held(connection, id), votes_on(connection, id)
        own = next((one for one in cast if one.voter == voter.id), None)
        if own is None:
            return {"id": id, "status": example.status, "votes": len(cast)}
        if not _can_take_back(example.status, example.reviewer, own.by_owner):
            raise ConflictError(
                f"Example {id} is no longer open for voting, so your vote cannot be taken back."
            )
        with counting(connection, bench.task, example._mapping):
            connection.execute(votes.delete().filter_by(example=id, voter=voter.id))
            change(connection, id, **(standing := _standing(connection, bench, example)))
    return {"id": id, "status": standing["status"], "votes": len(cast) - 1}


def own_vote(bench: Bench, voter: Person, id: int) -> dict[str, Any] | None:
    query = sql.select(votes, examples.c.status, examples.c.reviewer).join(examples)
    mine = query.where(votes.c.example == min(max(id, 0), LARGEST_ID), votes.c.voter == voter.id)
    with bench.database.reading() as connection:
        own = connection.execute(mine).first()
    if own is None:
        return None
    can_take_back = _can_take_back(own.status, own.reviewer, own.by_owner)
    return {"id": id, "vote": own.vote, "label": own.label, "can_take_back": can_take_back}


def is_other_label(bench: Bench, id: int, label: object) -> bool:
    """Whether a label is given that is not the writer's."""
    if label is None:
        return False
    with bench.database.reading() as connection:
        example = find_example(connection, id)
    return bool(bench.task.label.checked(label, example.inputs) != example.label)


def other_label(bench: Bench, example: Row, kind: Kind, label: object) -> str | None:
    if label is None:
        return None
    other = bench.task.label.checked(label, example.inputs)
    if kind == "correct" or other == example.label:
        raise InvalidError(
            "A label can be given only with the vote 'incorrect' or 'flagged', and it must differ "
            "from the writer's. Leave it out.",
            on_page="The label that you gave is the same as the writer's. Give another, or leave "
            "it out.",
        )
    return other


def votes_on(connection: Connection, id: int) -> Sequence[Row]:
    query = sql.select(votes, people.c.name).join(people).where(votes.c.example == id)
    return connection.execute(query.order_by(votes.c.created, votes.c.voter)).all()


def shown(connection: Connection, example: Row) -> dict[str, Any]:
    return {
        "id": example.id,
        "inputs": example.inputs,
        "label": example.label,
        "machine_made": _is_machine_made(connection, example),
    }


def _held(connection: Connection, id: int) -> Row:
    """Under the round's lock, so that racing votes are counted one after another."""
    round = active_round(connection, hold=True)
    return unfrozen(find_example(connection, id), round)


def _can_take_back(status: str, reviewer: int | None, by_owner: bool) -> bool:
    """An owner's vote settles an example at once, so it can be taken back afterwards."""
    return status == "open" or (by_owner and reviewer is None and status != "retracted")


def _standing(connection: Connection, bench: Bench, example: Row) -> dict[str, Any]:
    ballots = [Ballot(v.vote, v.label, v.by_owner) for v in votes_on(connection, example.id)]
    first = place_in_line(example.fooled, machine_made=_is_machine_made(connection, example))
    standing = standing_after(bench.task, example.label, first, ballots)
    if standing["status"] == "open" and all_have_voted(connection, example.id):
        standing["needs_review"] = True
    return standing


def _is_machine_made(connection: Connection, example: Row) -> bool:
    role = connection.scalar(sql.select(people.c.role).where(people.c.id == example.writer))
    return bool(role == "machine")
