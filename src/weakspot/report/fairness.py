"""The section that sets groups beside their reference group."""

from collections.abc import Iterator, Sequence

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
    Only,
    Paragraph,
    Remark,
    Section,
    in_brief,
    in_full,
)
from weakspot.report.fairness_differences import Cell, cells_with, differences_in, short_name
from weakspot.report.fairness_summary import summary
from weakspot.report.numbers import Units, metric_words, percent, sentence_case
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


def fairness_headline(fairness: Fairness) -> str:
    if differing := {cell.attribute.name for cell in differences_in(fairness)}:
        named = (one.name for one in fairness.attributes if one.name in differing)
        return f"The model behaves differently by {joined(named)}"
    if any(cells_with(fairness, "unclear")):
        return "No difference between the groups was shown"
    return "The groups are too few or too small to compare"


def fairness_advice(fairness: Fairness) -> str:
    if differences_in(fairness):
        return (
            "Decide which kind of error harms people in your use of the model, and judge the "
            "groups by that measure. If it differs, look for the cause in the data and the labels."
        )
    return (
        "Do not conclude that the model is fair. Read the intervals in the saved report to see how "
        "large a difference is still possible, and collect more rows for the small groups."
    )


def fairness_lead(fairness: Fairness | None) -> list[Block]:
    return [] if fairness is None else list(map(Paragraph, summary(fairness)))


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


def _in_words(cell: Cell) -> str:
    units, one = Units(cell.measure), cell.disparity
    size = f"a ratio of {_ratio(one.ratio)}" if one.ratio else f"a difference of {_gap(units, one)}"
    ours, theirs = (units.value(cell.value_in(g)) for g in (cell.group, cell.attribute.groups[0]))
    return f"{sentence_case(cell.subject)} is {ours} against {theirs}, {size}."


def _ratio(ratio: Estimate | None) -> str:
    return "" if ratio is None else f"{ratio.value:.2f} ({ratio.low:.2f} to {ratio.high:.2f})"


def _gap(units: Units, one: Disparity) -> str:
    """The group's value less the reference's."""
    if one.gap is None:
        return ""
    gap = turned(one.gap, units.measure)
    return "+" * (gap.value > 0) + units.gap_estimate(gap)


def _blocks(fairness: Fairness) -> Iterator[Block]:
    differences = differences_in(fairness)
    if differences:
        yield Paragraph(
            f"Each group is compared with a reference group. Of "
            f"{counted(fairness.comparisons, 'comparison')}, "
            f"{counted(len(differences), 'shows', 'show')} a difference too large to be chance. "
            f"The brackets give {interval_name(fairness.alpha)}s."
        )
    differing = list(dict.fromkeys(cell.group.name for cell in differences))
    place = {one.name: at for at, one in enumerate(fairness.attributes)}
    order = {cell.group.name: (place[cell.attribute.name], -cell.group.n) for cell in differences}
    for name in sorted(differing[:_MOST_DIFFERING], key=order.__getitem__):
        own = [cell for cell in differences if cell.group.name == name]
        yield Paragraph(f"Where {name}, compared with {own[0].attribute.reference}:")
        yield Bullets([_in_words(cell) for cell in own])
    if more := len(differing[_MOST_DIFFERING:]):
        yield Paragraph(f"The tables show differences for {counted(more, 'more group')}.", "quiet")
    for attribute in fairness.attributes:
        yield from _attribute(fairness, attribute, differences)
    arrows = "An arrow marks a value that is confirmed to be above or below that of the reference"
    legend = f"{arrows} group (*). A question mark means that there are too few rows to judge."
    yield in_brief(Paragraph(legend, "quiet"))
    if differences:
        amber = "Amber marks whichever of the two is worse off."
        yield Only(["markdown"], [Paragraph(f"{arrows} group.", "quiet")])
        yield Only(["html"], [Paragraph(f"{arrows} group. {amber}", "quiet")])
    if small := list(dict.fromkeys(cell.group.name for cell in cells_with(fairness, "too_small"))):
        named = [shortened(name) for name in small[:_MOST_NAMED]]
        named += [f"{len(small) - len(named):,} more"] * (len(small) > len(named))
        yield Paragraph(
            f"These groups are too small to judge by some or all measures: {joined(named)}. The "
            "model could be worse for them without it showing here."
        )
    if terms := [_MEANINGS[metric] for metric in fairness.measures if metric in _MEANINGS]:
        yield Paragraph(" ".join(terms), "quiet")
    yield Paragraph(_CONFLICT if _OF_ERRORS & set(fairness.measures) else _CAUTION, "quiet")


def _attribute(
    fairness: Fairness, attribute: Attribute, differences: Sequence[Cell]
) -> Iterator[Block]:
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
        name = short_name(attribute, group)
        values = {metric: _value(fairness, metric, one) for metric, one in group.by_metric.items()}
        marked = [_MARKS.get(one.verdict, "") + values[m] for m, one in group.by_metric.items()]
        brief.append([name + " *" * (group is reference), *marked])
        size = counted(group.n, "row")
        size += "" if group.base_rate is None else f"; base rate {percent(group.base_rate)}"
        title = name + " (reference)" * (group is reference), Remark(size)
        full.append([title, *(_shown(values[m], group, m, differences) for m in values)])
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


def _shown(value: str, group: ComparedGroup, metric: str, differences: Sequence[Cell]) -> Line:
    """The warning goes to the side that is worse off, which can be the reference."""
    one, own = group.by_metric[metric], [cell for cell in differences if cell.metric == metric]
    beaten = [cell for cell in own if not cell.measure.is_signed and cell.sides[0] is group]
    if one.verdict in ("higher", "lower"):
        size = f"ratio {one.ratio.value:.2f}" if one.ratio else one.verdict
        return Badge(_MARKS[one.verdict] + value, "warning" if beaten else "neutral"), Remark(size)
    if beaten:
        only = shortened(short_name(beaten[0].attribute, beaten[0].group), 30)
        others = only if len(beaten) == 1 else counted(len(beaten), "group")
        return Badge(value, "warning"), Remark(f"worse than {others}")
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
            _gap(Units(measure), one),
            _ratio(one.ratio),
            (_VERDICTS.get(one.verdict, one.verdict), Remark(one.reason) if one.reason else ""),
        ]
        for metric, measure in fairness.measures.items()
        for group in groups
        for one in [group.by_metric[metric]]
    ]
    return Grid(("Measure", "Rows", "Value", "Difference", "Ratio", "Result"), rows, range(1, 5))
