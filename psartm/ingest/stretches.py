"""The part of an import that any process can do: counting a stretch of the input into the spool.

A process that reads one file of several does not know how many documents come before it. So nothing
here depends on a document's position.
"""

import gc
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.ingest.chunks import (
    CHUNK_CHARACTERS,
    CHUNK_DOCUMENTS,
    ENTRY_CHARACTERS,
    Counts,
    Group,
    counted,
    is_ordered,
    parsed_all,
    with_edges,
    with_given_tags,
)
from psartm.ingest.columns import Columns
from psartm.ingest.document import Document
from psartm.ingest.findings import Findings
from psartm.ingest.language.sampling import TextSample
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.merging import StretchTokens
from psartm.ingest.readers import json_files
from psartm.ingest.tallies import Tally, TokenCounts, Transactions
from psartm.ingest.vectors.placing import Vectors
from psartm.ingest.vectors.source import VectorSource
from psartm.kernels.strings import Strings
from psartm.storage.batch import Batch
from psartm.storage.edges import Edges
from psartm.storage.entries import Entries
from psartm.storage.label_arrays import LabelArrays
from psartm.storage.spool import Saved, Spool
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions

STRETCH_DOCUMENTS, STRETCH_CHARACTERS = 8 * CHUNK_DOCUMENTS, 2 * CHUNK_CHARACTERS


class StretchDocuments(NamedTuple):
    """The documents of a stretch. Their positions count from 0, and their rows are its tokens."""

    entries: Entries
    unnamed: np.ndarray  # The documents that have no id.
    groups: list[slice]
    key_sizes: list[int]  # How many tokens each part of the stretch's chunk has.
    key_ranks: list[list[int]]  # For each group, where those parts stand in its own chunk.

    def labels(self, first: int) -> LabelArrays:
        """The labels, once the first position is known. The ids are those of `label_at`."""
        labels = self.entries.labels
        numbers = Strings.of_encoded([b"%d" % n for n in (first + 1 + self.unnamed).tolist()])
        labels = replace(labels, ids=labels.ids.replaced(self.unnamed, numbers))
        return replace(labels, positions=first + labels.positions)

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
    sample: TextSample
    tokens: StretchTokens
    documents: Saved[StretchDocuments]
    n_bytes: int
    vectors: Saved[Vectors] | None  # None if no document has one.


class _Extras(NamedTuple):
    """What a stretch has besides its columns."""

    groups: list[slice]
    keys_in: Callable[[slice], Iterable[str]]  # As in `Parsed`.
    transactions: Transactions | None = None
    vectors: Vectors | None = None
    emptied: Mapping[str, int] = {}


