"""A summary of a column of numbers that adds up across batches, in any order, to the same."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numpy.typing import NDArray

from weakspot.arrays import Array, Integers
from weakspot.compiled import kernel, readonly

MOST_BUCKETS = 16_384
_MOST_SORTED = 100_000
_TILE_ROWS = 1024
_SLOT_BITS = 17
_INFINITY = 0x7FF << 52
_LEAST = np.iinfo(np.int64).min


@dataclass(frozen=True)
class Histogram:
    """The values in rising buckets: one for each distinct value, unless there are too many.

    Values then share a bucket if they differ only in their last `coarseness` bits, of which as few
    as possible are given up. A round number, whose last bits are all 0, keeps a bucket to itself.
    """

    lows: Array
    highs: Array
    counts: Integers
    coarseness: int = 0

    @classmethod
    def of(cls, values: Array) -> "Histogram":
        """Floats, of which NaN is left out."""
        if len(values) > _MOST_SORTED:
            return cls._of_many(values)
        ordered = values + values.dtype.type(0)  # A copy, in which -0 is 0.
        ordered.sort()
        ordered = ordered[: ordered.searchsorted(values.dtype.type(np.nan))]
        starts, coarseness = _buckets(ordered, 0)
        stops = np.append(starts, len(ordered))[1:]
        return cls(ordered[starts], ordered[stops - 1], stops - starts, coarseness)

    @classmethod
    def _of_many(cls, values: Array) -> "Histogram":
        """Hashing is faster than sorting. All rows need at least the coarseness of a few."""
        few = cls.of(values[:: len(values) // (2 * MOST_BUCKETS)])
        buckets = np.empty((MOST_BUCKETS + 2, 4), np.int64)
        bits = readonly(np.ascontiguousarray(values, np.float64).view(np.int64))
        count, coarseness = _fill_buckets(bits, few.coarseness, buckets)
        buckets = buckets[1 : count + 1]
        _, lows, highs, counts = buckets[buckets[:, 0].argsort()].T
        lows, highs = (_keys(one).view(np.float64).astype(values.dtype) for one in (lows, highs))
        return cls(lows, highs, counts.copy(), coarseness)

    def __add__(self, other: "Histogram") -> "Histogram":
        if not self.rows or not other.rows:
            return self if self.rows else other
        lows = np.concatenate([self.lows, other.lows])
        order = np.argsort(lows, kind="stable")
        starts, coarseness = _buckets(lows[order], max(self.coarseness, other.coarseness))
        return Histogram(
            lows[order][starts],
            np.maximum.reduceat(np.concatenate([self.highs, other.highs])[order], starts),
            np.add.reduceat(np.concatenate([self.counts, other.counts])[order], starts),
            coarseness,
        )

    @cached_property
    def rows(self) -> int:
        return int(self.counts.sum())

    def bucket_at(self, share: float) -> int:
        rank = min(max(int(share * self.rows), 0), self.rows - 1)
        return int(self._rows_through.searchsorted(rank, "right"))

    def quantile(self, share: float) -> float:
        return float(self.lows[self.bucket_at(share)])

    @cached_property
    def _rows_through(self) -> Integers:
        return self.counts.cumsum()


def _keys(bits: Integers) -> Integers:
    """Turns the bits of floats into integers in the same order, and those back into the bits."""
    return np.where(bits < 0, _LEAST - bits, bits)


def _buckets(ordered: Array, coarseness: int) -> tuple[Integers, int]:
    """Where each bucket starts, and the coarseness, which rises until there are few enough."""
    limits = np.empty(len(ordered), np.uint8)
    _find_limits(_keys(np.asarray(ordered, np.float64).view(np.int64)), limits)
    counts = len(limits) - np.bincount(limits, minlength=65).cumsum()
    coarseness = max(coarseness, int(np.argmax(counts <= MOST_BUCKETS)))
    return np.flatnonzero(limits > coarseness), coarseness


@kernel
def _find_limits(keys: Integers, limits: NDArray[np.uint8]) -> None:
    """For each of the rising keys, the coarseness from which it shares the bucket before it."""
    limits[:1] = 65
    for row in range(1, len(keys)):
        before, key = keys[row - 1], keys[row]
        limit = max(64 - leading_zeros(before ^ key), trailing_zeros(before) + 1)
        limits[row] = limit * (before != key)


@kernel
def _fill_buckets(bits: Integers, coarseness: int, buckets: Integers) -> tuple[int, int]:
    """From the second on, each bucket gets its name, its least and greatest key, and its rows."""
    slots, places = np.zeros(1 << _SLOT_BITS, np.uint16), np.empty(_TILE_ROWS, np.uint32)
    keys, names, count = np.empty(_TILE_ROWS, np.int64), np.empty(_TILE_ROWS, np.int64), 0
    # Short loops, since a processor cannot run ahead of a store whose place is still unknown.
    for first in range(0, len(bits), _TILE_ROWS):
        some = bits[first : first + _TILE_ROWS]
        for row in range(len(some)):
            keys[row] = _LEAST - some[row] if some[row] < 0 else some[row]
            names[row] = _name_of(keys[row], coarseness)
            places[row] = _slot_of(names[row], coarseness)
        for row in range(len(some)):
            at = slots[places[row]]
            places[row] = at * (buckets[at, 0] == names[row])
        for row in range(len(some)):
            at = places[row]
            buckets[at, 1] = min(buckets[at, 1], keys[row])
            buckets[at, 2] = max(buckets[at, 2], keys[row])
            buckets[at, 3] += 1
        for row in range(len(some)):
            if places[row] or abs(keys[row]) > _INFINITY:
                continue
            count = _add(keys[row], keys[row], 1, coarseness, slots, buckets, count)
            while count > MOST_BUCKETS:
                slots[:], coarseness, count = 0, coarseness + 1, 0
                for old in range(1, MOST_BUCKETS + 2):
                    low, high, rows = buckets[old, 1], buckets[old, 2], buckets[old, 3]
                    count = _add(low, high, rows, coarseness, slots, buckets, count)
    return count, coarseness


@kernel
def _add(
    low: int,
    high: int,
    rows: int,
    coarseness: int,
    slots: NDArray[np.uint16],
    buckets: Integers,
    count: int,
) -> int:
    """Gives the new count of buckets."""
    name = _name_of(low, coarseness)
    slot = _slot_of(name, coarseness)
    while slots[slot] and buckets[slots[slot], 0] != name:
        slot = slot + 1 & len(slots) - 1
    if not slots[slot]:
        slots[slot] = count = count + 1
        buckets[count, 0], buckets[count, 1], buckets[count, 2] = name, low, high
        buckets[count, 3] = 0
    at = slots[slot]
    buckets[at, 1], buckets[at, 2] = min(buckets[at, 1], low), max(buckets[at, 2], high)
    buckets[at, 3] += rows
    return count


@kernel
def _name_of(key: int, coarseness: int) -> int:
    """Of its bucket: a round number itself, or else the number after the round one below."""
    rest = key & (1 << coarseness) - 1
    return key - rest + (rest != 0)


@kernel
def _slot_of(name: int, coarseness: int) -> int:
    mixed = np.uint64(2 * (name >> coarseness) + (name & 1)) * np.uint64(0x9E3779B97F4A7C15)
    return int(np.int64(mixed >> np.uint64(64 - _SLOT_BITS)))
