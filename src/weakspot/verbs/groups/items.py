"""Warn where the groups are models that were not measured on the same items."""

from collections.abc import Iterator

import polars as pl

from weakspot.io.table import kind_of
from weakspot.options.values import names
from weakspot.outcomes.dependence.names import says_id, says_numbering
from weakspot.verbs.groups.loading import Loaded
from weakspot.verbs.groups.options import GroupsOptions
from weakspot.wording import WARNING, counted, joined, name_words, shortened

_MODEL_WORDS = {"model", "models", "llm", "system", "checkpoint", "run", "file", "log"}
_ITEM_WORDS = {"sample", "item", "question", "prompt", "problem", "example"}
_MOST_NAMED = 4


def unequal_items(loaded: Loaded, options: GroupsOptions) -> Iterator[str]:
    """An item counts for a model that has it and answered it."""
    frame, answered = loaded.table.frame, loaded.evaluator.answered
    columns = (*names(options.by, "by"), *names(options.each, "each"))
    for model in (name for name in columns if _MODEL_WORDS & set(name_words(name))):
        for item in _item_columns(loaded, model):
            pairs = pl.DataFrame({"model": frame[model], "item": frame[item]})
            pairs = pairs.filter(answered).drop_nulls().unique()
            models_of_item = pairs["item"].value_counts()["count"]
            if not len(pairs) or (models_of_item > 1).mean() < 0.1:  # type: ignore[operator]
                continue
            sizes = pairs["model"].value_counts().sort("count", "model")
            if (shared := int((models_of_item == len(sizes)).sum())) < len(models_of_item):
                yield _warning(model, item, sizes, len(models_of_item), shared)
            break


def _item_columns(loaded: Loaded, model: str) -> list[str]:
    """Those that may identify an item, the finest first."""
    frame, roles = loaded.table.frame, loaded.dependence.dataset.roles
    if roles.id in frame.columns:
        return [str(roles.id)]
    found = [
        name
        for name, dtype in frame.schema.items()
        if name != model
        and kind_of(dtype) != "other"
        and (says_id(name) or says_numbering(name) or _ITEM_WORDS & set(name_words(name)[-1:]))
    ]
    return sorted(found, key=lambda name: -frame[name].n_unique())


def _warning(model: str, item: str, sizes: pl.DataFrame, items: int, shared: int) -> str:
    lacking = [
        f"{shortened(str(name))!r} lacks {items - count:,}"
        for name, count in sizes.iter_rows()
        if count < items
    ]
    if len(lacking) > _MOST_NAMED:
        lacking[_MOST_NAMED:] = [f"{counted(len(lacking) - _MOST_NAMED, 'other')} lack some"]
    return (
        f"{WARNING}the models in {model!r} were tested on unequal sets of items, so a model may "
        f"look better only because its items were easier. Of the {counted(items, 'item')} in "
        f"{item!r}, only {shared:,} have a result from every model: {joined(lacking)}. Run "
        '"weakspot rank", which compares models on the items that they share.'
    )
