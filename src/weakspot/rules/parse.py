"""Read a rule from SQL text. The text is parsed and never evaluated."""

import logging
import math
from datetime import date, datetime

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from weakspot.errors import RuleError
from weakspot.rules.functions import FUNCTIONS
from weakspot.rules.learned import restored, split_comment
from weakspot.rules.sql import is_test
from weakspot.rules.tree import (
    LENGTH_DIFFERENCE,
    Between,
    Compare,
    In,
    IsNull,
    Node,
    Not,
    Operator,
    Term,
    Value,
    all_of,
    any_of,
)
from weakspot.wording import joined, shortened

MAX_LENGTH = 100_000
MAX_NESTING = 20

_OPERATORS: dict[type, Operator] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
}
_MIRRORED: dict[Operator, Operator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_NAMED = [name for name in FUNCTIONS if name != LENGTH_DIFFERENCE]
_GRAMMAR = (
    "A rule compares columns with values, using =, <>, <, <=, >, >=, BETWEEN, IN, IS NULL, AND, "
    "OR and NOT, as in: age >= 60 AND region IN ('north', 'east'). Put text values in single "
    'quotes, and column names that have spaces or symbols in double quotes: "hours-per-week" < '
    "40. Two columns can only be compared by their lengths: length(first) > length(second)."
)


class _UnsupportedError(Exception):
    """Carries the end of a sentence that starts with the rule."""


def parse_rule(text: str) -> Node:
    if not isinstance(text, str) or not text.strip():
        raise RuleError(f"The rule {text!r} is not text, or is empty. {_GRAMMAR}")
    text, comment = split_comment(text)
    if len(text) > MAX_LENGTH:
        raise RuleError(
            f"A rule has {len(text):,} characters, and the limit is {MAX_LENGTH:,}. "
            "Put what it computes in a column instead."
        )
    try:
        node = _condition(_syntax_tree(text), 0)
        return restored(node, comment) if comment else node
    except _UnsupportedError as error:
        raise RuleError(f"Rule {shortened(text, 200)!r} {error}. {_GRAMMAR}") from None
    except RecursionError:
        raise RuleError(
            f"Rule {shortened(text)!r} is nested more than {MAX_NESTING} levels deep, which is "
            "the limit. Write it more simply."
        ) from None


def _syntax_tree(text: str) -> exp.Expr:
    logger = logging.getLogger("sqlglot")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        statements = [part for part in sqlglot.parse(text, dialect="duckdb") if part]
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise RecursionError from None
        near = error.errors[0].get("highlight") if error.errors else None
        where = f" near {shortened(near, 30)!r}" if near else ""
        raise _UnsupportedError(f"cannot be parsed{where}") from None
    except (SqlglotError, ValueError, TypeError, AttributeError, LookupError, ArithmeticError):
        raise _UnsupportedError("cannot be parsed, perhaps because a quote is not closed") from None
    finally:
        logger.disabled = was_disabled
    if len(statements) != 1:
        raise _UnsupportedError("is not a single condition")
    return statements[0]


def _condition(node: exp.Expr, nesting: int) -> Node:
    if nesting > MAX_NESTING:
        raise RecursionError
    node = _bare(node)
    if isinstance(node, exp.And | exp.Or):
        parts = [_condition(part, nesting + 1) for part in node.flatten(unnest=False)]
        return all_of(parts) if isinstance(node, exp.And) else any_of(parts)
    if isinstance(node, exp.Not):
        return Not(_condition(node.this, nesting + 1))
    if type(node) in _OPERATORS:
        return _comparison(node)
    if isinstance(node, exp.Between) and _has_only(node, "this", "low", "high"):
        return Between(_term(node.this), _value(node.args["low"]), _value(node.args["high"]))
    if isinstance(node, exp.In) and _has_only(node, "this", "expressions") and node.expressions:
        return In(_term(node.this), tuple(map(_value, node.expressions)))
    if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
        missing = IsNull(_term(node.this))
        return Not(missing) if node.args.get("negate") else missing
    if isinstance(node, exp.Column | exp.Func):
        term = _term(node)
        if not term.calls or is_test(term):
            return Compare(term, "=", True)
    raise _UnsupportedError(f"has {_shown(node)}, which is not a condition that rules allow")


def _comparison(node: exp.Expr) -> Compare:
    operator, left, right = _OPERATORS[type(node)], node.this, node.expression
    if left.find(exp.Column) is None and right.find(exp.Column) is not None:
        operator, left, right = _MIRRORED.get(operator, operator), right, left
    if lengths := _lengths(left, right):
        return Compare(lengths, operator, 0)
    return Compare(_term(left), operator, _value(right))


def _lengths(first: exp.Expr, second: exp.Expr) -> Term | None:
    """The difference of the two, if each is the length of a column."""
    if not all(isinstance(_bare(one), exp.Length) for one in (first, second)):
        return None
    terms = _term(first), _term(second)
    difference = Term.of_lengths(*(one.column for one in terms))
    return difference if difference.lengths == terms else None


def _term(node: exp.Expr) -> Term:
    node = _bare(node)
    if isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier):
        return Term(".".join(part.name for part in node.parts))
    if isinstance(node, exp.Sub) and (lengths := _lengths(node.this, node.expression)):
        return lengths
    if not isinstance(node, exp.Func):
        raise _UnsupportedError(f"has {_shown(node)} where a column should be")
    if isinstance(node, exp.Anonymous):
        name, operands = node.name.lower(), node.expressions
    elif isinstance(node, exp.RegexpLike) and not node.args.get("full_match"):
        name, operands = "regexp_matches", list(node.iter_expressions())
    else:
        name, operands = node.sql_name().lower(), list(node.iter_expressions())
    if name not in _NAMED:
        raise _UnsupportedError(f"uses {_shown(node)}, but the only functions are {joined(_NAMED)}")
    arguments = [part.name for part in operands[1:] if part.is_string]
    if not len(operands) - 1 == len(arguments) == FUNCTIONS[name].arguments:
        raise _UnsupportedError(f"gives {name} the wrong arguments")
    return _term(operands[0]).through(name, *arguments)


