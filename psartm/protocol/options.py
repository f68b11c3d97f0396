"""The settings of the engine, which mean the same for every family."""

from typing import Literal, Self

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from psartm.tables.update import Pace
from psartm.util.options import Options, option


class ScheduleOptions(Options):
    schedule: Literal["auto", "detsync", "online", "offline", "async"] = option(
        "auto", "When phi is updated. `async` alone is not reproducible."
    )
    seed: int = option(0, "Of the first phi and of the order of batches.")
    update_every: PositiveInt | None = option(
        None, "Batches per window. Unset, a pass has at least 16 windows if it can."
    )
    staleness: NonNegativeInt = option(1, "How many updates behind a DetSync window may read.")
    warmup_passes: NonNegativeInt = option(4, "The DetSync passes of `auto`.")
    tau0: NonNegativeFloat = option(0.0, "Update u has the weight (tau0 + u) ^ -kappa.")
    kappa: float = option(0.3, "See `tau0`.", ge=0, le=1)
    passes: PositiveInt | None = option(None, "Exactly this many. Unset, until converged.")
    tolerance: PositiveFloat = option(
        1e-3,
        "Converged: ln perplexity moves less than this in two passes running. "
        "A sampler's is the mean of five.",
    )
    max_passes: PositiveInt | None = option(
        None, "Stop here, with a warning, if not converged. Unset, 200, or 1000 for a sampler."
    )
    stop_by: Literal["perplexity", "phi"] = option(
        "perplexity", "A sampler can instead stop when phi moves less than `tolerance`, or no less."
    )

    def paced(self, pace: Pace) -> Self:
        """With what was left to the family filled in."""
        filled: dict[str, object] = {"max_passes": self.max_passes or pace.max_passes}
        if self.schedule == "auto" or pace.is_fixed:
            filled["schedule"] = pace.auto
        if pace.minibatches:
            filled |= {"schedule": "offline", "passes": len(pace.minibatches)}
        return self.model_copy(update=filled)

    def idle_keys(self) -> dict[str, str]:
        """The keys that have no effect beside the others, and why."""
        unused = {
            "auto": (),
            "detsync": ("warmup_passes",),
            "async": ("warmup_passes", "staleness"),
            "online": ("warmup_passes", "staleness"),
            "offline": ("warmup_passes", "staleness", "update_every", "tau0", "kappa"),
        }
        idle = dict.fromkeys(unused[self.schedule], f"the schedule is {self.schedule}")
        if self.passes is not None:
            idle |= dict.fromkeys(
                ("tolerance", "max_passes", "stop_by"), "the number of passes is fixed"
            )
        return idle


class ClusterOptions(Options):
    servers: PositiveInt = option(1, "The first ranks, which hold the shards of phi.")
    threads: PositiveInt | None = option(None, "Per worker. Unset, its share of the cores.")
    lease_seconds: PositiveFloat = option(
        60.0, "A worker that is silent so long loses its batches."
    )
    cache_gib: PositiveFloat = option(
        2.0, "What a worker may hold of one version of phi, and of one window's counts."
    )
    suspects: tuple[NonNegativeInt, ...] = option(
        (), "Batches to run one at a time. `psartm launch` sets it, to find a deadly one."
    )

    @property
    def heartbeat_seconds(self) -> float:
        return self.lease_seconds / 10

    @property
    def patience_seconds(self) -> float:
        """How long a job waits for a rank that it cannot do without."""
        return self.lease_seconds * 5


class CheckpointOptions(Options):
    every_seconds: NonNegativeFloat = option(300.0, "From the end of one to the start of the next.")
    time_limit_seconds: PositiveFloat | None = option(None, "Then checkpoint, and exit with 75.")
