"""The second half of ARTM's E-step: with the thetas fitted, count each word by topic.

The kernel goes word by word. So it finishes each row of n_wt at once, and never stores it.
"""

from typing import NamedTuple

import numpy as np

from psartm.kernels.addresses import LENGTH, TOPICS, VALUES, floats_at, topics_at, values_at
from psartm.kernels.compiler import helper, kernel
from psartm.kernels.fixed_point import Sums, fold_row
from psartm.kernels.lanes import LANES, aligned_empty, load, prefetch, store
from psartm.kernels.shares import (
    TINY,
    ZERO,
    Line,
    clear_counts,
    close_line,
    new_line,
    own_vote,
    share_classic,
    share_collapsed,
    share_packed,
    width_of,
)
from psartm.kernels.thetas import Fit, Step, Words

AHEAD = 3  # A row is prefetched this many rows before its use.
_SCATTER = 2654435761  # A large prime. Its multiples fall far apart.


class ByWord(NamedTuple):
    """A batch's entries, sorted by word."""

    starts: np.ndarray  # (R + 2,): word r holds the entries starts[r] : starts[r + 1].
    documents: np.ndarray  # (N,) uint32
    counts: np.ndarray  # (N,) float32
    p_wd: np.ndarray  # (N,) float32: each entry's p(w | d).


def count_words(batch: Words, step: Step, fit: Fit, sums: Sums) -> ByWord:
    """Add the batch's n_wt to the sums, and return each entry's p(w | d)."""
    starts = np.zeros(len(batch.phi) + 2, np.int64)
    documents = np.empty(len(batch.words), np.uint32)
    entries = ByWord(starts, documents, np.empty_like(batch.counts), np.empty_like(batch.counts))
    _sort_by_word(batch, entries)
    line = new_line(len(fit.thetas), step.n_topics)
    _count_words(batch, entries, step, fit, fit.thetas.ctypes.data, line, sums)
    return entries


def entry_shares(batch: Words, step: Step, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """Return each entry's p(t | d, w) (N, P) and its p(w | d) (N,). Phi must be dense.

    An entry whose p(w | d) is 0 gets a row of zeros.
    """
    shares = aligned_empty(len(batch.words), step.n_topics)
    p_wd = np.empty_like(batch.counts)
    _entry_shares(
        batch, step, fit, fit.thetas.ctypes.data, new_line(1, step.n_topics), shares, p_wd
    )
    return shares, p_wd


@kernel
def fold_rows(counts: np.ndarray, sums: Sums) -> None:
    """Add a batch's n_wt (R, P) to the sums."""
    for word in range(len(counts)):
        fold_row(word, counts[word], sums)


@kernel
def _entry_shares(
    batch: Words,
    step: Step,
    fit: Fit,
    thetas: int,
    line: Line,
    shares: np.ndarray,
    p_wd: np.ndarray,
) -> None:
    """Overwrite shares (N, P) and p_wd (N,). `thetas` is the address of fit.thetas."""
    for d in range(len(fit.thetas)):
        line.rows[0] = thetas + 4 * width_of(line) * d
        line.inverses[0] = fit.inverses[d]
        for entry in range(batch.indptr[d], batch.indptr[d + 1]):
            word = batch.words[entry]
            weight = batch.weights[word]
            line.weighted[0] = 1
            line.single[0] = own_vote(batch.counts[entry] * weight, weight)
            _share(1, batch.phi[word], step, line)
            p_wd[entry] = line.z[0] if line.z[0] >= TINY else ZERO
            for k in range(0, width_of(line), LANES):
                store(shares[entry], k, load(line.counts, k))


@kernel
def _sort_by_word(batch: Words, entries: ByWord) -> None:
    """Fill `entries` by a counting sort. Meanwhile starts[r + 1] is word r's next free index."""
    starts = entries.starts
    for word in batch.words:
        starts[np.uint64(word + 2)] += 1
    for word in range(1, len(starts)):
        starts[word] += starts[word - 1]
    for d in range(len(batch.indptr) - 1):
        for entry in range(np.uint64(batch.indptr[d]), np.uint64(batch.indptr[d + 1])):
            slot = np.uint64(batch.words[entry] + 1)
            place = np.uint64(starts[slot])
            starts[slot] += 1
            entries.documents[place] = d
            entries.counts[place] = batch.counts[entry]


@kernel
def _count_words(
    batch: Words, entries: ByWord, step: Step, fit: Fit, thetas: int, line: Line, sums: Sums
) -> None:
    """Add n_wt to the sums, and overwrite entries.p_wd. `thetas` is the address of fit.thetas."""
    # Each batch begins at another word, or threads would queue for the locks of the same rows.
    n_words = len(batch.weights)
    first = len(batch.words) * _SCATTER % max(n_words, 1)
    for turn in range(first, first + n_words):
        word = turn - n_words * (turn >= n_words)
        weight = batch.weights[word]
        _prefetch(min(word + AHEAD, n_words - 1), batch, sums)
        start = np.uint64(entries.starts[word])
        n = entries.starts[word + 1] - entries.starts[word]
        for i in range(np.uint64(n)):
            d = entries.documents[start + i]
            c = entries.counts[start + i] * weight
            line.rows[i] = thetas + 4 * width_of(line) * np.int64(d)
            line.weighted[i] = c
            line.single[i] = own_vote(c, weight)
            line.inverses[i] = fit.inverses[d]
        _share(n, batch.phi[word], step, line)
        fold_row(word, line.counts, sums)
        for i in range(np.uint64(n)):
            entries.p_wd[start + i] = line.z[i] if line.z[i] >= TINY else ZERO


@helper
def _share(n: int, phi: np.ndarray, step: Step, line: Line) -> None:
    """Overwrite line.counts with one word's n_wt. For a packed row, only its topics are valid."""
    if phi[TOPICS]:
        for j in range(phi[LENGTH]):
            line.counts[topics_at(phi[TOPICS])[j]] = ZERO
        for i in range(n):
            inverse = line.inverses[i] if step.collapsed else ZERO
            own = line.single[i] * inverse
            min_mass = step.min_mass * inverse
            theta = floats_at(line.rows[i])
            line.z[i] = share_packed(phi, theta, line.weighted[i], own, min_mass, 0.0, line)
        return
    close_line(n, line)
    clear_counts(line)
    if step.collapsed:
        share_collapsed(n, floats_at(phi[VALUES]), line, step.min_mass, True)
    else:
        share_classic(n, floats_at(phi[VALUES]), line, 0.0, False)


@helper
def _prefetch(word: int, batch: Words, sums: Sums) -> None:
    for k in range(0, min(sums.refs[word, LENGTH], 16 * LANES), LANES):
        prefetch(floats_at(batch.phi[word, VALUES]), k)
        prefetch(values_at(sums.refs[word, VALUES], sums.kind), k)
