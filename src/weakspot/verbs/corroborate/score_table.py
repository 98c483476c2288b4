"""A score for each model on each benchmark, from a table of scores or from per-row results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from weakspot.arrays import Floats, Positions
from weakspot.errors import DataError, OptionError
from weakspot.io.table import Table
from weakspot.outcomes.evaluation import MetricEvaluator
from weakspot.outcomes.grouping import partition
from weakspot.outcomes.outcomes import as_numbers
from weakspot.progress import stage
from weakspot.report.numbers import metric_words
from weakspot.stats.mean import rate_interval
from weakspot.verbs.corroborate.options import Unit
from weakspot.verbs.corroborate.result import Score
from weakspot.wording import counted, how_to_reverse, listed, name_words, plain_number

WHOLE = {"fraction": 1.0, "percent": 100.0}
LOWER_IS_BETTER = "brier cer err error errors loss mae mape mse nll perplexity ppl rmse wer"
NOT_RATES = "bleu elo loss mae mape mse nll perplexity ppl rmse"
_ROWS_IF_UNKNOWN = 1000


@dataclass(frozen=True)
class Cell:
    model: str
    score: Score
    variance: float | None
    """Of the sampling error."""


@dataclass(frozen=True, kw_only=True)
class ScoreTable:
    cells: Sequence[Cell]
    metric: str
    unit: Unit
    higher_is_better: bool

    def probits(self, scores: Sequence[Score]) -> Floats:
        """A rate of none or all is moved in by half a row."""
        shares = np.array([score.value for score in scores]) / WHOLE[self.unit]
        half_row = 0.5 / np.array([score.n or _ROWS_IF_UNKNOWN for score in scores])
        shares = np.where(shares == 0, half_row, np.where(shares == 1, 1 - half_row, shares))
        return np.asarray(ndtri(shares))

    def from_probits(self, probits: Floats) -> Floats:
        return np.asarray(ndtr(probits) * WHOLE[self.unit])


@dataclass(frozen=True)
class Layout:
    """The columns that name a row's model and benchmark."""

    table: Table
    model_columns: Sequence[str]
    benchmark_column: str

    def cells(self, rows: Positions, notes: list[str]) -> Iterator[tuple[str, str, Positions]]:
        columns, unnamed = [*self.model_columns, self.benchmark_column], 0
        owners: dict[str, list[object]] = {}
        for part in partition(self.table, columns, rows, most=len(rows)):
            *model, benchmark = part.key.values()
            if benchmark is None or (model and all(value is None for value in model)):
                unnamed += len(part.rows)
                continue
            name = " / ".join(str(value) for value in model if value is not None) or "the model"
            if owners.setdefault(name, [*model]) != model:
                raise DataError(f"Two different models would both be called {name!r}. Rename one.")
            yield name, str(benchmark), part.rows
        if unnamed:
            notes.append(f"Left out {counted(unnamed, 'row')} without a model or a benchmark.")


def score_table_of_scores(
    layout: Layout,
    value_column: str,
    size_column: str | None,
    unit: Unit | None,
    higher_is_better: bool | None,
    level: float,
    notes: list[str],
) -> ScoreTable:
    values = as_numbers(layout.table.column(value_column, "value_column"), "value_column")
    known = np.isfinite(values)
    if not known.all():
        notes.append(
            f"Left out {counted(int((~known).sum()), 'row')} with a missing or infinite score."
        )
    unit = _checked_unit(values[known], unit, value_column, notes)
    if higher_is_better is None:
        higher_is_better = set(name_words(value_column)).isdisjoint(LOWER_IS_BETTER.split())
        better = "higher" if higher_is_better else "lower"
        notes.append(
            f"Assumed that a {better} {value_column!r} is better. "
            + how_to_reverse(higher_is_better)
        )
    sizes = _sizes(layout.table, size_column, unit)
    cells = []
    for model, benchmark, rows in layout.cells(np.flatnonzero(known), notes):
        if len(rows) > 1:
            raise DataError(
                f"{model!r} has {counted(len(rows), 'score')} on {benchmark!r}, but only one is "
                "allowed. If they belong to different models, add the column that tells them apart "
                "to the model_column option. If each row is one example, name "
                f"{value_column!r} only in the quality or loss option."
            )
        value, size = float(values[rows[0]]), sizes[rows[0]]
        if np.isnan(size):
            cells.append(Cell(model, Score(benchmark=benchmark, value=value), None))
        else:
            cells.append(_rate_cell(model, benchmark, value, int(size), WHOLE[unit], level))
    return ScoreTable(
        cells=cells, metric=value_column, unit=unit, higher_is_better=higher_is_better
    )


