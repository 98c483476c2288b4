"""What the commands share: opening the folder, and printing."""

import importlib.util
import json
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING

import typer

from weakspot.bench import flags
from weakspot.errors import OptionError, WeakspotError
from weakspot.options.commands import Command, Given, command
from weakspot.options.declaration import Flags
from weakspot.wording import printable

if TYPE_CHECKING:
    from weakspot.bench.folder import Bench
    from weakspot.report.document import Document

_NEEDED = ("fastapi", "uvicorn", "sqlalchemy", "alembic")


def need_extra() -> None:
    if missing := [module for module in _NEEDED if not importlib.util.find_spec(module)]:
        raise WeakspotError(
            f"The bench command needs the package {missing[0]}, which is not installed. It comes "
            'with the bench extra. In a clone of weakspot, run: pip install ".[bench]"'
        )


def on_bench(
    name: str, *groups: Flags
) -> Callable[[Callable[["Bench", Given], int | None]], Command]:
    """Declare a command whose first argument is the benchmark's folder."""

    def register(run: Callable[["Bench", Given], int | None]) -> Command:
        @command(name, flags.DIR, *groups)
        @wraps(run)
        def _opened(given: Given) -> int | None:
            need_extra()
            from weakspot.bench.folder import Bench

            if flags.FORMAT in groups and given.get("format") not in (None, "text", "json"):
                raise OptionError(f"--format is {given['format']!r}. Choose text or json.")
            with Bench(given.pop("dir")) as bench:
                return run(bench, given)

        return _opened

    return register


def say(given: Given, facts: object, *text: "str | Document") -> None:
    from weakspot.report.terminal import print_summary

    if given.get("format") == "json":
        typer.echo(json.dumps(facts, indent=2))
        return
    for part in text:
        if isinstance(part, str):
            typer.echo(printable(part))
        else:
            print_summary(part)
