"""Apply a patch to new rows."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from weakspot.arrays import Floats
from weakspot.errors import DataError, OptionError
from weakspot.io.reader import read_table
from weakspot.io.table import Kind, Table, kind_of
from weakspot.options.reading import column_types
from weakspot.options.roles import Roles
from weakspot.options.values import Column, Data, are_names, names
from weakspot.outcomes.dataset import load_dataset
from weakspot.verbs.repair.result import RepairResult
from weakspot.wording import listed, suggestion

_EMPTY: dict[Kind, Any] = {
    "number": pl.Float64,
    "category": pl.String,
    "flag": pl.Boolean,
    "date": pl.Datetime,
}


def roles_for(result: RepairResult, given: Column = None, **reading: Any) -> Roles:
    """A few rows must be read as the many were: a code such as 7 stays a category."""
    types = {name: str(kind) for name, kind in result.column_kinds.items() if kind == "category"}
    types |= result.column_types | column_types(reading.pop("types", None))
    recorded = {name: result.run.options.get(name) for name in ("decimal", "day_first")}
    given = (result.output.columns or None) if given is None else given
    if are_names(given) and len(columns := names(given, "score")) == 1:
        [given] = columns
    options: dict[str, Any] = recorded | reading | {result.output.role: given}
    return Roles(**options, types=types)


def table_for(result: RepairResult, data: Data, roles: Roles) -> Table:
    """With every column that the patch's rules read."""
    table = read_table(data, roles.reading)
    frame, empty = table.frame, []
    spellings = {name.casefold(): name for name in frame.columns}
    for name, kind in result.column_kinds.items():
        if (own := name if name in frame else spellings.get(name.casefold())) is None:
            raise DataError(
                f"The patch reads the column {name!r}, which is not in {table.name}. Add that "
                "column to the table. " + suggestion(name, frame.columns, "columns")
            )
        if not frame[own].count() and kind_of(frame[own].dtype) != kind and kind in _EMPTY:
            empty.append(pl.Series(own, dtype=_EMPTY[kind]).extend_constant(None, frame.height))
    return Table(frame.with_columns(empty), table.name, table.notes, origin=table.origin)


def outputs_in(result: RepairResult, table: Table, roles: Roles) -> Sequence[pl.Series]:
    role = result.output.role
    if (given := getattr(roles, role)) is None:
        raise OptionError(
            "The patch does not know which column holds the model's output, because repair was "
            f"given an array or a model instead of a column name. Pass the output in the {role} "
            "option, or combine the model and the patch with the wrap method."
        )
    dataset = load_dataset(table, Roles(**{role: given}), recognise_roles=False)
    return dataset.scores if dataset.prediction is None else [dataset.prediction]


def patched(result: RepairResult, frame: pl.DataFrame, outputs: Sequence[pl.Series]) -> Floats:
    """In the layout of the outputs."""
    values = result.output.values(outputs)
    return result.output.laid_out(result.link.patched(result.patch, frame, values))


def one_output(result: RepairResult, score: Column, prediction: Column) -> Column:
    given = {"score": score, "prediction": prediction}
    own = given.pop(result.output.role)
    if others := [role for role, one in given.items() if one is not None]:
        kind = f"the probability of {listed(result.output.classes)}"
        raise OptionError(
            f"This patch adjusts {kind if result.output.classes else 'a number'}. Pass the "
            f"model's output in the {result.output.role} option, not in the {others[0]} option."
        )
    return own
