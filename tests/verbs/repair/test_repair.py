import duckdb
import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax

import weakspot
from tests.verbs.repair.cases import amounts, events, repaired, three_classes
from weakspot import Rule, WeakspotError
from weakspot.rules.rule import node_of
from weakspot.verbs.repair import proof
from weakspot.verbs.repair.fitting import Sample, fitted_steps
from weakspot.verbs.repair.levels import on_seen_levels
from weakspot.verbs.repair.patch import Link, Step

PROBABILITY = Link(kind="probability", low=1e-12, high=1 - 1e-12)
NUMBER = Link(kind="number", low=0, high=1000)
GROUP = Rule.parse("g")


def text_of(result):
    return " ".join(str(result).split())


def test_a_patch_names_the_broken_group_and_restores_its_probabilities():
    result, fresh = repaired("events"), events(1, 20_000)
    assert [str(step.rule) for step in result.patch] == ["shop = 'web'"]
    assert result.patch[0].offset == pytest.approx(1.5, abs=0.3)
    patched, is_broken = result.apply(fresh.drop("y")), (fresh["shop"] == "web").to_numpy()
    assert patched[is_broken].mean() == pytest.approx(fresh["y"].filter(is_broken).mean(), abs=0.04)
    assert np.array_equal(patched[~is_broken], fresh["p"].filter(~is_broken))
    [effect] = result.effects
    assert effect.predicted_before + 0.2 < effect.predicted_after
    assert effect.metric_after < effect.metric_before
    assert 0 < result.gain.low < result.gain.value < result.gain.high
    log_loss = result.scorecard["log_loss"]
    assert 1 - log_loss.overall.value / log_loss.baseline.value == pytest.approx(
        result.gain.value, abs=1e-4
    )
    assert "the trial patches worsen the false positive rate" in text_of(result)
    assert "treats the symptom" in text_of(result)


def test_changed_decisions_are_counted_at_the_threshold():
    table, decisions = events(), repaired("events").decisions
    after = repaired("events").apply(table) >= 0.4
    assert decisions.changed == pytest.approx(
        (after != (table["p"].to_numpy() >= 0.4)).sum(), rel=0.1
    )
    assert decisions.changed == decisions.to_positive == decisions.now_right + decisions.now_wrong


def test_a_shared_bias_is_the_first_step_and_numbers_stay_in_range():
    result = repaired("amounts")
    assert [step.rule and str(step.rule) for step in result.patch] == [None, "shop = 'web'"]
    assert result.patch[0].offset == pytest.approx(-5, abs=0.5)
    assert result.patch[1].slope == pytest.approx(0.5, abs=0.1)
    low, usual, huge = result.apply({"shop": ["web"] * 3, "p": [0.5, 20.0, 1e6]})
    assert 0 <= low <= 0.5
    assert (usual, huge) == (pytest.approx(25, abs=1), 1e6)
    assert result.decisions is None


def test_several_classes_keep_their_columns_and_add_up_to_one():
    result, fresh = repaired("three_classes"), three_classes(1)
    [step] = result.patch
    patched = result.apply(fresh)
    assert result.output.classes == ("c", "a", "b")
    assert patched.sum(axis=1) == pytest.approx(1)
    inside = step.rule.mask(fresh)
    truth = [(fresh["y"].filter(inside) == name).mean() for name in "cab"]
    assert patched[inside].mean(axis=0) == pytest.approx(truth, abs=0.08)


