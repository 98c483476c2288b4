"""Periods of a time column as clusters, written as in `week(ordered_at)`."""

import re

import polars as pl

from weakspot.errors import DataError, OptionError
from weakspot.io.dates import as_dates
from weakspot.io.table import Table
from weakspot.wording import joined

PERIODS = {"hour": "1h", "day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}
_WRITTEN = re.compile(r"\s*(\w+)\s*\((.+)\)\s*", re.DOTALL)


def periods_of(table: Table, cluster: object) -> pl.Series | None:
    """The start of each row's period. None unless `cluster` asks for one."""
    if (asked := period_and_column(table, cluster)) is None:
        return None
    period, name = asked
    if (times := as_dates(table.column(name, "cluster"))) is None:
        raise DataError(
            f"The cluster option asks for the {period} of {name!r}, but that column was not read "
            "as dates. Set its type to date with the types option, or name a column that numbers "
            "the periods."
        )
    return starts_of(times, period).alias(str(cluster))


def period_and_column(table: Table, cluster: object) -> tuple[str, str] | None:
    if not isinstance(cluster, str) or cluster in table.frame.columns:
        return None
    if not (written := _WRITTEN.fullmatch(cluster)):
        return None
    period, name = written[1].lower(), written[2]
    if name not in table.frame.columns:
        name = name.strip().strip("\"'`")
    if period not in PERIODS:
        if name not in table.frame.columns:
            return None
        raise OptionError(
            f"The cluster option asks for the unknown period {written[1]!r}. Choose "
            f"{joined(PERIODS, 'or')}."
        )
    return period, name


def starts_of(times: pl.Series, period: str) -> pl.Series:
    return times.cast(pl.Datetime("us")).dt.truncate(PERIODS[period])
