"""Many documents in a few arrays, on their way from an input or a corpus into new batches."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from psartm.kernels.entries import taken
from psartm.storage.batch import Batch, Card
from psartm.storage.card_arrays import CardArrays
from psartm.storage.corpus_file import Corpus, StoredBatch
from psartm.storage.edges import ITEM, Edges, singles


class Entries(NamedTuple):
    """The cards, counts and transactions of D documents."""

    cards: CardArrays
    indptr: np.ndarray  # (D + 1,) int64: document d holds the entries indptr[d] : indptr[d + 1].
    rows: np.ndarray  # (N,) int32: each entry's token. A negative one will be left out.
    counts: np.ndarray  # (N,) float32: each entry's count.
    is_copy: np.ndarray  # (D,): whether each document repeats another one.
    edges: Edges | None = None  # Its words are numbered as `rows` are.

    @classmethod
    def of_batch(cls, corpus: Corpus, index: int, with_edges: bool) -> Self:
        batch = corpus.batch(index, with_copies=True)
        cards = corpus.columns(index).arrays()
        edges = corpus.edges(index, with_copies=True).renumbered(batch.rows) if with_edges else None
        rows = batch.rows[batch.words]
        return cls(cards, batch.indptr, rows, batch.counts, corpus.are_copies(index), edges)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The documents of all parts, of which there is at least one."""
        if len(parts) == 1:
            return parts[0]
        edges = None
        if any(part.edges for part in parts):
            starts, items = zip(*(part._edges_or_empty() for part in parts), strict=True)
            edges = Edges(_joined_indptr(starts), np.concatenate(items))
        return cls(
            cards=CardArrays.joined([part.cards for part in parts]),
            indptr=_joined_indptr([part.indptr for part in parts]),
            rows=np.concatenate([part.rows for part in parts]),
            counts=np.concatenate([part.counts for part in parts]),
            is_copy=np.concatenate([part.is_copy for part in parts]),
            edges=edges,
        )

    @property
    def n_documents(self) -> int:
        return len(self.cards)

    @property
    def n_bytes(self) -> int:
        """About how much memory the documents take."""
        edges = self.edges.items.nbytes if self.edges else 0
        return self.cards.n_bytes + self.rows.nbytes + self.counts.nbytes + edges

    def documents(self) -> Iterator[tuple[Card, np.ndarray, np.ndarray, np.ndarray]]:
        """Each document's card, rows, counts and items."""
        spans = pairwise(self.indptr.tolist())
        items = self._edges_or_empty().documents()
        for card, (start, stop), own in zip(self.cards, spans, items, strict=True):
            yield card, self.rows[start:stop], self.counts[start:stop], own

    def between(self, start: int, stop: int) -> Self:
        """Some consecutive documents. They share the memory of these."""
        indptr, own = _span(self.indptr, start, stop)
        if edges := self.edges:
            starts, items = _span(edges.indptr, start, stop)
            edges = Edges(starts, edges.items[items])
        cards = self.cards.between(start, stop)
        return type(self)(
            cards, indptr, self.rows[own], self.counts[own], self.is_copy[start:stop], edges
        )

    def take(self, documents: np.ndarray) -> Self:
        """A copy with these documents, in this order."""
        if edges := self.edges:
            edges = Edges(_taken_indptr(edges.indptr, documents), taken(*edges, documents))
        cards = self.cards.take(documents)
        rows, counts = (taken(self.indptr, own, documents) for own in (self.rows, self.counts))
        indptr = _taken_indptr(self.indptr, documents)
        return type(self)(cards, indptr, rows, counts, self.is_copy[documents], edges)

    def followed_by(self, counts: sparse.csr_array, first: int) -> Self:
        """A copy with more tokens in each document: `counts` (D, K), in the rows from `first`."""
        ends = np.repeat(self.indptr[1:], np.diff(counts.indptr))
        return self._replace(
            indptr=self.indptr + counts.indptr,
            rows=np.insert(self.rows, ends, first + counts.indices),
            counts=np.insert(self.counts, ends, counts.data),
            edges=self.edges.followed_by(counts, first) if self.edges else None,
        )

    def complete_edges(self) -> Edges:
        """The edges. In a document that has none, each entry becomes a transaction of its own."""
        edges = self._edges_or_empty()
        is_bag = np.diff(edges.indptr) == 0
        if not is_bag.any():
            return edges
        both = _joined_indptr([edges.indptr, self.indptr])
        items = np.concatenate([edges.items, singles(self.rows, self.counts)])
        chosen = np.arange(self.n_documents) + is_bag * self.n_documents
        return Edges(_taken_indptr(both, chosen), taken(both, items, chosen))

    def stored(self, minibatch: str | None = None) -> StoredBatch:
        """The documents as one batch."""
        batch = Batch.from_entries(self.indptr, self.rows, self.counts)
        edges = self.edges.over(batch.rows) if self.edges else None
        return StoredBatch(batch, self.cards, edges, minibatch, self.is_copy)

    def _edges_or_empty(self) -> Edges:
        return self.edges or Edges(np.zeros_like(self.indptr), np.empty(0, ITEM))


def in_sizes(parts: Iterable[Entries], size: int) -> Iterator[Entries]:
    """The same documents, `size` at a time. Only the last piece may have fewer."""
    waiting = list[Entries]()
    missing = size
    for part in parts:
        start = 0
        while start + missing <= part.n_documents:
            yield Entries.joined([*waiting, part.between(start, start + missing)])
            waiting = []
            start = start + missing
            missing = size
        if start < part.n_documents:
            waiting.append(part.between(start, part.n_documents))
            missing -= part.n_documents - start
    if waiting:
        yield Entries.joined(waiting)


def _span(indptr: np.ndarray, start: int, stop: int) -> tuple[np.ndarray, slice]:
    own = indptr[start : stop + 1]
    return own - own[0], slice(own[0], own[-1])


def _taken_indptr(indptr: np.ndarray, documents: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(np.diff(indptr)[documents]))


def _joined_indptr(indptrs: Iterable[np.ndarray]) -> np.ndarray:
    return np.cumsum(np.concatenate([[0], *map(np.diff, indptrs)]))
