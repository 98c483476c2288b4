"""What is tried by default, and how the report owns up to the rest."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import weakspot
from tests.verbs.perturb.test_perturb import by_income, by_name, keyword, loans, reviews


def described():
    texts = pl.Series("purpose", [f"a loan for thing {at % 40}" for at in range(100)])
    return loans(100).drop("sex").with_columns(texts, children=pl.int_range(100) % 4)


def fitted():
    table = described().to_pandas()
    return LogisticRegression().fit(table[["income", "children"]], table["label"])


def said(report):
    return " ".join(str(report).split())


def test_a_text_that_the_model_is_not_given_is_left_alone():
    report = weakspot.perturb(described(), model=fitted(), label="label")
    assert list(by_name(report)) == ["noise", "missing"]
    assert "crashes on missing values" in said(report)[:120]
    assert "If missing values can occur in real use" in said(report)
    assert "Added no noise to 'children'" in said(report)


def test_a_column_that_looks_like_text_does_not_stop_the_noise():
    found = by_name(weakspot.perturb(described(), model=by_income, label="label"))
    assert (found["typos"].n, found["noise"].n > 90, found["missing"].n) == (100, True, 100)


def test_columns_that_a_named_text_leaves_untested_are_a_warning():
    report = weakspot.perturb(described(), model=by_income, label="label", text="purpose")
    warning = "Warning: noise and missing values were not tried on 'income' and 'children'"
    assert any(note.startswith(warning) for note in report.notes)


def test_a_change_that_alters_one_row_is_not_counted_as_passed():
    table = reviews().with_columns(pl.col("text").replace("It was bad, 0.", "She was bad."))
    chosen = ["case", "punctuation", "gender"]
    text = said(weakspot.perturb(table, model=keyword, text="text", perturbations=chosen))
    assert text.startswith("The model is sensitive to “case”")
    assert "“gender”" not in text
    assert "gender: It altered only 1 row" in text


@pytest.mark.parametrize(
    ("options", "before", "after"),
    [
        (
            {},
            "class #2 (probability of class #2: 0.64)",
            "class #1 (probability of class #2: 0.44)",
        ),
        (
            {"positive": 0},
            "class #2 (probability of class #1: 0.36)",
            "class #1 (probability of class #1: 0.56)",
        ),
    ],
)
def test_examples_of_two_classes_follow_the_positive_one(options, before, after):
    def model(table):
        return np.column_stack([1 - table["x"], table["x"]])

    def lower(table):
        return table.with_columns(x=0.44)

    table = pl.DataFrame({"x": [0.64] * 5})
    report = weakspot.perturb(table, model=model, perturbations=lower, **options)
    example = report.perturbations[0].examples[0]
    assert (example.output_before, example.output_after) == (before, after)


@pytest.mark.parametrize("chosen", ["noise", "missing", {"renamed": "swap"}])
def test_the_report_mentions_a_swap_or_an_average_only_if_there_was_one(chosen):
    text = said(weakspot.perturb(loans(100), model=by_income, label="label", perturbations=chosen))
    assert ("swapped the values" in text) == (chosen not in ("noise", "missing"))
    assert ("far more than this average" in text) == (chosen == "missing")
