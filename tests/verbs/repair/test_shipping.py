import json
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import polars as pl
import psycopg
import pytest
import sqlglot
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer, log_loss
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import weakspot
from tests.verbs.repair.cases import TABLES, amounts, events, repaired, three_classes
from weakspot import Rule, WeakspotError
from weakspot.verbs.repair.patch import Step

ODD = 'it\'s "odd"; --'


def with_every_kind_of_step(kind, has_shared):
    """Beside rows with missing, unseen and extreme values."""
    result, table = repaired(kind), TABLES[kind](2, 60).drop("y", "noise", strict=False)
    several = kind == "three_classes"
    steps = [Step(rule=None, slope=-0.1)] * has_shared + [
        Step(
            rule=Rule.parse(rule),
            offset=0 if several else offset,
            slope=slope,
            class_offsets={"b": offset} if several else {},
        )
        for rule, offset, slope in [
            ("shop IN ('web', 'it''s \"odd\"; --')", -30.0, 0.0),
            ("x >= 0.5 AND shop = 'east'", 0.00002, 90.0),
            ("x < 0.2 OR x IS NULL", 0.7, -0.4),
        ]
    ]
    edges = {"p": [0.0, 1.0, 1e-300, None, np.nan, 0.5]}
    if several:
        edges = {"a": edges["p"], "b": [1.0, 0.0, 1.0, 0.5, 0.5, 0.5], "c": [0.0] * 6}
    others = pl.DataFrame(
        {"shop": ["web", "east", ODD, None, "new"], "x": [None, 0.9, 0.1, 0.3, np.nan]}
    )
    table = pl.concat([table, others.join(pl.DataFrame(edges), how="cross")], how="diagonal")
    return result.model_copy(update={"patch": tuple(steps)}), table


def in_duckdb(result, table, _):
    rows = table.to_arrow()  # noqa: F841
    return duckdb.sql(f"SELECT {result.to_sql('duckdb')} FROM rows").fetchall()


def in_sqlite(result, table, _):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE t ({', '.join(table.columns)})")
        connection.executemany(
            f"INSERT INTO t VALUES ({', '.join('?' * table.width)})", table.rows()
        )
        rows = connection.execute(f"SELECT {result.to_sql('sqlite')} FROM t").fetchall()
    return [(json.loads(one) if isinstance(one, str) else one,) for (one,) in rows]


def in_postgres(result, table, request):
    columns = ", ".join(
        f"{name} {'text' if name == 'shop' else 'float8'}" for name in table.columns
    )
    with psycopg.connect(request.getfixturevalue("postgres_url")) as connection:
        connection.execute(f"CREATE TEMPORARY TABLE t (place int, {columns})")
        insert = f"INSERT INTO t VALUES (%s{', %s' * table.width})"
        connection.cursor().executemany(insert, table.with_row_index().rows())
        query = f"SELECT {result.to_sql('postgres')} FROM t ORDER BY place"
        return connection.execute(query).fetchall()


@pytest.mark.parametrize("has_shared", [False, True])
@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize(
    "database", [in_duckdb, in_sqlite, pytest.param(in_postgres, marks=pytest.mark.heavy)]
)
def test_the_sql_gives_the_values_of_apply(database, kind, has_shared, request):
    result, table = with_every_kind_of_step(kind, has_shared)
    # These rules have no origin, so their SQL must allow for NaN by itself.
    values = np.array([one for (one,) in database(result, table, request)], np.float64)
    expected = result.apply(table)
    assert np.isnan(expected).any()
    np.testing.assert_allclose(values, expected, rtol=1e-9, atol=1e-14)


@pytest.mark.parametrize("dialect", ["spark", "bigquery", "snowflake"])
@pytest.mark.parametrize("kind", TABLES)
def test_another_parser_reads_the_sql_for_warehouses(kind, dialect):
    result, table = with_every_kind_of_step(kind, True)
    parsed = sqlglot.parse_one(result.to_sql(dialect), dialect=dialect)
    assert {one.name for one in parsed.find_all(sqlglot.exp.Column)} == set(table.columns)


