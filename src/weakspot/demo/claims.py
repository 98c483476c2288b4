"""Samples for `groups`, `compare` and `check`."""

import numpy as np
import polars as pl

from weakspot.demo.sample import Sample, adult

_INCOME_CLAIMS = """\
# What the income model must do before it is released. Rates are fractions.
label = "income"
score = "score"
positive = ">50K"

[[claim]]
name = "Accurate overall"
metric = "accuracy"
at_least = 0.84

[[claim]]
name = "Ranks people well"
metric = "auc"
at_least = 0.90

[[claim]]
name = "Few false positives among part-time workers"
where = "hours_per_week < 35"
metric = "false_positive_rate"
at_most = 0.025
"""
_HOSPITALS = {"north": 1200, "east": 900, "south": 600, "west": 300}


def samples() -> list[Sample]:
    return [
        Sample(
            "income_claims.toml",
            "Three claims about the income model, written as an example for `check`.",
            "adult",
            _INCOME_CLAIMS,
        ),
        Sample(
            "income_two_models.csv",
            "The people of `income.csv` with two simulated models, `old_score` and `new_score`. "
            "Both are the real model's score with noise added. The new one has less noise, but "
            "scores the self-employed too high.",
            "adult",
            _two_models(),
        ),
        Sample(
            "hospitals.csv",
            "3,000 patients of four hospitals, with whether they were `sick`, a model's `risk` and "
            "a `doctor`'s diagnosis. One hospital measures the `marker` too high, and the doctors "
            "do better than the model with the oldest patients.",
            "simulated",
            _hospitals(),
        ),
    ]


def _chance(log_odds: np.ndarray) -> np.ndarray:
    return np.asarray((1 / (1 + np.exp(-log_odds))).clip(0.001, 0.999).round(3))


def _two_models() -> pl.DataFrame:
    people = adult().filter(pl.int_range(pl.len()) % 3 != 2)
    score = people["score"].to_numpy().astype(np.float64).clip(0.001, 0.999)
    log_odds, random = np.log(score / (1 - score)), np.random.default_rng(0)
    is_self_employed = people["workclass"].cast(pl.String).str.starts_with("Self").fill_null(False)
    return people.drop("score").with_columns(
        old_score=_chance(log_odds + random.normal(0, 1.8, len(people))),
        new_score=_chance(
            log_odds + random.normal(0, 0.3, len(people)) + 2.5 * is_self_employed.to_numpy()
        ),
    )


def _hospitals() -> pl.DataFrame:
    random, rows = np.random.default_rng(0), sum(_HOSPITALS.values())
    hospital = np.repeat(list(_HOSPITALS), list(_HOSPITALS.values()))
    age, marker = random.integers(20, 90, rows), random.normal(5, 1, rows)
    is_oldest = age >= 75
    # In the oldest patients the illness mostly shows in signs that only a doctor sees.
    signs = np.where(is_oldest, random.normal(0, 1, rows), marker - 5)
    sick = random.random(rows) < _chance(4 * signs + 0.03 * (age - 55) - 2)
    measured = marker + 1.0 * (hospital == "south")
    return pl.DataFrame(
        {
            "hospital": hospital,
            "age": age,
            "marker": measured.round(2),
            "sick": sick.astype(int),
            "risk": _chance(3 * (measured - 5) + 0.03 * (age - 55) - 1.5),
            "doctor": (sick ^ (random.random(rows) < 0.2)).astype(int),
        }
    )
