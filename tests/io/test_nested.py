"""Structs, lists of structs, and the vectors of Spark ML."""

import json

import polars as pl
import pytest
from pyspark.ml.linalg import Vectors

from tests.io.engines import read_by
from weakspot.errors import DataError
from weakspot.io.reader import read_table
from weakspot.options.reading import ReadOptions

RECORDS = [
    {"type": 1, "values": [0.25, 0.75]},
    {"type": 0, "size": 2, "indices": [1], "values": [1.0]},
    None,
    {"type": 0, "size": 2, "indices": [], "values": []},
]
LISTS = [[0.25, 0.75], [0.0, 1.0], None, [0.0, 0.0]]
VECTOR = pl.Struct(
    {"type": pl.Int8, "size": pl.Int32, "indices": pl.List(pl.Int32), "values": pl.List(pl.Float64)}
)
ENGINES = pytest.mark.parametrize("engine", ["memory", "stream"])


def json_lines(path, column, values):
    path.write_text("".join(json.dumps({"n": 1, column: value}) + "\n" for value in values))
    return path


def vectors(records):
    return pl.DataFrame({"n": 1, "probability": pl.Series(records, dtype=VECTOR)})


@ENGINES
def test_a_vector_is_one_column_of_lists(engine, tmp_path):
    frame = vectors(RECORDS)
    frame.write_parquet(parquet := tmp_path / "t.parquet")
    objects = [Vectors.dense(0.25, 0.75), Vectors.sparse(2, [1], [1]), None, Vectors.sparse(2, [])]
    from_spark = frame.to_pandas().assign(probability=objects)
    lines = json_lines(tmp_path / "t.jsonl", "probability", RECORDS)
    for data in (frame, frame.lazy(), frame.to_pandas(), from_spark, parquet, lines):
        found = read_by(engine, data).frame
        assert found.schema == {"n": found["n"].dtype, "probability": pl.List(pl.Float64)}
        assert found["probability"].to_list() == LISTS


def test_sparse_vectors_may_differ_in_size():
    records = [{"type": 0, "size": size, "indices": [0], "values": [5.0]} for size in (1, 3)]
    assert read_table(vectors(records)).frame["probability"].to_list() == [[5], [5, 0, 0]]


def test_long_sparse_vectors_are_not_filled_with_zeros():
    table = read_table(vectors([{"type": 0, "size": 2**30, "indices": [7], "values": [1.0]}] * 99))
    assert table.frame["probability"].count() == 0
    assert table.notes == (
        "The sparse vectors in 'probability' are too long to load, so the column was left empty.",
    )


def test_an_index_beyond_the_size_is_an_error():
    with pytest.raises(DataError, match="are inconsistent"):
        read_table(vectors([{"type": 0, "size": 2, "indices": [2], "values": [1.0]}] * 2))


@ENGINES
def test_classes_with_probabilities_stay_one_column(engine, tmp_path):
    rows = [[{"label": "1", "prob": 0.25}, {"label": "0", "prob": 0.75}], None, []]
    rows.append([{"label": "1", "prob": 1}, {"label": "0", "prob": 0}])
    lines = json_lines(tmp_path / "t.jsonl", "predicted_label_probs", rows)
    read_table(lines).frame.write_parquet(parquet := tmp_path / "t.parquet")
    for data in (lines, parquet):
        column = read_by(engine, data).frame["predicted_label_probs"]
        assert column.dtype == pl.List(pl.Struct({"label": pl.String, "prob": pl.Float64}))
        assert column.to_list() == rows


def test_messages_stay_text(tmp_path):
    lines = json_lines(tmp_path / "t.jsonl", "chat", [[{"role": "user", "content": "Hi"}]] * 2)
    assert read_table(lines).frame["chat"].dtype == pl.List(pl.String)


@ENGINES
def test_the_fields_of_a_struct_in_memory_are_columns(engine):
    frame = pl.DataFrame({"user": [{"age": 30, "home": {"city": "Oslo"}}, None]})
    for data in (frame, frame.lazy(), frame.to_arrow(), frame.to_pandas()):
        found = read_by(engine, data).frame.to_dict(as_series=False)
        assert found == {"user.age": [30, None], "user.home.city": ["Oslo", None]}


def test_dicts_in_memory_may_differ_in_their_keys():
    found = read_table({"user": [{"age": 30}, {"age": 30.5, "city": "Oslo"}]}).frame
    assert found.to_dict(as_series=False) == {"user.age": [30, 30.5], "user.city": [None, "Oslo"]}


@ENGINES
def test_a_struct_can_be_ignored_by_its_name(engine, tmp_path):
    frame = pl.DataFrame({"user": [{"age": 30}], "n": [1]})
    frame.write_parquet(parquet := tmp_path / "t.parquet")
    for data in (frame, parquet):
        reading = ReadOptions(ignored=frozenset({"user"}))
        assert read_by(engine, data, reading).frame.columns == ["user", "n"]
