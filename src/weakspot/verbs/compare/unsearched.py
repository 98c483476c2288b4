"""Compare two models over all rows, by a metric with which subgroups cannot be searched."""

from typing import Any

from weakspot.errors import DataError, OptionError
from weakspot.io.fingerprint import row_keys
from weakspot.outcomes.all_rows import sampled
from weakspot.outcomes.baseline import as_baseline, at_threshold, baseline_notes, metric_for
from weakspot.outcomes.dependence.verdict import Dependence
from weakspot.outcomes.evaluation import MetricEvaluator, evaluator_for
from weakspot.outcomes.index_order import index_warnings
from weakspot.outcomes.large.dependence import dependence_of
from weakspot.outcomes.loading import Source
from weakspot.outcomes.metrics import known_metric
from weakspot.outcomes.output_summary import OutputSummary
from weakspot.outcomes.paired_definition import PairedDefinition
from weakspot.outcomes.paired_metrics import paired
from weakspot.report.numbers import metric_words
from weakspot.report.output_warnings import BASELINE, warnings_on
from weakspot.report.run_record import describe_run
from weakspot.verbs.compare.options import CompareOptions
from weakspot.verbs.compare.scorecard import evaluators_of, other_metrics, paired_metric
from weakspot.wording import WARNING, counted


def can_be_searched(metric: object) -> bool:
    if (known := known_metric(metric)) is None:
        return not callable(metric)
    return known.can_be_paired and not known.is_signed


def without_a_search(
    source: Source, options: CompareOptions
) -> tuple[dict[str, Any], list[OutputSummary]]:
    """The fields of the result that are known, and the summaries of both models' outputs."""
    dataset, (new, old) = source.dataset, _evaluators(source, options)
    if source.large:
        threshold = options.baseline_threshold
        both = PairedDefinition.fit(
            source, options.baseline, options.metric, threshold, any_metric=True
        )
        sample = sampled(source, both)
        keys, dependence, (new, old) = sample.keys, dependence_of(sample), evaluators_of(sample)()
    else:
        keys = row_keys(dataset.table)
        dependence = Dependence.of_metric(dataset, new, keys)
    if not (shared := new.answered & old.answered).any():
        raise DataError("No row has outputs from both models. Score both on the same rows.")
    pair = paired(new, old)
    notes = [*warnings_on(new), *warnings_on(old, BASELINE), *dependence.warnings]
    notes += [*dataset.table.notes, *new.notes, *baseline_notes(old.notes, new.notes)]
    notes += index_warnings(source.original, {"baseline": options.baseline})
    if not source.large and (lacking := int((new.answered & ~shared).sum())):
        notes.append(f"Left out {counted(lacking, 'row')} with no output from the baseline.")
    recorded = options.recorded | source.recorded | {"metric": new.name, "hand_over": None}
    fields: dict[str, Any] = {
        "metric": new.name,
        "measure": new.measure,
        "alpha": options.alpha,
        "run": describe_run(dataset.table, keys, recorded, source.rows),
        "n": pair.difference.n,
        "effective_size": pair.difference.effective,
        "was_searched": False,
        "guarantee": dependence.guarantee(pair.guarantee),
        "scorecard": other_metrics(new, old, options.alpha),
        **dict.fromkeys(("worse_rows", "better_rows")),
    }
    if own := paired_metric(pair, new.measure, options.alpha):
        fields |= vars(own) | {"scorecard": {new.name: own, **fields["scorecard"]}}
    else:
        metric = metric_words(new.name)
        notes.append(f"{WARNING}the {metric} is undefined. {pair.difference.reason}")
    outputs = [one.source.summary for one in (new, old) if one.source is not None]
    return fields | {"notes": tuple(notes)}, outputs


def _evaluators(source: Source, options: CompareOptions) -> tuple[MetricEvaluator, MetricEvaluator]:
    dataset, metric, seed = source.dataset, options.metric, options.seed
    new = evaluator_for(dataset, metric, higher_is_better=options.higher_is_better, seed=seed)
    if options.hand_over:
        raise OptionError(
            "The hand_over option searches subgroups, which cannot be done by "
            f"{metric_words(new.name)}. Set the metric option to an average over rows, such as "
            '"error_rate" or "cost".'
        )
    needs_scores = new.metric.needs_scores
    theirs = as_baseline(
        dataset, options.baseline, new.outcomes, needs_scores=needs_scores, original=source.original
    )
    theirs = at_threshold(theirs, options.baseline_threshold)
    metric = metric if callable(metric) else metric_for(dataset, new.name)
    try:
        direction = new.measure.higher_is_better
        return new, evaluator_for(theirs, metric, higher_is_better=direction, seed=seed)
    except (DataError, OptionError) as error:
        raise type(error)(f"The baseline cannot be scored like the new model. {error}") from error
