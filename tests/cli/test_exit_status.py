"""No failure is taken for a gate's verdict, and no gate passes without a test."""

import json
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from weakspot.verbs.audit import api

AUDIT = ("audit", "t.csv", "--loss", "wrong")
REPORT = ("report", os.path.abspath("tests/compatibility/0.1.0/reports/audit.json"))
on_posix = pytest.mark.skipif(os.name != "posix", reason="It needs the shell's redirections.")


@pytest.fixture(autouse=True)
def table(tmp_path):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"x": rng.random(400), "wrong": (rng.random(400) < 0.2).astype(int)})
    table.write_csv(tmp_path / "t.csv")
    return table


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (ZeroDivisionError("of ours"), 70, "ZeroDivisionError: of ours"),
        (pl.exceptions.PanicException("in Rust"), 70, "a bug in weakspot"),
        (EOFError(), 70, "a bug in weakspot"),
        (MemoryError(), 2, "out of memory"),
        (OSError(28, "No space left on device"), 2, "No space left"),
    ],
)
def test_a_crash_is_no_verdict(cli, monkeypatch, error, status, message):
    def crash(*_):
        raise error

    monkeypatch.setattr(api, "profile_data", crash)
    result = cli(*AUDIT, "--fail-on-findings")
    assert (result.exit_code, message in result.stderr) == (status, True)


@pytest.mark.parametrize("code", [0, 1])
def test_a_model_that_ends_the_program_is_no_verdict(cli, tmp_path, code):
    (tmp_path / f"script{code}.py").write_text(f"import sys\nsys.exit({code})\n")
    result = cli("audit", "t.csv", "--label", "wrong", "--model", f"script{code}:model")
    assert (result.exit_code, "sys.exit" in result.stderr) == (2, True)


@pytest.mark.heavy
@on_posix
@pytest.mark.parametrize("words", [(*REPORT, "--out", "r.md"), ("--help",)])
@pytest.mark.parametrize("output", ["closed pipe", "closed", "/dev/full"])
def test_output_that_cannot_be_written_exits_with_2(tmp_path, words, output):
    if output == "/dev/full" and not os.path.exists(output):
        pytest.skip("This system has no /dev/full.")
    reader, writer = os.pipe()
    os.close(reader)
    redirection = {"closed pipe": "", "closed": ">&-"}.get(output, f">{output}")
    shell = ["sh", "-c", f'"$@" {redirection}', "sh", sys.executable, "-m", "weakspot", *words]
    done = subprocess.run(shell, stdout=writer, stderr=subprocess.PIPE, text=True, cwd=tmp_path)
    os.close(writer)
    assert (done.returncode, "Error: " in done.stderr) == (2, True)
    assert "Traceback" not in done.stderr
    assert (tmp_path / "r.md").exists() == ("--out" in words)


def test_a_flag_given_twice_gets_a_warning(cli):
    repeatable = ("--features", "x", "--features", "x")
    result = cli(*AUDIT, "--alpha", 0.1, "--alpha=0.2", *repeatable, "--format", "json")
    [warning] = [note for note in json.loads(result.stdout)["notes"] if "was given" in note]
    assert warning.startswith("Warning: --alpha was given 2 times")
    assert (result.stderr.count(warning), json.loads(result.stdout)["alpha"]) == (1, 0.2)
    assert "--embed/--no-embed was given" in cli(*AUDIT, "--embed", "--no-embed").stderr


def test_an_audit_that_searched_nothing_does_not_pass(cli):
    assert cli(*AUDIT, "--fail-on-findings").exit_code == 0
    for obstacle in (("--ignore", "x"), ("--min-size", 300)):
        result = cli(*AUDIT, *obstacle, "--fail-on-findings")
        assert (result.exit_code, "cannot pass" in result.stderr) == (2, True)
        assert result.stdout
        assert cli(*AUDIT, *obstacle).exit_code == 0


@pytest.mark.parametrize("verb", [("audit",), ("compare", "--baseline", "wrong")])
def test_a_metric_that_counts_no_row_does_not_pass(cli, table, verb):
    roles = ("--label", "y", "--prediction", "new", "--metric", "recall", "--positive", 1)
    table.with_columns(y=0, new="wrong").write_csv("t.csv")
    result = cli(verb[0], "t.csv", *roles, *verb[1:], "--fail-on-findings")
    assert (result.exit_code, "cannot pass" in result.stderr) == (2, True)


