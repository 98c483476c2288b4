"""The `groups` function."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from statistics import median
from typing import Any

import numpy as np

from weakspot.errors import DataError, OptionError
from weakspot.io.table import Table
from weakspot.options.declaration import takes
from weakspot.options.values import names
from weakspot.outcomes.evaluation import Measurement
from weakspot.outcomes.grouping import Members, partition
from weakspot.report.numbers import Units
from weakspot.report.output_warnings import warnings_on
from weakspot.report.run_record import describe_run
from weakspot.verbs.groups import view
from weakspot.verbs.groups.division import Division, compared_with_references
from weakspot.verbs.groups.items import unequal_items
from weakspot.verbs.groups.loading import Loaded
from weakspot.verbs.groups.membership import as_rule, named_rules
from weakspot.verbs.groups.metrics import evaluator_like, load_each_metric
from weakspot.verbs.groups.options import GroupsOptions
from weakspot.verbs.groups.result import Group, GroupsResult, RandomSplit
from weakspot.verbs.groups.splits import compared_splits
from weakspot.verbs.groups.summary import GroupEvaluator, Measured
from weakspot.verbs.groups.wilds import REPLICATE
from weakspot.wording import CHOOSE_UNANSWERED, DEPENDS_ON_UNANSWERED, WARNING, counted, listed

_FEW_ROWS = 30
_ON_RANKING = (
    "The metric is undefined in",
    f"{WARNING}the worst group has only",
    f"{WARNING}the ranking depends",
    DEPENDS_ON_UNANSWERED,
)


class GroupsReport(GroupsResult):
    """The result of groups: the metric in each group, and in the worst one."""

    by_metric: Mapping[str, "GroupsReport"] = {}

    _document = view.document


@takes(GroupsOptions)
def groups(options: GroupsOptions) -> GroupsReport:
    """Measure a model in each group that you name, with intervals, and find the worst group.

    Name the groups with the by, flags or rules option. To compare protected groups with a
    reference group by the usual measures of fairness, use the each option. If the metric is your
    own function, all rows must fit in memory.

    Example:
        >>> import polars as pl
        >>> import weakspot
        >>> table = pl.DataFrame({"sex": ["f", "f", "m", "m", "m"] * 100, "y": [1, 0] * 250})
        >>> table = table.with_columns(hired=pl.Series([1, 0, 1, 1, 1] * 100))
        >>> report = weakspot.groups(
        ...     table, label="y", prediction="hired", each=["sex"], metric=["selection_rate", "f1"]
        ... )
        >>> women = report.fairness.attributes[0].groups[1].by_metric["selection_rate"]
        >>> women.verdict, women.ratio.value
        ('lower', 0.5)
    """
    _refuse_clashes(options)
    notes, implied = list[str](), options
    if options.wilds is not None:
        implied = replace(options, split=options.split or "split", replicate=REPLICATE)
    each = load_each_metric(implied, notes)
    divisions = [Division.of(each[0], implied, notes)]
    for loaded in each[1:]:
        is_same = loaded.table is each[0].table
        divisions.append(divisions[0] if is_same else Division.of(loaded, implied, []))
    notes[:0] = unequal_items(each[0], options)
    fairness = compared_with_references(each, divisions, implied, notes)
    reports = [
        _allowing_for_unanswered(loaded, division, options, implied, notes)
        for loaded, division in zip(each, divisions, strict=True)
    ]
    first = reports[0]
    if len(reports) > 1:
        recorded = first.run.options | {"metric": [one.metric for one in reports]}
        first = first.model_copy(update={"run": first.run.model_copy(update={"options": recorded})})
    if fairness is not None and first.guarantee == "none":
        fairness = fairness.model_copy(update={"guarantee": "none"})
    # What is said of a ranking that the report does not open with stays in that metric's result.
    shared = [note for note in first.notes if not (fairness and note.startswith(_ON_RANKING))]
    further = (note for one in reports[1:] for note in one.notes if CHOOSE_UNANSWERED not in note)
    shared += [note for note in further if not note.startswith(_ON_RANKING)]
    return first.model_copy(
        update={
            "by_metric": {one.metric: one for one in reports},
            "fairness": fairness,
            "notes": tuple(dict.fromkeys(shared)),
        }
    )


def _allowing_for_unanswered(
    loaded: Loaded,
    division: Division,
    options: GroupsOptions,
    implied: GroupsOptions,
    notes: Sequence[str],
) -> GroupsReport:
    report = _report(loaded, division, options, implied, list(notes))
    if (other := loaded.if_wrong) is None:
        return report
    if other.table is not loaded.table:
        division = Division.of(other, implied, [])
    if_wrong = _report(other, division, options, implied, [])
    return report.model_copy(update={"notes": (*_other_ranking(report, if_wrong), *report.notes)})


def _other_ranking(report: GroupsResult, if_wrong: GroupsResult) -> Iterator[str]:
    """The first two groups, from the worst on, that change places if unanswered rows are wrong."""
    ours, theirs = ({g.name: g.inside for g in r.groups if g.ranked} for r in (report, if_wrong))
    for place, (own, other) in enumerate(zip_longest(ours, theirs)):
        if other is not None and (moved := theirs[other]) and (passed := theirs.get(own)):
            if moved.value != passed.value:
                values = [Units(report.measure).value(one.value) for one in (moved, passed)]
                opening = f"{WARNING}the ranking depends on unanswered rows."
                yield (
                    f"{opening if place else DEPENDS_ON_UNANSWERED} If unanswered rows count as "
                    f"wrong, {other!r} ({values[0]}) is worse than {own!r} ({values[1]})."
                )
                return


def _report(
    loaded: Loaded,
    division: Division,
    options: GroupsOptions,
    implied: GroupsOptions,
    notes: list[str],
) -> GroupsReport:
    """`implied` are the options with the columns that WILDS files imply."""
    alpha, percentile = options.alpha, options.percentile
    split, replicate, parts = implied.split, implied.replicate, division.parts
    table, evaluator, stated = loaded.table, loaded.evaluator, loaded.rules
    rows = np.arange(table.frame.height)
    if percentile is None:
        percentile = 10.0 if evaluator.measure.higher_is_better else 90.0
    replicate_names, replicate_of_row = _replicates(table, replicate)
    group_evaluator = GroupEvaluator(
        evaluator=evaluator,
        labels=loaded.labels,
        alpha=alpha,
        min_size=options.min_size,
        percentile=percentile,
        excluded=rows < 0
        if options.exclude is None
        else as_rule(options.exclude, "exclude").mask(table),
        replicate_names=replicate_names,
        replicate_of_row=replicate_of_row,
    )
    by_split = [(part, group_evaluator.each(members)) for part, members in parts]
    measured = [one for _, ones in by_split for one in ones]
    random_split = None
    if loaded.at_random is not None:
        other = evaluator_like(evaluator, loaded.at_random, options.seed)
        measured, random_split = _beside_random_split(
            replace(group_evaluator, evaluator=other), parts[0], measured, evaluator.on()
        )
    summary = group_evaluator.summary(rows, measured)
    familiar = names(options.in_distribution, "in_distribution")
    splits = compared_splits(group_evaluator, by_split, familiar, notes) if split else ()
    found = group_evaluator.ranking(measured)
    if not replicate_names:
        notes += loaded.dependence.warnings
    recorded = options.recorded | {
        "by": names(options.by, "by"),
        **{name: loaded.recorded[name] for name in ("engine", "search_rows")},
        "metric": evaluator.name,
        "rules": [str(rule) for rule in named_rules(options.rules).values()],
        **{name: str(rule) for name in ("where", "exclude") if (rule := getattr(options, name))},
    }
    return GroupsReport(
        **summary,
        metric=evaluator.name,
        groups=found,
        rules=stated,
        tail_percentile=percentile,
        split_column=split,
        splits=splits,
        random_split=random_split,
        measure=evaluator.measure,
        alpha=alpha,
        guarantee=evaluator.guarantee
        if replicate_names
        else loaded.dependence.guarantee(evaluator.guarantee),
        notes=(
            *warnings_on(evaluator),
            *loaded.source.notes,
            *evaluator.notes,
            *notes,
            *_remarks(found, measured, summary),
        ),
        run=describe_run(loaded.source, loaded.keys, recorded, loaded.rows),
    )


def _refuse_clashes(options: GroupsOptions) -> None:
    rivals = {
        "estimator": ("each", "flags", "rules", "split", "replicate", "wilds"),
        "wilds": ("replicate",),
    }
    for option, others in rivals.items():
        for other in others:
            if getattr(options, option) is not None and getattr(options, other) is not None:
                raise OptionError(
                    f"The {option} option cannot be used with the {other} option. Leave one out."
                )
    for option in ("split", "replicate"):
        if not isinstance(getattr(options, option), str | None):
            raise OptionError(
                f"The {option} option is {getattr(options, option)!r}. Pass the name of one column."
            )
    if twice := [name for name in names(options.each, "each") if name in names(options.by, "by")]:
        raise OptionError(
            f"{listed(twice)} is named in both the by option and the each option. Name it once."
        )
    if options.reference_group and not (options.by or options.each):
        raise OptionError(
            "The reference_group option needs a column whose groups it can compare. Name one with "
            "the each option or the by option."
        )
    if options.in_distribution is not None and not (options.split or options.wilds):
        raise OptionError(
            "The in_distribution option names splits, but no column says which split a row is in. "
            "Name their column with the split option."
        )


def _replicates(table: Table, column: str | None) -> tuple[list[str], Any]:
    if column is None:
        return [], np.zeros(0, np.uint32)
    if table.frame[column].has_nulls():
        raise DataError(
            f"The replicate option names {column!r}, which is missing in some rows. Fill it in, or "
            "leave those rows out with the where option."
        )
    parts = partition(table, [column], np.arange(table.frame.height))
    return [str(part.key[column]) for part in parts], table.levels(column).index


def _beside_random_split(
    group_evaluator: GroupEvaluator,
    everything: tuple[Members, Sequence[Members]],
    by_domain: Sequence[Measured],
    overall: Measurement,
) -> tuple[list[Measured], RandomSplit]:
    at_random = group_evaluator.each(everything[1])
    own = group_evaluator.summary(everything[0].rows, at_random)
    paired = [
        replace(one, group=one.group.model_copy(update={"random_split": other.group.inside}))
        for one, other in zip(by_domain, at_random, strict=True)
    ]
    return paired, RandomSplit(
        **own, gap=group_evaluator.gap(overall.estimate(group_evaluator.alpha / 2), own["overall"])
    )


def _remarks(
    found: Sequence[Group], measured: Sequence[Measured], summary: Mapping[str, Any]
) -> list[str]:
    notes = []
    if undefined := [one.name for one in found if one.inside is None]:
        notes.append(f"The metric is undefined in {listed(undefined)}.")
    if unranked := [one.name for one in found if one.inside and not one.ranked]:
        notes.append(f"The exclude or min_size option keeps {listed(unranked)} out of the ranking.")
    if summary["worst"] is None:
        return [*notes, "Warning: no group is ranked, so there is no worst group."]
    if partly := [
        one.group.name
        for one in measured
        if one.group.inside and any(part.n and part.value is None for part in one.parts)
    ]:
        notes.append(
            f"For {listed(partly)}, the metric is undefined in some replicates, so it is averaged "
            "over the others."
        )
    if median(one.n for one in found if one.ranked) <= 1:
        notes.append(
            "Warning: most groups have only one row. To group by a numeric column, give ranges of "
            'it in the rules option, such as "age >= 60".'
        )
    elif (size := summary["worst"].effective_size or summary["worst"].n) < _FEW_ROWS:
        rows = counted(round(size), "effective row" if summary["worst"].effective_size else "row")
        notes.append(
            f"Warning: the worst group has only {rows}, so it may be last by chance. To leave "
            "small groups out of the ranking, set the min_size option."
        )
    return notes
