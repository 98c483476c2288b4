import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import weakspot
from benchmarks.datasets.synthetic import selected
from benchmarks.shift.weights import ROLES as WEIGHTED_ROLES, sampled

ROLES = {"label": "y", "score": "p"}


def table(seed, rows=2000, *, flipped=None):
    rng = np.random.default_rng(seed)
    x, z, region = rng.normal(size=rows), rng.normal(size=rows), rng.choice(list("abc"), rows)
    y = (rng.random(rows) < expit(4 * z)) ^ ((region == flipped) & (rng.random(rows) < 0.5))
    return pl.DataFrame({"x": x, "z": z, "region": region, "y": y * 1, "p": expit(4 * z)})


def text_of(report):
    return " ".join(report._as("markdown").split())


def test_columns_that_were_constant_are_set_aside_and_the_real_cause_is_found():
    is_later = pl.int_range(pl.len()) >= 200
    target = table(1, flipped="a").with_columns(
        rate=1.5 + is_later, plan=pl.when(is_later).then(pl.lit("new")).otherwise(pl.lit("old"))
    )
    found = weakspot.shift(table(0).with_columns(rate=1.5, plan=pl.lit("old")), target, **ROLES)
    assert set(found.set_aside) == {"plan", "rate"}
    assert [(one.cost, one.verdict) for one in found.drifted] == [(None, "unclear")] * 2
    assert str(found.findings[0].rule) == "region = 'a'"
    assert found.parts.concept.value > 0.9 * found.gap.value
    assert not found.overlap.is_poor
    assert any(note.startswith("Warning: the comparison leaves out") for note in found.notes)


def test_one_column_without_overlap_is_set_aside_but_still_reported():
    found = weakspot.shift(table(0), table(1, flipped="a").with_columns(pl.col("x") + 12), **ROLES)
    assert (found.set_aside, found.searched) == (("x",), ("region", "z"))
    assert (found.overlap.is_poor, found.uncovered[0].rule.columns) == (True, ("x",))
    assert str(found.findings[0].rule) == "region = 'a'"
    assert any("leaves out 'x'" in note and "too different" in note for note in found.notes)


def test_a_new_level_is_not_blamed_for_a_rise_that_all_rows_share():
    def side(seed, levels, rate):
        rng = np.random.default_rng(seed)
        return pl.DataFrame(
            {"shop": rng.choice(levels, 4000), "loss": (rng.random(4000) < rate) * 1}
        )

    found = weakspot.shift(side(0, ["a", "b"], 0.1), side(1, ["a", "b", "c"], 0.3), loss="loss")
    assert [one.verdict for one in found.drifted] == ["unclear"]


def test_no_feature_is_said_not_to_move_after_a_rule_that_did():
    reference, target = table(0, 3000), table(1, 3000)
    sides = [t.with_columns(w=np.arange(3000) % 2) for t in (reference, target)]
    sides = [t.with_columns(v=(pl.col("w") + at) % 2) for at, t in enumerate(sides)]
    found = weakspot.shift(*sides, **ROLES)
    assert (bool(found.uncovered), found.drifted) == (True, ())
    assert "changed together" in text_of(found)
    assert "No feature was shown to drift." not in text_of(found)


def test_a_column_moved_if_a_rule_on_it_is_uncovered_also_with_few_clusters():
    sides = [
        table(at, 1200).with_columns(day=pl.int_range(pl.len()) // 100 + 12 * at) for at in (0, 1)
    ]
    sides[1] = sides[1].with_columns(pl.col("x") + 5)
    found = weakspot.shift(*sides, **ROLES, cluster="day")
    assert {one.rule.columns[0] for one in found.uncovered} <= {one.column for one in found.drifted}
    assert [one.column for one in found.drifted] == ["x"]


def test_an_estimate_that_the_labels_contradict_is_said_to_have_missed():
    missed, held = (weakspot.shift(table(0), table(1, flipped=f), **ROLES) for f in ("a", None))
    assert "without labels would have been wrong" in " ".join(str(missed).split())
    assert "would have been wrong" not in text_of(held)
    assert "agrees with the measured" in text_of(held)
    assert "headline" not in text_of(missed)


def test_recall_without_positives_is_undefined_and_not_without_labels():
    target = table(1).with_columns(y=0, month=2)
    found = weakspot.shift(
        table(0).with_columns(month=1), target, **ROLES, metric="recall", time="month"
    )
    assert "so its recall is undefined" in text_of(found)
    assert "no labels" not in text_of(found)
    assert "ithout labels," not in text_of(found)
    assert found.timeline.periods[1].expected is None


def test_weighted_figures_are_weighted_means_in_any_unit():
    sides = sampled(0, rise=0.25)
    found = weakspot.shift(*sides, **WEIGHTED_ROLES)
    means = [np.average(one["wrong"], weights=one["w"]) for one in sides]
    assert [found.reference.overall.value, found.target.overall.value] == pytest.approx(means)
    assert sum(part.value for _, part in found.parts) == pytest.approx(means[1] - means[0])
    finding = found.findings[0]
    rows = sides[1].filter(selected(sides[1], str(finding.rule)))
    assert (str(finding.rule), finding.n) == ("region = 'a'", len(rows))
    assert finding.inside.value == pytest.approx(np.average(rows["wrong"], weights=rows["w"]))
    assert "group" not in [one.column for one in found.drifted]
    assert sum("effective sample size" in note for note in found.notes) == 2
    rescaled = weakspot.shift(sides[0], sides[1].with_columns(pl.col("w") * 1024), **WEIGHTED_ROLES)
    assert (rescaled.parts, rescaled.findings) == (found.parts, found.findings)
    assert "group" in [
        one.column for one in weakspot.shift(*sides, loss="wrong", ignore="w").drifted
    ]


def test_equal_weights_change_nothing_and_a_weight_of_0_leaves_a_row_out():
    sides = table(0, 600), table(1, 600, flipped="a")
    padded = [pl.concat([t.with_columns(w=3), table(2, 50).with_columns(w=0)]) for t in sides]
    weighted, plain = weakspot.shift(*padded, **ROLES, weight="w"), weakspot.shift(*sides, **ROLES)
    for field in ("reference", "target", "gap", "parts", "findings", "estimates"):
        assert getattr(weighted, field) == getattr(plain, field)
    with pytest.raises(weakspot.WeakspotError, match="negative in 600 rows of the target"):
        weakspot.shift(padded[0], padded[1].with_columns(-pl.col("w")), **ROLES, weight="w")


def test_costs_make_the_metric():
    sides = table(0), table(1, flipped="a")
    found = weakspot.shift(*sides, **ROLES, costs={"false_negative": 5})
    cost = (((pl.col("p") >= 0.5) != (pl.col("y") == 1)) * (1 + 4 * pl.col("y"))).mean()
    assert found.metric == "cost"
    assert found.target.overall.value == pytest.approx(sides[1].select(cost).item())
    assert found.label_free.low < sides[0].select(cost).item() < found.label_free.high
    assert "region" in found.findings[0].rule.columns
