import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import weakspot
from benchmarks.support.runner import chance_limit
from benchmarks.verbs import scorecard_gaps as study
from weakspot import WeakspotError

ROLES = {"label": "y", "score": "new", "baseline": "old"}
COSTS = {"false_positive": 1, "false_negative": 10}


@pytest.fixture(scope="module")
def table():
    """At 0.5 the new model flags few, so it errs less, but it ranks worse and misses more."""
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.12
    signal = 1.5 * y + rng.normal(size=4000)
    return pl.DataFrame(
        {
            "y": y,
            "old": 1 / (1 + np.exp(0.8 - signal)),
            "new": 1 / (1 + np.exp(3 - signal - rng.normal(0, 0.8, 4000))),
            "g": rng.choice(list("abc"), 4000),
            "w": rng.lognormal(0, 0.7, 4000) * np.where(y, 1, 3),
        }
    )


def headline(result):
    return result._document().headline


def test_the_headline_names_its_metric_and_those_that_disagree(table, tmp_path):
    result = weakspot.compare(table, **ROLES)
    assert headline(result).startswith("The new model is better in error rate, but worse in")
    assert all(name in headline(result) for name in ("recall", "AUC"))
    assert result.scorecard["error_rate"].gap == result.gap
    result.save(tmp_path / "r.json")
    assert weakspot.load(tmp_path / "r.json") == result
    priced = weakspot.compare(table, **ROLES, costs=COSTS)
    assert (priced.metric, priced.verdict) == ("cost", "worse")


@pytest.mark.parametrize("weight", [None, "w"])
def test_each_model_is_scored_at_its_own_threshold_as_by_scikit_learn(table, weight):
    options = {"threshold": 0.2, "baseline_threshold": 0.6, "weight": weight}
    result = weakspot.compare(table, **ROLES, **options)
    y, weights = table["y"].to_numpy(), table[weight].to_numpy() if weight else None
    for side, column, cut in (("overall", "new", 0.2), ("baseline", "old", 0.6)):
        score = table[column].to_numpy()
        expected = {
            "error_rate": metrics.zero_one_loss(y, score >= cut, sample_weight=weights),
            "recall": metrics.recall_score(y, score >= cut, sample_weight=weights),
            "precision": metrics.precision_score(y, score >= cut, sample_weight=weights),
            "auc": metrics.roc_auc_score(y, score, sample_weight=weights),
        }
        found = {name: getattr(result.scorecard[name], side).value for name in expected}
        assert found == pytest.approx(expected, abs=1e-6)
    assert (result.effective_size is None) == (weight is None)
    for metric in ("precision", "auc"):
        alone = weakspot.compare(table, **ROLES, **options, metric=metric)
        assert vars(alone.gap) == pytest.approx(vars(result.scorecard[metric].gap))


@pytest.mark.parametrize("metric", ["auc", "f1", "precision", "average_precision"])
def test_a_model_ties_with_itself(table, metric):
    same = table.with_columns(old="new")
    result = weakspot.compare(same, **ROLES, metric=metric)
    assert (result.gap.low, result.gap.high, result.regressed) == (0, 0, False)
    assert "cannot be searched" in str(result)
    claim = {"metric": metric, "baseline": "old", "margin": -0.005}
    assert weakspot.check(same, label="y", score="new", claims=[claim]).verdict == "supported"


@pytest.mark.heavy
def test_a_function_is_paired_too(table):
    own, theirs = (
        weakspot.compare(table[:1500], **ROLES, metric=one)
        for one in ("auc", metrics.roc_auc_score)
    )
    assert (theirs.verdict, theirs.gap.value) == ("worse", pytest.approx(own.gap.value))


def test_a_metric_without_a_better_side_gives_no_verdict(table, cli):
    result = weakspot.compare(table, **ROLES, metric="selection_rate")
    assert (result.verdict, result.gap.high < 0) == ("undecided", True)
    assert headline(result).startswith("The new model is lower in selection rate")
    table.write_csv("t.csv")
    words = "compare t.csv --label y --score new --baseline old --metric selection_rate"
    assert "neither a higher nor a lower" in cli(*words.split(), "--fail-on-findings").stderr


def test_no_verdict_of_the_scorecard_rests_on_unanswered_rows(table):
    shy = table.with_columns(new=pl.when(pl.col("g") != "a").then("old"), old="new")
    verdicts = [
        weakspot.compare(shy, **ROLES, metric="recall", unanswered=choice).scorecard["auc"].verdict
        for choice in ("skip", None, "wrong")
    ]
    assert verdicts == ["better", "undecided", "worse"]


