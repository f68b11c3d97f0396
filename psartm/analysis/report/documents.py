"""The documents that a report quotes: the best ones of each topic."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np

from psartm.analysis.collection import Collection
from psartm.analysis.effects.counting import Counted
from psartm.analysis.parts import Part, frequent_words
from psartm.storage.batch import Batch
from psartm.util.iterables import lengths_of

DOCUMENTS = 6
# A document with this many tokens gets half of its score. A very short document may belong to a
# single topic only by chance.
SHORT_DOCUMENT = 30
HEATS = 17  # See `_contenders`.

Quote = tuple[str, str, str]  # A document's id, date and snippet.


class BestDocuments(NamedTuple):
    """Pairs of a topic and a document, by topic and then with the best first."""

    topics: np.ndarray
    scores: np.ndarray
    thetas: np.ndarray
    positions: np.ndarray
    texts: np.ndarray  # See `text_keys`.

    @classmethod
    def among(cls, counted: Counted, positions: np.ndarray, texts: np.ndarray) -> Self:
        thetas = counted.thetas
        documents = np.arange(len(thetas)).repeat(lengths_of(thetas.starts))
        scores = thetas.values * (counted.lengths / (counted.lengths + SHORT_DOCUMENT))[documents]
        # A topic that is below the mean in a document is not shown with it.
        scores *= thetas.values >= 1 / thetas.width
        topics = thetas.topics.astype(np.int64)
        own = _contenders(topics, scores, (texts % HEATS)[documents], thetas.width)
        chosen = documents[own]
        pairs = cls(topics[own], scores[own], thetas.values[own], positions[chosen], texts[chosen])
        return pairs._best()

    def joined(self, *others: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(self, *others, strict=True)))._best()

    def least_scores(self, n_topics: int) -> np.ndarray:
        """(T,): what a further document needs to be among each topic's best."""
        ranks = np.arange(len(self.topics)) - np.searchsorted(self.topics, self.topics)
        lasts = np.flatnonzero(ranks == DOCUMENTS - 1)
        least = np.zeros(n_topics)
        least[self.topics[lasts]] = self.scores[lasts]
        return least

    def reaching(self, least: np.ndarray) -> Self:
        chosen = np.flatnonzero(self.scores >= least[self.topics])
        return type(self)(*(array[chosen] for array in self))

    def of(self, topic: int) -> list[list[float]]:
        """The topic's best documents, each as [its position, its share of the topic]."""
        own = slice(*np.searchsorted(self.topics, [topic, topic + 1]))
        pairs = zip(self.positions[own].tolist(), self.thetas[own].tolist(), strict=True)
        return [[position, round(theta, 2)] for position, theta in pairs]

    def _best(self) -> Self:
        """A repeated text is shown once."""
        order = np.lexsort((self.positions, -self.scores, self.topics))
        keys = self.topics[order] << 32 | self.texts[order]
        order = order[np.sort(np.unique(keys, return_index=True)[1])]
        ranks = np.arange(len(order)) - np.searchsorted(self.topics[order], self.topics[order])
        return type(self)(*(array[order[ranks < DOCUMENTS]] for array in self))


class Contest:
    """Gathers the best of many parts. Sorting is slow, so it waits until enough have a chance."""

    def __init__(self, n_topics: int) -> None:
        self._least = np.zeros(n_topics)
        self._entered: list[BestDocuments] = []
        self._n_new = 0

    def add(self, part: BestDocuments) -> None:
        self._entered.append(part.reaching(self._least))
        self._n_new += len(self._entered[-1].topics)
        if self._n_new >= DOCUMENTS * len(self._least) and (best := self.best()):
            self._entered = [best]
            self._least = best.least_scores(len(self._least))
            self._n_new = 0

    def best(self) -> BestDocuments | None:
        return BestDocuments.joined(*self._entered) if self._entered else None


def text_keys(part: Part) -> np.ndarray:
    """(D,): a number of 32 bits, which is the same for documents that would be quoted alike."""
    texts = [own.encode(errors="surrogatepass") for own in part.cards.snippets]
    if not all(texts):
        words = _words(part)
        sums = words.matrix() @ np.sqrt(words.rows + np.pi)
        texts = [text or own.tobytes() for text, own in zip(texts, sums, strict=True)]
    return np.fromiter(map(crc32, texts), np.int64, len(texts))


def quotes_of(collection: Collection, best: BestDocuments) -> dict[int, Quote]:
    """The quotation of each of these documents, under its position."""
    found = collection.map(partial(_quotes, np.unique(best.positions)), "Quoting")
    return dict(sorted(pair for quotes in found for pair in quotes.items()))


def _contenders(
    topics: np.ndarray, scores: np.ndarray, heats: np.ndarray, n_topics: int
) -> np.ndarray:
    """The few pairs that may be among the best, so that only these need to be sorted.

    Equal texts are in the same heat. So a pair cannot win if enough heats have a better one.
    """
    winners = np.zeros(n_topics * HEATS)
    np.maximum.at(winners, topics * HEATS + heats, scores)
    least = np.sort(winners.reshape(n_topics, HEATS))[:, -DOCUMENTS]
    return np.flatnonzero((scores >= least[topics]) & (scores > 0))


def _quotes(wanted: np.ndarray, parts: Iterator[Part]) -> dict[int, Quote]:
    quotes = {}
    for part in parts:
        words = None
        for document in np.flatnonzero(np.isin(part.positions, wanted)).tolist():
            snippet = part.cards.snippets[document]
            if not snippet:
                words = words or _words(part)
                snippet = frequent_words(words, document, part.lens.model)
            quote = part.ids[document], part.cards.dates[document], snippet
            quotes[int(part.positions[document])] = quote
    return quotes


def _words(part: Part) -> Batch:
    """The tokens of the main modality."""
    model = part.lens.model
    main = model.vocabulary.modalities[model.main_modality]
    return part.batch.only((main.start <= part.batch.rows) & (part.batch.rows < main.stop))
