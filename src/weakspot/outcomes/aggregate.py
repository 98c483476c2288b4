"""All rows of a large table as a few with repeat counts, on which metrics are measured as usual."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import narwhals as nw
import numpy as np
import polars as pl

from weakspot.arrays import Floats, Integers
from weakspot.engines.table import ROWS
from weakspot.io.table import Table
from weakspot.outcomes.evaluation import MetricEvaluator, evaluator_of
from weakspot.outcomes.large.grouped_rows import GroupedRows, grouped_rows, loss_key
from weakspot.outcomes.large.outcome_bins import OutcomeBins
from weakspot.outcomes.large.scores import LargeScores, ModelScores
from weakspot.outcomes.losses import Losses
from weakspot.outcomes.output_summary import OutputSummary
from weakspot.outcomes.unanswered import Unanswered, answered_wrongly
from weakspot.rules.evaluate import fit_rule
from weakspot.rules.tree import Node, Term, leaves
from weakspot.wording import WARNING

SCORE_STEPS = 256
_MOST_CLUSTERS = 20_000
_MOST_CLUSTERS_WITH_OUTCOMES = 256
_OF_LOSSES_ALONE = ("mean", "f1", "root")
_TOLERATED_IN_AUC = 0.001


@dataclass(frozen=True)
class Aggregated:
    table: Table
    """The wanted columns, and for those of the rules, values that meet the same conditions."""
    all_losses: Sequence[Losses]
    """The model's, and any baseline's. Their summaries are exact."""
    repeats: Integers
    cluster: pl.Series | None
    notes: Sequence[str]

    @property
    def rows(self) -> int:
        return int(self.repeats.sum())

    def evaluator(self, side: int = 0) -> MetricEvaluator:
        evaluator = evaluator_of(self.all_losses[side], self.repeats)
        return replace(evaluator.in_clusters(self.cluster), notes=(*evaluator.notes, *self.notes))


def aggregate(
    scores: LargeScores,
    columns: Sequence[str] = (),
    rules: Sequence[Node] = (),
    *,
    where: Node | None = None,
    steps: int | None = None,
    is_bare: bool = False,
) -> Callable[[], Aggregated]:
    """Calling the result runs the query, together with all others that are waiting.

    With `steps`, or for a metric that is no mean, the rows have outcomes too, in so many ranges.
    `is_bare` does without clusters and summaries, for figures that get no interval.
    """
    large, [model, *others] = scores.large, scores.models
    schema = large.sample.frame.schema
    kept = None if where is None else large.condition(fit_rule(where, schema)).fill_null(False)
    keys, least = _keys_for(scores, columns, [fit_rule(rule, schema) for rule in rules])
    if steps is None and model.sampled.metric.form not in _OF_LOSSES_ALONE:
        steps = SCORE_STEPS
    is_clustered = not is_bare and scores.dataset.cluster is not None
    bins: list[OutcomeBins] = []
    if steps and model.row is not None:
        steps = max(steps // (8 if others or is_clustered else 1), 4)
        bins = [OutcomeBins(one, side, steps) for side, one in enumerate(scores.models)]
    means = {name: one for each in bins for name, one in each.means.items()}
    keys |= {name: one for each in bins for name, one in each.keys.items()}
    # Unanswered rows come with the loss that they have if they count as wrong.
    is_open = not others and scores.dataset.roles.unanswered is None
    value = model.if_wrong if is_open else model.loss
    keys |= {"is unanswered": model.labelled & ~model.answered} if is_open else {}
    if not bins:
        keys |= dict(_loss_keys(scores, value, is_clustered))
    for other in others:
        keys["has baseline"], means["baseline"] = ~other.loss.is_null(), other.loss
    most = (_MOST_CLUSTERS_WITH_OUTCOMES if bins else _MOST_CLUSTERS) * is_clustered
    rows = grouped_rows(
        scores,
        value,
        keys,
        least=least,
        means=means,
        where=kept,
        clusters=most,
        has_extremes=True,
        parts_extremes=not means,
    )
    summaries = None if is_bare else scores.summaries(kept)

    @cache
    def answer() -> Aggregated:
        found = rows()
        outputs = summaries()[1] if summaries else [one.sampled.summary for one in scores.models]
        values = [found.values]
        if others:
            is_known = found.frame["has baseline"].to_numpy()
            values.append(np.where(is_known, found.frame["baseline"].to_numpy(), np.nan))
        sides = zip(scores.models, values, outputs, [*bins, None, None], strict=False)
        all_losses = [_losses(scores, found, *side) for side in sides]
        notes = [*scores.cluster_notes(found, most), *large.notes, *_on_ranges(bins)]
        return Aggregated(
            _table(found.frame, scores), all_losses, found.repeats, found.cluster, notes
        )

    return answer


def _keys_for(
    scores: LargeScores, columns: Sequence[str], rules: Sequence[Node]
) -> tuple[dict[str, nw.Expr], dict[str, nw.Expr]]:
    """Rows that agree in each condition are merged, and any of their values stands for all."""
    large, schema = scores.large, scores.large.sample.frame.schema
    keys = {f"column:{name}": large.column(name) for name in columns}
    least: dict[str, nw.Expr] = {}
    for at, leaf in enumerate(dict.fromkeys(leaf for rule in rules for leaf in leaves(rule))):
        keys[f"condition {at}"] = large.condition(leaf)
        for name in (name for name in leaf.term.columns if name not in columns):
            if schema[name] == pl.Boolean:
                keys[f"column:{name}"] = large.column(name)
            elif schema[name].is_nested():  # Only whether it is missing can be asked.
                least[f"missing:{name}"] = nw.when(~large.column(name).is_null()).then(1)
            else:
                least[f"least:{name}"] = large.column(name)
            if len(leaf.term.columns) > 1:
                keys[f"length of {name}"] = large.condition(Term(name).through("length"))
    return keys, least


def _loss_keys(
    scores: LargeScores, own: nw.Expr, is_clustered: bool
) -> Iterator[tuple[str, nw.Expr]]:
    model, *others = scores.models
    values: dict[str, tuple[nw.Expr, Floats, float | None]]
    values = {"loss": (own, model.sampled.values, None)}
    for other in others:
        values["difference"] = (
            model.loss - other.loss,
            model.sampled.values - other.sampled.values,
            0.0,
        )
        yield "baseline is 0", other.loss == 0
        yield "baseline is 1", other.loss == 1
    for name, (value, sampled, centre) in values.items():
        yield name, loss_key(scores, value, sampled, centre, only_sign=is_clustered)


def _losses(
    scores: LargeScores,
    rows: GroupedRows,
    model: ModelScores,
    values: Floats,
    summary: OutputSummary,
    bins: OutcomeBins | None,
) -> Losses:
    outcomes, unanswered = bins.outcomes(rows.frame) if bins else None, None
    silent = np.zeros(len(values), np.bool_)
    if is_open := "is unanswered" in rows.frame:
        silent = rows.frame["is unanswered"].to_numpy()
    elif outcomes is not None and scores.dataset.roles.unanswered == "wrong":
        silent = outcomes.labelled & ~outcomes.known
    if silent.any():
        filled = outcomes and answered_wrongly(outcomes, silent, model.definition.ends)
        unanswered = Unanswered(silent, is_open, np.zeros_like(silent), values, filled)
        values = np.where(silent, np.nan, values) if is_open else values
    weights = None if rows.weights is None else np.where(rows.weights > 0, rows.weights, 1.0)
    own = replace(model.sampled, values=values, outcomes=outcomes, unanswered=unanswered)
    return replace(own, sampling=weights).of_whole(summary)


def _table(frame: pl.DataFrame, scores: LargeScores) -> Table:
    sample, columns = scores.large.sample, {}
    for column in frame:
        kind, is_named, name = column.name.partition(":")
        if is_named:
            dtype = sample.frame.schema[name]
            is_kept = kind == "missing" or dtype.is_integer()
            columns[name] = column if is_kept else column.cast(dtype)
    return replace(sample, frame=pl.DataFrame(columns) if columns else frame.select(ROWS))


def _on_ranges(bins: Sequence[OutcomeBins]) -> list[str]:
    if (error := max((one.change_in_auc() for one in bins), default=0.0)) <= _TOLERATED_IN_AUC:
        return []
    return [
        f"{WARNING}scores were grouped into ranges so that this large table could be counted, "
        f"which changes the AUC by about {error:.3f}. For an exact AUC, set the search_rows "
        "option to the number of rows."
    ]
