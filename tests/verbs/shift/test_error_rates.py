"""Short runs of the studies in benchmarks/shift/error_rates.py."""

import pytest

import weakspot
from benchmarks.shift import (
    cases as shift_cases,
    error_rates as shift_studies,
    label_free as shift_real,
    weights,
)
from benchmarks.support.runner import chance_limit


@pytest.mark.heavy
def test_the_intervals_of_the_parts_cover_them():
    counts = shift_studies.known_parts(range(20), "all three", rows=1500)
    assert min(counts[part] for part in ("mix", "concept", "unseen")) >= 20 - chance_limit(20)


@pytest.mark.heavy
def test_a_change_of_mix_alone_is_no_finding():
    assert shift_studies.known_parts(range(40), "mix", rows=1500)["findings"] <= chance_limit(40)


def test_dependent_rows_raise_no_false_alarm():
    counts = shift_studies.clustered_noise(range(10))
    assert max(counts["findings"], counts["drift"]) <= chance_limit(10)


def test_change_points_are_rarely_false_and_mostly_found():
    flat, rising = shift_studies.over_time(range(20), 0), shift_studies.over_time(range(6), 0.08)
    assert max(flat["change points"], flat["trends"]) <= chance_limit(20)
    assert rising["whose interval holds day 130"] >= 6 - chance_limit(6)


@pytest.mark.heavy
def test_many_small_moves_are_no_finding():
    counts = shift_studies.moved_normals(range(8), 8000, "errors, bent")
    assert counts["findings"] <= chance_limit(8, 0.1)


@pytest.mark.heavy
@pytest.mark.usefixtures("data")
def test_each_alteration_of_adult_is_told_apart():
    seeds = range(5)
    counts = shift_studies.unaltered(range(20), 200)
    assert max(counts["findings"], counts["drift"]) <= chance_limit(20)
    counts = shift_studies.mostly_married(seeds)
    assert min(counts["mix at least 80%"], counts["label-free within 1.5 points"]) >= 4
    assert counts["findings"] <= chance_limit(5)
    counts = shift_studies.government_flipped(seeds)
    assert counts["concept at least 80%"] == counts["recovered"] == 5
    counts = shift_studies.by_recall(seeds, shift_cases.mostly_married, "concept")
    assert counts["findings"] <= chance_limit(5)
    assert shift_studies.young_reference(seeds)["a rule on age"] == 5


@pytest.mark.heavy
@pytest.mark.usefixtures("data")
def test_real_shifts():
    hospitals = shift_real.heart("cleveland")
    swiss = weakspot.shift(hospitals["cleveland"], hospitals["switzerland"], **shift_real.ROLES)
    assert swiss.overlap.is_poor
    assert str(swiss.uncovered[0].rule) == "chol IS NULL"
    years = shift_real.bike_years()
    bikes = weakspot.shift(*years, label="cnt", prediction="predicted", cluster="dteday")
    assert bikes.parts.concept.value > 0.8 * bikes.gap.value > 0
    assert {one.rule.columns for one in bikes.findings} == {("hr",)}
    steady = weakspot.shift(*shift_real.employment(), **shift_real.ROLES)
    assert (steady.findings, steady.causes) == ((), ())
    assert {one.verdict for one in steady.drifted} == {"harmless"}


@pytest.mark.heavy
def test_weights_give_no_false_findings_and_find_a_real_rise():
    assert max(weights.counts(0.0, range(30)).values()) <= chance_limit(30)
    assert weights.counts(0.25, range(5))["a finding"] == 5