def _value(node: exp.Expr) -> Value:
    node = _bare(node)
    if isinstance(node, exp.Boolean):
        return bool(node.this)
    if isinstance(node, exp.Literal):
        return node.name if node.is_string else _number(node.name)
    if isinstance(node, exp.Neg) and isinstance(node.this, exp.Literal) and node.this.is_number:
        return -_number(node.this.name)
    if isinstance(node, exp.Cast) and node.this.is_string:
        if node.is_type("date"):
            return _moment(node.this.name).date()
        if node.is_type("timestamp", "timestampntz", "datetime"):
            return _moment(node.this.name)
    if isinstance(node, exp.Null):
        raise _UnsupportedError("compares with NULL, which matches no row. Write IS NULL instead")
    raise _UnsupportedError(f"has {_shown(node)} where a value should be")


def _number(text: str) -> int | float:
    try:
        number = int(text) if text.isdigit() and len(text) < 40 else float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise _UnsupportedError(f"has {shortened(text, 30)}, which is not a finite number")
    return number


def _moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text).replace(tzinfo=None)
    except ValueError:
        example = date(2024, 12, 31)
        raise _UnsupportedError(
            f"has the date {shortened(text, 30)!r}, which is not written like '{example}'"
        ) from None


def _bare(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def _has_only(node: exp.Expr, *arguments: str) -> bool:
    return all(name in arguments or not value for name, value in node.args.items())


def _shown(node: exp.Expr) -> str:
    try:
        return repr(shortened(node.sql(unsupported_level=sqlglot.ErrorLevel.IGNORE), 40))
    except (SqlglotError, ValueError, TypeError, AttributeError, LookupError):
        return "something"
