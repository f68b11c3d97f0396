"""Running the tasks of a step on all MPI ranks. Rank 0 deals them out, and takes the results.

The tasks of a rank that dies or falls silent go to the others, and the first outcome counts. If no
other rank is left, rank 0 finishes alone.
"""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple, Protocol, cast

from psartm.protocol.effects import SCHEDULER, Address
from psartm.protocol.messages import Lost
from psartm.runtime.local_runner import Cores
from psartm.runtime.node import LONGEST_STEP, Network
from psartm.runtime.placement import Place, cores_per_worker
from psartm.runtime.signals import StopRequests
from psartm.runtime.tasks import Function, Outcome, Parcel, for_sending, results_of
from psartm.util.messages import warn
from psartm.util.runner import Runner, Watch

BEAT_SECONDS = 2  # A rank that has a task sends a sign of life this often.
SILENT_SECONDS = 60  # A rank that is silent for this long loses its tasks.
# In a job with this many other ranks, rank 0 is busy enough with dealing and with the results.
MANY_RANKS = 8
TASKS_AHEAD = 3  # For each core, so many results may wait for an earlier one.
# With this many cores, rank 0 could not keep up with two messages for each task. So each rank
# holds a second task for each core, and gets and reports many tasks at once.
MANY_CORES = 128
REPORT_SECONDS = 0.02  # Such a rank reports at most this often, while it has work.
EXCHANGE_SECONDS = 0.002  # Rank 0 looks for messages this often, while it has results to pass on.


class Ranks(Network, Protocol):
    """What a runner uses of an `MpiWorld`."""

    rank: int
    places: list[Place]
    absent: set[int]
    job: object

    def begin(self, job: object) -> None: ...

    def polling(self) -> Iterator[None]: ...


class _Key(NamedTuple):
    """The name of a task."""

    step: int
    number: int


class _Open(NamedTuple):
    """A rank gets this before its first task of a step."""

    step: int
    function: Function
    holds_gil: bool


class _Orders(NamedTuple):
    items: dict[_Key, Any]


class _Close(NamedTuple):
    step: int


class _Report(NamedTuple):
    """A rank's finished tasks. Without any, it is a sign of life."""

    rank: int
    outcomes: dict[_Key, Outcome]


class _Desk:
    """Where one rank runs the tasks that it is given."""

    def __init__(self, cores: Cores) -> None:
        self._cores = cores
        self._starters: dict[int, Callable[[Any], Future[Outcome]]] = {}
        self.running: dict[_Key, Future[Outcome]] = {}

    def take(self, message: object) -> None:
        match message:
            case _Open(step, function, holds_gil):
                self._starters[step] = self._cores.starter(function, holds_gil)
            case _Orders(items):
                for key, item in items.items():
                    self.running[key] = self._starters[key.step](item)
            case _Close(step):
                del self._starters[step]

    def finished(self) -> dict[_Key, Outcome]:
        keys = [key for key, task in self.running.items() if task.done()]
        return {key: self.running.pop(key).result() for key in keys}


@dataclass(frozen=True)
class _Serving:
    """The job of the other ranks: to run tasks until rank 0 has no more."""

    cores: list[int]  # Those of each rank.

    @property
    def is_large(self) -> bool:
        return sum(self.cores) >= MANY_CORES

    def is_due(self, rank: int, n_outcomes: int, n_unfinished: int, quiet_seconds: float) -> bool:
        """Whether a rank should report now."""
        if not n_unfinished:
            return n_outcomes > 0
        if quiet_seconds > BEAT_SECONDS:
            return True
        if not n_outcomes:
            return False
        has_none_waiting = n_unfinished <= self.cores[rank]
        return not self.is_large or (has_none_waiting and quiet_seconds >= REPORT_SECONDS)

    def serve(self, world: Ranks, _stop: StopRequests) -> None:
        cores = Cores(self.cores[world.rank])
        desk = _Desk(cores)
        outcomes: dict[_Key, Outcome] = {}
        spoke = time.monotonic()
        try:
            for _ in world.polling():
                for _, message in world.poll():
                    desk.take(message)
                outcomes |= {key: for_sending(own) for key, own in desk.finished().items()}
                quiet_seconds = time.monotonic() - spoke
                if self.is_due(world.rank, len(outcomes), len(desk.running), quiet_seconds):
                    world.send(SCHEDULER, _Report(world.rank, outcomes))
                    outcomes = {}
                    spoke = time.monotonic()
        finally:
            cores.close(waits=False)


@dataclass(eq=False)
class _Rank:
    """Rank 0's record of a rank."""

    number: int
    owed: set[_Key] = field(default_factory=set)
    steps: set[int] = field(default_factory=set)  # Those whose function it has.
    heard: float = 0.0
    is_lost: bool = False


