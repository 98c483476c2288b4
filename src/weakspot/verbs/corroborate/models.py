"""Each model's scores, summed up across benchmarks."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from weakspot.records.base import Estimate
from weakspot.stats.meta_analysis import excess_spread, next_value_range
from weakspot.verbs.corroborate.result import ModelScores
from weakspot.verbs.corroborate.score_table import WHOLE, Cell, ScoreTable


def describe_model(score_table: ScoreTable, cells: Sequence[Cell], level: float) -> ModelScores:
    scores = tuple(cell.score for cell in cells)
    values = np.array([score.value for score in scores])
    variances = np.array([cell.variance for cell in cells if cell.variance])
    excess, ahead, reasons = None, None, []
    if len(cells) < 2:
        reasons.append("Measuring how much a score varies needs at least two benchmarks.")
    elif len(variances) < len(cells):
        sizes = "give the number of examples behind each score in the size_column option, or "
        reasons.append(
            "It is not known how much of the variation between benchmarks is chance. To find out, "
            f"{sizes * (score_table.unit != 'number')}pass a table with one row for each example."
        )
    else:
        value, low, high = excess_spread(values, variances, level)
        # Scores that agree by luck do not show that the benchmarks cannot differ.
        high = max(high, float(np.sqrt(variances.mean())))
        excess = Estimate(value=value, low=low, high=high)
    if len(cells) < 3:
        reasons.append("Predicting the score on a new benchmark needs at least three benchmarks.")
    elif values.min() == values.max() and excess is None:
        reasons.append(
            "The score on a new benchmark cannot be predicted, because all scores are equal and "
            "their precision is not known."
        )
    else:
        ahead = _next_benchmark(
            score_table, cells, float(variances.mean()) if excess else 0.0, level
        )
    return ModelScores(
        name=cells[0].model,
        scores=scores,
        mean=fmean(values),
        worst=scores[int(values.argmin() if score_table.higher_is_better else values.argmax())],
        spread=float(values.std(ddof=1)) if len(cells) > 1 else None,
        excess_spread=excess,
        next_benchmark=ahead,
        reason=" ".join(reasons) or None,
    )


def _next_benchmark(
    score_table: ScoreTable, cells: Sequence[Cell], noise: float, level: float
) -> Estimate:
    """Never narrower than the sampling variance `noise` allows. Rates go by their probits."""
    values = np.array([cell.score.value for cell in cells])
    mean = fmean(values)
    if score_table.unit == "number":
        low, high = next_value_range(values, noise, level)
    else:
        probits = score_table.probits([cell.score for cell in cells])
        density = np.exp(-(probits.mean() ** 2) / 2) / np.sqrt(2 * np.pi) * WHOLE[score_table.unit]
        ends = next_value_range(probits, noise / density**2, level)
        low, high = score_table.from_probits(np.array(ends)).tolist()
    return Estimate(value=mean, low=min(low, mean), high=max(high, mean))
