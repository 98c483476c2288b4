"""The `audit` function."""

from dataclasses import dataclass, replace
from typing import Any

from threadpoolctl import threadpool_limits  # type: ignore[import-untyped,unused-ignore]

from weakspot.io.reader import read_table
from weakspot.models.images import images_beside
from weakspot.options.context import ProposalOptions
from weakspot.options.declaration import takes
from weakspot.options.search import SearchOptions
from weakspot.options.values import Data
from weakspot.outcomes.calibration import with_any_threshold
from weakspot.outcomes.definition import OutcomeDefinition, fit_outcome
from weakspot.outcomes.fairness import protected_fairness
from weakspot.outcomes.large.scores import large_notes
from weakspot.outcomes.loading import Source
from weakspot.outcomes.losses import Scored
from weakspot.progress import stage
from weakspot.propose.sources import HypothesisSources
from weakspot.records.findings import Finding
from weakspot.report.numbers import metric_words
from weakspot.report.run_record import profiled_run
from weakspot.search.bookkeeping import bookkeeping_columns, bookkeeping_warnings
from weakspot.search.defects.rows import DefectRows
from weakspot.search.media import Media
from weakspot.search.problem import SearchProblem, prepare
from weakspot.search.profile import profile_data
from weakspot.search.verdicts import untested
from weakspot.stats.nulls import AgainstRest
from weakspot.verbs.audit import view
from weakspot.verbs.audit.both_directions import for_one_direction, in_both_directions
from weakspot.verbs.audit.claims import claims_from_audit, reading_of
from weakspot.verbs.audit.defects.result_fields import defect_fields, defect_notes
from weakspot.verbs.audit.defects.shared_findings import beside_peers
from weakspot.verbs.audit.detectable import detectable_failures, rare_levels, unknown_contexts
from weakspot.verbs.audit.examples import ExamplePicker
from weakspot.verbs.audit.findings import findings_of
from weakspot.verbs.audit.options import AuditOptions
from weakspot.verbs.audit.outcome_profile import outcome_profile, profiled_along
from weakspot.verbs.audit.plan import Plan, audited
from weakspot.verbs.audit.result import AuditResult
from weakspot.verbs.audit.scorecard import scorecard_fields
from weakspot.verbs.audit.searches import run_searches
from weakspot.verbs.audit.summary import written_summary

_UNDEFINED: dict[str, Any] = {"n": 0, "overall": None, "guarantee": "exact"}
_UNDEFINED |= dict.fromkeys(("findings", "searched", "detectable", "unknown"), ())


class AuditReport(AuditResult):
    """The result of `audit`. Print it for a summary, or save it as a full report."""

    _document = view.document
    _model_card = view.model_card

    def to_claims(self, data: Data) -> str:
        """Return the text of a claims file, with a claim for each defect and weak spot.

        Each claim says that the problem has been at least half fixed, so `check` can test a
        repaired model against it on new rows. `data` is the table that was audited.

        >>> import weakspot
        >>> table = {"site": ["a", "b"] * 100, "wrong": [1, 0, 0, 0] * 50}
        >>> print(weakspot.audit(table, loss="wrong").to_claims(table))
        # Regression tests from an audit of ...
        where = "site = 'a'"
        at_most = 0.25
        ...
        """
        return claims_from_audit(self, read_table(data, reading_of(self)))


