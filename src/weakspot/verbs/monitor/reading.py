"""Read the reference and the log, and decide which periods can be judged and on which columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from weakspot.arrays import Mask, Positions
from weakspot.errors import DataError, OptionError
from weakspot.io.table import kind_of
from weakspot.options.roles import Roles
from weakspot.options.search import SearchOptions
from weakspot.outcomes.dataset import Dataset, taken
from weakspot.outcomes.definition import OutcomeDefinition, fit_outcome
from weakspot.outcomes.leakage import find_leaks
from weakspot.outcomes.losses import Scored
from weakspot.outcomes.metric_estimates import GUARANTEES, MeanEstimator
from weakspot.records.base import Guarantee
from weakspot.report.output_warnings import output_warnings
from weakspot.search.binning import bin_columns
from weakspot.search.bookkeeping import bookkeeping_columns, bookkeeping_warnings
from weakspot.search.memory_counter import MemoryCounter
from weakspot.search.problem import SearchProblem
from weakspot.search.two_tables.dependence import dependence_in
from weakspot.search.two_tables.losses import TableLosses, score_rows
from weakspot.search.two_tables.stacking import StackedTables, read_stack
from weakspot.verbs.monitor.calendar import Calendar, read_calendar
from weakspot.verbs.monitor.day_effects import has_day_effects
from weakspot.verbs.monitor.options import MonitorOptions
from weakspot.verbs.monitor.replay import SHARE_OF_RULES
from weakspot.verbs.monitor.rows import LogRows, scale_for
from weakspot.wording import CHOOSE_UNANSWERED, WARNING, counted, listed

_NEARLY_AS_MANY = 0.9


@dataclass(frozen=True, kw_only=True)
class Log:
    stack: StackedTables
    calendar: Calendar
    edges: Positions
    """The first row of each of the calendar's periods, and the row after the last."""
    rows: LogRows
    definition: OutcomeDefinition
    problem: SearchProblem
    """Of the reference alone."""
    guarantee: Guarantee


def read_log(options: MonitorOptions, notes: list[str]) -> Log:
    if not isinstance(time := options.time, str):
        raise OptionError(
            f"The time option is {'not set' if time is None else f'a {type(time).__name__}'}. Set "
            "it to the name of the log's column of dates or times."
        )
    stack = read_stack(
        [options.reference, options.log],
        Roles.of(options),
        time,
        options.seed,
        options.metric,
        sides=("reference", "log"),
        time_is_shared=False,
    )
    notes += stack.notes
    size = stack.heights[0]
    calendar = read_calendar(stack.dataset.table.frame[time][size:], options)
    if timeless := int((calendar.places < 0).sum()):
        notes.append(
            f"{WARNING}{time!r} is empty in {counted(timeless, 'row')} of the log. Rows without a "
            "time were left out."
        )
    later = np.argsort(calendar.places, kind="stable")[timeless:]
    order = np.concatenate([np.arange(size), size + later])
    dataset = replace(taken(stack.dataset, order), may_lack_labels=True)
    stack = replace(stack, dataset=dataset, heights=(size, len(later)), keys=stack.keys[order])
    edges = size + calendar.places[later].searchsorted(np.arange(len(calendar.starts) + 1))

    scored = score_rows(stack, options.metric, options.alpha, notes)
    definition = fit_outcome(dataset, options.metric)
    judged = _judged_periods(scored, edges[: calendar.complete + 1], options.delay is not None)
    notes += _label_notes(scored, edges[: judged + 1], options)
    problem, guarantee = _reference_problem(stack, definition, scored, options, notes)
    if scored.clusters is None and calendar.days is not None and guarantee != "none":
        rows = np.flatnonzero(scored.counted[size : edges[judged]])
        if has_day_effects(scored.values[size + rows], calendar.days[later[rows]]):
            guarantee = "none"
            notes.append(
                f"{WARNING}the model has good days and bad days, more than chance would explain, "
                "so a few bad days could raise a false alarm. Set the cluster option to "
                f'"day({time})". Both tables then need the column {time!r}.'
            )
    return Log(
        stack=stack,
        calendar=calendar,
        edges=edges,
        rows=LogRows(dataset=dataset, scored=scored, starts=edges[: judged + 1], axes=problem.axes),
        definition=definition,
        problem=problem,
        guarantee=guarantee,
    )


def _has_label(scored: TableLosses) -> Mask:
    """Also where the model gave no answer."""
    outcomes = scored.losses.outcomes
    return scored.labelled if outcomes is None else outcomes.labelled


def _judged_periods(scored: TableLosses, edges: Positions, has_delay: bool) -> int:
    """The newest periods wait while they have no labels; without a delay, also for too few."""
    rows, labels = np.diff(edges), np.diff(np.append(0, _has_label(scored).cumsum())[edges])
    for last in reversed(range(len(rows))):
        usual = float(np.median(labels[:last] / rows[:last])) if last and not has_delay else 0.0
        by_chance = 3 * np.sqrt(rows[last] * usual * (1 - usual))
        if labels[last] and labels[last] >= _NEARLY_AS_MANY * usual * rows[last] - by_chance:
            return last + 1
    return 0


