"""Print a rule so that a database selects the rows that weakspot does."""

import re
from dataclasses import dataclass, replace
from datetime import date, datetime

import numpy as np

from weakspot.errors import RuleError
from weakspot.io.origin import Dialect, Origin, StoredColumn
from weakspot.rules.dialects import Syntax, syntax_of
from weakspot.rules.functions import FUNCTIONS
from weakspot.rules.learned import is_learned
from weakspot.rules.pattern_dialects import pattern_in
from weakspot.rules.sql import is_test, literal, term_sql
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
    Operator,
    Or,
    Term,
    Value,
)

_OPPOSITES: dict[Operator, Operator] = {
    "=": "<>",
    "<>": "=",
    "<": ">=",
    "<=": ">",
    ">": "<=",
    ">=": "<",
}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
"""Such text may stand for a date, which must not be compared as text."""
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def dialect_sql(node: Node, dialect: Dialect, origin: Origin) -> str:
    """A column that `origin` lacks is taken to be no struct's field, and perhaps to hold NaN."""
    word, parts = _Printer(dialect, syntax_of(dialect), origin).condition(node, is_negated=False)
    return word.join(parts)


def column_sql(name: str, dialect: Dialect, origin: Origin) -> str:
    return _Printer(dialect, syntax_of(dialect), origin).column(Term(name))


def stored_name(name: str, origin: Origin) -> str | None:
    """As when a rule is applied, case does not matter unless it tells two columns apart."""
    if name in origin.columns:
        return name
    alike = [one for one in origin.columns if one.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else None


@dataclass(frozen=True)
class _Printer:
    dialect: Dialect
    syntax: Syntax
    origin: Origin

    def condition(self, node: Node, *, is_negated: bool) -> tuple[str, list[str]]:
        """A word, and the parts that it joins.

        NOT moves down to the comparisons, so that each need only be false for NaN, and not null.
        """
        if isinstance(node, Not):
            return self.condition(node.part, is_negated=not is_negated)
        if isinstance(node, And | Or):
            word = " AND " if isinstance(node, And) != is_negated else " OR "
            parts = []
            for inner, texts in (self.condition(one, is_negated=is_negated) for one in node.parts):
                parts += texts if inner == word or len(texts) == 1 else [f"({inner.join(texts)})"]
            return word, list(dict.fromkeys(parts))
        if isinstance(node, Compare) and is_negated and not is_test(node.term):
            node, is_negated = replace(node, operator=_OPPOSITES[node.operator]), False
        text, is_nan = self._predicate(node, "NOT " * is_negated), self._is_nan(node)
        if is_nan and isinstance(node, IsNull) and not is_negated:
            return " OR ", [text, is_nan]
        if is_nan and (is_negated or self._may_hold_for_nan(node)):
            return " AND ", [text, f"NOT {is_nan}"]
        return "", [text]

    def _may_hold_for_nan(self, leaf: Leaf) -> bool:
        # DuckDB may answer from the extremes in a Parquet file, and some writers leave NaN out.
        stored = self._stored(leaf.term)
        if self.dialect == "duckdb" and (stored is None or stored.has_nan):
            return True
        # NaN sorts above all numbers, or else fails every comparison but <>.
        return isinstance(leaf, Compare) and leaf.operator in ("<>", ">", ">=")

    def _predicate(self, leaf: Leaf, negation: str) -> str:
        subject, values = self._term(leaf.term), _values(leaf)
        if isinstance(leaf, IsNull):
            return f"{subject} IS {negation}NULL"
        if is_test(leaf.term) and leaf == Compare(leaf.term, "=", True):
            return negation + subject
        is_ordered = isinstance(leaf, Between) or (
            isinstance(leaf, Compare) and leaf.operator not in ("=", "<>")
        )
        if isinstance(values[0], date):
            subject = self.syntax.comparable_time.format(subject)
        elif isinstance(values[0], str) and is_ordered and not _ISO_DATE.match(values[0]):
            subject = self.syntax.ordered_text.format(subject)
        shown = [self._value(value, self._stored(leaf.term)) for value in values]
        if isinstance(leaf, In):
            return f"{subject} {negation}IN ({', '.join(shown)})"
        if isinstance(leaf, Between):
            return f"{subject} {negation}BETWEEN {shown[0]} AND {shown[1]}"
        text = f"{subject} {leaf.operator} {shown[0]}"
        return f"NOT ({text})" if negation else text

    def _is_nan(self, leaf: Leaf) -> str | None:
        """None if the term cannot be NaN."""
        term, stored, values = leaf.term, self._stored(leaf.term), _values(leaf)
        if any(FUNCTIONS[call.name].takes != "number" for call in term.calls):
            return None
        if stored is not None:
            template = self.syntax.is_nan if stored.float_bits else None
        elif values:
            template = self.syntax.is_nan if type(values[0]) in (int, float) else None
        else:
            template = self.syntax.is_any_nan
        return template and template.format(self.column(term))

    def _stored(self, term: Term) -> StoredColumn | None:
        name = stored_name(term.column, self.origin)
        return None if name is None else self.origin.columns[name]

    def column(self, term: Term) -> str:
        syntax = self.syntax
        if (stored := self._stored(term)) is None:
            return syntax.name(term.column)
        text, *fields = map(
            syntax.name, stored.duckdb_path if self.dialect == "duckdb" else stored.path
        )
        for field in fields:
            if syntax.field is None:
                raise self._lacking(term, "it is a field of a struct")
            text = syntax.field.format(text, field)
        if stored.time_zone and syntax.local_time:
            return syntax.local_time.format(text, syntax.text(stored.time_zone))
        if stored.time_zone not in (None, "UTC"):
            raise self._lacking(term, f"it has the time zone {stored.time_zone}")
        return text

    def _term(self, term: Term) -> str:
        if is_learned(term):
            raise self._lacking(term, "only weakspot can compute it")
        text = self.column(term)
        for call in term.calls:
            if call.name == LENGTH_DIFFERENCE:
                both = (self._term(Term(name).through("length")) for name in term.columns)
                text = " - ".join(both)
                continue
            if call.name not in self.syntax.functions:
                raise self._lacking(term, f"it has no equivalent of the function {call.name}")
            arguments = call.arguments
            if call.name == "regexp_matches":
                arguments = (pattern_in(self.dialect, arguments[0]),)
            text = self.syntax.functions[call.name].format(text, *map(self.syntax.text, arguments))
        return text

    def _value(self, value: Value, stored: StoredColumn | None) -> str:
        syntax = self.syntax
        if isinstance(value, str):
            return syntax.text(value)
        if isinstance(value, datetime):
            return syntax.timestamp.format(literal(value.isoformat(" ")))
        if isinstance(value, date):
            return syntax.date.format(literal(value.isoformat()))
        if stored and stored.float_bits == 32 and abs(value) <= _LARGEST_FLOAT32:
            # A rule rounds its number to the column's precision. A database widens the column.
            if (rounded := float(np.float32(value))) != value:
                short = str(np.float32(value))
                return syntax.float32.format(short) if syntax.float32 else literal(rounded)
        return literal(value)

    def _lacking(self, term: Term, reason: str) -> RuleError:
        return RuleError(
            f"{term_sql(term)} cannot be written for {self.syntax.title}, because {reason}. "
            'Select the rows with "rule.mask(data)", or put those values in a column of their own.'
        )


def _values(leaf: Leaf) -> tuple[Value, ...]:
    if isinstance(leaf, Compare):
        return (leaf.value,)
    if isinstance(leaf, Between):
        return leaf.low, leaf.high
    return leaf.values if isinstance(leaf, In) else ()
