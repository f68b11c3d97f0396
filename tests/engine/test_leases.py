"""What keeps rank 0 and the workers from needless work."""

from collections import Counter
from itertools import chain, takewhile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from psartm.models.batches import BatchSource
from psartm.protocol import messages as m
from psartm.protocol.backlog import NOBODY, Backlog
from psartm.protocol.effects import SCHEDULER, CheckpointDone, InFlight
from psartm.protocol.options import ClusterOptions
from psartm.protocol.roster import Roster
from psartm.runtime.node import crew_of
from psartm.storage.corpus_file import Corpus
from psartm.tables import crew, layout
from psartm.training import job
from psartm.training.config import Config
from tests import planted
from tests.engine.simulation import simulate
from tests.engine.test_same_bits import TABLES
from tests.families.cases import config_of

OFFLINE = {"train.schedule": "offline", "checkpoint.every_seconds": 1e9}


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """400 batches."""
    documents = planted.documents_of(planted.plant(documents=400))
    path = planted.write_corpus(tmp_path_factory.mktemp("many") / "c.h5", documents, batch_size=1)
    with Corpus(path) as corpus:
        yield corpus


@given(holders=st.lists(st.integers(NOBODY, 4), max_size=60), seed=st.integers(0, 99))
def test_a_backlog_gives_each_batch_once_and_a_worker_its_own_first(holders, seed):
    backlog = Backlog(np.arange(len(holders)), np.array(holders, int))
    random = np.random.default_rng(seed)
    left = set(range(len(holders)))

    while backlog:
        worker = int(random.integers(6))
        most = int(random.integers(1, 8))
        own = {b for b in left if holders[b] == worker}
        run = backlog.take(worker, most)
        assert len(set(run) & left) == len(run) == min(most, len(left))
        assert len(own & set(run)) == min(most, len(own))
        left -= set(run)

    assert not left


def test_runs_are_long_while_much_is_left_and_short_at_the_end():
    roster = Roster(ClusterOptions())
    members = [roster.hear(worker, 1, False, 0) for worker in range(10)]
    assert roster.run_length(members[0], 10_000, 10_000) == 1  # Its speed is not known yet.

    members[0].batch_seconds = 0.004

    assert [roster.run_length(members[0], n, 10_000) for n in (10_000, 200, 5)] == [25, 10, 1]


def test_rank_0_hears_nothing_for_each_pair_of_a_worker_and_a_server(many):
    def messages(servers):
        config = Config.of(TABLES, OFFLINE | {"cluster.servers": servers, "train.passes": 1})
        outcome = simulate(many, config, [1] * 12)
        assert not any(isinstance(event, InFlight) for event in outcome.events)
        own = (d.message for d in outcome.simulation.log if SCHEDULER in (d.source, d.target))
        return Counter(map(type, own))

    few = messages(1)
    more = messages(12)

    assert few[m.Pushed] == more[m.Pushed] == 12
    assert more[m.Commit] <= 2 * 12
    assert not more[m.Staged]


@pytest.mark.parametrize(("kept_gib", "least", "most"), [(1, 400, 700), (0, 1600, 1600)])
def test_a_worker_keeps_its_batches_and_their_states(many, monkeypatch, kept_gib, least, most):
    read = BatchSource.batch
    reads = []
    monkeypatch.setattr(BatchSource, "batch", lambda *a: reads.append(a) or read(*a))
    settings = OFFLINE | {"cluster.kept_gib": kept_gib, "model.em_start": False}
    config = config_of("lda", "gibbs", None, settings)

    outcome = simulate(many, config, [1] * 4)

    assert least <= len(reads) <= most
    assert len(outcome.messages(m.Fetch)) == len(reads) - 400  # A first pass has no states.
    assert Counter(chain(*(lease.batches for lease in outcome.messages(m.Lease)))).total() == 1600


@pytest.mark.parametrize(
    "settings",
    [
        {"train.e_step": "sparse", "model.n_topics": 40, "train.update_every": 1},
        {"model.storage": "sparse"},
        {},
        {"model.family": "lda"},
    ],
    ids=str,
)
def test_the_threads_of_a_server_change_no_bit(corpus, monkeypatch, settings):
    config = Config.of({}, {"model.n_topics": 5, "train.passes": 2} | settings)
    alone = simulate(corpus, config, (1, 1)).bits
    calls = []
    monkeypatch.setattr(crew, "LEAST_ENTRIES", 4)

    with crew_of(3) as three:
        counted = three._replace(map=lambda *a: calls.append(a) or three.map(*a))
        monkeypatch.setattr(job, "Sharding", lambda *a, **_: layout.Sharding(*a, counted))
        assert simulate(corpus, config, (1, 1)).bits == alone

    assert calls


def test_checkpoints_come_sooner_where_failures_are_frequent(many):
    def count(more):
        events = []
        simulate(many, Config.of(TABLES, {"train.passes": 1} | more), observe=events.append)
        return sum(isinstance(event, CheckpointDone) for event in events)

    assert count({"checkpoint.failure_seconds": 1}) > count({"checkpoint.failure_seconds": 1e12})


def test_checkpoints_begin_early_and_then_take_a_fiftieth_of_the_time(many):
    taken = []

    def observe(event):
        if isinstance(event, CheckpointDone):
            taken.append(event.seconds)

    outcome = simulate(many, Config.of(TABLES, {"train.passes": 1}), observe=observe)

    log = [d.message for d in outcome.simulation.log]
    before = takewhile(lambda message: not isinstance(message, m.Snapshot), log)
    assert sum(done.n_batches for done in before if isinstance(done, m.Done)) < 100
    assert len(taken) > 3
    assert 0.01 < sum(taken[:-2]) / outcome.simulation.now < 0.021
