"""Whole trainings from the spectral start: planted topics, repairs, the watch and the bits."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from psartm import ARTM, LDA
from psartm.models.artm import repairs
from psartm.models.survey import first_topics
from psartm.models.survey.division import divisions_of
from psartm.training.config import Config
from psartm.training.job import Job
from tests.engine.faults import Ordeal
from tests.planted import match, plant
from tests.tiers import slow

pytestmark = pytest.mark.filterwarnings("ignore::psartm.PsartmWarning")
BOTH_STEPS = pytest.mark.parametrize("e_step", ["collapsed", "sparse"])
MANY_BATCHES = {"batch_size": 50}


def worst_match(model, truth):
    return match(model.components_, truth.topics)[0].min()


@pytest.mark.slow
def test_eight_planted_topics_are_all_found_in_every_training():
    truths = [plant(600, 400, 8, 80, seed) for seed in range(16)]

    def n_right(start):
        models = (ARTM(8, settings={"model.start": start}).fit(own.counts) for own in truths)
        return sum(worst_match(*pair) > 0.95 for pair in zip(models, truths, strict=True))

    assert n_right("spectral") == 16
    assert n_right("random") < 16  # Otherwise this proves nothing.


@pytest.mark.parametrize("method", [slow("vb"), slow("map"), "gibbs"])
def test_lda_starts_from_the_same_clusters(method):
    truth = plant(1000, 600, 24, 60)

    def worst(start):
        model = LDA(24, method=method, passes=2, settings={"model.start": start})
        return worst_match(model.fit(truth.counts), truth)

    assert worst("spectral") > 0.95 > worst("random")


@pytest.mark.parametrize(("n_topics", "e_step"), [(30, "auto"), slow(150, "sparse")])
def test_topics_are_found_in_rows_of_very_many_counts(n_topics, e_step):
    random = np.random.default_rng(0)
    topics = random.dirichlet(np.full(1500, 0.02), n_topics)
    mixtures = [topics[random.choice(n_topics, 3)].mean(axis=0) for _ in range(12 * n_topics)]
    counts = np.array([random.multinomial(100_000, own) for own in mixtures])

    model = ARTM(n_topics, e_step=e_step).fit(counts)

    assert (match(model.components_, topics)[0] > 0.9).mean() >= 0.95


@pytest.fixture
def spoiled_start(monkeypatch):
    """The first topic holds two subjects, and the next two are twins."""

    def spoiled(*given):
        counts = first_topics.cluster_counts(*given).toarray()
        counts[0] += counts[1]
        counts[1:3] = counts[2] / 2
        return sparse.csr_array(counts)

    monkeypatch.setattr("psartm.models.artm.found.cluster_counts", spoiled)


@BOTH_STEPS
@pytest.mark.usefixtures("spoiled_start")
def test_twins_are_joined_and_a_topic_of_two_subjects_is_divided(e_step, monkeypatch):
    truth = plant(1000, 400, 8, 60)
    model = ARTM(8, e_step=e_step, input_options=MANY_BATCHES)

    assert worst_match(model.fit(truth.counts), truth) > 0.98
    assert sum(scores.get("repaired_topics", 0) for scores in model.history_) == 1
    monkeypatch.setattr(repairs, "REPAIRS", 0)
    assert worst_match(model.fit(truth.counts), truth) < 0.9  # EM alone cannot mend it.


@pytest.mark.usefixtures("spoiled_start")
def test_a_sampler_starts_from_repaired_topics():
    truth = plant(1000, 400, 8, 60)

    assert worst_match(LDA(8, passes=2, input_options=MANY_BATCHES).fit(truth.counts), truth) > 0.95


@pytest.mark.parametrize("e_step", ["collapsed", slow("sparse")])
@pytest.mark.usefixtures("spoiled_start")
def test_the_start_the_repairs_and_the_watch_have_the_same_bits_under_faults(corpus, e_step):
    ordeal = Ordeal(corpus, Config.of({}, {"model.n_topics": 4, "train.e_step": e_step}))
    history = ordeal.calm.bits[1]
    assert any("repaired_topics" in scores for scores in history)
    assert "watched_loss" in history[0]

    seen = sum((ordeal.survive(seed, servers=(1, 2, 5)) for seed in range(8)), Counter())

    assert seen["resumed inside a pass"]


@pytest.mark.parametrize(("e_step", "n_topics"), [("collapsed", 10), ("sparse", 140)])
@pytest.mark.usefixtures("spoiled_start")
def test_threads_change_no_bit(e_step, n_topics, monkeypatch):
    monkeypatch.setattr("psartm.models.survey.directions.ROWS_AT_ONCE", 64)
    monkeypatch.setattr("psartm.models.survey.pieces.MOST_CELLS", 2**14)
    counts = plant(600, 200, 10, 40).counts
    divisions = []
    monkeypatch.setattr(repairs, "divisions_of", lambda *a: divisions.append(1) or divisions_of(*a))

    one, three = (ARTM(n_topics, e_step=e_step, n_threads=n).fit(counts) for n in (1, 3))

    assert divisions  # Otherwise this proves little.
    np.testing.assert_array_equal(one.components_, three.components_)


@BOTH_STEPS
def test_the_warm_up_does_not_learn_the_watched_documents(e_step):
    counts = plant(400, 100, 4, 40).counts
    marks = np.zeros((400, 2), int)
    marks[0::50, 0] = marks[49::50, 1] = 9  # The first document of each batch, and the last.
    model = ARTM(4, e_step=e_step, input_options=MANY_BATCHES | {"keep_order": True})

    def learned(passes):
        model.set_params(passes=passes).fit(np.hstack([counts, marks]))
        first, last = model.model_.topics.shares @ model.components_[:, -2:]
        return first / last

    assert learned(passes=2) < 0.1
    assert learned(passes=None) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("family", ["artm", "lda"])
def test_very_many_topics_start_from_noise(family):
    def start(n_topics):
        return Config.of({"model": {"family": family, "n_topics": n_topics}}).model.first_topics

    assert (start(4000), start(4001)) == ("spectral", "random")


def test_a_user_of_few_passes_is_told_of_the_watched_documents(corpus):
    def notes(**train):
        return list(Job(corpus, Config.of({"train": train})).family.notes())

    assert "leaves out a few documents" in notes(passes=3)[0]
    assert notes() == notes(passes=3, warmup_passes=2) == []


@pytest.mark.parametrize("e_step", [slow("collapsed"), "sparse"])
def test_training_ends_where_held_out_documents_cease_to_gain(e_step):
    counts = plant(900, 3000, 40, 150).counts
    own = counts[:600]
    held_out = counts[600:]

    def perplexity(model):
        return model.evaluate(held_out).perplexity

    default = ARTM(80, e_step=e_step).fit(own)
    others = (ARTM(80, e_step=e_step, passes=n).fit(own) for n in (1, 2, 3, 4, 30))

    assert default.n_iter_ < 12
    assert perplexity(default) < 1.01 * min(map(perplexity, others))


@BOTH_STEPS
def test_from_fifty_topics_on_the_last_takes_the_common_words(e_step):
    truth = plant(2000, 1500, 49, 100)
    common = np.random.default_rng(1).poisson(2, (2000, 10))
    counts = np.hstack([truth.counts, common])

    def fitted(n_topics, **settings):
        return ARTM(n_topics, e_step=e_step, settings=settings).fit(counts)

    def common_share(model):
        return np.median(model.components_[:49, -10:].sum(axis=1))

    model = fitted(50)

    assert list(np.flatnonzero(model.model_.topics.background)) == [49]
    assert model.components_[-1, -10:].sum() > 2 * common_share(model)
    assert common_share(model) < 0.95 * common_share(fitted(50, **{"model.background_topics": 0}))
    assert not fitted(49).model_.topics.background.any()
    assert model.partial_fit(counts[:200] * 2).model_.topics.background[-1]


@BOTH_STEPS
def test_no_free_topic_starts_on_the_subject_of_a_keyword_or_a_given_topic(e_step, tmp_path):
    truth = plant(1000, 400, 8, 60)
    lifts = truth.topics[5] - truth.topics.sum(axis=0) / 2
    keywords = [str(word) for word in np.argsort(-lifts)[:3]]
    table = tmp_path / "given.csv"
    table.write_text("token,t\n" + "".join(f"{w},{p}\n" for w, p in enumerate(truth.topics[5])))

    for settings in {"model.keywords": keywords}, {"model.initial_phi": str(table)}:
        model = ARTM(8, e_step=e_step, settings=settings).fit(truth.counts)

        cosines, partners = match(model.components_, truth.topics)
        assert partners[5] == 0
        assert cosines.min() > 0.8  # Keywords are taken from the other topics that have them.
        assert np.median(cosines) > 0.99


@pytest.mark.parametrize("e_step", ["collapsed", slow("sparse")])
@given(
    counts=arrays(
        int, st.tuples(st.integers(1, 20), st.integers(1, 6)), elements=st.sampled_from([0, 1, 7])
    ).filter(np.any),
    n_topics=st.sampled_from([1, 2, 5, 60]),
    batch_size=st.integers(1, 3),
)
def test_any_tiny_corpus_gives_topics(e_step, counts, n_topics, batch_size):
    model = ARTM(n_topics, e_step=e_step, n_threads=1, input_options={"batch_size": batch_size})

    totals = model.fit(counts).components_.sum(axis=1)

    np.testing.assert_allclose(np.delete(totals, model.dead_topics_), 1, rtol=1e-4)
    assert len(model.dead_topics_) < n_topics
    assert model.n_iter_ < 200
