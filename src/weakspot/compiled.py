"""Compile kernels with numba, keep them between runs, and spread them over threads."""

import os
import pickle
import zlib
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context
from functools import cache
from operator import call
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event, serialize
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numpy.typing import NDArray

from weakspot.arrays import Array
from weakspot.progress import notice

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Output = TypeVar("Output")

# Below this many elementary steps, starting threads costs more than it saves.
_STEPS_WORTH_THREADS = 1_000_000
_most_threads = int(numba.config.NUMBA_NUM_THREADS)


def kernel(function: Function) -> Function:
    """Compile on first use. Kernels release the GIL, so plain threads run them in parallel."""
    # numba names a cache after the function, and crashes on one that an earlier release left with
    # argument types that are gone.
    function.__qualname__ += f"_{zlib.crc32(repr(function.__annotations__).encode()):08x}"
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # No folder is writable, so every process compiles for itself.
        dispatcher._cache = _ForgivingCache(function)
    return cast(Function, dispatcher)


class _WithChecksum(CompileResultCacheImpl):  # type: ignore[misc]
    """Damaged machine code would crash the process, or compute something else."""

    def reduce(self, cres: Any) -> tuple[int, bytes]:
        content = serialize.dumps(super().reduce(cres))
        return zlib.crc32(content), content

    def rebuild(self, target_context: Any, payload: tuple[int, bytes]) -> Any:
        checksum, content = payload
        if zlib.crc32(content) != checksum:
            raise ValueError("The cached kernel is damaged.")
        return super().rebuild(target_context, pickle.loads(content))


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """With numba's own, a damaged file ends every later run, and a full disk this one."""

    _impl_class = _WithChecksum

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def thread_count(steps: float) -> int:
    """The threads to use for work of that size; `NUMBA_NUM_THREADS` sets the most."""
    return _most_threads if steps >= _STEPS_WORTH_THREADS else 1


def in_threads(
    function: Callable[[Item], Output], items: Iterable[Item], threads: int
) -> list[Output]:
    """The caller works too, so a call from within another cannot wait for a free thread."""
    if threads == 1:
        return [function(item) for item in items]
    waiting, outputs = deque(enumerate(items)), dict[int, Output]()

    def work() -> None:
        try:
            while True:
                try:
                    place, item = waiting.popleft()
                except IndexError:
                    return
                outputs[place] = function(item)
        finally:
            waiting.clear()

    helpers = [_pool(os.getpid()).submit(copy_context().run, work) for _ in range(threads - 1)]
    try:
        work()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return [outputs[place] for place in range(len(outputs))]


def side_by_side(
    first: Callable[[], Item], second: Callable[[], Output], steps: float
) -> tuple[Item, Output]:
    """While one runs Python, the other's kernels keep a second core busy."""
    jobs: list[Callable[[], Any]] = [first, second]
    one, other = in_threads(call, jobs, min(thread_count(steps), 2))
    return one, other


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork has none of its parent's threads."""
    return ThreadPoolExecutor(int(numba.config.NUMBA_NUM_THREADS), "weakspot")


def readonly(array: Array) -> Array:
    """A kernel is compiled for each array type, and Polars gives writable or read-only ones."""
    view = array.view()
    view.flags.writeable = False
    return view


def looked_up(values: Array, places: NDArray[np.uint32], out: Array | None = None) -> Array:
    """`values[places]`, without NumPy's copy of the places as wider integers."""
    if len(places) < _STEPS_WORTH_THREADS // 10:
        return values.take(places, out=out)
    found = np.empty(len(places), values.dtype) if out is None else out
    _look_up(values, np.require(places, requirements=["C", "W"]), found)
    return found


@kernel
def _look_up(values: Array, places: NDArray[np.uint32], found: Array) -> None:
    for row in range(len(places)):
        found[row] = values[places[row]]


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Numba sends this event only when it finds nothing in its cache."""

    shown = False

    def on_start(self, compile_event: Any) -> None:
        module = compile_event.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("weakspot.") and not self.shown:
            self.shown = True
            notice(
                "weakspot is compiling its numerical code for this machine. Later runs skip this "
                "step."
            )

    def on_end(self, compile_event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
