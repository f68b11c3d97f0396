"""How a topic's words change over time. An era is a run of periods, and each topic has its own."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from psartm.analysis.effects.counting import Counted
from psartm.analysis.effects.result import Effects
from psartm.analysis.effects.spool import MatrixSpool
from psartm.storage.model import Model

ERAS, SHOWN_WORDS = 5, 5
MOST_WORDS, ALL_WORDS = 150, 400_000  # So many words are followed in a topic, and in all topics.
LEAST_THETA = 0.1  # A topic's words are counted in the documents that have this much of it.
LEAST_TOKENS = 10  # An era with fewer tokens of a topic is not shown.
DOCUMENTS_AT_ONCE = 10_000
SURPRISE = 3  # A word marks an era if it is this many standard deviations above its usual count.


class EraWords:
    """Keeps each document's counts of its topics' top words, until the periods are known.

    A slot is one top word of one topic.
    """

    def __init__(self, model: Model, spool: MatrixSpool) -> None:
        self._vocabulary, self._spool = model.vocabulary, spool
        n_words = min(MOST_WORDS, 1 + ALL_WORDS // model.n_topics)
        self._top = model.phi.top(model.main_modality, n_words).sorted_indices()
        self._topics = np.repeat(np.arange(model.n_topics), np.diff(self._top.indptr))
        self._keys = self._key(self._topics, self._top.indices)

    def add(self, counted: Counted) -> None:
        words, pairs = counted.words, counted.thetas.tocoo()
        documents, topics, thetas = (
            a[pairs.data >= LEAST_THETA] for a in (*pairs.coords, pairs.data)
        )
        sizes = np.diff(words.indptr)[documents]
        pair_of = np.repeat(np.arange(len(sizes)), sizes)
        entries = np.arange(sizes.sum()) + (words.indptr[documents + 1] - np.cumsum(sizes))[pair_of]
        rows = words.rows[words.words]
        keys = self._key(topics[pair_of], rows[entries])
        slots = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        pair_of, entries, slots = (a[self._keys[slots] == keys] for a in (pair_of, entries, slots))
        # The topics that claim a word share its tokens. Its frequency stands for all other topics.
        claims = thetas[pair_of] * self._top.data[slots]
        totals = np.bincount(entries, claims, len(rows)) + self._vocabulary.shares[rows]
        tokens = words.counts[entries] * claims / totals[entries]
        shape = words.n_documents, len(self._keys)
        self._spool.add(sparse.csr_array((tokens, (documents[pair_of], slots)), shape))

    def by_topic(self, members: sparse.csr_array, trends: Effects) -> Iterator[list[list[Any]]]:
        """Each topic's eras, as [first period, last period, top words, words that mark it].

        `members` (D, periods) gives each document's period. A topic's eras hold about equal parts
        of its documents.
        """
        weights = trends.shares.value * trends.documents[:, None]
        middles = (weights.cumsum(axis=0) - weights / 2) / np.maximum(weights.sum(axis=0), 1e-30)
        era_of = np.minimum(ERAS * middles, ERAS - 1).astype(int)  # (periods, T)
        counts = np.zeros((ERAS, len(self._keys)))
        slots_of_documents = self._spool.matrix()
        for first in range(0, members.shape[0], DOCUMENTS_AT_ONCE):
            documents = slice(first, first + DOCUMENTS_AT_ONCE)
            own = (members[documents].T @ slots_of_documents[documents]).tocoo()
            np.add.at(counts, (era_of[own.row, self._topics[own.col]], own.col), own.data)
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

    def _key(self, topics: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return topics.astype(np.int64) * len(self._vocabulary) + rows
