"""The functions that a rule may apply to a column. Where DuckDB has one, it does the same."""

from collections.abc import Callable
from dataclasses import dataclass

import narwhals as nw

from weakspot.io.table import Kind
from weakspot.models.images import IMAGE_MEASURES
from weakspot.rules.tree import LENGTH_DIFFERENCE

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True)
class Function:
    takes: Kind | None
    """None for embeddings, which may be lists or text."""
    gives: Kind
    apply: Callable[..., nw.Expr] | None
    """None if it is learned: it needs an encoder, or the file that a value names."""
    in_words: str
    """A template: {0} is the column, and {1} the first further argument."""
    arguments: int = 0


def _day_name(moment: nw.Expr) -> nw.Expr:
    weekday = moment.dt.weekday()
    return nw.coalesce(nw.when(weekday == at).then(nw.lit(day)) for at, day in enumerate(DAYS, 1))


def _length_difference(first: nw.Expr, second: nw.Expr) -> nw.Expr:
    return first.str.len_chars().cast(nw.Int64) - second.str.len_chars().cast(nw.Int64)


CLUSTERINGS = {
    "text": ("topic", "subtopic"),
    "image": ("image_cluster", "image_subcluster"),
    "embedding": ("embedding_cluster", "embedding_subcluster"),
}
"""For each kind of column, the function for its broad clusters and that for its narrow ones."""

FUNCTIONS = {
    "abs": Function("number", "number", nw.Expr.abs, "the absolute value of {0}"),
    "length": Function("category", "number", lambda x: x.str.len_chars(), "the length of {0}"),
    LENGTH_DIFFERENCE: Function(
        "category",
        "number",
        _length_difference,
        "the length of {0} minus that of {1}",
        arguments=1,
    ),
    "lower": Function("category", "category", lambda x: x.str.to_lowercase(), "{0} in lower case"),
    "contains": Function(
        "category",
        "flag",
        lambda x, part: x.str.contains(part, literal=True),
        "{0} contains “{1}”",
        arguments=1,
    ),
    "regexp_matches": Function(
        "category", "flag", lambda x, pattern: x.str.contains(pattern), "{0} has {1}", arguments=1
    ),
    "year": Function("date", "number", lambda x: x.dt.year(), "the year of {0}"),
    "month": Function("date", "number", lambda x: x.dt.month(), "the month of {0}"),
    "dayname": Function("date", "category", _day_name, "the weekday of {0}"),
    "hour": Function("date", "number", lambda x: x.cast(nw.Datetime).dt.hour(), "the hour of {0}"),
    "similarity": Function(
        "category", "number", None, "the similarity of {0} to “{1}”", arguments=1
    ),
    "colour": Function("category", "category", None, "the main colour of {0}"),
    **{
        name: Function("category", "number", None, f"the {name} of {{0}}")
        for name in IMAGE_MEASURES
    },
    **{
        name: Function(
            None if kind == "embedding" else "category",
            "category",
            None,
            f"the {name.rpartition('_')[2]} of {{0}}",
        )
        for kind, names in CLUSTERINGS.items()
        for name in names
    },
}
