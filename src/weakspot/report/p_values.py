"""Explain the adjusted p-value where a report first shows one."""

from collections.abc import Sequence
from dataclasses import replace

from weakspot.report.document import (
    Block,
    Card,
    Figures,
    Folded,
    Form,
    Grid,
    Only,
    Paragraph,
    Section,
    visible,
)

_NAME = "Adjusted p-value"
_MEANING = Paragraph(
    "An adjusted p-value is how often chance alone would give a result this strong in any of the "
    "tests that were made. The smaller it is, the stronger the evidence.",
    "quiet",
)


def with_p_values_explained(sections: Sequence[Section]) -> list[Section]:
    explained = list(sections)
    forms: tuple[Form, ...] = ("terminal", "markdown", "html")
    for form in forms:
        for at, section in enumerate(explained):
            if blocks := _explained(section.blocks, form):
                explained[at] = replace(section, blocks=blocks)
                break
    return explained


def _explained(blocks: Sequence[Block], form: Form) -> list[Block] | None:
    """None if that form of the blocks shows no such p-value."""
    for at, block in enumerate(blocks):
        if not visible([block], form):
            continue
        if _shows_one(block):
            return [*blocks[: at + 1], Only([form], [_MEANING]), *blocks[at + 1 :]]
        if isinstance(block, Only | Folded | Card) and (inner := _explained(block.blocks, form)):
            return [*blocks[:at], replace(block, blocks=inner), *blocks[at + 1 :]]
    return None


def _shows_one(block: Block) -> bool:
    if isinstance(block, Figures):
        return any(fact.name == _NAME for fact in block.facts)
    return isinstance(block, Grid) and _NAME in block.headers
