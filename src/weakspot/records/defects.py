"""The part of an audit's result that is about defects."""

from typing import Literal, TypeAlias

from weakspot.records.base import Estimate, Examples, Record, Source
from weakspot.rules.rule import Rule

DefectKind: TypeAlias = Literal["too_low", "too_high", "too_sure", "below_peers"]


class CalibrationPoint(Record):
    n: int
    predicted: float
    observed: Estimate


class DefectPart(Record):
    rule: Rule | None
    """A condition that these rows meet as well. None for a split by the prediction."""
    n: int
    predicted: float
    observed: float
    expected: float


class Defect(Record):
    """A subgroup in which the predictions are too high, too low or too confident.

    Its outcomes are compared with those of other rows that have similar predictions. For the kind
    `below_peers`, the outcome is whether the model is right (or its quality or loss), and the
    comparison is with items on which all the models together did equally well.
    """

    rule: Rule
    n: int
    kind: DefectKind
    for_class: str | None = None
    """With several classes, the one whose probability is off."""
    predicted: float
    """The mean prediction here. With peers, the other models' mean outcome."""
    observed: Estimate
    """The mean outcome here. Its interval allows for the whole search."""
    expected: float
    """The mean outcome of other rows with similar predictions."""
    gap: float
    """How far off the predictions are on average, in the unit of the outcome."""
    gain: float
    """The approximate share of the log loss, or of the squared error, that a fix would remove.

    With peers, it is a share of the audit's own loss, and 0 if that can be negative.
    """
    p_adjusted: float
    source: Source
    why: str | None
    overlapping_hypotheses: tuple[str, ...] = ()
    follows: str | None = None
    """A column that the error depends on inside the subgroup. The model may not be receiving it."""
    parts: tuple[DefectPart, ...] = ()
    """The two sides of a split by that column, or else the lower and the higher predictions."""
    calibration: tuple[CalibrationPoint, ...] = ()
    calibration_elsewhere: tuple[CalibrationPoint, ...] = ()
    caution: str | None = None
    examples: Examples | None = None


class DetectableDefect(Record):
    """The smallest bias that about 80% of audits would find in a subgroup of this size.

    It is None if even the largest possible bias would not be found.
    """

    share: float
    n: int
    too_low: float | None
    too_high: float | None


class SharedBias(Record):
    """A bias outside the defects: in all those rows, or in the lowest or highest fifth."""

    among: Literal["all", "lowest", "highest"]
    for_class: str | None
    predicted: float
    observed: Estimate


class AmongPeers(Record):
    """How the other models do in a weak spot, by the audit's metric."""

    inside: float
    outside: float
    """Both are means over the peers."""
    peers: int
    """How many have results both in these rows and in others."""
    worse: int
    """How many of those do worse in these rows than in the others."""
    is_shared: bool
    """True if all of them do worse, on average by at least half of the audited model's gap."""


class PeerStrength(Record):
    """A subgroup in which the model does better than its peers' results predict."""

    rule: Rule
    n: int
    observed: float
    expected: float


class PeerSearch(Record):
    names: tuple[str, ...]
    """The other models that this one was compared with."""
    outcome: Literal["right", "quality", "loss"]
    strengths: tuple[PeerStrength, ...] = ()


class DefectSearch(Record):
    """What was searched for defects, and what else that showed."""

    n: int
    """The rows with a label and a prediction, whichever rows the metric counts."""
    prediction: Literal["probability", "score", "number", "peers"]
    positive: str | None
    """With two classes, the one that the prediction is for."""
    detectable: tuple[DetectableDefect, ...]
    """The smallest defects that could have been found. Empty if a defect was found."""
    shared_bias: SharedBias | None
    hard: tuple[Rule, ...] = ()
    """The weak spots that are hard cases: no bias explains their errors."""
    peers: PeerSearch | None = None
    also_off: tuple[Rule, ...] = ()
    """Other suspect subgroups: underconfident ones, and those with no similar rows to compare."""
