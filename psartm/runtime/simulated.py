"""A runtime for tests. All roles run in one thread, and a seed decides every delay and fault."""

import heapq
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Literal, NamedTuple

from psartm.protocol.effects import SCHEDULER, Address, Compute, Event, Finish, Role, Send
from psartm.protocol.messages import Interrupt, Lost, Start, Tick

TICK_SECONDS = 1.0


@dataclass(frozen=True)
class Kill:
    """The worker dies. Its messages to each role still arrive, but only up to a random point."""

    worker: int


@dataclass(frozen=True)
class Freeze:
    """The worker pauses for some time: its process is stopped, or its tasks are stuck or busy."""

    worker: int
    seconds: float
    how: Literal["stopped", "stuck", "busy"] = "stopped"


@dataclass(frozen=True)
class Crash:
    """Every process dies at once."""


Fault = Kill | Freeze | Crash | Interrupt


class Delivery(NamedTuple):
    """One message on its way through the simulated network."""

    source: Address | None  # None means that the runtime itself sends the message.
    target: Address
    message: object  # If it is a `Compute`, its task runs when it is delivered.


class Simulation:
    """Runs the roles on a virtual clock, and records each delivered message in `log`."""

    def __init__(
        self,
        roles: Mapping[Address, Role],
        seed: int,
        faults: Iterable[tuple[int, Fault]] = (),
        observe: Callable[[Event], None] = lambda _: None,
    ) -> None:
        """Each fault comes with a number, and happens after that many messages."""
        self._roles = dict(roles)
        self._observe = observe
        self._random = random.Random(seed)
        self._faults = sorted(faults, key=lambda fault: fault[0], reverse=True)
        self._queue: list[tuple[float, int, Delivery]] = []
        self._order = count()
        self._free_at: dict[object, float] = {}  # When the last message of each channel arrives.
        # When each kind of freeze ends for each role.
        self._thaws: defaultdict[tuple[Address, str], float] = defaultdict(float)
        # How long each role has been stopped. Its own clock does not count that time.
        self._slept: defaultdict[Address, float] = defaultdict(float)
        # The pairs of a dead sender and a receiver between which nothing more arrives.
        self._cut: set[tuple[Address | None, Address]] = set()
        self.now = 0.0
        self.log: list[Delivery] = []

    def run(self, max_seconds: float = 1e5) -> Finish | None:
        """Run the job. Return how it ended, or None if it crashed."""
        for address in self._roles:
            self._post(Delivery(None, address, Start()), channel=None)
            self._at(TICK_SECONDS, Delivery(None, address, Tick()))
        while self.now < max_seconds:
            while self._faults and self._faults[-1][0] <= len(self.log):
                fault = self._faults.pop()[1]
                if isinstance(fault, Crash):
                    return None
                self.strike(fault)
            self.now, order, delivery = heapq.heappop(self._queue)
            if self._arrives(order, delivery) and (finish := self._deliver(delivery)):
                return finish
        raise TimeoutError(f"The job still runs after {max_seconds:g} simulated seconds.")

    def strike(self, fault: Fault) -> None:
        match fault:
            case Kill(worker):
                self._roles.pop(Address("worker", worker), None)
                self._post(Delivery(None, SCHEDULER, Lost(worker)), channel=object())
            case Freeze(worker, seconds, how):
                address = Address("worker", worker)
                self._thaws[address, how] = max(self._thaws[address, how], self.now) + seconds
                if how == "stopped":
                    self._slept[address] += seconds
            case Interrupt():
                self._post(Delivery(None, SCHEDULER, fault), channel=object())

    def _arrives(self, order: int, delivery: Delivery) -> bool:
        source, target, message = delivery
        if source is not None and source not in self._roles and self._random.random() < 0.5:
            self._cut.add((source, target))
        if target not in self._roles or (source, target) in self._cut:
            return False
        hindrances = ("stopped", "stuck", "busy") if isinstance(message, Compute) else ("stopped",)
        thaw = max(self._thaws[target, how] for how in hindrances)
        if thaw > self.now:
            heapq.heappush(self._queue, (thaw, order, delivery))
            return False
        return True

    def _deliver(self, delivery: Delivery) -> Finish | None:
        source, target, message = delivery
        if isinstance(message, Tick):
            self._at(self.now + TICK_SECONDS, delivery)
            message = Tick(computing=self._thaws[target, "busy"] > self.now)
        else:
            message = message.task() if isinstance(message, Compute) else message
            self.log.append(Delivery(source, target, message))
        for effect in self._roles[target].handle(message, self.now - self._slept[target]):
            match effect:
                case Send(to, payload):
                    self._post(Delivery(target, to, payload), channel=(target, to))
                case Compute(pool):
                    channel = object() if pool.is_wide else (target, pool)
                    self._post(Delivery(None, target, effect), channel)
                case Event():
                    self._observe(effect)
                case Finish():
                    return effect
        return None

    def _post(self, delivery: Delivery, channel: object) -> None:
        """Send with a random delay. A message can overtake any other, except on its own channel."""
        delay = min(self._random.lognormvariate(-4, 2), 2.0) if channel else 0.0
        arrival = max(self.now + delay, self._free_at.get(channel, 0))
        self._free_at[channel] = arrival
        self._at(arrival, delivery)

    def _at(self, time: float, delivery: Delivery) -> None:
        heapq.heappush(self._queue, (time, next(self._order), delivery))
