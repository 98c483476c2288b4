"""The top of the report of `groups`: the worst group, how sure that is, and what to do."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from weakspot.outcomes.between_groups import FEWEST_UNITS
from weakspot.records.base import Estimate
from weakspot.report.document import Block, Code, Inline, Paragraph, what_to_do
from weakspot.report.gaps import change_words
from weakspot.report.numbers import Units, metric_words
from weakspot.verbs.groups.result import Group, GroupsResult
from weakspot.wording import counted, joined, shortened

_MOST_NAMED = 3
_MOST_SMALL_NAMED = 2
_ROUNDING = 1e-9


def _named(group: Group, limit: int = 400) -> str:
    """A name with commas is quoted, so that it reads as one group."""
    name = shortened(group.name, limit)
    return f"“{name}”" if "," in name else name


def _first_few(names: Sequence[str], conjunction: str = "and") -> str:
    more = len(names) - _MOST_NAMED
    return joined([*names[:_MOST_NAMED], *[counted(more, "more group")] * (more > 0)], conjunction)


def _rivals_in_words(rivals: Sequence[Group]) -> str:
    """Small groups come last, and are only counted if there are many."""
    large = [_named(one, 80) for one in rivals if one.n >= FEWEST_UNITS]
    small = [
        f"{_named(one, 80)} (only {counted(one.n, 'row')})"
        for one in rivals
        if one.n < FEWEST_UNITS
    ]
    if len(small) > _MOST_SMALL_NAMED:
        small = [f"{len(small):,} groups with fewer than {FEWEST_UNITS} rows"]
    return ", or from ".join(_first_few(names, "or") for names in (large, small) if names)


class Opening:
    def __init__(self, report: GroupsResult) -> None:
        self.report, self.units = report, Units(report.measure)
        self.metric = metric_words(report.metric)
        self.ranked = [one for one in report.groups if one.ranked]
        self.extreme = "highest" if report.metric == "selection_rate" else "worst"

    @property
    def headline(self) -> str:
        if (worst := self.report.worst) is None:
            return "No group could be ranked"
        if len(self.ranked) == 1:
            return f"Only one group is ranked: {worst.name}"
        if self._is_tie:
            return f"No group clearly has the {self.extreme} {self.metric}"
        return f"The group with the {self.extreme} {self.metric} is {_named(worst)}"

    def lead(self) -> Iterator[Block]:
        report, units = self.report, self.units
        if report.overall is None:
            yield Paragraph(f"The {self.metric} is undefined on this data.")
            yield what_to_do("Choose another metric, or add rows of the kind that this one needs.")
            return
        rows = f"{report.n:,} {report.measure.counts}"
        rows += " of all splits" * (len(report.splits) > 1)
        rows += " of all models together" * (len({g.key.get("model") for g in report.groups}) > 1)
        rows += ", averaged over the replicates" * bool(report.replicates)
        if (worst := report.worst) and worst.inside and len(self.ranked) > 1:
            yield Paragraph(
                f"The {self.metric} is {units.estimate(worst.inside, report.alpha)} for "
                f"{_named(worst)}. That interval is wider than in the table, because the group was "
                f"picked as the {self.extreme} of {len(self.ranked):,}. On all {rows}, the "
                f"{self.metric} is {units.estimate(report.overall)}."
            )
            if doubts := tuple(self._doubts(worst.inside)):
                yield Paragraph(doubts)
        else:
            overall = units.estimate(report.overall, report.alpha)
            yield Paragraph(f"The {self.metric} is {overall} on all {rows}.")
        if (at_random := report.random_split) and at_random.overall and at_random.gap:
            yield Paragraph(
                "Each group was predicted by a model trained without it. With rows held out at "
                f"random instead, the {self.metric} is {units.estimate(at_random.overall)}. So on "
                f"a group that it has not seen, the model {self.difference(at_random.gap)}."
            )
        yield from self.against_constants()
        yield what_to_do(*self._advice())

    def difference(self, gap: Estimate) -> str:
        doubt = ", which chance could explain" if gap.low <= 0 <= gap.high else ""
        return f"scores {change_words(gap, self.units)}{doubt}"

    def against_constants(self) -> Iterator[Block]:
        """A group can have few errors just because nearly all its rows have one label."""
        sign, show = -1 if self.report.measure.higher_is_better else 1, self.units.value
        named = [
            f"{_named(one, 80)} ({show(one.inside.value)} against {show(one.baseline)})"
            for one in self.ranked
            if one.inside and one.baseline is not None and one.n >= FEWEST_UNITS
            if sign * (one.inside.value - one.baseline) > -_ROUNDING
        ]
        if named:
            yield Paragraph(
                f"The model's {self.metric} is no better than that of always predicting the "
                f"group's most common class for {_first_few(named)}."
            )

    @cached_property
    def _rivals(self) -> list[Group]:
        """The other ranked groups that were not shown to be better than the worst."""
        return [one for one in self.ranked[1:] if not self._is_better(one)]

    def _is_better(self, group: Group) -> bool:
        if group.better_than_worst is not None:
            return group.better_than_worst
        # An older saved report has no test, only intervals.
        worst, own = self.report.worst and self.report.worst.inside, group.inside
        return bool(worst and own and (own.low > worst.high or worst.low > own.high))

    @property
    def _is_tie(self) -> bool:
        return len(self._rivals) == len(self.ranked) - 1

    def _doubts(self, worst: Estimate) -> Iterator[str]:
        if self._is_tie:
            yield "It cannot be told apart from any other group, so treat them as tied with it."
        elif rivals := self._rivals:
            better = [_named(one, 80) for one in self.ranked[1:] if self._is_better(one)]
            how = "higher" if self.extreme == "highest" else "worse"
            yield f"It is {how} than {_first_few(better)}."
            yield f"It cannot be told apart from {_rivals_in_words(rivals)}."
        if (case := self.report.worst_case) is None:
            return
        is_low = self.report.measure.higher_is_better
        if case.low < worst.low if is_low else case.high > worst.high:
            side, end = ("low", case.low) if is_low else ("high", case.high)
            limit = self.units.value(end)
            yield f"In another group, the {self.metric} could be as {side} as {limit}."

    def _advice(self) -> Iterator[Inline]:
        if not self.ranked:
            yield "Lower the min_size option or narrow the exclude option, or choose other groups."
        elif len(self.ranked) == 1:
            yield "To compare groups, name a column that has several values, or add more rules."
        elif self._is_tie:
            yield "Do not single out this group yet. To tell the groups apart, test more rows."
        elif self.extreme == "highest":
            yield (
                "A high selection rate is not an error in itself. To see whether the model treats "
                "the groups fairly, use the each option."
            )
        elif self.report.random_split:
            yield "Use these figures, not those of a random split, to plan for a new group."
        else:
            yield "Find out what is different about this group's data."
            yield from ("To narrow down where the model fails, run", Code("weakspot audit"), ".")
