"""Numbers with a unit, durations and long decimals."""

from datetime import time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest

import weakspot
from tests.io.engines import read_by
from weakspot.io.reader import read_table, read_tables
from weakspot.options.reading import ReadOptions

ENGINES = pytest.mark.parametrize("engine", ["memory", "stream"])
RNG = np.random.default_rng(0)
AMOUNTS = np.sort(RNG.uniform(1, 100, 600).round(2))
WRONG = RNG.random(600) < np.where(AMOUNTS > 70, 0.6, 0.05)
SECONDS = np.arange(40) * 4321


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("weakspot.engines.table.BATCH_CELLS", 500)


@pytest.fixture
def forms(tmp_path):
    def in_a_file_and_in_memory(**columns):
        frame = pl.DataFrame(columns).with_row_index("n")
        frame.write_csv(tmp_path / "t.csv")
        return tmp_path / "t.csv", frame.lazy()

    return in_a_file_and_in_memory


def spelt(form, amounts=AMOUNTS):
    return [form.format(one) for one in amounts]


def warnings_of(table):
    return " ".join(note for note in table.notes if note.startswith("Warning: "))


@ENGINES
@pytest.mark.parametrize(
    "texts",
    [
        *map(spelt, ["{} kg", "{}kg", "{:.2f} EUR", "USD {}", "R$ {}", "{} °C", "{} km/h"]),
        spelt("{} parcels"),
        [text.replace(".", ",") for text in spelt("{:.2f} zł")],
        [*spelt("{} lb", AMOUNTS[:300]), *spelt("{} LBS", AMOUNTS[300:])],
        [*spelt("€{}", AMOUNTS[:300]), *spelt("{} EUR", AMOUNTS[300:])],
    ],
    ids=lambda texts: texts[-1],
)
def test_a_number_with_a_unit_is_a_number(forms, engine, texts):
    for data in forms(x=[*texts, "N/A"]):
        table = read_by(engine, data)
        assert table.frame["x"].to_list() == [*AMOUNTS, None]
        assert not warnings_of(table)


@ENGINES
def test_a_price_with_a_currency_is_searched(forms, engine):
    for data in forms(price=spelt("{:.2f} USD"), loss=WRONG):
        report = weakspot.audit(data, engine=engine, ignore="n")
        [finding] = report.findings
        assert (finding.rule.mask(data) == (AMOUNTS > 70)).mean() > 0.97
        assert "weakspot read 'price' as numbers in 'USD'." in report.notes


@ENGINES
@pytest.mark.parametrize(
    ("usual", "rare"),
    [("{} kg", "5 lb"), ("USD {}", "EUR 5"), ("${}", "€5"), ("{}k", "900"), ("{} MB", "5 Mb")],
)
def test_mixed_units_are_not_merged(forms, engine, usual, rare):
    for data in forms(x=(texts := [*spelt(usual), rare])):
        table = read_by(engine, data)
        assert table.frame["x"].to_list() == texts
        assert "different units" in warnings_of(table)


def test_two_tables_in_different_units_are_not_merged():
    tables = read_tables([{"x": spelt("{} kg")}, {"x": spelt("{} lb")}], ReadOptions())
    assert [table.frame["x"].dtype for table in tables] == [pl.String, pl.String]
    assert "('kg' and 'lb')" in warnings_of(tables[0])


def test_two_files_in_different_currencies_are_not_merged(tmp_path):
    for name, form in (("a", "${}"), ("b", "€{}")):
        pl.DataFrame({"x": spelt(form), "loss": WRONG}).write_csv(tmp_path / name)
    tables = read_tables([tmp_path / "a", tmp_path / "b"], ReadOptions())
    assert [table.frame["x"].dtype for table in tables] == [pl.String, pl.String]
    assert "different units" in warnings_of(tables[0])


def test_labels_and_predictions_need_the_same_unit():
    table = {"label": spelt("{} kg"), "prediction": spelt("{} kg", AMOUNTS + 2), "x": WRONG}
    assert weakspot.audit(table).overall.value == pytest.approx(2)
    with pytest.raises(weakspot.WeakspotError, match="no class in common"):
        weakspot.audit(table | {"prediction": spelt("{} lb")})


@pytest.mark.parametrize("form", ["{}A", "Room {}", "{}th", "{} Main Street", "P{}", "{}:3"])
def test_codes_are_not_taken_for_amounts(form):
    table = read_table({"x": (texts := spelt(form, range(10, 60)))})
    assert (table.frame["x"].to_list(), table.notes) == (texts, ())


def test_few_amounts_are_levels_unless_types_asks_for_numbers(read):
    text = "term,n\n36 months,1\n60 months,2\n"
    assert read(text).frame["term"].to_list() == ["36 months", "60 months"]
    assert read(text, types={"term": "number"}).frame["term"].to_list() == [36, 60]
    with pytest.raises(weakspot.WeakspotError, match="different units"):
        read(text + "5 years,3\n", types={"term": "number"})


def test_what_has_no_number_or_no_unit_is_named():
    table = read_table({"x": [*spelt("{} kg"), "heavy", "70"]})
    assert table.frame["x"].to_list()[-2:] == [None, 70]
    assert "1 number without a unit" in warnings_of(table)
    assert "1 value without a number" in warnings_of(table)


@pytest.mark.parametrize(("form", "mark"), [("1,{} USD", "."), ("1.{} EUR", ",")])
def test_a_decimal_mark_in_doubt_is_named(form, mark):
    table = read_table({"x": spelt(form, range(100, 120))})
    assert table.frame["x"].to_list() == list(range(1100, 1120))
    assert f"with {mark!r} as the decimal mark" in warnings_of(table)