def test_each_row_is_judged_by_a_patch_that_saw_none_of_its_cluster(monkeypatch):
    table, splits = events().with_columns(person=np.arange(1500) // 3), []

    class Spy:
        def __init__(self, rows, options):
            self.seen = set(rows.columns["cluster"])

        def patched(self, rows):
            splits.append((self.seen, set(rows.columns["cluster"])))
            return rows.sample.outputs

    monkeypatch.setattr(proof, "choose", Spy)
    result = weakspot.repair(table, label="y", score="p", cluster="person")
    assert all(seen.isdisjoint(judged) for seen, judged in splits)
    assert sum(len(judged) for _, judged in splits) == 500
    # The rule is real, but a patch that does nothing on unseen rows is not given.
    assert (result.patch, result.gain.value, result.rejected_gain.value) == ((), 0, 0)
    assert "shop = 'web'" in text_of(result)


def test_without_a_gain_the_patch_is_empty_and_nothing_is_called_sound():
    table = events(shift=0)
    result = weakspot.repair(table, label="y", score="p")
    assert result.patch == ()
    assert np.array_equal(result.apply(table), table["p"])
    assert "No patch" in text_of(result)
    assert "does not show that the model is sound" in text_of(result)
    assert result.to_frame().is_empty()


def test_a_protected_attribute_is_pointed_out_and_ignore_keeps_it_out():
    table = events().rename({"shop": "race"})
    result = weakspot.repair(table, label="y", score="p")
    assert result.protected == ("race",)
    assert "Warning: the patch uses 'race'" in text_of(result)
    rules = ["race = 'web'", "y = TRUE"]
    without = weakspot.repair(table, label="y", score="p", ignore="race", hypotheses=rules)
    assert without.patch
    assert all(step.rule is None for step in without.patch)
    assert repaired("amounts").protected == ("shop",)


def test_harm_is_in_the_headline_even_by_a_protected_attribute_that_is_ignored():
    table = amounts(shared=0).with_columns(
        y=pl.col("p") + 5 * (pl.col("x") < 0.8) + pl.col("noise")
    )
    result = weakspot.repair(
        table.drop("noise"), label="y", prediction="p", ignore="x", protected="x"
    )
    [worse] = result.worse
    assert worse.rule.columns == ("x",)
    assert worse.after.low > worse.before.high
    assert "but harms 1 subgroup" in text_of(result)


def test_weights_decide_whose_bias_is_corrected():
    table = amounts(shared=0).with_columns(is_heavy=pl.col("x") < 0.5)
    table = table.select(
        "shop",
        "p",
        y=pl.col("p") + 4 * pl.col("is_heavy") + pl.col("noise"),
        w=1 + 2 * pl.col("is_heavy"),
    )
    result = weakspot.repair(table, label="y", prediction="p", weight="w")
    errors = (table["y"] - table["p"]).to_numpy()
    bias, loss = (np.average(one, weights=table["w"]) for one in (errors, errors**2))
    assert bias > errors.mean() + 0.8
    assert result.patch[0].offset == pytest.approx(bias, abs=0.02)
    assert result.gain.value == pytest.approx(bias**2 / loss, abs=0.01)


def test_the_gain_is_in_the_metric_that_is_asked_for():
    rng = np.random.default_rng(0)
    mean = rng.uniform(1, 2, 1500)
    table = {"y": mean * rng.exponential(size=1500), "median": mean * np.log(2)}
    assert weakspot.repair(table, label="y", prediction="median").patch
    result = weakspot.repair(table, label="y", prediction="median", metric="absolute_error")
    assert result.patch == ()
    assert result.rejected_gain.value < 0


def test_a_score_of_exactly_zero_can_be_raised():
    table = events(shift=0).with_columns(p=pl.col("p").round(2) * (pl.col("shop") != "web"))
    result = weakspot.repair(table, label="y", score="p")
    web = table.filter(shop="web")
    assert result.apply(web).mean() == pytest.approx(web["y"].mean(), abs=0.05)


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"label": "y", "prediction": "flag"}, "probabilities or numbers"),
        ({"loss": "p"}, "probabilities or numbers"),
        ({"label": "y", "score": "points"}, "not probabilities"),
        (
            {"label": "y", "score": "p", "metric": "precision"},
            "Set the metric option to error_rate",
        ),
        (
            {"label": "y", "score": "p", "metric": "selection_rate"},
            "Set the metric option to error_rate",
        ),
        (
            {"label": "y", "score": "p", "protected": "sex"},
            "protected option names the column 'sex'",
        ),
    ],
)
def test_what_cannot_be_patched_is_refused(roles, message):
    table = events().with_columns(flag=pl.col("p") > 0.5, points=10 * pl.col("p"))
    with pytest.raises(WeakspotError, match=message):
        weakspot.repair(table, **roles)


