"""How a command is declared, and the flags that only commands have."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from weakspot.options.declaration import Flags, Option

Given: TypeAlias = dict[str, Any]
"""The arguments and options that the user set, by their names in Python."""


GATE = {"fail_on_findings": Option(bool, "Exit with status 1 if any finding is confirmed.")}

OUTPUT = {
    "format": Option(
        str,
        "What to print: text, json, markdown, or card for a model card.",
        "NAME",
        default="text",
    ),
    "out": Option(
        list[str],
        "Save the report. The file's ending sets the format: .html, .md, .json, or .card.md for a "
        "model card.",
        "FILE",
    ),
}

HYPOTHESIS = {
    "hypothesis": Option(
        list[str],
        'A subgroup in which you suspect a failure, written as a rule such as "age >= 60".',
        "RULE",
    )
}


def is_destination(option: str) -> bool:
    """Whether the option names a file that is written."""
    return option in ("out", "junit", "checkpoint") or option.startswith("save_")


@dataclass(frozen=True)
class Command:
    name: str
    parameters: Flags
    run: Callable[[Given], int | None]
    """Returns the exit status. Its docstring is the command's help."""


def command(name: str, *groups: Flags) -> Callable[[Callable[[Given], int | None]], Command]:
    return partial(Command, name, {key: one for group in groups for key, one in group.items()})
