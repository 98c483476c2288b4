"""Search a large table's sample leniently for defects, and confirm them on all rows.

A rule's weight is fixed beforehand, so its test on all rows holds however the rule was found.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from weakspot.options.search import SearchOptions
from weakspot.outcomes.calibration import Bias
from weakspot.records.defects import DefectKind
from weakspot.rules.grid import cell_rule
from weakspot.search.counting import Slice
from weakspot.search.defects.confirmation import AllRows, Confirmed, Confirmer
from weakspot.search.defects.grouped import GroupedResiduals
from weakspot.search.defects.grouped_query import ask_for, count_known
from weakspot.search.defects.rows import DefectRows, LargeRows
from weakspot.search.defects.search import DefectFinder
from weakspot.search.defects.significance import KIND_SHARES
from weakspot.search.hypotheses import BudgetShares
from weakspot.search.large.shortlist import SAMPLE_ALPHA
from weakspot.search.refinement import Split
from weakspot.stats.residuals import Residuals

_LEAST_SHARE_OF_THE_SAMPLES_GAP = 0.25
"""Rounding the predictions can leave a tiny gap, which very many rows would confirm."""


def for_the_sample(options: SearchOptions, share: float) -> SearchOptions:
    """A sample's sizes and gaps are only about right."""
    return replace(
        options,
        min_size=max(round(options.min_size * share / 2), min(options.min_size, 10)),
        max_size=options.max_size and math.ceil(options.max_size * share * 1.1) + 10,
    )


class LargeConfirmer(Confirmer):
    """A rule must pass leniently in the sample, and then in all rows."""

    def __init__(self, lenient: Confirmer, budget: BudgetShares, large: LargeRows) -> None:
        super().__init__(lenient.rows, budget)
        self._lenient, self._large = lenient, large
        self._asked: dict[int, tuple[set[Slice], Callable[[], GroupedResiduals]]] = {}

    def foresee(self, candidates: Sequence[Confirmed], earlier: Sequence[Confirmed]) -> None:
        """A rule that was not foreseen costs a pass over the table."""
        axes = self.rows.problem.axes
        for target in dict.fromkeys(one.target for one in candidates):
            own = [*earlier, *(one for one in candidates if one.target == target)]
            parts = [*(one.part for one in own), *((one.split,) for one in own if one.split)]
            rules = {p: cell_rule(p, axes) if isinstance(p, tuple) else p for p in parts}
            asked = ask_for(self._large.scores, self.rows.residuals[target].target, rules)
            self._asked[target] = set(rules), cache(asked)

    def confirm(
        self,
        part: Slice,
        target: int,
        allowed: Residuals | None = None,
        split: Split | None = None,
        kinds: Iterable[DefectKind] = KIND_SHARES,
    ) -> Confirmed | None:
        if not (found := self._lenient.confirm(part, target, allowed, split, kinds)):
            return None
        if part not in self._asked.get(target, ((),))[0]:
            self.foresee([found], [])
        return self.in_all_rows(found, [])

    def in_all_rows(self, found: Confirmed, earlier: Sequence[Confirmed]) -> Confirmed | None:
        """As printed, and also allowing for the earlier defects."""
        grouped, part, kind = self._asked[found.target][1](), found.part, found.kind
        masks, allowed = grouped.by_band.masks, grouped.printed
        for one in earlier:
            side = masks[one.split,] if one.split else 0
            allowed = allowed.within(masks[one.part] * (side + np.intp(1)))
        each = [grouped.printed, allowed] if earlier else [allowed]
        bias, limits = Bias(allowed, masks[part]), self._large.options
        if not limits.min_size <= bias.target.size <= (limits.max_size or math.inf):
            return None
        level, gap = self.alpha * self.weight_of(part) * self.shares[kind], bias.gap(kind)
        log_p = max(grouped.log_p(residuals, part, kind) for residuals in each)
        if split := found.split:
            split_level = self.split_level(part, split)
            of_split = max(grouped.split_log_p(residuals, part, (split,)) for residuals in each)
            both_ways = self.gap_both_ways(bias, masks[split,]) if kind == "too_sure" else gap
            if of_split > math.log(split_level) or not both_ways:
                split = None
            elif kind == "too_sure":
                gap = both_ways
                level, log_p = (
                    (split_level, of_split) if log_p > math.log(level) else (level, log_p)
                )
        least_gap = max(self.least_gap, _LEAST_SHARE_OF_THE_SAMPLES_GAP * found.gap)
        if log_p > math.log(level) or gap <= least_gap:
            return None
        all_rows = AllRows(bias, masks[split,] if split else None, grouped.observed(part, level))
        return replace(found, level=level, log_p=log_p, gap=gap, split=split, all_rows=all_rows)


class LargeDefectFinder(DefectFinder):
    """`run` searches the sample and puts its questions to the engine, and `settle` has them run."""

    def __init__(self, rows: DefectRows, budget: BudgetShares, large: LargeRows) -> None:
        super().__init__(rows, budget, SAMPLE_ALPHA)
        self._strict = LargeConfirmer(self.confirmer, budget, large)
        self._count = count_known(large.scores, rows.residuals[0].target)

    @property
    def n(self) -> int:
        return self._count()

    def run(self) -> None:
        self._search()
        lenient, targets = self.confirmer, range(len(self.rows.residuals))
        named = (lenient.confirm(part, target) for part in lenient.named for target in targets)
        self._strict.foresee([*self.found, *filter(None, named)], self.found)

    def settle(self) -> None:
        if self.confirmer is self._strict:
            return
        leniency = self.confirmer.alpha / self._strict.alpha
        self.mirrors = [one for one in self.mirrors if one.log_p <= math.log(one.level / leniency)]
        candidates, self.found, self.confirmer = self.found, [], self._strict
        for candidate in candidates:
            self.found += filter(None, [self._strict.in_all_rows(candidate, self.found)])
        self._keep_the_best()
        self.notes.append(
            "Each defect's row count, means and p-value come from all rows. The gain from "
            "correcting it, its plot, any bias that all rows share, and the smallest detectable "
            "defect come from the sample."
        )
