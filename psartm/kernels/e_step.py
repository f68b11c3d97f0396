"""The E-step of ARTM: fit each document's theta to a fixed phi, then count its words by topic.

Shapes shared by all functions, with P = padded(T) and zeros in the padding:

    phi      (W, P) float32      p(w | t)
    prior    (P,) float32        r_td, the same for every document; negative sparses
    indptr   (D + 1,) int64      document d holds the entries indptr[d] : indptr[d + 1]
    words    (N,) int32          each entry's index into `rows`
    counts   (N,) float32        n_dw
    rows     (R,) int32          the rows of phi that the batch uses
    weights  (R,) float32        the weight of each row's modality
"""

from typing import NamedTuple

import numpy as np

from psartm.kernels.compiler import helper, kernel
from psartm.kernels.lanes import (
    LANES,
    add,
    aligned_zeros,
    divide,
    fma,
    load,
    maximum,
    minimum,
    multiply,
    prefetch,
    splat,
    store,
    store_totals,
    total,
    zero_below,
)

ZERO, ONE = np.float32(0), np.float32(1)
# A smaller probability counts as 0. Products of two then never become denormal, which is slow.
TINY = np.float32(1e-16)
# The collapsed step leaves at least this much of a topic, so a lone token has somewhere to go.
LEAST_SHARE = np.float32(2**-10)


class Scratch(NamedTuple):
    """One thread's working memory for one document at a time."""

    offsets: np.ndarray  # Where each word's row starts in phi.
    weighted: np.ndarray  # c_w, the count times the modality weight.
    z: np.ndarray  # p(w | d) of 16 words, then c_w / p(w | d).
    theta: np.ndarray
    pull: np.ndarray  # sum_w c_w phi_wt / p(w | d); times theta, that is n_td.
    mass: np.ndarray  # n_td + r_td clipped at 0, which is theta before its norm.
    floor: np.ndarray
    shares: np.ndarray


def scratch_for(indptr: np.ndarray, n_topics: int) -> Scratch:
    longest = int(np.diff(indptr).max(initial=0)) + LANES
    by_word = np.zeros(longest, np.int64), np.zeros(longest, np.float32), aligned_zeros(1, LANES)[0]
    return Scratch(*by_word, *aligned_zeros(5, n_topics))


