"""Read a table, and look up the columns that have a role."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from weakspot.arrays import Floats, Mask, Positions
from weakspot.errors import DataError
from weakspot.io.frames import check_names, columns_of, plain, to_series
from weakspot.io.join import join_tables
from weakspot.io.literal_text import is_label
from weakspot.io.reader import read_tables
from weakspot.io.table import Table
from weakspot.options.roles import OUTPUT_ROLES, SINGLE_ROLES, Roles
from weakspot.options.values import Column, Data, are_names, names
from weakspot.outcomes.index_order import index_warnings
from weakspot.outcomes.periods import periods_of
from weakspot.outcomes.role_names import Recognised, recognise
from weakspot.outcomes.score_columns import fit_score_reader
from weakspot.outcomes.weights import checked_weights, unequal, weight_notes
from weakspot.wording import counted

_COLUMN_OPTIONS = ("features", "ignore", "text")
_OUTCOME_OPTIONS = ("label", "threshold", *OUTPUT_ROLES)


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
    weight: pl.Series | None = None
    """From 0 to 1, and None if all are equal. A row of weight 0 has no label, loss or quality."""
    roles: Roles = field(default_factory=Roles)
    """As given, together with those that were recognised by their names."""
    recognised: Recognised = field(default_factory=Recognised)
    """Its notes belong in the result of a verb that uses those roles."""
    is_part: bool = False
    """Whether these are only some rows of a large table."""
    may_lack_labels: bool = False
    """If so, a row without a given loss is one without a label, and not an unanswered one."""

    @property
    def free_texts(self) -> list[str]:
        """Those of `texts` that do hold text."""
        return [name for name in self.texts if self.table.frame.schema[name] == pl.String]

    @property
    def weightless(self) -> Mask:
        """The rows that a weight of 0 leaves out."""
        if self.weight is None:
            return np.zeros(self.table.frame.height, np.bool_)
        return (self.weight == 0).to_numpy()

    def weights_of(self, rows: Mask | Positions) -> Floats | None:
        """None if those rows all weigh the same."""
        return None if self.weight is None else unequal(self.weight.to_numpy()[rows])

    def with_roles(self, **changes: Any) -> "Dataset":
        """For options that name no column, such as `threshold`."""
        return replace(self, roles=replace(self.roles, **changes))


def load_dataset(data: Data, roles: Roles, *, recognise_roles: bool = True) -> Dataset:
    """Outcomes that are not named are looked for under their usual names; none is required."""
    table, recognised = _joined_table(data, roles), Recognised()
    by_position = (*SINGLE_ROLES, "score", *(["join"] if roles.id is None else []))
    if warnings := index_warnings(data, {role: getattr(roles, role) for role in by_position}):
        table = replace(table, notes=(*warnings, *table.notes))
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
    periods = periods_of(table, roles.cluster)
    given = {role: getattr(roles, role) for role in SINGLE_ROLES}
    given |= {} if periods is None else {"cluster": periods}
    found = {role: look_up(table, column, role) for role, column in given.items()}
    scores = _scores(table, roles.score)
    role_columns = set(roles.columns) | table.added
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
    dataset = Dataset(
        table=table,
        label=found["label"],
        prediction=found["prediction"],
        scores=(),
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
    return with_scores(with_weight(dataset, found["weight"]), scores)


def with_weight(dataset: Dataset, column: pl.Series | None) -> Dataset:
    """Rows of weight 0 stay in the table, so that arrays and row numbers still line up."""
    if column is None:
        return dataset
    table = dataset.table
    weight = checked_weights(column, table.name)
    notes = tuple(dict.fromkeys([*table.notes, *weight_notes(weight, table.name)]))
    weightless = pl.Series(weight == 0)
    outcomes: dict[str, Any] = {
        role: pl.select(pl.when(~weightless).then(own).alias(own.name)).to_series()
        for role in ("label", "loss", "quality")
        if (own := getattr(dataset, role)) is not None and weightless.any()
    }
    kept = None if unequal(weight.to_numpy()) is None else weight
    return replace(dataset, table=replace(table, notes=notes), weight=kept, **outcomes)


def with_scores(dataset: Dataset, columns: tuple[pl.Series, ...]) -> Dataset:
    """A single column may hold every class's score, or the confidence in the predicted class."""
    if len(columns) != 1:
        return replace(dataset, scores=columns)
    reader, notes = dataset.roles.score_reader, list(dataset.recognised.remarks)
    reader = reader or fit_score_reader(columns[0], dataset.prediction, dataset.label, notes)
    return replace(
        dataset.with_roles(score_reader=reader),
        scores=reader(columns[0], dataset.prediction),
        recognised=replace(dataset.recognised, remarks=tuple(notes)),
    )


def _joined_table(data: Data, roles: Roles) -> Table:
    reading = roles.reading
    table, *joined = read_tables([data] if roles.join is None else [data, roles.join], reading)
    if joined:
        labels = [name for name in joined[0].frame.columns if is_label(name, reading)]
        table = join_tables(
            table, joined[0], roles.id, () if roles.unanswered == "skip" else labels
        )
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
            f"The {role} option has {counted(len(column), 'value')}, but {table.name} has "
            f"{counted(table.frame.height, 'row')}. Pass one value for each row, or a column name."
        )
    return column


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


def taken(dataset: Dataset, rows: Positions) -> Dataset:
    """The data set with just these rows, which may repeat."""
    table = dataset.table
    columns: dict[str, Any] = {
        role: column.gather(rows)
        for role in ("label", "prediction", "loss", "quality", "cluster", "weight")
        if (column := getattr(dataset, role)) is not None
    }
    return replace(
        dataset,
        table=replace(table, frame=table.frame.rechunk()[rows]),
        scores=tuple(score.gather(rows) for score in dataset.scores),
        **columns,
    )
