"""All that differs between the programs that start MPI jobs. Other modules read this table."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """How one kind of launcher is recognized, and what it must be told."""

    name: str
    banner: str  # A pattern for what `--version` prints.
    mark: str  # A variable that this launcher sets in its ranks.
    size: str | None  # The variable that holds the number of ranks.
    # These flags spread the ranks evenly over the hosts, and bind none to a core. A flag may name
    # {per_host}, the number of ranks on a host.
    placement: Mapping[str, str | None]
    hosts: str  # The flag for a list of hosts.
    unbinding: str  # The advice for a user who starts the launcher by hand.
    environment: Mapping[str, str] = field(default_factory=dict)
    export: str | None = None  # The flag that sends a variable to other hosts, if one is needed.
    tolerance: tuple[str, ...] = ()  # The flags that let a job outlive a rank.
    one_host: tuple[str, ...] = ()  # The flags that skip the search for a network.
    wrapped: str | None = None  # The real launcher, if a script stands in front of it.


_OPEN_MPI_4 = Dialect(
    name="Open MPI 4",
    banner=r"\((Open MPI|OpenRTE)\) [1-4]\.",
    mark="OMPI_COMM_WORLD_RANK",
    size="OMPI_COMM_WORLD_SIZE",
    placement={"--oversubscribe": None, "--map-by": "node", "--bind-to": "none"},
    hosts="--host",
    unbinding="give mpirun `--bind-to none`",
    export="-x",
    one_host=("--mca", "pml", "ob1", "--mca", "btl", "self,vader"),
)
_MVAPICH_UNBOUND = {"MV2_ENABLE_AFFINITY": "0", "MVP_ENABLE_AFFINITY": "0"}
HYDRA = Dialect(
    name="MPICH or MVAPICH",
    banner="HYDRA",
    mark="MPI_LOCALRANKID",
    size="PMI_SIZE",
    placement={"-ppn": "1"},
    hosts="-hosts",
    unbinding="give mpiexec `-bind-to none`, and for MVAPICH set MV2_ENABLE_AFFINITY=0",
    environment=_MVAPICH_UNBOUND,
)
SRUN = Dialect(
    name="srun",
    banner=r"^slurm",
    mark="SLURM_STEP_NUM_TASKS",
    size="SLURM_STEP_NUM_TASKS",
    placement={
        "--overcommit": None,
        "--kill-on-bad-exit": None,
        "--ntasks-per-node": "{per_host}",
        "--cpu-bind": "none",
    },
    hosts="--nodelist",
    unbinding="give srun `--cpus-per-task`",
    environment=_MVAPICH_UNBOUND,
)
# The first match counts. Intel's launcher also sets Hydra's variables, and any launcher inside a
# Slurm job inherits Slurm's.
DIALECTS = (
    _OPEN_MPI_4,
    replace(
        _OPEN_MPI_4,
        name="Open MPI 5",
        banner=r"\((Open MPI|PRRTE)\) \d",
        tolerance=("--with-ft", "ulfm"),
    ),
    replace(
        HYDRA,
        name="Intel MPI",
        banner=r"Intel\(R\) MPI",
        mark="I_MPI_HYDRA_UUID",
        unbinding="set I_MPI_PIN=off",
        # Without the second variable, Intel MPI ignores -ppn inside a batch job.
        environment={"I_MPI_PIN": "off", "I_MPI_JOB_RESPECT_PROCESS_PLACEMENT": "0"},
        wrapped="mpiexec.hydra",  # The script `mpirun` dies of SIGUSR1, and does not pass it on.
    ),
    HYDRA,
    Dialect(
        name="Cray PALS",
        banner=r"^\w+ version \d",
        mark="PALS_RANKID",
        size=None,
        # PALS does not go round the hosts a second time. Python works only in its own folder, so
        # the program must not be copied to the hosts.
        placement={"--ppn": "{per_host}", "--cpu-bind": "none", "--no-transfer": None},
        hosts="--hosts",
        unbinding="give mpiexec `--cpu-bind none`",
    ),
    SRUN,
)


def dialect_of(banner: str) -> Dialect:
    """The dialect of a launcher that prints this banner. Most unknown ones derive from Hydra."""
    return next((dialect for dialect in DIALECTS if re.search(dialect.banner, banner)), HYDRA)


def own_dialect() -> Dialect | None:
    """The dialect of the launcher whose variables this process has, if it is a known one."""
    return next((dialect for dialect in DIALECTS if dialect.mark in os.environ), None)
