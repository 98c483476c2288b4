import numpy as np
import polars as pl
import pytest

import weakspot as ws
from benchmarks.datasets.dependent import (
    calendar_table,
    coarse_table,
    coded_table,
    few_distinct_table,
    joined_table,
    patients_table,
    related_table,
    spells_table,
    timed_table,
)
from benchmarks.datasets.synthetic import people_table, standard_table
from weakspot.io.fingerprint import row_keys
from weakspot.options.roles import Roles
from weakspot.outcomes.dataset import load_dataset
from weakspot.outcomes.dependence.verdict import Dependence

pytestmark = pytest.mark.usefixtures("streams_are_large")
SPRING = "ts >= TIMESTAMP '2022-03-01 00:00:00' AND ts < TIMESTAMP '2022-06-01 00:00:00'"
FEW = ["x0", "x1", "c2", "c5", "c8", "wrong"]
DEPENDENT = {
    "spells": (
        lambda seed: spells_table(seed, 5000, 5).select("ts", *FEW),
        "bursts over time in 'ts'",
    ),
    "copies": (lambda seed: joined_table(seed, 1000).select(FEW), "About 50% of them are copies"),
    "join": (
        lambda seed: joined_table(seed, 1000, 0.5, differing=True).select("paid", *FEW),
        "About 33% of them have the same 'x0' and the same error",
    ),
    "id": (lambda seed: patients_table(seed).select("k", *FEW), "'k' looks like a repeated id"),
}


def dependence(table, **roles):
    dataset = load_dataset(table, Roles(loss="wrong", **roles))
    errors = table["wrong"].cast(pl.Float64).to_numpy()
    return Dependence.of(dataset, [errors], row_keys(dataset.table))


def warnings(report):
    return [note for note in report.notes if note.startswith("Warning") and "independent" in note]


def at_night(seed):
    table = timed_table(seed, 5000).select("ts")
    rates = np.where(table["ts"].dt.hour() < 6, 0.5, 0.1)
    return table.with_columns(wrong=np.random.default_rng([seed, 1]).random(5000) < rates)


