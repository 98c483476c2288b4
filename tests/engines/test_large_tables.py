"""Tables of over `search_rows` rows, in the engines that need no server."""

import gc
import itertools

import duckdb
import ibis
import numpy as np
import polars as pl
import pytest
from scipy.stats import binom
from sklearn.metrics import roc_auc_score

import weakspot
from benchmarks.datasets.synthetic import (
    PLANTED,
    best_overlap,
    people_table,
    selected,
    standard_table,
)
from benchmarks.support.passes import counted_passes
from tests.engines import cases, large
from tests.engines.cases import CLASSES, FEATURES, assert_same
from tests.engines.large import SAMPLED, TABLE
from weakspot.outcomes.large.table import LargeTable

QUICK = CLASSES | FEATURES | {"depth": 1}
ENGINES = {
    "polars": lambda table: table.lazy(),
    "duckdb": lambda table: duckdb.from_arrow(table.to_arrow()),
    "ibis": lambda table: ibis.memtable(table.to_arrow()),
}


@pytest.fixture(autouse=True)
def _lazy_frames_are_large(monkeypatch):
    monkeypatch.setattr("weakspot.engines.choice.MOST_CELLS_IN_MEMORY", 0)


@pytest.fixture(params=["polars", pytest.param("duckdb", marks=pytest.mark.heavy)])
def place(request):
    return ENGINES[request.param]


@pytest.mark.parametrize(
    "engine", ["polars", "duckdb", pytest.param("ibis", marks=pytest.mark.heavy)]
)
def test_every_engine_agrees_with_memory_on_real_data(engine, data):
    table = large.real_table(data)
    large.assert_real_data_agrees(ENGINES[engine](table), table)


@pytest.mark.heavy
@pytest.mark.parametrize("case", cases.AUDITS)
def test_an_audits_figures_are_of_all_rows(place, case):
    large.assert_audit_is_of_all_rows(place(TABLE), cases.AUDITS[case])


@pytest.mark.heavy
@pytest.mark.parametrize("case", cases.GROUPINGS)
def test_groups_are_the_same_as_in_memory(place, case):
    large.assert_groups_agree(place(TABLE), case)


@pytest.mark.parametrize("case", cases.CLAIMS)
def test_claims_are_judged_as_in_memory(place, case):
    large.assert_claims_agree(place(TABLE), case)


@pytest.mark.heavy
@pytest.mark.parametrize("case", cases.COMPARISONS)
def test_a_comparisons_figures_are_of_all_rows(place, case):
    large.assert_comparisons_agree(place(TABLE), case)


def test_names_and_values_stay_text(place):
    large.assert_rules_select_the_same_rows(place(large.awkward_table()))


def test_tables_are_joined_in_their_engine(place):
    large.assert_joins_agree(*map(place, large.joined_parts()))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda labels: pl.concat([labels, labels.head(3)]), "3 repeated ids"),
        (lambda labels: labels.with_columns(pl.col("key") + 10**6), "No value of 'key'"),
        (lambda labels: labels.with_columns(region=pl.lit("x")), "both have a column 'region'"),
        (lambda labels: labels.rename({"key": "keys"}), "Did you mean 'keys'"),
    ],
)
def test_a_join_that_cannot_be_right_is_refused(place, change, message):
    rows, labels = large.joined_parts()
    with pytest.raises(weakspot.WeakspotError, match=message):
        weakspot.audit(place(rows), join=place(change(labels)), id="key", **CLASSES, **SAMPLED)


def test_a_table_in_memory_has_the_same_cap_and_none_lifts_it():
    sampled = large.assert_audit_is_of_all_rows(TABLE, QUICK)
    assert sampled.run.options["search_rows"] == 3000
    whole = weakspot.audit(ENGINES["duckdb"](TABLE), search_rows=None, **QUICK)
    assert_same(whole, weakspot.audit(TABLE, **QUICK))


def test_the_order_of_the_rows_changes_nothing_and_the_seed_the_sample():
    def audit(table, **options):
        return weakspot.audit(ENGINES["duckdb"](table), **QUICK, **SAMPLED, **options)

    first = audit(TABLE)
    assert_same(audit(TABLE.sample(fraction=1, shuffle=True, seed=1)), first)
    assert audit(TABLE, seed=1).run.fingerprint != first.run.fingerprint


@pytest.mark.heavy
def test_noise_seldom_gives_a_finding_and_the_sample_costs_little_power():
    runs, rule = 40, "x0 >= 0.8 AND c4 = 'a'"

    def audit(seed, *planted):
        table = standard_table(seed, 12_000, *planted).select("x0", "x1", "c4", "c9", "wrong")
        return table, weakspot.audit(table, loss="wrong", depth=2, examples=False, **SAMPLED)

    false = sum(bool(audit(seed)[1].findings) for seed in range(runs))
    assert false <= binom.ppf(0.995, runs, 0.05)
    planted = (audit(seed, [rule], 0.3) for seed in range(10))
    assert sum(best_overlap(report, table, rule) > 0.5 for table, report in planted) >= 8


