"""Shuffling the counted stretches into batches, once the vocabulary is known."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.ingest.stretches import StretchDocuments
from psartm.ingest.vectors.placing import Vectors
from psartm.ingest.vectors.sampling import Holding
from psartm.storage.corpus_file import StoredBatch
from psartm.storage.entries import Entries, in_sizes
from psartm.storage.spool import Keyed, Pile, Range, Saved, Spool, sampled
from psartm.util.input_options import InputOptions
from psartm.util.iterables import Mapper
from psartm.util.keyed import keyed_hashes
from psartm.util.runner import Runner

USUAL_BATCH, SMALLEST_BATCH, BATCHES_MULTIPLE = 1000, 16, 16


class PlacedStretch(NamedTuple):
    """A counted stretch whose place in the input is known."""

    documents: Saved[StretchDocuments]
    n_bytes: int
    positions: range
    numbers: Saved[np.ndarray]  # For each of the stretch's tokens, its number in the whole input.
    kinds: np.ndarray  # The same for its types of transactions.
    vectors: Saved[Vectors] | None = None
    landmarks: Saved[sparse.csr_array] | None = None  # (D, K): what has become of the vectors.

    def holding(self, rows: Saved[np.ndarray], n_words: int) -> Holding:
        """`rows` gives the vocabulary row for each token's number."""
        assert self.vectors
        return Holding(self.positions.start, self.vectors.load, partial(self._words, rows, n_words))

    def _words(self, rows: Saved[np.ndarray], n_words: int) -> sparse.csr_array:
        return self.documents.load().counts(rows.load()[self.numbers.load()], n_words)


class Batching(NamedTuple):
    """How the documents of an import become batches."""

    size: int
    seed: int | None  # It is None if the documents keep their order.
    with_edges: bool = False
    first_landmark: int = 0  # Its row.

    @classmethod
    def of(cls, options: InputOptions, n_documents: int, seed: int = 0) -> "Batching":
        """By default the batches are equal in size, and their number divides evenly among cores."""
        n_batches = BATCHES_MULTIPLE * max(1, round(n_documents / USUAL_BATCH / BATCHES_MULTIPLE))
        size = options.batch_size or max(SMALLEST_BATCH, -(-n_documents // n_batches))
        return cls(size, None if options.keep_order else seed)

    def keys(self, positions: Sequence[int]) -> np.ndarray:
        """The documents are stored in the order of these keys."""
        if self.seed is None:
            return np.array(positions, np.int64)
        return keyed_hashes(("shuffle", self.seed), positions)

    def batches(
        self,
        spool: Spool,
        stretches: Sequence[PlacedStretch],
        row_of: np.ndarray,
        runner: Runner,
    ) -> Iterator[StoredBatch]:
        """`row_of` gives the vocabulary row for each token's number."""
        piles = [self._pile(spool, stretch, row_of) for stretch in stretches]
        mapper: Mapper = runner.map if runner.has_ranks else map
        waiting: list[Entries] = []
        for head, whole, tail in mapper(self._cut, spool.ranges(piles, mapper)):
            waiting.append(head)
            if sum(part.n_documents for part in waiting) == self.size:
                yield Entries.joined(waiting).stored()
                waiting = []
            yield from whole
            waiting.append(tail)
        yield from map(Entries.stored, in_sizes(waiting, self.size))

    def _pile(self, spool: Spool, stretch: PlacedStretch, row_of: np.ndarray) -> Pile:
        rows = spool.save(row_of[stretch.numbers.pop()])
        sample = stretch.positions.start + sampled(len(stretch.positions), stretch.n_bytes)
        return Pile(
            partial(self._keyed, stretch, rows), stretch.n_bytes, self.keys(sample.tolist())
        )

    def _keyed(self, stretch: PlacedStretch, saved_rows: Saved[np.ndarray]) -> Keyed:
        documents, rows = stretch.documents.load(), saved_rows.load()
        entries = documents.entries
        edges = documents.edges().renumbered(rows, stretch.kinds) if self.with_edges else None
        labels = documents.labels(stretch.positions.start)
        placed = entries._replace(labels=labels, rows=rows.take(entries.rows), edges=edges)
        if stretch.landmarks:
            placed = placed.followed_by(stretch.landmarks.load(), self.first_landmark)
        return self.keys(stretch.positions), placed

    def _cut(self, documents: Range) -> tuple[Entries, list[StoredBatch], Entries]:
        """A range's whole batches, between the documents that share a batch with other ranges."""
        entries = documents.sorted()
        start = min(-documents.first % self.size, entries.n_documents)
        stop = start + (entries.n_documents - start) // self.size * self.size
        whole = list(map(Entries.stored, in_sizes([entries.between(start, stop)], self.size)))
        return entries.between(0, start), whole, entries.between(stop, entries.n_documents)
