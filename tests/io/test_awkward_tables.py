"""Awkward files, from the command line to the findings."""

import json

import duckdb
import numpy as np
import polars as pl
import pytest

import weakspot
from weakspot import Rule

ROWS = 600
RNG = np.random.default_rng(0)
IS_HARD = RNG.random(ROWS) < 0.3
TRUTH = RNG.random(ROWS) < 0.4
WRONG = RNG.random(ROWS) < np.where(IS_HARD, 0.6, 0.05)
GUESS = TRUTH ^ WRONG
BASE = pl.DataFrame({"kind": np.where(IS_HARD, "hard", "easy"), "label": TRUTH, "pred": GUESS})


@pytest.fixture
def audit(cli):
    def run(table, *words):
        table.write_csv("t.csv")
        return json.loads(cli("audit", "t.csv", "--format", "json", *words).stdout)

    return run


def rules_of(report):
    return [(finding["rule"], finding["n"]) for finding in report["findings"]]


@pytest.mark.parametrize(
    ("labels", "predictions"),
    [
        (("no", "yes"), ("0", "1")),
        (("False", "True"), ("0.0", "1.0")),
        (("No", "Yes "), ("no", "yes")),
        (("101", "foo"), ("101.0", "foo")),
        (("zebra", "ant"), ("zebra", "ant")),
    ],
)
def test_the_spelling_of_classes_changes_no_result(audit, labels, predictions):
    report = audit(
        BASE.with_columns(label=np.take(labels, TRUTH * 1), pred=np.take(predictions, GUESS * 1)),
        *("--metric", "recall"),
    )
    assert report["overall"]["value"] == pytest.approx(GUESS[TRUTH].mean())
    assert rules_of(report) == [("kind = 'hard'", (IS_HARD & TRUTH).sum())]
    assert f"The positive class is {labels[1].strip()!r}" in " ".join(report["notes"])


def test_rows_without_a_label_or_a_prediction_are_left_out_and_counted(audit):
    table = BASE.cast(pl.String)
    table[0, "label"], table[1, "pred"], table[2, "pred"] = "NA", "", "NaN"
    report = audit(table)
    assert report["n"] == ROWS - 3
    assert report["overall"]["value"] == pytest.approx(WRONG[3:].mean())
    assert "Left out 3 rows" in " ".join(report["notes"])


def test_an_answer_that_is_no_number_is_wrong_and_not_left_out(audit):
    answers = [str(number) for number in range(ROWS)]
    report = audit(pl.DataFrame({"label": answers, "pred": ["no idea", *answers[1:]]}))
    assert (report["n"], report["overall"]["value"]) == (ROWS, pytest.approx(1 / ROWS))


def test_text_among_the_numbers_of_a_regression_is_named(cli):
    truth = RNG.random(ROWS).round(3)
    pl.DataFrame({"label": truth, "pred": ["failed", *map(str, truth[1:] + 1)]}).write_csv("t.csv")
    result = cli("audit", "t.csv")
    assert result.exit_code == 2
    assert "'failed'" in result.stderr
    assert cli("audit", "t.csv", "--types", "pred=number").exit_code == 0


def test_a_marker_of_missing_values_is_a_subgroup(audit):
    report = audit(BASE.with_columns(kind=np.where(IS_HARD, "?", RNG.choice(["a", "b"], ROWS))))
    assert rules_of(report) == [("kind IS NULL", IS_HARD.sum())]


def test_dates_are_sliced_by_the_hour(audit):
    hours = np.where(IS_HARD, RNG.integers(0, 6, ROWS), RNG.integers(6, 24, ROWS))
    times = [f"{RNG.integers(1, 29)}/03/2024 {hour}:30 +0100" for hour in hours]
    [(rule, rows)] = rules_of(audit(BASE.with_columns(kind=pl.Series(times))))
    assert (rule.startswith("hour(kind) <"), rows) == (True, IS_HARD.sum())


@pytest.mark.parametrize("name", ['say "hi"', "a.b c", "select", "名前", "it's", "^k.*", "*"])
def test_a_rule_on_any_name_parses_back_and_selects_the_same_rows(audit, name):
    table = BASE.with_columns(kind=np.where(IS_HARD, 'O\'Neil "jr"', "x")).rename({"kind": name})
    [(rule, _)] = rules_of(audit(table))
    assert Rule.parse(rule).mask("t.csv").tolist() == IS_HARD.tolist()
    query = f"SELECT count(*) FROM read_csv('t.csv') WHERE {rule}"
    assert duckdb.sql(query).fetchall() == [(IS_HARD.sum(),)]


def test_unusable_columns_are_skipped_or_pooled_and_the_rest_runs(audit):
    table = BASE.with_columns(
        constant=1,
        empty=None,
        case=pl.Series([f"c{row}" for row in range(ROWS)]),
        levels=RNG.zipf(1.3, ROWS).astype(str).astype(object) + "x",
        wild=np.where(RNG.random(ROWS) < 0.1, np.inf, RNG.random(ROWS)),
        rare=(RNG.random(ROWS) < 0.02) * RNG.random(ROWS),
    )
    report = audit(table)
    assert rules_of(report) == [("kind = 'hard'", IS_HARD.sum())]
    assert set(report["searched"]) == {"kind", "levels", "wild", "rare"}
    notes = " ".join(report["notes"])
    assert all(repr(name) in notes for name in ("constant", "empty", "case", "levels"))


@pytest.mark.parametrize("name", ["is_correct", "residual"])
def test_a_column_that_gives_the_error_away_is_no_finding(name):
    truth = RNG.normal(size=ROWS)
    error = RNG.normal(size=ROWS) * np.where(IS_HARD, 3, 1)
    leak = {"is_correct": np.abs(error) < 1, "residual": error}[name]
    report = weakspot.audit({"y": truth, "pred": truth + error, "hard": IS_HARD, name: leak})
    assert any(f"{name!r} may leak the" in note for note in report.notes)
    assert {finding.rule.columns for finding in report.findings} == {("hard",)}


def test_a_second_file_is_joined_by_id_in_any_order(audit):
    table = BASE.with_row_index("case_id")
    table.select("case_id", "pred").reverse().head(-10).write_csv("p.csv", separator=";")
    report = audit(table.drop("pred"), "--join", "p.csv", "--id", "case_id")
    assert report["overall"]["value"] == pytest.approx(WRONG[10:].mean())
    assert "Rows without a match: 10 in the data" in " ".join(report["notes"])


def test_the_reading_options_are_flags(cli, tmp_path):
    (tmp_path / "t.csv").write_text("01/02/2024;1,250;7\n03/04/2024;1,750;8\n")
    words = "--header on,loss,code --month-first --decimal , --types code=category --format json"
    rule = "month(\"on\") = 3 AND code = '8'"
    report = json.loads(cli("audit", "t.csv", *words.split(), "--hypothesis", rule).stdout)
    assert report["overall"]["value"] == 1.5
    assert report["hypotheses"][0]["n"] == 1


def test_markup_in_a_file_stays_text(cli, tmp_path):
    name, value = "<script>[red]x", "\x1b[31m=SUM(A1) **b** <script>"
    BASE.with_columns(kind=np.where(IS_HARD, value, "z")).rename({"kind": name}).write_csv("t.csv")
    printed = cli("audit", "t.csv", "--out", "r.html").stdout
    assert name in printed
    assert "\x1b" not in printed
    assert "<script>" not in (tmp_path / "r.html").read_text()
    assert "\x1b" not in cli("audit", "t.csv", "--label", "\x1b[2J").stderr
