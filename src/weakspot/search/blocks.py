"""Count several tables at once: as one joint table of all their views, which is then summed down.

A block of four views holds four tables of three, for little more than the cost of one.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakspot.arrays import Integers

MOST_CELLS = 12_000
"""So that a block stays in the processor's nearest caches."""
MOST_VIEWS = 8


class Blocks(NamedTuple):
    views: NDArray[np.int32]
    """A row for each block, padded with zeros to four views or eight."""
    starts: Integers
    tables: Integers
    """The tables of all blocks, end to end."""


def one_table_each(sets: NDArray[np.int32]) -> Blocks:
    views = np.zeros((len(sets), 4), np.int32)
    views[:, :3] = sets
    return Blocks(views, np.arange(len(sets) + 1), np.arange(len(sets)))


def greedy_blocks(sets: NDArray[np.int32], sizes: list[int]) -> Blocks:
    """Grow a block from each table that none holds yet, by the view that brings in the most."""
    waiting = {tuple(sorted(filter(None, views))): at for at, views in enumerate(sets.tolist())}
    completing = defaultdict[tuple[int, ...], set[int]](set)
    for table in waiting:
        for others, view in _splits(table):
            completing[others].add(view)
    blocks, starts, tables = [], [0], []
    for seed in list(waiting):
        if seed not in waiting:
            continue
        block, cells = list(seed), math.prod(sizes[view] for view in seed)
        while len(block) < MOST_VIEWS and 2 * cells <= MOST_CELLS:
            subsets = combinations(block, len(seed) - 1)
            gains = Counter(chain.from_iterable(map(completing.__getitem__, subsets)))
            fitting = [
                (gain, sizes[view], view)
                for view, gain in gains.items()
                if cells * sizes[view] <= MOST_CELLS and view not in block
            ]
            if not fitting:
                break
            best = max(fitting)[-1]
            block, cells = sorted([*block, best]), cells * sizes[best]
        for table in combinations(block, len(seed)):
            if table in waiting:
                tables.append(waiting.pop(table))
                for others, view in _splits(table):
                    completing[others].remove(view)
        blocks.append(block + [0] * (MOST_VIEWS - len(block)))
        starts.append(len(tables))
    views = np.array(blocks, np.int32).reshape(-1, MOST_VIEWS)
    return Blocks(views, np.array(starts, np.int64), np.array(tables, np.int64))


def _splits(table: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], int]]:
    """Each view, with the others before it."""
    return zip(combinations(table, len(table) - 1), reversed(table), strict=True)
