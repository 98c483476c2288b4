"""On a real Spark, classic and through Spark Connect. No Python can start on its executors."""

import itertools
import re

import narwhals as nw
import pytest

import weakspot
from benchmarks.support.local_spark import local_spark
from tests.engines import cases, large
from tests.engines.cases import CLASSES, FEATURES, assert_same
from tests.engines.large import SAMPLED, TABLE
from tests.rules import dialect_cases
from weakspot.engines.sql_tables import SparkTable
from weakspot.engines.table import Grouping

pytestmark = [
    pytest.mark.heavy,
    pytest.mark.xdist_group("spark"),
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"),
]
QUICK = CLASSES | FEATURES | {"depth": 1, "top": 1}


@pytest.fixture(scope="module")
def sessions():
    with local_spark() as both:
        yield dict(zip(("classic", "connect"), both, strict=True))


@pytest.fixture(params=["classic", "connect"])
def spark(request, sessions):
    return sessions[request.param]


@pytest.fixture
def place(spark, tmp_path):
    numbers = itertools.count()

    def in_spark(table):
        (folder := tmp_path / str(next(numbers))).mkdir()
        for at, part in enumerate(table.iter_slices(7000)):
            part.write_parquet(folder / f"{at}.parquet")
        return spark.read.parquet(str(folder))

    return in_spark


on_connect = pytest.mark.parametrize("spark", ["connect"], indirect=True)
on_classic = pytest.mark.parametrize("spark", ["classic"], indirect=True)


def test_it_agrees_with_memory_on_real_data(place, data):
    table = large.real_table(data)
    large.assert_real_data_agrees(place(table), table)


@on_connect
def test_an_audits_figures_are_of_all_rows(place):
    found = large.assert_audit_is_of_all_rows(place(TABLE), cases.AUDITS["weights and clusters"])
    assert found.run.options["engine"] == "spark"


@pytest.mark.parametrize("own", [None, "9000"])
def test_the_sessions_settings_are_left_as_they_were(spark, own):
    limit, table = "spark.sql.codegen.hugeMethodLimit", SparkTable(spark.range(5), "numbers")
    if own:
        spark.conf.set(limit, own)
    [odd] = table.aggregate(table.frame, [Grouping({"odd": nw.col("c0") % 2})])
    assert sorted(odd.rows()) == [(2, 1), (3, 0)]
    assert spark.conf.get(limit, None) == own
    spark.conf.unset(limit)


@on_connect
def test_the_other_verbs_agree_with_memory(place):
    table = place(TABLE)
    large.assert_groups_agree(table, "rules, flags and filters")
    large.assert_claims_agree(table, "classes")
    large.assert_comparisons_agree(table, "classes")
    large.assert_joins_agree(*map(place, large.joined_parts()))


def test_names_and_values_stay_text(place):
    large.assert_rules_select_the_same_rows(place(large.awkward_table()))


@on_classic
def test_partitions_change_nothing(place):
    table = place(TABLE)
    scattered = table.repartitionByRange(5, "age")
    assert_same(*(weakspot.audit(one, **QUICK, **SAMPLED) for one in (table, scattered)))


@on_connect
def test_mistakes_are_plain_errors(place):
    table = place(TABLE)
    for call, message in (
        (lambda: weakspot.audit(table, **QUICK | {"label": "pad"}), "Did you mean 'paid'"),
        (lambda: weakspot.audit(table.limit(0), **QUICK), "no rows"),
        (
            lambda: weakspot.audit(table, **QUICK, text="region", **SAMPLED),
            "not support the text option",
        ),
        (lambda: weakspot.audit(table.selectExpr("int(raise_error('x')) loss")), "Cannot read"),
    ):
        with pytest.raises(weakspot.WeakspotError, match=message):
            call()


