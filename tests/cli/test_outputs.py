"""No output costs an input, another output, the user's cells or the result."""

import csv
import io
import json
import os
import signal
import stat
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import weakspot
from weakspot.report import html

AUDIT = ("audit", "t.csv", "--loss", "wrong")
CLAIM = "loss = 'wrong'\n{}\n[[claim]]\nat_most = 0.9\n{}"
on_posix = pytest.mark.skipif(os.name != "posix", reason="It needs modes, links and signals.")


@pytest.fixture(autouse=True)
def table(cli):
    rng = np.random.default_rng(0)
    site = rng.choice(list("abcd"), 400)
    wrong = (rng.random(400) < np.where(site == "a", 0.6, 0.1)).astype(int)
    table = pl.DataFrame({"site": site, "wrong": wrong})
    table.write_csv("t.csv")
    table.write_json("t.json")
    return table


def files():
    return {path: path.read_bytes() for path in Path().glob("*.*")}


@pytest.mark.parametrize(
    "keys", [("training = 't.json'", ""), ("", "target = 't.json'"), ("", "benchmarks = 't.json'")]
)
def test_a_table_that_the_claims_name_is_not_overwritten(cli, keys):
    Path("c.toml").write_text(CLAIM.format(*keys))
    before, result = files(), cli("check", "t.csv", "--claims", "c.toml", "--out", "t.json")
    assert (result.exit_code, result.stdout, files()) == (2, "", before)
    assert "it is one of the input files" in result.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--save-claims", "weakspot.toml"), "is one of the input files"),
        (("--config", "own.toml", "--save-claims", "./own.toml"), "is one of the input files"),
        (("--save-membership", "m.csv", "--save-weights", "./m.csv"), "another output"),
    ],
)
def test_neither_the_config_nor_another_output_is_overwritten(cli, words, cause):
    for name in ("weakspot.toml", "own.toml"):
        Path(name).write_text("top = 3")
    before, result = files(), cli(*AUDIT, *words)
    assert (result.exit_code, cause in result.stderr, files()) == (2, True, before)


def test_a_file_that_the_model_loads_is_not_overwritten(cli):
    Path("weights.json").write_text("[1]")
    Path("loads_weights.py").write_text(
        "import json, pathlib\nweights = json.loads(pathlib.Path('weights.json').read_text())\n"
        "def model(table):\n    return weights * len(table)\n"
    )
    words = ("--label", "wrong", "--model", "loads_weights:model", "--out", "weights.json")
    before, result = files(), cli("audit", "t.csv", *words)
    assert (result.exit_code, "is one of the input files" in result.stderr, files()) == (
        2,
        True,
        before,
    )
    assert "400 rows" in " ".join(result.stdout.split())


def test_a_log_in_a_folder_is_not_overwritten_but_an_earlier_report_there_is(cli):
    Path("logs").mkdir()
    log = Path("logs/samples_sums_2024-01-01T00-00-00.000000.jsonl")
    samples = (
        {"doc_id": i, "doc": {"n": i}, "resps": [], "filtered_resps": [], "doc_hash": "", "acc": 1}
        for i in range(50)
    )
    log.write_text("".join(json.dumps(one) + "\n" for one in samples))
    log = log.rename(log.with_suffix(".json"))
    before, words = log.read_text(), ("audit", "logs", "--no-embed", "--out")
    assert [cli(*words, "logs/report.json").exit_code for _ in range(2)] == [0, 0]
    assert (cli(*words, log).exit_code, log.read_text()) == (2, before)


def test_a_result_is_not_saved_over_its_data():
    report, before = weakspot.audit("t.json", loss="wrong"), files()
    with pytest.raises(weakspot.WeakspotError, match="is one of the input files"):
        report.save("t.json")
    assert files() == before
    Path("out").mkdir()
    for _ in range(2):
        report.save("out/t.json")


