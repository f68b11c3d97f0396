"""A `map` that uses several cores. It keeps the order, and never runs far ahead of its reader."""

import multiprocessing
import signal
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import chain, islice
from multiprocessing.connection import Connection
from queue import Queue
from typing import Any, TypeVar

from psartm.runtime.placement import usable_cores
from psartm.util.errors import PsartmError

T = TypeVar("T")
R = TypeVar("R")

WORTH_PROCESSES = 6  # Fewer items than this are finished before a new process has started.
MOST_PROCESSES = 16  # One reader cannot supply more processes than this.


def in_threads(cores: int | None, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    cores = cores or usable_cores()
    pool, pending = ThreadPoolExecutor(cores), deque[Future[R]]()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * cores:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_processes(cores: int | None, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Map in other processes, for work that holds the GIL. The main module must be safe to import.

    The standard library's pool has one pipe for all its processes. It hangs if a process is killed
    while it writes there, and its processes outlive a killed parent. Here each has its own pipe.
    """
    cores, rest = cores or min(usable_cores(), MOST_PROCESSES), iter(items)
    first = list(islice(rest, WORTH_PROCESSES if cores > 1 else 0))
    if len(first) < WORTH_PROCESSES:
        yield from map(function, chain(first, rest))
        return
    idle = Queue[_Child]()

    def call(item: T) -> R:
        child = idle.get()
        try:
            return child.call(function, item)
        finally:
            idle.put(child)

    # The children end first, which frees any thread that waits for one of them.
    results: Any = in_threads(cores, call, chain(first, rest))
    with closing(results), ExitStack() as children:
        for _ in range(cores):
            idle.put(children.enter_context(closing(_Child())))
        for result in results:  # noqa: UP028, since `yield from` would close the threads first.
            yield result


class _Child:
    """A process that calls functions for this one, and ends when this one does."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        # Ctrl-C reaches the whole group, but only the parent should react to it.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            self._process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
            theirs.close()

    def call(self, function: Callable[[T], R], item: T) -> R:
        try:
            self._pipe.send((function, item))
            error, result = self._pipe.recv()
        except (EOFError, OSError):
            raise PsartmError(
                f"Process {self._process.pid}, which was reading the input, has died. "
                "If memory ran out, give fewer --threads."
            ) from None
        if error:
            raise error
        return result

    def close(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, OSError):  # The parent has ended.
        while True:
            function, item = pipe.recv()
            try:
                answer = None, function(item)
            except Exception as error:
                error.add_note("".join(traceback.format_tb(error.__traceback__)))
                answer = error, None  # type: ignore[assignment]
            pipe.send(answer)
