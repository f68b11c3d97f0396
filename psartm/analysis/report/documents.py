"""What a report learns from the documents: each topic's best ones, and its share over time."""

from collections import Counter, defaultdict
from heapq import heappush, heappushpop

import numpy as np

from psartm.analysis.collection import Part
from psartm.models.inference import NO_KNOWN_WORDS
from psartm.storage.model import Model
from psartm.util.periods import finest_period, period_of

DOCUMENTS, MOST_PERIODS = 6, 60
# A document with this many tokens gets half of its score. A very short document may belong to a
# single topic only by chance.
SHORT_DOCUMENT = 30


class DocumentSummary:
    """Collects the best documents and the trends of all topics, in one reading of the documents."""

    def __init__(self, model: Model) -> None:
        self._model, self.n_documents = model, 0
        # Each topic has a heap of (score, -position, theta, the document).
        self._best: list[list[tuple]] = [[] for _ in range(model.n_topics)]
        self._sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(model.n_topics))
        self._counts = Counter[str]()

    def add(self, part: Part) -> None:
        thetas, known = part.thetas.values, part.thetas.flags != NO_KNOWN_WORDS
        self.n_documents += len(thetas)
        # A topic that is below the mean in a document is not shown with it.
        documents, topics = np.divmod(
            np.flatnonzero(thetas >= 1 / thetas.shape[1]), thetas.shape[1]
        )
        trust = known * part.lengths / (part.lengths + SHORT_DOCUMENT)
        scores = thetas[documents, topics] * trust[documents]
        kept = np.array([heap[0][0] if len(heap) == DOCUMENTS else 0 for heap in self._best])
        order = np.flatnonzero((scores >= kept[topics]) & (scores > 0))
        order = order[np.lexsort((-scores[order], topics[order]))]
        ranks = np.arange(len(order)) - np.searchsorted(topics[order], topics[order])
        best = np.sort(order[ranks < DOCUMENTS])
        for d, t, score in zip(documents[best], topics[best], scores[best], strict=True):
            label, heap = part.labels[d], self._best[t]
            shown = label.id, label.date, part.snippet(d, self._model)
            entry = float(score), -label.position, round(float(thetas[d, t]), 2), shown
            if all(shown[2] != other[3][2] for other in heap):  # A repeated text is shown once.
                (heappushpop if len(heap) == DOCUMENTS else heappush)(heap, entry)
        for d in np.flatnonzero(known):
            if date := part.labels[d].date:
                self._sums[date] += thetas[d]
                self._counts[date] += 1

    def best_of(self, topic: int) -> list[list[float]]:
        """The topic's best documents, each as [its position, its share of the topic]."""
        return [[-position, theta] for _, position, theta, _ in sorted(self._best[topic])[::-1]]

    def quoted(self) -> dict[int, tuple[str, str, str]]:
        """The id, the date and the snippet of every chosen document, under its position."""
        return {-position: shown for heap in self._best for _, position, _, shown in heap}

    def trends(self) -> tuple[list[tuple[str, int]], np.ndarray]:
        """Each period with its number of documents, and their mean thetas (periods, T)."""
        period = finest_period(list(self._sums), MOST_PERIODS)
        by_period = defaultdict(list)
        for date in sorted(self._sums):
            by_period[period_of(date, period)].append(date)
        sizes = {name: sum(map(self._counts.__getitem__, own)) for name, own in by_period.items()}
        means = [sum(map(self._sums.__getitem__, own)) / sizes[n] for n, own in by_period.items()]
        return list(sizes.items()), np.reshape(means, (-1, self._model.n_topics))
