"""The options of the search for rules."""

import math
from numbers import Real
from typing import Any

from weakspot.errors import OptionError
from weakspot.options.common import AlphaOption
from weakspot.options.declaration import option
from weakspot.options.values import Names, names, optional, whole_from

MAX_DEPTH = 5


def _least_gap(gap: Any, key: str) -> float:
    if not (isinstance(gap, Real) and 0 <= float(gap) < math.inf):
        raise OptionError(
            f"The {key} option is {gap!r}. Pass a number of 0 or more, in the metric's unit."
        )
    return float(gap)


class SearchOptions(AlphaOption):
    depth: int = option(
        "The maximum number of columns in the rule that defines a subgroup.",
        default=3,
        check=whole_from(1, MAX_DEPTH),
    )
    top: int = option(
        "The maximum number of findings of each kind to report.", default=10, check=whole_from(1)
    )
    min_size: int = option(
        "The minimum number of rows in a reported subgroup.", default=20, check=whole_from(1)
    )
    max_size: int | None = option(
        "The maximum number of rows in a reported subgroup. Default: no limit.",
        check=optional(whole_from(1)),
    )
    must_include: Names = option(
        "Columns that must appear in the rule of every subgroup.", "COLUMN", default=(), check=names
    )
    min_gap: float | None = option(
        "The smallest gap in the metric that matters to you. Smaller gaps are not reported as "
        "findings. Give rates as fractions: 0.05 is 5 points.",
        check=optional(_least_gap),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_size is not None and self.max_size < self.min_size:
            raise OptionError(
                f"The max_size option ({self.max_size}) is smaller than the min_size option "
                f"({self.min_size}). Change one of them."
            )
        if len(self.required_columns) > self.depth:
            raise OptionError(
                f"The must_include option has {len(self.required_columns)} columns, but the depth "
                f"option allows only {self.depth} in a rule. Raise the depth, or name fewer "
                "columns."
            )

    @property
    def required_columns(self) -> tuple[str, ...]:
        return names(self.must_include, "must_include")
