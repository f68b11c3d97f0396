"""The settings that say where and how safely a model is trained. They change no bit of it."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from psartm.util.options import Options, option


class ClusterOptions(Options):
    """The keys of `[cluster]`."""

    servers: PositiveInt = option(1, "This many first ranks hold the shards of phi.")
    threads: PositiveInt | None = option(None, "Threads per worker. Unset, its share of cores.")
    lease_seconds: PositiveFloat = option(
        60.0, "A worker that is silent for this long loses its batches."
    )
    cache_gib: PositiveFloat = option(
        2.0, "What a worker may hold of one version of phi, and of one window's counts."
    )
    suspects: tuple[NonNegativeInt, ...] = option(
        (), "Batches to run one at a time. `psartm launch` sets it, to find one that kills workers."
    )

    @property
    def heartbeat_seconds(self) -> float:
        return self.lease_seconds / 10

    @property
    def patience_seconds(self) -> float:
        """How long a job waits for a rank that it cannot do without."""
        return self.lease_seconds * 5


class CheckpointOptions(Options):
    """The keys of `[checkpoint]`."""

    every_seconds: NonNegativeFloat = option(300.0, "The time between two checkpoints.")
    time_limit_seconds: PositiveFloat | None = option(None, "After this, save and exit with 75.")
