"""What the report of a ranking calls the models."""

import re

from weakspot.verbs.rank.result import RankResult

_OUTPUT = re.compile(
    r"(is_)?(correct|right|pred|prediction|predicted|answer|output|score|prob|proba|quality|loss"
    r"|error|acc|accuracy)[_. -]+",
    re.IGNORECASE,
)


def short_names(result: RankResult) -> dict[str, str]:
    """Without a shared prefix that only says what the columns hold, if a name is left."""
    names = [one.name for one in result.models]
    prefix = found.group() if (found := _OUTPUT.match(names[0])) else ""
    short = [name.removeprefix(prefix) for name in names]
    is_clear = all(name.startswith(prefix) for name in names) and all(
        len(one) > 1 and re.search(r"[^\W\d_]", one) for one in short
    )
    return dict(zip(names, short if is_clear else names, strict=True))
