import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax
from scipy.stats import binom

import weakspot
from benchmarks.verbs import probes

RNG = np.random.default_rng(0)
TABLE = pl.DataFrame({"x": RNG.random(1000), "site": RNG.choice(list("abcd"), 1000)})


def by_x(table):
    return table["x"].to_numpy()


def setting(x):
    return lambda table: table.with_columns(x=x.clip(0, 1))


X = pl.col("x")
NUDGE = setting(X - 0.04)
SURER_AT_A = setting(pl.when(pl.col("site") == "a").then(X.round()).otherwise(X))


def tried(change, model=by_x, **options):
    report = weakspot.perturb(TABLE, model=model, perturbations={"change": change}, **options)
    return report, report.perturbations[0]


def test_flips_near_the_threshold_are_counted_but_not_called_brittle():
    report, one = tried(NUDGE)
    assert one.flips == one.borderline_flips == TABLE["x"].is_between(0.5, 0.54).sum()
    assert one.move.value == pytest.approx(TABLE["x"].clip(0, 0.04).mean())
    assert (one.large_moves, one.findings, one.subgroups) == (0, (), ())
    assert str(report).startswith("Only borderline answers change")
    assert str(tried(NUDGE, tolerance=0.03)[0]).startswith("The model is sensitive")


def jumping(rows):
    return setting(pl.when(pl.int_range(pl.len()) < rows).then(X.round()).otherwise(X - 0.004))


def test_a_few_large_moves_are_sized_and_not_called_a_weakness():
    report, one = tried(jumping(5))
    text = " ".join(str(report).split())
    assert 0 < one.large_moves <= 5
    assert text.startswith(
        f"The model is stable under “change”: {one.flips / one.n:.1%} of answers"
    )
    assert not any(word in text for word in ("weakness", "retrain", "never moved far"))
    assert "retrain" in str(tried(jumping(50))[0])


def test_the_opening_names_what_matters_and_bounds_the_rest():
    changes = {"rare": jumping(5), "surer": SURER_AT_A}
    report = weakspot.perturb(TABLE, model=by_x, perturbations=changes)
    text = " ".join(str(report).split())
    assert text.startswith("The model is sensitive to “surer”, but stable under “rare”")
    assert f"at most {report.perturbations[0].flip_rate.high:.1%} of its answers change" in text


def test_the_report_shows_a_tolerance_of_thousands():
    report, _ = tried(NUDGE, lambda table: 500_000 * by_x(table), tolerance=12_500)
    assert "more than 12,500 counts as large" in " ".join(str(report).split())


def test_without_a_score_the_report_says_that_it_cannot_tell():
    report, one = tried(NUDGE, lambda table: table["x"] >= 0.5)
    assert (one.move, report.tolerance, one.findings[0].rule.columns) == (None, None, ("x",))
    assert any("near its threshold" in note for note in report.notes)


def test_large_moves_outrank_borderline_flips_even_where_no_row_flips(tmp_path):
    changes = {"nudge": NUDGE, "surer": SURER_AT_A}
    report = weakspot.perturb(
        TABLE, model=by_x, perturbations=changes, save_rows=tmp_path / "r.csv"
    )
    nudge, surer = report.perturbations
    assert surer.flips == 0 < nudge.flips
    assert "clearest weakness is “surer”" in str(report)
    assert str(report).startswith("The model is sensitive to “surer”, but stable under “nudge”")
    saved = pl.read_csv(tmp_path / "r.csv")
    assert saved["moved by surer"].mean() == pytest.approx(surer.move.value)
    report.save(tmp_path / "report.json")
    assert weakspot.load(tmp_path / "report.json") == report


def test_a_subgroup_far_from_the_threshold_is_found():
    _, one = tried(setting(X - pl.when(X > 0.9).then(0.3).otherwise(0.04)))
    assert (one.subgroups[0].rule.mask(TABLE) == (TABLE["x"] > 0.9).to_numpy()).mean() > 0.98
    assert (one.subgroups[0].flips, one.findings) == (0, ())


def test_the_same_push_on_every_logit_makes_no_subgroup_brittle():
    def model(table):
        return expit(8 * table["x"].to_numpy() - 4)

    _, one = tried(lambda table: table.with_columns(X + 0.07), model)
    assert (one.large_moves > 0, one.subgroups) == (True, ())


def test_with_several_classes_the_move_is_that_of_the_class_that_moves_most():
    def model(table):
        return softmax(np.outer(table["x"], [0, 1, 4]), axis=1)

    changed = NUDGE(TABLE)
    _, one = tried(NUDGE, model)
    assert one.move.value == pytest.approx(np.abs(model(changed) - model(TABLE)).max(axis=1).mean())


def test_a_low_threshold_has_a_low_tolerance_and_a_lost_score_is_a_large_move():
    report, one = tried(lambda t: t.with_columns(x=pl.when(X < 0.9).then(X)), threshold=0.05)
    assert report.tolerance == pytest.approx(0.01)
    assert (one.large_moves, one.borderline_flips, one.move.value) == (one.n, 0, 1)


@pytest.mark.heavy
@pytest.mark.parametrize("curve", [pytest.param("linear", marks=pytest.mark.heavy), "logistic"])
def test_even_pushes_rarely_give_a_brittle_subgroup_and_the_mean_move_is_covered(curve):
    runs = [probes.pushed_report(600, seed, curve=curve, push=0.3) for seed in range(30)]
    results = [report.perturbations[0] for report, _, _ in runs]
    rng = np.random.default_rng(0)
    x, pushes = rng.uniform(-1, 1, 10**6), rng.normal(0, 0.3, 10**6)
    truth = np.abs(probes.CURVES[curve](x + pushes) - probes.CURVES[curve](x)).mean()
    limit = binom.ppf(0.99, 30, 0.05)
    assert all(one.large_moves for one in results)
    assert sum(bool(one.subgroups) for one in results) <= limit
    assert sum(not one.move.low <= truth <= one.move.high for one in results) <= limit


def test_a_site_that_is_pushed_three_times_as_far_is_found():
    assert sum(probes.finds_brittle_site(1500, 3, seed) for seed in range(10)) >= 8
