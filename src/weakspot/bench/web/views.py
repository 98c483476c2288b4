"""Turn templates into responses. They share the reports' blocks and style."""

import secrets
from functools import cache
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader

from weakspot.bench.plain_words import plain_number, quota_prompt, title_of
from weakspot.bench.web.access import bench_of
from weakspot.report.html import _environment as report_environment
from weakspot.wording import printable, shortened


def page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    common = {
        "task": bench_of(request).task,
        "person": getattr(request.state, "person", None),
        "csrf": getattr(request.state, "csrf", ""),
        "path": request.scope["path"],
        "linked": False,
        "problem": None,
        "status": status,
        # By it, a form that is sent twice is known.
        "key": secrets.token_hex(16),
        # A page that follows a form ignores taps at first, as a double tap may outlast the load.
        "paused": request.method == "POST",
    }
    content = _environment().get_template(f"bench-{template}.html").render(common | values)
    return HTMLResponse(content, status)


def go_to(path: str) -> RedirectResponse:
    """After a form, so that reloading the page does not send it again."""
    return RedirectResponse(path, 303)


@cache
def style_sheet() -> str:
    environment = _environment()
    names = [*report_environment().list_templates(extensions=["css"]), "bench.css"]
    return "\n".join(environment.get_template(name).render() for name in names)


@cache
def _environment() -> Environment:
    loaders = [PackageLoader("weakspot.bench.web"), PackageLoader("weakspot.report")]
    # Reports spell out line breaks. Here people must see, and get back, their text as written.
    environment = report_environment().overlay(loader=ChoiceLoader(loaders), finalize=None)
    environment.filters = environment.filters | {
        "shortened": shortened,
        "shown": _shown,
        "title_of": title_of,
        "prompt": lambda quota: quota_prompt(quota.name, quota.prompt),
    }
    return environment


def _shown(value: object) -> str:
    """Line breaks stay. Characters that hide or reorder text are spelled out."""
    if value is None or isinstance(value, bool):
        return {None: "not given", True: "yes", False: "no"}[value]
    if isinstance(value, float):
        return plain_number(value)
    return "\n".join(map(printable, str(value).replace("\r\n", "\n").expandtabs().split("\n")))
