"""Measure how far a subgroup's predictions are off, for a claim that a defect is repaired."""

from dataclasses import dataclass, replace

import numpy as np

from weakspot.arrays import ClusterCodes, Mask, Positions
from weakspot.errors import OptionError
from weakspot.outcomes.calibration import Bias, has_targets, targets_of, with_any_threshold
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.evaluation import MetricEvaluator, evaluator_for
from weakspot.outcomes.intervals import Undefined, ValueAndBounds
from weakspot.outcomes.metrics import METRICS
from weakspot.records.defects import DefectKind
from weakspot.stats.residuals import Residuals
from weakspot.wording import listed

DEFECT_METRICS: dict[str, DefectKind] = {
    "calibration_gap": "too_low",
    "calibration_slope_gap": "too_sure",
}
"""Each is the size of that kind's gap in either direction, so that overshooting is no repair."""


def measures_a_defect(metric: str | None) -> bool:
    """With several classes, the name goes on with @ and one of them."""
    return metric is not None and metric.partition("@")[0] in DEFECT_METRICS


@dataclass(frozen=True)
class _BiasInterval:
    residuals: Residuals
    known: Mask
    clusters: ClusterCodes
    kind: DefectKind
    is_exact = False

    def read(self, rows: Positions, units: Positions | None) -> ValueAndBounds:
        inside = np.zeros(len(self.known), np.bool_)
        inside[rows] = True
        inside = inside[self.known]
        if not self.residuals.can_compare(self.residuals.rows_inside(inside)):
            raise Undefined("Too few other rows have similar predictions to compare with.")
        bias = Bias(self.residuals, inside)
        return abs(bias.gap(self.kind)), bias.size_bounds(self.kind, self.clusters)


def defect_evaluator(dataset: Dataset, metric: str) -> MetricEvaluator:
    kind, _, for_class = metric.partition("@")
    plain = evaluator_for(with_any_threshold(dataset))
    if plain.outcomes is None or not has_targets(dataset, plain.outcomes):
        raise OptionError(
            f'The metric "{kind}" compares predictions with outcomes. Set the label option, and '
            "either the score option or, for a numeric label, the prediction option."
        )
    targets, known = targets_of(dataset, plain.outcomes)
    chosen = [one for one in targets if one.name == for_class] if for_class else targets
    if len(chosen) != 1:
        names = [one.name for one in targets if one.name is not None]
        remedy = f'Write "{kind}" without a class'
        if len(names) > 1:
            remedy = f'Write "{kind}@CLASS", where CLASS is one of {listed(names)}'
        raise OptionError(f"The metric {metric!r} does not match the label's classes. {remedy}.")
    [target] = chosen
    clusters = None if plain.clusters is None else plain.clusters[known]
    return replace(
        plain,
        metric=replace(METRICS[kind], name=metric, is_rate=target.is_event),
        counted=known,
        losses=None,
        interval=_BiasInterval(
            Residuals.of(target.take(known)), known, clusters, DEFECT_METRICS[kind]
        ),
    )
