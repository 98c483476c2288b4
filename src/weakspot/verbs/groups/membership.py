"""Which rows belong to which group."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from weakspot.arrays import Positions
from weakspot.errors import DataError, OptionError
from weakspot.io.table import Table
from weakspot.outcomes.classes import FALSE_WORDS, TRUE_WORDS
from weakspot.outcomes.grouping import Members, partition
from weakspot.rules.rule import Rule
from weakspot.rules.tree import Compare, In, Term
from weakspot.verbs.groups.options import NamedRules
from weakspot.wording import listed


def as_rule(given: object, option: str) -> Rule:
    if not isinstance(given, str | Rule):
        raise OptionError(f'The {option} option holds {given!r}. Pass a rule, such as "age >= 60".')
    return given if isinstance(given, Rule) else Rule.parse(given)


def named_rules(given: NamedRules) -> dict[str, Rule]:
    """A rule without a name is named by its text."""
    if isinstance(given, Mapping):
        return {str(name): as_rule(rule, "rules") for name, rule in given.items()}
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    items: Any = () if given is None else given if is_list else [given]
    return {str(rule): rule for rule in (as_rule(item, "rules") for item in items)}


def flag_rule(table: Table, name: str, notes: list[str]) -> Rule:
    column = table.column(name, "flags")
    values = [] if column.dtype.is_nested() else table.levels(name).values
    if column.dtype == pl.Boolean:
        return Rule(Compare(Term(name), "=", True))
    if column.dtype.is_numeric() and all(0 <= value <= 1 for value in values):
        if set(values) <= {0, 1}:
            return Rule(Compare(Term(name), "=", 1))
        notes.append(f"A row is in the group {name!r} if its value there is 0.5 or more.")
        return Rule(Compare(Term(name), ">=", 0.5))
    if column.dtype == pl.String and all(
        value.casefold() in TRUE_WORDS + FALSE_WORDS for value in values
    ):
        return Rule(
            In(Term(name), tuple(v for v in values if v.casefold() in TRUE_WORDS) or ("yes",))
        )
    raise DataError(
        f"The flags option names {name!r}, which holds {listed(values, 4) or 'lists'}. A flag is "
        "true or false, yes or no, or a number from 0 to 1. Name that column in the by option "
        "instead, or write a rule."
    )


def members_of(
    table: Table, by: Sequence[str], rules: Mapping[str, Rule], rows: Positions
) -> Iterator[Members]:
    """Each rule's rows, divided by `by`. A rule that selects nothing is an empty group."""
    if not rules:
        yield from partition(table, by, rows)
    for name, rule in rules.items():
        selected = rows[rule.mask(table)[rows]]
        for part in list(partition(table, by, selected)) or [Members({}, "", selected)]:
            title = f"{name}, {part.name}" if part.name else name
            yield Members({name: True, **part.key}, title, part.rows)
