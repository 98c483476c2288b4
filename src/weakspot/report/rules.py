"""How a rule is shown: in words, and as SQL that runs on the source."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from weakspot.errors import RuleError
from weakspot.io.origin import Origin
from weakspot.report.document import Block, Code, Grid, Paragraph, in_full
from weakspot.rules.dialect_sql import stored_name
from weakspot.rules.dialects import syntax_of
from weakspot.rules.rule import Rule, node_of, origin_of_rule, with_origin
from weakspot.rules.tree import leaves
from weakspot.rules.words import to_words
from weakspot.wording import listed


def in_words(rule: Rule) -> str:
    return to_words(node_of(rule))


def has_pattern(rule: Rule) -> bool:
    """Such a rule is hard to read as SQL."""
    calls = (call for leaf in leaves(node_of(rule)) for call in leaf.term.calls)
    return any(call.name == "regexp_matches" for call in calls)


def as_sql(rule: Rule) -> str:
    """In the source's dialect. For local data it is the rule's own text, which options take."""
    if (dialect := origin_of_rule(rule).dialect) != "duckdb":
        with suppress(RuleError):
            return rule.to_sql(dialect)
    return str(rule)


def with_rules_of(origin: Origin, fields: dict[str, Any]) -> tuple[dict[str, Any], Origin]:
    """A result's fields with rules that know their source, and the part of it that they name."""
    named = {}

    def bound(rule: Rule) -> Rule:
        names = (stored_name(column, origin) for column in rule.columns)
        own = {name: origin.columns[name] for name in names if name is not None}
        named.update(own)
        return with_origin(rule, replace(origin, columns=own))

    return _changed(fields, bound), replace(origin, columns=named)


def sql_remarks(result: BaseModel) -> Iterator[Block]:
    """What a reader must know before pasting the rules of a report into a query."""
    rules: dict[Rule, Rule] = {}
    _changed(result, lambda rule: rules.setdefault(rule, rule))
    origins = [origin_of_rule(rule) for rule in rules]
    if rewritten := [rule for rule in rules if as_sql(rule) != str(rule)]:
        title = syntax_of(origin_of_rule(rewritten[0]).dialect).title
        yield Paragraph(
            f"The rules in this report are written in the SQL of {title}. To use one in an option "
            "or a claim, copy it from the JSON report instead."
        )
    elif differing := {rule: sql for rule in rules if (sql := _other_sql(rule))}:
        reasons = dict.fromkeys(reason for rule in differing for reason in _reasons(rule))
        yield Paragraph(
            (
                "As printed, some rules do not select the same rows in DuckDB: "
                f"{'; '.join(reasons)}. In a query, use the form that the full report lists, or",
                Code('rule.to_sql("duckdb")'),
                ".",
            )
        )
        rows = [(Code(str(rule)), Code(sql)) for rule, sql in differing.items()]
        yield in_full(Grid(("Rule", "In DuckDB"), rows))
    columns = {name: one for origin in origins for name, one in origin.columns.items()}
    if converted := [name for name, one in columns.items() if one.is_converted]:
        yield Paragraph(
            (
                f"Values in {listed(converted)} were changed as they were read. A query on the "
                "stored values may not select the same rows as",
                Code("rule.mask(data)"),
                ".",
            )
        )


def _other_sql(rule: Rule) -> str | None:
    if not any(_reasons(rule)):
        return None
    columns = origin_of_rule(rule).columns.items()
    # A test for NaN is a difference only where there is one.
    seen = {n: one if one.has_nan else replace(one, float_bits=None) for n, one in columns}
    with suppress(RuleError):
        if with_origin(rule, Origin(columns=seen)).to_sql("duckdb") != str(rule):
            return rule.to_sql("duckdb")
    return None


def _reasons(rule: Rule) -> Iterator[str]:
    for name, stored in origin_of_rule(rule).columns.items():
        if stored.has_nan:
            yield f"{name!r} has NaN, which counts as missing here"
        if stored.time_zone:
            yield f"the times in {name!r} are those of the time zone {stored.time_zone}"
        if len(stored.path) > 1:
            yield f"{name!r} is a field of a struct"
        if stored.duckdb_path != stored.path:
            yield (
                f"DuckDB renames {name!r} to {'.'.join(stored.duckdb_path)!r}, as it takes the "
                "name for that of an earlier column"
            )


def _changed(value: Any, change: Callable[[Rule], Rule]) -> Any:
    """With each rule in it changed. A part that holds none is not copied."""
    if isinstance(value, Rule):
        return change(value)
    if isinstance(value, BaseModel):
        fields = _changed(vars(value), change)
        return value if fields is vars(value) else value.model_copy(update=fields)
    if not isinstance(value, dict | tuple | list):
        return value
    old = list(value.values() if isinstance(value, dict) else value)
    new = [_changed(one, change) for one in old]
    if all(one is other for one, other in zip(old, new, strict=True)):
        return value
    return dict(zip(value, new, strict=True)) if isinstance(value, dict) else type(value)(new)
