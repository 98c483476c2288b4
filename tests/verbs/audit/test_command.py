import inspect
import json
import re
import subprocess
import sys

import pytest

import weakspot
from benchmarks.datasets.synthetic import standard_table


@pytest.fixture
def table(tmp_path):
    table = standard_table(0, 1500, ["x0 >= 0.8"], 0.5).select("x0", "c4", "wrong")
    table.write_csv(tmp_path / "t.csv")
    return table


def test_the_summary_fits_80_columns_and_files_are_saved(cli, table, tmp_path):
    result = cli("audit", "t.csv", "--loss", "wrong", "--out", "r.json", "--out", "r.html")
    assert result.exit_code == 0
    assert "x0 >= 0.8" in result.stdout
    assert max(map(len, result.stdout.splitlines())) <= 80
    assert "r.html" in result.stderr
    assert "x0 &gt;= 0.8" in (tmp_path / "r.html").read_text()
    assert cli("report", "r.json").stdout == result.stdout


def test_json_is_what_python_gives(cli, table, tmp_path):
    result = cli(
        "audit", "t.csv", "--loss", "wrong", "--hypothesis", "c4 = 'a'", "--format", "json"
    )
    expected = weakspot.audit(tmp_path / "t.csv", loss="wrong", hypotheses=["c4 = 'a'"])
    assert json.loads(result.stdout) == expected.to_dict()


def test_the_gate_fails_only_on_a_finding(cli, table):
    words = ("audit", "t.csv", "--loss", "wrong", "--fail-on-findings")
    assert cli(*words).exit_code == 1
    assert cli(*words, "--features", "c4").exit_code == 0


def test_a_model_is_named_by_module(cli, table, tmp_path):
    (tmp_path / "my_rules.py").write_text("def never(table):\n    return [0] * len(table)\n")
    assert (
        "x0 >= 0.8" in cli("audit", "t.csv", "--label", "wrong", "--model", "my_rules:never").stdout
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["t.csv", "--loss", "wrng"], "Did you mean 'wrong'"),
        (["empty.csv", "--loss", "wrong"], "is empty"),
        (["absent.csv", "--loss", "wrong"], "Check the path"),
        (["t.csv", "--loss", "wrong", "--hypothesis", "x0 >"], "cannot be parsed"),
        (["t.csv", "--loss", "wrong", "--out", "r.pdf"], "End its name in"),
        (["t.csv", "--loss", "wrong", "--out", "absent/r.html"], "folder does not exist"),
        (["t.csv", "--loss", "wrong", "--format", "xml"], "Choose text"),
        (["t.csv", "--loss", "wrong", "--hypotheses", "r.json"], "is one of the input files"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_files_as_they_were(cli, table, tmp_path, words, message):
    (tmp_path / "empty.csv").touch()
    (tmp_path / "r.json").write_text("[]")
    result = cli("audit", *words, "--out", "r.json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty.csv", "r.json", "t.csv"]
    assert (tmp_path / "r.json").read_text() == "[]"


def test_every_python_option_is_a_flag(cli):
    shown = cli("audit", "--help").stdout
    options = list(inspect.signature(weakspot.audit).parameters)[1:]
    assert [name for name in options if f"--{name.replace('_', '-')} " not in shown] == []


def test_help_imports_no_heavy_library():
    code = "import sys, weakspot.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "polars", "numba", "pydantic", "rich", "jinja2"} & set(loaded)


def test_the_demo_writes_its_report_and_says_where(cli, tmp_path):
    result = cli("demo")
    assert result.stdout.startswith("2 defects and")
    assert "1. hours_per_week < 35" in result.stdout
    text = " ".join(result.stdout.split())
    assert "Main defect: Where hours_per_week is under 35, the model's predictions are too" in text
    assert text.count("To fix the cause") == 1
    assert re.findall(r"^ (\d)\. ", result.stdout, re.M) == list("12123456")
    assert "There is a defect where hours_per_week is under 35" in text
    assert "No hypothesis pointed to defect" not in " ".join(result.stdout.split())
    assert str(tmp_path / "weakspot-demo.html") in result.stderr
    assert (tmp_path / "weakspot-demo.html").stat().st_size < 500_000
