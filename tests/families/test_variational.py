from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import svds
from scipy.special import digamma, gammaln, softmax
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import TfidfTransformer

from psartm import LDA, LSA, PsartmWarning, StreamingLDA, load
from psartm.kernels.elementary import digammas, log_gammas
from psartm.kernels.gammas import fit_gammas
from psartm.kernels.randomness import keyed_noise
from psartm.kernels.thetas import Step, Words
from psartm.models.variational.streaming_lda import RHO_GRID
from psartm.models.variational.training import NOISE
from psartm.scores.log_predictive import split_and_predict
from psartm.storage.batch import Batch
from psartm.tables.table import dense
from tests import planted
from tests.reference import e_step, gamma_of, log_predictive
from tests.tiers import slow_except

COUNTS = planted.plant(documents=90).counts
ALPHA = 0.3
ETA = 0.2
TOPICS = 4
WORDS = COUNTS.shape[1]
FIRST = 1 + NOISE * (keyed_noise(map(str, range(WORDS)), TOPICS, "lambda", 0).T.astype(float) - 0.5)
RANDOM_START = {"model.em_start": False}


def local_step(documents, lambdas, is_point=False):
    factors = (
        lambdas if is_point else np.exp(digamma(lambdas) - digamma(lambdas.sum(axis=1))[:, None])
    )
    shares = [
        factors * np.exp(digamma(gamma_of(row, factors, ALPHA)))[:, None] for row in documents
    ]
    return sum(own / own.sum(axis=0) * row for own, row in zip(shares, documents, strict=True))


def collapsed_step(documents, lambdas):
    phi = lambdas.T / lambdas.sum(axis=1)
    return e_step(documents, np.ones(WORDS), phi, np.full(TOPICS, ALPHA), 5, True)[0].T


STEPS = {"mean_field": local_step, "collapsed": collapsed_step}


def assert_same_topics(model, lambdas):
    wanted = lambdas / lambdas.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.components_, wanted, atol=2e-4, rtol=2e-3)


def test_digamma_and_log_gamma_agree_with_scipy():
    x = np.geomspace(1e-6, 1e9, 200)

    np.testing.assert_allclose(digammas(x), digamma(x), rtol=1e-8, atol=1e-8)
    np.testing.assert_allclose(log_gammas(x), gammaln(x), rtol=1e-8, atol=1e-7)


def test_batch_vb_agrees_with_scikit_learn_from_the_same_start(monkeypatch):
    peer = LatentDirichletAllocation(
        TOPICS, doc_topic_prior=ALPHA, topic_word_prior=ETA, max_iter=0
    ).fit(COUNTS)
    peer.components_ = FIRST
    peer.exp_dirichlet_component_ = np.exp(digamma(FIRST) - digamma(FIRST.sum(axis=1))[:, None])
    e_step = peer._e_step  # Its first gamma is random, and ours is flat.
    monkeypatch.setattr(
        peer, "_e_step", lambda X, **options: e_step(X, **options | {"random_init": False})
    )
    for _ in range(6):
        peer._em_step(COUNTS.astype(float), len(COUNTS), batch_update=True)

    model = LDA(TOPICS, method="vb", alpha=ALPHA, beta=ETA, schedule="offline", passes=6)
    model.set_params(settings=RANDOM_START).fit(COUNTS)

    assert_same_topics(model, peer.components_)


def test_stochastic_vb_agrees_with_its_formula():
    batch = COUNTS[:20]
    lambdas = FIRST
    settings = RANDOM_START | {"train.tau0": 2, "train.kappa": 0.7}
    for step in range(1, 7):
        rate = (2 + step) ** -0.7
        lambdas = (1 - rate) * lambdas + rate * (ETA + 3 * local_step(batch, lambdas))

    model = LDA(
        TOPICS, method="vb", alpha=ALPHA, beta=ETA, schedule="online", passes=2, settings=settings
    )
    model.set_params(input_options={"batch_size": 20, "keep_order": True}).fit(
        np.tile(batch, (3, 1))
    )

    assert_same_topics(model, lambdas)


@pytest.mark.parametrize("n_topics", slow_except([12], [12, 50]))
@pytest.mark.parametrize("alpha", [0.01, 0.1, 1])
def test_leaving_out_dead_topics_hardly_changes_gamma(n_topics, alpha):
    truth = planted.plant(documents=30, words=200, topics=n_topics, length=40)
    counts = truth.counts * (np.arange(30) % 7 > 0)[:, None]  # Some documents are empty.
    batch = Batch.from_matrix(sparse.csr_array(counts))
    phi = truth.topics + 1e-5
    table = dense(phi.T[batch.rows].astype(np.float32))
    words = Words.of(batch, table.refs())
    step = Step.of(np.full(n_topics, alpha), 100)

    pruned, whole = (fit_gammas(words, step, 1e-3, prunes)[0] for prunes in (True, False))

    wanted = np.array([gamma_of(row, phi, alpha) for row in counts])
    assert np.abs(pruned[:, :n_topics] - wanted).sum() < 2e-3 * counts.sum()
    assert (pruned != whole).any() == (alpha < 1)  # With a large alpha, no topic dies.


