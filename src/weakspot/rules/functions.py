"""The functions that a rule may apply to a column. Each does what DuckDB's does."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from weakspot.tables.table import Kind


@dataclass(frozen=True)
class Function:
    takes: Kind
    gives: Kind
    apply: Callable[..., pl.Expr]
    in_words: str
    """A template: {0} is the column, and {1} the first further argument."""
    arguments: int = 0


FUNCTIONS = {
    "abs": Function("number", "number", pl.Expr.abs, "the size of {0}"),
    "length": Function("category", "number", lambda x: x.str.len_chars(), "the length of {0}"),
    "lower": Function("category", "category", lambda x: x.str.to_lowercase(), "{0} in lower case"),
    "contains": Function(
        "category",
        "flag",
        lambda x, part: x.str.contains(part, literal=True),
        "{0} contains “{1}”",
        arguments=1,
    ),
    "year": Function("date", "number", lambda x: x.dt.year(), "the year of {0}"),
    "month": Function("date", "number", lambda x: x.dt.month(), "the month of {0}"),
    "dayname": Function("date", "category", lambda x: x.dt.strftime("%A"), "the weekday of {0}"),
    "hour": Function("date", "number", lambda x: x.cast(pl.Datetime).dt.hour(), "the hour of {0}"),
}
