import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import binom

import weakspot
from benchmarks.verbs import probes
from weakspot.verbs.shortcuts.baselines import beats_every_class_p

WORDS = np.array([f"w{number}" for number in range(60)])
FIELDS = {"label": "label", "inputs": ["question", "reply"]}


def sentences(rng, rows):
    return [" ".join(words) for words in rng.choice(WORDS, (rows, 6))]


def benchmark(seed=0, rows=600, telling=0.0):
    """A share `telling` of the replies labelled "no" have "never" in place of a word."""
    rng = np.random.default_rng(seed)
    label = rng.choice(["yes", "no"], rows, p=[0.6, 0.4])
    tells = (label == "no") & (rng.random(rows) < telling)
    replies = [
        "never" + text[text.index(" ") :] if told else text
        for text, told in zip(sentences(rng, rows), tells, strict=True)
    ]
    return pl.DataFrame({"question": sentences(rng, rows), "reply": replies, "label": label})


def by_name(report):
    return {one.name: one for one in report.baselines}


@pytest.mark.heavy
def test_the_hypothesis_of_snli_leaks_and_the_premise_does_not(data):
    found = {one.inputs: one for one in probes.snli_shortcuts(probes.snli()).baselines}
    hypothesis, premise = found["hypothesis",], found["premise",]
    assert (hypothesis.leaks, premise.leaks) == (True, False)
    assert hypothesis.accuracy.value >= 0.52
    assert ("“nobody”", "contradiction") in {(g.clue, g.label) for g in hypothesis.giveaways}


@pytest.mark.heavy
def test_shuffled_labels_of_snli_rarely_leak(data):
    leaks = sum(bool(probes.shuffled_snli_leaks(600, seed)) for seed in range(40))
    assert leaks <= binom.ppf(0.99, 40, 0.05)


@pytest.mark.parametrize("size", [1, 8])
def test_a_guess_as_good_as_the_largest_class_rarely_beats_it(size):
    rng, clusters, alarms = np.random.default_rng(0), np.arange(60, dtype=np.int32).repeat(size), 0
    for _ in range(1000):
        truth, guess = rng.integers(2, size=(2, 60)).repeat(size, axis=1)
        alarms += beats_every_class_p(truth == guess, truth, clusters) <= 0.05
    assert alarms <= binom.ppf(0.99, 1000, 0.05)


def test_a_giveaway_word_is_found_and_the_hard_rows_are_saved(tmp_path):
    table = benchmark(telling=0.8)
    leaning = np.where(table["reply"].str.contains("never"), "no", "yes")
    report = weakspot.shortcuts(
        table, **FIELDS, prediction=leaning, save_hard_rows=tmp_path / "hard.csv"
    )
    found = by_name(report)
    assert (report.shortcut, found["question alone"].leaks) == ("reply alone", False)
    clue = found["reply alone"].giveaways[0]
    assert (clue.clue, clue.label, clue.share) == ("“never”", "no", 1)
    hard = pl.read_csv(tmp_path / "hard.csv")
    assert hard.height == report.n_hard == report.model.hard.n
    assert not hard["reply"].str.contains("never").any()
    assert report.model.easy.inside.value > 0.99
    assert report.model.hard.inside.value < 0.2


def test_nothing_found_does_not_clear_the_benchmark():
    report = weakspot.shortcuts(benchmark(), **FIELDS)
    assert (report.shortcut, report.n_hard) == (None, 600)
    assert "does not show that the benchmark has no shortcuts" in " ".join(str(report).split())
    assert report.to_frame()["leaks"].to_list() == [False] * 4


def test_metadata_and_length_can_give_the_label_away():
    table = benchmark()
    is_no = pl.col("label") == "no"
    table = table.with_columns(
        source=pl.when(is_no).then(pl.lit("forum")).otherwise(pl.lit("news")),
        question=pl.when(is_no).then(pl.col("question") + " w1 w2 w3").otherwise("question"),
    )
    found = by_name(weakspot.shortcuts(table, **FIELDS))
    assert found["metadata"].accuracy.value == 1
    assert found["metadata"].giveaways[0].column == "source"
    assert found["length and surface"].leaks
    assert not found["reply alone"].leaks