def test_a_threshold_needs_a_score(table):
    with pytest.raises(WeakspotError, match="baseline_threshold option applies to"):
        weakspot.compare(table.with_columns(pl.col("old") > 0.5), **ROLES, baseline_threshold=0.3)


def test_weights_decide_the_verdict_the_findings_and_the_hand_over():
    rng = np.random.default_rng(0)
    is_heavy, g = rng.random(6000) < 0.3, rng.choice(list("abc"), 6000)
    new = rng.random(6000) < np.where(is_heavy, np.where(g == "a", 0.7, 0.3), 0.05)
    table = pl.DataFrame(
        {"new": new, "old": rng.random(6000) < 0.3, "g": g, "w": 1 + 19 * is_heavy}
    )
    roles = {"loss": "new", "baseline": "old", "features": "g", "hand_over": True}
    plain = weakspot.compare(table, **roles)
    assert (plain.verdict, plain.findings) == ("better", ())
    assert weakspot.compare(table, **roles, weight=np.full(6000, 7)).gap == plain.gap
    result = weakspot.compare(table, **roles, weight="w")
    assert (result.verdict, [str(one.rule) for one in result.findings]) == ("worse", ["g = 'a'"])
    weights = table["w"].to_numpy()
    assert result.findings[0].inside.value == pytest.approx(
        np.average(new, None, weights * (g == "a"))
    )
    assert result.hand_over.share == pytest.approx(np.average(g == "a", weights=weights))
    routed = np.where(g == "a", table["old"], new)
    assert result.hand_over.combined.value == pytest.approx(np.average(routed, weights=weights))


def test_equal_models_seldom_disagree_and_a_worse_ranking_is_named():
    assert study.counts(range(10))["others"] <= chance_limit(10)
    assert study.counts(range(3), noise=1.5)["auc"] == 3


def test_a_tie_is_called_a_tie_with_how_far_it_could_go_either_way():
    table = {"new": [1] * 30 + [0] * 170, "old": [0] * 172 + [1] * 28}
    result = weakspot.compare(table, loss="new", baseline="old")
    assert headline(result).startswith("The new model is tied with the baseline")
    worse, better = 100 * result.gap.high, -100 * result.gap.low
    reach = f"up to {worse:.1f} points worse or up to {better:.1f} points better (95% interval)"
    assert reach in " ".join(str(result).split())


def words(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize("metric", [None, "auc"])
def test_the_shares_flagged_are_shown_where_they_can_explain_a_verdict(table, metric):
    text = words(weakspot.compare(table, **ROLES, metric=metric))
    new, old = ((table[side] >= 0.5).mean() for side in ("new", "old"))
    assert f"flags {new:.1%} of all rows as positive and the baseline {old:.1%}" in text
    assert "set the threshold and baseline_threshold options" in text
    assert "set the metric option to the one" not in text
    matched = weakspot.compare(
        table,
        **ROLES,
        metric=metric,
        threshold=table["new"].quantile(1 - old),
        baseline_threshold=0.5,
    )
    assert "To match these shares" not in words(matched)


def test_a_win_overall_says_which_searches_are_still_to_be_run(table):
    better = table.with_columns(new=(pl.col("old") + 0.4 * pl.col("y") - 0.2).clip(0, 1))
    text = words(weakspot.compare(better, **ROLES))
    assert "searched by the error rate only" in text
    assert "Before you switch, search missed cases and false alarms separately" in text
    assert "set the metric option to recall and then to false_positive_rate." in text
    text = words(weakspot.compare(better, **ROLES, metric="recall"))
    assert "False alarms were not searched." in text
    text = words(weakspot.compare(better, **ROLES, metric="auc"))
    assert "Before you switch, search for subgroups in which it is worse." in text


def test_a_subgroups_share_names_the_rows_that_the_metric_counts(table):
    blind = table.with_columns(new=pl.when(g="a").then(0.0).otherwise("old"))
    text = words(weakspot.compare(blind, **ROLES, metric="recall", features="g"))
    n = len(table.filter("y", g="a"))
    share = f"{n / table['y'].sum():.0%}"
    assert f"({share} of the rows whose label is positive)" in text
    assert f"{n} rows whose label is positive ({share} of all such rows)" in text
