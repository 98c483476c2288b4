import sqlite3
from contextlib import closing
from datetime import timedelta, timezone

import duckdb
import polars as pl
import psycopg
import pytest
import sqlglot
from hypothesis import given, settings, strategies as st

import weakspot
from tests.rules.dialect_cases import (
    FLAT,
    PATTERN_RULES,
    SINGLE,
    TABLE,
    TEXTS,
    TWINS,
    assert_same_rows,
    random_rule,
    random_rules,
    with_failures,
)
from weakspot import Rule, WeakspotError
from weakspot.io.reader import read_table
from weakspot.rules import tree

pytestmark = pytest.mark.usefixtures("streams_are_large")
properties = settings(derandomize=True, deadline=None, max_examples=100, database=None)
PARSED = [Rule.parse(str(rule)) for rule in random_rules(FLAT, 200)]
DUCKDB = duckdb.connect()


def in_duckdb(source):
    def select(conditions):
        DUCKDB.sql("SET TimeZone = 'Asia/Tokyo'")
        table = f"'{source}'"
        if hasattr(source, "columns"):
            DUCKDB.register(table := "t", source)
        return DUCKDB.sql(f"SELECT {', '.join(conditions)} FROM {table}").fetchall()

    return select


def assert_agrees_with_duckdb(rule, data):
    rows = in_duckdb(data)([rule.to_sql("duckdb", data)])
    assert [bool(one) for (one,) in rows] == rule.mask(data).tolist()


@pytest.mark.heavy
@properties
@given(st.randoms(use_true_random=False))
def test_any_rule_selects_the_same_rows_in_duckdb(chance):
    assert_agrees_with_duckdb(random_rule(chance, read_table(TWINS).frame.schema), TWINS.to_arrow())


names = st.text(st.characters(codec="utf-8", exclude_characters="\0^"), min_size=1, max_size=4)


@properties
@given(
    st.lists(names | st.sampled_from(["a", "A", "a_1", "A_1", "a_2"]), min_size=1, unique=True),
    st.lists(st.text(), min_size=2, max_size=2) | st.lists(st.floats(), min_size=2, max_size=2),
)
def test_any_names_and_values_select_the_same_rows_in_duckdb(columns, values):
    data = pl.DataFrame({name: values[:: (-1) ** at] for at, name in enumerate(columns)})
    value = values[0] if isinstance(values[0], str) or abs(values[0]) < float("inf") else 0.0
    assert_agrees_with_duckdb(Rule(tree.Compare(tree.Term(columns[-1]), ">=", value)), data)


def test_every_keyword_of_duckdb_can_name_a_column():
    words = [
        word for (word,) in DUCKDB.sql("SELECT keyword_name FROM duckdb_keywords()").fetchall()
    ]
    data = pl.DataFrame({word: ["a", "b"] for word in [*words, "current_role", "current_schema"]})
    rules = [Rule(tree.Compare(tree.Term(word), "=", "a")) for word in data.columns]
    assert_same_rows(rules, "duckdb", data, in_duckdb(data))


def test_parsed_rules_agree_with_duckdb_though_they_know_no_types():
    assert_same_rows([*PARSED, *PATTERN_RULES], "duckdb", FLAT, in_duckdb(FLAT.to_arrow()))


def test_rules_agree_with_duckdb_on_a_parquet_file(tmp_path):
    # DuckDB renames fields too, when it reads them from Parquet.
    data = TWINS.with_columns(pair=pl.struct(x="Risk", X="current_date"))
    data.write_parquet(path := tmp_path / "rows.parquet")
    assert_same_rows(random_rules(path, 300), "duckdb", path, in_duckdb(path))


@pytest.mark.parametrize("zone", ["America/New_York", timezone(timedelta(hours=2))])
def test_rules_agree_with_duckdb_on_a_pandas_table(zone):
    data = TABLE.select("zoned", "Risk", pl.col("user").cast(pl.Categorical)).to_pandas()
    data["zoned"] = data["zoned"].dt.tz_convert(zone)
    assert_same_rows(random_rules(data, 100), "duckdb", data, in_duckdb(data))


