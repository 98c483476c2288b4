"""The rows that are searched for defects: all with a label and a prediction."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakspot.arrays import ClusterCodes, Floats, Mask, Positions
from weakspot.compiled import in_threads, thread_count
from weakspot.io.fingerprint import mixed_with
from weakspot.options.search import SearchOptions
from weakspot.outcomes.large.scores import LargeScores
from weakspot.outcomes.losses import Scored
from weakspot.outcomes.peer_target import PeerTarget
from weakspot.rules.flags import FlagAxis
from weakspot.rules.rule import rows_of
from weakspot.search.counting import Slice
from weakspot.search.media import flag_axes
from weakspot.search.memory_counter import MemoryCounter
from weakspot.search.problem import SearchProblem
from weakspot.search.row_chunks import rows_in
from weakspot.stats.residuals import Residuals, Target
from weakspot.wording import listed

_MOST_CLASSES = 20


class LargeRows(NamedTuple):
    scores: LargeScores
    options: SearchOptions
    """The user's, whose sizes are of all rows."""


@dataclass(frozen=True, kw_only=True)
class DefectRows:
    """The arrays are in an order that only the rows' content decides, so that no sum varies."""

    problem: SearchProblem
    """Of the same rows, in the table's order. It has the axes, and places the hypotheses."""
    whole: Scored
    order: Positions
    """Each row's position in the problem's table."""
    codes: NDArray[np.uint8]
    clusters: ClusterCodes
    residuals: list[Residuals]
    has_several_classes: bool
    notes: list[str]
    peers: PeerTarget | None = None
    """If set, it gave the one target, and a defect is a subgroup that is below the peers."""
    large: LargeRows | None = None
    """If set, these rows are a sample of those."""
    _masks: dict[Slice, Mask] = field(default_factory=dict)
    """Of the rules beyond the grid, which may need an encoder."""

    def mask(self, part: Slice) -> Mask:
        if isinstance(part, tuple):
            return rows_in(part, self.codes)
        if part not in self._masks:
            self._masks[part] = rows_of(part, self.problem.table.frame)[self.order]
        return self._masks[part]

    @cached_property
    def peer_means(self) -> Floats:
        assert self.peers is not None
        return self.peers.peer_means[self.whole.counted][self.order]

    def positions(self, inside: Mask) -> Positions:
        """In the whole data set."""
        return np.flatnonzero(self.whole.counted)[self.order[inside]]


def defect_rows(problem: SearchProblem, whole: Scored, targets: list[Target]) -> DefectRows:
    """The problem and `whole` must count just the rows in which the targets are known."""
    assert isinstance(problem.counter, MemoryCounter)
    has_several_classes, notes, keys = len(targets) > 1, [], whole.keys
    if not whole.counted.all():
        targets, keys = [one.take(whole.counted) for one in targets], keys[whole.counted]
    if has_several_classes:
        targets = sorted(targets, key=lambda one: -one.outcome.sum())
        if rare := [one.name for one in targets[_MOST_CLASSES:]]:
            notes.append(
                f"Warning: only the {_MOST_CLASSES} most common classes were searched for "
                f"defects, which leaves out {listed(rare)}."
            )
        targets = targets[:_MOST_CLASSES]
    clusters = problem.counter.clusters
    order = _order(targets, keys, clusters)
    residuals = [Residuals.of(one.take(order)) for one in targets]

    pairs = zip(problem.axes, problem.counter.codes, strict=True)
    kept = [(axis, bins) for axis, bins in pairs if not isinstance(axis, FlagAxis)]
    if problem.texts:  # Which words are worth an axis depends on what is searched for.
        values = [one[np.argsort(order)] for each in residuals for one in _signals(each)]
        flags = flag_axes(problem.table, problem.texts, values, clusters, problem.options)
        kept += zip(flags.axes, flags.codes, strict=True)
    unsorted, codes = [one for _, one in kept], np.empty((len(kept), len(order)), np.uint8)
    in_threads(
        lambda at: unsorted[at].take(order, out=codes[at], mode="clip"),
        range(len(kept)),
        thread_count(codes.size),
    )
    counter = MemoryCounter(
        problem.table.frame, unsorted, whole.values[0], problem.estimator.scale, clusters
    )
    return DefectRows(
        problem=replace(problem, axes=tuple(axis for axis, _ in kept), counter=counter),
        whole=whole,
        order=order,
        codes=codes,
        clusters=None if clusters is None else clusters[order],
        residuals=residuals,
        has_several_classes=has_several_classes,
        notes=notes,
    )


def _order(targets: list[Target], keys: NDArray[np.uint64], clusters: ClusterCodes) -> Positions:
    """By the first prediction, so that its bands lie together in memory; among ties, by content."""
    order = np.argsort(targets[0].prediction)
    is_repeat = np.diff(targets[0].prediction[order]) == 0
    tied = np.flatnonzero(np.append(is_repeat, False) | np.append(False, is_repeat))
    rows = order[tied]
    # Roles that came as arrays are not in the table's keys.
    roles = [array[rows] for one in targets for array in (one.outcome, one.prediction)]
    roles += [] if targets[0].weight is None else [targets[0].weight[rows]]
    keys = mixed_with(keys[rows], roles if clusters is None else [*roles, clusters[rows]])
    runs = np.append(0, np.cumsum(~is_repeat))[tied].astype(np.uint64)
    bits = int(runs.max(initial=1)).bit_length()
    order[tied] = rows[np.argsort(runs << np.uint64(64 - bits) | keys >> np.uint64(bits))]
    return order


def _signals(residuals: Residuals) -> list[Floats]:
    """For each kind of defect, values in 0..1 that are high where predictions are off that way."""
    values = residuals.even_values
    signals = (values, -values, -values * residuals.band_ranks[residuals.bands])
    return [(one - one.min()) / (np.ptp(one) or 1.0) for one in signals]
