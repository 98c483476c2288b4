from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import weakspot
from weakspot.verbs.shift.time_axis import read_time_axis


def year_of_rows(rates):
    rng = np.random.default_rng(0)
    days = rng.integers(365, size=6000)
    return pl.DataFrame(
        {
            "when": [date(2023, 1, 1) + timedelta(int(day)) for day in days],
            "x": rng.random(6000),
            "wrong": (rng.random(6000) < rates(days)) * 1,
        }
    )


def test_a_step_is_located_and_divides_the_table():
    table = year_of_rows(lambda days: np.where(days >= 243, 0.3, 0.1))
    report = weakspot.shift(table, loss="wrong", time="when")
    timeline, change = report.timeline, report.timeline.change_point
    assert "2023-08-15" < change.earliest <= "2023-09-01" <= change.latest < "2023-09-15"
    assert not change.is_gradual
    assert report.target.overall == change.after
    assert timeline.trend.low > 0
    by_month = table.group_by(pl.col("when").dt.strftime("%Y-%m")).agg(pl.mean("wrong"))
    measured = {one.label: one.inside.value for one in timeline.periods}
    assert measured == pytest.approx(dict(by_month.rows()))
    assert report.causes[0].kind == "non_stationarity"
    assert f"Change at {change.at}" in report._as("html")


def test_a_steady_rise_is_called_gradual():
    report = weakspot.shift(year_of_rows(lambda days: days / 730), loss="wrong", time="when")
    assert report.timeline.change_point.is_gradual
    assert report.timeline.trend.low < 0.5 < report.timeline.trend.high


def test_periods_without_labels_get_an_estimate():
    table = year_of_rows(lambda days: 0.1)
    is_late = pl.col("when") >= date(2023, 10, 1)
    sides = table.filter(~is_late), table.filter(is_late).drop("wrong")
    periods = weakspot.shift(*sides, loss="wrong", time="when").timeline.periods
    assert [one.inside is None for one in periods] == [False] * 9 + [True] * 3
    assert [one.expected for one in periods] == [None] * 9 + [pytest.approx(0.1, abs=0.02)] * 3


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (["2024-10", "2024-9", None], ["2024-09", "2024-10"]),
        (["2024-Q2", "2023-Q4"], ["2023-Q4", "2024-Q2"]),
        (["2024-03-02", "2024-03-01"], ["2024-03-01", "2024-03-02"]),
        ([2.5, float("inf"), 1.0], ["1", "2.5"]),
        (list(range(100)), ["0 to 49", "50 to 99"]),
    ],
)
def test_times_are_put_in_order(values, labels):
    assert read_time_axis(pl.Series("t", values)).labels == labels


@pytest.mark.parametrize(("first", "stop"), [(60, 150), (170, 190)])
def test_a_drop_and_its_recovery_are_both_found_and_the_drop_is_the_target(first, stop):
    table = year_of_rows(lambda days: np.where((days >= first) & (days < stop), 0.3, 0.1))
    report = weakspot.shift(table, loss="wrong", time="when")
    drop, recovery = report.timeline.change_points
    for change, day in ((drop, first), (recovery, stop)):
        assert change.earliest <= str(date(2023, 1, 1) + timedelta(day)) <= change.latest
    assert report.timeline.change_point == drop
    assert report.target.overall == drop.after == recovery.before
    assert report.gap.low < 0.2 < report.gap.high
    assert f"got better around {recovery.at}" in " ".join(str(report).split())
