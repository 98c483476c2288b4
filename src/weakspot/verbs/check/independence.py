"""Find which rows are copies, and which the model was trained on."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import Mask
from weakspot.errors import DataError
from weakspot.io.table import Table, kind_of
from weakspot.outcomes.dependence.names import says_numbering
from weakspot.outcomes.dependence.verdict import Dependence
from weakspot.outcomes.outcomes import has_fractions
from weakspot.verbs.check.sample import Sample, keys_of
from weakspot.wording import listed

_WORDS_OF_A_TEXT = 3
_STANDARD_ERRORS = 4


@dataclass(frozen=True)
class UnsoundRows:
    """It needs all rows in memory."""

    sample: Sample
    training: Table | None
    dependence: Dependence

    @cached_property
    def inputs(self) -> list[pl.Series]:
        """The columns that describe a case. A row number would hide every copy."""
        dataset = self.sample.dataset
        return [
            column
            for column in self.sample.frame.iter_columns()
            if column.name not in dataset.role_columns
            and kind_of(column.dtype) != "other"
            and not (says_numbering(column.name) and column.n_unique() == len(column))
        ]

    @cached_property
    def repeats(self) -> Mask:
        """Rows whose inputs and outputs an earlier row has, in a random order."""
        return self._later(keys_of([*self.inputs, *self.sample.outputs]))

    @cached_property
    def copies(self) -> Mask:
        """Repeats that chance does not explain, and rows that share an `id`."""
        roles, copies = self.sample.roles, self.repeats & self.dependence.has_copies
        if (multiple := self.dependence.multiple) > 1:  # The other repeats met by chance.
            keys = keys_of([*self.inputs, *self.sample.outputs])
            copies = np.empty(len(keys), np.bool_)
            copies[np.lexsort((self.sample.luck, keys))] = np.arange(len(keys)) % multiple > 0
        if roles.id is not None:
            ids = self.sample.frame[roles.id]
            copies = copies | (self._later(keys_of([ids])) & ids.is_not_null().to_numpy())
        return copies

    def _later(self, keys: NDArray[np.uint64]) -> Mask:
        """Rows with the key of an earlier one, unless a named cluster holds both."""
        order, cluster = np.argsort(self.sample.luck), self.sample.dataset.cluster
        _, firsts, groups = np.unique(keys[order], return_index=True, return_inverse=True)
        first = np.empty_like(order)
        first[order] = order[firsts][groups]
        units = np.arange(len(keys)) if cluster is None else keys_of([cluster])
        return np.asarray(units != units[first])

    @cached_property
    def trained_on(self) -> Mask | None:
        """By id, cluster or content. None if matches of content may all be chance."""
        training, dataset = self.training, self.sample.dataset
        assert training is not None
        known = training.frame.schema
        links = [self.sample.frame[self.sample.roles.id]] if self.sample.roles.id else []
        links = [one for one in (*links, dataset.cluster) if one is not None and one.name in known]
        content = [one for one in self.inputs if one.name in known]
        if not links and not content:
            raise DataError(
                f'key "training": {training.name} shares no feature, id or cluster column with the '
                f"data, so their rows cannot be matched. Its columns are {listed(known, 20)}. Give "
                "the columns the same names in both."
            )
        found = [_matches([one], training) & one.is_not_null().to_numpy() for one in links]
        if content and (by_content := self._same_content(content, training)) is not None:
            found.append(by_content)
        return np.asarray(np.any(found, axis=0)) if found else None

    def _same_content(self, columns: list[pl.Series], training: Table) -> Mask | None:
        """How often training rows match each other says how often a fresh row would by chance."""
        matches = _matches(columns, training)
        theirs = _counterparts(columns, training)
        counts = np.unique(keys_of(theirs), return_counts=True)[1]
        chance, sizes = 1 - (counts == 1).sum() / counts.sum(), (len(matches), counts.sum())
        if any(_is_fine_grained(one) and one.n_unique() > len(one) / 2 for one in theirs):
            return matches
        if chance > 0.5 and matches.any():
            return None
        noise = math.sqrt(max(chance, 1 / sizes[1]) * (1 / sizes[0] + 2 / sizes[1]))
        return matches & bool(matches.mean() > chance + _STANDARD_ERRORS * noise)


def _matches(columns: list[pl.Series], training: Table) -> Mask:
    ours = [_comparable(one, training.frame[one.name]) for one in columns]
    return np.isin(keys_of(ours), keys_of(_counterparts(columns, training)))


def _counterparts(columns: list[pl.Series], training: Table) -> list[pl.Series]:
    return [_comparable(training.frame[one.name], one) for one in columns]


def _comparable(column: pl.Series, other: pl.Series) -> pl.Series:
    """The column in a type that both can take, as two files may store one column differently."""
    if column.dtype == other.dtype:
        return column
    kinds = {kind_of(column.dtype), kind_of(other.dtype)}
    if kinds <= {"number", "flag"}:
        return column.cast(pl.Float32 if pl.Float32 in (column.dtype, other.dtype) else pl.Float64)
    return column.cast(pl.Datetime("us") if kinds == {"date"} else pl.String, strict=False)


def _is_fine_grained(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return has_fractions(column)
    spaces = column.str.count_matches(" ").sum()
    return bool(spaces >= (_WORDS_OF_A_TEXT - 1) * max(column.count(), 1))
