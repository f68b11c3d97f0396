"""The settings of the engine, which mean the same for every family."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from psartm.options import Options


class ScheduleOptions(Options):
    schedule: Literal["auto", "detsync", "online", "offline"] = "auto"
    seed: int = 0
    update_every: PositiveInt | None = None  # Batches per window. None: by the corpus.
    staleness: NonNegativeInt = 1
    warmup_passes: NonNegativeInt = 3  # Of DetSync, before `auto` turns to offline passes.
    tau0: NonNegativeFloat = 0.0  # Update u has the weight (tau0 + u) ** -kappa.
    kappa: float = Field(0.5, ge=0, le=1)
    passes: PositiveInt | None = None  # None: until converged.
    tolerance: PositiveFloat = 1e-3
    max_passes: PositiveInt = 200


class ClusterOptions(Options):
    servers: PositiveInt = 1
    threads: PositiveInt | None = None  # Per worker. None: its share of the cores.
    lease_seconds: PositiveFloat = 60.0

    @property
    def heartbeat_seconds(self) -> float:
        return self.lease_seconds / 10

    @property
    def patience_seconds(self) -> float:
        """How long a job waits for a rank that it cannot do without."""
        return self.lease_seconds * 5


class CheckpointOptions(Options):
    every_seconds: NonNegativeFloat = 300.0
