import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, log_softmax, softmax

from psartm import GCTM, ConfigError, InputError
from psartm.ingest.graphs import word_graph
from psartm.ingest.graphs.wordnet import wordnet_links
from psartm.models.variational.gctm import adam, em
from psartm.models.variational.gctm.convolution import Convolution
from psartm.tables.layout import Layout, Sharding
from psartm.tables.update import Exchange
from psartm.training.config import Config
from psartm.training.job import Job
from tests import planted
from tests.families.test_variational import ALPHA, collapsed_step, local_step
from tests.ingest.test_graph_files import vocabulary_of
from tests.planted import fit
from tests.tiers import WORDNET


def log_phi(weights, graph, inputs):
    hidden = np.maximum((graph if inputs is None else inputs) @ weights["w1"], 0)
    rho = expit(weights["s"])
    return log_softmax(rho * weights["b"] + (1 - rho) * (graph @ hidden @ weights["w2"]), axis=0)


def finite_differences(loss, weights):
    def slope(name, place):
        step = np.zeros_like(weights[name])
        step[place] = 1e-6
        return (
            loss(weights | {name: weights[name] + step})
            - loss(weights | {name: weights[name] - step})
        ) / 2e-6

    return {
        n: np.reshape([slope(n, at) for at in np.ndindex(w.shape)], w.shape)
        for n, w in weights.items()
    }


def alone(rounds, layout):
    """Play the other servers and the scheduler for one that holds all rows."""
    answer = None
    try:
        while True:
            asked = rounds.send(answer)
            answer = asked.parcels if isinstance(asked, Exchange) else layout.add_up(asked)
    except StopIteration as end:
        return end.value


@pytest.mark.parametrize("n_features", [None, 3])
def test_the_gradients_agree_with_finite_differences(n_features):
    random = np.random.default_rng(0)
    layout = Layout([range(20)])
    graph = random.random((20, 20)) * (random.random((20, 20)) < 0.1)
    graph = graph + graph.T + np.eye(20)
    inputs = n_features and random.normal(size=(20, n_features))
    shapes = {"b": (20, 4), "w1": (n_features or 20, 5), "w2": (5, 4), "s": (4,)}
    weights = {n: random.normal(size=s) / 2 for n, s in shapes.items()}
    counts = random.poisson(1, (20, 4))
    network = Convolution(Sharding(layout, 1).shards[0], sparse.csr_array(graph, dtype="f"), inputs)

    single = {name: array.astype("f") for name, array in weights.items()}
    activity = alone(adam.forward(network, single), layout)
    found = alone(
        adam.gradients(network, single, activity, counts.astype("f"), counts.sum(axis=0)), layout
    )

    wanted = finite_differences(lambda own: (counts * log_phi(own, graph, inputs)).sum(), weights)
    for name in shapes:
        np.testing.assert_allclose(found[name], wanted[name], atol=1e-4, rtol=1e-4)


def test_training_agrees_with_adam_on_the_objective_and_the_prior_acts(tmp_path, graph):
    truth = planted.plant(documents=20, words=12)
    options = {
        "family": "gctm",
        "method": "adam",
        "n_topics": 3,
        "hidden": 2,
        "graph": graph,
        "minibatch": 10,
        "steps": 3,
    }
    options |= {"alpha": ALPHA, "learning_rate": 0.05, "sigma": 0.2, "epsilon": 0.01}
    with planted.corpus_of(
        tmp_path, planted.documents_of(truth, tags=False), keep_order=True
    ) as corpus:
        family = Job(corpus, Config.of({"model": options})).family
        model, loose = (
            fit(corpus, Config.of({"model": options | own})) for own in ({}, {"sigma": 100})
        )
        documents = np.vstack(planted.dense_batches(corpus))
    first = family.first_weights(Sharding(family.layout, 1).shards[0])
    weights = {n: w.astype(float) for n, w in first.items()}
    links = family.graph.links.toarray()

    moments = dict.fromkeys(weights, (0, 0))
    step = 0
    for minibatch in np.split(documents, 2):
        counts = local_step(minibatch, np.exp(log_phi(weights, links, None)).T, True).T
        before = dict(weights)

        if not step:
            weights["b"] = before["b"] = weights["b"] + 2 * np.log1p(minibatch.sum(axis=0))[:, None]
            start = before

        def objective(own, counts=counts, before=before):
            moved = sum(((own[name] - before[name]) ** 2).sum() for name in ("b", "w1", "w2"))
            return (counts * log_phi(own, links, None)).sum() - moved / (2 * 0.2**2)

        for _ in range(3):
            step += 1
            for name, slope in finite_differences(objective, weights).items():
                m, v = moments[name] = (
                    0.9 * moments[name][0] + 0.1 * slope,
                    0.999 * moments[name][1] + 0.001 * slope**2,
                )
                weights[name] = weights[name] + 0.05 * m / (1 - 0.9**step) / (
                    np.sqrt(v / (1 - 0.999**step)) + 0.01
                )

    np.testing.assert_allclose(model.phi.array(), np.exp(log_phi(weights, links, None)), rtol=2e-3)
    moved, freely = (np.abs(own.arrays["b"] - start["b"]).mean() for own in (model, loose))
    assert moved < 0.9 * freely