def test_nan_in_a_text_file_is_missing_in_duckdb_too(tmp_path):
    (path := tmp_path / "rows.csv").write_text("count,share\n1,0.5\nNaN,nan\n3,\n")
    for text in ("count > 2", "share IS NULL", "share <> 0.5"):
        assert_agrees_with_duckdb(Rule.parse(text), path)


def test_rules_select_the_same_rows_in_sqlite():
    data = FLAT.with_columns(SINGLE)
    stored = data.with_columns(pl.col("day", "at").cast(pl.String))
    with closing(sqlite3.connect(":memory:")) as connection:
        columns = ", ".join('"' + name.replace('"', '""') + '"' for name in data.columns)
        connection.execute(f"CREATE TABLE t ({columns})")
        connection.executemany(
            f"INSERT INTO t VALUES ({', '.join('?' * data.width)})", stored.rows()
        )

        def select(conditions):
            return connection.execute(f"SELECT {', '.join(conditions)} FROM t ORDER BY rowid")

        assert_same_rows([*random_rules(data, 300), *PARSED], "sqlite", data, select)
        with pytest.raises(sqlite3.OperationalError, match="no such column"):
            select([Rule.parse("\"no such\" <> 'a'").to_sql("sqlite")])


POSTGRES_TABLE = """
    CREATE TYPE pg_temp.address AS ("select" text);
    CREATE TYPE pg_temp.purchase AS ("net.sum" float8, "Ship to" pg_temp.address);
    CREATE TEMP TABLE t (
        place int, "plan type" text COLLATE "en-x-icu", "user" text, "current_date" bigint,
        "we""ird`na\\me's" bool, "Risk" float8, "not.nested" float8, day date, at timestamp,
        single real, zoned timestamptz, "order" pg_temp.purchase, risk int, "RISK" float8,
        risk_1 date
    );
    SET TimeZone = 'Asia/Tokyo';
"""


@pytest.mark.heavy
def test_rules_select_the_same_rows_in_postgres(postgres_url):
    flat = TWINS.with_row_index().unnest("order").unnest("Ship to")
    with psycopg.connect(postgres_url) as connection:
        connection.execute(POSTGRES_TABLE)
        insert = f"INSERT INTO t VALUES ({'%s, ' * 11} ROW(%s, ROW(%s)), %s, %s, %s)"
        connection.cursor().executemany(insert, flat.rows())

        def select(conditions):
            return connection.execute(f"SELECT {', '.join(conditions)} FROM t ORDER BY place")

        rules = [*random_rules(TWINS, 600), *PARSED, *PATTERN_RULES]
        rules += map(Rule.parse, ["user = 'a'", "\"at\" <= '2024-01-01'"])
        assert_same_rows(rules, "postgres", TWINS, select)


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_another_parser_reads_the_names_and_texts_for_warehouses(dialect):
    for rule in random_rules(TABLE.drop("order"), 100):
        parsed = sqlglot.parse_one(rule.to_sql(dialect), dialect=dialect)
        names = {".".join(p.name for p in one.parts) for one in parsed.find_all(sqlglot.exp.Column)}
        # The parser leaves the escapes in BigQuery's names.
        assert {name.replace("\\", "") for name in names} == {
            name.replace("\\", "") for name in rule.columns
        }
    for text in filter(str.isprintable, TEXTS):
        sql = Rule(tree.Compare(tree.Term("x"), "=", text)).to_sql(dialect)
        assert sqlglot.parse_one(sql, dialect=dialect).expression.name == text


