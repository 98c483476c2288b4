"""Make examples with the changes of `perturb`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from weakspot.bench.fields import Inputs
from weakspot.bench.folder import Bench, active_round, all_rounds
from weakspot.bench.frozen import frozen_split
from weakspot.bench.refusals import InvalidError
from weakspot.bench.rows import LocatedRow, at, inputs_in
from weakspot.bench.splits import digest
from weakspot.bench.task import Task
from weakspot.errors import DataError
from weakspot.io.table import Table
from weakspot.options.values import whole_number
from weakspot.progress import notice
from weakspot.verbs.perturb.images import AlteredImages
from weakspot.verbs.perturb.plan import AlterableInputs, plan, protected_by_name
from weakspot.verbs.perturb.tested_model import TestedModel
from weakspot.wording import counted

_NOISE = 0.05


def altered(
    bench: Bench,
    perturbations: Sequence[str],
    rows: Sequence[LocatedRow] | None = None,
    count: int = 20,
    seed: int = 0,
) -> list[LocatedRow]:
    """Changed copies of `rows`, or else of the train splits, so that no test example leaks.

    Where the round has a model, only changes that turn a right answer wrong are kept.
    """
    task, count = bench.task, whole_number(count, "count", 1)
    with bench.database.reading() as connection:
        round, closed = active_round(connection), all_rounds(connection)[:-1]
    if rows is None:
        train = (one for past in closed for one in frozen_split(bench, past, "train"))
        rows = [("The train split", one | {"label": one["gold"] or one["label"]}) for one in train]
    originals = []
    for place, row in rows:
        with at(place):
            originals.append(task.checked(inputs_in(row, task.input), row.get("label")))
    if not originals:
        raise DataError(
            "No round has a train split to make changed copies of. Give labelled examples with "
            "--file."
        )
    model = bench.model_of(round)

    def fooling(inputs: list[Inputs], labels: list[str]) -> list[bool]:
        return list(map(task.label.is_wrong, labels, model.predict(inputs))) if model else []

    if wrong := fooling([one for one, _ in originals], [label for _, label in originals]):
        originals = [one for one, is_wrong in zip(originals, wrong, strict=True) if not is_wrong]
    random = np.random.default_rng(whole_number(seed, "seed", 0))
    made = _changed(task, originals, perturbations, random) if originals else []
    if wrong := fooling([one["inputs"] for one in made], [one["label"] for one in made]):
        made = [one for one, is_wrong in zip(made, wrong, strict=True) if is_wrong]
    if len(made) < count:
        outcome = "turned a right answer into a wrong one" if model else "could be made"
        notice(f"Only {counted(len(made), 'change')} of {counted(len(rows), 'example')} {outcome}.")
    return [("A changed example", made[i]) for i in random.permutation(len(made))[:count]]


def _changed(
    task: Task,
    originals: Sequence[tuple[Inputs, str]],
    perturbations: Sequence[str],
    random: np.random.Generator,
) -> list[dict[str, Any]]:
    """Contexts stay as they are. A change that no longer fits the task is dropped."""
    frame = task.frame([inputs for inputs, _ in originals])
    written = [field.name for field in task.input if not field.context]
    features = [name for name in written if name not in task.text_inputs]
    alterable = AlterableInputs(
        table=Table(frame),
        texts=[name for name in written if name in task.text_inputs],
        image=None,
        features=features,
        protected=protected_by_name(features),
        noise=_NOISE,
        altered_images=AlteredImages(""),
    )
    tested = TestedModel(None, frame, frame.columns, None)
    found: dict[tuple[str, str], dict[str, Any]] = {}
    for change in plan(alterable, perturbations, None, None):
        rows = frame.with_columns(*change.apply(tested, random).values()).to_dicts()
        for row, (original, label) in zip(rows, originals, strict=True):
            try:
                inputs, label = task.checked(row, label)
            except InvalidError:
                continue
            if inputs != original:
                made = {"inputs": inputs, "label": label, "made_by": f"perturb ({change.name})"}
                found.setdefault((digest(inputs), label), made)
    return list(found.values())
