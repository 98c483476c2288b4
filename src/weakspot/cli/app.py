"""The application, and how a command is declared."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

import typer

from weakspot.cli.config import FILE_NAME, with_config
from weakspot.errors import WeakspotError
from weakspot.wording import printable

EXIT_GATE_FAILED = 1
EXIT_UNUSABLE_INPUT = 2
EXIT_INTERRUPTED = 130

Given: TypeAlias = dict[str, Any]
"""The arguments and options that the user set, by their names in Python."""

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@dataclass(frozen=True)
class Argument:
    help: str
    is_optional: bool = False


@dataclass(frozen=True)
class Option:
    """It has no default here: an option that is not set takes the Python function's default."""

    type: Any
    help: str
    metavar: str | None = None
    flag: str | None = None
    """By default the name, with hyphens."""


_CONFIG = {
    "config": Option(str, f"A file of options ({FILE_NAME}, if it is in this folder).", "FILE"),
    "no_config": Option(bool, f"Ignore {FILE_NAME}."),
}
_configurable: dict[str, dict[str, Option]] = {}
"""The options of each command that `weakspot.toml` can set."""


def command(
    name: str, *groups: Mapping[str, Argument | Option], parent: typer.Typer = app
) -> Callable[[Callable[[Given], int | None]], None]:
    """Declare a command whose function takes what was given and returns the exit status."""

    def register(run: Callable[[Given], int | None]) -> None:
        specs = {key: spec for group in groups for key, spec in group.items()}
        if parent is app:
            _configurable[name] = {k: spec for k, spec in specs.items() if isinstance(spec, Option)}
            specs |= _CONFIG

        def invoke(**values: Any) -> None:
            given = {k: v for k, v in values.items() if v is not None and v != []}
            try:
                status = run(with_config(given, name, _configurable) if parent is app else given)
            except WeakspotError as error:
                typer.echo(f"Error: {printable(str(error))}", err=True)
                status = EXIT_UNUSABLE_INPUT
            except MemoryError:
                typer.echo("Error: out of memory. Try fewer rows or columns.", err=True)
                status = EXIT_UNUSABLE_INPUT
            except KeyboardInterrupt:
                typer.echo("Interrupted.", err=True)
                status = EXIT_INTERRUPTED
            raise typer.Exit(status or 0)

        parameters = [_parameter(*item) for item in specs.items()]
        invoke.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        invoke.__annotations__ = {one.name: one.annotation for one in parameters}
        parent.command(name, help=inspect.getdoc(run))(invoke)

    return register


def _parameter(name: str, spec: Argument | Option) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    if isinstance(spec, Argument):
        argument = typer.Argument(help=spec.help, metavar=name.upper(), show_default=False)
        default = None if spec.is_optional else inspect.Parameter.empty
        return inspect.Parameter(name, kind, default=default, annotation=Annotated[str, argument])
    flag = spec.flag or "--" + name.replace("_", "-")
    option = typer.Option(flag, help=spec.help, metavar=spec.metavar, show_default=False)
    return inspect.Parameter(
        name, kind, default=None, annotation=Annotated[spec.type | None, option]
    )


def _print_version(wanted: bool) -> None:
    if wanted:
        from weakspot import __version__

        typer.echo(f"weakspot {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find where a model fails, prove it, and say how far its score can be trusted.

    Start with: weakspot demo
    """
