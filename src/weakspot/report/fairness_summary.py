"""Who is worse off, for the top of a report.

Which kind of error does the harm depends on the use, so both kinds are named for each attribute.
"""

from collections.abc import Iterator, Sequence

from weakspot.records.fairness import Attribute, Fairness
from weakspot.report.fairness_differences import Cell, cells_with, differences_in, short_name
from weakspot.report.numbers import Units, percent
from weakspot.wording import joined

_MOST_ATTRIBUTES = 3
_ERRORS = (
    ("Wrongly flagged", "negative cases", "false alarms", ("false_positive_rate",)),
    ("Missed", "positive cases", "missed cases", ("false_negative_rate", "recall")),
)


def summary(fairness: Fairness) -> list[str]:
    """One paragraph for each attribute whose groups differ. Only confirmed differences count."""
    differences = differences_in(fairness)
    by_attribute = [
        own
        for attribute in fairness.attributes
        if (own := [cell for cell in differences if cell.attribute is attribute])
    ]
    paragraphs = [" ".join(_sentences(own)) for own in by_attribute[:_MOST_ATTRIBUTES]]
    if more := joined(own[0].attribute.name for own in by_attribute[_MOST_ATTRIBUTES:]):
        paragraphs.append(f"The section on fairness also shows differences by {more}.")
    differing = {cell.attribute.name for cell in differences}
    tested = {cell.attribute.name for cell in cells_with(fairness, "unclear")}
    rest = [one.name for one in fairness.attributes if one.name not in differing]
    if unclear := joined((name for name in rest if name in tested), "or"):
        paragraphs.append(f"No difference by {unclear} was shown, but one could have been missed.")
    if small := joined((name for name in rest if name not in tested), "or"):
        paragraphs.append(f"The groups by {small} are too few or too small to compare.")
    return paragraphs


def _sentences(differences: Sequence[Cell]) -> Iterator[str]:
    """Of one attribute."""
    attribute = differences[0].attribute
    named, not_shown = [], []
    for outcome, cases, kind, metrics in _ERRORS:
        if own := [cell for cell in differences if cell.metric in metrics]:
            named.append(_most_often(own, outcome, cases))
        elif any(metric in attribute.groups[0].by_metric for metric in metrics):
            not_shown.append(kind)
    yield from named or [_by_another_measure(differences[0])]
    if not_shown:
        yield f"No difference by {attribute.name} was shown in {joined(not_shown, 'or')}."


def _most_often(differences: Sequence[Cell], outcome: str, cases: str) -> str:
    """The highest rate that is confirmed to exceed another, beside the largest such other group."""
    metric = differences[0].metric

    def rate(value: float) -> float:
        return 1 - value if metric == "recall" else value

    own = (cell for cell in differences if cell.metric == metric)
    cell = max(own, key=lambda cell: (rate(cell.value_in(cell.sides[0])), cell.sides[1].n))
    worse, better = cell.sides
    high, low = rate(cell.value_in(worse)), rate(cell.value_in(better))
    rates = [rate(value) for value in _values(cell.attribute, metric)]
    often = "most often" if len(rates) > 2 and high == max(rates) else "more often"
    return (
        f"{outcome} {often}: {worse.name} ({percent(high)} of its {cases}, against "
        f"{percent(low)} for {short_name(cell.attribute, better)})."
    )


def _values(attribute: Attribute, metric: str) -> list[float]:
    return [one.value for group in attribute.groups if (one := group.by_metric[metric].inside)]


def _by_another_measure(cell: Cell) -> str:
    first, second = cell.sides
    values = " against ".join(Units(cell.measure).value(cell.value_in(one)) for one in cell.sides)
    how = "behaves differently" if cell.measure.is_signed else "does worse"
    return (
        f"The model {how} where {first.name} than where {second.name}: {cell.subject} is {values}."
    )
