"""The `weakspot` command. Nothing heavy is imported until a command runs."""

import importlib
import io
import pkgutil
import sys

from weakspot.cli import commands
from weakspot.cli.app import app

__all__ = ["app", "main"]

for _module in pkgutil.iter_modules(commands.__path__):
    importlib.import_module(f"{commands.__name__}.{_module.name}")

_FIRST_IN_HELP = ("demo", "audit", "shift", "groups", "compare", "corroborate", "check")
_LAST_IN_HELP = ("prompt", "report")
app.registered_commands.sort(
    key=lambda one: (
        _FIRST_IN_HELP.index(one.name)
        if one.name in _FIRST_IN_HELP
        else len(_FIRST_IN_HELP) + (one.name in _LAST_IN_HELP)
    )
)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    app(prog_name="weakspot")
