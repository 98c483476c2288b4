"""Text that looks like a number or like a missing value, and is neither."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import weakspot
from tests.io.engines import read_by
from weakspot.options.roles import Roles

ENGINES = pytest.mark.parametrize("engine", ["memory", "stream"])
ROWS = 600
RNG = np.random.default_rng(0)
IS_HARD = RNG.random(ROWS) < 0.3
WRONG = RNG.random(ROWS) < np.where(IS_HARD, 0.6, 0.1)
DIAGNOSES = [f"{stem}.{end}" for stem in range(140, 990, 37) for end in ("1", "10", "11", "9")]
LONG = 2**53


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("weakspot.engines.table.BATCH_CELLS", 600)


@pytest.fixture
def saved(tmp_path):
    def save(name="t.csv", **columns):
        pl.DataFrame(columns).write_csv(tmp_path / name)
        return tmp_path / name

    return save


def answers(classes):
    truth = np.arange(ROWS) % len(classes)
    guess = (truth + WRONG) % len(classes)
    return {"label": np.take(classes, truth), "prediction": np.take(classes, guess)}


def overall(data, **options):
    report = weakspot.audit(data, depth=1, **options)
    return report.n, pytest.approx(report.overall.value)


def warnings_of(result):
    return " ".join(note for note in result.notes if note.startswith("Warning: "))


@pytest.mark.heavy
@ENGINES
@pytest.mark.parametrize(
    "classes",
    [
        ["250.1", "250.10"],
        ["250", "250.0", "250.00", "401.9"],
        ["007", "7"],
        ["1e3", "1000"],
        [str(LONG), str(LONG + 1)],
        ["1" * 30, "1" * 29 + "2"],
        DIAGNOSES,
        ["None", "Mild", "Severe"],
        ["NA", "cat", "dog"],
        ["null", "alternative"],
        ["yes", "no", "N/A"],
        ["+", "-"],
        ["1", "2", "None"],
        ["0", "1", "-"],
    ],
    ids=lambda classes: " ".join(classes[:3]),
)
def test_classes_that_differ_stay_different(saved, engine, classes):
    columns = answers(classes) | {"hard": IS_HARD}
    for data in (saved(**columns), pl.DataFrame(columns)):
        assert overall(data, engine=engine) == (ROWS, WRONG.mean())


def test_a_gate_fails_a_model_that_confuses_two_codes(saved, tmp_path, cli):
    claim = '[[claim]]\nname = "Accurate"\nmetric = "accuracy"\nat_least = 0.85\n'
    (tmp_path / "c.toml").write_text(f'label = "label"\nprediction = "prediction"\n{claim}')
    path = saved(**answers(["250.1", "250.10"]))
    result = cli("check", path, "--claims", "c.toml", "--format", "json")
    assert (result.exit_code, json.loads(result.stdout)["claims"][0]["verdict"]) == (1, "refuted")


@pytest.mark.parametrize("classes", [["250.1", "250.10"], ["NA", "cat", "dog"]])
@pytest.mark.parametrize("form", ["one file", "two files", "memory"])
def test_a_class_counts_if_it_is_the_only_prediction(saved, classes, form):
    columns = {"dx": answers(classes)["label"], "said": [classes[len(classes) == 2]] * ROWS}
    data, options = columns | {"hard": IS_HARD}, {"label": "dx", "prediction": "said"}
    if form == "two files":
        options["join"] = saved("p.csv", said=data.pop("said"))
    data = data if form == "memory" else saved(**data)
    assert overall(data, **options) == (ROWS, 1 - 1 / len(classes))


@ENGINES
@pytest.mark.parametrize(
    ("labels", "predictions"),
    [
        (["0", "1"], ["0.0", "1.0"]),
        (["0", "1", "0.0", "1.0"], ["0.0", "1.0", "0", "1"]),
        (["1.10", "2.25"], ["1.1", "2.25"]),
    ],
)
def test_one_class_written_by_two_programs_is_one(saved, engine, labels, predictions):
    columns = {"label": answers(labels)["label"], "prediction": answers(predictions)["prediction"]}
    for data in (saved(**columns, hard=IS_HARD), pl.DataFrame(columns | {"hard": IS_HARD})):
        assert overall(data, engine=engine, metric="error_rate") == (ROWS, WRONG.mean())


@ENGINES
@pytest.mark.parametrize("step", [0.5, 0.1, 0.01])
def test_measurements_in_two_formats_stay_numbers(saved, engine, step):
    truth, guess, size = (RNG.integers(1, round(6 / step), ROWS) * step for _ in range(3))

    def written(numbers):
        return [f"{one:.2f}" if at % 3 else f"{one:g}" for at, one in enumerate(numbers)]

    path = saved(label=written(truth), prediction=written(guess), size=written(size))
    assert overall(path, engine=engine) == (ROWS, np.abs(truth - guess).mean())
    table = read_by(engine, path)
    assert table.frame["size"].to_numpy() == pytest.approx(size)
    assert not warnings_of(table)
    assert any("as the same number in" in note for note in table.notes)


@ENGINES
@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("x", ["3.1", "3.10", "3.2"]),
        ("x", ["3,1", "3,10", "3,2"]),
        ("x", ["3.8", "3.9", "3.10", "3.11"]),
        ("x", [f"{major}.{minor}" for major in range(4) for minor in range(14)]),
        ("x", DIAGNOSES),
        ("x", ["1e3", *map(str, range(900, 1100))]),
        ("x", ["00", "0", "1"]),
        ("x", [str(LONG + 1), f"{LONG}.0"]),
        ("app_version", ["3.10", "3.11"]),
        ("country", ["NA", "TD", "CD"]),
    ],
)
def test_levels_that_differ_stay_different(saved, engine, name, levels):
    values = sorted(np.resize(levels, ROWS).tolist())
    assert read_by(engine, saved(**{name: values}, n=range(ROWS))).frame[name].to_list() == values


def test_one_rare_spelling_is_seen_by_every_batch(saved):
    values = [*map(str, range(5000)), "007"]
    assert read_by("stream", saved(x=values)).frame["x"].to_list() == values


def test_a_version_is_the_same_code_in_both_tables_of_a_shift(saved):
    old = saved("old.csv", x=np.where(IS_HARD, "3.1", "3.2"), loss=WRONG)
    new = saved("new.csv", x=np.where(IS_HARD, "3.10", "3.2"), loss=WRONG)
    assert "'3.10'" in str(weakspot.shift(old, new))


@ENGINES
@pytest.mark.parametrize(
    "keys",
    [
        [f"7.{at}" for at in range(1, 121)],
        [str(LONG + at) for at in range(120)],
        [str(10**27 + at) for at in range(120)],
    ],
)
def test_clusters_that_differ_stay_different(saved, engine, keys):
    path = saved(unit=np.resize(keys, ROWS), hard=IS_HARD, loss=WRONG)
    report = weakspot.audit(path, cluster="unit", engine=engine, depth=1)
    assert (
        "The rows form 120 clusters by 'unit'. Rows in the same cluster are not assumed to be "
        "independent."
    ) in report.notes


@pytest.mark.parametrize(
    ("left", "right", "matched"),
    [
        (["1.1", "1.2"], ["1.10", "1.2"], [None, 2]),
        (["1000", "5"], ["1e3", "5"], [None, 2]),
        (["7", "5"], ["007", "5"], [None, 2]),
        ([str(LONG + 1), "5"], [f"{LONG}.0", "5.0"], [None, 2]),
        (["7", "5"], ["7.0", "5.0"], [1, 2]),
    ],
)
def test_ids_match_only_if_they_are_the_same(read, saved, left, right, matched):
    second = saved("p.csv", case=right, p=[1, 2])
    table = read("\n".join(["case", *left]), join=second, id="case")
    assert table.frame["p"].to_list() == matched


@ENGINES
@pytest.mark.parametrize("first", [LONG, 2**63 + 2, 10**30])
def test_long_whole_decimals_keep_every_digit(engine, first):
    keys = [
        Decimal(first + 1) if hard else Decimal(first + at % 2 * 2)
        for at, hard in enumerate(IS_HARD)
    ]
    columns = {"account": keys, "loss": WRONG}
    for data in (pl.DataFrame(columns), pd.DataFrame(columns)):
        rule = weakspot.audit(data, engine=engine).findings[0].rule
        assert weakspot.Rule.parse(str(rule)).mask(data).tolist() == IS_HARD.tolist()


def test_long_ids_are_not_taken_for_copies():
    table = pl.DataFrame({"case": np.arange(ROWS) + 2**60, "x": RNG.random(ROWS), "loss": WRONG})
    claims = {"id": "case", "loss": "loss", "claim": [{"name": "Fair", "at_most": 0.5}]}
    assert weakspot.check(table, claims=claims).claims[0].verdict == "supported"


def test_ids_that_floats_have_rounded_get_a_warning():
    reading = Roles(cluster="unit").reading
    assert "lose the last digits" in warnings_of(
        read_by("memory", {"unit": [2.0**60, 1.0]}, reading)
    )


@ENGINES
@pytest.mark.parametrize(
    ("labels", "predictions", "types", "kept", "warning"),
    [
        (["a", "b", "NA"], ["a", "NA", "b"], {}, (3, 3), "read 'NA' as a class"),
        (["a", "b", "NA"], ["a", "NA", "b"], {"label": "category"}, (2, 2), ""),
        (["a", "b", "N/A"], ["a", "a", "b"], {}, (2, 3), "'N/A' in 'label' as a missing label"),
        (["a", "b", "N/A"], ["a", "a", "b"], {"label": "text"}, (3, 3), ""),
        (["1", "2", "None"], ["1", "1", "2"], {}, (2, 3), "'None' in 'label' as a missing label"),
        (["0", "1", "NA"], ["0", "NA", "1"], {}, (2, 2), ""),
        (["a", "b", "nan"], ["a", "nan", "b"], {}, (3, 3), "read 'nan' as a class"),
        (["a", "b", "nan"], ["a", "a", "b"], {}, (2, 3), ""),
        (["0", "1", "nan"], ["0", "nan", "1"], {}, (2, 2), ""),
        (["A", "B", "C"], ["A", "none", "B"], {}, (3, 3), ""),
    ],
)
def test_a_gap_that_may_be_a_class_is_named(
    saved, engine, labels, predictions, types, kept, warning
):
    path = saved(label=labels, prediction=predictions, n=[1, 2, 3])
    table = read_by(engine, path, Roles(types=types).reading)
    assert table.frame.drop("n").count().row(0) == kept
    assert warning in warnings_of(table) if warning else not warnings_of(table)


@ENGINES
@pytest.mark.parametrize("classes", ["T F N", "Y N F", "0 1 n", "nan eng fra"])
def test_classes_that_look_like_truths_or_gaps_stay_apart(classes, engine, saved):
    names, truth = np.array(classes.split()), np.arange(ROWS) % 3
    path = saved(label=names[truth], prediction=names[(truth + WRONG) % 3], hard=IS_HARD)
    assert weakspot.audit(path, engine=engine).overall.value == pytest.approx(WRONG.mean())
