"""The processes of a job: either this process alone, or all that a launcher has started."""

import sys
from typing import Any, NamedTuple, NoReturn

from psartm.protocol.options import Team
from psartm.runtime.local_runner import LocalRunner
from psartm.runtime.node import Network
from psartm.runtime.placement import Place
from psartm.runtime.pulse import Pulse
from psartm.runtime.signals import StopRequests
from psartm.util.runner import Runner, Watch, unwatched


class JobEnded(Exception):
    """Rank 0 has ended the job."""


class World:
    """A single process, which plays every role and needs no MPI library.

    `MpiWorld` overrides these methods for a job of several ranks.
    """

    rank = 0
    network: Network | None = None
    code = 0  # The code that the user's program is expected to exit with.
    job: object = None  # What the ranks are serving.

    def __init__(self) -> None:
        # Where each rank runs, and how it has spent its time. Only rank 0 knows this for all ranks.
        self.places = [Place.here()]
        self.usage: dict[int, dict[str, float]] = {}

    def runner(
        self, threads: int | None, watch: Watch = unwatched, *, has_children: bool = False
    ) -> Runner:
        """What runs steps on all ranks. By default each has a thread for each of its cores."""
        return LocalRunner(threads, watch, has_children=has_children)

    def begin(self, job: object, team: Team | None = None) -> None:
        """Rank 0 calls this to end any job and send the next. Without a team, all are workers."""

    def await_job(self) -> Any:
        """The other ranks call this to get the job that rank 0 has passed to `begin`."""
        raise JobEnded

    def report(self, error: BaseException) -> None:
        """The other ranks call this to make rank 0 end the job with this error."""

    def dismiss(self) -> None:
        """Stop talking to the other ranks."""

    def renew(self) -> bool:
        """Get ready for another job. Return True if a job has ended and another may follow."""
        return False

    def close(self, code: int) -> int:
        """End this rank's work with the others. Return the exit code for all ranks."""
        return code

    def exit(self, code: int) -> NoReturn:
        sys.exit(code)


class Process(NamedTuple):
    """What must be set up before a command that can run under mpirun reads its arguments."""

    world: World
    stop: StopRequests | None
    pulse: Pulse
