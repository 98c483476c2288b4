"""The top of a comparison's report: the answer, how much it matters, and what to do."""

from collections.abc import Iterator

from weakspot.records.base import Estimate
from weakspot.records.paired_scorecard import Verdict
from weakspot.report.document import Block, Code, Inline, Paragraph, Tone, what_to_do
from weakspot.report.gaps import change_words
from weakspot.report.numbers import Units, metric_words, percent, share_of
from weakspot.report.rules import in_words
from weakspot.report.searched import Searched
from weakspot.report.worse_classes import where_worse
from weakspot.verbs.compare.result import CompareResult
from weakspot.verbs.compare.scorecard import FLAGGED
from weakspot.wording import counted, interval_name, joined, shortened

_MOST_NAMED = 4
_MISSES = ("recall", "false_negative_rate")
_FALSE_ALARMS = ("false_positive_rate",)


class Opening:
    def __init__(self, result: CompareResult) -> None:
        self.result, self.units = result, Units(result.measure)
        self.metric = metric_words(result.metric)
        self.new, self.old = ("model", "people") if result.hand_over else ("new model", "baseline")
        self.the_old = "people" if result.hand_over else "the baseline"
        self.searched = Searched.of(result.searched, result.bookkeeping, result.n, result.run)
        self.rows = result.measure.counts

    @property
    def tone(self) -> Tone:
        result = self.result
        if result.regressed:
            return "bad"
        is_in_doubt = result.was_searched and not self.searched.is_telling
        if is_in_doubt or result.worse_classes or self._others_that_are("worse"):
            return "warning"
        return "good" if result.verdict == "better" else "neutral"

    @property
    def headline(self) -> str:
        result = self.result
        if result.gap is None:
            return "Nothing could be measured"
        standing: str = result.verdict
        if result.measure.is_signed and not _is_tie(result.gap):
            standing = "higher" if result.gap.low > 0 else "lower"
        elif result.depends_on_unanswered and result.verdict == "undecided":
            standing = "not clearly better or worse"
        elif result.verdict == "undecided":
            standing = f"tied with {self.the_old}"
        overall = f"The {self.new} is {standing} in {self.metric}"
        if others := self._disagreement():
            subgroups = f"; it is worse in {counted(len(result.findings), 'subgroup')}"
            return f"{overall}, but {others}" + subgroups * bool(result.findings)
        return overall + self._of_subgroups() * result.was_searched

    def lead(self) -> Iterator[Block]:
        result, units = self.result, self.units
        if not (result.overall and result.baseline and result.gap):
            yield Paragraph(f"The {self.metric} is undefined on this data.")
            yield what_to_do("Choose another metric, or add rows of the kind that this one needs.")
            return
        size = ""
        if result.effective_size is not None:
            size = f" (weighted, and as precise as {result.effective_size:,.0f} unweighted rows)"
        counts = result.measure.counts if result.was_searched else "rows"
        yield Paragraph(
            f"On {result.n:,} {counts}{size}, the {self.metric} is "
            f"{units.value(result.overall.value)} for the {self.new} and "
            f"{units.value(result.baseline.value)} for {self.the_old}. "
            + self._difference(result.gap)
        )
        if flagged := tuple(self._on_shares_flagged()):
            yield Paragraph(flagged)
        if subgroups := tuple(self._on_subgroups()):
            yield Paragraph(subgroups)
        yield what_to_do(*self._advice())

    def change(self, gap: Estimate, alpha: float | None = None) -> str:
        words = change_words(gap, self.units, alpha)
        if self.result.measure.is_signed:
            return words.replace("worse", "higher").replace("better", "lower")
        return "exactly the same" if gap.low == gap.high == 0 else words

    def _difference(self, gap: Estimate) -> str:
        alpha = self.result.alpha
        if gap.low == gap.high == 0:
            return "That is an exact tie."
        if not _is_tie(gap):
            return f"The {self.new} is {self.change(gap, alpha)}."
        up, down = ("higher", "lower") if self.result.measure.is_signed else ("worse", "better")
        return (
            f"That is a tie, because chance could explain the difference: the {self.new} could be "
            f"up to {self.units.gap(gap.high)} {up} or up to {self.units.gap(abs(gap.low))} {down} "
            f"({interval_name(alpha)})."
        )

    def not_searched(self) -> Iterator[Inline]:
        """A gain in one kind of error can hide a loss in the other."""
        result, how = self.result, "To search them, set the metric option to"
        if FLAGGED not in result.scorecard or not self.searched.is_telling:
            return
        if result.metric in _MISSES:
            yield from (f"False alarms were not searched. {how}", Code(_FALSE_ALARMS[0]), ".")
        elif result.metric in _FALSE_ALARMS:
            yield from (f"Missed cases were not searched. {how}", Code(_MISSES[0]), ".")
        else:
            yield f"Missed cases and false alarms were not searched separately. {how}"
            yield from (Code(_MISSES[0]), "and then to", Code(_FALSE_ALARMS[0]), ".")

    def _on_shares_flagged(self) -> Iterator[str]:
        """Said at the top only where a verdict could come from the thresholds alone."""
        result = self.result
        flagged = result.scorecard.get(FLAGGED)
        one_sided = (*_MISSES, *_FALSE_ALARMS, "precision")
        at_odds = [result.scorecard[name].verdict for name in one_sided if name in result.scorecard]
        matters = result.metric in one_sided or bool(set(at_odds) - {"undecided", result.verdict})
        if flagged is None or _is_tie(flagged.gap) or not matters:
            return
        yield (
            f"The {self.new} flags {percent(flagged.overall.value)} of all rows as positive and "
            f"{self.the_old} {percent(flagged.baseline.value)}, which by itself changes the recall "
            "and the false positive rate."
        )
        if "auc" in result.scorecard:
            yield "To match these shares, set the threshold and baseline_threshold options."
        elif "score" in result.run.options:
            yield "To match these shares, set the threshold option."

    def _on_subgroups(self) -> Iterator[str]:
        result, units = self.result, self.units
        if not result.was_searched:
            yield (
                f"Subgroups cannot be searched by the {self.metric}. To search them, set the "
                "metric option to an average over rows, such as the error rate."
            )
        elif result.widespread:
            yield f"The {self.new} seems to be worse nearly everywhere."
        elif not result.findings and self.searched.is_telling:
            yield (
                f"Subgroups were searched by the {self.metric} only. None was shown to be worse, "
                "but one could have been missed."
            )
        if result.findings:
            first = result.findings[0]
            yield (
                f"The {self.new} is worse where {shortened(in_words(first.rule), 200)} "
                f"({share_of(first.n, result.n)} of the {self.rows}): "
                f"{units.value(first.inside.value)} "
                f"against {units.value(first.baseline.value)} for {self.the_old}."
            )

    def _advice(self) -> Iterator[Inline]:
        result = self.result
        these = "this subgroup" if len(result.findings) == 1 else "the subgroups below"
        if result.depends_on_unanswered:
            yield "Decide how unanswered rows should count, and compare again."
        elif result.guarantee == "none":
            yield "The rows are not independent. Do what the warning says, and compare again."
        elif plan := result.hand_over:
            cases = "cases" if self.rows == "rows" else self.rows
            yield {
                "some": f"Hand {share_of(plan.share)} of the {cases} to people, by the rule below.",
                "all": "Let people decide every case.",
                "none": "This data gives no reason to hand any kind of case over to people.",
            }[plan.cases]
        elif result.measure.is_signed:
            yield (
                f"Neither a higher nor a lower {self.metric} is better in itself. To choose a "
                "model, compare them by another metric."
            )
        elif self._disagreement():
            yield "The metrics do not agree, so go by the one that matters most in your use."
            is_unweighed = (
                result.metric in ("error_rate", "accuracy") and FLAGGED in result.scorecard
            )
            if is_unweighed and "cost" not in result.scorecard:
                yield "If one kind of error costs more than the other, set the costs option."
            if result.findings:
                yield f"Before you switch, find out why the new model is worse in {these}."
        elif result.verdict == "worse":
            yield "Keep the baseline."
        elif result.findings:
            yield (
                f"Before you switch, find out why the new model is worse in {these}. Fix that, or "
                "keep the baseline for those cases."
            )
        elif result.worse_classes:
            yield "Before you switch, decide whether you can accept the worse true classes below."
        elif result.verdict == "better":
            yield f"The overall {self.metric} favours the new model."
            if not (result.was_searched and self.searched.is_telling):
                yield "Before you switch, search for subgroups in which it is worse."
            elif any(self.not_searched()):
                yield "Before you switch, search missed cases and false alarms separately, as"
                yield "described below."
            else:
                yield "Before you switch, read below how large a loss could have been missed."
        else:
            yield "This data gives no reason to prefer either model. To show that the new one is"
            yield from ("good enough, test a claim with a margin in", Code("weakspot check"), ".")

    def _of_subgroups(self) -> str:
        result, subgroups = self.result, counted(len(self.result.findings), "subgroup")
        if result.findings and result.widespread:
            return f", most of all in {subgroups}"
        if result.findings:
            return f" overall, {'and' if result.verdict == 'worse' else 'but worse'} in {subgroups}"
        if result.verdict != "worse" and result.worse_classes:
            return f" overall, but {where_worse(result.worse_classes)}"
        if not self.searched.is_telling:
            return f"; {self.searched.shortfall}"
        if result.widespread:
            return ", and no subgroup stands out"
        nothing = f", and no worse subgroup was found in {self.searched.in_brief}"
        return nothing * (result.verdict != "worse")

    def _others_that_are(self, verdict: Verdict) -> list[str]:
        others = (item for item in self.result.scorecard.items() if item[0] != self.result.metric)
        return [name for name, one in others if one.verdict == verdict]

    def _disagreement(self) -> str:
        """Such as "worse in recall and AUC"; empty if no other metric has another verdict."""
        clauses = []
        for verdict in ("worse", "better"):
            if verdict != self.result.verdict and (found := self._others_that_are(verdict)):
                named = [metric_words(name) for name in found]
                if len(named) > _MOST_NAMED:
                    named[_MOST_NAMED - 1 :] = [f"{len(named) - _MOST_NAMED + 1} other metrics"]
                clauses.append(f"{verdict} in {joined(named)}")
        return ", and ".join(clauses)


def _is_tie(gap: Estimate) -> bool:
    return gap.low <= 0 <= gap.high
