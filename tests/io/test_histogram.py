import numpy as np
import pytest

from weakspot.io.histogram import MOST_BUCKETS, Histogram

ROWS = 150_000
COLUMNS = {
    "normal": lambda rng: rng.normal(size=ROWS),
    "float32": lambda rng: rng.normal(size=ROWS).astype(np.float32),
    "ages": lambda rng: rng.integers(0, 90, ROWS) * 1.0,
    "rising": lambda rng: np.arange(ROWS) * 1.0,
    "moments": lambda rng: 1.7e15 + rng.integers(0, 10**13, ROWS),
    "half zeros": lambda rng: np.where(rng.random(ROWS) < 0.5, -0.0, rng.lognormal(0, 3, ROWS)),
    "gaps": lambda rng: np.where(rng.random(ROWS) < 0.3, np.nan, rng.normal(size=ROWS).round(2)),
    "extremes": lambda rng: rng.choice([np.inf, -np.inf, 0, 1e-320, 1, -np.nan], ROWS),
    "a pattern that a sample misses": lambda rng: rng.random(ROWS) * (np.arange(ROWS) % 4),
    "empty": lambda rng: np.full(ROWS, np.nan),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_long_column_has_the_histogram_of_its_sorted_halves(kind):
    values = COLUMNS[kind](np.random.default_rng(0))
    whole, halves = Histogram.of(values), Histogram.of(values[::2]) + Histogram.of(values[1::2])
    assert whole.rows == np.count_nonzero(~np.isnan(values))
    assert len(whole.counts) <= MOST_BUCKETS
    assert whole.coarseness == halves.coarseness
    for name in ("lows", "highs", "counts"):
        np.testing.assert_array_equal(getattr(whole, name), getattr(halves, name), strict=True)
