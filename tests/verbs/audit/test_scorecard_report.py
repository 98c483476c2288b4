import numpy as np
import polars as pl
import pytest

import weakspot
from benchmarks.support.runner import chance_limit


def table(seed=0, rows=3000, shift=1.0):
    """Predictions are too high at the site a, and too low where x is large."""
    random = np.random.default_rng(seed)
    site, x, mean = (
        random.choice(list("abcdefgh"), rows),
        random.random(rows),
        random.normal(size=rows),
    )
    off = shift * ((site == "a") * 1.5 - (x >= 0.85))
    return pl.DataFrame(
        {
            "site": site,
            "x": x,
            "amount": mean + random.normal(size=rows),
            "guess": mean + off,
            "event": random.logistic(size=rows) < mean,
            "risk": 1 / (1 + np.exp(-mean - off)),
            "w": random.lognormal(size=rows),
        }
    )


ROLES = {
    "bias": {"label": "amount", "prediction": "guess"},
    "selection_rate": {"label": "event", "score": "risk"},
}


def audit(rows, metric, **options):
    return weakspot.audit(rows, **ROLES[metric], metric=metric, features=["site", "x"], **options)


@pytest.mark.parametrize("metric", list(ROLES))
def test_a_signed_metric_is_found_on_both_sides_without_mirror_images(metric):
    rows = table()
    report = audit(rows, metric, find="errors")
    higher, lower = sorted(report.findings, key=lambda one: -one.inside.value)
    for finding, planted in ((higher, rows["site"] == "a"), (lower, rows["x"] >= 0.85)):
        found, planted = finding.rule.mask(rows), planted.to_numpy()
        assert (found & planted).sum() / (found | planted).sum() > 0.7
        assert finding.gap.value == pytest.approx(abs(finding.inside.value - finding.outside.value))
    assert lower.inside.value < lower.outside.value
    assert "That is lower by" in " ".join(str(report).split())
    assert "at_least" in report.to_claims(rows)


def test_a_hypothesis_is_confirmed_in_either_direction():
    report = audit(table(), "bias", find="errors", hypotheses=["x >= 0.85", "site = 'a'"])
    assert [one.verdict for one in report.hypotheses] == ["confirmed", "confirmed"]


@pytest.mark.heavy
@pytest.mark.parametrize("metric", list(ROLES))
def test_both_directions_together_keep_alpha(metric):
    runs = [audit(table(seed, 600, 0), metric, find="errors") for seed in range(30)]
    assert sum(bool(one.findings) for one in runs) <= chance_limit(30)


def test_the_report_has_the_scorecard_in_every_form(tmp_path):
    report = weakspot.audit(
        table(), **ROLES["selection_rate"], costs={"false_negative": 5}, features="site"
    )
    assert report.metric == "cost"
    assert report.scorecard["cost"].value == pytest.approx(report.overall.value)
    for name in ("report.json", "report.html", "report.md"):
        report.save(tmp_path / name)
    assert weakspot.load(tmp_path / "report.json") == report
    page = (tmp_path / "report.html").read_text()
    for words in (
        "Best constant",
        "Calibration",
        "Cost by threshold",
        "was cheapest on a random half",
    ):
        assert words in page
    assert "Brier score" in (tmp_path / "report.md").read_text()
    assert "AUC" in str(report)


def test_a_threshold_that_nobody_chose_gives_no_precision():
    rows = table().with_columns(pl.col("risk") * 100)
    report = weakspot.audit(rows, label="event", score="risk", find="defects", features="site")
    assert list(report.scorecard) == ["auc", "average_precision", "base_rate"]
    assert "not a probability" in str(report)


def test_given_numbers_have_only_their_own_mean():
    report = weakspot.audit(table(), loss="w", features="site")
    assert (list(report.scorecard), report.scorecard_details) == (["loss"], None)


def test_prices_alone_do_not_make_a_class_the_headline():
    roles = {**ROLES["selection_rate"], "features": "site", "costs": {"false_negative": 5}}
    report = weakspot.audit(table(shift=0), **roles)
    assert [one.label for one in report.outcome_profile.worse] == ["True"]
    assert str(report).startswith("No defect found in 'site', but another threshold would cost")
    assert "What to do: Move the threshold to 0." in str(report)
    seldom_positive = weakspot.audit(table(shift=0), **roles, threshold=0.8)
    assert str(seldom_positive).startswith("Errors concentrate where the true class is “True”")
