"""The coherence of topics, by NPMI and by UMass.

NPMI(u, v) = ln(p(u, v) / (p(u) p(v))) / -ln p(u, v), where p is a fraction of the documents. A
topic's coherence is the mean over the pairs of its top words. A pair that is in no document scores
-1, also when a word is absent altogether. A pair that is in every document scores 1.

UMass is the mean of ln((D(u, v) + 1) / D(u)), where D counts documents and u is the likelier word.
A pair whose u is in no document scores ln(1 / all documents), the least that any pair can.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from psartm.storage.batch import Batch

TOP_WORDS = 10


class PairCounts(NamedTuple):
    """What some documents add to a coherence."""

    together: np.ndarray  # (T, pairs): for each pair u <= v of top words, the documents with both.
    n_documents: int

    def plus(self, other: "PairCounts") -> "PairCounts":
        return PairCounts(self.together + other.together, self.n_documents + other.n_documents)


NO_PAIRS = PairCounts(np.zeros((1, 1), np.int64), 0)


class Coherence:
    """Counts the documents in which each topic's top words occur together, one batch at a time."""

    def __init__(self, top_rows: Sequence[np.ndarray]) -> None:
        """`top_rows` holds, for each topic, the vocabulary rows of its top words."""
        self._words = np.unique(np.concatenate(top_rows))
        self._sizes = list(map(len, top_rows))
        # A short list is filled up with a word that is in no document.
        self._columns = np.full((len(top_rows), max(self._sizes)), len(self._words))
        for columns, rows in zip(self._columns, top_rows, strict=True):
            columns[: len(rows)] = np.searchsorted(self._words, rows)
        self._pairs = np.triu_indices(self._columns.shape[1])
        self.counts = PairCounts(np.zeros((len(top_rows), len(self._pairs[0])), np.int64), 0)

    def add(self, batch: Batch) -> None:
        self.counts = self.counts.plus(self.counts_in(batch))

    def counts_in(self, batch: Batch) -> PairCounts:
        """It changes nothing, so any process may call it."""
        _, ours, theirs = np.intersect1d(self._words, batch.rows, True, return_indices=True)
        absent = len(self._words)
        columns = np.full(len(batch.rows), absent)
        columns[theirs] = ours
        # Each word has a bit for each document. No document has a word twice, so adding sets it.
        bits = np.zeros((-(-batch.n_documents // 64), absent + 1), np.uint64)
        owners = batch.owners
        places = (owners >> 6) * bits.shape[1] + columns.take(batch.words)
        np.add.at(bits.reshape(-1), places, np.uint64(1) << (owners & 63).view(np.uint64))
        bits[:, absent] = 0
        firsts, seconds = (self._columns[:, own] for own in self._pairs)
        together = np.zeros(firsts.shape, np.int64)
        for own in bits:
            together += np.bitwise_count(own.take(firsts) & own.take(seconds))
        return PairCounts(together, int(np.count_nonzero(np.diff(batch.indptr))))

    @property
    def _together(self) -> list[np.ndarray]:
        """For each topic, a square of counts, of which the upper triangle is filled."""
        squares = np.zeros((*self._columns.shape, self._columns.shape[1]))
        squares[:, *self._pairs] = self.counts.together
        return [own[:size, :size] for own, size in zip(squares, self._sizes, strict=True)]

    def by_topic(self) -> list[float | None]:
        """Each topic's mean NPMI, or None for a topic with fewer than two words."""
        shares = (together / self.counts.n_documents for together in self._together)
        return [_mean_npmi(joint) if len(joint) > 1 else None for joint in shares]

    def umass_by_topic(self) -> list[float | None]:
        def mean(together: np.ndarray) -> float:
            u, v = np.triu_indices(len(together), 1)
            alone = np.where(together[u, u] > 0, together[u, u], self.counts.n_documents)
            return float(np.log((together[u, v] + 1) / alone).mean())

        return [mean(together) if len(together) > 1 else None for together in self._together]


def diversity(top_rows: Sequence[np.ndarray]) -> float | None:
    """The share of the topics' top words that are distinct."""
    rows = np.concatenate(top_rows)
    return len(np.unique(rows)) / len(rows) if len(rows) else None


def mean_of(values: Iterable[float | None]) -> float | None:
    scored = [value for value in values if value is not None]
    return float(np.mean(scored)) if scored else None


def _mean_npmi(joint: np.ndarray) -> float:
    u, v = np.triu_indices(len(joint), 1)
    both = joint[u, v]
    with np.errstate(divide="ignore", invalid="ignore"):
        npmi = np.log(both / (joint[u, u] * joint[v, v])) / -np.log(both)
    return float(np.select([both == 0, both == 1], [-1, 1], npmi).mean())
