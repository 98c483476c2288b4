"""Invitations. Only a token's hash is stored."""

import hashlib
import secrets
from collections.abc import Mapping
from dataclasses import dataclass

import sqlalchemy as sql
from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from weakspot.bench.fields import checked_text
from weakspot.bench.folder import Bench, Row, latest_round
from weakspot.bench.refusals import ConflictError, InvalidError, NotFoundError
from weakspot.bench.standing import follow_voters
from weakspot.bench.store.database import put_setting, setting
from weakspot.bench.store.schema import people
from weakspot.wording import listed, shortened, suggestion

ROLES = ("owner", "contributor")
_LONGEST_NAME = 100
_BY_TOKEN = sql.select(people).where(people.c.token_hash == sql.bindparam("hash"))


@dataclass(frozen=True)
class Person:
    id: int
    name: str
    role: str
    background: Mapping[str, str]

    @property
    def is_owner(self) -> bool:
        return self.role == "owner"


def invite(
    bench: Bench,
    name: str,
    role: str | None = None,
    *,
    renew: bool = False,
    token: str | None = None,
) -> str:
    """A new token. Someone invited again stays the same person, and so cannot vote twice.

    If `token` is given and is already theirs, nothing changes. One that has ended is refused.
    """
    name = checked_text(name, "name", _LONGEST_NAME).strip()
    if ":" in name:
        raise InvalidError(
            "A name cannot contain a colon, which is reserved for imported people and programs. "
            "Remove it."
        )
    if role not in (None, *ROLES):
        raise InvalidError(f"The role is {shortened(repr(role))}. Choose owner or contributor.")
    token = token or secrets.token_hex(24)
    remedy = f"{name!r} is already invited. Choose another name, or"
    taken = ConflictError(
        f"{remedy} renew that invitation (--renew).", on_page=f"{remedy} give them a new link."
    )
    try:
        with bench.database.writing() as connection:
            latest_round(connection, hold=True)
            known = connection.execute(sql.select(people).where(people.c.name == name)).first()
            if known is None:
                change: sql.Insert | sql.Update = people.insert().values(name=name, background={})
            elif known.token_hash == _hashed(token):
                return token
            elif known.token_hash and not renew:
                raise taken
            else:
                change = people.update().where(people.c.id == known.id)
            if setting(connection, f"ended {_hashed(token)}"):
                raise ConflictError(
                    "That idempotency key made a link that has since been revoked or replaced. "
                    "Use another key.",
                    on_page="That page is out of date: its link has been revoked or replaced. "
                    "Reload the Manage page.",
                )
            _end_link(connection, name)
            role = role or (known.role if known and renew else "contributor")
            connection.execute(change.values(role=role, token_hash=_hashed(token)))
            follow_voters(connection)
    except IntegrityError as error:
        raise taken from error
    return token


def link(address: str, token: str) -> str:
    return f"{address.rstrip('/')}/join?token={token}"


def revoke(bench: Bench, name: str) -> None:
    """Their examples and votes stay."""
    names = [person.name for person in invited(bench)]
    if name not in names:
        hint = suggestion(name, names, "names") if names else "Nobody has been invited yet."
        raise NotFoundError(f"{shortened(name)!r} is not invited. {hint}")
    with bench.database.writing() as connection:
        latest_round(connection, hold=True)
        _end_link(connection, name)
        follow_voters(connection)


def invited(bench: Bench) -> list[Row]:
    active = people.c.token_hash.is_not(None).label("active")
    query = sql.select(people.c.name, people.c.role, active).where(people.c.role.in_(ROLES))
    with bench.database.reading() as connection:
        return list(connection.execute(query.order_by(people.c.id)))


def person_with(bench: Bench, token: str) -> Person | None:
    with bench.database.reading() as connection:
        row = connection.execute(_BY_TOKEN, {"hash": _hashed(token)}).first()
    return None if row is None else Person(row.id, row.name, row.role, row.background)


def describe_self(bench: Bench, person: Person, answers: Mapping[str, str]) -> None:
    questions = bench.task.labelling.background
    for question, answer in answers.items():
        if question not in questions:
            raise InvalidError(f"The task does not ask {shortened(question)!r}. Leave it out.")
        if answer not in questions[question]:
            raise InvalidError(f"For {question!r}, choose from {listed(questions[question], 20)}.")
    with bench.database.writing() as connection:
        change = people.update().where(people.c.id == person.id)
        connection.execute(change.values(background=dict(answers)))


def sources(connection: Connection, role: str, names: set[str]) -> dict[str, int]:
    """The ids of imported writers and voters, or of machines, adding those that are new."""

    def known() -> dict[str, int]:
        rows = connection.execute(sql.select(people).where(people.c.role == role))
        return {row.name.partition(":")[2]: row.id for row in rows}

    if new := sorted(names - known().keys()):
        rows = [{"name": f"{role}:{name}", "role": role, "background": {}} for name in new]
        connection.execute(people.insert(), rows)
    return known()


def _end_link(connection: Connection, name: str) -> None:
    """Its hash is kept, so that sending an old request again cannot bring the link back."""
    if ended := connection.scalar(sql.select(people.c.token_hash).filter_by(name=name)):
        put_setting(connection, f"ended {ended}", True)
        connection.execute(people.update().filter_by(name=name).values(token_hash=None))


def _hashed(token: str) -> str:
    # A token has 192 random bits, so a fast hash without salt is enough.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
