"""Score every model alike, and give each one loss for each item."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from weakspot.arrays import ClusterCodes, Floats, Mask, Positions
from weakspot.errors import DataError, OptionError
from weakspot.outcomes.baseline import with_positive_of
from weakspot.outcomes.clusters import cluster_codes
from weakspot.outcomes.definition import OutcomeDefinition, fit_outcome
from weakspot.outcomes.losses import Losses
from weakspot.outcomes.matching import Matched, by_model
from weakspot.outcomes.metrics import METRICS, Metric, known_metric
from weakspot.outcomes.outcomes import as_numbers
from weakspot.outcomes.set_intervals import pass_chances
from weakspot.outcomes.weights import unequal
from weakspot.report.numbers import metric_words
from weakspot.report.output_warnings import output_warnings
from weakspot.verbs.rank.missing_answers import StrayAnswers, on_stray_answers, on_unanswered
from weakspot.verbs.rank.step_down import Sample
from weakspot.wording import MISREAD, WARNING, counted

_MOST_MISREAD = 3


@dataclass(frozen=True)
class ItemLosses:
    """Each matrix has a row for each model and a column for each item."""

    metric: Metric
    losses: Floats
    """NaN where the model lacks the item, or where its answer does not count."""
    if_wrong: Floats | None
    """With unanswered items as wrong, if there are any and the user has not chosen."""
    unanswered: Mask
    infinite: Mask
    """The unanswered items whose loss is infinite, which no finite one can stand for."""
    shared: Mask
    clusters: ClusterCodes
    weights: Floats | None

    def compared(self, losses: Floats) -> Mask:
        return np.asarray(self.shared & ~np.isnan(losses).any(axis=0))

    def sample(self, losses: Floats, items: Positions) -> Sample:
        """Those of the items that count for every model."""
        items = items[self.compared(losses)[items]]
        clusters, weights = self.clusters, self.weights
        if clusters is not None:
            clusters = np.unique(clusters[items], return_inverse=True)[1].astype(np.int32)
        if weights is not None and (weights := unequal(weights[items])) is not None:
            weights = weights / weights.max()
        return Sample(losses.take(items, axis=1), clusters, weights)


def item_losses(matched: Matched, metric: str | None, notes: list[str]) -> ItemLosses:
    first = matched.models[0].dataset
    choice, shape = first.roles.unanswered, matched.has.shape
    losses, if_wrong, silent = np.empty(shape), np.empty(shape), np.zeros(shape, np.bool_)
    infinite = silent.copy()
    inferred, misread, strays = dict[str, None](), list[str](), list[StrayAnswers]()
    by_item = matched.item_means
    if by_tries := known if (known := known_metric(metric)) and known.form == "pass" else None:
        by_item = partial(_failures_of_all_tries, matched, int(by_tries.name.removeprefix("pass@")))
        metric = "error_rate" if first.loss is None and first.quality is None else None
    for at, (name, own) in enumerate(zip(matched.names, _scored(matched, metric), strict=True)):
        if by_tries and not own.metric.is_rate:
            raise OptionError(
                f"The metric {by_tries.name} needs each try to be right or wrong, but the results "
                f"of {name!r} hold other numbers. Pass results of 0 and 1, or leave out the metric "
                "option."
            )
        losses[at] = if_wrong[at] = by_item(at, own.values)
        if own.unanswered is not None:
            if_wrong[at] = by_item(at, own.unanswered.losses)
            silent[at] = matched.item_means(at, own.unanswered.rows.astype(np.float64)) > 0
            infinite[at] = matched.item_means(at, own.unanswered.infinite.astype(np.float64)) > 0
        strays.append(StrayAnswers.of(name, own))
        # The note on stray answers says this for all models at once.
        inferred |= dict.fromkeys(one for one in own.inferred if "appear as a label" not in one)
        found = output_warnings(replace(own, unanswered=None), repr(name)) if own.names else []
        misread += [one for one in found if one.startswith(MISREAD)]
    weights = clusters = None
    shared = matched.shared
    if first.weight is not None:
        weights = matched.by_item(0, first.weight).fill_null(0).to_numpy()
        shared, silent = shared & (weights > 0), silent & (weights > 0)
    notes += [*misread[:_MOST_MISREAD], *inferred, *on_stray_answers(strays)]
    if first.cluster is not None and first.cluster.name != matched.id:
        clusters = np.zeros(len(shared), np.int32)
        clusters[shared] = cluster_codes(matched.by_item(0, first.cluster).filter(shared), notes)
    is_open = choice is None and bool(silent[:, shared].any())
    scored = ItemLosses(
        by_tries or own.metric,
        losses,
        if_wrong if is_open else None,
        silent,
        infinite & (not own.metric.is_rate),
        shared,
        clusters,
        weights,
    )
    counts = silent.sum(axis=1).tolist()
    if (left := int(scored.compared(losses).sum())) < 2:
        raise DataError(
            f"Only {counted(left, 'item')} can be scored for every model, which is too few to rank "
            + (
                f"them. The number of unanswered items is {by_model(matched.names, counts)}. Set "
                "the unanswered option to wrong, or leave out the models that answered few items."
                if choice != "wrong" and any(counts)
                else "them. Pass results with one row for each item, and check the label and "
                "metric options."
            )
        )
    if by_tries and (short := (shared & ~silent.any(axis=0) & ~scored.compared(losses)).sum()):
        notes.append(
            f"{WARNING}left out {counted(int(short), 'item')} that at least one model did not try "
            f"often enough for {by_tries.name}."
        )
    if is_open:
        notes.append(on_unanswered(matched.names, counts, left))
    return scored


def _failures_of_all_tries(matched: Matched, tries: int, model: int, wrong: Floats) -> Floats:
    """For each item, the chance that so many tries all fail. NaN if it has fewer."""
    known = (matched.items[model] >= 0) & ~np.isnan(wrong)
    items, size = matched.items[model][known], len(matched.ids)
    count, failed = np.bincount(items, minlength=size), np.bincount(items, wrong[known], size)
    if count.max() < tries:
        raise DataError(
            f"The metric pass@{tries} needs {tries:,} tries of an item, but "
            f"{matched.names[model]!r} has at most {count.max():,}. Give each try its own row with "
            "the item's id, or choose a lower K in pass@K."
        )
    return np.where(count >= tries, 1 - pass_chances(count, failed, tries), np.nan)


def _scored(matched: Matched, metric: str | None) -> Iterator[Losses]:
    first = matched.models[0].dataset
    if (known := known_metric(metric)) and known.task and not known.can_be_paired:
        raise OptionError(
            f"The metric {metric} cannot be used to rank models, because it is not an average over "
            "the same items for every model. Use a metric such as accuracy, log_loss or "
            "absolute_error, or pass your own number for each item with the quality option."
        )
    if known and known.is_signed:
        raise OptionError(
            f"The metric {metric} cannot be used to rank models, because neither higher nor lower "
            "is always better. Use a metric such as accuracy or absolute_error."
        )
    shared, earlier = _of_given_numbers(matched, metric), None
    for model in matched.models:
        dataset = model.dataset
        if earlier is not None:
            dataset = replace(dataset, roles=with_positive_of(earlier.outcomes, dataset.roles))
        with _about(model.name):
            definition = shared or fit_outcome(dataset, metric)
            if metric is None and definition.metric.name == "error_rate" and not shared:
                definition = replace(definition, metric=METRICS["accuracy"])
            if first.roles.unanswered == "skip" and definition.metric.task != "answers":
                dataset = dataset.with_roles(unanswered=None)  # So they are still counted.
            losses = definition.losses(dataset)
        if (earlier := earlier or losses).metric.name != losses.metric.name:
            raise DataError(
                f"The models' outputs are of different kinds: {matched.names[0]!r} would be scored "
                f"by {metric_words(earlier.metric.name)}, but {model.name!r} by "
                f"{metric_words(losses.metric.name)}. Choose one metric with the metric option."
            )
        yield losses


def _of_given_numbers(matched: Matched, metric: str | None) -> OutcomeDefinition | None:
    """Fitted on the numbers of all models, so that they share a range and a worst value."""
    first = matched.models[0].dataset
    if first.loss is None and first.quality is None:
        return None
    role, values = "quality" if first.loss is None else "loss", []
    for model in matched.models:
        with _about(model.name):
            values.append(as_numbers(getattr(model.dataset, role), role))
    pooled: dict[str, Any] = {role: pl.Series(role, np.concatenate(values))}
    return fit_outcome(replace(first, **pooled), metric)


@contextmanager
def _about(name: str) -> Iterator[None]:
    try:
        yield
    except (DataError, OptionError) as error:
        raise type(error)(f"In the results of {name!r}: {error}") from error
