"""One HTML file that needs nothing else and runs no script."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from weakspot.report.document import Document, Line, parts_of, visible
from weakspot.wording import printable

_LONG_WORD = re.compile(r"\S{16}")


def page(document: Document) -> str:
    return _rendered(document, linked=True)


def framed(document: Document) -> str:
    """For a notebook, in a frame that keeps the two style sheets apart."""
    frame = Markup(
        '<iframe sandbox title="{}" style="width:100%;height:42rem;border:0;resize:vertical" '
        'srcdoc="{}"></iframe>'
    )
    # In a frame without an address of its own, a link to a card would load the notebook's page.
    return str(frame.format(document.title, _rendered(document, linked=False)))


def _rendered(document: Document, *, linked: bool) -> str:
    sections = [one for one in document.sections if visible(one.blocks, "html")]
    template = _environment().get_template("page.html")
    return template.render(document=document, sections=sections, linked=linked)


def _has_long_word(line: Line) -> bool:
    """Only such cells may break inside a word: if all could, tables would split short ones too."""
    return any(_LONG_WORD.search(getattr(part, "text", str(part))) for part in parts_of(line))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("weakspot.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(
        visible=lambda blocks: visible(blocks, "html"),
        parts=parts_of,
        kind=lambda block: type(block).__name__,
    )
    environment.tests["long_worded"] = _has_long_word
    environment.globals["style_sheets"] = environment.list_templates(extensions=["css"])
    return environment
