"""Whole trainings with many topics."""

import tracemalloc
from collections import Counter

import numpy as np
import pytest
from scipy import sparse

import psartm
from psartm import ARTM, PsartmWarning
from psartm.models.artm.dense import DenseArtm
from psartm.models.artm.sparse.training import SparseArtm
from psartm.regularizers import ThetaRegularizer
from psartm.training.config import Config
from psartm.training.job import Job
from psartm.util.errors import ConfigError
from tests import planted
from tests.engine.faults import Ordeal
from tests.tiers import slow

N_TOPICS = 200
N_WORDS = 4000
FROM_NOISE = {"model.start": "random"}


@pytest.fixture(scope="module")
def truth():
    """Each topic has 25 words, and each document has two topics."""
    random = np.random.default_rng(0)
    topics = np.zeros((N_TOPICS, N_WORDS))
    for topic in topics:
        topic[random.choice(N_WORDS, 25, replace=False)] = random.dirichlet(np.ones(25))
    thetas = np.zeros((5000, N_TOPICS))
    for theta in thetas:
        theta[random.choice(N_TOPICS, 2, replace=False)] = 0.5
    return planted.Planted(random.poisson(50 * thetas @ topics), topics, thetas)


@pytest.fixture(scope="module")
def counts(truth):
    return sparse.csr_array(truth.counts)


def fitted(counts, n_topics=N_TOPICS, **parameters):
    return ARTM(n_topics, n_threads=1, **parameters).fit(counts)


@pytest.mark.parametrize("seed", [0, slow(1), slow(2)])
def test_default_settings_find_many_planted_topics_and_their_documents(truth, counts, seed):
    model = fitted(counts, random_state=seed)

    cosines, partners = planted.match(model.components_, truth.topics)
    assert (cosines > 0.9).mean() > 0.9
    np.testing.assert_allclose(model.components_.sum(axis=1), 1, rtol=1e-5)
    assert model.model_.phi.table.values.size < 0.02 * N_TOPICS * N_WORDS
    thetas = model.transform(counts[:500])
    np.testing.assert_allclose(thetas.sum(axis=1), 1, rtol=1e-5)
    assert np.median(np.minimum(thetas[:, partners], truth.thetas[:500]).sum(axis=1)) > 0.75
    np.testing.assert_array_equal(model.transform(counts[7:8]), thetas[7:8])
    np.testing.assert_allclose(model.transform(np.zeros((1, N_WORDS))).sum(), 1, rtol=1e-5)


@pytest.mark.parametrize("scale", [1e-3, 1e7])
@pytest.mark.filterwarnings("ignore:.* topics are duplicates")
@pytest.mark.slow
def test_fractions_and_huge_counts_train_too(truth, counts, scale):
    model = fitted(counts * scale, passes=10)

    assert (planted.match(model.components_, truth.topics)[0] > 0.9).mean() > 0.7


@pytest.mark.filterwarnings("ignore::psartm.PsartmWarning")
@pytest.mark.slow
def test_topic_selection_removes_surplus_topics_for_good(truth, counts):
    selection = {"name": "select_topics", "weight": 0.3, "first_pass": 6}

    model = fitted(counts, 400, regularizers=[selection])

    assert len(model.dead_topics_) > 100
    assert (planted.match(model.components_, truth.topics)[0] > 0.9).mean() > 0.9


def test_a_training_that_ends_early_has_all_its_topics_and_says_so(counts):
    with pytest.warns(PsartmWarning, match="not gone far enough to form all topics"):
        model = fitted(counts, 600, passes=1)

    assert not len(model.dead_topics_)
    np.testing.assert_allclose(model.model_.phi.array().sum(axis=0), 1, rtol=1e-4)
    assert model.model_.topics.shares.sum() == pytest.approx(1)


@pytest.mark.slow
def test_duplicates_are_named(counts):
    with pytest.warns(PsartmWarning, match=r"\d+ of 600 topics are duplicates"):
        fitted(counts, 600, passes=3, settings=FROM_NOISE)


@pytest.mark.filterwarnings("ignore::psartm.PsartmWarning")
@pytest.mark.slow
def test_nothing_has_the_size_of_words_or_documents_times_topics(counts):
    fitted(counts[:300], passes=1)  # It loads the kernels.
    tracemalloc.start()
    model = fitted(counts, 20_000, passes=5)
    model.top_words()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 0.25 * 4 * 20_000 * N_WORDS


