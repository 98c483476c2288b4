"""The compiled loops over rows."""

import numpy as np
from numpy.typing import NDArray

from weakspot.compiled import kernel
from weakspot.search.blocks import Blocks
from weakspot.stats.tally import LIMB_BITS

COUNT_BITS = 20
"""A row adds 1 to the low bits of a cell and its loss to the high bits, in one addition."""
CHUNK_ROWS = (1 << COUNT_BITS) - 1
_TILE_ROWS = 2048
_MOST_CELLS = 1 << 16


@kernel
def add_to_tables(
    chosen: NDArray[np.int64],
    blocks: Blocks,
    codes: NDArray[np.uint8],
    packed: NDArray[np.int64],
    errors: int,
    error_loss: int,
    sizes: NDArray[np.int64],
    sets: NDArray[np.int32],
    offsets: NDArray[np.int64],
    rows: NDArray[np.int64],
    loss: NDArray[np.int64],
) -> None:
    """Count at most `CHUNK_ROWS` rows into the tables of the chosen blocks.

    Without `packed`, the first `errors` rows have `error_loss` and the rest have none. Cells then
    only count, which halves their size.
    """
    places, targets = np.empty(_TILE_ROWS, np.uint16), np.empty(_MOST_CELLS, np.uint32)
    sums, counts = np.empty(_MOST_CELLS, np.int64), np.empty(_MOST_CELLS, np.uint32)
    for block in chosen:
        views, cells = blocks.views[block], 1
        for view in views:
            cells *= sizes[view]
        for cell in range(cells):
            sums[cell] = counts[cell] = 0
        first = 0
        while first < codes.shape[1]:
            last = min(first + _TILE_ROWS, errors if first < errors else codes.shape[1])
            for row in range(last - first):
                places[row] = 0
            for view in views:
                if view:
                    column, size = codes[view, first:last], np.uint16(sizes[view])
                    for row in range(last - first):
                        places[row] = places[row] * size + column[row]
            if len(packed):
                values = packed[first:last]
                for row in range(last - first):
                    sums[places[row]] += values[row]
            else:
                for row in range(last - first):
                    counts[places[row]] += 1
            if last == errors:
                for cell in range(cells):
                    sums[cell] = counts[cell] * error_loss << COUNT_BITS
            first = last
        for cell in range(cells):
            sums[cell] += counts[cell]

        for table in blocks.tables[blocks.starts[block] : blocks.starts[block + 1]]:
            a, b, c = sets[table, 0], sets[table, 1], sets[table, 2]
            targets[0], filled = offsets[table], 1
            for at in range(len(views) - 1, -1, -1):
                view = views[at]
                step = (view == a) * sizes[b] * sizes[c] + (view == b) * sizes[c] + (view == c)
                for group in range(1, sizes[view]):
                    copy = targets[group * filled :]
                    for cell in range(filled):
                        copy[cell] = targets[cell] + group * step
                filled *= sizes[view]
            for cell in range(cells):
                rows[targets[cell]] += sums[cell] & CHUNK_ROWS
                loss[targets[cell]] += sums[cell] >> COUNT_BITS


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
