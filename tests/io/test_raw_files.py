"""Public files, exactly as they are published."""

import pytest

import weakspot
from benchmarks.datasets.real import ADULT_COLUMNS, adult
from weakspot.io.reader import read_table
from weakspot.options.roles import Roles
from weakspot.outcomes.dataset import load_dataset

HEART = "age,sex,cp,trestbps,chol,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal,num"


@pytest.mark.parametrize(
    ("path", "shape", "column", "first"),
    [
        ("compas/compas.csv", (7214, 14), "decile_score", 1),
        ("bank_marketing/bank-additional-full.csv.gz", (41188, 21), "cons.price.idx", 93.994),
        ("student_dropout/data.csv", (4424, 37), "Daytime/evening attendance", 1),
        ("sst2/dev.tsv", (872, 2), "text", "it 's a charming and often affecting journey ."),
        ("uci_sentiment/sentences.csv", (3000, 3), "domain", "amazon"),
        ("hatecheck/test_suite_cases.csv.gz", (3728, 12), "case_id", 1),
        ("dynasent/dynasent-v1.1-round02-dynabench-dev.jsonl.gz", (720, 18), "has_prompt", True),
        ("bbq/data/Religion.jsonl.gz", (1200, 18), "additional_metadata.subcategory", "None"),
    ],
)
def test_a_file_loads_as_it_is(data, path, shape, column, first):
    frame = read_table(data / path).frame
    assert (frame.shape, frame[column][0]) == (shape, first)


@pytest.mark.parametrize("part", ["data", "test"])
def test_adult_needs_only_its_header(data, part):
    path = data / "adult" / f"adult.{part}"
    with pytest.raises(weakspot.WeakspotError, match="15 columns with the header option"):
        read_table(path)
    frame = load_dataset(path, Roles(header=ADULT_COLUMNS.split())).table.frame
    assert frame.drop("income").equals(adult(part).drop("income"))


def test_the_four_hospitals_load_by_a_pattern(data):
    pattern = data / "heart_disease" / "processed.*.data"
    with pytest.raises(weakspot.WeakspotError, match="14 columns with the header option"):
        read_table(pattern)
    frame = load_dataset(pattern, Roles(header=HEART)).table.frame
    assert frame.height == 303 + 294 + 123 + 200
    assert all(dtype.is_numeric() for dtype in frame.drop("file").dtypes)


def test_late_labels_join_from_a_second_file(data):
    folder = data / "acs_employment"
    roles = Roles(join=folder / "employment_MA_analysis_target.pq", id="id", label="employed")
    dataset = load_dataset(folder / "employment_MA_analysis.pq", roles)
    assert dataset.label.count() == 208_892
    assert 0.825 <= (dataset.label == dataset.prediction).mean() <= 0.829
    assert dataset.roles.score == "predicted_probability"
