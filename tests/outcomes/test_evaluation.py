from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

from weakspot import WeakspotError
from weakspot.options.roles import Roles
from weakspot.outcomes.dataset import load_dataset
from weakspot.outcomes.evaluation import evaluator_for
from weakspot.outcomes.metrics import METRICS

NUMBERS = ("absolute_error", "squared_error", "pearson", "rmse", "r2", "relative_error")
NAMES = [name for name, one in METRICS.items() if one.task and not one.is_for_counts]
NAMES[NAMES.index("pass@K")] = "pass@1"


def evaluator(table, metric, **given):
    roles = Roles(**given)
    return evaluator_for(load_dataset(pl.DataFrame(table), roles), metric)


def scored(seed=0, rows=400):
    random = np.random.default_rng(seed)
    score = random.uniform(0.01, 0.99, rows).round(2)
    label = (random.random(rows) < score).astype(int)
    amount = score + random.normal(0, 0.3, rows)
    return pl.DataFrame(
        {"y": label, "s": score, "p": (score >= 0.5).astype(int), "amount": amount}
    ).with_columns(site=pl.int_range(rows) % 40)


def roles_for(metric):
    if metric in NUMBERS:
        return {"label": "amount", "prediction": "s"}
    if metric in ("exact_match", "token_f1"):
        return {"label": "y", "prediction": "s"}
    return {
        "label": "y",
        "score": "s",
        "costs": {"false_negative": 2} if metric == "cost" else None,
    }


@pytest.mark.parametrize(
    ("metric", "peer", "columns"),
    [
        ("accuracy", metrics.accuracy_score, "y p"),
        ("error_rate", metrics.zero_one_loss, "y p"),
        ("precision", metrics.precision_score, "y p"),
        ("recall", metrics.recall_score, "y p"),
        ("f1", metrics.f1_score, "y p"),
        ("macro_f1", partial(metrics.f1_score, average="macro"), "y p"),
        ("auc", metrics.roc_auc_score, "y s"),
        ("average_precision", metrics.average_precision_score, "y s"),
        ("log_loss", metrics.log_loss, "y s"),
        ("brier", metrics.brier_score_loss, "y s"),
        ("absolute_error", metrics.mean_absolute_error, "amount s"),
        ("squared_error", metrics.mean_squared_error, "amount s"),
        ("pearson", lambda a, b: stats.pearsonr(a, b).statistic, "amount s"),
    ],
)
def test_values_agree_with_scikit_learn(metric, peer, columns):
    table = scored()
    rows = (table["site"] < 15).to_numpy()
    found = evaluator(table, metric, **roles_for(metric)).on(rows)
    expected = peer(*(table[name].to_numpy()[rows] for name in columns.split()))
    assert found.value == pytest.approx(expected, abs=1e-12)
    assert found.low(0.001) < found.low(0.05) < found.value < found.high(0.05) < found.high(0.001)


@pytest.mark.parametrize("cluster", [None, "site"])
@pytest.mark.parametrize(
    "metric",
    [*NAMES, lambda y, s: np.mean(np.abs(y - s))],
)
def test_row_order_changes_nothing(metric, cluster):
    first, second = (
        evaluator(table, metric, cluster=cluster, **roles_for(metric)).on().estimate(0.025)
        for table in (scored(), scored().sample(fraction=1, shuffle=True, seed=1))
    )
    assert first == second


@pytest.mark.parametrize("cluster", [None, "site"])
@pytest.mark.parametrize("metric", [*NAMES, lambda y, s: np.mean(y == s)])
def test_five_perfect_rows_get_a_wide_interval(metric, cluster):
    values = [0.0, 1.0, 0.0, 1.0, 1.0]
    table = {"y": values, "s": values, "amount": values, "site": [1, 1, 2, 2, 3]}
    found = evaluator(table, metric, cluster=cluster, **roles_for(metric)).on().estimate(0.025)
    assert found.high - found.low > 0.3


def test_rates_get_clopper_pearson_bounds():
    found = evaluator({"wrong": [1] * 3 + [0] * 17}, None, loss="wrong").on().estimate(0.025)
    assert (found.low, found.high) == pytest.approx(stats.binomtest(3, 20).proportion_ci())


@pytest.mark.parametrize(
    ("metric", "reason"),
    [
        ("auc", "Every label is negative"),
        ("average_precision", "Every label is negative"),
        ("recall", "no rows whose label is positive"),
        ("f1", "no rows labelled or predicted positive"),
        (metrics.roc_auc_score, "roc_auc_score"),
    ],
)
def test_undefined_has_a_reason(metric, reason):
    table = scored()
    rows = ((table["y"] == 0) & (table["p"] == 0)).to_numpy()
    found = evaluator(table, metric, label="y", score="s").on(rows)
    assert found.value is found.estimate(0.025) is None
    assert reason in found.reason


def test_a_ranking_needs_no_probabilities():
    table = scored().with_columns(logit=pl.col("s") * 30 - 9)
    found = evaluator(table, "auc", label="y", score="logit")
    assert found.on().value == pytest.approx(metrics.roc_auc_score(table["y"], table["s"]))
    assert not any("predicts" in note for note in found.notes)


def test_macro_f1_counts_only_classes_among_the_labels():
    table = {"y": list("aabbb"), "p": list("acbba")}
    expected = metrics.f1_score(table["y"], table["p"], labels=["a", "b"], average="macro")
    found = evaluator(table, "macro_f1", label="y", prediction="p").on()
    assert found.value == pytest.approx(expected)


def test_a_function_gets_classes_from_a_threshold_and_its_direction_is_inferred():
    table = scored(rows=60).with_columns(pl.col("y").replace_strict({0: "no", 1: "yes"}))
    wrong = evaluator(table, lambda y, p: np.mean(y != p), label="y", score="s", threshold=0.5)
    assert wrong.on().value == evaluator(table, None, label="y", score="s").on().value
    assert not wrong.measure.higher_is_better
    assert evaluator(table, metrics.roc_auc_score, label="y", score="s").measure.higher_is_better


@pytest.mark.parametrize(
    ("metric", "roles", "message"),
    [
        ("acu", {"score": "s"}, "Did you mean 'auc'"),
        ("auc", {"prediction": "p"}, "Name the score column with the score option"),
        ("pearson", {"score": "s"}, "metric pearson needs predictions, not scores"),
        ("f1", {"loss": "s"}, "already says how well the model did on each row"),
        (lambda y: 0, {"prediction": "p"}, "must take an array of labels"),
    ],
)
def test_a_metric_that_cannot_be_had_is_refused(metric, roles, message):
    with pytest.raises(WeakspotError, match=message):
        evaluator(scored(), metric, label="y", **roles)
