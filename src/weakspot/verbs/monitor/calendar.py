"""Cut the log into periods, and tell which of them are complete."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl

from weakspot.arrays import Floats, Positions
from weakspot.errors import DataError, OptionError
from weakspot.io.dates import as_dates
from weakspot.outcomes.periods import PERIODS, starts_of
from weakspot.verbs.monitor.options import MonitorOptions
from weakspot.verbs.monitor.result import LogGap, Start
from weakspot.wording import listed

_EPOCH = datetime(1970, 1, 1)
_HOUR, _DAY = 3600.0, 86_400.0
_DAYS = {"day": 1, "week": 7, "month": 30.437, "quarter": 91.31, "year": 365.25}


@dataclass(frozen=True)
class Calendar:
    places: Positions
    """Each row's position in `starts`; -1 without a time."""
    starts: list[Start]
    """Of the periods that have rows."""
    finished: int
    """How many of the first have ended."""
    complete: int
    """How many of the first ended at least the delay ago."""
    gaps: list[LogGap]
    days: Floats | None
    """The day of each row; None if the times are plain numbers."""


class _Dates:
    """Times are seconds."""

    def __init__(self, column: pl.Series, every: str) -> None:
        if column.dtype == pl.String:
            column = column.str.replace(r"^(\d{4}-\d\d)$", "${1}-01")
        if (dates := as_dates(column)) is None:
            remedy = "Set its type to date in the types option, or write its values as 2024-03-31."
            if column.dtype.is_numeric():
                remedy = "For plain numbers, set the every option to a period's length, such as 1."
            examples = [] if column.dtype.is_nested() else column.drop_nulls().head(3).to_list()
            raise DataError(
                f"The time column {column.name!r} was not read as dates"
                f"{f' (it holds {listed(examples)})' * bool(examples)}, so it cannot be divided "
                f"into {every}s. {remedy}"
            )
        self._every, self.times = every, _seconds(dates)

    def floor(self, times: Floats) -> Floats:
        return _seconds(starts_of(_moments(times), self._every))

    def following(self, starts: Floats) -> Floats:
        return _seconds(_moments(starts).dt.offset_by(PERIODS[self._every]))

    def between(self, first: float, stop: float) -> int:
        return round((stop - first) / _DAY / _DAYS[self._every])

    def named(self, start: float) -> Start:
        return (_EPOCH + timedelta(seconds=start)).date()

    def resolution(self, newest: Floats) -> float:
        """A date stands for its whole day, and a time for the wait until the next row."""
        if not (newest % _DAY).any():
            return _DAY
        return min(float(np.diff(np.sort(newest)).max(initial=0.0)), _HOUR)

    def duration(self, delay: object) -> float:
        assert isinstance(delay, timedelta | int | float)
        return delay.total_seconds() if isinstance(delay, timedelta) else delay * _DAY

    def moment(self, until: object) -> float:
        text = until.isoformat() if isinstance(until, date) else str(until)
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            raise OptionError(
                f"The until option is {until!r}, which is not a date. Pass a date, such as "
                "2024-03-31."
            ) from None
        return (moment.replace(tzinfo=None) - _EPOCH).total_seconds()


class _Numbers:
    def __init__(self, column: pl.Series, every: float) -> None:
        if not column.dtype.is_numeric():
            raise OptionError(
                f"The every option is the number {every}, but the time column {column.name!r} does "
                "not hold plain numbers. For dates, set it to day, week, month, quarter or year."
            )
        self._every, self.times = every, column.cast(pl.Float64).fill_null(np.nan).to_numpy()

    def floor(self, times: Floats) -> Floats:
        return np.asarray(np.floor(np.round(times / self._every, 9)) * self._every)

    def following(self, starts: Floats) -> Floats:
        return self.floor(starts + self._every)

    def between(self, first: float, stop: float) -> int:
        return round((stop - first) / self._every)

    def named(self, start: float) -> Start:
        return int(start) if start == int(start) else round(float(start), 12)

    def resolution(self, newest: Floats) -> float:
        return 0.0 if (newest % 1).any() else 1.0

    def duration(self, delay: object) -> float:
        return self._number(delay, "delay")

    def moment(self, until: object) -> float:
        return self._number(until, "until")

    def _number(self, value: object, key: str) -> float:
        try:
            return float(str(value))
        except ValueError:
            raise OptionError(
                f"The {key} option is {value}, but the time column holds plain numbers. Pass a "
                "number in the same unit as that column."
            ) from None


def read_calendar(column: pl.Series, options: MonitorOptions) -> Calendar:
    every = options.every
    clock = _Dates(column, every) if isinstance(every, str) else _Numbers(column, every)
    if not (has_time := np.isfinite(clock.times)).any():
        raise DataError(
            f"The time column {column.name!r} is empty in every row of the log. Set the time "
            "option to the column that says when each prediction was made."
        )
    times, places = clock.times[has_time], np.full(len(has_time), -1, np.intp)
    starts, places[has_time] = np.unique(clock.floor(times), return_inverse=True)
    ends, reach = clock.following(starts), float(times.max())
    if options.until is not None:
        reach = clock.moment(options.until)
    elif (step := clock.resolution(times[times >= starts[-1]])) < ends[-1] - starts[-1]:
        today = (datetime.now(UTC).replace(tzinfo=None) - _EPOCH).total_seconds()
        is_still_running = isinstance(clock, _Dates) and reach - _DAY <= today < ends[-1]
        reach += 0.0 if is_still_running else step
    resumptions = np.append(starts[1:], clock.floor(np.array([reach])))
    gaps = [
        LogGap(
            first=clock.named(end),
            last=clock.named(clock.floor(np.array([resumed - (end - start) / 2]))[0]),
            periods=clock.between(end, resumed),
        )
        for start, end, resumed in zip(starts, ends, resumptions, strict=True)
        if resumed > end
    ]
    delay = 0.0 if options.delay is None else clock.duration(options.delay)
    finished, complete = (int(ends.searchsorted(t, "right")) for t in (reach, reach - delay))
    days = clock.times // _DAY if isinstance(clock, _Dates) else None
    return Calendar(places, [clock.named(one) for one in starts], finished, complete, gaps, days)


def _seconds(dates: pl.Series) -> Floats:
    """As the clock on the wall shows them."""
    local = dates if dates.dtype == pl.Date else dates.dt.replace_time_zone(None)
    return local.dt.epoch("s").cast(pl.Float64).fill_null(np.nan).to_numpy()


def _moments(seconds: Floats) -> pl.Series:
    return pl.Series(seconds.astype(np.int64) * 1_000_000).cast(pl.Datetime("us"))
