"""Put a baseline in the place of the model, so that both are scored alike."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from weakspot.errors import DataError, OptionError
from weakspot.options.roles import OUTPUT_ROLES, Roles
from weakspot.options.values import Column, are_names
from weakspot.outcomes.classes import match_classes
from weakspot.outcomes.dataset import Dataset, load_dataset, look_up, with_scores
from weakspot.outcomes.outcomes import ClassOutcomes, Outcomes, has_fractions
from weakspot.outcomes.predictions import with_predictions
from weakspot.outcomes.score_columns import holds_lists
from weakspot.wording import WARNING, counted


def reserving(roles: Roles, baselines: Iterable[Column]) -> Roles:
    """Roles under which the baselines' columns are neither features nor the model's output."""
    others: set[str] = set()
    for one in baselines:
        names = (
            one
            if isinstance(one, list | tuple) and are_names(one)
            else [one if isinstance(one, str) else getattr(one, "name", None)]
        )
        others.update(name for name in names if isinstance(name, str))
    return replace(roles, reserved=frozenset(others))


def with_positive_of(outcomes: Outcomes | None, roles: Roles) -> Roles:
    """An inferred positive class could be inferred otherwise from other outputs or rows."""
    if isinstance(outcomes, ClassOutcomes) and outcomes.positive is not None:
        return replace(roles, positive=outcomes.classes.names[outcomes.positive])
    return roles


def as_baseline(
    dataset: Dataset,
    baseline: Column,
    outcomes: Outcomes | None,
    *,
    needs_scores: bool,
    original: object = None,
) -> Dataset:
    """The data set with the baseline as the model. `outcomes` are the model's own."""
    unset: dict[str, Any] = dict.fromkeys((*OUTPUT_ROLES, "score_reader"))
    roles = replace(with_positive_of(outcomes, dataset.roles), **unset)
    bare = replace(dataset, prediction=None, scores=(), loss=None, quality=None, roles=roles)
    if hasattr(baseline, "predict") or callable(baseline):
        called = with_predictions(bare.with_roles(model=baseline), original)
        return called if called.scores else called.with_roles(threshold=None)

    first, *others = columns = _columns(dataset, baseline)
    if dataset.loss is not None and not others:
        return replace(bare, loss=first)
    if dataset.quality is not None and not others:
        return replace(bare, quality=first)
    is_score = holds_lists(first) or needs_scores or _is_score(first, dataset)
    if not others and not (dataset.scores and is_score):
        if isinstance(outcomes, ClassOutcomes) and _is_score(first, dataset):
            if has_fractions(first):
                raise DataError(
                    f"The baseline column {first.name!r} holds fractions, but the new model gives "
                    "classes. Pass predicted classes for both, or pass the new model's "
                    "probabilities with the score option."
                )
        return replace(bare, prediction=first).with_roles(threshold=None)
    if not dataset.scores:
        raise OptionError(
            f"The baseline option names {counted(len(columns), 'column')}, which only works when "
            "the new model also has a score for each class. Name one column, or pass the new "
            "model's columns with the score option."
        )
    return with_scores(bare.with_roles(score=[one.name for one in columns]), columns)


def at_threshold(theirs: Dataset, threshold: float | None) -> Dataset:
    """The baseline's data set, with its own threshold if it has one."""
    if threshold is None:
        return theirs
    if not theirs.scores:
        raise OptionError(
            "The baseline_threshold option applies to the baseline's score, but the baseline has "
            "no score. Leave the option out, or pass both models' scores."
        )
    return replace(theirs, prediction=None).with_roles(threshold=threshold)


def metric_for(dataset: Dataset, name: str) -> str | None:
    """The metric to score a baseline by. Numbers that the user gave need none."""
    is_given = dataset.loss is not None or dataset.quality is not None
    return None if is_given and not name.startswith("pass@") else name


def baseline_notes(theirs: Sequence[str], ours: Sequence[str]) -> list[str]:
    """What was inferred for the baseline alone. Its positive class is always the model's."""
    own = (note for note in theirs if note not in ours and not note.startswith("The positive"))
    return [
        f"{WARNING}for the baseline, {note.removeprefix(WARNING)}"
        if note.startswith(WARNING)
        else f"Baseline: {note}"
        for note in own
    ]


def _columns(dataset: Dataset, baseline: Column) -> tuple[pl.Series, ...]:
    if (
        isinstance(baseline, list | tuple)
        and are_names(baseline)
        and len(baseline) != dataset.table.frame.height
    ):
        parts = list(baseline)
    elif len(getattr(baseline, "shape", ())) == 2:
        return load_dataset(dataset.table, Roles(score=baseline)).scores
    else:
        parts = [baseline]
    found = [look_up(dataset.table, part, "baseline") for part in parts]
    if not (columns := tuple(column for column in found if column is not None)):
        raise OptionError(
            "There is nothing to compare the new model with. Set the baseline option to a column "
            "of people's decisions, or of the old model's outputs (of the same kind as the new "
            "model's)."
        )
    return columns


def _is_score(column: pl.Series, dataset: Dataset) -> bool:
    """Beside a model that gives scores, a baseline may still give classes, as people do."""
    if not column.dtype.is_numeric() or dataset.label is None:
        return False
    if has_fractions(column):
        return not has_fractions(dataset.label)
    classes = match_classes(dataset.label, None, [])
    return any(classes.find(value) is None for value in column.drop_nulls().unique().head(1000))
