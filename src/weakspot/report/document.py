"""What a report is made of, whatever its form. All strings are plain text, never markup."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from weakspot.report.plots import Plot

Tone: TypeAlias = Literal["bad", "warning", "good", "neutral"]
Form: TypeAlias = Literal["terminal", "markdown", "html"]
_CLOSING = re.compile(r"[.,;:?!)]+(\s|$)")


@dataclass(frozen=True)
class Badge:
    text: str
    tone: Tone = "neutral"


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Remark:
    """Quieter text, on a line of its own where there is room."""

    text: str


@dataclass(frozen=True)
class Strong:
    text: str


Inline: TypeAlias = str | Code | Badge | Remark | Strong
Line: TypeAlias = Inline | tuple[Inline, ...]
"""The parts of a tuple are joined by spaces, except before closing punctuation and after "("."""


@dataclass(frozen=True)
class Paragraph:
    line: Line
    style: Literal["plain", "quiet", "warning"] = "plain"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Line]


@dataclass(frozen=True)
class Fact:
    name: str
    value: str
    remark: str = ""


@dataclass(frozen=True)
class Figures:
    """A few headline numbers, side by side."""

    facts: Sequence[Fact]


@dataclass(frozen=True)
class Grid:
    headers: Sequence[str]
    rows: Sequence[Sequence[Line]]
    numeric: Sequence[int] = ()
    """The columns to align on the right."""


@dataclass(frozen=True)
class Plots:
    """Side by side where there is room. Only HTML shows plots; give their numbers in text too."""

    plots: Sequence[Plot]


@dataclass(frozen=True)
class Picture:
    jpeg: str
    """In base 64."""
    name: str
    caption: str = ""


@dataclass(frozen=True)
class Pictures:
    """Thumbnails in a row. Only HTML shows them."""

    pictures: Sequence[Picture]


@dataclass(frozen=True)
class Folded:
    """Closed until the reader opens it, and left out of the terminal."""

    title: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Only:
    """Blocks for some forms alone."""

    forms: Sequence[Form]
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Card:
    """One numbered item, such as a finding. The terminal heads it with `code` if there is any."""

    number: int
    title: str
    code: str | None
    badges: Sequence[Badge]
    blocks: Sequence["Block"]
    anchor: str = "card"
    """Tells apart two lists of cards in one page."""


Block: TypeAlias = Paragraph | Bullets | Figures | Grid | Plots | Pictures | Folded | Only | Card


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    subject: str
    """What was examined, such as the file's name."""
    headline: str
    """The answer in a few words."""
    tone: Tone
    lead: Sequence[Block]
    """The answer in a few sentences."""
    sections: Sequence[Section]


def in_full(*blocks: Block) -> Only:
    """Blocks that the terminal's summary leaves out."""
    return Only(("markdown", "html"), blocks)


def in_brief(*blocks: Block) -> Only:
    return Only(("terminal",), blocks)


def what_to_do(*advice: Inline) -> Paragraph:
    """The last paragraph of a report's opening."""
    return Paragraph((Strong("What to do:"), *advice))


def visible(blocks: Sequence[Block], form: str) -> list[Block]:
    """The blocks that a form shows, with `Only` unwrapped and empty ones dropped."""
    shown: list[Block] = []
    for block in blocks:
        match block:
            case Only(forms, inner):
                shown += visible(inner, form) if form in forms else []
            case Plots(figures) | Pictures(figures) if form != "html" or not figures:
                pass
            case Folded(_, inner) if form == "terminal" or not visible(inner, form):
                pass
            case Bullets(items) | Grid(_, items) | Figures(items) if not items:
                pass
            case _:
                shown.append(block)
    return shown


def parts_of(line: Line) -> list[Inline]:
    """The parts that are not empty, and the spaces between them."""
    parts: list[Inline] = []
    for part in filter(None, line if isinstance(line, tuple) else (line,)):
        closes = isinstance(part, str) and _CLOSING.match(part)
        if parts and not closes and not (isinstance(parts[-1], str) and parts[-1].endswith("(")):
            parts.append(" ")
        parts.append(part)
    return parts
