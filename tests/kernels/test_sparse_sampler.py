"""The samplers for many topics, draw by draw, against the exact conditional in NumPy.

A posterior over hundreds of topics is too large to enumerate. So one small batch is swept many
times from the same start, and each sweep is replayed to find the exact law of each draw.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import chi2

from psartm.kernels.sampling import dense, metropolis, sparse
from psartm.kernels.sampling.counts import SLOT_BITS, TOPIC_MASK, UNASSIGNED, Counts, Lists, Tokens
from psartm.tables.table import Packed

SWEEPS = 2000
BETA = 0.1
N_WORDS = 10
N_OWNERS = 3
# These score only every fourth token.
METROPOLIS = ("mhatm", "ergodic")
STRIDE = 4
# The word and the document of each token, sorted by word.
WORDS = np.repeat([0, 1, 2], [10, 8, 2])
DOCUMENTS = np.arange(len(WORDS)) % 3
# The owners of each document.
LDA = [[0], [1], [2]]
AUTHORS = [[0, 1, 2], [2, 0], [1]]


class Problem(NamedTuple):
    """A batch, and the counts of the tokens outside it."""

    owners: list[list[int]]
    alpha: np.ndarray  # (T,)
    n_wk: np.ndarray  # (N_WORDS, T)
    n_ak: np.ndarray  # (N_OWNERS, T)
    start: np.ndarray  # Each token's state before the sweep.


def problem_of(owners, n_topics, method):
    """Topics are small and unequal, so that a count that is wrong by 1 changes the law."""
    random = np.random.default_rng(0)
    alpha = random.uniform(0.5, 2, n_topics) * np.linspace(30, 70, n_topics) / n_topics
    if method in METROPOLIS:  # They take only a symmetric alpha.
        alpha[:] = alpha.mean()
    n_wk = random.poisson(0.07, (N_WORDS, n_topics))
    n_wk[-1] = random.integers(4, size=n_topics)
    n_wk[0, [0, -1]] = 2
    n_ak = random.poisson(np.array([[4], [15], [50]]) / n_topics, (N_OWNERS, n_topics))
    slots = random.integers([len(owners[d]) for d in DOCUMENTS])
    topics = random.choice([0, 17, 100, 201, n_topics - 2, n_topics - 1], len(WORDS))
    start = np.full(len(WORDS), UNASSIGNED) if method == "first" else topics | slots << SLOT_BITS
    return Problem(owners, alpha, n_wk, n_ak, start.astype(np.int32))


def count(problem, n_wk, n_ak, token, state, change):
    if state != UNASSIGNED:
        owner = problem.owners[DOCUMENTS[token]][state >> SLOT_BITS]
        n_wk[WORDS[token], state & TOPIC_MASK] += change
        n_ak[owner, state & TOPIC_MASK] += change


def counts_with_batch(problem):
    n_wk = problem.n_wk.copy()
    n_ak = problem.n_ak.copy()
    for token, state in enumerate(problem.start):
        count(problem, n_wk, n_ak, token, state, 1)
    return n_wk, n_ak


def sweeps(problem, method):
    """Yield the states and the log-likelihood of each of the kernel's sweeps from the start."""
    n_wk, n_ak = counts_with_batch(problem)
    n_topics = len(problem.alpha)
    table = Packed.of(csr_array(n_wk[:3], dtype=np.int32))
    sizes = n_wk.sum(0) + N_WORDS * BETA
    nonzeros_first = np.argsort(n_ak == 0, stable=True)
    starts = n_topics * np.arange(N_OWNERS + 1)
    random = np.array([1], np.uint64)
    for _ in range(SWEEPS):
        tokens = Tokens(
            starts=WORDS.searchsorted(range(4)),
            refs=table.refs(),
            documents=DOCUMENTS.astype(np.uint32),
            states=problem.start.copy(),
            owner_starts=np.cumsum([0, *map(len, problem.owners)]),
            owners=np.fromiter(chain(*problem.owners), np.uint32),
        )
        lists = Lists(
            starts=starts,
            ends=starts[:-1] + np.count_nonzero(n_ak, axis=1),
            topics=nonzeros_first.ravel().astype(np.uint16),
            counts=np.take_along_axis(n_ak, nonzeros_first, 1).ravel().astype(np.int32),
            totals=n_ak.sum(axis=1, dtype=float),
        )
        counts = Counts(
            word=np.zeros(n_topics),
            sizes=sizes.copy(),
            inverses=1 / sizes,
            alpha=problem.alpha,
            beta=BETA,
            kind=np.empty(0, np.int32),
        )
        if method in METROPOLIS:
            more = problem.n_wk.sum(axis=0) + N_WORDS * BETA, method == "ergodic"
            likelihood = metropolis.metropolis(tokens, lists, counts, random, *more)
        else:
            likelihood = sparse.gibbs(tokens, lists, counts, random, method == "delayed")
        yield tokens.states, likelihood


def phi_row(n_wk, word):
    return (n_wk[word] + BETA) / (n_wk.sum(axis=0) + N_WORDS * BETA)


