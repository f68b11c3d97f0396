"""Ranking the documents and the authors of an index for a query.

A document's score is its BM25, plus the similarity of its topics to those of the query. A few words
say little about their topics, so the query borrows the topics of its best matches by BM25.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from psartm.analysis.parts import ChunkPart, Lens
from psartm.analysis.search.quoting import Index, Shown
from psartm.analysis.search.terms import LETTERS, TermFinder, main_topics
from psartm.ingest.chunks import Group, encode
from psartm.ingest.cleaning.repeats import SHORTEST_COPY
from psartm.ingest.document import Document, bag_of
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.kernels.strings import Strings
from psartm.storage.index_file import TOPICS, topic_keys, word_keys
from psartm.storage.model import Model
from psartm.util.errors import InputError
from psartm.util.messages import warn

# The usual constants of BM25.
K1 = 1.2
B = 0.75
KEYWORDS = 32  # So many of a document's words stand for it.
TOPIC_WEIGHT = 0.75  # Equal topics count this much, where the best match of words counts 1.
# This many of the best matches lend their topics. Each counts by its score to this power.
LENDERS = 20
LENDER_POWER = 8
# This many of the best matches are evidence for their authors. Each counts by its score to this
# power, so that weak matches do not add up to make an expert.
EVIDENCE = 1000
EVIDENCE_POWER = 3.5
SHOWN_SHARE = 0.7  # A paper with less than this of its author's best score is on something else.
# Reading a snippet is slow. After so many copies, all with their score and length count as copies.
MOST_REPEATS = 100

Query = str | Sequence[str]  # A text, or ready-made tokens.


class Hit(NamedTuple):
    """One document that a search has found."""

    similarity: float  # Up to 1, for a document with all of the query's words and topics.
    id: str
    date: str
    snippet: str


class Expert(NamedTuple):
    """An author who has written on a query."""

    evidence: float  # The author's documents on the query, of which the best match counts as 1.
    author: str
    papers: list[Shown]  # The best of those documents.

    def to_json(self) -> dict[str, object]:
        return self._asdict() | {"papers": [paper._asdict() for paper in self.papers]}


class Searcher:
    """Answers queries from an index. It reads only the lists of a query's words and topics."""

    def __init__(self, model: Model, index: Index, tokenizer: Tokenizer) -> None:
        self._model = model
        self._index = index
        self._tokenizer = tokenizer
        mean = max(index.lengths.mean(dtype=np.float64), 1e-30)
        # In each document, the count at which a word gets half of its greatest weight.
        self._halfway = np.float32(K1 * (1 - B)) + np.float32(K1 * B / mean) * index.lengths

    def documents(self, query: Query, n: int) -> list[Hit]:
        """The n best documents for the query. In a tie, the earlier one wins."""
        words = self._words(query)
        with self._index.reading():
            matches = self._matches_of_words(words)
            if not matches.any():
                return self._hits(self._by_topics_alone(words), n)
            lenders = self._best(matches, LENDERS)
            loans = (matches[lenders] / matches[lenders[0]]) ** LENDER_POWER
            return self._hits(self._blended(matches, self._topics_of(lenders, loans)), n)

    def documents_like(self, name: str, n: int) -> list[Hit]:
        """The n other documents that are most like the first one with this id."""
        with self._index.reading():
            own = self._index.having_id(name)
            if not own:
                raise InputError(f"No document has the id {name!r}.")
            if len(own) > 1:
                warn(f"The input gives {len(own):,} documents the id {name!r}. The first is used.")
            keywords = self._keywords(own[0])
            if not len(keywords):
                raise InputError(f"The model knows no word of the document {name!r}.")
            matches = self._matches(keywords, np.ones(len(keywords)))
            matches[own[0]] = 0
            matches /= matches.max() or 1
            scores = self._blended(matches, self._topics_of(own[:1], np.ones(1)))
            scores[own[0]] = 0
            return self._hits(scores, n)

    def experts(self, query: Query, n: int, n_papers: int) -> list[Expert]:
        """The n authors with the most evidence of having written on the query.

        Only the words count here, if any match: a paper that merely shares the topics is no proof.
        """
        words = self._words(query)
        with self._index.reading():
            scores = self._matches_of_words(words)
            return self._experts(
                scores if scores.any() else self._by_topics_alone(words), n, n_papers
            )

    def experts_on_topic(self, topic: int, n: int, n_papers: int) -> list[Expert]:
        """The same for the documents of which a topic is a large part."""
        n_topics = self._model.n_topics
        if not 0 <= topic < n_topics:
            raise InputError(f"The topics are numbered 0 to {n_topics - 1}.")
        with self._index.reading():
            return self._experts(self._similarities(np.eye(1, n_topics, topic)[0]), n, n_papers)

    def _experts(self, scores: np.ndarray, n: int, n_papers: int) -> list[Expert]:
        if not self._index.has_authors:
            raise InputError("The documents have no authors. See --author-field.")
        best = np.array(self._in_order(_leading(scores, EVIDENCE), scores), np.int64)
        if not len(best):
            return []
        weights = (scores[best] / scores.max()) ** EVIDENCE_POWER
        listed, papers = self._index.authors_of(best)
        names, authors = listed.numbered()
        evidence = np.bincount(authors, weights[papers])
        contenders = sorted(_leading(evidence, n), key=lambda a: (-evidence[a], names[a]))
        experts = []
        for author in contenders[:n]:
            own = best[papers[authors == author]]
            own = own[scores[own] >= SHOWN_SHARE * scores[own[0]]][: max(n_papers, 0)]
            shown = list(map(self._index.shown, own.tolist()))
            experts.append(Expert(float(evidence[author]), names[author], shown))
        return experts

    def note_absent(self, query: Query) -> None:
        """Warn if only some of the query's words occur, as after a typing mistake."""
        words = dict.fromkeys(self._words(query))
        found = {word.lower() for word in words if self._has(word)}
        absent = [word for word in words if word.lower() not in found]
        if 0 < len(absent) < len(words):
            warn(f"The search has found no {', '.join(map(repr, absent)):.200} in any document.")

    def _words(self, query: Query) -> list[str]:
        """The query's tokens. Among ready-made tokens may be some that no tokenizer gives."""
        if not isinstance(query, str):
            return list(Counter(bag_of(query)).elements())
        words = self._tokenizer(query)
        if self._tokenizer.cleaning:
            words += (
                run for run in self._tokenizer.runs(query) if run in LETTERS and self._has(run)
            )
        found = set(words)
        words += [piece for piece in query.split() if self._has(piece) and piece not in found]
        if not words:
            raise InputError(f"The model knows no word of the query {query!r:.80}.")
        return words

    def _has(self, word: str) -> bool:
        return bool(self._index.lists.lengths(word_keys(Strings.of([word]))).any())

    def _keywords(self, document: int) -> np.ndarray:
        """The keys of the document's words of the greatest tf-idf."""
        words = self._index.words_of(document)
        first = self._finder.first_words([self._index.shown(document).snippet])
        listed = np.append(words["key"], first.keys[first.columns])
        keys, places = np.unique(listed, return_inverse=True)
        counts = np.bincount(places, np.append(words["count"], first.weights))
        having = self._index.lists.lengths(keys)
        known = np.flatnonzero(having)
        weights = np.log1p(counts[known]) * np.log1p(len(self._halfway) / having[known])
        return keys[known[np.argsort(-weights, kind="stable")[:KEYWORDS]]]

    @cached_property
    def _finder(self) -> TermFinder:
        return TermFinder(self._model)

    def _matches_of_words(self, words: Sequence[str]) -> np.ndarray:
        counts = Counter(filter(self._has, words))
        return self._matches(word_keys(Strings.of(counts)), 1 + np.log(list(counts.values())))

    def _matches(self, keys: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(D,): each document's BM25, as a share of the greatest that is possible."""
        having = self._index.lists.lengths(keys)
        weights = weights * np.log1p((len(self._halfway) - having + 0.5) / (having + 0.5))
        return self._index.lists.scores(keys, weights / weights.sum(), self._halfway)

    def _topics_of(self, documents: Sequence[int], weights: np.ndarray) -> np.ndarray:
        """(T,): the weighted sum of the documents' topics."""
        topics = np.zeros(self._model.n_topics)
        for document, weight in zip(documents, weights, strict=True):
            own, shares = self._index.topics_of(document)
            np.add.at(topics, own, weight * shares.astype(float))
        return topics

    def _similarities(self, topics: np.ndarray) -> np.ndarray:
        """(D,): the cosine between each document's topics and these, or 0 if it is negative."""
        main = np.argsort(-np.abs(topics), kind="stable")[:TOPICS]
        main = main[topics[main] != 0]
        weights = topics[main] / max(np.linalg.norm(topics[main]), 1e-30)
        return np.maximum(self._index.lists.scores(topic_keys(len(topics))[main], weights), 0)

    def _blended(self, matches: np.ndarray, topics: np.ndarray) -> np.ndarray:
        weight = np.float32(TOPIC_WEIGHT * (matches.max() or 1))
        # Without any word of the query, topics count half. So a rare word's documents come first.
        weights = weight / 2 * (1 + np.sign(matches))
        return (matches + weights * self._similarities(topics)) / (1 + TOPIC_WEIGHT)

    def _by_topics_alone(self, words: Sequence[str]) -> np.ndarray:
        """The scores for a query whose words are in no document, though the model may know them."""
        topics = topics_of_words(self._model, words)
        warn("No document has a word of the query. These only have similar topics.")
        return self._blended(np.zeros(len(self._index.positions), np.float32), topics)

    def _hits(self, scores: np.ndarray, n: int) -> list[Hit]:
        if self._tokenizer.cleaning:
            return list(islice(self._different_hits(scores, n), max(n, 1)))
        return [Hit(float(scores[d]), *self._index.shown(d)) for d in self._best(scores, n)]

    def _different_hits(self, scores: np.ndarray, n: int) -> Iterator[Hit]:
        """Best first. A copy has the score, the length and the snippet of its original."""
        seen = set()
        repeats = Counter[tuple[float, float]]()
        n_done = 0
        while n_done < len(best := self._best(scores, 4 * (n_done + n))):
            for document in best[n_done:]:
                likeness = float(scores[document]), float(self._index.lengths[document])
                if repeats[likeness] > MOST_REPEATS:
                    continue
                hit = Hit(likeness[0], *self._index.shown(document))
                key = *likeness, *hit.snippet.split()
                if key in seen and len(hit.snippet.encode(errors="replace")) >= SHORTEST_COPY:
                    repeats[likeness] += 1
                else:
                    seen.add(key)
                    yield hit
            n_done = len(best)

    def _best(self, scores: np.ndarray, n: int) -> list[int]:
        return self._in_order(_leading(scores, n), scores)[:n]

    def _in_order(self, documents: np.ndarray, scores: np.ndarray) -> list[int]:
        order = np.lexsort((self._index.positions[documents], -scores[documents]))
        return list(documents[order].tolist())


def topics_of_words(model: Model, words: Sequence[str]) -> np.ndarray:
    """(T,): the topics that the model gives a query, in the form of `main_topics`."""
    chunk = encode(Group(0, [Document({model.main_modality: bag_of(words)})]), Tokenizer())
    part = ChunkPart(Lens(model), chunk)
    if not part.lengths[0]:
        raise InputError(f"The model knows no word of the query {' '.join(words)!r:.80}.")
    topics, weights = main_topics(part)
    return np.bincount(topics[0], weights[0], model.n_topics)


def _leading(scores: np.ndarray, n: int) -> np.ndarray:
    """The places of the n greatest scores above 0, and of any that tie with the last of them."""
    if n < 1:
        raise InputError(f"Ask for at least 1 result, not {n}.")
    positive = np.flatnonzero(scores > 0)
    if len(positive) <= n:
        return positive
    return np.flatnonzero(scores >= np.partition(scores[positive], -n)[-n])
