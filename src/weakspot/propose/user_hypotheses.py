"""Hypotheses as people write them: inline, in a TOML or JSON file, or pasted from a chat."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import BaseModel, ConfigDict, StrictBool, ValidationError

from weakspot.errors import OptionError
from weakspot.io.text_files import parse_toml, read_typed
from weakspot.options.values import Hypotheses
from weakspot.propose.hypotheses import Hypothesis
from weakspot.propose.replies import parse_reply
from weakspot.records.defects import DefectKind
from weakspot.rules.rule import Rule
from weakspot.wording import shortened

_SHAPE = (
    "Each hypothesis is either a rule, or a set of keys with 'rule' or 'columns', and optionally "
    "'why', 'direction' and 'seen'."
)


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    rule: str | None = None
    columns: str | list[str] = []
    why: str | None = None
    direction: DefectKind | None = None
    seen: StrictBool = False


def read_hypotheses(given: Hypotheses) -> list[Hypothesis]:
    if given is None:
        return []
    if isinstance(given, str | os.PathLike | Mapping | Rule):
        given = [Path(given) if isinstance(given, str) and _names_a_file(given) else given]
    if not isinstance(given, Iterable):
        raise OptionError(f"The hypotheses option is {given!r}. Pass a list or a file. {_SHAPE}")
    hypotheses = []
    for number, item in enumerate(given, 1):
        if isinstance(item, os.PathLike):
            hypotheses += _from_file(Path(item).expanduser())
        else:
            hypotheses.append(_from_item(item, f"Hypothesis {number}"))
    return hypotheses


def _names_a_file(text: str) -> bool:
    return text.lower().endswith((".toml", ".json", ".txt", ".md")) or os.path.isfile(text)


def _from_file(path: Path) -> list[Hypothesis]:
    text, is_toml = read_typed(path), path.suffix.lower() == ".toml"
    try:
        content = parse_toml(text) if is_toml else json.loads(text)
    except (ValueError, RecursionError) as error:
        # A reply from a chat comes with prose or a code fence around it.
        is_reply = not is_toml and (text.lstrip()[:1] != "[" or '"hypotheses"' in text)
        if is_reply and (proposal := parse_reply(text)) is not None:
            return list(proposal.hypotheses)
        form = "TOML" if is_toml else "JSON"
        raise OptionError(f"{path} is not valid {form} ({error}). {_SHAPE}") from error
    if isinstance(content, dict) and "hypotheses" in content and not is_toml:
        if (proposal := parse_reply(text)) is not None:
            return list(proposal.hypotheses)
    if isinstance(content, dict) and content.keys() in ({"hypothesis"}, {"hypotheses"}):
        [content] = content.values()
    if not isinstance(content, list):
        raise OptionError(
            f"{path} holds no list of hypotheses. In TOML, start each with [[hypothesis]]; in "
            f"JSON, write a list. {_SHAPE}"
        )
    return [_from_item(item, f"Hypothesis {i} in {path}") for i, item in enumerate(content, 1)]


def _from_item(item: object, place: str) -> Hypothesis:
    if isinstance(item, Hypothesis):
        return item
    if isinstance(item, str | Rule):
        return Hypothesis(rule=str(item))
    if not isinstance(item, Mapping):
        raise OptionError(f"{place} is {shortened(repr(item))}. {_SHAPE}")
    fields = {key: str(value) if isinstance(value, Rule) else value for key, value in item.items()}
    try:
        entry = _Entry.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise OptionError(f"{place}, key {first['loc'][0]!r}: {first['msg']}. {_SHAPE}") from error
    columns = (entry.columns,) if isinstance(entry.columns, str) else tuple(entry.columns)
    if entry.rule is None and not columns and not entry.why:
        raise OptionError(f"{place} is empty. {_SHAPE}")
    return Hypothesis(
        rule=entry.rule, columns=columns, why=entry.why, direction=entry.direction, seen=entry.seen
    )
