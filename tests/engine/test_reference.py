import warnings

import numpy as np
import pytest

from psartm.models.artm import repairs
from psartm.protocol.messages import Interrupt
from psartm.training.config import Config
from tests import planted, reference
from tests.engine.simulation import simulate
from tests.planted import fit

T = 5
BASE = {"model.n_topics": T, "train.passes": 4, "train.inner_passes": 6, "train.update_every": 3}


def first_version(corpus, config):
    """Phi and any counts of version 0, from a checkpoint before the first batch."""
    outcome = simulate(corpus, config, faults=[(0, Interrupt("at once"))])
    phi = outcome.phi.astype(float)
    if config.model.start == "random":
        return phi, None
    family = outcome.job.family
    with warnings.catch_warnings(action="ignore"):
        sizes = outcome.job.model_in(outcome.store.newest).arrays["sizes"] * family.weights[:, None]
    return phi, phi * sizes[corpus.vocabulary.modality_of_row]


@pytest.fixture(autouse=True)
def _no_repairs(monkeypatch):
    monkeypatch.setattr(repairs, "REPAIRS", 0)


def check(corpus, tables, overrides, prior=lambda _: 0, regularize=lambda *_: 0, weights=(1, 1)):
    config = Config.of(tables, BASE | overrides)
    modalities = corpus.vocabulary.modality_of_row
    row_weights = np.array(weights, float)[modalities]
    smoothing = reference.priors(config.model)[1] * row_weights[:, None]

    outcome = simulate(corpus, config, threads=(2, 1))

    first, found = first_version(corpus, config)
    phi, perplexities = reference.train(
        planted.dense_batches(corpus),
        first,
        row_weights,
        modalities,
        config.train,
        lambda number: reference.priors(config.model)[0] + np.zeros(T) + prior(number),
        lambda *state: smoothing + regularize(*state),
        found,
    )
    np.testing.assert_allclose(outcome.phi, phi, atol=2e-5)
    history = outcome.store.newest.progress["history"]
    np.testing.assert_allclose([s["perplexity"] for s in history], perplexities, rtol=1e-4)
    return outcome


@pytest.mark.parametrize("e_step", ["collapsed", "classic"])
@pytest.mark.parametrize(
    "schedule",
    [
        {"train.schedule": "offline"},
        {"train.schedule": "online"},
        {"train.schedule": "online", "train.tau0": 64, "train.kappa": 0.7},
        {"train.schedule": "detsync"},
        {"train.schedule": "detsync", "model.start": "random"},
        {"train.schedule": "detsync", "train.staleness": 2, "train.update_every": 1},
        {"train.schedule": "auto", "train.warmup_passes": 2},
        {"train.schedule": "detsync", "model.storage": "sparse"},
        {"train.schedule": "offline", "train.fast_inner_passes": 6, "train.fast_passes": 2},
        {"train.schedule": "online", "train.fast_inner_passes": 2, "train.loss_power": 0.5},
    ],
    ids=str,
)
def test_every_schedule_agrees_with_the_reference(corpus, schedule, e_step):
    check(corpus, {}, schedule | {"train.e_step": e_step, "cluster.servers": 2})


def test_plsa_agrees_with_the_reference(corpus):
    check(corpus, {}, {"model.alpha": 0, "model.beta": 0, "train.e_step": "classic"})


def test_modality_weights_scale_the_counts(corpus):
    check(corpus, {}, {"model.modalities.tag": 8}, weights=(1, 8))


def test_a_relative_modality_weight_is_a_share_of_the_main_modality(corpus):
    words, tags = corpus.totals.sum(axis=0)
    overrides = {"model.modalities.tag": 0.5, "model.relative_modalities": True}
    check(corpus, {}, overrides, weights=(1, 0.5 * words / tags))


@pytest.mark.parametrize("storage", ["dense", "sparse"])
@pytest.mark.parametrize("e_step", ["collapsed", "classic"])
def test_absolute_regularizers_agree_with_their_formulas(corpus, e_step, storage):
    tables = [
        {"name": "sparse_phi", "weight": 0.5, "first_pass": 3, "modalities": ["text"]},
        {"name": "smooth_phi", "weight": 0.2, "topics": "background"},
        {"name": "decorrelate_phi", "weight": 50, "last_pass": 2},
        {"name": "sparse_theta", "weight": 0.3, "topics": [0, 2]},
        {"name": "smooth_theta", "weight": 0.1, "topics": "all", "first_pass": 2},
    ]
    subject = np.arange(T) < 4
    text = corpus.vocabulary.modality_of_row[:, None] == 0
    mean_length = corpus.totals.sum() / corpus.n_documents

    def prior(number):
        return 0.1 * mean_length * ~subject - 0.3 * np.isin(range(T), [0, 2]) + 0.1 * (number >= 2)

    def regularize(number, phi, _):
        others = (phi * subject).sum(axis=1, keepdims=True) - phi
        sparsing = 0.5 * text * (number >= 3)
        decorrelation = 50 * phi * others * (number <= 2)
        return np.where(subject, -sparsing - decorrelation, 0.2)

    overrides = {"model.background_topics": 1, "train.e_step": e_step, "model.storage": storage}
    overrides["model.background_share"] = 0.1
    outcome = check(corpus, {"regularizer": tables}, overrides, prior, regularize)

    scores = outcome.store.newest.progress["history"][-1]
    assert scores["phi_sparsity"] == pytest.approx((outcome.phi[text[:, 0]] == 0).mean())
    assert scores["phi_sparsity"] > 0.1 < scores["theta_sparsity"]


@pytest.mark.parametrize("gamma", [0, 0.5, 1])
def test_relative_weights_are_shares_of_the_data(corpus, gamma):
    tables = [
        {"name": "decorrelate_phi", "weight": 0.05, "relative": True, "gamma": gamma},
        {"name": "smooth_theta", "weight": 0.2, "relative": True},
    ]
    mean_length = corpus.totals.sum() / corpus.n_documents

    def regularize(_, phi, n_wt):
        terms = -phi * (phi.sum(axis=1, keepdims=True) - phi)
        for modality in corpus.vocabulary.modalities:
            rows = corpus.vocabulary.span(modality)
            n_t = n_wt[rows].sum(axis=0)
            r_t = np.abs(terms[rows]).sum(axis=0)
            terms[rows] *= 0.05 * (gamma * n_t / r_t + (1 - gamma) * n_t.sum() / r_t.sum())
        return terms

    check(
        corpus,
        {"regularizer": tables},
        {"cluster.servers": 3},
        lambda _: 0.2 * mean_length / T,
        regularize,
    )


def test_the_first_phi_follows_the_seed_and_is_a_distribution(corpus):
    configs = (Config.of({}, BASE | {"train.seed": seed}) for seed in (1, 2))
    one, other = (first_version(corpus, config)[0] for config in configs)

    assert (one != other).all()
    np.testing.assert_allclose(one[corpus.vocabulary.span("text")].sum(axis=0), 1, rtol=1e-6)


def test_training_stops_at_the_first_two_calm_passes(corpus):
    config = Config.of({}, {"model.n_topics": 4, "train.schedule": "offline"})

    steps = np.abs(np.diff([scores["loss"] for scores in fit(corpus, config).history]))

    calm = np.maximum(steps[1:], steps[:-1]) < 1e-3
    assert calm.tolist() == [False] * (len(calm) - 1) + [True]
