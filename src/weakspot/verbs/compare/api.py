"""The `compare` function."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from weakspot.errors import OptionError
from weakspot.options.declaration import takes
from weakspot.options.search import SearchOptions
from weakspot.outcomes.index_order import index_warnings
from weakspot.outcomes.large.scores import large_notes
from weakspot.outcomes.loading import Source, is_by_name, load_source
from weakspot.outcomes.metric_estimates import MeanEstimator, p_value
from weakspot.outcomes.output_summary import OutputSummary
from weakspot.outcomes.paired_definition import PairedDefinition
from weakspot.outcomes.true_classes import TrueClasses
from weakspot.records.paired_scorecard import PairedMetric
from weakspot.report.numbers import metric_words
from weakspot.report.output_warnings import BASELINE, output_warnings
from weakspot.report.run_record import profiled_run
from weakspot.rules.grid import Axis
from weakspot.search.bookkeeping import bookkeeping_columns, bookkeeping_warnings
from weakspot.search.counting import Scope
from weakspot.search.problem import SearchProblem
from weakspot.search.profile import Counters, profile_data
from weakspot.search.run import ConfirmedRule
from weakspot.verbs.compare import view
from weakspot.verbs.compare.by_class import regressed_classes
from weakspot.verbs.compare.hand_over import plan_hand_over
from weakspot.verbs.compare.model_pair import ModelPair, detectable_regressions
from weakspot.verbs.compare.options import CompareOptions
from weakspot.verbs.compare.regressions import find_regressions
from weakspot.verbs.compare.result import CompareResult, Regression
from weakspot.verbs.compare.scorecard import evaluators_of, other_metrics, verdict_of
from weakspot.verbs.compare.two_tables import in_one_table
from weakspot.verbs.compare.unanswered import allowing_for_unanswered
from weakspot.verbs.compare.unsearched import can_be_searched, without_a_search
from weakspot.wording import counted


class CompareReport(CompareResult):
    """The result of compare: which model is better, and where the new one is worse."""

    _document = view.document


@takes(CompareOptions)
def compare(options: CompareOptions) -> CompareReport:
    """Test whether a new model is better than a baseline, and find subgroups where it is worse.

    Both models are scored on the same rows. The chance that any finding is false is at most alpha,
    however many subgroups were searched. That assumes independent rows (or clusters) that neither
    model was trained on.

    Subgroups can be searched only by a metric that is an average over rows, such as the error rate.
    A metric such as the AUC is compared on all rows together. To search missed cases and false
    alarms separately, set metric to "recall" and then to "false_positive_rate". To compare the
    models' fairness, call groups with the each option, once for each model.

    Example:
        >>> import weakspot
        >>> table = {"region": ["north"] * 800 + ["south"] * 200}
        >>> table["old"] = [1, 0, 0, 0, 0] * 200
        >>> table["new"] = [0] * 800 + [1, 1, 1, 0, 0] * 40
        >>> report = weakspot.compare(table, loss="new", baseline="old")
        >>> report.verdict, [str(finding.rule) for finding in report.findings]
        ('better', ["region = 'south'"])
    """
    data, roles, baseline = in_one_table(options)
    options = replace(options, baseline=baseline)
    special = {
        "the hand_over option": options.hand_over,
        "a baseline that is not a column": not is_by_name(options.baseline),
    }
    with load_source(
        data,
        roles,
        options.metric,
        options.engine,
        special,
        search_rows=options.search_rows,
        seed=options.seed,
        samples_memory=can_be_searched(options.metric),
    ) as source:
        report, outputs = _compared(source, options)
        if not any(one.unanswered for one in outputs):
            return report
        if_wrong, _ = _compared(source.if_wrong, replace(options, hand_over=False))
        return allowing_for_unanswered(report, if_wrong, outputs)


def _compared(source: Source, options: CompareOptions) -> tuple[CompareReport, list[OutputSummary]]:
    if not can_be_searched(options.metric):
        fields, outputs = without_a_search(source, options)
        return CompareReport(**_UNDEFINED | fields), outputs
    dataset, threshold = source.dataset, options.baseline_threshold
    fitted = PairedDefinition.fit(source, options.baseline, options.metric, threshold)
    rows, (new, old) = source.scored(fitted)
    if options.higher_is_better not in (None, new.metric.measure.higher_is_better):
        better = "higher" if new.metric.measure.higher_is_better else "lower"
        raise OptionError(
            f"The higher_is_better option contradicts the metric: a {better} "
            f"{metric_words(new.metric.name)} is always better. Leave the option out."
        )
    both = evaluators_of(rows)  # Asked first, it shares the profile's pass over a large table.
    found = profile_data(source, rows)
    common, notes = profiled_run(source, found, new, options, hand_over=options.hand_over or None)
    notes += index_warnings(source.original, {"baseline": options.baseline})
    notes += output_warnings(old.of_whole(found.outputs[1]), BASELINE)
    if not found.counted:
        notes.append(f"Warning: there are no {new.metric.counts}, so the metric is undefined.")
        return CompareReport(**common, **_UNDEFINED, notes=tuple(notes)), found.outputs

    features, level = found.features(dataset, options.required_columns), options.alpha / 2
    truth = TrueClasses.of(dataset, new)
    counters = Counters(rows, features.axes, found, along=truth.codes if truth else None)
    pair = ModelPair(new.metric, found, counters)
    problem = SearchProblem(
        dataset=dataset,
        options=SearchOptions.of(options),
        table=dataset.table,
        summaries=found.summaries,
        axes=features.axes,
        counter=pair.differences,
        estimator=MeanEstimator(new.metric, pair.scale, pair.null.design),
        leaks=features.leaks,
    )
    search = partial(find_regressions, pair, problem)
    regressions, changes = search(), pair.changes(Scope())
    notes += [*features.notes, *found.notes]
    notes += [*regressions.found.notes, *_obstacles(found.counted, changes, features.axes, options)]
    bookkeeping = bookkeeping_columns(problem.columns, found.summaries)
    notes += bookkeeping_warnings(problem.columns, bookkeeping)
    plan = None
    if options.hand_over:
        keys = rows.keys[rows.counted]
        plan = plan_hand_over(pair, regressions, search, keys, level, options.seed)
    [ours], [theirs], test = pair.new.tallies([Scope()]), pair.old.tallies([Scope()]), pair.overall
    gap = test.gap(level)
    own = PairedMetric(
        overall=pair.estimator.mean(ours, level),
        baseline=pair.estimator.mean(theirs, level),
        gap=gap,
        p_value=p_value(test.log_p),
        verdict=verdict_of(gap, new.metric.measure),
        measure=new.metric.measure,
    )
    scorecard = {new.metric.name: own} | other_metrics(*both(), options.alpha)
    report = CompareReport(
        **common | vars(own),
        n=found.counted,
        scorecard=scorecard,
        effective_size=ours.effective_rows if ours.is_weighted else None,
        **changes,
        findings=_findings(regressions.found.rules, pair),
        widespread=regressions.found.is_widespread,
        worse_classes=regressed_classes(pair, truth, problem.options) if truth else (),
        hand_over=plan,
        guarantee=features.dependence.guarantee(test.guarantee),
        searched=problem.columns,
        bookkeeping=bookkeeping,
        detectable=detectable_regressions(pair, problem, regressions.found.budget),
        notes=(*notes, *large_notes(rows)),
    )
    return report, found.outputs


_UNDEFINED: dict[str, Any] = {
    **dict.fromkeys(("overall", "baseline", "gap", "p_value", "hand_over")),
    **dict.fromkeys(("n", "worse_rows", "better_rows"), 0),
    **dict.fromkeys(("findings", "searched", "detectable"), ()),
    "verdict": "undecided",
    "widespread": False,
    "guarantee": "exact",
}


def _findings(confirmed: Sequence[ConfirmedRule], pair: ModelPair) -> tuple[Regression, ...]:
    scopes = [Scope((found.part,)) for found in confirmed]
    as_searched = replace(pair.overall, allows_for_tails=False)
    sides = pair.new.tallies(scopes), pair.old.tallies(scopes)
    return tuple(
        Regression(
            rule=found.rule,
            n=found.evidence.inside.rows,
            inside=pair.estimator.mean(ours, found.level),
            baseline=pair.estimator.mean(theirs, found.level),
            gap=replace(as_searched, tally=found.evidence.inside).gap(found.level),
            p_adjusted=found.p_adjusted,
            **pair.changes(scope),
            within=found.within,
            also_described_as=found.also_described_as,
            caution=found.caution,
        )
        for found, scope, ours, theirs in zip(confirmed, scopes, *sides, strict=True)
    )


def _obstacles(
    rows: int, changes: Mapping[str, int], axes: Sequence[Axis], options: SearchOptions
) -> list[str]:
    if not any(changes.values()):
        return [
            "Warning: the two models have the same loss in every row that both answered. Check "
            "that the baseline option names the other model."
        ]
    if not axes:
        return [
            "Warning: there is no feature column to form subgroups from, so the models were only "
            "compared overall."
        ]
    if rows < 2 * options.min_size:
        return [
            f"Warning: the models were only compared overall, because the data has only "
            f"{counted(rows, 'row')}. A subgroup and the remaining rows must each have at least "
            f"{options.min_size:,}, which the min_size option sets."
        ]
    return []
