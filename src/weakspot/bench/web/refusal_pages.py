"""Turn an error into a reply. A page gives back what the person had typed."""

from http import HTTPStatus

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from weakspot.bench.refusals import RefusalError, StoreError
from weakspot.bench.web.access import bench_of, is_api, refused_form
from weakspot.bench.web.views import page
from weakspot.bench.web.write_pages import is_draft, writing_page
from weakspot.errors import WeakspotError
from weakspot.progress import notice
from weakspot.wording import printable

HANDLED = (WeakspotError, HTTPException, RequestValidationError, ClientDisconnect)

_TITLES = {
    401: "Invitation needed",
    409: "Not possible now",
    413: "That is too long",
    422: "That cannot be used",
}


async def refusal(request: Request, error: Exception) -> Response:
    status, text = _explained(error, on_page=not is_api(request))
    text = printable(text).encode(errors="backslashreplace").decode()
    response: Response
    if is_api(request):
        response = JSONResponse({"detail": text}, status)
    else:
        form = await refused_form(request)
        response = await run_in_threadpool(_page, request, status, text, form)
    response.headers.update(getattr(error, "headers", None) or {})
    return response


def _explained(error: Exception, on_page: bool) -> tuple[int, str]:
    if isinstance(error, RefusalError):
        return error.status, error.on_page if on_page else str(error)
    if isinstance(error, StoreError):
        notice(f"Error: {error}")
        return 503, "The database is not available just now. Try again shortly."
    if isinstance(error, HTTPException):
        return error.status_code, f"{error.detail}. Check the address and the method."
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return 422, f"Check {first['loc'][-1]!r} in the address: {first['msg']}."
    if isinstance(error, ClientDisconnect):
        return 400, "The request was cut short. Send it again."
    return 409, str(error)


def _page(request: Request, status: int, text: str, form: dict[str, str]) -> Response:
    person = getattr(request.state, "person", None)
    if person and is_draft(form) and status != HTTPStatus.SERVICE_UNAVAILABLE:
        return writing_page(request, bench_of(request), person, form, status=status, problem=text)
    title = _TITLES.get(status, HTTPStatus(status).phrase.capitalize())
    return page(
        request, "message", status, title=title, text=text, form=form, is_draft=is_draft(form)
    )
