"""Read a time column, and cut it into periods that a person would choose."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from weakspot.arrays import Floats, Positions
from weakspot.errors import DataError
from weakspot.io.table import Levels, kind_of
from weakspot.wording import listed

_MOST_PERIODS = 36
_ROWS_OF_A_PERIOD = 50
_CALENDAR = (
    ("1s", "%Y-%m-%d %H:%M:%S"),
    ("1m", "%Y-%m-%d %H:%M"),
    ("10m", "%Y-%m-%d %H:%M"),
    ("1h", "%Y-%m-%d %H:%M"),
    ("6h", "%Y-%m-%d %H:%M"),
    ("1d", "%Y-%m-%d"),
    ("1w", "%Y-%m-%d"),
    ("1mo", "%Y-%m"),
    ("1q", "%Y-Q%q"),
    ("1y", "%Y"),
    ("10y", "%Y"),
)


@dataclass(frozen=True)
class TimeAxis:
    """Each array has a value for each row. A row without a time has -1, or NaN."""

    column: str
    distinct: pl.Series
    """The times that occur, in order."""
    ticks: Positions
    """The position among `distinct`."""
    elapsed: Floats
    """From 0 at the first time to 1 at the last."""
    periods: Positions
    labels: list[str]

    def text(self, tick: int) -> str:
        return _text(self.distinct[int(tick)])


def read_time_axis(column: pl.Series) -> TimeAxis:
    column = _ordered(column)
    distinct = column.unique().drop_nulls().sort()
    if len(distinct) < 2:
        raise DataError(
            f"The time column {column.name!r} holds fewer than two different times. Set the time "
            "option to a column of dates or numbers that orders the rows."
        )
    index = Levels.of(column.to_physical()).index.astype(np.intp)
    places = np.arange(len(distinct), dtype=np.float64)
    if column.dtype != pl.String:
        numbers = distinct.to_physical().cast(pl.Float64).to_numpy()
        # Huge integers that lie close together are all one float, and then go by their ranks.
        places = numbers if numbers[0] < numbers[-1] else places
    most = min(max(column.count() // _ROWS_OF_A_PERIOD, 4), _MOST_PERIODS)
    periods, labels = _periods(distinct, places, most)
    return TimeAxis(
        column.name,
        distinct,
        np.where(index < len(distinct), index, -1),
        np.append((places - places[0]) / (places[-1] - places[0]), np.nan)[index],
        np.append(periods, -1)[index],
        labels,
    )


def _ordered(column: pl.Series) -> pl.Series:
    kind = kind_of(column.dtype)
    if kind == "number" and column.dtype.is_float():
        return column.set(column.is_infinite().fill_null(False), None)
    if kind in ("number", "date"):
        return column
    if kind == "category":
        # Text is taken only if it starts with the year, as nothing else sorts by time.
        if column.str.contains(r"^\d{4}(\D|$)").all():
            if not column.str.contains(r"^\d{4}\D\d\d?\D\d").all():
                return column.str.replace(r"^(\d{4}(?:[-/.]|\W?W))(\d)$", "${1}0${2}")
            try:
                return column.str.to_datetime(time_unit="us", time_zone="UTC").dt.replace_time_zone(
                    None
                )
            except pl.exceptions.PolarsError:
                pass
    examples = [] if kind == "other" else column.drop_nulls().unique().sort().head(3).to_list()
    raise DataError(
        f"The values of the time column {column.name!r} have no clear order in time"
        f"{f' ({listed(examples)})' if examples else ''}. Name a column of dates or numbers, or "
        "write its values as 2024-03-31, 2024-03 or 2024-Q1."
    )


def _periods(distinct: pl.Series, places: Floats, most: int) -> tuple[Positions, list[str]]:
    """The period of each distinct time, and each period's name. No period is empty."""
    if kind_of(distinct.dtype) == "date":
        moments = distinct.cast(pl.Datetime("us"))
        fitting = (unit for unit in _CALENDAR if moments.dt.truncate(unit[0]).n_unique() <= most)
        every, pattern = next(fitting, _CALENDAR[-1])
        if len(distinct) <= most and (moments == moments.dt.truncate("1d")).all():
            every, pattern = "1d", "%Y-%m-%d"
        starts = moments.dt.truncate(every)
        names = starts.unique().sort().dt.strftime(pattern).to_list()
        return starts.rle_id().to_numpy().astype(np.intp), names
    if len(distinct) <= most:
        return np.arange(len(distinct)), [_text(value) for value in distinct]
    rough = (places[-1] - places[0]) / most
    unit = 10.0 ** math.floor(math.log10(rough))
    width = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    _, firsts, periods = np.unique(places // width, return_index=True, return_inverse=True)
    lasts = [*firsts[1:] - 1, len(distinct) - 1]
    ends = zip(distinct.gather(firsts), distinct.gather(lasts), strict=True)
    return periods, [_text(a) if a == b else f"{_text(a)} to {_text(b)}" for a, b in ends]


def _text(value: object) -> str:
    if isinstance(value, datetime):
        is_midnight = value - value.replace(hour=0, minute=0, second=0) < timedelta(seconds=1)
        return value.date().isoformat() if is_midnight else value.isoformat(" ", "seconds")
    return f"{value:.10g}" if isinstance(value, float) else str(value)
