"""What the user is told while work is under way. It all goes to standard error."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from weakspot.wording import printable

if TYPE_CHECKING:
    from rich.live import Live
    from rich.table import Table

DELAY = 1.0
"""Seconds of work before anything is shown."""


@dataclass(eq=False)
class Stage:
    label: str
    total: int | None = None
    done: int = 0
    started: float = field(default_factory=time.monotonic)

    def advance(self, n: int = 1) -> None:
        with _counting:
            self.done += n


class _Display:
    """A line for each open stage, drawn once the work has lasted, and erased at its end."""

    def __init__(self) -> None:
        self._stages: list[Stage] = []
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None
        self._live: Live | None = None

    def open(self, stage: Stage) -> None:
        with self._lock:
            self._stages.append(stage)
            if self._timer is None and _is_terminal():
                self._timer = threading.Timer(DELAY, self._show)
                self._timer.daemon = True
                self._timer.start()

    def close(self, stage: Stage) -> None:
        with self._lock:
            self._stages.remove(stage)
            if self._stages:
                return
            if self._timer is not None:
                self._timer.cancel()
            if self._live is not None:
                self._live.stop()
            self._timer = self._live = None

    def say(self, line: str) -> None:
        with self._lock:
            if self._live is None:
                print(line, file=sys.stderr, flush=True)
            else:
                self._live.console.out(line, highlight=False)

    def _show(self) -> None:
        from rich.console import Console
        from rich.live import Live

        with self._lock:
            if self._timer is threading.current_thread():
                self._live = Live(
                    console=Console(stderr=True),
                    get_renderable=self._lines,
                    transient=True,
                    redirect_stdout=False,
                )
                self._live.start(refresh=True)

    def _lines(self) -> "Table":
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        lines = Table.grid(padding=(0, 2))
        for depth, one in enumerate(list(self._stages)):
            count = f"{one.done:,}/{one.total:,}" if one.total else f"{one.done:,}"
            lines.add_row(
                Text("  " * depth + printable(one.label), no_wrap=True),
                ProgressBar(one.total, one.done, width=20) if one.total else "",
                count if one.total or one.done else "",
                f"{time.monotonic() - one.started:.0f} s",
            )
        return lines


_counting = threading.Lock()
_display = _Display()


@contextmanager
def stage(label: str, total: int | None = None) -> Iterator[Stage]:
    """A piece of long work, shown only on a terminal. `total` counts its steps, if known."""
    current = Stage(label, total)
    _display.open(current)
    try:
        yield current
    finally:
        _display.close(current)


def notice(text: str) -> None:
    _display.say(printable(text))


def _is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
