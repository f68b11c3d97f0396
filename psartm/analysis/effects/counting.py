"""Counting each document's tokens by topic, from its words and its vector, without the prior."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from psartm.analysis.parts import Part
from psartm.ingest.vectors.placing import NEAREST
from psartm.kernels.redrawing import draw_topic_counts, draw_words, urns_of
from psartm.models.artm.inference import ArtmFolding
from psartm.models.families import family_of, inference_from_words
from psartm.models.inference import Inference
from psartm.storage.batch import Batch
from psartm.storage.landmarks import VECTORS
from psartm.storage.model import Model
from psartm.tables.table import Packed, stacked
from psartm.util.iterables import lengths_of, starts_of

SMOOTHING = 0.03  # The fit needs this much for each topic. It is subtracted again.
ALL_SMOOTHING = 3  # The most for all topics together, in tokens.
# A model's own theta serves as well if its prior is no larger in any subject, and has at most this
# many tokens in all. On documents drawn from known topics, the corrected counts are as accurate.
MOST_PRIOR = 20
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

    starts: np.ndarray  # (T + 1,): where each topic's rows of the table begin.
    table: np.ndarray  # See `urns_of`.
    n_rows: int  # Of the vocabulary.

    @classmethod
    def of(cls, model: Model, modality: str) -> Self:
        span = model.vocabulary.span(modality)
        phi = model.phi.table[span].packed().matrix().tocsc()
        phi.eliminate_zeros()
        starts = phi.indptr.astype(np.int64)
        words = (phi.indices + span.start).astype(np.int32)
        return cls(starts, urns_of(starts, words, phi.data), len(model.vocabulary))

    @property
    def is_filled(self) -> np.ndarray:
        """(T,): whether a topic has any token."""
        return np.diff(self.starts) > 0

    def drawn(self, thetas: sparse.csr_array, lengths: np.ndarray, keys: np.ndarray) -> _Drawn:
        """Documents with these topics and lengths."""
        indptr = thetas.indptr.astype(np.int64)
        topics = thetas.indices.astype(np.int64)
        drawn = np.empty(len(topics), np.int64)
        draw_topic_counts(indptr, thetas.data, lengths, keys, drawn)
        rows = np.empty(lengths.sum(), np.int64)
        words = np.empty(len(rows), np.int32)
        draw_words(indptr, topics, drawn, self.starts, self.table, keys, rows, words)
        entries = np.ones(len(words), np.float32), words, starts_of(lengths)
        return _Drawn(
            planted=sparse.csr_array((drawn, topics, indptr), thetas.shape),
            tokens=sparse.csr_array(entries, (len(lengths), self.n_rows)),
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
        """The part must be seen through this model."""
        bootstrap = self._bootstrap()
        if not bootstrap.is_usual_fit:
            return self.count_batch(part.batch, part.positions)
        return bootstrap.counted(part.batch, part.thetas(words_only=True).own, part.positions)

    def count_batch(self, batch: Batch, positions: np.ndarray) -> Counted:
        bootstrap = self._bootstrap()
        return bootstrap.counted(batch, bootstrap.fitted(batch), positions)

    def _bootstrap(self) -> "_Bootstrap":
        with self._lock:
            self._prepared = self._prepared or _Bootstrap(self._model)
        return self._prepared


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
        usual = _usual_fit(model)
        self.is_usual_fit = usual is not None  # Whether it fits the theta that a run folder keeps.
        self._folding = usual or _plain_fit(model)

    def fitted(self, batch: Batch) -> Packed:
        return self._folding.sparse_of_batch(batch).own

    def counted(self, batch: Batch, fitted: Packed, positions: np.ndarray) -> Counted:
        """`fitted` is that of the batch. The `positions` (D,) decide the random numbers."""
        keys = positions.astype(np.uint64)
        is_read = self._folding.weights[batch.rows] > 0
        is_word = batch.rows < self._vocabulary.n_input_rows
        lengths = _sums(batch, is_read & is_word)
        of_vectors = _sums(batch, is_read & ~is_word) if self._landmarks else 0 * lengths
        weight = self._folding.model.modality_weights[-1]
        thetas = self._thetas(fitted, np.where(lengths > 0, lengths + weight * of_vectors, 0))
        lengths = lengths * (np.diff(thetas.indptr) > 0)
        n_drawn = np.where(lengths > LONGEST_CORRECTED, 0, np.ceil(lengths)).astype(np.int64)
        planted, redrawn = self._words.drawn(thetas, n_drawn, keys)
        if self._landmarks:
            landmarks = _drawn_vectors(self._landmarks, thetas, of_vectors * (n_drawn > 0), keys)
            planted = planted + weight * landmarks.planted
            redrawn = redrawn + landmarks.tokens
        masses = planted.sum(axis=1)
        refitted = self._thetas(self.fitted(Batch.from_matrix(redrawn)), masses)
        bias = refitted - _scaled(planted, 1 / np.maximum(masses, 1))
        return Counted(lengths, packed(thetas), packed(bias))

    def _thetas(self, fitted: Packed, lengths: np.ndarray) -> sparse.csr_array:
        """The topics' shares of each document's own tokens, (D, T)."""
        sizes = lengths_of(fitted.starts)
        values = fitted.values * self._words.is_filled[fitted.topics]
        least = LEAST_TOKENS / np.maximum(lengths, 1) * _by_row(np.add, values, fitted.starts)
        least = np.minimum(least, _by_row(np.maximum, values, fitted.starts))
        least[(lengths == 0) | (least == 0)] = np.inf
        starts, topics, kept = fitted.only(values >= least.repeat(sizes)).arrays
        totals = _by_row(np.add, kept, starts).repeat(lengths_of(starts))
        return sparse.csr_array((kept / totals, topics, starts), (len(fitted), fitted.width))


def _usual_fit(model: Model) -> Inference | None:
    """The model's own way to fit theta to words and vectors, if its prior blurs them little."""
    prior = model.topics.prior.astype(np.float32)
    weights = dict(zip(model.vocabulary.modalities, model.modality_weights, strict=True))
    if (
        family_of(model).inference is not ArtmFolding
        or model.vocabulary.types
        or model.settings["train"]["inner_passes"]
        or weights[model.main_modality] != 1
        or prior.min() < 0
        or prior.sum() > MOST_PRIOR
        or (prior[~model.topics.background] > np.float32(SMOOTHING)).any()
    ):
        return None
    return inference_from_words(model)


