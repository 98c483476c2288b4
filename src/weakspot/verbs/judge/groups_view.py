"""The part of a judge's report that scores each group or model."""

from collections.abc import Iterator, Sequence

from weakspot.records.base import Estimate
from weakspot.report.document import Block, Grid, Paragraph, Plots
from weakspot.report.numbers import RATES, Units
from weakspot.report.plots import Interval, IntervalPlot
from weakspot.verbs.judge.result import GroupScore, JudgeResult
from weakspot.wording import interval_name, listed

_MOST_PLOTTED = 30


def groups(result: JudgeResult) -> Iterator[Block]:
    return _scores(result.groups, "group", "score", Units(result.measure), result.alpha)


def models(result: JudgeResult) -> Iterator[Block]:
    return _scores(result.models, "model", "win rate", RATES, result.alpha)


def misrated(groups: Sequence[GroupScore]) -> list[tuple[GroupScore, Estimate]]:
    """Beside a group that is overrated, the others look underrated though they are scored well."""
    shown = [(one, one.bias) for one in groups if one.is_overrated is not None and one.bias]
    own = [
        (one, bias) for one, bias in shown if (bias.low > 0 if one.is_overrated else bias.high < 0)
    ]
    return own or sorted(shown, key=lambda pair: -abs(pair[1].value))[:1]


def _scores(
    groups: Sequence[GroupScore], kind: str, score: str, units: Units, alpha: float
) -> Iterator[Block]:
    if not groups:
        return
    yield from map(Paragraph, _standing(groups, kind, score, units))

    def cells(one: GroupScore) -> list[str]:
        own = units.value(one.judge_only.value) if one.judge_only else "no verdicts"
        true = units.estimate(one.estimate) if one.estimate else "too few labels"
        return [one.name, f"{one.n:,}", f"{one.n_labelled:,}", true, own]

    true = f"True {score} ({interval_name(alpha)})"
    headers = (kind.capitalize(), "Rows", "Labels", true, "Judge alone")
    yield Grid(headers, list(map(cells, groups)), (1, 2, 3, 4))
    intervals = [Interval.of(one.name, one.estimate) for one in groups if one.estimate]
    if 1 < len(intervals) <= _MOST_PLOTTED:
        title = f"True {score} by {kind}"
        yield Plots(
            [IntervalPlot(title=title, show=units.value, show_tick=units.tick, intervals=intervals)]
        )


def _standing(groups: Sequence[GroupScore], kind: str, score: str, units: Units) -> Iterator[str]:
    top, others = groups[0], [one for one in groups if one.gap]
    if close := [one.name for one in others if one.gap and one.gap.low <= 0]:
        yield (
            f"{top.name!r} has the highest estimate, but its lead over {listed(close)} could be "
            "chance."
            + f" Every other {kind} with an estimate is confirmed to be lower."
            * (len(close) < len(others))
        )
    elif others:
        yield f"{top.name!r} has the highest true {score}, by too much to be chance."
    for one, bias in misrated(groups):
        yield (
            f"The judge {'overrates' if one.is_overrated else 'underrates'} {one.name!r} compared "
            f"with the other {kind}s. The {score} that it gives there is "
            f"{units.gap(abs(bias.value))} too {'high' if bias.value > 0 else 'low'}."
        )
