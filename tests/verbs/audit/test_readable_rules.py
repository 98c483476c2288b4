"""Rules on text stay short, and may compare two lengths."""

import duckdb
import numpy as np
import polars as pl
import pytest

import weakspot
from weakspot import Rule
from weakspot.errors import RuleError
from weakspot.report.rules import in_words

PAIRS = pl.DataFrame({"a": ["xxx", "x", "xx", None, "éé"], "b c": ["x", "xxxx", "yy", "x", "xxx"]})


def repeated_items(wording, items=200, repeats=14):
    """Half of the items are hard in every repeat."""
    rng = np.random.default_rng(0)
    item = np.repeat(np.arange(items), repeats)
    return pl.DataFrame(
        {
            "item": item,
            "question": [wording.format(one) for one in item],
            "shots": rng.integers(0, 5, len(item)),
            "wrong": rng.random(len(item)) < np.where(item % 2, 0.9, 0.1),
        }
    )


def test_long_texts_are_never_levels():
    table = repeated_items("Question {}: which of the following statements about cells is true?")
    report = weakspot.audit(table, loss="wrong", features=["question", "shots"])
    assert report.searched == ("shots",)
    assert "Skipped columns that hold long texts: 'question'." in report.notes
    assert any("use the text option" in note for note in report.notes)


def test_a_long_text_among_short_levels_is_not_named():
    table = repeated_items("{}", items=4, repeats=200)
    table = table.with_columns(pl.col("question").replace("1", "a long reply " * 30))
    report = weakspot.audit(table, loss="wrong", features=["question"])
    assert report.findings[0].rule.mask(table).tolist() == (table["item"] % 2 == 1).to_list()
    assert not any("reply" in str(one.rule) for one in report.findings)


def test_a_column_that_restates_the_cluster_is_not_searched():
    table = repeated_items("q{}", items=60, repeats=100)
    table = table.with_columns(topic=(pl.col("item") % 2).cast(pl.String) + "x")
    report = weakspot.audit(table, loss="wrong", cluster="item")
    assert report.searched == ("shots", "topic")
    assert any(
        "'question' identifies the same groups of rows as the cluster" in note
        for note in report.notes
    )
    named = weakspot.audit(table, loss="wrong", cluster="item", features=["question"])
    assert named.searched == ("question",)


@pytest.mark.parametrize("items", [200, 300])
def test_no_rule_lists_more_than_a_few_lines_of_levels(items):
    table = repeated_items("Shop number {}", items=items, repeats=40)
    table = table.with_columns(p=0.1 + pl.col("shots") / 20)
    report = weakspot.audit(table, label="wrong", score="p", features=["question"], top=3)
    assert report.findings
    assert report.defects
    assert max(len(str(one.rule)) for one in (*report.findings, *report.defects)) < 230


@pytest.mark.parametrize(
    ("text", "rows", "words"),
    [
        ('length(a) > length("b c")', [0], "a is longer than b c"),
        ('length(a) <= length("b c")', [1, 2, 4], "a is no longer than b c"),
        ('length(a) - length("b c") < -1', [1], "a is more than 1 character shorter than b c"),
        ('length("b c") - length(a) >= 3', [1], "b c is at least 3 characters longer than a"),
        (
            'length(a) - length("b c") BETWEEN -1 AND 0',
            [2, 4],
            "the length of a minus that of b c is from -1 to 0",
        ),
    ],
)
def test_a_rule_compares_two_lengths(text, rows, words):
    rule = Rule.parse(text)
    assert (str(rule), in_words(rule), set(rule.columns)) == (text, words, {"a", "b c"})
    assert np.flatnonzero(rule.mask(PAIRS)).tolist() == rows
    selected = duckdb.from_arrow(PAIRS.with_row_index().to_arrow()).filter(text)
    assert selected.pl()["index"].to_list() == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("length(a) > length(n)", "applies length to numbers in 'n'"),
        ("length(a) > length(nope)", "names the column 'nope'"),
        ("a > n", "can only be compared by their lengths"),
        ("length(lower(a)) > length(a)", "can only be compared by their lengths"),
        ("length_difference(a, 'a') > 0", "the only functions are"),
    ],
)
def test_other_comparisons_of_columns_are_refused(text, message):
    with pytest.raises(RuleError, match=message):
        Rule.parse(text).mask(PAIRS.with_columns(n=1))


def test_the_search_finds_a_preference_for_the_longer_text():
    rng = np.random.default_rng(0)
    first, second = rng.integers(1, 200, (2, 2000))
    table = pl.DataFrame(
        {
            "first": ["x" * one for one in first],
            "second": ["x" * one for one in second],
            "wrong": rng.random(2000) < np.where(first > second, 0.7, 0.05),
        }
    )
    report = weakspot.audit(table, loss="wrong", text=["first", "second"], embed=False)
    assert report.findings[0].rule == Rule.parse("length(first) > length(second)")
    assert "first is longer than second" in report._repr_html_()


def test_option_letters_are_not_said_to_be_confused():
    rng = np.random.default_rng(0)
    key, guess = rng.choice(list("ABCD"), (2, 1000))
    is_hard = rng.random(1000) < 0.3
    table = pl.DataFrame({"key": key, "answer": np.where(is_hard, guess, key), "hard": is_hard})
    [finding] = weakspot.audit(table, label="key", prediction="answer").findings
    assert "when the label is" not in finding.diagnosis.summary
    named = table.with_columns(pl.col("key", "answer") + "-team")
    [finding] = weakspot.audit(named, label="key", prediction="answer").findings
    assert "when the label is" in finding.diagnosis.summary