def _plain_fit(model: Model) -> Inference:
    """A fit to words and vectors that is the same for every family and prior."""
    prior = np.full(model.n_topics, min(SMOOTHING, ALL_SMOOTHING / model.n_topics), np.float32)
    # Without its own prior, a background topic would lose the common words to the subjects.
    np.maximum(prior, model.topics.prior, out=prior, where=model.topics.background)
    main = list(model.vocabulary.modalities).index(model.main_modality)
    weights = np.zeros(len(model.modality_weights), np.float32)
    weights[main] = 1
    if model.uses_vectors:
        weights[-1] = model.modality_weights[-1] / model.modality_weights[main]
    return ArtmFolding(
        replace(
            model,
            topics=model.topics._replace(prior=prior),
            modality_weights=weights,
            settings=model.settings | {"train": {"inner_passes": None}},
        )
    )


def _by_row(operation: np.ufunc, values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Reduce the values of each row of a sparse table. An empty row gives 0."""
    results = np.zeros(len(starts) - 1)
    is_filled = lengths_of(starts) > 0
    results[is_filled] = operation.reduceat(values, starts[:-1][is_filled])
    return results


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


def _sums(batch: Batch, is_counted: np.ndarray) -> np.ndarray:
    """(D,): each document's tokens in some of the batch's rows (R,)."""
    return np.asarray(batch.matrix() @ is_counted.astype(np.float32), float)


def packed(matrix: sparse.csr_array) -> Packed:
    return Packed.of(matrix.astype(np.float32))


def _scaled(matrix: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    values = matrix.data * factors.repeat(lengths_of(matrix.indptr))
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
