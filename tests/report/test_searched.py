"""A report that found nothing says what it searched."""

import re

import numpy as np
import polars as pl
import pytest

import weakspot

ROWS = 600
AT = np.arange(ROWS)
BOOKKEEPING = {
    "fold": AT % 5,
    "cvFold": AT % 5,
    "id2": [f"Fold{at % 10:02}" for at in AT],
    "subset": np.where(AT % 2, "test", "validation"),
    "random_state": AT % 3,
    "seed": AT % 3 + 41,
    "repeat": AT % 2,
    "n": AT + 1,
}
FEATURES = {
    "age": AT % 60 + 18,
    "skin_fold": AT % 30,
    "split_ratio": AT % 4 / 4,
    "seed": np.where(AT % 2, "wheat", "rye"),
    "day": AT,
    "fold": AT % 7 / 3,
}


def results(rows=ROWS, **columns):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"wrong": rng.random(ROWS) < 0.2, **columns})
    return table.head(rows)


def audit(table):
    return weakspot.audit(table, loss="wrong")


def headline(report):
    return re.split(r" \((?:the |[\d,]+ rows\))", prose(report))[0]


def prose(report):
    return " ".join(str(report).split())


@pytest.mark.parametrize("name", BOOKKEEPING)
def test_a_search_of_bookkeeping_alone_is_not_called_clean(name):
    report = audit(results(**{name: BOOKKEEPING[name]}))
    assert report.bookkeeping == (name,)
    assert headline(report) == (f"Only '{name}' was searched")
    assert f"Warning: only '{name}' was searched" in prose(report)
    assert "80% of audits" not in report._repr_html_()


@pytest.mark.parametrize("name", FEATURES)
def test_a_feature_is_not_taken_for_bookkeeping(name):
    report = audit(results(**{name: FEATURES[name]}))
    assert headline(report) == (f"No weak spot found in '{name}'")
    assert "Warning: only" not in prose(report)


def test_bookkeeping_beside_a_feature_gets_no_warning():
    report = audit(results(fold=AT % 5, age=FEATURES["age"]))
    assert "The search covered 2 columns: 'age' and 'fold'." in prose(report)
    assert "Warning" not in prose(report)


@pytest.mark.parametrize("table", [results(), results(rows=30, age=AT), results(site=["a"] * ROWS)])
def test_no_search_is_not_called_clean(table, tmp_path):
    report = audit(table)
    assert headline(report) == ("No subgroup was searched")
    report.save(tmp_path / "r.card.md")
    assert "Unknown, as no subgroup was searched." in (tmp_path / "r.card.md").read_text("utf-8")


def compared(table):
    return weakspot.compare(
        table.with_columns(old=pl.col("wrong").shift(7, fill_value=False)),
        loss="wrong",
        baseline="old",
    )


def shifted(table):
    return weakspot.shift(table[::2], table[1::2], loss="wrong")


@pytest.mark.parametrize(
    ("verb", "overall", "nothing"),
    [
        (
            compared,
            "The new model is tied with the baseline in mean loss",
            ", and no worse subgroup was found in 'age'",
        ),
        (shifted, "Not shown to be worse overall", ", or in subgroups defined by 'age'"),
    ],
)
def test_other_verbs_say_what_they_searched(verb, overall, nothing):
    report = verb(results(age=AT % 59))
    assert headline(report) == overall + nothing
    assert "The search covered 1 column: 'age'." in prose(report)
    report = verb(results(fold=AT % 5))
    assert headline(report) == f"{overall}; only 'fold' was searched"
    assert "Warning: only 'fold' was searched" in prose(report)
    assert "subgroup was shown" not in prose(report)
    for table in (results(), results(rows=30, age=AT % 7)):
        assert headline(verb(table)) == f"{overall}; no subgroup was searched"
