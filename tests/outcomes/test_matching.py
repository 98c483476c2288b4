import numpy as np
import polars as pl
import pytest

import weakspot
from weakspot.io.reader import read_table
from weakspot.options.roles import Roles
from weakspot.outcomes.matching import match_models, side_by_side
from weakspot.outcomes.model_results import read_models

RANDOM = np.random.default_rng(0)
ITEMS = pl.DataFrame(
    {
        "id": range(60),
        "question": [f"What is {n} + {n}?" for n in range(60)],
        "label": RANDOM.choice(list("ABCD"), 60),
    }
)


def results(items=ITEMS):
    return items.with_columns(pred=pl.Series(RANDOM.choice(list("ABCD"), items.height)))


def matched(*tables, **roles):
    return match_models(read_models(tables, Roles(**roles)))


def warnings(notes):
    return " ".join(note for note in notes if note.startswith("Warning"))


def test_items_are_matched_by_id_in_any_order_and_format(tmp_path):
    new, old = results(), results()
    new.write_csv(tmp_path / "llama3.1.csv")
    old.reverse().cast({"id": pl.Float64}).write_parquet(tmp_path / "old.parquet")
    found = matched(tmp_path)
    table, roles, baseline = side_by_side(found)
    assert found.names == ["llama3.1", "old"]
    assert table.frame[baseline].to_list() == old["pred"].to_list()
    assert table.frame[roles.prediction].to_list() == new["pred"].to_list()
    assert not warnings(found.notes)


def test_files_of_one_name_are_called_after_their_folders(tmp_path):
    for model in ("a", "b"):
        (tmp_path / model).mkdir()
        results().write_csv(tmp_path / model / "results.csv")
    assert matched(tmp_path).names == matched(tmp_path / "*" / "*.csv").names == ["a", "b"]
    with pytest.raises(weakspot.WeakspotError, match="given twice"):
        matched(tmp_path, tmp_path / "a" / "results.csv")


def test_unequal_item_sets_are_stated_and_only_shared_items_are_paired():
    found = matched(results()[5:], results()[:50])
    assert "10 for 'table 2' and 5 for 'table 1'" in warnings(found.notes)
    assert side_by_side(found)[0].frame["id"].to_list() == list(range(5, 50))
    assert found.item_table().frame.sort("id")["question"].equals(ITEMS["question"])


def test_another_key_or_question_is_pointed_out():
    other = results()
    other[3, "label"], other[7, "question"] = "E", "Who?"
    other[8, "question"] = " what is 8 +  8?"
    found = matched(results(), other)
    assert (
        "the correct answer in 'label' differs between the models' results on 1 item: item 3"
        in warnings(found.notes)
    )
    assert "the question in 'question' differs on 1 item: item 7" in warnings(found.notes)
    assert np.flatnonzero(~found.shared).tolist() == [3]


def test_ids_that_mean_other_items_are_refused():
    with pytest.raises(weakspot.WeakspotError, match="identifies the same item"):
        matched(results(), results().reverse().with_columns(ITEMS["id"]))
    with pytest.raises(weakspot.WeakspotError, match="share no value"):
        matched(results()[:30], results()[30:])
    with pytest.raises(weakspot.WeakspotError, match="with the id option"):
        matched(results().drop("id"), results().drop("id"))


def test_different_kinds_of_outcome_are_refused():
    with pytest.raises(weakspot.WeakspotError, match="different metrics"):
        matched({"id": [1, 2], "correct": [0, 1]}, {"id": [1, 2], "loss": [0.5, 1.0]})


def test_each_repeat_of_an_item_counts_equally_and_they_are_one_cluster():
    new = {"id": [1, 2, 1, 2], "correct": [1, 0, 0, 0]}
    old = {"id": [2, 2, 2, 1, 1, 1], "correct": [1, 0, 0, 1, 1, 0]}
    table, roles, baseline = side_by_side(matched(new, old, id="id"))
    means = table.frame.group_by("id").mean().sort("id")
    assert roles.cluster == "id"
    assert means["correct"].to_list() == [0.5, 0]
    assert means[baseline].to_list() == pytest.approx([2 / 3, 1 / 3])


def test_a_pattern_adds_each_rows_file_and_searches_it_only_if_asked(tmp_path):
    for name, errors in (("north", 10), ("south", 90)):
        table = pl.DataFrame({"x": RANDOM.random(200), "loss": np.arange(200) < errors})
        table.write_csv(tmp_path / f"{name}.csv")
    pattern = tmp_path / "*.csv"
    by_file = weakspot.groups(pattern, by="file")
    assert {one.key["file"]: one.inside.value for one in by_file.groups} == {
        "north.csv": 0.05,
        "south.csv": 0.45,
    }
    assert not warnings(by_file.notes)
    assert weakspot.audit(pattern).searched == ("x",)
    assert weakspot.audit(pattern, features=["x", "file"]).findings[0].n == 200


@pytest.mark.parametrize("dropped", [[], ["id"]])
def test_models_are_not_pooled_without_a_warning(tmp_path, dropped):
    tables = {name: results().drop(dropped) for name in ("a", "b")}
    for name, table in tables.items():
        table.write_csv(tmp_path / f"{name}.csv")
    long = pl.concat(table.with_columns(model=pl.lit(name)) for name, table in tables.items())
    assert "same items for 2 files" in warnings(read_table(tmp_path / "*.csv").notes)
    assert "same items for 2 models" in warnings(read_table(long).notes)


def test_files_that_each_number_their_own_rows_are_not_taken_for_models(tmp_path):
    for name in "ab":
        results(ITEMS.sample(fraction=1, shuffle=True, seed=ord(name))).with_columns(
            ITEMS["id"]
        ).write_csv(tmp_path / f"{name}.csv")
    assert not warnings(read_table(tmp_path / "*.csv").notes)


def test_rows_of_different_metrics_are_not_taken_for_repeats():
    table = pl.concat(results().with_columns(metric=pl.lit(one)) for one in ("f1", "bleu"))
    assert "same items for 2 metrics" in warnings(read_table(table).notes)
    with pytest.raises(weakspot.WeakspotError, match="mix different metrics"):
        matched(table, table, id="id")


def test_tasks_that_each_number_their_own_items_are_pointed_out():
    table = pl.concat(results().with_columns(task=pl.lit(one)) for one in ("law", "art"))
    assert "differ in 'task'" in warnings(matched(table, table, id="id").notes)
    assert not warnings(matched(*[table.drop("task")] * 2, id="id").notes)
