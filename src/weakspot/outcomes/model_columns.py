"""What several models' results must share to be matched: their metric and their id."""

from collections.abc import Sequence

import polars as pl

from weakspot.errors import DataError, OptionError
from weakspot.io.eval_logs import EvalLog
from weakspot.io.pooling import is_named_as_id, metric_columns
from weakspot.outcomes.model_results import ModelResults
from weakspot.wording import WARNING, listed


def check_outcomes(models: Sequence[ModelResults]) -> None:
    def outcome(model: ModelResults) -> str:
        dataset = model.dataset
        for role in ("loss", "quality"):
            if (column := getattr(dataset, role)) is not None:
                return f"{column.name!r} as the {role}" if are_named_alike else f"a {role} column"
        if dataset.label is None or (dataset.prediction is None and not dataset.scores):
            raise OptionError(
                f"In the results of {model.name!r}: "
                + (
                    dataset.recognised.doubt
                    or (
                        "it is not clear how to score the items. Name a column of scores with the "
                        "quality option or the loss option. Or name the correct answers with the "
                        "label option, and the model's output with the prediction option or the "
                        f"score option. The columns are {listed(dataset.table.frame.columns, 30)}."
                    )
                )
            )
        return "a label and an output"

    _check_one_metric(models)
    are_named_alike = all(isinstance(one.dataset.table, EvalLog) for one in models)
    for other in models[1:]:
        if outcome(other) != outcome(models[0]):
            raise DataError(
                f"{models[0].name!r} is scored by {outcome(models[0])}, but {other.name!r} by "
                f"{outcome(other)}, and different metrics cannot be compared. Name a column that "
                "every model has, with the quality option or the loss option."
            )


def _check_one_metric(models: Sequence[ModelResults]) -> None:
    frames = [one.dataset.table.frame for one in models]
    for name in metric_columns(frames[0]):
        found = {str(one) for frame in frames if name in frame for one in frame[name].unique()}
        if len(found) > 1:
            raise DataError(
                f"The results mix different metrics: {name!r} has {listed(sorted(found))}. Keep "
                "only the rows of one metric. If that column means something else, rename it."
            )


def id_by_name(frames: Sequence[pl.DataFrame]) -> str | None:
    """The one column that is named as an id, and tells the rows of each table apart."""
    found = [
        name
        for name in filter(is_named_as_id, frames[0].columns)
        if all(name in one and not one[name].dtype.is_nested() for one in frames)
        and all(one[name].is_unique().all() and not one[name].has_nulls() for one in frames)
    ]
    return found[0] if len(found) == 1 else None


def id_of(models: Sequence[ModelResults]) -> str:
    datasets = [one.dataset for one in models]
    if named := next((one.roles.id for one in datasets if one.roles.id), None):
        return named
    if all(isinstance(one.table, EvalLog) for one in datasets):
        return "sample"
    frames = [one.table.frame for one in datasets]
    if (found := id_by_name(frames)) is None:
        common = [name for name in frames[0].columns if all(name in one for one in frames)]
        raise OptionError(
            "Name the column that identifies each item with the id option, so that the models' "
            "results can be matched. If it has a different name in some of the results, rename it "
            f"there. The columns that all of them have are {listed(common, 30) or 'none'}."
        )
    return found


def notes_of(models: Sequence[ModelResults]) -> list[str]:
    """What all files say is said once."""
    owners: dict[str, list[str]] = {}
    for model in models:
        for note in dict.fromkeys(model.dataset.table.notes):
            owners.setdefault(note, []).append(model.name)

    def whose(note: str, names: list[str]) -> str:
        if note.startswith(WARNING):
            return f"{WARNING}for {listed(names, 3)}, {note.removeprefix(WARNING)}"
        return f"For {listed(names, 3)}: {note}"

    return [n if len(names) == len(models) else whose(n, names) for n, names in owners.items()]
