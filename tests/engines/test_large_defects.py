"""Defects of a table of more than `search_rows` rows."""

import duckdb
import numpy as np
import polars as pl
import pytest
from scipy.stats import binom

import weakspot
from benchmarks.datasets.synthetic import jaccard, selected
from benchmarks.defects import false_defects as plain, large_tables as study
from benchmarks.support import runner
from weakspot.engines.polars_table import PolarsTable

CASES = {
    "events": lambda: plain.shifted(0, by=1.5, rows=20_000),
    "too sure": lambda: plain.blind(0),
    "three classes": lambda: plain.three_classes(0, shift=2.0),
    "amounts": lambda: plain.amounts(0, 20_000, noise="even log-normal", factor=1 / 2),
    "a stale feature": lambda: plain.stale(0, is_amount=True),
    "clusters": lambda: plain.clustered(0, 20_000, varying=True, shift=1.5),
    "weights": lambda: study.FLAWED["weights"](0),
}


@pytest.mark.heavy
@pytest.mark.parametrize("name", CASES)
def test_a_defects_figures_are_those_of_all_rows(name):
    table = CASES[name]()
    report = study.audit(table)
    defect = report.defects[0]
    assert jaccard(defect.rule.mask(table), selected(table, plain.GROUP)) >= 0.5
    inside = table.filter(defect.rule.mask(table))
    outcome = inside["y"] if defect.for_class is None else inside["y"] == defect.for_class
    weights = inside.get_column("w", default=None)
    assert (defect.n, report.defect_search.n) == (inside.height, table.height)
    assert sum(part.n for part in defect.parts) in (0, defect.n)
    assert defect.observed.value == pytest.approx(np.average(outcome, weights=weights))
    assert defect.predicted == pytest.approx(
        np.average(inside[defect.for_class or "p"], 0, weights)
    )
    options = {
        "find": "defects",
        "hypotheses": [str(defect.rule)],
        "weight": (weights is not None and "w") or None,
    }
    in_memory = plain.audit(table, **options).defects[0]
    assert (defect.kind, defect.follows) == (in_memory.kind, in_memory.follows)
    assert defect.expected == pytest.approx(in_memory.expected, rel=0.1, abs=0.05)
    assert defect.gap == pytest.approx(in_memory.gap, rel=0.2)


def test_a_database_gives_the_figures_of_all_rows():
    table = CASES["amounts"]()
    roles = {"label": "y", "prediction": "p", "search_rows": 3000}
    defect = weakspot.audit(duckdb.from_arrow(table.to_arrow()), **roles).defects[0]
    inside = table.filter(defect.rule.mask(table))
    assert (defect.n, defect.kind) == (inside.height, "too_low")
    assert defect.observed.value == pytest.approx(inside["y"].mean())


def test_defects_cost_no_pass_of_their_own(monkeypatch):
    passes, aggregate = [], PolarsTable.aggregate
    monkeypatch.setattr(
        PolarsTable, "aggregate", lambda *given: passes.append(1) or aggregate(*given)
    )
    table, options = CASES["events"](), {"search_rows": 3000, "hypotheses": [plain.GROUP]}
    plain.audit(table, find="errors", **options)
    without = len(passes)
    report = plain.audit(table, **options)
    assert len(passes) == 2 * without
    assert report.hypotheses[0].defect.n == selected(table, plain.GROUP).sum()


def test_rows_without_a_score_and_limits_on_size_are_of_all_rows():
    table = CASES["events"]().with_columns(pl.when(pl.col("x3") > 0.1).then("p").alias("p"))
    report = study.audit(table, min_size=1000, max_size=3000)
    assert report.defect_search.n == table["p"].count()
    assert report.defects
    assert all(1000 <= one.n <= 3000 for one in report.defects)


@pytest.mark.heavy
def test_flawless_models_rarely_get_a_defect():
    alarms = [study.alarms(case, range(2)) for case in study.FLAWLESS.values()]
    assert sum(alarms) <= runner.chance_limit(2 * len(alarms))


@pytest.mark.heavy
def test_real_defects_are_found():
    found = [study.is_found(case, 1) for case in study.FLAWED.values()]
    assert sum(found) >= binom.ppf(0.01, len(found), 0.8)
