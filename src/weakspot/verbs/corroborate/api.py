"""The `corroborate` function."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from statistics import fmean
from typing import Any

from weakspot.errors import DataError, OptionError
from weakspot.io.fingerprint import row_keys
from weakspot.io.table import Table
from weakspot.options.declaration import takes
from weakspot.options.roles import Roles
from weakspot.options.values import Names, names
from weakspot.outcomes.dataset import load_dataset
from weakspot.outcomes.evaluation import evaluator_for
from weakspot.outcomes.log_roles import with_log_roles
from weakspot.report.output_warnings import warnings_on
from weakspot.report.run_record import describe_run
from weakspot.verbs.corroborate import view, wide_table
from weakspot.verbs.corroborate.line_fits import Scores, agreement, fit_on
from weakspot.verbs.corroborate.models import describe_model
from weakspot.verbs.corroborate.options import CorroborateOptions
from weakspot.verbs.corroborate.result import CorroborateResult, Score
from weakspot.verbs.corroborate.score_table import (
    Cell,
    Layout,
    ScoreTable,
    score_table_of_rows,
    score_table_of_scores,
)
from weakspot.wording import counted, listed, suggestion

_MOST_BENCHMARKS = 300
_PER_ROW = ("label", "prediction", "score", "loss", "quality", "metric", "cluster", "threshold")


class CorroborateReport(CorroborateResult):
    """The result of `corroborate`. Print it to read the report, or read its fields."""

    _document = view.document


@takes(CorroborateOptions)
def corroborate(options: CorroborateOptions) -> CorroborateReport:
    """Check whether models' scores on one benchmark hold on other benchmarks.

    The result says how much the scores change from one benchmark to another, whether the
    benchmarks rank the models in the same order, and what score to expect on a new benchmark of
    the same kind. It works for one model or for many.

    Example:
        >>> import weakspot
        >>> table = {
        ...     "model": ["a", "b", "c"] * 2,
        ...     "benchmark": ["original"] * 3 + ["new"] * 3,
        ...     "accuracy": [0.90, 0.85, 0.80, 0.82, 0.75, 0.68],
        ... }
        >>> report = weakspot.corroborate(table)
        >>> report.reference_benchmark, round(report.fits["new"].gap, 2)
        ('original', 0.1)
        >>> report.models[0].name, report.models[0].worst.value
        ('a', 0.82)
    """
    roles, alpha, seed = Roles.of(options), options.alpha, options.seed
    data, is_per_row = options.scores, options.value_column is None
    if is_per_row:
        data, roles = with_log_roles(data, roles, options.metric, False, by=("model", "task"))
    dataset = load_dataset(data, roles, recognise_roles=is_per_row)
    table, notes = dataset.table, list(dataset.table.notes)
    models = _model_columns(table, options.model_column, notes)
    per_row = [name for name in _PER_ROW if getattr(options, name) is not None]
    # A lone column called `score` or `loss` is likelier to hold whole benchmarks' scores.
    if not per_row and {"label"} < dataset.recognised.columns.keys():
        per_row = ["label"]
    if per_row:
        for name in ("value_column", "size_column", "unit"):
            if getattr(options, name) is not None:
                raise OptionError(
                    f"The {name} option is for a table with one score for each benchmark, but the "
                    f"{per_row[0]} option is for a table with one row for each example. Pass only "
                    "one."
                )
        if _lacks_benchmarks(table, options):
            raise wide_table.no_benchmarks(table, "example")
        layout = _layout(table, models, options.benchmark_column)
        evaluator = evaluator_for(
            dataset, options.metric, higher_is_better=options.higher_is_better, seed=seed
        )
        notes += [*warnings_on(evaluator), *evaluator.notes]
        score_table = score_table_of_rows(layout, evaluator, alpha / 2, notes)
    else:
        if _lacks_benchmarks(table, options):
            layout, column, size = wide_table.reshaped(table, models, options, notes)
        else:
            layout, size = _layout(table, models, options.benchmark_column), options.size_column
            column = options.value_column or _only_numbers(layout, size, notes)
        score_table = score_table_of_scores(
            layout,
            column,
            size,
            options.unit,
            options.higher_is_better,
            alpha / 2,
            notes,
        )
    if not score_table.cells:
        raise DataError(f"{table.name} has no usable score for any model. {' '.join(notes)}")
    fields = _across(score_table, options.reference_benchmark, alpha / 2, seed, notes)
    return CorroborateReport(
        **fields,
        metric=score_table.metric,
        unit=score_table.unit,
        higher_is_better=score_table.higher_is_better,
        alpha=alpha,
        notes=tuple(notes),
        run=describe_run(table, row_keys(table), options.recorded),
    )


def _model_columns(table: Table, model_column: Names, notes: list[str]) -> list[str]:
    if model_column is None and "model" not in table.frame.columns:
        notes.append(
            "Treated all rows as one model's, because no column is named 'model'. If there are "
            "several models, set the model_column option."
        )
        return []
    given = names(model_column or "model", "model_column")
    return [table.column(name, "model_column").name for name in given]


def _lacks_benchmarks(table: Table, options: CorroborateOptions) -> bool:
    """Whether the column is missing though the user did not name it."""
    is_default = (
        isinstance(options.benchmark_column, str) and options.benchmark_column == "benchmark"
    )
    return is_default and "benchmark" not in table.frame.columns


def _layout(table: Table, columns: list[str], benchmark_column: str) -> Layout:
    if not isinstance(benchmark_column, str) or benchmark_column in columns:
        raise OptionError(
            f"The benchmarks cannot be read from {benchmark_column!r}. They need one column, which "
            "must not name the models too. Set the benchmark_column and model_column options."
        )
    count = table.column(benchmark_column, "benchmark_column").n_unique()
    if count > _MOST_BENCHMARKS:
        raise DataError(
            f"{benchmark_column!r} names {counted(count, 'benchmark')}, and the limit is "
            f"{_MOST_BENCHMARKS}. Keep fewer benchmarks, or name another column with the "
            "benchmark_column option."
        )
    return Layout(table, columns, benchmark_column)


def _only_numbers(layout: Layout, size_column: str | None, notes: list[str]) -> str:
    taken = {*layout.model_columns, layout.benchmark_column, size_column}
    schema = layout.table.frame.schema
    free = [name for name, dtype in schema.items() if dtype.is_numeric() and name not in taken]
    if len(free) != 1:
        raise OptionError(
            "Name the column of scores with the value_column option. If each row is one example, "
            "set the label and prediction options instead, or the loss or quality option. The "
            f"columns are {listed(schema, 30)}."
        )
    notes.append(f"weakspot read the scores from the column {free[0]!r}.")
    return free[0]


def _across(
    score_table: ScoreTable, wanted: object, level: float, seed: int, notes: list[str]
) -> dict[str, Any]:
    by_benchmark: dict[str, dict[str, Score]] = {}
    for cell in score_table.cells:
        by_benchmark.setdefault(cell.score.benchmark, {})[cell.model] = cell.score
    reference = _reference(score_table, by_benchmark, wanted, notes)
    benchmarks = [reference, *(name for name in by_benchmark if name != reference)]
    fits = {}
    for name in benchmarks[1:]:
        if fitted := fit_on(score_table, by_benchmark[reference], by_benchmark[name], level, seed):
            fits[name], placed = fitted
            by_benchmark[name].update(placed)

    by_model: dict[str, list[Cell]] = {}
    for cell in sorted(score_table.cells, key=lambda cell: cell.score.benchmark != reference):
        score = by_benchmark[cell.score.benchmark][cell.model]
        by_model.setdefault(cell.model, []).append(replace(cell, score=score))
    models = [describe_model(score_table, cells, level) for cells in by_model.values()]
    sign = -1 if score_table.higher_is_better else 1
    models.sort(key=lambda one: (-len(one.scores), sign * one.mean))

    if unfitted := [name for name in benchmarks[1:] if name not in fits]:
        notes.append(
            f"No trend line was fitted for {listed(unfitted)}. That needs at least three models "
            f"that were also scored on {reference!r}, and whose scores there are not all equal."
        )
    if len(benchmarks) == 1:
        notes.append(
            "Warning: the table has only one benchmark, so there is nothing to check its scores "
            "against. Add the scores from a second benchmark."
        )
    if partial := [one.name for one in models if len(one.scores) < len(benchmarks)]:
        notes.append(
            f"Warning: some benchmarks have no score for {listed(partial, 3)}. Do not compare "
            "the averages of models that were scored on different benchmarks."
        )
    if score_table.unit == "number" and fits:
        notes.append("Only straight trend lines were fitted, because the scores are not rates.")
    for reason, count in Counter(one.reason for one in models if one.reason).items():
        notes.append(reason if count == len(models) else f"For {counted(count, 'model')}: {reason}")
    pairs = combinations(benchmarks, 2) if len(models) > 1 else ()
    return {
        "benchmarks": tuple(benchmarks),
        "reference_benchmark": reference,
        "models": tuple(models),
        "fits": fits,
        "agreements": tuple(
            agreement((a, b), by_benchmark[a], by_benchmark[b], level) for a, b in pairs
        ),
    }


def _reference(
    score_table: ScoreTable, by_benchmark: Mapping[str, Scores], wanted: object, notes: list[str]
) -> str:
    if wanted is not None:
        if str(wanted) not in by_benchmark:
            hint = suggestion(str(wanted), by_benchmark, "benchmarks")
            raise OptionError(
                f"The reference_benchmark option is {wanted!r}, but no model has a score on that "
                f"benchmark. {hint}"
            )
        return str(wanted)

    def standing(name: str) -> tuple[int, float]:
        mean = fmean(score.value for score in by_benchmark[name].values())
        return len(by_benchmark[name]), mean if score_table.higher_is_better else -mean

    chosen = max(by_benchmark, key=standing)
    if len(by_benchmark) > 1:
        notes.append(
            f"Compared the other benchmarks with {chosen!r}. The reference_benchmark option "
            "changes that."
        )
    return chosen
