"""The section that sets groups beside their reference group."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from weakspot.outcomes.between_groups import turned
from weakspot.records.base import Estimate, Measure
from weakspot.records.fairness import Attribute, ComparedGroup, Disparity, Fairness
from weakspot.report.document import (
    Badge,
    Block,
    Bullets,
    Folded,
    Grid,
    Line,
    Paragraph,
    Remark,
    Section,
    in_brief,
    in_full,
)
from weakspot.report.numbers import Units, bracketed, metric_words, percent, sentence_case
from weakspot.wording import NO_GUARANTEE, counted, interval_name, joined, plain_percent, shortened

RATIOS = Units(Measure(is_rate=False, higher_is_better=True))
_MOST_GROUPS = 25
_MOST_DIFFERING = 5
_MOST_NAMED = 3
_MOST_SPELLED_OUT = 3
_SHORT = {
    "error_rate": "Errors",
    "selection_rate": "Selected",
    "false_positive_rate": "False pos.",
    "false_negative_rate": "False neg.",
    "observed_over_expected": "Obs./exp.",
}
_MARKS = {"higher": "↑ ", "lower": "↓ ", "too_small": "? "}
_VERDICTS = {"unclear": "no difference shown", "too_small": "too small to judge"}
_MEANINGS = {
    "selection_rate": "The selection rate is the share of a group that is predicted positive.",
    "recall": "Recall is the share of positive cases that are predicted positive.",
    "false_positive_rate": (
        "The false positive rate is the share of negative cases that are predicted positive."
    ),
    "precision": "Precision is the share of positive predictions that are right.",
    "observed_over_expected": (
        "Observed over expected is above 1 if the model's predictions are too low, and below 1 if "
        "they are too high."
    ),
}
_OF_ERRORS = {"recall", "false_positive_rate", "false_negative_rate", "precision"}
_CAUTION = "Measures of fairness can conflict, and a difference is not a legal verdict."
_CONFLICT = (
    "These measures can conflict. If groups have different base rates (shares of positive labels), "
    "only a perfect model can give them all the same recall, false positive rate and precision. "
    "A difference is not a legal verdict."
)


class _Cell(NamedTuple):
    attribute: Attribute
    group: ComparedGroup
    metric: str
    disparity: Disparity


def fairness_headline(fairness: Fairness) -> str:
    if differing := _groups_with(fairness, "higher", "lower"):
        return f"The model behaves differently for {counted(len(differing), 'group')}"
    if _groups_with(fairness, "unclear"):
        return "No difference between the groups was shown"
    return "The groups are too few or too small to compare"


def fairness_advice(fairness: Fairness) -> str:
    if _differences(fairness):
        return (
            "Decide which kind of error harms people in your use of the model, and judge the "
            "groups by that measure. If it differs, look for the cause in the data and the labels."
        )
    return (
        "Do not conclude that the model is fair. Read the intervals in the saved report to see how "
        "large a difference is still possible, and collect more rows for the small groups."
    )


def fairness_lead(fairness: Fairness | None) -> list[Block]:
    if fairness is None:
        return []
    attributes = joined((one.name for one in fairness.attributes), "or")
    if differences := _differences(fairness):
        named = _leading(fairness, differences)
        text = " ".join(_as_sentence(fairness, cell, cell is named[0]) for cell in named)
        if more := len(differences) - len(named):
            text += f" The section on fairness lists {counted(more, 'more difference')}."
    elif _groups_with(fairness, "unclear"):
        text = f"No difference by {attributes} was shown, but one could have been missed."
    else:
        text = f"The groups by {attributes} are too few or too small to compare."
    return [Paragraph(text)]


def _leading(fairness: Fairness, differences: Sequence[_Cell]) -> list[_Cell]:
    """The first difference; and since the reference can be worse off too, one that shows that."""
    first, *others = differences
    better = [cell for cell in others if _fares(fairness, cell) == "better"]
    if not better or _fares(fairness, first) == "better":
        return [first]
    return [first, max(better, key=lambda cell: cell.group.n)]


def _fares(fairness: Fairness, cell: _Cell) -> Literal["worse", "better"] | None:
    """Than the reference. In a signed measure, neither direction is worse."""
    if cell.disparity.gap is None or fairness.measures[cell.metric].is_signed:
        return None
    return "worse" if cell.disparity.gap.value > 0 else "better"


def _as_sentence(fairness: Fairness, cell: _Cell, is_first: bool) -> str:
    group, reference, fares = cell.group.name, cell.attribute.reference, _fares(fairness, cell)
    if fares != "better":
        how = "does worse" if fares else "behaves differently"
        evidence = _in_words(fairness, cell, fairness.alpha if is_first else None)
        return f"The model {how} where {group} than where {reference}: {evidence}"
    units = Units(fairness.measures[cell.metric])
    sides = (cell.attribute.groups[0].by_metric[cell.metric].inside, cell.disparity.inside)
    values = " against ".join(units.value(one.value) for one in sides if one)
    return (
        f"{'The model' if is_first else 'On the other hand, it'} does worse where {reference} "
        f"than where {group}: {_subject(cell.metric)} is {values}."
    )


def fairness_section(fairness: Fairness | None) -> Section:
    return Section("Fairness", [] if fairness is None else list(_blocks(fairness)))


def fairness_promise(fairness: Fairness | None) -> Iterator[str]:
    if fairness is None or not fairness.comparisons:
        return
    if fairness.guarantee == "none":
        yield NO_GUARANTEE
        return
    yield (
        "The intervals of the differences and ratios between groups are widened for "
        f"{counted(fairness.comparisons, 'comparison')}, so that all of them hold the true value "
        f"with a chance of {plain_percent(1 - fairness.alpha)}. That is an approximation, checked "
        "by simulation. Its chance of error is separate from that of the rest of the report."
    )
    yield (
        "A difference between groups does not say what causes it. The comparison assumes that the "
        "labels are equally reliable in every group."
    )


def _subject(metric: str) -> str:
    return "the " * (metric != "observed_over_expected") + metric_words(metric)


def _cells(fairness: Fairness) -> Iterator[_Cell]:
    for attribute in fairness.attributes:
        for group in attribute.groups:
            yield from (_Cell(attribute, group, *item) for item in group.by_metric.items())


def _groups_with(fairness: Fairness, *verdicts: str) -> list[str]:
    found = (cell.group.name for cell in _cells(fairness) if cell.disparity.verdict in verdicts)
    return list(dict.fromkeys(found))


def _differences(fairness: Fairness) -> list[_Cell]:
    """Groups that fare worse come first, and then the ratios that are surely farthest from 1."""

    def nearness(cell: _Cell) -> tuple[bool, float]:
        ratio, is_worse = cell.disparity.ratio, _fares(fairness, cell) == "worse"
        if ratio is None:
            return not is_worse, 1.0
        return not is_worse, ratio.high if ratio.high < 1 else 1 / max(ratio.low, 1.0)

    shown = (cell for cell in _cells(fairness) if cell.disparity.verdict in ("higher", "lower"))
    return sorted(shown, key=nearness)


def _in_words(fairness: Fairness, cell: _Cell, alpha: float | None = None) -> str:
    attribute, _, metric, one = cell
    units, theirs = Units(fairness.measures[metric]), attribute.groups[0].by_metric[metric].inside
    assert one.inside is not None
    assert theirs is not None
    size = (
        f"a ratio of {_ratio(one.ratio, alpha)}"
        if one.ratio
        else f"a difference of {_difference(fairness, metric, one, alpha)}"
    )
    values = f"{units.value(one.inside.value)} against {units.value(theirs.value)}"
    return f"{_subject(metric)} is {values}, {size}."


def _ratio(ratio: Estimate | None, alpha: float | None = None) -> str:
    if ratio is None:
        return ""
    return f"{ratio.value:.2f} {bracketed(f'{ratio.low:.2f} to {ratio.high:.2f}', alpha)}"


def _difference(fairness: Fairness, metric: str, one: Disparity, alpha: float | None = None) -> str:
    """The group's value less the reference's."""
    if (gap := one.gap) is None:
        return ""
    units = Units(fairness.measures[metric])
    gap = turned(gap, units.measure)
    return "+" * (gap.value > 0) + units.gap_estimate(gap, alpha)


def _blocks(fairness: Fairness) -> Iterator[Block]:
    differences = _differences(fairness)
    if differences:
        yield Paragraph(
            f"Each group is compared with a reference group. Of "
            f"{counted(fairness.comparisons, 'comparison')}, "
            f"{counted(len(differences), 'shows', 'show')} a difference too large to be chance. "
            f"The brackets give {interval_name(fairness.alpha)}s."
        )
    differing = list(dict.fromkeys(cell.group.name for cell in differences))
    for name in differing[:_MOST_DIFFERING]:
        own = [cell for cell in differences if cell.group.name == name]
        yield Paragraph(f"Where {name}, compared with {own[0].attribute.reference}:")
        yield Bullets([sentence_case(_in_words(fairness, cell)) for cell in own])
    if more := len(differing[_MOST_DIFFERING:]):
        yield Paragraph(f"The tables show differences for {counted(more, 'more group')}.", "quiet")
    for attribute in fairness.attributes:
        yield from _attribute(fairness, attribute)
    arrows = "An arrow marks a value that is confirmed to be above or below that of the reference"
    legend = f"{arrows} group (*). A question mark means that there are too few rows to judge."
    yield in_brief(Paragraph(legend, "quiet"))
    yield in_full(Paragraph(f"{arrows} group.", "quiet")) if differences else in_full()
    if small := _groups_with(fairness, "too_small"):
        named = [shortened(name) for name in small[:_MOST_NAMED]]
        named += [f"{len(small) - len(named):,} more"] * (len(small) > len(named))
        yield Paragraph(
            f"These groups are too small to judge by some or all measures: {joined(named)}. The "
            "model could be worse for them without it showing here."
        )
    if terms := [_MEANINGS[metric] for metric in fairness.measures if metric in _MEANINGS]:
        yield Paragraph(" ".join(terms), "quiet")
    yield Paragraph(_CONFLICT if _OF_ERRORS & set(fairness.measures) else _CAUTION, "quiet")


def _attribute(fairness: Fairness, attribute: Attribute) -> Iterator[Block]:
    def differs(group: ComparedGroup) -> bool:
        return any(one.verdict in ("higher", "lower") for one in group.by_metric.values())

    reference, *others = attribute.groups
    first = sorted(others, key=lambda group: (not differs(group), -group.n))
    kept = {one.name for one in first[: _MOST_GROUPS - 1]}
    groups = [reference, *(one for one in others if one.name in kept)]
    metrics = [sentence_case(metric_words(name)) for name in fairness.measures]
    brief: list[list[Line]] = []
    full: list[list[Line]] = []
    for group in groups:
        name = group.name.removeprefix(f"{attribute.name} = ")
        cells = [(_value(fairness, *item), item[1]) for item in group.by_metric.items()]
        marked = [_MARKS.get(one.verdict, "") + value for value, one in cells]
        brief.append([name + " *" * (group is reference), *marked])
        size = counted(group.n, "row")
        size += "" if group.base_rate is None else f"; base rate {percent(group.base_rate)}"
        title = name + " (reference)" * (group is reference), Remark(size)
        full.append([title, *(_shown(*cell) for cell in cells)])
    short = [
        _SHORT.get(name, title) for name, title in zip(fairness.measures, metrics, strict=True)
    ]
    headers = [attribute.name, *(short if len(short) > _MOST_SPELLED_OUT else metrics)]
    yield in_brief(Paragraph(""), Grid(headers, brief, range(1, len(headers))))
    yield in_full(Grid([attribute.name, *metrics], full))
    if left_out := len(attribute.groups) - len(groups):
        yield Paragraph(f"The JSON report has {counted(left_out, 'more group')}.", "quiet")
    heading = f"Differences and ratios by {attribute.name}, with {interval_name(fairness.alpha)}s"
    yield Folded(heading, [_detail(fairness, groups)])


def _value(fairness: Fairness, metric: str, one: Disparity) -> str:
    return Units(fairness.measures[metric]).value(one.inside.value) if one.inside else "undefined"


def _shown(value: str, one: Disparity) -> Line:
    if one.verdict in ("higher", "lower"):
        size = f"ratio {one.ratio.value:.2f}" if one.ratio else one.verdict
        return Badge(_MARKS[one.verdict] + value, "warning"), Remark(size)
    return (value, Remark("too few rows")) if one.verdict == "too_small" else value


def _detail(fairness: Fairness, groups: list[ComparedGroup]) -> Grid:
    rows: list[list[Line]] = [
        [
            (sentence_case(metric_words(metric)), Remark(group.name)),
            (
                f"{one.n:,}",
                Remark(f"effective size {size:,.0f}") if (size := one.effective_size) else "",
            ),
            Units(measure).estimate(one.inside) if one.inside else "undefined",
            _difference(fairness, metric, one),
            _ratio(one.ratio),
            (_VERDICTS.get(one.verdict, one.verdict), Remark(one.reason) if one.reason else ""),
        ]
        for metric, measure in fairness.measures.items()
        for group in groups
        for one in [group.by_metric[metric]]
    ]
    return Grid(("Measure", "Rows", "Value", "Difference", "Ratio", "Result"), rows, range(1, 5))
