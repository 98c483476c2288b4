"""The public Rule."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from weakspot.arrays import Mask
from weakspot.io.origin import Dialect, Origin
from weakspot.io.reader import read_table
from weakspot.models.images import images_beside
from weakspot.options.values import Data
from weakspot.rules.dialect_sql import dialect_sql
from weakspot.rules.evaluate import evaluated, fit_rule
from weakspot.rules.learned import centres_comment, computed
from weakspot.rules.sql import to_sql
from weakspot.rules.tree import Node, leaves

if TYPE_CHECKING:
    import polars as pl
    from pydantic_core import CoreSchema


@dataclass(frozen=True, repr=False)
class Rule:
    """Conditions on features that select a subgroup of rows.

    A rule prints as a SQL WHERE clause, and `to_sql` writes it for a particular database. A rule
    on topics or embeddings needs data that the audit learned: saved JSON keeps that data in a
    comment at the end of the rule, and `parse` reads it back.

    >>> import weakspot
    >>> print(weakspot.Rule.parse("age >= 60 and region = 'north'"))
    age >= 60 AND region = 'north'
    """

    _node: Node
    _origin: Origin = field(default=Origin(), compare=False)

    @classmethod
    def parse(cls, text: str) -> Rule:
        """Make a rule from a SQL condition.

        It may use comparisons, BETWEEN, IN, IS NULL, AND, OR, NOT and a few functions such as
        length and hour.

        >>> import weakspot
        >>> weakspot.Rule.parse("age between 30 and 40")
        Rule.parse('age BETWEEN 30 AND 40')
        """
        from weakspot.rules.parse import parse_rule

        return cls(parse_rule(text))

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that the rule uses, in order of appearance.

        >>> import weakspot
        >>> weakspot.Rule.parse("age >= 60 AND region = 'north'").columns
        ('age', 'region')
        """
        return tuple(
            dict.fromkeys(name for leaf in leaves(self._node) for name in leaf.term.columns)
        )

    def mask(self, data: Data) -> Mask:
        """A NumPy array that is True for each row of `data` that the rule selects.

        As in SQL, a comparison with a missing value does not select the row. NaN counts as missing.

        >>> import weakspot
        >>> weakspot.Rule.parse("age >= 60").mask({"age": [25, 70, None]}).tolist()
        [False, True, False]
        """
        with images_beside(data):
            return rows_of(self._node, read_table(data).frame)

    def to_sql(self, dialect: Dialect = "duckdb", data: Data = None) -> str:
        """The rule as a WHERE clause for duckdb, postgres, spark, bigquery, snowflake or sqlite.

        The clause selects the same rows as `mask`. It depends on which columns are floats, times
        with a zone or fields of structs. A rule from a result already knows that. For any other
        rule, pass the table, or a few of its rows, as `data`.

        >>> import weakspot
        >>> print(weakspot.Rule.parse("user = 'guest'").to_sql("postgres"))
        "user" = 'guest'
        """
        if data is None:
            return dialect_sql(self._node, dialect, self._origin)
        table = read_table(data)
        return dialect_sql(fit_rule(self._node, table.frame.schema), dialect, table.origin)

    def __str__(self) -> str:
        return to_sql(self._node)

    def __repr__(self) -> str:
        return f"Rule.parse({str(self)!r})"

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: Any, _handler: Any) -> CoreSchema:
        from pydantic_core import core_schema

        from_text = core_schema.no_info_after_validator_function(
            cls.parse, core_schema.str_schema()
        )
        return core_schema.json_or_python_schema(
            json_schema=from_text,
            python_schema=core_schema.union_schema(
                [core_schema.is_instance_schema(cls), from_text]
            ),
            serialization=core_schema.plain_serializer_function_ser_schema(
                lambda rule: f"{rule}{centres_comment(rule._node)}",
                return_schema=core_schema.str_schema(),
                when_used="json-unless-none",
            ),
        )


def node_of(rule: Rule) -> Node:
    return rule._node


def origin_of_rule(rule: Rule) -> Origin:
    return rule._origin


def with_origin(rule: Rule, origin: Origin) -> Rule:
    return Rule(rule._node, origin)


def rows_of(node: Node, frame: pl.DataFrame) -> Mask:
    # Polars builds a schema anew each time, which is slow for thousands of columns.
    named = Rule(node).columns
    if named and all(name in frame for name in named):
        frame = frame[list(named)]
    node, frame = computed(fit_rule(node, frame.schema), frame)
    return evaluated(frame, [node])[0].fill_null(False).to_numpy(writable=True)
