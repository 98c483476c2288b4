"""The parts that every verb's report has."""

from collections.abc import Sequence

from weakspot.report.document import (
    Block,
    Bullets,
    Code,
    Document,
    Folded,
    Grid,
    Line,
    Paragraph,
    Section,
    Tone,
    in_full,
)
from weakspot.report.numbers import sentence_case
from weakspot.report.p_values import with_p_values_explained
from weakspot.report.result import Result
from weakspot.report.rules import sql_remarks
from weakspot.wording import DEPENDS_ON_UNANSWERED, MISREAD, UNNAMED_TABLE, WARNING, counted


def framed(
    result: Result,
    *,
    title: str,
    headline: str,
    tone: Tone,
    lead: Sequence[Block],
    sections: Sequence[Section],
    promise: Sequence[str],
) -> Document:
    """`promise` says what the result guarantees and what that assumes."""
    notes = [note for note in result.notes if not note.startswith(WARNING)]
    run, openings = result.run, (MISREAD, DEPENDS_ON_UNANSWERED)
    doubt = next((one for one in openings for note in result.notes if note.startswith(one)), None)
    if doubt is not None:
        lead = [Paragraph(f"Taken at face value, the result is: {headline}."), *lead]
        headline, tone = sentence_case(doubt.removeprefix(WARNING).rstrip(".")), "bad"
    return Document(
        title=title,
        subject=counted(run.rows, "row") if run.data == UNNAMED_TABLE else run.data,
        headline=headline,
        tone=tone,
        lead=[*warnings_of(result, doubt), *lead],
        sections=[
            *with_p_values_explained(sections),
            Section("Rules as SQL", list(sql_remarks(result))),
            Section("Guarantees and assumptions", [in_full(Bullets(promise))]),
            Section("Notes", [Bullets(notes)]),
            Section("About this run", [in_full(*identity_of(result), _options(result))]),
        ],
    )


def warnings_of(result: Result, headline: str | None = None) -> list[Block]:
    """One that opens with the `headline` comes first, and does not repeat it."""
    warnings = [note for note in result.notes if note.startswith(WARNING)]
    if headline is not None:
        warnings.sort(key=lambda note: not note.startswith(headline))
        warnings = [note.replace(f"{headline} ", WARNING, 1) for note in warnings]
    return [Paragraph(note, "warning") for note in warnings]


def identity_of(result: Result) -> list[Block]:
    """Which data and which versions."""
    run = result.run
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    data = f"Data: {run.data}, {counted(run.rows, 'row')}. Its fingerprint, a hash of the rows, is"
    return [
        Paragraph((data, Code(run.fingerprint), "."), "quiet"),
        Paragraph(f"Versions: {versions}.", "quiet"),
    ]


def _options(result: Result) -> Folded:
    options: list[tuple[Line, Line]] = [
        (Code(name), Code(", ".join(map(str, value)) if isinstance(value, list) else str(value)))
        for name, value in result.run.options.items()
    ]
    return Folded("Options", [Grid(("Option", "Value"), options)])
