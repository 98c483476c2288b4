"""The `shift` function."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped,unused-ignore]

from weakspot.arrays import Mask
from weakspot.errors import OptionError
from weakspot.options.context import ProposalOptions
from weakspot.options.declaration import takes
from weakspot.options.roles import Roles
from weakspot.options.search import SearchOptions
from weakspot.outcomes.metrics import known_metric
from weakspot.outcomes.outcomes import NumberOutcomes
from weakspot.progress import stage
from weakspot.propose.sources import HypothesisSources
from weakspot.records.base import Estimate
from weakspot.records.two_tables import Overlap
from weakspot.report.numbers import metric_words, share_of
from weakspot.report.run_record import describe_run
from weakspot.search.two_tables.decomposition import LEAST_ROWS, Adjusted, overlap_of
from weakspot.search.two_tables.label_free import Estimator
from weakspot.search.two_tables.losses import score_rows
from weakspot.search.two_tables.lost_overlap import LostOverlap
from weakspot.search.two_tables.stacking import read_stack
from weakspot.search.two_tables.table_pair import TablePair, pair_up
from weakspot.search.verdicts import untested
from weakspot.verbs.shift import view
from weakspot.verbs.shift.by_class import worsened_classes
from weakspot.verbs.shift.causes import likely_causes
from weakspot.verbs.shift.change_points import find_changes
from weakspot.verbs.shift.drift import find_drift
from weakspot.verbs.shift.label_notes import label_notes
from weakspot.verbs.shift.large import of_all_rows, with_samples
from weakspot.verbs.shift.options import ShiftOptions
from weakspot.verbs.shift.regions import find_grown, find_uncovered
from weakspot.verbs.shift.result import Drift, ShiftResult, Side
from weakspot.verbs.shift.time_axis import read_time_axis
from weakspot.verbs.shift.timeline import divide, timeline_of
from weakspot.verbs.shift.worsened_rules import RiseSearch
from weakspot.wording import counted, listed

_TASK = "Name subgroups in which the model may do worse in production than on its benchmark."


class ShiftReport(ShiftResult):
    """What `shift` returns: the gap between the two tables, and what explains it."""

    _document = view.document


@takes(ShiftOptions)
def shift(options: ShiftOptions) -> ShiftReport:
    """Explain why a model does worse on one table than on another, and in which subgroups.

    The gap between the reference (such as a test set) and the target (such as production) is split
    into three parts: a different mix of cases, the model doing worse on similar cases, and kinds of
    case that the reference lacks. The split and the findings rely on fitted models, so their
    guarantee is approximate. The model must not have been trained on either table.

    With two tables, pass columns by name, not as arrays. The table in `join` is joined to each
    table that lacks a column you named, or to the target if neither does. `min_size` counts the
    rows of both tables, and `max_size` only the target's. Drift in a column is called harmless if
    it is shown to add less than `min_gap` to the loss (by default, a tenth of the reference's).

    >>> import numpy as np, weakspot
    >>> rng = np.random.default_rng(0)
    >>> shop = rng.choice(["north", "south", "web"], 2000)
    >>> test = {"shop": shop, "wrong": rng.random(2000) < 0.1}
    >>> production = {"shop": shop, "wrong": rng.random(2000) < np.where(shop == "web", 0.4, 0.1)}
    >>> result = weakspot.shift(test, production, loss="wrong")
    >>> round(result.gap.value, 1), [str(finding.rule) for finding in result.findings]
    (0.1, ["shop = 'web'"])
    """
    _check_metric(options.metric)
    with with_samples(options) as (sampled, sources):
        report = _explain(sampled)
        if not sources:
            return report
        return report.model_copy(update=of_all_rows(report, sources, options.target is not None))


def _check_metric(name: str | None) -> None:
    if (metric := known_metric(name)) and metric.task and metric.form != "mean":
        raise OptionError(
            f"A change in the {metric_words(metric.name)} cannot be explained, because it is not "
            "an average over rows. To see only how much it changed, combine the tables, with a "
            'column that says which one each row is from, and run "weakspot groups --by COLUMN '
            f'--metric {name}". Or run "weakspot audit" on each table, whose scorecard gives the '
            "usual metrics. To explain the change, leave out the metric option."
        )


def _explain(options: ShiftOptions) -> ShiftReport:
    roles, seed = Roles.of(options), options.seed
    reference, target, time = options.reference, options.target, options.time
    if time is not None and not isinstance(time, str):
        raise OptionError(
            f"The time option is a {type(time).__name__}. Set it to the name of a column instead."
        )
    if target is None and time is None:
        raise OptionError(
            "Only one table was given, so there is nothing to compare. Pass a second table, or set "
            "the time option to a column of dates or numbers to follow this one over time."
        )
    task = None if options.llm is None else _TASK
    sources = HypothesisSources(replace(ProposalOptions.of(options), requirements=task), seed)
    # Sums inside BLAS depend on its number of threads.
    with stage("Comparing the tables"), threadpool_limits(1, "blas"):
        stack = read_stack(
            [reference] if target is None else [reference, target],
            roles,
            time,
            seed,
            options.metric,
        )
        notes = list(stack.notes)
        scored = score_rows(stack, options.metric, options.alpha, notes)
        time_axis = None if time is None else read_time_axis(stack.dataset.table.frame[time])
        changes = [] if time_axis is None else find_changes(scored, time_axis, options.min_size)
        names = list(stack.names)
        if time_axis is not None and (timeless := int((time_axis.ticks < 0).sum())):
            role = "count as part of the reference" if target is None else "belong to no period"
            notes.append(f"The time is missing in {counted(timeless, 'row')}. Such rows {role}.")
        if time_axis is not None and target is None:
            is_target, names = divide(scored, time_axis, changes, notes)
        else:
            is_target = np.arange(sum(stack.heights)) >= stack.heights[0]
        notes += label_notes(scored, is_target)
        pair = pair_up(stack, scored, is_target, SearchOptions.of(options), seed, notes)
        lost = LostOverlap.of(pair)
        alike = pair.without(lost.columns)
        estimator = Estimator(alike)
        fields = _compare(pair, alike, lost, estimator, sources, notes)
        timeline = (
            timeline_of(scored, time_axis, changes, estimator.expected) if time_axis else None
        )

    recorded = options.recorded | {
        "metric": scored.losses.metric.name,
        "llm": sources.recorded["llm"],
    }
    table = replace(stack.dataset.table, name=" → ".join(stack.names))
    report = ShiftReport(
        **fields,
        metric=scored.losses.metric.name,
        measure=scored.losses.metric.measure,
        alpha=options.alpha,
        reference=_side(pair, names[0], ~is_target),
        target=_side(pair, names[1], is_target),
        timeline=timeline,
        causes=(),
        searched=alike.columns,
        set_aside=lost.columns,
        bookkeeping=alike.bookkeeping,
        guarantee=pair.guarantee,
        is_clustered=scored.clusters is not None,
        notes=tuple(dict.fromkeys(notes)),
        run=describe_run(table, stack.keys + is_target, recorded),
    )
    return report.model_copy(update={"causes": likely_causes(report, pair)})


def _side(pair: TablePair, name: str, rows: Mask) -> Side:
    scored, means = pair.scored, dict[str, Any]()
    n, labelled = (int((rows & one).sum()) for one in (scored.counted, scored.labelled))
    outcomes = scored.losses.outcomes
    if isinstance(outcomes, NumberOutcomes):
        known = rows & scored.counted & outcomes.known
        if scored.weighed(known).astype(bool).sum() >= LEAST_ROWS:
            truth, predicted = (np.where(known, v, 0) for v in (outcomes.truth, outcomes.predicted))
            means["mean_label"] = scored.mean(truth, known).value
            means["bias"] = scored.estimate(scored.mean(predicted - truth, known))
    return Side(
        name=name,
        rows=int(rows.sum()),
        n=n,
        labelled=labelled,
        overall=scored.metric(rows),
        **means,
    )


def _compare(
    pair: TablePair,
    alike: TablePair,
    lost: LostOverlap,
    estimator: Estimator,
    sources: HypothesisSources,
    notes: list[str],
) -> dict[str, Any]:
    """`alike` is the pair without the columns that are set aside."""
    scored, (reference, target) = pair.scored, pair.measured
    gap: Estimate | None = None
    if target.any():
        gap = scored.estimator.gap(scored.contrast(target, reference), *[scored.alpha / 2] * 2)
    varied = pair.without(set(lost.columns) & set(lost.constant)) if lost.others else alike
    regions, uncovered = find_uncovered(varied) if pair.axes else ([], np.zeros_like(target))
    drifted, outcomes = find_drift(pair, gap, lost.constant, regions)
    estimates, label_free = estimator.estimates(), estimator.label_free
    if label_free is None:
        notes.append(
            "The metric was not estimated without labels, because that needs features or "
            "probabilities."
        )
    fields: dict[str, Any] = {
        "gap": gap,
        "worse_classes": worsened_classes(pair),
        "drifted": drifted,
        "drifted_outcomes": outcomes,
        "estimates": estimates,
        "label_free": label_free,
        **dict.fromkeys(("parts", "overlap")),
        **dict.fromkeys(("findings", "uncovered", "grown"), ()),
    }
    obstacle: str | None = "The tables share no usable feature."
    if pair.axes:
        fields["uncovered"], fields["overlap"] = regions, overlap_of(varied, uncovered)
        fields["grown"] = find_grown(alike, [d.column for d in drifted if d.verdict != "harmless"])
        notes += _overlap_warnings(fields["overlap"], drifted, lost)
        adjusted = Adjusted(alike, uncovered if varied is alike else find_uncovered(alike)[1])
        obstacle = _obstacle(adjusted)
        if obstacle is None:
            fields["parts"] = adjusted.parts()
            fields["findings"], fields["hypotheses"] = RiseSearch(adjusted).run(sources, notes)
        elif gap is not None:
            notes.append(
                f"Warning: the gap could not be explained, and no subgroup was tested. {obstacle}"
            )
    if obstacle and (sources.options.context or sources.llm):
        notes.append(
            "The context and llm options were not used, because no subgroup can be tested. "
            + obstacle
        )
    notes += sources.notes
    fields["context"] = None if obstacle else sources.reading()
    return {"hypotheses": [untested(one, obstacle) for one in sources.stated]} | fields


def _obstacle(adjusted: Adjusted) -> str | None:
    """Why like cases cannot be compared, if they cannot."""
    sides = adjusted.pair.measured
    if not sides[1].any():
        return "The target has no labelled row that the metric counts."
    if min(side.sum() for side in sides) < LEAST_ROWS:
        return f"Each table needs at least {LEAST_ROWS} labelled rows."
    if min((side & adjusted.is_alike).sum() for side in sides) < LEAST_ROWS:
        return "The tables are too different: they have almost no similar cases with labels."
    return None


def _overlap_warnings(
    overlap: Overlap, drifted: Sequence[Drift], lost: LostOverlap
) -> Iterator[str]:
    if constant := [name for name in lost.columns if name in lost.constant]:
        yield (
            f"Warning: the comparison leaves out {listed(constant)}. A column that has only one "
            "value in the reference, and other values in much of the target, leaves too few "
            "similar cases to compare. Any harm from its new values is counted as the model doing "
            "worse on similar cases."
        )
    share = f"{share_of(overlap.unseen_share)} of the target's rows are unlike the reference's"
    opening = (
        "Warning: the tables are too different to tell whether the cases or the model's behaviour "
        f"changed, so no split of the gap can be trusted: {share}."
    )
    if lost.others and overlap.is_poor:
        yield (
            f"{opening} The search for subgroups leaves out {listed(lost.others)}, where they "
            "differ most. Estimates made without labels miss any harm from those columns."
        )
    elif lost.others:
        yield (
            f"Warning: the comparison leaves out {listed(lost.others)}, where the tables are too "
            f"different: {share}. Any harm from the new values is counted as the model doing worse "
            "on similar cases, and estimates made without labels miss it."
        )
    if lost.others or not overlap.is_poor:
        return
    drifted = [one for one in drifted if one.column not in lost.columns]
    farthest = [one.column for one in sorted(drifted, key=lambda one: -one.distance)[:3]]
    remedy = (
        f" The tables differ most in {listed(farthest)}. To compare them without a column, name it "
        "in the ignore option."
    )
    guesses = "For those rows, estimates made without labels are only guesses."
    yield f"{opening} {guesses}{remedy if farthest else ''}"
