"""The options of `shortcuts`."""

from pathlib import Path

from weakspot.options.common import AlphaOption, DataArgument, SeedOption
from weakspot.options.declaration import option
from weakspot.options.roles import RoleOptions
from weakspot.options.values import MetricChoice, Names


class ShortcutsOptions(RoleOptions, AlphaOption, SeedOption, DataArgument):
    inputs: Names = option(
        "The columns that a model is given, such as a premise and a hypothesis. Default: the "
        "columns of free text.",
        "COLUMN",
    )
    options: Names = option(
        "For multiple choice, the possible answers: one column for each, or a single column of "
        "lists.",
        "COLUMN",
    )
    features: Names = option(
        "Test only these columns as metadata, which is information about a row such as its "
        "source. Default: all other columns.",
        "COLUMN",
    )
    ignore: Names = option("Do not test these columns as metadata.", "COLUMN")
    metric: MetricChoice = option(
        "The metric for your own model, if you give its predictions. Default: accuracy.", "NAME"
    )
    save_hard_rows: Path | None = option(
        "Save the rows that the strongest shortcut gets wrong in this .csv or .parquet file.",
        "FILE",
        is_recorded=False,
    )
