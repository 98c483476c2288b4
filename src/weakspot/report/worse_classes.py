"""How the true classes that got worse are shown."""

from collections.abc import Iterator, Sequence

from weakspot.records.outcome_profile import WorseClass
from weakspot.report.document import Grid, Line, Section
from weakspot.report.numbers import Units
from weakspot.wording import interval_name, plain_percent, shortened


def where_worse(classes: Sequence[WorseClass]) -> str:
    """For a headline."""
    if len(classes) > 1:
        return f"worse in {len(classes)} true classes"
    return f"worse where the true class is “{shortened(classes[0].label, 40)}”"


def worse_classes_section(
    classes: Sequence[WorseClass], units: Units, before: str, now: str, alpha: float | None = None
) -> Section:
    rows: list[list[Line]] = [
        [
            shortened(one.label, 40),
            f"{one.n:,}",
            units.value(one.before.value),
            units.value(one.inside.value),
            units.gap_estimate(one.gap),
        ]
        for one in classes
    ]
    gap = "Worse by" if alpha is None else f"Worse by ({interval_name(alpha)})"
    headers = ("True class", "Rows", before, now, gap)
    return Section("True classes that got worse", [Grid(headers, rows, (1, 2, 3, 4))])


def worse_classes_promise(classes: Sequence[WorseClass], alpha: float) -> Iterator[str]:
    if classes:
        yield (
            "The true classes are tested separately from the subgroups. The chance that any class "
            f"is wrongly said to have got worse is about {plain_percent(alpha / 2)} or less."
        )
