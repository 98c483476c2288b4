"""The summary that a command prints."""

import io
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from weakspot.report.document import (
    Badge,
    Block,
    Bullets,
    Card,
    Code,
    Document,
    Figures,
    Grid,
    Line,
    Paragraph,
    Remark,
    Strong,
    parts_of,
    visible,
)
from weakspot.wording import printable

_WIDTH = 80
_WIDEST = 110
_TONES = {"bad": "red", "warning": "yellow", "good": "green", "neutral": "default"}
_STYLES = {"plain": "", "quiet": "dim", "warning": "yellow"}


def print_summary(document: Document) -> None:
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else _WIDTH
    console = Console(width=min(columns, _WIDEST))
    if console.is_terminal and not console.no_color:
        console.print(Group(*_document(document)))
    else:
        sys.stdout.write(plain_text(document, console.width) + "\n")


def plain_text(document: Document, width: int = _WIDTH) -> str:
    buffer = io.StringIO()
    console = Console(file=buffer, width=width, color_system=None, force_jupyter=False)
    console.print(Group(*_document(document)))
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def _document(document: Document) -> Iterator[RenderableType]:
    yield Text.assemble(
        (printable(document.headline), f"bold {_TONES[document.tone]}"),
        (printable(f"  ({document.subject})"), "dim"),
    )
    yield from _blocks(document.lead)
    for section in document.sections:
        if blocks := visible(section.blocks, "terminal"):
            yield Text()
            if not isinstance(blocks[0], Card):
                yield Text(printable(section.title), "bold")
            yield from _blocks(blocks)


def _blocks(blocks: Sequence[Block]) -> Iterator[RenderableType]:
    previous, shown = None, visible(blocks, "terminal")
    has_many_labels = sum(map(_is_labelled, shown)) > 1
    for block in shown:
        if isinstance(previous, Card) or (has_many_labels and _is_labelled(block)):
            yield Text()
        previous = block
        match block:
            case Paragraph(line, style):
                yield _text(line, _STYLES[style])
            case Bullets(items):
                yield from (_hanging("- ", _text(item)) for item in items)
            case Figures(facts):
                for fact in facts:
                    remark = f"({fact.remark})" if fact.remark else ""
                    yield _text((f"{fact.name}:", fact.value, remark))
            case Grid():
                yield _grid(block)
            case Card(number, title, code, _, inner):
                heading = _text(Code(code) if code else title, "bold")
                yield _hanging(f"{number:>2}. ", Group(heading, *_blocks(inner)))


def _is_labelled(block: Block) -> bool:
    return isinstance(block, Paragraph) and any(
        isinstance(part, Strong) for part in parts_of(block.line)[:1]
    )


def _grid(grid: Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    columns = zip(grid.headers, *grid.rows, strict=False)
    is_crowded = sum(max(len(_text(cell)) for cell in one) + 2 for one in columns) > _WIDTH
    for position, header in enumerate(grid.headers):
        lines = [header]
        if is_crowded and position in grid.numeric:  # Or names would be cut in mid-word.
            width = max([8, *(len(_text(row[position])) for row in grid.rows)])
            lines = textwrap.wrap(header, width, break_long_words=False)
        justify = "right" if position in grid.numeric else "left"
        table.add_column(Text("\n").join(map(_text, lines)), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in grid.rows:
        table.add_row(*map(_text, row))
    return table


def _hanging(marker: str, content: RenderableType) -> Table:
    table = Table.grid()
    table.add_column(no_wrap=True, width=len(marker))
    table.add_column(overflow="fold")
    table.add_row(Text(marker), content)
    return table


def _style(part: Code | Badge | Remark | Strong) -> str:
    if isinstance(part, Badge):
        return _TONES[part.tone]
    return {Code: "cyan", Remark: "dim", Strong: "bold"}[type(part)]


def _text(line: Line, style: str = "") -> Text:
    pieces = [
        Text(printable(part)) if isinstance(part, str) else Text(printable(part.text), _style(part))
        for part in parts_of(line)
    ]
    return Text("", style, overflow="fold").join(pieces)
