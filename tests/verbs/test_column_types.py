"""Every verb takes a table with columns of every type, and refuses one that a role cannot use."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import weakspot

ROLES = {"label": "y", "prediction": "new"}


@pytest.fixture(scope="module")
def table():
    """Every column tells the same four kinds of row apart. The model fails on the last kind."""
    rng = np.random.default_rng(0)
    kinds = pl.DataFrame(
        {
            "flag": [False, False, None, True],
            "store_id": [1, 2, 3, 4],
            "huge": [2**60 + at for at in range(4)],
            "single": pl.Series([0.1, float("nan"), 0.3, 0.4], dtype=pl.Float32),
            "decimal": [Decimal(at) / 4 for at in range(4)],
            "enum": pl.Series([*"abcd"], dtype=pl.Enum([*"dcba"])),
            "day": [date(2024, 1, 1 + at) for at in range(4)],
            "moment": [datetime(2024, 1, 1, at) for at in range(4)],
            "clock": [time(at) for at in range(4)],
            "span": [timedelta(at) for at in range(4)],
            "list": [[at] * at for at in range(4)],
            "array": pl.Series([[at, 1.0] for at in range(4)], dtype=pl.Array(pl.Float64, 2)),
            "struct": [{"part": at} for at in range(4)],
            "bytes": [bytes([255, at]) for at in range(4)],
            "empty": [None] * 4,
        },
        strict=False,
    )
    kind, truth = rng.integers(4, size=600), rng.random(600) < 0.5
    return kinds[kind].with_columns(
        y=truth,
        new=truth ^ (rng.random(600) < np.where(kind == 3, 0.7, 0.05)),
        old=truth ^ (rng.random(600) < 0.05),
        question=pl.format("is this question {} or another", pl.int_range(600)),
    )


def is_the_last_kind(rule, table):
    return rule.mask(table).tolist() == (table["store_id"] == 4).to_list()


def test_audit_and_compare_find_the_failure(table):
    audited = weakspot.audit(table, **ROLES, ignore="old")
    compared = weakspot.compare(table, **ROLES, baseline="old")
    assert all(is_the_last_kind(one.findings[0].rule, table) for one in (audited, compared))


def test_shift_finds_the_failure(table):
    before = table[:300].with_columns(new="old")
    report = weakspot.shift(before, table[300:], **ROLES, ignore="old")
    assert is_the_last_kind(report.findings[0].rule, table)


def test_shift_follows_times_that_floats_cannot_tell_apart(table):
    report = weakspot.shift(table, **ROLES, time="huge", features=["flag"])
    assert report.timeline.trend.low > 0


def test_check_refutes_a_bound_for_all_subgroups(table):
    claim = {"at_most": 0.3, "subgroup_size": 0.1, "shows": "population", "target": table[300:]}
    report = weakspot.check(table[:300], **ROLES, ignore="old", claims=[claim])
    assert report.claims[0].inside.low > 0.3


def test_perturb_flips_a_model_only_by_the_column_that_it_reads(table):
    changes = ["swap:flag", "swap:day", "missing:enum"]
    report = weakspot.perturb(
        table, model=lambda rows: rows["flag"].fill_null(False), perturbations=changes
    )
    assert [one.flip_rate.value for one in report.perturbations] == [1, 0, 0]


def test_shortcuts_sees_a_label_in_the_metadata(table):
    labelled = table.drop("new", "old").with_columns(y=pl.col("store_id") == 4)
    assert weakspot.shortcuts(labelled, label="y", inputs="question").shortcut == "metadata"


@pytest.mark.parametrize("column", ["array", "bytes", "list"])
def test_shortcuts_refuses_an_input_that_it_cannot_read(table, column):
    with pytest.raises(weakspot.WeakspotError, match=f"The inputs option names '{column}'"):
        weakspot.shortcuts(table, label="y", inputs=["question", column])


def test_bytes_are_refused_as_a_loss(table):
    with pytest.raises(weakspot.WeakspotError, match="must be a number here"):
        weakspot.audit(table, loss="bytes")
