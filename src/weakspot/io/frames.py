"""Bring frames and arrays from any library to the few column types that weakspot uses."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from weakspot.errors import DataError
from weakspot.io.limits import MAX_NESTING, check_columns, check_span, refuse_nesting
from weakspot.io.numbers import number_column
from weakspot.io.remote import fetched_if_it_fits, remote_kind
from weakspot.io.vectors import as_lists, is_too_long, is_vector, vector_column
from weakspot.wording import UNNAMED_TABLE, listed

_DAYS_A_MONTH = 30


def is_pandas(data: object) -> bool:
    return any(cls.__module__.partition(".")[0] == "pandas" for cls in type(data).__mro__)


@contextmanager
def polars_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise DataError(
            f"Cannot read {name} ({reason}). Correct it, or export it again."
        ) from error


def columns_of(data: Any) -> list[pl.Series]:
    """The columns of a table in memory. Names may repeat."""
    if kind := remote_kind(data):
        data = fetched_if_it_fits(data, kind)
    if isinstance(data, pl.LazyFrame):
        check_schema(data.collect_schema(), UNNAMED_TABLE)
        with polars_errors(UNNAMED_TABLE):
            data = data.collect()
    if hasattr(data, "columns") or isinstance(data, Mapping):
        check_columns(len(getattr(data, "columns", data)), UNNAMED_TABLE)
    if isinstance(data, pl.DataFrame):
        return data.get_columns()
    if isinstance(data, Mapping) or (is_pandas(data) and hasattr(data, "columns")):
        return [_as_stored(values, str(name)) for name, values in data.items()]
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        if type(data).__module__.startswith("pyarrow") and hasattr(data, "columns"):
            return list(map(_from_arrow, data.columns, data.schema.names))
        return pl.DataFrame(data).get_columns()
    raise DataError(
        f"The data is a {type(data).__name__}, which is not a table. "
        "Pass a path, or a pandas, Polars or Arrow table."
    )


def plain_columns(
    columns: Iterable[pl.Series], name: str, notes: list[str], whole: Collection[str] = ()
) -> list[pl.Series]:
    """A struct's fields become columns such as `user.age`, unless it is to stay `whole`."""

    def fields(column: pl.Series, depth: int) -> Iterator[pl.Series]:
        if column.dtype == pl.Object:
            column = _from_objects(column.to_list(), column.name)
        if is_vector(column.dtype) and is_too_long(column):
            notes.append(
                f"The sparse vectors in {column.name!r} are too long to load, so the column was "
                "left empty."
            )
            yield pl.Series(column.name, dtype=pl.List(pl.Float64)).clear(len(column))
        elif not has_fields(column.dtype) or column.name in whole:
            yield plain(column)
        elif depth >= MAX_NESTING:
            refuse_nesting(name)
        else:
            check_names([column.name])
            for field in column.struct.unnest():
                yield from fields(field.alias(f"{column.name}.{field.name}"), depth + 1)

    flat = [field for column in columns for field in fields(column, 0)]
    check_columns(len(flat), name)
    return flat


def check_schema(schema: Mapping[str, pl.DataType], name: str, whole: Collection[str] = ()) -> None:
    """The limits on columns and nesting, for a table that has not been loaded yet."""
    level, count = [(dtype, column not in whole) for column, dtype in schema.items()], 0
    for _ in range(MAX_NESTING + 1):
        inner: list[tuple[Any, bool]] = []
        for dtype, is_split in level:
            count += is_split and not has_fields(dtype)
            if isinstance(dtype, pl.Struct):
                inner += [(one.dtype, is_split and has_fields(dtype)) for one in dtype.fields]
            elif isinstance(dtype, pl.List | pl.Array):
                inner.append((dtype.inner, False))
        check_columns(count, name)
        if not (level := inner):
            return
    refuse_nesting(name)


def has_fields(dtype: pl.DataType) -> bool:
    return dtype == pl.Struct and not is_vector(dtype)


def distinct_columns(columns: Iterable[pl.Series], name: str, notes: list[str]) -> list[pl.Series]:
    by_name: dict[str, pl.Series] = {}
    repeated = []
    for column in columns:
        first = by_name.setdefault(column.name, column)
        if first is column:
            continue
        if not first.equals(column):
            raise DataError(
                f"{name} has two different columns named {column.name!r}. Rename one of them."
            )
        repeated.append(column.name)
    if repeated:
        names = list(dict.fromkeys(repeated))
        notes.append(
            f"{listed(names)} {'each appear' if len(names) > 1 else 'appears'} more than once "
            "with the same values, so the extra copies were dropped."
        )
    return list(by_name.values())


