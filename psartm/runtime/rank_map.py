"""A `map` that runs on other MPI ranks. Rank 0 hands out the items, and yields results in order.

The items of a rank that dies or falls silent go to the others, and the first result counts.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, cast

from psartm.protocol.effects import SCHEDULER, Address
from psartm.protocol.messages import Lost
from psartm.runtime.mpi import MpiWorld
from psartm.runtime.node import LONGEST_STEP
from psartm.runtime.placement import cores_per_worker
from psartm.runtime.world import JobEnded
from psartm.util.errors import LostRankError
from psartm.util.messages import warn

HEARTBEAT_SECONDS = 2
LATE_SECONDS = 60  # A rank that is silent for this long loses its items.
PATIENCE_SECONDS = 300  # If all ranks are silent for this long, the job fails.
FIRST_PATIENCE_SECONDS = 3600  # Before their first message, they may be loading a large model.


@dataclass(eq=False)
class _Worker:
    """Rank 0's record of another rank."""

    number: int
    threads: int
    owed: set[int] = field(default_factory=set)  # The numbers of the items that it has.
    heard: float = 0.0
    is_late: bool = False

    @property
    def has_room(self) -> bool:
        return not self.is_late and len(self.owed) <= self.threads


class _Dealer:
    """Rank 0's side. Its clock runs only while it waits, and so not while it reads or writes."""

    def __init__(self, world: MpiWorld, threads: list[int]) -> None:
        self._world = world
        self._workers = {n: _Worker(n, own) for n, own in enumerate(threads)}
        self._items: dict[int, Any] = {}  # Those without a result, by their numbers.
        self._unsent: set[int] = set()
        self._results: dict[int, Any] = {}
        self._now, self._deadline = 0.0, float(FIRST_PATIENCE_SECONDS)

    def add(self, number: int, item: Any) -> None:
        self._items[number] = item
        self._unsent.add(number)
        self._exchange()

    def result(self, number: int) -> Any:
        self._exchange()
        while number not in self._results:
            began = time.monotonic()
            time.sleep(self._world.nap_seconds)
            self._now += min(time.monotonic() - began, LONGEST_STEP)
            self._exchange()
            self._check_silence()
        return self._results.pop(number)

    def _exchange(self) -> None:
        for _, message in self._world.poll():
            if isinstance(message, Lost):
                self._lose(self._workers.pop(message.worker))
            else:
                self._hear(*cast(tuple[int, dict[int, Any]], message))
        while self._unsent and (free := [w for w in self._workers.values() if w.has_room]):
            worker, number = min(free, key=lambda w: len(w.owed) / w.threads), min(self._unsent)
            if not worker.owed:
                worker.heard = self._now
            self._unsent.remove(number)
            worker.owed.add(number)
            self._world.send(Address("worker", worker.number), (number, self._items[number]))

    def _hear(self, source: int, results: dict[int, Any]) -> None:
        self._deadline = self._now + PATIENCE_SECONDS
        if worker := self._workers.get(source):
            worker.heard, worker.is_late = self._now, False
            worker.owed -= results.keys()
        for number in results.keys() & self._items.keys():
            self._results[number] = results[number]
            del self._items[number]
            self._unsent.discard(number)

    def _lose(self, worker: _Worker) -> None:
        if not self._workers:
            raise LostRankError("Every worker died.")
        self._take_back(worker, "died")

    def _check_silence(self) -> None:
        if self._now > self._deadline:
            raise LostRankError("No worker answers.")
        for worker in self._workers.values():
            if worker.owed and not worker.is_late and self._now - worker.heard > LATE_SECONDS:
                worker.is_late = True
                self._take_back(worker, f"has been silent for {LATE_SECONDS} s")

    def _take_back(self, worker: _Worker, cause: str) -> None:
        warn(f"Rank {worker.number + 1} {cause}. Its documents go to the others.")
        self._unsent |= worker.owed & self._items.keys()


def on_ranks(
    world: MpiWorld, function: Callable[[Any], Any], items: Iterable[Any], threads: int | None
) -> Iterator[Any]:
    """Run this on rank 0. The function is sent only once, so it may hold a whole model.

    Each rank calls it in several threads: by default, one for each core of its share.
    """
    shares = [threads or cores for cores in cores_per_worker(world.places[1:])]
    world.begin((function, shares))
    dealer, ahead = _Dealer(world, shares), 2 * sum(shares) + len(shares)
    n_items = 0
    for n_items, item in enumerate(items, 1):
        dealer.add(n_items - 1, item)
        if n_items > ahead:
            yield dealer.result(n_items - 1 - ahead)
    yield from map(dealer.result, range(max(n_items - ahead, 0), n_items))


def serve(world: MpiWorld) -> None:
    """Run this on every other rank. It applies rank 0's function to each item that arrives."""
    try:
        with suppress(JobEnded):
            function, shares = world.await_job()
            _serve(world, function, ThreadPoolExecutor(shares[world.rank - 1]))
    except BaseException as error:
        world.report(error)


def _serve(world: MpiWorld, function: Callable[[Any], Any], pool: ThreadPoolExecutor) -> None:
    tasks: dict[int, Future[Any]] = {}
    spoke, has_warned = time.monotonic(), False
    for _ in world.polling(math.inf):
        for _, message in world.poll():
            number, item = cast(tuple[int, Any], message)
            tasks[number] = pool.submit(function, item)
        done = {n: tasks.pop(n).result() for n in [n for n in tasks if tasks[n].done()]}
        quiet = time.monotonic() - spoke
        if done or (tasks and quiet > HEARTBEAT_SECONDS):
            world.send(SCHEDULER, (world.rank - 1, done))
            spoke = time.monotonic()
        elif world.rank == 1 and quiet > PATIENCE_SECONDS and not has_warned:
            warn(f"Rank 0 has sent nothing for {quiet:.0f} s. It is stopped, or waits for input.")
            has_warned = True
