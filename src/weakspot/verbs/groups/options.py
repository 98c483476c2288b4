"""The options of `groups`."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias

from weakspot.errors import OptionError
from weakspot.options.common import (
    AlphaOption,
    AnyMetricOptions,
    DataArgument,
    EngineOption,
    SeedOption,
)
from weakspot.options.declaration import option
from weakspot.options.fairness import ReferenceOption
from weakspot.options.reading import FileOptions
from weakspot.options.roles import (
    CostsOption,
    ModelOption,
    OutputOptions,
    RowOptions,
    TruthOptions,
    WeightOption,
)
from weakspot.options.values import Names, Path, optional, whole_from

if TYPE_CHECKING:
    from weakspot.rules.rule import Rule

RuleLike: TypeAlias = "str | Rule"
NamedRules: TypeAlias = "RuleLike | Sequence[RuleLike] | Mapping[str, RuleLike] | None"
Metrics: TypeAlias = Any
"""A metric's name, a function, or a list of such."""
Files: TypeAlias = Path | Sequence[Path] | None


def checked_percentile(q: object, key: str) -> float:
    if isinstance(q, bool) or not isinstance(q, Real) or not 0 <= float(q) <= 100:
        raise OptionError(f"The {key} option is {q!r}. Pass a number from 0 to 100, such as 10.")
    return float(q)


class GroupsOptions(
    ReferenceOption,
    TruthOptions,
    OutputOptions,
    ModelOption,
    AnyMetricOptions,
    RowOptions,
    WeightOption,
    CostsOption,
    FileOptions,
    AlphaOption,
    EngineOption,
    SeedOption,
    DataArgument,
):
    by: Names = option(
        "The column whose values are the groups. With several columns, each combination of values "
        "is a group.",
        "COLUMN",
    )
    each: Names = option(
        "Columns such as sex or race, taken one at a time, whose groups are compared with a "
        "reference group. Unless you choose a metric, the usual measures of fairness are used.",
        "COLUMN",
    )
    metric: Metrics = option(
        "What to measure, such as accuracy, recall, f1 or auc, or your own function as "
        "MODULE:NAME. Repeat it for several metrics.",
        "NAME",
        is_list=True,
        python='What to measure: a name such as "accuracy", "recall", "f1" or "auc", your own '
        "function of labels and outputs, or a list of these.",
    )
    flags: Names = option(
        "Yes-or-no columns, each of which marks one group. These groups may overlap.", "COLUMN"
    )
    rules: NamedRules = option(
        'A group defined by a rule, with an optional name, such as "older: age >= 60".',
        "[NAME:]RULE",
        is_list=True,
        python='Groups defined by rules: a list, or a dictionary such as {"older": "age >= 60"}. '
        "These groups may overlap.",
    )
    where: "RuleLike | None" = option("Measure only the rows that this rule selects.", "RULE")
    exclude: "RuleLike | None" = option(
        "Leave a group out of the ranking if this rule selects all its rows. It is still listed.",
        "RULE",
    )
    min_size: int = option(
        "Leave groups with fewer rows than this out of the ranking.", default=1, check=whole_from(1)
    )
    percentile: float | None = option(
        "Which percentile of the groups' values to report. Default: 10, or 90 if lower is better.",
        "Q",
        check=optional(checked_percentile),
    )
    split: str | None = option(
        "The column that says which split each row is in, such as validation or test.", "COLUMN"
    )
    in_distribution: Names = option(
        "The splits that resemble the training data. The other splits are compared with them. "
        'Default: "train" and the names that start with "id_".',
        "SPLIT",
    )
    replicate: str | None = option(
        "The column that says which training run (seed) made each prediction.", "COLUMN"
    )
    wilds: Files = option(
        "Prediction files of the WILDS benchmark: a folder, files or a pattern. The data must then "
        "be the benchmark's metadata table.",
        "FOLDER",
        is_list=True,
    )
    estimator: object = option(
        "A scikit-learn estimator. Each group is predicted by a copy that was trained on the other "
        "groups, which shows how it would do in a new one.",
        "MODULE:NAME",
    )
    features: Names = option("The columns that the model or estimator takes as input.", "COLUMN")
    ignore: Names = option("Columns that the estimator must not take as input.", "COLUMN")
    text: Names = option("The column of texts, for a model or estimator that reads text.", "COLUMN")
