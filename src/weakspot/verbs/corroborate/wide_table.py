"""Read a table that has one row for each model and one column for each benchmark."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from weakspot.errors import DataError
from weakspot.io.table import Table
from weakspot.verbs.corroborate.options import CorroborateOptions
from weakspot.verbs.corroborate.score_table import LOWER_IS_BETTER, NOT_RATES, Layout
from weakspot.wording import listed, name_words

_METRICS = {
    *f"{LOWER_IS_BETTER} {NOT_RATES}".split(),
    *("acc", "accuracy", "auc", "em", "f1", "precision", "r2", "recall", "score"),
}
_NOT_BENCHMARKS = re.compile(
    r"n|num|id|index|size|count|total|examples|rank|year|param(s|eters)?|average|avg|mean|overall"
    r"|std|sd|se|stderr|cost|price|latency|time|epochs?|seed"
)


def reshaped(
    table: Table, model_columns: Sequence[str], options: CorroborateOptions, notes: list[str]
) -> tuple[Layout, str, str | None]:
    """The long form, with its columns of scores and sizes. A table that leaves doubt is refused."""
    frame, value, size = table.frame, options.value_column, options.size_column
    numbers = [
        one.name for one in frame if one.dtype.is_numeric() and one.name not in model_columns
    ]
    rows = frame.select(model_columns).n_unique() if model_columns else 1
    if value is None:
        stems = {part for name in numbers for part in _ends(name) if part.lower() in _METRICS}
        stems = {one for one in stems if len(_columns_of(one, numbers)) > 1}
        value = stems.pop() if len(stems) == 1 else None
    if value is not None:
        scores = _columns_of(value, numbers)
    else:
        value = "score"
        scores = {name: name for name in numbers} if _are_scores(frame.select(numbers)) else {}
    if rows < frame.height or len(scores) < 2 or any(map(_is_no_benchmark, scores)):
        raise no_benchmarks(table, "score")
    sizes = _columns_of(size, numbers) if size else {}
    if size and (size == value or not scores.keys() <= sizes.keys()):
        raise DataError(
            f"The size_column option is {size!r}, but each benchmark has its own column of scores, "
            f"so each needs its own column of sizes, such as {f'{size}_{next(iter(scores))}'!r}. "
            "Add them, or leave out the option."
        )
    long = pl.concat(
        frame.select(
            *model_columns,
            pl.lit(name).alias("benchmark"),
            pl.col(column).cast(pl.Float64).alias(value),
            *([pl.col(sizes[name]).cast(pl.Float64).alias(size)] if size else []),
        )
        for name, column in scores.items()
    )
    notes.append(
        f"weakspot read each of the columns {listed(scores.values())} as one benchmark's scores."
    )
    return Layout(replace(table, frame=long), model_columns, "benchmark"), value, size


def no_benchmarks(table: Table, row: str) -> DataError:
    """`row` is what each row should hold."""
    wide = (
        " If each benchmark has its own column, keep only 'model' and the scores, with names such "
        "as 'accuracy_old' and 'accuracy_new'. Or reshape the table to one row for each model and "
        'benchmark, as in pandas with: table.melt("model", var_name="benchmark").'
    )
    return DataError(
        f"It is not clear which benchmark each {row} belongs to, because {table.name} has no "
        "column named 'benchmark'. If another column names the benchmarks, set the "
        f"benchmark_column option to it.{wide * (row == 'score')} The columns are "
        f"{listed(table.frame.columns, 30)}."
    )


def _ends(name: str) -> tuple[str, str]:
    return name.partition("_")[0], name.rpartition("_")[2]


def _columns_of(stem: str, columns: Sequence[str]) -> dict[str, str]:
    """By benchmark: for acc, columns such as acc_old, or else such as old_acc."""
    before = {one.removeprefix(f"{stem}_"): one for one in columns if one.startswith(f"{stem}_")}
    after = {one.removesuffix(f"_{stem}"): one for one in columns if one.endswith(f"_{stem}")}
    return max(before, after, key=len)


def _is_no_benchmark(name: str) -> bool:
    words = [*name_words(name), *re.split(r"[\W_]+", name.lower())]
    return any(word in _METRICS or _NOT_BENCHMARKS.fullmatch(word) for word in words)


def _are_scores(frame: pl.DataFrame) -> bool:
    """Whether all columns hold fractions, or all hold percentages."""
    columns = [one.cast(pl.Float64).drop_nans().drop_nulls() for one in frame]
    is_fraction = {bool((one <= 1).all()) for one in columns}
    return len(is_fraction) == 1 and all(one.is_between(0, 100).all() for one in columns)
