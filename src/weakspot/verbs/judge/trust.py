"""A verdict on the judge, in words. The thresholds are rules of thumb, and no tests."""

from bisect import bisect_right

from weakspot.records.base import Estimate
from weakspot.verbs.judge.result import ClassAgreement, JudgeResult

_STRENGTHS = ("weak", "moderate", "good", "very good")
_KAPPAS, _CORRELATIONS = (0.4, 0.6, 0.8), (0.5, 0.7, 0.9)
"""Where each strength after the first begins."""


def _beyond_chance(result: JudgeResult) -> tuple[Estimate | None, tuple[float, float, float]]:
    if result.agreement_is_correlation:
        return result.agreement, _CORRELATIONS
    return result.kappa, _KAPPAS


def strength(result: JudgeResult) -> str | None:
    """Goes by the figure as it is shown."""
    found, steps = _beyond_chance(result)
    return _STRENGTHS[bisect_right(steps, round(found.value, 2))] if found else None


def strengths(result: JudgeResult) -> str | None:
    """What the ends of the interval allow, such as "weak to moderate"."""
    found, steps = _beyond_chance(result)
    if found is None:
        return None
    ends = (_STRENGTHS[bisect_right(steps, round(end, 2))] for end in (found.low, found.high))
    return " to ".join(dict.fromkeys(ends))


def scale(result: JudgeResult) -> str:
    _, (moderate, good, very_good) = _beyond_chance(result)
    return (
        f"As a rule of thumb, {moderate} or more is moderate, {good} is good, and {very_good} is "
        "very good."
    )


def most_missed(result: JudgeResult) -> ClassAgreement | None:
    """A verdict that the judge is confirmed to miss more often than not."""
    missed = [one for one in result.classes if one.agreement.high < 0.5 and not result.has_grades]
    return min(missed, key=lambda one: one.agreement.value, default=None)


def verdict(result: JudgeResult, is_biased: bool) -> str:
    found, (moderate, good, very_good) = _beyond_chance(result)
    if is_biased or (found and found.value < moderate and found.high < good):
        return "The judge cannot be trusted on its own"
    is_weak_somewhere = result.findings or most_missed(result)
    if found and found.low >= good and not is_weak_somewhere:
        return "The judge can mostly be trusted"
    is_middling = found and found.low >= moderate / 2 and found.value < very_good
    if is_weak_somewhere or is_middling:
        return "The judge can be trusted only in part"
    return "These labels cannot show whether the judge can be trusted"
