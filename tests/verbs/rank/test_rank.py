import json
import re

import numpy as np
import polars as pl
import pytest

import weakspot
from benchmarks.verbs import rank as study

NAMES = ["model 0", "model 1", "model 2"]
WIDE = study.table_of(study.graded(0, models=3, items=400, step=0.4)[0]).with_row_index("id")
LONG = WIDE.unpivot(index="id", variable_name="model", value_name="loss")


def essence(report):
    return [
        (one.name, pytest.approx(one.inside.value), one.best_rank, one.worst_rank)
        for one in report.models
    ]


def ranges(report):
    return {one.name: (one.best_rank, one.worst_rank) for one in report.models}


def words(report):
    return " ".join(str(report).split())


def warnings(report):
    return " ".join(note for note in report.notes if note.startswith("Warning"))


@pytest.fixture(scope="module")
def expected():
    return weakspot.rank(WIDE, loss=NAMES)


def test_every_form_of_input_gives_one_ranking(tmp_path, expected):
    tables = {name: WIDE.select("id", loss=name).sample(400, shuffle=True) for name in NAMES}
    for name, table in tables.items():
        table.write_csv(tmp_path / f"{name}.csv")
    reports = [
        weakspot.rank(WIDE, loss="model*"),
        weakspot.rank(WIDE.to_pandas(), loss=NAMES[::-1], id="id"),
        weakspot.rank(LONG.reverse(), model_column="model", id="id", loss="loss"),
        *map(weakspot.rank, (tables, tmp_path, tmp_path / "*.csv", list(tmp_path.iterdir()))),
    ]
    assert [one.name for one in expected.models] == NAMES[::-1]
    for report in reports:
        assert essence(report) == essence(expected)
        assert not warnings(report)


def test_a_folder_gives_a_model_for_each_table_whatever_its_ending(tmp_path, expected):
    for name, ending in zip(NAMES, (".CSV", ".csv.xz", ".xlsm"), strict=True):
        # The format is told from the content, so only the name matters here.
        WIDE.select("id", loss=name).write_csv(tmp_path / "table")
        (tmp_path / "table").rename(tmp_path / f"{name}{ending}")
    (tmp_path / "download.zip").touch()
    assert essence(weakspot.rank(tmp_path)) == essence(expected)


def test_qualities_answers_and_scores_rank_as_their_losses_do(expected):
    key = pl.col("id") % 2
    wrong = pl.col(NAMES)
    outputs = WIDE.with_columns((wrong - key).abs(), key=key)
    for report in (
        weakspot.rank(WIDE.with_columns(wrong == 0), quality=NAMES),
        weakspot.rank(outputs, label="key", prediction=NAMES),
        weakspot.rank(outputs.with_columns(wrong * 0.6 + 0.2), label="key", score=NAMES),
    ):
        assert ranges(report) == ranges(expected)
        assert report.pairs[0].gap.value == pytest.approx(expected.pairs[0].gap.value)


def test_qualities_on_unlike_ranges_are_compared_as_they_stand():
    low = np.random.default_rng(0).random(200)
    report = weakspot.rank({"low": low, "high": low + 0.5}, quality=["low", "high"])
    assert [one.inside.value for one in report.models] == pytest.approx(
        [low.mean() + 0.5, low.mean()]
    )
    assert report.leaders == ("high",)


def test_two_models_get_the_verdict_of_compare():
    for won in range(17, 22):
        table = {"a": [0] * won + [1] * 8 + [0] * 50, "b": [1] * won + [0] * 58}
        is_apart = weakspot.compare(table, loss="a", baseline="b").verdict == "better"
        assert weakspot.rank(table, loss=["a", "b"]).pairs[0].tied != is_apart


@pytest.mark.parametrize("scale", [1, 0.3])
def test_identical_models_are_tied_with_a_gap_that_is_still_in_doubt(scale):
    table = WIDE.select(a=pl.col("model 0") * scale, b=pl.col("model 0") * scale)
    report = weakspot.rank(table, loss=["a", "b"])
    [pair] = report.pairs
    assert (pair.tied, pair.more_items, [one.rank for one in report.models]) == (True, None, [1, 1])
    assert pair.gap.low < 0 < pair.gap.high
    assert str(report).startswith("a and b are tied")
    assert "could be chance. What to do: Choose between the models on other" in words(report)


