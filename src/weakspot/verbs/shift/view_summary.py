"""The opening of a shift report: how much worse, why, and what to do."""

from collections.abc import Iterator

from weakspot.records.base import Estimate
from weakspot.report.document import Block, Code, Inline, Paragraph, Tone, what_to_do
from weakspot.report.hypotheses import tally_sentence
from weakspot.report.numbers import Units, metric_words, share_of
from weakspot.report.rules import in_words
from weakspot.report.worse_classes import where_worse
from weakspot.verbs.shift.explanation import (
    barely_overlap,
    bias_sentence,
    label_sentences,
    labels_changed_beyond_mix,
    trusted_parts,
)
from weakspot.verbs.shift.result import ShiftResult, Side
from weakspot.verbs.shift.view_rules import searched_for_rules
from weakspot.wording import counted, joined, shortened

_SOURCES = {
    "mix": "a harder mix of cases",
    "concept": "the model doing worse on similar cases",
    "unseen": "kinds of case that the reference lacks",
}
_MOST_OF_THE_GAP = 0.9
_RELIEFS = {
    "mix": "The mix of cases became easier",
    "concept": "The model does better on similar cases",
    "unseen": "The new kinds of case are easier",
}
_ADVICE = {
    "labels": "Check that the labels were recorded in the same way in both tables. If they were, "
    "the change is real: retrain or recalibrate the model on recent rows.",
    "concept": "Find out why similar cases got worse: check the inputs, the data pipeline and the "
    "labels, and retrain on recent rows if nothing is broken.",
    "unseen": "Collect and label more of the cases that the reference lacks, and test on them.",
    "mix": "If the new mix of cases is here to stay, update the test set to match it, and improve "
    "the model on the harder cases.",
}


def headline(report: ShiftResult) -> tuple[str, Tone]:
    units, gap, metric = Units(report.measure), report.gap, metric_words(report.metric)
    if gap is None and report.target.labelled:
        return f"The target has no {report.measure.counts}, so its {metric} is undefined", "warning"
    if gap is None and report.label_free:
        value = units.value(report.label_free.value)
        return f"Without labels, the {metric} is estimated at {value}", "warning"
    if gap is None:
        return "The target could not be measured", "warning"
    if gap.low > 0:
        return f"The {metric} got worse by {units.gap(gap.value)}", "bad"
    overall = "Better overall" if gap.high < 0 else "Not shown to be worse overall"
    if report.findings:
        return f"{overall}, but {counted(len(report.findings), 'subgroup')} got worse", "bad"
    if report.worse_classes:
        return f"{overall}, but {where_worse(report.worse_classes)}", "warning"
    if gap.high < 0:
        overall = f"The {metric} got better by {units.gap(-gap.value)}"
    if not (searched := searched_for_rules(report)).is_telling:
        return f"{overall}; {searched.shortfall}", "warning"
    return overall + f", or in subgroups defined by {searched.in_brief}" * (
        gap.high >= 0
    ), "neutral"


def lead(report: ShiftResult) -> Iterator[Block]:
    units = Units(report.measure)
    if bias := bias_sentence(report):
        yield Paragraph(bias)
    yield Paragraph((_measured(report), _unmeasured(report)))
    labels, parts = [] if bias else label_sentences(report), list(_parts(report))
    if labels and parts:
        parts[0] = f"Seen another way, {parts[0][0].lower()}{parts[0][1:]}"
    if explanation := (*labels, *parts, *_worst_subgroup(report), *_main_change(report)):
        yield Paragraph(explanation)
    if report.uncovered and report.overlap and not barely_overlap(report):
        share = share_of(report.overlap.unseen_share)
        yield Paragraph(f"{share} of the target's rows are unlike any in the reference.")
    if report.gap and report.gap.low <= 0 <= report.gap.high:
        yield Paragraph(
            "The overall difference could be chance, but the target could also be worse by up to "
            f"{units.gap(report.gap.high)}."
        )
    if report.hypotheses:
        yield Paragraph(tally_sentence(report.hypotheses))
    yield what_to_do(*_advice(report))


