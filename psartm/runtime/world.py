"""The processes of a job: this one alone, or all that a launcher has started."""

import sys
from typing import Any, NamedTuple, NoReturn

from psartm.runtime.node import Network
from psartm.runtime.placement import Place
from psartm.runtime.signals import StopRequests


class JobEnded(Exception):
    """Rank 0 has ended the job."""


class World:
    """One process, which plays every role and needs no MPI library."""

    rank = 0
    network: Network | None = None
    code = 0  # That a user's program is about to exit with, as far as is known.
    patient = False  # Whether `await_job` waits for ever.

    def __init__(self) -> None:
        self.places = [Place.here()]  # By rank. Only rank 0 knows them all.
        self.usage: dict[int, dict[str, float]] = {}  # Likewise: how each has spent its time.

    def begin(self, job: object, n_servers: int) -> None:
        """On rank 0: tell the other ranks what to do."""

    def await_job(self) -> Any:
        """On the other ranks: what rank 0 has passed to `begin`."""
        raise JobEnded

    def report(self, error: BaseException) -> None:
        """On the other ranks: have rank 0 end the job with this cause."""

    def dismiss(self) -> None:
        """Stop talking to the other ranks."""

    def renew(self) -> bool:
        """After a job, get ready for another. Return whether there was one."""
        return False

    def close(self, code: int) -> int:
        """End all ranks' part. Return the code that they are to exit with."""
        return code

    def exit(self, code: int) -> NoReturn:
        sys.exit(code)


class Process(NamedTuple):
    """What must be set up before a command that can run under mpirun reads its arguments."""

    world: World
    stop: StopRequests | None
