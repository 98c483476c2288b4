"""Notice columns that would mislead an audit: give-aways, and ids of dependent rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.metrics.losses import Losses
from weakspot.metrics.outcomes import ClassOutcomes, NumberOutcomes
from weakspot.tables.roles import Dataset
from weakspot.tables.table import Levels, kind_of
from weakspot.wording import counted, name_words

_SAMPLE_ROWS = 4000
_FEWEST_ROWS = 50
_FEWEST_ROWS_OF_A_SIDE = 10
_BINS = 25
_GIVES_AWAY = 0.9
_GIVES_AWAY_IF_SO_NAMED = 0.75
_OUTCOME_WORDS = (
    "abs actual conf confidence correct err error errors flagged gold incorrect label logit loss "
    "outcome p pred predicted prediction prob proba probability resid residual score target true "
    "truth wrong y yhat"
)
_ID_WORDS = (
    "account author client customer device household id member participant patient person "
    "respondent session speaker subject template user uuid"
)


@dataclass(frozen=True)
class GiveAway:
    column: str
    target: str
    """The label, the prediction or the loss."""
    is_dropped: bool

    @property
    def note(self) -> str:
        if self.is_dropped:
            return (
                f"Left out {self.column!r}, which gives away the {self.target}. "
                "Name it in `features` to keep it."
            )
        return (
            f"{self.column!r} all but gives away the {self.target}. If it is only known "
            "afterwards, a rule on it is no insight: leave it out with `ignore`."
        )


def give_aways(dataset: Dataset, losses: Losses, keys: NDArray[np.uint64]) -> list[GiveAway]:
    """Features that nearly determine an outcome.

    One is dropped only if its name says so too: a real feature can determine a simple model.
    """
    known = np.flatnonzero(losses.counted if losses.outcomes is None else losses.outcomes.known)
    if len(known) < _FEWEST_ROWS:
        return []
    if len(known) > _SAMPLE_ROWS:
        known = known[np.argpartition(keys[known], _SAMPLE_ROWS)[:_SAMPLE_ROWS]]
    sample = known[np.argsort(keys[known])]
    targets = [(name, _centred(values)) for name, values in _targets(losses, sample)]
    role_words = {word for name in dataset.role_columns for word in name_words(name)}
    hints = {*_OUTCOME_WORDS.split(), *(word for word in role_words if len(word) > 4)}
    found = []
    for name in dataset.features:
        column = dataset.table.frame[name].gather(sample)
        if kind_of(column.dtype) == "other":
            continue
        bins = _bins(column)
        is_so_named = not hints.isdisjoint(name_words(name))
        shares = [(_explained(bins, v), t) for t, v in targets if t != "score" or is_so_named]
        if is_so_named:
            shares += [(1.0, t) for t, v in targets if t != "score" and _is_cut_of(bins, v)]
        share, target = max(shares, key=lambda pair: pair[0])
        if share >= (_GIVES_AWAY_IF_SO_NAMED if is_so_named else _GIVES_AWAY):
            found.append(GiveAway(name, target, is_so_named and not dataset.features_were_named))
    return found


def _targets(losses: Losses, sample: NDArray[np.intp]) -> Iterator[tuple[str, NDArray[np.float64]]]:
    """Each outcome as rows of numbers: one row for each common class, or one of ranks."""
    outcomes = losses.outcomes
    if isinstance(outcomes, ClassOutcomes):
        truth, predicted = outcomes.truth[sample], outcomes.predicted[sample]
        for name, codes in (("label", truth), ("prediction", predicted)):
            common = np.argsort(-np.bincount(codes), kind="stable")[:10]
            yield name, np.equal.outer(common, codes).astype(np.float64)
        yield "error", (truth != predicted).astype(np.float64)[None]
        if outcomes.probabilities is not None:
            yield "score", _ranks(outcomes.probabilities[sample, -1])
    elif isinstance(outcomes, NumberOutcomes):
        truths, outputs = outcomes.truth[sample], outcomes.predicted[sample]
        yield "label", _ranks(truths)
        yield "prediction", _ranks(outputs)
        yield "error", _ranks(np.abs(outputs - truths))
    else:
        yield "loss", _ranks(losses.values[sample])


def _ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return pl.Series(values).rank().to_numpy()[None]


def _centred(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(values - values.mean(axis=1, keepdims=True))


def _bins(column: pl.Series) -> NDArray[np.uint32]:
    if kind_of(column.dtype) in ("category", "flag"):
        return Levels.of(column).index
    ranks = (column.rank("min") - 1).cast(pl.Int64) * _BINS // len(column)
    return ranks.fill_null(_BINS).cast(pl.UInt32).to_numpy()


def _explained(bins: NDArray[np.uint32], centred: NDArray[np.float64]) -> float:
    """The adjusted share of the variance that lies between the bins."""
    sizes = np.bincount(bins)
    total, groups = float(np.square(centred).sum()), int(np.count_nonzero(sizes))
    if not total or groups > len(bins) / 2:
        return 0.0
    sums = np.array([np.bincount(bins, row) for row in centred])
    between = float((np.square(sums) / np.maximum(sizes, 1)).sum())
    return 1 - (1 - between / total) * (len(bins) - 1) / (len(bins) - groups)


def _is_cut_of(bins: NDArray[np.uint32], centred: NDArray[np.float64]) -> bool:
    """A flag such as "off by more than 5" explains little variance, yet is a cut of the error."""
    sides = [centred[0, bins == one] for one in np.unique(bins)[:3]]
    if len(centred) > 1 or len(sides) != 2 or min(map(len, sides)) < _FEWEST_ROWS_OF_A_SIDE:
        return False
    return bool(sides[0].max() < sides[1].min() or sides[1].max() < sides[0].min())


def repeated_id_warnings(dataset: Dataset) -> list[str]:
    if dataset.cluster is not None:
        return []
    frame, id_words = dataset.table.frame, _ID_WORDS.split()
    warnings = []
    for name, dtype in frame.schema.items():
        if not (dtype.is_integer() or dtype == pl.String):
            continue
        last_word = (name_words(name) or [""])[-1]
        if dtype == pl.String:
            values = dataset.table.levels(name).values
            distinct = len(values)
            is_coded = distinct >= 100 and all(_is_code(value) for value in values[:20])
        else:
            distinct, is_coded = frame[name].n_unique() if last_word in id_words else 0, False
        if (last_word in id_words or is_coded) and 20 <= distinct <= frame[name].count() / 1.2:
            warnings.append(
                f"Warning: {name!r} looks like a repeated id ({counted(distinct, 'value')} in "
                f"{counted(frame.height, 'row')}). If rows that share it are related, pass it as "
                "`cluster`; otherwise findings may be false."
            )
    return warnings


def _is_code(value: str) -> bool:
    return " " not in value and any(character.isdigit() for character in value)
