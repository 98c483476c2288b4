"""Read the reference and the target, and stack them as one data set in an order of their own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import Positions
from weakspot.engines.choice import dialect_of, in_memory
from weakspot.errors import DataError, OptionError
from weakspot.io.fingerprint import reseeded, row_keys
from weakspot.io.join import join_tables
from weakspot.io.literal_text import is_label
from weakspot.io.reader import read_tables
from weakspot.io.table import Table, kind_of
from weakspot.options.reading import ReadOptions
from weakspot.options.roles import Roles
from weakspot.options.values import Data, names
from weakspot.outcomes.dataset import Dataset, load_dataset, taken
from weakspot.outcomes.loading import load_in_memory
from weakspot.outcomes.log_roles import with_shared_log_roles
from weakspot.outcomes.outcomes import has_fractions
from weakspot.outcomes.predictions import with_predictions
from weakspot.wording import listed, name_words

SIDES = ("reference", "target")
_TRUTHS = ("label", "loss", "quality")
_SINGLE_ROLES = (*_TRUTHS, "prediction", "cluster")
_COLUMN_OPTIONS = ("features", "ignore", "text")
_KIND_WORDS = {"number": "numbers", "category": "text", "flag": "true or false", "date": "dates"}
_TIE_BITS = np.uint64(20)


@dataclass(frozen=True)
class StackedTables:
    dataset: Dataset
    """The reference's rows, then any target's."""
    sides: tuple[str, str]
    names: tuple[str, ...]
    heights: tuple[int, ...]
    keys: NDArray[np.uint64]
    """Of each row's content."""
    notes: tuple[str, ...]


def read_stack(
    given: Sequence[Data],
    roles: Roles,
    time: str | None,
    seed: int,
    metric: str | None,
    *,
    sides: tuple[str, str] = SIDES,
    time_is_shared: bool = True,
) -> StackedTables:
    """`given` is one table or two, which messages call `sides`. Rows of weight 0 are left out.

    Unless the `time_is_shared`, the reference need not have that column.
    """
    given, roles = with_shared_log_roles(given, roles, metric)
    if len(given) == 1:
        tables = [_without(load_in_memory(given[0], roles, metric), time)]
        notes = list(tables[0].table.notes)
    else:
        tables = _read_both(given, roles, time, sides)
        notes = [_of_side(n, s) for s, d in zip(sides, tables, strict=True) for n in d.table.notes]
    tables = [
        taken(one, np.flatnonzero(~one.weightless)) if one.weightless.any() else one
        for one in tables
    ]
    if time is not None:
        times = tables[-1].table.column(time, "time")
        first = tables[0].table
        if not time_is_shared and (
            time not in first.frame.columns or _stacked_column(first.frame[time], times) is None
        ):
            frame = first.frame.with_columns(times.clear(first.frame.height))
            tables[0] = replace(tables[0], table=replace(first, frame=frame))
        tables[0].table.column(time, "time")
    dataset = tables[0] if len(tables) == 1 else _stacked(tables[0], tables[1], time, sides, notes)
    heights = tuple(one.table.frame.height for one in tables)
    keys, order = _order(dataset, heights, seed)
    return StackedTables(
        taken(dataset, order),
        sides,
        tuple(one.table.name for one in tables),
        heights,
        keys[order],
        tuple(notes),
    )


def _of_side(note: str, side: str) -> str:
    return note if f"of the {side}" in note else f"{note.removesuffix('.')} (in the {side})."


def _without(dataset: Dataset, time: str | None) -> Dataset:
    return replace(dataset, features=tuple(name for name in dataset.features if name != time))


