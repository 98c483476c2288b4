"""The application, which gathers the commands of the verbs and of `bench`."""

import inspect
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Annotated, Any

import typer

from weakspot import verbs
from weakspot.bench.commands import aiming, data, hosting, running
from weakspot.cli import tools
from weakspot.cli.config import FILE_NAME, with_config
from weakspot.cli.databases import TABLE, with_database_tables
from weakspot.cli.failures import status_of
from weakspot.cli.help_layout import GroupedCommands, GroupedOptions
from weakspot.io.invocation import invocation
from weakspot.io.remote import without_secrets
from weakspot.options.commands import Command, Given, is_destination
from weakspot.options.declaration import Argument, Option
from weakspot.progress import notice
from weakspot.wording import WARNING

app = typer.Typer(
    cls=GroupedCommands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


_CONFIG = {
    "config": Option(
        str, f"Read options from this file. Default: {FILE_NAME}, if this folder has one.", "FILE"
    ),
    "no_config": Option(bool, f"Ignore {FILE_NAME}."),
}


def _add_commands() -> None:
    modules = [tools, *(verbs.module_of(verb, "command") for verb in verbs.NAMES)]
    commands = {one.name: one for module in modules for one in _commands_in(module)}
    configurable = {
        name: {key: spec for key, spec in one.parameters.items() if isinstance(spec, Option)}
        for name, one in commands.items()
    }
    for name in commands:
        own = commands[name].parameters
        reads_tables = "types" in own and any(isinstance(one, Argument) for one in own.values())
        one = replace(
            commands[name], parameters={**own, **(TABLE if reads_tables else {}), **_CONFIG}
        )
        _add(app, one, partial(with_config, command=name, commands=configurable))
    bench = typer.Typer(cls=GroupedCommands, no_args_is_help=True, rich_markup_mode=None)
    app.add_typer(
        bench, name="bench", help="Run a benchmark in which people try to fool the model."
    )
    for module in (hosting, running, data, aiming):
        for one in _commands_in(module):
            _add(bench, one, dict)


def _commands_in(module: ModuleType) -> list[Command]:
    return [one for one in vars(module).values() if isinstance(one, Command)]


class _CountingFlags(GroupedOptions):
    """Of a flag that takes one value, the parser silently keeps the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, in_order = self.make_parser(ctx).parse_args(list(args))
        ctx.obj = [
            f"{WARNING}{'/'.join([*flag.opts, *flag.secondary_opts])} was given {times} times, "
            "but takes one value. Only the last was used."
            for flag, times in Counter(in_order).items()
            if times > 1 and not flag.multiple
        ]
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            if isinstance(message := getattr(error, "message", None), str):
                error.message = without_secrets(message)  # type: ignore[attr-defined]
            raise


def _add(parent: typer.Typer, command: Command, completed: Callable[[Given], Given]) -> None:
    def run(flags: Given, warnings: list[str]) -> int | None:
        for warning in warnings:
            notice(warning)
        if "table" not in command.parameters:
            return run_with(flags, warnings)
        with with_database_tables(flags, command.parameters) as opened:
            return run_with(opened, warnings)

    def run_with(flags: Given, warnings: list[str]) -> int | None:
        given = completed(flags)
        outputs = [value for key, value in given.items() if is_destination(key)]
        paths = [path for one in outputs for path in (one if isinstance(one, list) else [one])]
        inputs = [value for key, value in given.items() if not is_destination(key)]
        with invocation(paths, [*inputs, flags.get("config", FILE_NAME)], warnings):
            return command.run(given)

    def invoke(_context: typer.Context, **values: Any) -> None:
        flags = {k: v for k, v in values.items() if v is not None and v != []}
        raise typer.Exit(status_of(partial(run, flags, _context.obj)))

    parameters = [
        inspect.signature(invoke).parameters["_context"],
        *(_parameter(*item) for item in command.parameters.items()),
    ]
    invoke.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    invoke.__annotations__ = {one.name: one.annotation for one in parameters}
    parent.command(command.name, cls=_CountingFlags, help=inspect.getdoc(command.run))(invoke)


def _parameter(name: str, spec: Argument | Option) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    if isinstance(spec, Argument):
        argument = typer.Argument(help=spec.help, metavar=name.upper(), show_default=False)
        default = None if spec.is_optional else inspect.Parameter.empty
        taken = list[str] | None if spec.is_list else str
        return inspect.Parameter(name, kind, default=default, annotation=Annotated[taken, argument])
    flag = spec.flag or "--" + name.replace("_", "-")
    help = spec.help + " Can be repeated." * (spec.type == list[str])
    if spec.default:
        help = f"{help} Default: {'yes' if spec.default is True else spec.default}."
    option = typer.Option(flag, help=help, metavar=spec.metavar, show_default=False)
    return inspect.Parameter(
        name, kind, default=None, annotation=Annotated[spec.type | None, option]
    )


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"weakspot {version('weakspot')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find where a model fails, prove it, and say how far its score can be trusted.

    To see it work, run "weakspot demo". For a command's options, run "weakspot COMMAND --help".
    """


_add_commands()
