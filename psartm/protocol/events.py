"""What the scheduler tells the user."""

from dataclasses import dataclass

from psartm.protocol.effects import Event
from psartm.protocol.interfaces import Scores


@dataclass(frozen=True)
class Advanced(Event):
    passes: float  # Done so far, the current one in part.
    expected: float  # In all: a guess, unless the number of passes is fixed.


@dataclass(frozen=True)
class InFlight(Event):
    """A batch is about to go to a worker, or has been computed."""

    batch: int
    under_way: bool


@dataclass(frozen=True)
class PassDone(Event):
    number: int
    seconds: float
    scores: Scores


@dataclass(frozen=True)
class CheckpointDone(Event):
    number: int
    seconds: float


@dataclass(frozen=True)
class Trouble(Event):
    """Something went wrong, and training goes on."""

    message: str