def _label_notes(scored: TableLosses, edges: Positions, options: MonitorOptions) -> Iterator[str]:
    places = np.arange(len(scored.counted))
    reference, judged = places < edges[0], (places >= edges[0]) & (places < edges[-1])
    for side, rows in (("reference", reference), ("log", judged)):
        own = scored.losses.of_whole(scored.losses.summary_of(rows))
        warnings = output_warnings(own, f"the model in the {side}") if rows.any() else []
        # Odd outputs in the log are what an alarm is for.
        yield from (one for one in warnings if side == "reference" or CHOOSE_UNANSWERED in one)
    if lacking := int((judged & ~_has_label(scored)).sum()):
        is_many = lacking > (1 - _NEARLY_AS_MANY) * judged.sum()
        yield (
            f"{WARNING * is_many}{lacking:,} of the {counted(int(judged.sum()), 'row')} in the "
            "checked periods have no label. The result holds only if the labelled rows are "
            "representative, and labels that arrive later can change an alarm."
            + " Set the delay option to how long labels take to arrive."
            * (options.delay is None)
        )


def _reference_problem(
    stack: StackedTables,
    definition: OutcomeDefinition,
    scored: TableLosses,
    options: MonitorOptions,
    notes: list[str],
) -> tuple[SearchProblem, Guarantee]:
    """The usual tests of dependent rows get the reference alone: a failure is a streak too."""
    size = stack.heights[0]
    dataset = taken(stack.dataset, np.arange(size))
    if dataset.table.frame[str(options.time)].null_count() == size:
        frame = dataset.table.frame.drop(str(options.time))
        dataset = replace(dataset, table=replace(dataset.table, frame=frame))
    losses, keys = definition.losses(dataset), stack.keys[:size]
    own = replace(stack, dataset=dataset, heights=(size,), keys=keys)
    ids, guarantee = dependence_in(own, losses, options.required_columns, notes)
    leaks = find_leaks(dataset, losses, keys)
    notes += [leak.note for leak in leaks]
    dropped = {leak.column for leak in leaks if leak.is_dropped}.union(ids, _dates(dataset, notes))
    whole = Scored(dataset, [losses])
    if len(whole.values[0]) < 2:
        raise DataError(
            f"The metric counts only one row of {stack.names[0]}, which is too few for a "
            "comparison. Pass a larger reference, such as the model's whole test set."
        )
    features = [name for name in dataset.features if name not in dropped]
    # All the rows make the grid, so that it does not depend on their labels.
    binned = bin_columns(dataset.table, features, dataset.texts)
    notes += [
        note.replace("Skipped columns that", "Skipped columns that, in the reference,")
        for note in binned.notes
    ]
    if not binned.axes:
        notes.append(
            f"{WARNING}no column can be used to form subgroups, so the model is only monitored "
            "overall. Add feature columns to both tables to monitor subgroups too."
        )
    scale = scale_for(whole.values[0], is_rate=losses.metric.is_rate)
    clusters = None
    if scored.clusters is not None:
        codes = np.unique(scored.clusters[:size][whole.counted], return_inverse=True)[1]
        clusters = codes.astype(np.int32)
    bins = [one[whole.counted] for one in binned.codes]
    is_weighted = scored.weights is not None
    problem = SearchProblem(
        dataset=dataset,
        options=SearchOptions.of(options),
        table=whole.table,
        summaries=binned.summaries,
        axes=binned.axes,
        counter=MemoryCounter(whole.table.frame, bins, whole.values[0], scale, clusters),
        estimator=MeanEstimator.of(losses.metric, scale, clusters is not None, is_weighted),
        share_of_alpha=SHARE_OF_RULES,
    )
    idle = bookkeeping_columns(problem.columns, binned.summaries)
    notes += bookkeeping_warnings(problem.columns, idle)
    return problem, guarantee if guarantee == "none" else GUARANTEES[problem.estimator.design]


def _dates(dataset: Dataset, notes: list[str]) -> list[str]:
    """Dates and serial numbers only grow, so a rule on them would stand for all the later rows."""

    def grows(column: pl.Series) -> bool:
        is_serial = column.dtype.is_integer() and column.n_unique() == len(column) > 100
        if is_serial:
            is_serial = int(np.ptp(column.drop_nulls().to_numpy())) < 4 * len(column)
        return is_serial or kind_of(column.dtype) == "date"

    frame = dataset.table.frame
    found = [n for n in dataset.features if not dataset.features_were_named and grows(frame[n])]
    if found:
        notes.append(
            f"Left out columns of dates or serial numbers, which only ever grow: {listed(found)}. "
            "To search them anyway, name them in the features option."
        )
    return found
