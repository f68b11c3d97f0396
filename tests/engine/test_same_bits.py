import random

import pytest

from psartm.protocol.messages import Done, Pull, Push
from psartm.training.config import Config
from tests.engine.simulation import simulate
from tests.planted import fit
from tests.tiers import drill

TABLES = {
    "model": {"n_topics": 5, "background_topics": 1, "modalities": {"tag": 3}},
    "train": {"passes": 3, "warmup_passes": 2, "update_every": 3},
    "regularizer": [
        {"name": "decorrelate_phi", "weight": 0.02, "relative": True},
        {"name": "sparse_phi", "weight": 0.1, "first_pass": 2},
    ],
}


@pytest.mark.parametrize(
    "schedule",
    [
        {"checkpoint.every_seconds": 1},
        {"train.staleness": 0},
        {"train.staleness": 3, "model.storage": "sparse"},
    ],
    ids=str,
)
@pytest.mark.parametrize("n_orders", [20, drill(200)])
def test_any_message_order_and_cluster_gives_one_model(corpus, schedule, n_orders):
    wanted = simulate(corpus, Config.of(TABLES, schedule)).bits
    orders = set()

    for seed in range(n_orders):
        draw = random.Random(seed)
        threads = [draw.randint(1, 3) for _ in range(draw.randint(2, 5))]
        cluster = {
            "cluster.servers": draw.randint(1, 3),
            "cluster.cache_gib": draw.choice([1e-6, 1]),
        }
        config = Config.of(TABLES, schedule | cluster)
        outcome = simulate(corpus, config, threads, seed)
        assert outcome.bits == wanted, f"seed {seed}"
        orders.add(tuple(done.first for done in outcome.messages(Done)))

    assert len(orders) == n_orders  # Otherwise this proves little.


@pytest.mark.parametrize(("threads", "servers"), [(1, 1), (2, 1), (7, 3), (2, 40)])
def test_real_threads_give_the_simulated_model(corpus, threads, servers):
    config = Config.of(TABLES, {"cluster.threads": threads, "cluster.servers": servers})

    model = fit(corpus, config)

    assert (model.phi.array().tobytes(), model.history) == simulate(corpus, Config.of(TABLES)).bits


def test_a_worker_pushes_once_per_window_and_pulls_a_row_once_per_version(corpus):
    config = Config.of(TABLES, {"train.schedule": "offline", "checkpoint.every_seconds": 1e9})

    outcome = simulate(corpus, config, threads=[2, 2])

    assert sum(done.n_batches for done in outcome.messages(Done)) == 3 * corpus.n_batches
    assert len(outcome.messages(Push)) <= 3 * 2
    pulls = outcome.messages(Pull)
    every_row = range(len(corpus.vocabulary))
    pulled = [
        (p.worker, p.version, row)
        for p in pulls
        for row in (every_row if p.places is None else p.places)
    ]
    assert len(pulled) == len(set(pulled))
