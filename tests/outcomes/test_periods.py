import datetime as dt

import numpy as np
import polars as pl
import pytest

import weakspot as ws
from weakspot.errors import WeakspotError

pytestmark = pytest.mark.usefixtures("streams_are_large")


@pytest.fixture(scope="module")
def table():
    rng, start = np.random.default_rng(0), dt.datetime(2023, 1, 2)
    hours = np.arange(2100) * 8
    return pl.DataFrame(
        {
            "sold at": [start + dt.timedelta(hours=int(hour)) for hour in hours],
            "number": hours // (7 * 24),
            "shop": rng.choice(["a", "b"], len(hours)),
            "loss": (rng.random(len(hours)) < 0.2) * 1,
        }
    )


@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_a_period_gives_the_result_of_a_column_that_numbers_it(table, engine):
    def results(cluster):
        shared = {"loss": "loss", "cluster": cluster, "engine": engine, "features": "shop"}
        audit, groups = ws.audit(table.lazy(), **shared), ws.groups(table, by="shop", **shared)
        assert audit.guarantee == groups.guarantee == "clustered"
        return [audit.overall.low, audit.overall.high, *(one.inside.high for one in groups.groups)]

    assert results("week(sold at)") == pytest.approx(results("number"))


@pytest.mark.parametrize(
    ("cluster", "count"), [("day(sold at)", 700), ('Month("sold at")', 24), ("year(sold at)", 2)]
)
def test_periods_of_different_years_stay_apart(table, cluster, count):
    report = ws.audit(table, loss="loss", cluster=cluster, features="shop")
    assert (
        f"The rows form {count} clusters by {cluster!r}. Rows in the same cluster are not assumed "
        "to be independent."
    ) in report.notes


@pytest.mark.parametrize(
    ("cluster", "message"),
    [
        ("fortnight(sold at)", "Choose hour, day"),
        ("week(shop)", "not read as dates"),
        ("week(sold)", "Did you mean 'sold at'"),
    ],
)
def test_a_period_that_cannot_be_had_names_its_cause(table, cluster, message):
    with pytest.raises(WeakspotError, match=message):
        ws.audit(table, loss="loss", cluster=cluster)