def test_folds_never_split_a_cluster():
    table = pl.concat([benchmark(rows=60)] * 10).with_columns(
        reply=pl.Series(sentences(np.random.default_rng(1), 600))
    )
    apart = weakspot.shortcuts(table, **FIELDS)
    assert by_name(apart)["question alone"].leaks
    assert any("Name that column with the cluster option" in note for note in apart.notes)
    assert weakspot.shortcuts(table, **FIELDS, cluster="question").shortcut is None


def test_copies_of_a_case_are_not_a_shortcut():
    assert weakspot.shortcuts(pl.concat([benchmark(rows=100)] * 6), **FIELDS).shortcut is None


@pytest.mark.parametrize("coding", ["position", "letter", "text"])
def test_the_longest_option_is_a_shortcut(coding):
    rng = np.random.default_rng(0)
    right = rng.integers(3, size=240)
    options = [sentences(rng, 3) for _ in right]
    for own, at in zip(options, right, strict=True):
        own[at] += " " + " ".join(rng.choice(WORDS, 3))
    labels = {
        "position": right,
        "letter": np.array(list("ABC"))[right],
        "text": [own[at] for own, at in zip(options, right, strict=True)],
    }
    table = pl.DataFrame({"q": sentences(rng, 240), "choices": options, "label": labels[coding]})
    report = weakspot.shortcuts(table, label="label", inputs="q", options="choices")
    found = by_name(report)["the options alone"]
    assert (report.shortcut, found.accuracy.value) == (found.name, 1)
    assert "is the longest" in [one.clue for one in found.giveaways]


def test_row_order_and_the_kind_of_table_do_not_matter():
    table = benchmark(rows=300, telling=0.3)
    other = table.reverse()
    one, two = (weakspot.shortcuts(given, **FIELDS) for given in (table, other.to_pandas()))
    assert one.baselines == two.baselines


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t, {"inputs": ["questoin"]}, "'question'"),
        (lambda t: t, {"inputs": ["label"]}, "is the label"),
        (lambda t: t.head(8), {}, "only 8 independent"),
        (lambda t: t.with_columns(label=pl.lit("a")), {}, "fewer than two classes"),
        (lambda t: t.with_columns(label=pl.int_range(pl.len()) / 7), {}, "does not hold classes"),
        (
            lambda t: t,
            {"options": ["question", "reply"]},
            "match none of the options in their",
        ),
        (lambda t: t, {"save_hard_rows": "hard.docx"}, "parquet"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, options, message):
    with pytest.raises(weakspot.WeakspotError, match=message):
        weakspot.shortcuts(change(benchmark(rows=60)), **FIELDS | options)


def test_the_command_gates_and_keeps_its_input(cli):
    benchmark(rows=300, telling=0.9).write_csv("cases.csv")
    words = ("shortcuts", "cases.csv", "--label", "label")
    result = cli(*words, "--format", "json", "--fail-on-findings")
    assert (result.exit_code, json.loads(result.stdout)["shortcut"]) == (1, "reply alone")
    assert cli(*words, "--save-hard-rows", "cases.csv").exit_code == 2
    assert pl.read_csv("cases.csv").height == 300


def test_a_perfect_baseline_on_too_few_clusters_is_called_a_possible_shortcut():
    rows = np.arange(240)
    table = pl.DataFrame({"hint": rows % 2, "label": rows % 2, "site": rows // 20})
    report = weakspot.shortcuts(table, label="label", inputs="hint", cluster="site")
    assert (report.shortcut, report.baselines[0].accuracy.value) == (None, 1)
    assert "treat it as a possible shortcut" in " ".join(str(report).split())


def test_word_overlap_is_explained_once_and_its_clues_are_in_words():
    rows = [
        (f"a{at} b{at} c{at}", f"a{at} b{at}" if at % 2 else f"x{at} y{at}", at % 2)
        for at in range(200)
    ]
    table = pl.DataFrame(rows, ["first", "second", "label"], orient="row")
    report = weakspot.shortcuts(table, label="label", inputs=["first", "second"], text="second")
    said = " ".join(str(report).split())
    assert said.count("ignores what the words mean") == 1
    assert "none of first is in second" in said
