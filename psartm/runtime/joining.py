"""Finding out whether an MPI launcher started this process, and if so, joining the other ranks."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from psartm.runtime.dialects import SRUN, own_dialect

if TYPE_CHECKING:
    from psartm.runtime.world import World

# The standard interfaces between a launcher and MPI set these, whatever the launcher is.
_SIZE_VARIABLES = "PMI_SIZE", "MV2_COMM_WORLD_SIZE"
_RANK_VARIABLES = "PMIX_RANK", "PMI_RANK", "PALS_RANKID"
# A rank sets this. Its child processes inherit the launcher's variables, but they are no ranks.
_JOINED = "PSARTM_JOINED"


def join_world() -> "World":
    """The world of this process. A process that is known to be alone never loads MPI."""
    from psartm.runtime.world import World

    size = launched_size()
    has_rank = any(name in os.environ for name in _RANK_VARIABLES) and not is_in_srun_shell()
    if size == 1 or (size is None and not has_rank):
        return World()
    from psartm.runtime.mpi import MpiWorld

    world = MpiWorld(size)
    os.environ[_JOINED] = "1"
    if len(world.places) == 1:  # The launcher has not said so, and only MPI could tell.
        world.close(0)
        return World()
    return world


def launched_size() -> int | None:
    """How many ranks the launcher says that it has started."""
    if _JOINED in os.environ:
        return 1
    if is_in_srun_shell():
        return None
    # Slurm's variable comes last, because a launcher that psartm does not know may inherit it.
    names = [*_SIZE_VARIABLES, SRUN.size]
    dialect = own_dialect()
    if dialect and dialect is not SRUN:
        names = [dialect.size]
    return next((int(os.environ[name]) for name in names if name and name in os.environ), None)


def is_later_rank() -> bool:
    """Whether a launcher has started this process as a rank other than 0. It needs no MPI."""
    if launched_size() == 1 or is_in_srun_shell():
        return False
    names = list(_RANK_VARIABLES)
    if own_dialect() is SRUN:
        names.append("SLURM_PROCID")
    return next((os.environ[name] != "0" for name in names if name in os.environ), False)


def is_in_srun_shell() -> bool:
    """Whether this process was typed into the shell of `srun --pty bash`, with no launcher.

    That shell has the variables of a rank, but no other rank will ever join its commands.
    """
    if "SLURM_PTY_PORT" not in os.environ or own_dialect() not in (SRUN, None):
        return False
    import psutil

    # A second srun in the shell passes the variable on, but its tasks have no terminal.
    with suppress(KeyError, psutil.Error):
        task = psutil.Process(int(os.environ["SLURM_TASK_PID"]))
        return task.pid != os.getpid() and task.terminal() is not None
    return True
