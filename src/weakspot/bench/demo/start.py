"""Make the demo's benchmark, or reopen it, and serve it."""

import json
import os
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

from weakspot.bench import people
from weakspot.bench.demo import model
from weakspot.bench.folder import TASK_FILE, Bench, latest_round
from weakspot.bench.importing import add_examples
from weakspot.bench.web.app import serve
from weakspot.errors import OptionError

_TOKENS_FILE = "demo-tokens.json"
_ROLES = {"Owner": "owner"} | {f"Contributor {n}": "contributor" for n in range(1, 5)}


def run_demo(folder: str, say: Callable[[str], None], **address: Any) -> None:
    def announce(at: str) -> None:
        say(
            f"The demo is running, and keeps its data in {folder}. Press Ctrl+C to stop it. Open "
            "one of these links in a browser to sign in as that person:"
        )
        for name, token in _tokens(bench).items():
            renew = f'weakspot bench invite {folder} "{name}" --renew'
            say(f"  {name:<15}{people.link(at, token) if token else f'For a new link: {renew}'}")

    with demo_bench(Path(folder).expanduser()) as bench:
        serve(bench, announce, **address)


def _tokens(bench: Bench) -> dict[str, str | None]:
    """The demo keeps its tokens, to print the same links again. None is one that it cannot show."""
    path = bench.folder / _TOKENS_FILE
    kept = json.loads(path.read_text()) if path.exists() else {}
    known = {person.name for person in people.invited(bench)}
    kept |= {name: people.invite(bench, name, _ROLES[name]) for name in _ROLES if name not in known}
    with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        json.dump(kept, file)
    return {
        name: kept[name] if name in kept and people.person_with(bench, kept[name]) else None
        for name in _ROLES
    }


def demo_bench(folder: Path) -> Bench:
    text = files("weakspot.bench.demo").joinpath(TASK_FILE).read_text("utf-8")
    is_there = (folder / TASK_FILE).exists()
    bench = Bench(folder) if is_there else Bench.create(folder, text, "The demo's task")
    if bench.task.model.retrain != f"{model.__name__}:retrain":
        raise OptionError(f"{folder} contains another benchmark. Name a new folder with --dir.")
    first = bench.folder / "models" / "round-1"
    if not (first / "head.npz").exists():
        first.mkdir(parents=True, exist_ok=True)
        model.retrain(model.sentences("start.tsv").clear(), first)
    with bench.database.reading() as connection:
        round = latest_round(connection)
    if round.number == 1 and not round.closed:
        rows = [("The demo", row) for row in model.sentences("tricky.tsv").to_dicts()]
        add_examples(bench, rows, machine=True, made_by="a language model")
    return bench
