"""The opening of a repair's report: the gain, what it costs, and what to do."""

from collections.abc import Iterator

from weakspot.records.base import Estimate, Measure
from weakspot.report.document import Block, Code, Paragraph, what_to_do
from weakspot.report.numbers import Units, bracketed, metric_words, percent, share_of
from weakspot.report.rules import in_words
from weakspot.verbs.repair.result import Decisions, Effect, RepairResult
from weakspot.wording import counted, joined, plain_number, shortened

_MUCH_FURTHER = 1.5

_MEANINGS = {
    "log_loss": "Log loss measures how far the predicted probabilities are from what happened.",
    "brier": "The Brier score measures how far the predicted probabilities are from what happened.",
}


def output_units(result: RepairResult) -> Units:
    return Units(Measure(is_rate=result.output.kind != "number", higher_is_better=False))


def headline(result: RepairResult) -> str:
    if not result.patch:
        return "No patch was shown to help"
    harm = f", but harms {counted(len(result.worse), 'subgroup')}" * bool(result.worse)
    steps, gain = counted(len(result.patch), "step"), share_of(result.gain.value)
    return f"A patch with {steps} reduces the {_loss(result)} by {gain}{harm}"


def lead(result: RepairResult) -> Iterator[Block]:
    if not result.patch:
        yield from _without_a_patch(result)
        return
    course, metric = "", metric_words(result.metric)
    if own := result.scorecard.get(result.metric):
        before, after = (Units(own.measure).value(e.value) for e in (own.baseline, own.overall))
        subject = "it" if _loss(result) == metric else f"the {metric}"
        course = f", taking {subject} from {before} to {after}"
    yield Paragraph(
        (
            "A patch corrects the model's output without retraining. Trial patches, each tested on "
            f"rows that were not used to build it, remove {_gain(result, result.gain)}{course}. "
            "Expect that gain only on rows like these.",
            _MEANINGS.get(result.metric, ""),
        )
    )
    if result.decisions:
        yield Paragraph(_decisions(result, result.decisions))
    prices = [
        f"the {metric_words(name)} (from {Units(one.measure).value(one.baseline.value)} to "
        f"{Units(one.measure).value(one.overall.value)})"
        for name, one in result.scorecard.items()
        if one.verdict == "worse"
    ]
    if prices:
        yield Paragraph(f"There is a cost: the trial patches worsen {joined(prices)}.", "warning")
    if setback := _setback(result):
        yield Paragraph(setback, "warning")
    elif not result.worse:
        yield Paragraph(
            "No subgroup was shown to get worse, though small harms can be missed.", "quiet"
        )
    yield what_to_do(
        "Decide whether the gain is worth the cost." * bool(prices or result.worse or setback),
        "To use the patch, save it with",
        Code("--out patch.json"),
        "and run",
        Code("weakspot apply patch.json new.csv"),
        ". A patch only treats the symptom, so also find out why the model is off in the rows "
        "listed below.",
    )


def as_saved(one: Effect) -> tuple[float, float | None]:
    """The mean output and the metric. An older report has only those of the trial patches."""
    if one.predicted_saved is None:
        return one.predicted_after, one.metric_after
    return one.predicted_saved, one.metric_saved


def _setback(result: RepairResult) -> str | None:
    """The report's own figures can show a harm that the search for harm did not confirm."""

    def added_miss(one: Effect) -> float:
        predicted, metric = as_saved(one)
        before, after = (abs(p - one.observed) for p in (one.predicted_before, predicted))
        if one.metric_before is None or metric is None:
            return 0.0
        rise = (metric - one.metric_before) * (-1) ** result.measure.higher_is_better
        return one.n * (after - before) if rise > 0 and after > _MUCH_FURTHER * before else 0.0

    one = max((*result.effects, *result.other_defects), key=added_miss, default=None)
    if result.worse or one is None or one.rule is None or not added_miss(one):
        return None
    show, of = output_units(result).value, f" for {one.for_class!r}" * (one.for_class is not None)
    moves = "the trial patches move" if one.predicted_saved is None else "it moves"
    return (
        f"The patch may do harm where {shortened(in_words(one.rule), 300)} "
        f"({counted(one.n, 'row')}), though this is not confirmed: {moves} the average "
        f"prediction{of} from {show(one.predicted_before)} to {show(as_saved(one)[0])}, and the "
        f"actual value is {show(one.observed)}."
    )


def _loss(result: RepairResult) -> str:
    metric = metric_words(result.metric)
    return f"errors that count against {metric}" if result.measure.higher_is_better else metric


def _gain(result: RepairResult, gain: Estimate) -> str:
    interval = bracketed(f"{percent(gain.low)} to {percent(gain.high)}", result.alpha)
    return f"{percent(gain.value)} of the {_loss(result)} {interval}"


def _decisions(result: RepairResult, decisions: Decisions) -> str:
    opening, ways = "The trial patches change", ""
    if decisions.to_positive is not None and result.output.threshold is not None:
        opening = f"At a threshold of {plain_number(result.output.threshold)}, {opening.lower()}"
        counts = {
            result.output.positive: decisions.to_positive,
            result.output.negative: decisions.changed - decisions.to_positive,
        }
        ways = ", " + joined(
            f"{'all' if count == decisions.changed else f'{count:,}'} to {name!r}"
            for name, count in counts.items()
            if count
        )
    if not decisions.changed:
        return f"{opening} no row's predicted class."
    return (
        f"{opening} {decisions.changed:,} of {result.n:,} predictions "
        f"({share_of(decisions.changed, result.n)}){ways}. That fixes "
        f"{counted(decisions.now_right, 'error')} and creates "
        f"{counted(decisions.now_wrong, 'new one')}."
    )


def _without_a_patch(result: RepairResult) -> Iterator[Block]:
    tried = "No correction looked promising enough to test."
    if gain := result.rejected_gain:
        verdict = "made the model worse" if gain.high < 0 else "may not help at all"
        tried = (
            "Trial patches, each tested on rows that were not used to build it, removed "
            f"{_gain(result, gain)}, so patching {verdict}."
        )
    yield Paragraph(
        f"{tried} The result is an empty patch, which leaves every output as it is. That does not "
        f"show that the model is sound: {counted(result.n, 'row')} may be too few, or its faults "
        "may not follow a short rule."
    )
    yield what_to_do(
        "Leave the model's output unchanged, or try again with more labelled rows. Run",
        Code("weakspot audit"),
        "to see how large a defect (a subgroup whose predictions are too high or too low) could "
        "have been missed.",
    )
