"""The owner's actions, which the API and the pages share."""

import json
import threading
from collections.abc import Sequence
from typing import Any, Literal

from fastapi import Request, Response

from weakspot.bench import leaderboard, people, rounds
from weakspot.bench.folder import Bench, find_round, latest_round
from weakspot.bench.frozen import frozen_file
from weakspot.bench.people import Person
from weakspot.bench.refusals import ConflictError, ForbiddenError
from weakspot.bench.web.access import derived_secret, public_address
from weakspot.bench.web.messages import Invitation
from weakspot.errors import ModelError

Split = Literal["train", "test", "unused"]

_model_work = threading.Lock()
"""Training and evaluating take turns, so a request sent twice finds its work done."""


def close(request: Request, bench: Bench, number: int, *, repeatable: bool) -> dict[str, Any]:
    with _model_work:
        if repeatable and (closed := rounds.closing_of(bench, number)):
            return closed
        closed = rounds.close_and_open(bench, number)
        _keep_problems(request, [closed["problem"], *closed["unscored"]])
        return closed


def open_next(request: Request, bench: Bench, retrain: bool, *, repeatable: bool) -> int:
    with _model_work:
        with bench.database.reading() as connection:
            round = latest_round(connection)
        if round.closed or not repeatable:
            round = rounds.open_next(bench, retrain=retrain)
            _keep_problems(request, leaderboard.keep_filled(bench))
        return int(round.number)


def evaluate(request: Request, bench: Bench) -> list[str]:
    """Which code is run is decided on the command line, never by a request."""
    with _model_work:
        try:
            failures = leaderboard.evaluate(bench)
        except ModelError as error:
            _keep_problems(request, [str(error)])
            raise
        _keep_problems(request, failures)
        return failures


def invite(
    request: Request, bench: Bench, owner: Person, asked: Invitation, key: str | None
) -> dict[str, str]:
    """With a key, the same request gives the same link again, though no link is stored."""
    _refuse_self(owner, asked.name)
    token = _token_for(request, asked.name, key) if key else None
    token = people.invite(bench, asked.name, asked.role, renew=asked.renew, token=token)
    return _invitation(request, asked.name, token)


def invitation_made(request: Request, bench: Bench, name: str, key: str) -> dict[str, str] | None:
    """The one that this owner made with this key, while it is valid."""
    token = _token_for(request, name, key)
    return _invitation(request, name, token) if people.person_with(bench, token) else None


def revoke(bench: Bench, owner: Person, name: str) -> None:
    _refuse_self(owner, name)
    people.revoke(bench, name)


def download(bench: Bench, person: Person, number: int, split: Split) -> Response:
    # Unused examples may repeat test examples.
    if split != "train" and not person.is_owner:
        raise ForbiddenError(
            f"Only an owner can download the {split} examples. Everyone can download the train "
            "split."
        )
    with bench.database.reading() as connection:
        round = find_round(connection, number)
    return Response(
        frozen_file(bench, round, f"{split}.jsonl"),
        media_type="application/x-ndjson",
        headers={"Content-Disposition": f'attachment; filename="round-{number}-{split}.jsonl"'},
    )


def _keep_problems(request: Request, problems: Sequence[str | None]) -> None:
    """Manage shows them until models are next trained or evaluated."""
    request.app.state.model_problem = " ".join(filter(None, problems))


def _token_for(request: Request, name: str, key: str) -> str:
    return derived_secret(request, json.dumps(["invitation", name.strip(), key]))[:48]


def _invitation(request: Request, name: str, token: str) -> dict[str, str]:
    return {"name": name, "token": token, "url": people.link(public_address(request), token)}


def _refuse_self(owner: Person, name: str) -> None:
    if name.strip() == owner.name:
        raise ConflictError(
            "That would lock you out. Ask another owner to do it, or use the command line."
        )
