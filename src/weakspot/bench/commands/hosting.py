"""The commands that create a benchmark, serve it and let people in."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from weakspot.bench import flags
from weakspot.bench.commands.shared import need_extra, on_bench, say
from weakspot.errors import OptionError
from weakspot.options.commands import Given, command
from weakspot.options.declaration import Option
from weakspot.progress import notice

if TYPE_CHECKING:
    from weakspot.bench.folder import Bench

_DEFAULT_ADDRESS = "http://127.0.0.1:8000"


@command("init", flags.DIR, flags.NEW, flags.MODEL)
def _init(given: Given) -> None:
    """Create a benchmark in a new folder.

    For example:

    weakspot bench init reviews --class positive --class negative --model my_code:model

    The model is given a Polars DataFrame with a row for each example and the column "text", not a
    list of texts. It returns one class for each row. So my_code.py could be:

    \b
    def model(table):
        return ["positive" if "good" in t else "negative" for t in table["text"]]
    """
    need_extra()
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
        "Next, start the server:\n"
        f"  weakspot bench serve {folder}\n"
        "Then, in another terminal, get your own link to it:\n"
        f"  weakspot bench invite {folder} YOUR_NAME --role owner"
    )


@on_bench("invite", flags.NAME, flags.INVITATION, flags.FORMAT)
def _invite(bench: "Bench", given: Given) -> None:
    """Invite a person, and print their private link.

    The link is shown only once. If it is lost, make a new one with --renew.
    """
    from weakspot.bench import people

    address = given.get("url") or bench.address()
    token = people.invite(bench, given["name"], given.get("role"), renew="renew" in given)
    url = people.link(address or _DEFAULT_ADDRESS, token)
    say(given, {"token": token, "url": url}, url)
    if not address:
        notice(
            f"The server has not been started yet, so this link assumes {_DEFAULT_ADDRESS}. If you "
            "serve it on another host or port, change that part of the link."
        )


@on_bench("revoke", flags.NAME)
def _revoke(bench: "Bench", given: Given) -> None:
    """End a person's access immediately.

    Their examples and votes are kept.
    """
    from weakspot.bench.people import revoke

    revoke(bench, given["name"])
    say(given, None, f"Revoked the invitation of {given['name']}.")


@on_bench(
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


@command(
    "demo",
    {"dir": Option(str, "The folder to keep the demo in. Default: weakspot-bench.", "DIR")},
    flags.ADDRESS,
)
def _demo(given: Given) -> None:
    """Try it out: fool a small sentiment model in your browser.

    Run it again to continue where you stopped.
    """
    need_extra()
    from weakspot.bench.demo.start import run_demo

    run_demo(given.pop("dir", "weakspot-bench"), typer.echo, **given)
