"""The options of `shift`."""

from weakspot.options.common import MetricOption, SampleOption, SeedOption
from weakspot.options.context import ContextOptions
from weakspot.options.declaration import argument, option
from weakspot.options.roles import CostsOption, RoleOptions, WeightOption
from weakspot.options.search import SearchOptions
from weakspot.options.values import Data


class ShiftOptions(
    RoleOptions,
    WeightOption,
    CostsOption,
    MetricOption,
    ContextOptions,
    SearchOptions,
    SeedOption,
    SampleOption,
):
    reference: Data = argument(
        "The labelled rows to compare against, such as the test set.", kw_only=False
    )
    target: Data = argument(
        "The rows to explain, such as production data. Labels are optional. Leave this table out "
        "to follow the first one over time with the time option.",
        default=None,
        kw_only=False,
    )
    time: str | None = option(
        "A column of dates or numbers, to show the metric over time. If there is only one table, "
        "it is split where the metric changed, or in the middle if no change is confirmed.",
        "COLUMN",
    )
