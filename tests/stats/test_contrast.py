import math

import numpy as np
import polars as pl
import pytest
from scipy import stats

from weakspot.search.counting import Scope
from weakspot.search.memory_counter import MemoryCounter
from weakspot.stats.contrast import Contrast
from weakspot.stats.fisher import excess_errors_log_p
from weakspot.stats.mean import mean_interval
from weakspot.stats.one_sided_mean_test import Excess, sign_log_p
from weakspot.stats.permutation import permutation_log_p
from weakspot.stats.power import detectable_gap
from weakspot.stats.scale import LossScale


def tallies(losses, inside, clusters=None, scale=None):
    """The tallies of the first `inside` rows (or of a mask) and of the others, and their scale."""
    mask = np.arange(len(losses)) < inside if np.isscalar(inside) else inside
    scale = scale or LossScale.of(losses, is_rate=True)
    clusters = None if clusters is None else clusters.astype(np.int32)
    counter = MemoryCounter(
        pl.DataFrame({"m": mask}), [mask.view(np.uint8)], losses, scale, clusters
    )
    return *counter.tallies([Scope((((0, bins),),)) for bins in (2, 1)]), scale


def limit(runs, rate):
    return stats.binom.ppf(0.999, runs, rate)


def test_fisher_matches_scipy_in_the_middle_and_far_out():
    rng = np.random.default_rng(0)
    for _ in range(300):
        total = int(10 ** rng.uniform(0.5, 4))
        rows, all_errors = rng.integers(1, total), rng.integers(total + 1)
        errors = rng.integers(max(0, rows + all_errors - total), min(rows, all_errors) + 1)
        ours = excess_errors_log_p(*map(float, (errors, rows, all_errors, total)))
        expected = stats.hypergeom.logsf(errors - 1, total, all_errors, rows)
        assert ours == pytest.approx(expected, rel=1e-8, abs=1e-9)


@pytest.mark.parametrize(("above", "below"), [(0, 5), (5, 0), (7, 7), (3, 40), (900, 400)])
def test_the_sign_test_matches_scipy(above, below):
    expected = stats.binomtest(above, above + below, alternative="greater").pvalue
    assert math.exp(sign_log_p(above, below)) == pytest.approx(expected)


@pytest.mark.parametrize(("errors", "rows"), [(0, 5), (3, 10), (50, 50)])
def test_a_rate_has_the_clopper_pearson_interval(errors, rows):
    tally, _, _ = tallies((np.arange(rows) < errors).astype(float), rows)
    expected = stats.binomtest(errors, rows).proportion_ci()
    assert mean_interval(tally, "binary", 0.025) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("inside", [20, 150])
def test_the_saddlepoint_matches_drawn_permutations_of_skewed_losses(inside):
    rng = np.random.default_rng(0)
    losses = rng.exponential(size=300) ** 1.5
    drawn = rng.permuted(np.tile(losses, (100_000, 1)), axis=1)
    sums = drawn[:, :inside].sum(axis=1)
    extreme = drawn[np.argsort(sums)[-200]]
    first, rest, _ = tallies(extreme, inside)
    assert math.exp(permutation_log_p(first, rest)) == pytest.approx(0.002, rel=0.3)


def heavy(rng, size):
    return rng.standard_t(4, size) ** 2  # Its mean is 2.


SAMPLES = {
    # The design, how to draw the slice and the rest, and the true gap.
    "rates": ("binary", lambda r: r.random(40) < 0.3, lambda r: r.random(400) < 0.1, 0.2),
    "rare errors": (
        "binary",
        lambda r: r.random(20) < 0.15,
        lambda r: r.random(900) < 0.002,
        0.148,
    ),
    "no gap, skewed": ("continuous", lambda r: heavy(r, 30), lambda r: heavy(r, 400), 0),
    "no gap, wider": ("continuous", lambda r: r.normal(0, 5, 30), lambda r: r.normal(0, 1, 400), 0),
    "doubled": ("continuous", lambda r: r.exponential(2, 60), lambda r: r.exponential(1, 400), 1),
}


