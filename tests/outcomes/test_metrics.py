"""Every metric, with and without sampling weights, against scikit-learn or a formula."""

from functools import partial
from math import comb

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

from weakspot.errors import DataError, OptionError
from weakspot.options.roles import Roles
from weakspot.outcomes.dataset import load_dataset
from weakspot.outcomes.evaluation import evaluator_for, evaluator_of

COSTS = {"false_positive": 2, "false_negative": 5}
RANDOM, ROWS = np.random.default_rng(0), 500
RISK = RANDOM.random(ROWS).round(2).clip(0.01, 0.99)
TRUTH, FLAG = (RANDOM.random(ROWS) < RISK**2) * 1, (RISK >= 0.5) * 1
MEAN = RANDOM.gamma(2, size=ROWS)
COUNT = RANDOM.poisson(MEAN * 1.2).astype(float)
WEIGHT = RANDOM.lognormal(size=ROWS)
TABLE = pl.DataFrame(
    {"truth": TRUTH, "risk": RISK, "count": COUNT, "mean": MEAN, "w": WEIGHT, "one": 3.0}
).with_columns(item=pl.int_range(ROWS) // 5)
CLASSES, NUMBERS = {"label": "truth", "score": "risk"}, {"label": "count", "prediction": "mean"}


def evaluator(metric, table=TABLE, **roles):
    return evaluator_for(load_dataset(table, Roles(**roles), recognise_roles=False), metric)


def mean(values, sample_weight):
    return np.average(values, weights=sample_weight)


def binned_error(sample_weight):
    weights, bins = np.ones(ROWS) * (1 if sample_weight is None else sample_weight), RISK * 10 // 1
    return sum(abs((weights * (TRUTH - RISK))[bins == at].sum()) for at in range(10)) / sum(weights)


def relative_error(sample_weight):
    weights = None if sample_weight is None else sample_weight[COUNT > 0]
    return sk.mean_absolute_percentage_error(
        COUNT[COUNT > 0], MEAN[COUNT > 0], sample_weight=weights
    )


def pearson(sample_weight):
    matrix = np.cov(COUNT, MEAN, aweights=sample_weight)
    return matrix[0, 1] / np.sqrt(matrix[0, 0] * matrix[1, 1])


CASES = [
    ("accuracy", CLASSES, partial(sk.accuracy_score, TRUTH, FLAG)),
    ("precision", CLASSES, partial(sk.precision_score, TRUTH, FLAG)),
    ("recall", CLASSES, partial(sk.recall_score, TRUTH, FLAG)),
    ("f1", CLASSES, partial(sk.f1_score, TRUTH, FLAG)),
    ("macro_f1", CLASSES, partial(sk.f1_score, TRUTH, FLAG, average="macro")),
    ("auc", CLASSES, partial(sk.roc_auc_score, TRUTH, RISK)),
    ("average_precision", CLASSES, partial(sk.average_precision_score, TRUTH, RISK)),
    ("log_loss", CLASSES, partial(sk.log_loss, TRUTH, RISK)),
    ("brier", CLASSES, partial(sk.brier_score_loss, TRUTH, RISK)),
    ("selection_rate", CLASSES, partial(mean, FLAG)),
    ("bias", CLASSES, partial(mean, RISK - TRUTH)),
    ("calibration_error", CLASSES, binned_error),
    ("cost", CLASSES | {"costs": COSTS}, partial(mean, (TRUTH != FLAG) * np.where(TRUTH, 5, 2))),
    ("absolute_error", NUMBERS, partial(sk.mean_absolute_error, COUNT, MEAN)),
    ("rmse", NUMBERS, partial(sk.root_mean_squared_error, COUNT, MEAN)),
    ("r2", NUMBERS, partial(sk.r2_score, COUNT, MEAN)),
    ("poisson_deviance", NUMBERS, partial(sk.mean_poisson_deviance, COUNT, MEAN)),
    ("bias", NUMBERS, partial(mean, MEAN - COUNT)),
    ("relative_error", NUMBERS, relative_error),
    ("pearson", NUMBERS, pearson),
    (sk.median_absolute_error, NUMBERS, partial(sk.median_absolute_error, COUNT, MEAN)),
]


@pytest.mark.parametrize(("metric", "roles", "expected"), CASES)
def test_values_with_and_without_weights(metric, roles, expected):
    plain, weighted, equal = (
        evaluator(metric, **roles, weight=weight).on() for weight in (None, "w", "one")
    )
    assert plain.value == pytest.approx(expected(sample_weight=None), rel=1e-9)
    assert weighted.value == pytest.approx(expected(sample_weight=WEIGHT), rel=1e-9)
    assert equal.estimate(0.025) == plain.estimate(0.025)
    assert (weighted.n, plain.effective) == (plain.n, None)
    assert weighted.effective < 0.6 * weighted.n


@pytest.mark.parametrize(("metric", "roles"), [case[:2] for case in CASES[:-1]])
@pytest.mark.parametrize("more", [{"weight": "w"}, {"weight": "w", "cluster": "item"}])
def test_the_order_of_rows_does_not_matter(metric, roles, more):
    tables = TABLE, TABLE.sample(fraction=1, shuffle=True, seed=0)
    first, second = (evaluator(metric, one, **roles, **more).on().estimate(0.025) for one in tables)
    assert first == second


@pytest.mark.parametrize(("metric", "roles"), [case[:2] for case in CASES[:-2]])
def test_repeat_counts_are_rows(metric, roles):
    repeats = np.arange(ROWS) % 3 + 1
    merged = evaluator_of(evaluator(metric, **roles).source, repeats).on()
    whole = evaluator(metric, TABLE[np.arange(ROWS).repeat(repeats)], **roles).on()
    assert merged.n == whole.n
    assert dict(merged.estimate(0.025)) == pytest.approx(dict(whole.estimate(0.025)), rel=1e-6)


def test_a_correlation_takes_repeat_counts_too():
    repeats = np.arange(ROWS) % 3 + 1
    merged = evaluator_of(evaluator("pearson", **NUMBERS).source, repeats).on()
    whole = evaluator("pearson", TABLE[np.arange(ROWS).repeat(repeats)], **NUMBERS).on()
    assert merged.value == pytest.approx(whole.value)
    assert dict(merged.estimate(0.025)) == pytest.approx(dict(whole.estimate(0.025)), abs=0.003)


def test_another_metric_of_the_same_rows_keeps_weights_and_clusters():
    roles = CLASSES | {"weight": "w", "cluster": "item"}
    for name in ("auc", "precision", "brier", "bias"):
        derived = evaluator("recall", **roles).for_metric(name).on()
        assert derived.estimate(0.025) == evaluator(name, **roles).on().estimate(0.025)


def test_macro_f1_leaves_out_a_class_that_is_only_predicted():
    table = pl.DataFrame({"y": list("aabb"), "said": list("aabc")})
    own = evaluator("macro_f1", table, label="y", prediction="said").on().value
    assert own == pytest.approx(sk.f1_score(*table, average="macro", labels=["a", "b"]))
    assert own > sk.f1_score(*table, average="macro")


@pytest.mark.parametrize("roles", [{"quality": "passed"}, CLASSES])
def test_pass_at_k_is_the_mean_over_items_of_the_chance_that_one_try_passes(roles):
    table = TABLE.with_columns(passed=pl.Series(TRUTH == FLAG))
    failed = (TRUTH != FLAG).reshape(-1, 5).sum(axis=1)
    for tries in (1, 2, 5):
        found = evaluator(f"pass@{tries}", table, **roles, cluster="item").on()
        assert found.value == pytest.approx(
            1 - np.mean([comb(f, tries) / comb(5, tries) for f in failed])
        )
        assert found.units == 100
    short = evaluator("pass@5", table[:-1], **roles, cluster="item")
    assert any("leaves out 1 of the 100 clusters" in note for note in short.notes)


def test_costs_make_cost_the_metric():
    assert evaluator(None, **CLASSES, costs=COSTS).name == "cost"


@pytest.mark.parametrize(
    ("metric", "roles", "error", "words"),
    [
        ("cost", CLASSES, OptionError, "needs the costs option"),
        (None, {"loss": "mean", "costs": COSTS}, OptionError, "applies to false positives"),
        (
            None,
            {"label": "mean", "prediction": "count", "costs": COSTS},
            OptionError,
            "applies to false positives",
        ),
        ("poisson_deviance", {"label": "mean", "prediction": "count"}, DataError, "above 0"),
        ("pass@K", CLASSES, OptionError, "as in pass@5"),
        ("pass@2", CLASSES, DataError, "with the cluster option"),
        ("calibration_error", {"label": "truth", "prediction": "truth"}, OptionError, "needs prob"),
        (lambda y, said: 1.0, NUMBERS | {"weight": "w"}, OptionError, "sample_weight"),
    ],
)
def test_what_a_metric_lacks_is_named(metric, roles, error, words):
    with pytest.raises(error, match=words):
        evaluator(metric, **roles)