class RankRunner(Runner):
    """Rank 0's side. Its clock runs only while it waits, and so not while it reads or writes."""

    has_ranks = True

    def __init__(self, world: Ranks, threads: int | None, watch: Watch) -> None:
        """Each rank has `threads`, or else one thread for each core of its share."""
        super().__init__(watch)
        self._world = world
        self._takes_part = len(world.places) <= MANY_RANKS
        working = world.places if self._takes_part else world.places[1:]
        cores = [threads or share for share in cores_per_worker(working)]
        self.size = sum(cores)
        self._job = _Serving(cores if self._takes_part else [cores[0], *cores])
        self._cores = Cores(self._job.cores[0])
        self._desk = _Desk(self._cores)
        self._step_numbers = count()
        self._steps: dict[int, tuple[_Open, _Open]] = {}  # For this rank, and for the others.
        self._items: dict[_Key, Any] = {}  # Those without an outcome.
        self._unsent = deque[_Key]()
        self._outcomes: dict[_Key, Outcome] = {}
        self._ranks: list[_Rank] = []
        self._free = deque[_Rank]()  # A rank stands here once for each task that it could take.
        self._now = self._next_check = self._next_exchange = 0.0

    def share(self, value: object, load: Callable[[], object]) -> None:
        self._cores.shares.add(value, load)

    def close(self) -> None:
        self._cores.close(waits=False)

    def _results(self, function: Function, items: Iterable[Any], holds_gil: bool) -> Iterator[Any]:
        return results_of(self._in_order(function, items, holds_gil))

    def _in_order(
        self, function: Function, items: Iterable[Any], holds_gil: bool
    ) -> Generator[Outcome, None, None]:
        own = _Open(next(self._step_numbers), function, holds_gil)
        self._steps[own.step] = own, own._replace(function=Parcel.of(function, self._cores.shares))
        pending = deque[_Key]()
        is_streamed = not isinstance(items, Sized)  # Then the next item may be long in coming.
        try:
            for number, item in enumerate(items):
                key = _Key(own.step, number)
                pending.append(key)
                self._items[key] = item
                self._unsent.append(key)
                if is_streamed:
                    self._exchange()
                if len(pending) > TASKS_AHEAD * self.size:
                    yield self._await(pending.popleft())
            while pending:
                yield self._await(pending.popleft())
        finally:
            self._close_step(own.step, pending)

    def _await(self, key: _Key) -> Outcome:
        if key not in self._outcomes or time.monotonic() > self._next_exchange:
            self._exchange()
        while key not in self._outcomes:
            began = time.monotonic()
            time.sleep(self._world.nap_seconds)
            self._now += min(time.monotonic() - began, LONGEST_STEP)
            self._exchange()
            self._check_silence()
        return self._outcomes.pop(key)

    def _close_step(self, step: int, unwanted: Iterable[_Key]) -> None:
        del self._steps[step]
        for key in unwanted:
            self._items.pop(key, None)
            self._outcomes.pop(key, None)
        for rank in self._ranks:
            if step in rank.steps and self._world.job is self._job:
                rank.steps.remove(step)
                self._send(rank, _Close(step))

    def _begin(self) -> None:
        """The ranks may have trained a model since the last step, and so know nothing of it."""
        self._world.begin(self._job)
        cores = self._job.cores
        absent = self._world.absent
        self._ranks = [_Rank(number, is_lost=number in absent) for number in range(len(cores))]
        working = [rank for rank in self._ranks[1:] if not rank.is_lost]
        if self._takes_part or not working:
            working.append(self._ranks[0])
        turns = range(max(cores))
        self._free = deque(own for turn in turns for own in working if turn < cores[own.number])
        if self._job.is_large:
            self._free *= 2
        self._unsent = deque(self._items)

    def _exchange(self) -> None:
        if self._world.job is not self._job:
            self._begin()
        self._hear(_Report(0, self._desk.finished()))
        for _, message in self._world.poll():
            if isinstance(message, Lost):
                self._lose(self._ranks[message.worker + 1], "died")
            else:
                self._hear(cast(_Report, message))
        orders = defaultdict[_Rank, dict[_Key, Any]](dict)
        while self._unsent and self._free:
            if self._unsent[0] not in self._items:
                self._unsent.popleft()
            elif not (rank := self._free.popleft()).is_lost:
                key = self._unsent.popleft()
                orders[rank][key] = self._items[key]
        for rank, items in orders.items():
            self._give(rank, items)
        self._next_exchange = time.monotonic() + EXCHANGE_SECONDS

    def _give(self, rank: _Rank, items: dict[_Key, Any]) -> None:
        for step in {key.step for key in items} - rank.steps:
            rank.steps.add(step)
            own, sent = self._steps[step]
            self._send(rank, sent if rank.number else own)
        if not rank.owed:
            rank.heard = self._now
        rank.owed.update(items)
        self._send(rank, _Orders(items))

    def _send(self, rank: _Rank, message: object) -> None:
        if rank.number:
            self._world.send(Address("worker", rank.number - 1), message)
        else:
            self._desk.take(message)

    def _hear(self, report: _Report) -> None:
        rank = self._ranks[report.rank]
        rank.heard = self._now
        for key, outcome in report.outcomes.items():
            if key in rank.owed:
                rank.owed.remove(key)
                self._free.append(rank)
            if key in self._items:
                del self._items[key]
                self._outcomes[key] = outcome

    def _check_silence(self) -> None:
        if self._now < self._next_check:
            return
        self._next_check = self._now + BEAT_SECONDS
        for rank in self._ranks[1:]:
            if rank.owed and self._now - rank.heard > SILENT_SECONDS:
                self._lose(rank, f"has been silent for {SILENT_SECONDS} s")

    def _lose(self, rank: _Rank, cause: str) -> None:
        if rank.is_lost:
            return
        warn(f"Rank {rank.number} {cause}. Its documents go to the others.")
        rank.is_lost = True
        self._unsent.extendleft(sorted(rank.owed, reverse=True))
        if not self._takes_part and all(other.is_lost for other in self._ranks[1:]):
            self._free += [self._ranks[0]] * self._cores.size
