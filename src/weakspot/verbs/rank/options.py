"""The options of `rank`."""

from weakspot.options.common import AlphaOption, ExamplesOption, SeedOption
from weakspot.options.declaration import argument, option
from weakspot.options.reading import FileOptions
from weakspot.options.roles import (
    CostsOption,
    OutputOptions,
    RowOptions,
    TruthOptions,
    WeightOption,
)
from weakspot.options.values import Data, Names


class RankOptions(
    TruthOptions,
    OutputOptions,
    RowOptions,
    WeightOption,
    CostsOption,
    FileOptions,
    AlphaOption,
    ExamplesOption,
    SeedOption,
):
    data: Data = argument(
        "The models' results: one table with all models, or one file or evaluation log for each "
        "model. A folder or a pattern can name the files.",
        python="The models' results. Pass one table with all models; a list with one file, "
        "evaluation log or table for each model; a folder or a pattern that names such files; or "
        "a mapping from each model's name to its results.",
        kw_only=False,
        is_list=True,
    )
    quality: Names = option(
        "The column that rates each answer, where higher is better, such as 1 for right and 0 for "
        "wrong. If each model has its own column, name them all, or give a pattern such as "
        "'correct_*'.",
        "COLUMN",
    )
    loss: Names = option(
        "The column that rates each answer, where lower is better, or one such column per model.",
        "COLUMN",
    )
    prediction: Names = option(
        "The column with the model's answers, or one such column per model. The answers are "
        "compared with the label.",
        "COLUMN",
    )
    score: Names = option(
        "The column with the model's probabilities, or one such column per model. The "
        "probabilities are compared with the label.",
        "COLUMN",
    )
    model_column: str | None = option(
        "The column that names the model, if the table has one row for each model and item.",
        "COLUMN",
    )
    id: str | None = option(
        "The column that identifies each item, by which the models' results are matched. "
        "Evaluation logs do not need it.",
        "COLUMN",
    )
    metric: str | None = option(
        "The metric to rank by, if there is a label. It must be an average over the items, such "
        "as accuracy, exact_match or log_loss. Default: accuracy for classes, and absolute_error "
        "for numbers.",
        "NAME",
    )
    by: Names = option(
        "Also rank the models within each group of this column, such as each subject.", "COLUMN"
    )
    text: Names = option(
        "The columns that hold the question, which are used to find duplicates. Default: "
        "columns with names such as question, prompt and options.",
        "COLUMN",
    )
