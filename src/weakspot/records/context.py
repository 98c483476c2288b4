"""How a description of the deployment was read."""

from typing import Literal

from weakspot.records.base import Record
from weakspot.rules.rule import Rule


class Match(Record):
    column: str
    level: str | None
    phrase: str
    """The words of the context that are closest to the column's name, or to that category."""
    similarity: float


class LlmUse(Record):
    """The tokens that the replies took before they were cached; None if the server does not say."""

    model: str
    requests: int
    input_tokens: int | None
    output_tokens: int | None


class ContextReading(Record):
    text: str | None
    reader: Literal["encoder", "words", "llm"]
    suggests_failure: bool | None
    assessment: str | None = None
    matches: tuple[Match, ...] = ()
    protected: tuple[str, ...] = ()
    llm: LlmUse | None = None


class UntestedHypothesis(Record):
    """A guess about a deployment for which there is no data yet."""

    statement: str
    rule: Rule | None
    why: str | None
    source: Literal["context", "llm"]
    verdict: Literal["untested"] = "untested"