@pytest.mark.filterwarnings("ignore::psartm.PsartmWarning")
def test_an_update_keeps_the_topics(truth, counts):
    model = fitted(counts[:4000])
    before = model.components_.copy()

    model.partial_fit(counts[4000:])

    cosines, partners = planted.match(model.components_, before)
    assert (partners == np.arange(N_TOPICS)).mean() > 0.95
    assert np.median(cosines) > 0.99
    sizes = model.model_.arrays["sizes"]
    assert sizes.sum() == pytest.approx(truth.counts.sum(), rel=0.02)


@pytest.mark.filterwarnings("ignore::psartm.PsartmWarning")
def test_keywords_and_background_topics_keep_their_places(truth, counts):
    keywords = [str(word) for word in np.argsort(-truth.topics[17])[:3]]
    common = sparse.csr_array(np.random.default_rng(1).poisson(1, (5000, 10)))
    settings = {"model.keywords": keywords, "model.background_topics": 1}
    settings["model.background_share"] = 0.1

    topics = fitted(sparse.hstack([counts, common]), settings=settings).components_

    assert planted.match(topics[:1, :N_WORDS], truth.topics[17:18])[0] > 0.9
    assert topics[-1, N_WORDS:].sum() > 0.8
    assert np.median(topics[:-1, N_WORDS:].sum(axis=1)) < 0.05  # They are 17% of the tokens.


class FirstTopicForAll(ThetaRegularizer):
    name = "first_topic_for_all"

    def theta_term(self, documents):
        return np.eye(documents.theta.shape[1])[0] * np.ones_like(documents.theta)


@pytest.mark.filterwarnings("ignore::psartm.PsartmWarning")
@pytest.mark.slow
def test_a_users_regularizer_can_give_a_document_a_topic_that_had_no_votes(counts):
    plain, favoured = (
        fitted(counts, passes=5, regularizers=own, settings=FROM_NOISE).model_.topics.shares[0]
        for own in ([], [FirstTopicForAll(weight=20)])
    )

    assert favoured > 5 * plain


@pytest.mark.parametrize(
    ("settings", "kind"),
    [
        ({"model.n_topics": 199}, DenseArtm),
        ({}, SparseArtm),
        ({"train.e_step": "collapsed"}, DenseArtm),
        ({"train.e_step": "sparse", "model.n_topics": 3}, SparseArtm),
    ],
)
def test_auto_chooses_by_the_topics(corpus, settings, kind):
    family = Job(corpus, Config.of({}, {"model.n_topics": 200} | settings)).family

    assert type(family) is kind
    assert not list(family.notes())


def test_what_needs_the_dense_step_selects_it_and_says_so(corpus):
    settings = {"model.n_topics": 300, "train.fast_inner_passes": 2}

    [note] = Job(corpus, Config.of({}, settings)).family.notes()

    assert "dense, because train.fast_inner_passes is set" in note
    with pytest.raises(ConfigError, match=r"is sparse, but train\.fast_inner_passes is set"):
        Job(corpus, Config.of({}, settings | {"train.e_step": "sparse"}))


@pytest.mark.filterwarnings("ignore::psartm.PsartmWarning")
@pytest.mark.slow
def test_a_run_with_the_former_defaults_stays_dense(counts, tmp_path):
    former = {"model.alpha": 0.03, "model.beta": 0.01, "train.tolerance": 1e-3}
    small = counts[:300]
    folder = tmp_path / "run"
    fitted(small, passes=1, e_step="collapsed", settings=former, run_folder=folder)

    fitted(small, passes=2, run_folder=folder)

    wanted = fitted(small, passes=2, e_step="collapsed")
    np.testing.assert_array_equal(psartm.load(folder).components_, wanted.components_)


@pytest.mark.slow
@pytest.mark.parametrize(("start", "n_topics"), [("random", 90), ("spectral", 200)])
def test_growth_reuse_and_regularizers_have_the_same_bits_under_faults(corpus, start, n_topics):
    regularizers = [
        {"name": "decorrelate_phi", "weight": 0.01, "relative": True},
        {"name": "select_topics", "weight": 0.05},
    ]
    tables = {"model": {"n_topics": n_topics, "start": start}, "regularizer": regularizers}
    train = {"train.e_step": "sparse", "train.passes": 14, "train.update_every": 4}
    ordeal = Ordeal(corpus, Config.of(tables, train))
    assert "unformed_topics" in ordeal.calm.bits[1][0]
    assert "unformed_topics" not in ordeal.calm.bits[1][-1]

    seen = sum((ordeal.survive(seed, servers=(2, 3, 20)) for seed in range(5)), Counter())

    assert seen["batch computed twice"]