def score_table_of_rows(
    layout: Layout, evaluator: MetricEvaluator, level: float, notes: list[str]
) -> ScoreTable:
    cells, undefined = [], []
    is_binomial = evaluator.guarantee == "exact" and evaluator.losses is not None
    parts = list(layout.cells(np.arange(layout.table.frame.height), notes))
    with stage("Scoring", len(parts)) as progress:
        for model, benchmark, rows in parts:
            found = evaluator.on(rows)
            if (estimate := found.estimate(level)) is None:
                undefined.append(f"{model} on {benchmark}: {found.reason}")
            else:
                variance = ((found.high(0.025) - found.low(0.025)) / 2 / 1.96) ** 2
                if is_binomial:
                    variance = _binomial_variance(estimate.value, found.n)
                score = Score(benchmark=benchmark, n=found.n, **vars(estimate))
                cells.append(Cell(model, score, variance))
            progress.advance()
    if undefined:
        notes.append(
            f"Left out the scores for which the {metric_words(evaluator.name)} is undefined: "
            f"{listed(undefined, 5)}."
        )
    return ScoreTable(
        cells=cells,
        metric=evaluator.name,
        unit="fraction" if evaluator.metric.is_share else "number",
        higher_is_better=evaluator.measure.higher_is_better,
    )


def _checked_unit(values: Floats, unit: Unit | None, column: str, notes: list[str]) -> Unit:
    least, most = float(values.min(initial=0)), float(values.max(initial=0))
    if unit is None:
        is_rate = (
            least >= 0 and most <= 100 and set(name_words(column)).isdisjoint(NOT_RATES.split())
        )
        unit = "number" if not is_rate else "fraction" if most <= 1 else "percent"
        words = {
            "number": "plain numbers",
            "fraction": "rates from 0 to 1",
            "percent": "percentages",
        }
        notes.append(f"weakspot read {column!r} as {words[unit]}. The unit option changes that.")
    elif unit not in ("fraction", "percent", "number"):
        raise OptionError(f"The unit option is {unit!r}. Choose fraction, percent or number.")
    elif unit != "number" and not 0 <= least <= most <= WHOLE[unit]:
        raise DataError(
            f"The unit option is {unit}, which allows 0 to {WHOLE[unit]:g}, but {column!r} runs "
            f"from {plain_number(values.min())} to {plain_number(values.max())}. Correct the "
            "scores, or choose another unit."
        )
    return unit


def _sizes(table: Table, column: str | None, unit: Unit) -> Floats:
    if column is None:
        return np.full(table.frame.height, np.nan)
    if unit == "number":
        raise OptionError(
            "The size_column option works only for rates, such as accuracy, and these scores are "
            "plain numbers. Leave it out, or pass a table with one row for each example."
        )
    sizes = as_numbers(table.column(column, "size_column"), "size_column")
    given = sizes[~np.isnan(sizes)]
    if len(odd := given[(given < 1) | (given > 1e15) | (given != np.round(given))]):
        raise DataError(
            f"The size_column option names {column!r}, which holds {plain_number(odd.min())}. That "
            "column must hold the number of examples behind each score, a whole number of at "
            "least 1."
        )
    return sizes


def _rate_cell(
    model: str, benchmark: str, value: float, size: int, whole: float, level: float
) -> Cell:
    """A rounded score makes its counts fractional."""
    share = value / whole
    low, high = rate_interval(share * size, (1 - share) * size, level)
    score = Score(benchmark=benchmark, value=value, n=size, low=low * whole, high=high * whole)
    return Cell(model, score, _binomial_variance(share, size) * whole**2)


def _binomial_variance(share: float, size: int) -> float:
    """With a hit and a miss added, so that a perfect score is not taken to be certain."""
    padded = (share * size + 1) / (size + 2)
    return padded * (1 - padded) / size
