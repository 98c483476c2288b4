"""The options of `repair`."""

from weakspot.options.common import (
    SEARCH_ROWS,
    DataArgument,
    EngineOption,
    MediaOptions,
    SeedOption,
)
from weakspot.options.context import ContextOptions
from weakspot.options.declaration import option
from weakspot.options.roles import CostsOption, RoleOptions, WeightOption
from weakspot.options.search import SearchOptions
from weakspot.options.values import Names, optional, whole_from


class RepairOptions(
    RoleOptions,
    WeightOption,
    CostsOption,
    MediaOptions,
    ContextOptions,
    SearchOptions,
    EngineOption,
    SeedOption,
    DataArgument,
):
    metric: str | None = option(
        "The metric that the patch must improve, such as error_rate or absolute_error. Default: "
        "log_loss for probabilities, and squared_error for numbers.",
        "NAME",
    )
    top: int = option(
        "The maximum number of steps in the patch.", default=5, check=whole_from(1, 20)
    )
    search_rows: int | None = option(
        "The maximum number of rows to use. For a larger table, the patch is built and tested on a "
        "random sample of this size.",
        default=SEARCH_ROWS,
        check=optional(whole_from(100)),
        is_recorded=False,
    )
    protected: Names = option(
        "Warn if the patch uses one of these columns. Columns with names such as sex, race or age "
        "always get that warning. To keep a column out of the patch, use the ignore option.",
        "COLUMN",
    )
