"""Simulated tables that need care: unequal weights, dependent rows and an untidy export."""

import numpy as np
import polars as pl

from weakspot.demo.sample import Sample

_KEPT_ONE_IN = 20


def samples() -> list[Sample]:
    return [
        Sample(
            "weighted_payments.csv",
            f"Payments checked by a fraud model: every fraud, but only 1 in {_KEPT_ONE_IN} of the "
            "honest payments, with weights that make up for it.",
            "simulated",
            _payments(),
        ),
        Sample(
            "bursty_deliveries.csv",
            "Two years of predictions of late deliveries, with good and bad weeks at random.",
            "simulated",
            _deliveries(),
        ),
        Sample(
            "untidy_export.csv",
            "Predicted parcel returns as a spreadsheet might export them, with a title, "
            "semicolons, decimal commas, units and a column that leaks the label.",
            "simulated",
            _untidy_export(),
        ),
    ]


def _payments(rows: int = 200_000) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    fraud, abroad = rng.random(rows) < 0.02, rng.random(rows) < 0.2
    chance = np.where(fraud, np.where(abroad, 0.95, 0.7), np.where(abroad, 0.08, 0.01))
    payments = pl.DataFrame(
        {
            "abroad": abroad,
            "fraud": fraud,
            "flagged": rng.random(rows) < chance,
            "weight": np.where(fraud, 1, _KEPT_ONE_IN),
        }
    )
    return payments.filter(fraud | (rng.random(rows) < 1 / _KEPT_ONE_IN))


def _deliveries(rows: int = 5000, weeks: int = 104) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    days = rng.integers(7 * weeks, size=rows)
    error_rates = rng.beta(1, 9, size=weeks)[days // 7]
    wrong, late = rng.random(rows) < error_rates, rng.random(rows) < 0.4
    columns = {"ordered_at": np.datetime64("2024-01-01") + days, "late": late}
    return pl.DataFrame({**columns, "prediction": late ^ wrong})


def _untidy_export(rows: int = 600) -> str:
    rng = np.random.default_rng(0)
    lines = ["Returns forecast (simulated)", "", "price;mass;region;actual;predicted;actual_refund"]
    for _ in range(rows):
        price, mass = f"{rng.uniform(5, 200):.2f}".replace(".", ","), int(rng.integers(1, 30))
        region = rng.choice(["north", "south", "west", "?"], p=[0.35, 0.3, 0.3, 0.05])
        is_returned = rng.random() < 0.4
        is_wrong = rng.random() < (0.45 if mass > 20 else 0.08)
        actual, predicted = (
            "yes" if one else "no" for one in (is_returned, is_returned ^ is_wrong)
        )
        refund = "paid" if is_returned else "not due"
        lines.append(f"{price};{mass} kg;{region};{actual};{predicted};{refund}")
    return "\n".join(lines) + "\n"
