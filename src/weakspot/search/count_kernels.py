"""The compiled loops over rows."""

import numpy as np
from numpy.typing import NDArray

from weakspot.compiled import kernel
from weakspot.stats.tally import LIMB_BITS

COUNT_BITS = 20
"""A row adds 1 to the low bits of a cell and its loss to the high bits, in one addition."""
CHUNK_ROWS = 1 << COUNT_BITS - 1
_BLOCK_ROWS = 16_384


@kernel
def add_to_tables(
    codes: NDArray[np.uint8],
    packed: NDArray[np.int64],
    start: int,
    stop: int,
    sizes: NDArray[np.int64],
    sets: NDArray[np.int32],
    offsets: NDArray[np.int64],
    cells: NDArray[np.int64],
) -> None:
    """Count the rows from `start` to `stop`, at most `CHUNK_ROWS`, into each table."""
    places = np.empty(_BLOCK_ROWS, np.uint16)
    for first in range(start, stop, _BLOCK_ROWS):
        last = min(first + _BLOCK_ROWS, stop)
        values = packed[first:last]
        for table in range(len(sets)):
            a, b, c = sets[table, 0], sets[table, 1], sets[table, 2]
            outer, middle, inner = codes[a, first:last], codes[b, first:last], codes[c, first:last]
            height, width = np.uint16(sizes[b] * sizes[c]), np.uint16(sizes[c])
            for row in range(last - first):
                places[row] = outer[row] * height + middle[row] * width + inner[row]
            target = cells[offsets[table] : offsets[table + 1]]
            for row in range(last - first):
                target[places[row]] += values[row]


@kernel
def regroup(
    codes: NDArray[np.uint8],
    groups: NDArray[np.uint8],
    rows: NDArray[np.intp],
    regrouped: NDArray[np.uint8],
) -> None:
    for place in range(len(rows)):
        regrouped[place] = groups[codes[np.uintp(rows[place])]]


@kernel
def narrow(selected: NDArray[np.bool_], codes: NDArray[np.uint8], held: NDArray[np.bool_]) -> None:
    for row in range(len(selected)):
        selected[row] &= held[codes[row]]


@kernel
def add_to_tally(
    rows: NDArray[np.intp],
    strata: NDArray[np.int32],
    steps: NDArray[np.int64],
    counts: NDArray[np.int64],
) -> None:
    for row in rows:
        stratum = strata[row]
        counts[stratum, 0] += 1
        counts[stratum, 1] += steps[row] >> LIMB_BITS
        counts[stratum, 2] += steps[row] & (1 << LIMB_BITS) - 1
