import numpy as np
import polars as pl
import pytest

import weakspot

ROLES = {"label": "y", "score": "p"}


def calls(seed, share, rate=0.0):
    rng = np.random.default_rng(seed)
    columns = {name: rng.normal(size=1000) for name in ("x", "z", "rate")}
    columns["rate"] += rate
    return pl.DataFrame(columns | {"y": (np.arange(1000) < 1000 * share) * 1, "p": 0.1})


def words(text):
    return " ".join(str(text).split())


@pytest.fixture(scope="module")
def apart():
    return weakspot.shift(calls(0, 0.05), calls(1, 0.4, rate=12), **ROLES)


def test_a_changed_base_rate_leads_the_report_and_the_causes(apart):
    change = "The labels changed: y = '1' went from 5.0% to 40.0% of the rows."
    top = words(str(apart).split("\n\n")[0])
    assert f"{change} That alone would make the error rate worse by 35.0 points." in top
    assert "What to do: Check that the labels were recorded in the same way" in top
    assert apart.causes[0].kind == "non_stationarity"
    assert apart.causes[0].evidence[0].startswith(change)


def test_a_split_without_overlap_is_not_quoted(apart):
    brief, full = words(apart), words(apart._as("markdown"))
    assert apart.parts is not None
    assert "no split of the gap can be trusted" in brief
    for claim in ("gap comes from", "Concept", "points of the gap", "which makes the error rate"):
        assert claim not in brief
    assert "The reference has too few such rows to measure the effect." in brief
    assert full.index("Possible causes") < full.index("Do not quote") < full.index("Concept")


def test_a_rule_for_nearly_all_rows_is_not_shown_as_a_subgroup(apart):
    whole = apart.findings[0].model_copy(update={"n": 990, "within": None})
    found = apart.model_copy(update={"findings": (whole,)})
    assert "No subgroup stands out" in words(found)
    assert "In 990 rows" not in words(found)
    assert words(found._as("markdown")).count("is how often chance alone") == 1


def test_with_overlap_the_split_follows_the_labels_and_is_explained():
    text = words(weakspot.shift(calls(0, 0.05), calls(1, 0.4), **ROLES))
    assert "35.0 points. Seen another way, the gap comes from the model doing worse" in text
    assert "Concept is short for concept shift" in text
    assert "adjusted p" not in text.lower()


def test_a_subgroup_is_sized_by_the_rows_that_the_metric_counts(apart):
    measure = apart.measure.model_copy(update={"counts": "rows whose label is positive"})
    one = apart.findings[0].model_copy(update={"n": 200, "within": None})
    text = words(apart.model_copy(update={"measure": measure, "findings": (one,)}))
    assert "In 200 rows whose label is positive (20% of such rows in the target)" in text


def test_a_refused_metric_names_a_way_that_works():
    sides = [calls(at, 0.3).with_columns(p=pl.col("x").rank() / 1001, side=at) for at in (0, 1)]
    with pytest.raises(weakspot.WeakspotError, match="weakspot groups --by COLUMN --metric auc"):
        weakspot.shift(*sides, **ROLES, metric="auc")
    assert len(weakspot.groups(pl.concat(sides), by="side", **ROLES, metric="auc").groups) == 2


@pytest.mark.parametrize(
    ("added", "opening"),
    [
        (50, "50.0 too low on average. The average actual value went from 100 to 150 (up 50%)"),
        (-20, "20.0 too high on average. The average actual value went from 100 to 80.0 (down"),
        (0, None),
    ],
)
def test_predictions_that_became_too_low_or_too_high_open_the_report(added, opening):
    rng, noise = np.random.default_rng(0), np.resize([-1.25, 1.25], 400)
    before = pl.DataFrame({"x": rng.random(400), "p": 100.0, "y": 100 + noise})
    after = before.with_columns(y=100 + added + 5 * noise)
    report = weakspot.shift(before, after, label="y", prediction="p")
    assert (report.target.mean_label, report.target.bias.value) == pytest.approx(
        (100 + added, -added)
    )
    top = words(report).split("The absolute error is")[0]
    assert f"Predictions are now {opening}" in top if opening else "Predictions" not in top
    assert "No feature was shown to drift, but the label did." in words(report)
