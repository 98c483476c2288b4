"""Measure a patch on rows that had no part in it, by repeating the whole choice in folds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from weakspot.arrays import Floats, Mask
from weakspot.io.fingerprint import row_keys
from weakspot.options.values import names
from weakspot.outcomes.folds import random_folds, spanning
from weakspot.records.base import Estimate
from weakspot.report.protected import is_protected
from weakspot.rules.rule import Rule
from weakspot.stats.mean import design_of, mean_interval
from weakspot.stats.scale import LossScale
from weakspot.verbs.compare.api import CompareReport, compare
from weakspot.verbs.repair.choice import Choice, choose
from weakspot.verbs.repair.fitting import Sample
from weakspot.verbs.repair.options import RepairOptions
from weakspot.verbs.repair.patch import masks_of
from weakspot.verbs.repair.result import Decisions, Effect, WorseSubgroup
from weakspot.verbs.repair.rows import ScoredRows

_MOST_ROWS_FOR_FIVE_FOLDS = 100_000
_NO_GAIN = Estimate(value=0.0, low=0.0, high=0.0)


def proof_of(choice: Choice, rows: ScoredRows, options: RepairOptions) -> dict[str, Any]:
    """The result's fields that say what the patch is and does."""
    sample, level, gain = rows.sample, options.alpha / 2, None
    unseen = saved = sample.outputs
    before = after = seen = rows.losses(unseen)
    if choice.steps:
        unseen, saved = patched_in_folds(rows, options), choice.patched(rows)
        after, seen = (rows.losses(one) for one in (unseen, saved))
        gain, hoped = (gain_of(before, one, sample, level) for one in (after, seen))
        gain = gain and hoped and spanning(gain, hoped)
    confirmed = {r: one for r, one in choice.defects.items() if one.p_adjusted <= options.alpha}
    steps = choice.steps if gain and gain.low > 0 else ()
    treated = {confirmed[one.rule].rule for one in steps if one.rule in confirmed}
    others = dict.fromkeys(one.rule for one in confirmed.values() if one.rule not in treated)
    if not steps:
        unseen, saved, after, seen = sample.outputs, sample.outputs, before, before
    outputs, losses = (sample.outputs, unseen, saved), (before, after, seen)
    fields = {"other_defects": [effect_of(one, rows, outputs, losses) for one in others]}
    if not steps:
        return fields | {"patch": (), "gain": _NO_GAIN, "rejected_gain": gain}
    comparison = _compared(rows, unseen, options)
    return fields | {
        "patch": steps,
        "gain": gain,
        "effects": [effect_of(one.rule, rows, outputs, losses) for one in steps],
        "unconfirmed": [one.rule for one in steps if one.rule and one.rule not in confirmed],
        "scorecard": comparison.scorecard,
        "decisions": decisions_of(rows, unseen),
        "worse": [
            WorseSubgroup(rule=one.rule, n=one.n, before=one.baseline, after=one.inside)
            for one in comparison.findings
        ],
    }


def _compared(rows: ScoredRows, unseen: Floats, options: RepairOptions) -> CompareReport:
    """A protected attribute that is kept out of the patch is still searched for harm."""
    named = names(options.protected, "protected")
    roles, watched = rows.roles(unseen), [one for one in rows.ignored if is_protected(one, named)]
    roles["ignore"] = [one for one in roles["ignore"] if one not in watched]
    roles |= {"baseline": rows.as_given(rows.sample.outputs), "metric": rows.metric.name}
    return compare(
        rows.table, **roles, alpha=options.alpha, min_size=options.min_size, search_rows=None
    )


def fold_count(rows: int) -> int:
    return 5 if rows <= _MOST_ROWS_FOR_FIVE_FOLDS else 3


def patched_in_folds(rows: ScoredRows, options: RepairOptions) -> Floats:
    """Each row's output under the patch of the other folds."""
    sample, unseen = rows.sample, rows.sample.outputs.copy()
    order = np.lexsort([*unseen.reshape(len(unseen), -1).T, sample.truth, row_keys(rows.table)])
    folds = random_folds(order, sample.clusters, fold_count(len(order)), options.seed)
    for fold in np.unique(folds):
        others, own = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        if len(np.unique(sample.truth[others])) > 1:
            unseen[own] = choose(rows.take(others), options).patched(rows.take(own))
    return unseen


def gain_of(before: Floats, after: Floats, sample: Sample, level: float) -> Estimate | None:
    """The share of the loss that is removed. None if there is no loss.

    It is a ratio of two means, so its interval is that of the mean of its linear approximation.
    """
    counted = np.isfinite(before) & np.isfinite(after)
    weights = 1.0 if sample.weights is None else sample.weights[counted]
    before, after = weights * before[counted], weights * after[counted]
    if not before.any():
        return None
    gain = float(1 - after.sum() / before.sum())
    if not (influence := ((1 - gain) * before - after) / before.mean()).any():
        return Estimate(value=gain, low=gain, high=gain)
    clusters = None if sample.clusters is None else sample.clusters[counted]
    scale = LossScale.of(influence, is_rate=False)
    ends = mean_interval(scale.tally(influence, clusters), design_of(clusters is not None), level)
    low, high = (gain + scale.loss(end) for end in ends)
    return Estimate(value=gain, low=min(low, gain), high=min(max(high, gain), 1.0))


def effect_of(
    rule: Rule | None, rows: ScoredRows, outputs: Sequence[Floats], losses: Sequence[Floats]
) -> Effect:
    """`outputs` and `losses` are without a patch, with the trial patches and with the saved one."""
    [inside], sample, for_class = masks_of([rule], rows.table.frame), rows.sample, None
    truth, patched = sample.truth, outputs[1]
    if patched.ndim == 2:
        at = int(np.abs(patched[inside] - sample.outputs[inside]).sum(axis=0).argmax())
        truth, outputs = truth == at, [one[:, at] for one in outputs]
        for_class = rows.output.classes[at]

    def mean(values: Floats, among: Mask) -> float:
        weights = None if sample.weights is None else sample.weights[among]
        return float(np.average(values[among], weights=weights))

    counted = inside & np.isfinite(losses[0]) & np.isfinite(losses[1])
    before, after, saved = (
        rows.metric.from_loss(mean(one, counted)) if counted.any() else None for one in losses
    )
    return Effect(
        rule=rule,
        n=int(inside.sum()),
        for_class=for_class,
        observed=mean(truth, inside),
        predicted_before=mean(outputs[0], inside),
        predicted_after=mean(outputs[1], inside),
        metric_before=before,
        metric_after=after,
        predicted_saved=mean(outputs[2], inside),
        metric_saved=saved,
    )


def decisions_of(rows: ScoredRows, unseen: Floats) -> Decisions | None:
    if rows.output.kind == "number":
        return None
    truth = rows.sample.truth
    before, after = (rows.output.decisions(one) for one in (rows.sample.outputs, unseen))
    changed = before != after
    return Decisions(
        changed=int(changed.sum()),
        to_positive=int((after > before).sum()) if rows.output.positive else None,
        now_right=int((changed & (after == truth)).sum()),
        now_wrong=int((changed & (before == truth)).sum()),
    )
