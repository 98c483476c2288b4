"""Both models by each metric that suits the task, paired by row or cluster."""

from collections.abc import Callable

from weakspot.outcomes.aggregate import SCORE_STEPS, aggregate
from weakspot.outcomes.evaluation import MetricEvaluator, evaluator_of
from weakspot.outcomes.large.scores import Sampled
from weakspot.outcomes.losses import Scored
from weakspot.outcomes.metric_estimates import p_value
from weakspot.outcomes.paired_metrics import PairedMeasurement, paired
from weakspot.outcomes.scorecard import scorecard_metrics
from weakspot.records.base import Estimate, Measure
from weakspot.records.paired_scorecard import PairedMetric, Verdict

FLAGGED = "selection_rate"


def verdict_of(gap: Estimate, measure: Measure) -> Verdict:
    if measure.is_signed or gap.low <= 0 <= gap.high:
        return "undecided"
    return "worse" if gap.low > 0 else "better"


def paired_metric(pair: PairedMeasurement, measure: Measure, alpha: float) -> PairedMetric | None:
    """None if it is undefined for either model."""
    ours, theirs, gap = (one.estimate(alpha / 2) for one in (pair.new, pair.old, pair.gap))
    if ours is None or theirs is None or gap is None:
        return None
    return PairedMetric(
        overall=ours,
        baseline=theirs,
        gap=gap,
        p_value=p_value(pair.log_p),
        verdict=verdict_of(gap, measure),
        measure=measure,
    )


def evaluators_of(rows: Scored) -> Callable[[], tuple[MetricEvaluator, MetricEvaluator]]:
    """The model's and the baseline's, with outcomes. Calling the result asks a large table."""
    if isinstance(rows, Sampled):
        answer = aggregate(rows.large, steps=SCORE_STEPS)
        return lambda: (answer().evaluator(0), answer().evaluator(1))
    new, old = (evaluator_of(one).in_clusters(rows.dataset.cluster) for one in rows.all_losses)
    return lambda: (new, old)


def other_metrics(
    new: MetricEvaluator, old: MetricEvaluator, alpha: float
) -> dict[str, PairedMetric]:
    """Their verdicts allow for their number, by Holm's method."""
    found, suitable = {}, set(scorecard_metrics(old)) - {new.name}
    for name in (name for name in scorecard_metrics(new) if name in suitable):
        ours = new.for_metric(name)
        if one := paired_metric(paired(ours, old.for_metric(name)), ours.measure, alpha):
            found[name] = one
    is_shown = True
    for at, name in enumerate(sorted(found, key=lambda name: found[name].p_value)):
        is_shown &= found[name].p_value <= alpha / (len(found) - at)
        if not is_shown:
            found[name] = found[name].model_copy(update={"verdict": "undecided"})
    return found | (_shares_flagged(new, old, alpha) if "f1" in {new.name, *found} else {})


def _shares_flagged(
    new: MetricEvaluator, old: MetricEvaluator, alpha: float
) -> dict[str, PairedMetric]:
    """Neither direction is better, so it has no verdict and takes no share of `alpha`."""
    if new.name == FLAGGED:
        return {}
    ours = new.for_metric(FLAGGED)
    one = paired_metric(paired(ours, old.for_metric(FLAGGED)), ours.measure, alpha)
    return {FLAGGED: one} if one else {}
