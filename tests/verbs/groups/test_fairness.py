import json
import re

import numpy as np
import polars as pl
import pytest

import weakspot
from benchmarks.support.runner import chance_limit
from benchmarks.verbs import fairness as study
from weakspot import WeakspotError

pytestmark = pytest.mark.usefixtures("streams_are_large")
ROLES = {"label": "y", "score": "s"}
COMPAS = {"label": "two_year_recid", "score": "decile_score", "threshold": 5}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    people = study.people(rng, 3000, unfair=0.8, weighted=True)
    return people.with_columns(age=rng.integers(18, 90, len(people)))


def cell(report, group, metric):
    groups = (one for attribute in report.fairness.attributes for one in attribute.groups)
    return next(one for one in groups if one.name == group).by_metric[metric]


def warnings(report):
    return " ".join(note for note in report.notes if note.startswith("Warning"))


@pytest.mark.parametrize("weight", [None, "w"])
def test_values_and_ratios_equal_fairlearns(table, weight):
    from fairlearn import metrics
    from sklearn.metrics import precision_score

    functions = {
        "selection_rate": metrics.selection_rate,
        "recall": metrics.true_positive_rate,
        "false_positive_rate": metrics.false_positive_rate,
        "precision": precision_score,
    }
    given = {"y_true": table["y"].to_numpy() * 1, "y_pred": (table["s"] >= 0.5).to_numpy() * 1}
    weights = {"sample_weight": table[weight].to_numpy() if weight else None}
    report = weakspot.groups(table, **ROLES, each=["race", "sex"], weight=weight)
    for column, reference in study.REFERENCES.items():
        theirs = metrics.MetricFrame(
            metrics=functions,
            **given,
            sensitive_features=table[column].to_numpy(),
            sample_params=dict.fromkeys(functions, weights),
        ).by_group
        for (value, metric), expected in theirs.stack().items():
            ours = cell(report, f"{column} = {value}", metric)
            assert ours.inside.value == pytest.approx(expected, abs=1e-6)
            if value != reference:
                ratio = expected / theirs[metric][reference]
                assert ours.ratio.value == pytest.approx(ratio, abs=1e-5)
    claim = {"metric": "selection_rate", "by": "race", "ratio_at_least": 0.8}
    [checked] = weakspot.check(table, **ROLES, weight=weight, claims=[claim]).claims
    parity = metrics.demographic_parity_ratio(
        *given.values(), sensitive_features=table["race"].to_numpy(), **weights
    )
    assert checked.ratio.value == pytest.approx(parity, abs=1e-5)


def test_compas_gives_propublicas_rates(data):
    metrics = ["false_positive_rate", "false_negative_rate"]
    report = weakspot.groups(
        data / "compas/compas.csv",
        **COMPAS,
        each="race",
        metric=metrics,
        reference_group={"race": "Caucasian"},
    )
    found = [report.by_metric[metric].overall.value for metric in metrics]
    for race in ("African-American", "Caucasian"):
        found += [cell(report, f"race = {race}", metric).inside.value for metric in metrics]
    assert np.round(100 * np.array(found), 2).tolist() == [32.35, 37.4, 44.85, 27.99, 23.45, 47.72]
    assert [cell(report, "race = African-American", m).verdict for m in metrics] == [
        "higher",
        "lower",
    ]
    assert cell(report, "race = Native American", metrics[0]).verdict == "too_small"
    text = " ".join(str(report).split())
    assert all(
        words in text for words in ("can conflict", "not a legal verdict", "too small to judge")
    )


def figures(groups):
    """All that does not depend on which other groups there are."""
    return {one.name: one.model_dump(exclude={"better_than_worst"}) for one in groups}


def test_each_metric_and_attribute_is_as_in_a_run_of_its_own(table, tmp_path):
    report = weakspot.groups(table, **ROLES, each=["race", "sex"], metric=["recall", "auc"])
    assert (report.metric, report.groups) == ("recall", report.by_metric["recall"].groups)
    for metric, own in report.by_metric.items():
        alone = (weakspot.groups(table, **ROLES, by=by, metric=metric) for by in ("race", "sex"))
        assert figures(g for one in alone for g in one.groups) == figures(own.groups)
    assert report.to_frame()["metric"].to_list() == ["recall"] * 6 + ["auc"] * 6
    report.save(tmp_path / "r.json")
    assert weakspot.load(tmp_path / "r.json") == report
    assert "AUC" in str(report.by_metric["auc"])