def stepped(law, target, proposal, allowed=1):
    """The law after one Metropolis-Hastings step, whose proposal is the same from every state."""
    ratios = (target / proposal).ravel()
    chances = (proposal * allowed).ravel()
    order = np.argsort(ratios)
    r = ratios[order]
    q = chances[order] / chances.sum()
    p = law.ravel()[order]
    # A move to a greater ratio is always taken, and one to a smaller ratio in proportion.
    arriving = q * (p.cumsum() + r * ((p / r).sum() - (p / r).cumsum()))
    leaving = p * ((q * r).cumsum() / r + 1 - q.cumsum())
    return (p + arriving - leaving)[order.argsort()].reshape(law.shape)


def replay(problem, method, states):
    """Yield each token's law (its owners, T) given the draws before it, and its word's chance."""
    n_wk, n_ak = counts_with_batch(problem)
    for token, (word, old, new) in enumerate(zip(WORDS, problem.start, states, strict=True)):
        count(problem, n_wk, n_ak, token, old, -1)
        held = n_ak[problem.owners[DOCUMENTS[token]]]
        phi = phi_row(n_wk, word)
        totals = held.sum(axis=1, keepdims=True) + problem.alpha.sum()
        target = (held + problem.alpha) * phi / totals
        law = target / target.sum()
        chance = target.sum() / len(held)
        place = (old >> SLOT_BITS, old & TOPIC_MASK)
        if method in METROPOLIS:
            outside = phi_row(problem.n_wk, word)
            proposal = (held * phi + problem.alpha * outside) / totals
            chance = (proposal.sum() / len(held)) ** (STRIDE * (token % STRIDE == 0))
            law = np.zeros_like(target)
            law[place] = 1
        if method == "mhatm":
            slots = np.arange(len(held))[:, None]
            pairs = [(slots == place[0]) | (slots == s) for s in slots if s != place[0]] or [1]
            law = np.mean([stepped(law, target, proposal, pair) for pair in pairs], axis=0)
        if method == "ergodic":
            law = stepped(law, target, (held + problem.alpha) / totals)
            law = stepped(law, target, outside + 0 * held)
        yield law, chance
        count(problem, n_wk, n_ak, token, old if method == "delayed" else new, 1)


def shares_of_the_parts(problem):
    """How much of the batch's draws falls to the owners' topics, the word's, and the smoothing."""
    n_wk, n_ak = (problem.n_wk, problem.n_ak)
    shares = []
    for word, document in zip(WORDS, DOCUMENTS, strict=True):
        held = n_ak[problem.owners[document]]
        sizes = n_wk.sum(axis=0) + N_WORDS * BETA
        scale = 1 / sizes / (held.sum(axis=1, keepdims=True) + problem.alpha.sum())
        parts = held * (n_wk[word] + BETA), problem.alpha * n_wk[word], problem.alpha * BETA
        masses = np.array([(part * scale).sum() for part in parts])
        shares.append(masses / masses.sum())
    return np.mean(shares, axis=0)


def surprise(observed, expected):
    """Chi-squared, over what the law exceeds once in 10,000. The rare cells are joined."""
    cells = np.where(expected < 5, 0, 1 + np.arange(expected.size).reshape(expected.shape)).ravel()
    observed, expected = (np.bincount(cells, side.ravel()) for side in (observed, expected))
    assert not observed[expected == 0].any()
    observed = observed[expected > 0]
    expected = expected[expected > 0]
    return ((observed - expected) ** 2 / expected).sum() / chi2.isf(1e-4, len(expected) - 1)


# The last block of the search holds 14 of 16 topics at T = 350, 1 at T = 321, all 16 at T = 336,
# and 6 of 32 at T = 1030.
@pytest.mark.parametrize(
    ("method", "owners", "n_topics"),
    [
        pytest.param("gibbs", LDA, 350, id="lda"),
        pytest.param("first", LDA, 321, id="lda, first sweep", marks=pytest.mark.slow),
        pytest.param("gibbs", LDA, 1030, id="lda, larger blocks", marks=pytest.mark.slow),
        pytest.param("gibbs", AUTHORS, 336, id="authors"),
        pytest.param("delayed", AUTHORS, 350, id="authors, delayed", marks=pytest.mark.slow),
        pytest.param("mhatm", AUTHORS, 350, id="authors, mhatm", marks=pytest.mark.slow),
        pytest.param("ergodic", AUTHORS, 350, id="authors, ergodic", marks=pytest.mark.slow),
    ],
)
def test_every_draw_has_its_exact_law(method, owners, n_topics, monkeypatch):
    monkeypatch.setattr(metropolis, "SCORED", 6)
    problem = problem_of(owners, n_topics, method)
    observed, expected = np.zeros((2, len(WORDS), N_OWNERS, n_topics))

    for states, likelihood in sweeps(problem, method):
        observed[range(len(WORDS)), states >> SLOT_BITS, states & TOPIC_MASK] += 1
        for token, (law, chance) in enumerate(replay(problem, method, states)):
            expected[token, : len(law)] += law
            likelihood -= np.log(chance)
        assert abs(likelihood) < 1e-6

    # Otherwise this proves little: training uses this sampler, and every branch is taken often.
    assert n_topics > dense.MOST_TOPICS
    assert shares_of_the_parts(problem).min() > 0.1
    assert expected.sum(axis=(0, 1)).min() > 2
    assert surprise(observed, expected) < 1
    # Sums of many cells show smaller errors than single cells do.
    assert surprise(observed.sum(axis=(0, 1)), expected.sum(axis=(0, 1))) < 1, "by topic"
    assert surprise(observed.sum(axis=2), expected.sum(axis=2)) < 1, "by token and owner"
