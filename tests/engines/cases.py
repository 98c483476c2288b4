"""One awkward table, and the calls on which all engines must agree."""

import re
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

_OF_A_SAMPLE = re.compile(
    "random sample of|Figures are weighted by|fetched all their rows in batches"
)


def log_table(rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    age, income = rng.integers(18, 90, rows), rng.lognormal(10, 1, rows)
    region = rng.choice(
        ["north", "south", "east", "west", "isles"], rows, p=[0.3] * 3 + [0.097, 0.003]
    )
    is_hard = (age >= 70) | ((region == "south") & (income < 15_000))
    truth = rng.random(rows) < 0.4
    wrong, old_wrong = rng.random(rows) < np.where(is_hard, 0.5, 0.08), rng.random(rows) < 0.12
    sure = rng.uniform(0.5, 1, rows)
    animal = rng.integers(3, size=rows)
    amount = rng.normal(100, 20, rows)
    names = np.array(["cat", "dog", "owl"])
    table = pl.DataFrame(
        {
            "age": age,
            "income": pl.Series(income).scatter(np.arange(0, rows, 17), None),
            "height": rng.normal(1.7, 0.1, rows).astype(np.float32),
            "region": region,
            "member": rng.random(rows) < 0.3,
            "seen": [
                datetime(2024, 1, 1) + timedelta(hours=int(h))
                for h in rng.integers(9000, size=rows)
            ],
            "shop": rng.integers(400, size=rows),
            "paid": pl.Series(np.where(truth, "late", "on time")).scatter([5, rows - 5], None),
            "guess": np.where(truth != wrong, "late", "on time"),
            "former": np.where(truth != old_wrong, "late", "on time"),
            "risk": np.where(truth != wrong, sure, 1 - sure),
            "animal": names[animal],
            "named": names[(animal + wrong) % 3],
            "amount": amount,
            "forecast": amount + rng.normal(10.0 * is_hard, 5),
            "last_forecast": amount + rng.normal(0, 6, rows),
        }
    )
    table = table.with_columns(
        mass=(pl.col("age") * pl.col("shop")).cast(pl.Float64),
        earlier_risk=pl.Series(np.where(truth != old_wrong, sure, 1 - sure)),
    )
    return table.sort("paid", "region")  # So that no batch is like the whole.


FEATURES = {"features": ["age", "income", "height", "region", "member", "seen"]}
CLASSES = {"label": "paid", "prediction": "guess"}
NUMBERS = {"label": "amount", "prediction": "forecast"}
HYPOTHESES = [
    "age >= 60 OR income IS NULL",
    "region = 'isles'",
    {"rule": "age > 72 AND member", "seen": True},
    {"columns": ["region", "income"]},
]
AUDITS = {
    "classes with hypotheses": CLASSES | {"hypotheses": HYPOTHESES},
    "a score, and a guessed positive class": {"label": "paid", "score": "risk"},
    "a rate of some rows": CLASSES | {"metric": "false_positive_rate"},
    "three classes": {"label": "animal", "prediction": "named", "depth": 2},
    "numbers": NUMBERS | {"depth": 2},
    "clusters": CLASSES | {"cluster": "shop", "depth": 2},
    "weeks as clusters": CLASSES | {"cluster": "week(seen)", "depth": 1},
    "weights": CLASSES | {"weight": "mass", "depth": 2},
    "weights and clusters": CLASSES | {"weight": "mass", "cluster": "shop", "depth": 1},
    "costs": CLASSES | {"costs": {"false_negative": 5}, "positive": "late", "depth": 1},
    "log loss": {"label": "paid", "score": "risk", "metric": "log_loss", "depth": 1},
}
COMPARISONS = {
    "classes": CLASSES | {"baseline": "former", "depth": 2},
    "numbers in clusters": NUMBERS | {"baseline": "last_forecast", "cluster": "shop", "depth": 1},
    "scores with weights": {"label": "paid", "score": "risk", "baseline": "earlier_risk"}
    | {"weight": "mass", "metric": "brier", "depth": 1},
}
GROUPINGS = {
    "weights": CLASSES | {"by": "region", "weight": "mass"},
    "scores by several metrics": {"label": "paid", "score": "risk", "by": "member"}
    | {"metric": ["auc", "average_precision", "macro_f1", "log_loss"]},
    "scores by attribute": {"label": "paid", "score": "risk", "each": ["member", "region"]},
    "numbers by a correlation": NUMBERS | {"by": "member", "metric": ["pearson", "r2", "rmse"]},
    "by two columns": CLASSES | {"by": ["region", "member"]},
    "rules, flags and filters": CLASSES
    | {"rules": ["age >= 70"], "flags": "member", "by": "region", "metric": "recall"}
    | {"where": "income > 5000", "exclude": "region = 'isles'"},
    "f1 in clusters": CLASSES | {"by": "region", "metric": "f1", "cluster": "shop"},
    "numbers": NUMBERS | {"by": "region", "split": "member"},
}
CLAIMS = {
    "classes": CLASSES
    | {
        "claim": [
            {"metric": "accuracy", "at_least": 0.7},
            {"where": "age >= 70", "at_most": 0.2},
            {"where": "age > 200", "at_most": 0.2},
            {"by": "region", "gap_at_most": 0.05},
            {"between": ["age < 30", "age BETWEEN 25 AND 60"], "gap_at_most": 0.2},
            {"baseline": "former", "where": "age < 60"},
            {"at_most": 0.3, "subgroup_size": 0.1, "features": ["age", "region"]},
        ]
    },
    "scores": {"label": "paid", "score": "risk"}
    | {
        "claim": [
            {"metric": "auc", "at_least": 0.7},
            {"metric": "f1", "baseline": "earlier_risk"},
            {"metric": "selection_rate", "by": "member", "ratio_at_least": 0.8},
        ]
    },
    "numbers in clusters": NUMBERS
    | {"cluster": "shop", "claim": [{"at_most": 7}, {"baseline": "last_forecast"}]},
}


def essence(result, is_sampled=False):
    """All of a result but its engine, and its table's name and origin.

    Of a sampled table also not what only tells of the sample.
    """
    stored = result.to_dict()
    for one in (stored, *(stored.get("by_metric") or {}).values()):
        del one["run"]["data"], one["run"]["origin"]
        for name in ("engine", "join"):
            one["run"]["options"].pop(name, None)
        one["notes"] = sorted(one["notes"])
        if is_sampled:
            del one["run"]["fingerprint"]
            one["run"]["options"].pop("search_rows", None)
            one["notes"] = [note for note in one["notes"] if not _OF_A_SAMPLE.search(note)]
    return flat(stored)


def flat(part, path=""):
    if isinstance(part, list | tuple | dict):
        items = part.items() if isinstance(part, dict) else enumerate(part)
        return {k: v for key, one in items for k, v in flat(one, f"{path}/{key}").items()}
    return {path: part}


def assert_same(result, expected, tolerance=1e-9, is_sampled=False):
    assert_close(essence(result, is_sampled), essence(expected, is_sampled), tolerance)


def assert_close(ours, theirs, tolerance):
    def is_same(one, other):
        return one == (pytest.approx(other, rel=tolerance) if isinstance(other, float) else other)

    pairs = {path: (ours.get(path), theirs.get(path)) for path in ours | theirs}
    differences = {path: pair for path, pair in pairs.items() if not is_same(*pair)}
    assert not differences, differences


def tolerance_of(case):
    """Bounds come from narrow ranges of any losses but 0 and 1, of weights and of scores."""
    return 5e-3 if re.search("numbers|weights|scores", case) else 1e-9


def assert_same_verdicts(result, expected, case):
    """They may differ only in whether rows were trained on, which a large table leaves open."""
    for ours, theirs in zip(result.claims, expected.claims, strict=True):
        assert [one.name for one in ours.conditions] == [one.name for one in theirs.conditions]
        assert ours.conditions[1].status == theirs.conditions[1].status
        [unseen] = ours.conditions[2:]
        assert (unseen.name, unseen.status) == ("unseen_rows", "open")
        assert "all rows are in memory" in unseen.detail
    claims = tuple(
        theirs.model_copy(update={"conditions": (theirs.conditions[0], *ours.conditions[1:])})
        for ours, theirs in zip(result.claims, expected.claims, strict=True)
    )
    assert_same(result, expected.model_copy(update={"claims": claims}), tolerance_of(case), True)
