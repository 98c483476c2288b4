import json
from datetime import date

import numpy as np
import polars as pl
import pytest
from fairlearn.metrics import MetricFrame, false_negative_rate, false_positive_rate
from sklearn import metrics

import weakspot
from weakspot import WeakspotError, groups

ROLES = {"label": "y", "prediction": "p"}


def patients(seed=0, rows=900):
    random = np.random.default_rng(seed)
    site = random.choice(["north", "south", "west"], rows)
    label = random.integers(2, size=rows)
    wrong = random.random(rows) < np.where(site == "south", 0.4, 0.1)
    return pl.DataFrame(
        {
            "site": site,
            "sex": random.choice(["f", "m"], rows),
            "age": random.integers(18, 90, rows),
            "smoker": random.random(rows) < 0.3,
            "y": label,
            "p": label ^ wrong,
        }
    )


def values(report):
    return {one.name: one.inside and one.inside.value for one in report.groups}


@pytest.mark.parametrize(
    ("metric", "peer"),
    [
        ("accuracy", metrics.accuracy_score),
        ("false_positive_rate", false_positive_rate),
        ("false_negative_rate", false_negative_rate),
        ("precision", metrics.precision_score),
        ("f1", metrics.f1_score),
        ("macro_f1", lambda y, p: metrics.f1_score(y, p, average="macro")),
        (lambda y, p: p.mean(), lambda y, p: np.mean(p)),
    ],
)
def test_intersections_agree_with_fairlearn(metric, peer):
    table = patients()
    report = groups(table, by=["site", "sex"], metric=metric, **ROLES)
    frame = table.to_pandas()
    expected = MetricFrame(
        metrics=peer, y_true=frame.y, y_pred=frame.p, sensitive_features=frame[["site", "sex"]]
    )
    found = {(one.key["site"], one.key["sex"]): one.inside.value for one in report.groups}
    assert found == pytest.approx(expected.by_group.to_dict())
    assert report.overall.value == pytest.approx(expected.overall)


def test_the_worst_group_has_a_wider_interval_and_the_summaries_are_unweighted():
    report = groups(patients(), by="site", metric="accuracy", **ROLES)
    first, scores = report.groups[0], list(values(report).values())
    assert report.worst.key == first.key == {"site": "south"}
    assert report.worst.inside.low < first.inside.low < first.inside.high < report.worst.inside.high
    assert report.worst.inside.high < report.groups[1].inside.low
    assert report.mean == pytest.approx(np.mean(scores))
    assert report.tail == report.percentile(10) == pytest.approx(np.percentile(scores, 10))
    errors = groups(patients(), by="site", **ROLES)
    assert errors.worst.name == "site = south"
    assert errors.tail == pytest.approx(1 - report.tail)
    assert errors.worst_case.high == pytest.approx(1 - report.worst_case.low)


def test_no_errors_in_five_rows_is_not_certainty():
    report = groups({"g": ["a"] * 5, "wrong": [0] * 5}, by="g", loss="wrong")
    assert vars(report.groups[0].inside) == pytest.approx(
        {"value": 0, "low": 0, "high": 1 - 0.025**0.2}
    )
    assert any("only 5 rows" in note for note in report.notes)


def test_flags_and_rules_overlap_and_are_divided_by_columns():
    table = patients().with_columns(share=pl.col("age") / 100, said=pl.lit("No"))
    rules = {"older": "age >= 60", "nobody": "age > 200"}
    report = groups(table, flags=["smoker", "share", "said"], rules=rules, by="y", **ROLES)
    sizes = {one.name: one.n for one in report.groups}
    for name, rows in (("smoker", "smoker"), ("share", "age >= 50"), ("older", "age >= 60")):
        assert sizes[f"{name}, y = 1"] == table.filter(pl.sql_expr(rows), y=1).height
    empty = [one for one in report.groups if not one.ranked]
    assert [(one.name, one.n, one.inside) for one in empty] == [
        ("said", 0, None),
        ("nobody", 0, None),
    ]
    assert report.worst.inside.value < 0.5


def test_exclude_and_min_size_keep_a_group_listed_but_unranked():
    table = patients()
    report = groups(table, by="site", exclude="site = 'south'", **ROLES)
    assert report.worst.name != "site = south" == report.groups[-1].name
    assert report.percentile(100) < 0.2 < report.groups[-1].inside.value
    nothing = groups(table, by="site", min_size=5000, **ROLES)
    assert nothing.worst is nothing.mean is nothing.percentile(50) is None
    assert "no worst group" in str(nothing)