@pytest.mark.parametrize(
    ("dialect", "expected"),
    [
        ("duckdb", "\"plan type\" = 'it''s' AND Risk > 0.5 AND NOT isnan(Risk)"),
        ("spark", r"`plan type` = 'it\'s' AND `Risk` > 0.5 AND NOT isnan(`Risk`)"),
        ("bigquery", r"`plan type` = 'it\'s' AND `Risk` > 0.5 AND NOT IS_NAN(`Risk`)"),
        ("sqlite", "`plan type` = 'it''s' AND `Risk` > 0.5"),
    ],
)
def test_the_sql_is_plain_and_has_the_spelling_of_the_table(dialect, expected):
    rule = Rule.parse("\"plan type\" = 'it''s' AND NOT risk <= 0.5")
    assert rule.to_sql(dialect, TABLE) == expected


@pytest.mark.parametrize(
    ("text", "dialect", "message"),
    [
        ("Risk > 1", "oracle", "no dialect 'oracle'. Choose duckdb, postgres"),
        ("similarity(user, 'a') > 0.5", "duckdb", "only weakspot can compute it.*mask"),
        ("regexp_matches(user, 'a')", "sqlite", "no equivalent of the function regexp_matches"),
        ("regexp_matches(user, '(?s)a.')", "postgres", "no flags other than"),
        ("hour(zoned) = 1", "sqlite", "time zone America/New_York"),
        ('"order.net.sum" > 1', "snowflake", "field of a struct"),
        ("user = '\0'", "postgres", "NUL"),
    ],
)
def test_what_a_dialect_cannot_say_is_refused(text, dialect, message):
    with pytest.raises(WeakspotError, match=message):
        Rule.parse(text).to_sql(dialect, TABLE)


@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_the_rules_of_a_result_know_their_columns_also_once_saved(tmp_path, engine):
    with_failures(TABLE).write_parquet(path := tmp_path / "rows.parquet")
    features = ["order.net.sum", "user", "day"]
    report = weakspot.audit(path, loss="loss", features=features, depth=2, top=1, engine=engine)
    report.save(tmp_path / "report.json")
    loaded = weakspot.load(tmp_path / "report.json")
    [finding] = loaded.findings
    assert loaded == report
    assert "order.net.sum" in finding.rule.columns
    assert "Risk" not in loaded.run.origin.columns
    assert_same_rows([finding.rule], "duckdb", path, in_duckdb(path))
    assert str(finding.rule) in str(loaded)
    assert "'order.net.sum' is a field of a struct" in " ".join(str(loaded).split())
    assert finding.rule.to_sql("duckdb") in loaded._as("markdown")


@pytest.mark.parametrize(
    ("rule", "remark"),
    [
        ("Risk > 0.2", "'Risk' has NaN"),
        ("hour(zoned) < 12", "time zone America/New_York"),
        ("risk > 0", "DuckDB renames 'risk'"),
        ("other > 0.2", None),
        ("day < DATE '2024-02-01'", None),
    ],
)
@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_a_report_says_when_a_printed_rule_differs_in_duckdb(tmp_path, rule, remark, engine):
    with_failures(TWINS).rename({"RISK": "other"}).write_parquet(path := tmp_path / "rows.parquet")
    text = weakspot.groups(path, loss="loss", rules=[rule], engine=engine)._as("markdown")
    assert remark in text.replace("\\", "") if remark else "Rules as SQL" not in text


@pytest.mark.parametrize(
    ("values", "rule", "is_changed"),
    [
        (("a", "?"), "x IS NULL", True),
        (("a ", "b"), "x = 'a'", True),
        ([f"{size} kg" for size in range(40)], "x > 6", True),
        (("2024-01-01T23:00:00+02:00", "2024-01-02T03:00:00+02:00"), "hour(x) = 23", True),
        (("a", ""), "x IS NULL", False),
        (("1.5", ""), "x > 1", False),
        (("2024-01-01", "2024-02-01"), "month(x) = 1", False),
    ],
)
@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_a_report_says_when_reading_changed_the_values(tmp_path, values, rule, is_changed, engine):
    rows = "".join(f"{values[at % len(values)]},{at % 3}\n" for at in range(60))
    (path := tmp_path / "rows.csv").write_text("x,loss\n" + rows)
    report = weakspot.groups(path, loss="loss", rules=[rule], engine=engine)
    assert ("Values in 'x' were changed" in str(report)) == is_changed