def test_a_rule_may_name_an_amount_with_its_unit():
    table = {"dose": spelt("{} mg", range(20))}
    assert weakspot.Rule.parse("dose IN ('5 mg', '7 mg')").mask(table).nonzero()[0].tolist() == [
        5,
        7,
    ]


def test_a_model_gets_its_inputs_as_they_are_stored(tmp_path):
    waits = [timedelta(minutes=one) for one in AMOUNTS]
    pl.DataFrame({"wait": waits, "size": spelt("{} kg"), "label": WRONG}).write_parquet(
        path := tmp_path / "t.parquet"
    )

    def model(table):
        return (table["wait"] > timedelta(days=1)) | table["size"].str.ends_with("lb")

    assert set(weakspot.audit(path, model=model).searched) == {"wait", "size"}


@ENGINES
@pytest.mark.parametrize(
    "spell",
    [
        lambda s: str(timedelta(seconds=s)),
        lambda s: str(pd.Timedelta(seconds=s)),
        lambda s: pd.Timedelta(seconds=s).isoformat(),
        lambda s: f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}",
        lambda s: f"{s // 3600}h {s // 60 % 60}m {s % 60}s",
        lambda s: f"{s * 1000} ms" if s % 2 else f"{s} s",
    ],
)
def test_a_duration_in_text_is_read_in_seconds(forms, engine, spell):
    for data in forms(x=list(map(spell, SECONDS.tolist()))):
        assert read_by(engine, data).frame["x"].to_list() == SECONDS.tolist()


def test_negative_durations_keep_their_sign():
    for spell in (timedelta, pd.Timedelta):
        texts = [str(spell(seconds=-one)) for one in SECONDS.tolist()]
        assert read_table({"x": texts}).frame["x"].to_list() == (-SECONDS).tolist()


@ENGINES
def test_a_stored_duration_is_read_in_seconds(engine, tmp_path):
    frame = pl.DataFrame({"x": [timedelta(minutes=1.5), None, timedelta(days=1)]})
    frame.write_parquet(path := tmp_path / "t.parquet")
    intervals = pa.array([(0, 0, 90 * 10**9), None, (0, 1, 0)], pa.month_day_nano_interval())
    objects = {"x": [pd.Timedelta(seconds=90), None, timedelta(days=1)]}
    for data in (frame.lazy(), frame.to_pandas(), path, pa.table({"x": intervals}), objects):
        assert read_by(engine, data).frame["x"].to_list() == [90, None, 86_400]
    assert read_by(engine, {"x": [time(1, 30)]}).frame["x"].to_list() == [5400]


def test_durations_can_be_the_label_and_the_prediction():
    table = pd.DataFrame({"label": pd.to_timedelta(AMOUNTS, "min"), "x": WRONG})
    late = table["label"] + timedelta(seconds=30)
    assert weakspot.audit(table, prediction=late).overall.value == pytest.approx(30)


def test_long_decimals_are_numbers(read, tmp_path):
    values = [Decimal("1." + "3" * 70), Decimal("2.5"), None]
    arrow = pa.table({"x": pa.array(values, pa.decimal256(76, 70))})
    mixed = {"x": [values[0], 2.5, Decimal("NaN")]}
    for data in (arrow, arrow.to_pandas(), mixed):
        assert read_table(data).frame["x"].to_list() == [4 / 3, 2.5, None]
    assert read(f"x;n\n1,{'3' * 70};1\n").frame["x"].to_list() == [4 / 3]
    pyarrow.parquet.write_table(arrow, tmp_path / "t.parquet")
    with pytest.raises(weakspot.WeakspotError, match=r"'x' .* 76 digits.* floats or text"):
        read_table(tmp_path / "t.parquet")


@ENGINES
@pytest.mark.parametrize(
    "texts",
    [
        [f"{int(one)}:{round(one % 1 * 59):02}" for one in AMOUNTS],
        [f"{int(one)}円" for one in AMOUNTS],
        [f"{int(one)}歳" for one in AMOUNTS],
    ],
    ids=["mm:ss", "yen", "years of age"],
)
def test_short_clocks_and_units_without_a_space_are_searched_as_numbers(texts, engine, forms):
    for data in forms(v=texts, wrong=WRONG):
        report = weakspot.audit(data, loss="wrong", ignore="n", engine=engine)
        assert str(report.findings[0].rule).startswith("v >")


def test_a_rule_may_still_name_a_clock_as_text():
    table = {"slot": [f"{hour:02}:30" for hour in range(20)] * 5, "wrong": [0, 1] * 50}
    claim = {"name": "c", "where": "slot = '09:30'", "at_most": 0.5}
    assert weakspot.check(table, claims=[claim], loss="wrong").claims[0].n == 5


@ENGINES
@pytest.mark.parametrize(
    "texts",
    [
        [f"{one} kg" if at % 20 else "unknown" for at, one in enumerate(AMOUNTS)],
        [f"{one}" if at % 20 else "unknown" for at, one in enumerate(AMOUNTS)],
        [f"{one:.25f}" for one in AMOUNTS],
    ],
    ids=["unit and words", "words", "long decimals"],
)
def test_numbers_that_stay_text_get_a_warning_whose_remedy_works(texts, engine, forms):
    for data in forms(v=texts, wrong=WRONG):
        options = {"loss": "wrong", "ignore": "n", "engine": engine}
        report = weakspot.audit(data, **options)
        if not any(str(one.rule).startswith("v >") for one in report.findings):
            assert any(n.startswith("Warning") and "the types option" in n for n in report.notes)
            report = weakspot.audit(data, types={"v": "number"}, **options)
        assert str(report.findings[0].rule).startswith("v >")
