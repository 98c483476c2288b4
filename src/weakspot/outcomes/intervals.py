"""How each family of metrics gets its value and its bounds on some rows."""

import inspect
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from weakspot.arrays import Array, Floats, Integers, Mask, Positions
from weakspot.errors import OptionError
from weakspot.outcomes.set_metrics import ValueAndGradient
from weakspot.outcomes.weighting import Weighting
from weakspot.outcomes.weights import unequal
from weakspot.records.base import Estimate
from weakspot.stats.mean import design_of, mean_interval, unseen_range
from weakspot.stats.scale import ZERO_OR_ONE, LossScale
from weakspot.stats.set_bounds import resampled_reach
from weakspot.wording import plain_number, shortened

ValueAndBounds: TypeAlias = tuple[float, Callable[[float, bool], float]]
"""A value, and its bound given a level and whether the upper one is wanted."""

RESAMPLES = 100
_PROBED_CLASSES = 4


class Undefined(Exception):  # noqa: N818
    """The metric has no value on these rows. The message says why."""


class IntervalMethod(Protocol):
    @property
    def is_exact(self) -> bool: ...

    def read(self, rows: Positions, units: Positions | None) -> ValueAndBounds:
        """`units` numbers the rows' clusters from 0, unless the rows are independent."""


@runtime_checkable
class Differentiable(IntervalMethod, Protocol):
    """A method whose value can be paired with another model's."""

    @property
    def columns(self) -> list[Array]:
        """All that it reads of a row."""

    def sloped(self, rows: Positions, units: Positions | None) -> ValueAndGradient: ...


@dataclass(frozen=True)
class MeanInterval:
    """A metric that rises or falls with a mean loss."""

    values: Floats
    from_loss: Callable[[float], float]
    limits: tuple[float, float]
    """The least and the greatest loss that is possible."""
    seen: tuple[float, float]
    """And those of the whole data set."""
    is_exact: bool
    weights: Integers | None = None
    """How many rows each value stands for, if not one."""
    sampling: Floats | None = None
    is_binary: bool = False

    @classmethod
    def of(
        cls,
        values: Floats,
        is_rate: bool,
        from_loss: Callable[[float], float],
        limits: tuple[float, float],
        weights: Integers | None = None,
        sampling: Floats | None = None,
        *,
        seen: tuple[float, float] | None = None,
    ) -> "MeanInterval":
        is_known = ~np.isnan(values)
        known = values if is_known.all() else values[is_known]
        if sampling is not None and unequal(sampling[is_known]) is None:
            sampling = None
        if not len(known) or (is_rate and ((known == 0) | (known == 1)).all()):
            return cls(values, from_loss, (0, 1), (0, 1), sampling is None, weights, sampling, True)
        seen = seen or (float(known.min()), float(known.max()))
        return cls(values, from_loss, limits, seen, False, weights, sampling)

    @property
    def columns(self) -> list[Array]:
        return [self.values]

    def sloped(self, rows: Positions, units: Positions | None) -> ValueAndGradient:
        """Rows that it does not count may be among them."""
        values = self.values[rows]
        masses = Weighting(self.weights, self.sampling).take(rows).masses(len(rows))
        is_known = ~np.isnan(values)
        total = float(masses[is_known].sum())
        mean = float(masses[is_known] @ values[is_known]) / total
        step = 1e-6 * (abs(mean) or 1.0)
        slope = (self.from_loss(mean + step) - self.from_loss(mean)) / step / total
        slopes = np.where(is_known, values - mean, 0.0) * slope
        return ValueAndGradient(self.from_loss(mean), slopes, jump=abs(slope) * self.is_binary)

    def read(self, rows: Positions, units: Positions | None) -> ValueAndBounds:
        values = self.values[rows]
        weights, sampling = Weighting(self.weights, self.sampling).take(rows)
        scale = ZERO_OR_ONE
        if not (self.is_exact or self.is_binary):  # The rows' own scale keeps their strata narrow.
            least, most = float(values.min()), float(values.max())
            median = float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
            scale = LossScale(least, most - least or 1.0, median, False)
        sampling = None if sampling is None else sampling / sampling.max()
        tally = scale.tally(values, units, weights, sampling_weights=sampling)
        design = design_of(units is not None, self.is_exact)
        unseen = unseen_range(tally, design, scale, self.limits, self.seen)

        @cache
        def interval(level: float) -> list[float]:
            ends = mean_interval(tally, design, level, unseen)
            return sorted(float(self.from_loss(scale.loss(end))) for end in ends)

        value = float(self.from_loss(scale.loss(tally.mean)))
        return value, lambda level, upper: interval(level)[upper]


class F1Interval(MeanInterval):
    """F1 falls with the share of misses among the rows labelled or predicted positive."""

    @staticmethod
    def from_misses(share: float) -> float:
        return 2 * (1 - share) / (2 - share)

    def read(self, rows: Positions, units: Positions | None) -> ValueAndBounds:
        matter = ~np.isnan(self.values[rows])
        if not matter.any():
            raise Undefined("There are no rows labelled or predicted positive.")
        return super().read(rows[matter], None if units is None else units[matter])


