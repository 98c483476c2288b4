"""Notice columns that would mislead an audit by giving away the outcome or the cluster."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import Array, Floats, Positions
from weakspot.io.column_summary import as_floats
from weakspot.io.fingerprint import least_keys, mixed_with
from weakspot.io.table import Levels, kind_of
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.losses import Losses
from weakspot.outcomes.outcomes import ClassOutcomes
from weakspot.wording import name_words

_SAMPLE_ROWS = 4000
_FEWEST_ROWS = 50
_FEWEST_ROWS_OF_A_SIDE = 10
_BINS = 25
_ONE_TO_ONE = 0.9
_GIVES_AWAY = 0.9
_GIVES_AWAY_IF_SO_NAMED = 0.75
_OUTCOME_WORDS = (
    "abs actual conf confidence correct err error errors flagged gold incorrect label logit loss "
    "outcome p pred predicted prediction prob proba probability resid residual score target true "
    "truth wrong y yhat"
)


@dataclass(frozen=True)
class Leak:
    column: str
    target: str
    """The label, the prediction, the loss or the cluster."""
    is_dropped: bool

    @property
    def note(self) -> str:
        if self.target == "cluster":
            return (
                f"{self.column!r} identifies the same groups of rows as the cluster, so it was "
                "not searched. To search it, list it in the features option."
            )
        if self.is_dropped:
            return (
                f"{self.column!r} may leak the {self.target}, so it was not searched. To search "
                "it, list it in the features option."
            )
        return (
            f"{self.column!r} almost completely determines the {self.target}, so it may be a "
            "leak. It was still searched. If its value is only known after the prediction is "
            "made, leave it out with the ignore option."
        )


@dataclass(frozen=True)
class SampledRows:
    """The distinct rows with the least keys, among those whose outcome is known."""

    keys: NDArray[np.uint64]
    copies: Positions
    features: pl.DataFrame
    outcomes: pl.DataFrame

    @classmethod
    def of(cls, dataset: Dataset, losses: Losses, keys: NDArray[np.uint64]) -> "SampledRows":
        is_known = losses.counted if losses.outcomes is None else losses.outcomes.known
        outcomes = _outcomes(losses)
        # Outcomes that came as arrays are not in the table's keys.
        mixed = mixed_with(keys, outcomes.values())
        known = None if is_known.all() else np.flatnonzero(is_known)
        chosen, rows, copies = least_keys(mixed if known is None else mixed[known], _SAMPLE_ROWS)
        rows, frame = rows if known is None else known[rows], dataset.table.frame
        plain = [name for name in dataset.features if kind_of(frame[name].dtype) != "other"]
        features = pl.DataFrame([frame[name][rows] for name in plain])
        sampled = {name: values[rows] for name, values in outcomes.items()}
        if dataset.cluster is not None:
            sampled["cluster"] = dataset.cluster.gather(rows).hash().to_numpy()
        return cls(chosen, copies, features, pl.DataFrame(sampled))

    @property
    def positions(self) -> Positions:
        """Rows in proportion to their copies."""
        total = int(self.copies.sum())
        size = min(total, _SAMPLE_ROWS)
        return self.copies.cumsum().searchsorted(np.arange(size) * total // max(size, 1), "right")


def _outcomes(losses: Losses) -> dict[str, Array]:
    outcomes = losses.outcomes
    if outcomes is None:
        return {"loss": losses.values}
    columns: dict[str, Array] = {"label": outcomes.truth, "prediction": outcomes.predicted}
    if isinstance(outcomes, ClassOutcomes) and outcomes.probabilities is not None:
        columns["score"] = outcomes.probabilities[:, -1]
    return columns


def find_leaks(dataset: Dataset, losses: Losses, keys: NDArray[np.uint64]) -> list[Leak]:
    return leaks_in(SampledRows.of(dataset, losses, keys), dataset)


def leaks_in(sampled: SampledRows, dataset: Dataset) -> list[Leak]:
    """Features that nearly determine an outcome.

    One is dropped only if its name says so too: a real feature can determine a simple model.
    """
    sample = sampled.positions
    if len(sample) < _FEWEST_ROWS:
        return []
    targets = [(name, _centred(values)) for name, values in _targets(sampled.outcomes[sample])]
    role_words = {word for name in dataset.role_columns for word in name_words(name)}
    hints = {*_OUTCOME_WORDS.split(), *(word for word in role_words if len(word) > 4)}
    found = []
    for column in sampled.features:
        if not dataset.features_were_named and _restates_the_cluster(column, sampled.outcomes):
            found.append(Leak(column.name, "cluster", is_dropped=True))
            continue
        name, bins = column.name, _bins(column[sample])
        is_so_named = not hints.isdisjoint(name_words(name))
        shares = [(_explained(bins, v), t) for t, v in targets if t != "score" or is_so_named]
        if is_so_named:
            shares += [(1.0, t) for t, v in targets if t != "score" and _is_cut_of(bins, v)]
        share, target = max(shares, key=lambda pair: pair[0])
        if share >= (_GIVES_AWAY_IF_SO_NAMED if is_so_named else _GIVES_AWAY):
            found.append(Leak(name, target, is_so_named and not dataset.features_were_named))
    return found


def _restates_the_cluster(column: pl.Series, outcomes: pl.DataFrame) -> bool:
    """Whether its levels and the clusters match nearly one to one, as questions and their ids do.

    A number that differs for each cluster, such as a patient's weight, can still be cut.
    """
    if "cluster" not in outcomes or kind_of(column.dtype) != "category":
        return False
    both = pl.DataFrame({"level": column, "cluster": outcomes["cluster"]})
    pairs = both.n_unique()
    is_matched = min(one.n_unique() for one in both) >= _ONE_TO_ONE * pairs
    return is_matched and pairs < _ONE_TO_ONE * len(column)


def _targets(outcomes: pl.DataFrame) -> Iterator[tuple[str, Floats]]:
    """Each outcome as rows of numbers: one row for each common class, or one of ranks."""
    if "loss" in outcomes:
        yield "loss", _ranks(outcomes["loss"].to_numpy())
        return
    truth, predicted = outcomes["label"].to_numpy(), outcomes["prediction"].to_numpy()
    if outcomes["label"].dtype.is_float():
        yield "label", _ranks(truth)
        yield "prediction", _ranks(predicted)
        yield "error", _ranks(np.abs(predicted - truth))
        return
    for name, codes in (("label", truth), ("prediction", predicted)):
        common = np.argsort(-np.bincount(codes), kind="stable")[:10]
        yield name, np.equal.outer(common, codes).astype(np.float64)
    yield "error", (truth != predicted).astype(np.float64)[None]
    if "score" in outcomes:
        yield "score", _ranks(outcomes["score"].to_numpy())


def _ranks(values: Floats) -> Floats:
    return pl.Series(values).rank().to_numpy()[None]


def _centred(values: Floats) -> Floats:
    return np.asarray(values - values.mean(axis=1, keepdims=True))


def _bins(column: pl.Series) -> NDArray[np.uint32]:
    if kind_of(column.dtype) in ("category", "flag"):
        return Levels.of(column).index
    values = as_floats(column)
    edges = np.sort(values)[-(-np.arange(1, _BINS) * len(values) // _BINS) - 1]
    return np.where(np.isnan(values), _BINS, edges.searchsorted(values)).astype(np.uint32)


def _explained(bins: NDArray[np.uint32], centred: Floats) -> float:
    """The adjusted share of the variance that lies between the bins."""
    sizes = np.bincount(bins)
    total, groups = float(np.square(centred).sum()), int(np.count_nonzero(sizes))
    if not total or groups > len(bins) / 2:
        return 0.0
    sums = np.array([np.bincount(bins, row) for row in centred])
    between = float((np.square(sums) / np.maximum(sizes, 1)).sum())
    return 1 - (1 - between / total) * (len(bins) - 1) / (len(bins) - groups)


def _is_cut_of(bins: NDArray[np.uint32], centred: Floats) -> bool:
    """A flag such as "off by more than 5" explains little variance, yet is a cut of the error."""
    sides = [centred[0, bins == one] for one in np.unique(bins)[:3]]
    if len(centred) > 1 or len(sides) != 2 or min(map(len, sides)) < _FEWEST_ROWS_OF_A_SIDE:
        return False
    return bool(sides[0].max() < sides[1].min() or sides[1].max() < sides[0].min())
