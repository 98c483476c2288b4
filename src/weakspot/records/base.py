"""What all results share."""

from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

Guarantee: TypeAlias = Literal["exact", "approximate", "clustered", "none"]
"""The kind of test that was used. It is "none" if the rows turned out to depend on each other."""
Source: TypeAlias = Literal["search", "user", "context", "llm"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Estimate(Record):
    """A number and its interval (95% by default). Rates are fractions: 0.25 is 25%."""

    value: float
    low: float
    high: float


class Measure(Record):
    """How to read a result's numbers."""

    is_rate: bool
    higher_is_better: bool
    counts: str = "rows"
    """The rows that the metric counts, in words."""
    is_signed: bool = False
    """True for a metric such as bias, for which neither higher nor lower is always worse."""


class Examples(Record):
    columns: tuple[str, ...]
    rows: tuple[tuple[str | None, ...], ...]
    outcomes: tuple[str, ...] = ()
    """Which of the columns hold the label, the prediction or the loss."""
    text: str | None = None
    """Which of the columns is free text."""
    thumbnails: tuple[Annotated[str, Field(pattern="^[A-Za-z0-9+/=]+$")] | None, ...] = ()
    """If there are images, a JPEG in base 64 for each row whose file could be read."""
