"""The top of the report of `groups`: the worst group, how sure that is, and what to do."""

from collections.abc import Iterator

from weakspot.outcomes.between_groups import FEWEST_UNITS
from weakspot.records.base import Estimate
from weakspot.report.document import Block, Code, Inline, Paragraph, what_to_do
from weakspot.report.gaps import change_words
from weakspot.report.numbers import Units, metric_words
from weakspot.verbs.groups.result import Group, GroupsResult
from weakspot.wording import counted, joined, shortened

_MOST_NAMED = 3


def _named(group: Group, limit: int = 400) -> str:
    """A name with commas is quoted, so that it reads as one group."""
    name = shortened(group.name, limit)
    return f"“{name}”" if "," in name else name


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
        yield what_to_do(*self._advice())

    def difference(self, gap: Estimate) -> str:
        doubt = ", which chance could explain" if gap.low <= 0 <= gap.high else ""
        return f"scores {change_words(gap, self.units)}{doubt}"

    @property
    def _rivals(self) -> list[Group]:
        """The other ranked groups whose intervals overlap that of the worst."""
        own = self.report.worst.inside if self.report.worst else None
        return [
            one
            for one in self.ranked[1:]
            if own and one.inside and one.inside.low <= own.high and own.low <= one.inside.high
        ]

    @property
    def _is_tie(self) -> bool:
        return len(self._rivals) == len(self.ranked) - 1

    def _doubts(self, worst: Estimate) -> Iterator[str]:
        if self._is_tie:
            yield "Its interval overlaps that of every other group, so treat them as tied with it."
        elif rivals := self._rivals:
            large = [one for one in rivals if one.n >= FEWEST_UNITS]
            named = [_named(one, 80) for one in large[:_MOST_NAMED]]
            if len(large) > _MOST_NAMED:
                named.append(counted(len(large) - _MOST_NAMED, "more group"))
            if named:
                yield f"The intervals overlap, so treat it as tied with {joined(named)}."
            if small := len(rivals) - len(large):
                some = counted(small, "group")
                yield f"It cannot be told apart from {some} with fewer than {FEWEST_UNITS} rows."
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
