"""The smaller groups of options that verbs share."""

from weakspot.options.declaration import OptionGroup, argument, option
from weakspot.options.values import (
    Column,
    Data,
    MetricChoice,
    Names,
    checked_alpha,
    one_of,
    optional,
    true_or_false,
    whole_from,
)

ENGINES = ("memory", "stream", "spark")
SEARCH_ROWS = 2_000_000


class DataArgument(OptionGroup):
    data: Data = argument(
        "The table to read: a CSV, Parquet, Arrow, JSON or Excel file, a pattern such as "
        "'logs/*.csv', - for standard input, or the address of a database (with --table).",
        python=(
            'The table to read: a file path, a pattern such as "logs/*.csv", an evaluation log, '
            "or a pandas, Polars, Arrow, DuckDB, Ibis or Spark table."
        ),
        kw_only=False,
    )


class MetricOption(OptionGroup):
    metric: str | None = option(
        "The metric to measure, such as accuracy, recall, false_positive_rate, log_loss or "
        "squared_error. Give an unknown name to see the full list. Default: error_rate for "
        "classes, absolute_error for numbers.",
        "NAME",
    )


class AnyMetricOptions(OptionGroup):
    metric: MetricChoice = option(
        "The metric to measure: any that audit accepts, others such as f1, auc or pearson, or "
        "your own function as MODULE:NAME. Default: error_rate for classes, absolute_error for "
        "numbers.",
        "NAME",
        python=(
            'The metric to measure: any that audit accepts, others such as "f1", "auc" or '
            '"pearson", or your own function of the labels and the model\'s outputs. Default: '
            "error_rate for classes, absolute_error for numbers."
        ),
    )
    higher_is_better: bool | None = option(
        "Whether higher or lower values of your own metric are better. Default: inferred, and "
        "stated in a note.",
        flag="--higher-is-better/--lower-is-better",
    )


class SampleOption(OptionGroup):
    search_rows: int | None = option(
        "The maximum number of rows to hold in memory. For a larger table, subgroups are searched "
        "for in a random sample of this size, but the reported figures still come from all rows.",
        default=SEARCH_ROWS,
        python=(
            "The maximum number of rows to hold in memory, or None for no limit. For a larger "
            "table, subgroups are searched for in a random sample of this size, but the reported "
            "figures still come from all rows."
        ),
        check=optional(whole_from(100)),
        is_recorded=False,
    )


class EngineOption(SampleOption):
    engine: str | None = option(
        "How to process the table: memory loads every row, and stream leaves a large file on "
        "disk. Default: chosen from the size of the table.",
        "NAME",
        python=(
            'How to process the table: "memory" loads every row, and "stream" lets Polars work '
            "through large files and LazyFrames without loading them. Default: chosen from the "
            "kind and size of the data."
        ),
        check=optional(one_of(*ENGINES)),
    )


class AlphaOption(OptionGroup):
    alpha: float = option(
        "The chance you accept that a run reports any false finding. It also sets the intervals: "
        "0.05 gives 95% intervals.",
        default=0.05,
        check=checked_alpha,
    )


class ExamplesOption(OptionGroup):
    examples: bool = option(
        "Whether to include a few example rows from your data in the report.",
        default=True,
        flag="--examples/--no-examples",
    )


class SeedOption(OptionGroup):
    seed: int = option(
        "The random seed. The same data, options and seed give the same result. Default: 0.",
        default=0,
        check=whole_from(0),
    )


class MediaOptions(OptionGroup):
    image: Names = option(
        "Columns that hold paths to image files, relative to the table's folder or the working "
        "folder.",
        "COLUMN",
    )
    embedding: Column = option(
        "Columns that hold your own embedding vectors, used to find subgroups of similar rows.",
        "COLUMN",
        is_list=True,
        python=(
            "Your own embedding vectors, used to find subgroups of similar rows: a column, or an "
            "array with one vector for each row."
        ),
    )
    embed: bool = option(
        "Whether to compute embeddings of texts and images, in order to find subgroups with "
        "similar content.",
        default=True,
        flag="--embed/--no-embed",
        check=true_or_false,
    )
