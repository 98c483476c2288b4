"""Match several models' results by the id of each item, and say where they do not fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from weakspot.arrays import Floats, Mask, Positions
from weakspot.errors import DataError, OptionError
from weakspot.io.eval_logs import EvalLog
from weakspot.io.join import as_key
from weakspot.io.table import Table, kind_of
from weakspot.options.roles import Roles
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.item_columns import comparable, key_columns, question_columns, task_columns
from weakspot.outcomes.model_columns import check_outcomes, id_of, notes_of
from weakspot.outcomes.model_results import ModelResults
from weakspot.wording import WARNING, counted, joined, listed, shortened

_MOST_NAMED = 5


@dataclass(frozen=True)
class Matched:
    models: tuple[ModelResults, ...]
    id: str | None
    """None where the rows of one table are the items."""
    ids: pl.Series
    """Every item that any model has."""
    items: tuple[Positions, ...]
    """For each model, each row's position in `ids`; -1 for a row without an id."""
    has: Mask
    """A row for each model, and a column for each item."""
    shared: Mask
    """The items that all models have, with the same label."""
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [one.name for one in self.models]

    @property
    def has_repeats(self) -> bool:
        return bool(sum(np.count_nonzero(own >= 0) for own in self.items) > self.has.sum())

    def item_means(self, model: int, values: Floats) -> Floats:
        """From a number for each of that model's rows. NaN for an item without any."""
        known = (self.items[model] >= 0) & ~np.isnan(values)
        items, size = self.items[model][known], len(self.ids)
        with np.errstate(invalid="ignore"):
            return np.bincount(items, values[known], size) / np.bincount(items, minlength=size)

    def by_item(self, model: int, column: pl.Series) -> pl.Series:
        """The value in that model's first row of each item; missing where it lacks the item."""
        firsts = np.full(len(self.ids) + 1, -1)
        firsts[self.items[model][::-1]] = np.arange(len(column))[::-1]
        rows = pl.Series(firsts[:-1])
        return column.gather(rows.set(rows < 0, None))

    def item_table(self) -> Table:
        """A row for each item, from the first model that has it."""
        first, owners = self.models[0].dataset.table, self.has.argmax(axis=0)
        parts = []
        for model in np.unique(owners).tolist():
            frame = self.models[model].dataset.table.frame
            rows = self.by_item(model, pl.int_range(frame.height, eager=True))
            own = frame[rows.filter(owners == model)]
            parts.append(own.select(c for c in own if c.name in first.frame.columns))
        try:
            stacked = pl.concat(parts, how="diagonal_relaxed")
        except pl.exceptions.PolarsError:  # The first model has all items that are shared.
            stacked = pl.concat([parts[0], parts[0].clear(len(self.ids) - parts[0].height)])
        frame = stacked if self.id is None else stacked.with_columns(self.ids)
        return Table(frame, first.name, origin=first.origin, added=first.added)


def by_model(names: Sequence[str], counts: Sequence[int]) -> str:
    """Such as "12 for 'a' and 3 for 'b'", the most first."""
    some = sorted((one for one in zip(counts, names, strict=True) if one[0]), key=lambda c: -c[0])
    shown = [f"{count:,} for {shortened(repr(name))}" for count, name in some[:_MOST_NAMED]]
    if rest := some[_MOST_NAMED:]:
        shown.append(f"up to {rest[0][0]:,} for {counted(len(rest), 'other model')}")
    return joined(shown)


def match_models(models: Sequence[ModelResults], *, leaves_out: bool = True) -> Matched:
    """`leaves_out` says whether the caller uses only the items that all models share."""
    check_outcomes(models)
    name, notes = id_of(models), notes_of(models)
    keys = _alike([_ids_of(one, name) for one in models])
    ids = pl.concat(keys).drop_nulls().unique(maintain_order=True)
    places = pl.int_range(len(ids), eager=True)
    items = tuple(
        places.to_numpy()
        if own.equals(ids)
        else own.replace_strict(ids, places, default=-1, return_dtype=pl.Int64).to_numpy()
        for own in keys
    )
    has = np.zeros((len(models), len(ids)), np.bool_)
    for row, own in zip(has, items, strict=True):
        row[own[own >= 0]] = True
    matched = Matched(tuple(models), name, ids, items, has, np.asarray(has.all(axis=0)))
    _check_overlap(matched, keys, leaves_out)
    shared = counted(int(matched.shared.sum()), "item")
    notes.append(f"Matched the models' results by {name!r}: all of them have {shared}.")
    if any(lacking := [own.null_count() for own in keys]):
        notes.append(
            f"{WARNING}rows without a value in {name!r} cannot be matched: "
            f"{by_model(matched.names, lacking)}."
        )
    if matched.has_repeats:
        notes.append(
            "Some items appear more than once. The repeats of an item count as one cluster, not "
            "as independent rows."
        )
        notes += _unlike_repeats(matched)
    notes += _unequal_sets(matched, leaves_out)
    other_label = _other_labels(matched, leaves_out, notes)
    notes += _other_contents(matched)
    return replace(matched, shared=matched.shared & ~other_label, notes=tuple(notes))


