"""Unit vectors for texts, and for a column of the user's own embeddings. NaN marks a lack."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.arrays import Floats
from weakspot.errors import DataError
from weakspot.models import text_encoder as encoder
from weakspot.models.vector_cache import cached_vectors

Vectors = NDArray[np.float32]

UNIT = 1 << 14


def text_vectors(texts: pl.Series) -> Vectors:
    embed = encoder.load_encoder().embed
    texts = texts.fill_null("").str.strip_chars()
    distinct = texts.unique().sort()
    vectors = cached_vectors(
        encoder.ENCODER,
        distinct.to_list(),
        encoder.DIMENSIONS,
        lambda batch: embed(distinct.gather(batch).to_list()),
        "Embedding texts (--no-embed skips this)",
    )
    vectors[(distinct == "").to_numpy()] = np.nan
    return vectors.take(distinct.search_sorted(texts).to_numpy(), axis=0)


def own_vectors(column: pl.Series) -> Vectors:
    """From lists of numbers, or text such as "[0.1, 0.2]"."""
    remedy = "Give each row a list of numbers, all of the same length, such as [0.12, -0.4, 0.07]."
    try:
        if column.dtype == pl.String:
            column = column.str.extract_all(r"[^\s,;\[\]()]+")
        if not isinstance(column.dtype, pl.List | pl.Array):
            raise DataError(f"The embeddings in {column.name!r} are not lists. {remedy}")
        lists = column.cast(pl.List(pl.Float64))
    except pl.exceptions.PolarsError as error:
        raise DataError(
            f"{column.name!r} holds values that are not lists of numbers. {remedy}"
        ) from error
    present = lists.list.len().fill_null(0) > 0
    widths = lists.filter(present).list.len().unique().sort().to_list()
    if len(widths) != 1 or widths[0] < 2:
        found = f"from {widths[0]} to {widths[-1]}" if len(widths) > 1 else "fewer than 2"
        raise DataError(f"The embeddings in {column.name!r} have {found} numbers. {remedy}")
    given = lists.filter(present).explode().to_numpy().reshape(-1, widths[0])
    vectors = np.full((len(column), widths[0]), np.nan, np.float32)
    with np.errstate(all="ignore"):
        vectors[present.to_numpy()] = given / np.linalg.norm(given, axis=1, keepdims=True)
    vectors[~np.isfinite(vectors).all(axis=1)] = np.nan
    return vectors


def whole(vectors: Vectors) -> Floats:
    """In steps of 1 / `UNIT`. Products are then exact, whatever the order of rows and threads."""
    return np.rint(vectors.astype(np.float64) * UNIT)


def products(vectors: Vectors, others: Floats) -> Floats:
    """Of each vector with each of `others`, which are in whole steps."""
    parts = np.array_split(vectors, len(vectors) // 8192 + 1)
    return np.concatenate([whole(part) @ others.T for part in parts])


def similarity(texts: pl.Series, phrase: str) -> pl.Series:
    """The cosine between each text's embedding and that of the phrase."""
    wanted = whole(text_vectors(pl.Series([phrase])))
    cosines = products(text_vectors(texts), wanted)[:, 0] / UNIT**2
    return pl.Series(texts.name, cosines.round(4)).fill_nan(None)
