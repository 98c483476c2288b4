"""The model in the loop: a Python object or an HTTP endpoint that the owner named."""

import contextlib
import json
import os
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Sequence
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit

import polars as pl

from weakspot.bench.fields import Inputs
from weakspot.bench.refusals import InvalidError
from weakspot.bench.task import Task
from weakspot.errors import ModelError
from weakspot.models.background import in_background
from weakspot.models.text_pipelines import reads_texts
from weakspot.models.user_model import call_model, import_object, load_model
from weakspot.wording import counted, plain_number, shortened

HOME = "{bench}"
"""In a stored reference it stands for the benchmark's folder, so that the folder can move."""

_BATCH = 32
_LONGEST_REPLY = 2**24
_MOST_STUCK_CALLS = 32


class Model:
    def __init__(self, reference: str, task: Task, folder: Path) -> None:
        """`reference` is a URL, `module:name`, or `module:loader#argument`, which makes one."""
        self._task = task
        self._ask = (
            _endpoint(reference, task)
            if reference.startswith(("http://", "https://"))
            else _local(reference, task, folder)
        )
        self._turns = threading.Semaphore(task.model.concurrency)
        self._threads = threading.Semaphore(task.model.concurrency + _MOST_STUCK_CALLS)

    def predict(self, inputs: Sequence[Inputs]) -> list[str]:
        """The time-out is for each example."""
        outputs = []
        for start in range(0, len(inputs), _BATCH):
            outputs += self._in_time(inputs[start : start + _BATCH])
        try:
            return [self._task.label.predicted(output) for output in outputs]
        except InvalidError as error:
            raise ModelError(f"The model's output does not fit the task: {error}") from error

    def _in_time(self, batch: Sequence[Inputs]) -> list[Any]:
        # A late call is left behind, and gives up its turn.
        seconds = self._task.model.timeout * len(batch)
        deadline = time.monotonic() + seconds
        late = ModelError(
            f"The model did not answer within {plain_number(seconds)} seconds. If it is just "
            'slow, raise "timeout" in the task file.'
        )

        def call() -> list[Any]:
            try:
                return self._ask(batch)
            except ModelError:
                raise
            except BaseException as error:
                raise ModelError(f"The model raised {error!r}.") from error
            finally:
                self._threads.release()

        if not self._turns.acquire(timeout=seconds):
            raise late
        try:
            if not self._threads.acquire(blocking=False):
                raise ModelError("Too many calls to the model are stuck. Restart the server.")
            return in_background(call).result(max(deadline - time.monotonic(), 0))
        except TimeoutError:
            raise late from None
        finally:
            self._turns.release()


def find_object(reference: str, option: str, folder: Path) -> Any:
    """The owner's code may also lie in the benchmark's folder."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    return import_object(reference, option)


def _local(reference: str, task: Task, folder: Path) -> Callable[[Sequence[Inputs]], list[Any]]:
    name, has_argument, argument = reference.partition("#")
    found = find_object(name, "model", folder)
    if has_argument:
        try:
            found = found(argument.replace(HOME, str(folder)))
        except Exception as error:
            raise ModelError(
                f"Cannot load the model {reference!r}: {error!r}. Check the function and its "
                "argument."
            ) from error
    model = load_model(found)
    if _answers_for_columns(model, task):
        raise ModelError(
            f"The model {name!r} returns a prediction for each column instead of each row. It is "
            "given a Polars DataFrame, not a list, and a loop over a DataFrame goes through its "
            f'columns. Loop over one column instead, such as table["{task.input[0].name}"].'
        )

    def ask(batch: Sequence[Inputs]) -> list[Any]:
        frame = task.frame(batch)
        output = call_model(model, frame, frame.columns)
        if output.prediction is not None:
            return output.prediction.to_list()
        names = [score.name for score in output.scores]
        if names[0].startswith("score #") and len(names) == len(task.label.classes):
            names = list(task.label.classes)
        return [names[best] for best in pl.DataFrame(output.scores).to_numpy().argmax(axis=1)]

    return ask


def _answers_for_columns(model: Any, task: Task) -> bool:
    """With one input and one example, such a model's answer would look well formed.

    The trial tables are empty, so that no example is made up. A model may refuse them.
    """
    if reads_texts(model) or any(
        hasattr(model, a) for a in ("n_features_in_", "feature_names_in_")
    ):
        return False
    empty = task.frame([])
    wider = empty.with_columns(empty.to_series().alias("(another column)"))

    def follows_width() -> bool:
        with contextlib.suppress(Exception, SystemExit):
            predict = getattr(model, "predict", model)
            return all(len(predict(table.clone())) == table.width for table in (empty, wider))
        return False

    try:
        return in_background(follows_width).result(task.model.timeout)
    except TimeoutError:
        return False


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """People's text goes to the address that the owner named, and nowhere else."""

    def redirect_request(self, *_arguments: Any, **_options: Any) -> None:
        return None


def _endpoint(url: str, task: Task) -> Callable[[Sequence[Inputs]], list[Any]]:
    headers = {"Content-Type": "application/json"}
    variable = task.model.token_variable
    try:
        # The token is for the task's own endpoint, not for every model that is evaluated.
        is_own = urlsplit(url)[:2] == urlsplit(task.model.target or "")[:2]
    except ValueError as error:
        raise ModelError(f"The model's URL cannot be read: {error}. Correct the URL.") from error
    if variable and is_own:
        if variable not in os.environ:
            raise ModelError(
                f"The task file takes the model's token from the environment variable {variable}, "
                'which is not set. Set it, or change "token_variable".'
            )
        headers["Authorization"] = f"Bearer {os.environ[variable].strip()}"
    opener = urllib.request.build_opener(_NoRedirects)

    def ask(batch: Sequence[Inputs]) -> list[Any]:
        request = urllib.request.Request(url, json.dumps({"inputs": batch}).encode(), headers)
        try:
            with opener.open(request, timeout=task.model.timeout * len(batch) + 1) as reply:
                content = reply.read(_LONGEST_REPLY).decode(errors="replace")
        except HTTPError as error:
            error.close()
            raise ModelError(
                f"The model's server answered {error.code} (an HTTP error). Check its log."
            ) from error
        except (OSError, HTTPException) as error:
            raise ModelError(
                f"Cannot reach the model: {error}. Check that its server is running."
            ) from error
        try:
            predictions = json.loads(content)["predictions"]
        except (ValueError, KeyError, TypeError):
            predictions = None
        if not isinstance(predictions, list) or len(predictions) != len(batch):
            raise ModelError(
                f"The model's server answered {shortened(content)!r}. It must answer "
                f'{{"predictions": [...]}} with {counted(len(batch), "item")}.'
            )
        return predictions

    return ask
