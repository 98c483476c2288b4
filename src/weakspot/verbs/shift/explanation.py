"""Which explanations of a gap deserve to be given first."""

from weakspot.records.two_tables import Parts
from weakspot.report.numbers import Units, metric_words, number, percent, share_of
from weakspot.verbs.shift.result import Drift, ShiftResult
from weakspot.wording import shortened

NEARLY_ALL = 0.9
_MAIN_SHARE = 0.5
_NOTABLE_BIAS = 0.25
"""As a share of a typical error."""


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


def bias_sentence(report: ShiftResult) -> str:
    """Empty unless the target's predictions are clearly off, and more so than the reference's."""
    before, now = report.reference, report.target
    if not (before.bias and now.bias) or before.mean_label is None or now.mean_label is None:
        return ""
    is_low = now.bias.high < min(0, before.bias.low)
    if not is_low and now.bias.low <= max(0, before.bias.high):
        return ""
    # In a large table even a trifling bias is clear, and must not distract from a real cause.
    if not now.overall or not report.gap or report.gap.low <= 0:
        return ""
    sizes = {"absolute_error": now.overall.value, "squared_error": abs(now.overall.value) ** 0.5}
    least = _NOTABLE_BIAS * sizes.get(report.metric, abs(now.mean_label) / 10)
    if abs(now.bias.value - before.bias.value) < least:
        return ""
    rise = (
        now.mean_label / before.mean_label - 1 if min(before.mean_label, now.mean_label) > 0 else 0
    )
    change = f" ({'up' if rise > 0 else 'down'} {share_of(abs(rise))})" * (abs(rise) >= 0.01)
    return (
        f"Predictions are now {number(abs(now.bias.value))} too {'low' if is_low else 'high'} on "
        f"average. The average actual value went from {number(before.mean_label)} to "
        f"{number(now.mean_label)}{change}, and the average prediction from "
        f"{number(before.mean_label + before.bias.value)} to "
        f"{number(now.mean_label + now.bias.value)}."
    )


def label_sentences(report: ShiftResult) -> list[str]:
    if (one := main_label_change(report)) is None or one.cost is None:
        return []
    return [
        f"The labels changed: {shortened(one.change, 120)} went from "
        f"{percent(one.reference_share)} to {percent(one.share)} of the rows. That alone would "
        f"make the {metric_words(report.metric)} worse by "
        f"{Units(report.measure).gap(one.cost.value)}."
    ]
