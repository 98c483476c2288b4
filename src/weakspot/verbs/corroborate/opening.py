"""The opening of the report: whether the scores and the ranking hold, and what follows."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from weakspot.report.document import Block, Paragraph, what_to_do
from weakspot.verbs.corroborate.result import CorroborateResult, Score
from weakspot.verbs.corroborate.score_text import ScoreText, is_predicted
from weakspot.wording import counted, joined

_ALMOST_THE_SAME, _SIMILAR = 0.9, 0.7
"""The least rank correlations that are described so."""
_SMALL_DROP, _SMALL_NEAR_AN_END = 0.02, 0.1
_WIDE_MARGIN = 0.05
_FEW = {2: "Two", 3: "Three", 4: "Four"}
_TOPS = (10, 5, 3)
"""The best models are the first of these counts that is at most a third of all, or else one."""


class _Top(NamedTuple):
    """How many of the reference's `size` best models are among as many on another benchmark."""

    benchmark: str
    size: int
    kept: int


class Opening(ScoreText):
    def __init__(self, report: CorroborateResult) -> None:
        super().__init__(report)
        self.shared: dict[str, list[tuple[Score, Score]]] = defaultdict(list)
        """For each other benchmark, the models' scores on the reference and on it."""
        for first, *others in (one.scores for one in report.models):
            for other in others if first.benchmark == report.reference_benchmark else ():
                self.shared[other.benchmark].append((first, other))
        self.scores = self._how_scores_hold() if self.shared else None
        tops = [top for top in map(self._top, self.shared) if top.kept < top.size]
        self.changed_top = min(tops, key=lambda one: one.kept / one.size, default=None)
        self.ranking = self._how_ranking_holds()

    def _top(self, benchmark: str) -> _Top:
        """Models that are tied for the last place all count as among the best."""
        sign = 1 if self.report.higher_is_better else -1
        pairs = [(sign * a.value, sign * b.value) for a, b in self.shared[benchmark]]
        size = next((one for one in _TOPS if 3 * one <= len(pairs)), 1)
        first, other = (sorted(values)[-size] for values in zip(*pairs, strict=True))
        return _Top(benchmark, size, sum(a >= first and b >= other for a, b in pairs))

    def _drop(self, benchmark: str) -> float:
        fall = fmean(first.value - other.value for first, other in self.shared[benchmark])
        return (fall if self.report.higher_is_better else -fall) / self.whole

    def _is_small(self, benchmark: str) -> bool:
        start = fmean(first.value for first, _ in self.shared[benchmark]) / self.whole
        most = _SMALL_DROP * abs(start)
        if self.units.measure.is_rate:
            most = min(_SMALL_DROP, _SMALL_NEAR_AN_END * min(start, 1 - start))
        return round(self._drop(benchmark) - most, 12) <= 0

    def _how_scores_hold(self) -> str:
        if all(map(self._is_small, self.shared)):
            return "seem to hold" if any(map(self._is_imprecise, self.shared)) else "hold"
        known = [one.excess_spread for one in self.report.models if one.excess_spread]
        is_chance = sum(one.low > 0 for one in known) < len(known) / 2
        return "may not hold" if is_chance else "do not hold"

    def _is_imprecise(self, benchmark: str) -> bool:
        margins = [
            (one.high - one.low) / 2 / (self.whole if self.in_points else abs(one.value) or 1)
            for pair in self.shared[benchmark]
            for one in pair
            if one.low is not None and one.high is not None
        ]
        return bool(margins) and fmean(margins) > _WIDE_MARGIN

    def _how_ranking_holds(self) -> str | None:
        """Goes by the pair of benchmarks that agrees least."""
        found = [one.spearman for one in self.ranked if one.spearman]
        if not found:
            return None
        if found[0].value < _SIMILAR:
            return "does not" if found[0].high < _ALMOST_THE_SAME else "may not"
        if any(one.low <= 0 for one in found):
            return "seems to"
        is_close = found[0].value >= _ALMOST_THE_SAME and not self.changed_top
        return "does" if is_close else "mostly does"

    def headline(self) -> str:
        if len(self.report.benchmarks) == 1:
            return "One benchmark cannot show whether a score holds elsewhere"
        if self.scores is None:
            reference = self.report.reference_benchmark
            return f"No model has a score on both {reference} and another benchmark"
        scores = f"The scores {self.scores} across benchmarks"
        if self.ranking is None:
            return scores
        if ("not" in self.scores) != ("not" in self.ranking):
            on_average = " on average" * ("not" in self.ranking)
            return f"{scores}{on_average}, but the ranking {self.ranking}"
        too = "either" if "not" in self.scores else "as well"
        return f"{scores}, and the ranking {self.ranking} {too}"

    def lead(self) -> Iterator[Block]:
        report = self.report
        scope = (
            f"This report covers {counted(len(report.models), 'model')} on "
            f"{counted(len(report.benchmarks), 'benchmark')}."
        )
        yield Paragraph((scope, *self._change(), self._order(), self._best_models()))
        yield Paragraph(" ".join(self._best_model()))
        yield what_to_do(" ".join(self._advice()))

    def _change(self) -> Iterator[str]:
        if not self.shared:
            return
        reference = self.report.reference_benchmark
        name = max(self.shared, key=lambda one: (not self._is_small(one), self._drop(one)))
        subject = f"{'On average, the' if len(self.shared[name]) > 1 else 'The'} {self.metric}"
        if self._drop(name) > 0:
            size = self.units.gap(self._drop(name))
            largest = ", which is the largest drop" * (
                len(self.shared) > 1 and self._is_small(name)
            )
            yield f"{subject} is {size} worse on {name} than on {reference}{largest}."
        else:
            others = joined(self.shared, "or") if len(self.shared) <= 3 else "the others"
            yield f"{subject} is no worse on {others} than on {reference}."
        if self.scores == "may not hold":
            yield "With test sets of this size, that could be chance."
        elif self.scores == "seem to hold":
            yield "Test sets of this size could hide a real drop."

    def _order(self) -> str:
        if not self.ranked or (least := self.ranked[0]).spearman is None:
            return ""
        pair, spearman = f"{least.first} and {least.second}", least.spearman
        if spearman.high < 0:
            return f"Models that do well on {least.first} tend to do badly on {least.second}."
        if spearman.value < _SIMILAR:
            if spearman.low <= 0:
                return f"The benchmarks {pair} may not agree at all on the order of the models."
            return f"The benchmarks {pair} agree only partly on the order of the models."
        which = "The benchmarks"
        if len(self.ranked) < len(self.report.agreements):
            which += " that can be compared"
        is_close = spearman.value >= _ALMOST_THE_SAME and not self.changed_top
        order = "almost the same" if is_close else "a similar"
        text = f"{which} put the models in {'the same' if spearman.value == 1 else order} order"
        if any(one.spearman and one.spearman.low <= 0 for one in self.ranked):
            return f"{text}, but with so few models, some of that could be chance."
        return f"{text}."

    def _best_models(self) -> str:
        """A rank correlation can be high although the best models differ."""
        if (top := self.changed_top) is None:
            return ""
        reference = self.report.reference_benchmark
        if top.size == 1:
            return f"The best model on {reference} is not the best on {top.benchmark}."
        kept = f"{'only ' * (top.kept < 0.8 * top.size)}{top.kept}" if top.kept else "none"
        return (
            f"Of the top {top.size} on {reference}, {kept} "
            f"{'are' if top.kept > 1 else 'is'} in the top {top.size} on {top.benchmark}."
        )

    def _best_model(self) -> Iterator[str]:
        best, *others = self.report.models
        mean = self.value(best.mean)
        peers = [one for one in others if len(one.scores) == len(best.scores)]
        if not others:
            yield f"The model's average {self.metric} is {mean}."
        else:
            among = " among the models with the most benchmarks" * (len(peers) < len(others))
            equal = sum(self.value(one.mean) == mean for one in peers)
            tie = f", tied with {counted(equal, 'other model')}" * bool(equal)
            yield f"{best.name} has the best average {self.metric}{among}, {mean}{tie}."
        if len(best.scores) > 1:
            yield f"Its worst is {self.value(best.worst.value)}, on {best.worst.benchmark}."
        if is_predicted(best):
            yield f"On a new benchmark of this kind, expect {self.ahead(best)} ({self.interval})."
        elif len(best.scores) in _FEW:
            count = _FEW[len(best.scores)]
            yield f"{count} benchmarks are too few to predict its score on a new one."

    def _advice(self) -> Iterator[str]:
        if self.scores is None:
            yield "Score the same models on at least two benchmarks, and run this again."
            return
        if self.ranking or self.changed_top:
            yield "Shortlist models on the benchmark that is most like your own data."
        if self.scores == "hold" and "not" not in (self.ranking or ""):
            reference = self.report.reference_benchmark
            yield f"You can quote the scores on {reference} for data like these benchmarks."
            return
        if self.scores == "do not hold":
            yield "Do not expect the same score on your own data."
        elif self.scores != "hold":
            yield "Test on more examples to see whether the scores really change."
        yield "Quote a model's worst score together with its average."
