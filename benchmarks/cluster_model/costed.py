"""The real roles on a cluster that exists only as costs, to estimate how long they would take."""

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
    """In seconds, but for `size`. What the roles' own code takes is timed as it runs."""

    threads: int
    latency: float

    def rank(self, address: Address) -> int: ...

    def links(self, source: int, target: int) -> tuple[object, object, float]:
        """The link out, the link in, and their bytes per second."""

    def size(self, message: object) -> float: ...

    def sending(self, message: object) -> float:
        """Of the sender's main thread."""

    def receiving(self, message: object) -> float:
        """Of the receiver's."""

    def handling(self, to: Address, message: object) -> float:
        """What a full-sized table adds to the time of the role's code."""

    def task(self, owner: Address, pool: Pool, result: object) -> float: ...


class CostedSimulation:
    def __init__(
        self, roles: Mapping[Address, Role], costs: Costs, observe: Callable[[Event], None]
    ) -> None:
        self._roles, self._costs, self._observe = roles, costs, observe
        self._queue: list[tuple[float, int, Callable[[], None]]] = []
        self._order = count()
        self._free_at = defaultdict[object, float](float)  # Main threads, links, channels.
        self._pools: dict[tuple[int, Pool], list[float]] = {}  # When each thread is free.
        self._finish: Finish | None = None
        self._now = 0.0
        self.main_seconds: defaultdict[int, float] = defaultdict(float)  # By rank.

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
        self._occupy(rank, seconds + remote * costs.receiving(message))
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
                channel = rank, costs.rank(to)
                arrival = max(self._transfer(*channel, costs.size(message)), self._free_at[channel])
                self._free_at[channel] = arrival
                self._at(arrival, self._deliver, to, message, True)
            case Compute(pool, task):
                threads = costs.threads if pool.is_wide else 1
                pool, result = self._pools.setdefault((rank, pool), [0.0] * threads), task()
                end = max(self._now, pool[0]) + costs.task(owner, pool, result)
                heapq.heapreplace(pool, end)
                self._at(end, self._deliver, owner, result, False)
            case Event():
                self._observe(effect)
            case Finish():
                self._finish = effect

    def _transfer(self, source: int, target: int, size: float) -> float:
        """When it has passed both links. Small messages slip between the pieces of large ones."""
        *links, rate = self._costs.links(source, target)
        end = self._now
        for link in links if size else ():
            self._free_at[link] = max(self._now, self._free_at[link]) + size / rate
            end = max(end, self._free_at[link])
        return end + self._costs.latency

    def _at(self, when: float, action: Callable[..., None], *arguments: object) -> None:
        bound: Callable[[], None] = partial(action, *arguments)
        heapq.heappush(self._queue, (when, next(self._order), bound))
