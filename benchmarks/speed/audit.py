"""A whole audit of a raw table, beside each peer's search of the same table, already binned."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.datasets.synthetic import (
    PLANTED,
    error_rates,
    jaccard,
    selected,
    standard_features,
    with_errors,
)
from benchmarks.support.peers import python_of, run_module
from benchmarks.support.usage import shown
from weakspot import Rule

FOLDER = tempfile.TemporaryDirectory()
THREE_SLICES = tuple(PLANTED["three slices"][0])
DEEP_SLICES = (*PLANTED["two columns"][0], *PLANTED["three columns"][0])


def planted_table(rows, columns, rules):
    rng = np.random.default_rng(0)
    features = standard_features(rng, rows, columns // 20)
    return with_errors(features, rng, error_rates(features, rules, 0.35))


@cache
def raw(rows, columns=20, rules=THREE_SLICES):
    path = Path(FOLDER.name, f"{rows}x{columns}-{len(rules)}.parquet")
    planted_table(rows, columns, rules).write_parquet(path)
    return path


@cache
def binned(rows):
    """Deciles and levels as int8 codes, which is the peers' fastest input."""
    table = pl.read_parquet(raw(rows))
    codes = table.with_columns((pl.col(pl.Float64) * 10).floor(), pl.col(pl.String).rank("dense"))
    path = raw(rows).with_suffix(".npz")
    np.savez(path, **{column.name: column.to_numpy() for column in codes.cast(pl.Int8)})
    return path


def ours(rows, depth, columns=20, rules=THREE_SLICES, threads=None):
    limits = (
        dict.fromkeys(("NUMBA_NUM_THREADS", "POLARS_MAX_THREADS"), str(threads)) if threads else {}
    )
    path = raw(rows, columns, rules)
    run = run_module(sys.executable, "speed.audit_worker", "weakspot", path, depth, 5, **limits)
    table = pl.read_parquet(path, n_rows=200_000)
    masks = [Rule.parse(rule).mask(table) for rule in run["outcome"]["rules"]]
    found = sum(any(jaccard(m, selected(table, r)) >= 0.8 for m in masks) for r in rules)
    title = f"{rows:,} x {columns}, depth {depth}" + (f", threads: {threads}" if threads else "")
    print(f"weakspot, {title}: {shown(run)}; recovered {found} of {len(rules)}", flush=True)
    return run


def against(rows, depth, *peers):
    own = ours(rows, depth)
    for peer in peers:
        run = run_module(
            python_of(peer.split()[0]), "speed.audit_worker", peer, binned(rows), depth, 3
        )
        print(f"  {peer}: {shown(run)}; {run['wall'] / own['wall']:.1f} times as long", flush=True)


def ratio(first, second, what):
    print(f"  {what}: {second['wall'] / first['wall']:.2f}", flush=True)


def more_rows():
    runs = [ours(rows, 3) for rows in (100_000, 1_000_000, 10_000_000)]
    ratio(*runs[:2], "1M rows over 100k")
    ratio(*runs[1:], "10M rows over 1M")


def more_columns():
    narrow, wide = (ours(100_000, 3, columns, DEEP_SLICES) for columns in (20, 200))
    ratio(narrow, wide, "200 columns over 20")
    print("  notes:", *wide["outcome"]["notes"])


def more_threads():
    for rows in (1_000_000, 10_000_000):
        two, one = (ours(rows, 3, threads=threads) for threads in (2, 1))
        ratio(two, one, "one thread over two")
        print("  the same rules:", one["outcome"] == two["outcome"])


def first_run():
    def seconds(code, **environment):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | environment)
        return time.perf_counter() - start

    importing = sorted(seconds("import sklearn.ensemble") for _ in range(5))[2]
    audit = f"import weakspot; weakspot.audit({str(raw(100_000))!r}, loss='wrong')"
    cold, warm = (seconds(audit, NUMBA_CACHE_DIR=str(Path(FOLDER.name, "kernels"))) for _ in "12")
    print(f"first audit {cold:.1f} s, second {warm:.1f} s, import {importing:.2f} s")
    print(f"  compiling over the import: {(cold - warm) / importing:.1f}")


CASES = {
    "depth2": lambda: against(1_000_000, 2, "pysubgroup DFS"),
    "depth3": lambda: against(1_000_000, 3, "erroranalysis", "pysubgroup beam"),
    "sliceline": lambda: against(100_000, 2, "sliceline"),
    "rows": more_rows,
    "columns": more_columns,
    "threads": more_threads,
    "compiling": first_run,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=CASES, action="append")
    for name in parser.parse_args().only or CASES:
        CASES[name]()
