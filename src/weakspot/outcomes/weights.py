"""Check sampling weights, and say how much evidence they leave."""

import numpy as np
import polars as pl

from weakspot.arrays import Floats, Integers
from weakspot.errors import DataError
from weakspot.outcomes.outcomes import numbers_in
from weakspot.wording import counted, listed

_FEW_ROWS = 30
_FEW_SHARE = 0.02


def checked_weights(column: pl.Series, table: str, repeats: Integers | None = None) -> pl.Series:
    """Scaled so that the largest is 1. `repeats` say how many rows each stands for."""
    numbers = None if column.dtype.is_temporal() else numbers_in(column)
    if numbers is None or numbers.count() < column.count():
        odd = column if numbers is None else column.filter(numbers.is_null())
        raise DataError(
            f"The weights must be numbers, but {column.name!r} has "
            f"{listed(odd.drop_nulls().head(3).to_list())}. Correct those values, or name another "
            "column with the weight option."
        )
    values = numbers.fill_null(np.nan).to_numpy()
    faults = {"missing": np.isnan(values), "negative": values < 0, "infinite": np.isinf(values)}
    for fault, rows in faults.items():
        if rows.any():
            count = int(rows.sum() if repeats is None else repeats[rows].sum())
            first = f", first in row {int(rows.argmax()) + 1:,}" * (repeats is None)
            raise DataError(
                f"The weight {column.name!r} is {fault} in {counted(count, 'row')} of {table}"
                f"{first}. Give each row a finite weight above 0, or 0 to leave it out."
            )
    if len(values) and not values.any():
        raise DataError(
            f"The weight {column.name!r} is 0 in every row of {table}, so no rows are left. Check "
            "that the weight option names the right column."
        )
    return pl.Series(column.name, values / values.max(initial=0.0))


def unequal(weights: Floats) -> Floats | None:
    """None if they are all alike, so that the exact tests for unweighted rows apply."""
    return weights if len(weights) and weights.min() < weights.max() else None


def effective_size(weights: Floats, repeats: Integers | int = 1) -> float:
    """Kish's: how many rows of equal weight would give a mean that is as precise."""
    masses = weights * repeats  # Sorted, their sums do not depend on the order of the rows.
    total, squares = (np.sort(one).sum() for one in (masses, masses * weights))
    return float(total**2 / squares) if total else 0.0


def weight_notes(column: pl.Series, table: str, repeats: Integers | None = None) -> list[str]:
    weights, notes = column.to_numpy(), []
    counts = np.ones(len(weights), np.int64) if repeats is None else repeats
    if zeros := int(counts[weights == 0].sum()):
        notes.append(f"Left out {counted(zeros, 'row')} of {table} with a weight of 0.")
    order = np.argsort(-weights)[: np.count_nonzero(weights)]
    weights, counts = weights[order], counts[order]
    if unequal(weights) is None:
        return [*notes, f"The weights in {column.name!r} are all equal, so they change nothing."]
    total, masses = int(counts.sum()), weights * counts
    rows, size = counted(total, "row"), round(effective_size(weights, counts))
    notes.append(
        f"Figures are weighted by {column.name!r}, but row counts are not. The {rows} of {table} "
        f"carry about as much information as {size:,} equally weighted rows (the effective sample "
        "size)."
    )
    shares = masses.cumsum() / masses.sum()
    last = int(shares.searchsorted(0.5, "right"))
    heavy = int(counts[: last + 1].sum())
    if heavy <= max(min(_FEW_ROWS, total / 10), _FEW_SHARE * total):
        notes.append(
            f"Warning: just {heavy:,} of the {rows} of {table} carry {shares[last]:.0%} of the "
            f"weight, so the figures depend on few rows (an effective sample size of {size:,}). "
            f"Check the largest values of {column.name!r}, and see whether capping them changes "
            "the answer."
        )
    return notes