@pytest.mark.heavy
@pytest.mark.parametrize("name", SAMPLES)
def test_gap_bounds_hold_their_level_and_agree_with_the_test(name):
    design, draw_inside, draw_outside, truth = SAMPLES[name]
    rng, runs = np.random.default_rng(0), 600
    too_high = too_low = confirmed = 0
    for _ in range(runs):
        inside = draw_inside(rng)
        *sides, scale = tallies(np.concatenate([inside, draw_outside(rng)]) * 1.0, len(inside))
        contrast = Contrast(*sides, design)
        low, high = contrast.gap_low(0.025) * scale.span, contrast.gap_high(0.025) * scale.span
        assert (low > 0) == contrast.is_confirmed(0.025)
        too_high, too_low = too_high + (low > truth), too_low + (high < truth)
        confirmed += low > 0
    assert too_high <= limit(runs, 0.025)
    assert too_low <= limit(runs, 0.025)
    assert not truth or confirmed > runs / 2


@pytest.mark.parametrize("count", [8, 40, 200])
@pytest.mark.parametrize("varying", [False, True])
def test_clustered_bounds_hold_their_level_with_uneven_clusters(count, varying):
    rng, runs = np.random.default_rng(count), 400
    alarms = misses = found = 0
    for _ in range(runs):
        clusters = np.repeat(np.arange(count), np.ceil(rng.lognormal(2, 1, count)).astype(int))
        inside = rng.random(len(clusters)) < 0.3 if varying else clusters % 3 == 0
        chances, draws = rng.beta(1, 4, count)[clusters], rng.random(len(clusters))
        first, rest, _ = tallies((draws < chances) * 1.0, inside, clusters)
        alarms += Contrast(first, rest, "clustered").is_confirmed(0.025)
        low, high = mean_interval(first + rest, "clustered", 0.025)
        misses += not low <= 0.2 <= high
        first, rest, _ = tallies((draws < chances + 0.4 * inside) * 1.0, inside, clusters)
        found += Contrast(first, rest, "clustered").is_confirmed(0.025)
    assert alarms <= limit(runs, 0.025)
    assert misses <= limit(runs, 0.05)
    assert count < 40 or found > 0.8 * runs


def test_clusters_whose_two_sides_move_apart_do_not_inflate_the_evidence():
    rng, runs = np.random.default_rng(0), 600
    clusters, inside = np.repeat(np.arange(60), 2), np.tile([True, False], 60)
    alarms = 0
    for _ in range(runs):
        losses = (np.repeat(rng.random(60) < 0.5, 2) == inside) * 1.0
        alarms += Contrast(*tallies(losses, inside, clusters)[:2], "clustered").is_confirmed(0.025)
    assert alarms <= limit(runs, 0.025)


@pytest.mark.parametrize("shift", [0, 0.8])
def test_the_test_against_zero_has_its_level_and_power(shift):
    rng, runs, confirmed = np.random.default_rng(0), 500, 0
    for _ in range(runs):
        values = 1 - rng.exponential(size=200) + shift
        first, rest, _ = tallies(values, 50, scale=LossScale.symmetric(values))
        excess = Excess(first, rest, "continuous", is_signs=False)
        assert (excess.gap_low(0.025) > 0) == excess.is_confirmed(0.025)
        confirmed += excess.is_confirmed(0.025)
    assert confirmed > 0.8 * runs if shift else confirmed <= limit(runs, 0.025)


@pytest.mark.parametrize("design", ["binary", "continuous"])
def test_the_detectable_gap_is_found_about_four_times_in_five(design):
    rng = np.random.default_rng(0)

    def draw(mean, size):
        return (
            (rng.random(size) < mean) * 1.0 if design == "binary" else rng.exponential(mean, size)
        )

    everything, _, scale = tallies(draw(0.1, 3000), 3000)
    gap = detectable_gap(everything, design, 0.1, 1e-5) * scale.span
    samples = (np.concatenate([draw(0.1 + gap, 300), draw(0.1, 2700)]) for _ in range(300))
    power = np.mean([Contrast(*tallies(s, 300)[:2], design).is_confirmed(1e-5) for s in samples])
    assert 0.7 <= power <= 0.92
