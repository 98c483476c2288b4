"""The result of `corroborate`. Scores are in the table's unit, except in a probit line."""

from typing import Literal

import polars as pl

from weakspot.records.base import Estimate, Record
from weakspot.report.result import Result
from weakspot.verbs.corroborate.options import Unit


class Score(Record):
    """One model's score on one benchmark."""

    benchmark: str
    value: float
    n: int | None = None
    """The number of examples behind the score, if it is known."""
    low: float | None = None
    """The lower end of the score's interval, if it is known."""
    high: float | None = None
    """The upper end of the score's interval, if it is known."""
    residual: float | None = None
    """The score minus what the straight trend line predicts from the reference benchmark."""
    probit_residual: float | None = None
    """The score minus what the probit line predicts, in the table's unit."""


class ModelScores(Record):
    """One model's scores on all of its benchmarks."""

    name: str
    scores: tuple[Score, ...]
    mean: float
    """The average of its scores, with each benchmark counted equally."""
    worst: Score
    """Its worst score."""
    spread: float | None
    """The sample standard deviation of its scores."""
    excess_spread: Estimate | None
    """The standard deviation that remains once the chance variation of each score is removed."""
    next_benchmark: Estimate | None
    """The average, with the range in which its score on a new, similar benchmark should fall."""
    reason: str | None = None
    """Why `spread`, `excess_spread` or `next_benchmark` is None."""


class Line(Record):
    """A trend line that predicts a benchmark's scores from those on the reference benchmark."""

    slope: Estimate
    """How much the score rises when the score on the reference benchmark rises by 1."""
    intercept: Estimate
    """The score that the line predicts for a score of 0 on the reference benchmark."""
    r_squared: float | None
    """The share of the variance between models that it explains. None if all scores are equal."""
    band: tuple[tuple[float, float, float], ...]
    """The line's interval at a few reference scores, each as (reference score, low, high)."""


class Fit(Line):
    """How one benchmark compares with the reference, for the models that were scored on both."""

    n: int
    """The number of those models."""
    gap: float
    """The average change from the reference. It is positive if scores are worse here."""
    probit: Line | None
    """The line on the probit scale, which stretches rates near 0% and 100%. Only for rates."""


class Agreement(Record):
    """How far two benchmarks agree on the order of the models."""

    first: str
    second: str
    n: int
    """The number of models that were scored on both."""
    spearman: Estimate | None
    """Spearman's rank correlation: 1 means the same order, and 0 means unrelated orders."""
    reason: str | None = None
    """Why `spearman` is None."""


class CorroborateResult(Result):
    """How well the scores on one benchmark hold on the others."""

    kind: Literal["corroborate"] = "corroborate"
    metric: str
    unit: Unit
    higher_is_better: bool
    benchmarks: tuple[str, ...]
    """The names of the benchmarks, with the reference first."""
    reference_benchmark: str
    """The benchmark that the others are compared with."""
    models: tuple[ModelScores, ...]
    """The models with the most benchmarks come first, and among those the best average."""
    fits: dict[str, Fit]
    """Each other benchmark's comparison with the reference. If one is missing, a note says why."""
    agreements: tuple[Agreement, ...]
    """The agreement on the order of the models, for each pair of benchmarks."""
    alpha: float

    def to_frame(self) -> pl.DataFrame:
        """The scores as a Polars table, with one row for each model and benchmark.

        Example:
            >>> import weakspot
            >>> table = {"benchmark": ["original", "new"], "accuracy": [0.9, 0.8]}
            >>> weakspot.corroborate(table).to_frame().select("benchmark", "value").rows()
            [('original', 0.9), ('new', 0.8)]
        """
        numbers = dict.fromkeys(("low", "high", "residual", "probit_residual"), pl.Float64)
        schema = {"model": pl.String, "benchmark": pl.String, "value": pl.Float64, "n": pl.Int64}
        rows = [{"model": one.name, **vars(score)} for one in self.models for score in one.scores]
        return pl.DataFrame(rows, schema={**schema, **numbers})
