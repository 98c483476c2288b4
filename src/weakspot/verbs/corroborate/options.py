"""The options of `corroborate`."""

from typing import Literal, TypeAlias

from weakspot.options.common import AlphaOption, AnyMetricOptions, SeedOption
from weakspot.options.declaration import argument, option
from weakspot.options.reading import FileOptions
from weakspot.options.roles import OutputOptions, RowOptions, TruthOptions
from weakspot.options.values import Data, Names

Unit: TypeAlias = Literal["fraction", "percent", "number"]


class CorroborateOptions(
    TruthOptions, OutputOptions, AnyMetricOptions, RowOptions, FileOptions, AlphaOption, SeedOption
):
    scores: Data = argument(
        "A table with one row for each model and benchmark, one column for each benchmark, or one "
        "row for each example.",
        python="A table with one row for each model and benchmark, or with one row for each model "
        "and one column for each benchmark. If you pass options such as "
        "`label` and `prediction`, it has one row for each model, benchmark and example.",
        kw_only=False,
    )
    model_column: Names = option(
        "The column or columns that name the model. Default: the column called model. Without "
        "such a column, all rows belong to one model.",
        "COLUMN",
    )
    benchmark_column: str = option(
        "The column that names the benchmark.", "COLUMN", default="benchmark"
    )
    value_column: str | None = option(
        "The column of scores, or the word that such columns share, as acc for acc_old and "
        "acc_new. Default: the only other column of numbers.",
        "COLUMN",
    )
    size_column: str | None = option(
        "The column with the number of examples behind each score. It gives each score an "
        "interval, and works only for rates such as accuracy.",
        "COLUMN",
    )
    reference_benchmark: str | None = option(
        "The benchmark that the others are compared with. Default: the one with the most "
        "models, or the easiest of those.",
        "NAME",
    )
    unit: Unit | None = option(
        "The unit of the scores: fraction (0 to 1), percent (0 to 100) or number (not a rate). "
        "Default: inferred from the scores and the column's name.",
        "NAME",
    )
