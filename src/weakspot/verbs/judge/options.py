"""The options of `judge`."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

from weakspot.errors import OptionError
from weakspot.options.common import DataArgument, ExamplesOption, SeedOption
from weakspot.options.declaration import option
from weakspot.options.reading import FileOptions
from weakspot.options.roles import ColumnOptions, RowOptions, WeightOption
from weakspot.options.search import SearchOptions
from weakspot.options.values import Column, Names, names, one_of, optional


def _number(least: float, remedy: str) -> Callable[[Any, str], Any]:
    def check(value: Any, key: str) -> float:
        if not (isinstance(value, Real) and least < float(value) < math.inf):
            raise OptionError(f"The {key} option is {value!r}. Pass {remedy}.")
        return float(value)

    return optional(check)


def _in_order(most: int, remedy: str) -> Callable[[Any, str], Any]:
    def check(value: Any, key: str) -> tuple[str, ...]:
        if not 2 <= len(own := names(value, key)) <= most:
            raise OptionError(f"The {key} option is {value!r}. Name {remedy}.")
        return own

    return optional(check)


class JudgeOptions(
    RowOptions,
    WeightOption,
    ColumnOptions,
    FileOptions,
    SearchOptions,
    ExamplesOption,
    SeedOption,
    DataArgument,
):
    judge: Column = option(
        "The column with the automatic judge's verdict or grade for every row.", "COLUMN"
    )
    human: Column = option(
        "The column with human labels (verdicts or grades) for a random sample of the rows. Leave "
        "it empty in the other rows.",
        "COLUMN",
    )
    positive: object = option(
        "The verdict to count, such as pass. The score is the share of rows with this verdict.",
        "CLASS",
    )
    threshold: float | None = option(
        "The lowest grade that passes. The score is then the share of rows that pass.",
        check=_number(-math.inf, "a number, such as 4"),
    )
    by: Names = option(
        "Also estimate the true score for each group of this column, such as each model.", "COLUMN"
    )
    margin: float | None = option(
        "The margin of error that you want, such as 0.02 for plus or minus 2 points. The report "
        "says how many labels that takes. Default: about half of the current margin.",
        check=_number(0, "a number above 0, such as 0.02 for plus or minus 2 points"),
    )
    pair: Names = option(
        "If each verdict picks one of two responses, the two columns that hold the responses or "
        "their lengths. Name them in the order in which the judge saw them.",
        "COLUMN",
        check=_in_order(2, "two columns: the first response, and then the second"),
    )
    pair_models: Names = option(
        "The two columns that say which model wrote each response. The report then gives each "
        "model's win rate.",
        "COLUMN",
        check=_in_order(2, "two columns: the first response's model, and then the second's"),
    )
    pair_verdicts: Names = option(
        "The verdicts that mean the first response, the second response and a tie, in that order. "
        "Usual words such as first, second and tie are recognised without it.",
        "CLASS",
        check=_in_order(3, "the verdict for the first response, for the second, and for any tie"),
    )
    unanswered: str | None = option(
        "What to do with rows for which the judge gave no verdict: wrong counts them as "
        "disagreements, and skip leaves them out. Default: they count towards the true score "
        "but not towards the agreement.",
        "wrong|skip",
        check=optional(one_of("wrong", "skip")),
    )
