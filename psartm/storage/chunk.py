"""Some documents with their own list of tokens, before these are matched with a vocabulary."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.storage.batch import Batch, Label
from psartm.storage.corpus_file import Corpus
from psartm.storage.edges import DEFAULT_TYPE, Edges, singles


class Chunk(NamedTuple):
    labels: list[Label]
    tokens: list[tuple[str, list[str]]]  # The columns, in runs: a key of bags, and its tokens.
    counts: sparse.csr_array  # (documents, columns) float32
    edges: Edges | None = None  # Over the columns.
    types: Sequence[str] = ()  # Of transactions, by kind.
    skipped: int = 0  # Runs of text that were no words, such as stop words.

    def batch(self, rows: np.ndarray) -> Batch:
        """Over a vocabulary, given each column's row. Negative ones are left out."""
        counts = self.counts
        return Batch.from_entries(counts.indptr, rows[counts.indices], counts.data)

    def as_edges(self) -> tuple[Edges, Sequence[str]]:
        """With their types. In a bag of words, each word is a transaction."""
        if self.edges is not None:
            return self.edges, self.types
        counts = self.counts
        edges = Edges(counts.indptr.astype(np.int64), singles(counts.indices, counts.data))
        return edges, [DEFAULT_TYPE]


def stored_chunks(corpus: Corpus) -> Iterator[Chunk]:
    """Its batches as they lie, which is much the faster where the order does not matter."""
    vocabulary = corpus.vocabulary
    for index in range(corpus.n_batches):
        batch, tokens = corpus.batch(index), []
        for modality, key in enumerate(vocabulary.keys):
            own = batch.rows[vocabulary.modality_of_row[batch.rows] == modality]
            tokens.append((key, [vocabulary.tokens[row] for row in own.tolist()]))
        edges = corpus.edges(index) if vocabulary.types else None
        yield Chunk(corpus.labels(index), tokens, batch.matrix(), edges, vocabulary.types)