def test_a_gaps_interval_excludes_zero_just_if_the_pair_is_not_tied():
    for seed in range(3):
        table = study.table_of(study.graded(seed, items=500)[0])
        pairs = weakspot.rank(table, loss=table.columns).pairs
        assert {(one.tied, one.gap.low <= 0) for one in pairs} == {(True, True), (False, False)}


def test_repeats_of_an_item_add_no_evidence(expected):
    report = weakspot.rank(pl.concat([LONG] * 5), model_column="model", id="id", loss="loss")
    assert (report.n, essence(report)) == (400, essence(expected))


def test_copies_in_a_cluster_add_no_evidence():
    table = pl.concat([WIDE.head(100)] * 20).rename({"id": "passage_id"})
    unclustered = weakspot.rank(table, loss=NAMES)
    assert (unclustered.guarantee, "not independent" in warnings(unclustered)) == ("none", True)
    clustered = weakspot.rank(table, loss=NAMES, cluster="passage_id")
    assert ranges(clustered) == ranges(weakspot.rank(WIDE.head(100), loss=NAMES))
    assert ranges(clustered) != ranges(unclustered)


def test_weights_decide_the_order_and_their_unit_does_not():
    table = {"a": [1] * 300 + [0] * 100, "b": [0] * 300 + [1] * 100}
    for unit in (1, 1000):
        weights = np.repeat([0, 1, 9], [100, 200, 100]) * unit
        report = weakspot.rank(table | {"w": weights}, quality=["a", "b"], weight="w")
        assert (report.leaders, report.n) == (("b",), 300)
        assert report.models[0].inside.value == pytest.approx(9 / 11)


def test_a_model_gains_nothing_by_lacking_the_hard_items():
    good = pl.DataFrame({"id": range(600), "correct": [1] * 360 + [0] * 240})
    short = pl.DataFrame({"id": range(400), "correct": [1] * 300 + [0] * 100})
    report = weakspot.rank({"good": good, "short": short})
    assert (report.leaders, report.n) == (("good",), 400)
    assert [one.on_own_items for one in report.models] == pytest.approx([0.6, 0.75])
    assert "200 for 'short'" in warnings(report)


def test_no_order_rests_on_leaving_out_unanswered_items():
    table = {"shy": [1] * 200 + [None] * 200, "bold": [1] * 150 + [0] * 50 + [1] * 200}
    report, skipped, wrong = (
        weakspot.rank(table, quality=list(table), unanswered=one) for one in (None, "skip", "wrong")
    )
    assert (report.leaders, skipped.leaders, wrong.leaders) == (
        ("shy", "bold"),
        ("shy",),
        ("bold",),
    )
    assert report.pairs[0].depends_on_unanswered
    assert str(report).startswith("The result depends on unanswered rows")
    assert "shy left 200 items unanswered" in words(skipped)
    assert "What to do: Decide whether unanswered items count as wrong" in words(report)


def test_by_names_the_group_in_which_the_order_changes():
    table = pl.DataFrame(
        {
            "subject": ["law"] * 300 + ["math"] * 100 + ["rare"],
            "a": [1] * 300 + [1, 0] * 50 + [1],
            "b": [1, 0] * 150 + [1] * 101,
        }
    )
    report = weakspot.rank(table, quality=["a", "b"], by="subject")
    law, math = report.groups
    assert (law.reversals, [one.ahead for one in math.reversals]) == ((), ["b"])
    assert "Where subject = math, b overtakes a" in str(report)
    assert "change places where subject = math. Another model beats a there." in words(report)


def test_wrong_keys_are_leads_and_an_answer_that_was_not_extracted_is_none():
    table = study.with_wrong_keys(0)
    silent = pl.when(pl.int_range(1000) == 500).then(pl.lit("none"))
    table = table.with_columns(silent.otherwise(one).alias(one) for one in table.columns[:-1])
    report = weakspot.rank(table, label="key", prediction="model*")
    ids = [one.id for one in report.items]
    assert sum(one < 20 for one in ids) >= 10 > sum(one >= 20 for one in ids)
    assert 500 not in ids
    assert "suggestions for a person to check, not proven faults" in words(report)


def test_an_item_that_only_weak_models_get_right_is_a_lead():
    table = study.table_of(study.graded(0, models=12, items=500, step=0.3)[0])
    table = table.vstack(pl.DataFrame([[0.0] * 6 + [1.0] * 6], table.columns, orient="row"))
    first, *_ = weakspot.rank(table, loss=table.columns).items
    assert (first.id, first.reason) == (500, "weaker_do_better")


