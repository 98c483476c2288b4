"""The one loader: from the user's data and roles to a data set in its engine."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Protocol

import numpy as np

from weakspot.engines.choice import Opened, chosen_engine, dialect_of, in_memory, opened
from weakspot.engines.joining import joined_in_engine
from weakspot.engines.table import Engine
from weakspot.errors import OptionError
from weakspot.io.literal_text import is_label
from weakspot.io.quantities import with_quantities
from weakspot.io.reader import read_table
from weakspot.io.remote import fetched_if_it_fits, remote_kind, table_name
from weakspot.io.table import Table
from weakspot.options.roles import Roles
from weakspot.options.values import Column, Data, are_names
from weakspot.outcomes.dataset import Dataset, load_dataset, taken
from weakspot.outcomes.definition import Side
from weakspot.outcomes.large.loading import load_large
from weakspot.outcomes.large.scores import LargeScores, Sampled
from weakspot.outcomes.large.table import LargeTable
from weakspot.outcomes.log_roles import with_log_roles
from weakspot.outcomes.losses import Losses, Scored
from weakspot.outcomes.metrics import known_metric
from weakspot.outcomes.predictions import with_predictions
from weakspot.progress import stage
from weakspot.rules.rule import rows_of
from weakspot.rules.tree import Node
from weakspot.wording import joined


class Scoring(Protocol):
    """A fitted definition, of the model's losses and perhaps a baseline's on the same rows."""

    def __call__(self, dataset: Dataset) -> Sequence[Losses]: ...

    def sides(self, dataset: Dataset) -> Sequence[Side]: ...


@dataclass(frozen=True)
class Source:
    dataset: Dataset
    """Of a large table only the sample, and some rows that show all of its outcomes."""
    engine: Engine = "memory"
    large: LargeTable | None = None
    original: Data = None
    """If all rows are in memory, the caller's own table, which is what a model is called with."""
    search_rows: int | None = None
    """Where the table has more."""
    kept: Table | None = None
    """The part of the sample that `about` has kept."""

    @property
    def recorded(self) -> dict[str, object]:
        return self.dataset.roles.recorded | {
            "engine": None if self.engine == "memory" else self.engine,
            "search_rows": self.search_rows,
        }

    @property
    def rows(self) -> int:
        return self.large.rows if self.large else self.dataset.table.frame.height

    def scored(self, scoring: Scoring) -> tuple[Scored, Sequence[Losses]]:
        """All rows, or the `Sampled` ones of a large table; and their losses."""
        if self.large is None:
            return (rows := Scored(self.dataset, scoring(self.dataset))), rows.all_losses
        scored = partial(_scored_part, self.dataset, scoring)
        sample = scored(self.kept or self.large.sample)
        scores = LargeScores(self.large, scoring.sides(self.dataset), sample.all_losses)
        return Sampled(sample.dataset, sample.all_losses, scores, scored), sample.all_losses

    @property
    def if_wrong(self) -> "Source":
        """As if the user had chosen to count unanswered rows as wrong."""
        return replace(self, dataset=self.dataset.with_roles(unanswered="wrong"))

    def in_clusters(self, cluster: str) -> "Source":
        """As if the user had named that `cluster`."""
        own = self.dataset.with_roles(cluster=cluster)
        named = load_dataset(own.table, own.roles, recognise_roles=False)
        return replace(self, dataset=replace(own, cluster=named.cluster))

    def about(self, where: Node) -> "Source":
        """For a large table: so that the outcome is fitted on the rows that a rule selects."""
        assert self.large is not None
        rows = np.flatnonzero(rows_of(where, self.large.sample.frame))
        dataset = taken(self.dataset, rows)
        return replace(self, dataset=dataset, kept=dataset.table) if len(rows) else self


@contextmanager
def load_source(
    data: Data,
    roles: Roles,
    metric: object,
    engine: str | None,
    needs_memory: Mapping[str, object],
    *,
    search_rows: int | None = None,
    seed: int = 0,
    samples_memory: bool = True,
    also: Sequence[str] = (),
    recognise_roles: bool = True,
    reads_text: bool = True,
    by: Sequence[str] = (),
) -> Iterator[Source]:
    """A table of over `search_rows` rows stays in its engine, and only a sample is fetched.

    `needs_memory` describes the verb's options that need all rows; unset ones are falsy. Unless
    it `samples_memory`, a table that is in memory anyway is used whole.
    """
    if recognise_roles:
        reads_text &= engine in (None, "memory")
        data, roles = with_log_roles(data, roles, metric, reads_text, by)
    options = _needs_of(roles) | needs_of_metric(metric) | dict(needs_memory)
    needs = [name for name, is_set in options.items() if is_set]
    chosen, given = chosen_engine(data, engine, bool(needs)), data
    unjoined, large = replace(roles, join=None), None
    with ExitStack() as stack:
        if chosen != "memory" and search_rows is not None:
            large, data, roles = _placed(data, roles, search_rows, needs, stack)
        if large is None:
            with stage("Reading the data"):
                data = in_memory(data, roles.reading)
                dataset = _loaded(data, roles, recognise_roles)
            if samples_memory and not needs and dataset.table.frame.height > (search_rows or inf):
                large = Opened.in_memory(dataset.table)
        if large is None or search_rows is None:
            yield Source(_as_from(given, dataset), chosen, original=data)
        else:
            dataset, table = load_large(large, unjoined, search_rows, seed, also)
            yield Source(_as_from(given, dataset), chosen, table, search_rows=search_rows)


