"""Read several models' results: a file, log or table for each, or one long table."""

import glob
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from weakspot.errors import DataError, OptionError
from weakspot.io.eval_logs import EvalLog, log_paths, read_log
from weakspot.io.files import distinct_names
from weakspot.io.invocation import is_saved_result
from weakspot.io.sources import paths_of, without_table_ending
from weakspot.io.table import Table
from weakspot.options.roles import Roles
from weakspot.options.values import Data
from weakspot.outcomes.dataset import Dataset, taken
from weakspot.outcomes.grouping import partition
from weakspot.outcomes.loading import load_in_memory
from weakspot.outcomes.log_roles import with_shared_log_roles
from weakspot.progress import stage
from weakspot.wording import counted

_MOST_MODELS = 2000


@dataclass(frozen=True)
class ModelResults:
    name: str
    dataset: Dataset


def is_results(given: object) -> bool:
    """Whether it is a file, a folder, a pattern or a table, and not a column or a model."""
    if isinstance(given, str):
        path = os.path.expanduser(given)
        return "\0" not in path and (os.path.exists(path) or bool(glob.glob(path, recursive=True)))
    return isinstance(given, os.PathLike | Table) or hasattr(given, "columns")


def read_models(
    given: Sequence[Data] | Mapping[str, Data],
    roles: Roles,
    metric: object = None,
) -> list[ModelResults]:
    """A pattern or a folder gives a model for each file; in a mapping, each value is one model."""
    if isinstance(given, Mapping):
        names, sources = list(map(str, given)), list(given.values())
    elif logs := _logs_by_model(given):
        names, sources = list(logs), list(logs.values())
    else:
        sources = [one for data in given for one in sources_in(data)]
        names = _names_of(sources)
    sources, roles = with_shared_log_roles(sources, roles, metric)
    models = []
    with stage("Reading", len(sources)) as progress:
        for name, data in zip(names, sources, strict=True):
            try:
                models.append(ModelResults(name, load_in_memory(data, roles, metric)))
            except (DataError, OptionError) as error:
                raise type(error)(f"In the results of {name!r}: {error}") from error
            progress.advance(1)
    return models


def models_in_long_table(dataset: Dataset, column: str) -> list[ModelResults]:
    models = dataset.table.column(column, "model_column")
    if missing := models.null_count():
        raise DataError(
            f"The model's name is missing from {column!r} in {counted(missing, 'row')}. Fill it "
            "in, or drop those rows."
        )
    if models.dtype.is_nested() or models.n_unique() > _MOST_MODELS:
        raise DataError(
            f"The model_column option is {column!r}, which holds lists or more than "
            f"{_MOST_MODELS:,} different values. Name the column that says which model each row "
            "is from."
        )
    dataset = taken(dataset, rows := np.arange(len(models)))  # In one piece, it is cut faster.
    return [
        ModelResults(str(one.key[column]), taken(dataset, one.rows))
        for one in partition(dataset.table, [column], rows)
    ]


def sources_in(data: Data) -> Iterator[Data]:
    """One for each model."""
    if not isinstance(data, str | os.PathLike):
        yield data
    elif not os.path.isdir(folder := os.path.expanduser(source := os.fsdecode(data))):
        yield from paths_of(source)
    elif found := log_paths(source) or _tables_in(folder):
        yield from found
    else:
        raise DataError(
            f"The folder {source} holds no table or evaluation log. Put one file there for each "
            "model, or name the files."
        )


def _logs_by_model(given: Sequence[Data]) -> dict[str, EvalLog]:
    """Empty unless all are logs. Two runs of one model on one task go by their files' names."""
    paths = [os.fsdecode(one) for one in given if isinstance(one, str | os.PathLike)]
    if len(paths) < len(given) or not all(map(log_paths, paths)):
        return {}
    found: dict[str, list[tuple[str, EvalLog]]] = {}
    for file, log in zip(_names_of(paths), map(read_log, paths), strict=True):
        assert log is not None
        for model, own in (
            {log.models[0]: log} if len(log.models) == 1 else log.by_model()
        ).items():
            found.setdefault(model, []).append((file, own))
    logs = {}
    for model, parts in found.items():
        tasks = [task for _, log in parts for task in {run.task for run in log.runs}]
        if len(set(tasks)) == len(tasks):
            logs[model] = _together([log for _, log in parts], model)
        else:
            logs |= {file if len(found) == 1 else f"{model} ({file})": log for file, log in parts}
    return logs


def _together(logs: Sequence[EvalLog], model: str) -> EvalLog:
    if len(logs) == 1:
        return logs[0]
    try:
        frame = pl.concat([log.frame for log in logs], how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise DataError(
            f"The logs of {model!r} have columns that cannot be combined. Pass their folder "
            "instead of the separate files."
        ) from error
    notes = tuple(dict.fromkeys(note for log in logs for note in log.notes))
    runs = tuple(run for log in logs for run in log.runs)
    return replace(logs[0], frame=frame, name=model, notes=notes, runs=runs)


def _tables_in(folder: str) -> list[str]:
    """Those in the folder itself, or else those in its subfolders."""
    for depth in ("*", "*/*"):
        paths = sorted(glob.glob(os.path.join(glob.escape(folder), depth)))
        files = filter(os.path.isfile, paths)
        tables = [path for path in files if without_table_ending(path) != path]
        if tables := [path for path in tables if not is_saved_result(path)]:
            return tables
    return []


def _names_of(sources: Sequence[Data]) -> list[str]:
    paths = {
        at: os.fsdecode(one).rstrip("/\\")
        for at, one in enumerate(sources)
        if isinstance(one, str | os.PathLike)
    }
    seen: set[str] = set()
    for path in paths.values():
        if (real := os.path.realpath(os.path.expanduser(path))) in seen:
            raise OptionError(f"{path} is given twice. Give each model's results once.")
        seen.add(real)
    names = distinct_names([without_table_ending(path) for path in paths.values()])
    if len(set(names)) < len(names):
        names = distinct_names(list(paths.values()))
    named = dict(zip(paths, names, strict=True))
    return [named.get(at, f"table {at + 1}") for at in range(len(sources))]
