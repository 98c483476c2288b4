"""What a patch is, and what it does to a model's outputs."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

import numpy as np
import polars as pl
from scipy.special import expit, logit, softmax

from weakspot.arrays import Floats, Mask
from weakspot.records.base import Record
from weakspot.rules.rule import Rule, node_of, rows_of

OutputKind: TypeAlias = Literal["number", "probability", "probabilities"]
"""A probability is that of one of two classes. With more classes, each has its own."""

LARGEST_EXPONENT = 300.0
"""Beyond about twice this, a database raises an error for an overflow."""


class Step(Record):
    """One step of a patch: it adds `offset + slope * z` to z in the rows that its rule selects.

    z is the model's predicted number, or the log-odds of its probability. With more than two
    classes, z is the logarithm of each class's probability, and the probabilities are then scaled
    to add up to 1. If a row meets several rules, their changes are added together.
    """

    rule: Rule | None
    """None if the step applies to all rows."""
    offset: float = 0.0
    slope: float = 0.0
    class_offsets: dict[str, float] = {}  # noqa: RUF012
    """With more than two classes, the offset for each class. It replaces `offset`."""


class Link(Record):
    """The scale on which outputs are adjusted, and the range that they stay in."""

    kind: OutputKind
    classes: tuple[str, ...] = ()
    """With more than two classes, their names in the order of the probability columns."""
    low: float
    high: float
    """A patch never moves a number out of this range. A probability is clipped to it first."""

    def forward(self, outputs: Floats) -> Floats:
        if self.kind == "number":
            return outputs
        inside = outputs.clip(self.low, self.high)
        return np.asarray(logit(inside) if self.kind == "probability" else np.log(inside))

    def inverse(self, z: Floats) -> Floats:
        if self.kind == "number":
            return z
        z = z.clip(-LARGEST_EXPONENT, LARGEST_EXPONENT)
        return np.asarray(expit(z) if self.kind == "probability" else softmax(z, axis=1))

    def offsets(self, step: Step) -> Floats:
        return np.array([step.class_offsets.get(name, 0.0) for name in self.classes] or step.offset)

    def patched(self, steps: Sequence[Step], frame: pl.DataFrame, outputs: Floats) -> Floats:
        """A row that no step selects keeps its output exactly, and a missing one stays missing."""
        z = self.forward(outputs)
        adjusted, is_touched = z.copy(), np.zeros(len(z), np.bool_)
        for step, rows in zip(steps, masks_of((one.rule for one in steps), frame), strict=True):
            adjusted[rows] += self.offsets(step) + step.slope * z[rows]
            is_touched |= rows
        patched = self.inverse(adjusted)
        if self.kind == "number":
            patched = patched.clip(np.minimum(outputs, self.low), np.maximum(outputs, self.high))
        patched[~is_touched] = outputs[~is_touched]
        return patched


def masks_of(rules: Iterable[Rule | None], frame: pl.DataFrame) -> list[Mask]:
    everyone = np.ones(frame.height, np.bool_)
    return [everyone if rule is None else rows_of(node_of(rule), frame) for rule in rules]
