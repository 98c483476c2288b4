import gzip
import tempfile

import polars as pl
import pytest

import weakspot
from tests.engines.cases import CLASSES, FEATURES, assert_same, log_table

pytestmark = pytest.mark.usefixtures("small_batches")
TABLE = log_table()
QUICK = CLASSES | FEATURES | {"depth": 1}


@pytest.mark.heavy
@pytest.mark.parametrize("form", ["parquet", "parts", "arrow", "csv", "titled csv.gz", "jsonl"])
def test_files_of_every_form_give_the_findings_of_memory(tmp_path, form):
    table, path = TABLE.with_columns(note=pl.lit('two "lines",\nof text')), tmp_path / "log"
    if form == "parts":
        for at, part in enumerate(table.iter_slices(1100)):
            part.write_parquet(tmp_path / f"{at}.parquet")
        path = tmp_path / "*.parquet"
    elif form == "titled csv.gz":
        text = "Export of May\n\n" + table.write_csv(separator=";", decimal_comma=True)
        path.write_bytes(gzip.compress(text.encode()))
    else:
        getattr(table, "write_" + {"arrow": "ipc", "jsonl": "ndjson"}.get(form, form))(path)
    expected = weakspot.audit(path, **QUICK)
    assert expected.findings
    assert_same(weakspot.audit(path, engine="stream", **QUICK), expected)
    options = CLASSES | {"by": "region", "rules": "age >= 70 OR seen < DATE '2024-03-01'"}
    sampled = weakspot.groups(path, engine="stream", search_rows=1000, **options)
    assert_same(sampled, weakspot.groups(path, **options), is_sampled=True)


def test_roles_are_recognised_from_the_whole_table():
    table = TABLE.select("age", label="animal", prediction="named").sort("label")
    sampled = weakspot.audit(table.lazy(), engine="stream", search_rows=1000)
    assert sampled.overall == weakspot.audit(table).overall


def test_the_engine_follows_the_size_unless_an_option_needs_memory(monkeypatch, tmp_path):
    TABLE.write_parquet(path := tmp_path / "log.parquet")
    assert "engine" not in weakspot.audit(path, **QUICK).run.options
    monkeypatch.setattr("weakspot.engines.choice.MOST_CELLS_IN_MEMORY", 10_000)
    for data in (path, TABLE.lazy()):
        assert weakspot.audit(data, **QUICK).run.options["engine"] == "stream"
    assert "engine" not in weakspot.audit(path, **QUICK | {"label": TABLE["paid"]}).run.options


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (TABLE.lazy(), {"text": "region", "search_rows": 100}, "not support the text option"),
        (TABLE, {"engine": "spark"}, "needs a Spark DataFrame"),
        (TABLE, {"engine": "dask"}, "Choose memory, stream or spark"),
        (TABLE, {"label": "pad"}, "Did you mean 'paid'"),
        (TABLE.clear().lazy(), {}, "no rows"),
        (TABLE.lazy().with_columns(pl.col("region").cast(pl.Int8)), {}, "Cannot read the table"),
        ("-", {}, "Save it as a file"),
    ],
)
def test_what_it_cannot_do_is_an_error(data, options, message):
    with pytest.raises(weakspot.WeakspotError, match=message):
        weakspot.audit(data, **QUICK | {"engine": "stream"} | options)


@pytest.mark.heavy
def test_a_type_that_changes_late_is_named_and_can_be_set(tmp_path):
    table = TABLE.with_columns(
        shop=pl.when(pl.int_range(pl.len()) < 2000).then("shop").otherwise("region")
    )
    table.write_csv(path := tmp_path / "log.csv")
    with pytest.raises(
        weakspot.WeakspotError, match=r"'shop' has different types.*the types option"
    ):
        weakspot.audit(path, engine="stream", **QUICK)
    assert weakspot.audit(path, engine="stream", types={"shop": "category"}, **QUICK).n == 2998


def test_nothing_is_left_in_the_temporary_folder(monkeypatch, tmp_path):
    TABLE.write_csv(path := tmp_path / "log.csv")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    weakspot.audit(path, engine="stream", search_rows=1000, **QUICK)
    assert list(tmp_path.iterdir()) == [path]
