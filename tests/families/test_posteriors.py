"""Each sampler's long-run frequencies against a posterior that is enumerated state by state."""

from collections import Counter
from itertools import product
from math import lgamma

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import gammaln
from scipy.stats import chi2

from psartm.ingest.document import Document
from psartm.kernels.sampling import dense
from psartm.kernels.sampling.draws import build_alias, new_alias
from psartm.kernels.sampling.labeled import Chains, mean_counts
from psartm.storage.vocabulary import UNNAMED
from psartm.tables.cache import Rows
from psartm.tables.sparse_sums import plus
from psartm.tables.table import Packed, nothing, placed
from psartm.training.config import Config
from psartm.training.job import Job
from tests import planted
from tests.tiers import slow

ALPHA = 0.4
BETA = 0.3
TOPICS = 2
SWEEPS = 4000
# Words and tags. The last document has no tag, so it is its own author, or may use every label.
DOCUMENTS = [("aab", "xy"), ("b", "x"), ("a", "")]
TOKENS = [(d, word) for d, (words, _) in enumerate(DOCUMENTS) for word in words]


def choices(family, d):
    """The pairs of an owner and a topic that a token of the document can have."""
    tags = DOCUMENTS[d][1]
    if family == "labeled_lda":
        return [(d, "xy".index(tag)) for tag in tags or "xy"]
    return list(product((family == "author_topic" and tags) or [d], range(TOPICS)))


def observed(state, family):
    """What the table shows of a state: the counts of words and of authors, by topic."""
    rows = np.zeros((4, TOPICS), int)
    for (_, word), (owner, topic) in zip(TOKENS, state, strict=True):
        rows["ab".index(word), topic] += 1
        if isinstance(owner, str):
            rows[2 + "xy".index(owner), topic] += 1
    return rows[: 2 if family == "lda" else 4].tobytes()


def weight(state):
    words = Counter((w, k) for (_, w), (_, k) in zip(TOKENS, state, strict=True))
    sizes = Counter(k for _, k in state)
    log = sum(lgamma(n + BETA) - lgamma(BETA) for n in words.values())
    log -= sum(lgamma(n + 2 * BETA) - lgamma(2 * BETA) for n in sizes.values())
    log += sum(lgamma(n + ALPHA) - lgamma(ALPHA) for n in Counter(state).values())
    log -= sum(
        lgamma(n + TOPICS * ALPHA) - lgamma(TOPICS * ALPHA)
        for n in Counter(a for a, _ in state).values()
    )
    return np.exp(log)


def law(family, delayed=False):
    """If `delayed`, the stationary one of a chain in which all tokens are redrawn at once."""
    options = [choices(family, d) for d, _ in TOKENS]
    states = list(product(*options))
    weights = np.array(list(map(weight, states)))
    if delayed:
        grid = weights.reshape([len(own) for own in options])
        steps = np.ones((len(states), len(states)))
        places = np.array(list(np.ndindex(grid.shape)))
        for axis in range(grid.ndim):
            given = np.moveaxis(grid / grid.sum(axis, keepdims=True), axis, -1)
            steps *= given[tuple(np.delete(places, axis, 1).T)][:, places[:, axis]]
        weights = np.linalg.matrix_power(steps, 256)[0]
    found = Counter()
    for state, own in zip(states, weights / weights.sum(), strict=True):
        found[observed(state, family)] += own
    return found


def frequencies(folder, family, method, batch_size):
    """The family's own batch step, one batch after another, without the engine's waiting."""
    documents = (
        Document({UNNAMED: Counter(words), "tag": Counter(tags)}) for words, tags in DOCUMENTS
    )
    options = {"family": family, "method": method, "alpha": ALPHA, "beta": BETA, "n_topics": TOPICS}
    options |= {"lda_sweeps": 0, "anchor": False} if family == "author_topic" else {}
    with planted.corpus_of(folder, documents, batch_size=batch_size) as corpus:
        assert corpus.vocabulary.tokens == list("abxy")
        sampler = Job(corpus, Config.of({"model": options})).family
        batches = list(map(sampler.batch, range(corpus.n_batches)))
    table = nothing(sampler.layout.n_rows, TOPICS, np.int32)
    seen = Counter()
    for sweep in range(1, SWEEPS + 1):
        for batch in batches:
            changes = []
            sizes = table.array()[:2].sum(axis=0, dtype=float)[None]
            directive = sampler.directive(sweep, {"sizes": sizes}, [])
            sampler.batch_step(batch, Rows.of(table, batch.rows), changes.append, directive)
            for own in changes:
                table = plus(table, placed(own.sorted(), batch.rows, len(table)))
        seen[table.array().astype(int).tobytes()] += 1 / SWEEPS
    return seen