def _read_both(
    given: Sequence[Data], roles: Roles, time: str | None, sides: tuple[str, str]
) -> list[Dataset]:
    for role in (*_SINGLE_ROLES, "score", "weight"):
        value = getattr(roles, role)
        parts = value if role == "score" and isinstance(value, list | tuple) else [value]
        if value is not None and not all(isinstance(part, str) for part in parts):
            raise OptionError(
                f"The {role} option is an array, which cannot be used with two tables. Add it to "
                "each table as a column, and pass that column's name."
            )
    reading, dialect = replace(roles.reading, is_shared=True), dialect_of(given[-1])
    given = [in_memory(one, roles.reading) for one in given]
    read = read_tables([*given, *([] if roles.join is None else [roles.join])], reading)
    tables = [
        replace(table, name=f"the {side}") if table.name == "the table" else table
        for table, side in zip(read[:2], sides, strict=True)
    ]
    tables = [replace(one, origin=replace(one.origin, dialect=dialect)) for one in tables]
    if roles.join is not None:
        tables = _joined(tables, read[2], roles)
    named = {option: names(getattr(roles, option), option) for option in _COLUMN_OPTIONS}
    in_target = set(tables[1].frame.columns)
    for option, columns in (*named.items(), ("types", tuple(reading.types))):
        for name in columns:
            if name not in in_target:
                tables[0].column(name, option)

    def loaded(table: Table, wanted: Roles, optional: Sequence[str]) -> Dataset:
        has = set(table.frame.columns)
        own: dict[str, Any] = {role: None for role in optional if getattr(wanted, role) not in has}
        for option, columns in named.items():
            if getattr(roles, option) is not None:
                own[option] = [name for name in columns if name in has]
        wanted = replace(wanted, join=None, types=None, **own)
        # Only in the reference, or a feature of the target could pass for its missing label.
        return _without(load_dataset(table, wanted, recognise_roles=table is tables[0]), time)

    reference = loaded(tables[0], roles, ["id"])
    chosen: dict[str, Any] = reference.recognised.columns
    resolved = replace(roles, **chosen, score_reader=reference.roles.score_reader)
    _refuse_respelt_truth(tables[0], tables[1], resolved, sides[1])
    target = loaded(tables[1], resolved, ["id", *_TRUTHS])
    # The reference's labels say whether a model's output is a score or a prediction.
    hinted = replace(target, label=reference.label)
    return [
        with_predictions(reference, given[0]),
        replace(with_predictions(hinted, given[1]), label=target.label),
    ]


def _refuse_respelt_truth(reference: Table, target: Table, roles: Roles, side: str) -> None:
    """The target may lack its truth, so a slip in that column's name would go unnoticed."""
    own = set(target.frame.columns) - set(reference.frame.columns)
    for role in _TRUTHS:
        if (name := getattr(roles, role)) and name not in target.frame.columns:
            if near := sorted(one for one in own if name_words(one) == name_words(name)):
                raise DataError(
                    f"The {role} column is {name!r} in the reference, but the {side} has "
                    f"{near[0]!r}. Give it the same name in both tables."
                )


def _joined(tables: list[Table], further: Table, roles: Roles) -> list[Table]:
    """`join` serves each table that lacks a role's column, or else the target."""
    lacks = [not roles.columns - {roles.id} <= set(table.frame.columns) for table in tables]
    lacks[1] |= not lacks[0]
    return [
        join_tables(table, further, roles.id) if is_lacking else table
        for table, is_lacking in zip(tables, lacks, strict=True)
    ]


def _stacked(
    reference: Dataset, target: Dataset, time: str | None, sides: tuple[str, str], notes: list[str]
) -> Dataset:
    first, second = reference.table.frame, target.table.frame
    for side, own, other in ((sides[0], reference, second), (sides[1], target, first)):
        if alone := sorted({*own.features, *own.texts} - set(other.columns)):
            notes.append(f"Left out columns that only the {side} has: {listed(alone)}.")
    if reference.label is not None and target.label is None:
        for name in sorted(set(second.columns) - set(first.columns)):
            if is_label(name, ReadOptions()):
                notes.append(
                    f"Warning: the {sides[1]} lacks {reference.label.name!r}, but has {name!r}. If "
                    "that is its label, give it the same name in both tables."
                )
    needed = {*reference.features, *reference.texts, time}
    columns, shared = [], set(second.columns)
    for name in first.columns:
        if name in shared:
            column = _stacked_column(first[name], second[name])
            if column is not None:
                columns.append(column)
            elif name in needed and kind_of(first[name].dtype) != "other":
                remedy = "or leave it out with the ignore option"
                raise _clash(first[name], second[name], sides[1], remedy)
    frame = pl.DataFrame(columns or [pl.repeat(None, first.height + second.height, eager=True)])

    def role(name: str) -> pl.Series | None:
        own, other = getattr(reference, name), getattr(target, name)
        if own is None:
            return None
        other = own.clear(second.height) if other is None else other
        return _stacked_role(
            own, other, sides[1], may_be_text=name in ("label", "prediction", "cluster")
        )

    if len(reference.scores) != len(target.scores):
        raise DataError(
            "The model did not give the same number of scores for both tables. Add the scores to "
            "each table as columns, and name them in the score option."
        )
    kept = set(frame.columns)
    scores = zip(reference.scores, target.scores, strict=True)
    return replace(
        reference,
        table=Table(frame, "the two tables", origin=reference.table.origin + target.table.origin),
        scores=tuple(
            _stacked_role(own, other, sides[1], may_be_text=False) for own, other in scores
        ),
        weight=_stacked_weight(reference, target),
        features=tuple(name for name in reference.features if name in kept),
        texts=tuple(name for name in reference.texts if name in kept),
        **{name: role(name) for name in _SINGLE_ROLES},  # type: ignore[arg-type]
    )


