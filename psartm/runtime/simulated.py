"""All roles in one thread, on a network whose every delay and fault follows from a seed."""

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
    """The worker dies. Of what it had sent to each role, any first part still arrives."""

    worker: int


@dataclass(frozen=True)
class Freeze:
    """For a time the worker's process is stopped, or its tasks are stuck, or busy computing."""

    worker: int
    seconds: float
    how: Literal["stopped", "stuck", "busy"] = "stopped"


@dataclass(frozen=True)
class Crash:
    """Every process dies at once."""


Fault = Kill | Freeze | Crash | Interrupt


class Delivery(NamedTuple):
    source: Address | None  # None: the runtime.
    target: Address
    message: object  # A `Compute` is run on delivery.


class Simulation:
    def __init__(
        self,
        roles: Mapping[Address, Role],
        seed: int,
        faults: Iterable[tuple[int, Fault]] = (),
        observe: Callable[[Event], None] = lambda _: None,
    ) -> None:
        """Each fault strikes after the given number of messages."""
        self._roles, self._observe = dict(roles), observe
        self._random = random.Random(seed)
        self._faults = sorted(faults, key=lambda fault: fault[0], reverse=True)
        self._queue: list[tuple[float, int, Delivery]] = []
        self._order = count()
        self._free_at: dict[object, float] = {}  # By channel, when its last message arrives.
        self._thaws: defaultdict[tuple[Address, str], float] = defaultdict(float)
        self._slept: defaultdict[Address, float] = defaultdict(float)  # A role's clock skips it.
        self._cut: set[tuple[Address | None, Address]] = set()
        self.now = 0.0
        self.log: list[Delivery] = []

    def run(self, max_seconds: float = 1e5) -> Finish | None:
        """How the job ended, or None if it crashed."""
        for address in self._roles:
            self._post(Delivery(None, address, Start()), channel=None)
            self._at(TICK_SECONDS, Delivery(None, address, Tick()))
        while self.now < max_seconds:
            while self._faults and self._faults[-1][0] <= len(self.log):
                if isinstance(fault := self._faults.pop()[1], Crash):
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
                self._slept[address] += seconds * (how == "stopped")
            case Interrupt():
                self._post(Delivery(None, SCHEDULER, fault), channel=object())

    def _arrives(self, order: int, delivery: Delivery) -> bool:
        source, target, message = delivery
        if source is not None and source not in self._roles and self._random.random() < 0.5:
            self._cut.add((source, target))
        if target not in self._roles or (source, target) in self._cut:
            return False
        hindrances = ("stopped", "stuck", "busy") if isinstance(message, Compute) else ("stopped",)
        if (thaw := max(self._thaws[target, how] for how in hindrances)) > self.now:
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
        """Delays have a long tail, so anything can overtake anything, except on its channel."""
        delay = min(self._random.lognormvariate(-4, 2), 2.0) if channel else 0.0
        arrival = self._free_at[channel] = max(self.now + delay, self._free_at.get(channel, 0))
        self._at(arrival, delivery)

    def _at(self, time: float, delivery: Delivery) -> None:
        heapq.heappush(self._queue, (time, next(self._order), delivery))
