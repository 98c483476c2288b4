"""How two benchmarks relate, over the models that are on both."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from weakspot.arrays import Floats
from weakspot.outcomes.set_metrics import pearson
from weakspot.records.base import Estimate
from weakspot.stats.meta_analysis import LineFit
from weakspot.stats.set_bounds import correlation_bound
from weakspot.verbs.corroborate.result import Agreement, Fit, Line, Score
from weakspot.verbs.corroborate.score_table import ScoreTable

Scores: TypeAlias = Mapping[str, Score]
"""One benchmark's, by model."""

_BAND_POINTS = 9


def fit_on(
    score_table: ScoreTable, reference: Scores, scores: Scores, level: float, seed: int
) -> tuple[Fit, dict[str, Score]] | None:
    """The fit, and the scores with their distances from it. None if no line can be fitted."""
    models, x, y = _shared(reference, scores)
    if len(models) < 3 or x.min() == x.max():
        return None
    line = LineFit.of(x, y, seed)
    distances, probit = {"residual": y - line.height(x)}, None
    if score_table.unit != "number":
        px, py = (
            score_table.probits([side[model] for model in models]) for side in (reference, scores)
        )
        if px.min() < px.max():
            curve = LineFit.of(px, py, seed)
            probit = Line(**_fields(curve, px, level))
            distances["probit_residual"] = y - score_table.from_probits(curve.height(px))
    gap = float((x - y if score_table.higher_is_better else y - x).mean())
    placed = {
        model: scores[model].model_copy(update={k: float(v[at]) for k, v in distances.items()})
        for at, model in enumerate(models)
    }
    return Fit(**_fields(line, x, level), n=len(models), gap=gap, probit=probit), placed


def agreement(names: tuple[str, str], first: Scores, second: Scores, level: float) -> Agreement:
    models, x, y = _shared(first, second)
    count, spearman, reason = len(models), None, None
    if count < 3:
        reason = "Fewer than three models have a score on both benchmarks."
    elif x.min() == x.max() or y.min() == y.max():
        reason = "Every model has the same score on one of the two benchmarks."
    else:
        x, y = (pl.Series(values).rank().to_numpy() for values in (x, y))
        value, left_out = pearson(x, y, np.arange(count))
        low, high = (correlation_bound(value, left_out, count, level, up) for up in (False, True))
        spearman = Estimate(value=value, low=min(low, value), high=max(high, value))
    return Agreement(first=names[0], second=names[1], n=count, spearman=spearman, reason=reason)


def _shared(first: Scores, second: Scores) -> tuple[list[str], Floats, Floats]:
    models = [model for model in first if model in second]
    x, y = (np.array([side[model].value for model in models]) for side in (first, second))
    return models, x, y


def _fields(line: LineFit, x: Floats, level: float) -> dict[str, Any]:
    slope, intercept = (
        Estimate(value=value, low=low, high=high)
        for value, low, high in (line.slope(level), line.at(0.0, level))
    )
    places = np.linspace(x.min(), x.max(), _BAND_POINTS).tolist()
    band = tuple((place, *line.at(place, level)[1:]) for place in places)
    return {"slope": slope, "intercept": intercept, "r_squared": line.r_squared, "band": band}
