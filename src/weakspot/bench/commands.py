"""`weakspot bench`: the commands of a dynamic benchmark."""

import importlib.util
import json
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from weakspot.bench import flags
from weakspot.errors import ModelError, OptionError, WeakspotError
from weakspot.options.commands import GATE, HYPOTHESIS, OUTPUT, Command, Given, command
from weakspot.options.common import ExamplesOption, SeedOption
from weakspot.options.context import ContextOptions
from weakspot.options.declaration import Argument, Flags, Option
from weakspot.options.search import SearchOptions
from weakspot.progress import notice
from weakspot.verbs.audit.command import deliver_gated
from weakspot.wording import counted, printable

if TYPE_CHECKING:
    from weakspot.bench.folder import Bench
    from weakspot.report.document import Document

_NEEDED = ("fastapi", "uvicorn", "sqlalchemy", "alembic")


def _need_extra() -> None:
    if missing := [module for module in _NEEDED if not importlib.util.find_spec(module)]:
        raise WeakspotError(
            f"The bench command needs the package {missing[0]}, which is not installed. It comes "
            'with the bench extra. In a clone of weakspot, run: pip install ".[bench]"'
        )


def _on_bench(
    name: str, *groups: Flags
) -> Callable[[Callable[["Bench", Given], int | None]], Command]:
    """Declare a command whose first argument is the benchmark's folder."""

    def register(run: Callable[["Bench", Given], int | None]) -> Command:
        @command(name, flags.DIR, *groups)
        @wraps(run)
        def _opened(given: Given) -> int | None:
            _need_extra()
            from weakspot.bench.folder import Bench

            if flags.FORMAT in groups and given.get("format") not in (None, "text", "json"):
                raise OptionError(f"--format is {given['format']!r}. Choose text or json.")
            with Bench(given.pop("dir")) as bench:
                return run(bench, given)

        return _opened

    return register


def _say(given: Given, facts: object, *text: "str | Document") -> None:
    from weakspot.report.terminal import print_summary

    if given.get("format") == "json":
        typer.echo(json.dumps(facts, indent=2))
        return
    for part in text:
        if isinstance(part, str):
            typer.echo(printable(part))
        else:
            print_summary(part)


@command("init", flags.DIR, flags.NEW, flags.MODEL)
def _init(given: Given) -> None:
    """Create a benchmark in a new folder.

    For example:

    weakspot bench init reviews --class positive --class negative --model my_code:model
    """
    _need_extra()
    from weakspot.bench.folder import TASK_FILE, Bench
    from weakspot.bench.task import starter_task
    from weakspot.io.text_files import read_text

    folder, source = given["dir"], given.get("task")
    if (source is None) == ("class_" not in given) or (source and "model" in given):
        raise OptionError(
            "Describe the task in one of two ways: give --class for each class, with an optional "
            "--model, or give only --task with a task file."
        )
    if source:
        text = read_text(Path(source).expanduser())
    else:
        text = starter_task(Path(folder).resolve().name, given["class_"], given.get("model"))
    Bench.create(folder, text, source or "The task", given.get("database")).database.close()
    typer.echo(
        f"Created the benchmark {folder}. You can edit its task in {Path(folder) / TASK_FILE}. "
        "Next, invite yourself and start the server:"
    )
    typer.echo(f"  weakspot bench invite {folder} YOUR_NAME --role owner")
    typer.echo(f"  weakspot bench serve {folder}")


@_on_bench("invite", flags.NAME, flags.INVITATION, flags.FORMAT)
def _invite(bench: "Bench", given: Given) -> None:
    """Invite a person, and print their private link.

    The link is shown only once. If it is lost, make a new one with --renew.
    """
    from weakspot.bench import people

    address = given.get("url") or bench.address()
    token = people.invite(bench, given["name"], given.get("role"), renew="renew" in given)
    url = people.link(address, token)
    _say(given, {"token": token, "url": url}, url)


@_on_bench("revoke", flags.NAME)
def _revoke(bench: "Bench", given: Given) -> None:
    """End a person's access immediately.

    Their examples and votes are kept.
    """
    from weakspot.bench.people import revoke

    revoke(bench, given["name"])
    _say(given, None, f"Revoked the invitation of {given['name']}.")


@_on_bench(
    "serve",
    flags.ADDRESS,
    {"url": Option(str, "The address that people use, if the server is behind a proxy.", "URL")},
)
def _serve(bench: "Bench", given: Given) -> None:
    """Start the web server, with the pages and the HTTP API.

    It runs until you press Ctrl+C.
    """
    from weakspot.bench.web.app import serve

    serve(bench, lambda address: typer.echo(f"Serving at {address} (Ctrl+C stops it)"), **given)


