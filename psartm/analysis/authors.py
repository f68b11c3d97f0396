"""Answering questions about the authors of an author-topic model."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.analysis.collection import Collection
from psartm.analysis.parts import Part
from psartm.analysis.search.ranking import topics_of_words
from psartm.kernels.elementary import logs
from psartm.kernels.products import dots
from psartm.models.families import author_modality, family_of, inference_for
from psartm.models.inference import NO_KNOWN_WORDS
from psartm.scores.held_out import Likelihood
from psartm.storage.batch import Batch
from psartm.storage.model import Model
from psartm.storage.vocabulary import UNKNOWN
from psartm.util.errors import InputError
from psartm.util.options import unknown
from psartm.util.periods import Period, period_of


class _Paper(NamedTuple):
    date: str
    rows: np.ndarray
    counts: np.ndarray


def _dated_papers(author_row: int, part: Part) -> list[_Paper]:
    if author_row not in part.batch.rows:
        return []
    pairs = zip(part.cards.dates, part.batch.documents(), strict=True)
    return [
        _Paper(date, rows, counts) for date, (rows, counts) in pairs if date and author_row in rows
    ]


def _row_totals(part: Part) -> tuple[np.ndarray, np.ndarray]:
    return part.batch.rows, part.batch.matrix().sum(axis=0)


class Authors:
    """The authors of a model, with their topics. An author's number is an index into `names`."""

    def __init__(self, model: Model) -> None:
        if not family_of(model).has_authors:
            raise InputError(f"This needs a model of the family author_topic, not {model.family}.")
        self._model = model
        self.modality = author_modality(model)
        self._span = model.vocabulary.span(self.modality)
        self.names = model.vocabulary.tokens[self._span]
        self._counts = model.counts(self._span)  # Each author's tokens in each topic.
        self._counts.data = self._counts.data.round(2)  # Phi's rounding errors are smaller.
        self.tokens = self._counts.sum(axis=1)

    def number_of(self, name: str) -> int:
        row = self._model.vocabulary.find(name, [self.modality])
        if row == UNKNOWN:
            alike = [other for other in self.names if set(name.split()) & set(other.split())]
            raise InputError(f"{unknown('author', name, alike[:5000] or self.names[:5000])}.")
        return row - self._span.start

    def topics(self, authors: np.ndarray) -> np.ndarray:
        """The topic distribution of each given author, with the shape (authors, T)."""
        masses = self._counts[authors].toarray() + self._model.topics.prior
        return masses / masses.sum(axis=1, keepdims=True)

    def similar(self, mix: np.ndarray, n: int, but: int = UNKNOWN) -> list[tuple[str, float]]:
        """The n authors whose topics are nearest to `mix`, without the author `but`.

        The similarity is the cosine between the square roots of the two topic distributions.
        One document says little of an author, so with d documents it is multiplied by d / (d + 1).
        """
        cosines = self._roots @ np.sqrt(mix / mix.sum()) / np.sqrt(np.maximum(self.tokens, 1))
        documents = self._model.vocabulary.document_frequency[self._span]
        return self._best(cosines * documents / (documents + 1), n, but)

    def similar_to(self, name: str, n: int) -> list[tuple[str, float]]:
        author = self.number_of(name)
        return self.similar(self._counts[[author]].toarray()[0] + 1e-12, n, author)

    def experts(self, mix: np.ndarray, n: int) -> list[tuple[str, float]]:
        """The n authors who have written the most tokens on a mix of topics."""
        return self._best(self._counts @ mix, n)

    def experts_on_words(self, words: Sequence[str], n: int) -> list[tuple[str, float]]:
        """The experts on a query's topics. With the documents at hand, a `Searcher` does better."""
        shares = topics_of_words(self._model, words) ** 2
        return self.experts(shares / max(shares.sum(), 1e-30), n)

    def experts_on_topic(self, topic: int, n: int) -> list[tuple[str, float]]:
        if not 0 <= topic < self._model.n_topics:
            raise InputError(f"The topics are numbered 0 to {self._model.n_topics - 1}.")
        return self.experts(np.eye(1, self._model.n_topics, topic)[0], n)

    def profile(self, documents: Collection) -> np.ndarray:
        """The topic distribution of a new author, who is the only author of these documents."""
        counts = np.zeros(len(self._model.vocabulary))
        for rows, totals in documents.each(_row_totals, "Reading"):
            counts[rows] += totals
        document = Batch.from_matrix(sparse.csr_array(counts[None]))
        thetas = inference_for(self._model).of_batch(document)
        if thetas.flags[0] == NO_KNOWN_WORDS:
            raise InputError("The model knows no word of these documents.")
        return thetas.values[0]

    def by_period(self, name: str, documents: Collection, period: Period) -> dict[str, np.ndarray]:
        """The author's expected tokens in each topic and period. Co-authors take a part of each."""
        row = self.number_of(name) + self._span.start
        found: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(self._model.n_topics))
        papers = documents.each(partial(_dated_papers, row), "Reading")
        for date, rows, counts in chain.from_iterable(papers):
            is_word = self._is_word(rows)
            authors = rows[self._is_author(rows)]
            phi = self._model.phi.rows(rows[is_word]).array()
            thetas = self.topics(authors - self._span.start)
            pulls = counts[is_word] / (phi @ thetas.sum(axis=0)) @ phi
            found[period_of(date, period)] += thetas[authors == row][0] * pulls
        if not found:
            raise InputError(f"No document of {name!r} has a date. See --date-field.")
        return dict(sorted(found.items()))

    def likelihood(self, batch: Batch) -> Likelihood:
        """The likelihood of the documents that have a known author, given only their authors."""
        words = batch.only(self._is_word(batch.rows))
        authors = batch.only(self._is_author(batch.rows))
        lengths = np.diff(authors.indptr)
        mixes = (authors.matrix() > 0) @ self.topics(authors.rows - self._span.start)
        mixes /= np.maximum(lengths, 1)[:, None]
        p_wd = dots(self._model.phi.rows(words.rows).array(), words.words, mixes, words.owners)
        counts = words.counts * (lengths > 0)[words.owners].astype(np.float64)
        return Likelihood(float(counts @ logs(np.maximum(p_wd, 1e-37))), float(counts.sum()))

    @cached_property
    def _roots(self) -> sparse.csr_array:
        return self._counts.sqrt()

    def _is_word(self, rows: np.ndarray) -> np.ndarray:
        vocabulary = self._model.vocabulary
        return (vocabulary.modality_of_row[rows] == 0) & (vocabulary.frequency[rows] > 0)

    def _is_author(self, rows: np.ndarray) -> np.ndarray:
        return (self._span.start <= rows) & (rows < self._span.stop)

    def _best(self, scores: np.ndarray, n: int, but: int = UNKNOWN) -> list[tuple[str, float]]:
        order = np.argsort(-scores, kind="stable")[: n + 1]
        return [(self.names[a], float(scores[a])) for a in order if a != but and scores[a] > 0][:n]
