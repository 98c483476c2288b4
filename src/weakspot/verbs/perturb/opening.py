"""The top of the report of `perturb`: the answer, how much it matters, and what to do."""

from collections.abc import Iterator, Sequence

from weakspot.report.document import Block, Code, Paragraph, what_to_do
from weakspot.report.numbers import RATES, Units, metric_words, percent
from weakspot.verbs.perturb.result import ONE_OF_SEVERAL, REFUSAL, Perturbation, PerturbResult
from weakspot.wording import counted, joined

_FEWEST_ROWS = 10
_RARE = 0.01
_STABLE = 0.05
"""The model is called stable only if the flip rate's interval ends below this."""
_MOST_NAMED = 3


def _affected(one: Perturbation) -> int:
    """A move the wrong way is a fault however small it is."""
    return one.flips if one.large_moves is None or one.expected != "same" else one.large_moves


def is_averaged(one: Perturbation) -> bool:
    return one.description.startswith(ONE_OF_SEVERAL)


def is_rare(one: Perturbation) -> bool:
    """It affects a few scattered rows, and is of a kind for which that does not matter."""
    always_matters = one.expected != "same" or one.name.startswith("swap:") or is_averaged(one)
    is_confirmed = harms(one) or bool(one.findings)
    return 0 < _affected(one) < _RARE * one.n and not (always_matters or is_confirmed)


def is_weakness(one: Perturbation) -> bool:
    return _affected(one) > 0 and not is_rare(one)


def _is_stable(one: Perturbation) -> bool:
    is_doubtful = is_weakness(one) or harms(one) or is_averaged(one)
    return not is_doubtful and one.flip_rate is not None and one.flip_rate.high < _STABLE


def harms(one: Perturbation) -> bool:
    return one.gap is not None and one.gap.low > 0


def search_flipped(report: PerturbResult) -> bool:
    return report.smallest is not None and report.smallest.median_size is not None


def is_barely_tested(report: PerturbResult, one: Perturbation) -> bool:
    return 0 < one.n < min(_FEWEST_ROWS, report.n) and not (one.flips or one.large_moves)


def crashes(report: PerturbResult) -> str:
    """What the model raised an error on, in words. It is empty if there was no error."""
    refused = [one.name for one in report.perturbations if (one.reason or "").startswith(REFUSAL)]
    return joined("missing values" if name == "missing" else name for name in refused)


def headline(report: PerturbResult, tried: Sequence[Perturbation]) -> str:
    if not (causes := crashes(report)):
        return _sensitivity(report, tried)
    if any(map(is_weakness, tried)):
        return f"{_sensitivity(report, tried)}, and crashes on {causes}"
    return f"The model crashes on {causes}"


def _sensitivity(report: PerturbResult, tried: Sequence[Perturbation]) -> str:
    stable = [one for one in tried if _is_stable(one)]
    if weak := [one for one in tried if is_weakness(one)]:
        but = f", but stable under {_in_words(stable, 'other change')}" * (
            bool(stable) and not crashes(report)
        )
        return f"The model is sensitive to {_in_words(weak, 'change')}{but}"
    if any(map(is_rare, tried)):
        verdict = "No clear weakness was found"
        if len(stable) == len(tried):
            verdict = f"The model is stable under {_in_words(stable, 'change')}"
        if not (most := max(one.flips / one.n for one in tried)):
            return f"{verdict}: no answer changed"
        worse = ", and the results get worse" * any(map(harms, tried))
        return f"{verdict}: {'up to ' * (len(tried) > 1)}{percent(most)} of answers changed{worse}"
    if any(one.flips for one in tried):
        return "Only borderline answers change" + ", but the results get worse" * any(
            map(harms, tried)
        )
    if search_flipped(report):
        return "A search found changes that alter the model's answer"
    if tried or report.smallest:
        return "No change that was tried altered the model's answer"
    return "Nothing could be measured"


def _in_words(some: Sequence[Perturbation], noun: str) -> str:
    def worded(name: str) -> str:
        if name.startswith("swap:"):
            return f"swapping “{name.removeprefix('swap:')}”"
        return {"missing": "missing values", "noise": "noise"}.get(name, f"“{name}”")

    if len(some) > _MOST_NAMED:
        return counted(len(some), noun)
    return joined(worded(one.name) for one in some)


