import json
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image
from scipy.stats import binom
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import weakspot
from benchmarks.verbs import probes
from weakspot.outcomes.intervals import mean_of
from weakspot.verbs.perturb.texts import TEXT_CHANGES


def reviews(rows=60):
    texts = [f"It was {'good' if at % 2 else 'bad'}, {at}." for at in range(rows)]
    return pl.DataFrame({"text": texts, "label": [at % 2 for at in range(rows)]})


def keyword(table):
    return [int("good" in text) for text in table["text"]]


def loans(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    income = rng.uniform(0, 100, rows)
    sex = rng.choice(["F", "M"], rows)
    return pl.DataFrame({"income": income, "sex": sex, "label": (income > 50).astype(int)})


def by_income(table):
    return np.nan_to_num(table["income"].to_numpy()) / 100


def by_name(report):
    return {one.name: one for one in report.perturbations}


@pytest.mark.parametrize(
    ("kind", "text", "altered"),
    [
        ("case", "so good", "SO GOOD"),
        ("punctuation", "Don't pay 3.50, ever!", "Don't pay 3.50 ever"),
        ("punctuation", "Fine", "Fine."),
        ("gender", "She gave her son to her.", "He gave his daughter to him."),
        ("gender", "The theme is human.", "The theme is human."),
        ("names", "Will you mark it?", "Will you mark it?"),
        ("identity", "A black case, an old phone", "A black case, an old phone"),
        ("typos", "42 is ok", "42 is ok"),
    ],
)
def test_a_text_is_changed_just_where_it_should_be(kind, text, altered):
    assert TEXT_CHANGES[kind][1](text, Random(0)) == altered


@pytest.mark.parametrize(("kind", "term"), [("names", "Mary"), ("identity", "Muslims")])
def test_a_term_becomes_the_same_other_term_throughout(kind, term):
    first, _, second = TEXT_CHANGES[kind][1](f"{term} and {term}", Random(0)).split()
    assert first == second != term


def test_flips_and_the_change_in_the_metric_are_counted_on_the_altered_rows():
    found = by_name(weakspot.perturb(reviews(), model=keyword, label="label", text="text"))
    case = found["case"]
    assert 0 < case.flips < 30
    assert (
        case.flip_rate.value == case.flips / 60 == case.after.value == pytest.approx(case.gap.value)
    )
    assert (case.before.value, case.gap.low > 0) == (0, True)
    assert case.examples[0].after == case.examples[0].before.upper()
    assert found["punctuation"].flips == 0
    assert found["punctuation"].gap.low < 0 < found["punctuation"].gap.high
    assert (found["names"].flip_rate, found["names"].reason) == (
        None,
        "It found nothing to alter in any row.",
    )


def test_the_model_never_sees_the_label_and_the_callers_table_is_kept():
    table = loans().to_pandas().astype({"sex": "category"}).set_index(np.arange(400)[::-1])
    before = table.copy()

    def model(given):
        assert list(given.columns) == ["income", "sex"]
        assert isinstance(given["sex"].dtype, pd.CategoricalDtype)
        return by_income(given)

    weakspot.perturb(table, model=model, label="label")
    pd.testing.assert_frame_equal(table, before)


def test_a_swapped_protected_attribute_shows_where_it_decides():
    def model(table):
        return by_income(table) * np.where(table["sex"] == "F", 1, 0.5 / 0.7)

    table = loans(1000)
    [swap] = weakspot.perturb(table, model=model, perturbations="swap").perturbations
    decides = table["income"].is_between(50, 70).to_numpy()
    assert (swap.name, swap.flips) == ("swap:sex", decides.sum())
    assert (swap.findings[0].rule.mask(table) == decides).mean() > 0.98


def test_an_expected_direction_is_broken_only_by_a_wrong_move():
    options = {"perturbations": [], "never_lowers": "income"}
    assert weakspot.perturb(loans(), model=by_income, **options).perturbations[0].flips == 0
    [one] = weakspot.perturb(loans(), model=lambda t: 1 - by_income(t), **options).perturbations
    assert (one.expected, one.flips, one.n) == ("not_lower", 399, 399)
    options = {"perturbations": [], "never_raises": "income"}
    assert weakspot.perturb(loans(), model=by_income, **options).perturbations[0].flips == 399


def test_your_own_function_and_a_tolerance_for_numbers():
    def flips(tolerance):
        raise_ = {"a raise": lambda table: table.with_columns(pl.col("income") + 2)}
        report = weakspot.perturb(
            loans().drop("label"),
            model=lambda table: table["income"],
            perturbations=raise_,
            tolerance=tolerance,
        )
        return by_name(report)["a raise"].flips

    assert (flips(1.9), flips(2.1)) == (400, 0)


def test_a_model_that_refuses_missing_values_is_still_tested_on_the_rest():
    table = loans().drop("sex").to_pandas()
    model = LogisticRegression().fit(table[["income"]], table["label"])
    found = by_name(weakspot.perturb(table, model=model, label="label"))
    assert "refuses" in found["missing"].reason
    assert 0 < found["noise"].flip_rate.value < 0.05
    with pytest.raises(weakspot.WeakspotError, match="altered by 'missing'"):
        weakspot.perturb(table, model=model, label="label", perturbations="missing")


def test_a_text_pipeline_of_scikit_learn_is_given_texts():
    table = reviews()
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(*table)
    found = by_name(weakspot.perturb(table, model=model, label="label", text="text"))
    assert found["case"].flips == 0 < found["typos"].flips


def test_the_search_finds_the_distance_to_the_boundary_within_its_budget(tmp_path):
    table, calls = loans(100).drop("sex"), []

    def model(given):
        calls.append(len(given))
        return by_income(given)

    report = weakspot.perturb(
        table, model=model, perturbations=[], budget=16, save_rows=tmp_path / "rows.parquet"
    )
    saved = pl.read_parquet(tmp_path / "rows.parquet")
    assert saved["income"].equals(table["income"])
    distance = (saved["income"] - 50).abs() / table["income"].std(ddof=0)
    assert (saved["size of smallest change"] - distance).is_between(0, 0.03).all()
    assert report.smallest.flip_rate.value == 1
    assert sum(calls[2:]) == report.smallest.calls <= 16 * 100


def test_the_search_finds_the_one_word_that_matters():
    report = weakspot.perturb(reviews(), model=keyword, text="text", perturbations=[], budget=9)
    assert (report.smallest.flip_rate.value, report.smallest.median_size) == (0.5, 1)
    assert all("was" in one.after for one in report.smallest.examples)


def test_images_are_altered_as_copies_and_an_unreadable_one_is_counted(tmp_path):
    for at in range(120):
        Image.new("RGB", (16, 16), (40 if at % 3 else 220,) * 3).save(tmp_path / f"{at}.png")
    (tmp_path / "120.png").write_text("not an image")
    pl.DataFrame({"path": [f"{at}.png" for at in range(121)]}).write_csv(tmp_path / "t.csv")
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def is_all_bright(table):
        return [bool(np.asarray(Image.open(path)).min() > 150) for path in table["path"]]

    report = weakspot.perturb(tmp_path / "t.csv", model=is_all_bright, image="path")
    found = by_name(report)
    assert {name: one.flips for name, one in found.items()} == {
        **dict.fromkeys(("rotation", "noise", "blur", "compression"), 0),
        "patch": 40,
    }
    assert str(found["patch"].findings[0].rule).startswith("brightness(path)")
    assert all(found["patch"].examples[0].thumbnails)
    assert any("1 row whose image cannot be read" in note for note in report.notes)
    assert files == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_a_random_model_is_pointed_out():
    rng = np.random.default_rng(0)
    report = weakspot.perturb(reviews(), model=lambda t: rng.random(len(t)), text="text")
    assert any("no change at all" in note for note in report.notes)


def test_row_order_does_not_matter_and_the_seed_does():
    def run(table, seed=0):
        return weakspot.perturb(table, model=keyword, text="text", sample=30, seed=seed)

    assert run(reviews()) == run(reviews().reverse())
    assert run(reviews()).perturbations != run(reviews(), 1).perturbations


@pytest.mark.parametrize("size", [1, 6])
def test_the_interval_of_a_paired_change_covers(size):
    rng, clusters, misses = np.random.default_rng(0), np.arange(50).repeat(size), 0
    for _ in range(200):
        changes = rng.choice([-1, 0, 1], 50, p=[0.02, 0.88, 0.1]).repeat(size)
        found = mean_of(changes, clusters, 0.025, reach=1)
        misses += not found.low <= 0.08 <= found.high
    assert misses <= binom.ppf(0.99, 200, 0.05)


@pytest.mark.heavy
def test_even_flips_rarely_give_a_rule_and_a_brittle_word_is_found(data):
    reports = [probes.brittle_report(600, 0.1, seed)[0] for seed in range(40)]
    alarms = sum(any(one.findings for one in report.perturbations) for report in reports)
    assert alarms <= binom.ppf(0.99, 40, 0.05)
    assert sum(probes.finds_brittle_word(3000, seed) for seed in range(5)) >= 4


def fails(_table):
    raise RuntimeError("out of memory")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": None}, "Set the model option"),
        ({"model": fails}, "raised RuntimeError: out of memory"),
        ({"model": lambda table: [1]}, "1 prediction for 60 rows"),
        ({"model": lambda table: [1] * 60, "perturbations": "case", "sample": 9}, "for 9 rows"),
        ({"model": lambda table: None}, "one prediction for each row"),
        ({"perturbations": "typo"}, "'typos'"),
        ({"perturbations": "blur"}, "Name one with the image option"),
        ({"perturbations": fails}, "'fails' failed with RuntimeError"),
        ({"perturbations": lambda table: table.head(3)}, "returned 3 values"),
        ({"never_lowers": "text"}, "have no order"),
        ({"tolerance": 1}, "model that returns scores or numbers"),
        ({"budget": -1}, "whole number"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, message):
    with pytest.raises(weakspot.WeakspotError, match=message):
        weakspot.perturb(reviews(), **{"model": keyword, "text": "text"} | options)


def test_the_command_loads_a_model_and_gates_on_the_flip_rate(cli, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    reviews().write_csv("reviews.csv")
    Path("keyword_model.py").write_text("def go(t): return t['text'].str.contains('good')")
    words = ("perturb", "reviews.csv", "--model", "keyword_model:go", "--text", "text")
    assert cli(*words, "--perturbations", "punctuation", "--fail-above", 0).exit_code == 0
    result = cli(*words, "--perturbations", "case", "--fail-above", 0.05, "--format", "json")
    assert (result.exit_code, json.loads(result.stdout)["kind"]) == (1, "perturb")
    Path("weakspot.toml").write_text('[perturb]\nperturbations = ["keyword_model:go"]')
    assert "can run code" in " ".join(cli(*words).stderr.split())
