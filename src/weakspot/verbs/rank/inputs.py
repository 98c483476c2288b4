"""Bring each form that results can take to the same: models whose items are matched."""

import os
from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import polars as pl

from weakspot.errors import DataError, OptionError
from weakspot.io.eval_logs import EvalLog, log_paths
from weakspot.io.reader import read_table
from weakspot.options.roles import Roles
from weakspot.options.values import Data, are_names, names
from weakspot.outcomes.dataset import Dataset, with_scores
from weakspot.outcomes.loading import load_in_memory
from weakspot.outcomes.matching import Matched, match_models
from weakspot.outcomes.model_columns import id_by_name
from weakspot.outcomes.model_results import (
    ModelResults,
    is_results,
    models_in_long_table,
    read_models,
)
from weakspot.verbs.rank.options import RankOptions
from weakspot.wording import counted, listed

OUTPUTS = ("quality", "loss", "prediction", "score")
_MOST_MODELS = 1000


def matched_models(options: RankOptions) -> Matched:
    outputs = {role: _columns(getattr(options, role), role) for role in OUTPUTS}
    singles: dict[str, Any] = {r: one[0] if len(one) == 1 else None for r, one in outputs.items()}
    singles["score"] = list(outputs["score"]) or None
    roles, given = replace(Roles.of(options), **singles), _sources(options.data)
    several = [r for r, own in outputs.items() if len(own) > 1 or any("*" in one for one in own)]
    is_one_table = len(given) == 1 and not isinstance(given, Mapping)
    if is_one_table and options.model_column is None and several:
        if several != ["score"] or options.id is None or not _names_several_files(given[0]):
            return _of_wide_table(given[0], roles, outputs, options.metric)
    if others := [role for role in several if role != "score"]:
        raise OptionError(
            f"The {others[0]} option names several columns, but each model has its own file or "
            "rows. Name the one column that they all have."
        )
    if options.model_column is None or _is_log(given[0] if is_one_table else None):
        models = read_models(given, roles, options.metric)
    elif options.model_column in names(options.by, "by"):
        raise OptionError(
            f"The by option names {options.model_column!r}, which is the column of the models. It "
            "is meant for groups of items, such as subjects. Name another column, or leave it out."
        )
    elif is_one_table:
        own = replace(roles, reserved=frozenset([options.model_column]))
        dataset = load_in_memory(given[0], own, options.metric)
        models = models_in_long_table(dataset, options.model_column)
    else:
        raise OptionError(
            "The model_column option is for one table that holds all models, but several tables "
            "were given. Leave it out, and each table is taken as one model."
        )
    _check_count(models)
    return match_models(models)


def _columns(given: Any, role: str) -> tuple[str, ...]:
    listing = given.tolist() if hasattr(given, "tolist") else given
    if given is not None and not are_names(listing):
        raise OptionError(
            f"In rank, the {role} option must name columns, and cannot be an array. Add each "
            "model's outputs to the table as a column, and pass the columns' names."
        )
    return names(listing, role)


def _sources(data: Data) -> Any:
    """A mapping of columns is one table."""
    if not isinstance(data, list | tuple | Mapping):
        return [data]
    parts = list(data.values() if isinstance(data, Mapping) else data)
    if not parts:
        raise OptionError("No results were given. Pass one table, or one file for each model.")

    def is_source(part: Any) -> bool:
        is_columns = isinstance(part, Mapping) and all(np.ndim(v) for v in part.values())
        return isinstance(part, str) or is_results(part) or is_columns

    return data if all(map(is_source, parts)) else [data]


def _is_log(data: Data) -> bool:
    return isinstance(data, str | os.PathLike) and bool(log_paths(os.fsdecode(data)))


def _names_several_files(data: Data) -> bool:
    return isinstance(data, str | os.PathLike) and not os.path.isfile(os.path.expanduser(data))


def _check_count(models: list[ModelResults]) -> None:
    if len(models) < 2 and isinstance(models[0].dataset.table, EvalLog):
        raise DataError(
            f"All the logs are from one model, {models[0].name!r}, and a ranking needs two or "
            "more. Add the logs of other models. To rank several runs of one model, name each "
            "run's file or folder."
        )
    if len(models) < 2:
        raise DataError(
            "A ranking needs two models or more, but only one was found. If each model has its own "
            "column, name them all in the quality, loss or prediction option, for example as "
            "'correct_*'. If the table has one row for each model and item, set the model_column "
            "option. Otherwise, pass one file for each model. The "
            f"columns are {listed(models[0].dataset.table.frame.columns, 30)}."
        )
    if len(models) > _MOST_MODELS:
        raise DataError(
            f"There are {counted(len(models), 'model')}, and at most {_MOST_MODELS:,} can be "
            "ranked. Pass fewer models."
        )


def _of_wide_table(
    data: Data, roles: Roles, outputs: Mapping[str, tuple[str, ...]], metric: object
) -> Matched:
    role, *others = (role for role, own in outputs.items() if own)
    if others:
        raise OptionError(
            f"The {role} and {others[0]} options are both set, but the models can be ranked by "
            "only one of them. Pass only one."
        )
    columns = outputs[role]
    roles = replace(roles, quality=None, loss=None, prediction=None, score=None)
    if any("*" in one for one in columns):
        data = read_table(data, roles.reading)
        columns = _expanded(columns, data.frame.columns, roles.columns, role)
    first: dict[str, Any] = {role: columns[0]}
    dataset = load_in_memory(data, replace(roles, **first, reserved=frozenset(columns)), metric)
    if role in ("prediction", "score") and dataset.label is None:
        raise OptionError(
            f"The {role} option needs the right answers to compare with. Name their column with "
            "the label option."
        )
    models = [ModelResults(name, _with_output(dataset, role, name)) for name in columns]
    _check_count(models)
    if roles.id is not None:
        return match_models(models)
    table, name = dataset.table, id_by_name([dataset.table.frame])
    rows = np.arange(table.frame.height)
    ids = pl.Series("row", rows) if name is None else table.frame[name]
    items = "their row number, counted from 0" if name is None else f"the column {name!r}"
    notes = (*table.notes, f"Items are identified by {items}. The id option changes that.")
    has = np.ones((len(models), len(rows)), np.bool_)
    return Matched(tuple(models), name, ids, (rows,) * len(models), has, has[0], notes)


def _expanded(
    given: tuple[str, ...], columns: list[str], taken: frozenset[str], role: str
) -> tuple[str, ...]:
    found = []
    for one in given:
        fitting = [name for name in columns if name not in taken and fnmatchcase(name, one)]
        if "*" in one and one not in columns and not fitting:
            raise OptionError(
                f"The {role} option is {one!r}, which matches no column. The columns are "
                f"{listed(columns, 30)}."
            )
        found += fitting if "*" in one and one not in columns else [one]
    return tuple(dict.fromkeys(found))


def _with_output(dataset: Dataset, role: str, name: str) -> Dataset:
    column = dataset.table.column(name, role)
    bare = replace(dataset, prediction=None, scores=()).with_roles(score_reader=None)
    output: dict[str, Any] = {role: column}
    # The column is named after its model, so a 0 in that name does not mean the class.
    own = with_scores(bare, (column.alias(role),)) if role == "score" else replace(bare, **output)
    return own.with_roles(**{role: name})
