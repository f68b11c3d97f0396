"""Generators that run on all MPI ranks, for a program on rank 0.

Every rank, rank 0 too, runs one task at a time in a thread. So its main thread is free to move
messages, and to show that the rank is alive.
"""

import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self

from psartm.protocol.effects import SCHEDULER, Address
from psartm.protocol.messages import Lost
from psartm.runtime.mpi import MpiWorld
from psartm.runtime.world import JobEnded
from psartm.util.errors import LostRankError, PsartmError, error_message
from psartm.util.messages import warn, warnings_diverted_to

# A rank that has a task sends a sign of life this often. One that is silent for so long is lost.
BEAT_SECONDS, SILENT_SECONDS = 5.0, 300.0


class _Output(NamedTuple):
    """What a task has to tell."""

    rank: int
    kind: str  # It is "result", "warning" or "beat". The last output of a task is "error" or "end".
    content: Any = None


@dataclass
class _Task:
    """A call of a generator function, and the outputs that have not been asked for yet."""

    call: Callable[[], Iterator[Any]]
    outputs: deque[_Output] = field(default_factory=deque)
    heard_at: float = 0  # This is on the clock `RankPool._waited`.


class RankPool:
    """Rank 0 gives tasks to the ranks through this. The other ranks run `serve` meanwhile.

    A task's errors and warnings reach the program where they would in one process: at their place
    among the task's results. A warning is given only once, even if several tasks give it.
    """

    def __init__(self, world: MpiWorld) -> None:
        self._world, self.size = world, len(world.places)
        self._idle = deque([*range(1, self.size), 0])
        self._queued: deque[_Task] = deque()
        self._running: dict[int, _Task] = {}  # The key is the rank.
        self._own: deque[_Output] = deque()  # The outputs of this rank's thread.
        self._warned: set[str] = set()
        self._waited = 0.0  # Only time spent listening counts against a silent rank.

    def __enter__(self) -> Self:
        self._world.begin(None)
        return self

    def __exit__(self, *_: object) -> None:
        for rank in range(1, self.size):
            self._send(rank, None)

    def each(
        self, function: Callable[[Any], Iterator[Any]], items: Iterable[Any]
    ) -> list[Iterator[Any]]:
        tasks = [_Task(partial(function, item)) for item in items]
        self._queued += tasks
        self._assign()
        return list(map(self._results, tasks))

    def map(
        self, function: Callable[[Any], Any], items: Iterable[Any], ahead: int | None = None
    ) -> Iterator[Any]:
        pending: deque[Iterator[Any]] = deque()
        for item in items:
            pending += self.each(partial(_one_result, function), [item])
            if len(pending) > min(ahead or sys.maxsize, 2 * self.size):
                yield from pending.popleft()
        for results in pending:
            yield from results

    def _results(self, task: _Task) -> Iterator[Any]:
        while True:
            self._receive()
            while not task.outputs:
                time.sleep(nap := self._world.nap_seconds)
                self._waited += nap
                self._receive()
            _, kind, content = task.outputs.popleft()
            if kind == "result":
                yield content
            elif kind == "warning" and content not in self._warned:
                self._warned.add(content)
                warn(content)
            elif kind == "error":
                raise content
            elif kind == "end":
                return

    def _receive(self) -> None:
        outputs: list[Any] = [message for _, message in self._world.poll()]
        for output in *outputs, *_drained(self._own):
            if isinstance(output, Lost):
                raise LostRankError(f"Rank {output.worker + 1} died.")
            if (task := self._running.get(output.rank)) is None:
                continue  # A sign of life has crossed the end of its task.
            task.heard_at = self._waited
            if output.kind != "beat":
                task.outputs.append(output)
            if output.kind in ("error", "end"):
                del self._running[output.rank]
                self._idle.append(output.rank)
        for rank, task in self._running.items():
            if rank and self._waited - task.heard_at > SILENT_SECONDS:
                raise LostRankError(f"Rank {rank} has not answered for {SILENT_SECONDS:.0f} s.")
        self._assign()

    def _assign(self) -> None:
        while self._idle and self._queued:
            rank, task = self._idle.popleft(), self._queued.popleft()
            self._running[rank], task.heard_at = task, self._waited
            if rank:
                self._send(rank, task.call)
            else:
                _start(task.call, 0, self._own)

    def _send(self, rank: int, message: object) -> None:
        self._world.send(Address("worker", rank - 1), message)


def serve(world: MpiWorld) -> int:
    """Run the tasks of rank 0's pool until it closes. Return this rank's exit code."""
    try:
        world.await_job()
    except JobEnded:  # Rank 0 has found an error in the command, and reports it.
        return 0
    outputs, thread, beat_at = deque[_Output](), None, 0.0
    try:
        while True:
            for _, call in world.poll():
                if call is None:
                    return 0
                thread = _start(call, world.rank, outputs)
            if thread and thread.is_alive() and time.monotonic() > beat_at:
                outputs.append(_Output(world.rank, "beat"))
                beat_at = time.monotonic() + BEAT_SECONDS
            for output in _drained(outputs):
                world.send(SCHEDULER, output)
            time.sleep(world.nap_seconds)
    except JobEnded:  # Under ULFM, mpirun would report success if no rank said otherwise.
        if world.rank == 1:
            print("psartm: Rank 0 died.", file=sys.stderr)
        else:  # mpirun may drop all output that follows the first failed exit.
            time.sleep(1)
        return 1
    except BaseException as error:
        world.report(error)
        return 0


def _start(call: Any, rank: int, outputs: deque[_Output]) -> threading.Thread:
    def tell(kind: str, content: object = None) -> None:
        outputs.append(_Output(rank, kind, content))

    def run() -> None:
        try:
            with warnings_diverted_to(partial(tell, "warning")):
                for result in call():
                    tell("result", result)
        except PsartmError as error:
            tell("error", error)
        except (OSError, MemoryError) as error:
            tell("error", PsartmError(f"On rank {rank}: {error_message(error)}"))
        except BaseException:
            tell("error", PsartmError(f"Rank {rank} failed.\n{traceback.format_exc().rstrip()}"))
        else:
            tell("end")

    (thread := threading.Thread(target=run, daemon=True)).start()
    return thread


def _one_result(function: Callable[[Any], Any], item: Any) -> Iterator[Any]:
    yield function(item)


def _drained(outputs: deque[_Output]) -> Iterator[_Output]:
    while outputs:
        yield outputs.popleft()
