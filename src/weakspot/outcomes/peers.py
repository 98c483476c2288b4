"""Other models' losses on the audited model's rows."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from weakspot.arrays import Floats
from weakspot.errors import DataError, OptionError
from weakspot.options.values import Data
from weakspot.outcomes.baseline import as_baseline, metric_for
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.definition import row_losses
from weakspot.outcomes.loading import is_by_name
from weakspot.outcomes.losses import Losses
from weakspot.outcomes.matching import match_models
from weakspot.outcomes.model_results import ModelResults, is_results, read_models, sources_in
from weakspot.wording import WARNING

_OUTCOME_ROLES = ("label", "prediction", "score", "loss", "quality")
_OF_THE_AUDITED_TABLE = ("model", "cluster", "weight", "features", "ignore", "text", "score_reader")


@dataclass(frozen=True)
class ModelLosses:
    name: str
    values: Floats
    """For each audited row, the mean loss on its item. NaN where there is no result."""
    repeats: float = 1.0
    """How often an item was tried, on average."""


@dataclass(frozen=True)
class Peers:
    own: ModelLosses
    others: tuple[ModelLosses, ...]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, given: Data, data: Data, dataset: Dataset, losses: Losses) -> "Peers":
        """The audited model itself may be among those given, and is passed over."""
        if not losses.metric.can_be_paired:
            raise OptionError(
                f"The metric {losses.metric.name} uses different rows for each model, so it "
                "cannot be used to compare the model with its peers. Choose another metric, such "
                "as error_rate or recall."
            )
        if losses.metric.is_signed:
            raise OptionError(
                f"For the metric {losses.metric.name}, neither higher nor lower is worse, so it "
                "cannot show that a model is worse than its peers. Choose another metric."
            )
        columns, files = _columns_and_files(given, data, dataset)
        own, notes = ModelLosses("the audited model", losses.values), list[str]()
        others = [_of_column(name, dataset, losses) for name in columns]
        if files:
            own, *matched = _of_files(own.name, files, dataset, losses, notes)
            others += matched
        if not others:
            raise OptionError(
                "The peers option names only the audited model. Name the columns or files that "
                "hold other models' results on the same items."
            )
        return cls(own, tuple(others), tuple(notes))


def peer_entries(given: Data) -> list[Data]:
    if isinstance(given, Mapping):
        return list(given.values())
    if given is None:
        return []
    is_one = isinstance(given, str) or is_results(given) or not hasattr(given, "__iter__")
    return [given] if is_one else list(given)


def _columns_and_files(
    given: Data, data: Data, dataset: Dataset
) -> tuple[list[str], list[Data] | Mapping[str, Data]]:
    if isinstance(given, Mapping) and all(map(is_results, given.values())):
        return [], given
    columns, files = list[str](), list[Data]()
    for one in peer_entries(given):
        if isinstance(one, str) and (one in dataset.table.frame.columns or not is_results(one)):
            columns.append(dataset.table.column(one, "peers").name)
        elif is_results(one):
            files += [source for source in sources_in(one) if not _is_same(source, data)]
        else:
            raise OptionError(
                f"The peers option holds a value of type {type(one).__name__}. Pass a list of "
                "column names, files or tables."
            )
    outputs = (dataset.prediction, dataset.loss, dataset.quality, *dataset.scores)
    own = {column.name for column in outputs if column is not None} & dataset.role_columns
    return [name for name in dict.fromkeys(columns) if name not in own], files


def _is_same(source: Data, data: Data) -> bool:
    if not all(isinstance(one, str | os.PathLike) for one in (source, data)):
        return source is data
    return len({os.path.realpath(os.path.expanduser(one)) for one in (source, data)}) == 1


def _of_column(name: str, dataset: Dataset, losses: Losses) -> ModelLosses:
    try:
        theirs = as_baseline(
            dataset, name, losses.outcomes, needs_scores=losses.metric.needs_scores
        )
        return ModelLosses(name, _values(theirs, losses))
    except (DataError, OptionError) as error:
        cause = (
            str(error)
            .replace("The baseline option", "It")
            .replace("The baseline column", "The column")
        )
        cause = cause.replace("the new model", "the audited model")
        raise type(error)(f"The peer {name!r} cannot be scored: {cause}") from error


def _of_files(
    name: str,
    files: list[Data] | Mapping[str, Data],
    dataset: Dataset,
    losses: Losses,
    notes: list[str],
) -> list[ModelLosses]:
    """The audited model's losses by item come first."""
    arrays = [role for role in _OUTCOME_ROLES if not is_by_name(getattr(dataset.roles, role))]
    unset: dict[str, Any] = dict.fromkeys((*_OF_THE_AUDITED_TABLE, *arrays))
    metric = metric_for(dataset, losses.metric.name)
    models = read_models(files, replace(dataset.roles, **unset), metric)
    audited = ModelResults(name, replace(dataset, table=replace(dataset.table, notes=())))
    matched = match_models([audited, *models], leaves_out=False)
    notes += [note for note in matched.notes if note.startswith((WARNING, "Matched"))]
    items, found = matched.items[0], []
    for at, model in enumerate(matched.models):
        values = _values(model.dataset, losses) if at else losses.values
        means = np.where(items < 0, np.nan, matched.item_means(at, values)[items])
        repeats = np.count_nonzero(matched.items[at] >= 0) / np.count_nonzero(matched.has[at])
        found.append(ModelLosses(model.name, means, repeats))
    return found


def _values(theirs: Dataset, own: Losses) -> Floats:
    """A quality becomes a loss by its own range, which two models need not share."""
    losses = row_losses(theirs, metric_for(theirs, own.metric.name))
    return losses.values + ((own.metric.perfect or 0.0) - (losses.metric.perfect or 0.0))
