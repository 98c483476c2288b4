"""The report of `groups`."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from weakspot.records.base import Estimate
from weakspot.report.common_sections import framed
from weakspot.report.document import (
    Block,
    Bullets,
    Code,
    Document,
    Folded,
    Grid,
    Line,
    Paragraph,
    Plots,
    Section,
    in_brief,
    in_full,
    what_to_do,
)
from weakspot.report.fairness import (
    fairness_advice,
    fairness_headline,
    fairness_lead,
    fairness_promise,
    fairness_section,
)
from weakspot.report.numbers import percent, sentence_case
from weakspot.report.plots import Interval, IntervalPlot
from weakspot.report.rules import as_sql
from weakspot.report.xy_plot import Point, Series, XYPlot
from weakspot.verbs.groups.opening import Opening
from weakspot.verbs.groups.result import Group, GroupsResult, Spread, Summary
from weakspot.wording import NO_GUARANTEE, counted, interval_name, plain_number, plain_percent

_SHOWN = 25
_MOST_FOLDED = 2000
_MOST_POINTS = 500
_GUARANTEES = {
    "none": NO_GUARANTEE,
    "exact": "The groups' intervals are exact at every group size (Clopper-Pearson).",
    "approximate": "The intervals are approximations, which were checked by simulation.",
    "clustered": (
        "The intervals count each cluster, not each row, as one piece of evidence. They are "
        "approximations, which were checked by simulation."
    ),
}


def document(report: GroupsResult) -> Document:
    writer = _Writer(report)
    rules: list[Line] = [
        (f"{name}:", Code(as_sql(rule))) for name, rule in report.rules.items() if name != str(rule)
    ]
    fairness, each = report.fairness, list(map(_Writer, report.by_metric.values())) or [writer]
    # The tables on fairness hold every group, but for flags and rules.
    is_repeated = fairness is not None and not report.rules
    by_group = [
        Section(one.title(len(each) > 1), list(one.groups())) for one in each if not is_repeated
    ]
    folded = [Folded(one.title(True), list(one.groups())) for one in each if is_repeated]
    constants = list(writer.against_constants()) if fairness else []

    return framed(
        report,
        title="Groups",
        headline=fairness_headline(fairness) if fairness else writer.headline,
        tone="neutral",
        lead=[*fairness_lead(fairness), what_to_do(fairness_advice(fairness))]
        if fairness
        else list(writer.lead()),
        sections=[
            fairness_section(fairness),
            Section("Compared with always predicting one class", constants),
            Section("On all rows", [_overall(each)] if fairness or len(each) > 1 else []),
            Section("Splits", list(writer.splits())),
            *by_group,
            Section("Each group with its interval", folded),
            Section("The rules that define the groups", [in_full(Bullets(rules))]),
            Section("Across training runs (replicates)", list(writer.replicates())),
        ],
        promise=list(dict.fromkeys([*fairness_promise(fairness), *writer.promise()])),
    )


def _overall(each: Sequence["_Writer"]) -> Grid:
    rows: list[list[Line]] = [
        [
            sentence_case(one.metric),
            f"{one.report.n:,}",
            one.units.estimate(one.report.overall) if one.report.overall else "undefined",
        ]
        for one in each
    ]
    return Grid(("Metric", "Rows", f"Value ({interval_name(each[0].report.alpha)})"), rows, (1, 2))


def _ordinal(number: float) -> str:
    text = plain_number(number)
    is_regular = "." in text or text[-2:-1] == "1"
    return text + ("th" if is_regular else {"1": "st", "2": "nd", "3": "rd"}.get(text[-1], "th"))


class _Writer(Opening):
    @property
    def tail(self) -> str:
        return f"{_ordinal(self.report.tail_percentile)} percentile"

    @cached_property
    def _shows_base_rates(self) -> bool:
        """Beside a random split, the table has no room for them."""
        report = self.report
        return not report.random_split and any(g.base_rate is not None for g in report.groups)

    def title(self, is_one_of_several: bool) -> str:
        return f"{sentence_case(self.metric)} by group" if is_one_of_several else "By group"

    def groups(self) -> Iterator[Block]:
        report, groups = self.report, self.report.groups
        yield Plots([self._intervals()] if self.ranked else [])
        yield Plots([self._by_size()] if len(self.ranked) > _SHOWN else [])
        yield self._grid(groups[:_SHOWN])
        if rest := groups[_SHOWN:]:
            more = counted(len(rest), "more group")
            yield in_brief(Paragraph(f"To see {more}, save the report with --out.", "quiet"))
            blocks: list[Block] = [self._grid(rest[:_MOST_FOLDED])]
            if len(rest) > _MOST_FOLDED:
                blocks.append(Paragraph(f"The JSON report has all {len(groups):,}.", "quiet"))
            yield Folded(more, blocks)
        if len(self.ranked) > 1:
            yield Paragraph(
                f"Counting each ranked group once, the mean is {self._value(report.mean)} and the "
                f"{self.tail} is {self._value(report.tail)}."
            )
        if self._shows_base_rates:
            yield Paragraph("Positives is the share of rows whose label is positive.", "quiet")
        if any(one.effective_size for one in groups):
            size = "The effective size is the number of unweighted rows that would be as precise."
            yield Paragraph(size, "quiet")

    def splits(self) -> Iterator[Block]:
        splits = self.report.splits
        intervals = [
            Interval.of(one.name, one.overall, not one.in_distribution)
            for one in splits
            if one.overall
        ]
        if intervals:
            yield Plots([self._plot(f"{sentence_case(self.metric)} by split", intervals)])
        has_groups = len(self.report.groups) > len(splits)
        extra = ("Worst group", "Group mean", self.tail) if has_groups else ()
        metric = f"{sentence_case(self.metric)} ({interval_name(self.report.alpha)})"
        yield Grid(
            ("Split", "Rows", metric, *extra),
            [
                [
                    one.name,
                    f"{one.n:,}",
                    self._estimate(one.overall),
                    self._worst(one),
                    self._value(one.mean),
                    self._value(one.tail),
                ][: 3 + len(extra)]
                for one in splits
            ],
            range(1, 6),
        )
        yield Bullets(
            [
                f"Compared with {one.against}, {one.name} {self.difference(one.gap)}."
                for one in splits
                if one.gap
            ]
        )

    def replicates(self) -> Iterator[Block]:
        report = self.report
        named: list[tuple[str, Summary]] = [(one.name, one) for one in report.splits]
        parts = [
            (name, one.replicates) for name, one in named or [("all", report)] if one.replicates
        ]
        if not parts:
            return
        shown = 4 if len(report.groups) > len(parts) else 1
        figures = ("overall", "worst", "mean", "tail")[:shown]
        headers = (sentence_case(self.metric), "Worst group", "Group mean", self.tail)[:shown]
        yield Paragraph(
            "Each figure is the mean over the replicates, with the standard deviation in brackets. "
            "Each replicate may have a different worst group.",
            "quiet",
        )
        yield Grid(
            ("Split", "Replicates", *headers),
            [
                [name, str(len(one.each)), *(self._spread(getattr(one, f)) for f in figures)]
                for name, one in parts
            ],
            range(1, 6),
        )
        rows: list[list[Line]] = [
            [name, run.name, *(self._value(getattr(run, figure)) for figure in figures)]
            for name, one in parts
            for run in one.each
        ]
        yield Folded("Each replicate", [Grid(("Split", "Replicate", *headers), rows, range(2, 6))])

    def promise(self) -> Iterator[str]:
        report = self.report
        if report.guarantee != "none":
            yield (
                f"Each interval holds its true value with a chance of "
                f"{plain_percent(1 - report.alpha)}. So among many groups, a few will not."
            )
        yield _GUARANTEES[report.guarantee]
        unit = "clusters" if report.guarantee == "clustered" else "rows"
        yield (
            f"The intervals assume independent {unit}, and that you chose the groups before "
            "looking at the results."
        )
        yield (
            "The group that scores worst was probably also unlucky, and the intervals in the "
            "tables do not allow for that."
        )
        if any(one.better_than_worst is not None for one in report.groups):
            yield (
                "The worst group is compared with each other group by a test of their difference, "
                "which allows for the number of pairs. Two groups can differ even if their "
                "intervals overlap."
            )
        yield (
            "The mean and the percentile have no interval. Small groups vary more by chance, which "
            "makes a low or high percentile look more extreme than it is."
        )
        if report.replicates:
            yield (
                "A group's value and interval are means over the replicates. The interval shows "
                "how much the choice of test rows matters, and the standard deviation how much "
                "the training seed does."
            )
        if report.random_split:
            yield "The intervals apply to the models trained here, not to models trained again."
        yield "The report says nothing about groups that are not in the data."

    def _grid(self, groups: Sequence[Group]) -> Grid:
        report = self.report
        headers = ["Group", "Rows", sentence_case(self.metric), interval_name(report.alpha)]
        headers += ["Standard deviation"] * bool(report.replicates)
        headers += ["Random split"] * bool(report.random_split)
        is_weighted = any(one.effective_size for one in report.groups)
        headers += ["Effective size"] * is_weighted
        headers += ["Positives"] * self._shows_base_rates
        rows = []
        for one in groups:
            remark = one.reason or ("" if one.ranked else "not ranked")
            row: list[Line] = [(one.name, remark and f"({remark.rstrip('.')})"), f"{one.n:,}"]
            inside = one.inside
            row += (
                [self._value(inside.value), self.units.span(inside)]
                if inside
                else ["undefined", ""]
            )
            if report.replicates:
                row.append("" if one.sd is None else self.units.bare_gap(one.sd))
            if report.random_split:
                row.append(self._estimate(one.random_split))
            if is_weighted:
                row.append(f"{one.effective_size or 0:,.0f}")
            if self._shows_base_rates:
                row.append("" if one.base_rate is None else percent(one.base_rate))
            rows.append(row)
        return Grid(headers, rows, range(1, len(headers)))

    def _intervals(self) -> IntervalPlot:
        report, intervals = self.report, []
        for at, one in enumerate(self.ranked[:_SHOWN]):
            assert one.inside is not None
            intervals.append(
                Interval.of(one.name, one.inside, at == 0 or bool(report.random_split))
            )
            if one.random_split:
                intervals.append(Interval.of("with a random split", one.random_split, False))
        which = "each group" if len(self.ranked) <= _SHOWN else f"the {_SHOWN} worst groups"
        title = f"{sentence_case(self.metric)} in {which}"
        return self._plot(title, intervals, report.overall.value if report.overall else None)

    def _plot(
        self, title: str, intervals: Sequence[Interval], reference: float | None = None
    ) -> IntervalPlot:
        return IntervalPlot(
            title=title,
            show=self.units.value,
            show_tick=self.units.tick,
            intervals=intervals,
            reference=reference,
            caption="" if reference is None else "The dashed line is the value on all rows.",
        )

    def _by_size(self) -> XYPlot:
        step = -(-len(self.ranked) // _MOST_POINTS)
        points = [Point(g.n, g.inside.value, label=g.name) for g in self.ranked[::step] if g.inside]
        return XYPlot(
            title="The groups by size" + (f" (one in {step} is shown)" if step > 1 else ""),
            show=self.units.value,
            show_tick=self.units.tick,
            series=[Series("", points[1:], colour="second"), Series("Worst group", points[:1])],
            x_label="Rows",
            y_label=sentence_case(self.metric),
            caption="Small groups vary more by chance than large ones.",
        )

    def _value(self, value: float | None) -> str:
        return "undefined" if value is None else self.units.value(value)

    def _estimate(self, estimate: Estimate | None) -> str:
        return "undefined" if estimate is None else self.units.estimate(estimate)

    def _worst(self, summary: Summary) -> str:
        inside = summary.worst.inside if summary.worst else None
        return self._value(inside.value if inside else None)

    def _spread(self, spread: Spread | None) -> str:
        if spread is None or spread.sd is None:
            return self._value(spread.mean if spread else None)
        return f"{self.units.value(spread.mean)} ({self.units.bare_gap(spread.sd)})"
