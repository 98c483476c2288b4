"""The income model in production, with a simulated fault: the samples for `monitor` and `shift`."""

from datetime import date

import numpy as np
import polars as pl

from weakspot.demo.sample import Sample, adult

_FIRST_DAY, _FAULT_BEGINS, _DAYS = date(2025, 1, 6), date(2025, 2, 17), 84
_SHARE_OF_SINGLES_KEPT = 0.3


def samples() -> list[Sample]:
    people, rng = adult().gather_every(3, offset=2), np.random.default_rng(0)
    days = pl.Series(rng.permutation(people.height) % _DAYS)
    dated = people.select(
        (pl.lit(_FIRST_DAY) + pl.duration(days=pl.lit(days))).alias("date"), pl.all()
    )
    is_kept = pl.Series(rng.random(people.height) < _SHARE_OF_SINGLES_KEPT)
    return [
        Sample(
            "income_log.csv",
            "The people of `income_fresh.csv` as 12 weeks of a production log. Each `date` is made "
            "up, and so is a fault: from 2025-02-17, the `score` of people with a bachelor's "
            "degree is far too low.",
            "adult",
            _with_fault(dated, pl.col("date") >= _FAULT_BEGINS).sort("date", maintain_order=True),
        ),
        Sample(
            "income_production.csv",
            "The people of `income_fresh.csv` with two made-up changes: most of those who never "
            "married were removed, and the `score` of people with a bachelor's degree is far too "
            "low.",
            "adult",
            _with_fault(people, pl.lit(value=True)).filter(
                (pl.col("marital_status") != "Never-married") | is_kept
            ),
        ),
    ]


def _with_fault(people: pl.DataFrame, is_active: pl.Expr) -> pl.DataFrame:
    """The odds are divided by 20, as if the model were no longer told of the degree."""
    score, is_hit = pl.col("score"), is_active & (pl.col("education") == "Bachelors")
    lowered = (score / (score + 20 * (1 - score))).round(4)
    return people.with_columns(score=pl.when(is_hit).then(lowered).otherwise(score))
