"""Write every sample into a folder, with a README that describes them."""

import importlib
import pkgutil
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from weakspot import demo
from weakspot.demo.sample import Sample
from weakspot.errors import OptionError
from weakspot.io.export import table_bytes
from weakspot.io.writing import write_all
from weakspot.progress import notice
from weakspot.wording import WARNING, counted, joined

_ORIGINS = {"adult": "Derived from Adult", "simulated": "Simulated"}
_INTRODUCTION = """\
# Sample files for weakspot

The examples in weakspot's manual read these files. They are for learning the commands. Simulated
files were made up, and say nothing about any real model, place or person. Files derived from Adult
describe real people in a 1994 census survey; their descriptions say what was changed or added.

| File | What it holds | Origin |
|---|---|---|"""


def all_samples() -> list[Sample]:
    names = [one.name for one in pkgutil.iter_modules(demo.__path__)]
    modules = [importlib.import_module(f"{demo.__name__}.{name}") for name in names]
    found = [one for module in modules if hasattr(module, "samples") for one in module.samples()]
    return sorted(found, key=lambda one: one.name)


def save_samples(folder: str) -> str:
    """Add the files that the folder lacks, and return a line that says so."""
    home, samples = Path(folder).expanduser(), all_samples()
    contents = {home / one.name: _bytes_of(one) for one in samples}
    contents[home / "README.md"] = _readme(samples).encode()
    try:
        home.mkdir(parents=True, exist_ok=True)
        present = [path for path in contents if path.exists() or path.is_symlink()]
        changed = [p.name for p in present if not p.is_file() or p.read_bytes() != contents[p]]
    except OSError as error:
        raise OptionError(
            f"Cannot write the samples to {folder}: {error.strerror}. Name another folder with "
            "--data."
        ) from error
    missing = [path for path in contents if path not in present]
    write_all({path: contents[path] for path in missing})
    if changed:
        notice(
            f"{WARNING}Your own version of {joined(changed)} is already there in {folder}, and "
            "was kept. To get the original, name another folder with --data."
        )
    if not missing:
        return f"The sample files are already in {folder}."
    return f"Saved {counted(len(missing), 'sample file')} in {folder}."


def _bytes_of(sample: Sample) -> bytes:
    if isinstance(sample.content, str):
        return sample.content.encode()
    return table_bytes(sample.content, sample.name)


def _readme(samples: Sequence[Sample]) -> str:
    rows = [f"| `{one.name}` | {one.description} | {_ORIGINS[one.origin]} |" for one in samples]
    credit = (files(demo) / "CREDIT.md").read_text(encoding="utf-8")
    return "\n".join([_INTRODUCTION, *rows, "", "## Credit", "", credit])
