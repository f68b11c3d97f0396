"""A steered topic is listed with the share that `transform` gives it."""

import numpy as np
import pytest

from psartm import ARTM, LDA
from psartm.training import shares
from tests import planted

PLANTED = planted.plant(documents=200)
COUNTS = PLANTED.counts
KEYWORDS = {"model.keywords": [str(np.argsort(-PLANTED.topics[0])[3])]}
SMOOTHING = [{"name": "smooth_theta", "weight": 5, "topics": [0]}]


def by_transform(model, counts=COUNTS):
    return np.average(model.transform(counts), axis=0, weights=counts.sum(axis=1))


def by_counts(model):
    sizes = model.model_.arrays["sizes"][0]
    return sizes / sizes.sum()


@pytest.mark.parametrize(
    "model",
    [
        ARTM(5, settings=KEYWORDS),
        ARTM(5, settings=KEYWORDS, e_step="sparse"),
        ARTM(5, settings={"model.background_topics": 1}),
        ARTM(5, regularizers=SMOOTHING, e_step="sparse"),
        LDA(5, regularizers=SMOOTHING, passes=3),
    ],
    ids=["keywords", "sparse keywords", "background", "regularizer", "gibbs"],
)
def test_the_listed_shares_are_those_of_transform(model):
    wanted = by_transform(model.fit(COUNTS))

    assert abs(by_counts(model) - wanted).max() > 1e-3  # Otherwise this proves nothing.
    np.testing.assert_allclose(model.model_.topics.shares, wanted, atol=1e-5)


def test_the_background_that_training_chose_has_the_share_of_transform():
    counts = planted.plant(600, 500, 49, 60).counts
    model = ARTM(50).fit(counts)
    wanted = by_transform(model, counts)

    assert abs(by_counts(model)[-1] - wanted[-1]) > 1e-3  # Otherwise this proves nothing.
    assert model.model_.topics.shares[-1] == pytest.approx(wanted[-1], abs=1e-5)
    np.testing.assert_allclose(model.model_.topics.shares, wanted, atol=3e-3)


def test_a_large_corpus_is_sampled(monkeypatch):
    monkeypatch.setattr(shares, "MOST_DOCUMENTS", 150)
    model = ARTM(5, settings=KEYWORDS, input_options={"batch_size": 10}).fit(COUNTS)

    assert 1e-4 < abs(model.model_.topics.shares - by_transform(model)).max() < 0.05


def test_an_update_lists_the_shares_of_old_and_new_documents():
    is_new = PLANTED.thetas[:, 0] > 0.8
    model = ARTM(5, settings=KEYWORDS).fit(COUNTS[~is_new]).partial_fit(COUNTS[is_new])

    np.testing.assert_allclose(model.model_.topics.shares, by_transform(model), atol=0.02)
