"""Have a language model write examples. It sees the task and its quotas, and no stored example."""

import json
from collections.abc import Iterator
from typing import Any

from weakspot.bench.folder import Bench, active_round
from weakspot.bench.refusals import InvalidError
from weakspot.bench.round_status import QuotaProgress, fillings
from weakspot.bench.rows import LocatedRow, inputs_in
from weakspot.bench.splits import digest
from weakspot.bench.task import Task
from weakspot.bench.writing import next_context
from weakspot.errors import ModelError, UnansweredError
from weakspot.models.llm import LanguageModel
from weakspot.options.values import Llm, whole_number
from weakspot.progress import notice
from weakspot.wording import counted

_AT_ONCE = 10
_JSON_TYPES = {"text": "string", "category": "string"}


def written_by(
    bench: Bench, llm: Llm, llm_url: str | None = None, count: int = 20, seed: int = 0
) -> list[LocatedRow]:
    """Examples that fit the task. Each request is for one of the unfilled quotas, in turn."""
    task, writer = bench.task, LanguageModel(llm, llm_url, seed)
    with bench.database.reading() as connection:
        round = active_round(connection).number
        wanted = [one for one in fillings(connection, task, round) if one.settled < one.at_least]
    found: dict[str, dict[str, Any]] = {}
    for request, start in enumerate(range(0, whole_number(count, "count", 1), _AT_ONCE)):
        size = min(_AT_ONCE, count - start)
        quota = wanted[request % len(wanted)] if wanted else None
        context = next_context(bench, pick=f"{seed} {round} {request}")
        given = context.inputs if context else {}
        prompt = _prompt(task, size, quota, given) + f"\nThis is batch {round}.{request + 1}."
        try:
            reply = writer.ask(prompt, _schema(task, given), 4000, is_list=True)
        except UnansweredError as error:
            notice(f"Skipped batch {request + 1}: {error}")
            continue
        for item in list(_objects_in(reply.text))[:size]:
            try:
                inputs, label = task.checked(
                    inputs_in(item | given, task.input) | given, item["label"]
                )
            except InvalidError:
                continue
            chosen = quota.name if quota and not quota.where else None
            found.setdefault(digest(inputs), {"inputs": inputs, "label": label, "quota": chosen})
    if not found:
        writer.forget()
        raise ModelError(f"{writer.name} wrote no example that fits the task. Try another model.")
    if len(found) < count:
        notice(
            f"The language model wrote only {len(found):,} of the {counted(count, 'example')} "
            "asked for, not counting repeats and those that do not fit the task."
        )
    return [(f"Example {i}", row) for i, row in enumerate(found.values(), 1)]


def _prompt(task: Task, size: int, quota: QuotaProgress | None, context: dict[str, Any]) -> str:
    lines = [
        f"Write {counted(size, 'varied example')} for the benchmark {task.name!r}. Each must be "
        "clear to a person and hard for a small model.",
        f"Instructions: {task.instructions}",
        f"Included: {task.inclusion.what}",
        f"Every example must meet: {task.inclusion.where}" if task.inclusion.where else "",
        f"Wanted now: {quota.prompt or quota.name}" if quota else "",
        f"Every example is about this context: {json.dumps(context)}" if context else "",
        f"Copy each label from the {task.label.span_of}." if task.label.span_of else "",
        f"Reply with JSON alone, in this schema: {json.dumps(_schema(task, context))}",
    ]
    return "\n".join(filter(None, lines))


def _schema(task: Task, context: dict[str, Any]) -> dict[str, Any]:
    def value(type: str, choices: tuple[str, ...]) -> dict[str, Any]:
        return {"type": _JSON_TYPES.get(type, type)} | ({"enum": list(choices)} if choices else {})

    def record(parts: dict[str, Any]) -> dict[str, Any]:
        closed = {"required": list(parts), "additionalProperties": False}
        return {"type": "object", "properties": parts, **closed}

    parts = {f.name: value(f.type, f.choices) for f in task.input if f.name not in context}
    example = record(parts | {"label": value("text", task.label.classes)})
    return record({"examples": {"type": "array", "items": example}})


def _objects_in(text: str) -> Iterator[dict[str, Any]]:
    """Every JSON object with a label, even in a reply that is wrapped in prose or cut off."""
    decoder = json.JSONDecoder()
    for start in (i for i, character in enumerate(text) if character == "{"):
        try:
            item = decoder.raw_decode(text, start)[0]
        except (ValueError, RecursionError):
            continue
        if "label" in item:
            yield item
