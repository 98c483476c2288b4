"""Whether the outputs say anything about the labels. A constant's or a guess's do not.

Unlike `beats_trivial`, it does not ask for a better metric than a constant's, which a useful model
of a rare event seldom has. Of a large table it reads the sample.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from weakspot.io.histogram import Histogram
from weakspot.outcomes.losses import Losses
from weakspot.outcomes.outcomes import ClassOutcomes
from weakspot.outcomes.output_summary import LABEL, PREDICTION, ClassCounts, Moments
from weakspot.report.numbers import number, percent
from weakspot.stats.fisher import excess_errors_log_p
from weakspot.verbs.check.evaluation import ClaimEvaluation
from weakspot.verbs.check.purposes import NEEDS_OUTCOMES, Measured

_MOST_CLASSES = 10
_CUTS = (0.1, 0.5, 0.9, 0.99)
_ROUNDING = 1e-12
_NO_BETTER = "A constant prediction or a random guess could do as well."


class _Split(NamedTuple):
    """Rows that the outputs single out, and how many of them have a certain label."""

    how: str
    label: str
    hits: int
    chosen: int
    labelled: int
    rows: int

    @property
    def log_p(self) -> float:
        return float(excess_errors_log_p(*map(float, self[2:])))


def beats_guessing(evaluation: ClaimEvaluation) -> Measured:
    status, detail = _measure(evaluation)
    is_weighted = evaluation.evaluator.sampling is not None and status != "open"
    return Measured(status, detail + " This test ignores the weights." * is_weighted)


def _measure(evaluation: ClaimEvaluation) -> Measured:
    """It is judged on the whole table, as a sound model may well be constant in one subgroup."""
    evaluator, dataset = evaluation.evaluator, evaluation.sample.dataset
    losses, metric = evaluation.row_losses, evaluator.metric
    if losses is not None and losses.summary.numbers is not None:
        return _correlates(losses.summary.numbers.moments, evaluation.level)
    if losses is None or (counts := losses.summary.classes) is None:
        if dataset.prediction is not None and dataset.prediction.drop_nulls().n_unique() < 2:
            return Measured("failed", f"Every prediction is the same. {_NO_BETTER}")
        return Measured("open", NEEDS_OUTCOMES)
    if np.count_nonzero(counts.confusions.sum(axis=1)) < 2:
        return Measured("failed", f"Every row has the same label. {_NO_BETTER}")
    is_about_scores = metric.needs_scores or metric.form == "calibration"
    splits = list(
        _by_score(counts, losses)
        if is_about_scores and (counts.scores_by_truth or losses.outcomes)
        else _by_prediction(counts, losses)
    )
    if not (splits := [one for one in splits if 0 < one.chosen < one.rows]):
        same = "the same score" if is_about_scores else "the same prediction"
        return Measured("failed", f"Every row gets {same}. {_NO_BETTER}")
    best = min(splits, key=lambda one: one.log_p)
    others = (best.labelled - best.hits) / (best.rows - best.chosen)
    detail = (
        f"Of the rows {best.how}, {percent(best.hits / best.chosen)} have the label "
        f"{best.label!r}, against {percent(others)} of the others."
    )
    return _measured(best.log_p <= math.log(evaluation.level / len(splits)), detail)


def _by_prediction(counts: ClassCounts, losses: Losses) -> Iterator[_Split]:
    assert losses.names is not None
    names, table = losses.names, counts.confusions
    predicted, labelled = table.sum(axis=0), table.sum(axis=1)
    is_about_one = len(table) == 2 or losses.metric.needs == "positive"
    commonest = np.argsort(-predicted, kind="stable")[:_MOST_CLASSES]
    for at in [names.scored_class] if is_about_one else commonest:
        name, sizes = names.classes[at], (table[at, at], predicted[at], labelled[at], table.sum())
        yield _Split(f"predicted to be {name!r}", name, *sizes)


def _by_score(counts: ClassCounts, losses: Losses) -> Iterator[_Split]:
    assert losses.names is not None
    for at, own, others in _scores_by_label(counts, losses):
        scores, name = own + others, losses.names.classes[at]
        if len(scores.lows) < 2:
            continue
        for bucket in {min(scores.bucket_at(share) + 1, len(scores.lows) - 1) for share in _CUTS}:
            cut = scores.lows[bucket]
            hits, alarms = (one.counts[one.lows >= cut].sum() for one in (own, others))
            how = f"with a score of at least {number(float(cut))}"
            yield _Split(how, name, hits, hits + alarms, own.rows, scores.rows)


def _scores_by_label(
    counts: ClassCounts, losses: Losses
) -> Iterator[tuple[int, Histogram, Histogram]]:
    """A class, and its score in the rows that have it and in the others."""
    assert losses.names is not None
    if histograms := counts.scores_by_truth:
        at = losses.names.scored_class
        yield at, histograms[at], histograms[1 - at]
        return
    outcomes = losses.outcomes
    assert isinstance(outcomes, ClassOutcomes)
    assert outcomes.probabilities is not None
    truth, chances = outcomes.truth[outcomes.known], outcomes.probabilities[outcomes.known]
    for at in np.argsort(-counts.confusions.sum(axis=1), kind="stable")[:_MOST_CLASSES]:
        yield at, Histogram.of(chances[truth == at, at]), Histogram.of(chances[truth != at, at])


def _correlates(moments: Moments, level: float) -> Measured:
    for variable, name in ((PREDICTION, "prediction"), (LABEL, "label")):
        least = _ROUNDING * abs(moments.means[variable])
        if moments.rows < 3 or math.sqrt(moments.variance(variable)) <= least:
            return Measured("failed", f"The {name}s do not vary. {_NO_BETTER}")
    spread = math.sqrt(moments.variance(LABEL) * moments.variance(PREDICTION))
    r, freedom = moments.products[LABEL, PREDICTION] / moments.rows / spread, moments.rows - 2
    t = r * math.sqrt(freedom / max(1 - r * r, _ROUNDING))
    detail = f"The correlation of predictions and labels is {r:.2f}."
    return _measured(stdtr(freedom, -t) <= level, detail)


def _measured(is_met: bool, detail: str) -> Measured:
    return Measured("met", detail) if is_met else Measured("failed", f"{detail} {_NO_BETTER}")
