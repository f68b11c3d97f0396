"""What keeps large models and clusters affordable: sparse phi, bounded caches, async."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import psartm
from psartm.protocol import messages as m
from psartm.protocol import puller
from psartm.runtime.simulated import Crash, Kill
from psartm.storage.corpus_file import Corpus
from psartm.storage.model_file import save_model
from psartm.tables.cache import RowCache
from psartm.tables.table import Dense, Packed
from psartm.training.config import Config
from tests import planted
from tests.engine.simulation import simulate
from tests.engine.test_same_bits import TABLES
from tests.planted import fit

SPARSING = {
    "regularizer": [{"name": "sparse_phi", "weight": 0.05, "first_pass": 4, "last_pass": 7}]
}


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    documents = planted.documents_of(planted.plant(documents=900, words=20_000, topics=30))
    path = planted.write_corpus(tmp_path_factory.mktemp("wide") / "c.h5", documents, batch_size=10)
    with Corpus(path) as corpus:
        yield corpus


@pytest.mark.filterwarnings("ignore::psartm.PsartmWarning")
def test_phi_is_packed_while_it_is_sparse_and_equals_the_dense_one(wide, tmp_path):
    def train(passes, storage="auto"):
        settings = {"model.n_topics": 100, "model.storage": storage, "train.passes": passes}
        return fit(wide, Config.of(SPARSING, settings))

    packed = train(6)
    dense = train(6, "dense")

    assert [type(m.phi.table) for m in (train(3), packed, train(8))] == [Dense, Packed, Dense]
    np.testing.assert_allclose(packed.phi.array(), dense.phi.array(), atol=1e-4)
    for name, model in ("packed", packed), ("dense", dense):
        save_model(tmp_path / name, model)
    loaded = [psartm.load(tmp_path / name) for name in ("packed", "dense")]
    assert isinstance(loaded[0].model_.phi.table, Packed)
    np.testing.assert_allclose(*(model.transform(wide.path) for model in loaded), atol=5e-3)


@pytest.mark.slow
def test_a_model_that_starts_sparse_is_never_dense(wide):
    settings = {"model.n_topics": 2000, "model.sparse_start": 0.99, "train.passes": 1}
    settings["cluster.threads"] = 1  # Each thread unpacks a block.
    config = Config.of({}, settings).as_rerun()  # A new training cannot start sparse.
    fit(wide, config)  # It compiles.

    tracemalloc.start()
    model = fit(wide, config)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert peak < 0.75 * len(wide.vocabulary) * 2000 * 4
    assert model.phi.filled_rows().all()
    assert model.history[-1]["phi_sparsity"] == pytest.approx(0.98, abs=0.005)


def test_a_worker_keeps_within_its_budget(wide, monkeypatch):
    offline = {"model.n_topics": 16, "train.passes": 1, "train.schedule": "offline"}
    budget = len(wide.vocabulary) * 64 / 8
    caches = []
    free = simulate(wide, Config.of({}, offline))
    monkeypatch.setattr(puller, "RowCache", lambda n: caches.append(RowCache(n)) or caches[-1])

    bound = simulate(wide, Config.of({}, offline | {"cluster.cache_gib": budget / 2**30}))

    deltas = [push.delta.table.nbytes for push in bound.messages(m.Push)]
    assert max(cache.nbytes for cache in caches) < 1.5 * budget
    assert max(deltas) < 2.5 * budget  # The batches that were leased already still go into it.
    assert bound.bits == free.bits


def test_a_model_that_cannot_fit_is_refused_with_advice():
    huge = sparse.eye_array(10, 1_000_000)

    with pytest.raises(psartm.ConfigError, match=r"GiB on .*more hosts"):
        psartm.ARTM(60_000, e_step="collapsed").fit(huge)


def test_async_depends_on_timing_yet_counts_each_batch_once(corpus):
    config = Config.of(
        TABLES, {"train.schedule": "async", "train.update_every": 1, "train.passes": 12}
    )
    detsync = simulate(corpus, Config.of(config.settings, {"train.schedule": "detsync"}))
    models = set()
    merged_early = False

    for seed in range(8):
        first = simulate(corpus, config, (1, 1, 1), seed, [(300, Kill(0)), (700, Crash())])
        outcome = simulate(corpus, config, (1, 1), seed, store=first.store)
        models.add(outcome.bits[0])
        merged_early |= any(order.window != order.version for order in outcome.messages(m.Advance))
        assert outcome.store.newest.progress["version"] == 12 * corpus.n_batches
        assert outcome.bits[1][-1]["loss"] == pytest.approx(detsync.bits[1][-1]["loss"], rel=0.1)

    assert len(models) == 8
    assert merged_early
