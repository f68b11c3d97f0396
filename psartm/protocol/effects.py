"""What a role may ask of its runtime."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple, Protocol

from psartm.models.interface import Scores


class Address(NamedTuple):
    """The name of one role. Servers and workers are each numbered from 0."""

    role: Literal["scheduler", "server", "worker"]
    number: int = 0


SCHEDULER = Address("scheduler")


class Pool(Enum):
    """The threads that run a task.

    A wide pool has one for each core. Any other has one for each role, and keeps its order.
    """

    BATCHES = auto()
    TABLES = auto()
    SHARD = auto()
    READS = auto()
    WRITES = auto()

    @property
    def is_wide(self) -> bool:
        return self in (Pool.BATCHES, Pool.TABLES)


@dataclass(frozen=True)
class Send:
    """Deliver a message to a role."""

    to: Address
    message: object


@dataclass(frozen=True)
class Compute:
    """Run a task off the main thread. What it returns comes back to the role as a message."""

    pool: Pool
    task: Callable[[], object]


@dataclass(frozen=True)
class Event:
    """Something for the user or the log."""


@dataclass(frozen=True)
class Finish:
    """End the job. The newest checkpoint holds all that was counted."""

    kind: Literal["complete", "requested", "accident"]
    reason: str


Effect = Send | Compute | Event | Finish


class Role(Protocol):
    """A state machine that a runtime drives: the scheduler, a server or a worker."""

    def handle(self, message: object, now: float) -> Iterable[Effect]:
        """Take a message, and return its effects. `now` is in seconds since the role began."""


def to_servers(n_servers: int, message: object) -> list[Send]:
    return [Send(Address("server", server), message) for server in range(n_servers)]


def to_worker(worker: int, message: object) -> Send:
    return Send(Address("worker", worker), message)


@dataclass(frozen=True)
class Advanced(Event):
    """How far training has come, for a progress bar."""

    passes: float  # The passes done so far, with a fraction for the current one.
    expected: float  # The passes expected in all. It is a guess, unless their number is fixed.
    seconds_left: float | None


@dataclass(frozen=True)
class CompilingBegan(Event):
    """The job must compile kernels, so its first pass will be slow."""


@dataclass(frozen=True)
class InFlight(Event):
    """A batch is about to go to a worker, or has been computed. See `cluster.suspects`."""

    batch: int
    under_way: bool


@dataclass(frozen=True)
class PassDone(Event):
    """A pass has ended, with these scores."""

    number: int
    seconds: float
    scores: Scores


@dataclass(frozen=True)
class CheckpointDone(Event):
    """A checkpoint is complete."""

    number: int
    seconds: float


@dataclass(frozen=True)
class Trouble(Event):
    """Something went wrong, and training goes on."""

    message: str
