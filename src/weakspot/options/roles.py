"""Which columns are the truth, the model's output, the clusters and the features."""

import math
from collections.abc import Callable, Mapping
from dataclasses import field, replace
from numbers import Real
from typing import Any

from weakspot.errors import OptionError
from weakspot.options.declaration import OptionGroup, option
from weakspot.options.reading import FileOptions, ReadOptions
from weakspot.options.values import Column, Data, Names, are_names, names, one_of, optional
from weakspot.wording import joined

SINGLE_ROLES = ("label", "prediction", "loss", "quality", "cluster", "id", "weight")
OUTPUT_ROLES = ("prediction", "score", "model", "loss", "quality")
_MISTAKES = ("false_positive", "false_negative")


def checked_costs(given: Any, key: str) -> dict[str, float]:
    """From a mapping, or from items such as `false_negative=5`. One that is left out costs 1."""
    items = [given] if isinstance(given, str) else given
    if isinstance(items, list | tuple) and all(isinstance(item, str) for item in items):
        parts = (part.partition("=") for item in items for part in item.split(","))
        items = {name.strip().replace("-", "_"): _number(cost) for name, _, cost in parts}
    if not isinstance(items, Mapping) or not items or not set(items) <= set(_MISTAKES):
        raise OptionError(
            f"The {key} option is {given!r}. Give the cost of a false positive, a false negative "
            "or both, as in {'false_negative': 5} or --costs false_negative=5."
        )
    for name, cost in items.items():
        if isinstance(cost, bool) or not isinstance(cost, Real) or not 0 < float(cost) < math.inf:
            raise OptionError(f"The {key} option sets {name} to {cost!r}. Pass a number above 0.")
    return {name: float(items.get(name, 1)) for name in _MISTAKES}


def _number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


class TruthOptions(OptionGroup):
    label: Column = option(
        "The column that holds the true outcome of each row. Default: a column with a usual name, "
        "such as label or y_true.",
        "COLUMN",
    )
    threshold: float | None = option(
        "A score at or above this value predicts the positive class. Default: 0.5, if the scores "
        "are probabilities."
    )
    positive: object = option(
        "The class that counts as positive, such as fraud. Default: inferred, and stated in a "
        "note.",
        "CLASS",
    )


class OutputOptions(OptionGroup):
    prediction: Column = option(
        "The column that holds the class or number that the model predicted. Default: a column "
        "with a usual name, such as prediction or y_pred.",
        "COLUMN",
    )
    score: Column = option(
        "The column that holds the model's probability or risk score. With more than two classes, "
        "give one column for each class. Default: a column with a usual name, such as proba or "
        "y_score.",
        "COLUMN",
        is_list=True,
    )
    loss: Column = option(
        "A column that says how wrong the model is on each row, where lower is better. Use it "
        "instead of a label and a prediction.",
        "COLUMN",
    )
    quality: Column = option(
        "A column that says how well the model did on each row, where higher is better. Use it "
        "instead of a label and a prediction.",
        "COLUMN",
    )
    unanswered: str | None = option(
        "What to do with rows that have a label but no usable output from the model: wrong counts "
        "them as errors, and skip leaves them out. Default: leave them out with a warning, and "
        "give no verdict that depends on the choice.",
        "wrong|skip",
        check=optional(one_of("wrong", "skip")),
    )


class ModelOption(OptionGroup):
    model: object = option(
        "A model to call on the table, instead of reading its predictions from a column.",
        "MODULE:NAME",
        python=(
            "A model to call on the table, instead of reading its predictions from a column: an "
            "object with a predict method, or a function that takes the table."
        ),
    )


class RowOptions(OptionGroup):
    cluster: Column = option(
        "The column that marks rows which belong together, such as a patient's id, or a period of "
        "a date column, such as week(ordered_at). Default: every row counts as independent.",
        "COLUMN",
    )
    join: Data = option(
        "A second table whose columns are added to the first, such as predictions or labels that "
        "arrived later.",
        "FILE",
    )
    id: str | None = option(
        "The column that identifies each row. It is used to match rows between tables.", "COLUMN"
    )


class WeightOption(OptionGroup):
    """Only for a verb whose every figure honours it, as is `CostsOption`."""

    weight: Column = option(
        "The column of sampling weights or exposures, in any unit. A weight of 0 leaves the row "
        "out. Default: all rows count equally.",
        "COLUMN",
    )


class CostsOption(OptionGroup):
    costs: Mapping[str, float] | None = option(
        "The cost of each kind of mistake, false_positive and false_negative. A kind that you do "
        "not give costs 1.",
        "MISTAKE=COST",
        is_list=True,
        check=optional(checked_costs),
    )


class ColumnOptions(OptionGroup):
    features: Names = option(
        "The only columns that may be used to define subgroups. Default: all columns that have no "
        "other role.",
        "COLUMN",
    )
    ignore: Names = option("Columns that must not be used to define subgroups.", "COLUMN")
    text: Names = option("Columns that hold free text, such as reviews or questions.", "COLUMN")


class RoleOptions(TruthOptions, OutputOptions, ModelOption, RowOptions, ColumnOptions, FileOptions):
    """Those of every verb that takes a table of scored rows."""


class Roles(RoleOptions, WeightOption, CostsOption):
    """As the loader takes them."""

    reserved: frozenset[str] = frozenset()
    """Columns with another use, such as a baseline's, which are neither features nor outputs."""
    score_reader: Callable[..., tuple[Any, ...]] | None = field(default=None, compare=False)
    """How a single `score` column is read, once the loader has fitted that."""

    @property
    def columns(self) -> frozenset[str]:
        """The columns that have a role by name."""
        named = {given for role in SINGLE_ROLES if isinstance(given := getattr(self, role), str)}
        return frozenset(
            {*self.reserved, *named, *(names(self.score, "score") if are_names(self.score) else ())}
        )

    @property
    def reading(self) -> ReadOptions:
        return replace(
            ReadOptions.of(self),
            exact=self.columns,
            ignored=frozenset(names(self.ignore, "ignore")),
            is_shared=self.join is not None,
        )


def refuse_together(roles: Roles, role: str, rivals: tuple[str, ...]) -> None:
    if clashing := [f"the {rival} option" for rival in rivals if getattr(roles, rival) is not None]:
        raise OptionError(
            f"The {role} option replaces {joined(clashing)}, so they cannot be combined. Pass "
            "only one."
        )
