"""Names, numbers, rules and messages as people read them, without the marks of code."""

import re
from collections.abc import Mapping

from weakspot.rules.rule import Rule, node_of
from weakspot.rules.words import to_words
from weakspot.wording import joined

AIMED = "Write an example where "
"""How the prompt of a quota that was made from a rule starts."""


_STATUSES = {
    "open": "waiting for votes",
    "correct": "with a confirmed label",
    "incorrect": "with a label voted incorrect",
    "disputed": "with tied votes",
}


def status_counts(statuses: Mapping[str, int]) -> str:
    return joined(f"{n:,} {_STATUSES.get(status, status)}" for status, n in statuses.items())


def title_of(name: str) -> str:
    words = name.replace("_", " ").strip() or name
    return words[0].upper() + words[1:]


def plain_number(value: float) -> str:
    """Without separators, because it may be a year or a code."""
    return str(value).removesuffix(".0")


def rule_words(rule: Rule) -> str:
    return _plain_terms(to_words(node_of(rule)))


def quota_title(name: str, prompt: str) -> str:
    """A quota that was made from a rule has that rule as its name."""
    return quota_prompt(name, prompt) if prompt.startswith(AIMED) else name


def quota_prompt(name: str, prompt: str) -> str:
    return _plain_terms(prompt) if prompt.startswith(AIMED) else prompt or name


def _plain_terms(words: str) -> str:
    """Quoted values stay as they are."""
    return re.sub(
        r"(“.*?”)|(?<=\d)\.0(?!\d)|(_)", lambda match: match[1] or " " * bool(match[2]), words
    )
