"""The processes of a job: this one alone, or all that a launcher has started."""

import os
import sys
from typing import Any, NoReturn

from psartm.runtime.node import Network
from psartm.runtime.placement import Place

# Where launchers put the number of ranks. An mpirun inside a Slurm job inherits Slurm's, so that
# comes last.
_SIZE_VARIABLES = (
    "OMPI_COMM_WORLD_SIZE",
    "PMI_SIZE",
    "MV2_COMM_WORLD_SIZE",
    "SLURM_STEP_NUM_TASKS",
)
_RANK_VARIABLES = "PMIX_RANK", "PMI_RANK", "PALS_RANKID"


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


def join_world() -> World:
    """A single process never loads MPI."""
    size = launched_size()
    if size == 1 or (size is None and not any(name in os.environ for name in _RANK_VARIABLES)):
        return World()
    from psartm.runtime.mpi import MpiWorld

    return MpiWorld(size)


def launched_size() -> int | None:
    """How many ranks the launcher says that it has started."""
    for name in _SIZE_VARIABLES:
        # `srun --pty bash` names all the tasks of its step, and runs only one.
        if name in os.environ and not (name.startswith("SLURM") and "SLURM_PTY_PORT" in os.environ):
            return int(os.environ[name])
    return None
