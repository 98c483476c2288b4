"""The options of `monitor`."""

import math
import re
from datetime import date, timedelta
from numbers import Real
from typing import Any

from weakspot.errors import OptionError
from weakspot.options.common import MetricOption, SeedOption
from weakspot.options.context import ContextOptions
from weakspot.options.declaration import argument, option
from weakspot.options.roles import CostsOption, RoleOptions, WeightOption
from weakspot.options.search import SearchOptions
from weakspot.options.values import Data, optional
from weakspot.wording import joined

PERIODS_A_YEAR = {"day": 365, "week": 52, "month": 12, "quarter": 4, "year": 1}
_HOURS = {"hour": 1, "day": 24, "week": 168, "month": 744}
_DURATION = re.compile(r"\s*(\d+\.?\d*)\s*([hdw]|hour|day|week|month)s?\s*", re.IGNORECASE)


def _number(value: Any) -> float | None:
    """Also from text, as the command line gives it. A whole number stays one."""
    if isinstance(value, bool) or not isinstance(value, Real | str):
        return None
    try:
        number = float(value)
    except ValueError:
        return None
    return None if not math.isfinite(number) else int(number) if number.is_integer() else number


def _every(value: Any, key: str) -> str | float:
    if isinstance(value, str) and value.lower() in PERIODS_A_YEAR:
        return value.lower()
    if (number := _number(value)) is None or number <= 0:
        raise OptionError(
            f"The {key} option is {value!r}, which is not a period. Choose "
            f"{joined(PERIODS_A_YEAR, 'or')}. If the time column holds plain numbers, give the "
            "length of a period instead, such as 1000."
        )
    return number


def _delay(value: Any, key: str) -> timedelta | float:
    if isinstance(value, str) and (written := _DURATION.fullmatch(value)):
        [hours] = (h for unit, h in _HOURS.items() if unit.startswith(written[2].lower()))
        value = timedelta(hours=min(float(written[1]) * hours, 1e6))
    if isinstance(value, timedelta) and value >= timedelta(0):
        return value
    if (number := _number(value)) is None or number < 0:
        raise OptionError(
            f"The {key} option is {value!r}, which is not a length of time. Pass a number of days, "
            'or text such as "2 weeks".'
        )
    return number


class MonitorOptions(
    RoleOptions, WeightOption, CostsOption, MetricOption, ContextOptions, SearchOptions, SeedOption
):
    reference: Data = argument(
        "Labelled rows from a time when the model worked well, such as its test set.", kw_only=False
    )
    log: Data = argument(
        "All production rows since then, each with its time. The newest rows may lack labels.",
        kw_only=False,
    )
    time: str | None = option("The log's column of dates or times. Required.", "COLUMN")
    every: str | float = option(
        "The period to check: day, week (starting on Monday), month, quarter or year. If the time "
        "column holds plain numbers, give the length of a period instead.",
        "PERIOD",
        default="week",
        check=_every,
    )
    delay: str | float | timedelta | None = option(
        'How long labels take to arrive, as a number of days or as text such as "2 weeks". A '
        "period is not checked until this much time has passed since it ended.",
        "DAYS",
        check=optional(_delay),
    )
    until: str | float | date | None = option(
        "The date up to which the log is complete, such as today's. Periods that end later are "
        "not checked. Default: taken from the log's last row.",
        "DATE",
    )
