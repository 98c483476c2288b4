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


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    app(prog_name="weakspot")