def test_duplicates_and_items_that_tell_nothing_are_counted():
    table = {
        "question": ["Why?", "How?", " why? ", "How?", "Who?"],
        "options": [["a"], ["a"], ["a"], ["b"], ["a"]],
        "target": list("AABAA"),
        "a": [1, 0, 1, 0, 1],
        "b": [1, 0, 0, 0, 0],
    }
    report = weakspot.rank(table, quality=["a", "b"])
    [lead], counts = report.items, report.benchmark
    assert (lead.id, lead.duplicate_of, "different answer key" in lead.why) == (2, 0, True)
    assert (counts.alike, counts.all_right, counts.all_wrong) == (3, 1, 2)
    assert weakspot.rank(table, quality=["a", "b"], examples=False).items[0].question is None


def test_the_harness_folder_and_its_files_give_one_model_for_each_subfolder(tmp_path):
    for name in NAMES:
        (tmp_path / name).mkdir()
        for task, rows in zip(("law", "art"), WIDE.iter_slices(200), strict=True):
            lines = (
                {"doc_id": at, "doc": {}, "resps": [], "metrics": ["acc"], "acc": 1 - loss}
                for at, loss in enumerate(rows[name])
            )
            path = tmp_path / name / f"samples_{task}_2025-01-02T03-04-05.000001.jsonl"
            path.write_text("\n".join(map(json.dumps, lines)))
    expected = essence(weakspot.rank(WIDE.select(pl.col(NAMES) == 0), quality=NAMES))
    for given in (tmp_path, list(tmp_path.iterdir()), list(tmp_path.glob("*/*"))):
        report = weakspot.rank(given, by="task")
        assert (essence(report), len(report.groups)) == (expected, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "model 0"}, "two models or more"),
        ({"loss": "modle*"}, "matches no column"),
        ({"loss": ["model 0", "model 9"]}, "Did you mean"),
        ({"loss": NAMES, "quality": NAMES}, "Pass only one"),
        ({"prediction": NAMES}, "with the label option"),
        ({"prediction": NAMES[:2], "label": NAMES[2], "metric": "f1"}, "not an average"),
        (
            {"prediction": NAMES[:2], "label": NAMES[2], "metric": "bias"},
            "neither higher nor lower",
        ),
        ({"loss": NAMES, "metric": "pass@2"}, "needs 2 tries of an item, but .* at most 1"),
        ({"loss": NAMES, "model_column": "id"}, "names several columns"),
        ({"loss": NAMES, "by": "id"}, "fewer columns, or by one with fewer values"),
        ({"loss": np.zeros((400, 2))}, "must name columns"),
    ],
)
def test_unusable_options_name_the_remedy(options, message):
    with pytest.raises(weakspot.WeakspotError, match=message):
        weakspot.rank(WIDE, **options)


def test_the_command_saves_a_result_that_loads_and_keeps_names_as_text(cli, tmp_path):
    table = study.with_wrong_keys(0, models=4, items=200)
    for at, name in enumerate(["<b>x", "y", "z"]):
        table.select("key", pred=f"model {at + 1}").with_row_index("id").write_csv(f"{name}.csv")
    saving = ("--out", "r.json", "--out", "r.html", "--save-items", "leads.parquet")
    run = cli("rank", "<b>x.csv", "y.csv", "z.csv", "--label", "key", *saving)
    report = weakspot.load("r.json")
    assert (run.exit_code, run.stdout.strip()) == (0, str(report))
    assert pl.read_parquet("leads.parquet")["id"].to_list() == [one.id for one in report.items]
    page = (tmp_path / "r.html").read_text()
    assert ("<b>x" in page, "&lt;b&gt;x" in page, "Possible ranks" in page) == (False, True, True)


