"""A training that a seed fills with disasters, restarted until it is done."""

import random
from collections import Counter
from functools import cache

from psartm.protocol import messages as m
from psartm.runtime.simulated import Crash, Freeze, Kill
from psartm.storage.checkpoints import MemoryStore
from psartm.training.config import Config
from tests.engine.simulation import simulate
from tests.engine.test_same_bits import TABLES

SCHEDULES = [
    {},
    {"train.schedule": "detsync", "train.staleness": 2, "train.update_every": 2},
    {"train.schedule": "online", "train.passes": 2, "model.storage": "sparse"},
    {"train.schedule": "offline", "train.passes": None, "train.tolerance": 0.2},
]
STEPS = 700  # About the messages of an undisturbed run.


@cache
def undisturbed(corpus, schedule):
    return simulate(corpus, Config.of(TABLES, SCHEDULES[schedule])).bits


def survive(corpus, seed):
    """Check the bits, and count which of the rare situations came up."""
    draw, store, seen = random.Random(seed), MemoryStore(), Counter()
    schedule = draw.randrange(len(SCHEDULES))
    for attempt in range(20):
        threads = [draw.randint(1, 3) for _ in range(draw.randint(1, 5))]
        cluster = {
            "cluster.servers": draw.randint(1, 3),
            "cluster.cache_gib": draw.choice([1e-6, 1]),
            "cluster.lease_seconds": draw.choice([3, 10]),
            "checkpoint.every_seconds": draw.choice([0, 1, 5, 300]),
        }
        config = Config.of(TABLES, SCHEDULES[schedule] | cluster)
        faults = draw_faults(draw, len(threads)) if attempt < 4 else []
        seen["resumed inside a pass"] += bool(store.newest and store.newest.progress["counted"])
        outcome = simulate(corpus, config, threads, draw.random(), faults, store)
        seen += situations(outcome, config.cluster.servers)
        if outcome.finish and outcome.finish.kind == "complete":
            assert outcome.bits == undisturbed(corpus, schedule), f"seed {seed}"
            return seen
    raise AssertionError(f"seed {seed} never finishes")


def draw_faults(draw, n_workers, steps=STEPS):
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
    discarded = {discard.bundle for discard in outcome.messages(m.Discard)}
    leases = Counter((lease.window, lease.batch) for lease in outcome.messages(m.Lease))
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
