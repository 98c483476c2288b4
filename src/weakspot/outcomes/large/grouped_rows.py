"""Reduce all rows of a large table to a few, each with a repeat count, in the table's engine.

Rows are merged if they agree in the wanted keys and in their cluster, and nearly in their loss and
their weight. Counts and means stay exact, and so does all else for losses of 0 and 1.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import narwhals as nw
import numpy as np
import polars as pl

from weakspot.arrays import Floats, Integers, Mask
from weakspot.engines.table import ROWS, Grouping, Step
from weakspot.outcomes.large.scores import LargeScores
from weakspot.rules.tree import Node

LOSS_STEPS = 8
"""Merged losses differ by under a tenth of their distance from the median."""
_WEIGHT_STEPS = 4
_NEAR = 64
_BITS = 30


@dataclass(frozen=True)
class GroupedRows:
    frame: pl.DataFrame
    """The keys, and the least and the mean values, under the names that were asked for."""
    values: Floats
    """NaN where the value is null."""
    repeats: Integers
    weights: Floats | None
    """The mean sampling weight, from 0 to 1."""
    cluster: pl.Series | None

    def mask(self, at: int) -> Mask:
        """Of the rule that had that place in `membership`."""
        bits = self.frame[f"rules{at // _BITS}"].cast(pl.Int64).to_numpy()
        return np.asarray(bits >> at % _BITS & 1, np.bool_)


def membership(scores: LargeScores, rules: Sequence[Node]) -> Step:
    """Keys that say which of the rules a row meets."""
    bits = [
        nw.when(scores.large.condition(rule)).then(1 << at % _BITS).otherwise(0).cast(nw.Int32)
        for at, rule in enumerate(rules)
    ]
    starts = range(0, len(bits), _BITS)
    return {f"rules{at // _BITS}": nw.sum_horizontal(bits[at : at + _BITS]) for at in starts}


def strata(value: nw.Expr, sampled: Floats, steps: int, centre: float | None = None) -> nw.Expr:
    """A key for narrow ranges, which widen with the distance from the sample's median."""
    known = sampled[np.isfinite(sampled)]
    known = np.sort(known)[:: len(known) // 20_000 + 1]
    middle = centre if centre is not None else float(np.median(known)) if len(known) else 0.0
    distances = np.abs(known - middle)
    near = float(np.median(distances[distances > 0])) / _NEAR if distances.any() else 1e-9
    distance = ((value - middle).abs() / near + 1).clip(1.0, 1e300).log(2)
    side = nw.when(value < middle).then(-1.0).otherwise(1.0)
    key = nw.when(value == middle).then(0.0).otherwise(side * ((distance * steps).floor() + 1))
    return nw.when(~value.is_null()).then(key).cast(nw.Float64)


def loss_key(
    scores: LargeScores,
    value: nw.Expr,
    sampled: Floats,
    centre: float | None = None,
    *,
    only_sign: bool = False,
) -> nw.Expr:
    """A cluster's mean is all that its test needs, so there `only_sign` need keep rows apart."""
    metric = scores.models[0].sampled.metric
    if metric.range == (0, 1) and (metric.is_rate or metric.form == "f1"):
        return value
    if only_sign:
        sign = nw.when(value > 0).then(1.0).otherwise(nw.when(value < 0).then(-1.0).otherwise(0.0))
        return sign.cast(nw.Float64)
    return strata(value, sampled, LOSS_STEPS, centre)


def grouped_rows(
    scores: LargeScores,
    value: nw.Expr,
    keys: Step,
    *,
    least: Step | None = None,
    means: Step | None = None,
    where: nw.Expr | None = None,
    clusters: int = 0,
    never_null: bool = False,
    has_extremes: bool = False,
    parts_extremes: bool = False,
    by_weight: bool = True,
) -> Callable[[], GroupedRows]:
    """`keys` must hold any that keep unlike values apart. `clusters` is the most to tell apart.

    With `has_extremes` the frame has the columns `least` and `most`, and with `parts_extremes`
    those values become rows of their own. Calling the result runs the query, together with all
    others that are waiting.
    """
    weight = scores.weight if scores.is_weighted else None
    cluster = scores.clusters(clusters) if clusters else None
    summed = {"value": value, **(means or {})}
    sums = {f"sum of {name}": one.cast(nw.Float64) for name, one in summed.items()}
    keys = {**keys} if never_null else {**keys, "has value": ~value.is_null()}
    if weight is not None:
        sums = {name: one * weight for name, one in sums.items()} | {"weight": weight}
    if weight is not None and by_weight:  # Means need no such key, but their intervals do.
        size = weight.clip(1e-300, 1e300).log(2) * (1 if cluster else _WEIGHT_STEPS)
        keys["weights"] = size.floor().cast(nw.Float64)
    name = f"cluster {cluster.is_merged}" if cluster else ""
    keys |= {name: cluster.key} if cluster else {}
    lows, highs = ({"least": value}, {"most": value}) if has_extremes else ({}, {})
    answer = scores.large.ask(Grouping(keys, sums, {**lows, **(least or {})}, highs, where))

    @cache
    def rows() -> GroupedRows:
        frame = answer().sort(*keys)
        total = pl.col(ROWS if weight is None else "weight")
        frame = frame.with_columns(
            **{name: (pl.col(f"sum of {name}") / total).fill_nan(None) for name in summed}
        )
        if not never_null:
            frame = frame.with_columns(value=pl.when("has value").then("value"))
        if has_extremes:
            frame = frame.with_columns(pl.col("value").clip("least", "most"))
            frame = _with_extremes_apart(frame) if parts_extremes and weight is None else frame
        weights = None
        if weight is not None:
            weights = (frame["weight"] / frame[ROWS]).clip(0, 1).to_numpy()
        return GroupedRows(
            frame,
            frame["value"].to_numpy(writable=True),
            frame[ROWS].cast(pl.Int64).to_numpy(),
            weights,
            cluster.read(frame[name]) if cluster else None,
        )

    return rows


def _with_extremes_apart(frame: pl.DataFrame) -> pl.DataFrame:
    """The least and the greatest value of a group become rows of their own, for the bounds."""
    rows, least, most = pl.col(ROWS), pl.col("least"), pl.col("most")
    varies = (least < most).fill_null(False)
    middle = ((pl.col("sum of value") - least - most) / (rows - 2)).clip(least, most)
    parts = (
        frame.filter(varies).with_columns(**{ROWS: count}, value=value)
        for count, value in ((1, least), (rows - 2, middle), (1, most))
    )
    return pl.concat([frame.filter(~varies), *parts], how="vertical_relaxed").filter(rows > 0)
