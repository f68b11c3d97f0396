"""Where the ranks run, and how many threads that leaves each worker."""

import os
import socket
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

import joblib
import psutil


class Place(NamedTuple):
    """Where one process runs, and which cores and memory it may use."""

    host: str
    pid: int
    cores: frozenset[int]  # The cores that the process is bound to.
    usable: int  # How many cores it can use. A container's CPU quota may lower this number.
    host_cores: int
    memory: int  # The host's bytes, or the lower limit of a batch system or a container.

    @classmethod
    def here(cls) -> Self:
        host_cores = os.cpu_count() or 1
        cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(host_cores)
        return cls(
            host=socket.gethostname(),
            pid=os.getpid(),
            cores=frozenset(cores),
            usable=joblib.cpu_count(),
            host_cores=host_cores,
            memory=_memory(),
        )


def _memory() -> int:
    limits = [psutil.virtual_memory().total]
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().strip().rpartition("0::/")[2])
        for folder in group, *group.parents:
            with suppress(OSError, ValueError):
                limits.append(int(Path("/sys/fs/cgroup", folder, "memory.max").read_text()))
    return min(limits)


def cores_per_worker(workers: Sequence[Place]) -> list[int]:
    """The number of cores of each worker. Workers on the same cores divide them equally."""
    sharers = Counter((place.host, place.cores) for place in workers)
    return [max(1, place.usable // sharers[place.host, place.cores]) for place in workers]


def binding_warnings(workers: Sequence[Place], threads: int | None) -> Iterator[str]:
    """Warn once if a worker is bound to one core while its host has unused cores."""
    on_host = Counter(place.host for place in workers)
    for place in workers:
        unused = place.host_cores >= 2 * on_host[place.host]
        if len(place.cores) == 1 and unused and threads != 1:
            yield (
                f"A worker on {place.host} is bound to 1 of its {place.host_cores} cores. "
                "To use more, give mpirun `--bind-to none`, or srun `--cpus-per-task`."
            )
            return