def in_order(
    rows: Positions, units: Positions | None, *columns: Array
) -> tuple[Positions, Positions | None]:
    """The rows in an order that only their content decides: by the last column first."""
    keys = [*([] if units is None else [units]), *(column[rows] for column in columns)]
    if not keys:
        return rows, units
    order = sorting_order(keys)
    return rows[order], None if units is None else units[order]


def sorting_order(keys: Sequence[Array]) -> Positions:
    """As `np.lexsort` gives it, but the earlier keys are only looked at where the last has ties."""
    last = keys[-1]
    is_sorted = bool((last[1:] >= last[:-1]).all())
    order = np.arange(len(last)) if is_sorted else np.argsort(last)
    last = last[order]
    is_tie = ~(last[1:] > last[:-1])
    if len(keys) > 1 and is_tie.any():
        tied = np.flatnonzero(np.append(is_tie, False) | np.append(False, is_tie))
        order[tied] = order[tied][np.lexsort([key[order[tied]] for key in keys])]
    return order


@dataclass(frozen=True)
class BootstrapInterval:
    """The user's function, bounded by resampling and by how far one more unit could move it."""

    function: Callable[..., float]
    name: str
    truth: Array
    output: Array
    ranks: Array
    """Equal just for rows with equal truth and output, and in the order of those."""
    probes: list[tuple[Array, Array]]
    """Single rows that pair unlike labels and outputs of the data set."""
    seed: int
    sampling: Floats | None = None
    is_exact = False

    @classmethod
    def of(
        cls,
        function: Callable[[Any, Any], float],
        name: str,
        truth: Array,
        output: Array,
        known: Mask,
        seed: int,
        sampling: Floats | None = None,
    ) -> "BootstrapInterval":
        if sampling is not None and not _takes_weights(function):
            raise OptionError(
                f"With the weight option, your metric {name} must accept the weights in an "
                "argument named sample_weight, as scikit-learn's metrics do. Add that argument, "
                "or choose a built-in metric."
            )
        columns = [truth, *output.reshape(len(output), -1).T]
        codes = np.column_stack([np.unique(one, return_inverse=True)[1] for one in columns])
        ranks = np.unique(codes, axis=0, return_inverse=True)[1].ravel()
        rows = in_order(np.flatnonzero(known), None, ranks)[0]
        labels = _spread_of(truth[rows])
        if output.ndim == 1:
            is_alike = truth.dtype.kind == output.dtype.kind
            outputs = _spread_of(np.append(output[rows], labels) if is_alike else output[rows])
        else:
            outputs = output[rows][output[rows].argmax(axis=0)[:_PROBED_CLASSES]]
        pairs = product(range(len(labels)), range(len(outputs)))
        probes = [(labels[[i]], outputs[[j]]) for i, j in pairs]
        reader = cls(function, name, truth, output, ranks, probes, seed, sampling)
        try:
            reader._call(truth[rows], output[rows], reader._weights(rows))
        except Undefined as error:
            if error.__cause__ is not None:
                raise OptionError(
                    f"{error} A metric function must take an array of labels and an array of "
                    "outputs, and return one number."
                ) from error.__cause__
        return reader

    def rewards_the_truth(self, known: Mask) -> bool:
        """Whether it is higher when the outputs are right, or in step with the labels."""
        rows = in_order(np.flatnonzero(known), None, self.ranks)[0]
        truth, output = self.truth[rows], self.output[rows]
        is_alike = output.ndim == 1 and (truth.dtype.kind == "O") == (output.dtype.kind == "O")
        tried = partial(
            self._tried, truth, weights=None if self.sampling is None else np.ones(len(rows))
        )
        best = tried(truth) if is_alike else math.nan
        if math.isnan(best):
            best = tried(np.sort(output) if output.ndim == 1 else output)
        shuffled = np.random.default_rng(self.seed).permutation(output)
        return not best < tried(shuffled)

    def read(self, rows: Positions, units: Positions | None) -> ValueAndBounds:
        weights = [] if self.sampling is None else [self.sampling]
        rows, units = in_order(rows, units, *weights, self.ranks)
        value = self._call(self.truth[rows], self.output[rows], self._weights(rows))
        count = len(rows) if units is None else int(units.max()) + 1
        jumps, draws = self.jumps(rows, units), self.resampled(rows, units)
        draws = draws[~np.isnan(draws)]
        spread = float(draws.std(ddof=1)) if len(draws) >= RESAMPLES / 2 else 0.0
        if max(spread, *jumps) <= 1e-12 * abs(value):
            raise Undefined(
                f"{self.name} gives {plain_number(value)}, but no interval can be estimated from "
                "these rows."
            )
        freedom = max(min(count, len(draws)) - 1, 1)
        spread *= math.sqrt(count / max(count - 1, 1))

        def bound(level: float, upper: bool) -> float:
            reach = resampled_reach(spread, jumps[upper], freedom, level)
            return value + reach if upper else value - reach

        return value, bound

    def jumps(self, rows: Positions, units: Positions | None) -> list[float]:
        """How far one more unit could move it down, and up."""
        truth, output, weights = self.truth[rows], self.output[rows], self._weights(rows)
        value, every = self._call(truth, output, weights), np.ones(len(rows), np.bool_)
        size = round(Weighting().typical_unit(every, units))
        if weights is not None:
            typical = Weighting(None, weights).typical_unit(every, None)
            weights = np.append(weights, np.full(size, typical))
        moved = [
            self._tried(
                np.append(truth, label.repeat(size)),
                np.concatenate([output, result.repeat(size, axis=0)]),
                weights,
            )
            for label, result in self.probes
        ]
        return [float(np.nanmax([0, *(sign * (np.array(moved) - value))])) for sign in (-1, 1)]

    def resampled(self, rows: Positions, units: Positions | None) -> Floats:
        """The same rows and seed give the same resamples. NaN where the function fails."""
        members = np.arange(len(rows)) if units is None else units
        random, count, draws = np.random.default_rng(self.seed), int(members.max()) + 1, []
        for _ in range(RESAMPLES):
            times = np.bincount(random.integers(count, size=count), minlength=count)[members]
            drawn = rows.repeat(times)
            draws.append(self._tried(self.truth[drawn], self.output[drawn], self._weights(drawn)))
        return np.array(draws)

    def _weights(self, rows: Positions) -> Floats | None:
        return None if self.sampling is None else self.sampling[rows]

    def _call(self, truth: Array, output: Array, weights: Floats | None) -> float:
        named = {} if weights is None else {"sample_weight": weights.copy()}
        try:
            with warnings.catch_warnings(record=True) as raised, np.errstate(all="ignore"):
                warnings.simplefilter("always")
                value = float(self.function(truth.copy(), output.copy(), **named))
        except Exception as error:
            cause = shortened(f"{type(error).__name__}: {error}", 200).rstrip(".")
            raise Undefined(f"{self.name} raised {cause}.") from error
        # scikit-learn warns where a metric is undefined, and returns 0.
        if any(one.category.__name__ == "UndefinedMetricWarning" for one in raised):
            raise Undefined(f"{self.name} warned that it is undefined here.")
        if not math.isfinite(value):
            raise Undefined(f"{self.name} returned {value}.")
        return value

    def _tried(self, truth: Array, output: Array, weights: Floats | None) -> float:
        try:
            return self._call(truth, output, weights)
        except Undefined:
            return math.nan


