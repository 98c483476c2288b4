"""The `check` function."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakspot.io.fingerprint import fingerprint, row_keys
from weakspot.io.table import Table
from weakspot.models.images import images_beside
from weakspot.options.declaration import takes
from weakspot.options.roles import OUTPUT_ROLES, Roles
from weakspot.options.values import Data
from weakspot.outcomes.baseline import baseline_notes, reserving
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.dependence.verdict import Dependence
from weakspot.outcomes.large.dependence import dependence_of
from weakspot.outcomes.loading import Source, load_source
from weakspot.outcomes.output_summary import OutputSummary
from weakspot.report.output_warnings import BASELINE, warnings_on
from weakspot.report.run_record import describe_run
from weakspot.rules.rule import Rule, node_of
from weakspot.rules.tree import leaves
from weakspot.verbs.check import view
from weakspot.verbs.check.claims import Claim, ClaimsFile
from weakspot.verbs.check.claims_file import Claims, at_key, at_place, place_of, read_claims
from weakspot.verbs.check.evaluation import ClaimEvaluation
from weakspot.verbs.check.independence import UnsoundRows
from weakspot.verbs.check.large import LargeClaimEvaluation, Question, needing_memory
from weakspot.verbs.check.options import CheckOptions
from weakspot.verbs.check.result import CheckedClaim, CheckResult, Verdict
from weakspot.verbs.check.sample import Sample
from weakspot.verbs.check.verdicts import checked
from weakspot.verbs.check.withdrawn_verdicts import allowing_for_misreading, allowing_for_unanswered

_DEFAULT_ALPHA = 0.05
_WORST_FIRST: tuple[Verdict, ...] = ("refuted", "not_established", "supported")


class CheckReport(CheckResult):
    """The result of check: a verdict on each claim, with its evidence."""

    _document = view.document


@takes(CheckOptions)
def check(options: CheckOptions) -> CheckReport:
    """Test claims about a model, such as "the accuracy is at least 85%".

    Each claim is supported, refuted, or not established if the data cannot settle it. The chance
    that any false claim is supported is at most alpha. That assumes independent rows (or clusters)
    that the model was not trained on, and claims that were written before looking at those rows.

    A claims file has one such block for each claim. In Python, a dictionary has the same keys.

        [[claim]]
        name = "Finds older patients"  # optional
        where = "age >= 60"            # optional; the default is all rows
        metric = "recall"
        at_least = 0.8                 # or at_most

    To compare groups, use the key by with gap_at_most or ratio_at_least. To compare with an old
    model, use baseline and margin.

    The training option, and claims that say what they are meant to show or name further evidence,
    need all rows in memory.

    Example:
        >>> import weakspot
        >>> table = {"y": [0, 1] * 500, "guess": [0, 1] * 450 + [1, 0] * 50}
        >>> claims = [{"metric": "accuracy", "at_least": limit} for limit in (0.85, 0.89, 0.95)]
        >>> report = weakspot.check(table, label="y", prediction="guess", claims=claims)
        >>> [claim.verdict for claim in report.claims]
        ['supported', 'not_established', 'refuted']
    """
    data, claims, seed = options.data, options.claims, options.seed
    file, source = read_claims(claims, options.costs)
    roles = _merged(Roles.of(options), file)
    alpha = options.alpha or file.alpha or _DEFAULT_ALPHA
    training = file.training if options.training is None else options.training
    others = [name for one in file.claim for name in (one.baseline, one.rivals, one.second_label)]
    roles, level = reserving(roles, others), alpha / len(file.claim)
    special = needing_memory(file, training)

    def judge(rows: Source) -> _Judged:
        if rows.large is not None:
            return _in_engine(rows, file, source, level)
        with images_beside(data):
            return _in_memory(Sample(rows.dataset, seed), file, source, training, level)

    metric, apart = file.claim[0].metric, set.intersection(*map(_kept_apart, file.claim))
    with load_source(
        data,
        roles,
        metric,
        options.engine,
        special,
        search_rows=options.search_rows,
        seed=seed,
        samples_memory=False,
        by=sorted(apart),
    ) as rows:
        judged = judge(rows)
        if any(one.unanswered for one in chain(*judged.outputs)):
            judged = judged._replace(
                claims=allowing_for_unanswered(
                    judged.claims, judge(rows.if_wrong).claims, judged.outputs, judged.notes
                )
            )
    judged = judged._replace(claims=allowing_for_misreading(judged.claims, judged.notes))
    if file.chosen_on is not None and judged.chosen_fingerprint == file.chosen_on.fingerprint:
        judged.notes.append(
            "Warning: these are the same rows that chose the claims in an audit. Its subgroups "
            "were picked for looking bad here, so they look worse than they are and the verdicts "
            "cannot be trusted. Check the claims on rows that the audit has not seen."
        )
    recorded = options.recorded | rows.recorded
    recorded |= {"claims": _named(claims), "training": training, "alpha": alpha}
    return CheckReport(
        verdict=min((one.verdict for one in judged.claims), key=_WORST_FIRST.index),
        claims=tuple(judged.claims),
        alpha=alpha,
        notes=tuple(dict.fromkeys([*judged.dataset.table.notes, *judged.notes])),
        run=describe_run(judged.dataset.table, judged.keys, recorded, judged.rows),
    )


class _Judged(NamedTuple):
    dataset: Dataset
    keys: NDArray[np.uint64]
    rows: int
    chosen_fingerprint: str | None
    """Of the columns that the claims were chosen on."""
    claims: list[CheckedClaim]
    notes: list[str]
    outputs: list[list[OutputSummary]]


def _in_memory(
    sample: Sample, file: ClaimsFile, source: str, training: Data, level: float
) -> _Judged:
    with at_place(f"In {source}"), at_key("training"):
        trained_on = None if training is None else sample.other_table(training)
    with at_place(place_of(1, file.claim[0].name, source)):
        first = sample.for_claim(file.claim[0]).evaluator(file.claim[0].metric)
    dependence = Dependence.of_metric(sample.dataset, first, sample.keys)
    unsound = UnsoundRows(sample, trained_on, dependence)
    results, notes, outputs, table = [], dependence.warnings, [], sample.dataset.table
    for number, claim in enumerate(file.claim, 1):
        evaluation = ClaimEvaluation(claim, sample.for_claim(claim), dependence, unsound, level)
        with at_place(place_of(number, claim.name, source)):
            results.append(checked(evaluation))
        notes += _notes(evaluation)
        outputs.append(_outputs(evaluation))
    prints = [fingerprint(row_keys(table, columns)) for columns in _chosen_columns(file, table)]
    chosen = prints[0] if prints else None
    return _Judged(sample.dataset, sample.keys, table.frame.height, chosen, results, notes, outputs)


def _in_engine(rows: Source, file: ClaimsFile, source: str, level: float) -> _Judged:
    places = [place_of(number, claim.name, source) for number, claim in enumerate(file.claim, 1)]
    questions = []
    for claim, place in zip(file.claim, places, strict=True):
        with at_place(place):
            questions.append(Question.of(claim, rows))
    dependence = dependence_of(sample := questions[0].sample)
    results, notes, outputs = [], dependence.warnings, []
    for claim, place, question in zip(file.claim, places, questions, strict=True):
        with at_place(place):
            evaluation = LargeClaimEvaluation.of(claim, question, dependence, level)
            results.append(checked(evaluation))
        notes += _notes(evaluation)
        outputs.append(_outputs(evaluation))
    chosen = None
    for columns in _chosen_columns(file, rows.dataset.table):
        batches = sample.large.large.batches(columns)
        chosen = fingerprint(np.array([row_keys(one, columns).sum() for one in batches]))
    return _Judged(rows.dataset, sample.keys, rows.rows, chosen, results, notes, outputs)


def _kept_apart(claim: Claim) -> set[str]:
    """The columns by which a claim chooses or divides its rows, such as a log's model."""
    rules = (node_of(Rule.parse(text)) for text in (claim.where, *(claim.between or ())) if text)
    return {leaf.term.column for rule in rules for leaf in leaves(rule)} | {claim.by or ""}


