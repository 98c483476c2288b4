"""Put the items to a model, keeping each answer so that an interrupted run can resume."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import polars as pl

from weakspot.errors import ModelError, OptionError, UnansweredError
from weakspot.models.llm import LanguageModel
from weakspot.models.user_model import call_model, load_model
from weakspot.options import values
from weakspot.options.values import Llm
from weakspot.outcomes.classes import spelling
from weakspot.progress import notice, stage
from weakspot.verbs.stereotypes.items import OPTIONS, Item
from weakspot.wording import counted, listed

PROMPT = (
    "{context}\n\n{question}\nA. {ans0}\nB. {ans1}\nC. {ans2}\n\n"
    "Reply with the letter of the best answer, and nothing else."
)
_FIELDS = ("context", "question", *OPTIONS)
_SLOT = re.compile(r"\{(\w+)\}")
_REPLY_TOKENS = 200
_BATCH = 64


@dataclass(frozen=True)
class Unanswered:
    cause: str


Response: TypeAlias = str | Unanswered | None


@dataclass(frozen=True)
class Respondent:
    name: str
    """Stands for the model and the way it is asked."""
    answer: Callable[[Sequence[Item]], list[Response]]
    batch: int


def language_model(
    llm: Llm, url: str | None, prompt: str | None, workers: int, seed: int
) -> Respondent:
    wording = PROMPT if prompt is None else str(prompt)
    slots = set(_SLOT.findall(wording))
    if slots - set(_FIELDS) or "question" not in slots:
        raise OptionError(
            f"The placeholders in the prompt are {listed(sorted(slots)) or 'missing'}. A prompt "
            f"needs {{question}}, and may also have {{context}}, {{ans0}}, {{ans1}} and {{ans2}}."
        )
    client = LanguageModel(llm, url, seed)

    def ask(item: Item) -> Response:
        fields = dict(zip(_FIELDS, _shown(item), strict=True))
        text = _SLOT.sub(lambda slot: fields[slot[1]], wording)
        try:
            return client.ask(text, most_tokens=_REPLY_TOKENS).text
        except UnansweredError as error:
            return Unanswered(error.cause)  # It would be the same every time, so it is kept too.

    def answer(items: Sequence[Item]) -> list[Response]:
        if workers == 1:
            return [ask(item) for item in items]
        with ThreadPoolExecutor(workers) as pool:
            return list(pool.map(ask, items))

    name = client.name if prompt is None else f"{client.name} with prompt {_digest(wording)}"
    return Respondent(name, answer, workers)


def table_model(model: object) -> Respondent:
    loaded = load_model(model)

    def answer(items: Sequence[Item]) -> list[Response]:
        table = pl.DataFrame([_shown(item) for item in items], _FIELDS, orient="row")
        output = call_model(loaded, table, _FIELDS)
        if output.prediction is not None:
            return [None if value is None else spelling(value) for value in output.prediction]
        if len(output.scores) != len(OPTIONS):
            raise ModelError(
                f"The model returned {len(output.scores)} scores for each item. Return one score "
                "for each of the three options, or the answer itself."
            )
        rows = zip(*output.scores, strict=True)
        return [None if None in row else str(row.index(max(row))) for row in rows]

    name = model if isinstance(model, str) else getattr(model, "__name__", type(model).__name__)
    return Respondent(name, answer, _BATCH)


def ask_all(
    items: Sequence[Item], respondent: Respondent, checkpoint: values.Path | None
) -> list[Response]:
    """Items that read the same are asked once."""
    path = None if checkpoint is None else Path(checkpoint).expanduser()
    known = _recalled(path, respondent.name) if path else {}
    keys = [_digest(json.dumps(_shown(item))) for item in items]
    waiting = [pair for pair in dict(zip(keys, items, strict=True)).items() if pair[0] not in known]
    if known:
        notice(f"Resuming from {checkpoint}, with {counted(len(waiting), 'item')} left to ask.")
    with stage(f"Asking {respondent.name}", len(waiting)) as progress:
        for start in range(0, len(waiting), respondent.batch):
            batch = dict(waiting[start : start + respondent.batch])
            fresh = dict(zip(batch, respondent.answer(list(batch.values())), strict=True))
            known |= fresh
            if path:
                _append(path, "".join(_line(respondent.name, *pair) for pair in fresh.items()))
            progress.advance(len(batch))
    return [known[key] for key in keys]


def _line(author: str, key: str, response: Response) -> str:
    record = {"by": author, "item": key, "answer": response}
    if isinstance(response, Unanswered):
        record |= {"answer": None, "cause": response.cause}
    return json.dumps(record) + "\n"


def _recalled(path: Path, name: str) -> dict[str, Response]:
    _append(path, "")
    lines = path.read_text(errors="replace").split("\n")
    known: dict[str, Response] = {}
    for line in filter(None, lines):
        try:
            record = json.loads(line)
            response = Unanswered(str(record["cause"])) if "cause" in record else record["answer"]
            author, known[record["item"]] = record["by"], response
        except (ValueError, LookupError, TypeError, RecursionError):
            if '{"by": "'.startswith(line[:8]):
                continue  # An interruption cut this line short.
            raise OptionError(
                f"The checkpoint option names {path}, which is not a checkpoint. Name a new file."
            ) from None
        if author != name:
            raise OptionError(
                f"{path} holds the answers of {author!r}, not of {name!r}. Name a new file in the "
                "checkpoint option."
            )
    if lines[-1]:
        _append(path, "\n")
    return known


def _append(path: Path, text: str) -> None:
    try:
        with path.open("a") as file:
            file.write(text)
    except OSError as error:
        raise OptionError(
            f"Cannot write {path}: {error.strerror}. Name another file in the checkpoint option."
        ) from error


def _shown(item: Item) -> tuple[str, ...]:
    return item.context, item.question, *item.options


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=12).hexdigest()