def surprise(found, wanted):
    """Chi-squared, over what the law exceeds once in 10,000. Sweeps are not quite independent."""
    assert found.keys() <= wanted.keys()
    draws = SWEEPS / 1.2
    return (
        draws
        * sum((found[s] - p) ** 2 / p for s, p in wanted.items())
        / chi2.isf(1e-4, len(wanted) - 1)
    )


EXACT = [("lda", "gibbs"), ("labeled_lda", "gibbs")]
EXACT += [("author_topic", method) for method in ("gibbs", "mhatm", "ergodic")]


@pytest.mark.parametrize("batch_size", [3, slow(2)])
@pytest.mark.parametrize(("family", "method"), EXACT)
def test_a_sequential_sampler_has_the_exact_posterior(
    tmp_path, family, method, batch_size, monkeypatch
):
    if batch_size == 2:
        monkeypatch.setattr(dense, "MOST_TOPICS", 0)

    assert surprise(frequencies(tmp_path, family, method, batch_size), law(family)) < 1


@pytest.mark.parametrize("most_dense", [0, TOPICS])
def test_the_delayed_sampler_has_its_own_law_which_is_not_the_posterior(
    tmp_path, monkeypatch, most_dense
):
    monkeypatch.setattr(dense, "MOST_TOPICS", most_dense)

    found = frequencies(tmp_path, "author_topic", "mcatm", 3)

    assert surprise(found, law("author_topic", delayed=True)) < 1
    assert surprise(found, law("author_topic")) > 5


@pytest.mark.parametrize("own_counts", [False, True])
def test_prediction_has_the_exact_mean(own_counts):
    counts = np.array([[3, 0, 1], [0, 2, 1]]) + BETA
    words = np.array([0, 0, 1, 1])
    sizes = counts.sum(axis=0)
    mean = 0
    whole = 0
    for topics in map(np.array, product(range(3), repeat=4)):
        own = np.zeros((2, 3))
        np.add.at(own, (words, topics), 1)
        held = own.sum(axis=0)
        log = (
            gammaln(counts + own).sum() - gammaln(sizes + held).sum()
            if own_counts
            else (own * np.log(counts / sizes)).sum()
        )
        chance = np.exp(log + gammaln(held + ALPHA).sum())
        mean = mean + chance * held
        whole = whole + chance

    found = mean_counts(
        words, counts / sizes, sizes if own_counts else None, Chains(ALPHA, 50, 5, 2000, 2), 1
    )

    np.testing.assert_allclose(found, mean / whole, atol=0.02)


@pytest.mark.parametrize("seed", range(10))
def test_alias_tables_and_tallies_agree_with_numpy(seed):
    random = np.random.default_rng(seed)
    n = 1 + 7 * seed
    weights = random.gamma(0.3, size=n)
    table = new_alias(n)
    table.chances[:] = weights
    rows, topics, values = random.integers([[0], [0], [-2]], [[5], [9], [3]], (3, 6 * seed))
    wanted = np.zeros((5, 9), int)
    np.add.at(wanted, (rows, topics), values)

    build_alias(table, n)
    entries = [(values[s], (rows[s], topics[s])) for s in (np.s_[::2], np.s_[1::2])]
    halves = (Packed.of(csr_array(own, (5, 9), np.int32)).sorted() for own in entries)
    total = plus(*halves)

    kept = np.minimum(table.chances, 1)
    np.testing.assert_allclose(
        (kept + np.bincount(table.others, 1 - kept, n)) / n, weights / weights.sum(), atol=1e-12
    )
    assert (total.topics.tolist(), total.values.tolist()) == (
        wanted.nonzero()[1].tolist(),
        wanted[wanted != 0].tolist(),
    )
    np.testing.assert_array_equal(total.array(), wanted)
