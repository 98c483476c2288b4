"""Keys made from the content of rows, so that nothing depends on their order."""

import hashlib
from collections.abc import Iterable
from functools import partial, reduce

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import Array, Integers, Positions
from weakspot.compiled import in_threads, kernel, looked_up, readonly, thread_count
from weakspot.io.table import Levels, Table, kind_of

_MINUS_ZERO = np.uint64(1 << 63)
_TILE_ROWS = 1024
_FEW_TEXTS = 1000


def row_keys(table: Table, columns: Iterable[str] | None = None) -> NDArray[np.uint64]:
    """A 64-bit hash of each row, the same in every column order and library version."""
    own = (name for name in table.frame.columns if name not in table.added)
    names = list(own if columns is None else columns)
    threads = thread_count(len(names) * table.frame.height)
    shares = [names[first::threads] for first in range(threads)]
    return reduce(np.add, in_threads(partial(_summed_keys, table), shares, threads))


def _summed_keys(table: Table, names: list[str]) -> NDArray[np.uint64]:
    keys = np.zeros(table.frame.height, np.uint64)
    for name in names:
        kind, salt = kind_of(table.frame[name].dtype), np.uint64(_text_key(name))
        if kind == "category":
            levels = table.levels(name)
            words = _level_words(levels)
            _add_mixed(mixed := np.zeros_like(words), readonly(words), salt)
            _add_looked_up(keys, mixed, np.require(levels.index, requirements=["C", "W"]))
        elif kind != "other":
            _add_mixed(keys, words_of(table, name), salt)
    return keys


def words_of(table: Table, name: str) -> NDArray[np.uint64]:
    """The 64 bits of each cell from which its key is made."""
    column = table.frame[name]
    if kind_of(column.dtype) == "category":
        levels = table.levels(name)
        return readonly(looked_up(_level_words(levels), levels.index))
    column = column.cast(pl.Datetime("us")) if kind_of(column.dtype) == "date" else column
    return _words(column.to_physical().cast(pl.Float64).to_numpy())


def keys_up_to(
    words: NDArray[np.uint64], seed: int | str, share: float
) -> tuple[Positions, NDArray[np.uint64]]:
    """The rows whose key is in that lowest share of all keys, and their keys.

    The keys are those of `reseeded`; with a column's words and its name, those of `row_keys`.
    """
    rows, keys = np.empty(len(words), np.intp), np.empty(len(words), np.uint64)
    salt = np.uint64(_text_key(str(seed)))
    count = _keep_low_keys(readonly(words), salt, _limit(share), rows, keys)
    return rows[:count], keys[:count]


def lost_digits(column: pl.Series) -> NDArray[np.uint64]:
    """What `row_keys` drops of an integer beyond 2^53, to be added where every digit counts."""
    if not column.dtype.is_integer():
        return np.zeros(len(column), np.uint64)
    rest = column.cast(pl.Int128) - column.cast(pl.Float64).cast(pl.Int128, strict=False)
    return rest.fill_null(0).cast(pl.UInt64, wrap_numerical=True).to_numpy()


def reseeded(keys: NDArray[np.uint64], seed: int) -> NDArray[np.uint64]:
    """Keys whose order is a fresh random order of the rows for each seed."""
    shuffled = np.zeros_like(keys)
    _add_mixed(shuffled, readonly(keys), np.uint64(_text_key(str(seed))))
    return shuffled


def mixed_with(keys: NDArray[np.uint64], columns: Iterable[Array]) -> NDArray[np.uint64]:
    """Keys that also tell rows apart by these numbers."""
    mixed = keys.copy()
    for position, column in enumerate(columns, 1):
        _add_mixed(mixed, _words(column), np.uint64(position))
    return mixed


def least_keys(
    keys: NDArray[np.uint64], count: int
) -> tuple[NDArray[np.uint64], Positions, Positions]:
    """The least distinct keys, where each first occurs, and how often. They are a random sample."""
    share = 2 * count / max(len(keys), 1)
    while True:
        rows = np.flatnonzero(keys <= _limit(share))
        distinct, firsts, copies = np.unique(keys[rows], return_index=True, return_counts=True)
        if len(distinct) >= count or share >= 1:
            return distinct[:count], rows[firsts[:count]], copies[:count]
        share *= 16


def fingerprint(keys: NDArray[np.uint64]) -> str:
    return f"{int(keys.sum()):016x}"


def _limit(share: float) -> np.uint64:
    return np.uint64(min(int(share * 2**64), 2**64 - 1))


def _level_words(levels: Levels) -> NDArray[np.uint64]:
    return np.append(_text_keys(levels.distinct), np.uint64(0))


def _words(numbers: Array) -> NDArray[np.uint64]:
    return readonly(np.ascontiguousarray(numbers, np.float64).view(np.uint64))


def _text_key(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def _text_keys(texts: pl.Series) -> NDArray[np.uint64]:
    if len(texts) <= _FEW_TEXTS:  # Each query costs as much as encoding hundreds of them.
        encoded = [text.encode() for text in texts.to_list()]
        content, sizes = b"".join(encoded), np.fromiter(map(len, encoded), np.int64)
    else:
        content = texts.str.join("").cast(pl.Binary).item() or b""
        sizes = texts.str.len_bytes().cast(pl.Int64).to_numpy(writable=True)
    _hash_texts(np.frombuffer(content, np.uint8), sizes, keys := np.empty(len(texts), np.uint64))
    return keys


@kernel
def _hash_texts(content: NDArray[np.uint8], sizes: Integers, keys: NDArray[np.uint64]) -> None:
    start = 0
    for text in range(len(keys)):
        key = np.uint64(0xCBF29CE484222325)  # FNV-1a, with a shift that spreads the high bits.
        for at in range(start, start + sizes[text]):
            key = (key ^ np.uint64(content[at])) * np.uint64(0x100000001B3)
            key ^= key >> np.uint64(29)
        keys[text] = key
        start += sizes[text]


@kernel
def _add_looked_up(
    keys: NDArray[np.uint64], mixed: NDArray[np.uint64], places: NDArray[np.uint32]
) -> None:
    for row in range(len(keys)):
        keys[row] += mixed[places[row]]


@kernel
def _add_mixed(keys: NDArray[np.uint64], words: NDArray[np.uint64], salt: np.uint64) -> None:
    for row in range(len(keys)):
        word = words[row] * np.uint64(words[row] != _MINUS_ZERO)
        word ^= salt  # The SplitMix64 finaliser follows.
        word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        keys[row] += word ^ (word >> np.uint64(31))


@kernel
def _keep_low_keys(
    words: NDArray[np.uint64],
    salt: np.uint64,
    limit: np.uint64,
    rows: Positions,
    keys: NDArray[np.uint64],
) -> int:
    tile, count = np.empty(_TILE_ROWS, np.uint64), 0
    for first in range(0, len(words), _TILE_ROWS):
        some = words[first : first + _TILE_ROWS]
        tile[:] = 0
        _add_mixed(tile[: len(some)], some, salt)
        for row in range(len(some)):
            if tile[row] <= limit:
                rows[count], keys[count] = first + row, tile[row]
                count += 1
    return count
