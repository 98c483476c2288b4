"""Bring the data to rows that can be grouped and measured, in any engine."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from weakspot.errors import DataError, OptionError
from weakspot.io.fingerprint import row_keys
from weakspot.io.table import Table, kind_of
from weakspot.options.roles import Roles
from weakspot.options.values import MetricChoice, names
from weakspot.outcomes.all_rows import measured
from weakspot.outcomes.dataset import Dataset, taken
from weakspot.outcomes.dependence.verdict import Dependence
from weakspot.outcomes.evaluation import (
    MetricEvaluator,
    check_direction,
    evaluator_for,
    evaluator_of,
)
from weakspot.outcomes.fairness import any_evaluator
from weakspot.outcomes.grouping import partition
from weakspot.outcomes.large.dependence import dependence_of
from weakspot.outcomes.loading import Source, load_source, needs_of_metric
from weakspot.outcomes.outcomes import ClassOutcomes
from weakspot.rules.rule import Rule, node_of
from weakspot.rules.tree import Node
from weakspot.verbs.groups.membership import as_rule, flag_rule, named_rules
from weakspot.verbs.groups.options import GroupsOptions
from weakspot.verbs.groups.training import held_out_predictions
from weakspot.verbs.groups.wilds import with_wilds_predictions
from weakspot.wording import counted, listed

_MOST_CLASSES = 20


@dataclass(frozen=True, kw_only=True)
class Loaded:
    table: Table
    evaluator: MetricEvaluator
    rules: dict[str, Rule]
    """The flags, and the user's rules."""
    dependence: Dependence
    source: Table
    keys: NDArray[np.uint64]
    rows: int
    recorded: Mapping[str, object]
    """The source's part of the record of the run."""
    dataset: Dataset | None = None
    """In memory, the rows that were measured, for further metrics."""
    at_random: Dataset | None = None
    """With an estimator, its predictions under a random split."""
    if_wrong: "Loaded | None" = None
    """With unanswered rows counted as wrong, if there are any and the user has not chosen."""
    sampled: tuple[str, ClassOutcomes] | None = None
    """For a large table, whose rows may have only losses: the label column and its classes."""

    @property
    def labels(self) -> ClassOutcomes | None:
        """Only the true classes may be read from it."""
        if isinstance(outcomes := self.evaluator.outcomes, ClassOutcomes):
            return outcomes
        if self.sampled is None:
            return None
        name, outcomes = self.sampled
        return replace(outcomes, truth=outcomes.classes.codes(self.table.frame[name]))


def opened(
    options: GroupsOptions, metrics: Sequence[MetricChoice]
) -> AbstractContextManager[Source]:
    """`options` are those of `groups`, with the columns that WILDS files imply."""
    special: dict[str, object] = {
        "the wilds option": options.wilds is not None,
        "the estimator option": options.estimator is not None,
    }
    for metric in metrics[1:]:
        special |= needs_of_metric(metric)
    return load_source(
        options.data,
        Roles.of(options),
        metrics[0],
        options.engine,
        special,
        search_rows=options.search_rows,
        seed=options.seed,
        samples_memory=False,
        also=names(options.flags, "flags"),
        recognise_roles=options.wilds is None and options.estimator is None,
        reads_text=False,
        by=[
            name
            for key in ("by", "split", "replicate")
            for name in names(getattr(options, key), key)
        ],
    )


def measured_by(loaded: Loaded, evaluator: MetricEvaluator) -> Loaded:
    own, losses = replace(loaded, evaluator=evaluator, if_wrong=None), evaluator.source
    if losses is None or not losses.summary.unanswered:
        return own
    other = evaluator_of(losses.if_wrong, evaluator.weights)
    return replace(own, if_wrong=replace(own, evaluator=other))


