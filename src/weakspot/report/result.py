"""What all results share."""

import json
import os
import re
from typing import Any, Literal

from pydantic import JsonValue

from weakspot.io.invocation import is_saved_result, refuse_input
from weakspot.io.origin import Origin
from weakspot.io.writing import check_destination, write_all
from weakspot.options.values import Path
from weakspot.records.base import Record
from weakspot.report.document import Document
from weakspot.report.markdown import markdown
from weakspot.report.rules import with_rules_of

_FORMAT_BY_ENDING = {
    ".html": "html",
    ".htm": "html",
    ".card.md": "card",
    ".md": "markdown",
    ".json": "json",
}


def format_of(path: Path) -> str:
    """The form that a file's name asks for. Refuses a path that cannot be written."""
    return _FORMAT_BY_ENDING[check_destination(path, _FORMAT_BY_ENDING)]


class Run(Record):
    """What is needed to repeat a run and to recognise its data."""

    data: str
    rows: int
    fingerprint: str
    options: dict[str, JsonValue]
    versions: dict[str, str]
    origin: Origin = Origin()


class Result(Record):
    format: Literal[1] = 1
    kind: str
    notes: tuple[str, ...]
    """Everything that was inferred, skipped or dropped. Warnings start with "Warning:"."""
    run: Run

    def model_post_init(self, _context: Any, /) -> None:
        fields, origin = with_rules_of(self.run.origin, vars(self))
        vars(self).update(fields, run=self.run.model_copy(update={"origin": origin}))

    def to_dict(self) -> dict[str, Any]:
        """The result as plain dictionaries and lists, exactly as a saved JSON file holds it.

        >>> import weakspot
        >>> table = {"site": ["a", "b"] * 100, "wrong": [1, 0, 0, 0] * 50}
        >>> weakspot.audit(table, loss="wrong").to_dict()["findings"][0]["rule"]
        "site = 'a'"
        """
        return self.model_dump(mode="json")

    def save(self, path: Path) -> None:
        """Save the report in the form that the name ends in: .html, .md, .card.md or .json.

        The file is written whole or not at all. `weakspot.load` reads the JSON form back.

        >>> import weakspot
        >>> table = {"site": ["a", "b"] * 100, "wrong": [1, 0, 0, 0] * 50}
        >>> weakspot.audit(table, loss="wrong").save("audit.json")
        >>> weakspot.load("audit.json").overall.value
        0.25
        """
        content = self._as(form := format_of(path))
        if form == "json" and not is_saved_result(os.path.expanduser(path)):
            # A result knows its inputs only by their names.
            name = re.escape(json.dumps(os.path.basename(path))[1:])
            refuse_input(path, [path] if re.search(rf'["/\\]{name}', content) else [])
        write_all({path: content})

    def _document(self) -> Document:
        raise NotImplementedError

    def _model_card(self) -> Document:
        """A verb without a card of its own gives its whole report."""
        return self._document()

    def _as(self, form: str) -> str:
        """`form` is one that `format_of` gives."""
        if form == "json":
            return json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n"
        if form == "html":
            from weakspot.report.html import page

            return page(self._document())
        return markdown(self._model_card() if form == "card" else self._document())

    def __str__(self) -> str:
        from weakspot.report.terminal import plain_text

        return plain_text(self._document())

    def _repr_html_(self) -> str:
        from weakspot.report.html import framed

        return framed(self._document())

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))
