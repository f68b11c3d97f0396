"""Labeled LDA. Training samples among a document's own labels, and prediction among all labels."""

from typing import NamedTuple

import numpy as np

from psartm.kernels.compiler import helper, kernel
from psartm.kernels.elementary import log
from psartm.kernels.randomness import uniform
from psartm.kernels.sampling.counts import (
    UNASSIGNED,
    Counts,
    Lists,
    Tokens,
    forget_word,
    place_in,
    recount,
    row_of,
    scored,
    word_phi,
)
from psartm.kernels.sampling.draws import first_above


@kernel
def among_labels(
    tokens: Tokens, lists: Lists, counts: Counts, random: np.ndarray, sums: np.ndarray
) -> float:
    """Redraw tokens.states, keep the counts in step, and return the sum of ln p(w).

    Each document's list must hold all the topics that it may use. sums (T,) is working memory.
    """
    product = 1.0
    logs = 0.0
    alpha = counts.alpha[0]
    for word in range(len(tokens.refs)):
        topics, values, length = row_of(tokens, word, counts)
        for j in range(length):
            counts.word[topics[j]] = values[j]
        for i in range(tokens.starts[word], tokens.starts[word + 1]):
            d = tokens.documents[i]
            k = np.int64(tokens.states[i])
            if k != UNASSIGNED:
                lists.counts[place_in(lists, d, k)] -= 1
                lists.totals[d] -= 1
                recount(counts, k, -1)
            first = lists.starts[d]
            n = lists.ends[d] - lists.starts[d]
            total = 0.0
            for j in range(n):
                total += (lists.counts[first + j] + alpha) * word_phi(
                    counts, lists.topics[first + j]
                )
                sums[j] = total
            product, logs = scored(product, logs, total / (lists.totals[d] + n * alpha))
            place = first + first_above(sums, 0, n, uniform(random) * total)
            lists.counts[place] += 1
            lists.totals[d] += 1
            recount(counts, lists.topics[place], 1)
            tokens.states[i] = lists.topics[place]
        forget_word(tokens, word, counts)
    return logs + log(product)


class Chains(NamedTuple):
    """The settings of the Gibbs chains that predict a document's labels."""

    alpha: float
    chains: int
    burn_in: int
    samples: int
    thinning: int


class _Work(NamedTuple):
    states: np.ndarray
    held: np.ndarray  # n_dk (T,)
    present: np.ndarray  # The topics whose n_dk is not 0.
    sums: np.ndarray
    own: np.ndarray  # m_kw (the document's words, T), or empty if phi is frozen.


def mean_counts(
    words: np.ndarray, phi: np.ndarray, sizes: np.ndarray | None, chains: Chains, key: int
) -> np.ndarray:
    """The mean n_dk (T,) of one document, over all samples of all chains.

    words (N,) holds each token's row of phi (R, T). If `sizes` gives n_k + V beta, the document's
    own tokens count in phi too. If it is None, phi is frozen.
    """
    n = phi.shape[1]
    own = np.zeros((0 if sizes is None else len(phi), phi.shape[1]))
    work = _Work(
        np.empty(len(words), np.int64), np.zeros(n), np.empty(n, np.int64), np.empty(n), own
    )
    found = np.zeros(n)
    random = np.array([key], np.uint64)
    _run(
        words,
        phi,
        phi.cumsum(axis=1),
        np.ones(n) if sizes is None else sizes,
        chains,
        random,
        work,
        found,
    )
    return found / (chains.chains * chains.samples)


@kernel
def _run(
    words: np.ndarray,
    phi: np.ndarray,
    rising: np.ndarray,
    sizes: np.ndarray,
    chains: Chains,
    random: np.ndarray,
    work: _Work,
    found: np.ndarray,
) -> None:
    """Add each sample's n_dk to found (T,). rising (R, T) holds the running sums of phi's rows."""
    for _ in range(chains.chains):
        work.held[:] = 0
        work.own[:] = 0
        n = 0
        for i, w in enumerate(words):  # A token's first topic is drawn from its word's row of phi.
            work.states[i] = first_above(rising[w], 0, len(found), uniform(random) * rising[w, -1])
            n = _move(work, w, work.states[i], 1, n)
        for sweep in range(1, chains.burn_in + chains.samples * chains.thinning + 1):
            for i, w in enumerate(words):
                n = _move(work, w, work.states[i], -1, n)
                if len(work.own):
                    k = _with_own(phi[w], work.own[w], sizes, chains.alpha, work, uniform(random))
                else:
                    k = _frozen(phi[w], rising[w], chains.alpha, work, n, uniform(random))
                n = _move(work, w, k, 1, n)
                work.states[i] = k
            if sweep > chains.burn_in and (sweep - chains.burn_in) % chains.thinning == 0:
                for k in work.present[:n]:
                    found[k] += work.held[k]


@helper
def _move(work: _Work, w: int, k: int, change: int, n: int) -> int:
    """Add `change` to the counts of topic k, and return the new number of present topics."""
    if len(work.own):
        work.own[w, k] += change
    work.held[k] += change
    if work.held[k] == 0:
        j = 0
        while work.present[j] != k:
            j += 1
        work.present[j] = work.present[n - 1]
        return n - 1
    if work.held[k] == change:
        work.present[n] = k
        return n + 1
    return n


@helper
def _frozen(
    phi: np.ndarray, rising: np.ndarray, alpha: float, work: _Work, n: int, u: float
) -> int:
    """Draw a topic with phi fixed. Only the n present topics are enumerated."""
    total = 0.0
    for j in range(n):
        k = np.uint64(work.present[j])
        total += work.held[k] * phi[k]
        work.sums[j] = total
    u *= total + alpha * rising[-1]
    if u < total:
        return work.present[first_above(work.sums, 0, n, u)]
    return first_above(rising, 0, len(phi), (u - total) / alpha)


@helper
def _with_own(
    phi: np.ndarray, own: np.ndarray, sizes: np.ndarray, alpha: float, work: _Work, u: float
) -> int:
    """Draw a topic with the document's own tokens counted in phi."""
    total = 0.0
    for k in range(len(phi)):
        share = (phi[k] * sizes[k] + own[k]) / (sizes[k] + work.held[k])
        total += (work.held[k] + alpha) * share
        work.sums[k] = total
    return first_above(work.sums, 0, len(phi), u * total)
