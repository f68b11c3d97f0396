"""A simulation that runs the real roles on a virtual clock, to estimate a cluster's speed."""

import gc
import heapq
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from psartm.protocol import messages as m
from psartm.protocol.effects import SCHEDULER, Address, Compute, Effect, Role, Send
from psartm.protocol.options import Team
from psartm.runtime.node import TICK_SECONDS, nap_after

HANDOVER = 4e-5  # The seconds of Python in which a task goes to a thread and comes back.


class Meter:
    """The time that the running code would take in a real job, besides its own."""

    def __init__(self) -> None:
        self._seconds = self._locked = 0.0

    def charge(self, seconds: float, locked: float = 0) -> None:
        """For `locked` of these seconds, no other thread of the process can run Python."""
        self._seconds += seconds
        self._locked += locked

    def read(self) -> tuple[float, float]:
        charged = (self._seconds, self._locked)
        self._seconds = 0
        self._locked = 0
        return charged


METER = Meter()


class Network(NamedTuple):
    """The hosts of the ranks, and what it costs to send between them."""

    hosts: Sequence[int]
    message: float  # The CPU seconds on each side.
    copied_byte: float  # The receiver's CPU seconds, unless a network card does the copying.
    has_cards: bool
    link: float  # Bytes per second, each way.
    latency: float = 5e-6


class CostedSimulation:
    """A discrete-event simulation in which each thread and link does one thing at a time.

    The roles' own code is timed while it runs.
    """

    def __init__(
        self, roles: Mapping[Address, Role], team: Team, threads: Sequence[int], network: Network
    ) -> None:
        self._roles = roles
        self._threads = threads
        self._network = network
        self._ranks = {
            address: (team.workers if address.role == "worker" else team.servers)[address.number]
            for address in roles
        }
        self._queue: list[tuple[float, int, Callable[..., None], tuple[object, ...]]] = []
        self._order = count()
        # When each rank's interpreter, each link and each channel between two ranks is free.
        self._free_at = defaultdict[object, float](float)
        self._pools: dict[object, list[float]] = {}  # When each thread is free.
        self._now = 0.0
        self.scheduler_seconds = 0.0  # Its code, and the sending and receiving of its messages.
        self.published: list[float] = []  # When server 0 has made each version.

    def run(self, versions: int) -> None:
        """Run until the first version has had so many updates."""
        for address in self._roles:
            self._at(0, self._deliver, address, m.Start(), None)
            self._at(TICK_SECONDS, self._tick, address)
        gc.disable()  # A collection over all ranks' objects would be charged to one of them.
        try:
            while len(self.published) <= versions:
                self._now, _, action, arguments = heapq.heappop(self._queue)
                action(*arguments)
        finally:
            gc.enable()

    def _tick(self, address: Address) -> None:
        self._deliver(address, m.Tick(computing=True), None)
        self._at(self._now + TICK_SECONDS, self._tick, address)

    def _deliver(self, to: Address, message: object, receiving: float | None) -> None:
        """`receiving` is the CPU time of the transfer, or None for a message within the process."""
        rank = self._ranks[to]
        if receiving and (quiet := self._now - self._free_at[rank]) > 0:
            self._free_at[rank] = self._now + min(nap_after(quiet) / 2, quiet)
        now = max(self._now, self._free_at[rank])
        began = time.thread_time()
        effects = list(self._roles[to].handle(message, now))
        self._occupy(to, time.thread_time() - began + METER.read()[0] + (receiving or 0))
        if isinstance(message, m.Published) and not message.server:
            self.published.append(now)
        for effect in effects:
            if isinstance(effect, Send) and self._ranks[effect.to] != rank:
                self._occupy(to, self._network.message)
            self._at(self._free_at[rank], self._carry_out, to, effect)

    def _occupy(self, role: Address, seconds: float) -> float:
        rank = self._ranks[role]
        self._free_at[rank] = max(self._now, self._free_at[rank]) + seconds
        if role == SCHEDULER:
            self.scheduler_seconds += seconds
        return self._free_at[rank]

    def _carry_out(self, owner: Address, effect: Effect) -> None:
        rank = self._ranks[owner]
        match effect:
            case Send(to, message) if self._ranks[to] == rank:
                self._deliver(to, message, None)
            case Send(to, message):
                arrival, receiving = self._transfer(rank, self._ranks[to], _size(message))
                self._at(arrival, self._deliver, to, message, receiving)
            case Compute(pool, task):
                threads = self._threads[rank] if pool.is_wide else 1
                free_at = self._pools.setdefault((owner, pool), [0.0] * threads)
                result = task()
                seconds, locked = METER.read()
                begin = max(self._now, free_at[0])
                end = max(begin + seconds, self._occupy(owner, locked + HANDOVER))
                heapq.heapreplace(free_at, end)
                self._at(end, self._deliver, owner, result, None)

    def _transfer(self, source: int, target: int, size: float) -> tuple[float, float]:
        """When a message has passed both links, and the receiver's CPU time for it."""
        network = self._network
        end = self._now
        a = network.hosts[source]
        b = network.hosts[target]
        for link in (("out", a), ("in", b)) if size and a != b else ():
            self._free_at[link] = max(self._now, self._free_at[link]) + size / network.link
            end = max(end, self._free_at[link])
        # Messages between two ranks arrive in order.
        end = max(end + network.latency, self._free_at[source, target])
        self._free_at[source, target] = end
        is_copied = a == b or not network.has_cards
        copying = size * network.copied_byte if is_copied else 0
        return end, network.message + copying

    def _at(self, when: float, action: Callable[..., None], *arguments: object) -> None:
        heapq.heappush(self._queue, (when, next(self._order), action, arguments))


def _size(message: object) -> float:
    """The bytes of the arrays in a message."""
    match message:
        case m.Pulled(table=array) | m.Push(delta=(_, array)) | m.Totals(array):
            return array.nbytes
        case m.Lease(brief=m.Brief(directive=array)):
            return array.nbytes
        case m.Subtotals(parts=parts):
            return sum(array.nbytes for array in parts.values())
    return 0
