"""What a graph of words does for both families that take one."""

from pathlib import Path

import numpy as np
import pytest

from psartm import GCTM, StreamingLDA, load
from tests import planted
from tests.families.cases import config_of
from tests.families.test_variational import ALPHA, COUNTS, ETA, FIRST, WORDS, collapsed_step

both_families = pytest.mark.parametrize("kind", [GCTM, StreamingLDA])
GROUPS = 4
GROUP_WORDS = 150


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def edge_file(pairs):
    Path("edges.txt").write_text("".join(" ".join(map(str, edge)) + "\n" for edge in pairs))
    return "edges.txt"


def titles(n, seed):
    """Each title has six words of one group. Most words are rare."""
    random = np.random.default_rng(seed)
    odds = 1 / np.arange(3, GROUP_WORDS + 3)
    words = random.choice(GROUP_WORDS, (n, 6), p=odds / odds.sum())
    words += GROUP_WORDS * random.integers(GROUPS, size=(n, 1))
    return [[f"w{word}" for word in title] for title in words]


@both_families
def test_a_true_graph_predicts_better_than_none_or_a_shuffled_one(kind):
    random = np.random.default_rng(0)
    words = np.arange(GROUPS * GROUP_WORDS).repeat(10)
    pairs = (
        words,
        words // GROUP_WORDS * GROUP_WORDS + random.integers(GROUP_WORDS, size=len(words)),
    )
    names = np.array([f"w{n}" for n in range(GROUPS * GROUP_WORDS)])

    def perplexity(named):
        graph = None if named is None else edge_file(zip(*(named[p] for p in pairs), strict=True))
        model = kind(GROUPS, minibatch=50, graph=graph, settings={"model.first_rounds": 10})
        return np.exp(-model.fit(titles(400, seed=1)).score(titles(300, seed=2)))

    assert perplexity(names) < 0.9 * min(perplexity(None), perplexity(random.permutation(names)))


@both_families
def test_later_minibatches_change_no_bit_of_the_earlier_history(kind):
    Path("held.vw").write_text("".join(f"d {w}:5 {(7 * w + 1) % WORDS}:5\n" for w in range(WORDS)))
    graph = edge_file((w, (w + 1) % WORDS) for w in range(WORDS))
    settings = {
        "model.first_rounds": 3,
        "train.held_out": "held.vw",
        "score": [{"name": "perplexity"}],
    }
    random = np.random.default_rng(0)
    other = np.vstack([COUNTS[:50], random.poisson(300 * random.random(WORDS) ** 8, (40, WORDS))])

    def history(counts):
        counts = counts + (np.arange(len(counts)) == 0)[:, None]  # No word is missing.
        return kind(4, minibatch=25, graph=graph, settings=settings).fit(counts).history_

    first = history(COUNTS)
    second = history(other)

    assert first[:2] == second[:2]
    assert first[2] != second[2]
    assert first[1]["held_out.lpp.text"] == history(COUNTS[:50])[1]["held_out.lpp.text"]


@pytest.mark.parametrize("first_input", [90, 50])
def test_the_graph_prior_agrees_with_its_formula_also_across_an_update(first_input):
    edges = np.random.default_rng(0).integers(8, size=(WORDS, WORDS)) * 5
    edges = np.triu(edges, 1) * (np.arange(WORDS) < WORDS - 1)  # The last word has no neighbour.
    links = (edges + edges.T) / edges.max()

    def with_lent(lambdas):
        counts = np.maximum(lambdas.T - ETA, 0)
        frequencies = counts.sum(axis=1, keepdims=True)
        votes = links @ (counts / (frequencies + 1))
        evidence = votes.sum(axis=1, keepdims=True)
        squares = (votes / votes.sum(axis=0)) ** 2
        masses = 2 * np.sqrt(frequencies + 0.5) * evidence / (evidence + 10)
        return lambdas + (masses * squares / (squares.sum(axis=1, keepdims=True) + 1e-99)).T

    lambdas = 0.5 * FIRST
    for documents in np.split(COUNTS, [25, 50, 75]):
        before = lambdas
        for _ in range(2):
            lambdas = 0.8 * before + 0.2 * ETA + collapsed_step(documents, with_lent(lambdas))

    graph = edge_file((u, v, edges[u, v]) for u, v in np.argwhere(edges))
    settings = {"model.first_rounds": 1, "model.start": 0.5}
    model = StreamingLDA(
        4, minibatch=25, alpha=ALPHA, eta=ETA, rho=0.8, graph=graph, settings=settings
    )
    model.fit(COUNTS[:first_input])
    if first_input < len(COUNTS):
        model.partial_fit(COUNTS[first_input:])

    wanted = with_lent(lambdas)
    tokens = (lambdas - ETA - 0.8**4 * (0.5 - ETA)).sum(axis=1)
    np.testing.assert_allclose(model.components_.T, wanted.T / wanted.sum(axis=1), rtol=5e-3)
    np.testing.assert_allclose(model.model_.topics.shares, tokens / tokens.sum(), rtol=1e-3)


def test_the_graph_prior_has_the_same_bits_on_any_number_of_servers(corpus, graph):
    one, three = (
        planted.fit(
            corpus,
            config_of("streaming_lda", "hpp", None, {"model.graph": graph, "cluster.threads": n}),
        )
        for n in (1, 3)
    )

    assert one.arrays["lent"].any()
    np.testing.assert_array_equal(one.phi.array(), three.phi.array())


def test_an_edit_merges_the_lent_counts_so_that_an_update_takes_them_out(psartm, graph):
    Path("old.txt").write_text(
        "\n".join(" ".join(f"w{w}" for w in row.nonzero()[0]) for row in COUNTS)
    )
    options = f"--topics 4 --family streaming_lda --set model.graph={graph}"
    psartm(f"train old.txt --max-df 1 -o run {options} --set model.first_rounds=4")
    Path("few.txt").write_text("w2 novel")

    psartm("edit run -o edited --merge 1,3 --drop-word w1")
    psartm("update edited few.txt -o later")

    old = load("run")
    new = load("edited")
    lent = np.delete(old.model_.arrays["lent"], old.vocabulary_["w1"], axis=0)
    np.testing.assert_allclose(new.model_.arrays["lent"][:, 1], lent[:, 1] + lent[:, 3])
    later = load("later").components_[:, : new.n_features_in_]
    assert planted.match(later, new.components_)[0].min() > 0.995