@pytest.mark.parametrize("with_features", [False, True])
def test_online_em_agrees_with_its_formulas(tmp_path, graph, with_features):
    random = np.random.default_rng(0)
    path = tmp_path / "features.txt"
    path.write_text("".join(f"w{n} {random.normal()} {random.normal()}\n" for n in range(60)))
    options = {"family": "gctm", "n_topics": 4, "hidden": 2, "graph": graph, "alpha": ALPHA}
    options |= {"minibatch": 10, "first_rounds": 3, "rounds": 1, "span": 5, "strength": 2}
    config = Config.of({"model": options | {"features": path if with_features else None}})
    documents = planted.documents_of(planted.plant(documents=20, length=200), tags=False)
    with planted.corpus_of(tmp_path, documents, keep_order=True) as corpus:
        family = Job(corpus, config).family
        model = fit(corpus, config)
        minibatches = np.split(np.vstack(planted.dense_batches(corpus)), 2)
    shard = Sharding(family.layout, 1).shards[0]
    links = family.graph.links.toarray().astype(float)
    weights = {name: w.astype(float) for name, w in family.layer_noise(shard).items()}
    weights["w2"] *= np.sqrt(3 / 2)
    inputs = family.graph.inputs if with_features else links / np.diag(links @ links)
    if with_features:
        inputs = em.FEATURE_LENGTH * inputs / np.sqrt((inputs**2).sum(axis=1).mean())

    def h_of(own):
        return links @ np.maximum(inputs @ own["w1"], 0) @ own["w2"]

    def phi_of(counts, sizes):
        noise = em.NOISE * np.exp(-sizes / em.NOISE_TOKENS) * family.noise(shard, 4, "h")
        q = softmax(np.log(counts.sum(axis=1, keepdims=True) + 0.5) + h_of(weights) + noise, axis=0)
        m = q * (counts.sum(axis=0) + em.LEAST_SIZE)
        mixed = q * (counts + 2 * np.sqrt(m)) / (m + 2 * np.sqrt(m))
        return mixed / mixed.sum(axis=0)

    counts = np.zeros((len(links), 4))
    sizes = np.zeros(4)
    moments = {}
    step = 0
    phi = phi_of(counts, sizes)
    for minibatch, rounds in zip(minibatches, (3, 1), strict=True):
        before = counts
        for _ in range(rounds):
            news = collapsed_step(minibatch, phi.T).T
            counts = before * np.exp(-10 * news.sum(axis=0) / news.sum() / 5) + news
            phi = phi_of(counts, sizes + news.sum(axis=0))
            step = step + 1

            def objective(own, counts=counts, free=np.log(phi) - h_of(weights)):  # noqa: B008
                decay = em.WEIGHT_DECAY / 2 * sum((w**2).sum() for w in own.values())
                return (counts * log_softmax(free + h_of(own), axis=0)).sum() - decay

            for name, slope in finite_differences(objective, weights).items():
                m, v = moments.get(name, (0, 0))
                m, v = moments[name] = 0.9 * m + 0.1 * slope, 0.99 * v + 0.01 * slope**2
                size = np.sqrt(v / (1 - 0.99**step)) + 1e-3
                weights[name] = weights[name] + 0.1 * m / (1 - 0.9**step) / size
        sizes += news.sum(axis=0)

    np.testing.assert_allclose(model.phi.array(), phi, rtol=5e-3)
    np.testing.assert_allclose(model.arrays["counts"], counts, atol=0.01, rtol=2e-3)
    np.testing.assert_allclose(model.arrays["w2"], weights["w2"], atol=1e-3)
    np.testing.assert_allclose(model.topics.shares, sizes / sizes.sum(), rtol=1e-3)