def side_by_side(matched: Matched) -> tuple[Table, Roles, str | list[str]]:
    """Two models' shared items as one table, the first one's roles, and the second's columns."""
    new, old = (one.dataset for one in matched.models)
    ours, theirs = _paired_rows(matched)
    frame, added = new.table.frame[ours], list[pl.Series]()
    for column in _outputs_like(new, old):
        name = f"{column.name} of the baseline"
        while name in frame.columns:
            name += "'"
        added.append(column.gather(theirs).alias(name))
    names = [column.name for column in added]
    cluster = matched.id if matched.has_repeats and new.cluster is None else new.roles.cluster
    for role in ("label", "prediction", "score", "loss", "quality", "cluster"):
        if not isinstance(getattr(new.roles, role), str | list | tuple | None):
            raise OptionError(
                f"The {role} option is an array, but each file needs its own values. Name a "
                "column instead."
            )
    roles = replace(new.roles, id=matched.id, cluster=cluster, join=None, reserved=frozenset(names))
    title = " and ".join(dict.fromkeys(one.table.name for one in (new, old)))
    table = Table(
        frame.with_columns(added),
        title,
        matched.notes,
        origin=new.table.origin,
        added=new.table.added,
    )
    return table, roles, names[0] if len(names) == 1 else names


def _outputs_like(new: Dataset, old: Dataset) -> list[pl.Series]:
    if new.scores and old.scores and (len(old.scores) > 1 or new.prediction is None):
        return list(old.scores)
    singles = (old.loss, old.quality, old.prediction, *old.scores)
    return [next(column for column in singles if column is not None)]


def _paired_rows(matched: Matched) -> list[Positions]:
    """An item gets so many rows that each of either model's repeats counts equally."""
    shared = np.flatnonzero(matched.shared)
    counts = [np.bincount(own[own >= 0], minlength=len(matched.ids)) for own in matched.items]
    sizes = np.lcm(counts[0][shared], counts[1][shared])
    items = np.repeat(shared, sizes)
    turns = np.arange(len(items)) - np.repeat(sizes.cumsum() - sizes, sizes)
    rows = []
    for own, count in zip(matched.items, counts, strict=True):
        in_order = np.argsort(own, kind="stable")[np.count_nonzero(own < 0) :]
        rows.append(in_order[(count.cumsum() - count)[items] + turns % count[items]])
    return rows


def _ids_of(model: ModelResults, name: str) -> pl.Series:
    column = model.dataset.table.column(name, "id")
    if column.dtype.is_nested():
        raise DataError(
            f"The id option names {name!r}, which holds lists. Name a column with one value in "
            "each row."
        )
    return column


def _alike(columns: list[pl.Series]) -> list[pl.Series]:
    if len({one.dtype for one in columns}) == 1:
        return columns
    if all(kind_of(one.dtype) == "date" for one in columns):
        return [one.cast(pl.Datetime("us")) for one in columns]
    return list(map(as_key, columns))


def _check_overlap(matched: Matched, keys: Sequence[pl.Series], leaves_out: bool) -> None:
    names = matched.names
    for model in range(1, len(names)):
        if not (matched.has[0] & matched.has[model]).any():
            raise DataError(
                f"{names[0]!r} and {names[model]!r} share no value of {matched.id!r}: one has "
                f"{listed(keys[0].head(3))}, the other {listed(keys[model].head(3))}. Pass "
                "results on the same items, and name the column that identifies the items with "
                "the id option."
            )
    if leaves_out and not matched.shared.any():
        raise DataError(
            f"No item is in every model's results. Out of {counted(len(matched.ids), 'item')}, "
            f"the number missing is {by_model(names, (~matched.has).sum(axis=1).tolist())}. Leave "
            "out the models that were run on other items."
        )