def _stacked_weight(*tables: Dataset) -> pl.Series | None:
    """The rows of each table weigh the same on average, so that neither's unit matters."""
    if all(one.weights_of(~one.weightless) is None for one in tables):
        return None
    parts = [
        np.ones(one.table.frame.height) if one.weight is None else one.weight.to_numpy()
        for one in tables
    ]
    weights = np.concatenate([part / np.sort(part).mean() for part in parts])
    return pl.Series("weight", weights / weights.max())


def _stacked_column(first: pl.Series, second: pl.Series) -> pl.Series | None:
    """None if the two hold different kinds of values."""
    kinds, types = {kind_of(first.dtype), kind_of(second.dtype)}, {first.dtype, second.dtype}
    common: pl.DataType
    if len(types) == 1 or not second.count():
        common = first.dtype
    elif not first.count():
        common = second.dtype
    elif kinds == {"date"}:
        common = pl.Datetime("us")
    elif kinds <= {"number", "flag"}:
        # At the coarser precision, or else rounding alone would pass for a change.
        whole = pl.Int128() if types & {pl.Int128(), pl.UInt64()} else pl.Int64()
        has_floats = any(dtype.is_float() for dtype in types)
        common = pl.Float32() if pl.Float32 in types else pl.Float64() if has_floats else whole
    else:
        return None
    parts = [
        part.cast(common, strict=False)
        if part.count()
        else pl.Series([], dtype=common).clear(len(part))
        for part in (first, second)
    ]
    return pl.concat(parts).alias(first.name)


def _stacked_role(
    first: pl.Series, second: pl.Series, side: str, *, may_be_text: bool
) -> pl.Series:
    column = _stacked_column(first, second)
    if column is not None:
        return column
    is_plain = not any(has_fractions(part) or part.dtype.is_nested() for part in (first, second))
    if may_be_text and is_plain:
        return pl.concat([first.cast(pl.String), second.cast(pl.String).alias(first.name)])
    raise _clash(first, second, side, "or correct the values")


def _clash(first: pl.Series, second: pl.Series, side: str, remedy: str) -> DataError:
    def described(column: pl.Series) -> str:
        values = column.drop_nulls()
        if values.dtype == pl.String:
            odd = values.filter(values.cast(pl.Float64, strict=False).is_null())
            values = odd if len(odd) else values
        kind = _KIND_WORDS.get(kind_of(column.dtype), str(column.dtype))
        shown = values.head(2) if values.dtype.is_nested() else values.unique().sort().head(2)
        return (
            f"{kind} such as {listed(v if isinstance(v, int | float) else str(v) for v in shown)}"
        )

    return DataError(
        f"The column {first.name!r} holds {described(first)} in the reference, but "
        f"{described(second)} in the {side}. Use the types option to give it the same type in "
        f"both tables, {remedy}."
    )


def _order(
    dataset: Dataset, heights: Sequence[int], seed: int
) -> tuple[NDArray[np.uint64], Positions]:
    """Each row's key, and a random order of each table that its own order has no bearing on.

    The truth only breaks ties, so that hiding the target's labels changes no estimate made without.
    """
    truths = {role: getattr(dataset, role) for role in _TRUTHS}
    outputs = [dataset.prediction, dataset.cluster, *dataset.scores]
    truth_names = {column.name for column in truths.values() if column is not None}
    idle = {*truth_names, *dataset.roles.reading.ignored}
    idle |= {dataset.roles.weight} if isinstance(dataset.roles.weight, str) else set()
    inputs = [name for name in dataset.table.frame.columns if name not in idle]

    def keys_of(columns: Sequence[pl.Series | None]) -> NDArray[np.uint64]:
        present = [c.alias(f"role {at}") for at, c in enumerate(columns) if c is not None]
        return (
            row_keys(Table(pl.DataFrame(present))) if present else np.zeros(sum(heights), np.uint64)
        )

    known, truth = row_keys(dataset.table, inputs) + keys_of(outputs), keys_of([*truths.values()])
    ranks = reseeded(known, seed) >> _TIE_BITS << _TIE_BITS | truth >> np.uint64(64) - _TIE_BITS
    starts = np.cumsum([0, *heights])
    spans = pairwise(starts)
    return known + truth, np.concatenate([a + np.argsort(ranks[a:b]) for a, b in spans])
