"""The report on a judge: its opening, its estimates and its guarantees."""

from collections.abc import Iterator

from weakspot.records.base import Estimate
from weakspot.report.common_sections import framed
from weakspot.report.document import (
    Block,
    Document,
    Grid,
    Paragraph,
    Plots,
    Section,
    Tone,
    what_to_do,
)
from weakspot.report.numbers import Units, sentence_case
from weakspot.report.plots import Interval, IntervalPlot
from weakspot.verbs.judge import agreement_view, groups_view, trust
from weakspot.verbs.judge.ratings import FIRST_WIN_RATE
from weakspot.verbs.judge.result import JudgeResult
from weakspot.wording import (
    NO_GUARANTEE,
    counted,
    interval_name,
    joined,
    listed,
    plain_number,
    plain_percent,
)

_LITTLE = 0.15
"""A judge that narrows the intervals by less than this is said to add little."""


def document(result: JudgeResult) -> Document:
    view = _View(result)
    subject = "The first response's win rate" if view.is_of_first else "The score"
    overall = [Section(f"{subject} with and without the judge", list(view.estimates()))]
    return framed(
        result,
        title="Automatic judge",
        headline=view.headline(),
        tone=view.tone(),
        lead=list(view.lead()),
        sections=[
            *([] if view.models else overall),
            Section("Win rate by model", list(groups_view.models(result))),
            Section(
                f"{subject if view.is_of_first else 'Score'} by group",
                list(groups_view.groups(result)),
            ),
            Section("Agreement with people", list(agreement_view.by_verdict(result))),
            Section("Bias towards a position or length", list(agreement_view.preferences(result))),
            Section("Where the judge makes more errors", list(agreement_view.errors(result))),
            *(overall if view.models else []),
        ],
        promise=list(view.promise()),
    )


def _rounded(count: int) -> int:
    """To two significant digits, since it is only an estimate."""
    return round(count, 2 - len(str(count)))


