"""One loss for each row of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import Floats, Mask, where_true
from weakspot.io.fingerprint import row_keys
from weakspot.io.table import Table
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.metrics import Metric
from weakspot.outcomes.outcomes import NumberOutcomes, Outcomes
from weakspot.outcomes.output_summary import ClassCounts, LossSum, NumberSums, OutputSummary
from weakspot.outcomes.unanswered import Unanswered
from weakspot.wording import counted


@dataclass(frozen=True)
class OutputNames:
    """What a message calls the columns and the classes."""

    label: str
    prediction: str | None
    scores: tuple[str, ...]
    classes: tuple[str, ...] = ()
    positive: int | None = None
    """As given or inferred, or else by convention."""
    scored_class: int = 1


@dataclass(frozen=True)
class Losses:
    metric: Metric
    values: Floats
    """Lower is better. NaN for every row that the metric does not count."""
    outcomes: Outcomes | None
    """None where the user gave the losses."""
    inferred: tuple[str, ...] = ()
    """Notes on how the outcomes were read. Unlike `left_out`, they hold for any of the rows."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """How many rows, for each reason."""
    names: OutputNames | None = None
    unanswered: Unanswered | None = None
    """None if there are no such rows, or if the user chose to skip them."""
    whole: OutputSummary | None = None
    """Where these stand for a large table, its summary."""
    sampling: Floats | None = None
    """Each row's sampling weight."""

    def of_whole(self, summary: OutputSummary) -> "Losses":
        return replace(self, left_out=summary.left_out, whole=summary)

    @property
    def if_wrong(self) -> "Losses":
        """As if the user had chosen to count unanswered rows as wrong."""
        if self.unanswered is None:
            return self
        counted = replace(self.unanswered, is_left_out=False)
        return replace(self, values=counted.losses, unanswered=counted)

    @cached_property
    def summary(self) -> OutputSummary:
        return self.whole or self.summary_of(np.ones(len(self.values), np.bool_))

    def summary_of(self, rows: Mask) -> OutputSummary:
        def summed(losses: Floats) -> LossSum:
            # F1 gives a true negative a loss under 0, and has no use for it.
            kept = rows & (losses >= 0) if self.metric.form == "f1" else rows
            return LossSum.of(where_true(losses, kept))

        own, outcomes, silent = summed(self.values), self.outcomes, self.unanswered
        summary = OutputSummary(dict(self.left_out), own, 0, 0, own)
        if silent is not None and silent.is_left_out:
            summary = replace(
                summary,
                unanswered=int(np.count_nonzero(silent.rows & rows)),
                infinite=int(np.count_nonzero(silent.infinite & rows)),
                if_wrong=summed(silent.losses),
            )
        if outcomes is None or self.names is None:
            return summary
        known = rows & outcomes.known & (self.counted | (not self.metric.counts_every_row))
        if isinstance(outcomes, NumberOutcomes):
            return replace(summary, numbers=NumberSums.of(outcomes, known, self.values))
        has_prediction = self.names.prediction is not None
        return replace(summary, classes=ClassCounts.of(outcomes, known, has_prediction))

    @property
    def notes(self) -> tuple[str, ...]:
        lacking = ((counted(rows, "row"), why) for why, rows in self.left_out.items() if rows)
        return (*self.inferred, *(f"Left out {rows} {why}." for rows, why in lacking))

    @property
    def counted(self) -> Mask:
        return ~np.isnan(self.values)

    @property
    def scored_outcomes(self) -> Outcomes | None:
        """With unanswered rows filled in, if they count as wrong."""
        silent = self.unanswered
        return self.outcomes if silent is None or silent.is_left_out else silent.outcomes

    @property
    def answered(self) -> Mask:
        """The rows with a label and an output, of which the metric may count only some."""
        outcomes = self.scored_outcomes
        return self.counted if outcomes is None or self.metric.counts_every_row else outcomes.known


@dataclass(frozen=True)
class Scored:
    dataset: Dataset
    all_losses: Sequence[Losses]

    @property
    def losses(self) -> Losses:
        return self.all_losses[0]

    @cached_property
    def keys(self) -> NDArray[np.uint64]:
        return row_keys(self.dataset.table)

    @cached_property
    def counted(self) -> Mask:
        return self.losses.counted

    @cached_property
    def table(self) -> Table:
        """Like `values` and `clusters`, only of the rows that the metric counts."""
        return self.dataset.table.where(self.counted)

    @cached_property
    def values(self) -> list[Floats]:
        return [where_true(one.values, self.counted) for one in self.all_losses]

    @cached_property
    def clusters(self) -> pl.Series | None:
        return None if self.dataset.cluster is None else self.dataset.cluster.filter(self.counted)
