"""How often each kind of warning comes on sound rows, and how surely on dependent ones.

No dependent table has a subgroup with a higher expected loss, so every finding in one is false.
"""

import re
from collections import Counter
from functools import partial

import numpy as np
import polars as pl

import weakspot
from benchmarks.datasets.dependent import (
    calendar_table,
    coarse_table,
    coded_table,
    few_distinct_table,
    joined_table,
    patients_table,
    related_table,
    spells_table,
    timed_table,
)
from benchmarks.datasets.synthetic import PLANTED, best_overlap, standard_table
from benchmarks.support import runner

ROWS = 2000
SPRING = "ts >= TIMESTAMP '2022-03-01 00:00:00' AND ts < TIMESTAMP '2022-06-01 00:00:00'"
ONE_LEVEL = PLANTED["one level"]

SOUND = {
    "standard table": partial(standard_table, rows=ROWS),
    "with a timestamp": partial(timed_table, rows=ROWS),
    "with a date": lambda seed: timed_table(seed, ROWS).with_columns(pl.col("ts").dt.date()),
    "with a weak season": lambda seed: timed_table(seed, ROWS, [SPRING], 0.35),
    "three categories alone": lambda seed: standard_table(seed, ROWS)["c0", "c2", "c4", "wrong"],
    "50 distinct rows": partial(few_distinct_table, rows=ROWS, distinct=50),
    "500 distinct rows, a weak level": lambda seed: few_distinct_table(seed, ROWS, 500, *ONE_LEVEL),
    "with diagnosis codes": partial(coded_table, rows=ROWS),
    "coarse rows": partial(coarse_table, rows=ROWS),
    "coarse columns that go together": partial(related_table, rows=ROWS),
    "weak winters": partial(
        calendar_table, rows=ROWS, days=1460, is_weak=pl.col("ts").dt.month().is_in([12, 1])
    ),
}
DEPENDENT = {
    "spells of a day": partial(spells_table, rows=5000, days=0.3),
    "spells of 5 days": partial(spells_table, rows=5000, days=5),
    "spells of 20 days": partial(spells_table, rows=5000, days=20),
    "spells of 60 days": partial(spells_table, rows=5000, days=60),
    "faint spells of 10 days": partial(spells_table, rows=5000, days=10, share=0.1),
    "spells of 20 days, 2,000 rows": partial(spells_table, rows=2000, days=20),
    "every row doubled": partial(joined_table, rows=ROWS),
    "every row doubled, in part": partial(joined_table, rows=ROWS, differing=True),
    "a fifth doubled": partial(joined_table, rows=ROWS, share=0.2),
    "coarse rows, 1 to 7 times each": partial(coarse_table, rows=500, copies=(1, 7)),
    "8 rows a patient": patients_table,
}


def by_loss(table, **options):
    return weakspot.audit(table, loss="wrong", **options)


def by_score(table):
    """The same errors, as those of a calibrated classifier."""
    rng = np.random.default_rng(table["wrong"].to_numpy())
    wrong, predicted = table["wrong"].to_numpy(), rng.integers(2, size=table.height)
    doubt = rng.beta(1 + wrong, 10 - wrong)
    scores = np.where(predicted, 1 - doubt, doubt).round(2)
    return weakspot.audit(table.drop("wrong"), label=predicted ^ wrong, score=scores, find="errors")


def against_a_baseline(table):
    shuffled = table["wrong"].shuffle(seed=table["wrong"].sum())
    return weakspot.compare(table.with_columns(old=shuffled), loss="wrong", baseline="old")


def in_halves(table):
    return weakspot.shift(table[::2], table[1::2], loss="wrong")


def kinds_of_warning(report):
    """A warning's kind is how it starts, without its names and numbers."""
    texts = (note.removeprefix("Warning: ") for note in report.notes if note.startswith("Warning"))
    return {" ".join(re.sub(r"'[^']*'|\d[\d,.]*", "_", text).split()[:9]) for text in texts}


def suggested_cluster(report):
    found = re.search(r"[Ss]et the cluster option to '([^']+)'", " ".join(report.notes))
    return found and found[1]


def on_sound_rows(make, verb, seeds):
    found = [kinds_of_warning(verb(make(seed))) for seed in seeds]
    kinds = Counter(kind for one in found for kind in one)
    lines = [f"\n    {count}: {kind}" for kind, count in kinds.most_common()]
    return f"a warning in {sum(map(bool, found))} of {len(seeds)} runs" + "".join(lines)


def on_dependent_rows(make, seeds):
    counts = Counter()
    for seed in seeds:
        report = last = by_loss(table := make(seed))
        is_warned = report.guarantee == "none"
        while last.guarantee == "none" and (cluster := suggested_cluster(last)):
            last = by_loss(table, cluster=cluster)
        counts["warned"] += is_warned
        counts["false"] += bool(report.findings)
        counts["unwarned"] += bool(report.findings) and not is_warned
        counts["after"] += bool(last.findings) and is_warned
    return (
        f"of {len(seeds)} runs, {counts['warned']} warn and {counts['false']} have a false "
        f"finding, {counts['unwarned']} of them without a warning; {counts['after']} of those "
        "that warn still have one after following the advice"
    )


def weak_spot_among_spells(seeds):
    rules, rate = ONE_LEVEL
    found = 0
    for seed in seeds:
        table = spells_table(seed, 5000, 5, rules=rules, rate=rate)
        report = by_loss(table, cluster=suggested_cluster(by_loss(table)))
        found += best_overlap(report, table, rules[0]) >= 0.8
    return f"found in {found} of {len(seeds)} runs with the suggested cluster"


CASES = {
    **{f"sound: {name}": partial(on_sound_rows, make, by_loss) for name, make in SOUND.items()},
    **{
        f"sound, {how}: {name}": partial(on_sound_rows, SOUND[name], verb)
        for how, verb in (
            ("scores", by_score),
            ("compare", against_a_baseline),
            ("shift", in_halves),
        )
        for name in ("standard table", "with a timestamp", "50 distinct rows")
    },
    **{f"dependent: {name}": partial(on_dependent_rows, make) for name, make in DEPENDENT.items()},
    "dependent: a weak level among spells of 5 days": weak_spot_among_spells,
}

if __name__ == "__main__":
    runner.main(__doc__, CASES, runs=200)
