import numpy as np
import polars as pl
import pytest

import weakspot
from benchmarks.datasets.synthetic import people_table

GOOD = {"metric": "accuracy", "at_least": 0.8}


def scored(seed, rows=2000, *, old_share=0.1, errors=0.08, positives=0.4):
    """The model fails on old people."""
    rng = np.random.default_rng(seed)
    is_old, truth = rng.random(rows) < old_share, rng.random(rows) < positives
    return pl.DataFrame(
        {
            "x": rng.random(rows),
            "group": np.where(is_old, "old", "young"),
            "y": truth,
            "pred": truth ^ (rng.random(rows) < np.where(is_old, 0.45, errors)),
            "before": truth ^ (rng.random(rows) < 0.25),
        }
    )


def judged(table, claim=GOOD, options=(), **keys):
    roles = {"label": "y", "prediction": "pred", **dict(options)}
    [result] = weakspot.check(table, claims=[claim | keys], **roles).claims
    return result, {one.name: one.status for one in result.conditions}


def test_what_is_not_measured_is_assumed_on_grounds_or_open():
    result, statuses = judged(
        scored(0), shows="population", grounds={"coverage": "A random sample."}
    )
    assert result.verdict == "supported"
    assert statuses == {
        **dict.fromkeys(("enough_rows", "independent_rows", "beats_trivial"), "met"),
        **dict.fromkeys(("unseen_rows", "label_noise", "metric_fits"), "open"),
        "coverage": "assumed",
    }
    assert [one.grounds for one in result.conditions if one.grounds] == ["A random sample."]


def test_copies_block_support_and_grounds_do_not_lift_it():
    copied = pl.concat([scored(0, 40)] * 30).with_row_index("row_id")
    result, statuses = judged(copied, grounds={"independent_rows": "Trust us."})
    assert (result.verdict, statuses["independent_rows"]) == ("not_established", "failed")
    assert judged(copied, at_least=0.99)[0].verdict == "refuted"
    low = judged(scored(0, 40))[0].inside.low
    assert f"at least {np.floor(low * 1000) / 10:g}%, judging by 40 rows" in result.narrower


def test_rows_that_are_alike_by_chance_block_nothing():
    result, statuses = judged(scored(0).drop("x"))
    assert (result.verdict, statuses["independent_rows"]) == ("supported", "open")
    one_copy = pl.concat([scored(0), scored(0)[:1]])
    assert judged(one_copy)[1]["independent_rows"] == "met"


def test_an_unnamed_cluster_blocks_only_what_it_overturns():
    table = people_table(0, [40] * 50, varying=True).select("x0", "person", y=0, pred="wrong")
    by_rows = judged(table)[0].inside.low
    assert judged(table, at_least=by_rows - 0.001)[1]["independent_rows"] == "failed"
    assert judged(table, at_least=0.6)[0].verdict == "supported"


def test_overlap_with_the_training_table():
    table, training = scored(0), scored(1).drop("pred")
    assert judged(table, options={"training": training})[1]["unseen_rows"] == "met"
    leaky = pl.concat([training, table[:500].drop("pred")]).cast({"x": pl.Float32})
    result, statuses = judged(table, options={"training": leaky})
    assert (result.verdict, statuses["unseen_rows"]) == ("not_established", "failed")
    assert "at least 80%, judging by 1,500 rows" in result.narrower
    assert judged(table.drop("x"), options={"training": leaky})[1]["unseen_rows"] == "open"
    by_id = {"training": pl.DataFrame({"key": range(1900, 3000)}), "id": "key"}
    assert judged(table.with_row_index("key"), options=by_id)[1]["unseen_rows"] == "failed"


def test_a_score_that_a_constant_reaches_shows_nothing():
    result, statuses = judged(scored(0, positives=0.03), shows="population")
    assert (result.verdict, statuses["beats_trivial"]) == ("not_established", "failed")
    assert result.narrower.startswith("The accuracy is at least 80%. That does not show")


