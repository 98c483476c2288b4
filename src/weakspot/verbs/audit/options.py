"""The options of `audit`."""

from weakspot.options.common import (
    DataArgument,
    EngineOption,
    ExamplesOption,
    MediaOptions,
    MetricOption,
    SeedOption,
)
from weakspot.options.context import ProposalOptions
from weakspot.options.declaration import option
from weakspot.options.fairness import ProtectedOptions
from weakspot.options.roles import CostsOption, RoleOptions, WeightOption
from weakspot.options.search import SearchOptions
from weakspot.options.values import Names, one_of


class AuditOptions(
    RoleOptions,
    WeightOption,
    MetricOption,
    CostsOption,
    ProtectedOptions,
    MediaOptions,
    ProposalOptions,
    SearchOptions,
    ExamplesOption,
    EngineOption,
    SeedOption,
    DataArgument,
):
    find: str = option(
        "What to search for: defects (predictions that are systematically off), errors (weak "
        "spots, where the model errs more) or both.",
        "NAME",
        default="both",
        check=one_of("both", "defects", "errors"),
    )
    peers: Names = option(
        "Columns or files with other models' results on the same rows. Defects are then the "
        "subgroups where this model falls behind them.",
        "COLUMN",
    )