@on_classic
def test_units_durations_decimals_and_vectors_are_read_as_in_memory(spark):
    from pyspark.ml.functions import array_to_vector

    rows = spark.range(0, 900, 1, 3).selectExpr(
        "concat(id % 97, ' kg') AS size",
        "make_dt_interval(0, 0, int(id % 83)) AS wait",
        "cast(id % 3 + if(id < 600, 0, 100000000000000000000BD) AS decimal(38, 0)) AS account",
        "int(id % 97 > 70) AS label",
        "array(double(id % 10 / 10), double(1 - id % 10 / 10)) AS chances",
    )
    rows = rows.withColumn("chances", array_to_vector("chances"))
    options = {"score": "chances", "rules": ["size > 70", "wait < 600"], "by": "account"}
    found = weakspot.groups(rows, search_rows=300, **options)
    whole = weakspot.groups(rows, engine="memory", **options)
    assert [(one.name, one.n, one.inside) for one in found.groups] == [
        (one.name, one.n, one.inside) for one in whole.groups
    ]
    assert any("fetched all their rows in batches" in note for note in found.notes)


@on_classic
@pytest.mark.parametrize("engine", ["spark", "memory"])
def test_limits_apply_before_a_job_runs(spark, engine, monkeypatch):
    monkeypatch.setattr("weakspot.io.limits.MAX_COLUMNS", 3)
    rows = spark.range(5).selectExpr(
        "int(raise_error('ran')) AS loss", "struct(1 a, 2 b, 3 c) AS x"
    )
    with pytest.raises(weakspot.WeakspotError, match="limit is 3"):
        weakspot.audit(rows, engine=engine)


@pytest.fixture
def in_tokyo(spark):
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    yield spark
    spark.conf.set("spark.sql.session.timeZone", "UTC")


@on_classic
def test_rules_select_the_same_rows_in_spark(in_tokyo):
    data = dialect_cases.TABLE
    rows = in_tokyo.createDataFrame(data.to_arrow())

    def select(conditions):
        return in_tokyo.sql(f"SELECT {', '.join(conditions)} FROM t").collect()

    rows.createOrReplaceTempView("t")
    parsed = (
        weakspot.Rule.parse(str(r)) for r in dialect_cases.random_rules(dialect_cases.FLAT, 50)
    )
    rules = [*dialect_cases.random_rules(data, 150), *parsed, *dialect_cases.PATTERN_RULES]
    rules += map(weakspot.Rule.parse, ["\"plan type\" = 'a'", "\"plan type\" = '${env:HOME}'"])
    dialect_cases.assert_same_rows(rules, "spark", data, select)


@on_classic
@pytest.mark.parametrize("search_rows", [100, None])
def test_a_rule_pasted_from_a_report_selects_its_rows(in_tokyo, tmp_path, search_rows):
    dialect_cases.with_failures(dialect_cases.TABLE).write_parquet(path := tmp_path / "t.parquet")
    rows = in_tokyo.read.parquet(str(path))
    rules = {"a": "\"plan type\" = 'a'", "b": '"order.net.sum" > 0.2', "c": "hour(zoned) < 5"}
    rules["d"] = "hour(zoned) BETWEEN 8 AND 10 OR single <= 0.3"
    report = weakspot.groups(rows, loss="loss", rules=rules, search_rows=search_rows)
    pasted = dict(re.findall(r"(?m)^- (\w): `` (.*) ``$", report._as("markdown")))
    assert pasted.keys() == rules.keys()
    counts = rows.selectExpr(*(f"count_if({sql}) AS {name}" for name, sql in pasted.items()))
    assert counts.first().asDict() == {
        one.name: one.n for one in report.groups if one.name in rules
    }
    assert "SQL of Spark" in str(report)


def test_times_are_read_in_the_zone_of_the_session(in_tokyo):
    rows = in_tokyo.range(480).selectExpr("timestamp_seconds(id * 60) AS at", "id % 2 AS loss")
    for most in (100, None):
        report = weakspot.groups(rows, loss="loss", rules='hour("at") = 9', search_rows=most)
        assert report.groups[0].n == rows.where("hour(at) = 9").count() == 60, most