def _unequal_sets(matched: Matched, leaves_out: bool) -> Iterator[str]:
    if matched.shared.all():
        return
    lacking = by_model(matched.names, (~matched.has).sum(axis=1).tolist())
    used = (
        f" The comparison uses only the {matched.shared.sum():,} that every model has." * leaves_out
    )
    yield (
        f"{WARNING}the models were not run on the same items. Out of "
        f"{counted(len(matched.ids), 'item')}, the number missing is {lacking}.{used} If a "
        "model's missing items are ones that it failed on, it looks better than it is."
    )


def _differing(matched: Matched, columns: Sequence[pl.Series | None]) -> tuple[Mask, str]:
    """The items on which a model differs from the first to have them, and an example."""
    differs, example = np.zeros(len(matched.ids), np.bool_), ""
    present = [(at, one) for at, one in enumerate(columns) if one is not None]
    raw = {at: matched.by_item(at, column) for at, column in present}
    if all(one.equals(raw[present[0][0]], check_dtypes=True) for one in raw.values()):
        return differs, example
    texts = {at: comparable(one) for at, one in raw.items()}
    usual = texts[present[0][0]]
    for model, own in texts.items():
        is_other = (own != usual).fill_null(False).to_numpy()
        if is_other.any() and not example:
            item = int(is_other.argmax())
            first = next(at for at in texts if texts[at][item] is not None)
            sides = (
                f"{listed([raw[at][item]])} for {matched.names[at]!r}" for at in (first, model)
            )
            example = f"item {listed([matched.ids[item]])} has {joined(sides, 'but')}"
        differs, usual = differs | is_other, usual.fill_null(own)
    return differs, example


def _unlike_repeats(matched: Matched) -> list[str]:
    """Each task may number its own items."""
    first = matched.models[0].dataset
    frame, items = first.table.frame, matched.items[0]
    if isinstance(first.table, EvalLog):
        return []
    for name in (*task_columns(first), *question_columns(first)[:1], *key_columns(first)):
        pairs = pl.DataFrame({"item": items, "value": comparable(frame[name])})
        seen = pairs.filter(items >= 0).drop_nulls().unique(maintain_order=True)["item"]
        if len(mixed := seen.filter(seen.is_duplicated()).unique(maintain_order=True)):
            return [
                f"{WARNING}rows with the same {matched.id!r} are treated as repeats of one item, "
                f"but they differ in {name!r}, for example for {listed([matched.ids[mixed[0]]])}. "
                "If they are different items, give them different ids."
            ]
    return []


def _other_labels(matched: Matched, leaves_out: bool, notes: list[str]) -> Mask:
    datasets = [one.dataset for one in matched.models]
    labels = [one.label if one.loss is None and one.quality is None else None for one in datasets]
    if labels[0] is None:
        return np.zeros(len(matched.ids), np.bool_)
    differs, example = _differing(matched, labels)
    fact = (
        f"the correct answer in {labels[0].name!r} differs between the models' results on "
        f"{counted(int(differs.sum()), 'item')}"
    )
    if leaves_out and 2 * np.count_nonzero(differs & matched.shared) > matched.shared.sum():
        raise DataError(
            f"The results do not match, because {fact}: {example}. Check that {matched.id!r} "
            "identifies the same item in all of them. If the answer choices were shuffled, pass "
            "each model's score with the quality option."
        )
    if example:
        fate = (
            "Those items are left out."
            if leaves_out
            else "Each model is scored against the answers in its own results."
        )
        notes.append(f"{WARNING}{fact}: {example}. {fate}")
    return differs


def _other_contents(matched: Matched) -> Iterator[str]:
    first = matched.models[0].dataset
    frames = [one.dataset.table.frame for one in matched.models]
    if all(frame is frames[0] for frame in frames):
        return
    is_scored = first.loss is None and first.quality is None
    kinds = {"question": question_columns(first), "key": [] if is_scored else key_columns(first)}
    for kind, name in ((kind, name) for kind, names in kinds.items() for name in names):
        differs, example = _differing(matched, [f.get_column(name, default=None) for f in frames])
        if example:
            yield (
                f"{WARNING}the {kind} in {name!r} differs on {counted(int(differs.sum()), 'item')}"
                f": {example}. They are still matched by {matched.id!r}. Check that all models "
                "were run on the same version of the items."
            )
