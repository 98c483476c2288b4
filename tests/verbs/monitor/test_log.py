import json
from datetime import date, datetime, timedelta
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest

import weakspot
from benchmarks.monitor.logs import START, calm, failing
from benchmarks.support.runner import chance_limit
from weakspot import WeakspotError
from weakspot.verbs.monitor.day_effects import has_day_effects

ROLES = {"time": "day", "loss": "wrong"}
SCORED = {"time": "day", "label": "label", "score": "score"}


def week(number, days=0):
    return START + timedelta(weeks=number, days=days)


def statuses(report):
    return "".join(one.status[0] for one in report.periods)


@pytest.fixture(scope="module")
def sides():
    """Half of the rows fail in the third and fourth of six weeks."""
    return failing(
        0, "c0 = 'a'", 0.6, first=2, last=4, weeks=6, weekly=350, reference=2000, columns=2
    )


def test_an_unfinished_period_is_not_judged(sides):
    log = sides[1].filter(pl.col("day") < week(2, 5))
    found = weakspot.monitor(sides[0], log, **ROLES)
    assert (statuses(found), found.alarms, found.periods[-1].inside) == ("jju", (), None)
    assert weakspot.monitor(sides[0], log, **ROLES, until=week(3)).alarms[0].period == week(2)
    assert statuses(weakspot.monitor(*sides, **ROLES, until="2024-01-10")) == "juuuuu"


def test_a_period_that_ends_today_is_unfinished(sides):
    log = sides[1].with_columns(
        day=pl.lit(date.today()) - pl.duration(days=pl.int_range(pl.len()) % 3)
    )
    assert statuses(weakspot.monitor(sides[0], log, **ROLES, every="day")) == "jju"


@pytest.mark.parametrize(
    ("time", "every", "starts", "judged"),
    [
        (pl.col("day"), "month", [date(2024, 1, 1), date(2024, 2, 1)], "ju"),
        (pl.col("day").dt.strftime("%Y-%m"), "month", [date(2024, 1, 1), date(2024, 2, 1)], "ju"),
        (pl.int_range(pl.len()), 700, [0, 700, 1400], "jjj"),
        (pl.int_range(pl.len()) / 1000, "0.8", [0, 0.8, 1.6], "jju"),
        (
            pl.lit(datetime(2024, 1, 1)).dt.replace_time_zone("Asia/Tokyo")
            + pl.duration(minutes=pl.int_range(pl.len())),
            "day",
            [date(2024, 1, 1), date(2024, 1, 2)],
            "ju",
        ),
    ],
)
def test_times_are_cut_into_periods_and_the_reference_needs_none(
    sides, time, every, starts, judged
):
    found = weakspot.monitor(
        sides[0].drop("day"), sides[1].with_columns(day=time), **ROLES, every=every
    )
    assert ([one.period for one in found.periods], statuses(found)) == (starts, judged)
    assert type(found).model_validate(found.to_dict()) == found


def test_a_gap_and_a_stale_log_are_pointed_out(sides):
    log = sides[1].filter(~pl.col("day").is_between(week(1), week(3), "left"))
    found = weakspot.monitor(sides[0], log, **ROLES, until=week(7))
    assert [tuple(dict(gap).values()) for gap in found.gaps] == [
        (week(1), week(2), 2),
        (week(6), week(6), 1),
    ]
    assert found.notes[0].startswith("Warning: the log has no rows in the weeks of")
    assert "<svg" in found._as("html")


def test_late_labels_wait_and_the_newest_periods_get_an_early_sign():
    reference, log = calm(0, weeks=6, weekly=700, reference=3000)
    is_new = pl.col("day") >= week(4)
    log = log.with_row_index("id").with_columns(
        score=pl.when(is_new).then(0.4 + pl.col("score") / 5).otherwise("score")
    )
    labels = log.filter((pl.col("day") < week(3)) | ~is_new & (pl.col("id") % 3 == 0)).select(
        "id", "label"
    )
    options = SCORED | {"join": labels, "id": "id"}
    found = weakspot.monitor(reference, log.drop("label"), **options)
    assert (statuses(found), found.alarms) == ("jjjaaa", ())
    assert found.label_free.low > found.reference.high
    assert found.periods[3].expected < 0.3 < found.periods[4].expected
    assert "an early sign, not an alarm" in found._as("card")
    delayed = weakspot.monitor(reference, log.drop("label"), **options, delay="4 weeks")
    assert statuses(delayed) == "jjaaaa"
    blind = weakspot.monitor(reference, log.drop("label"), **SCORED)
    assert "no week could be checked yet" in blind.notes[0]


