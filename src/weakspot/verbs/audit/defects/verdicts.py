"""What the search for defects says of each hypothesis."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from weakspot.arrays import Mask
from weakspot.outcomes.calibration import Bias
from weakspot.records.defects import DefectKind
from weakspot.records.findings import Caveat, TestedHypothesis
from weakspot.search.counting import Slice
from weakspot.search.defects.confirmation import Confirmed
from weakspot.search.defects.search import DefectFinder
from weakspot.search.defects.significance import defect_log_ps
from weakspot.search.hypotheses import BoundHypothesis
from weakspot.search.hypothesis_matching import covers_most_rows, terms_of
from weakspot.search.selection import NEAR_DUPLICATE
from weakspot.search.verdicts import OWN_LEVEL, not_cleared, with_caveat
from weakspot.stats.residuals import Residuals
from weakspot.verbs.audit.defects.description import DefectDescriber

_SHARE_THAT_MATTERS = 0.25
"""Of the mean absolute residual. For a probability, that is an odds ratio of about 1.6."""
_SHIFT_AND_SLOPE: tuple[DefectKind, ...] = ("too_low", "too_sure")
_NO_ERROR_FIGURES = dict.fromkeys(("inside", "outside", "gap", "reason", "rows_needed", "caveat"))


class DefectHypothesisTester:
    """The finder must have run."""

    def __init__(self, finder: DefectFinder) -> None:
        self._finder, self._rows = finder, finder.rows
        self._describer = DefectDescriber(finder.rows, None)

    def merged(
        self,
        bound: Sequence[BoundHypothesis],
        tested: Sequence[TestedHypothesis],
        *,
        is_alone: bool,
    ) -> list[TestedHypothesis]:
        """The verdicts on the loss, with what the defects add. `is_alone` if there are none."""
        level = self._rows.problem.options.alpha / max(sum(p.part is not None for p in bound), 1)
        pairs = zip(bound, tested, strict=True)
        return [self._merged(where, one, level, is_alone) for where, one in pairs]

    def _merged(
        self, bound: BoundHypothesis, tested: TestedHypothesis, level: float, is_alone: bool
    ) -> TestedHypothesis:
        if not bound.is_testable:
            return tested
        if (judged := self._best(bound)) is None:
            if bound.part is None or not (is_alone or tested.verdict == "refuted"):
                return tested
            inside = self._rows.mask(bound.part)
            for one in self._finder.found:  # The rows that dilute a defect do not clear it.
                if _share(one.inside, inside) >= NEAR_DUPLICATE:
                    return not_cleared(tested, "Part of this subgroup has a defect.")
                if np.array_equal(inside, ~one.inside):
                    return not_cleared(tested, "The rows outside this subgroup have a defect.")
            if any(np.array_equal(inside, ~one.inside) for one in self._finder.mirrors):
                return not_cleared(tested, "The model is underconfident in this subgroup.")
            if self._is_cleared(inside, level):
                return tested.model_copy(update={"verdict": "refuted"})
            return not_cleared(tested, "A defect was neither shown nor ruled out.")

        caveat, found = judged
        defect = None if caveat == "side_effect" else self._describer.defect(found, [bound])
        figures: dict[str, Any] = {"defect": defect}
        if defect and defect.for_class is None and not self._rows.peers:
            if bound.hypothesis.contradicts(defect.observed.value - defect.expected):
                opposite = "That is the opposite of what the hypothesis expected."
                return not_cleared(tested.model_copy(update=figures), opposite)
        if tested.verdict == "confirmed" and (caveat or not tested.caveat):
            return tested.model_copy(update=figures)
        if defect is not None:
            figures |= {"rule": defect.rule, "rows_needed": None, "p_adjusted": defect.p_adjusted}
            if defect.rule != tested.rule or tested.verdict == "untestable":
                figures |= _NO_ERROR_FIGURES | {"n": defect.n}
        if tested.caveat or bound.part is None:
            figures["reason"] = None
        return with_caveat(tested.model_copy(update=figures), bound, caveat, self._rows.problem)

    def _best(self, bound: BoundHypothesis) -> tuple[Caveat | None, Confirmed] | None:
        finder, found = self._finder, list[Confirmed]()
        for part in self._parts(bound):
            confirmed = (
                finder.confirmer.confirm(part, at) for at in range(len(self._rows.residuals))
            )
            found += [one for one in finder.found if one.part == part] or filter(None, confirmed)
        judged = (
            (self._caveat(one), one) for one in found if not finder.confirmer.is_strength(one)
        )
        return min(judged, key=lambda pair: (pair[0] is not None, pair[1].log_p), default=None)

    def _parts(self, bound: BoundHypothesis) -> list[Slice]:
        """Its rule; or for columns, what each defect's rule says of them."""
        if bound.part is not None:
            return [bound.part]
        axes, parts = self._rows.problem.axes, list[Slice]()
        for part in (one.part for one in self._finder.found):
            if isinstance(part, tuple):
                parts.append(tuple(one for one in part if one[0] in bound.axes))
            elif terms_of(part, axes) <= {axes[at].term for at in bound.axes}:
                parts.append(part)
        return list(dict.fromkeys(filter(None, parts)))

    def _caveat(self, found: Confirmed) -> Caveat | None:
        known = (*self._finder.found, *self._finder.mirrors, *self._finder.strengths)
        others = [one for one in known if not self._corresponds(found, one)]
        if others and not any(one.part == found.part for one in self._finder.found):
            groups = (one.groups(self._rows) for one in others)
            allowed = reduce(Residuals.within, groups, self._rows.residuals[found.target])
            if not defect_log_ps(
                allowed, self._rows.clusters, found.inside, {found.kind: OWN_LEVEL}
            ):
                is_inside = any(
                    _share(found.inside, one.inside) >= NEAR_DUPLICATE for one in others
                )
                return "restates" if is_inside else "side_effect"
        return (
            "most_rows" if covers_most_rows(int(found.inside.sum()), self._rows.problem) else None
        )

    def _corresponds(self, found: Confirmed, other: Confirmed) -> bool:
        """Whether the two are about the same rows, or each is the rest of the other."""
        shares = _share(found.inside, other.inside), _share(other.inside, found.inside)
        if min(shares) >= NEAR_DUPLICATE or np.array_equal(found.inside, ~other.inside):
            return True
        own, theirs = (terms_of(one.part, self._rows.problem.axes) for one in (found, other))
        return max(shares) > 0.5 and not own.isdisjoint(theirs)

    def _is_cleared(self, inside: Mask, level: float) -> bool:
        for residuals in self._rows.residuals:
            if not residuals.values.any():
                continue
            if not residuals.can_compare(residuals.rows_inside(inside)):
                return False
            bias = Bias(residuals, inside)
            usual = bias.target.mean(np.abs(bias.target.outcome - bias.expected))
            matters = _SHARE_THAT_MATTERS * usual
            if self._rows.problem.options.min_gap is not None:
                matters = self._finder.confirmer.least_gap
            bounds = (bias.size_bounds(kind, self._rows.clusters) for kind in _SHIFT_AND_SLOPE)
            if any(bound(level, True) >= matters for bound in bounds):
                return False
        return True


def _share(rows: Mask, among: Mask) -> float:
    """The share of the rows that are among the others."""
    return int(np.count_nonzero(rows & among)) / int(np.count_nonzero(rows))
