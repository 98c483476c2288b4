"""Notice a table that holds the same items once for each file, model or metric."""

import polars as pl

from weakspot.io.literal_text import is_label
from weakspot.io.table import is_text
from weakspot.options.reading import ReadOptions
from weakspot.wording import WARNING, counted, name_words

_ID_WORDS = ("id", "uid", "uuid", "qid", "idx", "item")
_MODEL_NAMES = ("model", "modelname", "modelid", "llm", "system")
_METRIC_NAMES = ("metric", "metricname", "scorer")
_REMEDIES = {
    "model": 'To compare the models, use "weakspot rank" with the model_column option.',
    "metric": "Keep only the rows of one metric.",
    "file": (
        'If each file is from a different model, use "weakspot rank" or "weakspot compare". If '
        "they are repeated runs of one model, set the cluster option to the column that "
        "identifies the items."
    ),
}
_FEWEST_ROWS = 20
_MOST_ROWS = 20_000
_BARE_COLUMNS = 4
"""A table of no more may hold only the model, the id and what it scored."""


def is_named_as_id(name: str) -> bool:
    return any(word in _ID_WORDS for word in name_words(name)[-1:])


def _named(frame: pl.DataFrame, usual: tuple[str, ...]) -> list[str]:
    texts = (name for name, dtype in frame.schema.items() if dtype == pl.String)
    return [name for name in texts if "".join(name_words(name)) in usual]


def metric_columns(frame: pl.DataFrame) -> list[str]:
    """Those that say which metric a row's number is."""
    return _named(frame, _METRIC_NAMES)


def pooling_warnings(
    frame: pl.DataFrame, file_column: str | None, reading: ReadOptions
) -> list[str]:
    """`file_column` names each row's file, if there were several."""
    kinds = dict.fromkeys(_named(frame, _MODEL_NAMES), "model")
    kinds |= dict.fromkeys(metric_columns(frame), "metric")
    kinds |= dict.fromkeys(filter(None, [file_column]), "file")
    for name, kind in kinds.items():
        sources = frame[name].drop_nulls().unique(maintain_order=True)
        if len(sources) < 2 or name in reading.named:
            continue
        first, second = (frame.filter(frame[name] == one).drop(name) for one in sources.head(2))
        if _are_same_items(first, second, reading):
            return [
                f"{WARNING}the table holds the same items for {counted(len(sources), kind)} (see "
                f"the column {name!r}), and every overall figure mixes them together. "
                f"{_REMEDIES[kind]}"
            ]
    return []


def _are_same_items(first: pl.DataFrame, second: pl.DataFrame, reading: ReadOptions) -> bool:
    """Ids alone do not show it, as each file may number its own rows."""
    plain = [one.name for one in first if not one.dtype.is_nested()]
    ids = [name for name in plain if name == reading.id or is_named_as_id(name)]
    key = next((name for name in ids if first[name].is_unique().all()), None)
    if key is None:
        plain = [name for name in plain if is_label(name, reading) or is_text(first[name])]
        if first.height != second.height:
            return False
    fewer, first = min(first.height, second.height), first.head(_MOST_ROWS)
    if key is not None:
        first = first.filter(first[key].is_in(second[key].implode()))
        places = pl.int_range(second.height, eager=True).filter(second[key].is_first_distinct())
        second = second[first[key].replace_strict(second[key].gather(places), places, default=0)]
    if first.height < max(_FEWEST_ROWS, min(fewer, _MOST_ROWS) / 2):
        return False
    if key is not None and (first.width < _BARE_COLUMNS or not first[key].dtype.is_numeric()):
        return True
    return any(
        _are_same(first[name], second[name].head(first.height)) for name in plain if name != key
    )


def _are_same(first: pl.Series, second: pl.Series) -> bool:
    """Neither a row number nor a column that is nearly constant counts."""
    is_varied = (first.unique_counts() < 0.9 * len(first)).all()
    is_counter = first.dtype.is_numeric() and first.is_sorted() and first.is_unique().all()
    return is_varied and not is_counter and first.eq_missing(second).sum() >= 0.98 * len(first)