@takes(AuditOptions)
def audit(options: AuditOptions) -> AuditReport:
    """Find the subgroups in which a model fails, and confirm that they are not due to chance.

    The report lists two kinds of subgroup. In a defect (`defects`), the predictions are too high,
    too low or too confident, compared with other rows that get similar predictions. In a weak spot
    (`findings`), the metric is worse than in the other rows, perhaps because the cases are hard.

    With a probability of at least 1 - `alpha`, every one of them is real, however many subgroups
    were searched. That assumes independent rows (or clusters) that the model was not trained on,
    and hypotheses that were written without looking at the errors in this data.

    Defects need a score or a numeric prediction, and do not depend on `metric` or `threshold`.
    With `peers`, a defect is instead a subgroup in which the model does worse than the other
    models' results would suggest, and each weak spot says whether those models share it.

    >>> import numpy as np, weakspot
    >>> rng = np.random.default_rng(0)
    >>> region, risk = rng.choice(["north", "south", "west"], 3000), rng.uniform(0.1, 0.6, 3000)
    >>> defaulted = rng.random(3000) < risk + 0.3 * (region == "west")
    >>> table = {"region": region, "risk": risk, "defaulted": defaulted}
    >>> report = weakspot.audit(table, label="defaulted", score="risk")
    >>> [(str(defect.rule), defect.kind) for defect in report.defects]
    [("region = 'west'", 'too_low')]
    """
    search, seed = SearchOptions.of(options), options.seed
    media, sources = Media.of(options, seed), HypothesisSources(ProposalOptions.of(options), seed)
    with audited(options, media) as source, images_beside(options.data):
        fitted_on = (
            with_any_threshold(source.dataset) if options.find == "defects" else source.dataset
        )
        definition = fit_outcome(fitted_on, options.metric)
        rows, [losses] = source.scored(definition)
        plan = Plan.for_audit(options, source, losses)
        # Asked first, these share the profile's pass over a large table.
        scorecard = scorecard_fields(rows, options, of_scores := list[str]())
        fairness = protected_fairness(source, options, options.alpha, of_scores)
        found = profile_data(source, rows)
        find = None if options.find == "both" else options.find
        resolved = {"find": find, **media.recorded, **sources.recorded, **plan.recorded}
        common, notes = profiled_run(source, found, losses, options, **resolved)
        common |= scorecard() | {"fairness": fairness()}
        notes += [*plan.notes, *of_scores]
        if not found.counted:
            metric = metric_words(losses.metric.name)
            cause = f"are no {losses.metric.counts}, so the {metric} is undefined."
            notes.append(f"Warning: there {cause}")
            if not plan.finds_defects:
                stated = tuple(untested(one, f"There {cause}") for one in sources.stated)
                return AuditReport(**common, **_UNDEFINED, hypotheses=stated, notes=tuple(notes))
        with stage("Searching for weak spots"):
            problem = None
            if found.counted:
                along = profiled_along(source.dataset, losses)
                problem = prepare(rows, source.dataset, losses.metric, found, search, media, along)
                problem = replace(problem, share_of_alpha=plan.share_of_alpha)
            for_defects = plan.defect_rows(source, rows, problem, search, media)
            inputs = _Inputs(options, source, definition, rows, plan, sources)
            return _report(
                inputs, problem and for_one_direction(problem), for_defects, common, notes
            )


@dataclass(frozen=True)
class _Inputs:
    options: AuditOptions
    source: Source
    definition: OutcomeDefinition
    rows: Scored
    plan: Plan
    sources: HypothesisSources


def _report(
    inputs: _Inputs,
    measured: SearchProblem | None,
    for_defects: DefectRows | None,
    common: dict[str, Any],
    notes: list[str],
) -> AuditReport:
    """`measured` has the rows that the metric counts, if there are any."""
    options, rows, plan, sources = inputs.options, inputs.rows, inputs.plan, inputs.sources
    losses, finds_errors = rows.losses, measured is not None and plan.finds_errors
    problem = measured
    if for_defects and not finds_errors and not (measured and for_defects.large):
        problem = for_defects.problem
    assert problem is not None
    picker = (
        ExamplePicker(problem.columns, problem.media, options.seed) if options.examples else None
    )
    null = AgainstRest(problem.estimator.design) if finds_errors else None
    # Asked first, these share the search's pass over a large table.
    has_profile, rare = finds_errors and not losses.metric.is_signed, rare_levels(problem)
    by_outcome = outcome_profile(problem, losses) if has_profile else None
    # On the small matrices of a search, the threads of BLAS only wait for each other.
    with threadpool_limits(1, "blas"):
        found = run_searches(problem, sources, null, for_defects, quotes=bool(picker))
    findings: tuple[Finding, ...] = ()
    tested, bookkeeping = found.tested, bookkeeping_columns(problem.columns, problem.summaries)
    notes += [*problem.notes, *problem.obstacles]
    notes += bookkeeping_warnings(problem.columns, bookkeeping)
    if errors := found.errors:
        findings = findings_of(errors.rules, problem, rows, picker)
        findings, tested = in_both_directions(
            findings, tested, found.bound, problem, inputs.source, inputs.definition, picker
        )
        findings = beside_peers(findings, plan.peers, problem.dataset, losses)
        notes += errors.notes
    if finder := found.defects:
        common = common | defect_fields(finder, found.bound_for_defects, picker, findings, losses)
        notes += defect_notes(finder)
    everything = measured.everything if measured else None
    report = AuditReport(
        **common,
        n=everything.rows if everything else 0,
        overall=measured.estimator.mean(measured.everything, options.alpha / 2)
        if measured
        else None,
        effective_n=everything.effective_rows if everything and everything.is_weighted else None,
        findings=findings,
        outcome_profile=by_outcome() if by_outcome else None,
        hypotheses=tuple(tested),
        guarantee=(measured or problem).guarantee,
        searched=problem.columns,
        bookkeeping=bookkeeping,
        detectable=detectable_failures(problem, errors.budget) if errors else (),
        unknown=(*unknown_contexts(found.bound, tested), *rare()),
        untested=sources.foresee(found.brief, found.tested),
        notes=tuple(dict.fromkeys([*notes, *large_notes(rows), *sources.notes])),
    )
    text, remarks = None, list[str]()
    if options.summary and sources.llm:
        text, remarks = written_summary(report, found.brief, sources.llm.model)
    closing = {"summary": text, "context": sources.reading(), "notes": (*report.notes, *remarks)}
    return report.model_copy(update=closing)
