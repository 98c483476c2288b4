"""Defects where rows have sampling weights."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from scipy.stats import binom

from benchmarks.defects import false_defects as plain, weighted as study
from benchmarks.support import runner
from weakspot.stats.weighted_strata import WeightedStrata, pairs_z


@pytest.mark.heavy
def test_flawless_models_rarely_get_a_defect():
    alarms = [plain.alarms(case, range(2), weight="w") for case in study.FLAWLESS.values()]
    assert sum(alarms) <= runner.chance_limit(2 * len(alarms))


@pytest.mark.heavy
def test_real_defects_are_found():
    found = [study.is_found(case, 0) for case in study.FLAWED.values()]
    assert sum(found) >= binom.ppf(0.01, len(found), 0.9)


def test_equal_weights_give_the_unweighted_result():
    table = plain.shifted(0, by=1.5)
    weighted = plain.audit(table.with_columns(w=7.0), weight="w")
    assert weighted.defects == plain.audit(table).defects != ()


def test_figures_are_weighted_whatever_the_unit_and_the_order():
    table = study.FLAWED["down-sampled negatives"](0)
    report = plain.audit(table, weight="w", find="defects")
    defect = report.defects[0]
    inside = table.filter(defect.rule.mask(table))
    assert defect.observed.value == pytest.approx(np.average(inside["y"], weights=inside["w"]))
    assert defect.predicted == pytest.approx(np.average(inside["p"], weights=inside["w"]))
    assert defect.expected == pytest.approx(defect.predicted, rel=0.2)
    assert report.defect_search.shared_bias is None
    again = plain.audit(table[::-1].with_columns(pl.col("w") * 4), weight="w", find="defects")
    assert again.defects == report.defects


def test_sampling_in_one_group_is_a_defect_only_without_its_weights():
    table = study.FLAWLESS["down-sampled in one group"](0)
    assert plain.audit(table.drop("w"), find="defects").defects
    assert not plain.audit(table, weight="w", find="defects").defects


def test_a_defect_that_only_the_weights_show_is_found():
    """Negatives were sampled as if to hide it."""
    rng, table, signal = plain.table_and_signal(0, 8000)
    y, is_inside = rng.random(8000) < expit(signal), (table["c4"] == "a").to_numpy()
    table = table.with_columns(y=y, p=expit(signal), w=np.where(is_inside & ~y, 4, 1))
    defect = plain.audit(table, weight="w", find="defects").defects[0]
    assert (str(defect.rule), defect.kind) == ("c4 = 'a'", "too_high")


def test_small_strata_add_up_to_no_bias_where_weights_depend_on_the_outcome():
    rng, strata = np.random.default_rng(0), np.arange(8000) // 40
    inside, scores = np.arange(8000) % 2 == 0, []
    for _ in range(100):
        events = rng.random(8000) < np.where(inside, 20 / 21, 0.5)
        weights = np.where(inside & ~events, 20.0, 1.0)
        weighting = WeightedStrata(weights, strata, np.zeros(8000, np.intp))
        influence = weighting.influence(weighting.centred(weights * events), inside)
        scores.append(pairs_z(influence, None))
    assert abs(np.mean(scores)) < 3 / np.sqrt(len(scores))
    assert 0.6 < np.std(scores) < 1 + 3 / np.sqrt(2 * len(scores))