def thetas_of(
    indptr: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    phi: np.ndarray,
    prior: np.ndarray,
    n_topics: int,
    inner_passes: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Theta (D, T), and for each document whether sparsing left it no topic."""
    thetas = np.empty((len(indptr) - 1, n_topics), np.float32)
    fell_back = np.empty(len(thetas), bool)
    batch, scratch = (indptr, words, counts, rows), scratch_for(indptr, n_topics)
    _infer(*batch, weights, phi, prior, inner_passes, scratch, thetas, fell_back)
    return thetas, fell_back


@kernel
def _infer(
    indptr: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    phi: np.ndarray,
    prior: np.ndarray,
    inner_passes: int,
    scratch: Scratch,
    thetas: np.ndarray,
    fell_back: np.ndarray,
) -> None:
    n_topics = thetas.shape[1]
    for d in range(len(thetas)):
        n = _stage(indptr[d], indptr[d + 1], words, counts, rows, weights, phi, scratch)
        fell_back[d] = _fit_theta(n, phi, prior, n_topics, inner_passes, scratch)
        for t in range(n_topics):
            thetas[d, t] = scratch.theta[t]


@kernel
def count_topics(
    indptr: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    phi: np.ndarray,
    prior: np.ndarray,
    n_topics: int,
    inner_passes: int,
    collapsed: bool,
    scratch: Scratch,
    n_wt: np.ndarray,
    p_wd: np.ndarray,
) -> tuple[int, int]:
    """Add the batch's counts to n_wt (R, P) and overwrite p_wd (N,) with each entry's p(w | d).

    Returns the number of zeros in the batch's theta, and of documents that fell back.
    """
    width = phi.shape[1]
    zeros = fallbacks = 0
    for d in range(len(indptr) - 1):
        start = indptr[d]
        n = _stage(start, indptr[d + 1], words, counts, rows, weights, phi, scratch)
        if n == 0:
            continue
        fallbacks += _fit_theta(n, phi, prior, n_topics, inner_passes, scratch)
        for t in range(n_topics):
            zeros += scratch.theta[t] == ZERO
        for first in range(0, n, LANES):
            size = min(LANES, n - first)
            _word_probabilities(first, size, phi, scratch)
            for i in range(first, first + size):
                j = start + i
                ahead = words[min(j + 8, len(words) - 1)] * width
                for k in range(0, width, LANES):
                    prefetch(n_wt, ahead + k)
                z = scratch.z[i - first]
                p_wd[j] = z if z >= TINY else ZERO
                if z < TINY:
                    continue
                row, target, c = scratch.offsets[i], words[j] * width, scratch.weighted[i]
                if collapsed:
                    own = weights[words[j]] * min(counts[j], ONE)
                    _count_collapsed(phi, row, c, own / z, scratch, n_wt, target)
                else:
                    _count_classic(phi, row, c / z, scratch.theta, n_wt, target)
    return zeros, fallbacks


@helper
def _stage(
    start: int,
    stop: int,
    words: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    phi: np.ndarray,
    scratch: Scratch,
) -> int:
    """Lay one document out in scratch, followed by weightless words that fill the last vector."""
    n, width = stop - start, phi.shape[1]
    for i in range(n):
        word = words[start + i]
        scratch.offsets[i] = rows[word] * width
        scratch.weighted[i] = counts[start + i] * weights[word]
    for i in range(n, n + LANES):
        scratch.offsets[i] = scratch.offsets[0]
        scratch.weighted[i] = ZERO
    return n


@helper
def _fit_theta(
    n: int, phi: np.ndarray, prior: np.ndarray, n_topics: int, inner_passes: int, scratch: Scratch
) -> bool:
    """Iterate theta = norm(n_td + r_td) from uniform; say whether the last step fell back.

    Where sparsing would leave no topic, the step does without the prior.
    """
    theta, pull, mass, floor = scratch.theta, scratch.pull, scratch.mass, scratch.floor
    width, zero, tiny = phi.shape[1], splat(ZERO), splat(TINY)
    for t in range(n_topics):
        theta[t] = ONE / np.float32(n_topics)
    fell_back = False
    for _ in range(inner_passes):
        _pull_of_words(n, phi, scratch)
        size = _set_mass(theta, pull, prior, ONE, mass)
        fell_back = bool(size < TINY)
        if fell_back:
            size = _set_mass(theta, pull, prior, ZERO, mass)
            if size < TINY:
                break
        inverse = splat(ONE / size)
        for k in range(0, width, LANES):
            share = multiply(load(mass, k), inverse)
            store(theta, k, zero_below(share, share, tiny))
    for k in range(0, width, LANES):
        m = zero_below(load(mass, k), load(theta, k), tiny)
        smoothing = zero if fell_back else load(prior, k)
        store(mass, k, m)
        store(floor, k, minimum(m, maximum(smoothing, multiply(m, splat(LEAST_SHARE)))))
    return fell_back


@helper
def _set_mass(
    theta: np.ndarray, pull: np.ndarray, prior: np.ndarray, use_prior: np.float32, mass: np.ndarray
) -> np.float32:
    """Overwrite mass with max(n_td + use_prior * r_td, 0) and return its sum."""
    zero = size = splat(ZERO)
    for k in range(0, len(mass), LANES):
        r = multiply(load(prior, k), splat(use_prior))
        m = maximum(fma(load(theta, k), load(pull, k), r), zero)
        store(mass, k, m)
        size = add(size, m)
    return total(size)


@helper
def _pull_of_words(n: int, phi: np.ndarray, scratch: Scratch) -> None:
    """Overwrite scratch.pull. Words go 16 at a time: one division, and their rows stay in L1."""
    offsets, z, pull = scratch.offsets, scratch.z, scratch.pull
    width = phi.shape[1]
    for k in range(0, width, LANES):
        store(pull, k, splat(ZERO))
    for first in range(0, n, LANES):
        size = min(LANES, n - first)
        _word_probabilities(first, size, phi, scratch)
        p = load(z, 0)
        store(z, 0, zero_below(divide(load(scratch.weighted, first), p), p, splat(TINY)))
        for i in range(0, size, 4):
            r0, r1, r2, r3 = _four(offsets, first + i)
            a0, a1, a2, a3 = _four(z, i)
            for k in range(0, width, LANES):
                s = fma(load(phi, r0 + k), splat(a0), load(pull, k))
                s = fma(load(phi, r1 + k), splat(a1), s)
                s = fma(load(phi, r2 + k), splat(a2), s)
                store(pull, k, fma(load(phi, r3 + k), splat(a3), s))


@helper
def _word_probabilities(first: int, size: int, phi: np.ndarray, scratch: Scratch) -> None:
    """Overwrite scratch.z with p(w | d) of up to 16 words. Four at once hide the FMA's latency."""
    for i in range(0, size, 4):
        r0, r1, r2, r3 = _four(scratch.offsets, first + i)
        z0 = z1 = z2 = z3 = splat(ZERO)
        for k in range(0, phi.shape[1], LANES):
            theta = load(scratch.theta, k)
            z0, z1 = fma(load(phi, r0 + k), theta, z0), fma(load(phi, r1 + k), theta, z1)
            z2, z3 = fma(load(phi, r2 + k), theta, z2), fma(load(phi, r3 + k), theta, z3)
        store_totals(scratch.z, i, z0, z1, z2, z3)


@helper
def _four(values: np.ndarray, first: int) -> tuple:
    i = np.uint64(first)  # Unsigned, to spare numba's test for an index from the end.
    return values[i], values[i + np.uint64(1)], values[i + np.uint64(2)], values[i + np.uint64(3)]


@helper
def _count_classic(
    phi: np.ndarray, row: int, ratio: np.float32, theta: np.ndarray, n_wt: np.ndarray, target: int
) -> None:
    """Add c_w p_t, where p_t = phi_wt theta_t / p(w | d)."""
    for k in range(0, len(theta), LANES):
        joint = multiply(load(phi, row + k), load(theta, k))
        store(n_wt, target + k, fma(joint, splat(ratio), load(n_wt, target + k)))


@helper
def _count_collapsed(
    phi: np.ndarray,
    row: int,
    weighted: np.float32,
    own_ratio: np.float32,
    scratch: Scratch,
    n_wt: np.ndarray,
    target: int,
) -> None:
    """Add c_w norm(phi_wt max(mass_t - own p_t, floor_t)): a token does not vote for itself."""
    size = splat(ZERO)
    for k in range(0, len(scratch.theta), LANES):
        phi_w = load(phi, row + k)
        joint = multiply(phi_w, load(scratch.theta, k))
        others = fma(joint, splat(-own_ratio), load(scratch.mass, k))
        share = multiply(phi_w, maximum(others, load(scratch.floor, k)))
        store(scratch.shares, k, share)
        size = add(size, share)
    ratio = splat(weighted / max(total(size), TINY * TINY))
    for k in range(0, len(scratch.theta), LANES):
        store(n_wt, target + k, fma(load(scratch.shares, k), ratio, load(n_wt, target + k)))