@pytest.mark.parametrize(
    ("metric", "side"),
    [
        ("recall", "at_least"),
        ("auc", "at_least"),
        ("brier", "at_most"),
        ("squared_error", "at_most"),
    ],
)
@pytest.mark.parametrize("cluster", [None, "person"])
def test_each_family_of_metrics_has_its_trivial_baseline(metric, side, cluster):
    table = scored(0).with_columns(person=np.arange(2000) // 4)
    table = table.with_columns(skilled=pl.col("pred") * 0.8 + 0.1, y=pl.col("y").cast(pl.Int8))
    role = "prediction" if metric == "squared_error" else "score"
    for column, expected in (("skilled", "met"), ("x", "failed")):
        options = {"prediction": None, role: column, "cluster": cluster}
        _, statuses = judged(table, {"metric": metric, side: 0.4}, options, shows="population")
        assert statuses["beats_trivial"] == expected


def test_coverage_of_a_target():
    def against(target):
        result, statuses = judged(
            scored(0, 4000), shows="deployment", target=target.select("x", "group")
        )
        return statuses["coverage"], next(
            c.detail for c in result.conditions if c.name == "coverage"
        )

    assert against(scored(1))[0] == against(scored(1, old_share=0.01))[0] == "met"
    status, detail = against(scored(1, old_share=0.6))
    assert (status, "a different mix of 'group'" in detail) == ("failed", True)
    status, detail = against(scored(1).with_columns(pl.col("group").replace("old", "child")))
    assert (status, "= 'child'" in detail) == ("failed", True)


def test_row_order_changes_nothing():
    table = pl.concat([scored(0), scored(0)[:200]])
    claim = GOOD | {"target": scored(1, old_share=0.4), "shows": "deployment"}
    assert judged(table.reverse(), claim) == judged(table, claim)


def test_benchmarks_are_found_beside_the_claims_file(tmp_path):
    text = 'label = "y"\nprediction = "pred"\n[[claim]]\nat_most = 0.2\nbenchmarks = ["b.csv"]'
    (tmp_path / "c.toml").write_text(text)
    for errors, verdict in ((0.08, "supported"), (0.3, "not_established")):
        scored(1, errors=errors).write_csv(tmp_path / "b.csv")
        [claim] = weakspot.check(scored(0), claims=tmp_path / "c.toml").claims
        assert claim.verdict == verdict
    assert claim.narrower == "The error rate is at most 20%, on this benchmark."


def test_progress_needs_the_other_metrics_to_agree():
    def agreement(confidence):
        table = scored(0).with_columns(
            new=0.5 + (pl.col("pred") - 0.5) * confidence, old=0.25 + pl.col("before") / 2
        )
        options = {"prediction": None, "score": "new"}
        return judged(table, {"baseline": "old"}, options, shows="progress")[1]["metrics_agree"]

    assert (agreement(0.8), agreement(0.99999)) == ("met", "failed")


def test_net_benefit_depends_on_the_costs():
    def benefit(miss):
        costs = {"false_positive": 1, "false_negative": miss}
        return judged(scored(0), shows="decision", costs=costs)[1]["net_benefit"]

    assert (benefit(3), benefit(50), benefit(0.05)) == ("met", "failed", "failed")


def test_label_noise():
    table, flips = scored(0), pl.Series(np.random.default_rng(1).random(2000))
    for share, expected in ((0.01, "met"), (0.2, "failed")):
        relabelled = table.with_columns(
            again=pl.when(pl.col("x") < 0.5).then(pl.col("y") ^ (flips < share))
        )
        assert judged(relabelled, second_label="again")[1]["label_noise"] == expected


def test_a_limit_that_rivals_or_cleaner_labels_pass_is_none():
    limit = {"metric": "accuracy", "at_most": 0.8, "shows": "limit"}
    table, options = scored(0), {"prediction": "before"}
    beaten, statuses = judged(table, limit, options, rivals=["pred"])
    assert (beaten.verdict, statuses["rivals_agree"]) == ("not_established", "failed")
    assert judged(table, limit, options, at_most=0.95, rivals=["pred"])[0].verdict == "supported"
    for second, expected in (("before", "failed"), ("y", "met")):
        statuses = judged(table.with_columns(again=second), limit, options, second_label="again")[1]
        assert statuses["label_noise"] == expected
