"""What a column's name says about its job."""

from collections.abc import Sequence

from weakspot.io.frames import is_index_name
from weakspot.wording import name_words

_IDS = "guid id mrn pid uid uuid"
_OWNERS = (
    "account author client customer device household member participant patient person "
    "respondent session speaker subject template user"
)
_NUMBERS = "code key nbr no nr num number ref"
_AMOUNTS = "by count in n num of per"
_CODES = "code diag diagnosis dx icd postcode zip"
_HOURS = "hour hours hr"
_TIMES = "at date datetime day dt epoch month step t time timestamp ts unixtime week"
_NUMBERING = "id idx index key row uuid"


def says_id(name: str) -> bool:
    """True of `patient` and `patient_nbr`, but not of `visits_per_patient`."""
    words = name_words(name)
    if _holds(words[-1:], _OWNERS):
        return not _holds(words, _AMOUNTS)
    is_numbered = _holds(words[-1:], _NUMBERS) and _holds(words[-2:-1], _OWNERS)
    return is_numbered or _holds(words[-1:], _IDS)


def says_code(name: str) -> bool:
    return _holds(name_words(name), _CODES)


def says_hour(name: str) -> bool:
    return _holds(name_words(name), _HOURS)


def says_time(name: str) -> bool:
    """True of `order_week`, but not of `hours_per_week`."""
    words = name_words(name)
    return _holds(words[-1:], _TIMES) and words[-2:-1] != ["per"]


def parts_of_a_date(names: Sequence[str]) -> list[str]:
    """The first `month` and `day` that belong together, after their `year` if there is one."""
    found = {" ".join(name_words(name)).replace("day of month", "day"): name for name in names}
    for words, name in found.items():
        start = words.removesuffix("month")
        if start != words and f"{start}day" in found and not _holds(start.split(), _AMOUNTS):
            return [*filter(None, [found.get(f"{start}year")]), name, found[f"{start}day"]]
    return []


def says_numbering(name: str) -> bool:
    words = name_words(name) or ["index"]
    return _holds(words[-1:], _NUMBERING) or words[0] == "unnamed" or is_index_name(name)


def _holds(words: Sequence[str], known: str) -> bool:
    return not set(words).isdisjoint(known.split())