def opening(report: PerturbResult, tried: Sequence[Perturbation]) -> Iterator[Block]:
    """`tried` has the clearest weakness first."""
    harmful = [one for one in tried if harms(one)]
    causes = crashes(report)
    guard = f"If {causes} can occur in real use, also handle that before the model is called."

    def advise(*advice: str | Code) -> Paragraph:
        return what_to_do(*advice, *([guard] if causes else []))

    if weak := [one for one in tried if is_weakness(one)]:
        yield Paragraph(f"{_effect(report, weak[0])}{_harm(report, weak[0])}{_others(tried)}")
        yield advise(_remedy(weak[0]))
    elif flipping := [one for one in tried if one.flips or is_rare(one)]:
        most = harmful[0] if harmful else max(flipping, key=lambda one: one.flips / one.n)
        yield Paragraph(
            (
                f"“{most.name}” changes the answer {_share(report, most)}.{_harm(report, most)}",
                _small_moves(report, tried),
            )
        )
        yield advise(
            "If borderline decisions matter, have a person review the rows near the threshold. "
            "Other changes may move the model further, so test any that you expect in real use."
        )
    elif report.smallest and search_flipped(report):
        found = report.smallest
        yield Paragraph(
            "By trying many changes to each row, it altered the answer on "
            f"{RATES.estimate(found.flip_rate, report.alpha)} of {counted(found.n, 'row')}."
        )
        yield advise(
            "Read the sizes and examples below, and decide whether changes that small should "
            "matter."
        )
    elif tried or report.smallest:
        yield Paragraph(
            "No other change that was tried altered its answer. "
            * bool(causes)
            + f"The model was tested on {counted(report.n, 'row')}. This does not show that it is "
            "robust, because other changes may still affect it."
        )
        yield advise(
            "Test the changes that you expect in real use, by giving your own function to",
            Code("--perturbations"),
            ".",
        )
    else:
        yield Paragraph("None of the changes could be measured. The reasons are below.")
        yield advise("Choose changes that fit your data with", Code("--perturbations"), ".")


def _small_moves(report: PerturbResult, tried: Sequence[Perturbation]) -> str:
    if report.tolerance is None:
        return ""
    most = max(tried, key=lambda one: one.large_moves or 0)
    if most.large_moves:
        rows = counted(most.large_moves, "row")
        return f"The model's score rarely moved far: in {rows} under “{most.name}”."
    return (
        "The model's score never moved far, so the answers that changed were already close to the "
        "threshold."
    )


def _others(tried: Sequence[Perturbation]) -> str:
    """The size of each effect but the first."""
    rates = [
        f"{percent(one.flips / one.n)} for “{one.name}”"
        + " (an average over columns)" * is_averaged(one)
        + " (it only moves the score)" * (not one.flips)
        for one in tried[1:]
        if is_weakness(one)
    ]
    said = f" The share of answers affected is {joined(rates)}." * bool(rates)
    if stable := [one for one in tried if _is_stable(one)]:
        most = percent(max(one.flip_rate.high for one in stable if one.flip_rate))
        said += f" Where the model is stable, at most {most} of its answers change."
    return said


def _share(report: PerturbResult, one: Perturbation) -> str:
    assert one.flip_rate is not None
    rate = RATES.estimate(one.flip_rate, report.alpha)
    return f"on {one.flips:,} of the {counted(one.n, 'row')} that it alters, or {rate}"


def _effect(report: PerturbResult, one: Perturbation) -> str:
    start = f"The clearest weakness is “{one.name}”, which"
    if one.expected != "same":
        return f"{start} moves the model's output the wrong way {_share(report, one)}."
    if one.flips:
        return f"{start} changes the model's answer {_share(report, one)}."
    return (
        f"{start} moves the model's score a long way on {one.large_moves:,} of the "
        f"{counted(one.n, 'row')} that it alters, although no answer changes."
    )


def _harm(report: PerturbResult, one: Perturbation) -> str:
    if not (harms(one) and one.before and one.after and report.measure and report.metric):
        return ""
    before, after = map(Units(report.measure).value, (one.before.value, one.after.value))
    return (
        f" On those {one.n:,} rows, the {metric_words(report.metric)} goes from {before} to "
        f"{after}."
    )


def _remedy(one: Perturbation) -> str:
    if one.expected != "same":
        return (
            "If this direction must always hold, retrain the model with a monotonic constraint, "
            "which most gradient boosting libraries offer."
        )
    if one.name.startswith("swap:"):
        return (
            "If this column should not affect the answer, retrain the model without it. Other "
            "columns may stand in for it, so also compare the groups with the groups command."
        )
    return (
        "Check that this change really should not matter for your task. If it can happen in real "
        "use, clean the input before the model sees it, or retrain with altered rows added."
    )
