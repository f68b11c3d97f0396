"""The event loop of one process. It is the whole local runtime, or one rank of an MPI job."""

import resource
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from queue import Empty, Queue
from typing import Protocol

from psartm.protocol.effects import Address, Compute, Event, Finish, Pool, Role, Send
from psartm.protocol.messages import Start, Tick
from psartm.tables.crew import Crew

TICK_SECONDS = 0.1
# The roles' clock advances by at most this many seconds at once. A longer gap means that the
# process was suspended, and that must not count as the silence of a worker.
LONGEST_STEP = 1.0
SHORTEST_NAP = 1e-4
LONGEST_NAP = 4e-3

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024

Mail = tuple[Address, object]  # A message with the address of its receiver.
_Timed = tuple[Pool, float, object]  # A task's pool, its seconds and its result.


class Network(Protocol):
    """The connection from a node to the roles in other processes."""

    def send(self, to: Address, message: object) -> None: ...

    def poll(self) -> Iterator[Mail]:
        """Advance the transfers without blocking, and yield the messages that have arrived."""

    @property
    def nap_seconds(self) -> float:
        """How long the loop may sleep before the next poll."""


def nap_after(quiet_seconds: float) -> float:
    """How long to sleep between polls. MPI's own waiting would keep a core busy.

    The sleep is short while there is traffic, and grows when there is none.
    """
    return min(max(quiet_seconds / 4, SHORTEST_NAP), LONGEST_NAP)


@contextmanager
def crew_of(threads: int) -> Iterator[Crew]:
    pool = ThreadPoolExecutor(threads, "crew")
    try:
        yield Crew(threads, pool.map)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class Node:
    """Runs some roles in one process.

    The main thread delivers the messages and makes all MPI calls. The roles' tasks run in pools of
    other threads.
    """

    def __init__(
        self,
        roles: Mapping[Address, Role],
        threads: int,
        observe: Callable[[Event], None],
        watch: Callable[[], Iterator[Mail]] = lambda: iter(()),
        network: Network | None = None,
        may_compute: Callable[[], bool] = lambda: True,
    ) -> None:
        """`watch` is called at each tick, and yields messages from outside, such as a signal.

        Tasks wait until `may_compute` is true. Meanwhile the node counts as computing.
        """
        self._may_compute = may_compute
        self._is_ready = may_compute()
        self._tasks: deque[tuple[Address, Compute]] = deque()
        self._roles = roles
        self._observe = observe
        self._watch = watch
        self._network = network
        self._pools: dict[tuple[Pool, Address | None], ThreadPoolExecutor] = {}
        self._mail: deque[Mail] = deque((address, Start()) for address in roles)
        # In Python 3.11, `SimpleQueue.get` can miss a short timeout and wait forever.
        self._finished: Queue[tuple[Address, Future[_Timed]]] = Queue()
        self._now = 0.0
        self._read_at = time.monotonic()
        self._next_tick = 0.0
        self._task_cpu = 0.0
        self._threads = threads
        self._began = time.monotonic(), time.process_time(), time.thread_time()
        self._spent = dict.fromkeys(Pool, 0.0)

    def run(self) -> Finish:
        """Run until the scheduler finishes, or a role, a task or the network raises."""
        try:
            while True:
                self._collect()
                while self._mail:
                    address, message = self._mail.popleft()
                    if finish := self._deliver(address, message):
                        return finish
        finally:
            # With a network the process is about to exit, and must not wait for a stuck thread.
            for pool in self._pools.values():
                pool.shutdown(wait=self._network is None, cancel_futures=True)

    def usage(self) -> dict[str, float]:
        """The seconds that this process has spent on each activity, and its peak memory.

        `transfer` is the CPU time of the main thread, which moves rows and adds deltas.
        """
        clocks = time.monotonic(), time.process_time(), time.thread_time()
        wall, cpu, main = (now - began for now, began in zip(clocks, self._began, strict=True))
        compute = self._spent[Pool.BATCHES] / self._threads
        return {
            "wall": wall,
            "compute": compute,
            "waiting": wall - compute,
            "transfer": main,
            "tables": self._spent[Pool.TABLES] / self._threads + self._spent[Pool.SHARD],
            "reading": self._spent[Pool.READS],
            "writing": self._spent[Pool.WRITES],
            "cpu": cpu,
            "peak_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT,
        }

    def _collect(self) -> None:
        """Queue what has happened: messages from the network, a finished task, and the ticks."""
        if self._network:
            self._mail.extend(self._network.poll())
        nap = self._network.nap_seconds if self._network else TICK_SECONDS
        with suppress(Empty):
            address, future = self._finished.get(timeout=0 if self._mail else nap)
            pool, seconds, result = future.result()
            self._spent[pool] += seconds
            self._mail.append((address, result))

        reading = time.monotonic()
        self._now += min(reading - self._read_at, LONGEST_STEP)
        self._read_at = reading
        if self._now >= self._next_tick:
            self._next_tick = self._now + TICK_SECONDS
            before = self._task_cpu
            self._task_cpu = time.process_time() - time.thread_time()
            self._is_ready = self._is_ready or self._may_compute()
            self._start_tasks()
            tick = Tick(computing=not self._is_ready or self._task_cpu - before > TICK_SECONDS / 20)
            self._mail.extend((address, tick) for address in self._roles)
            for address, message in self._watch():
                self._send(address, message)

    def _deliver(self, address: Address, message: object) -> Finish | None:
        for effect in self._roles[address].handle(message, self._now):
            match effect:
                case Send(to, payload):
                    self._send(to, payload)
                case Compute():
                    self._tasks.append((address, effect))
                    self._start_tasks()
                case Event():
                    self._observe(effect)
                case Finish():
                    return effect
        return None

    def _start_tasks(self) -> None:
        while self._is_ready and self._tasks:
            address, effect = self._tasks.popleft()
            future = self._pool(effect.pool, address).submit(_timed, effect.pool, effect.task)
            future.add_done_callback(partial(self._done, address))

    def _pool(self, pool: Pool, owner: Address) -> ThreadPoolExecutor:
        key, threads = ((pool, None), self._threads) if pool.is_wide else ((pool, owner), 1)
        if key not in self._pools:
            self._pools[key] = ThreadPoolExecutor(threads, pool.name.lower())
        return self._pools[key]

    def _send(self, to: Address, message: object) -> None:
        if to in self._roles or self._network is None:
            self._mail.append((to, message))
        else:
            self._network.send(to, message)

    def _done(self, address: Address, future: Future[_Timed]) -> None:
        self._finished.put((address, future))


def _timed(pool: Pool, task: Callable[[], object]) -> _Timed:
    began = time.perf_counter()
    result = task()
    return pool, time.perf_counter() - began, result