def by_age(seed):
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 90, 10_000)
    wrong = rng.random(len(age)) < 0.2 + 0.15 * np.sin(age / 6)
    return pl.DataFrame({"age": age, "decade": age // 10, "retired": age > 66, "wrong": wrong})


def numbered_codes(seed):
    rng = np.random.default_rng(seed)
    codes, weak = rng.integers(300, size=6000), rng.choice(300, 10)
    wrong = rng.random(6000) < np.where(np.isin(codes, weak), 0.5, 0.1)
    return pl.DataFrame({"k": codes, "x": rng.random(6000), "wrong": wrong})


def few_distinct_whole_numbers(seed):
    table = few_distinct_table(seed, 3000, 150, ["c2 = 'b'"], 0.35)[FEW]
    return table.with_columns((pl.col("x0") * 70).cast(int), (pl.col("x1") * 1e5).cast(int))


SOUND = {
    "ten weak codes": numbered_codes,
    "few distinct rows of whole numbers": few_distinct_whole_numbers,
    "a timestamp": lambda seed: timed_table(seed, 2000).select("ts", *FEW),
    "a weak season": lambda seed: timed_table(seed, 5000, [SPRING], 0.5).select("ts", "wrong"),
    "weak nights": at_night,
    "dates and one flag": lambda seed: timed_table(seed, 5000).select(
        pl.col("ts").dt.date(), "c0", "wrong"
    ),
    "few distinct rows": lambda seed: few_distinct_table(seed, 2000, 200, ["c8 = 'b'"], 0.5)[FEW],
    "diagnosis codes": lambda seed: coded_table(seed, 4000).select("k", *FEW),
    "a smooth effect of age": by_age,
    "coarse rows": lambda seed: coarse_table(seed, 2000),
    "coarse columns that go together": lambda seed: related_table(seed, 2000),
    "weak winters": lambda seed: calendar_table(
        seed, 3000, 1460, pl.col("ts").dt.month().is_in([12, 1])
    ),
}


@pytest.mark.heavy
@pytest.mark.parametrize("case", SOUND)
def test_sound_rows_are_rarely_called_dependent(case):
    """At a true rate of 2%, more than 3 of 40 have a chance under 1%."""
    assert sum(bool(dependence(SOUND[case](seed)).notes()) for seed in range(40)) <= 3


@pytest.mark.heavy
@pytest.mark.parametrize("case", DEPENDENT)
def test_dependent_rows_are_nearly_always_found(case):
    make, words = DEPENDENT[case]
    assert sum(words in "".join(dependence(make(seed)).warnings) for seed in range(20)) >= 18


@pytest.mark.heavy
@pytest.mark.parametrize("case", DEPENDENT)
def test_every_search_warns_alike_in_every_engine(case, tmp_path):
    make, words = DEPENDENT[case]
    table = make(0).with_columns(before=0)
    shuffled = table.sample(fraction=1, shuffle=True, seed=1).lazy()
    for verb, more in ((ws.audit, {}), (ws.compare, {"baseline": "before"})):
        whole = verb(table, loss="wrong", depth=1, **more)
        streamed = verb(shuffled, loss="wrong", depth=1, engine="stream", **more)
        [warning] = warnings(whole)
        assert words in warning
        assert (warnings(streamed), streamed.searched) == ([warning], whole.searched)
        assert whole.guarantee == streamed.guarantee == "none"
        whole.save(tmp_path / "r.md")
        assert "there is no guarantee" in (tmp_path / "r.md").read_text()
        assert "With a chance of at least" not in (tmp_path / "r.md").read_text()


def test_shift_names_the_table_and_allows_both_to_hold_the_same_cases():
    sound, doubled = standard_table(0, 1000)[FEW], joined_table(1, 500)[FEW]
    report = ws.shift(sound, doubled, loss="wrong", depth=1)
    [warning] = warnings(report)
    assert report.guarantee == "none"
    assert "the rows of the target are not independent" in warning
    assert not warnings(ws.shift(sound, sound, loss="wrong", depth=1))
    [warning] = warnings(ws.shift(DEPENDENT["spells"][0](0), time="ts", loss="wrong", depth=1))
    assert "bursts over time in 'ts'" in warning


@pytest.mark.heavy
def test_the_suggested_period_restores_the_error_rate():
    before = after = 0
    for seed in range(15):
        table = spells_table(seed, 5000, 5).select("ts", "x0", "wrong")
        before += bool(ws.audit(table, loss="wrong").findings)
        clustered = ws.audit(table, loss="wrong", cluster=dependence(table).spells.cluster)
        after += bool(clustered.findings)
    assert before >= 12
    assert after <= 3


def test_a_period_shorter_than_the_spells_is_pointed_out():
    table = spells_table(0, 20_000, 10).select("ts", "x0", "wrong")
    [warning] = dependence(table, cluster="day(ts)").warnings
    assert "the clusters are not independent" in warning
    assert "Set the cluster option to 'month(ts)'" in warning
    assert not dependence(table, cluster="month(ts)").warnings


def test_spells_along_a_number():
    table = spells_table(0, 5000, 5).select("wrong", SaleDT=pl.col("ts").dt.epoch("s") - 16e8)
    assert "Add a column that splits 'SaleDT'" in dependence(table).warnings[0]


@pytest.mark.parametrize(("name", "is_time"), [("order_week", True), ("hours_per_week", False)])
def test_an_amount_per_period_is_no_time(name, is_time):
    table = spells_table(0, 5000, 5).select("wrong", pl.col("ts").dt.week().alias(name))
    assert (name in dependence(table).times) == is_time


def test_spells_in_the_sign_of_a_residual():
    table = timed_table(0, 3000).select("ts", "x0")
    signs = np.random.default_rng(1).choice([-1, 1], 54)[table["ts"].dt.week().to_numpy()]
    table = table.with_columns(prediction="x0", label=table["x0"] + signs * table["x0"].reverse())
    assert "bursts over time in 'ts'" in warnings(ws.audit(table, find="errors"))[0]


def test_a_weak_season_is_found_with_its_exact_guarantee():
    report = ws.audit(timed_table(0, 5000, [SPRING], 0.4).select("ts", *FEW), loss="wrong")
    assert (report.guarantee, report.findings[0].rule.columns) == ("exact", ("ts",))


@pytest.mark.parametrize("number", ["row_id", "line"])
def test_a_row_number_hides_no_copies(number):
    table = joined_table(0, 1000)[FEW].with_row_index(number)
    assert "often happens after a join" in dependence(table).warnings[0]
    assert not dependence(table, cluster="x0").warnings


def test_copies_of_categories_alone_are_found():
    table = joined_table(0, 1000).select(pl.exclude("^x.*$"))
    assert dependence(table).warnings[0].endswith("Remove the copies.")


@pytest.mark.parametrize(
    "spelling",
    [
        pl.col("k"),
        pl.col("k") + 2**60,
        pl.col("k") * 1999 + 10**9,
        pl.col("k") * 1.0,
        pl.format("P{}", "k"),
    ],
    ids=["number", "long", "like Unix time", "float", "text"],
)
def test_a_patient_number_is_not_searched(spelling):
    table = patients_table(0).select(spelling.alias("k"), *FEW)
    report = ws.audit(table, loss="wrong", depth=1)
    assert "k" not in report.searched
    assert "'k' looks like a repeated id" in warnings(report)[0]
    assert not warnings(ws.audit(table, loss="wrong", depth=1, cluster="k"))


@pytest.mark.parametrize("varying", [False, True])
def test_an_id_is_found_by_its_errors_alone(varying):
    tables = (people_table(seed, [8] * 500, varying=varying) for seed in range(10))
    found = [dependence(one.select("x0", "wrong", k="person")).tying_id for one in tables]
    assert sum(one is not None and one.name == "k" for one in found) >= 9


def test_an_id_is_searched_on_request():
    table = patients_table(0).select("k", *FEW)
    for asked in ({"features": ["k", "x0"]}, {"must_include": "k"}):
        assert "k" in ws.audit(table, loss="wrong", depth=1, **asked).searched


def test_an_id_whose_rows_err_independently_is_left_out_without_a_warning():
    wrong = standard_table(1, 4000)["wrong"]
    found = dependence(patients_table(0).with_columns(wrong))
    assert (found.unsearched(), found.warnings) == (["k"], [])
    for name, left_out in (("patient_nbr", True), ("visits_per_patient", False)):
        table = pl.DataFrame({name: np.arange(4000) // 8, "wrong": wrong})
        assert dependence(table).unsearched() == [name] * left_out


def test_diagnosis_codes_are_searched():
    report = ws.audit(coded_table(0, 4000).select("k", *FEW), loss="wrong", depth=1)
    assert (report.guarantee, report.findings[0].rule.columns) == ("exact", ("k",))


@pytest.mark.parametrize("spelling", [pl.col("n") / 100, pl.format("level{}", "n")])
def test_errors_that_a_coarse_column_fixes_make_no_copies(spelling):
    table = pl.DataFrame({"n": np.random.default_rng(0).integers(100, size=3000)})
    assert not dependence(table.select(x=spelling, wrong=pl.col("n") > 80)).notes()


@pytest.mark.parametrize("engine", ["memory", "stream"])
@pytest.mark.parametrize(
    "stored",
    [pl.concat_list("p"), pl.concat_list(1 - pl.col("p"), "p"), pl.format("[{}]", "p")],
    ids=["one number", "two numbers", "text"],
)
def test_scores_in_a_list_are_tested_as_numbers(stored, engine):
    rng = np.random.default_rng(0)
    p = rng.random(600).round(3)
    table = pl.DataFrame({"p": p, "label": rng.random(600) < p, "g": rng.integers(3, size=600)})
    table = table.select("g", "label", prediction=p >= 0.5, probability=stored)
    report = ws.audit(table, score="probability", find="errors", engine=engine)
    assert report.guarantee == "exact"
    joined = pl.concat([table[:150]] * 4).with_columns(paid=rng.random(600))
    claims = [{"name": "c", "metric": "accuracy", "at_least": 0.2}]
    checked = ws.check(joined, claims=claims, score="probability", engine=engine)
    assert "often happens after a join" in warnings(checked)[0]


def stores(seed, count, is_shuffled, rate=0.7):
    rng = np.random.default_rng(seed)
    store = rng.integers(count, size=1500)
    wrong = rng.random(1500) < np.where(store < count / 10, rate, 0.05)
    store = rng.permutation(count)[store] if is_shuffled else store
    return pl.DataFrame({"store_id": store, "x": rng.random(1500), "wrong": wrong})


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_a_few_weak_stores_are_found(is_shuffled):
    report = ws.audit(stores(0, 100, is_shuffled), loss="wrong")
    assert report.findings[0].rule.columns == ("store_id",)


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("count", [200, 300])
def test_an_id_that_is_left_out_though_errors_differ_by_it_gets_a_warning(count, is_shuffled):
    table = stores(0, count, is_shuffled)
    [warning] = [one for one in dependence(table).notes() if one.startswith("Warning")]
    assert all(word in warning for word in ("'store_id'", "cluster option", "features option"))
    types = {"store_id": "category"} if "types option" in warning else {}
    assert ws.audit(table, loss="wrong", features=["store_id"], types=types).findings


def test_an_id_that_errors_do_not_differ_by_rarely_gets_a_warning():
    found = (dependence(stores(seed, 200, False, 0.05)).notes() for seed in range(40))
    assert sum(notes[0].startswith("Warning") for notes in found) <= 3


@pytest.mark.parametrize(
    ("rows", "copies"), [(500, (5, 5)), (500, (1, 7)), (60, (30, 30)), (5000, (2, 2))]
)
def test_copies_of_coarse_rows_are_found(rows, copies):
    found = (dependence(coarse_table(seed, rows, copies)).warnings for seed in range(20))
    assert sum("are copies of other rows" in "".join(one) for one in found) >= 18


def test_rows_that_also_meet_by_chance_are_not_all_called_copies():
    table = coarse_table(0, 5000, (2, 2))
    assert "About 50% of them" in dependence(table).warnings[0]
    report = ws.check(table, claims=[{"name": "c", "at_most": 0.25}], loss="wrong")
    assert "5,000 of the rows" in str(report)


def test_a_join_that_adds_columns_to_coarse_rows_is_named_as_a_cause():
    table = coarse_table(0, 500, (5, 5))
    table = table.with_columns(paid=np.random.default_rng(1).random(table.height))
    assert "a join has copied rows" in dependence(table).warnings[0]


TIMES = {
    "Unix seconds": pl.col("ts").dt.epoch("s"),
    "Unix milliseconds": pl.col("ts").dt.epoch("ms") * 1.0,
    "digits": pl.col("ts").dt.strftime("%Y%m%d").cast(int),
    "ISO text": pl.col("ts").dt.strftime("%Y-%m-%d"),
    "ISO text with a zone": pl.col("ts").dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
    "month first": pl.col("ts").dt.strftime("%m/%d/%Y"),
}


@pytest.mark.parametrize("form", TIMES)
def test_spells_are_found_along_times_of_any_name_and_form(form):
    table = spells_table(0, 5000, 5).select("wrong", k=TIMES[form])
    cluster = dependence(table).spells.cluster
    assert cluster in ("week(k)", "month(k)")
    assert ws.audit(table, loss="wrong", cluster=cluster).guarantee == "clustered"
    assert not dependence(at_night(0).select("wrong", k=TIMES[form])).warnings


@pytest.mark.parametrize("month", [pl.col("ts").dt.month(), pl.col("ts").dt.strftime("%b")])
def test_spells_along_a_month_and_a_day(month):
    table = spells_table(0, 8000, 5).filter(pl.col("ts").dt.year() == 2022)
    table = table.select("wrong", year=0, month=month, day=pl.col("ts").dt.day())
    for engine in ("memory", "stream"):
        [warning] = warnings(ws.audit(table, loss="wrong", engine=engine, depth=1))
        assert "bursts over time in 'year-month-day'" in warning


def test_weak_ends_of_months_are_no_spells_but_are_pointed_out():
    tables = (calendar_table(seed, 3000, 700, pl.col("ts").dt.day() > 25) for seed in range(40))
    found = ["".join(dependence(one).notes()) for one in tables]
    assert sum("by the day of the month" in one and "bursts" not in one for one in found) >= 37


def uneven_hours(name):
    rng = np.random.default_rng(0)
    hours = rng.integers(24, size=10_000)
    wrong = rng.random(10_000) < rng.uniform(0.02, 0.4, 24)[hours]
    return pl.DataFrame({name: hours, "x": rng.random(10_000), "wrong": wrong})


def test_a_number_with_few_values_of_many_rows_is_searched_though_errors_differ_by_it():
    report = ws.audit(uneven_hours("k"), loss="wrong")
    assert "k" in report.findings[0].rule.columns
    assert "Rows that share 'k' have similar errors" in warnings(report)[0]


@pytest.mark.parametrize("name", ["hr", "Hour", "hour_of_pickup"])
def test_an_hour_is_no_id(name):
    report = ws.audit(uneven_hours(name), loss="wrong")
    assert name in report.findings[0].rule.columns
    assert (report.guarantee, warnings(report)) == ("exact", [])
