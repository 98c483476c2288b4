"""Ask the engine about a large table, in the names and types that the reader gave its sample."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from threading import RLock
from typing import Any, TypeAlias
from weakref import WeakMethod

import narwhals as nw
import numpy as np
import polars as pl

from weakspot.engines.polars_table import PolarsTable, merged
from weakspot.engines.sampling import DRAW, Sampler
from weakspot.engines.table import HASHES, MOST_GROUPS, EngineTable, Grouping, Hash, Step
from weakspot.errors import DataError
from weakspot.io.table import Table
from weakspot.outcomes.large.columns import SampleReader, engine_column
from weakspot.progress import stage
from weakspot.rules.evaluate import to_expression
from weakspot.rules.tree import And, Between, Compare, In, Node, Not, Or, Term

Answer: TypeAlias = Callable[[], pl.DataFrame]
"""Calling it runs, in one pass, all that has been asked for so far."""
LocalColumn: TypeAlias = tuple[Sequence[str], Callable[[Table], pl.Series]]
"""The columns that it needs, and how it follows from them."""


class LargeTable:
    def __init__(
        self,
        table: EngineTable,
        rows: int,
        sampler: Sampler,
        reader: SampleReader,
        sample: Table,
        by_id: Mapping[str, tuple[Table, float]],
    ) -> None:
        self.engine, self.rows, self.sample = table.engine, rows, sample
        self.by_id = by_id
        """For each column that may be an id: all rows of some values, and their share of all."""
        self._table, self._sampler, self._reader = table, sampler, reader
        self._aliases: dict[str, str] = {}
        self._in_engine: dict[str, nw.Expr] = {}
        self._local: dict[str, LocalColumn] = {}
        self._hashes: dict[str, Hash] = {}
        self._steps: list[Step] = []
        self._numbers, self._lock = count(), RLock()
        self._waiting: list[Grouping] = []
        self._last_calls: list[WeakMethod[Callable[[], None]]] = []
        self._answers: dict[Grouping, pl.DataFrame] = {}

    @property
    def share(self) -> float:
        return self.sample.frame.height / self.rows

    @property
    def notes(self) -> list[str]:
        if not self._local or self.engine == "stream":
            return []
        return [
            "weakspot had to convert some columns itself, so it fetched all their rows in "
            "batches. It is faster to convert text, times and scores to numbers in your query."
        ]

    def column(self, name: str, local: LocalColumn | None = None) -> nw.Expr:
        """`local` is for a column that is not in the table, but follows from some that are."""
        if name not in self._aliases:
            alias = self._aliases[name] = self._new_name()
            own = None if local else engine_column(self._table, self._reader, name)
            if own is None:
                self._local[alias] = local or ([name], lambda batch: batch.frame[name])
            else:
                self._in_engine[alias] = own
        return nw.col(self._aliases[name])

    def stored(self, name: str) -> nw.Expr | None:
        """The column, if the engine needs no help with it."""
        column = self.column(name)
        return None if self._aliases[name] in self._local else column

    def hashed(self, name: str) -> nw.Expr:
        self.column(name)
        alias = self._aliases[name]
        self._hashes[f"{alias}_hash"] = Hash([alias])
        return nw.col(f"{alias}_hash")

    def condition(self, rule: Node | Term) -> nw.Expr:
        """True, false or null; or a term's values. It must have been fitted to the sample."""
        rounded = rule if isinstance(rule, Term) else self._rounded(rule)
        return to_expression(rounded, self.column, self._dialect)

    def computed(self, steps: Sequence[Step], *values: nw.Expr) -> list[nw.Expr]:
        """The values after those steps, as columns that later steps leave alone."""
        last = {self._new_name(): one for one in values}
        self._steps += [*steps, last]
        return [nw.col(name) for name in last]

    def before_each_pass(self, ask: Callable[[], None]) -> None:
        """For one who gathers questions, and asks them at the last moment."""
        self._last_calls.append(WeakMethod(ask))  # A cycle would keep the sample in memory.

    def ask(self, grouping: Grouping) -> Answer:
        with self._lock:
            self._waiting.append(grouping)

        def answer() -> pl.DataFrame:
            with self._lock:
                if grouping not in self._answers:
                    for ask in filter(None, (one() for one in self._last_calls)):
                        ask()
                    asked, self._waiting = self._waiting, []
                    self._answers |= zip(asked, self._aggregated(asked), strict=True)
                return self._answers[grouping]

        return answer

    def drawn(self, chance: nw.Expr) -> Table | None:
        """Another sample, in which each row has that chance. None if the engine cannot draw it."""
        if self._local:
            return None
        frame = self._sampler.with_draw(self._prepared(self._table, self._in_engine), seed=1)
        frame = frame.filter(nw.col(DRAW) < chance * float(HASHES))
        frame = frame.select(self._table.frame.columns).head(2 * self.sample.frame.height)
        with stage("Sampling more errors"):
            rows = self._table.named(self._table.fetch(frame))
        return self._reader.read(rows) if 0 < rows.height < 2 * self.sample.frame.height else None

    def batches(self, columns: Sequence[str]) -> Iterator[Table]:
        """All rows of those columns, fetched and read in turn."""
        stored = (self._reader.path_of(name)[0] for name in columns)
        return map(self._reader.read, self._table.batches(list(dict.fromkeys(stored))))

    def _aggregated(self, groupings: Sequence[Grouping]) -> list[pl.DataFrame]:
        with stage("Counting all rows"):
            if self._local:
                results = self._aggregated_locally(groupings)
            else:
                frame = self._prepared(self._table, self._in_engine)
                results = self._table.aggregate(frame, groupings)
        for one in results:
            _check_size(one)
        return results

    def _aggregated_locally(self, groupings: Sequence[Grouping]) -> list[pl.DataFrame]:
        makers = {alias: self._local.get(alias) for alias in self._aliases.values()}
        needed = [n for name, a in self._aliases.items() for n in (makers[a] or [[name]])[0]]

        def aggregated(batch: Table) -> list[pl.DataFrame]:
            columns = {
                alias: _widened(maker[1](batch) if (maker := makers[alias]) else batch.frame[name])
                for name, alias in self._aliases.items()
            }
            table = PolarsTable(pl.LazyFrame(columns), batch.name)
            frame = self._prepared(table, {a: nw.col(c) for a, c in table.aliases.items()})
            return table.aggregate(frame, groupings)

        return merged(map(aggregated, self.batches(needed)), groupings)

    def _prepared(self, table: EngineTable, columns: Step) -> "nw.LazyFrame[Any]":
        frame = table.with_hashes(table.frame.with_columns(**columns), self._hashes)
        for step in self._steps:
            frame = frame.with_columns(**step)
        return frame

    @property
    def _dialect(self) -> Any:
        return None if self._local else self._table.dialect

    def _new_name(self) -> str:
        return f"v{next(self._numbers)}"

    def _rounded(self, rule: Node) -> Node:
        """A rule rounds its numbers to the precision of the column, which is widened here."""
        if isinstance(rule, And | Or):
            return type(rule)(tuple(map(self._rounded, rule.parts)))
        if isinstance(rule, Not):
            return Not(self._rounded(rule.part))
        if self.sample.frame.schema[rule.term.column] != pl.Float32:
            return rule

        def narrow(value: Any) -> float:
            with np.errstate(over="ignore"):
                return float(np.float32(value))

        match rule:
            case Compare():
                return replace(rule, value=narrow(rule.value))
            case Between():
                return replace(rule, low=narrow(rule.low), high=narrow(rule.high))
            case In():
                return replace(rule, values=tuple(map(narrow, rule.values)))
        return rule


def _widened(column: pl.Series) -> pl.Series:
    return column.cast(pl.Float64) if column.dtype.is_float() else column


def _check_size(result: pl.DataFrame) -> None:
    if result.height > MOST_GROUPS:
        raise DataError(
            f"The groups, rules, clusters and losses form more than {MOST_GROUPS:,} distinct "
            "combinations, which is the limit for a table that is not in memory. Use fewer or "
            "broader ones. If the table fits in memory, set the search_rows option to its number "
            "of rows instead."
        )
