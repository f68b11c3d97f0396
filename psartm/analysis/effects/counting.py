"""Counting each document's tokens by topic, from its words and its vector, without the prior."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from psartm.analysis.parts import Part
from psartm.ingest.vectors.placing import NEAREST
from psartm.kernels.redrawing import draw_topic_counts, draw_words
from psartm.models.artm.inference import ArtmFolding
from psartm.storage.batch import Batch
from psartm.storage.landmarks import VECTORS
from psartm.storage.model import Model
from psartm.tables.table import Packed, stacked

# The fit needs a little smoothing, which is subtracted again: this much for each topic, but no more
# than the second number of tokens in all.
SMOOTHING, ALL_SMOOTHING = 0.03, 3
LEAST_TOKENS = 0.05  # A smaller count is left by the smoothing, and is dropped.
LONGEST_CORRECTED = 2000  # A document with more tokens leaves too little doubt to correct.


class Counted(NamedTuple):
    """D documents, with their tokens by topic. `thetas - bias` is meant for means."""

    lengths: np.ndarray  # (D,): the number of known words.
    thetas: Packed  # (D, T): the topics' shares. A row is empty if no word is known.
    bias: Packed  # (D, T)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            lengths=np.concatenate([own.lengths for own in parts]),
            thetas=stacked([own.thetas for own in parts]),
            bias=stacked([own.bias for own in parts]),
        )


class _Drawn(NamedTuple):
    """New documents of known topics."""

    planted: sparse.csr_array  # (D, T): their tokens by topic.
    tokens: sparse.csr_array  # (D, W)


class _Urn(NamedTuple):
    """One modality of a model, from which tokens are drawn."""

    phi: sparse.csr_array  # (T, W)
    running: np.ndarray  # The sum before each of its values, and after the last.

    @classmethod
    def of(cls, model: Model, modality: str) -> Self:
        phi = model.phi.above(modality, np.zeros(model.n_topics))
        return cls(phi, np.append(0, np.cumsum(phi.data, dtype=np.float64)))

    @property
    def is_filled(self) -> np.ndarray:
        """(T,): whether a topic has any token."""
        return np.diff(self.phi.indptr) > 0

    def drawn(self, thetas: sparse.csr_array, lengths: np.ndarray, keys: np.ndarray) -> _Drawn:
        """Documents with these topics and lengths."""
        indptr, topics = thetas.indptr.astype(np.int64), thetas.indices.astype(np.int64)
        drawn, places = np.empty(len(topics), np.int64), np.empty(lengths.sum(), np.int64)
        draw_topic_counts(indptr, thetas.data, lengths, keys, drawn)
        starts = self.phi.indptr.astype(np.int64)
        draw_words(indptr, topics, drawn, starts, self.running, keys, places)
        entries = np.ones(len(places)), self.phi.indices[places], np.append(0, np.cumsum(lengths))
        return _Drawn(
            planted=sparse.csr_array((drawn, topics, indptr), thetas.shape),
            tokens=sparse.csr_array(entries, (len(lengths), self.phi.shape[1])),
        )


class TopicCounter:
    """Each process prepares the model when it first has to count, which may be never."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._lock = threading.Lock()
        self._prepared: _Bootstrap | None = None

    def __reduce__(self) -> tuple[type, tuple[Model]]:
        return type(self), (self._model,)

    def count(self, part: Part) -> Counted:
        return self.count_batch(part.batch, part.positions)

    def count_batch(self, batch: Batch, positions: np.ndarray) -> Counted:
        """The `positions` (D,) decide each document's random numbers."""
        with self._lock:
            self._prepared = self._prepared or _Bootstrap(self._model)
        return self._prepared.counted(batch, positions.astype(np.uint64))


