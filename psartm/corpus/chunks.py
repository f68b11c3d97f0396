"""Documents counted some at a time. Any process can do this, which is most of reading."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import compress, count
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from psartm.corpus.batch import Batch, Label
from psartm.corpus.document import UNNAMED, Source, parsed
from psartm.corpus.tokenizer import Tokenizer

CHUNK_DOCUMENTS, CHUNK_CHARACTERS = 1000, 4_000_000

# Like the built-in `map`, but it may use other threads or processes.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


class Group(NamedTuple):
    position: int  # Of its first document, in the input.
    sources: list[Source]


class Chunk(NamedTuple):
    labels: list[Label]
    tokens: list[tuple[str, list[str]]]  # The columns, in runs: a key of bags, and its tokens.
    counts: sparse.csr_array  # (documents, columns) float32

    def batch(self, rows: np.ndarray) -> Batch:
        """Over a vocabulary, given each column's row. Negative ones are left out."""
        counts = self.counts
        return Batch.from_entries(counts.indptr, rows[counts.indices], counts.data)


def groups_of(sources: Iterable[Source]) -> Iterator[Group]:
    group, characters = Group(0, []), 0
    for source in sources:
        group.sources.append(source)
        characters += len(source.text or "")
        if len(group.sources) == CHUNK_DOCUMENTS or characters > CHUNK_CHARACTERS:
            yield group
            group, characters = Group(group.position + len(group.sources), []), 0
    if group.sources:
        yield group


def encode(tokenizer: Tokenizer, group: Group) -> Chunk:
    labels, words = [], _Column()
    ready: defaultdict[str, _Column] = defaultdict(_Column)
    for d, document in enumerate(map(parsed, group.sources)):
        position = group.position + d
        labels.append(Label(position, document.id_at(position), document.metadata))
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
    return Chunk(labels, tokens, sparse.hstack(parts, format="csr") if ready else parts[0])


class _Column:
    """The tokens of one kind, numbered as they first appear."""

    def __init__(self) -> None:
        self.numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self.counts: list[float] = []  # Empty if every entry counts 1.
        self._entries: list[int] = []
        self._ends: dict[int, int] = {}  # By document.

    def add(self, document: int, tokens: Iterable[str]) -> None:
        self._entries += map(self.numbers.__getitem__, tokens)
        self._ends[document + 1] = len(self._entries)

    def matrix(self, n_documents: int, kept: np.ndarray | None = None) -> sparse.csr_array:
        indptr = np.zeros(n_documents + 1, np.int32)
        indptr[list(self._ends)] = list(self._ends.values())
        entries = np.fromiter(self._entries, np.int32, len(self._entries))
        counts = np.array(self.counts) if self.counts else np.ones(len(entries))
        arrays = counts, entries, np.maximum.accumulate(indptr)
        # By columns, the documents of each token are in order already, so nothing needs sorting.
        matrix = sparse.csr_array(arrays, (n_documents, len(self.numbers))).tocsc()
        matrix = matrix if kept is None else matrix[:, np.flatnonzero(kept)]
        matrix.sum_duplicates()
        return matrix.tocsr().astype(np.float32)
