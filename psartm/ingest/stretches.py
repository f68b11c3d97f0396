"""Counting a stretch of the input into the spool. Any process can do it."""

import gc
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from psartm.ingest.chunks import Counts, counted, with_edges
from psartm.ingest.cleaning import Cleaned
from psartm.ingest.cleaning.removals import Removals
from psartm.ingest.columns import Columns
from psartm.ingest.document import Document, with_texts
from psartm.ingest.findings import Findings
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.merging import StretchTokens
from psartm.ingest.tallies import Tally, TokenCounts, Transactions
from psartm.ingest.vectors.placing import Vectors
from psartm.kernels.strings import Strings
from psartm.storage.batch import Batch
from psartm.storage.card_arrays import CardArrays
from psartm.storage.edges import Edges
from psartm.storage.entries import Entries
from psartm.storage.spool import Saved, Spool


class Draft(NamedTuple):
    """A stretch that has been parsed."""

    columns: Columns
    groups: list[slice]
    keys: list[list[str]]  # For each group, the keys of its bags in their order, if that matters.
    ordered: Mapping[int, list[Document]] = {}  # The bags and edges of the groups that need edges.
    emptied: Mapping[str, int] = {}
    vectors: Vectors | None = None

    def with_copies(self, documents: np.ndarray) -> Self:
        copies = np.union1d(self.columns.copies, documents)
        return self._replace(columns=self.columns._replace(copies=copies))


class StretchDocuments(NamedTuple):
    """The documents of a stretch. Their positions count from 0, and their rows are its tokens."""

    entries: Entries
    unnamed: np.ndarray  # The documents that have no id.
    groups: list[slice]
    key_sizes: list[int]  # How many tokens each part of the stretch's chunk has.
    key_ranks: list[list[int]]  # For each group, where those parts stand in its own chunk.

    def cards(self, first: int) -> CardArrays:
        """The cards, once the first position is known. The ids are those of `card_at`."""
        cards = self.entries.cards
        numbers = Strings.of_encoded([b"%d" % n for n in (first + 1 + self.unnamed).tolist()])
        cards = replace(cards, ids=cards.ids.replaced(self.unnamed, numbers))
        return replace(cards, positions=first + cards.positions)

    def counts(self, rows: np.ndarray, n_rows: int) -> sparse.csr_array:
        """(D, n_rows): the counts in the first rows. `rows` has the row of each token."""
        entries = self.entries
        own = np.where(rows < n_rows, rows, -1)[entries.rows]
        batch = Batch.from_entries(entries.indptr, own, entries.counts)
        arrays = batch.counts, batch.rows[batch.words], batch.indptr
        return sparse.csr_array(arrays, (batch.n_documents, n_rows))

    def edges(self) -> Edges:
        """The edges of all documents, for a corpus that has turned out to need them.

        In a group without any, each entry becomes one. They stand in the group's order of rows, as
        they do in the chunk that `encode` makes of that group.
        """
        entries = self.entries
        places = np.arange(len(entries.rows))
        for group, ranks in zip(self.groups, self.key_ranks, strict=True):
            if entries.edges and np.diff(entries.edges.indptr)[group].any():
                continue
            indptr = entries.indptr[group.start : group.stop + 1]
            rows = entries.rows[indptr[0] : indptr[-1]]
            _, firsts, distinct = np.unique(rows, return_index=True, return_inverse=True)
            owners = np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))
            order = np.lexsort([firsts[distinct], np.repeat(ranks, self.key_sizes)[rows], owners])
            places[indptr[0] : indptr[-1]] = indptr[0] + order
        ordered = entries._replace(rows=entries.rows[places], counts=entries.counts[places])
        return ordered.complete_edges()


class CountedStretch(NamedTuple):
    """A stretch in the spool."""

    tally: Tally
    findings: Findings
    removals: Removals
    tokens: StretchTokens
    documents: Saved[StretchDocuments]
    n_bytes: int
    vectors: Saved[Vectors] | None  # None if no document has one.

    @property
    def n_documents(self) -> int:
        return self.tally.n_documents


@dataclass(frozen=True)
class StretchCounter:
    """It can be sent to another process."""

    spool: Spool
    tokenizer: Tokenizer

    def counted(self, draft: Draft) -> CountedStretch:
        with collector_paused():
            done = self._counted(draft)
            gc.collect(0)  # A user's tokenizer may leave cycles.
        return done

    def _counted(self, draft: Draft) -> CountedStretch:
        columns = draft.columns
        removals = Removals()
        texts = Cleaned(columns.texts, columns.texts)
        if cleaning := self.tokenizer.cleaning:
            texts = cleaning.finished(columns.texts, removals)
        counts = counted(texts.counted, columns.bags, self.tokenizer)
        matrix = counts.matrix
        tokens = TokenCounts.of(counts, columns.copies)
        transactions = self._transactions(counts, draft, texts.counted)
        entries = Entries(
            cards=columns.cards_showing(texts.shown),
            indptr=matrix.indptr.astype(np.int64),
            rows=matrix.indices,
            counts=matrix.data,
            is_copy=np.isin(np.arange(matrix.shape[0]), columns.copies),
            edges=transactions.edges if transactions else None,
        )
        stored = StretchDocuments(
            entries=entries,
            unnamed=columns.unnamed,
            groups=draft.groups,
            key_sizes=[len(own) for _, own in counts.tokens],
            key_ranks=[_key_ranks(counts, keys) for keys in draft.keys],
        )
        finds_words = self.tokenizer.finds_words
        return CountedStretch(
            tally=Tally.of(counts, columns.copies, tokens.frequency, transactions, finds_words),
            findings=Findings.of(entries.cards, matrix, draft.emptied, draft.vectors),
            removals=removals,
            tokens=StretchTokens.saved(tokens, [key for key, _ in counts.tokens], self.spool),
            documents=self.spool.save(stored),
            n_bytes=entries.n_bytes,
            vectors=self.spool.save(draft.vectors) if draft.vectors else None,
        )

    def _transactions(self, counts: Counts, draft: Draft, texts: Strings) -> Transactions | None:
        """Only the groups that need edges get them here. See `StretchDocuments.edges`."""
        if not draft.ordered:
            return None
        chosen = [Document()] * len(texts)
        for number, documents in draft.ordered.items():
            group = draft.groups[number]
            chosen[group] = with_texts(documents, texts.between(group.start, group.stop))
        chunk = with_edges(counts.chunk(), chosen, self.tokenizer)
        return Transactions(*chunk.as_edges())


@contextmanager
def collector_paused() -> Iterator[None]:
    """Keep Python's cycle collector from running by itself.

    The many small objects of the documents would make it scan the whole heap again and again.
    The tasks have it look at the new objects once for each stretch.
    """
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def _key_ranks(counts: Counts, keys: Iterable[str]) -> list[int]:
    """The words of texts come first, and then the tokens of `keys` in order."""
    if sum(bool(tokens) for _, tokens in counts.tokens) < 2:
        return [0] * len(counts.tokens)
    ranks = {key: rank for rank, key in enumerate(dict.fromkeys(keys), 1)}
    return [0, *(ranks.get(key, 0) for key, _ in counts.tokens[1:])]
