from datetime import date, datetime

import duckdb
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st

from weakspot import Rule, WeakspotError
from weakspot.rules import tree
from weakspot.rules.rule import node_of
from weakspot.rules.words import to_words

TABLE = pl.DataFrame(
    {
        "age": [17, 30, None, 60, 85],
        "hours per week": [0.1, 40.0, 39.5, None, -2.5],
        "order": ["a", "it's", None, 'say "hi"', "Ünï\\"],
        "^a.*$": [True, False, None, True, False],
        "day": [date(2024, 1, 1), date(2024, 2, 29), None, date(2023, 12, 31), date(2025, 6, 1)],
        "at": [datetime(2024, 1, 1, hour) for hour in (0, 6, 12, 18, 23)],
        "small": pl.Series([0.1, 0.3, 0.7, None, 0.30000001], dtype=pl.Float32),
    }
)


def in_duckdb(rule, table=TABLE):
    connection = duckdb.connect()
    connection.register("t", table.to_arrow())
    return [row[0] for row in connection.sql(f"SELECT coalesce({rule}, false) FROM t").fetchall()]


@pytest.mark.parametrize(
    "text",
    [
        "age >= 60 AND \"order\" IN ('a', 'it''s')",
        "age NOT BETWEEN 18 AND 60 OR age IS NULL",
        'NOT (age < 30 OR "hours per week" > 39.5)',
        "\"order\" NOT IN ('a') AND age IS NOT NULL",
        "\"order\" <> 'Ünï\\'",
        '"^a.*$" = TRUE',
        "day >= DATE '2024-02-29'",
        "day < TIMESTAMP '2024-01-01 06:00:00'",
        "\"at\" > DATE '2024-01-01'",
        "dayname(day) = 'Monday' OR month(day) = 2 OR year(day) = 2025",
        'hour("at") BETWEEN 6 AND 12',
        'contains(lower("order"), \'hi\') OR length("order") = 1',
        'abs("hours per week") <= 2.5',
        '"hours per week" > -2.5',
        "age IN (17, 30.5)",
        "small >= 0.7",
        "small <= 0.3",
    ],
)
def test_a_rule_prints_as_written_and_selects_what_duckdb_does(text):
    rule = Rule.parse(text)
    assert str(rule) == text
    assert rule.mask(TABLE).tolist() == in_duckdb(text)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("60 <= AGE", [3, 4]),
        ("age != 30 and (((age == 17)))", [0]),
        ('NOT "^a.*$"', [1, 4]),
        ("day >= '2024-02-01'", [1, 4]),
    ],
)
def test_other_spellings_are_read(text, rows):
    assert np.flatnonzero(Rule.parse(text).mask(TABLE)).tolist() == rows


def test_nan_is_null():
    table = {"x": [1.0, float("nan")]}
    assert Rule.parse("x IS NULL").mask(table).tolist() == [False, True]
    assert Rule.parse("x > 0").mask(table).tolist() == [True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age >=", "cannot be parsed"),
        ("age > 1; DROP TABLE t", "not a single condition"),
        ("__import__('os').system('true')", "Rule"),
        ("age IN (SELECT 1)", "not a condition"),
        ("age + 1 > 2", "where a column should be"),
        ("read_csv('x') = 1", "only functions"),
        ("age = NULL", "IS NULL"),
        ("age > 1e999", "not a finite number"),
        ("sex = Female", "single quotes"),
        ("", "empty"),
        ("NOT " * 30 + "age > 1", "nested more than"),
        ("(" * 5000 + "age > 1" + ")" * 5000, "nested more than"),
        ("age > 1 AND " * 10_000, "limit is 100,000"),
    ],
    ids=lambda value: value[:20],
)
def test_anything_else_is_refused(text, message):
    with pytest.raises(WeakspotError, match=message):
        Rule.parse(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agee > 1", "Did you mean 'age'"),
        ('"order" > 3', "holds categories"),
        ("age = 'old'", "holds numbers"),
        ("year(age) = 2020", "column of dates"),
    ],
)
def test_a_rule_that_does_not_fit_the_table_says_why(text, message):
    with pytest.raises(WeakspotError, match=message):
        Rule.parse(text).mask(TABLE)


def test_columns_and_words():
    rule = Rule.parse("age >= 60 AND (race IN ('A', 'B') OR age IS NULL)")
    assert rule.columns == ("age", "race")
    words = "age is 60 or more, and (race is “A” or “B”, or age is missing)"
    assert to_words(node_of(rule)) == words


values = st.one_of(
    st.text(),
    st.booleans(),
    st.integers(-(2**63), 2**63),
    st.floats(allow_nan=False, allow_infinity=False),
    st.dates(),
    st.datetimes(),
)
terms = st.builds(
    tree.Term, st.text(min_size=1) | st.sampled_from(["select", "date", "x.y", "Top"])
)
conditions = st.one_of(
    st.builds(tree.Compare, terms, st.sampled_from(["=", "<>", "<", "<=", ">", ">="]), values),
    st.builds(tree.Between, terms, values, values),
    st.builds(tree.In, terms, st.lists(values, min_size=1, max_size=3).map(tuple)),
    st.builds(tree.IsNull, terms),
)


def compounds(parts):
    several = st.lists(parts, min_size=2, max_size=3)
    return st.builds(tree.Not, parts) | several.map(tree.all_of) | several.map(tree.any_of)


@pytest.mark.heavy
@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.recursive(conditions, compounds, max_leaves=6))
def test_any_rule_survives_the_trip_through_text(node):
    assert Rule.parse(str(Rule(node))) == Rule(node)


WORDS = (
    "age day \"order\" small ( ) ( ) , ' \" . ; - * :: [ ] { } /* -- = < >= <> 1 2.5 1e400 0x1 'a' "
    "'2024-01-01' AND OR NOT IN IS NULL BETWEEN DATE TRUE lower contains year SELECT CASE CAST AS"
)


@pytest.mark.heavy
@settings(derandomize=True, deadline=None, max_examples=1500, database=None)
@given(st.text() | st.lists(st.sampled_from(WORDS.split()), max_size=7).map(" ".join))
def test_any_text_gives_a_mask_or_a_weakspot_error(text):
    try:
        mask = Rule.parse(text).mask(TABLE)
    except WeakspotError:
        return
    assert mask.shape == (TABLE.height,)