def test_vb_ends_at_a_fixed_point_of_the_mean_field_step_and_map_at_one_of_em():
    settings = {"passes": 40, "settings": {"train.inner_passes": 100}}
    vb = LDA(TOPICS, method="vb", alpha=ALPHA, beta=ETA, **settings).fit(COUNTS)
    mode = LDA(TOPICS, method="map", alpha=1 + ALPHA, beta=1 + ETA, **settings).fit(COUNTS)

    lambdas = vb.components_ * (vb.model_.arrays["sizes"].T + WORDS * ETA)
    assert_same_topics(vb, ETA + local_step(COUNTS, lambdas))
    phi = mode.components_.T.astype(float)
    alphas = np.full(TOPICS, ALPHA)
    assert_same_topics(mode, ETA + e_step(COUNTS, np.ones(WORDS), phi, alphas, 100, False)[0].T)


@pytest.mark.parametrize("method", ["vb", "map"])
def test_the_start_by_em_gives_better_topics_on_short_texts(method):
    counts = planted.plant(documents=3300, words=400, topics=12, length=5).counts

    started, plain = (
        LDA(12, method=method, settings=settings).fit(counts[300:]).score(counts[:300])
        for settings in ({}, RANDOM_START)
    )

    assert started > plain + 0.05


def divergence(a, b):
    gains = ((a - b) * (digamma(a) - digamma(a.sum(axis=1))[:, None])).sum(axis=1)
    return gammaln(a.sum(1)) - gammaln(a).sum(1) - gammaln(b.sum(1)) + gammaln(b).sum(1) + gains


def rho_by_evidence(before, counts):
    def log_beta(rows):
        return gammaln(rows).sum(axis=-1) - gammaln(rows.sum(axis=-1))

    priors = ETA + RHO_GRID[:, None, None] * (before - ETA)
    weights = softmax(
        0.1 * RHO_GRID[:, None] + log_beta(priors + counts) - log_beta(priors), axis=0
    )
    return (RHO_GRID @ weights)[:, None]


def rho_by_bound(before, counts, by_topic):
    rho = np.full(TOPICS, 0.5)
    for _ in range(10):
        new = rho[:, None] * before + (1 - rho[:, None]) * ETA + counts
        omega = divergence(new, 0 * new + ETA) - divergence(new, before)
        omega = 0.1 + (omega if by_topic else np.full(TOPICS, omega.sum()))
        last = rho
        rho = 1 / (1 - np.exp(-omega)) - 1 / omega
        if np.abs(rho - last).max() < 1e-3:
            break
    return rho[:, None]


@pytest.mark.parametrize("first_input", [90, 50])
@pytest.mark.parametrize(
    ("step", "rounds"), [("mean_field", (1, 1, 1, 1)), ("collapsed", (7, 3, 2, 2))]
)
@pytest.mark.parametrize(
    ("method", "own"),
    [
        ("svb", {}),
        ("svb_pp", {"rho": 0.7}),
        ("hpp", {}),
        ("hpp", {"rho_by": "bound", "rho_by_topic": True}),
        ("hpp", {"rho_by": "bound", "rho_by_topic": False}),
        ("pvb", {"population": 500, "tau0": 2, "kappa": 0.6}),
    ],
)
def test_each_stream_agrees_with_its_formula_also_across_an_update(
    method, own, step, rounds, first_input
):
    lambdas = 0.5 * FIRST
    for t, documents in enumerate(np.split(COUNTS, [25, 50, 75]), 1):
        before = lambdas
        for _ in range(rounds[t - 1]):
            counts = STEPS[step](documents, lambdas)
            keep = own.get("rho", 1)
            if method == "hpp" and t > 1:
                keep = rho_by_evidence(before, counts)
            if "rho_by" in own and t > 1:
                keep = rho_by_bound(before, counts, own["rho_by_topic"])
            if method == "pvb":
                keep = 1 - (2 + t) ** -0.6
                counts = counts * (1 - keep) * 500 / len(documents)
            lambdas = keep * before + (1 - keep) * ETA + counts

    common = {"local_step": step, "first_rounds": rounds[0], "rounds": rounds[-1], "start": 0.5}
    settings = {f"model.{k}": v for k, v in (own | common).items() if k != "rho"}
    model = StreamingLDA(
        TOPICS,
        method=method,
        minibatch=25,
        alpha=ALPHA,
        eta=ETA,
        rho=own.get("rho"),
        settings=settings,
    )

    for part in filter(len, np.split(COUNTS, [first_input])):
        model.partial_fit(part)
    assert_same_topics(model, lambdas)


