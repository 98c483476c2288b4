"""What is searched of each feature, and the census from which its axis is made."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import polars as pl

from weakspot.compiled import in_threads, thread_count
from weakspot.engines.batches import Batches
from weakspot.rules.evaluate import term_expression
from weakspot.rules.tree import Term
from weakspot.tables.census import Census, LevelCounts
from weakspot.tables.table import Levels, Table, kind_of

Censuses: TypeAlias = dict[Term, Census]


def terms_of(schema: pl.Schema, features: Sequence[str], texts: Sequence[str] = ()) -> list[Term]:
    """In order of name, so that the order of columns changes no result."""
    terms = [term for name in features for term in _terms(name, schema[name])]
    terms += [Term(n).through("length") if schema[n] == pl.String else Term(n) for n in texts]
    return sorted(terms, key=lambda term: term.column)


def _terms(name: str, dtype: pl.DataType) -> Iterator[Term]:
    yield Term(name)
    if kind_of(dtype) == "date":
        yield from (Term(name).through(function) for function in ("dayname", "hour"))


def values_of(table: Table, term: Term) -> pl.Series:
    column = table.frame[term.column]
    return column.to_frame().select(term_expression(term)).to_series() if term.calls else column


def levels_of(table: Table, term: Term) -> Levels:
    return Levels.of(values_of(table, term)) if term.calls else table.levels(term.column)


def census_of(table: Table, terms: Sequence[Term], *, by_level: bool = False) -> Censuses:
    def one(term: Term) -> Census:
        column = values_of(table, term)
        has_levels = by_level or kind_of(column.dtype) in ("category", "flag")
        return Census.of(column, levels_of(table, term) if has_levels else None)

    threads = thread_count(len(terms) * table.frame.height)
    return dict(zip(terms, in_threads(one, terms, threads), strict=True))


def settled(census: Censuses, tables: Batches[Table]) -> Censuses:
    """Huge integers, and columns of very many levels, each need one more pass."""
    if huge := [term for term, one in census.items() if one.is_huge]:
        counted = tables.total(partial(census_of, terms=huge, by_level=True), "Counting codes")
        census = census | counted
    rough = {t: c.levels for t, c in census.items() if c.levels and not c.levels.is_exact}
    if rough:
        for term, levels in tables.total(partial(_recounted, rough), "Counting levels").items():
            census = census | {term: replace(census[term], levels=levels.common())}
    return census


def _recounted(rough: Mapping[Term, LevelCounts], table: Table) -> dict[Term, LevelCounts]:
    return {term: LevelCounts.of(levels_of(table, term), one.values) for term, one in rough.items()}