@pytest.mark.parametrize(
    ("is_broken", "is_labelled", "is_shown"),
    [(False, False, True), (False, True, False), (True, False, False)],
)
def test_no_estimate_without_labels_is_shown_if_there_are_labels_or_an_alarm_belies_it(
    is_broken, is_labelled, is_shown
):
    reference, log = calm(0, weeks=3, weekly=700, reference=3000)
    label = 1 - pl.col("label") if is_broken else pl.col("label")
    log = log.with_columns(label=pl.when((pl.col("day") < week(2)) | is_labelled).then(label))
    found = weakspot.monitor(reference, log.filter(pl.col("day") < week(2, 4)), **SCORED, depth=1)
    assert (statuses(found), bool(found.open_alarms)) == ("jju", is_broken)
    assert found.label_free is not None
    for form in ("html", "card"):
        assert ("Estimated without labels" in found._as(form)) is is_shown


def test_an_old_gap_is_only_a_note_while_an_alarm_is_open(sides):
    log = sides[1].filter((pl.col("day") < week(1)) | pl.col("day").is_between(week(2), week(3, 6)))
    found = weakspot.monitor(sides[0], log, **ROLES)
    assert found.notes[0].startswith("The log has no rows in the week of 2024-01-08")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": None}, "The time option is not set"),
        ({"time": "dya"}, "Did you mean 'day'"),
        ({"time": "c0"}, "not read as dates"),
        ({"time": "x0"}, "set the every option to a period's length"),
        ({"every": "fortnight"}, "Choose day, week, month"),
        ({"every": 7}, "does not hold plain numbers"),
        ({"delay": "soon"}, "Pass a number of days"),
        ({"until": "Monday"}, "Pass a date"),
        ({"loss": np.zeros(5)}, "cannot be used with two tables"),
    ],
)
def test_unusable_input_is_explained(sides, options, message):
    with pytest.raises(WeakspotError, match=message):
        weakspot.monitor(*sides, **ROLES | options)


@pytest.mark.parametrize(
    "change",
    [
        lambda reference, log: (reference[:5], log),
        lambda reference, log: (reference, log[:1]),
        lambda reference, log: (reference, log[::200]),
        lambda *sides: [one.select("day", "label", "score") for one in sides],
        lambda *sides: [one.with_columns(label=pl.col("score").round()) for one in sides],
        lambda reference, log: (reference, log.with_columns(label=0, score=0.2)),
    ],
)
@pytest.mark.parametrize("options", [{}, {"metric": "recall", "cluster": "day"}])
def test_degenerate_tables_give_a_report(change, options):
    found = weakspot.monitor(
        *change(*calm(0, weeks=3, weekly=140, reference=300)), **SCORED, **options
    )
    assert not found.alarms
    assert found._as("html")
    assert found._as("card")


def test_the_command_fails_while_an_alarm_is_open_and_keeps_text_as_text(cli, sides):
    reference, log = (one.rename({"c0": "<b>@all"}) for one in sides)
    reference.write_csv("reference.csv")
    words = ("monitor", "reference.csv", "log.csv", "--time", "day", "--loss", "wrong")
    for weeks, status, opening in (
        (2, 0, "No alarm"),
        (3, 1, "New:"),
        (4, 1, "Open:"),
        (5, 0, "Closed:"),
    ):
        log.filter(pl.col("day") < week(weeks)).write_csv("log.csv")
        result = cli(*words, "--format", "card", "--out", "r.html", "--out", "r.json")
        assert (result.exit_code, opening in result.stdout) == (status, True)
        assert len(result.stdout) < 800
    assert "<b>@all" not in Path("r.html").read_text()
    assert json.loads(Path("r.json").read_text())["alarms"][0]["period"] == "2024-01-15"
    assert weakspot.load("r.json").alarms[0].period == week(2)


def test_good_and_bad_days_are_pointed_out_but_not_weekends_or_a_failure():
    days = np.arange(12 * 7).repeat(150)
    rngs, usual = (
        map(np.random.default_rng, range(20)),
        0.1 + 0.1 * (days % 7 > 4) + 0.2 * (days > 37),
    )
    counts = np.sum(
        [
            [
                has_day_effects((rng.random(len(days)) < usual + luck[days]) * 1.0, days)
                for luck in (np.zeros(84), rng.uniform(0, 0.2, 84))
            ]
            for rng in rngs
        ],
        axis=0,
    )
    assert counts[0] <= chance_limit(20, 0.001)
    assert counts[1] >= 20 - chance_limit(20)
    reference, log = calm(0, "days", weeks=12, weekly=2800, reference=1000)
    found = weakspot.monitor(reference.drop("day"), log, **SCORED, depth=1)
    assert found.guarantee == "none"
    assert any('Set the cluster option to "day(day)"' in note for note in found.notes)


@pytest.mark.parametrize("engine", ["lazy", "duckdb", "parquet"])
def test_any_source_gives_the_same_alarms(sides, engine, tmp_path):
    paths = [tmp_path / name for name in ("reference.parquet", "log.parquet")]
    for side, path in zip(sides, paths, strict=True):
        side.write_parquet(path)
    opened = {"lazy": pl.scan_parquet, "duckdb": duckdb.read_parquet, "parquet": str}[engine]
    found = weakspot.monitor(*(opened(str(path)) for path in paths), **ROLES)
    assert found.alarms
    assert found.alarms == weakspot.monitor(*sides, **ROLES).alarms
