"""A training that a seed fills with disasters, restarted until it is done."""

import random
from collections import Counter
from functools import cache

from psartm.protocol import messages as m
from psartm.runtime.simulated import Crash, Freeze, Kill
from psartm.storage.checkpoints import MemoryStore
from psartm.training.config import Config
from tests.engine.simulation import simulate, simulate_job
from tests.engine.test_same_bits import TABLES

SCHEDULES = [
    {},
    {"train.schedule": "detsync", "train.staleness": 2, "train.update_every": 2},
    {"train.schedule": "online", "train.passes": 2, "model.storage": "sparse"},
    {"train.schedule": "offline", "train.passes": None, "train.tolerance": 0.2},
]


@cache
def undisturbed(corpus, schedule):
    return simulate(corpus, Config.of(TABLES, SCHEDULES[schedule])).bits


class Ordeal:
    """One training, and its result when nothing disturbs it."""

    def __init__(self, corpus, config):
        self.calm = simulate(corpus, config, (2, 1))
        self._wanted = self.calm.bits
        self._steps = len(self.calm.simulation.log)

    def survive(self, seed, store=None, servers=(1, 2, 3), faulty_jobs=4):
        """Check the bits, and count which of the rare situations came up."""
        draw = random.Random(seed)
        store = store or MemoryStore()
        seen = Counter()
        for attempt in range(20):
            threads = [draw.randint(1, 3) for _ in range(draw.randint(1, 5))]
            n_servers = draw.choice(servers)
            job = self.calm.job.with_settings(
                "cluster",
                servers=n_servers,
                cache_gib=draw.choice([1e-6, 1]),
                kept_gib=draw.choice([0, 1e-5, 1]),
                lease_seconds=draw.choice([3, 10]),
            ).with_settings("checkpoint", every_seconds=draw.choice([0, 1, 5, 300, None]))
            faults = draw_faults(draw, len(threads), self._steps) if attempt < faulty_jobs else []
            seen["resumed inside a pass"] += bool(store.newest and store.newest.progress["counted"])
            outcome = simulate_job(job, threads, draw.random(), faults, store)
            seen += situations(outcome, n_servers)
            if outcome.finish and outcome.finish.kind == "complete":
                assert outcome.bits == self._wanted, f"seed {seed}"
                return seen
        raise AssertionError(f"seed {seed} never finishes")


def draw_faults(draw, n_workers, steps):
    def any_worker():
        return draw.randrange(n_workers)

    # Two kills at most: a third on the same batch would rightly be blamed on that batch.
    faults = [Kill(any_worker()) for _ in range(draw.randint(0, 2))]
    for _ in range(draw.randint(0, 3)):
        how = draw.choice(["stopped", "stuck", "busy"])
        faults.append(
            Freeze(any_worker(), draw.choice([2, 12, 40, 200 if how == "busy" else 1e6]), how)
        )
    faults += draw.choice(
        [[], [Crash()], [m.Interrupt("a test")], [m.Interrupt("a test"), Crash()]]
    )
    return [(draw.randrange(steps), fault) for fault in faults]


def situations(outcome, n_servers):
    reached = Counter(push.bundle for push in outcome.messages(m.Push))
    committed = {bundle for commit in outcome.messages(m.Commit) for bundle in commit.bundles}
    windows = {
        lease.bundle: lease.brief.window for lease in outcome.messages(m.Lease) if lease.brief
    }
    closed = {order.window for order in outcome.messages(m.Advance)}
    discarded = {bundle for bundle, window in windows.items() if window in closed} - committed
    leases = Counter(
        (windows[lease.bundle], batch)
        for lease in outcome.messages(m.Lease)
        for batch in lease.batches
    )
    return Counter(
        {
            "crash": outcome.finish is None,
            "push reached only some shards": any(
                reached[b] < n_servers for b in discarded & set(reached)
            ),
            "late push ignored": any(reached[bundle] == n_servers for bundle in discarded),
            "batch computed twice": max(leases.values(), default=0) > 1,
        }
    )
