"""Counting the tokens of documents, one group at a time.

This is most of the work of reading. Groups are independent, so any process can count one.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress, count
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.ingest.document import Document, RawDocument, parsed
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.storage.chunk import Chunk
from psartm.storage.edges import CONTINUES, DEFAULT_TYPE, ITEM, Edges
from psartm.storage.vocabulary import UNNAMED

CHUNK_DOCUMENTS, CHUNK_CHARACTERS = 1000, 4_000_000


class Group(NamedTuple):
    """Consecutive documents of an input. `encode` turns a group into a chunk."""

    position: int  # The position of the first document in the input.
    documents: list[RawDocument]


def groups_of(documents: Iterable[RawDocument]) -> Iterator[Group]:
    group, characters = Group(0, []), 0
    for document in documents:
        group.documents.append(document)
        characters += len(document.text or "")
        if len(group.documents) == CHUNK_DOCUMENTS or characters > CHUNK_CHARACTERS:
            yield group
            group, characters = Group(group.position + len(group.documents), []), 0
    if group.documents:
        yield group


def encode(group: Group, tokenizer: Tokenizer, word_order: bool = False) -> Chunk:
    """Parse and tokenize the documents, and count their tokens."""
    documents = list(map(parsed, group.documents))
    labels, words = [], _TokenCounts()
    ready: defaultdict[str, _TokenCounts] = defaultdict(_TokenCounts)
    for d, document in enumerate(documents):
        labels.append(document.label_at(group.position + d))
        if document.text:
            words.add(d, tokenizer.runs(document.text))
        for key, bag in document.bags.items():
            ready[key].add(d, bag)
            ready[key].counts += bag.values()

    # Each distinct run is judged once, and not at each of its occurrences.
    kept = np.fromiter(map(tokenizer.keeps, words.numbers), bool)
    tokens = [(UNNAMED, list(compress(words.numbers, kept)))]
    tokens += ((key, list(column.numbers)) for key, column in ready.items())
    parts = [words.matrix(len(labels), kept), *(c.matrix(len(labels)) for c in ready.values())]
    counts = sparse.hstack(parts, format="csr") if ready else parts[0]
    chunk = Chunk(labels, tokens, counts, skipped=len(words) - int(parts[0].data.sum(dtype=float)))
    if word_order or any(document.edges for document in documents):
        return _with_edges(chunk, documents, tokenizer)
    return chunk


def _with_edges(chunk: Chunk, documents: list[Document], tokenizer: Tokenizer) -> Chunk:
    """Add the tokens in their order: first the text, then the edges, then the other bags."""
    keyed = ((key, token) for key, tokens in chunk.tokens for token in tokens)
    columns = {token: column for column, token in enumerate(keyed)}
    kinds: defaultdict[str, int] = defaultdict(count(1).__next__, {DEFAULT_TYPE: 0})

    def items(document: Document) -> Iterator[tuple[int, float, int]]:
        for word in tokenizer(document.text or ""):
            yield columns[UNNAMED, word], 1, 0
        for tokens, weight, name in document.edges:
            for place, token in enumerate(tokens):
                yield columns[token], weight, CONTINUES if place else kinds[name]
        ordered = {key for edge in document.edges for key, _ in edge.tokens}
        for key, bag in document.bags.items():
            if key not in ordered:
                yield from ((columns[key, token], weight, 0) for token, weight in bag.items())

    edges = Edges.of([np.array(list(items(document)), ITEM) for document in documents])
    return chunk._replace(edges=edges, types=list(kinds))


class _TokenCounts:
    """The tokens of one modality in a group, numbered in the order of their first appearance."""

    def __init__(self) -> None:
        self.numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self.counts: list[float] = []  # It stays empty if every entry counts 1.
        self._entries: list[int] = []
        self._ends: dict[int, int] = {}  # For each document d, at d + 1: the end of its entries.

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, document: int, tokens: Iterable[str]) -> None:
        self._entries += map(self.numbers.__getitem__, tokens)
        self._ends[document + 1] = len(self._entries)

    def matrix(self, n_documents: int, kept: np.ndarray | None = None) -> sparse.csr_array:
        indptr = np.zeros(n_documents + 1, np.int32)
        indptr[list(self._ends)] = list(self._ends.values())
        entries = np.fromiter(self._entries, np.int32, len(self._entries))
        counts = np.array(self.counts) if self.counts else np.ones(len(entries))
        arrays = counts, entries, np.maximum.accumulate(indptr)
        # In CSC form, each token's documents are already in order, so nothing needs sorting.
        matrix = sparse.csr_array(arrays, (n_documents, len(self.numbers))).tocsc()
        matrix = matrix if kept is None else matrix[:, np.flatnonzero(kept)]
        matrix.sum_duplicates()
        return matrix.tocsr().astype(np.float32)
