"""Conditions on the rows themselves: enough of them, independent, and unseen in training."""

from dataclasses import replace

import numpy as np

from weakspot.arrays import Mask
from weakspot.outcomes.between_groups import FEWEST_UNITS
from weakspot.report.numbers import share_of
from weakspot.verbs.check.claim_tests import Outcome
from weakspot.verbs.check.evaluation import ClaimEvaluation
from weakspot.verbs.check.purposes import Measured
from weakspot.wording import counted

_HARMLESS_SHARE = 0.01


def enough_rows(evaluation: ClaimEvaluation) -> Measured:
    outcome = evaluation.outcome
    unit = "cluster" if outcome.guarantee == "clustered" else "row"
    if outcome.effective_size is not None:
        unit = "effective row" if unit == "row" else "effective cluster"
    if outcome.tested is None:
        return Measured("failed", "The metric cannot be measured on these rows.")
    if not outcome.is_trusted:
        return Measured(
            "failed",
            f"An interval is based on only {counted(outcome.units, unit)}. It is an approximation "
            f"that needs at least {FEWEST_UNITS}.",
        )
    rows = counted(outcome.n, "row")
    if evaluation.verdict == "not_established":
        return Measured("failed", f"With {rows}, the claim could be true or false.")
    return Measured("met", f"With {rows}, the interval is narrow enough to settle the claim.")


def independent_rows(evaluation: ClaimEvaluation) -> Measured:
    found = [one for one in (_copies(evaluation), _unnamed_cluster(evaluation)) if one]
    if failed := [one for one in found if one.status == "failed"]:
        return failed[0]
    details, dependence = [one.detail for one in found], evaluation.dependence
    if (cluster := dependence.dataset.cluster) is not None:
        details.append(f"The intervals allow for the clusters in {cluster.name!r}.")
    if details:
        return Measured("met", " ".join(details))
    are_alike = dependence.cases.copied_share > 0
    if evaluation.unsound is not None:
        are_alike = bool((evaluation.unsound.repeats & evaluation.rows).any())
    if are_alike and dependence.dataset.roles.id is None:
        return Measured(
            "open",
            "Some rows are identical, and they could be copies or different cases that happen to "
            "match. To check this, set the id option or the cluster option.",
        )
    return Measured("met", "No copies, repeated ids or runs of errors in time were found.")


def _copies(evaluation: ClaimEvaluation) -> Measured | None:
    if evaluation.unsound is not None:
        copies = evaluation.unsound.copies & evaluation.rows
        return _without(evaluation, copies, "copies of other rows") if copies.any() else None
    if not (share := evaluation.dependence.copied_share):
        return None
    detail = f"About {share_of(share)} of the rows are copies of other rows."
    if share <= _HARMLESS_SHARE:
        return Measured("met", detail)
    remedy = "To get the result without them, set the engine option to memory."
    return Measured("failed", f"{detail} {remedy}")


def _unnamed_cluster(evaluation: ClaimEvaluation) -> Measured | None:
    dependence = evaluation.dependence
    if dependence.cluster is None:
        if why := dependence.without_a_cluster:
            return Measured("failed", f"{why}.")
        return None
    cluster, why = dependence.cluster
    if (clustered := evaluation.in_clusters(cluster)) is None:
        detail = f"{why}. Set the cluster option to {cluster!r}."
        return Measured("failed", detail) if dependence.warnings else None
    detail = f"{why}. With the cluster option set to {cluster!r}, "
    detail += evaluation.shown(clustered.tested)
    if _overturns(evaluation, clustered):
        return Measured("failed", f"{detail}, which does not settle the claim.")
    return Measured("met", f"{detail}, and the verdict is the same.")


def unseen_rows(evaluation: ClaimEvaluation) -> Measured | None:
    unsound = evaluation.unsound
    if unsound is None or (training := unsound.training) is None:
        return None
    seen = unsound.trained_on
    if seen is None:
        return Measured(
            "open",
            f"Most rows of {training.name} are identical to another of its rows, so a match with "
            "the data could be chance. To check this, set the id option to a column that both "
            "tables have.",
        )
    if not (seen & evaluation.rows).any():
        return Measured("met", f"No more rows match {training.name} than would by chance.")
    what = f"also in {training.name}, judging by their id, cluster or values"
    return _without(evaluation, seen & evaluation.rows, what)


def on_sound_rows(evaluation: ClaimEvaluation) -> Outcome:
    """The claim without copies and training rows, and with any unnamed cluster allowed for."""
    dependence, unsound, kept = evaluation.dependence, evaluation.unsound, None
    unknown = replace(evaluation.outcome, tested=None)
    if unsound is not None:
        kept = ~unsound.copies
        if unsound.training is not None and unsound.trained_on is not None:
            kept &= ~unsound.trained_on
    elif dependence.copied_share > _HARMLESS_SHARE:
        return unknown
    if dependence.cluster is not None:
        return evaluation.in_clusters(dependence.cluster[0], kept) or unknown
    return unknown if dependence.without_a_cluster else evaluation.again(kept)


def _without(evaluation: ClaimEvaluation, tainted: Mask, what: str) -> Measured:
    count, share = int(tainted.sum()), float(np.mean(tainted[evaluation.rows]))
    rest = evaluation.again(~tainted)
    detail = (
        f"{count:,} of the rows ({share_of(share)}) are {what}. Without them, "
        f"{evaluation.shown(rest.tested)}."
    )
    is_harmless = share <= _HARMLESS_SHARE and not _overturns(evaluation, rest)
    return Measured("met" if is_harmless else "failed", detail)


def _overturns(evaluation: ClaimEvaluation, other: Outcome) -> bool:
    return evaluation.verdict not in ("not_established", other.verdict(evaluation.claim))
