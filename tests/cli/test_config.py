import json

import pytest


@pytest.fixture
def run(cli, tmp_path):
    (tmp_path / "t.csv").write_text("paid,guess,cost,zip\n1,1,4,501\n0,1,2,502\n")

    def with_file(text, *words):
        (tmp_path / "weakspot.toml").write_text(text)
        return cli("audit", "t.csv", "--format", "json", *words)

    return with_file


ROLES = 'label = "paid"\nprediction = "guess"\n'


def test_a_commands_table_beats_shared_keys_and_a_flag_beats_both(run):
    text = ROLES + "top = 3\ndepth = 1\nseed = 1\n[audit]\ndepth = 2\nseed = 2\nignore = 'zip'"
    result = run(text, "--seed", "4")
    options = json.loads(result.stdout)["run"]["options"]
    assert [options[key] for key in ("top", "depth", "seed", "ignore")] == [3, 2, 4, ["zip"]]
    assert "Using weakspot.toml for label, prediction, top, depth and ignore." in result.stderr


def test_a_flag_sets_aside_the_roles_that_it_replaces(run):
    assert json.loads(run(ROLES, "--loss", "cost").stdout)["overall"]["value"] == 3


def test_a_file_that_was_pasted_from_a_page_is_read(run):
    pasted = "```toml\rloss\N{NO-BREAK SPACE}= 'cost'\r```"
    assert json.loads(run(pasted).stdout)["overall"]["value"] == 3


def test_an_export_overwrites_no_file_of_a_pattern(cli, tmp_path):
    (tmp_path / "t1.csv").write_text("x,loss\n1,0\n2,1\n")
    result = cli("audit", "t*.csv", "--save-membership", "t1.csv")
    assert (result.exit_code, "it is one of the input files" in result.stderr) == (2, True)


def test_types_are_a_table_and_a_class_may_be_a_number(run):
    text = ROLES + "positive = 0\nmetric = 'recall'\ntypes = { zip = 'category' }"
    report = json.loads(run(text, "--hypothesis", "zip = '502'").stdout)
    assert (report["overall"]["value"], report["hypotheses"][0]["n"]) == (0, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lable = 'paid'", "unknown key 'lable'. Did you mean 'label'"),
        ("[audit]\nmin_sise = 3", "Did you mean 'min_size'"),
        ("[audti]\ntop = 3", "Did you mean 'audit'"),
        ("[demo]\ntop = 3", "[demo] in weakspot.toml has the unknown key 'top'"),
        ("top = 'three'", "Write a whole number"),
        ("ignore = [1]", "Write text in quotes"),
        ("label = paid", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_file_is_named(run, text, message):
    result = run(text)
    assert result.exit_code == 2
    assert message in result.stderr
    assert run(text, "--no-config", "--loss", "cost").exit_code == 0


def test_a_file_that_was_only_found_imports_no_code(run, tmp_path):
    (tmp_path / "from_config.py").write_text(
        "open('imported', 'w').close()\ndef model(table):\n    return [1] * len(table)\n"
    )
    text = "label = 'paid'\nmodel = 'from_config:model'"
    refused = run(text)
    assert refused.exit_code == 2
    assert "--config weakspot.toml" in refused.stderr
    assert not (tmp_path / "imported").exists()
    assert run(text, "--config", "weakspot.toml").exit_code == 0
    assert (tmp_path / "imported").exists()


@pytest.mark.parametrize("key", ["llm", "llm_url", "engine", "out", "save_weights"])
def test_a_file_that_was_only_found_reaches_nothing_outside(cli, tmp_path, key):
    # The table is absent, so even without the guard nothing would be contacted or written.
    (tmp_path / "weakspot.toml").write_text(f"{key} = '../elsewhere.json'")
    assert f"weakspot.toml sets {key}, which can" in cli("audit", "absent.csv").stderr


def test_paths_start_at_the_folder_of_the_file(run, tmp_path):
    (tmp_path / "setup").mkdir()
    (tmp_path / "setup" / "late.csv").write_text("late\n1\n1\n")
    (tmp_path / "setup" / "a.toml").write_text("join = 'late.csv'\nloss = 'late'\nout = 'r.md'")
    assert run("", "--config", "setup/a.toml").exit_code == 0
    assert (tmp_path / "setup" / "r.md").exists()


def test_no_file_of_a_pattern_is_overwritten(cli, tmp_path):
    (tmp_path / "a.json").write_text('[{"loss": 1}]')
    assert "is one of the input files" in cli("audit", "*.json", "--out", "a.json").stderr
    assert (tmp_path / "a.json").read_text() == '[{"loss": 1}]'


def test_a_file_that_was_only_found_imports_no_metric(cli, run, tmp_path):
    (tmp_path / "own_metric.py").write_text(
        "open('imported', 'w').close()\ndef half(labels, outputs):\n    return 0.5\n"
    )
    words = ("groups", "t.csv", "--by", "zip")
    (tmp_path / "weakspot.toml").write_text(ROLES + "metric = 'own_metric:half'")
    assert "weakspot.toml sets metric, which can run code" in cli(*words).stderr
    assert not (tmp_path / "imported").exists()
    assert cli(*words, "--config", "weakspot.toml").exit_code == 0
    (tmp_path / "weakspot.toml").write_text(ROLES + "metric = 'accuracy'")
    assert cli(*words).exit_code == 0


def test_a_verb_that_takes_no_weights_says_that_it_left_them_out(run, cli):
    assert "does not use weights" not in run(ROLES + 'weight = "cost"').stderr
    assert "sets weight, but the shortcuts command does not use" in cli("shortcuts", "t.csv").stderr
