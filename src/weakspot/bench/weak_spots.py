"""The link to the audit, both ways: audit a round, and aim the next at what was found."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
import sqlalchemy as sql

from weakspot.bench.folder import Bench, Row, all_rounds, has_predictions, latest_round
from weakspot.bench.plain_words import AIMED
from weakspot.bench.quotas import add_quotas, added_quotas, drop_quotas
from weakspot.bench.records import labelled, selected
from weakspot.bench.refusals import ConflictError, NotFoundError
from weakspot.bench.store.schema import LARGEST_ID, examples
from weakspot.bench.tallies import catch_up
from weakspot.bench.task import Quota, Task
from weakspot.errors import DataError, OptionError, RuleError
from weakspot.options.values import whole_number
from weakspot.rules.rule import Rule, node_of
from weakspot.rules.words import to_words
from weakspot.saved_results import load
from weakspot.verbs.audit.api import AuditReport, audit
from weakspot.wording import WARNING, counted, listed, shortened, suggestion


def audit_round(bench: Bench, round: int | None = None, **options: Any) -> AuditReport:
    """Unsettled examples count too: fooling ones are settled first, so the settled are biased."""
    if round is None:
        with bench.database.reading() as connection:
            numbers = [r.number for r in all_rounds(connection)]
            round = max((n for n in numbers if has_predictions(connection, n)), default=1)
    stored = selected(bench, round, None)
    usable = [
        one
        for one in stored
        if one["prediction"] is not None and (one["gold"] is not None or one["status"] == "open")
    ]
    if not usable:
        raise DataError(f"Round {round} has no example with a prediction. Audit another round.")
    task = bench.task
    table = labelled(task, usable).with_columns(
        pl.Series("prediction", [one["prediction"] for one in usable])
    )
    roles: dict[str, Any] = {"label": "label", "prediction": "prediction"}
    if task.label.type == "answer":
        wrong = list(map(task.label.is_wrong, table["label"], table["prediction"]))
        table = table.drop("label", "prediction").with_columns(pl.Series("fooled", wrong, pl.Int8))
        roles = {"loss": "fooled"}
    report = audit(table, **roles, text=task.text_inputs, **options)
    notes = ["These examples were written for this benchmark, and are not a sample of real use."]
    if unsettled := sum(one["gold"] is None for one in usable):
        notes.append(
            f"The writer's label was used for {counted(unsettled, 'example')} that votes have not "
            "settled."
        )
    if machine_made := sum(one["machine_made"] for one in usable):
        notes.append(f"The rows include {counted(machine_made, 'machine-made example')}.")
    if dropped := len(stored) - len(usable):
        notes.append(
            f"Left out {counted(dropped, 'example')} without a usable label or a prediction."
        )
    run = report.run.model_copy(update={"data": f"{task.name}, round {round}"})
    return report.model_copy(update={"notes": (*report.notes, *notes), "run": run})


def target(
    bench: Bench, path: str, at_least: int, round: int | None
) -> tuple[int, list[Quota], list[str]]:
    """By default, for the open round if nobody has written in it yet, and else for the next.

    Gives the round, the quotas and any warnings.
    """
    if whole_number(at_least, "at_least", 1) > LARGEST_ID:
        raise OptionError(
            f"--at-least is {at_least}, which is more than a round can hold. Lower it."
        )
    result = load(path)
    if result.kind not in ("audit", "shift"):
        raise DataError(
            f"{path} is a result of the {result.kind} command. Pass a result of audit or shift."
        )
    contexts = list(_contexts(result))
    found = (_quota(bench.task, about, why, at_least) for about, why in contexts)
    quotas = list({quota.name: quota for quota in found}.values())
    with bench.database.writing() as connection:
        allowed = _coming_rounds(latest_round(connection, hold=True))
        if round is None:
            is_begun = connection.scalar(
                sql.select(examples.c.id).filter_by(round=allowed[0]).limit(1)
            )
            round = allowed[-1] if is_begun else allowed[0]
        if round not in allowed:
            raise OptionError(
                f"--round is {round}. Name the open round, or the next one, which is {allowed[-1]}."
            )
        add_quotas(connection, round, quotas)
        catch_up(connection, bench.task)
    rules = {str(about): about for about, _ in contexts if isinstance(about, Rule)}
    return round, quotas, _unchecked(bench.task, path, list(rules.values()))


def coming_quotas(bench: Bench) -> dict[int, list[Quota]]:
    """Those that `target` added to the open round and to the next."""
    with bench.database.reading() as connection:
        return {n: added_quotas(connection, n) for n in _coming_rounds(latest_round(connection))}


def remove_quotas(bench: Bench, names: Sequence[str], round: int | None = None) -> None:
    """From this round, or else from the open round and the next. The examples stay."""
    coming = {n: added for n, added in coming_quotas(bench).items() if round in (None, n)}
    known = [quota.name for added in coming.values() for quota in added]
    for name in (name for name in names if name not in known):
        if any(quota.name == name for quota in bench.task.inclusion.quota):
            raise ConflictError(f"The quota {name!r} comes from the task file. Remove it there.")
        hint = suggestion(name, known, "quotas") if known else "No quota has been added."
        raise NotFoundError(f"There is no quota {shortened(name)!r} to remove. {hint}")
    with bench.database.writing() as connection:
        latest_round(connection, hold=True)
        drop_quotas(connection, list(coming), names)
        catch_up(connection, bench.task)


def _coming_rounds(latest: Row) -> list[int]:
    return [latest.number + 1] if latest.closed else [latest.number, latest.number + 1]


def _unchecked(task: Task, path: str, rules: Sequence[Rule]) -> list[str]:
    unfit = [rule for rule in rules if not _fits(task, rule)]
    if not unfit:
        return []
    inputs = [field.name for field in task.input]
    named = dict.fromkeys(name for rule in unfit for name in rule.columns)
    foreign = [name for name in named if name not in (*inputs, "label")]
    cause = f"other columns, {listed(foreign)}" if foreign else f"other types of {listed(named)}"
    return [
        f"{WARNING}{path} is about {cause}, but the task's inputs are {listed(inputs)}. So "
        f"{counted(len(unfit), 'quota')} cannot be checked automatically, and will count any "
        "example whose writer chooses the quota. If this is the wrong result, undo it with "
        '"weakspot bench quotas --remove".'
    ]


def _fits(task: Task, rule: Rule) -> bool:
    try:
        task.matches(rule, [], [])
    except RuleError:
        return False
    return True


def _contexts(result: Any) -> Iterator[tuple[Rule | str, str]]:
    weak, unknown = "The model is weak there.", "The model is barely tested there."
    defects = result.defects if result.kind == "audit" else ()
    yield from ((one.rule, weak) for one in (*defects, *result.findings))
    yield from ((one.rule, weak) for one in result.hypotheses if one.verdict == "confirmed")
    if result.kind == "shift":
        yield from ((one.rule, unknown) for one in result.uncovered)
        return
    for one in result.unknown:
        if one.rows_needed is None and one.n:
            continue  # It counts rare levels without naming them, so nobody could write for it.
        try:
            yield Rule.parse(one.context), unknown
        except RuleError:
            yield one.context, unknown


def _quota(task: Task, about: Rule | str, why: str, at_least: int) -> Quota:
    """A rule on columns that the task lacks cannot be checked, and is left to the writer's word."""
    where, prompt = None, f"Write an example for: {str(about).rstrip('.')}. {why}"
    if isinstance(about, Rule):
        prompt = f"{AIMED}{to_words(node_of(about))}. {why}"
        where = about if _fits(task, about) else None
    name = str(about)
    if len(name) > 200:
        name = f"{shortened(name, 190)} {hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return Quota(name=name, at_least=at_least, where=where, prompt=prompt)
