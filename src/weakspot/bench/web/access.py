"""Who is asking, whether they may, and what they sent."""

import hmac
import math
import threading
import time
from collections import deque
from collections.abc import Hashable
from contextlib import suppress
from typing import Annotated, TypeAlias
from urllib.parse import parse_qsl

from fastapi import Depends, Header, Query, Request
from starlette.requests import ClientDisconnect

from weakspot.bench.fields import checked_text
from weakspot.bench.folder import Bench
from weakspot.bench.people import Person, person_with
from weakspot.bench.refusals import (
    ForbiddenError,
    InvalidError,
    TooFastError,
    TooLargeError,
    UnknownPersonError,
)
from weakspot.wording import counted

_MINUTE = 60.0
_LONGEST_KEY = 255
_MOST_TRACKED = 10_000
_GIVEN_BACK_BYTES = 2**21
"""So much of a refused form is read, to give its text back."""


class RateLimit:
    """At most so many requests in any minute, for each key."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._times: dict[Hashable, deque[float]] = {}
        self._lock = threading.Lock()

    def count(self, key: Hashable, moment: float) -> None:
        with self._lock:
            if len(self._times) > _MOST_TRACKED:
                self._times = {k: t for k, t in self._times.items() if t[-1] > moment - _MINUTE}
            times = self._times.setdefault(key, deque())
            while times and times[0] <= moment - _MINUTE:
                times.popleft()
            if len(times) >= self._per_minute:
                wait = math.ceil(times[0] + _MINUTE - moment)
                message = (
                    f"You have sent over {self._per_minute:,} requests in a minute. Try again in "
                    f"{counted(wait, 'second')}."
                )
                raise TooFastError(message, {"Retry-After": str(wait)})
            times.append(moment)


def bench_of(request: Request) -> Bench:
    bench: Bench = request.app.state.bench
    return bench


def is_api(request: Request) -> bool:
    return str(request.scope["path"]).startswith("/api/")


def cookie_name(bench: Bench) -> str:
    # Browsers share cookies among the ports of one host, and so among benchmarks.
    return f"weakspot_{bench.key}"


def identify(request: Request, token: str) -> Person:
    person = person_with(bench_of(request), token) if token else None
    stranger = request.client.host if request.client else ""
    request.app.state.rate_limit.count(person.id if person else stranger, time.monotonic())
    if person is None:
        if token:
            cause = "This invitation is unknown or was revoked. Ask the owner for a new one."
        elif is_api(request):
            cause = 'Send the token of your invitation in the header "Authorization: Bearer TOKEN".'
        else:
            cause = (
                "You need an invitation to this benchmark. Open the link that its owner sent you."
            )
        raise UnknownPersonError(cause, {"WWW-Authenticate": "Bearer"})
    request.state.person = person
    request.state.token = token
    request.state.csrf = derived_secret(request, "form")
    return person


def derived_secret(request: Request, purpose: str) -> str:
    """Always the same for this person and purpose, and unknown to anyone without their token."""
    return hmac.digest(request.state.token.encode(), purpose.encode(), "sha256").hex()


def public_address(request: Request) -> str:
    return str(request.app.state.address or request.base_url)


def _member(request: Request) -> Person:
    """The API never reads cookies, so another site cannot call it in someone's name."""
    if not is_api(request):
        return identify(request, request.cookies.get(cookie_name(bench_of(request)), ""))
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return identify(request, token.strip() if scheme.lower() == "bearer" else "")


Member: TypeAlias = Annotated[Person, Depends(_member)]


async def _owner(person: Member) -> Person:
    if not person.is_owner:
        raise ForbiddenError("Only an owner can do this. Ask an owner of the benchmark.")
    return person


Owner: TypeAlias = Annotated[Person, Depends(_owner)]


async def _read(request: Request, limit: int) -> bytes:
    """Stop once past the limit. A later call with a higher one goes on from there."""
    state = request.state
    if not hasattr(state, "chunks"):
        state.chunks, state.content = request.stream(), bytearray()
    while len(state.content) <= limit and (chunk := await anext(state.chunks, None)) is not None:
        state.content += chunk
    return bytes(state.content)


async def _body(request: Request, _person: Member) -> bytes:
    limit = bench_of(request).task.limits.request_bytes
    content = await _read(request, limit)
    if len(content) > limit:
        raise TooLargeError(f"The request is over {limit:,} bytes. Shorten it.")
    return content


Body: TypeAlias = Annotated[bytes, Depends(_body)]


def _fields(content: bytes, errors: str) -> dict[str, str]:
    pairs = parse_qsl(content.decode(errors=errors), keep_blank_values=True, errors=errors)
    return {name: value.replace("\r\n", "\n") for name, value in pairs}


async def _form(request: Request, content: Body) -> dict[str, str]:
    try:
        form = _fields(content, "strict")
    except ValueError as error:
        raise InvalidError("The form cannot be read. Send it from its page.") from error
    if not hmac.compare_digest(form.pop("csrf", "").encode(), request.state.csrf.encode()):
        raise ForbiddenError(
            "Nothing was saved, because the form is out of date or did not come from this site. "
            "Check it, and send it again from its page."
        )
    return form


async def refused_form(request: Request) -> dict[str, str]:
    """What can be read of it. It is unchecked, and fit only to be shown to its sender."""
    with suppress(ClientDisconnect):
        return _fields(await _read(request, _GIVEN_BACK_BYTES), "replace")
    return {}


Form: TypeAlias = Annotated[dict[str, str], Depends(_form)]


async def _bench(request: Request) -> Bench:
    return bench_of(request)


Served: TypeAlias = Annotated[Bench, Depends(_bench)]
PageNumber: TypeAlias = Annotated[int, Query(alias="page")]


async def _key(idempotency_key: Annotated[str | None, Header()] = None) -> str | None:
    if idempotency_key is None:
        return None
    return checked_text(idempotency_key, "Idempotency-Key", _LONGEST_KEY)


Key: TypeAlias = Annotated[str | None, Depends(_key)]
