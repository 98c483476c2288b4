"""The report of a repair."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress

from weakspot.errors import WeakspotError
from weakspot.report.common_sections import framed
from weakspot.report.document import (
    Badge,
    Block,
    Bullets,
    Card,
    Code,
    Document,
    Fact,
    Figures,
    Folded,
    Grid,
    Line,
    Paragraph,
    Section,
    in_brief,
    in_full,
)
from weakspot.report.numbers import Units, metric_words, number, sentence_case, share_of
from weakspot.report.paired_scorecard import scorecard_blocks
from weakspot.report.rules import as_sql, in_words
from weakspot.verbs.repair.patch import LARGEST_EXPONENT, Step
from weakspot.verbs.repair.result import Effect, RepairResult
from weakspot.verbs.repair.sql import patch_sql
from weakspot.verbs.repair.view_summary import as_saved, headline, lead, output_units
from weakspot.wording import NO_GUARANTEE, counted, interval_name, joined, plain_number, shortened

_SCALES = {"number": "prediction", "probability": "log-odds", "probabilities": "log-probabilities"}
_CLASSES_SHOWN = 4
_ODDS = "The odds of a probability p are p / (1 - p)"


def document(result: RepairResult) -> Document:
    view, is_harmful = _View(result), bool(result.worse)
    return framed(
        result,
        title="Repair",
        headline=headline(result),
        tone="neutral" if not result.patch else "warning" if is_harmful else "good",
        lead=list(lead(result)),
        sections=[
            Section("The patch", list(view.cards())),
            Section("Where the patch does harm", list(view.worse())),
            Section(
                "Metrics with and without the trial patches",
                list(scorecard_blocks(result.scorecard, result.alpha, "patched", "before")),
            ),
            Section("Defects that have no step in the patch", list(view.other_defects())),
            Section("If you use the patch", list(view.other_uses()) if result.patch else []),
        ],
        promise=list(view.promise()),
    )


class _View:
    def __init__(self, result: RepairResult) -> None:
        self.result, self.units = result, Units(result.measure)
        self.metric = metric_words(result.metric)
        self.outputs = output_units(result)

    def cards(self) -> Iterator[Block]:
        result = self.result
        if guide := tuple(self._how_to_read()):
            yield Paragraph(guide, "quiet")
        for place, (step, effect) in enumerate(zip(result.patch, result.effects, strict=True), 1):
            badges = []
            if step.rule and set(step.rule.columns) & set(result.protected):
                badges.append(Badge("protected attribute", "warning"))
            if step.rule in result.unconfirmed:
                badges.append(Badge("not confirmed alone"))
            title = f"Where {shortened(in_words(step.rule), 300)}" if step.rule else "All rows"
            blocks = [Paragraph(self._adjustment(step)), *self._figures(effect)]
            yield Card(place, title, as_sql(step.rule) if step.rule else None, badges, blocks)
        steps = enumerate(result.patch, 1)
        if weak := [str(place) for place, step in steps if step.rule in result.unconfirmed]:
            subject = f"Step {weak[0]} helps" if len(weak) == 1 else f"Steps {joined(weak)} help"
            yield Paragraph(
                f"{subject} as part of the patch, but the evidence is too weak to confirm "
                f"{'it' if len(weak) == 1 else 'each one'} alone.",
                "quiet",
            )

    def _how_to_read(self) -> Iterator[str]:
        patch, kind = self.result.patch, self.result.output.kind
        if len(patch) > 1:
            yield (
                "Each step adjusts the rows that meet its rule. If a row meets several rules, "
                "their changes are added together."
            )
        if patch and kind != "number":
            logs = {
                "probability": ", and the log-odds are their logarithm",
                "probabilities": ", and its log-probability is the logarithm of p",
            }
            yield f"{_ODDS}{logs[kind] * any(step.slope for step in patch)}."

    def _adjustment(self, step: Step) -> str:
        output, parts = self.result.output, []
        if step.slope:
            # A factor would be wrong where steps overlap, because their changes are added.
            change = (
                f"{'add' if step.slope > 0 else 'subtract'} "
                f"{plain_number(100 * abs(step.slope), 10)}% of the original {_SCALES[output.kind]}"
            )
            if output.kind == "probability" and step.slope > -1:
                way = "away from" if step.slope > 0 else "towards"
                change = f"move the probability {way} 50% ({change})"
            elif output.kind != "number" and step.slope > -1:
                change = (
                    f"make the model {'more' if step.slope > 0 else 'less'} confident ({change})"
                )
            parts.append(change)
        offsets = step.class_offsets or (
            {output.positive or "": step.offset} if step.offset else {}
        )
        for name, offset in sorted(offsets.items(), key=lambda one: -abs(one[1]))[:_CLASSES_SHOWN]:
            if output.kind == "number":
                way = "raise" if offset > 0 else "lower"
                subject = "the result" if parts else "the prediction"
                parts.append(f"{way} {subject} by {number(abs(offset))}")
            else:
                factor = number(math.exp(min(abs(offset), LARGEST_EXPONENT)))
                parts.append(
                    f"{'multiply' if offset > 0 else 'divide'} the odds of {name!r} by {factor}"
                )
        if (more := len(offsets) - _CLASSES_SHOWN) > 0:
            parts.append(f"adjust {counted(more, 'more class', 'more classes')}")
        return (
            sentence_case(joined(parts, "and then" if len(parts) == 2 and step.slope else "and"))
            + "."
        )

    def _figures(self, one: Effect) -> Iterator[Block]:
        show, of = self.outputs.value, f" for {one.for_class!r}" * (one.for_class is not None)
        share, (predicted, metric) = share_of(one.n, self.result.n), as_saved(one)
        whole = "all steps together take" if len(self.result.patch) > 1 else "this takes"
        source = "the whole patch"
        if one.predicted_saved is None:
            whole, source = "the trial patches take", "the trial patches"
        yield in_brief(
            Paragraph(
                f"In {counted(one.n, 'row')} ({share} of all), {whole} the average prediction{of} "
                f"from {show(one.predicted_before)} to {show(predicted)}, and the actual "
                f"value is {show(one.observed)}. The {self.metric} {self._metric(one)}."
            )
        )
        facts = [
            Fact("Rows", f"{one.n:,}", f"{share} of all"),
            Fact(f"Actual{of}", show(one.observed)),
            Fact(f"Predicted with {source}", show(predicted), f"was {show(one.predicted_before)}"),
        ]
        if one.metric_before is not None and metric is not None:
            after, before = map(self.units.value, (metric, one.metric_before))
            facts.append(Fact(sentence_case(self.metric), after, f"was {before}{self._trial(one)}"))
        yield in_full(Figures(facts))

    def _metric(self, one: Effect) -> str:
        if one.metric_before is None or (metric := as_saved(one)[1]) is None:
            return "is undefined there"
        before, after = map(self.units.value, (one.metric_before, metric))
        return f"goes from {before} to {after}{self._trial(one)}"

    def _trial(self, one: Effect) -> str:
        if one.metric_saved is None or one.metric_after is None:
            return ""
        return f" ({self.units.value(one.metric_after)} with the trial patches)"

    def worse(self) -> Iterator[Block]:
        rows: list[Sequence[Line]] = [
            (
                Code(as_sql(one.rule)),
                f"{one.n:,}",
                *map(self.units.estimate, (one.before, one.after)),
            )
            for one in self.result.worse
        ]
        if rows:
            yield Paragraph(
                f"With the trial patches, the {self.metric} is confirmed to get worse in these "
                "subgroups. Weigh that against the gain, or raise the top option to allow more "
                "steps."
            )
            interval = interval_name(self.result.alpha)
            headers = ("Subgroup", "Rows", f"Before ({interval})", f"Patched ({interval})")
            yield Grid(headers, rows, (1, 2, 3))

    def other_defects(self) -> Iterator[Block]:
        show, width = self.outputs.value, 5 if self.result.patch else 4
        rows: list[Sequence[Line]] = [
            [
                (Code(as_sql(one.rule)), f"for {one.for_class!r}" * (one.for_class is not None)),
                f"{one.n:,}",
                *map(show, (one.observed, one.predicted_before, as_saved(one)[0])),
            ]
            for one in self.result.other_defects
            if one.rule
        ]
        if rows:
            yield Paragraph(
                "A defect is a subgroup in which the model's predictions are confirmed to be off."
            )
        is_trial = any(one.predicted_saved is None for one in self.result.other_defects)
        patched = "With trial patches" if is_trial else "With the patch"
        headers = ("Subgroup", "Rows", "Actual", "Predicted", patched)[:width]
        yield Grid(headers, [row[:width] for row in rows], range(1, width))

    def other_uses(self) -> Iterator[Block]:
        result = self.result
        yield Bullets(
            [
                "Look for the cause, such as a faulty input, labels that were recorded "
                "differently, or a change since training.",
                (
                    "In Python, use the result's",
                    Code("apply(data)"),
                    ",",
                    Code("to_sql(dialect)"),
                    "or",
                    Code("wrap(model)"),
                    "to apply the patch.",
                ),
                "Remove the patch when you fix the cause or retrain. It is only valid for the "
                "model that it was built for.",
                (
                    "If you retrain, add recent labelled rows. Giving more weight to old rows "
                    "seldom helps. To use the patch's rules as features, run",
                    Code("weakspot apply --with-rules"),
                    ".",
                ),
            ]
        )
        with suppress(WeakspotError):
            sql = patch_sql(result, result.run.origin.dialect, result.output.columns, None)
            if len(result.output.classes) <= 1:
                yield Folded(
                    "The patch as SQL", [Paragraph(Code(" ".join(map(str.strip, sql.split("\n")))))]
                )

    def promise(self) -> Iterator[str]:
        result = self.result
        unit = "clusters" if result.guarantee == "clustered" else "rows"
        yield (
            f"Patches are tested by cross-validation. The {unit} are split into {result.folds} "
            "parts, and each part is corrected by a trial patch that was built from the other "
            "parts. The gain comes from these held-out rows. The saved patch is built from all "
            "rows, so its steps can differ from those of the trial patches."
        )
        yield (
            NO_GUARANTEE
            if result.guarantee == "none"
            else f"A patch is offered only if the whole {interval_name(result.alpha)} of its gain "
            "is above 0. That interval is an approximation that was checked by simulation. It "
            f"assumes that the {unit} are independent, that the model was not trained on them, and "
            "that future rows will resemble them."
        )
        if result.patch:
            yield (
                "The gain is confirmed for the patch as a whole. The figures for a single step can "
                "look better than they are, because its rows were chosen for having large errors "
                "and the saved patch was built on them."
            )
            yield (
                "Adjustments are made a little smaller than the data suggests, to avoid "
                "overfitting. A new category or a missing value meets a rule only if the rule "
                "names it, but a step for all rows still applies to it."
            )
        if result.searched:
            yield f"Columns searched: {joined(result.searched)}."
