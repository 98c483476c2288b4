"""Examples as they leave the database: JSON Lines, or a flat table."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl
import sqlalchemy as sql
from sqlalchemy import Connection

from weakspot.bench.folder import Bench, find_round
from weakspot.bench.store.schema import examples, people, votes
from weakspot.bench.task import BOOKKEEPING, Task
from weakspot.errors import OptionError
from weakspot.io.export import TABLE_ENDINGS, table_bytes
from weakspot.io.writing import check_destination, write_all

Example: TypeAlias = dict[str, Any]

_NOT_TEXT = {"id": pl.Int64, "round": pl.Int64, "fooled": pl.Boolean, "machine_made": pl.Boolean}


def records_of(
    connection: Connection, round: int | None = None, *, with_released: bool = False
) -> list[Example]:
    """Every attempt with all its votes. Invited people appear under a number, not their name.

    `with_released` adds what earlier rounds held back, and an owner accepted during this one.
    """
    everyone = {row.id: row for row in connection.execute(sql.select(people))}
    alias = {id: one.name if ":" in one.name else f"person:{id}" for id, one in everyone.items()}
    wanted = sql.true() if round is None else examples.c.round == round
    if with_released:
        wanted |= (examples.c.reviewed_in == round) & examples.c.gold.is_not(None)
    cast = defaultdict(list)
    query = sql.select(votes).join(examples).where(wanted).order_by(votes.c.created, votes.c.voter)
    for one in connection.execute(query):
        cast[one.example].append(
            {"voter": alias[one.voter], "vote": one.vote, "label": one.label, "note": one.note}
        )
    found = []
    for row in connection.execute(sql.select(examples).where(wanted).order_by(examples.c.id)):
        machine_made = everyone[row.writer].role == "machine"
        found.append(
            {
                "id": row.id,
                "round": row.round,
                "inputs": row.inputs,
                "label": row.label,
                "prediction": row.prediction,
                "fooled": row.fooled,
                "status": row.status,
                "gold": row.gold,
                "split": row.split,
                "writer": alias[row.writer],
                "machine_made": machine_made,
                "made_by": alias[row.writer].partition(":")[2] if machine_made else None,
                "quota": row.quota,
                "votes": cast[row.id],
                "needs_review": row.needs_review,
                "reviewer": alias.get(row.reviewer),
                "source_id": row.source_id,
                "created": row.created,
            }
        )
    return found


def json_lines(records: Iterable[Example]) -> bytes:
    """ASCII only, so that no reader can find a line break inside a text."""
    return "".join(json.dumps(one) + "\n" for one in records).encode()


def flat(task: Task, records: Sequence[Example]) -> pl.DataFrame:
    """A column for each input, and the votes as JSON text."""
    rows = [one | {"votes": json.dumps(one["votes"])} for one in records]
    return task.frame([one["inputs"] for one in records]).with_columns(
        pl.Series(name, [row[name] for row in rows], _NOT_TEXT.get(name, pl.String))
        for name in BOOKKEEPING
    )


def labelled(task: Task, records: Sequence[Example]) -> pl.DataFrame:
    """The inputs, and as `label` the gold label where there is one."""
    labels = [one["gold"] or one["label"] for one in records]
    frame = task.frame([one["inputs"] for one in records])
    return frame.with_columns(pl.Series("label", labels, pl.String))


def selected(bench: Bench, round: int | None, split: str | None) -> list[Example]:
    if split not in (None, "train", "test"):
        raise OptionError(f"--split is {split!r}. Choose train or test.")
    with bench.database.reading() as connection:
        if round is not None:
            find_round(connection, round)
        return [one for one in records_of(connection, round) if split in (None, one["split"])]


def export(bench: Bench, records: Sequence[Example], path: str) -> None:
    is_table = check_outside_rounds(bench, path, (".jsonl", *TABLE_ENDINGS)) != ".jsonl"
    write_all(
        {path: table_bytes(flat(bench.task, records), path) if is_table else json_lines(records)}
    )


def check_outside_rounds(bench: Bench, path: str, endings: Collection[str]) -> str:
    ending = check_destination(path, endings)
    if Path(path).expanduser().resolve().is_relative_to(bench.folder / "rounds"):
        raise OptionError(
            f"{path} is in the folder of the frozen rounds, which must not change. Save it "
            "somewhere else."
        )
    return ending
