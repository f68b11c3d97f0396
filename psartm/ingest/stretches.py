"""The part of an import that any process can do: counting a stretch of the input into the spool.

A process that reads one file of several does not know how many documents come before it. So nothing
here depends on a document's position. The result does not depend on where the stretches end either.
"""

import gc
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from heapq import nsmallest
from itertools import accumulate, chain, pairwise, starmap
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
from psartm.ingest.counting import Tally
from psartm.ingest.document import Document, snippet_of
from psartm.ingest.language.phrases import SAMPLE_CHARACTERS
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.lengths import Lengths
from psartm.ingest.vectors.finding import Survey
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
from psartm.util.keyed import keyed_hash

STRETCH_DOCUMENTS, STRETCH_CHARACTERS = 8 * CHUNK_DOCUMENTS, 2 * CHUNK_CHARACTERS
LANGUAGE_SAMPLE = 300  # The language is told from so many documents.

# Texts with a random number each. Those with the lowest numbers are a uniform sample.
Sample = list[tuple[float, str]]


class Findings(NamedTuple):
    """What the import must know of a stretch to choose the vocabulary and to inform the user."""

    tally: Tally
    dates: Counter[str]
    sample: Sample
    emptied: Counter[str]  # For each named field, the cells that held a mark such as NA.
    lengths: Lengths
    vectors: Survey


class StretchDocuments(NamedTuple):
    """The documents of a stretch. Their positions count from 0, and their rows are the tally's."""

    entries: Entries
    unnamed: list[int]  # The documents that have no id.
    groups: list[slice]
    orders: list[np.ndarray]  # For each group, its rows in the order of a chunk's columns.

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
        entries, places = self.entries, np.arange(len(self.entries.rows))
        for group, order in zip(self.groups, self.orders, strict=True):
            if not (entries.edges and np.diff(entries.edges.indptr)[group].any()):
                indptr = entries.indptr[group.start : group.stop + 1]
                own, ranks = slice(indptr[0], indptr[-1]), np.empty(order.max(initial=0) + 1, int)
                ranks[order] = np.arange(len(order))
                owners = np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))
                places[own] = own.start + np.lexsort([ranks[entries.rows[own]], owners])
        ordered = entries._replace(rows=entries.rows[places], counts=entries.counts[places])
        return ordered.complete_edges()


class CountedStretch(NamedTuple):
    """A stretch in the spool."""

    findings: Saved[Findings]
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
        tally, counts = Tally.of(chunk, spans), chunk.counts
        labels = _labels_of(documents)
        dates = Counter(own.date for own in documents if own.date)
        indptr = counts.indptr.astype(np.int64)
        entries = Entries(labels, indptr, counts.indices, counts.data, chunk.edges)
        orders = [
            _order(chunk, sums.columns, found.keys_in(span))
            for span, sums in zip(spans, tally.sums, strict=True)
        ]
        unnamed = [d for d, own in enumerate(documents) if own.id is None]
        vectors = self._vectors_of(documents, spans)
        findings = Findings(
            tally=tally,
            dates=dates,
            sample=_sample(stretch, spans, documents),
            emptied=Counter(name for own in documents for name in own.emptied),
            lengths=Lengths.of(counts.sum(axis=1, dtype=np.float64), documents),
            vectors=Survey.of(vectors) if vectors else Survey(),
        )
        return CountedStretch(
            findings=self.spool.save(findings),
            documents=self.spool.save(StretchDocuments(entries, unnamed, spans, orders)),
            n_bytes=entries.n_bytes,
            vectors=self.spool.save(vectors) if vectors else None,
        )

    def _vectors_of(self, documents: list[Document], groups: list[slice]) -> Vectors | None:
        found = [own for group in groups for own in self.vectors.vectors_of(documents[group])]
        if self.vectors.is_wanted and any(own is not None for own in found):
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


def lowest(*samples: Sample) -> Sample:
    return nsmallest(LANGUAGE_SAMPLE, chain(*samples))


def _labels_of(documents: list[Document]) -> LabelArrays:
    return LabelArrays(
        positions=np.arange(len(documents)),
        ids=Strings.of([own.id or "" for own in documents]),
        metadata=Metadata.of([own.metadata for own in documents]),
        dates=Strings.of([own.date for own in documents]),
        snippets=Strings.of([snippet_of(own.text or own.snippet) for own in documents]),
    )


def _sample(groups: list[Group], spans: list[slice], documents: list[Document]) -> Sample:
    """A group draws the same numbers in whatever stretch it is."""
    draws = np.empty(len(documents))
    for group, span in zip(groups, spans, strict=True):
        seed = keyed_hash(group.position, (documents[span.start].text or "")[:SAMPLE_CHARACTERS])
        np.random.default_rng(seed).random(out=draws[span])
    drawn = ((draws.item(d), documents[d].text) for d in np.argsort(draws)[:LANGUAGE_SAMPLE])
    return [(draw, text[:SAMPLE_CHARACTERS]) for draw, text in drawn if text]


def _order(chunk: Chunk, columns: np.ndarray, keys: Iterable[str]) -> np.ndarray:
    """Sort a group's columns by modality: the words of texts, and then those of `keys` in order."""
    if sum(bool(tokens) for _, tokens in chunk.tokens) < 2:
        return columns
    ranks = {key: rank for rank, key in enumerate(dict.fromkeys(keys), 1)}
    by_part = [0, *(ranks.get(key, 0) for key, _ in chunk.tokens[1:])]
    by_column = np.repeat(by_part, [len(tokens) for _, tokens in chunk.tokens])
    return columns[np.argsort(by_column[columns], kind="stable")]