class _View:
    def __init__(self, result: JudgeResult) -> None:
        self.result, self.units = result, Units(result.measure)
        self.interval = interval_name(result.alpha)
        bias = result.bias
        self.direction = bias and ("high" if bias.low > 0 else "low" if bias.high < 0 else None)
        self.misrated = [
            one for own in (result.groups, result.models) for one, _ in groups_view.misrated(own)
        ]
        self.is_of_first = result.score == FIRST_WIN_RATE
        scored = [(one, one.estimate) for one in result.models if one.estimate]
        self.models = scored if self.is_of_first else []
        """If there are any, the opening is about them, and not about which response came first."""
        self.leaders = [one for one, _ in self.models if not one.gap or one.gap.low <= 0]
        self.is_biased = bool(
            self.direction or self.misrated or any(one.is_shown for one in result.preferences)
        )

    def headline(self) -> str:
        result = self.result
        if not result.looks_random:
            return "The labelled rows are not a random sample, so the estimate may be wrong"
        verdict = trust.verdict(result, self.is_biased)
        if len(self.models) > 1:
            return f"{verdict}. {self._leader()}"
        if self.is_of_first:
            return verdict
        true = self.units.value(result.estimate.value)
        own = f", not {self.units.value(result.judge_only.value)}" * bool(self.direction)
        return f"{verdict}. The true {result.score} is about {true}{own}"

    def _leader(self) -> str:
        best, *rivals = (one.name for one in self.leaders)
        if not rivals:
            return f"The highest true win rate is that of {best}"
        (_, first), (runner_up, second) = self.models[:2]
        if self.units.value(first.value) == self.units.value(second.value):
            return f"The estimated win rates of {best} and {runner_up.name} are equal"
        who = joined(rivals, "or") if len(rivals) <= 2 else counted(len(rivals), "other model")
        return f"{best} has the highest win rate, but there are too few labels to rule out {who}"

    def tone(self) -> Tone:
        if not self.result.looks_random:
            return "bad"
        is_doubtful = (
            self.is_biased or self.result.findings or trust.strength(self.result) == "weak"
        )
        return "warning" if is_doubtful else "neutral"

    def lead(self) -> Iterator[Block]:
        result = self.result
        score = f"the {result.score}"
        estimate = self.units.estimate(result.estimate, result.alpha)
        if self.models:
            score, estimate = "the win rate", joined(self._win_rates())
        if result.n_labelled == result.n:
            source = f"People labelled all {result.n:,} rows, and by their labels {score} is"
        else:
            source = (
                f"People labelled {result.n_labelled:,} of the {result.n:,} rows. If they labelled "
                f"every row, {score} would be about"
            )
        yield Paragraph(
            f"{source} {estimate}. {self._own_rates() if self.models else self._bias()}"
        )
        faults = list(self._faults())
        yield Paragraph(
            (agreement_view.summary(result), f"It {joined(faults)}." * bool(faults), self._gain())
        )
        yield what_to_do(" ".join(self._advice()))

    def _win_rates(self) -> Iterator[str]:
        for at, (one, estimate) in enumerate(self.models[:2]):
            alpha = None if at else self.result.alpha
            yield f"{self.units.estimate(estimate, alpha)} for {one.name}"

    def _own_rates(self) -> str:
        own = [one.judge_only for one, _ in self.models[:2]]
        shown = [self.units.value(one.value) for one in own if one]
        return f"The judge alone gives {joined(shown)}." * (len(shown) == len(own))

    def _gain(self) -> str:
        result = self.result
        both = [(own, one.human_only) for one, own in self.models if one.human_only]
        both = both or [(result.estimate, result.human_only)]
        corrected, alone = (sum(pair[at].high - pair[at].low for pair in both) for at in (0, 1))
        if result.n_labelled == result.n or corrected <= (1 - _LITTLE) * alone:
            return ""
        gain = 1 - corrected / alone if alone else 0
        return (
            f"The judge saves little labelling: it makes the interval{'s' * (len(both) > 1)} "
            f"{f'only {gain:.0%}' if gain >= 0.01 else 'no'} narrower than the labels alone would."
        )

    def _bias(self) -> str:
        result, units = self.result, self.units
        alone = f"The judge alone gives {units.value(result.judge_only.value)}"
        if (bias := result.bias) is None:
            return f"{alone}, on a scale of its own."
        if self.direction == "low":
            bias = Estimate(value=-bias.value, low=-bias.high, high=-bias.low)
        if self.direction:
            return f"{alone}, which is too {self.direction} by {units.gap_estimate(bias)}."
        return (
            f"{alone}. No overall bias was confirmed, but that figure could be up to "
            f"{units.gap(-bias.low)} too low or {units.gap(bias.high)} too high."
        )

    def _faults(self) -> Iterator[str]:
        for one in self.result.preferences:
            if one.is_shown:
                yield f"prefers the {agreement_view.preferred(one)} response"
        is_told = any(one.is_shown and one.trait == "first" for one in self.result.preferences)
        if self.models and self.direction and not is_told:
            side = "first" if self.direction == "high" else "second"
            yield f"picks the {side} response too often"
        for verb, is_high in (("overrates", True), ("underrates", False)):
            if names := [one.name for one in self.misrated if one.is_overrated == is_high]:
                yield f"{verb} {listed(names, 3)}"
        if findings := self.result.findings:
            yield f"makes more errors in {counted(len(findings), 'subgroup')} described below"

    def _advice(self) -> Iterator[str]:
        result = self.result
        if not result.looks_random or result.guarantee == "none":
            yield "Do not report this score yet. Follow the warning above, and run this again."
            return
        instead = ", not the judge's own score" * bool(self.direction)
        report = f"{self.units.value(result.estimate.value)} with its interval{instead}."
        if self.models:
            yield "Report each model's true win rate with its interval."
        elif self.is_of_first:
            yield (
                f"If the first response always comes from the same model, report {report} "
                "Otherwise, set the pair_models option to get each model's win rate."
            )
        else:
            yield f"Report {report}"
        if self.misrated:
            kind = "groups" if groups_view.misrated(result.groups) else "models"
            yield f"Do not compare {kind} by the judge's scores alone."
        if self.models and result.run.options.get("margin") is None:
            if len(self.leaders) > 1 and result.n_labelled < result.n:
                yield "To tell the best models apart, label more rows, chosen at random."
            return
        aim, needed = self._margin(), result.labels_needed
        aim += " for the first response's win rate" * bool(self.models)
        if needed is None:
            yield f"To reach {aim}, the table needs more rows, even if all of them are labelled."
        elif needed <= result.n_labelled:
            yield f"You have enough labels for {aim}."
        else:
            more = counted(_rounded(needed - result.n_labelled), "more row")
            yield f"To reach {aim}, label about {more}, chosen at random."

    def _margin(self) -> str:
        margin, is_rate = self.result.margin, self.result.measure.is_rate
        size = plain_number(100 * margin, 4) if is_rate else plain_number(margin)
        unit = (" point" if size == "1" else " points") * is_rate
        return f"a margin of error of plus or minus {size}{unit}"

    def estimates(self) -> Iterator[Block]:
        result, units = self.result, self.units
        estimates = {
            "The judge, corrected by the labels": result.estimate,
            "The human labels alone": result.human_only,
        }
        if result.bias is not None:
            estimates["The judge alone"] = result.judge_only
        if self.models:
            yield Paragraph(
                "This is how often the response listed first wins, whichever model wrote it."
            )
        title = sentence_case(result.score)
        rows = [[name, units.estimate(one)] for name, one in estimates.items()]
        yield Grid(("Based on", f"Score ({self.interval})"), rows, (1,))
        intervals = [Interval.of(*one, at == 0) for at, one in enumerate(estimates.items())]
        plot = IntervalPlot(
            title=title,
            show=units.value,
            show_tick=units.tick,
            intervals=intervals,
            caption="The interval for the judge alone ignores the judge's errors."
            * (result.bias is not None),
        )
        yield Plots([plot])
        needed, alone = result.labels_needed, result.labels_needed_without_judge
        if needed is not None and needed > result.n_labelled:
            yield Paragraph(
                f"It takes about {_rounded(needed):,} labels in total to reach {self._margin()}. "
                + (
                    f"Without the judge, it would take about {_rounded(alone):,}."
                    if 0.95 * _rounded(alone) > _rounded(needed)
                    else "Without the judge it would take about as many."
                )
            )

    def promise(self) -> Iterator[str]:
        result = self.result
        unit = "clusters" if result.guarantee == "clustered" else "rows"
        if result.guarantee == "none":
            yield NO_GUARANTEE
        yield (
            "The true score is the one that people would give to rows like these. It is estimated "
            "from the judge's average on all rows, corrected by the judge's errors on the labelled "
            f"rows (prediction-powered inference). Its {self.interval} is valid however biased the "
            "judge is. This is an approximation, which was checked by simulation."
        )
        yield (
            f"This assumes that the {unit} are independent, that the labelled rows were chosen at "
            "random, that the human labels are right, and that the judge was not tuned on them. If "
            "rows were chosen for labelling by something that is not in the table, weakspot cannot "
            "detect it."
        )
        if result.groups or result.models:
            yield (
                "Each group's interval applies to that group alone. Statements about which group "
                "is highest, and which the judge overrates or underrates, allow for the number of "
                "groups."
            )
        if result.models:
            yield "A model's win rate is against the opponents that it faced in this table."
        if result.preferences:
            yield (
                "A preference is measured on the pairs that people did not call a tie. It can also "
                "be caused by something else that tends to go with position or length."
            )
        if result.searched and result.guarantee != "none":
            yield (
                f"The chance that any reported subgroup is a false finding is at most "
                f"{plain_percent(result.alpha)}."
            )
