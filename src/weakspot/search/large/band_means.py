"""The mean loss in bands of a large table, for several sets of bands at the price of one.

An engine repeats each row for each grouping. So the bands of several sets are the digits of one
key, and each set's sums are taken from the joint ones.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import accumulate
from operator import add, mul
from typing import TypeAlias

import narwhals as nw
import numpy as np

from weakspot.outcomes.large.grouped_rows import GroupedRows, grouped_rows
from weakspot.outcomes.large.scores import LargeScores
from weakspot.rules.tree import Node
from weakspot.stats.scale import LossScale

RowsAndMean: TypeAlias = tuple[int, float | None]

_MOST_GROUPS = 100_000
_MOST_KEYS = 1 << 52
"""Some engines add whole numbers as floats."""


@dataclass(frozen=True, eq=False)
class Bands:
    rules: Sequence[Node]
    """They do not overlap."""
    within: Node | None = None

    @property
    def digits(self) -> int:
        """0 stands for no band."""
        return len(self.rules) + 1


class BandMeans:
    def __init__(self, scores: LargeScores, value: nw.Expr) -> None:
        self._scores, self._value = scores, value
        self._waiting, self._groups = list[Bands](), 1
        self._asked: dict[Bands, tuple[Callable[[], GroupedRows], int]] = {}
        scores.large.before_each_pass(self._ask)

    def of(
        self, sets: Sequence[Bands], groups: int, scale: LossScale
    ) -> list[Callable[[], list[RowsAndMean]]]:
        """The rows and scaled mean of each band. The sets part the rows into at most `groups`."""
        if self._groups * groups > _MOST_GROUPS:
            self._ask()
        for one in sets:
            if math.prod(each.digits for each in (*self._waiting, one)) > _MOST_KEYS:
                self._ask()
            self._waiting.append(one)
        self._groups *= groups
        return [partial(self._means, one, scale) for one in sets]

    def _means(self, bands: Bands, scale: LossScale) -> list[RowsAndMean]:
        self._ask()
        answer, stride = self._asked[bands]
        rows = answer()
        digit = rows.frame["bands"].to_numpy() // stride % bands.digits
        masses = rows.repeats * (1.0 if rows.weights is None else rows.weights)
        losses = masses * (rows.values - scale.least) / scale.span
        sums = (np.bincount(digit, one, bands.digits) for one in (rows.repeats, masses, losses))
        each = list(zip(*sums, strict=True))[1:]
        return [(round(count), total / mass if count else None) for count, mass, total in each]

    def _ask(self) -> None:
        asked, self._waiting, self._groups = self._waiting, [], 1
        if not asked:
            return
        strides = list(accumulate((one.digits for one in asked[:-1]), mul, initial=1))
        digits = [self._digit(one) * at for one, at in zip(asked, strides, strict=True)]
        keys, where = {"bands": reduce(add, digits).cast(nw.Int64)}, ~self._value.is_null()
        if len(limits := [one.within for one in asked if one.within is not None]) == len(asked):
            conditions = map(self._scores.large.condition, limits)
            where &= nw.any_horizontal(*conditions, ignore_nulls=False)
        answer = grouped_rows(
            self._scores, self._value, keys, where=where, never_null=True, by_weight=False
        )
        self._asked |= {one: (answer, at) for one, at in zip(asked, strides, strict=True)}

    def _digit(self, bands: Bands) -> nw.Expr:
        condition, digit = self._scores.large.condition, nw.lit(0)
        for at, rule in reversed(list(enumerate(bands.rules, 1))):
            digit = nw.when(condition(rule)).then(at).otherwise(digit)
        if bands.within is not None:
            digit = nw.when(condition(bands.within)).then(digit).otherwise(0)
        return digit.cast(nw.Int64)
