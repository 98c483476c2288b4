import html
import os
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import weakspot
from benchmarks.datasets.synthetic import standard_table
from weakspot.records.base import Estimate, Measure
from weakspot.report.numbers import Units, number, percent

SAVED = Path(__file__).parents[1] / "compatibility" / "0.1.0" / "reports" / "audit.json"


def test_hostile_text_stays_text_in_the_terminal(hostile_report):
    text = str(hostile_report)
    assert "[red]rich[/red] \\x1b[31m\\u202e" in text
    assert not {"\x1b", "\u202e"} & set(text)
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("form", ["markdown", "card"])
def test_hostile_text_stays_text_in_markdown(hostile_report, form):
    page = MarkdownIt("commonmark").enable("table").render(hostile_report._as(form))
    assert not any(tag in page for tag in ("<script", "<img", "<a ", "<em>", "\x1b"))
    assert "a|b `c` *d* [e](http://f) @g" in html.unescape(page)


def test_hostile_text_stays_text_in_html(hostile_report):
    page = hostile_report._as("html")
    assert not any(tag in page for tag in ("<script", "<img", "\x1b"))
    assert "&lt;script&gt;alert(1)" in page
    assert "{{ 7 * 7 }}" in page


def test_the_report_has_every_part():
    page = weakspot.load(SAVED)._as("html")
    parts = (
        "Error rate in each weak spot",
        "Share of all errors",
        "What to do:",
        "Example rows",
        "Hypotheses",
        "How the context was read",
        "Where performance is unknown",
        "Guarantees and assumptions",
        "Its fingerprint",
    )
    assert [part for part in parts if part not in page] == []


def test_the_model_card_says_what_failed_what_was_tested_and_what_is_unknown():
    card = weakspot.load(SAVED)._as("card")
    headings = [line for line in card.splitlines() if line.startswith("### ")]
    assert headings[:3] == [
        "### Weak spots",
        "### What was tested",
        "### Where performance is unknown",
    ]


def test_example_rows_can_be_left_out():
    table = standard_table(0, 1000, ["x0 >= 0.8"], 0.6).select("x0", "x1", "wrong")
    [shown] = weakspot.audit(table, loss="wrong").findings
    assert all(float(row[0]) >= 0.8 and row[1] == "1" for row in shown.examples.rows)
    bare = weakspot.audit(table, loss="wrong", examples=False)
    assert shown.examples.rows[0][0] not in bare._as("json") + bare._as("html")


def test_an_interrupted_save_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def interrupted(path, content):
        path.write_text("half")
        raise KeyboardInterrupt

    (tmp_path / "r.html").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        weakspot.load(SAVED).save(tmp_path / "r.html")
    assert (os.listdir(tmp_path), (tmp_path / "r.html").read_text()) == (["r.html"], "old")


def test_small_numbers_are_not_rounded_to_nothing():
    assert [percent(share) for share in (0, 0.0002, 0.128, 0.9998)] == [
        "0.0%",
        "0.02%",
        "12.8%",
        "99.98%",
    ]
    assert [number(value) for value in (0, 0.00123, 29.66, 12345.6)] == [
        "0",
        "0.00123",
        "29.7",
        "12,346",
    ]


@pytest.mark.parametrize(
    ("is_rate", "parts", "text"),
    [
        (False, (126.98, 126.55, 127.41), "127.0 (126.5 to 127.4)"),
        (False, (5.0, 5.0, 5.0), "5.00 (5.00 to 5.00)"),
        (True, (0.1, 0.0997, 0.1003), "10.00% (9.97% to 10.03%)"),
    ],
)
def test_a_narrow_interval_gets_the_digits_that_show_it(is_rate, parts, text):
    estimate = Estimate(**dict(zip(("value", "low", "high"), parts, strict=True)))
    assert Units(Measure(is_rate=is_rate, higher_is_better=False)).estimate(estimate) == text


def test_the_model_card_keeps_warnings_and_says_which_data_it_is_about():
    report = weakspot.audit({"x": range(12), "wrong": [0, 1] * 6}, loss="wrong")
    card = report._as("card")
    assert "nothing was searched" in card
    assert report.run.fingerprint in card
