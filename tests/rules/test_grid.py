from datetime import date, datetime, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest

from tests.small_tables import cells_of, conditions_of, small_table
from weakspot import Rule
from weakspot.io.reader import read_table
from weakspot.rules.alpha_budget import POCKET_SHARE, AlphaBudget, AlphaShare
from weakspot.rules.grid import members
from weakspot.search.binning import bin_columns

RNG = np.random.default_rng(0)
COLUMNS = {
    "uniform": RNG.random(400),
    "float32": RNG.random(400).round(1).astype(np.float32),
    "tiny": RNG.normal(size=400) * 1e-12,
    "huge": RNG.lognormal(100, 30, 400),
    "thirds": RNG.integers(7, size=400) / 3,
    "integers": RNG.integers(-500, 500, 400),
    "sparse integers": RNG.choice([0, 1, 2, 40, 99_999], 400),
    "beyond floats": RNG.integers(3, size=400) + 2**60,
    "infinite": RNG.choice([-np.inf, -1.5, 0.25, 3, np.inf, np.nan], 400),
    "mostly zero": RNG.exponential(size=400) * (RNG.random(400) < 0.04),
    "dates": [date(2020, 1, 1) + timedelta(int(day)) for day in RNG.integers(900, size=400)],
    "times": [datetime(2024, 5, 1) + timedelta(hours=hours) for hours in RNG.random(400) * 100],
    "pooled": [None, *"aabbcc" * 60, *(f"rare {i}" for i in range(39))],
    "flags": [True, False, None, True] * 100,
}


def binned(frame):
    return bin_columns(read_table(frame), frame.columns)


@pytest.mark.heavy
@pytest.mark.parametrize("name", COLUMNS)
def test_each_condition_prints_as_sql_that_selects_its_bins(name):
    table = read_table({name: COLUMNS[name]})
    result = binned(table.frame)
    assert result.axes
    connection = duckdb.connect()
    connection.register("t", table.frame.to_arrow())
    for axis, codes in zip(result.axes, result.codes, strict=True):
        conditions = conditions_of(axis)
        for bins in conditions[:: len(conditions) // 40 + 1]:
            text, expected = str(Rule(axis.clause(bins))), np.isin(codes, members(bins)).tolist()
            assert Rule.parse(text).mask(table).tolist() == expected, text
            selected = connection.sql(f"SELECT coalesce({text}, false) FROM t").fetchall()
            assert [row[0] for row in selected] == expected, text


def test_cuts_are_short_and_a_heavy_value_is_cut_on_both_sides():
    hours = np.where(RNG.random(5000) < 0.5, 40, RNG.integers(1, 100, 5000))
    by_name = binned(pl.DataFrame({"hours": hours, "share": RNG.random(5000)})).axes
    heaviest = [[(c.value, c.strict) for c in axis.cuts if c.tier == 0] for axis in by_name]
    assert {(40, False), (40, True)} <= set(heaviest[0])
    assert heaviest[1] == [(tenth / 10, False) for tenth in range(1, 10)]


@pytest.mark.parametrize("seed", range(6))
def test_the_weights_of_all_rules_and_their_pockets_sum_to_at_most_one(seed):
    rng = np.random.default_rng(seed)
    axes = binned(small_table(seed, rows=40)).axes
    focuses = [
        AlphaShare(0.5, np.ones(4)),
        AlphaShare(0.3, rng.random(4)),
        AlphaShare(0.2, [1, 0, 1, 0]),
    ]
    depth = 1 + seed % 3
    weights = AlphaBudget(axes, depth, focuses, frozenset([2]) if seed > 3 else frozenset())
    rules = sum(weights.of_cell(cell) for cell in cells_of(axes, depth))
    added = sum(axis.weight(bins) for axis in axes for bins in conditions_of(axis))
    assert rules == pytest.approx(1 - POCKET_SHARE)
    assert rules + weights.of_pockets(rules) * added <= 1 + 1e-9