@pytest.mark.parametrize("separator", [",", ";"])
def test_saved_rows_keep_the_users_cells_and_columns(cli, table, separator):
    header = ["", "site", "wrong", "zip", "price", "day", "remark", "ok", "ok", "in_weak_spot"]
    remarks = ["NA", "=1+1", "+44 20", " padded ", "", 'a "b", c']
    rows = [
        [str(i), site, str(wrong), "007", "1.50", "31/01/2024", remarks[i % 6], "TRUE", "TRUE", "?"]
        for i, (site, wrong) in enumerate(table.rows())
    ]
    with open("t.csv", "w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([header, *rows])
    result = cli(*AUDIT, "--save-membership", "m.csv", "--save-weights", "w.parquet")
    saved = list(csv.reader(io.StringIO(Path("m.csv").read_text()), delimiter=separator))
    assert [row[:10] for row in saved] == [header, *rows]
    assert saved[0][10:] == ["weak_spot_1", "in_weak_spot_2"]
    assert [row[10] for row in saved[1:]] == [str(row[1] == "a").lower() for row in rows]
    assert "the new column is named 'in_weak_spot_2'" in result.stderr
    typed = pl.read_parquet("w.parquet").select("zip", "price", "day", "remark", "ok")
    assert typed.row(0) == ("007", 1.5, "31/01/2024", "NA", True)


def test_saved_rows_keep_the_types_of_a_parquet_file_and_gain_joined_columns(cli, table):
    own = table.select(
        pl.col("site").cast(pl.Categorical),
        user=pl.struct(age=pl.lit(3)),
        at=pl.lit(datetime(2024, 1, 1, tzinfo=UTC)),
        amount=pl.lit(Decimal("1.10")),
        ratio=float("nan"),
    )
    own.write_parquet("t.parquet")
    table.select("wrong").write_csv("late.csv")
    words = ("--join", "late.csv", "--loss", "wrong", "--save-membership", "m.parquet")
    assert cli("audit", "t.parquet", *words).exit_code == 0
    saved = pl.read_parquet("m.parquet")
    assert saved.columns == [*own.columns, "wrong", "weak_spot_1", "in_weak_spot"]
    assert saved.select(own.columns).schema == own.schema
    assert saved.select(own.columns).equals(own)


@pytest.mark.parametrize(
    ("words", "lost"),
    [
        ((*AUDIT, "--save-membership", "m.csv"), "m.csv"),
        (("check", "t.csv", "--claims", "c.toml", "--junit", "j.xml"), "j.xml"),
        (("perturb", "t.csv", "--model", "says_one:model", "--save-rows", "m.csv"), "m.csv"),
        ((*AUDIT, "--save-claims", "found.toml"), "r.json"),
    ],
)
def test_a_full_disk_costs_neither_the_result_nor_another_file(cli, monkeypatch, words, lost):
    Path("c.toml").write_text(CLAIM.format("", ""))
    Path("says_one.py").write_text("def model(table):\n    return [1] * len(table)\n")
    Path(lost).write_text("earlier")
    replace = os.replace

    def failing(source, target):
        if Path(target).name == lost:
            raise OSError(28, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", failing)
    result = cli(*words, "--out", "r.json", "--format", "json")
    assert (result.exit_code, json.loads(result.stdout)["kind"]) == (2, words[0])
    assert f"Cannot write {lost}: No space" in result.stderr
    [other] = {words[-1], "r.json"} - {lost}
    assert (Path(lost).read_text(), Path(other).exists()) == ("earlier", True)
    assert not list(Path().glob(".weakspot*"))


def test_a_fault_in_one_form_costs_no_other(cli, monkeypatch):
    monkeypatch.setattr(html, "page", lambda _: 1 / 0)
    result = cli(*AUDIT, "--out", "r.html", "--out", "r.json")
    assert (result.exit_code, "site = 'a'" in result.stdout) == (70, True)
    assert weakspot.load("r.json").findings


def test_a_summary_that_fails_costs_no_result(table):
    def llm(prompt):
        if "confirmed findings" in prompt:
            raise ConnectionError("The server went away.")
        return "[]"

    report = weakspot.audit(table, loss="wrong", llm=llm, summary=True)
    assert (len(report.findings), report.summary) == (1, None)
    assert any(note.startswith("Warning: there is no written summary") for note in report.notes)


@on_posix
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_an_overwritten_file_keeps_its_mode_and_its_link(cli, mode):
    Path("kept.md").write_text("earlier")
    Path("kept.md").chmod(mode)
    Path("r.md").symlink_to("kept.md")
    assert cli(*AUDIT, "--out", "r.md").exit_code == 0
    assert "site" in Path("kept.md").read_text()
    assert (stat.S_IMODE(Path("kept.md").stat().st_mode), Path("r.md").is_symlink()) == (mode, True)


@on_posix
def test_a_named_pipe_is_written_to_and_not_replaced(cli):
    os.mkfifo("r.md")
    reader = os.open("r.md", os.O_RDONLY | os.O_NONBLOCK)
    assert cli(*AUDIT, "--out", "r.md").exit_code == 0
    assert (b"site" in os.read(reader, 10_000), Path("r.md").is_fifo()) == (True, True)
    os.close(reader)


@on_posix
def test_sigterm_removes_staged_rows(tmp_path):
    code = """
import os, signal, polars, weakspot
save = polars.DataFrame.write_parquet
def save_and_stop(table, path, **options):
    save(table, path, **options)
    print(path, flush=True)
    os.kill(os.getpid(), signal.SIGTERM)
polars.DataFrame.write_parquet = save_and_stop
weakspot.audit("t.csv", loss="wrong", engine="stream")
"""
    (staging := tmp_path / "staging").mkdir()
    environment = os.environ | {"TMPDIR": str(staging)}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert (done.returncode, str(staging) in done.stdout.decode()) == (-signal.SIGTERM, True)
    assert not list(staging.iterdir())


def test_the_rows_of_perturb_and_shortcuts_are_the_users_too(cli, table):
    table.with_row_index("n").with_columns(price=pl.lit("1.50")).write_csv("t.csv")
    Path("by_site.py").write_text("def model(table):\n    return table['site'] == 'a'\n")
    perturb = ("perturb", "--model", "by_site:model", "--sample", 50, "--save-rows")
    shortcuts = (
        "shortcuts",
        "--label",
        "wrong",
        "--inputs",
        "site",
        "--inputs",
        "n",
        "--save-hard-rows",
    )
    lines = set(Path("t.csv").read_text().splitlines())
    for verb, *words in (perturb, shortcuts):
        assert cli(verb, "t.csv", *words, "rows.csv").exit_code == 0
        saved = {
            ",".join(line.split(",")[:4]) for line in Path("rows.csv").read_text().splitlines()
        }
        assert len(saved) > 50
        assert saved < lines
