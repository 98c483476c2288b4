"""Weigh a claim's bounds and conditions, and put the result into words."""

import math
from collections.abc import Callable, Sequence

from weakspot.errors import OptionError
from weakspot.report.numbers import metric_words, sentence_case
from weakspot.rules.rule import Rule
from weakspot.verbs.check import agreement, row_conditions as internal, usefulness
from weakspot.verbs.check.claims import Claim
from weakspot.verbs.check.claims_file import at_key
from weakspot.verbs.check.coverage import coverage
from weakspot.verbs.check.evaluation import ClaimEvaluation
from weakspot.verbs.check.guessing import beats_guessing
from weakspot.verbs.check.purposes import (
    FAILURES,
    PURPOSE_WORDS,
    Measured,
    conditions_of,
    open_question,
)
from weakspot.verbs.check.result import CheckedClaim, Condition, Verdict, interval_alpha
from weakspot.verbs.check.sample_size import rows_needed
from weakspot.wording import counted, joined, listed, plain_number, plain_percent

# For each condition that data can speak to: the key that names its evidence, and its measure.
_MEASURES: dict[str, tuple[str, Callable[[ClaimEvaluation], Measured | None]]] = {
    "enough_rows": ("where", internal.enough_rows),
    "independent_rows": ("cluster", internal.independent_rows),
    "unseen_rows": ("training", internal.unseen_rows),
    "coverage": ("target", coverage),
    "beats_trivial": ("metric", usefulness.beats_trivial),
    "beats_guessing": ("beats_guessing", beats_guessing),
    "net_benefit": ("costs", usefulness.net_benefit),
    "benchmarks_agree": ("benchmarks", agreement.benchmarks_agree),
    "metrics_agree": ("baseline", agreement.metrics_agree),
    "rivals_agree": ("rivals", agreement.rivals_agree),
    "label_noise": ("second_label", agreement.label_noise),
}
_ABOUT_THE_ROWS = {"independent_rows", "unseen_rows"}
_SCOPES = {
    "coverage": "for the mix of cases in this table",
    "benchmarks_agree": "on this benchmark",
    "metrics_agree": "by this metric",
    "label_noise": "by these labels",
    "rivals_agree": "for this model",
}


def checked(evaluation: ClaimEvaluation) -> CheckedClaim:
    claim, evaluator = evaluation.claim, evaluation.evaluator
    _check_limit(evaluation)
    outcome = evaluation.outcome
    conditions = tuple(_condition(evaluation, name) for name in conditions_of(claim))
    failed = [one.name for one in conditions if one.status == "failed"]
    sound = internal.on_sound_rows(evaluation) if _ABOUT_THE_ROWS & set(failed) else outcome
    verdict = evaluation.verdict
    if (verdict == "supported" and failed) or sound.verdict(claim) != verdict:
        verdict = "not_established"
    needed, advice = (
        rows_needed(evaluation) if evaluation.verdict == "not_established" else (None, "")
    )

    narrower = None
    if verdict != "supported" and sound.tested is not None and sound.is_trusted:
        bound = sound.tested.low if claim.is_floor else sound.tested.high
        holds = sound.verdict(claim) == "supported"
        limit = claim.limit if holds else _rounded_safely(bound, evaluation)
        if limit or claim.form != "ratio":
            narrower = _narrower(evaluation, limit, failed, sound.n)
    statement = _statement(evaluation, claim.limit) + "."
    return CheckedClaim(
        name=claim.name or statement.removesuffix("."),
        statement=statement,
        verdict=verdict,
        reason=f"{_reason(evaluation, verdict, failed)} {advice}".strip(),
        form=claim.form,
        metric=evaluator.name,
        measure=evaluator.measure,
        where=None if claim.where is None else Rule.parse(claim.where),
        at_least=claim.limit if claim.is_floor else None,
        at_most=None if claim.is_floor else claim.limit,
        n=outcome.n,
        effective_size=outcome.effective_size,
        inside=outcome.inside,
        gap=outcome.tested if claim.form in ("gap", "baseline") else None,
        ratio=outcome.tested if claim.form == "ratio" else None,
        baseline=outcome.baseline,
        parts=outcome.parts,
        grid=outcome.grid,
        rows_needed=needed,
        guarantee="none" if "independent_rows" in failed else outcome.guarantee,
        shows=claim.shows,
        conditions=conditions,
        narrower=narrower,
    )


def _check_limit(evaluation: ClaimEvaluation) -> None:
    claim, evaluator = evaluation.claim, evaluation.evaluator
    metric = metric_words(evaluator.name)
    least = -1 if claim.form == "baseline" or evaluator.metric.range[0] < 0 else 0
    is_bounded = evaluator.metric.is_fraction and evaluator.metric.range[1] <= 1
    if is_bounded and not least <= claim.limit <= 1:
        keys = ("at_least", "at_most", "gap_at_most", "margin")
        key = next(key for key in keys if getattr(claim, key) is not None)
        raise OptionError(
            f'key "{key}": {plain_number(getattr(claim, key))} is not allowed for the {metric}. '
            f"Write a fraction from {least} to 1, such as 0.8 for 80%."
        )
    if claim.form == "baseline" and evaluator.measure.is_signed:
        raise OptionError(
            f'key "baseline": neither a higher nor a lower {metric} is better, so it cannot show '
            'which model is better. Limit it with "at_least" in one claim and "at_most" in another.'
        )
    if claim.form == "ratio" and evaluator.metric.range[0] < 0:
        raise OptionError(
            f'key "ratio_at_least": the {metric} can be negative, so a ratio has no meaning. Use '
            '"gap_at_most" instead.'
        )
    if claim.shows == "limit" and claim.is_floor == evaluator.measure.higher_is_better:
        key, other = ("at_least", "at_most") if claim.is_floor else ("at_most", "at_least")
        raise OptionError(
            f'key "{key}": this claim is meant to show that no model can do better than the limit. '
            f'Use "{other}" for the {metric}.'
        )


