"""Which columns are the truth, the model's output, the clusters and the features."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from weakspot.errors import DataError, OptionError
from weakspot.tables.frames import check_names, columns_of, plain, to_series
from weakspot.tables.join import join_tables
from weakspot.tables.reader import Data, read_table
from weakspot.tables.reading import Reading
from weakspot.tables.recognition import Recognised, recognise
from weakspot.tables.table import Table
from weakspot.wording import counted

Column: TypeAlias = Any
"""A column's name, or an array with one value for each row."""

Names: TypeAlias = str | Sequence[str] | None

_SINGLE_ROLES = ("label", "prediction", "loss", "quality", "cluster", "id")
_COLUMN_OPTIONS = ("features", "ignore", "text")
OUTPUT_ROLES = ("prediction", "score", "model", "loss", "quality")
_OUTCOME_OPTIONS = ("label", "threshold", *OUTPUT_ROLES)


@dataclass(frozen=True, kw_only=True)
class Roles:
    """The options that every verb shares, as the user gave them."""

    label: Column = None
    prediction: Column = None
    score: Column = None
    threshold: float | None = None
    positive: object = None
    model: object = None
    loss: Column = None
    quality: Column = None
    cluster: Column = None
    join: Data = None
    id: str | None = None
    features: Names = None
    ignore: Names = None
    text: Names = None
    header: Names = None
    types: Mapping[str, str] | None = None
    decimal: str | None = None
    day_first: bool | None = None
    sheet: str | None = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "Roles":
        """The roles among a verb's arguments."""
        return cls(**{f.name: arguments[f.name] for f in fields(cls) if f.name in arguments})

    @property
    def columns(self) -> frozenset[str]:
        """The columns that have a role by name."""
        named = {given for role in _SINGLE_ROLES if isinstance(given := getattr(self, role), str)}
        return frozenset({*named, *(names(self.score, "score") if are_names(self.score) else ())})

    @property
    def reading(self) -> Reading:
        reading = Reading.checked(
            header=self.header,
            types=self.types,
            decimal=self.decimal,
            day_first=self.day_first,
            sheet=self.sheet,
        )
        return replace(
            reading,
            exact=self.columns,
            ignored=frozenset(names(self.ignore, "ignore")),
            is_shared=self.join is not None,
        )


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """A table whose roles have been looked up."""

    table: Table
    label: pl.Series | None
    prediction: pl.Series | None
    scores: tuple[pl.Series, ...]
    loss: pl.Series | None
    quality: pl.Series | None
    cluster: pl.Series | None
    features: tuple[str, ...]
    texts: tuple[str, ...]
    role_columns: frozenset[str]
    features_were_named: bool
    roles: Roles = Roles()
    """As given, together with those that were recognised by their names."""
    recognised: Recognised = field(default_factory=Recognised)
    """Its notes belong in the result of a verb that uses those roles."""
    label_totals: Callable[[], pl.DataFrame] | None = None
    """For part of a table: counts the labels of the whole."""

    @property
    def free_texts(self) -> list[str]:
        """Those of `texts` that do hold text."""
        return [name for name in self.texts if self.table.frame.schema[name] == pl.String]


def names(given: Names, option: str) -> tuple[str, ...]:
    if given is None:
        return ()
    if isinstance(given, str):
        return (given,)
    if not isinstance(given, Iterable):
        raise OptionError(f"`{option}` is {given!r}. Pass a list of column names.")
    return tuple(dict.fromkeys(map(str, given)))


def load_dataset(data: Data, roles: Roles, *, recognise_roles: bool = True) -> Dataset:
    """Outcomes that are not named are looked for under their usual names; none is required."""
    table, recognised = _joined_table(data, roles), Recognised()
    if recognise_roles:
        others = (names(getattr(roles, option), option) for option in _COLUMN_OPTIONS)
        recognised = recognise(
            table.frame,
            roles.columns.union(*others),
            {option for option in _OUTCOME_OPTIONS if getattr(roles, option) is not None},
            look_up(table, roles.label, "label"),
        )
        chosen: dict[str, Any] = recognised.columns
        roles = replace(roles, **chosen)
    found = {role: look_up(table, getattr(roles, role), role) for role in _SINGLE_ROLES}
    scores = _scores(table, roles.score)
    role_columns = set(roles.columns)
    # An array taken from the table itself must not come back as a feature.
    for column in (*found.values(), *scores):
        if column is not None and column.name in table.frame.columns:
            if column.equals(table.frame[column.name]):
                role_columns.add(column.name)

    features, ignored, texts = (
        [table.column(name, option).name for name in names(getattr(roles, option), option)]
        for option in _COLUMN_OPTIONS
    )
    if roles.features is None:
        features = [name for name in table.frame.columns if name not in role_columns]
    return Dataset(
        table=table,
        label=found["label"],
        prediction=found["prediction"],
        scores=scores,
        loss=found["loss"],
        quality=found["quality"],
        cluster=found["cluster"],
        features=tuple(name for name in features if name not in ignored and name not in texts),
        texts=tuple(name for name in texts if name not in ignored),
        role_columns=frozenset(role_columns),
        features_were_named=roles.features is not None,
        roles=roles,
        recognised=recognised,
    )


def _joined_table(data: Data, roles: Roles) -> Table:
    reading = roles.reading
    table = read_table(data, reading)
    if roles.join is not None:
        table = join_tables(table, read_table(roles.join, reading), roles.id)
    check_names(table.frame.columns)
    for name in reading.types:
        if name not in reading.exact:  # A role may be absent, as a label is from new data.
            table.column(name, "types")
    return table


def look_up(table: Table, given: Column, role: str) -> pl.Series | None:
    if given is None:
        return None
    if isinstance(given, str):
        return table.column(given, role)
    own_name = getattr(given, "name", None)
    column = plain(to_series(given, own_name if own_name and isinstance(own_name, str) else role))
    if len(column) != table.frame.height:
        raise DataError(
            f"`{role}` has {counted(len(column), 'value')}, but {table.name} has "
            f"{counted(table.frame.height, 'row')}. Pass one value for each row, or a column name."
        )
    return column


def are_names(given: Column) -> bool:
    return isinstance(given, str) or (
        isinstance(given, list | tuple) and all(isinstance(item, str) for item in given)
    )


def _scores(table: Table, given: Column) -> tuple[pl.Series, ...]:
    parts: Sequence[Column]
    if given is None:
        parts = ()
    elif are_names(given):
        parts = names(given, "score")
    elif hasattr(given, "columns"):
        parts = columns_of(given)
    elif np.ndim(given) == 2:
        parts = [to_series(part, f"score #{i + 1}") for i, part in enumerate(np.asarray(given).T)]
    else:
        parts = [given]
    return tuple(found for part in parts if (found := look_up(table, part, "score")) is not None)
