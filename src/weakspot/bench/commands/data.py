"""The commands that bring examples in and take them out."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import typer

from weakspot.bench import flags
from weakspot.bench.commands.shared import on_bench, say
from weakspot.errors import OptionError
from weakspot.options.commands import Given
from weakspot.options.declaration import Option
from weakspot.progress import notice
from weakspot.wording import counted

if TYPE_CHECKING:
    from weakspot.bench.folder import Bench


@on_bench(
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


@on_bench(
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


@on_bench("import", flags.FILE, flags.READING, flags.FORMAT)
def _import(bench: "Bench", given: Given) -> None:
    """Add existing examples and their votes to the open round.

    DynaSent's files can be imported as they are.
    """
    from weakspot.bench.importing import add_examples
    from weakspot.bench.rows import read_rows

    _say_added(given, add_examples(bench, read_rows(given["file"], bench.task, given)))


@on_bench("contexts", flags.FILE, flags.READING, flags.FORMAT)
def _contexts(bench: "Bench", given: Given) -> None:
    """Add passages or premises for people to write about.

    These are called contexts. The task file must mark at least one input as a context.
    """
    from weakspot.bench.importing import add_contexts
    from weakspot.bench.rows import read_rows

    _say_added(given, add_contexts(bench, read_rows(given["file"], bench.task, given)))


@on_bench("queue", flags.MACHINE, flags.READING, flags.FORMAT)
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
    say(given, done, line)