def test_an_undefined_group_has_a_reason_and_no_number():
    table = {"g": list("aabb"), "y": [0, 0, 0, 1], "p": [0, 1, 0, 0]}
    report = groups(table, by="g", metric="recall", **ROLES)
    assert values(report) == {"g = b": 0, "g = a": None}
    assert "label is positive" in report.groups[1].reason
    assert report.to_frame()["inside"].to_list() == [0, None]


def test_splits_are_compared_with_their_in_distribution_twin():
    errors = {"train": 0, "id_val": 5, "id_test": 10, "val": 20, "test": 40}
    table = pl.concat(
        pl.DataFrame({"part": name, "wrong": np.arange(100) < count, "g": np.arange(100) // 50})
        for name, count in errors.items()
    )
    report = groups(table, by="g", split="part", loss="wrong")
    splits = {one.name: one for one in report.splits}
    assert (splits["val"].against, splits["test"].against) == ("id_val", "id_test")
    assert 0 < splits["test"].gap.low < splits["test"].gap.value == pytest.approx(0.3)
    assert splits["val"].worst.inside.value == report.percentile(100, split="val") == 0.4
    chosen = groups(table, split="part", in_distribution="val", quality="wrong")
    assert {one.name: one for one in chosen.splits}["test"].gap.value == pytest.approx(-0.2)


def test_each_replicate_has_its_own_worst_group_and_adds_no_rows():
    def run(seed, first, second):
        wrong = np.append(np.arange(100) < first, np.arange(100) < second)
        return pl.DataFrame({"seed": seed, "g": np.repeat(["a", "b"], 100), "wrong": wrong})

    table = pl.concat([run(0, 10, 30), run(1, 40, 10)])
    report = groups(table, by="g", replicate="seed", loss="wrong")
    assert [one.worst_group for one in report.replicates.each] == ["g = b", "g = a"]
    assert vars(report.replicates.worst) == pytest.approx({"mean": 0.35, "sd": 0.1 / 2**0.5})
    assert (report.n, report.worst.n, report.worst.inside.value) == (200, 100, 0.25)
    twice = groups(
        pl.concat([run(0, 10, 30), run(1, 10, 30)]), by="g", replicate="seed", loss="wrong"
    )
    assert twice.overall == groups(run(0, 10, 30), by="g", loss="wrong").overall


def test_copies_of_a_row_in_one_cluster_do_not_narrow_the_interval():
    table = patients(rows=300).with_row_index("patient")
    once = groups(table, by="site", **ROLES).groups[0].inside
    copied = groups(pl.concat([table] * 9), by="site", cluster="patient", **ROLES)
    assert copied.guarantee == "clustered"
    assert vars(copied.groups[0].inside) == pytest.approx(vars(once), abs=0.01)


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1", "absolute_error"])
def test_row_order_changes_nothing(metric):
    first, second = (
        groups(table, by=["site", "smoker"], metric=metric, **ROLES)
        for table in (patients(), patients().reverse())
    )
    assert first == second


def test_odd_keys_survive_every_form(tmp_path):
    table = {
        "n": ["<script>", "[b]|*x*", None, "<script>"],
        "day": [date(2024, 1, 2), None, date(2024, 1, 3), date(2024, 1, 2)],
        "size": [1.5, np.inf, np.nan, 1.5],
        "wrong": [1, 0, 0, 1],
    }
    report = groups(table, by=["n", "day", "size"], rules="wrong >= 0", loss="wrong")
    assert report.worst.key == {
        "wrong >= 0": True,
        "n": "<script>",
        "day": "2024-01-02",
        "size": 1.5,
    }
    report.save(tmp_path / "r.json")
    assert weakspot.load(tmp_path / "r.json") == report
    assert "<script>" not in report._as("html") + report._as("markdown")
    assert "[b]|*x*" in str(report)
    assert report.to_frame()["n_key"].null_count() == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say what the groups are"),
        ({"by": "sight"}, "Did you mean 'site'"),
        ({"flags": "age"}, "A flag is true or false"),
        ({"rules": [3]}, "Pass a rule"),
        ({"rules": "height > 2"}, "height"),
        ({"by": "site", "split": "site"}, "Name it once"),
        ({"by": "site", "where": "age < 0"}, "selects no row"),
        ({"by": "site", "percentile": 110}, "from 0 to 100"),
        ({"by": "site", "in_distribution": "a"}, "Name their column"),
        ({"split": "site", "in_distribution": "nort"}, "Did you mean 'north'"),
        ({"by": "site", "higher_is_better": True}, "the opposite is true of error.rate"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(WeakspotError, match=message):
        groups(patients(rows=30), **options, **ROLES)


def test_the_command_gives_what_python_gives(cli, tmp_path):
    patients().write_csv(tmp_path / "t.csv")
    words = ["groups", "t.csv", "--label", "y", "--prediction", "p", "--by", "site"]
    rules = ["--rules", "older: age >= 60", "--rules", "sex <> 'a:b'"]
    result = cli(*words, *rules, "--format", "json", "--out", "r.html", "--out", "r.json")
    named = {"older": "age >= 60", "sex <> 'a:b'": "sex <> 'a:b'"}
    expected = groups(tmp_path / "t.csv", by="site", rules=named, **ROLES)
    assert json.loads(result.stdout) == expected.to_dict()
    assert 'class="intervals"' in (tmp_path / "r.html").read_text()
    assert cli("report", "r.json").stdout == f"{expected}\n"
    (tmp_path / "my_metrics.py").write_text("def flagged(y, p):\n    return p.mean()\n")
    own = cli(*words, "--metric", "my_metrics:flagged", "--lower-is-better").stdout
    assert f"rows, the flagged is {patients()['p'].mean():.3f}" in " ".join(own.split())
    assert cli(*words, "--by", "nothing").exit_code == 2


@pytest.mark.parametrize(
    ("metric", "expected"),
    [("false_positive_rate", (32.35, 44.85, 23.45)), ("false_negative_rate", (37.4, 27.99, 47.72))],
)
def test_compas_as_propublica_printed_it(data, metric, expected):
    roles = {"label": "two_year_recid", "score": "decile_score", "threshold": 5}
    report = groups(data / "compas" / "compas.csv", by="race", metric=metric, **roles)
    by_race = values(report)
    found = report.overall.value, by_race["race = African-American"], by_race["race = Caucasian"]
    assert tuple(round(100 * value, 2) for value in found) == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("BERT_davidson2017_weighted", 63.17),
        ("BERT_founta2018_weighted", 60.19),
        ("perspective", 76.64),
        ("siftninja", 33.23),
    ],
)
def test_hatecheck(data, model, expected):
    report = groups(
        data / "hatecheck" / "test_suite_cases.csv.gz",
        join=data / "hatecheck" / "predictions.csv.gz",
        id="case_id",
        label="label_gold",
        prediction=f"pred_{model}",
        by="target_ident",
        cluster="templ_id",
        metric="accuracy",
    )
    assert round(100 * report.overall.value, 2) == expected
    assert len(report.groups) == 8


def opening_of(**errors_and_rows):
    table = pl.concat(
        pl.DataFrame({"g": name, "wrong": np.arange(rows) < errors})
        for name, (errors, rows) in errors_and_rows.items()
    )
    return " ".join(str(groups(table, by="g", loss="wrong")).split("By group")[0].split())


def test_the_opening_calls_a_tie_a_tie_and_says_how_bad_a_small_group_could_be():
    clear = opening_of(a=(400, 1000), b=(100, 1000))
    assert clear.startswith("The group with the worst mean loss is g = a")
    assert "tied" not in clear
    assert "In another group" not in clear
    assert "wider than in the table, because the group was picked as the worst of 2." in clear
    assert opening_of(a=(105, 1000), b=(100, 1000)).startswith("No group clearly has the worst")
    small = opening_of(a=(400, 1000), b=(100, 1000), c=(0, 3))
    assert "It cannot be told apart from g = c (only 3 rows)." in small
    tiny = opening_of(a=(400, 1000), b=(100, 1000), c=(0, 3), d=(0, 2), e=(0, 4))
    assert "It cannot be told apart from 3 groups with fewer than 30 rows." in tiny
    assert "tied with" not in small
    close = opening_of(a=(400, 1000), b=(100, 1000), c=(390, 1000), **{"d, e": (380, 1000)})
    assert "It is worse than g = b. It cannot be told apart from g = c or “g = d, e”." in close
    assert f"the mean loss could be as high as {1 - 0.025 ** (1 / 3):.1%}" in small