@pytest.mark.parametrize(
    ("rule", "listed"),
    [
        ("c <> 'a'", "c IN ('b', 'c')"),
        ("c NOT IN ('a', 'b') OR c IS NULL", "c = 'c' OR c IS NULL"),
        ("c IS NOT NULL", "c IN ('a', 'b', 'c')"),
        ("NOT (c = 'a' AND code = 1)", "c IN ('b', 'c') OR code IN (2, 3)"),
        ("NOT (c <> 'a') AND code >= 2", "NOT (c <> 'a') AND code >= 2"),
    ],
)
def test_a_rule_is_kept_to_the_levels_that_were_seen(rule, listed):
    frame = pl.DataFrame({"c": ["a", "b", "c", None], "code": [1, 2, 3, 3]})
    found = on_seen_levels(node_of(Rule.parse(rule)), frame)
    assert str(found) == listed
    assert np.array_equal(found.mask(frame), Rule.parse(rule).mask(frame))


def fitted(link, truth, outputs, group):
    masks = [np.ones(len(group), bool), group]
    return fitted_steps(link, Sample(truth, outputs, None, None), [None, GROUP], masks, 5)


def test_adjustments_are_shrunk_and_finite():
    group, signs = np.arange(1000) < 100, np.resize([1.0, -1.0], 1000)
    outputs = np.tile([0.0, 0.0, 1.0, 1.0], 250)
    [step] = fitted(NUMBER, outputs + signs + 0.3 * group, outputs, group)
    assert step.offset == pytest.approx(0.3 * 9 / 10, abs=0.01)  # It is 3 standard errors.
    [step] = fitted(PROBABILITY, (signs > 0) & ~group, np.full(1000, 0.5), group)
    assert -8 < step.offset < -3


def test_a_slope_is_recovered_for_probabilities_and_for_several_classes():
    rng, group = np.random.default_rng(0), np.arange(20_000) < 10_000
    z, factor = rng.normal(0, 2, (20_000, 3)), np.where(group, 0.5, 1)[:, None]
    truth = rng.random(20_000) < expit(factor * z)[:, 0]
    [step] = fitted(PROBABILITY, truth, expit(z[:, 0]), group)
    assert step.slope == pytest.approx(-0.5, abs=0.05)
    truth = (rng.random((20_000, 1)) > softmax(factor * z, axis=1).cumsum(axis=1)).sum(axis=1)
    link = Link(kind="probabilities", classes=tuple("abc"), low=1e-12, high=1)
    [step] = fitted(link, truth, softmax(z, axis=1), group)
    assert step.slope == pytest.approx(-0.5, abs=0.05)


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e9, 0), (1, 1e6)])
def test_the_unit_and_origin_of_a_number_do_not_matter(unit, origin):
    rng, group = np.random.default_rng(0), np.arange(2000) < 500
    outputs = rng.normal(size=2000)
    truth = outputs + group * (1 - 0.5 * outputs)
    link = Link(kind="number", low=-1e20, high=1e20)
    noisy = truth + rng.normal(0, 0.3, 2000)
    steps = fitted(link, origin + unit * noisy, given := origin + unit * outputs, group)
    patched = link.patched(steps, pl.DataFrame({"g": group}), given)
    assert np.abs((patched - origin) / unit - truth).mean() < 0.03


def test_overlapping_steps_add_up():
    steps = [Step(rule=None, offset=1), Step(rule=GROUP, offset=2, slope=0.5)]
    frame = pl.DataFrame({"g": [True, False, None]})
    assert NUMBER.patched(steps, frame, np.full(3, 10.0)).tolist() == [18, 11, 11]


def test_a_large_table_is_patched_from_a_sample():
    rows = amounts(rows=3000).drop("noise", "x").to_arrow()
    result = weakspot.repair(duckdb.from_arrow(rows), label="y", prediction="p", search_rows=600)
    assert (result.n, result.run.rows) == (600, 3000)
    assert [step.rule and str(step.rule) for step in result.patch] == [None, "shop = 'web'"]
    assert "a random 600 of the 3,000 rows" in text_of(result)


def test_what_the_lenient_search_for_steps_suspects_is_not_stated_as_a_fact():
    rng = np.random.default_rng(0)
    signal, shop = rng.normal(size=6000), rng.choice(list("abcd"), 6000)
    y = rng.random(6000) < expit(signal * np.where(shop == "a", 3, 1))
    table, roles = {"shop": shop, "y": y, "p": expit(signal)}, {"label": "y", "score": "p"}
    assert "underconfident" in " ".join(weakspot.audit(table, **roles).notes)
    assert "underconfident" not in " ".join(weakspot.repair(table, **roles).notes)
