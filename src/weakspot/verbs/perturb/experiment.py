"""Try one change on every row, and measure what it did."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from weakspot.arrays import ClusterCodes, Mask, Positions
from weakspot.errors import ModelError, OptionError
from weakspot.models.images import thumbnail
from weakspot.options.values import MetricChoice
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.evaluation import MetricEvaluator, evaluator_for
from weakspot.outcomes.intervals import mean_of
from weakspot.records.base import Estimate
from weakspot.verbs.perturb.outputs import FlipCriterion, Outputs, ScoreMoves
from weakspot.verbs.perturb.plan import Change
from weakspot.verbs.perturb.result import REFUSAL, Expected, Flip, Perturbation
from weakspot.verbs.perturb.subgroups import SubgroupSearch
from weakspot.verbs.perturb.tested_model import Changes, TestedModel
from weakspot.wording import plain_number, shortened

EXAMPLES = 5
_SHOWN = 240


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """The rows under test, and what the model says of them unaltered."""

    tested: TestedModel
    dataset: Dataset
    """Its table, labels and clusters are of the same rows."""
    clusters: ClusterCodes
    criterion: FlipCriterion
    baseline: Outputs
    image: str | None
    metric: MetricChoice
    alpha: float
    examples: bool
    seed: int

    def rng(self, purpose: str) -> np.random.Generator:
        """Its draws do not depend on what else is tried."""
        return np.random.default_rng([self.seed, *hashlib.blake2b(purpose.encode()).digest()[:8]])

    def rate(self, flags: Mask, rows: Positions) -> Estimate:
        return mean_of(
            flags, None if self.clusters is None else self.clusters[rows], self.alpha / 2
        )

    def evaluator(self, rows: Positions, outputs: Outputs) -> MetricEvaluator:
        """Of all the unaltered rows followed by these, so that classes are read alike in both."""
        both = np.concatenate([np.arange(self.tested.frame.height), rows])
        dataset, old, new = self.dataset, self.baseline.raw, outputs.raw
        assert dataset.label is not None
        stacked = replace(
            dataset,
            table=replace(dataset.table, frame=dataset.table.frame[both]),
            label=dataset.label[both],
            cluster=None if dataset.cluster is None else dataset.cluster[both],
            prediction=None if old.prediction is None else _stacked(old.prediction, new.prediction),
            scores=tuple(map(_stacked, old.scores, new.scores)),
        )
        return evaluator_for(stacked, self.metric, seed=self.seed)

    def flip(self, row: int, new: Mapping[str, Any], outputs: tuple[str, str], how: str) -> Flip:
        """`how` names the change, for an image."""
        old = {name: self.tested.frame[name][row] for name in new}
        changed = [name for name in new if old[name] != new[name]]
        before, after, thumbnails = *_contrasted(old, new, changed, self.dataset.texts), None
        if self.image in changed:
            before, after = old[self.image].replace("\\", "/").rpartition("/")[2], how
            thumbnails = thumbnail(old[self.image]) or "", thumbnail(new[self.image]) or ""
        return Flip(
            before=before,
            after=after,
            output_before=shortened(outputs[0], _SHOWN),
            output_after=shortened(outputs[1], _SHOWN),
            thumbnails=thumbnails,
        )


def try_change(
    experiment: Experiment, change: Change, search: Mapping[str, Any]
) -> tuple[Perturbation, list[pl.Series]]:
    """The result, and each row's flip and move. `search` holds the options for `audit`."""
    tested, criterion, expected = experiment.tested, experiment.criterion, change.expected
    if expected != "same" and experiment.baseline.level is None:
        raise OptionError(
            "The never_lowers and never_raises options need a score, but the model returns "
            "classes that have no order. Name the higher class with the positive option."
        )
    rows, changes = _differing(tested.frame, change.apply(tested, experiment.rng(change.name)))
    by_row = pl.Series(f"flipped by {change.name}", [None] * tested.frame.height, pl.Boolean)
    named: dict[str, Any] = {k: getattr(change, k) for k in ("name", "description", "expected")}
    untried = Perturbation(
        **named, n=0, flips=0, flip_rate=None, reason="It found nothing to alter in any row."
    )
    if not len(rows):
        return untried, [by_row]
    try:
        new = criterion.read(tested.only(rows, changes).ask(repr(change.name)))
    except ModelError as error:
        if not change.may_be_refused or error.__cause__ is None:
            raise
        said = shortened(f"{type(error.__cause__).__name__}: {error.__cause__}".split("\n")[0], 150)
        return untried.model_copy(update={"reason": f"{REFUSAL} with an error ({said})."}), [by_row]
    old = experiment.baseline.at(rows)
    flipped = criterion.flipped(old, new, expected)
    moves = criterion.moves(old, new, expected)
    measured = _subgroups(experiment, rows, flipped, moves, expected, search)
    if experiment.dataset.label is not None and expected == "same":
        measured |= _measured(experiment, rows, new)
    shown, columns = np.flatnonzero(flipped), [by_row.scatter(rows, flipped)]
    if moves is not None:
        clusters = None if experiment.clusters is None else experiment.clusters[rows]
        measured |= {
            "move": mean_of(moves.sizes, clusters, experiment.alpha / 2, is_an_amount=True),
            "large_moves": int(moves.is_large.sum()),
            "borderline_flips": int((flipped & ~moves.is_large).sum()),
        }
        order = np.lexsort([-moves.sizes, ~(flipped & moves.is_large)])
        shown = order[(flipped | moves.is_large)[order]]
        empty = pl.Series(f"moved by {change.name}", [None] * len(by_row), pl.Float64)
        columns.append(empty.scatter(rows, moves.sizes))
    examples = [
        experiment.flip(
            int(rows[at]),
            {name: column[at] for name, column in changes.items()},
            (criterion.shown(old, at, expected), criterion.shown(new, at, expected)),
            change.name,
        )
        for at in shown[: EXAMPLES * experiment.examples].tolist()
    ]
    result = Perturbation(
        **named,
        **measured,
        n=len(rows),
        flips=int(flipped.sum()),
        flip_rate=experiment.rate(flipped, rows),
        examples=tuple(examples),
    )
    return result, columns


