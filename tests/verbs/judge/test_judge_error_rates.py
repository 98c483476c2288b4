from functools import partial

import numpy as np
import pytest

from benchmarks.judge import cases, claims
from benchmarks.support.runner import chance_limit


def count(event, runs):
    return sum(bool(event(np.random.default_rng(seed))) for seed in range(runs))


def fitted(draw, labels, rng, units=None):
    human, judge, truth = draw(rng, 1000)
    return cases.corrected(cases.labelled(human, labels, rng, units), judge, units), truth


@pytest.mark.heavy
@pytest.mark.parametrize("name", cases.JUDGES)
def test_the_interval_covers_with_50_labels(name):
    def missed(rng):
        fit, truth = fitted(cases.JUDGES[name], 50, rng)
        return claims.misses(fit.estimate(0.025), truth)

    assert count(missed, 120) <= chance_limit(120)


@pytest.mark.heavy
def test_the_interval_covers_where_whole_clusters_are_labelled():
    def missed(rng, units):
        human, judge, truth = cases.clustered(rng, 1000)
        human = cases.labelled(human, 200, rng, prompts)
        return claims.misses(cases.corrected(human, judge, units).estimate(0.025), truth)

    prompts = np.arange(1000) // cases.CLUSTER_SIZE
    rightly, wrongly = (count(partial(missed, units=one), 200) for one in (prompts, None))
    assert rightly <= chance_limit(200) < wrongly


@pytest.mark.parametrize(("name", "most"), [("good judge", 0.85), ("useless judge", 1.05)])
def test_a_good_judge_narrows_the_interval_and_a_useless_one_does_not_widen_it(name, most):
    for seed in range(10):
        fit, _ = fitted(cases.JUDGES[name], 200, np.random.default_rng(seed))
        ours, alone = fit.estimate(0.025), fit.human_only.estimate(0.025)
        assert ours.high - ours.low < most * (alone.high - alone.low)


@pytest.mark.parametrize("name", ["useless judge", "true score 3%", "skewed scores"])
@pytest.mark.heavy
def test_the_interval_of_the_agreement_covers(name):
    assert count(claims.agreement_misses(name, 100), 60) <= chance_limit(60)


def test_a_good_judge_is_shown_to_beat_chance():
    good = cases.JUDGES["good judge"]
    assert count(lambda rng: claims.beyond_chance(*good(rng, 50)[:2]).low > 0.3, 10) >= 9


def test_the_interval_of_the_bias_covers_and_shows_a_lenient_judge():
    def is_shown(rng):
        return fitted(cases.JUDGES["lenient judge"], 150, rng)[0].bias(0.025).low > 0

    assert count(claims.bias_misses("lenient judge", 100), 100) <= chance_limit(100)
    assert count(is_shown, 20) >= 18


@pytest.mark.parametrize(
    "name", ["false preference", "length taken for position", "false gap", "false favour"]
)
@pytest.mark.heavy
def test_false_alarms_are_rare(name):
    assert count(claims.EVENTS[name], 60) <= chance_limit(60)


@pytest.mark.parametrize("name", [name for name in claims.EVENTS if name.endswith(("found", "ed"))])
@pytest.mark.heavy
def test_what_was_planted_is_mostly_found(name):
    assert count(claims.EVENTS[name], 10) >= 6


@pytest.mark.heavy
def test_an_even_judge_on_a_random_sample_raises_no_alarm():
    reports = [claims.report(np.random.default_rng(seed)) for seed in range(60)]
    assert sum(bool(one.findings) for one in reports) <= chance_limit(60)
    assert sum(not one.looks_random for one in reports) <= chance_limit(60, 0.01)


def test_the_labels_needed_mostly_reach_the_margin_with_little_to_spare():
    assert 0.8 < claims.margin_reached(range(30))[1] <= 1
