"""The commands: setting up, importing, exporting, evaluating, and the links to other verbs."""

import csv
import gzip
import importlib.util
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import weakspot
from tests.bench.test_tasks import QUOTAS, reshaped
from tests.bench.toys import SENTIMENT, WITHOUT_MODEL
from tests.chat_server import chat_server, completion, filtered
from weakspot.bench import generated_examples as machine, importing, people
from weakspot.bench.folder import Bench
from weakspot.errors import ModelError

CLASSES = [word for name in ("positive", "negative") for word in ("--class", name)]
FIRST_VERSION = Path(__file__).with_name("format1")


@pytest.fixture
def bench(cli):
    """Run `weakspot bench VERB FOLDER ...`, which must succeed, and give what it printed."""

    def run(verb, *words, folder="b"):
        result = cli("bench", verb, folder, *words)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "json" in words else result.stdout

    return run


def lines(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def exported(bench, *words, **where):
    return [json.loads(line) for line in bench("export", *words, **where).splitlines()]


def test_init_invite_and_revoke(bench):
    bench("init", *CLASSES, "--model", "tests.bench.toys:keyword")
    invited = bench("invite", "First", "--format", "json")
    assert invited["url"] == f"http://127.0.0.1:8000/join?token={invited['token']}"
    with Bench("b") as opened:
        assert people.person_with(opened, invited["token"]).role == "contributor"
        bench("revoke", "First")
        assert people.person_with(opened, invited["token"]) is None
    assert "385 test examples" in bench("datasheet")
    assert "Round 1 is open" in bench("status")


def test_unusable_commands_are_explained(cli, bench, monkeypatch):
    bench("init", *CLASSES, "--model", "no_such_module:model")
    cases = {
        "init b --class x --class y": "already contains a benchmark",
        "init c --class x": "two or more different",
        "init c": "give --class for each class",
        "init c --class x --class y --database mysql://db": "is a mysql URL",
        "status c": "is not a benchmark",
        "status b --round 2": "no round 2",
        "status b --format xml": "Choose text or json",
        "serve b --port 0": "Cannot load 'no_such_module:model'",
        "serve b --url example.org": "Write it as https://HOST",
        "quotas b --round 7": "Name the open round or the next",
        "close b": "has no examples",
        "evaluate b": "No round has a test split",
        "export b --out x.txt": "End its name in .jsonl",
        "import b absent.jsonl": "Cannot read",
        "queue b": "one or both of --file and --perturbations",
        "audit b": "no example with a prediction",
    }
    for words, message in cases.items():
        result = cli("bench", *words.split())
        assert (result.exit_code, message in result.stderr) == (2, True), result.output
    assert not Path("c").exists()
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert 'pip install ".[bench]"' in cli("bench", "demo").stderr


@pytest.mark.parametrize(
    ("name", "rate"),
    [
        ("dynasent-v1.1-round02-dynabench-test", 2 / 3),
        ("sst-dev-validated", None),
        pytest.param("dynasent-v1.1-round02-dynabench-dev", 2 / 3, marks=pytest.mark.heavy),
        pytest.param("dynasent-v1.1-round01-yelp-dev", 2 / 3, marks=pytest.mark.heavy),
    ],
)
def test_dynasent_gets_its_gold_labels_from_its_votes(bench, data, name, rate):
    with gzip.open(data / "dynasent" / f"{name}.jsonl.gz") as file:
        rows = [json.loads(line) for line in file]
    gold = {row["text_id"]: row.pop("gold_label") for row in rows}
    bench("init", *CLASSES, "--class", "neutral", "--class", "mixed")
    bench("import", lines("votes.jsonl", rows))
    found = exported(bench)
    assert {one["source_id"]: one["gold"] for one in found} == gold
    assert {len(one["votes"]) for one in found} == {5}
    stats = bench("status", "--format", "json")
    assert (stats["error_rate"], stats["validated_error_rate"]) == (rate, rate)
    assert bench("close", "--format", "json")["writers_apart"] == ("dynabench" in name)


def test_an_import_is_whole_or_nothing_and_can_be_repeated(cli, bench, database):
    bench("init", *CLASSES, *(["--database", database] if database else []))
    good = {"body": "a\u2028b", "votes": ["positive", "negative", "positive", "positive"]}
    twice = {"body": "c", "votes": {"positive": ["v"], "negative": ["v"]}}
    for bad, words in [
        (twice, "voted twice"),
        ({"body": "c"}, "'label' is missing"),
        (1, "object"),
    ]:
        result = cli(
            "bench", "import", "b", lines("in.jsonl", [good, bad]), "--column", "text=body"
        )
        assert ("line 2" in result.stderr, words in result.stderr) == (True, True)
    assert exported(bench) == []
    lines("in.jsonl", [good])
    assert "1 with a confirmed label" in bench("import", "in.jsonl", "--column", "text=body")
    assert "Skipped 1" in bench("import", "in.jsonl", "--column", "text=body")
    [one] = exported(bench)
    assert (one["inputs"], one["gold"]) == ({"text": "a\u2028b"}, "positive")


def test_columns_are_found_in_any_case_and_an_absent_one_is_named(cli, bench):
    bench("init", *CLASSES)
    Path("in.csv").write_text("Sentence,Label\nfine,positive\n")
    refusal = " ".join(cli("bench", "import", "b", "in.csv").stderr.split())
    assert ("'Sentence'" in refusal, "--column text=NAME" in refusal) == (True, True)
    Path("in.csv").write_text("Text,LABEL,Writer\n1.50,Positive,w\n")
    bench("import", "in.csv")
    [one] = exported(bench)
    assert (one["inputs"], one["label"]) == ({"text": "1.50"}, "positive")
    assert one["writer"] == "imported:w"


def test_text_stays_text_through_tables(bench):
    texts = ["007", "=1+1", "NA", 'two\nlines, "quoted"']
    bench("init", *CLASSES)
    pl.DataFrame({"text": texts, "label": "positive"}).write_csv("in.csv")
    bench("import", "in.csv")
    for name in ("out.csv", "out.parquet"):
        bench("export", "--out", name)
    assert pl.read_parquet("out.parquet")["text"].to_list() == texts
    with open("out.csv", newline="") as file:
        assert [row["text"] for row in csv.DictReader(file)] == ["007", "'=1+1", *texts[2:]]


def test_evaluate_gives_dynascore_and_corroborated_accuracy(bench):
    Path("task.toml").write_text(SENTIMENT.replace("= 4", "= 20, test_share = 1"))
    bench("init", "--task", "task.toml")
    for round, right in enumerate([5, 10, 15]):
        rows = [
            {"text": f"good {round} {n}", "votes": ["positive" if n < right else "neutral"] * 3}
            for n in range(20)
        ]
        bench("import", lines("in.jsonl", rows))
        bench("close", "--no-model" if round else "--model=tests.bench.toys:keyword")
    bench("evaluate")
    board = bench("evaluate", "--model", f"{__name__}:contrary", "--name", "No", "--format", "json")
    best, other = board["models"]
    assert (best["accuracy"], other["name"], other["accuracy"]) == (0.5, "No", 0)
    assert best["dynascore"] > other["dynascore"]
    across = best["corroborated"]
    assert [score["value"] for score in across["scores"]] == [0.25, 0.5, 0.75]
    assert (across["worst"]["benchmark"], across["spread"]) == ("round 1", 0.25)
    assert across["next_benchmark"]["low"] < 0.25
    assert "25.0% in round 1" in bench("status")


def contrary(table):
    return ["negative"] * len(table)


@pytest.mark.heavy
def test_weak_spots_and_uncovered_contexts_become_quotas(cli, bench):
    inputs = '{ name = "age", type = "integer" }'
    Path("task.toml").write_text(reshaped("by_age", inputs, "{ classes = [0, 1] }"))
    bench("init", "--task", "task.toml")
    ages = np.random.default_rng(0).integers(18, 80, 500).tolist()
    rows = [{"id": i, "age": age, "label": int(40 < age < 65)} for i, age in enumerate(ages)]
    bench("import", lines("in.jsonl", rows))
    bench("audit", "--out", "audit.json")
    assert "writer's label was used for" in " ".join(weakspot.load("audit.json").notes)
    aimed = bench("target", "audit.json", "--at-least", 30, "--format", "json")
    assert (aimed["round"], aimed["quotas"][0]["where"]) == (2, "age >= 65")
    assert "age is 65 or more" in aimed["quotas"][0]["prompt"]

    loss = np.random.default_rng(1).integers(0, 2, 600)
    before = pl.DataFrame({"region": ["north", "south"] * 300, "loss": loss})
    after = before.with_columns(region=pl.Series(["north", "south", "island"] * 200))
    weakspot.shift(before, after, loss="loss").save("shift.json")
    foreign = cli("bench", "target", "b", "shift.json")
    assert "region is “island”" in foreign.stdout
    assert "is about other columns, 'region'" in " ".join(foreign.stderr.split())
    assert (aimed["warnings"], "age is 65 or more" in bench("status")) == ([], True)

    bench("close")
    bench("import", lines("in.jsonl", [{"age": 99, "label": 0}, {"age": 9, "label": 0}]))
    quotas = bench("status", "--format", "json")["rounds"][1]["quotas"]
    assert [(one["where"], one["waiting"]) for one in quotas] == [("age >= 65", 1), (None, 0)]
    left = bench("quotas", "--remove", quotas[1]["name"], "--format", "json")["quotas"]
    assert [(one["round"], one["name"]) for one in left] == [(2, "age >= 65")]
    assert "Did you mean 'age >= 65'" in cli("bench", "quotas", "b", "--remove", "age > 65").stderr


def test_machine_made_examples_are_always_marked(cli, bench, make):
    team = make()
    folder = team.bench.folder
    path = lines(
        "in.jsonl", [{"inputs": {"text": "good"}, "label": "negative", "votes": ["negative"] * 3}]
    )
    assert "does not say what made it" in cli("bench", "queue", folder, "--file", path).stderr
    bench("queue", "--file", path, "--made-by", "a script", folder=folder)
    assert team.get("v", "/api/examples/next").json()["machine_made"] is True
    assert "machine-made" in team.get("v", "/validate").text
    assert team.stats()["collected"] == 0
    assert team.write("w", "good too") == team.get("v", "/api/examples/next").json()["id"]

    other = make(WITHOUT_MODEL)
    bench("export", "--out", "out.jsonl", folder=folder)
    bench("import", "out.jsonl", folder=other.bench.folder)
    assert [one["made_by"] for one in other.stored()] == ["a script", None]


def test_perturbed_examples_are_queued_if_they_turn_a_right_answer_wrong(cli, bench, make):
    team = make()
    folder = team.bench.folder
    assert "No round has a train" in cli("bench", "queue", folder, "--perturbations", "case").stderr
    labelled = [("good", "positive"), ("dull", "negative"), ("fine", "positive")]
    rows = [{"text": f"{word} {n}", "label": label} for word, label in labelled for n in range(30)]
    typos = ("--perturbations", "typos", "--count", "5")
    bench("queue", "--file", lines("in.jsonl", rows), *typos, folder=folder)
    stored = team.stored()
    assert [(one["made_by"], one["fooled"]) for one in stored] == [("perturb (typos)", True)] * 5
    assert not any("good" in one["inputs"]["text"] for one in stored)

    for n in range(12):
        team.settle(team.write(f"w{n}", f"good {n}", "positive"))
    team.close()
    bench("open", "--no-model", folder=folder)
    bench("queue", "--perturbations", "typos", folder=folder)
    train, queued = (
        {one["inputs"]["text"].split()[-1] for one in team.stored() if one[key] == value}
        for key, value in (("split", "train"), ("round", 2))
    )
    assert set() < queued <= train


def test_a_language_model_writes_for_the_quotas(make):
    team, prompts = make(SENTIMENT + QUOTAS), []
    team.write("w", "a secret example")

    def llm(prompt):
        prompts.append(prompt)
        written = [{"text": f"not good {len(prompts)}", "label": x} for x in ("negative", "odd")]
        return f'Sure! {json.dumps({"examples": written})[:-2]}, {{"text": "cut o'

    rows = machine.written_by(team.bench, llm, count=20)
    importing.add_examples(team.bench, rows, machine=True, made_by="llm")
    assert ("Be sarcastic." in prompts[1], "secret" in "".join(prompts)) == (True, False)
    assert [(one["made_by"], one["quota"], one["fooled"]) for one in team.stored()[1:]] == [
        ("llm", None, True),
        ("llm", "Sarcasm", True),
    ]
    with pytest.raises(ModelError, match="wrote no example"):
        machine.written_by(team.bench, lambda prompt: "No.")
    answers = [filtered(), completion(llm(""), "length")]
    with chat_server(lambda _, number: answers[number - 1]) as server:
        assert len(machine.written_by(team.bench, "tiny", server.url, count=20)) == 1


def test_a_benchmark_of_the_first_version_still_works(cli, bench):
    shutil.copytree(FIRST_VERSION, "b")
    found = exported(bench)
    assert (len(found), sum(len(one["votes"]) for one in found)) == (9, 25)
    assert [one["accuracy"] for one in bench("evaluate", "--format", "json")["models"]] == [1, 0]
    assert bench("close", "--format", "json")["opened"] == 3
    with closing(sqlite3.connect("b/bench.db")) as connection, connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        connection.execute("UPDATE alembic_version SET version_num = 'later'")
    assert "Upgrade weakspot" in cli("bench", "status", "b").stderr


def test_defects_become_quotas(bench):
    inputs = '{ name = "age", type = "integer" }'
    Path("task.toml").write_text(reshaped("by_age", inputs, "{ classes = [0, 1] }"))
    bench("init", "--task", "task.toml")
    rng = np.random.default_rng(2)
    scored = pl.DataFrame({"age": rng.integers(18, 80, 2000), "p": rng.normal(size=2000)})
    scored = scored.with_columns(y=pl.col("p") + (pl.col("age") < 30) + rng.normal(size=2000))
    weakspot.audit(scored, label="y", prediction="p", find="defects").save("defects.json")
    assert "age is under 30" in bench("target", "defects.json")


def test_the_dashboard_says_what_the_round_needs_next(bench):
    def advice():
        return " ".join(bench("status").split()).partition("What to do: ")[2]

    bench("init", *CLASSES)
    assert advice().startswith("Write more examples")
    bench("import", lines("in.jsonl", [{"text": "fine", "label": "positive"}]))
    assert advice().startswith("Invite others to vote")
