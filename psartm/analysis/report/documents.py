"""The documents that a report quotes: the best ones of each topic."""

from heapq import heappush, heappushpop

import numpy as np

from psartm.analysis.effects.counting import Counted
from psartm.analysis.parts import frequent_words
from psartm.storage.model import Model

DOCUMENTS = 6
# A document with this many tokens gets half of its score. A very short document may belong to a
# single topic only by chance.
SHORT_DOCUMENT = 30


class BestDocuments:
    """Collects the best documents of all topics, in one reading of the documents."""

    def __init__(self, model: Model) -> None:
        self._model = model
        # Each topic has a heap of (score, -position, theta, the document).
        self._best: list[list[tuple]] = [[] for _ in range(model.n_topics)]
        self._least = np.zeros(model.n_topics)  # The score that a topic's next document must reach.

    def add(self, counted: Counted) -> None:
        entries = counted.thetas.tocoo()
        documents, topics, thetas = entries.row, entries.col, entries.data
        scores = thetas * (counted.lengths / (counted.lengths + SHORT_DOCUMENT))[documents]
        # A topic that is below the mean in a document is not shown with it.
        is_major = thetas >= 1 / self._model.n_topics
        order = np.flatnonzero(is_major & (scores >= self._least[topics]))
        order = order[np.lexsort((-scores[order], topics[order]))]
        ranks = np.arange(len(order)) - np.searchsorted(topics[order], topics[order])
        for i in np.sort(order[ranks < DOCUMENTS]).tolist():
            label, heap = counted.chunk.labels[documents[i]], self._best[topics[i]]
            shown = (
                label.id,
                label.date,
                label.snippet or frequent_words(counted.words, documents[i], self._model),
            )
            entry = float(scores[i]), -label.position, round(float(thetas[i]), 2), shown
            if all(shown[2] != other[3][2] for other in heap):  # A repeated text is shown once.
                (heappushpop if len(heap) == DOCUMENTS else heappush)(heap, entry)
                self._least[topics[i]] = heap[0][0] if len(heap) == DOCUMENTS else 0

    def of(self, topic: int) -> list[list[float]]:
        """The topic's best documents, each as [its position, its share of the topic]."""
        return [[-position, theta] for _, position, theta, _ in sorted(self._best[topic])[::-1]]

    def quoted(self) -> dict[int, tuple[str, str, str]]:
        """The id, the date and the snippet of every chosen document, under its position."""
        return {-position: shown for heap in self._best for _, position, _, shown in heap}
