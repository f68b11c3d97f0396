"""The part of an import that any process can do: counting a stretch of the input into the spool.

A process that reads one file of several does not know how many documents come before it. So nothing
here depends on a document's position.
"""

import gc
from collections.abc import Iterable, Iterator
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
    Group,
    counted,
    is_ordered,
    parsed_all,
    with_edges,
    with_given_tags,
)
from psartm.ingest.document import Document, snippet_of
from psartm.ingest.findings import Findings
from psartm.ingest.language.sampling import TextSample
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.merging import StretchTokens
from psartm.ingest.tallies import Tally, TokenCounts
from psartm.ingest.vectors.placing import Vectors
from psartm.ingest.vectors.source import VectorSource
from psartm.kernels.strings import Strings
from psartm.storage.batch import Batch
from psartm.storage.chunk import Chunk
from psartm.storage.edges import Edges
from psartm.storage.entries import Entries
from psartm.storage.label_arrays import LabelArrays, Metadata
from psartm.storage.spool import Saved, Spool
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions

STRETCH_DOCUMENTS, STRETCH_CHARACTERS = 8 * CHUNK_DOCUMENTS, 2 * CHUNK_CHARACTERS


class StretchDocuments(NamedTuple):
    """The documents of a stretch. Their positions count from 0, and their rows are its tokens."""

    entries: Entries
    unnamed: list[int]  # The documents that have no id.
    groups: list[slice]
    key_sizes: list[int]  # How many tokens each part of the stretch's chunk has.
    key_ranks: list[list[int]]  # For each group, where those parts stand in its own chunk.

    def labels(self, first: int) -> LabelArrays:
        """The labels, once the first position is known. The ids are those of `label_at`."""
        labels = self.entries.labels
        if self.unnamed:
            ids = labels.ids.texts()
            for d in self.unnamed:
                ids[d] = str(first + d + 1)
            labels = replace(labels, ids=Strings.of(ids))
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

    def _counted(self, stretch: list[Group]) -> CountedStretch:
        found = parsed_all([document for group in stretch for document in group.documents])
        ends = accumulate(len(group.documents) for group in stretch)
        documents = with_given_tags(found, self.options)
        spans = list(starmap(slice, pairwise([0, *ends])))
        chunk = self._with_edges(counted(found, self.tokenizer), documents, spans)
        counts = chunk.counts
        tokens = TokenCounts.of(chunk)
        indptr = counts.indptr.astype(np.int64)
        entries = Entries(_labels_of(documents), indptr, counts.indices, counts.data, chunk.edges)
        stored = StretchDocuments(
            entries=entries,
            unnamed=[d for d, own in enumerate(documents) if own.id is None],
            groups=spans,
            key_sizes=[len(own) for _, own in chunk.tokens],
            key_ranks=[_key_ranks(chunk, found.keys_in(span)) for span in spans],
        )
        vectors = self._vectors_of(documents, spans)
        return CountedStretch(
            tally=Tally.of(chunk, tokens.frequency),
            findings=Findings.of(documents, counts, vectors),
            sample=TextSample.of(documents, spans, self.spool),
            tokens=StretchTokens.saved(tokens, [key for key, _ in chunk.tokens], self.spool),
            documents=self.spool.save(stored),
            n_bytes=entries.n_bytes,
            vectors=self.spool.save(vectors) if vectors else None,
        )

    def _vectors_of(self, documents: list[Document], groups: list[slice]) -> Vectors | None:
        if not self.vectors.is_wanted:
            return None
        found = [own for group in groups for own in self.vectors.vectors_of(documents[group])]
        if any(own is not None for own in found):
            return Vectors.of(found)
        return None

    def _with_edges(self, chunk: Chunk, documents: list[Document], groups: list[slice]) -> Chunk:
        """Only the groups that need edges get them here. See `StretchDocuments.edges`."""
        needed = [is_ordered(documents[group], self.options.word_order) for group in groups]
        if not any(needed):
            return chunk
        pairs = zip(groups, needed, strict=True)
        chosen = [own if need else Document() for group, need in pairs for own in documents[group]]
        return with_edges(chunk, chosen, self.tokenizer)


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


def _labels_of(documents: list[Document]) -> LabelArrays:
    return LabelArrays(
        positions=np.arange(len(documents)),
        ids=Strings.of([own.id or "" for own in documents]),
        metadata=Metadata.of([own.metadata for own in documents]),
        dates=Strings.of([own.date for own in documents]),
        snippets=Strings.of([snippet_of(own.text or own.snippet) for own in documents]),
    )


def _key_ranks(chunk: Chunk, keys: Iterable[str]) -> list[int]:
    """The words of texts come first, and then the tokens of `keys` in order."""
    if sum(bool(tokens) for _, tokens in chunk.tokens) < 2:
        return [0] * len(chunk.tokens)
    ranks = {key: rank for rank, key in enumerate(dict.fromkeys(keys), 1)}
    return [0, *(ranks.get(key, 0) for key, _ in chunk.tokens[1:])]
