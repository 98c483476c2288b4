"""The sections on how the context was read, and on what it suggests for another deployment."""

from collections.abc import Iterator, Sequence

from weakspot.records.context import ContextReading, LlmUse, UntestedHypothesis
from weakspot.report.document import (
    Block,
    Bullets,
    Code,
    Grid,
    Line,
    Paragraph,
    Section,
    in_brief,
    in_full,
)
from weakspot.wording import counted, joined

_READERS = {
    "encoder": "A small text model, run locally, matched these words by meaning to the names of "
    "the columns and their common categories.",
    "words": "The text model was not available, so these words were matched only by spelling to "
    "the names of the columns and their common categories.",
    "llm": "A language model saw this text and a summary of each column. It saw no rows and none "
    "of the model's errors.",
}


def context_section(reading: ContextReading | None) -> Section:
    return Section("How the context was read", list(_reading(reading)) if reading else [])


def untested_section(hypotheses: Sequence[UntestedHypothesis]) -> Section:
    items: list[Line] = [
        (Code(one.statement), f": {one.why}" if one.why else "") if one.statement else one.why or ""
        for one in hypotheses
    ]
    caveat = Paragraph("These guesses come from the description alone. No data has tested them.")
    return Section("For the new deployment (untested)", [caveat, Bullets(items)] if items else [])


def _reading(reading: ContextReading) -> Iterator[Block]:
    if reading.text:
        yield in_full(Paragraph(f"“{reading.text}”"))
    method = "The context only decides where to look hardest. The data decides what is reported."
    yield in_full(Paragraph(f"{_READERS[reading.reader]} {method}", "quiet"))
    rows = [
        [one.phrase, one.column + ("" if one.level is None else f" = {one.level}")]
        for one in reading.matches
    ]
    if rows:
        matches = joined(f"“{words}” to {column}" for words, column in rows)
        yield in_brief(Paragraph(f"Words in the context were matched to columns: {matches}."))
    scored = [[*row, f"{m.similarity:.2f}"] for row, m in zip(rows, reading.matches, strict=True)]
    yield in_full(Grid(("Words in the context", "Matched to", "Similarity"), scored, (2,)))
    if reading.protected:
        protected = joined(reading.protected)
        yield in_full(Paragraph(f"Protected attributes always get a closer look: {protected}."))
    if reading.assessment:
        yield Paragraph(
            f"The language model's opinion, which was not checked: {reading.assessment}"
        )
    if reading.suggests_failure is False:
        yield Paragraph("The context suggests no particular failure. The full search still ran.")
    if reading.llm:
        yield Paragraph(_usage(reading.llm), "quiet")


def _usage(use: LlmUse) -> str:
    text = f"The language model ({use.model}) answered {counted(use.requests, 'request')}"
    if use.input_tokens is None or use.output_tokens is None:
        return f"{text}. It did not report how many tokens it used."
    return f"{text}, using {use.input_tokens:,} input and {use.output_tokens:,} output tokens."
