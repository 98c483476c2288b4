import numpy as np
import polars as pl
import pytest

from weakspot import groups
from weakspot.outcomes.evaluation import evaluator_of
from weakspot.outcomes.losses import Losses
from weakspot.outcomes.metrics import find_metric
from weakspot.verbs.groups.against_worst import better_than_worst

HOSPITALS = {"va": (200, 149, 54), "hu": (294, 106, 56), "cl": (303, 139, 50), "ch": (123, 115, 16)}
"""The rows, positives and errors of a model of heart disease."""


def hospitals(**options):
    table = pl.concat(
        pl.DataFrame({"g": name, "y": np.arange(n) < sick, "wrong": np.arange(n) < errors})
        for name, (n, sick, errors) in HOSPITALS.items()
    ).select("g", "y", p=pl.col("y") ^ pl.col("wrong"))
    return groups(table, label="y", prediction="p", **options)


def said(report):
    return " ".join(str(report).split())


def test_groups_whose_intervals_overlap_can_differ_as_in_the_fairness_table():
    report = hospitals(by="g")
    assert all(one.inside.high > report.worst.inside.low for one in report.groups)
    assert "It is worse than g = cl and g = ch. It cannot be told apart from g = hu." in said(
        report
    )
    [table] = hospitals(each="g", metric="error_rate", reference_group="va").fairness.attributes
    assert {one.name for one in report.groups if one.better_than_worst} == {
        one.name for one in table.groups if one.by_metric["error_rate"].verdict == "lower"
    }


@pytest.mark.parametrize(
    ("metric", "figures"),
    [
        ("error_rate", "g = va (27.0% against 25.5%) and g = ch (13.0% against 6.5%)."),
        ("accuracy", "g = va (73.0% against 74.5%) and g = ch (87.0% against 93.5%)."),
    ],
)
@pytest.mark.parametrize("option", ["by", "each"])
def test_it_says_where_a_constant_does_as_well(metric, figures, option):
    report = hospitals(metric=metric, **{option: "g"})
    assert f"always predicting the group's most common class for {figures}" in said(report)
    shares = [sick / n for n, sick, _ in HOSPITALS.values()]
    assert [one.base_rate for one in report.groups] == pytest.approx(shares)


def test_groups_made_of_the_label_are_not_compared_with_a_constant():
    assert "most common class" not in said(hospitals(by="y"))


def test_an_opposite_bias_is_no_better():
    noise = np.tile([-1.0, 1.0], 150)
    table = {"g": np.repeat(["a", "b", "c"], 100), "y": noise, "p": np.repeat([5, -4.9, 0], 100)}
    report = groups(table, label="y", prediction="p", by="g", metric="bias")
    assert [one.better_than_worst for one in report.groups] == [None, False, True]


def share_of_runs_with_a_difference(rates, rows, runs=300):
    random, found = np.random.default_rng(0), 0
    parts = np.arange(len(rates) * rows).reshape(-1, rows)
    for _ in range(runs):
        wrong = random.random(parts.size) < np.repeat(rates, rows)
        evaluator = evaluator_of(
            Losses(find_metric("error_rate", must_be_a_mean=True), wrong.astype(float), None)
        )
        ranked = sorted(((evaluator.on(at), at) for at in parts), key=lambda one: -one[0].value)
        found += any(better_than_worst(evaluator, ranked, 0.05))
    return found / runs


@pytest.mark.parametrize(("count", "rows"), [(2, 500), (4, 200), (12, 200)])
def test_equal_groups_are_seldom_told_apart(count, rows):
    assert share_of_runs_with_a_difference([0.2] * count, rows) <= 0.05


def test_a_group_with_twice_the_errors_is_usually_told_apart():
    assert share_of_runs_with_a_difference([0.3, 0.15, 0.15, 0.15], 200) >= 0.85
