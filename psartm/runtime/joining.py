"""Finding out whether an MPI launcher started this process, and if so, joining the other ranks."""

import os

from psartm.runtime.world import World

# Launchers put the number of ranks in these variables. Slurm's variable comes last, because an
# mpirun inside a Slurm job inherits it.
_SIZE_VARIABLES = (
    "OMPI_COMM_WORLD_SIZE",
    "PMI_SIZE",
    "MV2_COMM_WORLD_SIZE",
    "SLURM_STEP_NUM_TASKS",
)
_RANK_VARIABLES = "PMIX_RANK", "PMI_RANK", "PALS_RANKID"


def join_world() -> World:
    """The world of this process. A process that runs alone never loads MPI."""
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
