"""NPMI(u, v) = ln(p(u, v) / (p(u) p(v))) / -ln p(u, v), where p is a share of the documents.

A topic's coherence is the mean over the pairs of its top words. A pair that is in no document
scores -1, also when a word is absent altogether; one that is in every document scores 1.
"""

from collections.abc import Sequence

import numpy as np

from psartm.corpus.batch import Batch

TOP_WORDS = 10


class Coherence:
    def __init__(self, top_rows: Sequence[np.ndarray]) -> None:
        """top_rows: for each topic, the vocabulary rows of its top words."""
        self._words = np.unique(np.concatenate(top_rows))
        self._columns = [np.searchsorted(self._words, rows) for rows in top_rows]
        self._together = [np.zeros((len(rows), len(rows))) for rows in top_rows]
        self._n_documents = 0

    def add(self, batch: Batch) -> None:
        _, ours, theirs = np.intersect1d(self._words, batch.rows, return_indices=True)
        present = np.zeros((len(self._words), batch.n_documents), np.float32)
        present[ours] = batch.matrix()[:, theirs].T.toarray() > 0
        for columns, together in zip(self._columns, self._together, strict=True):
            together += present[columns] @ present[columns].T
        self._n_documents += int(np.count_nonzero(np.diff(batch.indptr)))

    def by_topic(self) -> list[float | None]:
        """None for a topic with fewer than two words."""
        shares = (together / self._n_documents for together in self._together)
        return [_mean_npmi(joint) if len(joint) > 1 else None for joint in shares]


def _mean_npmi(joint: np.ndarray) -> float:
    u, v = np.triu_indices(len(joint), 1)
    both = joint[u, v]
    with np.errstate(divide="ignore", invalid="ignore"):
        npmi = np.log(both / (joint[u, u] * joint[v, v])) / -np.log(both)
    return float(np.select([both == 0, both == 1], [-1, 1], npmi).mean())