def test_an_audit_gives_the_same_comparison(table):
    shared = ROLES | {"weight": "w", "reference_group": {"race": "c"}}
    report = weakspot.audit(table, **shared, protected=["race", "age"], features="sex")
    assert report.fairness == weakspot.groups(table, **shared, each=["race", "age"]).fairness
    assert "Where race = b" in str(report)


def test_a_positive_gap_is_worse(table):
    report = weakspot.groups(table, **ROLES, each="race")
    recall, alarms = (cell(report, "race = b", m) for m in ("recall", "false_positive_rate"))
    assert recall.verdict == alarms.verdict == "higher"
    assert recall.gap.high < 0 < alarms.gap.low
    assert min(recall.ratio.low, alarms.ratio.low) > 1


def test_observed_over_expected_is_the_ratio_of_sums(table):
    metric = "observed_over_expected"
    own = table.filter(race="b")
    report = weakspot.groups(table, **ROLES, by="race", metric=metric, min_size=100)
    assert report.worst.name == "race = b"
    assert report.worst.inside.value == pytest.approx(own["y"].sum() / own["s"].sum())
    ranked = table.with_columns(s=(pl.col("s") * 5).ceil())
    own = ranked.with_columns(rate=pl.col("y").mean().over("s")).filter(race="b")
    report = weakspot.groups(ranked, **ROLES, threshold=3, each="race")
    assert cell(report, "race = b", metric).inside.value == pytest.approx(
        own["y"].sum() / own["rate"].sum()
    )
    assert any("not a probability" in note for note in report.notes)


def test_a_group_without_positives_is_undefined_and_a_small_one_is_not_judged():
    rows = {"g": ["big"] * 400 + ["none"] * 100 + ["tiny"] * 4}
    rows |= {"y": [1, 0] * 200 + [0] * 100 + [1] * 4, "p": [1, 1, 0, 0] * 126}
    report = weakspot.groups(pl.DataFrame(rows), label="y", prediction="p", each="g")
    assert (cell(report, "g = none", "recall").inside, report.fairness.comparisons) == (None, 10)
    verdicts = [cell(report, f"g = {g}", "recall").verdict for g in ("big", "none", "tiny")]
    assert verdicts == ["reference", "undefined", "too_small"]


def test_no_verdict_and_no_reference_rests_on_rows_that_are_left_out():
    rows = {"g": ["a"] * 1000 + ["b"] * 900, "y": [1, 0] * 950}
    rows["p"] = [1, 0, 1, 0, 0, 0, 0, 0, 1, 0] * 100 + [1, 0, 1, 0, None, 0, None, 0, 1, 0] * 90
    options = {"label": "y", "prediction": "p", "each": "g", "metric": "recall"}
    reports = [weakspot.groups(pl.DataFrame(rows), **options, unanswered=u) for u in ("skip", None)]
    assert [cell(one, "g = b", "recall").verdict for one in reports] == ["higher", "unclear"]
    assert "'g = b' is reported as unclear, because it depends on whether unanswered" in warnings(
        reports[1]
    )
    report = weakspot.groups(pl.DataFrame(rows), **options, weight=[0] * 1000 + [1] * 900)
    assert report.fairness.attributes[0].reference == "g = b"


def test_many_numbers_are_cut_into_ranges_and_rules_still_read_them(table):
    report = weakspot.groups(table, **ROLES, each="age", metric="recall", rules="age >= 80")
    for group in report.fairness.attributes[0].groups:
        low, high = map(int, group.name.removeprefix("age = ").split(" to "))
        assert 650 < group.n == table["age"].is_between(low, high).sum() < 850
    assert len(report.groups) == 5


def test_by_divides_each_attribute_and_the_reference_can_be_named(table):
    report = weakspot.groups(
        table, **ROLES, each="race", by="sex", metric="recall", reference_group=["b", "sex = f"]
    )
    [attribute] = report.fairness.attributes
    assert (attribute.reference, len(attribute.groups)) == ("race = b, sex = f", 8)