def test_an_update_keeps_its_method():
    model = GCTM(2, method="adam").fit(["cat dog", "tax law"])

    with pytest.raises(ConfigError, match=r"cannot change model\.method"):
        model.set_params(method="em").partial_fit(["cat law"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "# Made by hand\ncat dog 0.5\ndog cat 0.25\ndog dog 1\ndog zzz\n"),
        ("a.txt", "\N{BOM}CAT\tdog\t0.5\r\n"),
        ("a.csv", "first;second;value\ncat;dog;0,5\n"),
        ("numbers.txt", "2 1 0.5\n"),
    ],
)
def test_an_edge_list_gives_the_normalized_graph_and_its_coverage(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    vocab = tmp_path / "vocab"
    vocab.write_text("eel\ndog\ncat\n")

    graph = word_graph(
        vocabulary_of("cat dog eel"), tmp_path / name, vocab if "num" in name else None
    )

    np.testing.assert_allclose(
        graph.links.toarray(), [[2 / 3, 1 / 3, 0], [1 / 3, 2 / 3, 0], [0, 0, 1]], rtol=1e-6
    )
    assert graph.coverage == [
        f"{name} has 1 edges among 2 of 3 words, which are 67% of the tokens."
    ]


def test_vectors_give_nearest_neighbours_and_features(tmp_path):
    path = tmp_path / "a.vec"
    path.write_text("5 2\ncat 2 0 \ndog 3 4\nDog 9 9\ntax -1 0\nzzz 0 1\n")

    graph = word_graph(vocabulary_of("cat dog tax eel"), vectors=path, neighbours=1, features=path)

    assert graph.links[0, 1] == pytest.approx(0.6 / 1.6)
    assert graph.links.nnz == 6
    np.testing.assert_allclose(graph.inputs[1:], [[0.75, 0.5], [-1, 0], [0, 0]], atol=1e-6)
    texts = ["cat dog", "tax eel"] * 3
    assert GCTM(2, vectors=path, features=path).fit(texts).partial_fit(["new cat"]).transform(
        texts
    ).shape == (6, 2)


def test_a_graph_that_cannot_be_used_is_refused(tmp_path):
    for content, error, cause in [
        ("1 2 0.5\n", ConfigError, "links no two words"),
        ("cat dog -1\n", InputError, "negative"),
        ("cat dog 1 2\n", InputError, "line 1"),
    ]:
        (tmp_path / "a.txt").write_text(content)
        with pytest.raises(error, match=cause):
            GCTM(2, graph=tmp_path / "a.txt").fit(["cat dog"])


@pytest.mark.needs("wordnet-base")
def test_wordnet_links_synonyms_and_antonyms_in_any_form():
    words = ["cars", "automobile", "bought", "purchase", "husband", "wife", "hot", "cold", "zzz"]

    links = {}
    for u, v, weight in wordnet_links(WORDNET, words):
        pair = words[min(u, v)], words[max(u, v)]
        links[pair] = max(weight, links.get(pair, 0))

    assert links.keys() == {
        ("cars", "automobile"),
        ("bought", "purchase"),
        ("husband", "wife"),
        ("hot", "cold"),
    }
    assert (links["cars", "automobile"], links["hot", "cold"]) == (1, 0.5)
    assert 0.5 < links["husband", "wife"] < 1
