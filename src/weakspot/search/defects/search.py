"""Find defects one after another, each allowing for those before it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from weakspot.search.counting import Slice
from weakspot.search.defects.confirmation import Confirmed, Confirmer
from weakspot.search.defects.gain import gain_of
from weakspot.search.defects.proposals import Proposal, Proposer
from weakspot.search.defects.rows import DefectRows
from weakspot.search.hypotheses import MOST_ROWS_SHARE, BudgetShares
from weakspot.search.hypothesis_matching import covers_most_rows
from weakspot.search.selection import NEAR_DUPLICATE

_MOST_TESTED = 16
_LEAST_SHARE_OF_A_POCKET = 0.25
"""Of an earlier defect's score, which a later one inside it must have to be a defect of its own."""
_LEAST_SHARE_OF_THE_EVIDENCE = 0.7
"""Of the best rule's, which one that only looks better at face value must have as well."""


class DefectFinder:
    def __init__(self, rows: DefectRows, budget: BudgetShares, alpha: float | None = None) -> None:
        self.rows, self.confirmer = rows, Confirmer(rows, budget, alpha)
        self._proposer = Proposer(self.confirmer)
        self.found: list[Confirmed] = []
        self.mirrors: list[Confirmed] = []
        """Rules on most rows, which are too sure only beside a group that is too timid."""
        self.strengths: list[Confirmed] = []
        """Where the model does better than its peers' results predict."""
        self.notes: list[str] = []
        self.incomparable: Slice | None = None
        """A rule whose predictions are far off, and like none elsewhere."""

    @property
    def n(self) -> int:
        """The rows with an outcome and a prediction."""
        return len(self.rows.order)

    def run(self) -> None:
        """After this and `settle`, `found` holds the defects, the most harmful first."""
        self._search()
        self._keep_the_best()

    def settle(self) -> None:
        """Only a large table leaves something to do."""

    def _search(self) -> None:
        top, proposer = self.rows.problem.options.top, self._proposer
        proposals, is_fresh = proposer.scanned() if self.rows.problem.axes else [], True
        for _ in range(4 * top + 8 if self.rows.problem.axes else 0):
            proposals = proposer.refined(proposals)
            if best := self._best(proposals):
                self._accept(best)
                is_fresh = False
            elif not is_fresh:  # A scan is costly, so its proposals are used up first.
                proposals, is_fresh = proposer.scanned(), True
                continue
            if best is None or len(self.found) > top + 1:
                break
        self.notes += proposer.notes
        self.incomparable = proposer.far_off_and_incomparable() if self.rows.problem.axes else None

    def _keep_the_best(self) -> None:
        top = self.rows.problem.options.top
        self.found.sort(key=lambda one: -one.saved)
        if len(self.found) > top:
            self.notes.append(
                f"There are more defects than the {top} shown. Raise the top option to see more."
            )
            del self.found[top:]

    def _best(self, proposals: Sequence[Proposal]) -> Confirmed | None:
        if self.rows.peers:  # An offset is all there is to fit.
            return self._first_confirmed(proposals[:_MOST_TESTED])
        sharp = self._proposer.sharpened(proposals) if proposals else []
        if sharp and self.rows.residuals[0].weighting:  # Only the weights may show the defect.
            least = _LEAST_SHARE_OF_THE_EVIDENCE * proposals[0].score
            sharp = [one for one in sharp if one.score >= least]
        best = self._first_confirmed([*sharp, *proposals[:_MOST_TESTED]])
        rivals = self._proposer.at_face_value()
        rival = self._first_confirmed([one for one in rivals if not best or one.score > best.score])
        if rival and (best is None or rival.log_p < _LEAST_SHARE_OF_THE_EVIDENCE * best.log_p):
            return rival
        return best

    def _first_confirmed(self, proposals: Sequence[Proposal]) -> Confirmed | None:
        distinct: dict[Proposal, Proposal] = {}
        for one in proposals:
            distinct.setdefault(replace(one, score=0.0), one)
        for one in distinct.values():
            if found := self._confirmed(one):
                return replace(found, score=one.score)
        return None

    def _confirmed(self, proposal: Proposal) -> Confirmed | None:
        """Of two halves that mirror each other, the one whose predictions are further off.

        Predictions that say more than elsewhere show as all the other rows' being too sure.
        """
        part, target = proposal.part, self.rows.residuals[proposal.target].target
        allowed = self._proposer.allowed[proposal.target]
        confirm = partial(self.confirmer.confirm, target=proposal.target, allowed=allowed)
        if not isinstance(part, tuple) or len(part) > 1 or proposal.split:
            return confirm(part, split=proposal.split)
        [(position, bins)], outside = part, ~self.rows.mask(part)
        others = ((position, self.rows.problem.axes[position].others(bins)),)
        if (rows := np.count_nonzero(outside)) > self.rows.problem.constraints.most_rows:
            return confirm(part)
        if self.rows.peers:
            found = confirm(part)
            if not found or not self.confirmer.is_strength(found):
                return found
            return (confirm(others) if rows <= MOST_ROWS_SHARE * len(outside) else None) or found
        if target.is_in_unit and rows <= MOST_ROWS_SHARE * len(outside):
            if abs(target.take(outside).bias) > abs(target.take(~outside).bias):
                return confirm(others) or confirm(part)
        return confirm(part) or confirm(others, kinds=["too_sure"])

    def _accept(self, new: Confirmed) -> None:
        proposer, allowed = self._proposer, self._proposer.allowed[new.target]
        if not self.rows.peers and covers_most_rows(int(new.inside.sum()), self.rows.problem):
            self.mirrors.append(new)
        elif self.confirmer.is_strength(new):
            self.strengths.append(new)
        elif any(self._is_absorbed(new, earlier) for earlier in self.found):
            pass
        elif self.rows.peers:
            own = new.bias.target
            self.found.append(replace(new, saved=new.gap * own.total(np.ones(len(own.outcome)))))
        else:
            if split := None if new.split else proposer.telling_split(new):
                new = self.confirmer.with_split(new, split, allowed)
            sides = [new.inside]
            if new.split:
                side = self.rows.mask((new.split,))
                sides = [new.inside & side, new.inside & ~side]
            searched = len(sides) - 1 + (len(new.part) if isinstance(new.part, tuple) else 0)
            saved = gain_of(allowed, proposer.elsewhere(new.part, new.target), sides, searched)
            self.found.append(replace(new, saved=saved))
        proposer.allow_for(new)

    def _is_absorbed(self, new: Confirmed, earlier: Confirmed) -> bool:
        """Whether it only adds a detail to an earlier defect, or the rows just beyond its edges."""
        if new.score >= _LEAST_SHARE_OF_A_POCKET * earlier.score:
            return False
        around, axes = earlier.inside, self.rows.problem.axes
        if isinstance(earlier.part, tuple):
            around = self.rows.mask(
                tuple((at, axes[at].widened(bins)) for at, bins in earlier.part)
            )
        shared = np.count_nonzero(new.inside & around)
        return bool(shared >= NEAR_DUPLICATE * np.count_nonzero(new.inside))
