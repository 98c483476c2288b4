"""The kinds of value that options take, and their checks."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from numbers import Integral, Real
from typing import Any, TypeAlias

from weakspot.errors import OptionError
from weakspot.wording import joined

Data: TypeAlias = Any
"""A path, a pattern of paths, "-" for standard input, or a pandas, Polars or Arrow table."""

Column: TypeAlias = Any
"""A column's name, or an array with one value for each row."""

Names: TypeAlias = str | Sequence[str] | None

Path: TypeAlias = str | os.PathLike[str]
MetricChoice: TypeAlias = str | Callable[[Any, Any], float] | None
Llm: TypeAlias = str | Callable[[str], Any] | None
"""A model's name, or a function from a prompt to the reply."""
Hypotheses: TypeAlias = Any
"""A list of rules and mappings, or the path of a file that holds one."""


def names(given: Names, option: str) -> tuple[str, ...]:
    if given is None:
        return ()
    if isinstance(given, str):
        return (given,)
    if not isinstance(given, Iterable):
        raise OptionError(f"The {option} option is {given!r}. Pass a list of column names.")
    return tuple(dict.fromkeys(map(str, given)))


def are_names(given: Column) -> bool:
    return isinstance(given, str) or (
        isinstance(given, list | tuple) and all(isinstance(item, str) for item in given)
    )


def whole_number(value: Any, option: str, least: int, most: float = math.inf) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        allowed = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise OptionError(f"The {option} option is {value!r}. Pass a whole number {allowed}.")
    return int(value)


def whole_from(least: int, most: float = math.inf) -> Callable[[Any, str], int]:
    return partial(whole_number, least=least, most=most)


def optional(check: Callable[[Any, str], Any]) -> Callable[[Any, str], Any]:
    return lambda value, option: None if value is None else check(value, option)


def checked_alpha(alpha: Any, option: str) -> float:
    if not isinstance(alpha, Real) or not 0 < float(alpha) <= 0.5:
        raise OptionError(
            f"The {option} option is {alpha!r}. It is the chance of a false finding that you "
            "accept: pass a number above 0 and at most 0.5, such as 0.05."
        )
    return float(alpha)


def true_or_false(value: Any, option: str) -> bool:
    if value not in (True, False):
        raise OptionError(f"The {option} option is {value!r}. Pass True or False.")
    return bool(value)


def one_of(*choices: str) -> Callable[[Any, str], str]:
    def check(value: Any, option: str) -> str:
        if not isinstance(value, str) or value not in choices:
            raise OptionError(f"The {option} option is {value!r}. Choose {joined(choices, 'or')}.")
        return value

    return check
