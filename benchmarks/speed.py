"""A whole audit of a raw table, against pysubgroup's search of the same table, already binned."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.peers import python_of, run_module
from benchmarks.synthetic import PLANTED, standard_table


def binned(table):
    """Deciles and levels as int8 codes, which is pysubgroup's fastest input."""
    codes = table.with_columns((pl.col(pl.Float64) * 10).floor(), pl.col(pl.String).rank("dense"))
    return {column.name: column.to_numpy() for column in codes.cast(pl.Int8)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--depth", type=int, default=2)
    options = parser.parse_args()
    table = standard_table(0, options.rows, *PLANTED["three slices"])
    with tempfile.TemporaryDirectory() as folder:
        raw, codes = Path(folder, "raw.parquet"), Path(folder, "codes.npz")
        table.write_parquet(raw)
        np.savez(codes, **binned(table))
        ours = run_module(sys.executable, "speed_worker", "weakspot", raw, options.depth)
        peer = run_module(
            python_of("pysubgroup"), "speed_worker", "pysubgroup", codes, options.depth
        )
    for name, run in (("weakspot", ours), ("pysubgroup DFS", peer)):
        print(
            f"{name}: {run['wall']:.2f} s wall, {run['cpu']:.2f} s CPU, {run['peak_gb']:.2f} GB "
            f"peak; {len(run['rules'])} rules, first {run['rules'][:3]}"
        )
    print(f"weakspot is {peer['wall'] / ours['wall']:.1f} times faster")


if __name__ == "__main__":
    main()
