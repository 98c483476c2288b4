"""Score a model and a baseline on the same rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from weakspot.errors import DataError, OptionError
from weakspot.options.values import Column
from weakspot.outcomes.baseline import as_baseline, at_threshold, baseline_notes, metric_for
from weakspot.outcomes.dataset import Dataset, with_scores
from weakspot.outcomes.definition import OutcomeDefinition, Side, fit_outcome
from weakspot.outcomes.loading import Source
from weakspot.outcomes.losses import Losses
from weakspot.outcomes.metrics import Metric


@dataclass(frozen=True)
class PairedDefinition:
    new: OutcomeDefinition
    old: OutcomeDefinition
    theirs: Dataset
    """The rows that were fitted on, with the baseline in the model's place."""

    @classmethod
    def fit(
        cls,
        source: Source,
        baseline: Column,
        metric: object,
        baseline_threshold: float | None = None,
        *,
        any_metric: bool = False,
    ) -> "PairedDefinition":
        dataset = source.dataset
        new = fit_outcome(dataset, metric, must_be_a_mean=not any_metric)
        if not (any_metric or new.metric.can_be_paired):
            raise OptionError(
                f"The metric {new.metric.name} uses different rows for each model, so the models "
                "cannot be compared row by row. Compare false_positive_rate and recall instead, "
                'or test a claim with "weakspot check".'
            )
        outcomes, needs_scores = new.losses(dataset).outcomes, new.metric.needs_scores
        theirs = as_baseline(
            dataset, baseline, outcomes, needs_scores=needs_scores, original=source.original
        )
        theirs = at_threshold(theirs, baseline_threshold)
        with _of_the_baseline():
            name = metric_for(dataset, new.metric.name)
            old = fit_outcome(theirs, name, must_be_a_mean=not any_metric)
        if new.metric.task is None:
            # An unanswered row must cost both the same, whichever gave the worst number.
            shift = _shift(new.metric, old.metric)
            worst = max(new.ends[1], old.ends[1] + shift)
            new = replace(new, ends=(new.ends[0], worst))
            old = replace(old, ends=(old.ends[0], worst - shift))
        return cls(new, old, theirs)

    def __call__(self, dataset: Dataset) -> tuple[Losses, Losses]:
        """The new model's losses and the baseline's. Only rows that both answered count."""
        new = self.new.losses(dataset)
        with _of_the_baseline():
            old = self.old.losses(self._theirs_in(dataset) if dataset.is_part else self.theirs)
        shift = _shift(new.metric, old.metric)
        both = new.answered & old.answered
        notes = (*new.inferred, *baseline_notes(old.inferred, new.inferred))
        unpaired = {"with no output from the baseline": int((new.counted & ~both).sum())}
        if new.answered.any() and not both.any() and not dataset.is_part:
            raise DataError(
                "No row has an output from both models. Score both on the same rows, and check "
                "that the baseline option names the right column."
            )
        ends = [*new.metric.range, *old.metric.range]
        shared = replace(
            new.metric,
            is_rate=new.metric.is_rate and old.metric.is_rate,
            range=(min(ends), max(ends)),
        )
        ours, others = (
            np.where(both, values, np.nan) for values in (new.values, old.values + shift)
        )
        if (silent := old.unanswered) is not None:
            silent = replace(silent, losses=silent.losses + shift)
        left_out = {**new.left_out, **unpaired}
        return (
            replace(new, metric=shared, values=ours, inferred=notes, left_out=left_out),
            Losses(
                shared,
                others,
                old.outcomes,
                names=old.names,
                unanswered=silent,
                sampling=new.sampling,
            ),
        )

    def sides(self, dataset: Dataset) -> list[Side]:
        shift = _shift(self.new.metric, self.old.metric)
        return [Side(self.new, dataset), Side(self.old, self.theirs, shift)]

    def _theirs_in(self, part: Dataset) -> Dataset:
        frame = part.table.frame
        singles = ((role, getattr(self.theirs, role)) for role in ("prediction", "loss", "quality"))
        outputs: dict[str, Any] = {r: None if c is None else frame[c.name] for r, c in singles}
        scores = tuple(frame[name] for name in self.theirs.roles.score or ())
        return with_scores(replace(part, roles=self.theirs.roles, **outputs), scores)


def _shift(new: Metric, old: Metric) -> float:
    """A quality is turned into a loss by its own range, which the two need not share."""
    return (new.perfect or 0.0) - (old.perfect or 0.0)


@contextmanager
def _of_the_baseline() -> Iterator[None]:
    try:
        yield
    except (DataError, OptionError) as error:
        raise type(error)(f"The baseline cannot be scored: {error}") from error
