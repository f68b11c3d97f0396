"""How a topic's words change over time. An era is a run of periods, and each topic has its own."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from psartm.analysis.effects.result import Effects
from psartm.kernels.claiming import Sparse, claimed
from psartm.storage.batch import Batch
from psartm.storage.model import Model
from psartm.tables.table import Packed

ERAS = 5
SHOWN_WORDS = 5
MOST_WORDS = 150  # So many are followed in a topic.
ALL_WORDS = 400_000  # The most in all topics together.
LEAST_THETA = 0.1  # A topic's words are counted in the documents that have this much of it.
LEAST_TOKENS = 10  # An era with fewer tokens of a topic is not shown.
SURPRISE = 3  # A word marks an era if it is this many standard deviations above its usual count.


def eras_of(trends: Effects) -> np.ndarray:
    """(periods, T): each period's era. A topic's eras hold about equal parts of its documents."""
    weights = trends.shares.value * trends.documents[:, None]
    middles = (weights.cumsum(axis=0) - weights / 2) / np.maximum(weights.sum(axis=0), 1e-30)
    return np.minimum(ERAS * middles, ERAS - 1).astype(np.uint8)


class EraWords:
    """Counts the topics' top words. A slot is one top word of one topic, and S counts them."""

    def __init__(self, model: Model) -> None:
        self._vocabulary = model.vocabulary
        n_words = min(MOST_WORDS, 1 + ALL_WORDS // model.n_topics)
        self._top = model.phi.top(model.main_modality, n_words).sorted_indices()
        self._topics = np.repeat(np.arange(model.n_topics), np.diff(self._top.indptr))
        self.n_slots = len(self._topics)

    def slots(self, batch: Batch, thetas: Packed) -> sparse.csr_array:
        """(D, S): each document's tokens. They must wait until the eras are known."""
        starts, slots, tokens = claimed(
            words=_sparse(batch.indptr, batch.rows[batch.words], batch.counts),
            thetas=_sparse(*thetas.only(thetas.values >= LEAST_THETA).arrays),
            top=_sparse(self._top.indptr, self._top.indices, self._top.data),
            frequencies=self._vocabulary.shares,
        )
        entries = tokens, slots, starts.astype(np.int32)
        return sparse.csr_array(entries, (batch.n_documents, self.n_slots))

    def counts(
        self, slots: sparse.csr_array, periods: np.ndarray, era_of: np.ndarray
    ) -> np.ndarray:
        """(ERAS, S): the sums of the `slots` (R, S) of documents that have these periods (R,)."""
        places = (periods * era_of.shape[1]).repeat(np.diff(slots.indptr))
        eras = era_of.ravel()[places + self._topics[slots.indices]]
        cells = eras.astype(np.int64) * self.n_slots + slots.indices
        sums = np.bincount(cells, slots.data, ERAS * self.n_slots)
        return sums.astype(np.float32).reshape(ERAS, -1)

    def by_topic(self, era_of: np.ndarray, counts: np.ndarray) -> Iterator[list[list[Any]]]:
        """Each topic's eras, as [first period, last period, top words, words that mark it]."""
        for topic, eras in enumerate(era_of.T):
            slots = slice(*self._top.indptr[topic : topic + 2])
            found = list(self._eras(eras, counts[:, slots], self._top.indices[slots]))
            yield found if len(found) > 1 else []

    def _eras(
        self, era_of: np.ndarray, counts: np.ndarray, rows: np.ndarray
    ) -> Iterator[list[Any]]:
        usual = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1e-30)
        surprises = (counts - usual) / np.sqrt(usual + 1)
        for era in np.flatnonzero(counts.sum(axis=1) >= LEAST_TOKENS):
            periods = np.flatnonzero(era_of == era).tolist()
            lists = (
                self._best(rows, *own) for own in ((counts[era], 0), (surprises[era], SURPRISE))
            )
            yield [periods[0], periods[-1], *lists]

    def _best(self, rows: np.ndarray, scores: np.ndarray, least: float) -> list[str]:
        best = np.argsort(-scores, kind="stable")[:SHOWN_WORDS]
        return [self._vocabulary.tokens[row] for row in rows[best[scores[best] > least]]]


def _sparse(starts: np.ndarray, columns: np.ndarray, values: np.ndarray) -> Sparse:
    return Sparse(
        np.asarray(starts, np.int64), np.asarray(columns, np.int32), np.asarray(values, np.float32)
    )