def test_the_published_accuracies_on_mmlu_pro(data):
    table = pl.read_parquet(data / "mmlu_pro" / "results.parquet")
    published = {"gemini15_pro": 70.13, "qwen15_110b": 49.21, "qwen15_72b_chat": 47.17}
    files = {
        name: table.select("question_id", "answer", pred=f"pred_{name}")
        .drop_nulls("pred")
        .with_columns(pl.col("pred").replace("none", None))
        for name in published
    }
    wrong, skipped, unset = (
        weakspot.rank(files, label="answer", metric="accuracy", unanswered=one)
        for one in ("wrong", "skip", None)
    )
    assert {one.name: round(100 * one.on_own_items, 2) for one in wrong.models} == published
    assert [one.worst_rank for one in wrong.models] == [1, 2, 3]
    own = {one.name: one.on_own_items for one in skipped.models}
    assert own["qwen15_72b_chat"] > own["qwen15_110b"]
    assert ranges(unset)["qwen15_72b_chat"][1] == 3


def test_the_four_systems_on_gsm8k_are_all_told_apart(data):
    report = weakspot.rank(data / "gsm8k" / "results.csv.gz", quality="correct_*")
    assert [round(one.inside.value * 1319) for one in report.models] == [742, 515, 458, 286]
    assert not any(one.tied for one in report.pairs)


def test_a_model_with_an_infinite_loss_does_not_lead_by_leaving_it_out():
    losses = np.random.default_rng(0).random(200)
    table = {"wild": [np.inf, *losses[1:]], "steady": losses + 1}
    assert weakspot.rank(table, loss=list(table)).leaders == ("wild", "steady")
    assert weakspot.rank(table, loss=list(table), unanswered="skip").leaders == ("wild",)


def test_pass_at_k_can_reverse_the_order_of_single_tries():
    table = {"id": np.arange(800) // 4, "sure": [1] * 320 + [0] * 480, "varied": [1, 0, 0, 0] * 200}
    once, thrice = (
        weakspot.rank(table, quality=["sure", "varied"], id="id", metric=one)
        for one in (None, "pass@3")
    )
    assert (once.leaders, thrice.leaders, thrice.metric) == (("sure",), ("varied",), "pass@3")
    assert [one.inside.value for one in thrice.models] == pytest.approx([0.75, 0.4])


def test_a_tie_that_is_due_to_unanswered_items_is_listed_apart():
    table = {
        "top": [1] * 400,
        "shy": [1] * 150 + [0] * 50 + [None] * 200,
        "bold": [1] * 100 + [0] * 100 + [1] * 200,
    }
    report = weakspot.rank(table, quality=list(table))
    text = words(report)
    assert text.startswith("top is the best model")
    assert "In 1 pair, the tie is only due to the unanswered items" in text
    assert "shy and bold 25.0 (" in text.partition("Tied only due to unanswered items")[2]
    assert "wrong if the models failed on those items, or to skip if they were never" in text


def test_counts_of_items_name_their_denominators():
    table = {f"m{at}": [0] * 5 + [1] * 95 for at in range(7)}
    table["m0"][:2] = [None, None]
    text = words(weakspot.rank(table, quality=list(table)))
    assert "On 5 of the 100 items, no model that answered is right" in text
    assert "Of the 98 items in the ranking" in text
    assert "all are wrong on 3." in text


@pytest.mark.parametrize(
    ("count", "note"),
    [
        (
            36,
            "Warning: the answer 'none' never .* is 18% \\(36\\) for 'x' and 1.0% \\(2\\) for 'y'",
        ),
        (4, "Some answers, such as 'none', never .* 4 for 'x' and 2 for 'y'"),
    ],
)
def test_answers_that_are_not_in_the_key_are_counted_for_each_model(count, note):
    key = list("AB") * 100
    table = {"key": key, "x": ["none"] * count + key[count:], "y": ["none"] * 2 + key[2:]}
    report = weakspot.rank(table, label="key", prediction=["x", "y"])
    [found] = (one for one in report.notes if "'none'" in one)
    assert re.match(note, found)
    assert (report.metric, report.models[0].inside.value) == ("accuracy", pytest.approx(0.99))


@pytest.mark.parametrize(
    ("names", "shown"),
    [
        (["correct_new", "correct_old"], "new"),
        (["correct_2", "correct_1"], "correct_2"),
        (["correct_new", "old"], "correct_new"),
        (["llama_70b", "llama_8b"], "llama_70b"),
    ],
)
def test_the_report_drops_a_prefix_that_only_says_what_the_columns_hold(names, shown):
    report = weakspot.rank(dict(zip(names, ([1] * 50, [0, 1] * 25), strict=True)), quality=names)
    assert str(report).startswith(f"{shown} is the better model")
    assert [one.name for one in report.models] == names
