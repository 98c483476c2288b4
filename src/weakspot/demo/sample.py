"""What a sample is, and the table from which many are derived."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal

import polars as pl


@dataclass(frozen=True)
class Sample:
    name: str
    """The file's name. A table's ends in .csv or .parquet."""
    description: str
    """One sentence for the folder's README."""
    origin: Literal["adult", "simulated"]
    content: pl.DataFrame | str
    """The same on every run, or a second run would take the first one's file for the user's."""


@cache
def adult() -> pl.DataFrame:
    """The 16,281 people of Adult's test part, with a real model's `score`."""
    return pl.read_parquet((files("weakspot.demo") / "adult.parquet").read_bytes())
