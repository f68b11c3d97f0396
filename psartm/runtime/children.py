"""Child processes for the tasks that hold the GIL. The main module must be safe to import.

The standard library's pool has one pipe for all its processes. It hangs if a process is killed
while it writes there, and its processes outlive a killed parent. Here each has its own pipe.
"""

import multiprocessing
import signal
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import Empty, SimpleQueue
from typing import Any

from psartm.runtime.tasks import Outcome, Parcel, attempt, for_sending
from psartm.util.errors import PsartmError


class Children:
    """One child for each thread that asks at the same time. They serve one step after another."""

    def __init__(self) -> None:
        self._all: list[_Child] = []
        self._idle = SimpleQueue[_Child]()

    def attempt(self, function: Parcel, item: Any) -> Outcome:
        try:
            child = self._idle.get_nowait()
        except Empty:
            child = _Child()
            self._all.append(child)
        try:
            return child.attempt(function, item)
        finally:
            self._idle.put(child)

    def close(self) -> None:
        """This also frees any thread that waits for a child."""
        while self._all:
            self._all.pop().close()


class _Child:
    """A process that calls functions for this one, and ends when this one does."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self._function: Parcel | None = None  # The last one that it was sent.
        # Ctrl-C reaches the whole group, but only the parent should react to it.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            self._process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
            theirs.close()

    def attempt(self, function: Parcel, item: Any) -> Outcome:
        try:
            self._pipe.send((None if function is self._function else function, item))
            self._function = function
            return self._pipe.recv()
        except (EOFError, OSError):
            error = PsartmError(
                f"Process {self._process.pid}, which was reading the input, has died. "
                "If memory ran out, give fewer --threads."
            )
            return Outcome(None, error, [])

    def close(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    function: Any = None
    with suppress(EOFError, OSError):  # The parent has ended.
        while True:
            new, item = pipe.recv()
            function = new or function
            pipe.send(for_sending(attempt(function, item)))
