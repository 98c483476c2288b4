"""The confirmed differences between groups, and which side of each is worse off."""

from collections.abc import Iterator
from typing import NamedTuple

from weakspot.records.base import Measure
from weakspot.records.fairness import Attribute, ComparedGroup, Disparity, Fairness
from weakspot.report.numbers import metric_words


class Cell(NamedTuple):
    """One group beside its reference group, by one measure."""

    attribute: Attribute
    group: ComparedGroup
    metric: str
    measure: Measure
    disparity: Disparity

    @property
    def sides(self) -> tuple[ComparedGroup, ComparedGroup]:
        """The worse off first. In a signed measure neither is worse, and the higher is first."""
        assert self.disparity.gap is not None
        reference = self.attribute.groups[0]
        return (self.group, reference) if self.disparity.gap.value > 0 else (reference, self.group)

    def value_in(self, group: ComparedGroup) -> float:
        inside = group.by_metric[self.metric].inside
        assert inside is not None
        return inside.value

    @property
    def subject(self) -> str:
        return "the " * (self.metric != "observed_over_expected") + metric_words(self.metric)


def short_name(attribute: Attribute, group: ComparedGroup) -> str:
    return group.name.removeprefix(f"{attribute.name} = ")


def cells_with(fairness: Fairness, *verdicts: str) -> Iterator[Cell]:
    for attribute in fairness.attributes:
        for group in attribute.groups:
            for metric, one in group.by_metric.items():
                if one.verdict in verdicts:
                    yield Cell(attribute, group, metric, fairness.measures[metric], one)


def differences_in(fairness: Fairness) -> list[Cell]:
    """Those with a worse side come first, and then the ratios that are surely farthest from 1."""

    def nearness(cell: Cell) -> tuple[bool, float]:
        if (ratio := cell.disparity.ratio) is None:
            return cell.measure.is_signed, 1.0
        return cell.measure.is_signed, ratio.high if ratio.high < 1 else 1 / max(ratio.low, 1.0)

    return sorted(cells_with(fairness, "higher", "lower"), key=nearness)
