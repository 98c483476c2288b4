"""The report of `shortcuts`."""

import re
from collections.abc import Iterator

from weakspot.report.common_sections import framed
from weakspot.report.document import (
    Badge,
    Block,
    Code,
    Document,
    Grid,
    Line,
    Paragraph,
    Plots,
    Section,
    in_brief,
    in_full,
    what_to_do,
)
from weakspot.report.numbers import (
    RATES,
    Units,
    metric_words,
    p_text,
    percent,
    sentence_case,
    share_of,
)
from weakspot.report.plots import Interval, IntervalPlot
from weakspot.verbs.shortcuts.result import Baseline, Giveaway, ShortcutsResult
from weakspot.wording import counted, interval_name, plain_percent, shortened

_GIVEAWAYS_IN_BRIEF = 4
_OVERLAP_CLUE = re.compile(r"share of words also in (.+) (<=|>) ([\d.]+)")
_PARTS = {
    "options": "the answer options",
    "surface": "length and punctuation",
    "overlap": "word overlap",
    "metadata": "the metadata",
}


def document(report: ShortcutsResult) -> Document:
    leaking = sorted(
        (one for one in report.baselines if one.leaks), key=lambda one: -one.accuracy.value
    )
    found = counted(len(leaking), "shortcut")
    featured = leaking[0] if leaking else _suspect(report)
    return framed(
        report,
        title="Shortcuts",
        headline=f"The benchmark has {found}" if leaking else "No shortcut was confirmed",
        tone="bad" if leaking else "warning" if _suspect(report) else "neutral",
        lead=list(_lead(report, leaking[0]) if leaking else _nothing_found(report)),
        sections=[
            Section("What was tried", list(_baselines(report, featured))),
            Section("Your model", list(_model(report))),
            *(Section(f"Clues in {_part(one)}", _giveaways(one)) for one in leaking),
        ],
        promise=[
            "If no baseline is really better than always giving the most common label, the chance "
            f"that this report confirms any shortcut is at most {plain_percent(report.alpha)}. "
            "That assumes that the rows (or the clusters, if you named them) are independent. "
            "With clusters it is an approximation, which was checked by simulation.",
            f"Accuracy is measured by {report.folds}-fold cross-validation, and its interval does "
            "not include the randomness of training. The p-values use only one fold "
            f"({counted(report.held_out, 'row')}), because folds that share training rows are not "
            "independent. They are adjusted for the number of baselines.",
            "The baselines are linear models. A more powerful model may find more shortcuts.",
            "A shortcut shows that a model could score well without doing the task. It does not "
            "show that your model does so.",
            "The clues were picked because they stand out, and were not tested one by one.",
        ],
    )


def _part(baseline: Baseline) -> str:
    """The part of a row that it sees."""
    return _PARTS.get(baseline.sees) or f"“{baseline.inputs[0]}”"


def _why_overlap_counts(baseline: Baseline) -> str:
    """It is the one baseline that reads every text, so it can look like doing the task."""
    if baseline.sees != "overlap":
        return ""
    return (
        " Word overlap is the share of one text's words that are also in the other. It takes both "
        "texts, but ignores what the words mean, so it should not be enough for the task."
    )


def _guessing(report: ShortcutsResult) -> str:
    return (
        f"Always giving the most common label, “{report.largest_class}”, gets "
        f"{percent(report.largest_share)}"
    )


def _score(report: ShortcutsResult, baseline: Baseline) -> str:
    return (
        f"A simple model that sees only {_part(baseline)} gets "
        f"{RATES.estimate(baseline.accuracy, report.alpha)} of {counted(report.n, 'row')} right. "
        f"{_guessing(report)}.{_why_overlap_counts(baseline)}"
    )


def _lead(report: ShortcutsResult, best: Baseline) -> Iterator[Block]:
    yield Paragraph(f"A model can beat guessing without doing the task. {_score(report, best)}")
    if (found := report.model) and found.easy.inside and found.hard.inside:
        easy, hard = map(
            Units(found.measure).value, (found.easy.inside.value, found.hard.inside.value)
        )
        yield Paragraph(
            f"Your model's {metric_words(found.metric)} is {easy} on the rows that this shortcut "
            f"gets right, and {hard} on the rest."
        )
    if not report.n_hard:
        yield what_to_do(
            "Do not rely on scores from this benchmark, since the shortcut gets every row right. "
            "Rewrite the rows so that it no longer works."
        )
        return
    yield what_to_do(
        f"Also report scores on the {counted(report.n_hard, 'row')} "
        f"({share_of(report.n_hard, report.n)}) that this shortcut gets wrong, which",
        Code("--save-hard-rows"),
        "saves. To fix the benchmark, add or rewrite rows until the shortcut no longer works.",
    )


