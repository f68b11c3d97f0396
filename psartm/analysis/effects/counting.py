"""Counting each document's tokens by topic, from its words alone and without the prior."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.kernels.redrawing import draw_topic_counts, draw_words
from psartm.models.artm.inference import ArtmFolding
from psartm.storage.batch import Batch
from psartm.storage.chunk import Chunk
from psartm.storage.model import Model

# The fit needs a little smoothing, which is subtracted again: this much for each topic, but no more
# than the second number of tokens in all.
SMOOTHING, ALL_SMOOTHING = 0.03, 3
LEAST_TOKENS = 0.05  # A smaller count is left by the smoothing, and is dropped.
LONGEST_CORRECTED = 2000  # A document with more tokens leaves too little doubt to correct.


class Counted(NamedTuple):
    """Some documents, with their tokens by topic."""

    chunk: Chunk
    words: Batch  # The known words. Its rows are those of the model's vocabulary.
    lengths: np.ndarray  # (D,): the number of known words.
    thetas: sparse.csr_array  # (D, T): the topics' shares. A row is empty if no word is known.
    # (D, T): the thetas, corrected for bias. They are meant for means, and one may be negative.
    shares: sparse.csr_array
    bias: sparse.csr_array  # (D, T): what the correction has subtracted.


class Fit(NamedTuple):
    """What `Counted` is made of."""

    words: Batch
    lengths: np.ndarray
    thetas: sparse.csr_array
    bias: sparse.csr_array


class TopicCounter:
    """Counts the tokens of each topic, so that sums over documents have little bias.

    A short document does not show which topic a shared word came from. So a fit gives each topic
    some tokens of the others, even where it is absent. A parametric bootstrap measures that error:
    each document is drawn anew from its fitted topics and fitted again, and the difference is
    subtracted.
    """

    def __init__(self, model: Model) -> None:
        span = model.vocabulary.span(model.main_modality)
        self._vocabulary = model.vocabulary
        self._phi = model.phi.above(model.main_modality, np.zeros(model.n_topics))
        self._running = np.append(0, np.cumsum(self._phi.data, dtype=np.float64))
        self._has_words = np.diff(self._phi.indptr) > 0
        self._smoothing = min(SMOOTHING, ALL_SMOOTHING / model.n_topics)
        prior = np.full(model.n_topics, self._smoothing, np.float32)
        weights = (
            np.arange(len(model.modality_weights)) == model.vocabulary.modality_of_row[span][0]
        )
        # Every family is fitted in the same way, whatever prior it was trained with.
        self._folding = ArtmFolding(
            replace(
                model,
                topics=model.topics._replace(prior=prior),
                modality_weights=weights.astype(np.float32),
                settings=model.settings | {"train": {"inner_passes": None}},
            )
        )

    def __call__(self, chunk: Chunk) -> Counted:
        fit = self.fitted(chunk.batch(self._vocabulary.rows_of(chunk.tokens)), keys_of(chunk))
        return Counted(chunk, fit.words, fit.lengths, fit.thetas, fit.thetas - fit.bias, fit.bias)

    def fitted(self, batch: Batch, keys: np.ndarray) -> Fit:
        """`keys` (D,) decide each document's random numbers."""
        words, _ = self._folding.informative(batch)
        lengths = np.bincount(words.owners, words.counts, words.n_documents).astype(float)
        thetas = self._thetas(words, lengths)
        lengths = lengths * (np.diff(thetas.indptr) > 0)
        n_drawn = np.where(lengths > LONGEST_CORRECTED, 0, np.ceil(lengths)).astype(np.int64)
        planted, redrawn = self._redrawn(thetas, n_drawn, keys)
        bias = self._thetas(redrawn, n_drawn) - _scaled(planted, 1 / np.maximum(n_drawn, 1))
        return Fit(words, lengths, thetas, bias)

    def _thetas(self, words: Batch, lengths: np.ndarray) -> sparse.csr_array:
        """The topics' shares of each document's own tokens, (D, T)."""
        counts = self._folding.of_batch(words).values
        counts *= (lengths + self._smoothing * counts.shape[1]).astype(np.float32)[:, None]
        least = self._smoothing + np.where(
            lengths > 0, LEAST_TOKENS * np.minimum(lengths, 1), np.inf
        )
        least[lengths > 0] = np.minimum(least, counts.max(axis=1))[lengths > 0]
        is_kept = (counts >= least.astype(np.float32)[:, None]) & self._has_words
        documents, topics = np.divmod(np.flatnonzero(is_kept), counts.shape[1])
        kept = np.maximum(counts[documents, topics].astype(np.float64) - self._smoothing, 1e-30)
        kept /= np.bincount(documents, kept)[documents]
        return sparse.csr_array((kept, (documents, topics)), counts.shape)

    def _redrawn(
        self, thetas: sparse.csr_array, lengths: np.ndarray, keys: np.ndarray
    ) -> tuple[sparse.csr_array, Batch]:
        """New documents with these topics and lengths: their tokens by topic, and their words."""
        indptr, topics = thetas.indptr.astype(np.int64), thetas.indices.astype(np.int64)
        drawn, places = np.empty(len(topics), np.int64), np.empty(lengths.sum(), np.int64)
        draw_topic_counts(indptr, thetas.data, lengths, keys, drawn)
        starts = self._phi.indptr.astype(np.int64)
        draw_words(indptr, topics, drawn, starts, self._running, keys, places)
        rows, ends = self._phi.indices[places], np.append(0, np.cumsum(lengths))
        words = Batch.from_entries(ends, rows, np.ones(len(rows)))
        return sparse.csr_array((drawn, topics, indptr), thetas.shape), words


def keys_of(chunk: Chunk) -> np.ndarray:
    return np.array([label.position for label in chunk.labels], np.uint64)


def _scaled(matrix: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    return sparse.diags_array(factors, format="csr") @ matrix