@pytest.mark.parametrize("method", ["svb", "svb_pp", "hpp", "pvb"])
def test_later_minibatches_change_no_bit_of_the_earlier_history_or_model(method, tmp_path):
    random = np.random.default_rng(0)
    path = tmp_path / "held.vw"
    path.write_text("".join(f"d {w}:5 {(7 * w + 1) % WORDS}:5\n" for w in range(WORDS)))
    other = np.vstack([COUNTS[:50], random.poisson(300 * random.random(WORDS) ** 8, (40, WORDS))])
    scores = [{"name": "perplexity"}, {"name": "top_words"}]
    settings = {"model.first_rounds": 4, "train.held_out": str(path), "score": scores}

    def fitted(counts):
        model = StreamingLDA(TOPICS, method=method, minibatch=25, settings=settings)
        return model.fit(counts + (np.arange(len(counts)) == 0)[:, None])  # No word is missing.

    first = fitted(COUNTS)
    second = fitted(other)
    alone = fitted(COUNTS[:50])

    assert first.history_[:2] == second.history_[:2]
    assert first.history_[2] != second.history_[2]
    assert "held_out.perplexity.text" in first.history_[1]
    # The held-out LPP is a float64 function of all of phi, and `alone` ends with that phi.
    assert first.history_[1]["held_out.lpp.text"] == alone.history_[1]["held_out.lpp.text"]


@pytest.mark.parametrize("minibatch", [40, 1000])
def test_no_topic_swallows_a_stream_of_texts_with_common_words(minibatch):
    random = np.random.default_rng(0)
    truth = planted.plant(documents=2000, words=2000, topics=8, length=6)
    counts = truth.counts + random.poisson(1.2 / np.arange(1, 2001), truth.counts.shape)

    model = StreamingLDA(8, minibatch=minibatch).fit(counts)

    assert model.model_.topics.shares.max() < 0.2


def test_a_topic_that_takes_most_of_a_stream_is_named():
    model = StreamingLDA(10, minibatch=10, eta=1, settings={"model.local_step": "mean_field"})

    with pytest.warns(PsartmWarning, match=r"Topic \d has taken \d+% of the tokens"):
        model.fit(["cat dog pet"] * 90 + ["tax law"])


def test_log_predictive_probability_agrees_with_its_definition():
    truth = planted.plant(documents=30, length=6)
    batch = Batch.from_matrix(sparse.csr_array(truth.counts))
    phi = truth.topics + 1e-4
    means = []
    for rows, counts in batch.documents():
        if counts.sum() >= 5:
            means.append(log_predictive(phi.T, rows, counts, ALPHA))

    parts = split_and_predict(batch, phi.T[batch.rows], np.full(TOPICS, ALPHA))

    assert parts == {"documents": len(means), "log": pytest.approx(sum(means), rel=1e-4)}
    assert len(means) < 30


def test_minibatches_follow_the_dates_and_are_scored_before_they_are_learned(psartm, refused):
    months = {
        "2024-03-09": "tax law court",
        "2024-01-05": "cat dog pet",
        "2024-02-01": "cat dog pet",
    }
    rows = (f"{text} {text},{day}\n" for _ in range(40) for day, text in months.items())
    Path("a.csv").write_text("text,day\n" + "".join(rows))
    stream = "--family streaming_lda --topics 2 --max-df 1 --set model.period=month"

    psartm(f"train a.csv -o run --date-field day {stream}")

    history = load("run").history_
    course = psartm(f"topics run --follow {np.argmax(history[1]['shares'])} --json").json
    assert [step["minibatch"] for step in course] == ["2024-01", "2024-02", "2024-03"]
    assert set(course[1]["words"].split()[:3]) == {"cat", "dog", "pet"}
    assert max(history[0]["lpp"], history[2]["lpp"]) < history[1]["lpp"] - 0.3
    assert history[0]["lpp"] == pytest.approx(np.log(1 / 6), abs=0.2)
    assert refused(f"train a.csv -o undated {stream}").is_refusal("--date-field")


def test_lsa_agrees_with_scipy():
    counts = planted.plant(documents=500, words=300, topics=8).counts
    matrix = TfidfTransformer().fit_transform(counts)
    _, values, vectors = svds(matrix, 20, random_state=0)

    model = LSA(20).fit(counts)

    np.testing.assert_allclose(model.singular_values_, values[::-1], rtol=0.01)
    np.testing.assert_allclose(
        np.abs(model.components_[:8] @ vectors[::-1][:8].T), np.eye(8), atol=1e-3
    )
    np.testing.assert_allclose(model.transform(counts), matrix @ model.components_.T, atol=1e-6)


def test_lsa_of_a_matrix_of_low_rank_has_no_more_directions_than_that():
    counts = np.kron(np.eye(2), np.ones((8, 5)))

    with pytest.warns(PsartmWarning, match="2 of 4 topics are dead"):
        model = LSA(4, passes=3).fit(counts)

    np.testing.assert_allclose(model.singular_values_, [8**0.5, 8**0.5, 0, 0], rtol=1e-5)