def test_sql_for_one_class_and_another_column():
    table, result = three_classes(1, 50), repaired("three_classes")
    rows = table.rename({"c": ODD}).to_arrow()  # noqa: F841
    sql = result.to_sql(for_class="c", score=[ODD, "a", "b"])
    values = [one for (one,) in duckdb.sql(f"SELECT {sql} FROM rows").fetchall()]
    assert values == pytest.approx(result.apply(table)[:, 0])
    with pytest.raises(WeakspotError, match="the classes are 'c', 'a' and 'b'"):
        result.to_sql(for_class="d")


def test_unseen_levels_and_missing_values_are_left_alone():
    rows = {"shop": ["web", "new", None, "web"], "p": [0.3, 0.3, 0.3, None]}
    raised, *others = repaired("events").apply(rows)
    assert raised > 0.5
    np.testing.assert_array_equal(others, [0.3, 0.3, np.nan])
    assert repaired("events").apply({"shop": [None], "p": [0.3]}).tolist() == [0.3]


@pytest.mark.parametrize(
    ("rows", "given", "message"),
    [
        ({"store": ["web"], "p": [0.3]}, {}, "reads the column 'shop', which is not in"),
        ({"shop": ["web"], "q": [0.3]}, {}, "column 'p', which is not in"),
        ({"shop": ["web"], "p": [30]}, {}, "are not probabilities"),
        ({"shop": ["web"], "p": [0.3]}, {"prediction": "p"}, "in the score option"),
        ({"shop": ["web"]}, {"score": np.array([[0.2, 0.3, 0.5]])}, "needs 1 column"),
    ],
)
def test_rows_that_do_not_fit_are_refused(rows, given, message):
    with pytest.raises(WeakspotError, match=message):
        repaired("events").apply(rows, **given)


@pytest.mark.parametrize("kind", TABLES)
def test_a_saved_patch_gives_the_same_values(kind, tmp_path):
    result, table = repaired(kind), TABLES[kind](1, 100)
    result.save(tmp_path / "patch.json")
    loaded = weakspot.load(tmp_path / "patch.json")
    assert loaded == result
    assert np.array_equal(loaded.apply(table), result.apply(table))
    assert loaded.to_sql("postgres") == result.to_sql("postgres")
    assert "shop" in loaded._as("html")


def model_of_x(kind, table):
    columns = make_column_transformer(("passthrough", ["x"]))
    return make_pipeline(columns, kind()).fit(table[["x"]], table["y"])


def test_a_wrapped_classifier_works_in_scikit_learn():
    table, fresh = (
        events(seed)
        .drop("p")
        .with_columns(y=pl.col("y").replace_strict([True, False], ["late", "punctual"]))
        .to_pandas()
        for seed in (0, 1)
    )
    model = model_of_x(LogisticRegression, table)
    result = weakspot.repair(table, label="y", model=model, positive="late", threshold=None)
    patched, inputs = result.wrap(model), fresh.drop(columns="y")
    chances = patched.predict_proba(inputs)
    assert is_classifier(patched)
    assert np.array_equal(chances, result.apply(inputs))
    assert np.array_equal(patched.predict(inputs), patched.classes_[chances.argmax(axis=1)])
    assert log_loss(fresh["y"], chances) < log_loss(fresh["y"], model.predict_proba(inputs)) - 0.02
    pipeline = clone(make_pipeline("passthrough", patched)).fit(inputs[:5], fresh["y"][:5])
    assert get_scorer("neg_log_loss")(pipeline, inputs, fresh["y"]) == -log_loss(
        fresh["y"], chances
    )
    assert cross_val_score(patched, inputs, fresh["y"], scoring="roc_auc").min() > 0.55
    with pytest.raises(WeakspotError, match="Name those columns in the score option"):
        result.to_sql()
    with pytest.raises(WeakspotError, match="has the classes 'a', 'b' and 'c'"):
        result.wrap(model_of_x(LogisticRegression, three_classes().to_pandas())).predict(inputs)


