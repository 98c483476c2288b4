"""DuckDB relations, Ibis tables and Spark DataFrames. Each adds the little that Narwhals lacks."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from importlib import import_module
from typing import Any, ClassVar

import narwhals as nw
import polars as pl

from weakspot.engines.table import HASHES, MOST_GROUPS, ROWS, EngineTable, Grouping, Hash
from weakspot.errors import DataError
from weakspot.io.frames import columns_of
from weakspot.io.origin import Dialect
from weakspot.io.remote import TITLES, Remote, engine_errors, fetched

_PART = "part"
_METHOD_LIMIT = "spark.sql.codegen.hugeMethodLimit"
_LONGEST_COMPILED = 8000
_IBIS_DIALECTS: dict[str, Dialect] = {
    "postgres": "postgres",
    "pyspark": "spark",
    "databricks": "spark",
    "bigquery": "bigquery",
    "snowflake": "snowflake",
    "sqlite": "sqlite",
}


class SqlTable(EngineTable):
    engine: ClassVar[Remote]

    def fetch(self, frame: "nw.LazyFrame[Any]") -> pl.DataFrame:
        return pl.DataFrame(columns_of(fetched(frame.to_native(), self.engine)))

    def aggregate(
        self, frame: "nw.LazyFrame[Any]", groupings: Sequence[Grouping]
    ) -> list[pl.DataFrame]:
        """Each row is repeated for each grouping, which then picks its own keys and values."""
        if len(groupings) > 1:
            frame = nw.from_native(self._repeated(frame.to_native(), len(groupings)))
        else:
            frame = frame.with_columns(**{_PART: nw.lit(0, nw.Int32)})
        is_own = [nw.col(_PART) == at for at in range(len(groupings))]
        for own, one in zip(is_own, groupings, strict=True):
            frame = frame if one.where is None else frame.filter(~own | one.where)
        cases: dict[str, list[nw.Expr]] = {}
        for own, one in zip(is_own, groupings, strict=True):
            for name, value in one.columns.items():
                cases.setdefault(name, []).append(nw.when(own).then(value))
        names = {name: f"e{at}" for at, name in enumerate(cases)}
        frame = frame.select(_PART, **{names[n]: nw.coalesce(each) for n, each in cases.items()})

        def used(kind: str) -> list[str]:
            return list(dict.fromkeys(names[n] for one in groupings for n in getattr(one, kind)))

        totals = [
            *(nw.col(name).sum() for name in used("sums")),
            *(nw.col(name).min() for name in used("least")),
            *(nw.col(name).max() for name in used("most")),
        ]
        grouped = frame.group_by(_PART, *used("keys")).agg(nw.len().alias(ROWS), *totals)
        if (found := self.fetch(grouped.head(MOST_GROUPS + 1))).height > MOST_GROUPS:
            return [found] * len(groupings)
        return [
            found.filter(pl.col(_PART) == at).select(ROWS, **{n: names[n] for n in one.columns})
            for at, one in enumerate(groupings)
        ]

    def with_hashes(
        self, frame: "nw.LazyFrame[Any]", hashes: Mapping[str, Hash]
    ) -> "nw.LazyFrame[Any]":
        native = frame.to_native()
        for name, one in hashes.items():
            native = self._with_hash(native, name, one)
        hashed: nw.LazyFrame[Any] = nw.from_native(native)
        return hashed

    def _streamed(self, reader: Any) -> Iterator[pl.DataFrame]:
        import pyarrow as pa

        with engine_errors(self.name):
            for batch in reader():
                yield pl.DataFrame(columns_of(pa.Table.from_batches([batch])))

    @abstractmethod
    def _repeated(self, native: Any, times: int) -> Any:
        """Each row so many times, numbered in a further column."""

    @abstractmethod
    def _with_hash(self, native: Any, name: str, of: Hash) -> Any: ...


class DuckDbTable(SqlTable):
    engine = "duckdb"
    dialect = "duckdb"

    def _renamed(self, aliases: list[str]) -> Any:
        import duckdb

        places = (duckdb.SQLExpression(f"#{at}") for at in range(1, len(aliases) + 1))
        return self.native.select(*(one.alias(a) for one, a in zip(places, aliases, strict=True)))

    def _repeated(self, native: Any, times: int) -> Any:
        from duckdb import ConstantExpression, FunctionExpression, StarExpression

        numbers = FunctionExpression("unnest", ConstantExpression(list(range(times))))
        return native.select(StarExpression(), numbers.alias(_PART))

    def _with_hash(self, native: Any, name: str, of: Hash) -> Any:
        from duckdb import ColumnExpression, ConstantExpression, FunctionExpression, StarExpression

        key = FunctionExpression(
            "hash", *map(ColumnExpression, of.columns), ConstantExpression(of.seed)
        )
        key = (FunctionExpression("hash", key) % ConstantExpression(HASHES)).cast("BIGINT")
        return native.select(StarExpression(), key.alias(name))

    def _batches(self, frame: "nw.LazyFrame[Any]", rows: int) -> Iterator[pl.DataFrame]:
        return self._streamed(lambda: frame.to_native().to_arrow_reader(rows))


class IbisTable(SqlTable):
    engine = "ibis"

    def __init__(self, native: Any, name: str) -> None:
        self._backend, self.dialect = native.get_backend(), ibis_dialect(native)
        super().__init__(native, name)

    def fetch(self, frame: "nw.LazyFrame[Any]") -> pl.DataFrame:
        return super().fetch(nw.from_native(_in_doubles(frame.to_native())))

    def _renamed(self, aliases: list[str]) -> Any:
        pairs = zip(aliases, self.names, strict=True)
        return self.native.select(**{alias: self.native[name] for alias, name in pairs})

    def _repeated(self, native: Any, times: int) -> Any:
        import ibis

        self._check_hashes()
        return native.mutate(**{_PART: ibis.literal(list(range(times)), "array<int32>").unnest()})

    def _with_hash(self, native: Any, name: str, of: Hash) -> Any:
        import ibis

        self._check_hashes()
        texts = (native[column].cast("string").fill_null("") for column in of.columns)
        key = ibis.literal(str(of.seed)).concat(*(part for one in texts for part in ("|", one)))
        return native.mutate(**{name: (key.hash() % HASHES).abs()})

    def _check_hashes(self) -> None:
        from ibis.expr import operations

        if not self._backend.has_operation(operations.Hash):
            raise DataError(
                f"Ibis cannot hash rows in {self._backend.name}, so {self.name} cannot be sampled "
                "there. If it fits in memory, set the search_rows option to its number of rows."
            )

    def _batches(self, frame: "nw.LazyFrame[Any]", rows: int) -> Iterator[pl.DataFrame]:
        return self._streamed(lambda: frame.to_native().to_pyarrow_batches(chunk_size=rows))


class SparkTable(SqlTable):
    engine = "spark"
    dialect = "spark"

    @property
    def _functions(self) -> Any:
        """The usual module follows the default session, which may be of the other kind."""
        is_connect = ".connect." in type(self.native).__module__
        return import_module(f"pyspark.sql{'.connect' * is_connect}.functions")

    def aggregate(
        self, frame: "nw.LazyFrame[Any]", groupings: Sequence[Grouping]
    ) -> list[pl.DataFrame]:
        """Spark makes one method of a query, and Java runs a long one many times as slowly."""
        settings = self.native.sparkSession.conf
        with ExitStack() as stack:
            with suppress(Exception):  # A serverless platform refuses most settings.
                if settings.get(_METHOD_LIMIT, None) is None:
                    settings.set(_METHOD_LIMIT, _LONGEST_COMPILED)
                    stack.callback(self._unset_limit)
            return super().aggregate(frame, groupings)

    def _unset_limit(self) -> None:
        with engine_errors(self.name):
            self.native.sparkSession.conf.unset(_METHOD_LIMIT)

    def _renamed(self, aliases: list[str]) -> Any:
        return self.native.toDF(*aliases)

    def _repeated(self, native: Any, times: int) -> Any:
        f = self._functions
        return native.withColumn(_PART, f.explode(f.lit(list(range(times)))))

    def _with_hash(self, native: Any, name: str, of: Hash) -> Any:
        f = self._functions
        return native.withColumn(name, f.pmod(f.xxhash64(f.lit(of.seed), *of.columns), HASHES))

    def _batches(self, frame: "nw.LazyFrame[Any]", rows: int) -> Iterator[pl.DataFrame]:
        """Spark gives Arrow only for a whole result, so each batch is a query."""
        count = -(-self.count() // rows)
        plain = [name for name, kind in frame.to_native().dtypes if "map<" not in kind]
        hashed = self.with_hashes(frame, {"key": Hash(plain)})
        for at in range(count):
            batch = self.fetch(hashed.filter(nw.col("key") % count == at).drop("key"))
            if batch.height:
                yield batch


def _in_doubles(table: Any) -> Any:
    """PostgreSQL takes 1.0 for a decimal, which Ibis cannot read, and has a slow `log` of them."""
    from ibis.expr import operations

    def with_ln(node: Any, arguments: dict[str, Any] | None) -> Any:
        node = node.copy(**arguments) if arguments else node
        if not isinstance(node, operations.Log) or node.base is None:
            return node
        value, base = (operations.Cast(one, "float64").to_expr() for one in node.args)
        return (value.ln() / base.ln()).op()

    table = table.op().replace(with_ln).to_expr()
    doubles = [name for name, kind in table.schema().items() if kind.is_float64()]
    casts = {name: operations.Cast(table[name], "float64").to_expr() for name in doubles}
    return table.mutate(**casts) if casts else table


def ibis_dialect(table: Any) -> Dialect:
    """DuckDB's, which is the nearest to standard SQL, stands in for one that weakspot lacks."""
    with engine_errors(TITLES["ibis"]):
        return _IBIS_DIALECTS.get(table.get_backend().name, "duckdb")


TABLES: dict[Remote, type[SqlTable]] = {
    "duckdb": DuckDbTable,
    "ibis": IbisTable,
    "spark": SparkTable,
}
