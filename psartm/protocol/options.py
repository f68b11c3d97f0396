"""The settings of the engine, which mean the same for every family."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from psartm.options import Options


class ScheduleOptions(Options):
    schedule: Literal["auto", "detsync", "online", "offline"] = "auto"
    seed: int = 0
    update_every: PositiveInt | None = None  # Batches per window. None: by the corpus.
    staleness: NonNegativeInt = 1
    warmup_passes: NonNegativeInt = 4  # Of DetSync, before `auto` turns to offline passes.
    tau0: NonNegativeFloat = 0.0  # Update u has the weight (tau0 + u) ** -kappa.
    kappa: float = Field(0.3, ge=0, le=1)
    passes: PositiveInt | None = None  # None: until converged.
    tolerance: PositiveFloat = 1e-3
    max_passes: PositiveInt = 200

    def idle_keys(self) -> dict[str, str]:
        """The keys that have no effect beside the others, and why."""
        unused = {
            "auto": (),
            "detsync": ("warmup_passes",),
            "online": ("warmup_passes", "staleness"),
            "offline": ("warmup_passes", "staleness", "update_every", "tau0", "kappa"),
        }
        idle = dict.fromkeys(unused[self.schedule], f"the schedule is {self.schedule}")
        if self.passes is not None:
            idle |= dict.fromkeys(("tolerance", "max_passes"), "the number of passes is fixed")
        return idle


class ClusterOptions(Options):
    servers: PositiveInt = 1
    threads: PositiveInt | None = None  # Per worker. None: its share of the cores.
    lease_seconds: PositiveFloat = 60.0
    suspects: tuple[NonNegativeInt, ...] = ()  # Batches to try one at a time, to find a deadly one.

    @property
    def heartbeat_seconds(self) -> float:
        return self.lease_seconds / 10

    @property
    def patience_seconds(self) -> float:
        """How long a job waits for a rank that it cannot do without."""
        return self.lease_seconds * 5


class CheckpointOptions(Options):
    every_seconds: NonNegativeFloat = 300.0
    time_limit_seconds: PositiveFloat | None = None  # Then checkpoint, and stop.
