"""The parts of a judge's report that say how and where it disagrees with people."""

from collections.abc import Iterator

from weakspot.records.base import Estimate, Measure
from weakspot.records.findings import Finding
from weakspot.report.document import Badge, Block, Card, Folded, Grid, Paragraph, in_brief, in_full
from weakspot.report.numbers import RATES, Units, p_phrase, percent
from weakspot.report.rules import as_sql, in_words
from weakspot.verbs.judge import trust
from weakspot.verbs.judge.result import JudgeResult, Preference
from weakspot.wording import counted, interval_name, listed, shortened

_PLAIN = Units(Measure(is_rate=False, higher_is_better=True))
_OPPOSITES = {"first": "second", "longer": "shorter"}


def summary(result: JudgeResult) -> str:
    if result.agreement is None:
        return (
            "The judge's agreement with people cannot be measured, because the labelled rows are "
            "too few or their ratings vary too little."
        )
    strength = trust.strengths(result)
    if result.agreement_is_correlation:
        return (
            f"The judge's correlation with people is {strength}: it is "
            f"{_two_decimals(result.agreement)}, where 1 is perfect and 0 is no relation."
            + " That could be chance."
            * (result.agreement.low <= 0)
        )
    what = "gives the same grade as" if result.has_grades else "agrees with"
    plain = f"The judge {what} people on {RATES.estimate(result.agreement)} of the labelled rows"
    if result.kappa and result.kappa.low <= 0:
        return f"{plain}, which may be no better than guessing."
    if worst := trust.most_missed(result):
        plain += (
            f", but on only {worst.n_agreed:,} of the {worst.n_labelled:,} rows that people "
            f"labelled {worst.name!r}"
        )
    allowed = "lucky guesses" + " and near misses" * result.has_grades
    return f"{plain}." + f" Allowing for {allowed}, its agreement is {strength}." * bool(strength)


def by_verdict(result: JudgeResult) -> Iterator[Block]:
    if result.kappa and result.chance_agreement is not None:
        name = "Cohen's kappa" + " with quadratic weights" * result.has_grades
        yield Paragraph(
            f"By chance alone, the judge would agree with people on "
            f"{percent(result.chance_agreement)} of the rows. On a scale where 0 is chance and 1 "
            f"is perfect ({name}), its agreement is {_two_decimals(result.kappa)}. "
            + trust.scale(result)
        )
    elif result.classes:
        yield Paragraph(
            "People gave every labelled row the same verdict, so agreement beyond chance cannot be "
            "measured."
        )
    interval = interval_name(result.alpha)
    headers = ("Human label", "Rows", f"Judge agrees ({interval})", "Its usual mistake")
    rows = [
        [one.name, f"{one.n_labelled:,}", RATES.estimate(one.agreement), one.taken_for or ""]
        for one in result.classes
    ]
    yield Grid(headers, rows, (1, 2))
    shares = [[c.name, RATES.estimate(c.share), percent(c.judge_share)] for c in result.classes]
    kind = "Grade" if result.has_grades else "Verdict"
    yield in_full(Grid((kind, f"True share of rows ({interval})", "Judge alone"), shares, (1, 2)))


def preferred(preference: Preference) -> str:
    return preference.trait if preference.picked.value > 0.5 else _OPPOSITES[preference.trait]


def preferences(result: JudgeResult) -> Iterator[Block]:
    for one in result.preferences:
        verdict = (
            f"The judge prefers the {preferred(one)} response"
            if one.is_shown
            else f"No preference for the {one.trait} or {_OPPOSITES[one.trait]} response was "
            "confirmed"
        )
        advice = " To cancel this bias, have the judge rate each pair in both orders."
        yield Paragraph(
            f"{verdict}. In {counted(one.n, 'labelled pair')}, the judge picks the {one.trait} one "
            f"{percent(one.by_judge)} of the time, and people {percent(one.by_people)}. Allowing "
            f"for how often the {one.trait} one really is better, the judge's figure is "
            f"{RATES.estimate(one.picked)}, where 50% means no bias."
            + advice
            * (one.is_shown and one.trait == "first")
        )


def errors(result: JudgeResult) -> Iterator[Block]:
    if not result.searched:
        yield Paragraph(
            "This was not checked. It needs more labelled rows, or columns that describe the rows, "
            "such as a topic."
        )
    elif not result.findings:
        yield Paragraph(
            f"A search of {listed(result.searched)} found no subgroup of rows with more errors "
            f"than the rest. With {counted(result.n_labelled, 'label')}, it could have missed a "
            "small subgroup or a mild problem."
        )
    else:
        yield Paragraph(
            "The judge makes more errors in each subgroup of rows below than elsewhere. Check "
            "whether its instructions cover such rows."
        )
    for number, one in enumerate(result.findings, 1):
        blocks = list(_card(one, result.error_is_rate))
        yield Card(number, f"Where {in_words(one.rule)}", as_sql(one.rule), [], blocks)


def _card(one: Finding, is_rate: bool) -> Iterator[Block]:
    units = RATES if is_rate else _PLAIN
    what = "error rate" if is_rate else "average error"
    yield Paragraph(
        (
            f"In {counted(one.n, 'labelled row')}, the judge's {what} is",
            Badge(units.value(one.inside.value), "bad"),
            f", compared with {units.value(one.outside.value)} elsewhere.",
        )
    )
    gap = f"That is worse by {units.gap_estimate(one.gap)}"
    yield in_brief(Paragraph(f"{gap}."))
    yield in_full(Paragraph(f"{gap}, with adjusted {p_phrase(one.p_adjusted)}."))
    yield Paragraph(one.diagnosis.summary)
    if one.caution:
        yield Paragraph(one.caution, "warning")
    if one.examples:
        rows = [[shortened(cell or "", 200) for cell in row] for row in one.examples.rows]
        yield Folded("Example rows", [Grid(one.examples.columns, rows)])


def _two_decimals(estimate: Estimate) -> str:
    value, low, high = (
        round(one, 2) + 0.0 for one in (estimate.value, estimate.low, estimate.high)
    )
    return f"{value:.2f} ({low:.2f} to {high:.2f})"
