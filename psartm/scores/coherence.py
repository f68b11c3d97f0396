"""The coherence of topics, by NPMI and by UMass.

NPMI(u, v) = ln(p(u, v) / (p(u) p(v))) / -ln p(u, v), where p is a fraction of the documents. A
topic's coherence is the mean over the pairs of its top words. A pair that is in no document scores
-1, also when a word is absent altogether. A pair that is in every document scores 1.

UMass is the mean of ln((D(u, v) + 1) / D(u)), where D counts documents and u is the likelier word.
A pair whose u is in no document scores ln(1 / all documents), the least that any pair can.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from psartm.storage.batch import Batch

TOP_WORDS = 10


class Coherence:
    """Counts the documents in which each topic's top words occur together, one batch at a time."""

    def __init__(self, top_rows: Sequence[np.ndarray]) -> None:
        """`top_rows` holds, for each topic, the vocabulary rows of its top words."""
        self._words = np.unique(np.concatenate(top_rows))
        self._columns = [np.searchsorted(self._words, rows) for rows in top_rows]
        self._together = [np.zeros((len(rows), len(rows))) for rows in top_rows]
        self._n_documents = 0

    def add(self, batch: Batch) -> None:
        _, ours, theirs = np.intersect1d(self._words, batch.rows, return_indices=True)
        present = np.zeros((len(self._words), batch.n_documents), bool)
        present[ours] = (batch.matrix()[:, theirs] > 0).T.toarray()
        for columns, together in zip(self._columns, self._together, strict=True):
            own = present[columns].astype(np.float32)
            together += own @ own.T
        self._n_documents += int(np.count_nonzero(np.diff(batch.indptr)))

    def by_topic(self) -> list[float | None]:
        """Each topic's mean NPMI, or None for a topic with fewer than two words."""
        shares = (together / self._n_documents for together in self._together)
        return [_mean_npmi(joint) if len(joint) > 1 else None for joint in shares]

    def umass_by_topic(self) -> list[float | None]:
        def mean(together: np.ndarray) -> float:
            u, v = np.triu_indices(len(together), 1)
            alone = np.where(together[u, u] > 0, together[u, u], self._n_documents)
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
