"""Keys made from the content of rows, so that nothing depends on their order."""

import hashlib
from collections.abc import Iterable
from functools import partial, reduce

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.compiled import in_threads, kernel, thread_count
from weakspot.tables.table import Table, kind_of


def row_keys(table: Table, columns: Iterable[str] | None = None) -> NDArray[np.uint64]:
    """A 64-bit hash of each row, the same in every column order and library version."""
    names = table.frame.columns if columns is None else list(columns)
    threads = thread_count(len(names) * table.frame.height)
    shares = [names[first::threads] for first in range(threads)]
    return reduce(np.add, in_threads(partial(_summed_keys, table), shares, threads))


def _summed_keys(table: Table, names: list[str]) -> NDArray[np.uint64]:
    keys = np.zeros(table.frame.height, np.uint64)
    for name in names:
        column = table.frame[name]
        kind = kind_of(column.dtype)
        if kind == "category":
            levels = table.levels(name)
            words = np.array([*map(_text_key, levels.values), 0], np.uint64)[levels.index]
        elif kind != "other":
            column = column.cast(pl.Datetime("us")) if kind == "date" else column
            numbers = column.to_physical().cast(pl.Float64).fill_null(np.nan).to_numpy()
            words = (numbers + 0.0).view(np.uint64)
        else:
            continue
        _add_mixed(keys, words, np.uint64(_text_key(name)))
    return keys


def reseeded(keys: NDArray[np.uint64], seed: int) -> NDArray[np.uint64]:
    """Keys whose order is a fresh random order of the rows for each seed."""
    shuffled = np.zeros_like(keys)
    _add_mixed(shuffled, keys, np.uint64(_text_key(str(seed))))
    return shuffled


def fingerprint(keys: NDArray[np.uint64]) -> str:
    return f"{int(keys.sum()):016x}"


def _text_key(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


@kernel
def _add_mixed(keys: NDArray[np.uint64], words: NDArray[np.uint64], salt: np.uint64) -> None:
    for row in range(len(keys)):
        word = words[row] ^ salt  # The SplitMix64 finaliser.
        word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        keys[row] += word ^ (word >> np.uint64(31))
