"""The result of `monitor`."""

from datetime import date
from typing import Literal, TypeAlias

import polars as pl

from weakspot.records.base import Estimate, Guarantee, Measure, Record, Source
from weakspot.records.context import ContextReading
from weakspot.records.frames import frame_of
from weakspot.records.two_tables import Parts, TargetEstimate
from weakspot.report.result import Result
from weakspot.rules.rule import Rule

Start: TypeAlias = int | float | date
"""A period's first day, or its lowest value if the times are plain numbers."""
AlarmKind: TypeAlias = Literal["higher_loss", "too_low", "too_high"]
"""The last two are new defects: the scores have become too low or too high for the outcomes."""
Ending: TypeAlias = Literal["recovered", "narrowed", "no_rows"]
MixVerdict: TypeAlias = Literal[
    "explains", "explains_part", "does_not_explain", "new_cases", "unclear"
]


class Alarm(Record):
    """An alarm as it was raised. It never changes; its `Course` says what happened afterwards."""

    period: Start
    """The period whose rows raised it."""
    rule: Rule | None
    """The subgroup. None if the alarm is about all rows."""
    kind: AlarmKind
    n: int
    """How many rows it is based on: the subgroup's, from `window_start` to the end of `period`."""
    window_start: Start
    inside: Estimate | None
    """The metric on those rows. For a defect it is None if the metric counts none of them."""
    n_reference: int
    before: Estimate | None
    """The subgroup's metric in the reference, or the overall metric if it has no rows there."""
    gap: Estimate
    """The rise in loss or, for a defect, how much further off the scores are. Positive is worse."""
    p_adjusted: float
    """Adjusted for every subgroup and every period, past and future, as the intervals are."""
    began: Start
    """The likeliest start of the problem. The next two fields give the plausible range."""
    began_earliest: Start
    began_latest: Start
    mix: MixVerdict
    """Whether the gap is explained by a different mix of cases, or by new kinds of case."""
    parts: Parts | None
    """The gap, split as `shift` splits it. None if the tables have too few similar cases."""
    set_aside: tuple[str, ...]
    """The columns left out of that split, because the tables differ too much in them."""
    source: Source
    why: str | None


class Addition(Record):
    """A later sign of a problem that already has an open alarm, and so raised no new alarm."""

    period: Start
    rule: Rule | None
    kind: AlarmKind


class Course(Record):
    """What happened after an alarm was raised."""

    closed: Start | None
    """The period in which the alarm was closed. None while it is open."""
    ending: Ending | None
    """Why it was closed: most of the rise had gone and no remainder was clear ("recovered"), a
    narrower alarm replaced it, or its rows stopped coming."""
    recovered_from: Start | None
    values: tuple[Estimate | None, ...]
    """The subgroup's metric in each period. None where it was not checked or has no rows."""
    additions: tuple[Addition, ...]


class LogPeriod(Record):
    """One day, week or other period of the log. Its `status` is "judged" once it is checked."""

    period: Start
    status: Literal["judged", "awaits_labels", "unfinished"]
    rows: int
    n: int
    """The number of rows that have a label and that the metric counts."""
    inside: Estimate | None
    """The metric on those rows. None if there are none, or if the period is not checked yet."""
    expected: float | None
    """For a period that is not checked yet, the metric estimated without labels."""
    open_alarms: tuple[int, ...]
    """The positions in `alarms` of the alarms that were open when the period ended."""


class LogGap(Record):
    """A run of periods in which the log has no rows."""

    first: Start
    last: Start
    periods: int


class DetectableRise(Record):
    """A rise in loss that would raise an alarm in about 80% of cases, if it began now."""

    share: float
    """The share of the rows that get worse. 1 means all rows."""
    columns: int
    """The number of columns in the rule that selects them."""
    periods: int | None
    """The number of periods until the alarm. None means that you wait indefinitely."""
    gap: float | None
    """The size of the rise. None if no rise would be large enough."""


class MonitorResult(Result):
    kind: Literal["monitor"] = "monitor"
    metric: str
    measure: Measure
    alpha: float
    every: str | int | float
    reference: Estimate
    n_reference: int
    alarms: tuple[Alarm, ...]
    """All alarms, open or closed, in the order in which they were raised."""
    courses: tuple[Course, ...]
    """For each alarm, what happened afterwards."""
    periods: tuple[LogPeriod, ...]
    """The periods that have rows."""
    gaps: tuple[LogGap, ...]
    label_free: TargetEstimate | None
    """The metric estimated without labels for all unchecked periods. It never raises an alarm."""
    detectable: tuple[DetectableRise, ...]
    scored_event: str | None
    """What the scores predict, in words. None if they were not monitored for defects."""
    context: ContextReading | None
    searched: tuple[str, ...]
    is_clustered: bool
    guarantee: Guarantee

    @property
    def open_alarms(self) -> tuple[Alarm, ...]:
        """The alarms that have not been closed.

        >>> import weakspot
        >>> reference = {"wrong": [1] * 50 + [0] * 450}
        >>> log = {"day": [1] * 100, "wrong": [1, 0] * 50}
        >>> report = weakspot.monitor(reference, log, time="day", every=1, until=2, loss="wrong")
        >>> [(alarm.period, alarm.inside.value) for alarm in report.open_alarms]
        [(1, 0.5)]
        """
        pairs = zip(self.alarms, self.courses, strict=True)
        return tuple(alarm for alarm, course in pairs if course.closed is None)

    def to_frame(self) -> pl.DataFrame:
        """Return the alarms as a Polars table, with one row for each.

        >>> import weakspot
        >>> reference = {"wrong": [1] * 50 + [0] * 450}
        >>> log = {"day": [1] * 100, "wrong": [1, 0] * 50}
        >>> report = weakspot.monitor(reference, log, time="day", every=1, until=2, loss="wrong")
        >>> report.to_frame().select("period", "kind", "n").rows()
        [(1.0, 'higher_loss', 100)]
        """
        estimates = dict.fromkeys(("inside", "before", "gap"), Estimate)
        frame = frame_of(self.alarms, rule=str, kind=str, n=int, **estimates, mix=str)
        kind = pl.Date if isinstance(self.every, str) else pl.Float64
        times = {
            "period": [one.period for one in self.alarms],
            "began": [one.began for one in self.alarms],
            "closed": [one.closed for one in self.courses],
        }
        return pl.DataFrame(times, dict.fromkeys(times, kind)).hstack(frame)