@_on_bench("status", flags.ROUND, flags.FORMAT)
def _status(bench: "Bench", given: Given) -> None:
    """Show how often people fool the model, and the progress.

    This prints the dashboard: the rounds, their error rates and quotas, how well the voters agree,
    and the leaderboard.
    """
    from weakspot.bench import overview

    found = overview.standings(bench, given.get("round"), for_owner=True)
    _say(given, overview.stats(found), overview.dashboard(bench, found))


@_on_bench("close", flags.NEXT_MODEL, flags.FORMAT)
def _close(bench: "Bench", given: Given) -> None:
    """Close the round, retrain the model and open the next.

    The round's examples are frozen as a train and a test split, and the models are scored on the
    test splits. With --model, the next round uses that model and nothing is retrained.
    """
    from weakspot.bench.frozen import folder_of
    from weakspot.bench.rounds import close_and_open

    done = close_and_open(bench, model=_next_model(given))
    sizes = f"{done['train']:,} train, {done['test']:,} test and {done['unused']:,} unused examples"
    lines = [
        f"Closed round {done['round']}, and saved {sizes} in {folder_of(bench, done['round'])}.",
        *done["notes"],
    ]
    _say(given, done, *lines, *([f"Round {done['opened']} is open."] if done["opened"] else []))
    _warn(done["unscored"])
    if done["problem"]:
        raise ModelError(f'{done["problem"]} When that is fixed, run "weakspot bench open".')


@_on_bench("open", flags.NEXT_MODEL)
def _open(bench: "Bench", given: Given) -> None:
    """Open the next round, if closing did not open it.

    Use this after retraining has failed. With --model, it can also change the model of an open
    round in which the model has not answered yet.
    """
    from weakspot.bench.leaderboard import keep_filled
    from weakspot.bench.rounds import open_next

    _say(given, None, f"Round {open_next(bench, _next_model(given)).number} is open.")
    _warn(keep_filled(bench))


def _warn(failures: list[str]) -> None:
    for failure in failures:
        notice(f"Warning: {failure}")


def _next_model(given: Given) -> str | None:
    if "no_model" in given and "model" in given:
        raise OptionError("--model and --no-model contradict each other. Give only one of them.")
    return "" if "no_model" in given else given.get("model")


@_on_bench(
    "evaluate",
    flags.MODEL,
    {"name": Option(str, "The model's name on the leaderboard.", "TEXT")},
    flags.FORMAT,
)
def _evaluate(bench: "Bench", given: Given) -> None:
    """Score models on the test splits, and rank them.

    Give --model to add your own model to the leaderboard. Without it, the models that the rounds
    were collected against are scored.
    """
    from weakspot.bench import documents
    from weakspot.bench.leaderboard import evaluate, leaderboard

    if "name" in given and "model" not in given:
        raise OptionError("--name was given without --model. Add the model that it is the name of.")
    _warn(evaluate(bench, given.get("model"), given.get("name")))
    board = leaderboard(bench)
    _say(given, board.model_dump(mode="json"), documents.ranking(bench.task, board))


@_on_bench(
    "export",
    {
        "out": Option(
            str, "The file to write: .jsonl, .csv or .parquet. Default: print JSON Lines.", "FILE"
        )
    },
    flags.ROUND,
    {"split": Option(str, "Export only this split: train or test.", "NAME")},
)
def _export(bench: "Bench", given: Given) -> None:
    """Export the examples with all their votes."""
    from weakspot.bench import records

    found = records.selected(bench, given.get("round"), given.get("split"))
    if "out" in given:
        records.export(bench, found, given["out"])
        notice(f"Saved {counted(len(found), 'example')} in {given['out']}")
    else:
        typer.echo(records.json_lines(found), nl=False)


@_on_bench(
    "datasheet", {"out": Option(str, "The file to write: .md or .html. Default: print it.", "FILE")}
)
def _datasheet(bench: "Bench", given: Given) -> None:
    """Write the datasheet, which documents the data set.

    It describes the task, who labelled the examples, and what was collected.
    """
    from weakspot.bench import overview
    from weakspot.report.markdown import markdown

    if "out" in given:
        overview.save_datasheet(bench, given["out"])
        notice(f"Saved {given['out']}")
    else:
        typer.echo(markdown(overview.datasheet(bench)), nl=False)


@_on_bench("import", flags.FILE, flags.READING, flags.FORMAT)
def _import(bench: "Bench", given: Given) -> None:
    """Add existing examples and their votes to the open round.

    DynaSent's files can be imported as they are.
    """
    from weakspot.bench.importing import add_examples
    from weakspot.bench.rows import read_rows

    _say_added(given, add_examples(bench, read_rows(given["file"], bench.task, given)))


@_on_bench("contexts", flags.FILE, flags.READING, flags.FORMAT)
def _contexts(bench: "Bench", given: Given) -> None:
    """Add passages or premises for people to write about.

    These are called contexts. The task file must mark at least one input as a context.
    """
    from weakspot.bench.importing import add_contexts
    from weakspot.bench.rows import read_rows

    _say_added(given, add_contexts(bench, read_rows(given["file"], bench.task, given)))


