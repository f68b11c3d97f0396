"""The E-step of ARTM: fit each document's theta to a fixed phi, then count each word by topic.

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
from psartm.kernels.fixed_point import Sums, fold_row
from psartm.kernels.lanes import (
    LANES,
    add,
    aligned_zeros,
    load,
    maximum,
    multiply,
    prefetch,
    splat,
    store,
    total,
    zero_below,
)
from psartm.kernels.shares import (
    ONE,
    TINY,
    ZERO,
    Line,
    close_line,
    new_line,
    share_classic,
    share_collapsed,
)

# Until theta has a shape, there is no share of a token to take out of it.
CLASSIC_START = 2
# The collapsed step leaves at least this much of a topic, so a lone token has somewhere to go.
LEAST_MASS = 2**-10

Entries = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # indptr, words, counts, rows


class Step(NamedTuple):
    n_topics: int
    prior: np.ndarray
    inner_passes: int
    collapsed: bool
    floor: np.float32

    @staticmethod
    def of(prior: np.ndarray, inner_passes: int, collapsed: bool = False) -> "Step":
        """prior: (T,)"""
        padded = aligned_zeros(1, len(prior))[0]
        padded[: len(prior)] = prior
        floor = np.float32(max(prior.min(), LEAST_MASS))
        return Step(len(prior), padded, inner_passes, collapsed, floor)


class Fit(NamedTuple):
    thetas: np.ndarray  # (D, P) float32
    masses: np.ndarray  # (D,) float32: the sum of n_td + r_td, by which theta was divided.
    fell_back: np.ndarray  # (D,) bool: sparsing left no topic, so the last step did without it.


class _ByWord(NamedTuple):
    starts: np.ndarray  # (R + 2,): word r holds the places starts[r] : starts[r + 1].
    entries: np.ndarray  # (N,): the entry at each place.
    documents: np.ndarray  # (N,): its document.


def fit_thetas(batch: Entries, weights: np.ndarray, phi: np.ndarray, step: Step) -> Fit:
    lengths = np.diff(batch[0])
    n = len(lengths)
    fit = Fit(aligned_zeros(n, step.n_topics), np.ones(n, np.float32), np.zeros(n, bool))
    _fit_thetas(*batch, weights, phi, step, new_line(lengths.max(initial=0), step.n_topics), fit)
    return fit


def count_words(
    batch: Entries, weights: np.ndarray, phi: np.ndarray, step: Step, fit: Fit, sums: Sums
) -> np.ndarray:
    """Add the batch's n_wt to the sums, and return p(w | d) of each entry (N,).

    Going word by word, each row of n_wt is complete at once and never has to be stored.
    """
    indptr, words, counts, rows = batch
    by_word = _ByWord(np.zeros(len(rows) + 2, np.int64), *np.empty((2, len(words)), np.uint32))
    _sort_by_word(indptr, words, by_word)
    p_wd, line = np.empty_like(counts), new_line(len(fit.thetas), step.n_topics)
    _count_words(by_word, counts, rows, weights, phi, step, fit, line, sums, p_wd)
    return p_wd


@kernel
def _fit_thetas(
    indptr: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    phi: np.ndarray,
    step: Step,
    line: Line,
    fit: Fit,
) -> None:
    """Iterate theta = norm(n_td + r_td) from uniform."""
    for d, theta in enumerate(fit.thetas):
        start, n = indptr[d], indptr[d + 1] - indptr[d]
        for i in range(n):
            word = words[start + i]
            line.offsets[i] = rows[word] * len(theta)
            line.weighted[i] = counts[start + i] * weights[word]
        close_line(n, line)
        theta[: step.n_topics] = ONE / np.float32(step.n_topics)
        for inner in range(step.inner_passes if n else 0):
            if step.collapsed and inner >= CLASSIC_START:
                inverse = ONE / fit.masses[d]
                for i in range(n):
                    line.own[i] = min(line.weighted[i], weights[words[start + i]]) * inverse
                    line.floors[i] = step.floor * inverse
                share_collapsed(n, theta, phi, line, False)
            else:
                share_classic(n, theta, phi, line)
            mass = _normalize(line.counts, step.prior, ONE, theta)
            fit.fell_back[d] = mass < TINY
            if mass < TINY:
                mass = _normalize(line.counts, step.prior, ZERO, theta)
            if mass < TINY:
                break
            fit.masses[d] = mass


@helper
def _normalize(counts: np.ndarray, prior: np.ndarray, use: np.float32, theta: np.ndarray) -> float:
    """Return the sum of max(counts + use * prior, 0); unless it vanishes, set theta to its norm."""
    sums = splat(ZERO)
    for k in range(0, len(theta), LANES):
        sums = add(sums, _mass(counts, prior, use, k))
    mass = total(sums)
    if mass >= TINY:
        for k in range(0, len(theta), LANES):
            share = multiply(_mass(counts, prior, use, k), splat(ONE / mass))
            store(theta, k, zero_below(share, share, splat(TINY)))
    return mass


@helper
def _mass(counts: np.ndarray, prior: np.ndarray, use: np.float32, k: int) -> object:
    return maximum(add(load(counts, k), multiply(load(prior, k), splat(use))), splat(ZERO))


@kernel
def _count_words(
    by_word: _ByWord,
    counts: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    phi: np.ndarray,
    step: Step,
    fit: Fit,
    line: Line,
    sums: Sums,
    p_wd: np.ndarray,
) -> None:
    starts, entries, documents = by_word
    width = phi.shape[1]
    for word, row in enumerate(rows):
        ahead = rows[min(word + 2, len(rows) - 1)]
        for k in range(0, width, LANES):
            prefetch(phi, ahead * width + k)
        for k in range(0, step.n_topics, 8):
            prefetch(sums.values, ahead * step.n_topics + k)
        start, n = starts[word], starts[word + 1] - starts[word]
        for i in range(n):
            d = documents[start + i]
            line.offsets[i], inverse = d * width, ONE / fit.masses[d]
            line.weighted[i] = counts[entries[start + i]] * weights[word]
            line.own[i] = min(line.weighted[i], weights[word]) * inverse
            line.floors[i] = step.floor * inverse
        close_line(n, line)
        if step.collapsed:
            share_collapsed(n, phi[row], fit.thetas, line, True)
        else:
            share_classic(n, phi[row], fit.thetas, line)
        fold_row(row, line.counts, sums)
        for i in range(n):
            p_wd[entries[start + i]] = line.z[i] if line.z[i] >= TINY else ZERO


@kernel
def _sort_by_word(indptr: np.ndarray, words: np.ndarray, by_word: _ByWord) -> None:
    """A counting sort. While it runs, starts[r + 1] is the next free place of word r."""
    starts, entries, documents = by_word
    for word in words:
        starts[np.uint64(word + 2)] += 1
    for word in range(1, len(starts)):
        starts[word] += starts[word - 1]
    for d in range(len(indptr) - 1):
        for entry in range(np.uint64(indptr[d]), np.uint64(indptr[d + 1])):
            place = np.uint64(starts[np.uint64(words[entry] + 1)])
            starts[np.uint64(words[entry] + 1)] += 1
            entries[place], documents[place] = entry, d
