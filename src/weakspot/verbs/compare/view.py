"""The report of a comparison."""

from collections.abc import Iterator

from weakspot.records.base import Estimate
from weakspot.report.common_sections import framed
from weakspot.report.document import (
    Badge,
    Block,
    Bullets,
    Card,
    Code,
    Document,
    Fact,
    Figures,
    Folded,
    Paragraph,
    Plots,
    Section,
    in_brief,
    in_full,
)
from weakspot.report.gaps import gap_plot
from weakspot.report.numbers import p_phrase, p_text, sentence_case, share_of
from weakspot.report.paired_scorecard import scorecard_blocks
from weakspot.report.plots import Interval, IntervalPlot
from weakspot.report.rules import as_sql, in_words
from weakspot.report.worse_classes import worse_classes_promise, worse_classes_section
from weakspot.verbs.compare.opening import Opening
from weakspot.verbs.compare.result import CompareResult, HandOver, Regression
from weakspot.wording import (
    NO_GUARANTEE,
    counted,
    interval_name,
    joined,
    plain_percent,
    shortened,
)

_TESTS = {
    "exact": "In each row one model wins or the two tie, so the test is McNemar's, which is exact.",
    "approximate": (
        "The differences between the models take many values or have weights, so the test uses "
        "empirical likelihood. It is an approximation, which was checked by simulation."
    ),
    "clustered": (
        "The test counts each cluster, not each row, as one piece of evidence. It is an "
        "approximation, which was checked by simulation."
    ),
}


def document(result: CompareResult) -> Document:
    view = _View(result)
    sides = sentence_case(view.old), sentence_case(view.new)
    scorecard = scorecard_blocks(result.scorecard, result.alpha, view.new, view.old)
    search = f"Where the {view.new} is worse" if result.findings else "The search for subgroups"
    return framed(
        result,
        title="Comparison",
        headline=view.headline,
        tone=view.tone,
        lead=list(view.lead()),
        sections=[
            Section("Hand-over to people", list(view.hand_over(result.hand_over))),
            Section(search, list(view.regressions())),
            worse_classes_section(result.worse_classes, view.units, *sides, result.alpha),
            Section("Scorecard", [*scorecard, *view.rows_won()]),
        ],
        promise=list(view.promise()),
    )


