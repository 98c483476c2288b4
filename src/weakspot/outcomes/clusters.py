"""Number the clusters, in the order of their values."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.errors import DataError
from weakspot.wording import counted

_FEW_CLUSTERS = 30


@dataclass(frozen=True)
class Clusters:
    values: pl.Series
    missing: int
    """The rows without a value, which are one more cluster."""

    @classmethod
    def of(cls, column: pl.Series) -> "Clusters":
        if column.dtype.is_nested():
            raise DataError(
                f"The cluster option names {column.name!r}, which holds lists. Name a column with "
                "one value in each row."
            )
        return cls(column.unique().drop_nulls().sort(), column.null_count())

    @property
    def count(self) -> int:
        return len(self.values) + bool(self.missing)

    def codes(self, column: pl.Series) -> NDArray[np.int32]:
        known = pl.DataFrame({"value": self.values}).with_row_index("code")
        rows = pl.DataFrame({"value": column.cast(self.values.dtype)})
        codes = rows.join(known, on="value", how="left", maintain_order="left")["code"]
        return codes.fill_null(len(self.values)).to_numpy().astype(np.int32)

    @property
    def notes(self) -> list[str]:
        clusters, notes = counted(self.count, "cluster"), []
        if self.missing:
            notes.append(
                f"The cluster is missing in {counted(self.missing, 'row')}. All such rows count "
                "as one cluster."
            )
        notes.append(
            f"The rows form {clusters} by {self.values.name!r}. Rows in the same cluster are not "
            "assumed to be independent."
        )
        if self.count < _FEW_CLUSTERS:
            notes.append(
                f"Warning: with only {clusters}, the intervals are wide and approximate, and "
                "little can be confirmed. To search that column for subgroups instead, leave out "
                "the cluster option."
            )
        return notes


def cluster_codes(column: pl.Series, notes: list[str]) -> NDArray[np.int32]:
    """A number for each cluster, in the order of their values."""
    clusters = Clusters.of(column)
    notes += clusters.notes
    return clusters.codes(column)
