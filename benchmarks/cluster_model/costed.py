"""A simulation that runs the real roles on a virtual clock, to estimate a cluster's speed."""

import heapq
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from itertools import count
from typing import Protocol

from psartm.protocol.effects import Address, Compute, Effect, Event, Finish, Pool, Role, Send
from psartm.protocol.messages import Start, Tick
from psartm.runtime.node import TICK_SECONDS, nap_after


class Costs(Protocol):
    """What each action costs, in seconds. The roles' own code is timed while it runs."""

    threads: int
    latency: float

    def rank(self, address: Address) -> int: ...

    def links(self, source: int, target: int) -> tuple[object, object, float]:
        """The sender's link, the receiver's link, and their speed in bytes per second."""

    def size(self, message: object) -> float:
        """The bytes of the table in a message."""

    def sending(self, message: object) -> float:
        """The time that a message takes on the sender's main thread."""

    def receiving(self, message: object) -> float:
        """The time that a message takes on the receiver's main thread."""

    def handling(self, to: Address, message: object) -> float:
        """The extra time that the role's code would need for a table of full size."""

    def task(self, owner: Address, pool: Pool, result: object) -> float: ...


class CostedSimulation:
    """A discrete-event simulation in which each thread and link does one thing at a time."""

    def __init__(
        self, roles: Mapping[Address, Role], costs: Costs, observe: Callable[[Event], None]
    ) -> None:
        self._roles, self._costs, self._observe = roles, costs, observe
        self._queue: list[tuple[float, int, Callable[[], None]]] = []
        self._order = count()
        # When each rank's main thread, each link and each channel between two ranks is free.
        self._free_at = defaultdict[object, float](float)
        self._pools: dict[tuple[int, Pool], list[float]] = {}  # When each thread is free.
        self._finish: Finish | None = None
        self._now = 0.0
        self.main_seconds: defaultdict[int, float] = defaultdict(float)  # Busy time, by rank.

    def run(self) -> Finish:
        for address in self._roles:
            self._at(0, self._deliver, address, Start(), False)
            self._at(TICK_SECONDS, self._tick, address)
        while self._finish is None:
            self._now, _, action = heapq.heappop(self._queue)
            action()
        return self._finish

    def _tick(self, address: Address) -> None:
        self._deliver(address, Tick(computing=True), False)
        self._at(self._now + TICK_SECONDS, self._tick, address)

    def _deliver(self, to: Address, message: object, remote: bool) -> None:
        rank, costs = self._costs.rank(to), self._costs
        if remote and (quiet := self._now - self._free_at[rank]) > 0:
            self._free_at[rank] = self._now + nap_after(quiet) / 2
        now, began = max(self._now, self._free_at[rank]), time.thread_time()
        effects = list(self._roles[to].handle(message, now))
        seconds = time.thread_time() - began + costs.handling(to, message)
        self._occupy(rank, seconds + (costs.receiving(message) if remote else 0))
        for effect in effects:
            if isinstance(effect, Send) and costs.rank(effect.to) != rank:
                self._occupy(rank, costs.sending(effect.message))
            self._at(self._free_at[rank], self._carry_out, to, effect)

    def _occupy(self, rank: int, seconds: float) -> None:
        self._free_at[rank] = max(self._now, self._free_at[rank]) + seconds
        self.main_seconds[rank] += seconds

    def _carry_out(self, owner: Address, effect: Effect) -> None:
        rank, costs = self._costs.rank(owner), self._costs
        match effect:
            case Send(to, message) if costs.rank(to) == rank:
                self._deliver(to, message, False)
            case Send(to, message):
                arrival = self._transfer(rank, target := costs.rank(to), costs.size(message))
                # Messages between two ranks arrive in order.
                arrival = max(arrival, self._free_at[rank, target])
                self._free_at[rank, target] = arrival
                self._at(arrival, self._deliver, to, message, True)
            case Compute(pool, task):
                threads = costs.threads if pool.is_wide else 1
                free_at, result = self._pools.setdefault((rank, pool), [0.0] * threads), task()
                end = max(self._now, free_at[0]) + costs.task(owner, pool, result)
                heapq.heapreplace(free_at, end)
                self._at(end, self._deliver, owner, result, False)
            case Event():
                self._observe(effect)
            case Finish():
                self._finish = effect

    def _transfer(self, source: int, target: int, size: float) -> float:
        """The time at which a message has passed both links. One without a table never waits."""
        *links, rate = self._costs.links(source, target)
        end = self._now
        for link in links if size else ():
            self._free_at[link] = max(self._now, self._free_at[link]) + size / rate
            end = max(end, self._free_at[link])
        return end + self._costs.latency

    def _at(self, when: float, action: Callable[..., None], *arguments: object) -> None:
        bound: Callable[[], None] = partial(action, *arguments)
        heapq.heappush(self._queue, (when, next(self._order), bound))
