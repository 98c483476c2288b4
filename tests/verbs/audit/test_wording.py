import re

import numpy as np
import polars as pl
import pytest

import weakspot
from weakspot.report.numbers import percent
from weakspot.rules.rule import node_of
from weakspot.rules.words import to_words

ROLES = {"label": "relapse", "score": "points", "threshold": 5}
UNLAWFUL = "Treating people differently by a protected attribute may be unlawful"


def said(report):
    return " ".join(str(report).split())


def saved(report, path):
    report.save(path)
    return path.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def rows():
    """The points overstate the risk in the clan b."""
    random = np.random.default_rng(0)
    clan, level = random.choice(["a", "b"], 2000, p=[0.7, 0.3]), random.integers(1, 8, 2000)
    relapse = (random.random(2000) < level / 8).astype(int)
    return pl.DataFrame({"clan": clan, "points": level + 3 * (clan == "b"), "relapse": relapse})


@pytest.fixture(scope="module")
def report(rows):
    return weakspot.audit(rows, **ROLES, protected="clan")


def test_advice_to_treat_a_protected_group_differently_carries_a_warning(report):
    opening = said(report).partition(" Scorecard ")[0]
    assert "give them their own threshold" in opening
    assert f"Warning: defect 1 uses 'clan'. {UNLAWFUL}" in opening


@pytest.mark.parametrize(("name", "is_warned"), [("sex", True), ("site", False)])
def test_a_column_can_be_protected_by_its_name(rows, name, is_warned):
    found = weakspot.audit(rows.rename({"clan": name}), **ROLES, find="defects")
    assert found.defects
    assert (UNLAWFUL in said(found)) == is_warned


def test_fairness_is_in_the_headline_and_comes_before_the_defects(report, tmp_path):
    assert "confirmed; the model behaves differently by clan (2,000 rows)" in said(report)
    assert "\nFairness: " in str(report)
    page = saved(report, tmp_path / "report.html")
    links = re.findall(r'<a href="#(section-\d+)">(.*?)</a>', page)
    assert links == re.findall(r'<section id="(.*?)">\s*<h2>(.*?)</h2>', page)
    assert [title for _, title in links[:3]] == ["Scorecard", "Fairness", "Defects"]


def test_the_size_of_a_defect_is_given_in_rows_with_the_label(report):
    [defect] = report.defects
    rows = round(defect.n * defect.gap, -1)
    way = "many" if defect.kind == "too_high" else "few"
    assert "The label (relapse) is “1” in" in said(report)
    assert f"expects about {rows:.0f} too {way} of them to have that label." in said(report)


def test_many_defects_are_counted_in_the_advice_and_folded_in_the_page(report, tmp_path):
    many = report.model_copy(update={"defects": report.defects * 8})
    assert "Warning: all eight defects use 'clan'." in said(many)
    page = saved(many, tmp_path / "report.html")
    before, _, after = page.partition("<summary>Details of defects 4 to 8</summary>")
    assert (before.count('id="defect-'), after.count('id="defect-')) == (3, 5)


@pytest.mark.parametrize("suffix", ["html", "md"])
def test_the_adjusted_p_value_is_explained_once_after_the_first(report, tmp_path, suffix):
    many = report.model_copy(update={"defects": report.defects * 2})
    _, after_first, *later = saved(many, tmp_path / f"report.{suffix}").split("Adjusted p-value")
    assert after_first.count("An adjusted p-value is") == 1
    assert "An adjusted p-value is" not in "".join(later)


def test_a_share_names_the_rows_that_the_metric_counts(rows):
    found = weakspot.audit(rows, **ROLES, metric="recall", find="errors")
    positive = rows.filter(relapse=1)
    inside = positive.filter(clan="a").height
    share = f"{inside / positive.height:.0%} of all such rows"
    assert f"{inside} rows whose label is positive ({share})" in said(found)


def test_a_repeated_column_is_not_said_to_be_renamed(tmp_path):
    (path := tmp_path / "twice.csv").write_text("x,x,wrong\n" + "a,a,1\nb,b,0\n" * 50)
    found = weakspot.audit(path, loss="wrong")
    assert "'x' appears more than once with the same values" in said(found)
    assert "DuckDB" not in said(found)
    assert "x_1" not in found.findings[0].rule.to_sql("duckdb")


def test_a_label_that_became_common_is_not_blamed_on_the_order_of_the_rows():
    table = {"y": [1] * 215 + [0] * 285, "guess": ([1] + [0] * 19) * 25}
    text = said(weakspot.audit(table, label="y", prediction="guess"))
    assert "It predicts '1' for 5.0% of the rows, but 43.0% have that label" in text
    assert "line up" not in text


def test_a_better_threshold_is_named():
    table = {"y": [0] * 300 + [1] * 200, "p": [0.1] * 150 + [0.2] * 150 + [0.3] * 199 + [0.6]}
    text = said(weakspot.audit(table, label="y", score="p"))
    assert re.search(r"suit it better\. Setting the threshold option to 0\.[23]\d would", text)


def test_rounding_to_all_or_nothing_shows_one_decimal():
    shares = (1 - 1e-12, 1e-12, -1e-12, 0.9999, 0.00002)
    assert list(map(percent, shares)) == ["100.0%", "0.0%", "0.0%", "99.99%", "0.002%"]


def test_three_conditions_are_joined_by_one_and():
    rule = weakspot.Rule.parse("a = 0 AND b = 0 AND c IN ('x', 'y')")
    assert to_words(node_of(rule)) == "a is 0, b is 0, and c is “x” or “y”"


def rentals(busy_level, offset=0):
    """The errors are 3 times as large in the busy hours."""
    random = np.random.default_rng(0)
    hour = random.integers(24, size=2000)
    level = np.where(hour >= 12, busy_level, 20.0) + offset
    count = level + random.uniform(-10, 10, 2000) * np.where(hour >= 12, 3, 1)
    table = pl.DataFrame({"hour": hour, "count": count, "guess": level})
    return weakspot.audit(table, label="count", prediction="guess")


def test_errors_that_only_grow_with_the_values_are_not_called_hard_cases(tmp_path):
    report = rentals(140)
    larger, text = report.findings[0].larger_values, said(report)
    expected = {"times": 7, "inside": 15 / 140, "outside": 5 / 20}
    assert dict(larger) == pytest.approx(expected, rel=0.05)
    assert "1 weak spot where the values are larger" in text
    assert "times as large as elsewhere. Relative to their size, the error is lower" in text
    assert "audit again with the relative error as the metric" in text
    assert "hard" not in text
    for form in (text, saved(report, tmp_path / "report.md")):
        assert form.count("interval allows for the whole search") == 1
    assert "In the worst range, they could still be off by up to" in text


@pytest.mark.parametrize(("busy_level", "offset"), [(40, 0), (140, -15)])
def test_larger_values_excuse_neither_still_larger_errors_nor_signed_labels(busy_level, offset):
    report = rentals(busy_level, offset)
    assert report.findings[0].larger_values is None
    assert "These are hard cases" in said(report)
