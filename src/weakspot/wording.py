"""Small pieces of English that messages and reports share."""

import difflib
import re
from collections.abc import Iterable
from decimal import Decimal

WARNING = "Warning: "
"""A note that starts so is shown first."""
MISREAD = f"{WARNING}the outputs may be misread."
DEPENDS_ON_UNANSWERED = f"{WARNING}the result depends on unanswered rows."
"""A warning that starts with one of these two takes the place of the headline."""
NO_LABELS = "The target has no labels, so its metric is estimated, not measured."
UNDERCONFIDENT = "the model is underconfident:"
"""Marks a note that states a result of the search, which holds only at its alpha."""
CHOOSE_UNANSWERED = "Set the unanswered option to wrong or skip."

UNNAMED_TABLE = "the table"
"""What a table is called that was passed in Python, and not as a file."""

NO_GUARANTEE = (
    "The rows depend on each other, so there is no guarantee: results may be due to chance, and "
    "intervals may be too narrow. The warning about these rows says what to do."
)

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def plain_number(value: float, digits: int = 6) -> str:
    """At most that many significant digits: 13,600 or 0.00002.

    Only a number that would need more than twenty zeros keeps its exponent.
    """
    text = f"{value + 0.0:.{digits}g}"
    return f"{Decimal(text):,f}" if 1e-20 <= abs(value) < 1e21 else text


def plain_percent(share: float) -> str:
    """A share that someone chose, such as alpha, in full: 5% or 2.5%."""
    return f"{plain_number(100 * share, 10)}%"


def interval_name(alpha: float) -> str:
    return f"{plain_percent(1 - alpha)} interval"


def joined(items: Iterable[str], conjunction: str = "and") -> str:
    *first, last = list(items) or [""]
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def shortened(text: str, limit: int = 80) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def listed(values: Iterable[object], limit: int = 8) -> str:
    """Quote the first few values and count the rest."""
    items = list(values)
    shown = [shortened(repr(value)) for value in items[:limit]]
    if len(items) > limit:
        shown.append(f"{len(items) - limit:,} more")
    return joined(shown)


def suggestion(name: str, known: Iterable[str], plural: str) -> str:
    """A sentence that offers the nearest known names, or else lists them."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold()[:200], by_folded, n=3)
    if nearest:
        return f"Did you mean {joined((repr(by_folded[near]) for near in nearest), 'or')}?"
    return f"The {plural} are {listed(by_folded.values(), limit=20)}."


def printable(text: str) -> str:
    """Spell out control characters, so that they cannot steer a terminal or reorder text."""
    return _UNPRINTABLE.sub(lambda match: match.group().encode("unicode_escape").decode(), text)


def name_words(name: str) -> list[str]:
    """The lower-case words of a column name: `patientID_2` gives patient, id and 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def how_to_reverse(higher_is_better: bool) -> str:
    """How to say that the direction that was assumed is the wrong one."""
    flag = f"--{'lower' if higher_is_better else 'higher'}-is-better"
    in_python = f"set the higher_is_better option to {not higher_is_better}"
    return f"If not, pass {flag} (in Python, {in_python})."
