"""The application and its server."""

import ipaddress
import re
import socket
from collections.abc import Callable

import uvicorn
from fastapi import APIRouter, FastAPI, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from weakspot.bench.folder import Bench, latest_round
from weakspot.bench.store.database import put_setting
from weakspot.bench.web import api, owner_pages, pages, write_pages
from weakspot.bench.web.access import RateLimit
from weakspot.bench.web.refusal_pages import HANDLED, refusal
from weakspot.bench.web.views import style_sheet
from weakspot.errors import OptionError
from weakspot.progress import notice

_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; "
        b"frame-ancestors 'none'; base-uri 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"private, no-cache"),
]


_public = APIRouter()
ROUTERS = (_public, api.router, write_pages.router, pages.router, owner_pages.router)


@_public.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@_public.get("/style.css")
async def style() -> Response:
    return Response(style_sheet(), media_type="text/css")


def create_app(bench: Bench, url: str | None = None) -> FastAPI:
    """`url` is the address in invitation links. Without it, that of the request is used."""
    # FastAPI's own documentation pages load scripts from elsewhere.
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.bench = bench
    app.state.address = url
    app.state.model_problem = ""
    app.state.rate_limit = RateLimit(bench.task.limits.requests_per_minute)
    for router in ROUTERS:
        app.include_router(router)
    for kind in HANDLED:
        app.add_exception_handler(kind, refusal)
    app.add_middleware(_WithHeaders)
    return app


def serve(
    bench: Bench,
    announce: Callable[[str], None],
    host: str = "127.0.0.1",
    port: int = 8000,
    url: str | None = None,
) -> None:
    """`announce` gets the address once connections to it are accepted."""
    if url is not None and not re.fullmatch(r"https?://[^/?#\s]+/?", url):
        raise OptionError(f"--url is {url!r}. Write it as https://HOST, without a path.")
    if bench.task.limits.request_bytes < bench.task.longest_request:
        notice(
            'Warning: a text within the task\'s "max_length" could be refused as too large. '
            f'Raise "request_bytes" in the task file to {bench.task.longest_request}.'
        )
    with bench.database.reading() as connection:
        round = latest_round(connection)
    if not round.closed:
        bench.model_of(round)
    with _listen(host, port) as listener:
        bound, port = listener.getsockname()[:2]
        reach = ipaddress.ip_address(bound)
        if not reach.is_loopback:
            notice(
                "Warning: people's access tokens will cross the network unencrypted. Put an HTTPS "
                "proxy in front of this server."
            )
        name = socket.gethostname() if reach.is_unspecified else host
        address = f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"
        with bench.database.writing() as connection:
            put_setting(connection, "address", url or address)
        # An access log would hold the tokens in invitation links.
        config = uvicorn.Config(
            create_app(bench, url),
            access_log=False,
            log_level="warning",
            timeout_graceful_shutdown=10,
        )
        announce(address)
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise OptionError(f"--port is {port}. Choose 1 to 65535, or 0 for any free port.")
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, backlog=1024)
    except (OSError, UnicodeError) as error:
        raise OptionError(
            f"Cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}. "
            "Choose another --port or --host."
        ) from error
    # asyncio turns off the 40 ms delay of small packets only if the socket names its protocol.
    return socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, listener.detach())


class _WithHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        await self._app(scope, receive, with_headers)
