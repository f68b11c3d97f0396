"""The time of a whole default training on a cluster, put together from simulated windows.

Windows of one kind all take the same time. So a few of them are simulated, and the real schedule
says how many there are.
"""

from functools import partial
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.cluster.model.costed import CostedSimulation, Network
from benchmarks.cluster.model.ghosts import GhostFamily, GhostSums
from benchmarks.cluster.model.rates import Rates, Shape
from psartm.models.artm.sparse.training import REFINING_AGE
from psartm.models.options import TrainOptions
from psartm.protocol.effects import SCHEDULER, Address, Role
from psartm.protocol.options import CheckpointOptions, ClusterOptions, Team
from psartm.protocol.schedule import WINDOWS_PER_PASS
from psartm.protocol.scheduler import Scheduler
from psartm.protocol.server import Server
from psartm.protocol.worker import Worker
from psartm.storage.checkpoints import MemoryStore
from psartm.tables.crew import Crew
from psartm.tables.layout import Sharding

SAMPLED_WINDOWS = 6
WORKER_GIB = 25  # A tenth of a node with 256 GiB.


class Estimate(NamedTuple):
    """The seconds of each part of a training, and those that the computing alone would take."""

    warmup: float
    offline: float
    alone: float  # The start and the divisions.
    saving: float  # The last checkpoint.
    computing: float
    passes: int

    @property
    def seconds(self) -> float:
        return self.warmup + self.offline + self.alone + self.saving


class Cluster(NamedTuple):
    """A job's ranks, and the costs that hold on them."""

    rates: Rates
    team: Team
    threads: list[int]
    network: Network
    batch_seconds: float | None = None  # It replaces the measured time of a batch step.

    def estimate(self, shape: Shape, offline_passes: int) -> Estimate:
        schedule = shape.schedule
        windows = schedule.windows(1)
        size = len(windows[0].batches)
        rest = windows.pop().share if len(windows[-1].batches) > size else 0

        early_share = min(REFINING_AGE / (len(windows) * schedule.warmup_passes), 1)
        nonzero = early_share * self.rates.early_nonzero + (1 - early_share) * self.rates.nonzero
        warming = self._replace(rates=self.rates._replace(nonzero=nonzero))
        # The first and the last two windows of a pass are not typical.
        n = len(windows) if len(windows) < 2 * WINDOWS_PER_PASS else SAMPLED_WINDOWS
        times = warming.simulate(shape, self.rates.early_entries(shape), size, n).published
        period = (times[-3] - times[2]) / (n - 4)
        windowed = times[-1] - times[0] + (len(windows) - n) * period

        entries = self.rates.entries(shape.nonzeros, shape.topics)
        began, ended = self.simulate(shape, entries, shape.batches, 1).published
        serial, shared = self.rates.alone
        passes = schedule.warmup_passes + offline_passes
        computing = shape.nonzeros * (
            nonzero * schedule.warmup_passes * (1 - rest)
            + self.rates.nonzero * (offline_passes + rest)
        )
        if self.batch_seconds:
            computing = passes * shape.batches * self.batch_seconds
        cores = sum(self.threads[rank] for rank in self.team.workers)
        return Estimate(
            warmup=times[0] + schedule.warmup_passes * windowed,
            offline=(ended - began) * (offline_passes + rest),
            alone=serial + shared / self.threads[0],
            saving=np.dot(self.rates.saving, (shape.words, entries)) / len(self.team.servers),
            computing=computing / cores,
            passes=passes,
        )

    def simulate(
        self, shape: Shape, entries: float, size: int, windows: int, passes: int = 1
    ) -> CostedSimulation:
        """Simulate passes of some windows of `size` batches, on a table with so many entries."""
        team = self.team
        store = MemoryStore()
        family = GhostFamily(self.rates, shape, entries, len(team.servers), self.batch_seconds)
        family.batch_masses = np.ones(size * windows)
        schedule = "detsync" if windows > 1 else "offline"
        train = TrainOptions(schedule=schedule, update_every=size, passes=passes + 1)
        options = ClusterOptions(cache_gib=WORKER_GIB, kept_gib=0)
        never = CheckpointOptions(every_seconds=1e9)
        sharding = Sharding(family.layout, len(team.servers), Crew(self.threads[0]))
        roles: dict[Address, Role] = {
            SCHEDULER: Scheduler(family, team, store, None, train, options, never)
        }
        for shard in sharding.shards:
            roles[Address("server", shard.number)] = Server(shard, family, store, None, options)
        for number, rank in enumerate(team.workers):
            worker = Worker(number, self.threads[rank], family, sharding, options, local=False)
            roles[Address("worker", number)] = worker
        simulation = CostedSimulation(roles, team, self.threads, self.network)
        with patch("psartm.protocol.server.PackedSums", partial(GhostSums, family)):
            simulation.run(windows * passes)
        return simulation