def _takes_weights(function: Callable[..., float]) -> bool:
    try:
        inspect.signature(function).bind_partial(sample_weight=None)
    except (TypeError, ValueError):
        return False
    return True


def _spread_of(values: Array) -> Array:
    """The least and the greatest of some numbers, or the rarest few classes and the commonest."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= _PROBED_CLASSES:
        return distinct
    if values.dtype.kind in "iuf":
        return distinct[[0, -1]]
    return distinct[np.argsort(counts, kind="stable")[[*range(_PROBED_CLASSES - 1), -1]]]


def mean_of(
    values: Array,
    clusters: Array | None,
    level: float,
    reach: float | None = None,
    *,
    is_an_amount: bool = False,
    weights: Floats | None = None,
) -> Estimate:
    """Each bound misses with chance `level`. There must be a value, and none may be missing.

    Booleans get exact bounds. `reach` says that the values could lie that far either side of 0,
    even if none does, so that a sample of zeros is not taken for certainty. Amounts that are never
    negative are taken to stay so. `weights` are sampling weights.
    """
    numbers, units = values.astype(np.float64), None
    if clusters is not None:
        distinct, codes = np.unique(clusters, return_inverse=True)
        units = codes if len(distinct) < len(codes) else None
    if reach is not None:
        scale = LossScale.symmetric(np.array([reach]))
        sampling = None if weights is None else unequal(weights / weights.max())
        tally = scale.tally(numbers, units, sampling_weights=sampling)
        ends = mean_interval(tally, "continuous" if units is None else "clustered", level, (0, 1))
        value = math.fsum(numbers) / len(numbers) if sampling is None else scale.loss(tally.mean)
        low, high = map(scale.loss, ends)
    else:
        limits = 0.0 if is_an_amount and numbers.min() >= 0 else -math.inf, math.inf
        interval = MeanInterval.of(numbers, values.dtype == np.bool_, float, limits, None, weights)
        value, bound = interval.read(np.arange(len(numbers)), units)
        low, high = bound(level, False), bound(level, True)
    return Estimate(value=value, low=min(low, value), high=max(high, value))
