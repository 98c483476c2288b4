"""Read the vectors of Spark ML, dense or sparse, as lists of floats."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from weakspot.errors import DataError
from weakspot.io.limits import MAX_VECTOR_CELLS

_FLOATS = pl.List(pl.Float64)
_FIELDS = {"type": pl.Int8(), "size": pl.Int64(), "indices": pl.List(pl.Int64), "values": _FLOATS}
_SPARSE, _DENSE = 0, 1


def is_vector(dtype: pl.DataType) -> bool:
    if not isinstance(dtype, pl.Struct):
        return False
    fields = dtype.to_schema()
    return (
        fields.keys() == _FIELDS.keys()
        and fields["type"].is_integer()
        and isinstance(values := fields["values"], pl.List)
        and values.inner.is_numeric()
    )


def as_vector_record(value: Any) -> dict[str, Any] | None:
    """From an object of PySpark, or from what Spark writes as JSON. None for anything else."""
    if type(value).__module__.startswith("pyspark.") and hasattr(value, "values"):
        if hasattr(value, "numRows"):  # A matrix.
            return None
        record = {"type": _DENSE, "values": value.values.tolist()}
        if hasattr(value, "indices"):
            record |= {"type": _SPARSE, "size": value.size, "indices": value.indices.tolist()}
        return record
    if not isinstance(value, dict) or "values" not in value or value.keys() - _FIELDS.keys():
        return None
    kind, size = value.get("type"), value.get("size")
    if not isinstance(kind, int | float) or not _are_numbers(value["values"]):
        return None
    is_sparse = isinstance(size, int | float) and _are_numbers(value.get("indices"))
    return value if kind == _DENSE or (kind == _SPARSE and is_sparse) else None


def _are_numbers(values: Any) -> bool:
    is_list = isinstance(values, list | np.ndarray)
    return is_list and all(isinstance(one, int | float | np.number) for one in values)


def vector_column(name: str, values: Iterable[Any]) -> pl.Series | None:
    """As Spark stores them. None unless all values are vectors or missing."""
    records: list[dict[str, Any]] = []
    for value in values:
        if (record := {} if value is None else as_vector_record(value)) is None:
            return None
        records.append(record)
    if not any(records):
        return None
    fields = (
        pl.Series(
            field, [np.asarray(one.get(field)).tolist() for one in records], dtype, strict=False
        )
        for field, dtype in _FIELDS.items()
    )
    return pl.DataFrame(fields).to_struct(name)


def is_too_long(vectors: pl.Series) -> bool:
    """Whether the sparse ones, such as hashed words, would fill the memory with their zeros."""
    sizes = vectors.struct["size"].cast(pl.Float64).filter(vectors.struct["type"] == _SPARSE)
    return sizes.abs().sum() > MAX_VECTOR_CELLS


def as_lists(vectors: pl.Series) -> pl.Series:
    if is_too_long(vectors):
        raise DataError(
            f"The sparse vectors in {vectors.name!r} hold more than {MAX_VECTOR_CELLS:,} numbers, "
            "counting their zeros, which is the limit. Pass shorter vectors."
        )
    lists = vectors.struct["values"].cast(_FLOATS).alias(vectors.name)
    rows = (vectors.struct["type"] == _SPARSE).arg_true()
    if rows.is_empty():
        return lists
    places = pl.int_range(len(lists), eager=True)
    places = places.scatter(rows, pl.int_range(len(lists), len(lists) + len(rows), eager=True))
    return pl.concat([lists, _with_zeros(vectors.gather(rows))]).gather(places)


def _with_zeros(sparse: pl.Series) -> pl.Series:
    sizes, indices, values = (
        sparse.struct[field].cast(_FIELDS[field]) for field in ("size", "indices", "values")
    )
    counts = indices.list.len()
    is_inside = ((indices.list.min() >= 0) & (indices.list.max() < sizes)) | (counts == 0)
    is_whole = (counts == values.list.len()) & (counts == indices.list.drop_nulls().list.len())
    if not (is_inside & is_whole & (sizes >= 0)).fill_null(False).all():
        raise DataError(
            f"{sparse.name!r} has a sparse vector whose size, indices and values are "
            "inconsistent. Export it again."
        )
    starts = (sizes.cum_sum() - sizes).to_numpy()
    cells = np.zeros(int(sizes.sum()))
    positions, given = (one.filter(counts > 0).explode().to_numpy() for one in (indices, values))
    cells[np.repeat(starts, counts.to_numpy()) + positions] = given
    if sizes.n_unique() == 1 and sizes[0]:
        return pl.Series(sparse.name, cells.reshape(len(sizes), -1)).cast(_FLOATS)
    return pl.Series(sparse.name, [one.tolist() for one in np.split(cells, starts[1:])], _FLOATS)
