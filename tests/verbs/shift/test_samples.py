import pytest

import weakspot
from weakspot.demo import income, production

ROLES = {"label": "income", "score": "score"}


@pytest.fixture(scope="module")
def tables():
    return {one.name: one.content for one in (*income.samples(), *production.samples())}


def opening_of(report):
    return " ".join(str(report).partition("\n\n")[0].split())


def test_the_opening_names_both_planted_changes_and_what_to_do_about_each(tables):
    report = weakspot.shift(tables["income.csv"], tables["income_production.csv"], **ROLES)
    opening = opening_of(report)
    assert opening.startswith("The error rate got worse by")
    for words in ("a harder mix of cases", "worse on similar cases", "“Bachelors”"):
        assert words in opening.partition("What to do:")[0]
    for words in ("the data pipeline", "update the test set"):
        assert words in opening.partition("What to do:")[2]


def test_a_better_target_is_called_better_and_blamed_on_nothing(tables):
    report = weakspot.shift(tables["income_production.csv"], tables["income.csv"], **ROLES, depth=1)
    assert opening_of(report).startswith("The error rate got better by")
    assert "The gap comes from" not in opening_of(report)