def _differing(frame: pl.DataFrame, changes: Changes) -> tuple[Positions, Changes]:
    masks = {}
    for name, new in changes.items():
        old = frame[name]
        if old.dtype == new.dtype or (old.dtype.is_numeric() and new.dtype.is_numeric()):
            masks[name] = old.ne_missing(new).to_numpy()
        else:
            masks[name] = np.array(
                [a != b for a, b in zip(old.to_list(), new.to_list(), strict=True)]
            )
    rows = np.flatnonzero(np.any([np.zeros(frame.height, np.bool_), *masks.values()], axis=0))
    return rows, {name: changes[name][rows] for name, mask in masks.items() if mask.any()}


def _measured(experiment: Experiment, rows: Positions, outputs: Outputs) -> dict[str, Any]:
    evaluator, level = experiment.evaluator(rows, outputs), experiment.alpha / 2
    altered = np.arange(len(rows)) + experiment.tested.frame.height
    rows, altered = rows[outputs.known], altered[outputs.known]
    old, new = evaluator.on(rows), evaluator.on(altered)
    found: dict[str, Any] = {"before": old.estimate(level), "after": new.estimate(level)}
    if old.value is None or new.value is None:
        return found | {"reason": old.reason or new.reason}
    counted = evaluator.counted[rows]
    if evaluator.losses is not None and (counted == evaluator.counted[altered]).all():
        losses = evaluator.losses.values
        rises = (losses[altered] - losses[rows])[counted]
        clusters = None if experiment.clusters is None else experiment.clusters[rows[counted]]
        reach = 1.0 if evaluator.measure.is_rate and np.abs(rises).max() <= 1 else None
        return found | {"gap": mean_of(rises, clusters, level, reach)}
    # Without a loss for each row nothing can be paired, so the two intervals are combined.
    upper, lower = (old, new) if evaluator.measure.higher_is_better else (new, old)
    gap = Estimate(
        value=(old.value - new.value) * (1 if upper is old else -1) + 0.0,
        low=upper.low(level / 2) - lower.high(level / 2),
        high=upper.high(level / 2) - lower.low(level / 2),
    )
    return found | {"gap": gap}


def _subgroups(
    experiment: Experiment,
    rows: Positions,
    flipped: Mask,
    moves: ScoreMoves | None,
    expected: Expected,
    search: Mapping[str, Any],
) -> dict[str, Any]:
    dataset, image = experiment.dataset, experiment.image
    features = [name for name in dataset.features if name != image]
    columns = [*features, *dataset.texts, *filter(None, [image])]
    options = {**search, "features": features, "text": dataset.texts, "image": image}
    searches = 1 if moves is None else 2
    searcher = SubgroupSearch(
        experiment.tested.frame[rows].select(pl.selectors.by_name(columns)),
        None if experiment.clusters is None else experiment.clusters[rows],
        options | {"seed": experiment.seed, "alpha": search["alpha"] / searches},
        experiment.alpha / 2,
    )
    has_boundary = experiment.criterion.kind != "numbers" and expected == "same"
    return {
        "findings": searcher.by_flips(flipped, moves if has_boundary else None),
        "subgroups": () if moves is None else searcher.by_moves(flipped, moves),
    }


def _stacked(first: pl.Series, second: pl.Series | None) -> pl.Series:
    if second is None:
        raise ModelError(
            "The model returned classes at first, but only scores for the altered rows. It must "
            "return the same kind of output every time."
        )
    parts = [first.to_frame(), second.alias(first.name).to_frame()]
    return pl.concat(parts, how="vertical_relaxed").to_series()


def _contrasted(
    old: Mapping[str, Any], new: Mapping[str, Any], changed: Sequence[str], texts: Sequence[str]
) -> tuple[str, str]:
    def worded(own: Mapping[str, Any], name: str) -> str:
        value = own[name]
        if name in texts and isinstance(old[name], str) and isinstance(new[name], str):
            # A long text is shown from just before its first difference.
            pairs = enumerate(zip(old[name], new[name], strict=False))
            shared = next(
                (at for at, (a, b) in pairs if a != b), min(len(old[name]), len(new[name]))
            )
            start = shared - _SHOWN // 3
            value = "…" + value[start:] if start > _SHOWN // 3 else value
            return str(value) if len(changed) == 1 else f"{name}: {shortened(value, _SHOWN // 2)}"
        if isinstance(value, float):
            value = plain_number(value)
        return f"{name} = {'(missing)' if value is None else value}"

    before, after = ("; ".join(worded(own, name) for name in changed) for own in (old, new))
    return shortened(before, _SHOWN), shortened(after, _SHOWN)
