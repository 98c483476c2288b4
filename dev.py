"""Set up `.venv` with the pinned development versions, then run a task in it.

python3 dev.py test [PYTEST OPTIONS]   the tests
python3 dev.py lint                    ruff, mypy and import-linter
python3 dev.py docs                    build the manual into site/, and check its links
python3 dev.py pin                     rewrite requirements-dev.txt from pyproject.toml
python3 dev.py schema                  rewrite docs/result.schema.json from the result types
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
HOME = ROOT / ".venv"
BIN = HOME / ("Scripts" if os.name == "nt" else "bin")
PINS = ROOT / "requirements-dev.txt"


def run(program, *arguments):
    if status := subprocess.call([BIN / program, *arguments], cwd=ROOT):
        sys.exit(status)


def set_up():
    if not BIN.exists():
        venv.create(HOME, with_pip=True)
    stamp = HOME / "pins.sha256"
    wanted = hashlib.sha256(PINS.read_bytes()).hexdigest()
    if not stamp.exists() or stamp.read_text() != wanted:
        print("Installing the development packages into .venv ...", flush=True)
        run("python", "-m", "pip", "install", "--quiet", "--requirement", PINS)
        stamp.write_text(wanted)
    if not any(HOME.glob("[Ll]ib/**/site-packages/_*weakspot.pth")):
        run("python", "-m", "pip", "install", "--quiet", "--no-deps", "--editable", ROOT)


def test(*options):
    run(
        "pytest", "--quiet", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadgroup", *options
    )


def lint():
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("mypy")
    run("lint-imports")


def docs():
    run("mkdocs", "build", "--strict")


def pin():
    sources = ("pyproject.toml", "--all-extras", "--group=dev")
    form = ("--universal", "--python-version=3.11", "--no-header", "--no-annotate", "--quiet")
    run("uv", "pip", "compile", *sources, *form, "--output-file", PINS)


def schema():
    code = "import json, weakspot.saved_results as s; print(json.dumps(s.json_schema(), indent=1))"
    text = subprocess.check_output([BIN / "python", "-c", code], cwd=ROOT)
    (ROOT / "docs" / "result.schema.json").write_bytes(text)


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (test, lint, docs, pin, schema)}
    task = tasks.get("".join(sys.argv[1:2]))
    if task is None:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("weakspot needs Python 3.11 or later.")
    set_up()
    task(*sys.argv[2:])