def test_the_command_takes_lists_and_streams_the_same_gaps(table, cli):
    table.write_parquet("t.parquet")
    words = [
        "groups",
        "t.parquet",
        "--label",
        "y",
        "--score",
        "s",
        "--each",
        "race",
        "--each",
        "age",
        "--format",
        "json",
    ]
    words += ["--metric", "recall", "--metric", "precision", "--reference-group", "race=b"]
    whole, streamed = (
        json.loads(cli(*words, "--engine", engine).stdout)["fairness"]
        for engine in ("memory", "stream")
    )
    assert whole["attributes"][0]["reference"] == "race = b"
    for ours, theirs in zip(whole["attributes"], streamed["attributes"], strict=True):
        assert [g["by_metric"] for g in ours["groups"]] == [
            g["by_metric"] for g in theirs["groups"]
        ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"each": "rase"}, "The each option names the column 'rase'.*'race'"),
        ({"each": "race", "by": "race"}, "both the by option and the each option"),
        ({"each": "race", "reference_group": {"race": "z"}}, "not a group.*race="),
        ({"rules": "age > 30", "reference_group": "a"}, "needs a column whose groups"),
        ({"by": "race", "metric": []}, "one or more"),
        ({"by": "race", "metric": ["recall", "recal"]}, "no metric 'recal'"),
    ],
)
def test_mistakes_are_named(table, options, message):
    with pytest.raises(WeakspotError, match=message):
        weakspot.groups(table, **ROLES, **options)


def test_models_with_unequal_items_are_warned_of():
    items = pl.DataFrame({"question_id": range(200), "right": [1, 1, 1, 0] * 50})
    both = pl.concat(items.with_columns(model=pl.lit(name)) for name in "ab")
    assert "unequal" not in warnings(weakspot.groups(both, quality="right", by="model"))
    easier = both.filter((pl.col("model") == "a") | (pl.col("right") == 1))
    text = warnings(weakspot.groups(easier, quality="right", by="model"))
    assert all(
        words in text for words in ("unequal sets of items", "'b' lacks 50", "weakspot rank")
    )
    cars = easier.with_columns(question_id=pl.int_range(pl.len()))
    assert "unequal" not in warnings(weakspot.groups(cars, quality="right", by="model"))


@pytest.mark.heavy
def test_intervals_hold_at_once_and_show_a_planted_difference():
    found = study.counts(range(12), unfair=0.8)
    assert max(found["missed"], found["false"]) <= chance_limit(12)
    assert found["planted"] >= 10


@pytest.mark.heavy
@pytest.mark.parametrize(
    "setting", [{"weighted": True}, {"clusters": "within groups"}, {"clusters": "across groups"}]
)
def test_they_do_with_weights_and_clusters(setting):
    found = study.counts(range(12), rows=12_000, unfair=1.2, **setting)
    assert found["missed"] <= chance_limit(12)
    assert found["planted"] >= 9


def test_an_audit_says_at_the_top_that_the_reference_group_is_worse_off(data):
    options = {"protected": ["race", "sex"], "features": "age", "find": "errors"}
    text = " ".join(str(weakspot.audit(data / "compas/compas.csv", **COMPAS, **options)).split())
    assert (
        "Wrongly flagged most often: race = African-American (44.8% of its negative cases, against "
        "23.5% for Caucasian). Missed most often: race = Other (67.7% of its positive cases, "
        "against 28.0% for African-American)."
    ) in text


def with_errors(**groups):
    """Each group is given as its positives, as many negatives, its false alarms and its misses."""
    rows = [
        row
        for name, (n, alarms, misses) in groups.items()
        for at in range(n)
        for row in ((name, 0, int(at < alarms)), (name, 1, int(at >= misses)))
    ]
    table = pl.DataFrame(rows, ["g", "y", "p"], orient="row")
    return weakspot.groups(table, label="y", prediction="p", each="g")


def test_the_warning_colour_goes_to_whoever_is_worse_off(tmp_path):
    with_errors(a=(1000, 400, 100), b=(500, 100, 150)).save(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    amber = re.findall(r'class="badge warning">([^<]*)', page)
    assert amber == ["40.0%", "69.2%", "↓ 70.0%"]
    assert "worse than b" in page


def test_most_often_is_not_said_where_a_small_group_has_a_higher_rate():
    text = " ".join(str(with_errors(a=(1000, 400, 100), b=(500, 100, 50), c=(4, 3, 0))).split())
    assert (
        "Wrongly flagged more often: g = a (40.0% of its negative cases, against 20.0% for b). "
        "No difference by g was shown in missed cases."
    ) in text


def test_the_summary_falls_back_on_another_measure_and_names_every_attribute():
    rows = {"g": ["a"] * 400 + ["b"] * 200, "h": [0, 0, 0, 0, 1, 1, 1, 1] * 75}
    rows["loss"] = [1, 0] * 200 + [1, 0, 0, 0] * 50
    text = " ".join(str(weakspot.groups(rows, loss="loss", each=["g", "h"])).split())
    assert text.startswith("The model behaves differently by g ")
    assert "does worse where g = a than where g = b" in text
    assert "No difference by h was shown, but one could have been missed." in text
