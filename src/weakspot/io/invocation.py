"""The files of the command that is running, so that no output replaces an input or another one."""

import glob
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from weakspot.errors import OptionError
from weakspot.options.values import Path

_SAVED_RESULT = re.compile(rb'\{\s*"format": 1,\s*"kind"')


@dataclass(frozen=True)
class Invocation:
    destinations: list[str]
    warnings: list[str]
    """About the command line. They go into the result."""
    opened: set[str | bytes] = field(default_factory=set)
    """All that was read, such as a folder's logs, and what the user's model loaded."""
    postponed: dict[Path, Callable[[], str | bytes]] = field(default_factory=dict)
    """What to save once there is a result, which a failure to save must not cost."""


_running: Invocation | None = None


def running() -> Invocation | None:
    """None if weakspot is called from Python."""
    return _running


@contextmanager
def invocation(
    destinations: list[str], inputs: Iterable[object], warnings: list[str]
) -> Iterator[None]:
    global _running
    for at, path in enumerate(destinations):
        if any(_is_same(path, other) for other in destinations[:at]) or _is_stream(path, 1, 2):
            raise OptionError(
                f"Cannot write {path}: another output is written to the same file. Give each "
                "output its own file."
            )
        if _is_stream(path, 0):
            raise _is_an_input(path)
    _watch_what_is_opened()
    outer, _running = _running, Invocation(destinations, warnings)
    try:
        protect(inputs)
        yield
    finally:
        _running = outer


def protect(inputs: Iterable[object]) -> None:
    """Refuse, before any work, a destination of the running command that is one of these."""
    inputs = list(inputs)
    for path in _running.destinations if _running else ():
        refuse_input(path, inputs)


def refuse_input(path: Path, inputs: Iterable[object]) -> None:
    """`inputs` are the values of options; those that are no paths or patterns do not matter."""
    if not os.path.isfile(os.path.expanduser(path)):
        return
    values = (v for value in inputs for v in (value if isinstance(value, list) else [value]))
    sources = [os.path.expanduser(v) for v in values if isinstance(v, str | os.PathLike)]
    files = (one for source in sources for one in (source, *glob.glob(source, recursive=True)))
    if any(os.path.isfile(one) and _is_same(path, one) for one in files):
        raise _is_an_input(path)


def refuse_opened(path: Path) -> None:
    """An earlier report in a folder of logs is opened too, only to see that it is no log."""
    if _running and os.path.isfile(target := os.path.expanduser(path)):
        opened = [os.fsdecode(one) for one in list(_running.opened)]
        if any(os.path.isfile(one) and os.path.samefile(one, target) for one in opened):
            if not is_saved_result(target):
                raise _is_an_input(path)


def is_saved_result(path: Path) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return bool(_SAVED_RESULT.match(file.read(100)))
    return False


def _is_an_input(path: Path) -> OptionError:
    return OptionError(f"Cannot write {path}: it is one of the input files. Choose another name.")


def _is_same(one: Path, other: Path) -> bool:
    first, second = (os.path.realpath(os.path.expanduser(path)) for path in (one, other))
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return os.path.normcase(first) == os.path.normcase(second)


def _is_stream(path: Path, *descriptors: int) -> bool:
    """Whether the shell has redirected one of them from or to that file."""
    with suppress(OSError):
        own = os.stat(os.path.expanduser(path))
        is_file = stat.S_ISREG(own.st_mode)
        return is_file and any(os.path.samestat(own, os.fstat(one)) for one in descriptors)
    return False


@cache
def _watch_what_is_opened() -> None:
    def record(event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and _running:
            path, _mode, flags = details
            if not isinstance(path, int) and not flags & os.O_WRONLY:
                _running.opened.add(os.fspath(path))

    sys.addaudithook(record)
