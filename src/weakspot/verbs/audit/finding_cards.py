"""Cards and the overview plot for findings."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from weakspot.records.base import Estimate, Examples
from weakspot.records.defects import AmongPeers, Defect
from weakspot.records.findings import Finding, LargerValues
from weakspot.report.document import (
    Badge,
    Block,
    Bullets,
    Card,
    Code,
    Fact,
    Figures,
    Folded,
    Grid,
    Only,
    Paragraph,
    Picture,
    Pictures,
    Plots,
    in_brief,
    in_full,
)
from weakspot.report.numbers import Units, p_text, percent, sentence_case, share_of
from weakspot.report.plots import Bar, BarPlot, Interval, IntervalPlot
from weakspot.report.rules import as_sql, has_pattern, in_words
from weakspot.rules.learned import is_learned
from weakspot.rules.rule import Rule, node_of
from weakspot.rules.tree import leaves
from weakspot.wording import counted, interval_name, plain_number, shortened

OPEN_CARDS = 3
_QUOTES = 3
_SUGGESTED_BY = {"user": "you", "context": "the context", "llm": "the language model"}
_KINDS = {"hard": Badge("hard cases"), "overconfident": Badge("overconfident", "bad")}
_HARD_CASES = (
    "Those marked as hard cases are difficult to predict: correcting a bias would close less than "
    "half of their gap to the other rows."
)
_LARGER_VALUES = (
    "Those marked as larger values have errors that are no larger than elsewhere, relative to the "
    "true values."
)
_HARD_FOR_ALL = (
    "Those marked as shared by all models say more about the items than about this model."
)


@dataclass(frozen=True)
class FindingCards:
    findings: Sequence[Finding]
    overall: Estimate
    rows: int
    metric: str
    """In words."""
    units: Units
    alpha: float
    had_context: bool
    hard: Collection[Rule] = ()
    """The findings that no bias explains."""

    def key(self) -> str:
        """What the marks mean."""
        hard = [one for one in self.findings if one.rule in self.hard and not one.larger_values]
        on_hard = _HARD_FOR_ALL if any(one.among_peers for one in hard) else _HARD_CASES
        has_larger = any(one.larger_values for one in self.findings)
        return " ".join([on_hard] * bool(hard) + [_LARGER_VALUES] * has_larger)

    def overview(self) -> Plots:
        overall = self.overall
        intervals = [Interval.of("All rows", overall, False)]
        intervals += [
            Interval.of(f"{number}. {shortened(in_words(one.rule), 150)}", one.inside, card=number)
            for number, one in enumerate(self.findings, 1)
        ]
        plot = IntervalPlot(
            title=f"{sentence_case(self.metric)} in each weak spot",
            show=self.units.value,
            show_tick=self.units.tick,
            intervals=intervals,
            reference=overall.value,
            caption=f"The dashed line is the overall value. Each bar is a "
            f"{interval_name(self.alpha)} that allows for the search having tried many subgroups. "
            "The dots do not allow for that, so they tend to overstate the problem.",
        )
        return Plots([plot])

    def cards(self) -> list[Block]:
        cards = [
            Card(
                number,
                f"Where {in_words(finding.rule)}",
                as_sql(finding.rule),
                list(self._badges(finding)),
                list(self._body(finding)),
            )
            for number, finding in enumerate(self.findings, 1)
        ]
        return [*cards[:OPEN_CARDS], *later_cards(cards, "weak spot")]

    def _badges(self, finding: Finding) -> Iterator[Badge]:
        if parent := self._parent(finding):
            yield Badge(f"a worse part of weak spot {parent}", "warning")
        yield from filter(None, [self._kind(finding)])
        yield from foresight(finding, self.had_context)

    def _kind(self, finding: Finding) -> Badge | None:
        if finding.larger_values:
            return Badge("larger values")
        if finding.among_peers and finding.among_peers.is_shared:
            return Badge("shared by all models")
        if finding.diagnosis.kind:
            return _KINDS[finding.diagnosis.kind]
        return _KINDS["hard"] if finding.rule in self.hard else None

    def _body(self, finding: Finding) -> Iterator[Block]:
        is_brief = is_short(finding, self.hard)
        if has_pattern(finding.rule):
            yield in_brief(Paragraph(f"That is, {in_words(finding.rule)}."))
        yield in_brief(self._summary(finding, is_brief))
        yield in_full(Figures(list(self._facts(finding))))
        if finding.caution:
            yield Paragraph(finding.caution, "warning")
        if finding.among_peers:
            yield Paragraph(self._on_peers(finding.among_peers))
        details = list(self._details(finding))
        yield from [Folded("Details", details)] if is_brief else details

    def _details(self, finding: Finding) -> Iterator[Block]:
        counts_one_kind_of_error = self.units.measure.counts != "rows"
        if finding.diagnosis.kind or (finding.diagnosis.driver and not counts_one_kind_of_error):
            yield Paragraph(finding.diagnosis.summary)
        if finding.larger_values:
            yield in_full(Paragraph(on_larger_values(finding.larger_values)))
        if finding.why:
            yield in_full(Paragraph(f"The reason given in the hypothesis: {finding.why}"))
        if finding.examples:
            yield from glimpse(finding.examples, finding.rule)
        yield Only(["html"], list(self._profiles(finding)))
        aliases = Bullets([Code(as_sql(rule)) for rule in finding.also_described_as])
        yield Folded("Other rules that select nearly the same rows", [aliases])
        yield from example_rows(finding.examples)

    def _on_peers(self, among: AmongPeers) -> str:
        inside, outside = map(self.units.value, (among.inside, among.outside))
        if among.peers == 1:
            return f"The other model has {inside} here and {outside} elsewhere."
        return (
            f"The other models average {inside} here and {outside} elsewhere, and {among.worse} "
            f"of the {among.peers} do worse here."
        )

    def _summary(self, finding: Finding, is_brief: bool) -> Paragraph:
        units, kind = self.units, self._kind(finding)
        size = f"{counted(finding.n, 'row')} ({share_of(finding.n, self.rows)})"
        if units.measure.counts != "rows":
            size = units.size(finding.n, self.rows)
        if parent := self._parent(finding):
            size += f", all inside weak spot {parent}"
        if kind and is_brief:
            size += f", {kind.text}"
        gap = f" That is {self._way(finding).lower()} by {units.gap_estimate(finding.gap)}."
        return Paragraph(
            (
                f"{size}. The {self.metric} is",
                Badge(units.value(finding.inside.value), "bad"),
                f", against {units.value(finding.outside.value)} elsewhere.{gap * (not is_brief)}",
            )
        )

    def _facts(self, finding: Finding) -> Iterator[Fact]:
        units = self.units
        share = units.share(finding.n, self.rows)
        if finding.share_of_weight is not None:
            share += f", {share_of(finding.share_of_weight)} of the weight"
        yield Fact("Rows", f"{finding.n:,}", share)
        if finding.effective_n is not None:
            yield Fact("As informative as", f"{finding.effective_n:,.0f}", "rows of equal weight")
        interval = f"{interval_name(self.alpha)} {units.span(finding.inside)}"
        yield Fact(sentence_case(self.metric), units.value(finding.inside.value), interval)
        yield Fact("Elsewhere", units.value(finding.outside.value), units.span(finding.outside))
        yield Fact(
            f"{self._way(finding)} by", units.gap(finding.gap.value), units.gap_span(finding.gap)
        )
        if finding.share_of_loss is not None and finding.errors is not None:
            errors = counted(finding.errors, "error")
            yield Fact("Share of all errors", share_of(finding.share_of_loss), errors)
        elif finding.share_of_loss is not None:
            yield Fact("Share of the total loss", share_of(finding.share_of_loss))
        yield Fact("Adjusted p-value", p_text(finding.p_adjusted))

    def _profiles(self, finding: Finding) -> Iterator[Block]:
        reach = [band.value for profile in finding.profiles for band in profile.bands]
        yield Plots(
            [
                BarPlot(
                    title=f"{sentence_case(self.metric)} by {profile.column}",
                    show=self.units.value,
                    bars=[
                        Bar(
                            shortened(band.label, 40),
                            band.value,
                            band.in_rule,
                            counted(band.n, "row"),
                        )
                        for band in profile.bands
                    ],
                    reference=self.overall.value,
                    reach=reach,
                )
                for profile in finding.profiles
            ]
        )
        if len(finding.profiles) > 1:
            yield Paragraph(
                "Each plot varies one column among the rows that meet the other conditions. "
                "The coloured bars are inside the weak spot.",
                "quiet",
            )

    def _way(self, finding: Finding) -> str:
        if not self.units.measure.is_signed:
            return "Worse"
        return "Higher" if finding.inside.value > finding.outside.value else "Lower"

    def _parent(self, finding: Finding) -> int | None:
        numbered = enumerate(self.findings, 1)
        return next((number for number, one in numbered if one.rule == finding.within), None)


def is_short(finding: Finding, hard: Collection[Rule]) -> bool:
    """Hard cases are kept short, unless the user asked about them."""
    return finding.rule in hard and finding.source != "user"


def on_larger_values(larger: LargerValues) -> str:
    here, elsewhere = percent(larger.inside), percent(larger.outside)
    return (
        f"The true values here are {plain_number(larger.times, 2)} times as large as elsewhere. "
        f"Relative to their size, the error is {'the same' if here == elsewhere else 'lower'}: "
        f"{here} against {elsewhere}."
    )


def later_cards(cards: Sequence[Card], noun: str) -> Iterator[Block]:
    """Those after the first few, which a page folds."""
    if later := cards[OPEN_CARDS:]:
        first, last = later[0].number, later[-1].number
        which = f"{noun} {first}" if first == last else f"{noun}s {first} to {last}"
        yield Only(["html"], [Folded(f"Details of {which}", later)])
        yield Only(["terminal", "markdown"], later)


def is_unforeseen(result: Finding | Defect) -> bool:
    return result.source == "search" and not result.overlapping_hypotheses


def foresight(result: Finding | Defect, had_context: bool) -> Iterator[Badge]:
    if result.source != "search":
        yield Badge(f"suggested by {_SUGGESTED_BY[result.source]}")
    elif had_context and is_unforeseen(result):
        yield Badge("not in any hypothesis", "warning")


def example_rows(examples: Examples | None) -> Iterator[Block]:
    if examples:
        rows = [["(missing)" if v is None else v for v in row] for row in examples.rows]
        yield Only(["html"], [Folded("Example rows", [Grid(examples.columns, rows)])])


def glimpse(examples: Examples, rule: Rule) -> Iterator[Block]:
    """Texts and images say more than a rule on them does."""
    rows = [dict(zip(examples.columns, row, strict=False)) for row in examples.rows]
    yield Pictures(
        [
            Picture(jpeg, _cells(row, examples.columns), _cells(row, examples.outcomes))
            for jpeg, row in zip(examples.thumbnails, rows, strict=False)
            if jpeg
        ]
    )
    texts = dict.fromkeys(filter(None, (row.get(examples.text or "") for row in rows)))
    quotes = [f"“{' '.join(text.split())}”" for text in texts][:_QUOTES]
    if quotes and examples.text in rule.columns:
        yield Only(["html"], [Paragraph("For example:", "quiet"), Bullets(quotes)])
        if any(is_learned(leaf.term) for leaf in leaves(node_of(rule))):
            brief = Paragraph(f"For example: {shortened(quotes[0], 140)}", "quiet")
            yield Only(["terminal", "markdown"], [brief])


def _cells(row: dict[str, str | None], columns: Sequence[str]) -> str:
    return "; ".join(
        f"{name}: {shortened(row[name] or '', 40)}" for name in columns if row.get(name)
    )
