"""Held-out perplexity: fit theta on half of each document's tokens, and score the other half.

It looks at phi alone, so it compares models of any kind, other programs' too.
"""

import math

import numpy as np

from psartm.corpus.batch import Batch
from psartm.kernels import e_step
from psartm.kernels.lanes import aligned_zeros
from psartm.keyed import keyed_hash

FREQUENCY_SHARE = 0.001  # Of the word frequencies, mixed into phi so that no word is impossible.
SMOOTHING, INNER_PASSES = 0.1, 50
MOST_PIECES = 10_000  # That one word of one document is cut into.
ENTRIES_AT_ONCE = 4096


class HeldOutPerplexity:
    def __init__(self, phi: np.ndarray, frequencies: np.ndarray) -> None:
        """phi: (W, T), columns summing to 1.  frequencies: (W,), positive, summing to 1."""
        n_words, self._n_topics = phi.shape
        self._phi = aligned_zeros(n_words, self._n_topics)
        self._phi[:, : self._n_topics] = phi
        self._phi *= 1 - FREQUENCY_SHARE
        self._phi[:, : self._n_topics] += FREQUENCY_SHARE * frequencies[:, None]
        self._step = e_step.Step.of(np.full(self._n_topics, SMOOTHING), INNER_PASSES)
        self._log_likelihood = self.tokens = 0.0

    def add(self, batch: Batch) -> None:
        seen = np.concatenate([_first_half(rows, counts) for rows, counts in batch.documents()])
        weights = np.ones(len(batch.rows), np.float32)
        fit = e_step.fit_thetas(batch._replace(counts=seen), weights, self._phi, self._step)
        hidden, rows = batch.counts.astype(np.float64) - seen, batch.rows[batch.words]
        documents = np.repeat(np.arange(batch.n_documents), np.diff(batch.indptr))
        for start in range(0, len(rows), ENTRIES_AT_ONCE):
            part = slice(start, start + ENTRIES_AT_ONCE)
            phi, thetas = self._phi[rows[part]], fit.thetas[documents[part]]
            p_wd = np.einsum("nt,nt->n", phi, thetas, dtype=np.float64)
            self._log_likelihood += float((hidden[part] * np.log(p_wd)).sum())
        self.tokens += float(hidden.sum())

    @property
    def value(self) -> float:
        return math.exp(-self._log_likelihood / self.tokens)


def _first_half(rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A draw keyed by the document's content, so its place in the input does not matter."""
    if not len(counts):
        return counts
    pieces = np.minimum(np.ceil(counts), MOST_PIECES).astype(np.int64)
    random = np.random.default_rng(keyed_hash(rows.tobytes().hex(), counts.tobytes().hex()))
    drawn = random.multivariate_hypergeometric(pieces, pieces.sum() // 2)
    return (counts * (drawn / pieces)).astype(np.float32)
