"""The compiled loops over rows."""

import numpy as np
from numpy.typing import NDArray

from weakspot.arrays import Integers, Positions
from weakspot.compiled import kernel
from weakspot.search.blocks import MOST_VIEWS, Blocks
from weakspot.stats.tally import LIMB_BITS

COUNT_BITS = 20
"""A row adds 1 to the low bits of a cell and its loss to the high bits, in one addition."""
CHUNK_ROWS = (1 << COUNT_BITS) - 1
_TILE_ROWS = 4096
_MOST_CELLS = 1 << 16


@kernel
def add_to_tables(
    chosen: Integers,
    blocks: Blocks,
    codes: NDArray[np.uint8],
    packed: Integers,
    errors: int,
    error_loss: int,
    sizes: Integers,
    sets: NDArray[np.int32],
    offsets: Integers,
    rows: Integers,
    loss: Integers,
) -> None:
    """Count at most `CHUNK_ROWS` rows into the tables of the chosen blocks.

    Without `packed`, the first `errors` rows have `error_loss` and the rest have none. Cells then
    only count, which halves their size.
    """
    places, fewer = np.empty(_TILE_ROWS, np.uint16), np.empty(_MOST_CELLS, np.int64)
    sums, counts = np.empty(_MOST_CELLS, np.int64), np.empty(_MOST_CELLS, np.uint32)
    strides = np.empty(MOST_VIEWS, np.uint16)
    for block in chosen:
        views, cells = blocks.views[block], 1
        for at in range(len(views) - 1, -1, -1):
            strides[at] = cells * (views[at] > 0)
            cells *= sizes[views[at]]
        for cell in range(cells):
            sums[cell] = counts[cell] = 0
        first = 0
        while first < codes.shape[1]:
            last = min(first + _TILE_ROWS, errors if first < errors else codes.shape[1])
            _bind(codes, views, strides, first, last, places)
            if len(packed):
                values = packed[first:last]
                for row in range(np.uintp(last - first)):
                    sums[places[row]] += values[row]
            else:
                for row in range(np.uintp(last - first)):
                    counts[places[row]] += np.uint32(1)
            if last == errors:
                for cell in range(cells):
                    sums[cell] = counts[cell] * error_loss << COUNT_BITS
            first = last
        for cell in range(cells):
            sums[cell] += counts[cell]

        for table in blocks.tables[blocks.starts[block] : blocks.starts[block + 1]]:
            a, b, c = sets[table, 0], sets[table, 1], sets[table, 2]
            kept, outer, inner = sums, 1, cells
            step_a = step_b = step_c = 1
            for view in views:
                size = sizes[view]
                inner //= size
                if view in (a, b, c):
                    outer *= size
                    step_a = 1 if view == a else step_a * size
                    step_b = 1 if view == b else step_b * size
                    step_c = 1 if view == c else step_c * size
                elif size > 1:
                    _sum_over(kept, outer, size, inner, fewer)
                    kept = fewer
            target = np.uintp(offsets[table])
            for x in range(sizes[a]):
                for y in range(sizes[b]):
                    for z in range(sizes[c]):
                        total = kept[np.uintp(x * step_a + y * step_b + z * step_c)]
                        rows[target] += total & CHUNK_ROWS
                        loss[target] += total >> COUNT_BITS
                        target += np.uintp(1)


@kernel
def _sum_over(cells: Integers, outer: int, size: int, inner: int, sums: Integers) -> None:
    """Sum an array of three dimensions over the middle one. `sums` may be `cells` itself."""
    width, count = np.uintp(inner), np.uintp(size)
    for x in range(np.uintp(outer)):
        source, target = x * count * width, x * width
        if inner == 1:
            total = 0
            for y in range(count):
                total += cells[source + y]
            sums[target] = total
            continue
        for z in range(width):
            sums[target + z] = cells[source + z]
        for y in range(np.uintp(1), count):
            for z in range(width):
                sums[target + z] += cells[source + y * width + z]


@kernel
def _bind(
    codes: NDArray[np.uint8],
    views: NDArray[np.int32],
    strides: NDArray[np.uint16],
    first: int,
    last: int,
    places: NDArray[np.uint16],
) -> None:
    """Each row's cell in a block, four views at a time. 16-bit strides keep vectors narrow."""
    for at in range(0, len(views), 4):
        if at and not views[at]:
            break
        a, b = codes[views[at], first:], codes[views[at + 1], first:]
        c, d = codes[views[at + 2], first:], codes[views[at + 3], first:]
        of_a, of_b, of_c, of_d = strides[at], strides[at + 1], strides[at + 2], strides[at + 3]
        if at:
            for row in range(last - first):
                places[row] += a[row] * of_a + b[row] * of_b + c[row] * of_c + d[row] * of_d
        else:
            for row in range(last - first):
                places[row] = a[row] * of_a + b[row] * of_b + c[row] * of_c + d[row] * of_d


@kernel
def regroup(
    codes: NDArray[np.uint8],
    first_row: int,
    axes: Integers,
    groups: NDArray[np.uint8],
    rows: NDArray[np.uint32],
    errors: int,
    regrouped: NDArray[np.uint8],
) -> None:
    """Each view's group for each of the rows. The first view stands for no axis.

    The first `errors` rows rise, and so do the rest. Taking the two in step reads the codes once.
    """
    steps = len(rows) // _TILE_ROWS + 1
    for step in range(steps):
        for view in range(1, len(axes), 2):  # Two views share the reading of a row's number.
            other = min(view + 1, len(axes) - 1)
            bins, other_bins = codes[axes[view], first_row:], codes[axes[other], first_row:]
            lookup, other_lookup = groups[view], groups[other]
            found, other_found = regrouped[view], regrouped[other]
            for start, size in ((0, errors), (errors, len(rows) - errors)):
                first, last = start + size * step // steps, start + size * (step + 1) // steps
                for place in range(np.uintp(first), np.uintp(last)):
                    row = rows[place]
                    group, other_group = lookup[bins[row]], other_lookup[other_bins[row]]
                    found[place], other_found[place] = group, other_group


@kernel
def add_to_tally(
    rows: Positions, strata: NDArray[np.int32], steps: Integers, counts: Integers
) -> None:
    for row in rows:
        stratum = strata[row]
        counts[stratum, 0] += 1
        counts[stratum, 1] += steps[row] >> LIMB_BITS
        counts[stratum, 2] += steps[row] & (1 << LIMB_BITS) - 1


@kernel
def add_to_weighted_tally(
    rows: Positions, strata: NDArray[np.int32], summed: Integers, counts: Integers
) -> None:
    for row in rows:
        stratum = strata[row]
        counts[stratum, 0] += 1
        for at in range(3):
            counts[stratum, 2 * at + 1] += summed[row, at] >> LIMB_BITS
            counts[stratum, 2 * at + 2] += summed[row, at] & (1 << LIMB_BITS) - 1
