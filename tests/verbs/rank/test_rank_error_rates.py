import pytest

from benchmarks.support.runner import chance_limit
from benchmarks.verbs import rank as study


@pytest.mark.heavy
@pytest.mark.parametrize(
    "name",
    [
        "8 equal models",
        "8 equal models, 50 items",
        "3 families of 4",
        "8 equal models, 20 clusters",
        "8 equal models, weighted",
        "6 equal models, long tails",
    ],
)
def test_all_ranges_hold_at_once(name):
    assert study.ranges(study.SAMPLES[name], range(150))["failed"] <= chance_limit(150)


@pytest.mark.parametrize(
    "name",
    [
        "8 models a sixth of a logit apart",
        "8 models apart, 300 clusters",
        "8 models apart, weighted",
    ],
)
def test_the_ranges_are_narrower_than_bonferronis(name):
    found = study.ranges(study.SAMPLES[name], range(20))
    assert found["width"] < found["Bonferroni's width"]


def test_the_items_asked_for_part_a_pair_in_four_tries_of_five():
    missed = 200 - study.more_items(range(200))["parted"]
    assert 200 - chance_limit(200, 0.9) < missed <= chance_limit(200, 0.2)


@pytest.mark.heavy
def test_a_change_of_order_is_found_and_none_is_made_up():
    assert study.reversals(0, range(40))["false"] <= chance_limit(40)
    assert study.reversals(1.5, range(10))["found"] >= 8
