"""A real income model: the demo's audit of it, and its rows as samples."""

from importlib.resources import as_file, files

import polars as pl

from weakspot.demo.sample import Sample, adult
from weakspot.verbs.audit.api import AuditReport, audit

_CREDIT = (
    "The data is the test part of Adult (Becker and Kohavi, UCI Machine Learning Repository, "
    "CC BY 4.0). The scores come from a gradient-boosted model that was trained only on the "
    "full-time workers under 50 in the training part."
)
_NEXT = (
    'To repair these defects, save the rows with "weakspot demo --data sample", then run "weakspot '
    'repair sample/income.csv --label income --score score".'
)
_HYPOTHESES = [
    {
        "rule": "age >= 60",
        "why": "It never saw people of retirement age, who earn less than their jobs suggest.",
        "direction": "too_high",
    },
    {
        "rule": "hours_per_week < 35",
        "why": "It never saw part-time workers, and takes them for full-time ones.",
        "direction": "too_high",
    },
    {"rule": "sex = 'Female'", "why": "Few women in the training data have a high income."},
]
_CONTEXT = (
    "Estimates who earns over $50K, to pre-screen loan offers. It was trained on full-time workers "
    "under 50, and is now used for everyone, including the elderly and those who work few hours."
)


def demo() -> AuditReport:
    with as_file(files("weakspot.demo") / "adult.parquet") as path:
        report = audit(
            path,
            label="income",
            score="score",
            positive=">50K",
            context=_CONTEXT,
            hypotheses=_HYPOTHESES,
        )
    return report.model_copy(update={"notes": (*report.notes, _CREDIT, _NEXT)})


def samples() -> list[Sample]:
    is_fresh = pl.int_range(pl.len()) % 3 == 2
    return [
        Sample(
            "income.csv",
            "10,854 people with their true `income`, and the `score` of a real model: its "
            "probability that the income is over $50K.",
            "adult",
            adult().filter(~is_fresh),
        ),
        Sample(
            "income_fresh.csv",
            "5,427 other people scored by the same model, for testing a repair on new rows.",
            "adult",
            adult().filter(is_fresh),
        ),
    ]