def _condition(evaluation: ClaimEvaluation, name: str) -> Condition:
    measured = None
    if name in evaluation.unmeasured:
        measured = Measured("open", evaluation.unmeasured[name])
    elif name in _MEASURES:
        key, measure = _MEASURES[name]
        with at_key(key):
            measured = measure(evaluation)
    status, detail = measured or Measured("open", "")
    detail = open_question(name, detail) if status == "open" else detail
    grounds = evaluation.claim.grounds.get(name, "").strip() or None
    status = "assumed" if status == "open" and grounds else status
    return Condition(name=name, status=status, detail=detail, grounds=grounds)


def _statement(evaluation: ClaimEvaluation, limit: float) -> str:
    """It also names a claim that has no name, and CI systems follow a test by its name."""
    claim, metric = evaluation.claim, metric_words(evaluation.evaluator.name)
    is_rate = evaluation.evaluator.measure.is_rate
    where = "" if claim.where is None else f"where {Rule.parse(claim.where)}, "
    size = plain_number(abs(limit) * (100 if is_rate else 1), 10)
    gap = size + (" point" + "s" * (size != "1")) * is_rate
    groups = f"by {claim.by}" if claim.by else joined(f"({r})" for r in claim.between or ())
    if claim.form == "gap":
        text = f"the {metric} differs by at most {gap} between the groups {groups}"
    elif claim.form == "ratio":
        ratio = plain_number(limit)
        text = f"the lowest {metric} of the groups {groups} is at least {ratio} times the highest"
    elif claim.form == "baseline":
        change = f"better by over {gap}" if limit < 0 else f"at most {gap} worse"
        baseline = listed(claim.baseline or ())
        text = f"the {metric} is {change if limit else 'better'} than that of {baseline}"
    else:
        side = "at least" if claim.is_floor else "at most"
        text = f"the {metric} is {side} {'-' * (limit < 0)}{size}{'%' * is_rate}"
        text += _every_subgroup(claim)
    return sentence_case(where + text)


def _every_subgroup(claim: Claim) -> str:
    if (size := claim.subgroup_size) is None:
        return ""
    rows = f"{plain_percent(size)} of the rows" if size < 1 else counted(math.ceil(size), "row")
    return f" in every subgroup of the grid that has {rows} or more"


def _reason(evaluation: ClaimEvaluation, verdict: Verdict, failed: Sequence[str]) -> str:
    claim, outcome = evaluation.claim, evaluation.outcome
    if not evaluation.rows.any():
        return "The claim's rule selects no rows."
    if outcome.tested is None:
        return f"The claim cannot be measured. {outcome.why_undefined}"
    size = outcome.effective_size
    weighted = "" if size is None else f" (weighted, and as precise as {size:,.0f} unweighted rows)"
    shown = evaluation.shown(outcome.tested, interval_alpha(evaluation.level))
    counts = evaluation.evaluator.measure.counts
    rows = counted(outcome.n, counts.replace("rows", "row", 1), counts)
    found = f"{sentence_case(shown)}, measured on {rows}{weighted}."
    if claim.form in ("gap", "ratio"):
        values = sorted((p.inside.value, str(p.rule)) for p in outcome.parts if p.inside)
        ends = (f"{evaluation.units.value(v)} where {rule}" for v, rule in (values[0], values[-1]))
        found += f" The {metric_words(evaluation.evaluator.name)} is {joined(ends)}."
    if verdict != "not_established":
        return found
    if evaluation.verdict != "not_established":
        side = "meets" if evaluation.verdict == "supported" else "misses"
        return f"{found} That {side} the limit, but {joined(FAILURES[name] for name in failed)}."
    if outcome.is_trusted:
        return f"{found} The interval includes the limit, so the claim could be true or false."
    return f"{found} That is too little data for the interval to be trusted."


def _narrower(evaluation: ClaimEvaluation, limit: float, failed: Sequence[str], rows: int) -> str:
    scopes = [_SCOPES[name] for name in failed if name in _SCOPES]
    if _ABOUT_THE_ROWS & set(failed):
        scopes.insert(0, f"judging by {counted(rows, 'row')} after allowing for related rows")
    text = ", ".join([_statement(evaluation, limit), *scopes]) + "."
    if evaluation.claim.shows and set(failed) - _ABOUT_THE_ROWS - {"enough_rows"}:
        text += f" That does not show {PURPOSE_WORDS[evaluation.claim.shows]}."
    return text


def _rounded_safely(bound: float, evaluation: ClaimEvaluation) -> float:
    """To a few digits, on the side on which the statement stays true."""
    if not bound:
        return 0.0
    digits = 2 - math.floor(math.log10(abs(bound)))
    digits = min(digits, max(digits - 2, 3)) if evaluation.tested_units.measure.is_rate else digits
    rounding = math.floor if evaluation.claim.is_floor else math.ceil
    return rounding(bound * 10.0**digits) / 10.0**digits
