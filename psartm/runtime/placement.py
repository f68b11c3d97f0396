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

from psartm.runtime.dialects import own_dialect
from psartm.runtime.grants import granted_cores


class Place(NamedTuple):
    """Where one process runs, and which cores and memory it may use."""

    host: str
    pid: int
    cores: frozenset[int]  # The cores that the process is bound to.
    usable: int  # How many cores it can use. See `usable_cores`.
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
            usable=usable_cores(),
            host_cores=host_cores,
            memory=min([psutil.virtual_memory().total, *memory_limits()]),
        )


def usable_cores() -> int:
    """The cores of this process, within a container's quota and a batch system's grant."""
    cores: int = joblib.cpu_count()
    return min(cores, granted_cores() or cores)


def memory_limits(root: Path = Path("/")) -> Iterator[int]:
    """The limits of this process's control groups, and of the groups above them."""
    lines = []
    with suppress(OSError):
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    for _, controllers, name in (line.split(":", 2) for line in lines):
        if not controllers:  # Version 2 has one tree for all controllers.
            tree = ""
            file = "memory.max"
        elif "memory" in controllers.split(","):
            tree = controllers
            file = "memory.limit_in_bytes"
        else:
            continue
        own = Path(name.lstrip("/"))
        for group in own, *own.parents:
            with suppress(OSError, ValueError):
                yield int(Path(root, "sys/fs/cgroup", tree, group, file).read_text())


def cores_per_worker(workers: Sequence[Place]) -> list[int]:
    """The number of cores of each worker. Workers divide common cores, and their host's grant."""
    sharers = Counter((place.host, place.cores) for place in workers)
    on_host = Counter(place.host for place in workers)
    grants = {host: granted_cores(host) for host in on_host}
    earlier_sharers = Counter[tuple[str, frozenset[int]]]()
    earlier_on_host = Counter[str]()
    shares = []
    for place in workers:
        binding = place.host, place.cores
        cores = _part(place.usable, sharers[binding], earlier_sharers[binding])
        if granted := grants[place.host]:
            cores = min(cores, _part(granted, on_host[place.host], earlier_on_host[place.host]))
        shares.append(max(1, cores))
        earlier_sharers[binding] += 1
        earlier_on_host[place.host] += 1
    return shares


def _part(total: int, n_parts: int, number: int) -> int:
    """The first parts get the rest, so that no core is left unused."""
    return len(range(number, total, n_parts))


def binding_warnings(workers: Sequence[Place], threads: int | None) -> Iterator[str]:
    """Warn once if a worker is bound to one core while its host has unused cores."""
    on_host = Counter(place.host for place in workers)
    dialect = own_dialect()
    bound = {place.host: place for place in workers if len(place.cores) == 1}
    for host, place in bound.items():
        unused = (granted_cores(host) or place.host_cores) >= 2 * on_host[host]
        if unused and threads != 1:
            yield (
                f"A worker on {place.host} is bound to 1 of its {place.host_cores} cores. "
                f"To use more, {dialect.unbinding if dialect else 'turn the binding off'}."
            )
            return
