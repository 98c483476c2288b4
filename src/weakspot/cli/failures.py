"""Give each way in which a command can fail its message and its exit status."""

import os
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress

from weakspot import exit_status
from weakspot.errors import WeakspotError
from weakspot.io.remote import without_secrets
from weakspot.wording import printable


def status_of(run: Callable[[], int | None]) -> int:
    """Python itself exits with 1 after a crash, which would be taken for a gate's verdict."""
    try:
        status = run() or exit_status.DONE
        if sys.stdout is not None:
            sys.stdout.flush()
    except BaseException as error:
        return reported(error)
    return status


def reported(error: BaseException) -> int:
    status, message = _explained(error)
    with suppress(OSError, ValueError):
        lines = [*message.split("\n"), *getattr(error, "__notes__", ())]
        print(*map(printable, lines), sep="\n", file=sys.stderr, flush=True)
    return status


def _explained(error: BaseException) -> tuple[int, str]:
    # Typer and Rich answer a closed pipe by exiting with 1.
    if isinstance(error, SystemExit) and isinstance(error.__context__, BrokenPipeError):
        error = error.__context__
    match error:
        case KeyboardInterrupt():
            return exit_status.INTERRUPTED, "Interrupted."
        case WeakspotError():
            cause = printable(without_secrets(str(error)))
        case MemoryError():
            cause = "weakspot ran out of memory. Try fewer rows or columns."
        case BrokenPipeError():
            cause = (
                "the program that was reading the output closed it early. To save the whole "
                "result in a file, use --out."
            )
        case OSError(strerror=str(reason)):
            cause = f"cannot use {error.filename or 'a file or the output'}: {reason}."
        case SystemExit():
            cause = (
                f"code that weakspot called ended the program with status {error.code!r}. If your "
                "module parses command-line arguments or calls sys.exit, move that code under this "
                'line: if __name__ == "__main__":'
            )
        case _:
            return exit_status.FAULT, (
                f"{''.join(traceback.format_exception(error))}Error: this is a bug in weakspot, "
                "and says nothing about the model. Please report it with the lines above."
            )
    return exit_status.UNUSABLE, f"Error: {cause}"


def drop_unwritable_output() -> None:
    """Or Python would try to write it once more at its exit, and change the status to 120."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
