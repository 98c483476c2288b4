"""Close a round, retrain, and open the next."""

from collections import Counter
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy.exc import IntegrityError

from weakspot.bench import documents
from weakspot.bench.folder import (
    Bench,
    Row,
    active_round,
    all_rounds,
    find_round,
    has_predictions,
    latest_round,
    open_round,
)
from weakspot.bench.frozen import freeze, frozen_split, manifest_of
from weakspot.bench.leaderboard import keep_filled
from weakspot.bench.models import HOME, Model, find_object
from weakspot.bench.records import json_lines, labelled, records_of
from weakspot.bench.refusals import ConflictError
from weakspot.bench.round_status import standing_of
from weakspot.bench.splits import divide
from weakspot.bench.store.database import now
from weakspot.bench.store.schema import examples, rounds
from weakspot.bench.tallies import catch_up
from weakspot.errors import ModelError, WeakspotError
from weakspot.report.markdown import markdown
from weakspot.wording import counted


def close_and_open(
    bench: Bench, number: int | None = None, model: str | None = None
) -> dict[str, Any]:
    """If the next round cannot open, this one stays frozen, and `problem` says why.

    `unscored` names the models that could not be scored for the leaderboard.
    """
    if model:
        Model(model, bench.task, bench.folder)
    closed = close_round(bench, number)
    try:
        closed |= {"opened": open_next(bench, model).number, "problem": None}
    except WeakspotError as error:
        problem = f"Round {closed['round']} is frozen, but the next round did not open. {error}"
        closed |= {"opened": None, "problem": problem}
    return closed | {"unscored": keep_filled(bench)}


def closing_of(bench: Bench, number: int) -> dict[str, Any] | None:
    """What closing this round gave, or None while it is open."""
    with bench.database.reading() as connection:
        round, latest = find_round(connection, number), latest_round(connection)
    if not round.closed:
        return None
    manifest = manifest_of(bench, round)
    facts = ("name", "train", "test", "unused", "writers_apart", "notes")
    opened = number + 1 if latest.number > number else None
    return {
        "round": number,
        "checksum": round.checksum,
        **{key: manifest[key] for key in facts},
        "opened": opened,
        "problem": None
        if opened
        else f"Round {number} is frozen, but the next round did not open.",
        "unscored": [],
    }


def close_round(bench: Bench, number: int | None = None) -> dict[str, Any]:
    """Freeze the open round. With `number`, a request sent twice cannot close the next one too."""
    with bench.database.writing() as connection:
        number = active_round(connection).number if number is None else number
        find_round(connection, number)
        this = rounds.update().where(rounds.c.number == number)
        # This waits for examples and votes under way, and makes later ones wait.
        if not connection.execute(
            this.where(rounds.c.closed.is_(None)), {"closed": now()}
        ).rowcount:
            raise ConflictError(f"Round {number} is already closed.")
        records = records_of(connection, number, with_released=True)
        if not records:
            raise ConflictError(f"Round {number} has no examples. Collect or import some first.")
        earlier = sql.select(examples.c.inputs).where(examples.c.split.is_not(None))
        division = divide(bench.task, records, connection.scalars(earlier))
        for one in records:
            one["split"] = division.splits.get(one["id"])
        if division.splits:
            assign = examples.update().where(examples.c.id == sql.bindparam("example"))
            connection.execute(
                assign, [{"example": id, "split": split} for id, split in division.splits.items()]
            )
        sizes = Counter(division.splits.values())
        connection.execute(this, {"train_size": sizes["train"], "test_size": sizes["test"]})

        standing = standing_of(connection, bench.task, find_round(connection, number))
        notes = documents.shortfalls(standing) + division.notes
        if released := sum(one["round"] != number for one in records):
            late = counted(released, "example")
            notes.append(
                f"This round includes {late} that an earlier round held back for review, and that "
                "an owner has now accepted."
            )
        files = {
            f"{split or 'unused'}.jsonl": json_lines(
                one for one in records if one["split"] == split
            )
            for split in ("train", "test", None)
        }
        files["datasheet.md"] = markdown(
            documents.datasheet(bench.task, [standing], notes)
        ).encode()
        facts = {
            "name": bench.task.name,
            "train": sizes["train"],
            "test": sizes["test"],
            "unused": len(records) - sizes.total(),
            "writers_apart": division.writers_apart,
            "notes": notes,
        }
        stated = bench.task.model_dump(mode="json", exclude={"model", "limits"})
        about = {"task": stated, "standing": standing.model_dump(mode="json")}
        checksum = freeze(bench, number, files, facts | about)
        connection.execute(this, {"checksum": checksum})
    return {"round": number, "checksum": checksum, **facts}


def open_next(bench: Bench, model: str | None = None, *, retrain: bool = True) -> Row:
    """Against `model` if one is named, else against the hook's, else against the last one.

    Empty text is no model.
    """
    with bench.database.reading() as connection:
        last = latest_round(connection)
    target = bench.task.model.target
    if not last.closed:
        if model is None:
            raise ConflictError(f"Round {last.number} is already open.")
        return _replace_model(bench, model)
    if model is None:
        if last.stated_model != target:
            model = target
        elif retrain and bench.task.model.retrain:
            model = _retrained(bench, bench.task.model.retrain, last.number + 1) or last.model
        else:
            model = last.model
    if model:
        Model(model, bench.task, bench.folder)
    try:
        with bench.database.writing() as connection:
            open_round(connection, last.number + 1, model or None, target)
            catch_up(connection, bench.task)
            return latest_round(connection)
    except IntegrityError as error:
        raise ConflictError(f"Someone else has just opened round {last.number + 1}.") from error


def _replace_model(bench: Bench, model: str) -> Row:
    """Change the open round's model before it has answered anything."""
    if model:
        Model(model, bench.task, bench.folder)
    with bench.database.writing() as connection:
        number = active_round(connection).number
        connection.execute(rounds.update().filter_by(number=number), {"model": model or None})
        if has_predictions(connection, number):
            raise ConflictError(
                f"The model of round {number} cannot be changed, because it has already answered "
                "examples. Close the round first."
            )
        return latest_round(connection)


def _retrained(bench: Bench, hook: str, number: int) -> str | None:
    """The hook gets the train splits of all closed rounds, and never a test split."""
    with bench.database.reading() as connection:
        closed = all_rounds(connection)
    train = [one for round in closed for one in frozen_split(bench, round, "train")]
    folder: Path = bench.folder / "models" / f"round-{number}"
    retrain = find_object(hook, "retrain", bench.folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        reference = retrain(labelled(bench.task, train), folder)
    except (Exception, SystemExit) as error:
        raise ModelError(f"The retrain function {hook!r} raised {error!r}.") from error
    if reference is None:
        return None
    if not isinstance(reference, str):
        raise ModelError(
            f"The retrain function {hook!r} returned a {type(reference).__name__}, which would be "
            "lost when this process ends. Save the model in the folder that the function is "
            "given, and return a text of the form 'module:loader#path'."
        )
    return reference.replace(f"#{bench.folder}", f"#{HOME}")
