"""The demo's model: logistic regression on MiniLM's vectors, or else on character n-grams."""

from collections.abc import Callable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression

from weakspot.models.hub import UnavailableError
from weakspot.models.text_encoder import load_encoder
from weakspot.progress import notice

_NEW_EXAMPLE_WEIGHT = 3.0


def sentences(name: str) -> pl.DataFrame:
    """A language model wrote and labelled these."""
    content = files("weakspot.bench.demo").joinpath(name).read_bytes()
    return pl.read_csv(content, separator="\t", quote_char=None)


def retrain(train: pl.DataFrame, folder: Path) -> str:
    """The hook: fit on the starting sentences and on all that the rounds have added."""
    start = sentences("start.tsv")
    table = pl.concat([start, train.select(start.columns)])
    weights = np.where(np.arange(table.height) < start.height, 1.0, _NEW_EXAMPLE_WEIGHT)
    try:
        load_encoder()
        kind = "minilm"
    except UnavailableError as error:
        notice(f"{error} For now, the demo uses a simpler model, based on character n-grams.")
        kind = "ngrams"
    head = LogisticRegression(C=30, max_iter=1000)
    head.fit(_vectors(kind, table["text"].to_list()), table["label"].to_list(), weights)
    path, classes = folder / "head.npz", head.classes_.astype(str)
    np.savez(path, kind=kind, slopes=head.coef_, offsets=head.intercept_, classes=classes)
    return f"{__name__}:load#{path}"


def load(path: str) -> Callable[[pl.DataFrame], list[str]]:
    with np.load(path, allow_pickle=False) as stored:
        head = dict(stored)

    def predict(table: pl.DataFrame) -> list[str]:
        scores = _vectors(str(head["kind"]), table["text"].to_list()) @ head["slopes"].T
        return list(head["classes"][(scores + head["offsets"]).argmax(axis=1)].tolist())

    return predict


def _vectors(kind: str, texts: Sequence[str]) -> Any:
    if kind == "minilm":
        return load_encoder().embed(texts)
    return HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), n_features=2**14).transform(
        texts
    )