def _suspect(report: ShortcutsResult) -> Baseline | None:
    """The test uses one fold, so it can miss what the accuracy on all rows makes plain."""
    above = (one for one in report.baselines if one.accuracy.low > report.largest_share)
    return max(above, key=lambda one: one.accuracy.value, default=None)


def _nothing_found(report: ShortcutsResult) -> Iterator[Block]:
    if suspect := _suspect(report):
        yield Paragraph(
            f"There may be one, but the data is not enough to be sure. {_score(report, suspect)}"
        )
        yield what_to_do(
            "Test more rows, or more clusters if you named a cluster column. Until then, treat it "
            "as a possible shortcut."
        )
        return
    yield Paragraph(
        f"{_guessing(report)} of {counted(report.n, 'row')} right. No simple model that sees only "
        "part of each row was confirmed to do better. This does not show that the benchmark has "
        f"no shortcuts: the test used {counted(report.held_out, 'row')}, and a more powerful "
        "model may find one."
    )
    yield what_to_do(
        "Nothing here calls for a change. For a stricter check, run your own model with part of "
        "each row hidden."
    )


def _baselines(report: ShortcutsResult, featured: Baseline | None) -> Iterator[Block]:
    """The opening has already described the `featured` one."""
    plot = IntervalPlot(
        title="Accuracy from only part of each row",
        show=percent,
        show_tick=RATES.tick,
        intervals=[Interval.of(_part(one), one.accuracy, one.leaks) for one in report.baselines],
        reference=report.largest_share,
        caption="The dashed line is the accuracy of always giving the most common label. "
        "Baselines in colour are confirmed to beat it.",
    )
    yield Paragraph(
        "Each baseline is a simple model that sees only part of each row. It is a shortcut if it "
        "is confirmed to beat always giving the most common label."
        + "".join(_why_overlap_counts(one) for one in report.baselines if one is not featured),
        "quiet",
    )
    yield Plots([plot])
    rows: list[list[Line]] = [
        [
            _part(one),
            RATES.estimate(one.accuracy),
            p_text(one.p_adjusted),
            Badge("shortcut", "bad") if one.leaks else "not confirmed",
        ]
        for one in report.baselines
    ]
    accuracy = f"Accuracy ({interval_name(report.alpha)})"
    yield Grid(("Baseline sees only", accuracy, "Adjusted p-value", "Result"), rows, (1, 2))


def _model(report: ShortcutsResult) -> Iterator[Block]:
    if report.model is None:
        return
    units, parts = Units(report.model.measure), {"All rows": report.model.overall}
    if report.shortcut:
        parts |= {
            "The shortcut gets right": report.model.easy,
            "The shortcut gets wrong": report.model.hard,
        }
    rows = [
        [name, f"{part.n:,}", units.estimate(part.inside) if part.inside else part.reason or ""]
        for name, part in parts.items()
    ]
    metric = f"{sentence_case(metric_words(report.model.metric))} ({interval_name(report.alpha)})"
    yield Grid(("Which rows", "Rows", metric), rows, (1, 2))
    if report.shortcut:
        remark = (
            "A model that relies on the shortcut does worse on the rows that the shortcut gets "
            "wrong. A drop is not proof, because those rows may also be harder in other ways, and "
            "have a different mix of labels."
        )
        yield Paragraph(remark, "quiet")


def _clue(one: Giveaway) -> str:
    if one.clue.startswith("“"):
        return f"{one.column} contains {one.clue}"
    if overlap := _OVERLAP_CLUE.fullmatch(one.clue):
        other, sign, share = overlap.groups()
        amount = f"{'over' if sign == '>' else 'up to'} {plain_percent(float(share))}"
        return f"{amount.replace('up to 0%', 'none')} of {one.column} is in {other}"
    is_predicate = one.clue.startswith(("is ", "=", "<", ">"))
    return f"{one.column}{' ' if is_predicate else ': '}{one.clue}"


def _giveaways(baseline: Baseline) -> list[Block]:
    rows = [
        [
            shortened(_clue(one), 100),
            f"{one.n:,}",
            one.label,
            share_of(one.share),
            share_of(one.usual_share),
        ]
        for one in baseline.giveaways
    ]
    headers = ("Clue", "Rows", "Label", "With the clue", "In all rows")
    return [
        in_brief(Grid(headers, rows[:_GIVEAWAYS_IN_BRIEF], (1, 3, 4))),
        in_full(Grid(headers, rows, (1, 3, 4))),
    ]
