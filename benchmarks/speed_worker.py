"""Time one tool on one table, in the tool's own environment. `speed.py` calls this."""

import json
import resource
import sys
import time


def weakspot_audit(path, depth):
    import polars as pl

    import weakspot

    table = pl.read_parquet(path)
    weakspot.audit(table.head(20_000), loss="wrong", depth=depth)
    return lambda: [str(f.rule) for f in weakspot.audit(table, loss="wrong", depth=depth).findings]


def pysubgroup_dfs(path, depth):
    import numpy as np
    import pandas as pd
    import pysubgroup as ps

    table = pd.DataFrame(dict(np.load(path)))

    def search():
        features = table.drop(columns="wrong")
        selectors = [ps.EqualitySelector(c, v) for c in features for v in features[c].unique()]
        target = ps.BinaryTarget("wrong", 1)
        task = ps.SubgroupDiscoveryTask(table, target, selectors, ps.StandardQF(0.5), 10, depth)
        return [str(rule) for _, rule in ps.DFS().execute(task).to_descriptions()]

    return search


if __name__ == "__main__":
    tool, path, depth = sys.argv[1:]
    search = {"weakspot": weakspot_audit, "pysubgroup": pysubgroup_dfs}[tool](path, int(depth))
    timings = []
    for _ in range(3):
        wall, cpu = time.perf_counter(), time.process_time()
        rules = search()
        timings.append((time.perf_counter() - wall, time.process_time() - cpu))
    wall, cpu = sorted(timings)[1]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(json.dumps({"wall": wall, "cpu": cpu, "peak_gb": peak, "rules": rules}))
