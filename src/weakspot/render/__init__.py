"""Every form of a result: terminal text, Markdown, a model card section, HTML and JSON.

A verb describes its result once, as a `Document`; each form then lays that document out.
"""

import importlib
import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from weakspot.errors import OptionError
from weakspot.render.document import Document
from weakspot.render.files import check_writable, write_all
from weakspot.results.base import Path, Result
from weakspot.wording import joined

if TYPE_CHECKING:
    from weakspot.results.audit import AuditReport


def document_of(result: Result) -> Document:
    verb = importlib.import_module(f"weakspot.render.verbs.{result.kind}")
    document: Document = verb.document(result)
    return document


def to_text(result: Result) -> str:
    from weakspot.render.terminal import plain_text

    return plain_text(document_of(result))


def to_json(result: Result) -> str:
    return json.dumps(result.to_dict(), indent=2, allow_nan=False) + "\n"


def to_markdown(result: Result) -> str:
    from weakspot.render.markdown import markdown

    return markdown(document_of(result))


def to_model_card(result: Result) -> str:
    """A verb without a card of its own gives its whole Markdown."""
    from weakspot.render.markdown import markdown

    verb = importlib.import_module(f"weakspot.render.verbs.{result.kind}")
    return markdown(getattr(verb, "model_card", verb.document)(result))


def to_claims(report: "AuditReport", data: object) -> str:
    from weakspot.render.claims import claims_from_audit
    from weakspot.tables.reader import read_table

    return claims_from_audit(report, read_table(data))


def to_html(result: Result) -> str:
    from weakspot.render.html import page

    return page(document_of(result))


def to_notebook(result: Result) -> str:
    from weakspot.render.html import framed

    return framed(document_of(result))


_BY_ENDING: dict[str, Callable[[Result], str]] = {
    ".html": to_html,
    ".htm": to_html,
    ".card.md": to_model_card,
    ".md": to_markdown,
    ".json": to_json,
}


def check_destination(path: Path) -> Callable[[Result], str]:
    """The form that the file's name asks for. Refuses a path that cannot be written."""
    for ending, form in _BY_ENDING.items():
        if str(path).lower().endswith(ending):
            check_writable(path)
            return form
    raise OptionError(
        f"Cannot tell what to write to {str(path)!r}. End its name in {joined(_BY_ENDING, 'or')}."
    )


def save(result: Result, paths: Sequence[Path]) -> None:
    write_all({path: check_destination(path)(result) for path in paths})
