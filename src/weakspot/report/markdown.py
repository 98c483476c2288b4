"""GitHub-flavoured Markdown, for a pull request or a model card."""

import re
from collections.abc import Iterable, Iterator, Sequence

from weakspot.report.document import (
    Badge,
    Block,
    Bullets,
    Card,
    Code,
    Document,
    Figures,
    Folded,
    Grid,
    Inline,
    Line,
    Paragraph,
    Remark,
    Strong,
    parts_of,
    visible,
)
from weakspot.wording import printable

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# Emphasis, links, mentions and autolinks. An underscore inside a word has no effect.
_ACTIVE = re.compile(r"[&<>\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LIST_MARKER = re.compile(r"^(\s*\d*)([-+=]|(?<=\d)[.)](?=\s|$))")


def markdown(document: Document) -> str:
    chunks = [
        f"## {escaped(document.title)}: {escaped(document.subject)}",
        f"**{escaped(document.headline)}**",
        *_blocks(document.lead),
    ]
    for section in document.sections:
        if blocks := list(_blocks(section.blocks)):
            chunks += [f"### {escaped(section.title)}", *blocks]
    return "\n\n".join(chunks) + "\n"


def escaped(text: str) -> str:
    return _ACTIVE.sub(lambda m: _ENTITIES.get(m.group(), "\\" + m.group()), printable(text))


def _blocks(blocks: Sequence[Block]) -> Iterator[str]:
    for block in visible(blocks, "markdown"):
        match block:
            case Paragraph(line, style):
                yield ("> " if style == "warning" else "") + _opening(line)
            case Bullets(items):
                yield "\n".join(f"- {_opening(item)}" for item in items)
            case Figures(facts):
                values = [(f.value, f"({f.remark})" if f.remark else "") for f in facts]
                yield _grid(Grid([fact.name for fact in facts], [values]))
            case Grid():
                yield _grid(block)
            case Folded(title, inner):
                summary = "".join(_ENTITIES.get(letter, letter) for letter in printable(title))
                yield from (f"<details><summary>{summary}</summary>", *_blocks(inner), "</details>")
            case Card(number, title, code, badges, inner):
                yield f"#### {number}. {escaped(title)}"
                if heading := [*([_code(code)] if code else []), *map(_line, badges)]:
                    yield " · ".join(heading)
                yield from _blocks(inner)


def _grid(grid: Grid) -> str:
    def row(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    rule = ("--:" if i in grid.numeric else "---" for i in range(len(grid.headers)))
    body = (row(_line(cell, in_table=True) for cell in cells) for cells in grid.rows)
    return "\n".join([row(map(escaped, grid.headers)), row(rule), *body])


def _opening(line: Line) -> str:
    return _LIST_MARKER.sub(r"\1\\\2", _line(line).lstrip())


def _line(line: Line, *, in_table: bool = False) -> str:
    return "".join(_inline(part, in_table) for part in parts_of(line))


def _inline(part: Inline, in_table: bool) -> str:
    match part:
        case Badge(text) | Strong(text):
            return f"**{escaped(text)}**"
        case Remark(text):
            return f"<br>{escaped(text)}"
        case Code(text):
            return _code(text.replace("|", "\\|") if in_table else text)
    return escaped(part)


def _code(text: str) -> str:
    text = printable(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if len(fence) > 1 else ""
    return f"{fence}{padding}{text}{padding}{fence}"
