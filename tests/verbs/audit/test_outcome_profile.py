import numpy as np
import polars as pl
import pytest
from scipy.stats import beta

import weakspot
from benchmarks.audit import outcome_profiles as study
from benchmarks.audit.outcome_profiles import ROLES, classifier, regression
from benchmarks.support.runner import chance_limit
from tests.engines.cases import assert_close, flat

pytestmark = pytest.mark.usefixtures("streams_are_large")
JUDGE = classifier(0, rates=(0.05, 0.95)).with_columns(length=np.arange(600) * 7 % 50)


def prose(text):
    return " ".join(str(text).split())


def test_a_judge_that_fails_one_class_gets_that_as_its_headline(tmp_path):
    report = weakspot.audit(JUDGE, **ROLES)
    assert not report.findings
    [worse] = report.outcome_profile.worse
    own = JUDGE.filter(truth="class 1")
    errors = (own["answer"] != "class 1").sum()
    assert (worse.label, worse.n) == ("class 1", own.height)
    assert worse.inside.value == pytest.approx(errors / own.height)
    assert worse.inside.low == pytest.approx(beta.ppf(0.05 / 4, errors, own.height - errors + 1))
    for suffix in ("json", "md", "card.md", "html"):
        report.save(tmp_path / f"r.{suffix}")
    texts = [(tmp_path / name).read_text("utf-8") for name in ("r.md", "r.card.md", "r.html")]
    for text in (report, weakspot.load(tmp_path / "r.json"), *texts):
        assert "Errors concentrate where the true class is “class 1”" in prose(text)
        assert "No weak spot" not in prose(text)


def test_a_label_beside_a_given_loss_is_profiled_too():
    table = JUDGE.select("truth", "length", agrees=pl.col("truth") == pl.col("answer"))
    [worse] = weakspot.audit(table, label="truth", quality="agrees").outcome_profile.worse
    assert worse.label == "class 1"
    assert worse.inside.value < 0.1 < 0.8 < worse.gap.value


def test_the_class_is_named_beside_findings_too():
    table = JUDGE.with_columns(
        answer=pl.when(pl.col("length") < 10).then(pl.lit("class 2")).otherwise("answer")
    )
    report = weakspot.audit(table, **ROLES)
    assert report.findings
    assert "Where the true class is “class 1”" in prose(report)


@pytest.mark.parametrize("metric", ["precision", "recall"])
def test_a_metric_that_leaves_no_classes_to_compare_has_no_profile(metric):
    report = weakspot.audit(JUDGE, **ROLES, metric=metric, positive="class 1")
    assert report.outcome_profile is None


def test_a_small_gap_is_no_headline_unless_min_gap_says_so():
    table = classifier(0, rows=20_000, rates=(0.2, 0.26))
    assert not weakspot.audit(table, **ROLES).outcome_profile.worse
    assert weakspot.audit(table, **ROLES, min_gap=0.02).outcome_profile.worse


def test_with_only_a_fold_the_errors_along_the_prediction_are_the_answer(cli):
    table = regression(1, factor=4).rename({"truth": "y_true", "answer": "y_pred"})
    table.with_columns(fold=np.arange(450) % 5).write_csv("folds.csv")
    text = prose(cli("audit", "folds.csv", "--out", "r.json").stdout)
    [worse] = weakspot.load("r.json").outcome_profile.worse
    cut = int(worse.label.removesuffix(" or more"))
    assert abs(cut - 40) <= 2  # The cuts are at every twentieth of the rows.
    assert text.startswith(f"Errors concentrate where y_pred is {cut} or more; only 'fold' was")
    own = table.filter(pl.col("y_pred") >= cut)
    assert worse.n == own.height
    assert worse.inside.value == pytest.approx((own["y_true"] - own["y_pred"]).abs().mean())
    assert 3 < worse.inside.value / worse.outside.value < 5


@pytest.mark.parametrize("answer", [np.full(450, 30.0), np.arange(450) % 3 * 0.5])
def test_a_prediction_with_few_values_has_a_band_for_each(answer):
    report = weakspot.audit(regression(0).with_columns(answer=answer), **ROLES)
    bands = report.outcome_profile.bands if report.outcome_profile else ()
    expected = [("0", 150), ("0.5", 150), ("1", 150)] if np.ptp(answer) else []
    assert [(one.label, one.n) for one in bands] == expected


@pytest.mark.parametrize("make", [classifier, regression])
@pytest.mark.parametrize("cluster", [None, "shop"])
def test_a_stream_gives_the_same_profile_beside_a_given_loss(make, cluster):
    table = make(0).with_columns(shop=pl.int_range(pl.len()) % 90).sort("truth")
    table = table.with_columns(
        cost=pl.col("truth").rank("dense") + pl.col("shop") % 2 / 2,
        truth=pl.when(pl.col("shop") > 3).then("truth"),
        answer=pl.when(pl.col("shop") < 87).then("answer"),
    )
    options = ROLES | {"loss": "cost", "cluster": cluster, "depth": 1, "min_gap": 0}
    expected = weakspot.audit(table, **options)
    assert expected.outcome_profile.worse
    found = weakspot.audit(table.lazy(), engine="stream", **options)
    assert_close(*(flat(one.outcome_profile.model_dump()) for one in (found, expected)), 2e-3)


@pytest.mark.parametrize("case", study.NONE_IS_WORSE)
@pytest.mark.heavy
def test_an_even_model_is_seldom_said_to_be_worse_anywhere(case):
    alarms = study.alarms(study.NONE_IS_WORSE[case], range(60), min_gap=0, alpha=0.2)
    assert alarms <= chance_limit(60, 0.1)


@pytest.mark.heavy
@pytest.mark.parametrize("case", study.ONE_IS_WORSE)
def test_a_worse_class_or_range_is_found(case):
    assert study.alarms(study.ONE_IS_WORSE[case], range(20)) >= 18