class _Bootstrap:
    """Counts the tokens of each topic, so that sums over documents have little bias.

    A short document does not show which topic a shared word came from. So a fit gives each topic
    some tokens of the others, even where it is absent. A parametric bootstrap measures that error:
    each document is drawn anew from its fitted topics and fitted again, and the difference is
    subtracted.
    """

    def __init__(self, model: Model) -> None:
        self._vocabulary = model.vocabulary
        self._words = _Urn.of(model, model.main_modality)
        self._landmarks = _Urn.of(model, VECTORS) if model.uses_vectors else None
        self._smoothing = min(SMOOTHING, ALL_SMOOTHING / model.n_topics)
        prior = np.full(model.n_topics, self._smoothing, np.float32)
        main = list(model.vocabulary.modalities).index(model.main_modality)
        weights = np.zeros(len(model.modality_weights), np.float32)
        weights[main] = 1
        if self._landmarks:
            weights[-1] = model.modality_weights[-1] / model.modality_weights[main]
        # Every family is fitted in the same way, whatever prior it was trained with.
        self._folding = ArtmFolding(
            replace(
                model,
                topics=model.topics._replace(prior=prior),
                modality_weights=weights,
                settings=model.settings | {"train": {"inner_passes": None}},
            )
        )

    def counted(self, batch: Batch, keys: np.ndarray) -> Counted:
        words, _ = self._folding.informative(batch)
        is_word = (words.rows < self._vocabulary.n_input_rows)[words.words]
        lengths = _sums(words, words.counts * is_word)
        of_vectors = np.zeros(len(lengths))
        if self._landmarks:
            of_vectors = _sums(words, words.counts * ~is_word)
        weight = self._folding.model.modality_weights[-1]
        thetas = self._thetas(words, np.where(lengths > 0, lengths + weight * of_vectors, 0))
        lengths = lengths * (np.diff(thetas.indptr) > 0)
        n_drawn = np.where(lengths > LONGEST_CORRECTED, 0, np.ceil(lengths)).astype(np.int64)
        planted, redrawn = self._words.drawn(thetas, n_drawn, keys)
        if self._landmarks:
            landmarks = _drawn_vectors(self._landmarks, thetas, of_vectors * (n_drawn > 0), keys)
            planted = planted + weight * landmarks.planted
            redrawn = redrawn + landmarks.tokens
        masses = planted.sum(axis=1)
        refitted = self._thetas(Batch.from_matrix(redrawn), masses)
        bias = refitted - _scaled(planted, 1 / np.maximum(masses, 1))
        return Counted(lengths, packed(thetas), packed(bias))

    def _thetas(self, words: Batch, lengths: np.ndarray) -> sparse.csr_array:
        """The topics' shares of each document's own tokens, (D, T)."""
        counts = self._folding.of_batch(words).values
        counts *= (lengths + self._smoothing * counts.shape[1]).astype(np.float32)[:, None]
        least = self._smoothing + np.where(
            lengths > 0, LEAST_TOKENS * np.minimum(lengths, 1), np.inf
        )
        least[lengths > 0] = np.minimum(least, counts.max(axis=1))[lengths > 0]
        is_kept = (counts >= least.astype(np.float32)[:, None]) & self._words.is_filled
        documents, topics = np.divmod(np.flatnonzero(is_kept), counts.shape[1])
        kept = np.maximum(counts[documents, topics].astype(np.float64) - self._smoothing, 1e-30)
        kept /= np.bincount(documents, kept)[documents]
        return sparse.csr_array((kept, (documents, topics)), counts.shape)


def _drawn_vectors(
    urn: _Urn, thetas: sparse.csr_array, masses: np.ndarray, keys: np.ndarray
) -> _Drawn:
    """As many landmarks as a document holds, whose counts add up to its mass (D,)."""
    possible = thetas.copy()
    possible.data *= urn.is_filled[possible.indices]
    possible.eliminate_zeros()
    totals = possible.sum(axis=1)
    lengths = np.where((masses > 0) & (totals > 0), NEAREST, 0)
    drawn = urn.drawn(_scaled(possible, 1 / np.maximum(totals, 1e-30)), lengths, keys)
    return _Drawn._make(_scaled(own, masses / NEAREST) for own in drawn)


def _sums(batch: Batch, values: np.ndarray) -> np.ndarray:
    return np.bincount(batch.owners, values, batch.n_documents).astype(float)


def packed(matrix: sparse.csr_array) -> Packed:
    return Packed.of(matrix.astype(np.float32))


def _scaled(matrix: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    return sparse.diags_array(factors, format="csr") @ matrix