def spelt_out(column: pl.Series) -> pl.Series:
    """As text, if it is of a type that Polars cannot write as text."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        return pl.Series(
            column.name, [None if v is None else str(v) for v in column.to_list()], pl.String
        )
    return column


def check_names(names: Iterable[str]) -> None:
    for name in names:
        if name.startswith("^") and name.endswith("$"):
            raise DataError(
                f"The column name {name!r} starts with ^ and ends in $, so Polars would treat it "
                "as a pattern. Rename that column."
            )


def is_index_name(name: str) -> bool:
    """What pandas and R call an index that was saved without a name."""
    return bool(re.fullmatch(r"Unnamed: 0(\.\d+)*|__index_level_\d+__|\.\.\.1", name))


def to_series(values: Any, name: str) -> pl.Series:
    """For one role's values. Durations are in seconds, as a table's are once it is read."""
    column = _as_stored(values, name)
    return in_seconds(column) if column.dtype == pl.Duration else column


def in_seconds(column: pl.Series) -> pl.Series:
    """Of durations, or of times since midnight."""
    unit = column.dtype.time_unit if isinstance(column.dtype, pl.Duration) else "ns"
    ticks = column.to_physical().cast(pl.Float64).to_numpy()
    seconds = ticks / {"ms": 1e3, "us": 1e6, "ns": 1e9}[unit]
    return pl.Series(column.name, seconds, nan_to_null=True)


def _as_stored(values: Any, name: str) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.alias(name)
    if is_pandas(values):
        return _from_pandas(values, name)
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        return _from_arrow(values, name)
    if isinstance(values, list | tuple):
        return _from_objects(values, name)
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise DataError(
            f"{name!r} has the shape {array.shape}. Pass a column name, or one value for each row."
        )
    if array.dtype.kind == "m":
        array = array.astype("m8[us]")
    return _from_objects(array, name) if array.dtype == object else pl.Series(name, array)


def plain(column: pl.Series) -> pl.Series:
    """Categories become text, decimals numbers, vectors lists, and NaN becomes missing."""
    dtype = column.dtype
    if dtype in (pl.Categorical, pl.Enum, pl.Null):
        return column.cast(pl.String)
    if dtype == pl.Object:
        return plain(_from_objects(column.to_list(), column.name))
    if is_vector(dtype):
        return as_lists(column)
    if isinstance(dtype, pl.Decimal) and not dtype.scale:  # Databases keep ids so.
        narrow = column.cast(pl.Int64, strict=False)
        return narrow if narrow.count() == column.count() else column.cast(pl.Int128)
    if dtype.is_decimal() or dtype == pl.Float16:
        return plain(column.cast(pl.Float64))
    if dtype.is_float():
        nameless = column.alias("")  # See check_names.
        return nameless.fill_nan(None).alias(column.name) if nameless.is_nan().any() else column
    if isinstance(dtype, pl.Datetime):
        return column.dt.replace_time_zone(None).dt.cast_time_unit("us")
    return column


def _from_arrow(values: Any, name: str) -> pl.Series:
    """Polars has neither decimals of over 38 digits nor the intervals that databases give."""
    kind = str(getattr(values, "type", ""))
    if "decimal256" in kind:
        return _from_objects(values.to_pylist(), name)
    if kind == "month_day_nano_interval":
        spans = (
            one and timedelta(_DAYS_A_MONTH * one[0] + one[1], microseconds=one[2] / 1000)
            for one in values.to_pylist()
        )
        return pl.Series(name, list(spans), pl.Duration("us"))
    if hasattr(values, "num_chunks"):  # `pl.Series` would copy them into one.
        values = pl.from_arrow(values, rechunk=False)
    return pl.Series(values).alias(name)


def _from_pandas(values: Any, name: str) -> pl.Series:
    # Polars' own conversion needs pyarrow, which pandas does not bring along.
    if getattr(values.dtype, "tz", None) is not None:
        values = values.dt.tz_localize(None)
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "mM":
        return pl.Series(name, values.to_numpy().astype(f"{values.dtype.kind}8[us]"))
    if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
        return pl.Series(name, values.to_numpy())
    objects = values.astype(object).to_numpy(copy=True)
    objects[np.asarray(values.isna())] = None
    return _from_objects(objects, name)


def _from_objects(values: Iterable[Any], name: str, depth: int = 0) -> pl.Series:
    items = [value.item() if isinstance(value, np.generic) else value for value in values]
    items = [None if isinstance(item, float | Decimal) and item != item else item for item in items]
    if (vectors := vector_column(name, items)) is not None:
        return vectors
    types = {type(item) for item in items} - {type(None)}
    if types == {dict} and any(items):
        return _from_dicts(items, name, depth)
    if types and all(issubclass(kind, timedelta) for kind in types):
        return pl.Series(name, items, pl.Duration("us"))
    try:
        if types <= {int, float, Decimal} and (len(types) > 1 or Decimal in types):
            return number_column(name, items)
        if len(types) == 1 and (column := pl.Series(name, items)).dtype != pl.Object:
            return column
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        pass
    return pl.Series(name, [None if item is None else str(item) for item in items], pl.String)


def _from_dicts(items: list[Any], name: str, depth: int) -> pl.Series:
    """Polars would keep only the keys of the first."""
    if depth >= MAX_NESTING:
        refuse_nesting(UNNAMED_TABLE)
    records = [{str(key): value for key, value in (item or {}).items()} for item in items]
    keys = dict.fromkeys(key for record in records for key in record)
    check_span(len(records), len(keys), UNNAMED_TABLE)
    fields = {key: _from_objects((r.get(key) for r in records), key, depth + 1) for key in keys}
    return pl.DataFrame(fields).to_struct(name)
