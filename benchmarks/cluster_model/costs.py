"""Measuring costs on this machine, and running the simulation on them.

To save memory, the simulated tables have only one SIMD vector in each row. Their sizes and costs
are scaled up to the real number of topics.
"""

import json
import sys
from dataclasses import dataclass, field
from statistics import median
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.cluster_model.costed import CostedSimulation
from benchmarks.cluster_model.sleeper import SCORES
from benchmarks.contenders import timed
from benchmarks.jobs import run, train
from psartm.kernels.lanes import LANES, padded
from psartm.models.artm.dense import DenseArtm
from psartm.protocol import messages as m
from psartm.protocol.effects import Address, PassDone, Pool
from psartm.runtime.launcher import Launcher
from psartm.storage.checkpoints import MemoryStore
from psartm.storage.corpus_file import Corpus
from psartm.tables.sums import DenseSums
from psartm.tables.table import dense
from psartm.training.config import Config
from psartm.training.job import Job

DENSE = {"train.e_step": "collapsed"}  # The costs are those of dense tables.


class Rates(NamedTuple):
    """The measured seconds for one message, one byte or one nonzero count."""

    message: float
    received_byte: float
    gathered_byte: float
    added_byte: float
    updated_byte: float
    nonzero: float  # The time of the batch step, for each nonzero.
    read_nonzero: float


def measure_rates(corpus: Corpus, nonzeros: int, topics: int) -> Rates:
    probe = [sys.executable, "-m", "benchmarks.cluster_model.wire_probe"]
    wire = json.loads(run(Launcher.find(ulfm=False).command(2, [], probe)))
    table = dense(np.ones((len(corpus.vocabulary), topics), np.int32))
    passes = max(4, 3000 // topics)
    rows = corpus.batch(0).rows
    part = table.take(rows)
    gather = median(timed(lambda: table.take(rows)) for _ in range(7))
    sums = DenseSums(len(table), topics, part.values.dtype)
    add = median(timed(lambda: sums.add(rows, part)) for _ in range(7))
    settings = {"model.n_topics": topics, "cluster.threads": 1, "train.schedule": "offline"}
    settings |= DENSE
    # The difference between two lengths of training leaves out the work that is done only once.
    [short], [long] = (
        train(corpus.path, settings | {"train.passes": n}).of("usage") for n in (1, 1 + passes)
    )
    usage = {key: (long[key] - short[key]) / passes for key in ("tables", "compute", "reading")}
    return Rates(
        **wire,
        gathered_byte=gather / part.nbytes,
        added_byte=add / part.nbytes,
        updated_byte=usage["tables"] / table.nbytes,
        nonzero=usage["compute"] / nonzeros,
        read_nonzero=usage["reading"] / nonzeros,
    )


@dataclass(kw_only=True)
class Cluster:
    """The shape of a cluster and of its job, and the Costs that follow from them."""

    rates: Rates
    topics: int
    n_rows: int
    batch_seconds: float
    batch_nonzeros: float
    servers: int
    workers: int
    threads: int = 1
    hosts: int = 1
    link: float = 12.5e9  # Bytes per second, each way.
    dma: bool = False  # Whether the network card, and not the CPU, copies what arrives.
    latency: float = 5e-6
    _staged: dict[Any, Any] = field(default_factory=dict)

    def simulate(self, corpus: Any, settings: dict[str, object]) -> tuple[float, float]:
        """The seconds of a pass, and the share of the time in which rank 0 is busy."""
        layout = {
            "model.n_topics": LANES,
            "cluster.servers": self.servers,
            "cluster.cache_gib": 2 / self._scale,
        }
        job, passes = Job(corpus, Config.of({}, settings | layout | DENSE)), []
        roles = job.all_roles([self.threads] * self.workers, MemoryStore(), None)
        simulation = CostedSimulation(
            roles, self, lambda e: isinstance(e, PassDone) and passes.append(e.seconds)
        )
        with (
            patch.object(DenseArtm, "batch_step", lambda *_: SCORES),
            patch("psartm.tables.sums.SPARSE_DELTA", 0),
        ):
            simulation.run()
        return median(passes[1:] or passes), simulation.main_seconds[0] / sum(passes)

    @property
    def _scale(self) -> float:
        return padded(self.topics) / LANES

    def rank(self, address: Address) -> int:
        return self.servers + address.number if address.role == "worker" else address.number

    def links(self, source: int, target: int) -> tuple[object, object, float]:
        a, b = source % self.hosts, target % self.hosts
        return ("out", a, a == b), ("in", b, a == b), np.inf if a == b else self.link

    def size(self, message: object) -> float:
        if isinstance(message, m.Push):
            return message.delta.table.nbytes * self._scale if message.delta else 0
        return message.table.nbytes * self._scale if isinstance(message, m.Rows) else 0

    def sending(self, message: object) -> float:
        return self.rates.message

    def receiving(self, message: object) -> float:
        copied = 0 if self.dma else self.size(message)
        return self.rates.message + copied * self.rates.received_byte

    def handling(self, to: Address, message: object) -> float:
        extra = 1 - 1 / self._scale
        match message:
            case m.Pull(places=places) if places is not None:
                return extra * len(places) * padded(self.topics) * 4 * self.rates.gathered_byte
            case m.Push(bundle):
                self._staged[to, bundle] = self.size(message)
            case m.Commit(bundle):
                return extra * self._staged.pop((to, bundle)) * self.rates.added_byte
        return 0

    def task(self, owner: Address, pool: Pool, result: object) -> float:
        if pool is Pool.BATCHES:
            return self.batch_seconds
        if pool is Pool.READS:
            return self.batch_nonzeros * self.rates.read_nonzero
        if pool is Pool.TABLES and owner.role == "server":  # An update has two such tasks.
            return (
                self.n_rows / self.servers * padded(self.topics) * 4 * self.rates.updated_byte / 2
            )
        if push := getattr(result, "push", None):
            is_whole = push.delta and len(push.delta.places) >= 0.9 * self.n_rows / self.servers
            return 0 if is_whole else self.size(push) * self.rates.gathered_byte
        return 0
