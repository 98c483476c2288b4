"""Run a verb, then save and print its result."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from weakspot.errors import OptionError, WeakspotError
from weakspot.io.invocation import running
from weakspot.io.writing import is_device, write_all
from weakspot.options.commands import OUTPUT, Given
from weakspot.progress import notice, stage
from weakspot.wording import CHOOSE_UNANSWERED, WARNING, joined

if TYPE_CHECKING:
    from weakspot.report.result import Result

AnyResult = TypeVar("AnyResult", bound="Result")
_PRINTED_FORMATS = ("text", "json", "markdown", "card")


def deliver(
    verb: Callable[..., AnyResult],
    given: Given,
    also: Mapping[str, Callable[[AnyResult], str | bytes]] | None = None,
) -> AnyResult:
    """Call the verb with all but the output options, which are checked before any work.

    `also` makes further files of the result. An output that fails is reported after all others.
    """
    from weakspot.report.result import format_of

    options, command = _with_hypotheses(given), running()
    assert command is not None
    form, destinations = options.pop("format", "text"), options.pop("out", [])
    if form not in _PRINTED_FORMATS:
        raise OptionError(f"--format is {form!r}. Choose {joined(_PRINTED_FORMATS, 'or')}.")
    forms = {path: format_of(path) for path in destinations}

    with stage("Working"):
        result = verb(**options)
    if command.warnings:
        result = result.model_copy(update={"notes": (*command.warnings, *result.notes)})
    groups: list[Mapping[Any, Callable[[], str | bytes]]] = [
        {path: partial(result._as, own) for path, own in forms.items()},
        *({path: partial(make, result)} for path, make in (also or {}).items()),
        *({path: make} for path, make in command.postponed.items()),
    ]
    failures: list[BaseException] = []
    saved = [path for group in groups for path in _saved(group, failures)]
    with _kept_in(failures):
        _print(result, form)
    with _kept_in(failures):
        for note in result.notes if form != "text" else ():
            if note.startswith(WARNING) and note not in command.warnings:
                notice(note)
        for path in saved:
            notice(f"Saved {path}")
    if failures:
        raise _gravest(failures)
    return result


def fails_either_way(
    verb: Callable[..., AnyResult],
    given: Given,
    result: AnyResult,
    fails: Callable[[AnyResult], bool],
) -> bool:
    """Whether a gate fails as it is, or once the unanswered rows that were left out count."""
    if fails(result) or not any(CHOOSE_UNANSWERED in note for note in result.notes):
        return fails(result)
    options = {k: v for k, v in _with_hypotheses(given).items() if k not in (*OUTPUT, "summary")}
    tables = [
        options[key] for key in ("data", "reference", "target", "log", "join") if key in options
    ]
    if any(table == "-" or is_device(table) for table in tables):
        raise OptionError(
            "The gate cannot pass: some rows are unanswered, and data from a pipe cannot be read "
            f"a second time to count them as wrong. {CHOOSE_UNANSWERED}"
        )
    with stage("Counting unanswered rows as wrong"):
        has_failed = fails(verb(**options, unanswered="wrong"))
    if has_failed:
        notice(f"The gate fails if unanswered rows count as wrong. {CHOOSE_UNANSWERED}")
    return has_failed


def _saved(
    files: Mapping[str, Callable[[], str | bytes]], failures: list[BaseException]
) -> Sequence[str]:
    contents: dict[Any, str | bytes] = {}
    for path, make in files.items():
        with _kept_in(failures):
            contents[path] = make()
    with _kept_in(failures):
        write_all(contents)
        return list(contents)
    return ()


def _print(result: "Result", form: str) -> None:
    from weakspot.report.terminal import print_summary

    try:
        if form == "text":
            print_summary(result._document())
        else:
            sys.stdout.write(result._as(form))
        sys.stdout.flush()
    except OSError as error:
        raise OptionError(
            f"Cannot print the result: {error.strerror}. Send it elsewhere, or save it with --out."
        ) from error


@contextmanager
def _kept_in(failures: list[BaseException]) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A panic in Polars is no Exception.
        failures.append(error)


def _gravest(failures: list[BaseException]) -> BaseException:
    """A fault comes before an ordinary error. It carries the others' messages."""
    first, *others = sorted(failures, key=lambda one: isinstance(one, WeakspotError))
    for other in others:
        first.add_note(f"Error: {other}")
    return first


def _with_hypotheses(given: Given) -> Given:
    options = dict(given)
    hypotheses = [*options.pop("hypothesis", []), *map(Path, options.pop("hypotheses", []))]
    return options | {"hypotheses": hypotheses} if hypotheses else options


def with_metric(given: Given) -> Given:
    """With the function that a metric of the form module:name points to."""
    from weakspot.models.user_model import import_object

    if ":" in given.get("metric", ""):
        return given | {"metric": import_object(given["metric"], "metric")}
    return given
