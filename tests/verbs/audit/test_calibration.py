"""Short versions of the studies in `benchmarks/`."""

import pytest
from scipy.stats import binom

from benchmarks.audit import false_findings, recovery
from benchmarks.datasets.synthetic import PLANTED
from benchmarks.support import runner


@pytest.mark.usefixtures("data")
@pytest.mark.heavy
def test_noise_rarely_gives_a_finding():
    """One case alone may have three alarms in 15 runs by chance, so their sum is bounded too."""
    alarms = [false_findings.alarms(case, range(15)) for case in false_findings.CASES.values()]
    assert sum(alarms) <= runner.chance_limit(15 * len(alarms))
    assert max(alarms) <= runner.chance_limit(15)


@pytest.mark.heavy
@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_failure_is_recovered_cleanly(name):
    counts = recovery.exact_recovery(PLANTED[name], range(5))
    assert counts["recovered"] >= binom.ppf(0.01, 5, 0.85)
    assert counts["surplus"] <= runner.chance_limit(5, 0.1)
    assert counts["with an irrelevant column"] <= runner.chance_limit(counts["findings"])
    assert counts["bound above the truth"] <= runner.chance_limit(counts["findings"])
    assert counts["bound not above 0"] == 0


@pytest.mark.heavy
def test_a_weak_failure_is_found_often_enough():
    assert sum(map(recovery.weak_failure, range(25))) >= binom.ppf(0.01, 25, 0.35)


@pytest.mark.parametrize("varying", [False, True])
def test_a_failure_is_found_among_clusters(varying):
    assert recovery.clustered_failure(0, varying=varying)


def test_larger_errors_are_found():
    assert recovery.larger_errors(0)


def test_older_women_who_work_part_time_are_recovered(data):
    assert recovery.adult_failure(0)
