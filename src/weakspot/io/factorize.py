"""Number the distinct values of a long column of text, faster than by comparing the texts."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import Integers
from weakspot.compiled import kernel, readonly

_MOST_VALUES = 1 << 14
_LANES = 4
_SLOTS = 8 * _MOST_VALUES


def numbered(column: pl.Series) -> tuple[pl.Series, NDArray[np.uint32]] | None:
    """The distinct values, a missing one included, and each row's place among them.

    None if there are many. Two of so few share a 64-bit hash in under 1 of 10**11 columns.
    """
    places, firsts = np.empty(len(column), np.uint32), np.empty(_MOST_VALUES, np.int64)
    hashes = readonly(column.hash().to_numpy())
    count = _number(hashes, np.zeros(_SLOTS, np.uint32), places, firsts)
    return None if count > _MOST_VALUES else (column[firsts[:count]], places)


def count_places(places: NDArray[np.uint32], size: int) -> Integers:
    """Like `np.bincount`, which would hold up other threads."""
    counts = np.zeros((_LANES, size), np.int64)
    _count(readonly(np.ascontiguousarray(places)), counts)
    return np.asarray(counts.sum(axis=0))


@kernel
def _count(places: NDArray[np.uint32], counts: Integers) -> None:
    """In several lanes, so that equal neighbours need not wait for each other."""
    for row in range(np.uintp(len(places))):
        counts[row % np.uintp(_LANES), places[row]] += 1


@kernel
def _number(
    hashes: NDArray[np.uint64],
    slots: NDArray[np.uint32],
    places: NDArray[np.uint32],
    firsts: Integers,
) -> int:
    count = 0
    for row in range(len(hashes)):
        slot = np.int64(hashes[row] >> np.uint64(20)) & _SLOTS - 1
        while slots[slot] and hashes[firsts[slots[slot] - 1]] != hashes[row]:
            slot = slot + 1 & _SLOTS - 1
        if not slots[slot]:
            if count == _MOST_VALUES:
                return count + 1
            firsts[count] = row
            count += 1
            slots[slot] = count
        places[row] = slots[slot] - 1
    return count
