"""A baseline that is a file or a table of its own is set beside the new model's rows."""

import os
import re
from dataclasses import replace
from typing import Any

import polars as pl

from weakspot.errors import DataError, OptionError
from weakspot.io.pooling import is_named_as_id
from weakspot.io.sources import STANDARD_INPUT, without_table_ending
from weakspot.options.roles import Roles
from weakspot.options.values import Column, Data
from weakspot.outcomes.baseline import reserving
from weakspot.outcomes.matching import match_models, side_by_side
from weakspot.outcomes.model_results import ModelResults, is_results, read_models
from weakspot.verbs.compare.options import CompareOptions

_ONLY_OF_THE_NEW = ("label", "cluster", "features", "ignore", "text", "join")
_NEW, _OLD = "new model", "baseline"


def in_one_table(options: CompareOptions) -> tuple[Data, Roles, Column]:
    """The data, its roles, and the baseline's column in it."""
    data, baseline, roles = options.data, options.baseline, Roles.of(options)
    if not _is_a_table(baseline, data, roles):
        return data, reserving(roles, [baseline]), baseline
    if roles.model is not None:
        raise OptionError(
            "The baseline is a table of results, so the new model's outputs must be in a table "
            "too. Add them as a column, and name that column instead of using the model option."
        )
    models = _read(data, baseline, replace(roles, weight=None), options.metric)
    table, shared, columns = side_by_side(match_models(models))
    notes = (*table.notes, *models[0].dataset.recognised.notes)
    return replace(table, notes=notes), replace(shared, weight=roles.weight), columns


def _is_a_table(baseline: object, data: Data, roles: Roles) -> bool:
    if isinstance(baseline, str):
        is_file_name = without_table_ending(baseline) != baseline
        if isinstance(data, os.PathLike | str) and os.path.isdir(os.path.expanduser(data)):
            return is_results(baseline) or is_file_name
        if baseline in (_columns_of(data) or ()):
            return False
        # A folder that happens to have a column's name must not take its place.
        is_path = is_results(baseline) and bool(re.search(r"[./\\]", baseline))
        return is_path or is_file_name
    if (names := _columns_of(baseline)) is None:
        return is_results(baseline)
    # A table without an id or a label holds a score for each class, row by row.
    own = [roles.id, roles.label, roles.loss, roles.quality]
    named = {one for one in own if isinstance(one, str)}
    return len(names) > 1 and any(name in named or is_named_as_id(name) for name in names)


def _columns_of(table: object) -> list[str] | None:
    if isinstance(table, pl.LazyFrame):
        return table.collect_schema().names()
    is_arrow = hasattr(type(table), "column_names")
    columns = getattr(table, "column_names" if is_arrow else "columns", None)
    return None if columns is None else list(map(str, columns))


def _read(data: Data, baseline: Data, roles: Roles, metric: object) -> list[ModelResults]:
    """The baseline needs no more than its id and its output."""
    try:
        return read_models({_NEW: data, _OLD: baseline}, roles, metric)
    except DataError as error:
        lacks_a_column = repr(_OLD) in str(error) and "names the column" in str(error)
        if not lacks_a_column or (isinstance(data, str) and data == STANDARD_INPUT):
            raise
    [new] = read_models({_NEW: data}, roles, metric)
    unset: dict[str, Any] = dict.fromkeys(_ONLY_OF_THE_NEW)
    [old] = read_models({_OLD: baseline}, replace(new.dataset.roles, **unset), metric)
    own, label = old.dataset, new.dataset.label
    if label is not None:
        unknown = pl.repeat(None, own.table.frame.height, dtype=label.dtype, eager=True)
        own = replace(own, label=own.table.frame.get_column(label.name, default=unknown))
    return [new, ModelResults(_OLD, own)]
