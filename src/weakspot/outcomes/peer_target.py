"""What the peers' results predict for the audited model.

The prediction is the total of all models, the audited one included, as in Mantel and Haenszel's
test of items. If an item's difficulty shifts every model's log odds alike, that total says all
there is to say about it. The peers' total alone does not, and would make hard subjects defects.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from weakspot.arrays import Floats, Mask
from weakspot.errors import DataError
from weakspot.outcomes.calibration import weights_for
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.losses import Losses
from weakspot.outcomes.matching import by_model
from weakspot.outcomes.peers import ModelLosses, Peers
from weakspot.records.defects import DefectKind
from weakspot.stats.residuals import Target
from weakspot.wording import WARNING, counted, listed


@dataclass(frozen=True)
class PeerTarget:
    """Its arrays have a value for each row of the data set."""

    target: Target
    known: Mask
    names: tuple[str, ...]
    outcome: Literal["right", "quality", "loss"]
    peer_means: Floats
    """In the unit of the outcome."""
    notes: tuple[str, ...]

    @classmethod
    def of(cls, peers: Peers, losses: Losses, dataset: Dataset) -> "PeerTarget":
        metric, answered = losses.metric, losses.counted & ~np.isnan(peers.own.values)
        kept = _worth_keeping(peers.others, answered)
        known = answered & ~np.isnan([one.values for one in kept]).any(axis=0)
        if not known.any():
            raise DataError(
                "No item has a result from both the audited model and a peer model. Check that "
                "the peers option names results on the same items."
            )
        own = losses.values[known]
        is_event = metric.is_rate and bool(((own == 0) | (own == 1)).all())
        best = 1.0 if is_event else metric.perfect

        def outcome(models: Sequence[ModelLosses]) -> Floats:
            loss = np.average([one.values for one in models], 0, [one.repeats for one in models])
            return np.asarray(loss if best is None else best - loss)

        # Equal totals must tie, in whatever order they were added up.
        total = outcome([peers.own, *kept])
        target = Target(
            outcome([ModelLosses("", losses.values)]),
            total.astype(np.float32).astype(np.float64) if metric.is_rate else total,
            is_event,
            is_in_unit=False,
            weight=weights_for(dataset, known),
        )
        return cls(
            target,
            known,
            tuple(one.name for one in kept),
            "right" if is_event else "loss" if best is None else "quality",
            outcome(kept),
            tuple(_on_missing_results(peers.others, kept, answered, known)),
        )

    @property
    def worse(self) -> DefectKind:
        """How the predictions are off where the model is below its peers."""
        return "too_low" if self.outcome == "loss" else "too_high"


def _worth_keeping(peers: Sequence[ModelLosses], rows: Mask) -> list[ModelLosses]:
    """Totals are comparable only over the same models, so either peers or items must go.

    With k peers, an item holds about k / (k + 1) of what it could tell. The most is kept.
    """
    order = sorted(peers, key=lambda one: (np.isnan(one.values[rows]).sum(), one.name))
    complete = np.logical_and.accumulate([rows & ~np.isnan(one.values) for one in order])
    counts = np.arange(1, len(order) + 1)
    best = int((complete.sum(axis=1) * counts / (counts + 1)).argmax())
    return sorted(order[: best + 1], key=lambda one: one.name)


def _on_missing_results(
    peers: Sequence[ModelLosses], kept: Sequence[ModelLosses], answered: Mask, known: Mask
) -> Iterator[str]:
    lacking = [int(np.isnan(one.values[answered]).sum()) for one in peers]
    if not any(lacking):
        return
    names = [one.name for one in peers]
    dropped = [one.name for one in peers if all(one is not other for other in kept)]
    left_out = [listed(dropped)] if dropped else []
    if rows := int(answered.sum() - known.sum()):
        left_out.append(counted(rows, "row"))
    yield (
        f"{WARNING}some peer models have rows without a result: {by_model(names, lacking)}. The "
        f"search for defects therefore leaves out {', and '.join(left_out)}. If those models were "
        "asked and gave no answer, set the unanswered option to wrong."
    )
