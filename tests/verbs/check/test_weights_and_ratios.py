import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import weakspot
from weakspot import WeakspotError

ROLES = {"label": "y", "score": "s"}
COSTS = {"false_positive": 1, "false_negative": 5}


@pytest.fixture(scope="module")
def table():
    """The model is good on the many light rows, and guesses on the heavy ones."""
    rng = np.random.default_rng(0)
    y, is_heavy = rng.random(6000) < 0.4, rng.random(6000) < 0.25
    says = np.where(rng.random(6000) < np.where(is_heavy, 0.4, 0.95), y, ~y)
    return pl.DataFrame(
        {
            "y": y,
            "s": 0.5 * says + rng.uniform(0, 0.5, 6000),
            "old": 0.5 * np.where(rng.random(6000) < 0.7, y, ~y) + rng.uniform(0, 0.5, 6000),
            "g": rng.choice(list("ab"), 6000),
            "stratum": np.where(is_heavy, "heavy", "light"),
            "w": np.where(is_heavy, 20, 1),
        }
    )


def judged(table, claim, **options):
    return weakspot.check(table, **ROLES, claims=[claim], **options).claims[0]


def status(claim, name):
    return next(one.status for one in claim.conditions if one.name == name)


def hired(counts):
    """A group of 1,000 for each count of those hired."""
    flagged = np.concatenate([np.arange(1000) < count for count in counts])
    rows = np.arange(len(flagged))
    return pl.DataFrame({"y": rows % 2, "s": flagged * 1.0, "g": rows // 1000, "row": rows})


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [
        ((500, 480, 520), "supported"),
        ((500, 410), "not_established"),
        ((500, 300, 480), "refuted"),
        ((500, 0), "refuted"),
        ((0, 0), "not_established"),
    ],
)
def test_a_claim_bounds_the_lowest_ratio(counts, verdict):
    claim = judged(hired(counts), {"metric": "selection_rate", "by": "g", "ratio_at_least": 0.8})
    assert (claim.verdict, claim.at_least) == (verdict, 0.8)
    expected = pytest.approx(min(counts) / max(counts)) if any(counts) else None
    assert (claim.ratio and claim.ratio.value) == expected


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ({"ratio_at_least": 80, "by": "g"}, "such as 0.8"),
        ({"ratio_at_least": 0.8}, 'either "by" or "between"'),
        ({"ratio_at_least": 0.8, "by": "g", "gap_at_most": 0.1}, "cannot be used in a ratio"),
        ({"ratio_at_least": 0.8, "by": "g", "metric": "bias"}, "can be negative"),
        (
            {"baseline": "old", "metric": "selection_rate"},
            "neither a higher nor a lower selection rate",
        ),
    ],
)
def test_mistakes_are_named(table, claim, message):
    with pytest.raises(WeakspotError, match=message):
        judged(table, claim)


@pytest.mark.parametrize(
    "claim",
    [
        {"metric": "accuracy", "at_least": 0.7},
        {"metric": "auc", "at_least": 0.7},
        {"metric": "accuracy", "at_least": 0.7, "subgroup_size": 0.2, "features": ["g"]},
        {"baseline": "old"},
        {"baseline": "old", "metric": "f1"},
        {"baseline": "old", "metric": "auc"},
    ],
)
def test_weights_turn_each_kind_of_claim(table, claim):
    plain, weighted = judged(table, claim), judged(table, claim, weight="w")
    assert (plain.verdict, weighted.verdict) == ("supported", "refuted")
    assert weighted.effective_size == pytest.approx(table["w"].sum() ** 2 / (table["w"] ** 2).sum())
    assert judged(table, claim, weight=np.full(6000, 3)).inside == plain.inside


def test_weights_reach_the_groups_and_a_defect(table):
    copies = table[np.repeat(np.arange(6000), table["w"])]
    for claim in (
        {"by": "g", "gap_at_most": 0.1},
        {"at_most": 0.9, "subgroup_size": 0.2, "features": ["g"]},
    ):
        ours, theirs = judged(table, claim, weight="w"), judged(copies, claim)
        assert ours.parts[0].inside.value == pytest.approx(theirs.parts[0].inside.value)
    claim = {"metric": "calibration_gap", "where": "g = 'a'", "at_most": 0.1}
    flipped = table.with_columns(y=pl.col("y") | ((pl.col("g") == "a") & (pl.col("w") > 1)))
    plain, weighted = (judged(flipped, claim, weight=w).inside.value for w in (None, "w"))
    assert plain < 0.25 < 0.4 < weighted


@pytest.mark.parametrize(
    ("keys", "condition"),
    [
        ({"shows": "population"}, "beats_trivial"),
        ({"shows": "population", "metric": "false_positive_rate"}, "beats_trivial"),
        ({"costs": {"false_positive": 1, "false_negative": 1}}, "net_benefit"),
    ],
)
def test_weights_reach_the_conditions(table, keys, condition):
    claim = {"at_most": 0.9} | keys
    found = [status(judged(table, claim, weight=weight), condition) for weight in (None, "w")]
    assert found == ["met", "failed"]


def test_a_weighted_sample_already_has_the_mix_of_its_population(table):
    population = table[np.repeat(np.arange(6000), table["w"])].select("g", "stratum")
    for target in (population, table):
        claim = judged(table, {"at_most": 0.6, "target": target}, weight="w", features="stratum")
        assert claim.conditions[-1].detail.endswith("column by column.")


def test_costs_come_from_the_call_the_file_or_the_claim(table):
    wrong = table.filter((pl.col("s") >= 0.5) != pl.col("y"))["y"]
    cost = pytest.approx((len(wrong) + 4 * wrong.sum()) / 6000)
    assert judged(table, {"at_most": 1}, costs=COSTS).inside.value == cost
    assert judged(table, {"at_most": 1, "metric": "cost", "costs": COSTS}).inside.value == cost
    file = {"costs": COSTS, "claim": [{"at_most": 1, "shows": "decision"}]}
    assert weakspot.check(table, **ROLES, claims=file).claims[0].inside.value == cost
    assert judged(table, {"at_most": 1, "costs": COSTS}).metric == "error_rate"


def test_a_baseline_has_its_own_threshold_and_its_auc_is_paired(table):
    claim = judged(table, {"baseline": "old", "baseline_threshold": 0.9, "metric": "recall"})
    assert claim.baseline.value == pytest.approx((table.filter("y")["old"] >= 0.9).mean())
    near = table.with_columns(old=pl.col("s").round(2))
    claim = judged(near, {"baseline": "old", "metric": "auc", "margin": -0.002})
    gap = roc_auc_score(near["y"], near["old"]) - roc_auc_score(near["y"], near["s"])
    assert (claim.verdict, claim.gap.value) == ("supported", pytest.approx(gap))


@pytest.mark.parametrize("bound", [{"at_most": 0.5}, {"metric": "accuracy", "at_least": 0.5}])
def test_no_weighted_subgroup_that_could_decide_is_passed_over(table, bound, monkeypatch):
    claim = bound | {"subgroup_size": 0.1, "features": ["g", "old"]}
    rows = table.head(600).with_columns(w=pl.when(pl.col("s") > 0.97).then(100).otherwise("w"))
    quick = judged(rows, claim, weight="w")
    monkeypatch.setattr("weakspot.verbs.check.subgroups.mean_root", lambda *_: np.inf)
    assert quick.inside == judged(rows, claim, weight="w").inside