def _measured(report: ShiftResult) -> str:
    units = Units(report.measure)

    def rows(role: str, side: Side) -> str:
        name = "" if side.name == f"the {role}" else f"{side.name}, "
        return f"the {role} ({name}{side.n:,} {report.measure.counts})"

    sides = (("reference", report.reference), ("target", report.target))
    known = [(side.overall, rows(role, side)) for role, side in sides if side.overall]
    values = [
        f"{units.estimate(value, None if at else report.alpha)} in {where}"
        for at, (value, where) in enumerate(known)
    ]
    return f"The {metric_words(report.metric)} is {', and '.join(values) or 'undefined'}."


def _unmeasured(report: ShiftResult) -> str:
    if report.gap or report.target.labelled or not report.label_free:
        return ""
    return (
        "The target has no labels, so its figure is an estimate: "
        f"{Units(report.measure).estimate(report.label_free)}. If the model now does worse on "
        "similar cases, the estimate will not show it."
    )


def _confirmed_parts(report: ShiftResult) -> dict[str, Estimate] | None:
    """The largest first. None if the target is not worse, or the split cannot be trusted."""
    gap, parts = report.gap, trusted_parts(report)
    if not (gap and gap.low > 0 and parts):
        return None
    return {name: one for name, one in sorted(parts, key=lambda p: -p[1].value) if one.low > 0}


def _parts(report: ShiftResult) -> Iterator[str]:
    if (confirmed := _confirmed_parts(report)) is None:
        return
    if not confirmed:
        yield "The data cannot tell whether the cases got harder or the model got worse on them."
        return
    units = Units(report.measure)
    assert report.gap is not None
    whole = f" of the {units.gap(report.gap.value)}" * (not units.measure.is_rate)
    sources = (f"{_SOURCES[n]} ({units.gap(one.value)}{whole})" for n, one in confirmed.items())
    yield f"The gap comes from {joined(sources, 'and from')}."
    if sum(one.value for one in confirmed.values()) < _MOST_OF_THE_GAP * report.gap.value:
        yield "The data cannot tell where the rest comes from."
    assert report.parts is not None
    for name, one in report.parts:
        if one.high < 0:
            yield f"{_RELIEFS[name]}, which offsets {units.gap(-one.value)}."


def _worst_subgroup(report: ShiftResult) -> Iterator[str]:
    units = Units(report.measure)
    # Without overlap, a rule for most of the rows only repeats the overall gap.
    most = report.target.n / (2 if barely_overlap(report) else 1)
    for one in [one for one in report.findings if not one.is_widespread and one.n <= most][:1]:
        yield (
            f"Where {shortened(in_words(one.rule), 300)}, the {metric_words(report.metric)} went "
            f"from {units.value(one.before.value)} to {units.value(one.inside.value)}."
        )


def _main_change(report: ShiftResult) -> Iterator[str]:
    if report.timeline and (change := report.timeline.change_point):
        yield (
            "The change over time may have been gradual."
            if change.is_gradual
            else f"The main change over time came around {change.at}."
        )


def _advice(report: ShiftResult) -> tuple[Inline, ...]:
    gap, confirmed = report.gap, {*(_confirmed_parts(report) or ())}
    if gap is None and report.target.labelled:
        return (f"Add {report.measure.counts} to the target, or choose another metric.",)
    if gap is None:
        return ("Label a random sample of the target's rows, and run this again with the labels.",)
    if report.findings:
        confirmed.add("concept")
    if labels_changed_beyond_mix(report):
        confirmed = confirmed - {"concept"} | {"labels"}
    if report.uncovered:
        confirmed.add("unseen")
    if confirmed:
        return tuple(advice for name, advice in _ADVICE.items() if name in confirmed)
    if report.worse_classes:
        return ("Look at the errors in the true classes that got worse, which are listed below.",)
    if gap.low > 0:
        return (
            "Check the data pipeline and any drift listed below. More labelled rows, with features "
            "that both tables share, would help to find the cause.",
        )
    if not searched_for_rules(report).is_telling:
        return ("To check subgroups too, pass more rows or more features that both tables have.",)
    return (
        "Nothing here calls for action, though a small or rare change could be missed. To keep "
        "checking as new rows arrive, use",
        Code("weakspot monitor"),
        ".",
    )
