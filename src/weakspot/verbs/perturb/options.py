"""The options of `perturb`."""

import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

from weakspot.errors import OptionError
from weakspot.options.common import AlphaOption, DataArgument, ExamplesOption, SeedOption
from weakspot.options.declaration import option
from weakspot.options.reading import FileOptions
from weakspot.options.roles import RowOptions, TruthOptions
from weakspot.options.search import MAX_DEPTH
from weakspot.options.values import MetricChoice, Names, optional, whole_from

Alteration: TypeAlias = str | Callable[[Any], Any]
Alterations: TypeAlias = Alteration | Sequence[Alteration] | Mapping[str, Alteration] | None


def _positive(noise: Any, key: str) -> float:
    if not isinstance(noise, Real) or not 0 < float(noise) < math.inf:
        raise OptionError(f"The {key} option is {noise!r}. Pass a number above 0, such as 0.05.")
    return float(noise)


class PerturbOptions(
    TruthOptions, RowOptions, FileOptions, AlphaOption, ExamplesOption, SeedOption, DataArgument
):
    model: object = option(
        "The model to test: a function, or an object with a predict method.",
        "MODULE:NAME",
        python="The model to test: an object with a predict method, or a function that takes "
        "a table and returns a class, a score or a number for each row.",
    )
    text: Names = option(
        "The columns of free text to alter. Default: the columns that look like free text.",
        "COLUMN",
    )
    image: str | None = option("A column with the paths of the images to alter.", "COLUMN")
    protected: Names = option(
        "Columns that should not affect the answer. Each row's value is swapped for another. "
        "Default: the columns with names such as sex or race.",
        "COLUMN",
    )
    features: Names = option(
        "The columns to alter, and to describe subgroups with. If you name a text or an image, "
        "other columns are altered only if you name them here.",
        "COLUMN",
    )
    ignore: Names = option(
        "Columns that are neither altered nor used to describe subgroups.", "COLUMN"
    )
    perturbations: Alterations = option(
        "The perturbations to try. For text: typos, case, punctuation, names, gender, identity. "
        "For columns: noise, missing, swap. For images: rotation, noise, blur, compression, "
        "patch. Write missing:age to alter one column, or MODULE:NAME for your own function. "
        "Default: all that fit the data.",
        "NAME|MODULE:NAME",
        is_list=True,
        python='The perturbations to try: names such as "typos" or "missing:age", or functions '
        "that take a table and return an altered copy. Use a dictionary to give them names. "
        "Default: all that fit the data.",
    )
    never_lowers: Alterations = option(
        "Check that increasing this column never lowers the score. You can also give a function "
        "that makes the change.",
        "COLUMN|MODULE:NAME",
        is_list=True,
    )
    never_raises: Alterations = option(
        "Check that increasing this column never raises the score. You can also give a function "
        "that makes the change.",
        "COLUMN|MODULE:NAME",
        is_list=True,
    )
    budget: int = option(
        "Search for the smallest change that flips each row, trying at most this many altered "
        "copies of it. With 0, there is no search.",
        default=0,
        check=whole_from(0),
    )
    noise: float = option(
        "How much noise to add to numeric columns, in standard deviations of each column.",
        default=0.05,
        check=_positive,
    )
    tolerance: float | None = option(
        "How far a score or a predicted number may move before the move counts as large. Default: "
        "0.1 for a probability with a threshold of 0.5, and a tenth of the standard deviation for "
        "other numbers."
    )
    sample: int | None = option(
        "Use only this many rows, chosen at random. This saves time with a slow model.",
        check=optional(whole_from(1)),
    )
    metric: MetricChoice = option(
        "The metric to compare before and after each perturbation. It needs labels.", "NAME"
    )
    save_rows: Path | None = option(
        "Save the rows in this .csv or .parquet file, with whether each one flipped, how far it "
        "moved and its smallest change.",
        "FILE",
        is_recorded=False,
    )
    depth: int = option(
        "The largest number of columns in a subgroup's rule.",
        default=2,
        check=whole_from(1, MAX_DEPTH),
    )
    top: int = option(
        "The largest number of subgroups to report for each perturbation.",
        default=3,
        check=whole_from(1),
    )
    min_size: int = option(
        "The smallest number of rows in a subgroup.", default=20, check=whole_from(1)
    )
