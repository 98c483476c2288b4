import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.tree import ExtraTreeClassifier

from weakspot import WeakspotError, groups


def hospitals(rows=400):
    """Each hospital has its own scanner, and its own rate of disease."""
    random = np.random.default_rng(0)
    site, sign = random.integers(4, size=rows), random.normal(size=rows)
    sick = sign / 2 + np.where(site % 2, 2, -2) + random.normal(size=rows) > 0
    scanner = site + random.normal(0, 0.05, rows)
    return pl.DataFrame({"site": site, "sign": sign, "scanner": scanner, "sick": sick})


@pytest.mark.parametrize("form", [pl.DataFrame, pl.DataFrame.to_pandas])
def test_it_agrees_with_leave_one_group_out(form):
    table, estimator = hospitals(), LogisticRegression()
    report = groups(form(table), by="site", label="sick", estimator=estimator, metric="auc")
    scores = cross_val_predict(
        estimator,
        table["sign", "scanner"].to_numpy(),
        table["sick"].to_numpy(),
        groups=table["site"],
        cv=LeaveOneGroupOut(),
        method="predict_proba",
    )
    assert report.overall.value == pytest.approx(roc_auc_score(table["sick"], scores[:, 1]))
    assert not hasattr(estimator, "coef_")


def test_a_random_split_flatters_a_model_that_learns_the_scanner():
    report, reversed_rows = (
        groups(table, by="site", label="sick", estimator=ExtraTreeClassifier(max_features=None))
        for table in (hospitals(), hospitals().reverse())
    )
    assert report.random_split.gap.low > 0.2
    assert report.worst.random_split.high < report.worst.inside.low
    assert report == reversed_rows
    assert "Random split" in str(report)


def test_a_cluster_stays_on_one_side_of_the_random_split():
    random = np.random.default_rng(0)
    people = pl.DataFrame({"x": random.random(200), "y": random.integers(2, size=200)})
    visits = pl.concat([people.with_row_index("person")] * 4).with_row_index("visit")
    options = {"by": "site", "label": "y", "features": "x", "estimator": ExtraTreeClassifier()}
    table = visits.with_columns(site=pl.col("person") % 4)
    assert groups(table, **options).random_split.overall.value < 0.1
    assert groups(table, cluster="person", **options).random_split.overall.value > 0.35


def test_regression_with_missing_labels():
    table = hospitals().with_columns(y=pl.when(pl.int_range(400) > 9).then(pl.col("sign") * 2.5))
    report = groups(table, by="site", label="y", features="sign", estimator=LinearRegression())
    assert (report.metric, report.n) == ("absolute_error", 390)
    assert report.overall.value < 1e-9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": len}, "cannot copy"),
        ({"prediction": "sick"}, "replaces the prediction option"),
        ({"by": "sign"}, "400 groups"),
        ({"flags": "sick"}, "cannot be used with the flags option"),
        ({"features": "word"}, "Training without site = 0 raised"),
    ],
)
def test_mistakes_are_named(options, message):
    usual = {"by": "site", "label": "sick", "estimator": LogisticRegression()}
    with pytest.raises(WeakspotError, match=message):
        groups(hospitals().with_columns(word=pl.lit("a")), **usual | options)
