"""Propose the rules that are most likely to be defects. That has no bearing on their tests."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from weakspot.arrays import Floats
from weakspot.rules.grid import Cell
from weakspot.search.candidates import CandidateSearch, Constraints
from weakspot.search.counting import Slice
from weakspot.search.defects.confirmation import Confirmed, Confirmer
from weakspot.search.defects.significance import scale_of
from weakspot.search.hypothesis_matching import terms_of
from weakspot.search.memory_counter import MemoryCounter
from weakspot.search.refinement import Conditions, Refiner, Scores, Split
from weakspot.search.scan import Candidate
from weakspot.stats.mean import design_of
from weakspot.stats.nulls import AgainstRest
from weakspot.stats.residuals import CurveResiduals, Residuals, sums_by

_ROWS_WORTH_TRIPLES = 150_000
"""Times the number of classes. Beyond it, longer rules are only grown from the best pairs."""
_LARGE_TABLE = (
    "The search for defects was not exhaustive: with so many rows or classes, pairs of columns "
    "were tried only at deciles and single categories, and longer rules were built by extending "
    "the best ones."
)
_SEEDS = 4
_Z_OF_A_BAND = 3.5
_SHARPENED = 6
_SHARPENINGS = 3
_SLACK = 6.0
"""How far under the bar a rule's score may be, for it to be refined and tested."""
_LEAST_SHARE_OF_A_SPLIT = 0.2
_LEAST_SHARE_OF_A_CURVE = 0.2
_FAR_OFF = 0.5
"""A mean error of this share of the usual absolute error."""


@dataclass(frozen=True)
class Proposal:
    target: int
    part: Slice
    split: Split | None = None
    score: float = math.inf
    """Infinite until it is scored."""


