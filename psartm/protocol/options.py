"""The settings that say where and how safely a model is trained. They change no bit of it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from psartm.util.options import Options, option

# These hold if nothing is known of the hosts.
CACHE_GIB = 2.0
KEPT_GIB = 0.25


class ClusterOptions(Options):
    """The keys of `[cluster]`."""

    servers: PositiveInt | None = option(
        None, "This many first ranks hold the shards of phi. Unset, psartm chooses the ranks."
    )
    threads: PositiveInt | None = option(None, "Threads per rank. Unset, its share of cores.")
    lease_seconds: PositiveFloat = option(
        60.0, "A worker that is silent for this long loses its batches."
    )
    cache_gib: PositiveFloat | None = option(
        None,
        "What a worker may hold of one version of phi, and of one window's counts. "
        "Unset, a tenth of its share of the host's memory, and at least 2.",
    )
    kept_gib: NonNegativeFloat | None = option(
        None,
        "What a worker may keep of its batches for the next pass. "
        "Unset, up to a tenth of its share of the host's memory.",
    )
    suspects: tuple[NonNegativeInt, ...] | None = option(
        None,
        "Batches to run one at a time, while the run folder lists all that are under way. "
        "`psartm launch` sets it, to find one that kills workers.",
    )

    @property
    def cache_bytes(self) -> float:
        return (self.cache_gib or CACHE_GIB) * 2**30

    @property
    def kept_bytes(self) -> float:
        return (KEPT_GIB if self.kept_gib is None else self.kept_gib) * 2**30

    @property
    def heartbeat_seconds(self) -> float:
        return self.lease_seconds / 10

    @property
    def patience_seconds(self) -> float:
        """How long a job waits for a rank that it cannot do without."""
        return self.lease_seconds * 5


class CheckpointOptions(Options):
    """The keys of `[checkpoint]`."""

    every_seconds: NonNegativeFloat | None = option(
        None, "The time between two checkpoints. Unset, 50 times what it takes to write one."
    )
    failure_seconds: PositiveFloat | None = option(
        None,
        "The usual time between two failures. Checkpoints come sooner if that pays. "
        "`psartm launch` sets it after a failure.",
    )
    time_limit_seconds: PositiveFloat | None = option(None, "After this, save and exit with 75.")


class Team(NamedTuple):
    """The rank of each server and of each worker."""

    servers: Sequence[int]
    workers: Sequence[int]

    @classmethod
    def in_order(cls, n_servers: int, n_workers: int) -> Self:
        return cls(range(n_servers), range(n_servers, n_servers + n_workers))