def load_whole(whole: Source, options: GroupsOptions, notes: list[str]) -> Loaded:
    estimator, where, metric, seed = options.estimator, options.where, options.metric, options.seed
    dataset, source = whole.dataset, whole.dataset.table
    if options.wilds is not None:
        dataset = with_wilds_predictions(dataset, options.wilds, str(options.split), metric, notes)
    if where is not None:
        rows = np.flatnonzero(as_rule(where, "where").mask(dataset.table))
        notes.append(_kept(where, len(rows), dataset.table.frame.height))
        dataset = taken(dataset, rows)
    table, by, at_random = dataset.table, names(options.by, "by"), None
    rules = _group_rules(table, options, notes)
    if estimator is not None:
        original = whole.original if options.join is None and where is None else None
        domains = list(partition(table, by, np.arange(table.frame.height)))
        dataset, at_random = held_out_predictions(
            estimator, dataset, domains, original=original, seed=seed, notes=notes
        )
    direction = options.higher_is_better
    evaluator = evaluator_for(dataset, metric, higher_is_better=direction, seed=seed)
    keys = row_keys(source)
    own_keys = keys if dataset.table is source else row_keys(dataset.table)
    loaded = Loaded(
        table=table,
        evaluator=evaluator,
        rules=rules,
        dependence=Dependence.of_metric(dataset, evaluator, own_keys).apart_from(by),
        source=source,
        keys=keys,
        rows=source.frame.height,
        recorded=whole.recorded,
        dataset=dataset,
        at_random=at_random,
    )
    return measured_by(loaded, evaluator)


def narrowed(source: Source, options: GroupsOptions) -> Source:
    """For a large table: with the sample's rows that `where` keeps."""
    return source if options.where is None else source.about(_rule_in(options, "where"))


def load_large(
    whole: Source, options: GroupsOptions, metrics: Sequence[MetricChoice], notes: list[str]
) -> list[Loaded]:
    """One pass over the table serves all the metrics."""
    by, source = names(options.by, "by"), narrowed(whole, options)
    rules = _group_rules(whole.dataset.table, options, notes)
    columns = [*by, *filter(None, (options.split, options.replicate))]
    wanted = [*map(node_of, rules.values())]
    wanted += [] if options.exclude is None else [_rule_in(options, "exclude")]
    where = None if options.where is None else _rule_in(options, "where")
    labels = _classes_of(source, metrics[0])
    columns += [labels[0]] if labels and labels[0] not in columns else []
    asked = [measured(source, metric, columns, wanted, where) for metric in metrics]
    found, sample = [answer() for _, answer in asked], asked[0][0]
    if where is not None:
        notes.insert(0, _kept(options.where, found[0][0].rows, source.rows))
    for _, evaluator in found:
        check_direction(evaluator, options.higher_is_better)
    first = Loaded(
        table=found[0][0].table,
        evaluator=found[0][1],
        rules=rules,
        dependence=dependence_of(sample).apart_from(by),
        source=whole.dataset.table,
        keys=sample.keys,
        rows=source.rows,
        recorded=source.recorded,
        sampled=labels,
    )
    return [measured_by(replace(first, table=rows.table), own) for rows, own in found]


def _classes_of(source: Source, metric: MetricChoice) -> tuple[str, ClassOutcomes] | None:
    """Counting by label too multiplies the rows of the answer, so the classes must be few."""
    dataset = source.dataset
    if dataset.label is None or dataset.label.name not in dataset.table.frame:
        return None
    outcomes = any_evaluator(dataset, metric).outcomes
    if isinstance(outcomes, ClassOutcomes) and len(outcomes.classes.names) <= _MOST_CLASSES:
        return dataset.label.name, outcomes
    return None


def _rule_in(options: GroupsOptions, option: str) -> Node:
    return node_of(as_rule(getattr(options, option), option))


def _group_rules(table: Table, options: GroupsOptions, notes: list[str]) -> dict[str, Rule]:
    for option in ("by", "split", "replicate"):
        for name in names(getattr(options, option), option):
            if kind_of(dtype := table.column(name, option).dtype) == "other":
                raise DataError(
                    f"Cannot group by {name!r}, because its values have the type {dtype}. Name a "
                    "column of categories, numbers or dates."
                )
    flags = {name: flag_rule(table, name, notes) for name in names(options.flags, "flags")}
    rules = flags | named_rules(options.rules)
    keys = [*names(options.by, "by"), *rules, *names(options.split, "split")]
    if not keys:
        raise OptionError(
            "Say what the groups are: name a column with the by option, or use the each, flags, "
            "rules or split option. "
            f"The columns are {listed(table.frame.columns, 30)}."
        )
    if twice := [name for name in dict.fromkeys(keys) if keys.count(name) > 1]:
        raise OptionError(
            f"{listed(twice)} is named more than once in the by, flags, rules and split options. "
            "Name it once."
        )
    return rules


def _kept(where: object, kept: int, rows: int) -> str:
    rule = as_rule(where, "where")
    if not kept:
        raise DataError(
            f"The where option is {str(rule)!r}, which selects no row. Write a broader rule."
        )
    return f"Kept {kept:,} of {counted(rows, 'row')}: those where {rule}."
