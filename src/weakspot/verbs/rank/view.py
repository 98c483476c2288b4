"""The report of a ranking."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from weakspot.report.common_sections import framed
from weakspot.report.document import (
    Block,
    Document,
    Folded,
    Grid,
    Paragraph,
    Plots,
    Section,
    in_brief,
    in_full,
    what_to_do,
)
from weakspot.report.numbers import Units, metric_words, sentence_case
from weakspot.report.plots import Interval, IntervalPlot, Scale
from weakspot.verbs.rank.leads_view import benchmark_blocks
from weakspot.verbs.rank.model_names import short_names
from weakspot.verbs.rank.result import GroupRanking, ModelPair, RankedModel, RankResult
from weakspot.verbs.rank.ties_view import tie_blocks
from weakspot.wording import NO_GUARANTEE, counted, interval_name, joined, plain_percent

_MOST_SHOWN = 25
_MOST_CHANGES = 10
_MOST_NAMED = 3


@dataclass(frozen=True, kw_only=True)
class _RankPlot(IntervalPlot):
    @cached_property
    def scale(self) -> Scale:
        last = int(max(2, *(one.high for one in self.intervals)))
        return Scale(1, last, tuple(sorted({round(1 + (last - 1) * at / 4) for at in range(5)})))


def document(result: RankResult) -> Document:
    view = _View(result)
    return framed(
        result,
        title="Ranking",
        headline=_headline(result, view.leaders),
        tone="neutral",
        lead=list(view.lead()),
        sections=[
            Section("Leaderboard", list(view.leaderboard())),
            Section("Ties", list(tie_blocks(result, view.names))),
            Section("Ranking within each group", list(view.groups())),
            Section("Test items to check", list(benchmark_blocks(result))),
        ],
        promise=list(view.promise()),
    )


def _headline(result: RankResult, leaders: Sequence[str]) -> str:
    if len(leaders) == 1:
        return f"{leaders[0]} is the {'best' if len(result.models) > 2 else 'better'} model"
    if len(leaders) == len(result.models) > 2:
        return f"All {len(leaders):,} models are tied"
    named = joined(leaders) if len(leaders) <= _MOST_NAMED else counted(len(leaders), "model")
    return f"{named} are tied{' for first place' * (len(result.models) > 2)}"


def _ranks(model: RankedModel) -> str:
    best, worst = model.best_rank, model.worst_rank
    return str(best) if best == worst else f"{best} to {worst}"


def _some(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return joined([*names[:_MOST_NAMED], *([f"{rest:,} more"] if rest > 0 else [])])


class _View:
    def __init__(self, result: RankResult) -> None:
        self.result, self.units = result, Units(result.measure)
        self.metric = metric_words(result.metric)
        if result.metric in ("quality", "loss"):
            as_rate = "accuracy" if result.metric == "quality" else "error rate"
            self.metric = as_rate if result.measure.is_rate else f"average {result.metric}"
        self.names = short_names(result)
        self.leaders = [self.names[one] for one in result.leaders]
        self.chance = plain_percent(1 - result.alpha)
        self.interval = interval_name(result.alpha)

    def lead(self) -> Iterator[Block]:
        result = self.result
        yield Paragraph(self._top_two())
        if changed := [one.name for one in result.groups if one.reversals]:
            where = f"in {len(changed):,} of the {len(result.groups):,} groups of items"
            if len(changed) == 1:
                where = f"where {changed[0]}"
            yield Paragraph((f"Some models change places {where}.", self._first_loses(changed)))
        silent = [one for one in result.models if one.unanswered]
        if silent and (choice := result.run.options.get("unanswered")):
            most = max(silent, key=lambda one: one.unanswered)
            who = f"{self.names[most.name]} left {counted(most.unanswered, 'item')} unanswered"
            if len(silent) > 1:
                who += f", and {counted(len(silent) - 1, 'other model')} also left some"
            fate = "count as wrong" if choice == "wrong" else "are left out for all models"
            yield Paragraph(f"{who}. Unanswered items {fate}.")
        yield what_to_do(" ".join(self._advice()))

    def _top_two(self) -> str:
        result, units = self.result, self.units
        (first, second, *_), top = result.models, result.pairs[0]
        verdict = "could be chance" if top.tied else "is too large to be chance"
        if top.depends_on_unanswered:
            verdict = "holds only if the unanswered items are left out"
        elif result.guarantee == "none" and not top.tied:
            verdict = "may be less certain than it looks"
        return (
            f"On {counted(result.n, 'test item')}, the {self.metric} is "
            f"{units.value(first.inside.value)} for {self.names[first.name]} and "
            f"{units.value(second.inside.value)} for {self.names[second.name]}"
            f"{', the runner-up' * (len(result.models) > 2 and not top.tied)}. The gap of "
            f"{units.gap_estimate(top.gap, result.alpha)} {verdict}."
        )

    def _first_loses(self, changed: Sequence[str]) -> str:
        first = self.result.models[0].name
        groups = [one.name for one in self.result.groups if first not in _could_be_first(one)]
        where = "there" if groups == changed else f"where {_some(groups)}"
        return f"Another model beats {self.names[first]} {where}." * bool(groups)

    def _advice(self) -> Iterator[str]:
        result, leaders = self.result, self.leaders
        if result.guarantee == "none":
            yield "Follow the warning above and run this again before you choose a model."
        elif any(
            one.depends_on_unanswered and self.names[one.behind] in leaders for one in result.pairs
        ):
            yield "Decide whether unanswered items count as wrong, and run this again."
        elif len(leaders) == 1:
            yield f"If overall {self.metric} is what matters, choose {leaders[0]}."
        else:
            who = "the models" if len(leaders) == len(result.models) else _some(leaders)
            yield (
                f"Choose {'between' if len(leaders) == 2 else 'among'} {who} on other grounds, "
                "such as cost, or test them on more items."
            )
        if any(one.reversals for one in result.groups):
            yield "If one group matters most to you, use the ranking for that group."
        if suspects := len({one.id for one in result.items}):
            yield f"Have someone check the {counted(suspects, 'test item')} that may be faulty."

    def leaderboard(self) -> Iterator[Block]:
        models, units = self.result.models, self.units
        shown = models[:_MOST_SHOWN]
        ranges = [
            Interval(
                self.names[one.name], one.rank, one.best_rank, one.worst_rank, one.best_rank == 1
            )
            for one in shown
        ]
        caption = (
            "The dot is the rank on these items, where 1 is best, and the bar is the range of "
            "possible ranks. Models that could be first are highlighted."
        )
        yield Paragraph(
            "Another sample of items could give another order, so each model has a range of "
            "possible ranks."
            + f" With {self.chance} confidence, every model's true rank is in its range."
            * (self.result.guarantee != "none")
        )
        yield self._table(shown, self.result.n)
        if any(one.own_items != self.result.n for one in shown):
            yield Paragraph(
                "The last column also counts items that other models lack, so do not use it to "
                "compare models.",
                "quiet",
            )
        if len(models) > len(shown):
            rest = counted(len(models) - len(shown), "more model")
            yield in_brief(Paragraph(f"Save the report with --out to see {rest}.", "quiet"))
            yield Folded(sentence_case(rest), [self._table(models[len(shown) :], self.result.n)])
        plot = IntervalPlot(
            title=sentence_case(self.metric),
            show=units.value,
            show_tick=units.tick,
            intervals=[
                Interval.of(self.names[one.name], one.inside, one.best_rank == 1) for one in shown
            ],
            caption=f"Each bar is one model's {self.interval}. Two bars can overlap even when one "
            "model is confirmed to be better, because models are compared item by item.",
        )
        ranks = _RankPlot(
            title="Possible ranks", show="{:.0f}".format, intervals=ranges, caption=caption
        )
        yield from (Plots([ranks]), Plots([plot]))

    def _table(self, models: Sequence[RankedModel], compared: int) -> Grid:
        has_own = any(one.own_items != compared for one in models)
        headers = ["Rank", "Model", f"{sentence_case(self.metric)} ({self.interval})"]
        rows = [
            [_ranks(one), self.names[one.name], self.units.estimate(one.inside)]
            + [f"{self.units.value(one.on_own_items)} of {one.own_items:,}"] * has_own
            for one in models
        ]
        return Grid(headers + ["On all its items"] * has_own, rows, numeric=(2, 3))

    def groups(self) -> Iterator[Block]:
        if not (groups := self.result.groups):
            return
        changed = sorted(
            (one for one in groups if one.reversals), key=lambda one: -_largest(one).gap.value
        )
        if not changed:
            yield Paragraph(
                f"No change in the order of the models was confirmed in "
                f"{counted(len(groups), 'group')}. A small group may have too few items to show "
                "one."
            )
        lines = [Paragraph(self._reversal(one)) for one in changed]
        yield from lines[:_MOST_CHANGES]
        yield Folded("More groups in which the order changes", lines[_MOST_CHANGES:])
        rows = [
            [one.name, f"{one.n:,}", _some([self.names[name] for name in _could_be_first(one)])]
            for one in groups
        ]
        grid = Grid(("Group", "Items", "Could be first"), rows, numeric=(1,))
        yield grid if len(rows) <= _MOST_SHOWN else in_full(grid)
        for one in groups:
            yield Folded(
                f"Leaderboard where {one.name}", [self._table(one.models[:_MOST_SHOWN], one.n)]
            )

    def _reversal(self, group: GroupRanking) -> str:
        pair, others = _largest(group), len(group.reversals) - 1
        return (
            f"Where {group.name}, {self.names[pair.ahead]} overtakes {self.names[pair.behind]} and "
            f"is better by {self.units.gap_estimate(pair.gap)}."
            + f" In total, {others + 1:,} pairs of models change places there."
            * bool(others)
        )

    def promise(self) -> Iterator[str]:
        result = self.result
        unit = "clusters" if result.guarantee == "clustered" else "items"
        if result.guarantee == "none":
            yield NO_GUARANTEE
        else:
            yield (
                f"The chance is about {self.chance} or more that all the ranges of possible ranks "
                "are right, and that every pair of models that is not tied is in its true order. "
                "This is an approximation, which was checked by simulation."
            )
        yield (
            "A model's true rank is the one that it would get on an unlimited number of similar "
            f"items. This assumes that the {unit} are independent, that they are a random sample "
            "of the task, and that no model was trained on them. A different prompt can give "
            "different ranks."
        )
        yield (
            f"Each pair of models is compared on the same {unit}, and Romano and Wolf's step-down "
            "method allows for the number of pairs. The interval for a single model's "
            f"{self.metric} is not adjusted in that way."
        )
        if result.groups and result.guarantee != "none":
            yield (
                "The ranges within groups have a separate guarantee: the chance is about "
                f"{self.chance} or more that all of them are right."
            )
        yield "The test items to check are picked by rules of thumb, and many of them may be fine."


def _could_be_first(group: GroupRanking) -> list[str]:
    return [one.name for one in group.models if one.best_rank == 1]


def _largest(group: GroupRanking) -> ModelPair:
    return max(group.reversals, key=lambda pair: pair.gap.value)
