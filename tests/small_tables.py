"""Small random tables, and every rule of their grid."""

from itertools import combinations, product

import numpy as np
import polars as pl

from weakspot.rules.grid import NumberAxis, bin_range


def small_table(seed, rows=150):
    rng = np.random.default_rng(seed)

    def with_gaps(values):
        return pl.Series(values).scatter(np.flatnonzero(rng.random(rows) < 0.1), None)

    return pl.DataFrame(
        {
            "count": with_gaps(rng.poisson(rng.uniform(1, 3), rows)),
            "gain": np.round(rng.exponential(1, rows) * (rng.random(rows) < 0.3)) / 4,
            "kind": with_gaps(rng.choice(list("abcde")[: rng.integers(2, 6)], rows)),
            "flag": rng.random(rows) < 0.4,
        }
    )


def conditions_of(axis):
    if isinstance(axis, NumberAxis):
        every = [bin_range(*span) for span in combinations(range(axis.size + 1), 2)]
    else:
        every = range(1, 1 << axis.size)
    return [bins for bins in every if axis.weight(bins)]


def cells_of(axes, depth):
    for size in range(1, depth + 1):
        for positions in combinations(range(len(axes)), size):
            for chosen in product(*(conditions_of(axes[at]) for at in positions)):
                yield tuple(zip(positions, chosen, strict=True))
