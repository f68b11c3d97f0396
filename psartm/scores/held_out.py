"""Held-out perplexity: fit theta on half of each document's tokens, and score the other half.

It looks at phi alone, so it compares models of any kind, other programs' too.
"""

import math
from typing import NamedTuple

import numpy as np

from psartm.kernels.elementary import logs
from psartm.kernels.products import dots
from psartm.kernels.randomness import draw_without_replacement
from psartm.kernels.thetas import Step, Words, fit_thetas
from psartm.storage.batch import Batch
from psartm.tables.table import dense
from psartm.util.keyed import keyed_hash

# The word frequencies are mixed into phi with this weight, so that no word is impossible.
FREQUENCY_SHARE = 0.001
# The smoothing of theta, and the most that all topics get together. More would hide the document.
SMOOTHING, MOST_SMOOTHING = 0.1, 10
INNER_PASSES = 50
MOST_PIECES = 10_000  # No count is cut into more pieces, which bounds the time of a split.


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
    seen = np.concatenate([seen_part(rows, counts) for rows, counts in batch.documents()])
    words = Words(batch.indptr, batch.words, seen, np.ones(len(phi), np.float32), mixed.refs())
    prior = np.full(mixed.width, min(SMOOTHING, MOST_SMOOTHING / mixed.width))
    thetas = fit_thetas(words, Step.of(prior, INNER_PASSES)).thetas

    hidden = batch.counts.astype(np.float64) - seen
    p_wd = dots(mixed.values, batch.words, thetas, batch.owners)
    return Likelihood(float((hidden * logs(p_wd)).sum()), float(hidden.sum()))


def seen_part(rows: np.ndarray, counts: np.ndarray, share: float = 0.5) -> np.ndarray:
    """Draw a share of one document's tokens, and return how much of each count was drawn.

    rows, counts: (N,), the document's words as rows of the vocabulary, and their counts.
    Each count is cut into equal pieces, one for each token, and the pieces are drawn without
    replacement. The key is the document's content, so its place in the input does not matter.
    """
    pieces = np.minimum(np.ceil(counts), MOST_PIECES).astype(np.int64)
    random = np.array([keyed_hash(rows.tobytes().hex(), counts.tobytes().hex())], np.uint64)
    drawn = np.zeros_like(pieces)
    draw_without_replacement(pieces, int(pieces.sum() * share), random, drawn)
    return (counts * (drawn / pieces)).astype(np.float32)
