"""Short versions of the studies of defects in `benchmarks/`."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom

import weakspot
from benchmarks.datasets.synthetic import jaccard, selected
from benchmarks.defects import false_defects as cases, planted_bugs
from benchmarks.support import runner


@pytest.mark.heavy
def test_flawless_models_rarely_get_a_defect():
    alarms = {name: cases.alarms(case, range(3)) for name, case in cases.FLAWLESS.items()}
    assert sum(alarms.values()) <= runner.chance_limit(3 * len(alarms))
    assert max(alarms.values()) <= runner.chance_limit(3)


@pytest.mark.heavy
def test_real_defects_are_found_with_their_kind():
    found = {
        name: sum(cases.is_found(case, seed) for seed in range(2))
        for name, case in cases.FLAWED.items()
    }
    assert sum(found.values()) >= binom.ppf(0.01, 2 * len(found), 0.9), found


def test_a_large_table_has_no_false_defect_and_its_real_one_is_found():
    assert not cases.alarms(lambda seed: cases.events(seed, 200_000, score=np.sqrt), range(1))
    table = cases.shifted(0, by=0.3, rows=200_000)
    [defect] = cases.audit(table, find="defects").defects
    assert jaccard(defect.rule.mask(table), selected(table, cases.GROUP)) > 0.8


@pytest.mark.heavy
def test_the_smallest_detectable_defect_is_mostly_detected():
    options = {"find": "defects", "depth": 1}
    [tenth, *_] = cases.audit(cases.events(0), **options).defect_search.detectable

    def is_found(seed):
        rng, table, signal = cases.table_and_signal(seed, 4000)
        risk = expit(signal)
        shift = tenth.too_low / np.mean(risk * (1 - risk)) * selected(table, "x1 >= 0.9")
        table = table.with_columns(y=rng.random(4000) < expit(signal + shift), p=risk)
        return bool(cases.audit(table, **options).defects)

    assert sum(map(is_found, range(20))) >= binom.ppf(0.01, 20, 0.8)


@pytest.mark.heavy
def test_a_claim_on_a_defect_that_is_just_false_is_rarely_supported():
    def verdict(seed, limit):
        rng, table, signal = cases.table_and_signal(seed, 2000)
        y = signal + 0.3 * selected(table, cases.NOISY) + rng.exponential(size=2000)
        claim = {"where": cases.NOISY, "metric": "calibration_gap", "at_most": limit}
        table = table.select("c8", y=y, p=signal)
        return weakspot.check(table, claims=[claim], label="y", prediction="p").claims[0].verdict

    assert sum(verdict(seed, 0.3) == "supported" for seed in range(60)) <= runner.chance_limit(60)
    assert sum(verdict(seed, 0.6) == "supported" for seed in range(20)) >= binom.ppf(0.01, 20, 0.9)


@pytest.mark.heavy
def test_bugs_planted_in_real_models_are_named(data):
    tables = (planted_bugs.adult(), planted_bugs.compas(), planted_bugs.bike())
    planted = [case for table in tables for case in planted_bugs.cases_of(*table, 0)]
    first = sum(planted_bugs.outcome_of(case, with_peer=False)["first"] for case in planted)
    assert first >= binom.ppf(0.01, len(planted), 0.7) > 0
