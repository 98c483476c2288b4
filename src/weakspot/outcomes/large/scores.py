"""The outcomes, losses, weights and clusters of all rows of a large table, as expressions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol

import narwhals as nw
import polars as pl

from weakspot.arrays import Integers
from weakspot.engines.table import ROWS, Grouping
from weakspot.errors import DataError
from weakspot.io.dates import as_dates
from weakspot.io.table import Table
from weakspot.outcomes.classes import UNKNOWN
from weakspot.outcomes.clusters import Clusters
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.definition import OutcomeDefinition, Side
from weakspot.outcomes.expressions import Row, number_in
from weakspot.outcomes.large.table import LargeTable
from weakspot.outcomes.losses import Losses, Scored
from weakspot.outcomes.output_summary import LossSum, OutputSummary
from weakspot.outcomes.periods import period_and_column, starts_of

_UNLABELLED, _UNANSWERED, _INFINITE, _ANSWERED, _UNKNOWN_CLASS = range(5)


@dataclass(frozen=True, eq=False)
class ModelScores:
    sampled: Losses
    """Of the sample. They tell the metric, the classes and the usual size of a loss."""
    definition: OutcomeDefinition
    loss: nw.Expr
    """Null where the row does not count."""
    if_wrong: nw.Expr
    labelled: nw.Expr
    answered: nw.Expr
    row: Row | None
    score: nw.Expr | None
    """A single score, which need be no probability."""
    state: nw.Expr


class HasClusters(Protocol):
    @property
    def cluster(self) -> pl.Series | None: ...

    @property
    def repeats(self) -> Integers: ...


class ClusterKey(NamedTuple):
    key: nw.Expr
    read: Callable[[pl.Series], pl.Series]
    """From the keys to a column of clusters."""
    is_merged: bool


class LargeScores:
    def __init__(self, large: LargeTable, sides: Sequence[Side], sampled: Sequence[Losses]) -> None:
        self.large, self.dataset = large, sides[0].dataset
        self.weight: nw.Expr | None = None
        """From 0 to 1."""
        if (weight := self.dataset.weight) is not None:
            most = float(str(self.dataset.table.frame[weight.name].cast(pl.Float64).max()))
            self.weight = large.column(weight.name).cast(nw.Float64) / most
        self.is_weighted = self.dataset.weights_of(~self.dataset.weightless) is not None
        """Not so if weights only leave rows out."""
        self._alone = [self._of(side, own) for side, own in zip(sides, sampled, strict=True)]
        self.models = self._alone
        if len(sides) > 1:
            is_wrong = self.dataset.roles.unanswered == "wrong"
            first, second = (one.labelled if is_wrong else one.answered for one in self._alone)
            both = first & second
            losses = large.computed((), *(nw.when(both).then(one.loss) for one in self._alone))
            self.models = [replace(m, loss=one) for m, one in zip(self._alone, losses, strict=True)]

    def clusters(self, most: int) -> ClusterKey | None:
        """Beyond `most`, clusters are merged at random. Merged ones are still independent."""
        large, cluster = self.large, self.dataset.cluster
        if cluster is None:
            return None
        if asked := period_and_column(self.dataset.table, self.dataset.roles.cluster):
            return _of_period(large, *asked, cluster.name)
        if cluster.n_unique() <= most:
            return ClusterKey(large.column(cluster.name), lambda k: k.alias(cluster.name), False)
        return ClusterKey(large.hashed(cluster.name) % most, lambda k: k.alias(cluster.name), True)

    def cluster_notes(self, rows: "HasClusters", most: int) -> list[str]:
        if rows.cluster is None:
            return []
        if (key := self.clusters(most)) and key.is_merged:
            return [
                f"The clusters of {rows.cluster.name!r} were merged at random into {most:,} "
                "larger ones, which are still independent of each other. Cluster counts in this "
                "report refer to the merged clusters."
            ]
        missing = int(rows.repeats[rows.cluster.is_null().to_numpy()].sum())
        return replace(Clusters.of(rows.cluster), missing=missing).notes

    def summaries(
        self, where: nw.Expr | None = None
    ) -> Callable[[], tuple[int, list[OutputSummary]]]:
        """The rows, and for each model the sample's summary with the counts of all rows."""
        keys, sums = {}, {}
        for at, (model, alone) in enumerate(zip(self.models, self._alone, strict=True)):
            keys[f"state{at}"], keys[f"alone{at}"] = model.state, ~alone.loss.is_null()
            keys[f"counted{at}"] = ~model.loss.is_null()
            for name, loss in (("own", model.loss), ("wrong", model.if_wrong)):
                # F1 gives a true negative a loss under 0, and has no use for it.
                loss = nw.when(loss >= 0).then(loss) if model.sampled.metric.form == "f1" else loss
                keys[f"has {name}{at}"], sums[f"{name}{at}"] = ~loss.is_null(), loss
        answer = self.large.ask(Grouping(keys, sums, where=where))
        return lambda: (
            int(answer()[ROWS].sum()),
            [self._summary(at, answer()) for at in range(len(self.models))],
        )

    def _summary(self, at: int, found: pl.DataFrame) -> OutputSummary:
        def rows(condition: pl.Expr) -> int:
            return int(found.filter(condition)[ROWS].sum())

        def summed(name: str) -> LossSum:
            return LossSum(rows(pl.col(f"has {name}{at}")), float(found[f"{name}{at}"].sum()))

        state, choice = pl.col(f"state{at}"), self.dataset.roles.unanswered
        if rows(state == _UNKNOWN_CLASS):
            raise DataError(
                f"Some rows of {self.large.sample.name} have a class that is missing from the "
                "random sample used for the search. Raise the search_rows option, or add a column "
                "that is 1 where the prediction is wrong and pass it with the loss option."
            )
        sampled = self.models[at].sampled.summary
        lacking = state == _UNLABELLED if choice == "wrong" else state < _ANSWERED
        counts = rows(lacking), rows(pl.col("alone0") & ~pl.col("counted0"))
        is_open = choice is None and rows(state.is_in([_UNANSWERED, _INFINITE])) > 0
        return replace(
            sampled,
            left_out=dict(zip(sampled.left_out, counts, strict=False)),
            losses=summed("own"),
            unanswered=rows(state.is_in([_UNANSWERED, _INFINITE])) * is_open,
            infinite=rows(state == _INFINITE) * is_open,
            if_wrong=summed("wrong" if is_open else "own"),
        )

    def _of(self, side: Side, sampled: Losses) -> ModelScores:
        definition, dataset, large = side.definition, side.dataset, self.large
        columns = definition.role_columns(dataset)
        inputs = {f"input{at}": self._role(dataset, *one) for at, one in enumerate(columns.items())}
        own = definition.expressions(
            dict(zip(columns, inputs, strict=True)), may_lack_labels=dataset.may_lack_labels
        )
        loss = own.loss_if_wrong if dataset.roles.unanswered == "wrong" else own.loss
        losses = [loss + side.shift, own.loss_if_wrong + side.shift]
        state = nw.when(own.labelled).then(_UNANSWERED).otherwise(_UNLABELLED)
        if definition.classes is None:
            output = inputs[f"input{len(inputs) - 1}"].cast(nw.Float64)
            state = nw.when(own.labelled & ~output.is_finite()).then(_INFINITE).otherwise(state)
        state = nw.when(own.answered).then(_ANSWERED).otherwise(state)
        if own.row is not None and definition.classes is not None:
            is_unknown = (own.row.truth == UNKNOWN) | (own.row.predicted == UNKNOWN)
            state = nw.when(is_unknown).then(_UNKNOWN_CLASS).otherwise(state)
        labelled, answered = own.labelled, own.answered
        if self.weight is not None:
            losses = [nw.when(self.weight > 0).then(one) for one in losses]
            state = nw.when(self.weight > 0).then(state)
            labelled, answered = labelled & (self.weight > 0), answered & (self.weight > 0)
        has_one_score = "score 0" in columns and "score 1" not in columns
        outputs = [] if own.row is None else [*own.row[:2], *own.row.probabilities]
        loss, if_wrong, labelled, answered, state, *outputs = large.computed(
            [inputs, *own.steps],
            *(one.cast(nw.Float64) for one in losses),
            *(labelled, answered, state.cast(nw.Int32)),
            *outputs,
            *[number_in("score 0")] * has_one_score,
        )
        score = outputs.pop() if has_one_score else None
        row = own.row and own.row._replace(
            truth=outputs[0], predicted=outputs[1], probabilities=outputs[2:]
        )
        return ModelScores(
            sampled, definition, loss, if_wrong, labelled, answered, row, score, state
        )

    def _role(self, dataset: Dataset, role: str, column: pl.Series) -> nw.Expr:
        """A column of scores may have been taken out of a list, or made from a confidence."""
        large, frame, roles = self.large, dataset.table.frame, dataset.roles
        if role.startswith("score") and not (
            column.name in frame and frame[column.name].equals(column)
        ):
            at, [name] = (
                int(role.split()[1]),
                [roles.score] if isinstance(roles.score, str) else roles.score,
            )
            dtype = frame.schema[name]
            if isinstance(dtype, pl.List) and dtype.inner.is_numeric():
                if (lists := large.stored(name)) is not None:
                    return nw.when(lists.list.len() > at).then(lists.list.get(at))
            needed = [name, *[roles.prediction] * isinstance(roles.prediction, str)]
            return large.column(f"{name}[{at}]", (needed, partial(_score_in, dataset, needed, at)))
        is_text_for_number = role.startswith("score") or (dataset.label is None or role != "label")
        if column.dtype == pl.String and is_text_for_number and role != "prediction":
            return large.column(column.name).cast(nw.Float64)
        return large.column(column.name)


@dataclass(frozen=True)
class Sampled(Scored):
    """The sample of a large table."""

    large: LargeScores
    scored: Callable[[Table], Scored]
    """Scores further rows of the table."""


def _score_in(dataset: Dataset, needed: Sequence[str], at: int, batch: Table) -> pl.Series:
    assert dataset.roles.score_reader is not None
    score, prediction = batch.frame[needed[0]], batch.frame[needed[-1]]
    read: pl.Series = dataset.roles.score_reader(score, prediction if needed[1:] else None)[at]
    return read


def _of_period(large: LargeTable, period: str, name: str, title: str) -> ClusterKey:
    def read(keys: pl.Series) -> pl.Series:
        times = as_dates(keys)
        assert times is not None
        return starts_of(times, period).alias(title)

    times = large.column(name)
    if isinstance(large.sample.frame.schema[name], pl.Datetime):
        times = times.dt.truncate("1h" if period == "hour" else "1d")
    return ClusterKey(times, read, False)


def large_notes(rows: Scored) -> list[str]:
    """On how the queries so far were run."""
    return rows.large.large.notes if isinstance(rows, Sampled) else []