class _View(Opening):
    def regressions(self) -> Iterator[Block]:
        result = self.result
        if not (result.was_searched and result.gap):
            return
        if result.findings:
            if result.widespread:
                yield Paragraph("A subgroup is listed only if it lost more than the other rows.")
            chance = plain_percent(result.alpha)
            risk = f"The chance that any of these findings is false is at most {chance}."
            yield Paragraph((risk, *self.not_searched()), "quiet")
        elif not result.widespread and self.searched.is_telling:
            yield Paragraph((self.searched.sentence, self._reach()))
            if how := tuple(self.not_searched()):
                yield Paragraph(how)
        yield self._overview(result.gap)
        yield from self._cards()

    def rows_won(self) -> Iterator[Block]:
        result = self.result
        if result.gap and result.better_rows is not None:
            yield Paragraph(
                f"Row by row, the {self.new} does better than {self.the_old} in "
                f"{counted(result.better_rows, 'row')} and worse in {result.worse_rows:,}."
            )

    def _reach(self) -> str:
        sizes = [
            f"{self.units.gap(one.gap)} worse in {one.share:.0%} of the {self.rows}"
            for one in self.result.detectable
            if one.gap is not None
        ]
        if not sizes:
            return "With this little data, even a subgroup that is much worse could be missed."
        return (
            f"It would probably have found a subgroup if the {self.new} were at least "
            f"{joined(sizes, 'or')}. Anything smaller could have been missed."
        )

    def _overview(self, gap: Estimate) -> Plots:
        intervals = [Interval.of("All rows", gap, self.result.verdict == "worse")]
        intervals += [
            Interval.of(f"{number}. {shortened(in_words(one.rule), 150)}", one.gap, True, number)
            for number, one in enumerate(self.result.findings, 1)
        ]
        title = f"How much worse the {self.new} is"
        caption = f"To the right of the dashed line, the {self.new} is worse than {self.the_old}."
        return Plots([gap_plot(title, intervals, self.units, 0.0, caption)])

    def _cards(self) -> Iterator[Block]:
        numbers = {one.rule: number for number, one in enumerate(self.result.findings, 1)}
        for one in self.result.findings:
            inside = (
                f"an even worse part of subgroup {numbers.get(one.within)}" if one.within else ""
            )
            badges = [Badge(inside, "warning")] if inside else []
            title, blocks = f"Where {in_words(one.rule)}", list(self._card(one, inside))
            yield Card(numbers[one.rule], title, as_sql(one.rule), badges, blocks)

    def _card(self, one: Regression, inside: str) -> Iterator[Block]:
        units = self.units
        size, share = units.size(one.n, self.result.n), units.share(one.n, self.result.n)
        yield in_brief(
            Paragraph(
                (
                    f"This is {inside}." * bool(inside),
                    f"In these {size}, the {self.metric} is",
                    Badge(units.value(one.inside.value), "bad"),
                    f"against {units.value(one.baseline.value)} for {self.the_old}. That is "
                    f"{self.change(one.gap)}.",
                )
            )
        )
        gap_span = f"{interval_name(self.result.alpha)} {units.gap_span(one.gap)}"
        facts = [
            Fact("Rows", f"{one.n:,}", share),
            Fact("Worse by", units.gap(one.gap.value), gap_span),
            self._fact(self.new, one.inside),
            self._fact(self.old, one.baseline),
            Fact("Rows that are worse", f"{one.worse_rows:,}", f"{one.better_rows:,} are better"),
            Fact("Adjusted p-value", p_text(one.p_adjusted)),
        ]
        yield in_full(Figures(facts))
        if one.caution:
            yield Paragraph(one.caution, "warning")
        others = Bullets([Code(as_sql(rule)) for rule in one.also_described_as])
        yield Folded("Other rules that select nearly the same rows", [others])

    def _fact(self, name: str, estimate: Estimate) -> Fact:
        return Fact(
            sentence_case(name), self.units.value(estimate.value), self.units.span(estimate)
        )

    def hand_over(self, plan: HandOver | None) -> Iterator[Block]:
        result = self.result
        if not (plan and result.overall and result.baseline):
            return
        if plan.rule is not None:
            cases = f"Hand these cases ({share_of(plan.share)} of the {self.rows}) to a person:"
            yield Paragraph((cases, Code(as_sql(plan.rule))))
        elif plan.cases == "all":
            yield Paragraph("People do better overall, so the plan hands every case to them.")
        else:
            yield Paragraph("No kind of case was found that people are shown to decide better.")
        yield Paragraph(
            f"With this plan the {self.metric} is {self.units.estimate(plan.combined)}, measured "
            "on rows that were not used to choose it. Compared with the model alone, that is "
            f"{self.change(plan.gap_to_model)}. Compared with people alone, it is "
            f"{self.change(plan.gap_to_people)}."
        )
        plot = IntervalPlot(
            title=f"{sentence_case(self.metric)}, by who decides",
            show=self.units.value,
            show_tick=self.units.tick,
            intervals=[
                Interval.of("The model alone", result.overall, False),
                Interval.of("People alone", result.baseline, False),
                Interval.of("Both, with this plan", plan.combined, True),
            ],
        )
        yield Plots([plot])

    def promise(self) -> Iterator[str]:
        result, interval = self.result, interval_name(self.result.alpha)
        if result.p_value is not None:
            yield f"The two-sided paired test on all rows gives {p_phrase(result.p_value)}."
        unit = "clusters" if result.guarantee == "clustered" else "rows"
        assumption = f"This assumes independent {unit} that neither model was trained on."
        if not result.was_searched and result.guarantee != "none":
            yield f"The {interval} of the difference is an approximation, checked by simulation."
            yield assumption
            return
        if result.guarantee == "none":
            yield NO_GUARANTEE
        else:
            yield (
                f"With a chance of at least {plain_percent(1 - result.alpha)}, the {self.new} is "
                f"truly worse than {self.the_old} in every listed subgroup, however many were "
                f"searched. The overall difference has a separate {interval}."
            )
            yield _TESTS[result.guarantee]
            yield assumption
        yield (
            "A listed subgroup was picked for looking bad, so it will usually look a little better "
            "on fresh rows. Its intervals are widened to allow for that."
        )
        if result.hand_over:
            yield (
                "The hand-over was measured by cross-validation: each fifth of the rows was "
                "assigned by rules found on the other four fifths. It assumes that people decide "
                "just as well when they see only the cases handed to them."
            )
        yield from worse_classes_promise(result.worse_classes, result.alpha)
        if columns := self.searched.columns:
            yield f"These columns were searched: {joined(columns)}."