def test_what_is_detectable_allows_for_the_sample():
    table = standard_table(0, 30_000).select("x0", "x1", "c4", "wrong")
    whole, sampled = (
        weakspot.audit(table, loss="wrong", search_rows=rows).detectable for rows in (None, 2000)
    )
    for ours, theirs in zip(sampled, whole, strict=True):
        assert ours.n == theirs.n
        assert ours.gap > 2 * theirs.gap


def test_rare_errors_are_all_kept_in_the_sample(place):
    rng, rows = np.random.default_rng(0), 200_000
    table = pl.DataFrame({"x": rng.random(rows), "y": rng.random(rows)})
    table = table.with_columns(
        wrong=rng.random(rows) < np.where(table["x"] >= 0.9, 0.003, 0.0002)
    ).cast({"wrong": pl.Int8})
    with counted_passes() as passes:
        report = weakspot.audit(place(table), loss="wrong", search_rows=2000)
    assert table["wrong"].sum() * 2000 / rows < 2
    assert best_overlap(report, table, "x >= 0.9") > 0.7
    assert len(passes) <= 6


def test_a_class_or_a_score_that_the_sample_lacks_is_known(place):
    rare = TABLE.with_columns(TABLE["animal"].clone().scatter([7], "yak"))
    options = {"label": "animal", "prediction": "named", "by": "member", "search_rows": 100}
    assert weakspot.groups(place(rare), **options).n == TABLE.height
    odd = TABLE.with_columns(TABLE["risk"].clone().scatter([7], 12.0))
    with pytest.raises(weakspot.WeakspotError, match="not probabilities"):
        weakspot.audit(place(odd), label="paid", score="risk", search_rows=100)


@pytest.mark.parametrize(("value", "fault"), [(-1.0, "negative"), (None, "missing")])
def test_a_bad_weight_outside_the_sample_is_an_error(place, value, fault):
    table = TABLE.with_columns(TABLE["mass"].clone().scatter([7], value))
    with pytest.raises(weakspot.WeakspotError, match=f"'mass' is {fault} in 1 row"):
        weakspot.audit(place(table), weight="mass", **QUICK, search_rows=100)


def test_ids_that_the_sample_thins_out_still_get_their_warning(place):
    table = people_table(0, [5] * 40_000, varying=True).select("x0", "wrong", patient_id="person")
    report = weakspot.audit(place(table), loss="wrong", depth=1, search_rows=30_000)
    assert report.guarantee == "none"
    assert any("'patient_id' looks like a repeated id" in note for note in report.notes)
    clustered = weakspot.audit(
        place(table), loss="wrong", depth=1, cluster="patient_id", search_rows=30_000
    )
    whole = weakspot.audit(table, loss="wrong", depth=1, cluster="patient_id").overall
    assert clustered.overall.high - clustered.overall.low == pytest.approx(
        whole.high - whole.low, rel=0.1
    )


def test_a_table_of_few_distinct_rows_is_sampled_evenly(place):
    table = standard_table(0, 40_000, ["c4 = 'a' AND c0 = 'b'"], 0.3).select("c0", "c4", "wrong")
    report = weakspot.audit(place(table), loss="wrong", **SAMPLED)
    assert best_overlap(report, table, "c4 = 'a' AND c0 = 'b'") == 1


def test_auc_from_ranges_of_scores_is_nearly_exact_or_says_that_it_is_not(place):
    def auc(table):
        options = {"label": "paid", "score": "risk", "metric": "auc", "by": "member"}
        report = weakspot.groups(place(table), **options, **SAMPLED)
        known = table.drop_nulls("paid")
        error = abs(report.overall.value - roc_auc_score(known["paid"] == "late", known["risk"]))
        return error, any("changes the AUC" in note for note in report.notes)

    error, is_warned = auc(TABLE)
    assert error < 1e-4
    assert not is_warned
    lumped = (pl.col("age") % 2) * 0.9 + 0.05 + pl.col("risk") * 1e-9
    error, is_warned = auc(TABLE.with_columns(risk=lumped))
    assert error > 0.01
    assert is_warned


def test_what_only_weakspot_can_read_is_fetched_in_batches(place, small_batches):
    table = TABLE.select(
        "paid",
        "guess",
        size=pl.format("{} kg", "age"),
        sure=pl.max_horizontal("risk", 1 - pl.col("risk")),
    )
    options = CLASSES | {"score": "sure", "metric": "brier", "rules": "size >= 70"}
    found = weakspot.groups(place(table), **options, **SAMPLED)
    for ours, theirs in zip(found.groups, weakspot.groups(table, **options).groups, strict=True):
        assert (ours.n, ours.inside.value) == (theirs.n, pytest.approx(theirs.inside.value))


def test_scores_in_lists_and_fields_of_structs_stay_in_the_engine(place):
    table = TABLE.select(
        "paid", chances=pl.concat_list("risk", 1 - pl.col("risk")), person=pl.struct("age")
    )
    options = {"label": "paid", "score": "chances", "rules": '"person.age" >= 70'}
    with counted_passes() as passes:
        found = weakspot.groups(place(table), **options, **SAMPLED)
    assert "batches" not in passes
    assert_same(found, weakspot.groups(table, **options), is_sampled=True)