@_on_bench("queue", flags.MACHINE, flags.READING, flags.FORMAT)
def _queue(bench: "Bench", given: Given) -> None:
    """Add machine-made examples for people to validate.

    They are marked as machine-made on the pages and in exports.
    """
    from weakspot.bench.generated_examples import written_by
    from weakspot.bench.importing import add_examples
    from weakspot.bench.rows import read_rows

    if ("file" in given or "perturbations" in given) == ("llm" in given):
        raise OptionError(
            "Say where the examples come from: either --llm, or one or both of --file and "
            "--perturbations."
        )
    asked = {key: given[key] for key in ("count", "seed") if key in given}
    rows = read_rows(given["file"], bench.task, given) if "file" in given else None
    maker = given.get("made_by", given.get("llm"))
    if "perturbations" in given:
        from weakspot.bench.perturbed_examples import altered

        rows = altered(bench, given["perturbations"], rows, **asked)
    elif rows is None:
        rows = written_by(bench, given["llm"], given.get("llm_url"), **asked)
    _say_added(given, add_examples(bench, rows, machine=True, made_by=maker))


def _say_added(given: Given, done: Mapping[str, Any]) -> None:
    from weakspot.bench.plain_words import status_counts

    states = status_counts(done.get("statuses", {}))
    added = counted(done["added"], "example" if "statuses" in done else "context")
    line = f"Added {added} to round {done['round']}."
    if states:
        line += f" Status: {states}."
    if done["skipped"]:
        line += f" Skipped {done['skipped']:,} that had been added before."
    _say(given, done, line)


@_on_bench(
    "audit",
    flags.ROUND,
    *(one.declared() for one in (ContextOptions, SearchOptions, ExamplesOption, SeedOption)),
    HYPOTHESIS,
    GATE,
    OUTPUT,
)
def _audit(bench: "Bench", given: Given) -> int:
    """Find where a round's model failed.

    This runs an audit on one round. The default is the latest round that has predictions.
    """
    from weakspot.bench.records import check_outside_rounds
    from weakspot.bench.weak_spots import audit_round

    for path in given.get("out", ()):
        check_outside_rounds(bench, path, [""])
    return deliver_gated(lambda **asked: audit_round(bench, **asked), given)


@_on_bench(
    "target",
    {"result": Argument("A .json result saved by the audit or the shift command.")},
    {"at_least": Option(int, "The number of examples that each quota asks for. Default: 50.", "N")},
    flags.ROUND,
    flags.FORMAT,
)
def _target(bench: "Bench", given: Given) -> None:
    """Ask writers for examples where the model is weak.

    Each subgroup in which an audit or shift result found a problem, or too little data, becomes a
    quota: a request for a number of examples of that kind.
    """
    from weakspot.bench.weak_spots import target

    asked = given["result"], given.get("at_least", 50), given.get("round")
    number, quotas, warnings = target(bench, *asked)
    for warning in warnings:
        notice(warning)
    facts = {"round": number, "quotas": [one.model_dump(mode="json") for one in quotas]}
    lines = [f"  {one.prompt}" for one in quotas]
    added = f"Added {counted(len(quotas), 'quota')} to round {number}."
    _say(given, facts | {"warnings": warnings}, added, *lines)


@_on_bench(
    "quotas",
    {
        "remove": Option(
            list[str], "Remove the quota with this name. Repeat it to remove several.", "NAME"
        )
    },
    flags.ROUND,
    flags.FORMAT,
)
def _quotas(bench: "Bench", given: Given) -> None:
    """List or remove the quotas that the target command added.

    This covers the open round and the next one.
    """
    from weakspot.bench.weak_spots import coming_quotas, remove_quotas

    round = given.get("round")
    if round not in (None, *coming_quotas(bench)):
        raise OptionError(f"--round is {round}. Name the open round or the next one.")
    if "remove" in given:
        remove_quotas(bench, given["remove"], round)
    coming = {n: added for n, added in coming_quotas(bench).items() if round in (None, n)}
    facts, lines = [], []
    for number, added in coming.items():
        facts += [{"round": number, **one.model_dump(mode="json")} for one in added]
        lines.append(f"Round {number} has {counted(len(added), 'added quota')}.")
        lines += [f"  {one.name}  (at least {one.at_least:,})" for one in added]
    _say(given, {"quotas": facts}, *lines)


@command(
    "demo",
    {"dir": Option(str, "The folder to keep the demo in. Default: weakspot-bench.", "DIR")},
    flags.ADDRESS,
)
def _demo(given: Given) -> None:
    """Try it out: fool a small sentiment model in your browser.

    Run it again to continue where you stopped.
    """
    _need_extra()
    from weakspot.bench.demo.start import run_demo

    run_demo(given.pop("dir", "weakspot-bench"), typer.echo, **given)