def test_a_function_and_a_regressor_can_be_wrapped():
    table = events(1, 200)
    patched = repaired("events").wrap(lambda rows: rows["p"])
    assert np.array_equal(patched.predict_proba(table)[:, 1], repaired("events").apply(table))
    flagged = patched.predict(table) == patched.classes_[1]
    assert np.array_equal(flagged, repaired("events").apply(table) >= 0.4)
    assert patched.score(table, table["y"]) == (flagged == table["y"].to_numpy()).mean()

    table = amounts(1, 200).to_pandas()
    model = LinearRegression().fit(table[["p"]], table["p"])
    patched = repaired("amounts").wrap(model)
    assert is_regressor(patched)
    assert patched.predict(table) == pytest.approx(repaired("amounts").apply(table))
    with pytest.raises(WeakspotError, match="reads the column 'shop'"):
        patched.predict(table[["p"]].to_numpy())


def test_a_wrapped_model_keeps_its_own_order_of_classes():
    table = three_classes().to_pandas()
    model = model_of_x(LogisticRegression, table)
    own = model.predict_proba(table)
    expected = repaired("three_classes").apply(table, score=own[:, [2, 0, 1]])
    assert np.array_equal(
        repaired("three_classes").wrap(model).predict_proba(table), expected[:, [1, 2, 0]]
    )


def test_the_commands_save_a_patch_and_apply_it_to_a_new_file(cli, tmp_path):
    codes = {"web": "7", "north": "8", "south": "9", "east": "A1"}
    events().with_columns(pl.col("shop").replace(codes)).write_csv("old.csv")
    run = cli(
        "repair",
        "old.csv",
        "--label",
        "y",
        "--score",
        "p",
        "--out",
        "patch.json",
        "--save-sql",
        "patch.sql",
        "--dialect",
        "sqlite",
    )
    assert run.stdout.startswith("A patch with 1 step reduces")
    assert "`shop` = '7'" in (tmp_path / "patch.sql").read_text()

    # In this file the codes look like numbers.
    (tmp_path / "new.csv").write_text("id;shop;risk\n001;7;0,30\n002;8;0,30\n003;7;\n")
    run = cli("apply", "patch.json", "new.csv", "--score", "risk", "--with-rules")
    header, first, second, third = (line.split(";") for line in run.stdout.splitlines())
    assert header == ["id", "shop", "risk", "risk_patched", "step_1"]
    assert first[:3] == ["001", "7", "0,30"]
    assert float(first[3].replace(",", ".")) > 0.5
    assert (second[3:], third[3:]) == (["0,3", "false"], ["", "true"])
    assert "output is missing in 1 row" in run.stderr

    assert cli("apply", "patch.json", "old.csv", "--out", "new.parquet").exit_code == 0
    expected = weakspot.load("patch.json").apply("old.csv")
    assert np.array_equal(pl.read_parquet("new.parquet")["p_patched"], expected)
    before = (tmp_path / "old.csv").read_bytes()
    assert cli("apply", "patch.json", "old.csv", "--out", "old.csv").exit_code == 2
    assert (tmp_path / "old.csv").read_bytes() == before
    cli("audit", "old.csv", "--label", "y", "--score", "p", "--out", "audit.json")
    assert "has no patch" in cli("apply", "audit.json", "old.csv").stderr


@pytest.mark.heavy
def test_the_demo_points_to_repair_and_saves_its_rows(cli, tmp_path):
    run = cli("demo", "--data", "sample")
    assert "weakspot repair sample/income.csv" in " ".join(run.stdout.split())
    parts = [pl.read_csv(f"sample/{name}.csv") for name in ("income", "income_fresh")]
    assert sum(one.height for one in parts) == 16_281
    (tmp_path / "sample" / "income.csv").write_text("mine")
    assert "is already there" in cli("demo", "--data", "sample").stderr
    assert (tmp_path / "sample" / "income.csv").read_text() == "mine"
