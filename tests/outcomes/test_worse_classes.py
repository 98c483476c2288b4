"""The error rates and the power are tested with those of the audit's profile."""

import polars as pl
import pytest

import weakspot
from benchmarks.audit.outcome_profiles import ROLES, TRADED, classifier, two_models

pytestmark = pytest.mark.usefixtures("streams_are_large")


def error_rate(table, column="answer"):
    return (table.filter(truth="class 1")[column] != "class 1").mean()


def prose(report):
    return " ".join(str(report).split())


def test_a_comparison_names_the_class_that_paid_for_another():
    table = two_models(0, **TRADED).with_columns(age=pl.int_range(pl.len()) % 50)
    report = weakspot.compare(table, **ROLES, baseline="former")
    [worse] = report.worse_classes
    assert worse.inside.value == pytest.approx(error_rate(table))
    assert worse.before.value == pytest.approx(error_rate(table, "former"))
    assert worse.gap.value == pytest.approx(worse.inside.value - worse.before.value)
    assert "overall, but worse where the true class is “class 1”" in prose(report)
    assert not weakspot.compare(table, **ROLES, baseline="former", min_gap=0.5).worse_classes
    rows = table.sort("truth").lazy()
    streamed = weakspot.compare(rows, **ROLES, baseline="former", engine="stream")
    assert streamed.worse_classes == report.worse_classes


def test_a_shift_names_the_class_that_paid_for_another():
    tables = classifier(0), classifier(1, **TRADED)
    report = weakspot.shift(*tables, **ROLES)
    [worse] = report.worse_classes
    assert [worse.before.value, worse.inside.value] == pytest.approx(list(map(error_rate, tables)))
    assert prose(report).startswith(
        "Not shown to be worse overall, but worse where the true class is “class 1”"
    )
    assert not weakspot.shift(*tables, **ROLES, metric="recall", positive="class 1").worse_classes
    assert not weakspot.shift(tables[0], tables[1].drop("truth"), **ROLES).worse_classes