def test_shift_fails_on_a_gap_that_is_all_mix_and_does_not_pass_without_labels(cli):
    rng = np.random.default_rng(0)

    def rows(share_of_hard):
        is_hard = rng.random(1500) < share_of_hard
        y = rng.integers(2, size=1500)
        wrong = rng.random(1500) < np.where(is_hard, 0.4, 0.05)
        return pl.DataFrame({"is_hard": is_hard, "y": y, "guess": y ^ wrong})

    def gated(target):
        target.write_csv("b.csv")
        words = ("--label", "y", "--prediction", "guess", "--fail-on-findings", "--format", "json")
        return cli("shift", "a.csv", "b.csv", *words)

    rows(0.2).write_csv("a.csv")
    worse = gated(rows(0.8))
    assert (worse.exit_code, json.loads(worse.stdout)["findings"]) == (1, [])
    assert gated(rows(0.2)).exit_code == 0
    unlabelled = gated(rows(0.2).drop("y"))
    assert (unlabelled.exit_code, "tested nothing" in unlabelled.stderr) == (0, True)
    assert "but has 'y_true'" in gated(rows(0.2).rename({"y": "y_true"})).stderr
    assert gated(rows(0.2).with_columns(guess=None)).exit_code == 1


def test_perturb_does_not_pass_if_no_row_was_changed(cli, tmp_path):
    (tmp_path / "unchanging.py").write_text(
        "def model(table):\n    return [1] * len(table)\ndef same(table):\n    return table\n"
    )
    words = ("--model", "unchanging:model", "--perturbations", "unchanging:same")
    result = cli("perturb", "t.csv", *words, "--fail-above", 0.1)
    assert (result.exit_code, "cannot pass" in result.stderr) == (2, True)


@pytest.mark.heavy
@pytest.mark.parametrize(
    "verb", [("audit",), ("shift", "before.csv"), ("compare", "--baseline", "old")]
)
def test_a_gate_does_not_pass_by_leaving_out_unanswered_rows(cli, table, verb):
    table = table.with_columns(y=pl.int_range(400) % 2).select(
        "x", "y", guess=pl.col("y") ^ pl.col("wrong")
    )
    table = table.with_columns(old="guess")
    table.write_csv("before.csv")

    def status(is_answered, *more):
        table.with_columns(guess=pl.when(is_answered).then("guess")).write_csv("t.csv")
        words = ("t.csv", "--label", "y", "--prediction", "guess", "--fail-on-findings")
        return cli(*verb, *words, "--features", "x", *more).exit_code

    choices = ((), ("--unanswered", "wrong"), ("--unanswered", "skip"))
    assert [status(pl.col("x") < 0.7, *choice) for choice in choices] == [1, 1, 0]
    assert status(pl.int_range(400) > 0) == 0


def test_a_gate_does_not_pass_on_outputs_that_seem_misread_or_on_a_fold_number(cli, table):
    y = pl.int_range(400) % 2
    table.select("x", y=y, guess=1 - (y ^ pl.col("wrong"))).write_csv("reversed.csv")
    table.select("wrong", fold=pl.int_range(400) % 5).write_csv("t.csv")
    misread = ("audit", "reversed.csv", "--label", "y", "--prediction", "guess")
    for words, cause in ((misread, "may be misread"), (AUDIT, "no subgroups of the cases")):
        result = cli(*words, "--fail-on-findings")
        assert (result.exit_code, cause in result.stderr) == (2, True)


def test_a_comparison_does_not_pass_by_leaving_out_unanswered_rows(cli, table):
    y = pl.int_range(400) % 2
    old = y ^ pl.col("wrong")
    table.select("x", y=y, old=old, new=pl.when(pl.col("x") < 0.7).then(y)).write_csv("t.csv")
    words = ("compare", "t.csv", "--label", "y", "--prediction", "new", "--baseline", "old")
    choices = ((), ("--unanswered", "wrong"), ("--unanswered", "skip"))
    assert [cli(*words, "--fail-on-findings", *one).exit_code for one in choices] == [1, 1, 0]
