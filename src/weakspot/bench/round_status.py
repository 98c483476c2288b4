"""Where a round stands: its counts, error rates, quotas and agreement."""

from collections.abc import Iterator

import sqlalchemy as sql
from sqlalchemy import Connection

from weakspot.bench import tallies
from weakspot.bench.folder import Row
from weakspot.bench.people import ROLES
from weakspot.bench.quotas import quotas_of
from weakspot.bench.scores import rate
from weakspot.bench.store.schema import people
from weakspot.bench.task import Task
from weakspot.bench.votes import Agreement, agreement
from weakspot.records.base import Estimate, Record
from weakspot.wording import counted

SMALLEST_PUBLIC_GROUP = 3
"""Only owners see the votes of a background that fewer people share."""


class QuotaProgress(Record):
    name: str
    prompt: str
    where: str | None
    at_least: int
    settled: int
    """Examples with a gold label, but for repeats and those that wait for review."""
    waiting: int


class Dissent(Record):
    question: str
    answer: str
    people: int
    votes: int
    against: Estimate | None
    """The share of these people's votes that call the writer's label incorrect."""


class RoundStatus(Record):
    round: int
    open: bool
    has_model: bool
    collected: int
    """People's attempts, whatever became of them. Machine-made examples are counted apart."""
    answered: int
    fooled: int
    validated: int
    """Fooled the model, and settled as correct."""
    error_rate: Estimate | None
    validated_error_rate: Estimate | None
    statuses: dict[str, int]
    to_review: int
    """They join no split until an owner has decided."""
    machine_made: int
    writers: int
    voters: int
    testable: int
    """Examples with a gold label that the test split may take."""
    train_size: int | None
    test_size: int | None
    quotas: tuple[QuotaProgress, ...]
    agreement: Agreement
    dissent: tuple[Dissent, ...]
    notes: tuple[str, ...]


def standing_of(
    connection: Connection, task: Task, round: Row, *, for_owner: bool = False
) -> RoundStatus:
    counts = tallies.summary(connection, round.number)
    total, settled = counts["total"], counts["settled"]
    collected, answered = total["collected"], total["answered"]
    notes = []
    if not answered:
        cause = (
            "the model has not answered any example yet"
            if round.model
            else "it is collected without a model"
        )
        notes.append(f"Round {round.number} has no error rates, because {cause}.")
    elif answered < collected:
        unanswered = counted(collected - answered, "example")
        notes.append(
            f"The error rates of round {round.number} leave out {unanswered} without a prediction."
        )
    dissent = _dissent(connection, task, round.number)
    return RoundStatus(
        round=round.number,
        open=not round.closed,
        has_model=round.model is not None,
        collected=collected,
        answered=answered,
        fooled=total["fooled"],
        validated=total["validated"],
        error_rate=rate(total["fooled"], answered, task.size.confidence),
        validated_error_rate=rate(total["validated"], answered, task.size.confidence),
        statuses=dict(sorted(counts["status"].items())),
        to_review=total["to review"],
        machine_made=counts["status"].total() - collected,
        writers=tallies.people_counted(connection, round.number, "writer"),
        voters=tallies.people_counted(connection, round.number, "voter"),
        testable=settled["by people"]
        + settled["by machines"] * task.inclusion.test_on_machine_made,
        train_size=round.train_size,
        test_size=round.test_size,
        quotas=tuple(fillings(connection, task, round.number)),
        agreement=agreement(counts),
        dissent=tuple(d for d in dissent if for_owner or d.people >= SMALLEST_PUBLIC_GROUP),
        notes=tuple(notes),
    )


def unsettled_in(standing: RoundStatus) -> int:
    return sum(standing.statuses.get(one, 0) for one in ("open", "flagged", "disputed"))


def known_validated_rate(standing: RoundStatus) -> Estimate | None:
    """A rate of 0 says nothing while the votes that could raise it are missing."""
    is_unknown = standing.fooled and not standing.validated and unsettled_in(standing)
    return None if is_unknown else standing.validated_error_rate


def fillings(connection: Connection, task: Task, round: int) -> list[QuotaProgress]:
    stated = quotas_of(connection, task, round)
    counts = tallies.summary(connection, round) if stated else {}
    return [
        QuotaProgress(
            **quota.model_dump(mode="json"),
            settled=counts["settled"][tallies.quota_key(quota)],
            waiting=counts["waiting"][tallies.quota_key(quota)],
        )
        for quota in stated
    ]


def _dissent(connection: Connection, task: Task, round: int) -> Iterator[Dissent]:
    invited = connection.execute(sql.select(people).where(people.c.role.in_(ROLES))).all()
    for question, answers in task.labelling.background.items():
        for answer in answers:
            ids = [row.id for row in invited if row.background.get(question) == answer]
            voters, votes = tallies.sum_over(connection, round, "voter", ids)
            if voters:
                _, against = tallies.sum_over(connection, round, "against", ids)
                share = rate(against, votes, task.size.confidence)
                yield Dissent(
                    question=question, answer=answer, people=voters, votes=votes, against=share
                )
