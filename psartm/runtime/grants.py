"""How many cores of a host a batch system has granted to this job.

Grid Engine, PBS and LSF usually do not bind a job to its cores. They only tell it their number,
and other jobs run on the rest of the host.
"""

import os
import socket
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

# Libraries with threads of their own read these when they load: BLAS, Arrow and the tokenizers.
_THREAD_VARIABLES = "OMP_NUM_THREADS", "RAYON_NUM_THREADS"


def granted_cores(host: str | None = None) -> int | None:
    """The grant on a host, by default on this one. None means that no batch system has set one.

    Only the first host of a job is sure to have the lists, so rank 0 asks for the other ranks.
    """
    host = host or socket.gethostname()
    grants = _grid_engine(host), _pbs(host), _lsf(host), _slurm()
    return min(filter(None, grants), default=None)


def confine_libraries() -> None:
    """Keep other libraries' threads within the grant. Each would start one for every core."""
    granted = granted_cores()
    if granted is None or granted >= (os.cpu_count() or 1):
        return
    for name in _THREAD_VARIABLES:
        os.environ[name] = str(min(_number(name) or granted, granted))

    # A program may have loaded some of the libraries already.
    from threadpoolctl import ThreadpoolController

    for library in ThreadpoolController().lib_controllers:
        library.set_num_threads(min(library.num_threads, granted))
    if arrow := sys.modules.get("pyarrow"):
        arrow.set_cpu_count(min(arrow.cpu_count(), granted))


def _grid_engine(host: str) -> int:
    listed = ((fields[0], fields[1]) for fields in _lines("PE_HOSTFILE") if len(fields) > 1)
    return _slots_on(host, listed) or _number("NSLOTS")


def _pbs(host: str) -> int:
    """Torque's file has a line for each core. PBS Pro's has one for each rank, beside NCPUS."""
    per_host = max(_lines_of(host, "PBS_NODEFILE"), _number("NCPUS"))
    return per_host or _number("PBS_NUM_PPN") or _number("PBS_NP")


def _lsf(host: str) -> int:
    words = os.environ.get("LSB_MCPU_HOSTS", "").split()
    listed = zip(words[::2], words[1::2], strict=False)
    per_host = _slots_on(host, listed) or _lines_of(host, "LSB_DJOB_HOSTFILE")
    return per_host or _number("LSB_DJOB_NUMPROC")


def _slurm() -> int:
    """Slurm usually binds a job. On several hosts, a rank may inherit another host's number."""
    return _number("SLURM_CPUS_ON_NODE") if _number("SLURM_JOB_NUM_NODES") <= 1 else 0


def _slots_on(host: str, listed: Iterable[tuple[str, str]]) -> int:
    """The slots of a host, or 0 for an empty list. A host under another name gets the fewest."""
    slots = Counter[str]()
    for name, count in listed:
        if count.isdecimal():
            slots[name.partition(".")[0].lower()] += int(count)
    return slots[host.partition(".")[0].lower()] or min(slots.values(), default=0)


def _lines_of(host: str, variable: str) -> int:
    return _slots_on(host, ((fields[0], "1") for fields in _lines(variable)))


def _lines(variable: str) -> list[list[str]]:
    """The words of each line in the file that a variable names, if this host has that file."""
    try:
        lines = Path(os.environ[variable]).read_text(errors="replace").splitlines()
    except (KeyError, OSError):
        return []
    return [fields for line in lines if (fields := line.partition("#")[0].split())]


def _number(variable: str) -> int:
    text = os.environ.get(variable, "").strip()
    return int(text) if text.isdecimal() else 0
