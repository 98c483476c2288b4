"""Sets of rows as one bit a row, which are combined and counted eight times as fast as masks."""

from typing import TypeAlias

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from weakspot.arrays import Mask
from weakspot.compiled import kernel

RowSet: TypeAlias = NDArray[np.uint64]


def row_set(mask: Mask) -> RowSet:
    octets, words = np.packbits(mask, bitorder="little"), np.zeros(-(-len(mask) // 64), np.uint64)
    words.view(np.uint8)[: len(octets)] = octets
    return words


def as_mask(rows: RowSet, length: int) -> Mask:
    return np.unpackbits(rows.view(np.uint8), count=length, bitorder="little").view(np.bool_)


def size_of(rows: RowSet) -> int:
    return int(np.bitwise_count(rows).sum())


def positions_in(*sets: RowSet) -> NDArray[np.uint32]:
    """The rows of each set in turn."""
    positions, filled = np.empty(sum(map(size_of, sets)), np.uint32), 0
    for rows in sets:
        filled += _list_rows(rows, positions[filled:])
    return positions


@kernel
def _list_rows(rows: RowSet, positions: NDArray[np.uint32]) -> int:
    filled = np.uintp(0)
    for at in range(len(rows)):
        word = rows[at]
        while word:
            positions[filled] = 64 * at + np.int64(trailing_zeros(word))
            filled += np.uintp(1)
            word &= word - np.uint64(1)
    return int(filled)