def _merged(given: Roles, file: ClaimsFile) -> Roles:
    """An output named in the call takes the place of whichever kind the file names."""
    stated: dict[str, Any] = {name: getattr(file, name, None) for name in Roles.declared()}
    stated["costs"] = file.costs and file.costs.model_dump()
    if any(getattr(given, role) is not None for role in OUTPUT_ROLES):
        stated |= dict.fromkeys(OUTPUT_ROLES)
        if given.score is None and given.model is None:
            stated["threshold"] = None
    return Roles(**stated | {k: v for k, v in vars(given).items() if v is not None})


def _notes(evaluation: ClaimEvaluation) -> Iterator[str]:
    ours, theirs = evaluation.evaluator, evaluation.baseline_evaluator
    yield from warnings_on(ours)
    yield from ours.notes
    if theirs is not None:
        yield from warnings_on(theirs, BASELINE)
        yield from baseline_notes(theirs.notes, ours.notes)


def _outputs(evaluation: ClaimEvaluation) -> list[OutputSummary]:
    both = (evaluation.evaluator, evaluation.baseline_evaluator)
    return [one.source.summary for one in both if one is not None and one.source is not None]


def _named(claims: Claims) -> object:
    return "(text)" if isinstance(claims, str) and "\n" in claims else claims


def _chosen_columns(file: ClaimsFile, table: Table) -> list[list[str]]:
    """Those that the claims were chosen on, if the table has them all."""
    if file.chosen_on is None or not set(file.chosen_on.columns) <= set(table.frame.columns):
        return []
    return [file.chosen_on.columns]
