"""Group embeddings by k-means, and name the groups of texts by their words."""

import math
import warnings
from dataclasses import replace

import numpy as np
import polars as pl

from weakspot.arrays import Floats
from weakspot.errors import DataError
from weakspot.models.centres import Centres
from weakspot.models.embeddings import Vectors, products, whole
from weakspot.models.vocabulary import Vocabulary

_MOST_BROAD = 8
_MOST_NARROW = 32
_ROWS_A_CLUSTER = 60
_MOST_FITTED = 10_000
_COMPONENTS = 32
_STARTS = 4
_WORDS_A_NAME = 3
_FILLERS = (
    "aren couldn didn doesn don hadn hasn haven isn shouldn wasn weren won wouldn just really"
)


def learn_clusters(vectors: Vectors, seed: int) -> list[Centres]:
    """A few broad clusters and, with rows enough, many narrow ones. The largest is named "1"."""
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA
    from threadpoolctl import threadpool_limits

    points = _distinct_sample(vectors, seed)
    affordable = max(int((~np.isnan(vectors[:, 0])).sum()) // _ROWS_A_CLUSTER, 2)
    most = min(affordable, len(points))
    if most < 2:
        return []
    counts = [min(most, _MOST_BROAD), *[min(most, _MOST_NARROW)] * (most >= 2 * _MOST_BROAD)]
    state, found = seed % 2**32, []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        components = PCA(min(_COMPONENTS, *points.shape), random_state=state)
        reduced = components.fit_transform(points.astype(np.float32))
        for count in counts:
            labels = KMeans(count, n_init=_STARTS, random_state=state).fit_predict(reduced)
            used, sizes = np.unique(labels, return_counts=True)
            largest_first = used[np.argsort(-sizes, kind="stable")]
            means = np.array([points[labels == label].mean(axis=0) for label in largest_first])
            step = max(math.ceil(np.abs(means).max() / 127), 1)
            names = tuple(str(number + 1) for number in range(len(means)))
            found.append(Centres(names, step, np.rint(means / step).astype(np.int8).tobytes()))
    return found


def _distinct_sample(vectors: Vectors, seed: int) -> Floats:
    """In an order that comes from the vectors themselves."""
    salt = np.random.default_rng(seed).integers(-(2**30), 2**30, (1, vectors.shape[1]))
    sums = products(vectors, salt.astype(np.float64))[:, 0]
    known = np.flatnonzero(~np.isnan(sums))
    keys = sums[known].astype(np.int64).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return whole(vectors[known[np.unique(keys, return_index=True)[1][:_MOST_FITTED]]])


def nearest(vectors: Vectors, centres: Centres, column: str) -> pl.Series:
    """The name of each row's cluster."""
    points = np.frombuffer(centres.points, np.int8).reshape(len(centres.names), -1)
    if points.shape[1] != vectors.shape[1]:
        raise DataError(
            f"The embeddings in {column!r} have {vectors.shape[1]} dimensions, but the rule was "
            f"learned on embeddings with {points.shape[1]}. Embed these rows with the same model."
        )
    scaled = points.astype(np.float64) * centres.step
    distances = np.square(scaled).sum(axis=1) - 2 * products(vectors, scaled)
    chosen = np.where(np.isnan(vectors[:, 0]), len(points), distances.argmin(axis=1))
    return pl.Series(column, [*centres.names, None]).gather(chosen)


def named_by_words(centres: Centres, members: pl.Series, texts: pl.Series) -> Centres:
    """Each cluster takes the words that most set its texts apart from the others."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    vocabulary = Vocabulary.of(texts, 2)
    words, rows = vocabulary.entries[: vocabulary.words], vocabulary.rows[: vocabulary.words]
    dull = {*ENGLISH_STOP_WORDS, *_FILLERS.split()}
    is_dull = [word in dull or (len(word) < 3 and word.isascii()) for word in words]
    overall, names = np.diff(rows.indptr) / len(texts), list[str]()
    for number in centres.names:
        inside = (members == number).fill_null(False).to_numpy().astype(np.float64)
        share = (rows @ inside) / max(inside.sum(), 1)
        score = np.where(is_dull, 0, share * np.log(np.maximum(share / overall, 1)))
        best = np.argsort(-score, kind="stable")[:_WORDS_A_NAME]
        name = "/".join(words[at] for at in best if score[at] > 0)
        names.append(name if name and name not in names else f"{name} #{number}".strip())
    return replace(centres, names=tuple(names))
