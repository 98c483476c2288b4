"""The options of `compare`."""

from weakspot.options.common import AnyMetricOptions, DataArgument, EngineOption, SeedOption
from weakspot.options.declaration import option
from weakspot.options.roles import CostsOption, RoleOptions, WeightOption
from weakspot.options.search import SearchOptions
from weakspot.options.values import Column


class CompareOptions(
    RoleOptions,
    WeightOption,
    CostsOption,
    AnyMetricOptions,
    SearchOptions,
    EngineOption,
    SeedOption,
    DataArgument,
):
    baseline: Column = option(
        "The column with the old model's outputs, or with people's decisions. Repeat it if there "
        "is a score for each class. It can also be a second file or log, whose rows are matched "
        "by --id.",
        "COLUMN|FILE",
        is_list=True,
        python="The column with the old model's outputs, of the same kind as the new model's "
        "(prediction, score, loss or quality), or with people's decisions. It can also be an "
        "array, a model, or a second file, log or table whose rows are matched by the id option.",
    )
    baseline_threshold: float | None = option(
        "The threshold for the baseline's score. Default: the same as for the new model."
    )
    hand_over: bool = option(
        "Treat the baseline as people's decisions. The report then says which cases to hand over "
        "to people, and how well the model and people do together.",
        default=False,
    )
