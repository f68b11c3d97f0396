"""The real `RankRunner` on a virtual clock, with ranks whose tasks only take time."""

import gc
import heapq
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from math import inf
from types import SimpleNamespace
from typing import Any, NamedTuple, cast
from unittest.mock import patch

from benchmarks.cluster.model.costed import HANDOVER, Network
from psartm.protocol.effects import SCHEDULER, Address
from psartm.runtime import rank_runner
from psartm.runtime.node import nap_after
from psartm.runtime.placement import Place
from psartm.runtime.tasks import Outcome
from psartm.util.runner import unwatched


class StepLoad(NamedTuple):
    """What one step costs, in seconds and bytes."""

    tasks: Sequence[float]
    locked_share: float = 0.0  # The part of a task in which it holds the GIL.
    opening: float = 0.0  # On each rank, before its first task.
    combining: float = 0.0  # On rank 0, for each task. It includes pickling.
    function_bytes: float = 0.0
    item_bytes: float = 0.0
    result_bytes: float = 0.0


class _Task(NamedTuple):
    key: Any
    end: float


@dataclass
class _Rank:
    cores: list[float]  # When each is free.
    interpreter: float = 0.0  # When it is free.
    spoke: float = 0.0
    unreported: list[_Task] = field(default_factory=list)


class VirtualWorld:
    """Stands for `MpiWorld` on rank 0, whose own code is timed while it runs."""

    def __init__(self, places: list[Place], network: Network, threads: int | None = None) -> None:
        self.places = places
        self.absent: set[int] = set()
        self.job: Any = None
        self._network = network
        self._ranks: list[_Rank] = []
        self._events: list[tuple[float, int, Callable[..., None], tuple[Any, ...]]] = []
        self._order = count()
        self._inbox: list[object] = []
        self._link_free = {"in": 0.0, "out": 0.0}  # Those of rank 0.
        self._load = StepLoad([])
        self._now = 0.0
        self._moved_at = 0.0
        self._noted = 0.0  # The CPU time up to which the clock has been advanced.
        self._runner = rank_runner.RankRunner(cast(Any, self), threads, unwatched)

    def run(self, load: StepLoad) -> float:
        """The seconds of one step."""
        self._load = load
        began = self._now
        clock = SimpleNamespace(monotonic=self._monotonic, sleep=self._sleep)
        gc.disable()  # A collection over all ranks' objects would be charged to rank 0.
        self._noted = time.thread_time()
        try:
            with patch.multiple(rank_runner, time=clock, SILENT_SECONDS=inf):
                for _ in self._runner.map(float, load.tasks):
                    self._spend(load.combining)
        finally:
            gc.enable()
        return self._monotonic() - began

    def begin(self, job: Any) -> None:
        self.job = job
        self._ranks = [_Rank([0.0] * cores) for cores in job.cores]
        self._spend(self._network.message * (len(self._ranks) - 1))

    @property
    def nap_seconds(self) -> float:
        return nap_after(self._now - self._moved_at)

    def send(self, to: Address, message: object) -> None:
        pickle.dumps(message, protocol=5)
        self._monotonic()
        rank = to.number + 1
        if isinstance(message, rank_runner._Open):
            arrival = self._sent(self._load.function_bytes)
            self._at(arrival, self._open, rank)
        elif isinstance(message, rank_runner._Orders):
            arrival = self._sent(self._load.item_bytes * len(message.items))
            self._at(arrival, self._start, rank, message.items)
        else:
            self._sent(0)
        self._noted = time.thread_time()

    def poll(self) -> Iterator[tuple[Address, object]]:
        now = self._monotonic()
        while self._events and self._events[0][0] <= now:
            when, _, action, arguments = heapq.heappop(self._events)
            action(when, *arguments)
        arrived = self._inbox
        self._inbox = []
        self._noted = time.thread_time()
        for content in cast(list[bytes], arrived):
            report = pickle.loads(content)
            copying = self._load.result_bytes * len(report.outcomes) * self._network.copied_byte
            self._spend(self._network.message + copying)
            self._moved_at = self._now
            yield SCHEDULER, report

    def _monotonic(self) -> float:
        noted = time.thread_time()
        self._spend(noted - self._noted)
        self._noted = noted
        return self._now

    def _spend(self, seconds: float) -> None:
        self._now += seconds

    def _sleep(self, seconds: float) -> None:
        """Until a message comes, rank 0 would only take one nap after another."""
        while self._events and not self._inbox:
            when, _, action, arguments = heapq.heappop(self._events)
            action(when, *arguments)
            self._now = max(self._now, when)
        self._now += seconds / 2
        self._noted = time.thread_time()

    def _sent(self, n_bytes: float) -> float:
        """When a message from rank 0 arrives."""
        self._spend(self._network.message + n_bytes * self._network.copied_byte)
        self._moved_at = self._now
        return self._carried("out", self._now, n_bytes)

    def _carried(self, link: str, when: float, n_bytes: float) -> float:
        self._link_free[link] = max(when, self._link_free[link]) + n_bytes / self._network.link
        return self._link_free[link] + self._network.latency

    def _open(self, when: float, number: int) -> None:
        rank = self._ranks[number]
        rank.cores = [max(when + self._load.opening, free) for free in rank.cores]

    def _start(self, when: float, number: int, items: dict[Any, float]) -> None:
        rank = self._ranks[number]
        when += nap_after(when - rank.spoke) / 2 + self._network.message
        for key, seconds in items.items():
            begin = max(when, rank.cores[0])
            locked = seconds * self._load.locked_share + HANDOVER
            rank.interpreter = max(begin, rank.interpreter) + locked
            end = max(begin + seconds + HANDOVER, rank.interpreter)
            heapq.heapreplace(rank.cores, end)
            rank.unreported.append(_Task(key, end))
            self._at(end + nap_after(seconds) / 2, self._look, number)

    def _look(self, when: float, number: int) -> None:
        """A rank sees that a task has ended. Its signs of life are left out."""
        rank = self._ranks[number]
        done = [task.key for task in rank.unreported if task.end <= when]
        if not done:
            return
        n_unfinished = len(rank.unreported) - len(done)
        if self.job.is_due(number, len(done), n_unfinished, when - rank.spoke):
            rank.unreported = [task for task in rank.unreported if task.end > when]
            rank.spoke = when
            arrival = self._carried("in", when, self._load.result_bytes * len(done))
            outcomes = {key: Outcome(None, None, []) for key in done}
            content = pickle.dumps(rank_runner._Report(number, outcomes), protocol=5)
            self._at(arrival + self._network.message, self._arrive, content)
        elif when < (later := rank.spoke + 1.01 * rank_runner.REPORT_SECONDS):
            self._at(later, self._look, number)

    def _arrive(self, _when: float, content: bytes) -> None:
        self._inbox.append(content)

    def _at(self, when: float, action: Callable[..., None], *arguments: object) -> None:
        heapq.heappush(self._events, (when, next(self._order), action, arguments))


def places_on(n_nodes: int, cores: int, ranks_per_node: int) -> list[Place]:
    """The ranks are dealt to the nodes in turn."""
    nodes = [
        Place(f"node {n}", 0, frozenset(range(cores)), cores, cores, 0) for n in range(n_nodes)
    ]
    return nodes * ranks_per_node
