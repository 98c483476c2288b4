"""Withdraw the verdicts that rest on misread outputs, or on leaving out unanswered rows."""

from collections.abc import Sequence

from weakspot.outcomes.output_summary import OutputSummary
from weakspot.verbs.check.result import CheckedClaim
from weakspot.wording import DEPENDS_ON_UNANSWERED, MISREAD, counted


def allowing_for_misreading(
    claims: Sequence[CheckedClaim], notes: Sequence[str]
) -> list[CheckedClaim]:
    if not any(note.startswith(MISREAD) for note in notes):
        return list(claims)
    return [
        _withdrawn(one, "But the model's outputs may be misread, as the warning explains.")
        if one.verdict == "supported"
        else one.model_copy(update={"narrower": None})
        for one in claims
    ]


def allowing_for_unanswered(
    claims: Sequence[CheckedClaim],
    if_wrong: Sequence[CheckedClaim],
    outputs: Sequence[Sequence[OutputSummary]],
    notes: list[str],
) -> list[CheckedClaim]:
    """`outputs` has, for each claim, the summaries of the model and of any baseline."""
    allowed = list(map(_allowing, claims, if_wrong, outputs))
    if withdrawn := sum(a.verdict != b.verdict for a, b in zip(claims, allowed, strict=True)):
        notes.insert(
            0,
            f"{DEPENDS_ON_UNANSWERED} Until you set the unanswered option to wrong or skip, "
            f"{counted(withdrawn, 'claim is', 'claims are')} not established.",
        )
    return allowed


def _allowing(
    claim: CheckedClaim, if_wrong: CheckedClaim, outputs: Sequence[OutputSummary]
) -> CheckedClaim:
    is_infinite = any(one.infinite for one in outputs) and not claim.measure.is_rate
    if is_infinite and claim.verdict == "supported":
        otherwise = "Some of those have an infinite loss."
    elif claim.verdict != if_wrong.verdict:
        verdict = if_wrong.verdict.replace("_", " ")
        otherwise = f"If they count as wrong, the claim is {verdict}. {if_wrong.reason}"
    else:
        # What holds instead must hold either way too.
        holds_both_ways = claim.narrower == if_wrong.narrower and not is_infinite
        return claim if holds_both_ways else claim.model_copy(update={"narrower": None})
    return _withdrawn(claim, f"But this result leaves out the unanswered rows. {otherwise}")


def _withdrawn(claim: CheckedClaim, why: str) -> CheckedClaim:
    changes = {"verdict": "not_established", "reason": f"{claim.reason} {why}"}
    return claim.model_copy(update=changes | dict.fromkeys(("narrower", "rows_needed")))
