"""The options of `check`."""

from typing import Any

from weakspot.options.common import DataArgument, EngineOption, SeedOption
from weakspot.options.declaration import option
from weakspot.options.roles import CostsOption, RoleOptions, WeightOption
from weakspot.options.values import Data, checked_alpha, optional


class CheckOptions(RoleOptions, WeightOption, CostsOption, EngineOption, SeedOption, DataArgument):
    claims: Any = option(
        "The TOML file that holds your claims. An option that you also give here overrides the "
        "file's key of the same name.",
        "FILE",
        python="Your claims: a TOML file or its text, a dictionary of the same shape, or a list "
        "with a dictionary for each claim. Any other option overrides the key of the same name.",
    )
    training: Data = option(
        "The table that the model was trained on, to check that it does not contain the test rows.",
        "FILE",
    )
    alpha: float | None = option(
        "The accepted chance of supporting any false claim. Default: 0.05.",
        check=optional(checked_alpha),
    )
