"""Counting the pairs of words that occur together.

To limit the memory, the vocabulary is cut into ranges, called stripes. The corpus is read once for
each stripe, to count the pairs whose first word is in it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from psartm.storage.corpus_file import Corpus
from psartm.util.errors import InputError
from psartm.util.iterables import in_groups, starts_of
from psartm.util.runner import IN_TURN, Runner

STRIPE_PAIRS = 2**24  # The most distinct pairs that one stripe may hold.
GROUP_ENTRIES = 2**22  # About this many counts are read for each matrix product.
SURVEYED_BATCHES = 16  # In one task.

Measure = Literal["npmi", "ppmi", "count"]


class Pairs(NamedTuple):
    """Pairs of words with their values. The words are given as rows of the vocabulary."""

    firsts: np.ndarray
    seconds: np.ndarray
    values: np.ndarray


class _Survey(NamedTuple):
    singles: np.ndarray  # For each word, the contexts that have it,
    bounds: np.ndarray  # and the most pairs that it can be in.
    n_contexts: int


@dataclass(frozen=True)
class Cooccurrence:
    """Scores pairs of words by the number of contexts that contain both.

    A context is a document. With a `window`, it is each sequence of that many words in a document.
    """

    corpus: Corpus
    modality: str
    window: int | None = None
    measure: Measure = "npmi"
    min_count: int = 1
    neighbours: int | None = None  # Each word keeps at most this many of its best pairs.

    @property
    def _n_words(self) -> int:
        return len(self.corpus.vocabulary.modalities[self.modality])

    def pairs(self, runner: Runner = IN_TURN) -> Iterator[Pairs]:
        """The pairs that have a value above 0, sorted by their first word."""
        if self.window and not self.corpus.has_edges:
            raise InputError("A window needs the order of words. Import with --word-order.")
        size = self._n_words
        singles = np.zeros(size)
        bounds = np.zeros(size)
        n_contexts = 0
        groups = list(in_groups(range(self.corpus.n_batches), SURVEYED_BATCHES))
        for found in runner.map(self._surveyed, groups, "Counting words"):
            singles += found.singles
            bounds += found.bounds
            n_contexts += found.n_contexts
        stripe_of = np.cumsum(np.minimum(bounds, size)) // STRIPE_PAIRS
        cuts = [*np.flatnonzero(np.diff(stripe_of, prepend=-1)), size]
        per_group = max(1, int(GROUP_ENTRIES * self.corpus.n_batches / max(singles.sum(), 1)))

        def stripe(span: tuple[int, int]) -> Pairs:
            first, end = span
            counts = sparse.csr_array((end - first, size), dtype=np.int64)
            for group in in_groups(range(self.corpus.n_batches), per_group):
                contexts = sparse.vstack(list(map(self._contexts, group)), format="csr")
                counts += contexts[:, first:end].T.tocsr() @ contexts
            return self._best(counts.tocoo(), first, singles, n_contexts)

        return runner.map(stripe, list(pairwise(cuts)), "Counting pairs")

    def _surveyed(self, batches: list[int]) -> _Survey:
        singles = np.zeros(self._n_words)
        bounds = np.zeros(self._n_words)
        n_contexts = 0
        for contexts in map(self._contexts, batches):
            lengths = np.diff(contexts.indptr)
            singles += contexts.sum(axis=0)
            bounds += lengths @ contexts
            n_contexts += int(np.count_nonzero(lengths))
        return _Survey(singles, bounds, n_contexts)

    def _contexts(self, index: int) -> sparse.csr_array:
        """A matrix (contexts, words) for one batch, with 1 where a context contains a word."""
        batch = self.corpus.batch(index)
        span = self.corpus.vocabulary.span(self.modality)
        words = batch.words
        indptr = batch.indptr
        if self.window:
            indptr, items = self.corpus.edges(index)
            words = items["word"]
        rows = batch.rows[words] - span.start
        own = (rows >= 0) & (rows < self._n_words)
        rows = rows[own]
        indptr = starts_of(own)[indptr]
        if self.window:
            indptr, places = _windows(indptr, self.window)
            rows = rows[places]
        shape = len(indptr) - 1, self._n_words
        contexts = sparse.csr_array(
            (np.ones(len(rows), np.int32), rows, indptr.astype(np.int32)), shape
        )
        contexts.sum_duplicates()
        contexts.data[:] = 1
        return contexts

    def _best(self, counts: sparse.coo_array, first: int, singles: np.ndarray, total: int) -> Pairs:
        kept = (counts.data >= self.min_count) & (counts.row + first != counts.col)
        u = counts.row[kept] + first
        v = counts.col[kept]
        both = counts.data[kept].astype(float)
        values = both
        if self.measure != "count":
            values = np.log(total * both / (singles[u] * singles[v]))
        if self.measure == "npmi":
            values = np.divide(
                values, np.log(total / both), out=np.ones(len(u)), where=both < total
            )
        order = np.flatnonzero(values > 0)
        order = order[np.lexsort((v[order], -values[order], u[order]))]
        ranks = np.arange(len(order)) - np.searchsorted(u[order], u[order])
        order = order[ranks < (self.neighbours or len(singles))]
        start = self.corpus.vocabulary.span(self.modality).start
        return Pairs(u[order] + start, v[order] + start, values[order])


def _windows(indptr: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The token positions of each window, in CSR form. A short document is one window."""
    lengths = np.diff(indptr)
    per_document = np.maximum(lengths - size + 1, 1)
    widths = np.repeat(np.minimum(lengths, size), per_document)
    return starts_of(widths), _runs(_runs(indptr[:-1], per_document), widths)


def _runs(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The concatenation of range(start, start + length) for all starts and lengths."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
