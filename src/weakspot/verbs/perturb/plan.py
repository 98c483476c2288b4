"""Decide which changes to try."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import Any

import polars as pl
from numpy.random import Generator

from weakspot.errors import ModelError, OptionError
from weakspot.io.frames import columns_of, plain
from weakspot.io.table import Table, kind_of
from weakspot.models.user_model import import_object
from weakspot.verbs.perturb import columns
from weakspot.verbs.perturb.images import IMAGE_CHANGES, AlteredImages
from weakspot.verbs.perturb.options import Alterations
from weakspot.verbs.perturb.result import ONE_OF_SEVERAL, Expected
from weakspot.verbs.perturb.tested_model import Changes, TestedModel
from weakspot.verbs.perturb.texts import TEXT_CHANGES
from weakspot.wording import counted, listed, name_words, plain_number, suggestion

_PROTECTED = re.compile(
    r"(is )?(sex|gender|male|female|race|ethnicity|ethnic group|religion|nationality|disability|"
    r"disabled|sexual orientation)"
)


@dataclass(frozen=True)
class Change:
    name: str
    description: str
    apply: Callable[[TestedModel, Generator], Changes]
    expected: Expected = "same"
    may_be_refused: bool = False
    """The user did not ask for it, and a sound model may raise an error on it."""
    swaps: str | None = None
    """The column whose values it swaps."""


@dataclass(frozen=True, kw_only=True)
class AlterableInputs:
    """What there is to change."""

    table: Table
    texts: Sequence[str]
    image: str | None
    features: Sequence[str]
    protected: Sequence[str]
    noise: float
    altered_images: AlteredImages

    @property
    def measurements(self) -> list[str]:
        frame = self.table.frame
        free = (name for name in self.features if name not in self.protected)
        return [name for name in free if columns.is_measurement(frame[name])]


def protected_by_name(names: Sequence[str]) -> list[str]:
    return [name for name in names if _PROTECTED.fullmatch(" ".join(name_words(name)))]


def plan(
    alterable: AlterableInputs,
    chosen: Alterations,
    never_lowers: Alterations,
    never_raises: Alterations,
) -> list[Change]:
    standard = list(_standard(alterable))
    optional = ("missing", "noise") if alterable.texts and not alterable.image else ("missing",)
    changes = [replace(one, may_be_refused=one.name in optional) for one in standard]
    if chosen is not None:
        changes = [one for item in _items(chosen) for one in _chosen(*item, standard, alterable)]
    directions: dict[Expected, Alterations] = {
        "not_lower": never_lowers,
        "not_higher": never_raises,
    }
    for expected, given in directions.items():
        changes += [_directed(*item, expected, alterable) for item in _items(given)]
    taken: dict[str, int] = {}
    for at, change in enumerate(changes):
        taken[change.name] = taken.get(change.name, 0) + 1
        if taken[change.name] > 1:
            changes[at] = replace(change, name=f"{change.name} ({taken[change.name]})")
    return changes


def _items(given: Alterations) -> list[tuple[str | None, Any]]:
    if isinstance(given, Mapping):
        return [(str(name), item) for name, item in given.items()]
    several = given if isinstance(given, list | tuple) else [] if given is None else [given]
    return [(None, item) for item in several]


def _standard(alterable: AlterableInputs) -> Iterator[Change]:
    for kind in TEXT_CHANGES if alterable.texts else ():
        yield _of_texts(kind, kind, alterable.texts)
    for kind in IMAGE_CHANGES if alterable.image else ():
        yield _of_images(kind, alterable)
    if measurements := alterable.measurements:
        yield _noise("column noise" if alterable.image else "noise", measurements, alterable)
    if alterable.features:
        yield _missing("missing", alterable.features)
    for column in alterable.protected:
        yield _swap(column, alterable)


def _chosen(
    name: str | None, item: Any, standard: list[Change], alterable: AlterableInputs
) -> list[Change]:
    if not isinstance(item, str):
        return [_own(name, item)]
    kind, _, column = item.partition(":")
    found = [one for one in standard if one.name == item or one.name.startswith(f"{item}:")]
    if not found and column and kind in (*TEXT_CHANGES, "noise", "missing", "swap"):
        found = [
            _of_one_column(item, kind, alterable.table.column(column, "perturbations"), alterable)
        ]
    if not found and column:
        found = [_own(column, import_object(item, "perturbations"))]
    if not found:
        needs = "text" if kind in TEXT_CHANGES else "image" if kind in IMAGE_CHANGES else None
        needs = {"swap": "protected", "noise": "features", "missing": "features"}.get(kind, needs)
        known = [*TEXT_CHANGES, *IMAGE_CHANGES, "missing", "swap"]
        raise OptionError(
            f"The perturbation {item!r} has no column that it can alter. Name one with the "
            f"{needs} option."
            if needs
            else f"There is no perturbation {item!r}. {suggestion(item, known, 'perturbations')}"
        )
    return [replace(one, name=name or one.name) for one in found]


def _of_one_column(name: str, kind: str, column: pl.Series, alterable: AlterableInputs) -> Change:
    if kind == "swap":
        return _swap(column.name, alterable)
    if kind == "missing":
        return _missing(name, [column.name])
    if kind == "noise" and column.dtype.is_numeric() and column.is_finite().any():
        return _noise(name, [column.name], alterable)
    if kind != "noise" and column.dtype == pl.String:
        return _of_texts(name, kind, [column.name])
    wanted = "numbers" if kind == "noise" else "text"
    raise OptionError(
        f"The perturbation {name!r} needs {wanted}, which that column does not contain. Name "
        "another column."
    )


def _of_texts(name: str, kind: str, texts: Sequence[str]) -> Change:
    description, alter = TEXT_CHANGES[kind]

    def apply(tested: TestedModel, rng: Generator) -> Changes:
        # The fields of a row draw alike, so that one name becomes the same name in each.
        seeds = rng.integers(2**63, size=tested.frame.height).tolist()
        return {
            column: pl.Series(
                column,
                [
                    text and alter(text, Random(seed))
                    for text, seed in zip(tested.frame[column], seeds, strict=True)
                ],
                pl.String,
            )
            for column in texts
        }

    return Change(name, description, apply)


def _of_images(kind: str, alterable: AlterableInputs) -> Change:
    column = str(alterable.image)

    def apply(tested: TestedModel, rng: Generator) -> Changes:
        paths = tested.frame[column]
        copies = [
            alterable.altered_images.altered(p, kind, 1, int(rng.integers(2**63))) for p in paths
        ]
        return {column: pl.Series(column, copies)}

    return Change(kind, IMAGE_CHANGES[kind][0], apply)


def _noise(name: str, names: Sequence[str], alterable: AlterableInputs) -> Change:
    def apply(tested: TestedModel, rng: Generator) -> Changes:
        whole, size = alterable.table.frame, alterable.noise
        return {n: columns.with_noise(tested.frame[n], whole[n], size, rng) for n in names}

    size = f"{plain_number(alterable.noise)} standard deviations"
    return Change(name, f"Random noise of {size} is added to {listed(names)}.", apply)


def _missing(name: str, names: Sequence[str]) -> Change:
    def apply(tested: TestedModel, rng: Generator) -> Changes:
        return columns.with_one_missing([tested.frame[column] for column in names], rng)

    which = (
        f"{ONE_OF_SEVERAL}{len(names):,} columns, chosen at random for each row,"
        if len(names) > 1
        else repr(names[0])
    )
    return Change(name, f"{which} is left empty.", apply)


def _swap(name: str, alterable: AlterableInputs) -> Change:
    whole = alterable.table.column(name, "protected")
    if kind_of(whole.dtype) == "other" or not whole.count():
        raise OptionError(
            f"The column {name!r} has no numbers, dates or categories to swap. Name another column."
        )
    apply = partial(_on_column, columns.swapped, whole)
    return Change(
        f"swap:{name}",
        f"The value of {name!r} is replaced with another value from that column.",
        apply,
        swaps=name,
    )


def _on_column(alter: Any, whole: pl.Series, tested: TestedModel, rng: Generator) -> Changes:
    return {whole.name: alter(tested.frame[whole.name], whole, rng)}


def _directed(
    name: str | None, item: Any, expected: Expected, alterable: AlterableInputs
) -> Change:
    option, verb = (
        ("never_lowers", "lower") if expected == "not_lower" else ("never_raises", "raise")
    )
    if isinstance(item, str) and ":" in item and item not in alterable.table.frame.columns:
        name, item = name or item.partition(":")[2], import_object(item, option)
    if isinstance(item, str):
        whole = alterable.table.column(item, option)
        if kind_of(whole.dtype) not in ("number", "flag", "date") or not whole.count():
            raise OptionError(
                f"The {option} option names {item!r}, whose values have no order. Name a column "
                "of numbers, or pass a function that makes the change."
            )
        apply = partial(_on_column, columns.raised, whole)
        change = Change(name or f"more {item}", f"The value of {item!r} is increased.", apply)
    else:
        change = _own(name, item)
    description = f"{change.description} That should never {verb} the score."
    return replace(change, description=description, expected=expected)


def _own(given_name: str | None, function: Any) -> Change:
    if not callable(function):
        raise OptionError(
            f"{function!r} is not a perturbation. Pass the name of one, or a function that takes "
            "a table and returns an altered copy."
        )
    name = given_name or str(getattr(function, "__name__", "custom")).replace("<lambda>", "custom")
    contract = "It must take a table and return the same rows, altered, in the same order."

    def apply(tested: TestedModel, _: Generator) -> Changes:
        frame = tested.frame
        try:
            returned = {c.name: plain(c) for c in columns_of(function(tested.table))}
        except Exception as error:
            raise ModelError(
                f"The perturbation {name!r} failed with {type(error).__name__}: "
                f"{str(error).rstrip('.')}. {contract}"
            ) from error
        for column in returned.values():
            if len(column) != frame.height or column.name not in frame.columns:
                raise ModelError(
                    f"The perturbation {name!r} returned {counted(len(column), 'value')} in the "
                    f"column {column.name!r}, but was given {counted(frame.height, 'row')} with "
                    f"the columns {listed(frame.columns)}. {contract}"
                )
        return {key: column for key, column in returned.items() if key in tested.inputs}

    return Change(name, "Your own function makes this change.", apply)
