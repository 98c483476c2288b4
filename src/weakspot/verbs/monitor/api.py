"""The `monitor` function."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped,unused-ignore]

from weakspot.options.context import ProposalOptions
from weakspot.options.declaration import takes
from weakspot.progress import stage
from weakspot.propose.sources import HypothesisSources
from weakspot.records.two_tables import TargetEstimate
from weakspot.report.run_record import describe_run
from weakspot.search.hypotheses import BoundHypothesis, bind_all, share_out
from weakspot.search.two_tables.label_free import Estimator
from weakspot.verbs.monitor import view
from weakspot.verbs.monitor.description import Describer
from weakspot.verbs.monitor.detectable import detectable_rises
from weakspot.verbs.monitor.failures import Failure
from weakspot.verbs.monitor.options import PERIODS_A_YEAR, MonitorOptions
from weakspot.verbs.monitor.reading import Log, read_log
from weakspot.verbs.monitor.replay import Replay
from weakspot.verbs.monitor.result import LogPeriod, MonitorResult
from weakspot.verbs.monitor.schedule import Schedule
from weakspot.verbs.monitor.signals import Signals
from weakspot.wording import WARNING, listed

_TASK = "Name subgroups in which the model may come to do worse in production than on its test set."
_LEAST_HORIZON = 12
_NOTABLE_NEW_SHARE = 0.05


class MonitorReport(MonitorResult):
    """What `monitor` returns. Save it as a `.card.md` file to get a short message for a chat."""

    _document = view.document
    _model_card = view.message


@takes(MonitorOptions)
def monitor(options: MonitorOptions) -> MonitorReport:
    """Find out whether a deployed model has got worse, in which subgroups, and since when.

    Each period of the log is compared with the reference, such as the model's test set. An alarm is
    raised if the loss is higher, overall or in a subgroup, or if the scores have become too high or
    too low. The chance of any false alarm is at most `alpha`, however long the log grows. Nothing
    is stored between runs, and new periods never change earlier alarms, so run it on the whole log
    as often as you like. The model must not have been trained on either table.

    Pass columns by name, not as arrays. Use `join` to add labels that arrived later. `min_size` and
    `max_size` limit the number of log rows that an alarm is based on, and `top` limits the number
    of alarms in one period.

    Example:
        >>> from datetime import date, timedelta
        >>> import numpy as np, polars as pl, weakspot
        >>> rng, days = np.random.default_rng(0), np.arange(-70, 70).repeat(100)
        >>> shop = rng.choice(["north", "south", "east", "west"], len(days))
        >>> rates = np.where((shop == "west") & (days >= 35), 0.6, 0.1)
        >>> when = [date(2024, 1, 1) + timedelta(int(day)) for day in days]
        >>> wrong = rng.random(len(days)) < rates
        >>> rows = pl.DataFrame({"when": when, "shop": shop, "wrong": wrong})
        >>> report = weakspot.monitor(rows[:7000], rows[7000:], time="when", loss="wrong")
        >>> [(str(alarm.period), str(alarm.rule)) for alarm in report.alarms]
        [('2024-02-05', "shop = 'west'")]
    """
    task, notes = None if options.llm is None else _TASK, list[str]()
    sources = HypothesisSources(
        replace(ProposalOptions.of(options), requirements=task), options.seed
    )
    a_year = PERIODS_A_YEAR[options.every if isinstance(options.every, str) else "week"]
    schedule = Schedule(options.alpha, max(a_year, _LEAST_HORIZON))
    # Sums inside BLAS depend on its number of threads.
    with stage("Checking each period"), threadpool_limits(1, "blas"):
        log = read_log(options, notes)
        rows, problem, signals = log.rows, log.problem, Signals(log.rows)
        bound = bind_all(sources.propose(problem.brief(sources)), problem)
        shares, loss = share_out(bound, problem), signals.all[0]
        failures = Replay(signals.all, shares, schedule, problem.options).run()
        describer = Describer(
            loss=loss,
            definition=log.definition,
            starts=log.calendar.starts,
            problem=problem,
            hypotheses=bound,
            options=problem.options,
            seed=options.seed,
        )
        label_free, expected = _without_labels(log, describer)
        periods = tuple(_periods(log, describer, failures, expected))
        reference = loss.baseline(None)
        overall = describer.metric(reference)
        assert overall is not None
        counts = [one.n for one in periods[: rows.periods]]
        volume = np.median(counts or np.diff(log.edges) * len(reference) / rows.reference.stop)
        metric, table = log.definition.metric, rows.dataset.table
        recorded = options.recorded | {"metric": metric.name, "llm": sources.recorded["llm"]}
        recorded |= {key: str(value) for key in ("delay", "until") if (value := recorded[key])}
        is_log = np.arange(len(log.stack.keys)) >= rows.reference.stop
        warnings = [*_new_values(log), *_untested(bound), *sources.notes]
        report = MonitorReport(
            metric=metric.name,
            measure=metric.measure,
            alpha=options.alpha,
            every=options.every,
            reference=overall,
            n_reference=len(reference),
            alarms=tuple(map(describer.alarm, failures)),
            courses=tuple(map(describer.course, failures)),
            periods=periods,
            gaps=tuple(log.calendar.gaps),
            label_free=label_free,
            detectable=tuple(
                detectable_rises(loss, problem, shares.weights, schedule, float(volume))
            ),
            scored_event=signals.event,
            context=sources.reading(),
            searched=problem.columns,
            is_clustered=rows.scored.clusters is not None,
            guarantee="approximate"
            if log.guarantee == "exact" and signals.event
            else log.guarantee,
            notes=(),
            run=describe_run(
                replace(table, name=" → ".join(log.stack.names)), log.stack.keys + is_log, recorded
            ),
        )
    notes = [*view.warnings_on(report), *notes, *warnings]
    return report.model_copy(update={"notes": tuple(dict.fromkeys(notes))})


def _without_labels(
    log: Log, describer: Describer
) -> tuple[TargetEstimate | None, dict[int, float | None]]:
    """For the periods that are not yet judged: all together, and each one."""
    rows = log.rows
    if rows.starts[-1] == log.edges[-1]:
        return None, {}
    before = np.flatnonzero(rows.scored.labelled[rows.reference])
    pair, _, positions = describer.pair(before, np.arange(rows.starts[-1], log.edges[-1]))
    estimator, places = Estimator(pair), log.edges.searchsorted(positions, "right") - 1
    waiting = range(rows.periods, len(log.edges) - 1)
    return estimator.label_free, {at: estimator.expected(places == at) for at in waiting}


def _periods(
    log: Log, describer: Describer, failures: Sequence[Failure], expected: dict[int, float | None]
) -> Iterator[LogPeriod]:
    counted, calendar = log.rows.scored.counted, log.calendar
    for at, inside in enumerate(describer.by_period(None)):
        span = slice(log.edges[at], log.edges[at + 1])
        is_judged, is_finished = at < log.rows.periods, at < calendar.finished
        yield LogPeriod(
            period=calendar.starts[at],
            status="judged" if is_judged else "awaits_labels" if is_finished else "unfinished",
            rows=int(span.stop - span.start),
            n=int(counted[span].sum()),
            inside=inside,
            expected=expected.get(at),
            open_alarms=tuple(
                number
                for number, one in enumerate(failures)
                if one.rise.last <= at and (one.closed is None or at < one.closed)
            ),
        )


def _new_values(log: Log) -> Iterator[str]:
    rows = log.rows
    newest = slice(int(log.edges[max(len(log.edges) - 3, 0)]), int(log.edges[-1]))
    common = (
        rows.axes[at].term.column
        for rule, at in rows.new_values.items()
        if rows.mask(rule, newest).mean() >= _NOTABLE_NEW_SHARE
    )
    if columns := list(dict.fromkeys(common)):
        yield (
            f"{WARNING}the newest rows have categories or missing values in {listed(columns)} that "
            "never occur in the reference. Those rows can only be compared with the reference as "
            "a whole. Check the data pipeline, and that both tables spell the categories the same "
            "way."
        )


def _untested(bound: Sequence[BoundHypothesis]) -> Iterator[str]:
    for one in bound:
        if not one.is_testable and one.hypothesis.source == "user":
            yield (
                f"{WARNING}the hypothesis {one.hypothesis.statement!r} is not monitored, because "
                f"it cannot be tested on the reference. {one.reason}"
            )
