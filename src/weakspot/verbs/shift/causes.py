"""Hypotheses about why the data changed, each with the evidence that points to it."""

from collections.abc import Iterator

import numpy as np

from weakspot.outcomes.outcomes import ClassOutcomes
from weakspot.report.numbers import Units, percent
from weakspot.search.two_tables.table_pair import TablePair
from weakspot.verbs.shift.explanation import (
    label_sentences,
    labels_changed_beyond_mix,
    trusted_parts,
)
from weakspot.verbs.shift.result import Cause, ShiftFinding, ShiftResult
from weakspot.wording import counted, listed

_MOST_CITED = 2
_NARROW_SHARE = 0.5
_NOTABLE_SHARE = 0.05
_ONE_WAY_SHARE = 0.85


def likely_causes(report: ShiftResult, pair: TablePair) -> tuple[Cause, ...]:
    """The one that could account for more of the gap comes first."""
    if not _needs_a_cause(report):
        return ()
    causes = [
        Cause(
            kind="sample_selection",
            hypothesis="The two tables may have been drawn from different parts of the population.",
            evidence=tuple(_selection(report)),
            to_settle="Compare how each table was sampled and filtered. Then draw a new reference "
            "in the same way as the target. If sampling is the cause, the gap will disappear.",
        ),
        Cause(
            kind="non_stationarity",
            hypothesis="The data pipeline, the labelling or the world itself may have changed.",
            evidence=tuple(_change(report)),
            to_settle="Look for changes of policy, instruments, pipeline or labelling rules "
            "between the tables. Have one team relabel a sample of each, and score the model on "
            "fresh data from the reference's own source.",
        ),
        Cause(
            kind="adversarial_change",
            hypothesis="People who benefit from one prediction may have learned to game the model.",
            evidence=tuple(line for one in report.findings for line in _gaming(one, pair))[
                :_MOST_CITED
            ],
            to_settle="Ask who benefits from that prediction, and whether they can influence the "
            "inputs. Compare with cases that the model's decisions never affected. A changed "
            "labelling rule or a broken input would look the same.",
        ),
    ]
    parts, has_change = report.parts, report.timeline and report.timeline.change_point
    is_mostly_concept = parts and parts.concept.value > parts.mix.value + parts.unseen.value
    if is_mostly_concept or has_change or labels_changed_beyond_mix(report):
        causes = [*causes[1:], causes[0]]
    return tuple(cause for cause in causes if cause.evidence)


def _needs_a_cause(report: ShiftResult) -> bool:
    if report.findings or (report.timeline and report.timeline.change_point):
        return True
    if sum(one.share for one in report.uncovered) >= _NOTABLE_SHARE:
        return True
    if report.gap is None:
        return any(one.verdict != "harmless" for one in report.drifted)
    return report.gap.low > 0


def _selection(report: ShiftResult) -> Iterator[str]:
    units = Units(report.measure)
    if (parts := trusted_parts(report)) and parts.mix.low > 0:
        yield f"The mix of cases accounts for {units.gap(parts.mix.value)} of the gap."
    if not labels_changed_beyond_mix(report):
        yield from label_sentences(report)
    for one in (*report.uncovered[:_MOST_CITED], *report.grown[:_MOST_CITED]):
        yield (
            f"Rows with {one.rule} are {percent(one.reference_share)} of the reference and "
            f"{percent(one.share)} of the target."
        )
    if harmful := [one.column for one in report.drifted if one.verdict == "harmful"]:
        yield f"Drift in {listed(harmful, 4)} made the metric worse."


def _change(report: ShiftResult) -> Iterator[str]:
    units, timeline = Units(report.measure), report.timeline
    if labels_changed_beyond_mix(report):
        yield from label_sentences(report)
    if (parts := trusted_parts(report)) and parts.concept.low > 0:
        size = units.gap(parts.concept.value)
        yield f"Worse results on similar cases account for {size} of the gap."
    for one in report.findings[:_MOST_CITED]:
        yield f"Among rows with {one.rule}, similar cases got worse by {units.gap(one.gap.value)}."
    if timeline and (change := timeline.change_point):
        yield (
            f"The metric went from {units.value(change.before.value)} to "
            f"{units.value(change.after.value)} around {change.at}."
        )
    if timeline and timeline.trend and timeline.trend.low > 0:
        size = units.gap(timeline.trend.value)
        yield f"The trend along {timeline.column!r} shows the metric getting worse by {size}."
    emptier = [one for one in report.drifted if one.missing > 2 * one.reference_missing + 0.05]
    for drift in emptier[:_MOST_CITED]:
        yield (
            f"{drift.column!r} is missing in {percent(drift.missing)} of the target, against "
            f"{percent(drift.reference_missing)} of the reference."
        )


def _gaming(finding: ShiftFinding, pair: TablePair) -> Iterator[str]:
    """Gaming is local, and its new errors all end in the prediction that pays."""
    outcomes, (reference, target) = pair.scored.losses.outcomes, pair.measured
    if not isinstance(outcomes, ClassOutcomes) or pair.scored.losses.metric.needs == "positive":
        return
    if finding.is_widespread or finding.n > _NARROW_SHARE * target.sum():
        return
    wrong = finding.rule.mask(pair.dataset.table) & (outcomes.truth != outcomes.predicted)
    wrong, count = wrong & outcomes.known, len(outcomes.classes.names)
    before, after = (
        np.bincount(outcomes.predicted[wrong & side], minlength=count)
        for side in (reference, target)
    )
    added = np.maximum(after - before * finding.n / finding.n_reference, 0)
    if added.max() > _ONE_WAY_SHARE * added.sum():
        yield (
            f"Among the {counted(finding.n, 'row')} with {finding.rule}, "
            f"{added.max() / added.sum():.0%} of the added errors are predictions of "
            f"{outcomes.classes.names[added.argmax()]!r}."
        )
