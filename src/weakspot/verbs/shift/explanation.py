"""Which explanations of a gap deserve to be given first."""

from weakspot.records.two_tables import Parts
from weakspot.report.numbers import Units, metric_words, percent
from weakspot.verbs.shift.result import Drift, ShiftResult
from weakspot.wording import shortened

NEARLY_ALL = 0.9
_MAIN_SHARE = 0.5


def barely_overlap(report: ShiftResult) -> bool:
    return report.overlap is not None and report.overlap.is_poor


def trusted_parts(report: ShiftResult) -> Parts | None:
    return None if barely_overlap(report) else report.parts


def main_label_change(report: ShiftResult) -> Drift | None:
    """The drift of the label, if it alone would cause at least half of a confirmed gap."""
    if report.gap is None or report.gap.low <= 0:
        return None
    least = _MAIN_SHARE * report.gap.value
    harmful = (d for d in report.drifted_outcomes if (d.role, d.verdict) == ("label", "harmful"))
    return next((one for one in harmful if one.cost and one.cost.value >= least), None)


def labels_changed_beyond_mix(report: ShiftResult) -> bool:
    """False if other kinds of case are enough to explain the new labels."""
    parts = trusted_parts(report)
    return main_label_change(report) is not None and (parts is None or parts.concept.low > 0)


def label_sentences(report: ShiftResult) -> list[str]:
    if (one := main_label_change(report)) is None or one.cost is None:
        return []
    return [
        f"The labels changed: {shortened(one.change, 120)} went from "
        f"{percent(one.reference_share)} to {percent(one.share)} of the rows. That alone would "
        f"make the {metric_words(report.metric)} worse by "
        f"{Units(report.measure).gap(one.cost.value)}."
    ]
