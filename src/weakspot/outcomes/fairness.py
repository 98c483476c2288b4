"""Compare each group of some attributes with a reference group, by several measures at once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from weakspot.arrays import Integers
from weakspot.errors import OptionError
from weakspot.io.table import Table
from weakspot.options.fairness import ProtectedOptions
from weakspot.options.values import MetricChoice, names
from weakspot.outcomes.all_rows import measured
from weakspot.outcomes.attributes import Grouping, references_first, with_ranges
from weakspot.outcomes.between_groups import (
    FEWEST_UNITS,
    TwoGroups,
    are_independent,
    turned,
    units_in,
)
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.evaluation import Measurement, MetricEvaluator, evaluator_for, evaluator_of
from weakspot.outcomes.grouping import Members, partition
from weakspot.outcomes.loading import Source
from weakspot.outcomes.observed_over_expected import (
    OBSERVED_OVER_EXPECTED,
    has_expectations,
    observed_over_expected,
)
from weakspot.outcomes.outcomes import ClassOutcomes, NumberOutcomes
from weakspot.records.base import Estimate, Guarantee
from weakspot.records.fairness import Attribute, ComparedGroup, Disparity, Fairness, Standing
from weakspot.wording import WARNING, counted, listed

_ON_UNANSWERED = "The result depends on whether unanswered rows are skipped or counted as wrong."
_RATES = ("selection_rate", "recall", "false_positive_rate", "precision")
_WEAKEST_FIRST: tuple[Guarantee, ...] = ("none", "clustered", "approximate", "exact")


def protected_fairness(
    source: Source, options: ProtectedOptions, alpha: float, notes: list[str]
) -> Callable[[], Fairness | None]:
    """By the metric of `options`, if any, and the measures of fairness.

    For a large table, calling the result runs the query, with all others that are waiting.
    """
    if not (columns := names(options.protected, "protected")):
        if options.reference_group:
            raise OptionError(
                "The reference_group option needs protected attributes. Name their columns with "
                "the protected option."
            )
        return lambda: None
    dataset = source.dataset
    table = with_ranges(dataset.table, columns, "protected", None, [] if source.large else notes)
    own = evaluator_for(dataset, metric := getattr(options, "metric", None))
    usual = fairness_evaluators(dataset, own, notes)
    metrics = [metric, *(one.name for one in usual)] if source.large else []
    asked = [measured(source, name, columns)[1] for name in metrics]

    def groupings(table: Table) -> list[Grouping]:
        rows = np.arange(table.frame.height)
        return [Grouping(name, list(partition(table, [name], rows))) for name in columns]

    def fairness() -> Fairness:
        each = (
            [] if asked else [(one, same) for same in [groupings(table)] for one in (own, *usual)]
        )
        for rows, evaluator in (answer() for answer in asked):
            ranged = with_ranges(rows.table, columns, "protected", rows.repeats, notes)
            each.append((evaluator, groupings(ranged)))
        notes.extend(
            note for one, _ in each[1:] for note in one.notes if note not in each[0][0].notes
        )
        found = fairness_of(each, options.references, alpha)
        notes.extend(unanswered_warnings(found))
        return found

    return fairness


def any_evaluator(
    dataset: Dataset, metric: MetricChoice, higher_is_better: bool | None = None, seed: int = 0
) -> MetricEvaluator:
    if metric != OBSERVED_OVER_EXPECTED:
        return evaluator_for(dataset, metric, higher_is_better=higher_is_better, seed=seed)
    return observed_over_expected(
        evaluator_for(dataset, "selection_rate" if dataset.scores else "bias")
    )


def fairness_evaluators(
    dataset: Dataset, own: MetricEvaluator, notes: list[str]
) -> list[MetricEvaluator]:
    """Those that suit the outcomes of `own`, but for its own metric."""
    outcomes, found = own.outcomes, []
    if isinstance(outcomes, NumberOutcomes):
        found = [evaluator_for(dataset, "bias")]
    elif outcomes is None:
        notes.append("The usual fairness metrics need a label and the model's output.")
    elif len(outcomes.classes.names) > 2 and dataset.roles.positive is None:
        notes.append(
            "With more than two classes, most fairness metrics need a positive class. Choose one "
            "with the positive option."
        )
    else:
        found = [evaluator_for(dataset, name) for name in _RATES]
    if found and has_expectations(found[0].outcomes):
        found.append(observed_over_expected(found[0]))
    elif found and isinstance(outcomes, ClassOutcomes):
        notes.append(
            "The ratio of observed to expected outcomes is left out, because it needs a score."
        )
    return [one for one in found if one.name != own.name]


def fairness_of(
    each: Sequence[tuple[MetricEvaluator, Sequence[Grouping]]],
    references: Sequence[str],
    alpha: float,
) -> Fairness:
    """All gaps and ratios hold at once with a chance of 1 - `alpha`, by Bonferroni's division.

    Each evaluator comes with the same groups, as positions among its own rows. It carries any
    repeat counts, sampling weights and clusters.
    """
    evaluators = [one for one, _ in each]
    first = evaluators[0]
    sizes = first.answered * (1 if first.weights is None else first.weights)
    ordered = references_first(each[0][1], references, sizes)
    comparisons = len(evaluators) * sum(len(one.groups) - 1 for one in ordered)
    level = alpha / 2 / max(comparisons, 1)
    by_name = [
        (evaluator, {group.name: group for one in groupings for group in one.groups})
        for evaluator, groupings in each
    ]
    return Fairness(
        attributes=tuple(_attribute(one, sizes, by_name, alpha, level) for one in ordered),
        measures={one.name: one.measure for one in evaluators},
        comparisons=comparisons,
        alpha=alpha,
        guarantee=min((one.guarantee for one in evaluators), key=_WEAKEST_FIRST.index),
    )


def _attribute(
    grouping: Grouping,
    sizes: Integers,
    by_name: Sequence[tuple[MetricEvaluator, Mapping[str, Members]]],
    alpha: float,
    level: float,
) -> Attribute:
    each = [(one, [own[group.name] for group in grouping.groups]) for one, own in by_name]
    columns = {one.name: _either_way(one, own, alpha, level) for one, own in each}
    rates = next(filter(None, (_base_rates(one, own) for one, own in each)), None)
    groups = tuple(
        ComparedGroup(
            name=group.name,
            n=int(sizes[group.rows].sum()),
            base_rate=rates[at] if rates else None,
            by_metric={name: column[at] for name, column in columns.items()},
        )
        for at, group in enumerate(grouping.groups)
    )
    return Attribute(name=grouping.name, reference=groups[0].name, groups=groups)


def _either_way(
    evaluator: MetricEvaluator, groups: Sequence[Members], alpha: float, level: float
) -> list[Disparity]:
    """No verdict may rest on leaving out unanswered rows."""
    found, losses = list(_disparities(evaluator, groups, alpha, level)), evaluator.source
    if losses is None or losses.unanswered is None or not losses.unanswered.is_left_out:
        return found
    other = evaluator_of(losses.if_wrong, evaluator.weights).in_clusters(evaluator.cluster_column)
    withdrawn = {"verdict": "unclear", "reason": _ON_UNANSWERED}
    return [
        one.model_copy(update=withdrawn)
        if one.verdict != if_wrong.verdict and {one.verdict, if_wrong.verdict} & {"higher", "lower"}
        else one
        for one, if_wrong in zip(found, _disparities(other, groups, alpha, level), strict=True)
    ]


def unanswered_warnings(fairness: Fairness) -> list[str]:
    groups = (group for attribute in fairness.attributes for group in attribute.groups)
    named = [
        g.name for g in groups if any(d.reason == _ON_UNANSWERED for d in g.by_metric.values())
    ]
    warning = (
        f"{WARNING}the comparison for {listed(named, 3)} is reported as unclear, because it "
        "depends on whether unanswered rows are skipped or counted as wrong."
    )
    return [warning] if named else []


def _base_rates(evaluator: MetricEvaluator, groups: Sequence[Members]) -> list[float | None]:
    outcomes = evaluator.outcomes
    if not isinstance(outcomes, ClassOutcomes) or outcomes.positive is None:
        return []
    masses = evaluator.weighting.masses(len(outcomes.truth)) * outcomes.known
    hits = masses * (outcomes.truth == outcomes.positive)
    sums = ((hits[one.rows].sum(), masses[one.rows].sum()) for one in groups)
    return [float(part / whole) if whole else None for part, whole in sums]


def _disparities(
    evaluator: MetricEvaluator, groups: Sequence[Members], alpha: float, level: float
) -> Iterator[Disparity]:
    """The first group is the reference."""
    reference = evaluator.on(groups[0].rows)
    inside = reference.estimate(alpha / 2)
    yield Disparity(
        n=reference.n,
        effective_size=reference.effective,
        inside=inside,
        verdict="reference",
        reason=reference.reason,
    )
    for group in groups[1:]:
        own = evaluator.on(group.rows)
        cell = partial(
            Disparity, n=own.n, effective_size=own.effective, inside=own.estimate(alpha / 2)
        )
        if own.value is None or reference.value is None:
            reason = own.reason or f"In the reference group: {reference.reason}"
            yield cell(verdict="undefined", reason=reason)
            continue
        is_apart = evaluator.clusters is None or are_independent(
            evaluator, [group.rows, groups[0].rows]
        )
        pair = TwoGroups(own, reference, is_apart)
        gap = pair.difference(level, level)
        verdict, why = verdict_of(evaluator, own, reference, gap)
        gap = turned(gap, evaluator.measure)
        ratio = pair.ratio(level, level) if evaluator.metric.range[0] >= 0 else None
        yield cell(gap=gap, ratio=ratio, verdict=verdict, reason=why)


def verdict_of(
    evaluator: MetricEvaluator, own: Measurement, reference: Measurement, difference: Estimate
) -> tuple[Standing, str | None]:
    """Exact bounds can show a stark difference even in a small group."""
    fewest = min(units_in(own), units_in(reference))
    is_trusted = fewest >= FEWEST_UNITS or evaluator.guarantee == "exact"
    if is_trusted and not difference.low <= 0 <= difference.high:
        return "higher" if difference.low > 0 else "lower", None
    if fewest >= FEWEST_UNITS:
        return "unclear", None
    smaller = min(own, reference, key=units_in)
    whose = "It" if smaller is own else "The reference group"
    unit = "row" if evaluator.clusters is None else "cluster"
    size = counted(fewest, "effective row" if fewest < smaller.units else unit)
    return (
        "too_small",
        f"{whose} has only {size} for this metric, and at least {FEWEST_UNITS} are needed.",
    )
