"""Documents that have been split into tokens, but not yet matched with a vocabulary."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.storage.batch import Batch, Card
from psartm.storage.corpus_file import Corpus
from psartm.storage.edges import DEFAULT_TYPE, Edges, singles
from psartm.storage.orders import NO_ORDERS, Orders


class Chunk(NamedTuple):
    """The counts of some documents, over the chunk's own list of tokens."""

    cards: list[Card]
    # The columns of `counts`, as pairs of a modality's key (see `Vocabulary.keys`) and its tokens.
    tokens: list[tuple[str, list[str]]]
    counts: sparse.csr_array  # (documents, columns) float32
    edges: Edges | None = None  # Its words are numbers of columns.
    types: Sequence[str] = ()  # The name of each type of transaction.
    skipped: int = 0  # How many pieces of text the tokenizer dropped, such as stop words.
    orders: Orders = NO_ORDERS  # The levels of the fields that are ordered categories.

    def batch(self, rows: np.ndarray) -> Batch:
        """Make a batch, given each column's vocabulary row. Negative rows are left out."""
        counts = self.counts
        return Batch.from_entries(counts.indptr, rows[counts.indices], counts.data)

    def as_edges(self) -> tuple[Edges, Sequence[str]]:
        """The transactions and their types. In a bag of words, each word is one transaction."""
        if self.edges is not None:
            return self.edges, self.types
        counts = self.counts
        edges = Edges(counts.indptr.astype(np.int64), singles(counts.indices, counts.data))
        return edges, [DEFAULT_TYPE]


def stored_chunk(corpus: Corpus, index: int) -> Chunk:
    vocabulary = corpus.vocabulary
    batch = corpus.batch(index, with_copies=True)
    tokens = []
    for modality, key in enumerate(vocabulary.keys):
        own = batch.rows[vocabulary.modality_of_row[batch.rows] == modality]
        tokens.append((key, [vocabulary.tokens[row] for row in own.tolist()]))
    edges = corpus.edges(index, with_copies=True) if vocabulary.types else None
    cards = corpus.cards(index)
    return Chunk(cards, tokens, batch.matrix(), edges, vocabulary.types, orders=corpus.orders)


def stored_chunks(corpus: Corpus, indices: Sequence[int] = ()) -> Iterator[Chunk]:
    """Some batches, or all in their stored order."""
    return (stored_chunk(corpus, index) for index in indices or range(corpus.n_batches))
