"""Check a rule against a table's columns, and turn it into a Narwhals expression."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import TypeAlias

import narwhals as nw
import polars as pl

from weakspot.errors import RuleError
from weakspot.io.origin import Dialect
from weakspot.io.table import Kind, kind_of
from weakspot.io.units import amount_in
from weakspot.rules.functions import CLUSTERINGS, FUNCTIONS
from weakspot.rules.learned import is_learned
from weakspot.rules.pattern_dialects import pattern_in
from weakspot.rules.patterns import for_polars, is_pattern
from weakspot.rules.sql import term_sql, to_sql
from weakspot.rules.tree import (
    LENGTH_DIFFERENCE,
    And,
    Between,
    Compare,
    In,
    IsNull,
    Leaf,
    Node,
    Not,
    Or,
    Term,
    Value,
)
from weakspot.wording import shortened, suggestion

ColumnByName: TypeAlias = Callable[[str], nw.Expr]

_COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_HOLDS: dict[Kind, str] = {
    "number": "numbers",
    "category": "categories",
    "flag": "true and false",
    "date": "dates",
    "other": "values that rules cannot compare",
}
_EXAMPLES: dict[Kind, str] = {
    "number": ">= 10",
    "category": "= 'a value'",
    "flag": "= TRUE",
    "date": ">= DATE '2024-12-31'",
    "other": "IS NULL",
}


class UnknownColumnError(RuleError):
    """A rule names a column that the table lacks."""

    def __init__(self, message: str, column: str = "") -> None:
        super().__init__(message)
        self.column = column


def fit_rule(rule: Node, schema: pl.Schema) -> Node:
    """The same rule with the table's spelling of each column, and values of the column's type."""
    subject = f"Rule {shortened(to_sql(rule), 200)!r}"

    def fitted(node: Node) -> Node:
        if isinstance(node, And | Or):
            return type(node)(tuple(map(fitted, node.parts)))
        if isinstance(node, Not):
            return Not(fitted(node.part))
        first, *others = (find_column(name, schema, subject) for name in node.term.columns)
        term = replace(node.term, column=first)
        if others:
            term = Term(first, (*Term.of_lengths(first, *others).calls, *term.calls[1:]))
            _kind(Term(others[0]).through("length"), schema, subject)
        return _fit_values(replace(node, term=term), _kind(term, schema, subject), subject)

    return fitted(rule)


def find_column(name: str, schema: pl.Schema, subject: str) -> str:
    """As in SQL, case does not matter unless it tells two columns apart."""
    if name in schema:
        return name
    matches = [column for column in schema if column.casefold() == name.casefold()]
    if len(matches) == 1:
        return matches[0]
    raise UnknownColumnError(
        f"{subject} names the column {name!r}, which is not in the table. "
        + suggestion(name, schema, "columns"),
        name,
    )


def to_expression(
    node: Node | Term, column: ColumnByName, dialect: Dialect | None = None
) -> nw.Expr:
    """True, false or null for each row, as in SQL; or a term's values. It must have been fitted.

    `dialect` is that of the database which will run it, and None for Polars.
    """
    if isinstance(node, Term):
        return _term_expression(node, column, dialect)
    if isinstance(node, And | Or):
        parts = (to_expression(part, column, dialect) for part in node.parts)
        combine = nw.all_horizontal if isinstance(node, And) else nw.any_horizontal
        return combine(parts, ignore_nulls=False)
    if isinstance(node, Not):
        return ~to_expression(node.part, column, dialect)
    subject = _term_expression(node.term, column, dialect)
    match node:
        case IsNull():
            return subject.is_null()
        case Compare(_, relation, value):
            compared: nw.Expr = _COMPARISONS[relation](subject, nw.lit(value))
            return compared
        case Between(_, low, high):
            return subject.is_between(nw.lit(low), nw.lit(high))
        case In(_, values) if all(isinstance(value, str) for value in values):
            return subject.is_in(list(values))
        case In(_, values):
            return nw.any_horizontal((subject == nw.lit(one) for one in values), ignore_nulls=False)


def _term_expression(term: Term, column: ColumnByName, dialect: Dialect | None) -> nw.Expr:
    expression = column(term.column)
    for call in term.calls:
        if (apply := FUNCTIONS[call.name].apply) is None:
            raise RuleError(f"{term_sql(term)} cannot be used here. Put its values in a column.")
        arguments: Sequence[str | nw.Expr] = call.arguments
        if call.name == LENGTH_DIFFERENCE:
            arguments = [column(call.arguments[0])]
        elif call.name == "regexp_matches":
            [pattern] = call.arguments
            arguments = [pattern_in(dialect, pattern) if dialect else for_polars(pattern)]
        expression = apply(expression, *arguments)
    return expression


def evaluated(frame: pl.DataFrame, parts: Sequence[Node | Term]) -> list[pl.Series]:
    """The values of fitted rules or terms in each row."""
    # Polars would read a name such as "^a.*$" or "*" as a pattern.
    plain: dict[str, str] = {}

    def column(name: str) -> nw.Expr:
        return nw.col(plain.setdefault(name, f"c{len(plain)}"))

    expressions = {str(at): to_expression(one, column) for at, one in enumerate(parts)}
    renamed = pl.DataFrame([frame[name].alias(short) for name, short in plain.items()])
    return nw.from_native(renamed).select(**expressions).to_native().get_columns()


def _kind(term: Term, schema: pl.Schema, subject: str) -> Kind:
    kind = kind_of(schema[term.column])
    if is_learned(term) and len(term.calls) > 1:
        raise RuleError(
            f"{subject} has {term_sql(term)}, but these functions cannot be nested. Apply only one."
        )
    for call in term.calls:
        function = FUNCTIONS[call.name]
        if call.name == "regexp_matches" and not is_pattern(call.arguments[0]):
            raise RuleError(
                f"{subject} has the pattern {shortened(call.arguments[0])!r}, which is not a "
                "valid regular expression (RE2 syntax). To look for plain text, use the contains "
                "function."
            )
        if call.centres is None and any(call.name in pair for pair in CLUSTERINGS.values()):
            raise RuleError(
                f"{subject} uses {call.name}, which needs the groups of similar rows that an "
                "audit learned. Take the rule from that audit's result, or copy the whole rule "
                "from the saved JSON."
            )
        if function.takes is not None and function.takes != kind:
            name = "length" if call.name == LENGTH_DIFFERENCE else call.name
            raise RuleError(
                f"{subject} applies {name} to {_HOLDS[kind]} in {term.column!r}. "
                f"Apply it to a column of {_HOLDS[function.takes]}."
            )
        kind = function.gives
    return kind


def _fit_values(leaf: Leaf, kind: Kind, subject: str) -> Leaf:
    def fitted(value: Value) -> Value:
        converted = _as_kind(value, kind)
        if converted is None:
            name = term_sql(leaf.term)
            raise RuleError(
                f"{subject} compares {name} with {value!r}, but that column holds {_HOLDS[kind]}. "
                f"Write, for example, {name} {_EXAMPLES[kind]}."
            )
        return converted

    if isinstance(leaf, Compare):
        return replace(leaf, value=fitted(leaf.value))
    if isinstance(leaf, Between):
        return replace(leaf, low=fitted(leaf.low), high=fitted(leaf.high))
    if isinstance(leaf, In):
        return replace(leaf, values=tuple(map(fitted, leaf.values)))
    return leaf


def _as_kind(value: Value, kind: Kind) -> Value | None:
    if kind == "category":
        return value if isinstance(value, str) else None
    if kind == "flag":
        return {"true": True, "1": True, "false": False, "0": False}.get(str(value).lower())
    if kind == "number" and isinstance(value, int | float):
        return value + 0 if abs(value) < 2**127 else float(value)
    if kind == "number" and isinstance(value, str):
        return amount_in(value)
    if kind == "date" and isinstance(value, date):
        return value
    if kind == "date" and isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value).replace(tzinfo=None)
        except ValueError:
            return None
        return moment.date() if len(value) <= len("2024-12-31") else moment
    return None
