"""Regularizers on the counts of LDA's Gibbs sampler."""

import numpy as np
import pytest

from psartm import LDA, ConfigError
from psartm.models.sampling import em_start
from psartm.training.config import Config
from psartm.training.job import Job
from tests import planted
from tests.engine.simulation import interrupted_and_resumed, simulate
from tests.hooks.conftest import T
from tests.hooks.formulas import CASES
from tests.tiers import slow_except

COUNTS = planted.plant().counts
# A sampler has no running text, and LDA no modality but the words.
FITTING = [
    name for name, case in CASES.items() if case.kind != "text" and "modalities" not in case.table
]


def trained(*regularizers, **more):
    return LDA(4, regularizers=regularizers, **{"passes": 12, "alpha": 0.1, "beta": 0.25} | more)


def configured(world, table, servers=1):
    model = {"family": "lda", "n_topics": T, "alpha": 0.1, "beta": 0.01}
    tables = {"model": model, "train": {"passes": 3}, "regularizer": [table] if table else []}
    return Config.of(tables, {"cluster.servers": servers}, world.folder)


def test_even_smoothing_samples_the_chain_of_greater_priors():
    plain = {"settings": {"model.em_start": False}}
    smoothing = [{"name": "smooth_phi", "weight": 0.5}, {"name": "smooth_theta", "weight": 0.25}]

    found = trained(*smoothing, alpha=0.5, **plain).fit(COUNTS)

    wanted = trained(alpha=0.75, beta=0.75, **plain).fit(COUNTS)
    np.testing.assert_allclose(found.components_, wanted.components_, rtol=1e-5)
    np.testing.assert_allclose(found.transform(COUNTS), wanted.transform(COUNTS), rtol=1e-4)


def test_sparsing_phi_takes_its_weight_from_every_count():
    model = LDA(1, passes=2, beta=0.25, regularizers=[{"name": "sparse_phi", "weight": 3}])

    phi = model.fit(COUNTS).components_[0]

    wanted = np.maximum(COUNTS.sum(axis=0) + 0.25 - 3, 0) + 0.25e-3
    np.testing.assert_allclose(phi, wanted / wanted.sum(), rtol=1e-5)


def test_decorrelation_makes_the_topics_differ():
    def overlap(*regularizers):
        phi = trained(*regularizers).fit(COUNTS).components_
        return np.triu(phi @ phi.T, 1).sum()

    assert overlap({"name": "decorrelate_phi", "weight": 0.1, "relative": True}) < overlap() / 2


def test_sparsing_theta_acts_on_the_draws():
    """Each document has one stray word, which is too little support for a second topic."""
    texts = [["cat", "dog"] * 5 + ["tax"], ["tax", "law"] * 5 + ["cat"]] * 20

    def strays(*regularizers):
        model = LDA(2, passes=30, alpha=4, beta=0.1, regularizers=regularizers).fit(texts)
        return model.model_.counts().toarray()[model.vocabulary_["tax"]].min()

    assert strays() < 5
    assert strays({"name": "sparse_theta", "weight": 6, "first_pass": 2}) == pytest.approx(
        20, abs=1
    )


@pytest.mark.filterwarnings("ignore:.* dead")
@pytest.mark.parametrize("name", slow_except(FITTING[::6], FITTING))
def test_a_regularizer_acts_and_keeps_its_bits_on_any_cluster(world, name, monkeypatch):
    monkeypatch.setattr(em_start, "AGE", 3)
    table = CASES[name].table
    wanted = simulate(world.corpus, configured(world, table))

    configs = [configured(world, table, servers) for servers in (4, 2, 3)]

    assert interrupted_and_resumed(world.corpus, configs).bits == wanted.bits
    assert np.abs(wanted.phi - simulate(world.corpus, configured(world, None)).phi).max() > 1e-3


def test_what_a_sampler_cannot_regularize_is_refused(world):
    with pytest.raises(ConfigError, match="running text"):
        Job(world.corpus, configured(world, {"name": "segment_ptdw"}))
    with pytest.raises(ConfigError, match="not for lda by vb"):
        trained({"name": "smooth_phi", "weight": 1}, method="vb").fit(COUNTS)