def load_in_memory(data: Data, roles: Roles, metric: object = None) -> Dataset:
    """For a verb that needs every row. Another engine's table is fetched only if it fits."""
    kind, given = remote_kind(data), data
    data = fetched_if_it_fits(data, kind) if kind else data
    with load_source(data, roles, metric, "memory", {}) as source:
        return _as_from(given, source.dataset)


def is_by_name(given: Column) -> bool:
    return given is None or are_names(given)


def _scored_part(whole: Dataset, scoring: Scoring, table: Table) -> Scored:
    """Some rows of a large table, with the roles and the outcome that were fitted on `whole`."""
    dataset = replace(load_dataset(table, whole.roles, recognise_roles=False), is_part=True)
    dataset = replace(dataset, table=table, features=whole.features, texts=whole.texts)
    return Scored(dataset, scoring(dataset))


def needs_of_metric(metric: object) -> dict[str, object]:
    known, name = known_metric(metric), getattr(metric, "__name__", metric)
    is_local = known is not None and (known.task == "answers" or known.form == "pass")
    return {f"the metric {name}": callable(metric) or is_local}


def _needs_of(roles: Roles) -> dict[str, object]:
    named = (roles.label, roles.prediction, roles.score, roles.loss, roles.quality)
    are_named = all(map(is_by_name, (*named, roles.cluster, roles.weight)))
    return {
        "the model option": roles.model is not None,
        "the join option without the id option": roles.join is not None and roles.id is None,
        "the text option": roles.text,
        "arrays in place of column names": not are_named,
    }


def _placed(
    data: Data, roles: Roles, most: int, needs: Sequence[str], stack: ExitStack
) -> tuple[Opened | None, Data, Roles]:
    """The table in its engine, if it has over `most` rows. Otherwise what to read into memory."""
    first, kind = stack.enter_context(opened(data, roles.reading)), remote_kind(data)
    is_large = first.table.count(most + 1) > most
    if is_large and needs:
        raise OptionError(
            f"The table has over {most:,} rows, so it is not loaded into memory. Such tables do "
            f"not support {joined(needs, 'or')}. Leave that out, or set the engine option to "
            "memory and pass a table that fits there, such as a random sample of this one."
        )
    if roles.join is None or not (is_large or (kind and remote_kind(roles.join) == kind)):
        return first if is_large else None, data, roles
    if kind and remote_kind(roles.join) != kind:
        raise OptionError(
            f"The table has over {most:,} rows, so the join has to run in the database or engine "
            "that holds it, but the table in the join option is somewhere else. Load that table "
            "there too, and pass it in the same form as the data."
        )
    other = roles.join if kind else in_memory(roles.join, roles.reading)
    second = stack.enter_context(opened(other, roles.reading))
    if not is_large and second.table.count(most + 1) <= most:
        return None, data, roles
    table, matches = joined_in_engine(first.table, second.table, roles.id)
    labels = {name for name in second.table.names if is_label(name, roles.reading)}
    brings_labels = roles.unanswered != "skip" and bool(labels - set(first.table.names))
    notes = (*first.notes, *second.notes, *matches.notes(second.table.name, brings_labels))
    if is_large:
        return Opened(table, notes, first.origin + second.origin), data, roles
    read = read_table(table.named(table.fetch(table.frame)), roles.reading)
    return None, replace(read, notes=(*read.notes, *notes)), replace(roles, join=None)


def _loaded(data: Data, roles: Roles, recognise_roles: bool) -> Dataset:
    dataset = with_predictions(load_dataset(data, roles, recognise_roles=recognise_roles), data)
    if roles.model is None:
        return dataset
    # The model had to be given its inputs as they are stored.
    [table] = with_quantities([dataset.table], roles.reading, dataset.features)
    return replace(dataset, table=table)


def _as_from(given: Data, dataset: Dataset) -> Dataset:
    """Fetched rows keep the name of their table, and the SQL of its engine."""
    if remote_kind(given) is None:
        return dataset
    origin = replace(dataset.table.origin, dialect=dialect_of(given))
    name = table_name(given) or dataset.table.name
    return replace(dataset, table=replace(dataset.table, origin=origin, name=name))
