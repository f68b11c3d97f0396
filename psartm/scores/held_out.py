"""Held-out perplexity: fit theta on half of each document's tokens, and score the other half.

It looks at phi alone, so it compares models of any kind, other programs' too.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from psartm.kernels.elementary import logs
from psartm.kernels.hiding import draw_share
from psartm.kernels.products import dots
from psartm.kernels.thetas import Step, Words, fit_thetas
from psartm.storage.batch import Batch
from psartm.tables.table import dense
from psartm.util.keyed import keyed_hash

# The word frequencies are mixed into phi with this weight, so that no word is impossible.
FREQUENCY_SHARE = 0.001
# The smoothing of theta, and the most that all topics get together. More would hide the document.
SMOOTHING = 0.1
MOST_SMOOTHING = 10
SEEN_SHARE = 0.5
INNER_PASSES = 50
MOST_PIECES = 10_000  # No count is cut into more pieces, which bounds the time of a split.
HEX_DIGITS = 8  # A row and a count each have so many.


class Likelihood(NamedTuple):
    """A log-likelihood and its number of tokens. Both add up over batches."""

    log: float = 0.0
    tokens: float = 0.0

    def plus(self, other: "Likelihood") -> "Likelihood":
        return Likelihood(self.log + other.log, self.tokens + other.tokens)

    @property
    def perplexity(self) -> float:
        return math.exp(-self.log / self.tokens)


def held_out_likelihood(batch: Batch, phi: np.ndarray, frequencies: np.ndarray) -> Likelihood:
    """Score a batch. phi (R, T) and the positive frequencies (R,) have the batch's rows."""
    mixed = dense(
        ((1 - FREQUENCY_SHARE) * phi + FREQUENCY_SHARE * frequencies[:, None]).astype(np.float32)
    )
    seen = Splitter(batch).seen(SEEN_SHARE)
    words = Words(batch.indptr, batch.words, seen, np.ones(len(phi), np.float32), mixed.refs())
    prior = np.full(mixed.width, smoothing_of(mixed.width))
    thetas = fit_thetas(words, Step.of(prior, INNER_PASSES)).thetas

    hidden = batch.counts.astype(np.float64) - seen
    p_wd = dots(mixed.values, batch.words, thetas, batch.owners)
    return Likelihood(float((hidden * logs(p_wd)).sum()), float(hidden.sum()))


def smoothing_of(n_topics: int) -> float:
    return min(SMOOTHING, MOST_SMOOTHING / n_topics)


class Splitter:
    """Draws the tokens that a score may see.

    Each count is cut into equal pieces, one for each token, and the pieces are drawn without
    replacement. The key is the document's content, so its place in the input does not matter.
    """

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self._pieces = np.minimum(np.ceil(batch.counts), MOST_PIECES).astype(np.int64)
        rows = batch.rows[batch.words].tobytes().hex()
        counts = batch.counts.tobytes().hex()
        spans = pairwise((batch.indptr * HEX_DIGITS).tolist())
        keys = (keyed_hash(rows[start:stop], counts[start:stop]) for start, stop in spans)
        self._keys = np.fromiter(keys, np.uint64, batch.n_documents)

    def seen(self, share: float) -> np.ndarray:
        """(N,) float32: how much of each count is in this share of its document's tokens."""
        drawn = np.zeros_like(self._pieces)
        draw_share(self.batch.indptr, self._pieces, share, self._keys.copy(), drawn)
        return (self.batch.counts * (drawn / self._pieces)).astype(np.float32)