class Proposer:
    def __init__(self, confirmer: Confirmer) -> None:
        self._confirmer, self._rows, self._weights = confirmer, confirmer.rows, confirmer.weights
        options, total = self._rows.problem.options, len(self._rows.order)
        # The rest of the table mirrors a defect, so the search keeps to the smaller side.
        most = min(options.max_size or total, total // 2)
        self._constraints = Constraints(
            alpha=confirmer.alpha, least_rows=options.min_size, most_rows=most
        )
        self._conditions = Conditions(
            self._rows.codes, self._rows.mask, self._weights, self._constraints
        )
        self._is_small = total * len(self._rows.residuals) <= _ROWS_WORTH_TRIPLES
        self._floor = -math.log(confirmer.alpha) - (_SLACK if self._is_small else _SLACK / 3)
        self._effects = [np.ones(len(self._weights.axes)) for _ in self._rows.residuals]
        self._refiners: dict[int, Refiner] = {}
        self._latest: tuple[tuple[Slice, int], tuple[CurveResiduals, Refiner]] | None = None
        self._taken = confirmer.taken
        self.allowed = list(self._rows.residuals)
        """For each class, the residuals that allow for the defects so far."""
        self.notes: list[str] = []

    def allow_for(self, defect: Confirmed) -> None:
        groups = defect.groups(self._rows)
        self.allowed = [residuals.within(groups) for residuals in self.allowed]
        self._taken |= defect.inside
        self._refiners, self._latest = {}, None

    def scanned(self) -> list[Proposal]:
        """From joint tables of the residuals, for each class and kind; and the hypotheses."""
        required = set(self._rows.problem.options.required_columns)
        named = [
            part
            for part in self._confirmer.named
            if required <= {term.column for term in terms_of(part, self._weights.axes)}
        ]
        proposals = []
        for target, residuals in enumerate(self.allowed):
            if not residuals.values.any():
                continue
            scans = [*self._scans_for_shifts(target), *self._scans_for_slopes(target)]
            cells = [cell for scan in scans for cell in _unlike(scan)]
            # A scan takes all rows to vary alike, and passes over rare events.
            if self._is_small or residuals.weighting:
                cells += [one.cell for one in self._refiner(target).singles()[:_SEEDS]]
            proposals += [Proposal(target, part) for part in dict.fromkeys([*cells, *named])]
        return proposals

    def refined(self, proposals: Iterable[Proposal]) -> list[Proposal]:
        """Those that come near the bar, the best first."""
        near = (near for one in proposals for near in self._near(one, self._refiner(one.target)))
        return self._hopeful(near)

    def sharpened(self, proposals: Sequence[Proposal]) -> list[Proposal]:
        """Those of the first one's class, refined against the rows outside the best of them."""
        target, count = proposals[0].target, _SHARPENED if self._is_small else 1
        sharp = [one for one in proposals if one.target == target]
        for _ in range(_SHARPENINGS if self._is_small else 1):
            best = sharp[0].part
            refiner = self._outside(best, target)[1]
            sharp = self._hopeful(
                near for one in sharp[:count] for near in self._near(one, refiner)
            )
            if not sharp or sharp[0].part == best:
                break
        return sharp[:_SHARPENED]

    def at_face_value(self) -> list[Proposal]:
        """The best rules if predictions are taken as they are, sharpened.

        A defect that moves its rows to predictions of their own leaves little trace in the bands.
        """
        hopeful = self._at_face_value() if self._is_small else []
        return self.sharpened(hopeful) if hopeful else []

    def far_off_and_incomparable(self) -> Slice | None:
        """A rule that cannot be tested, although its own outcomes belie its predictions."""
        residuals = self._rows.residuals[0]
        target, errors = residuals.target, residuals.target.outcome - residuals.target.prediction
        if not target.is_in_unit or not self._has_a_band_far_off(errors):
            return None
        for proposal in self._at_face_value()[:_SEEDS]:
            inside = self._rows.mask(proposal.part)
            others = ~inside & ~self._taken
            if others.any() and not residuals.can_compare(residuals.rows_inside(inside)):
                here, there = target.take(inside), target.take(others)
                usual = there.mean(np.abs(errors[others]))
                if abs(here.bias) > max(_FAR_OFF * usual, 4 * abs(there.bias)):
                    return proposal.part
        return None

    def _has_a_band_far_off(self, errors: Floats) -> bool:
        """Whether a band errs far outside the defects so far. If none does, no rule is sought."""
        residuals, is_free = self._rows.residuals[0], ~self._taken
        target, bands = residuals.target.take(is_free), residuals.bands[is_free]
        own, weights = target.weighted(errors[is_free]), target.weighted(np.ones(len(bands)))
        sums, squares = sums_by(bands, own), sums_by(bands, np.asarray(own**2))
        if residuals.target.is_event:  # A narrow band that happens to hold no event looks sure.
            variances = target.prediction * (1 - target.prediction) * weights * weights
            squares = np.maximum(squares, sums_by(bands, variances))
        usual = residuals.target.mean(np.abs(errors))
        is_far = np.abs(sums) > _FAR_OFF * usual * sums_by(bands, weights)
        return bool((is_far & (sums**2 > _Z_OF_A_BAND**2 * squares)).any())

    def _at_face_value(self) -> list[Proposal]:
        [residuals, *others] = self.allowed
        target = residuals.target
        if others or not target.is_in_unit:
            return []
        errors = residuals.band_means(target.outcome - target.prediction, evenly=True)
        # One group that is far off must not move all the others.
        means = target.prediction + (errors.mean() if target.is_event else np.median(errors))
        curve = residuals.from_means(means.clip(0, 1) if target.is_event else means, ~self._taken)
        refiner = self._against(self._without_earlier(curve, 0), 0)
        seeds = (Proposal(0, one.cell) for one in refiner.singles()[:2])
        return self._hopeful(near for one in seeds for near in self._near(one, refiner))

    def telling_split(self, found: Confirmed) -> Split | None:
        """A split that would add much to a fix of that defect."""
        best = self._outside(found.part, found.target)[1].best_split(found.part)
        return best[0] if best and best[1] >= _LEAST_SHARE_OF_A_SPLIT else None

    def elsewhere(self, part: Slice, target: int) -> CurveResiduals:
        """Against the rows outside this slice and every defect so far."""
        return self._outside(part, target)[0]

    def _outside(self, part: Slice, target: int) -> tuple[CurveResiduals, Refiner]:
        if self._latest is None or self._latest[0] != (part, target):
            outside = ~self._rows.mask(part)
            others = outside & ~self._taken
            is_enough = np.count_nonzero(others) > _LEAST_SHARE_OF_A_CURVE * len(others)
            curve = self.allowed[target].from_curve(others if is_enough else outside)
            curve = self._without_earlier(curve, target)
            self._latest = (part, target), (curve, self._against(curve, target))
        return self._latest[1]

    def _without_earlier(self, curve: CurveResiduals, target: int) -> CurveResiduals:
        """Inside the defects so far, residuals are centred in their strata. It changes `curve`."""
        allowed, taken = self.allowed[target], np.flatnonzero(self._taken)
        strata = allowed.strata[taken]
        totals = allowed.weighting.totals if allowed.weighting else allowed.sizes
        shifts = (sums_by(strata, curve.values[taken], len(totals)) / totals)[strata]
        curve.values[taken] -= allowed.target.take(taken).weighted(shifts)
        curve.means[taken] += shifts * curve.band_spreads[allowed.bands[taken]]
        return curve

    def _scans_for_shifts(self, target: int) -> tuple[list[Candidate], list[Candidate]]:
        searcher = self._searcher(self.allowed[target].even_values, 3 if self._is_small else 2)
        self._effects[target] = searcher.design_effects
        self._refiners.pop(target, None)
        self.notes = searcher.notes if self._is_small else [_LARGE_TABLE]
        return searcher.scanned(), searcher.scanned_for_low_values()

    def _scans_for_slopes(self, target: int) -> list[list[Candidate]]:
        residuals = self.allowed[target]
        towards_the_middle = residuals.even_values * (-residuals.band_ranks)[residuals.bands]
        searcher = self._searcher(towards_the_middle, 2 if self._is_small else 1)
        return [
            searcher.scanned(),
            *([] if self._is_small else [searcher.scanned_for_low_values()]),
        ]

    def _searcher(self, values: Floats, depth: int) -> CandidateSearch:
        rows = self._rows
        counter = MemoryCounter(rows.mask, rows.codes, values, scale_of(values), rows.clusters)
        lenient = replace(self._constraints, alpha=self._constraints.alpha * math.exp(_SLACK / 2))
        null = AgainstRest(design_of(rows.clusters is not None))
        return CandidateSearch(
            counter, self._weights, null, lenient, depth, scans_finely=self._is_small
        )

    def _refiner(self, target: int) -> Refiner:
        if target not in self._refiners:
            own, effects = self.allowed[target], self._effects[target]
            scores = _by_row(Scores(own.values, own.strata, own.variances, own.stratum_ranks), own)
            self._refiners[target] = Refiner(self._conditions, scores, effects, are_centred=True)
        return self._refiners[target]

    def _against(self, curve: CurveResiduals, target: int) -> Refiner:
        own = self.allowed[target]
        scores = Scores(curve.values, own.bands, curve.band_variances, own.band_ranks)
        if own.weighting:  # Light rows show where a defect ends as clearly as heavy ones do.
            scales, scores = own.row_scales, _by_row(scores, own)
            scores = scores._replace(
                values=scores.values / scales, variances=scores.variances / scales**2
            )
        return Refiner(self._conditions, scores, self._effects[target], are_centred=False)

    def _near(self, proposal: Proposal, refiner: Refiner) -> list[Proposal]:
        """The proposal as it is, and as improved if that may be worth it."""
        part = proposal.part
        if not isinstance(part, tuple):
            score = refiner.score_of(part, self._confirmer.weight_of(part))
            return [replace(proposal, score=score)]
        fixes = [refiner.fix(part, proposal.split)]
        is_cheap = self._is_small or not refiner.are_centred
        if is_cheap and (fixes[0].score > self._floor or proposal.score == math.inf):
            fixes.append(refiner.improved(fixes[0]))
        return [Proposal(proposal.target, one.cell, one.split, one.score) for one in fixes]

    def _hopeful(self, proposals: Iterable[Proposal]) -> list[Proposal]:
        hopeful = (one for one in dict.fromkeys(proposals) if one.score > self._floor)
        return sorted(hopeful, key=lambda one: -one.score)


def _by_row(scores: Scores, residuals: Residuals) -> Scores:
    """With sampling weights, each row has a variance of its own."""
    if residuals.weighting is None:
        return scores
    rows = np.arange(len(scores.values))
    return Scores(scores.values, rows, residuals.row_variances, scores.ranks[scores.strata])


def _unlike(candidates: list[Candidate]) -> list[Cell]:
    """The best rule of each length, and the best that share no axis with a better one."""
    of_each_length = {len(one.cell): one.cell for one in reversed(candidates)}
    apart: list[Cell] = []
    for one in candidates:
        used = {position for cell in apart for position, _ in cell}
        if len(apart) < _SEEDS and used.isdisjoint(position for position, _ in one.cell):
            apart.append(one.cell)
    return list(dict.fromkeys([*apart, *of_each_length.values()]))
