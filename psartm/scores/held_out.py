"""Held-out perplexity: fit theta on half of each document's tokens, and score the other half.

It looks at phi alone, so it compares models of any kind, other programs' too.
"""

import math
from typing import NamedTuple

import numpy as np

from psartm.kernels.elementary import logs
from psartm.kernels.products import dots
from psartm.kernels.thetas import Step, Words, fit_thetas
from psartm.storage.batch import Batch
from psartm.tables.table import dense
from psartm.util.keyed import keyed_hash

FREQUENCY_SHARE = 0.001  # Of the word frequencies, mixed into phi so that no word is impossible.
SMOOTHING, INNER_PASSES = 0.1, 50
MOST_PIECES = 10_000  # That one word of one document is cut into.


class Likelihood(NamedTuple):
    """It adds up over batches."""

    log: float = 0.0
    tokens: float = 0.0

    def plus(self, other: "Likelihood") -> "Likelihood":
        return Likelihood(self.log + other.log, self.tokens + other.tokens)

    @property
    def perplexity(self) -> float:
        return math.exp(-self.log / self.tokens)


def held_out_likelihood(batch: Batch, phi: np.ndarray, frequencies: np.ndarray) -> Likelihood:
    """phi (R, T) and the positive frequencies (R,) are those of the batch's rows."""
    mixed = dense(
        ((1 - FREQUENCY_SHARE) * phi + FREQUENCY_SHARE * frequencies[:, None]).astype(np.float32)
    )
    seen = np.concatenate([seen_part(rows, counts) for rows, counts in batch.documents()])
    words = Words(batch.indptr, batch.words, seen, np.ones(len(phi), np.float32), mixed.refs())
    thetas = fit_thetas(words, Step.of(np.full(mixed.width, SMOOTHING), INNER_PASSES)).thetas

    hidden = batch.counts.astype(np.float64) - seen
    p_wd = dots(mixed.values, batch.words, thetas, batch.owners)
    return Likelihood(float((hidden * logs(p_wd)).sum()), float(hidden.sum()))


def seen_part(rows: np.ndarray, counts: np.ndarray, share: float = 0.5) -> np.ndarray:
    """A draw keyed by the document's content, so its place in the input does not matter."""
    if not len(counts):
        return counts
    pieces = np.minimum(np.ceil(counts), MOST_PIECES).astype(np.int64)
    random = np.random.default_rng(keyed_hash(rows.tobytes().hex(), counts.tobytes().hex()))
    drawn = random.multivariate_hypergeometric(pieces, int(pieces.sum() * share))
    return (counts * (drawn / pieces)).astype(np.float32)
