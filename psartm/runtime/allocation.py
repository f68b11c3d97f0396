"""The hosts that a job may use, as a file or a batch system names them."""

import os
from collections.abc import Sequence
from pathlib import Path

from psartm.util.errors import InputError
from psartm.util.lines import read_lines

# Each of these names a file of hosts. psartm hands the hosts to the launcher, which may have been
# built without support for the batch system.
_FILE_VARIABLES = (
    "OMPI_MCA_orte_default_hostfile",  # Kubeflow sets this one, or one of the next three.
    "PRTE_MCA_prte_default_hostfile",
    "I_MPI_HYDRA_HOST_FILE",
    "HYDRA_HOST_FILE",
    "PBS_NODEFILE",
    "LSB_DJOB_HOSTFILE",
    "PE_HOSTFILE",
)
_JOB_VARIABLES = *_FILE_VARIABLES, "SLURM_JOB_ID", "LSB_JOBID"
_HOST_FLAGS = {"H", "f", "w", "host", "hosts", "hostfile", "machinefile", "nodelist", "rankfile"}


def read_hosts(path: Path) -> list[str]:
    """The distinct hosts. Slot counts, as in `host slots=8` or `host:8`, are ignored."""
    hosts = _hosts_in(path)
    if not hosts:
        raise InputError(f"{path} names no host.")
    return hosts


def allocated_hosts(flags: Sequence[str]) -> list[str]:
    """The hosts that the environment names, unless the user's flags for the launcher name some."""
    if any(flag[:1] == "-" and flag.lstrip("-").partition("=")[0] in _HOST_FLAGS for flag in flags):
        return []
    paths = (Path(os.environ[name]) for name in _FILE_VARIABLES if name in os.environ)
    return next((_hosts_in(path) for path in paths if path.is_file()), [])


def host_count(hosts: Sequence[str]) -> int:
    """The number of hosts in the job. Every launcher finds those of a Slurm job by itself."""
    return len(hosts) or int(os.environ.get("SLURM_JOB_NUM_NODES", 1))


def is_allocated() -> bool:
    """Whether a batch system may have given this job other hosts."""
    return any(name in os.environ for name in _JOB_VARIABLES)


def _hosts_in(path: Path) -> list[str]:
    lines = (line.partition("#")[0].replace(":", " ").split() for _, line in read_lines(path))
    return list(dict.fromkeys(fields[0] for fields in lines if fields))