def test_a_table_that_changes_between_passes_is_refused():
    calls = itertools.count()
    growing = pl.col("amount").map_batches(lambda column: column * 2 ** next(calls), pl.Float64)
    table = TABLE.lazy().select("age", loss=growing + 100 * (pl.col("age") > 70))
    with pytest.raises(weakspot.WeakspotError, match="changed while weakspot was reading it"):
        weakspot.audit(table, depth=1, **SAMPLED)


@pytest.mark.parametrize(
    ("verb", "options", "message"),
    [
        ("audit", {"text": "region"}, "not support the text option"),
        ("audit", {"prediction": None, "model": len}, "do not support the model option"),
        ("audit", {"label": TABLE["paid"]}, "arrays in place of column names"),
        ("audit", {"join": TABLE, "id": "age"}, "the table in the join option is somewhere else"),
        ("audit", {"engine": "stream"}, "cannot read the DuckDB relation"),
        ("audit", {"label": "pad"}, "Did you mean 'paid'"),
        ("groups", {"by": "region", "metric": roc_auc_score}, "the metric roc_auc_score"),
        ("compare", {"baseline": "former", "hand_over": True}, "the hand_over option"),
        ("check", {"claims": [{"at_most": 0.3, "shows": "population"}]}, 'the key "shows"'),
        (
            "check",
            {"claims": [{"at_most": 0.3, "subgroup_size": 0.1}], "cluster": "shop"},
            "needs losses of 0 and 1",
        ),
    ],
)
def test_what_needs_all_rows_is_refused_by_name(verb, options, message):
    with pytest.raises(weakspot.WeakspotError, match=message):
        getattr(weakspot, verb)(ENGINES["duckdb"](TABLE), **CLASSES | SAMPLED | options)


def test_a_closed_connection_is_a_plain_error():
    connection = duckdb.connect()
    relation = connection.from_arrow(TABLE.to_arrow())
    connection.close()
    with pytest.raises(weakspot.WeakspotError, match="Check that the connection is open"):
        weakspot.audit(relation, **QUICK)


def test_the_other_verbs_fetch_a_table_that_fits(monkeypatch):
    relation, rule = ENGINES["duckdb"](TABLE), weakspot.Rule.parse("age > 70")
    assert rule.mask(relation).sum() == rule.mask(TABLE).sum()
    monkeypatch.setattr("weakspot.io.remote.MOST_CELLS_IN_MEMORY", 1000)
    with pytest.raises(weakspot.WeakspotError, match="needs all rows in memory"):
        rule.mask(relation)


def test_shift_explains_a_sample_and_measures_all_rows(place):
    tables = TABLE.head(5000), TABLE.tail(7000)
    options = CLASSES | {"features": ["age", "region"], "depth": 1}
    found = weakspot.shift(*map(place, tables), **options, search_rows=1000)
    for side, table in zip((found.reference, found.target), tables, strict=True):
        right = (table["paid"] == table["guess"]).drop_nulls()
        assert (side.rows, side.n, side.labelled) == (table.height, len(right), len(right))
        assert side.overall.value == pytest.approx(1 - right.mean())
    assert found.gap.value == pytest.approx(
        found.target.overall.value - found.reference.overall.value
    )
    assert found.gap.low < 0 < found.gap.high
    assert found.notes[0].startswith("Warning: the explanation is based on a random sample")


def test_shift_of_samples_shows_rules_in_the_sql_of_their_source(monkeypatch):
    monkeypatch.setattr("weakspot.verbs.shift.large.dialect_of", lambda _: "spark")
    tables = TABLE.head(5000).lazy(), TABLE.tail(7000).lazy()
    found = weakspot.shift(*tables, **CLASSES, features="age", depth=1, search_rows=500)
    assert found.run.origin.dialect == "spark"


def test_each_band_of_many_findings_has_the_figures_of_its_own_rows():
    rules = [rule for case in PLANTED.values() for rule in case[0]]
    table = standard_table(0, 60_000, rules, 0.6)
    found = weakspot.audit(table, loss="wrong", search_rows=20_000)
    assert sum(len(one.profiles) for one in found.findings) > 10
    checked = 0
    for finding in found.findings:
        conditions = str(finding.rule).split(" AND ")
        for profile in (one for one in finding.profiles if one.column.startswith("c")):
            others = [one for one in conditions if not one.startswith(profile.column)]
            rows = table.filter(selected(table, " AND ".join(others))) if others else table
            for band in (one for one in profile.bands if len(one.label) == 1):
                own = rows.filter(pl.col(profile.column) == band.label)["wrong"]
                assert (band.n, band.value) == (len(own), pytest.approx(own.mean()))
                checked += 1
    assert checked > 15


def test_the_sample_is_freed_without_waiting_for_the_garbage_collector():
    gc.collect()
    gc.disable()
    try:
        weakspot.audit(standard_table(0, 6000, ["x0 > 0.5"], 0.4), loss="wrong", search_rows=3000)
        assert not [one for one in gc.get_objects() if type(one) is LargeTable]
    finally:
        gc.enable()