@dataclass(frozen=True)
class StretchCounter:
    """Call it with a stretch. It can be sent to another process."""

    spool: Spool
    tokenizer: Tokenizer
    options: InputOptions
    vectors: VectorSource

    @property
    def most_documents(self) -> int:
        """Embedding is slow, so it comes in small parts for the ranks and for a stop signal."""
        return 1 if self.vectors.embedding else STRETCH_DOCUMENTS

    def __call__(self, stretch: list[Group]) -> CountedStretch:
        with collector_paused():
            done = self._counted(stretch)
            gc.collect(0)  # A user's tokenizer may leave cycles.
        return done

    def of_columns(self, columns: Columns) -> CountedStretch:
        """Count documents that have no vectors and no transactions, and the same keys each."""
        counts = counted(columns.texts, columns.bags, self.tokenizer)
        borders = [*range(0, len(columns.texts), CHUNK_DOCUMENTS), len(columns.texts)]
        groups = list(starmap(slice, pairwise(borders)))
        return self._saved(columns, counts, _Extras(groups, lambda _: columns.bags))

    def _counted(self, stretch: list[Group]) -> CountedStretch:
        raw = [document for group in stretch for document in group.documents]
        if not self.vectors.embedding and (columns := json_files.columns_of(raw)):
            return self.of_columns(columns)
        found = parsed_all(raw)
        documents = with_given_tags(found, self.options)
        ends = accumulate(len(group.documents) for group in stretch)
        groups = list(starmap(slice, pairwise([0, *ends])))
        columns = Columns.of(documents, found.bags)
        counts = counted(columns.texts, columns.bags, self.tokenizer)
        extras = _Extras(
            groups=groups,
            keys_in=found.keys_in,
            transactions=self._transactions(counts, documents, groups),
            vectors=self._vectors_of(documents, groups),
            emptied=Counter(name for own in documents for name in own.emptied),
        )
        return self._saved(columns, counts, extras)

    def _saved(self, columns: Columns, counts: Counts, extras: _Extras) -> CountedStretch:
        matrix = counts.matrix
        tokens = TokenCounts.of(counts)
        entries = Entries(
            labels=columns.labels,
            indptr=matrix.indptr.astype(np.int64),
            rows=matrix.indices,
            counts=matrix.data,
            edges=extras.transactions.edges if extras.transactions else None,
        )
        stored = StretchDocuments(
            entries=entries,
            unnamed=columns.unnamed,
            groups=extras.groups,
            key_sizes=[len(own) for _, own in counts.tokens],
            key_ranks=[_key_ranks(counts, extras.keys_in(group)) for group in extras.groups],
        )
        finds_words = self.tokenizer.finds_words
        return CountedStretch(
            tally=Tally.of(counts, tokens.frequency, extras.transactions, finds_words),
            findings=Findings.of(columns.labels, matrix, extras.emptied, extras.vectors),
            sample=TextSample.of(columns.texts, self.spool),
            tokens=StretchTokens.saved(tokens, [key for key, _ in counts.tokens], self.spool),
            documents=self.spool.save(stored),
            n_bytes=entries.n_bytes,
            vectors=self.spool.save(extras.vectors) if extras.vectors else None,
        )

    def _vectors_of(self, documents: list[Document], groups: list[slice]) -> Vectors | None:
        if not self.vectors.is_wanted:
            return None
        found = [own for group in groups for own in self.vectors.vectors_of(documents[group])]
        if any(own is not None for own in found):
            return Vectors.of(found)
        return None

    def _transactions(
        self, counts: Counts, documents: list[Document], groups: list[slice]
    ) -> Transactions | None:
        """Only the groups that need edges get them here. See `StretchDocuments.edges`."""
        needed = [is_ordered(documents[group], self.options.word_order) for group in groups]
        if not any(needed):
            return None
        pairs = zip(groups, needed, strict=True)
        chosen = [own if need else Document() for group, need in pairs for own in documents[group]]
        chunk = with_edges(counts.chunk(), chosen, self.tokenizer)
        return Transactions(*chunk.as_edges())


def stretches_of(groups: Iterable[Group], most_documents: int) -> Iterator[list[Group]]:
    """Join groups into stretches. The groups before an error come first, as in `groups_of`."""
    stretch, documents, characters = list[Group](), 0, 0
    try:
        for group in groups:
            stretch.append(group)
            at_hand = group.documents if isinstance(group.documents, list) else []
            bags = (bag for own in at_hand for bag in getattr(own, "bags", {}).values())
            documents += len(group.documents)
            characters += group.characters + ENTRY_CHARACTERS * sum(map(len, bags))
            if documents >= most_documents or characters >= STRETCH_CHARACTERS:
                yield stretch
                stretch, documents, characters = [], 0, 0
    except InputError:
        yield from filter(None, [stretch])
        raise
    yield from filter(None, [stretch])


@contextmanager
def collector_paused() -> Iterator[None]:
    """Keep Python's cycle collector from running by itself.

    The many small objects of the documents would make it scan the whole heap again and again.
    `StretchCounter` has it look at the new objects once for each stretch.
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
