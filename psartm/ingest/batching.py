"""Shuffling the counted stretches into batches and packing those, once the vocabulary is known."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.ingest.merging import StretchTokens
from psartm.ingest.row_finder import RowFinder
from psartm.ingest.steps import Steps
from psartm.ingest.stretches import StretchDocuments
from psartm.ingest.vectors.placing import Vectors
from psartm.ingest.vectors.sampling import Holding
from psartm.storage.corpus_file import PackedCorpus
from psartm.storage.distinct import pile_of_ids, surely_differ
from psartm.storage.entries import Entries, in_sizes
from psartm.storage.packing import Listing, packed
from psartm.storage.spool import Keyed, Pile, Range, Saved, Spool, sampled
from psartm.util.input_options import InputOptions
from psartm.util.keyed import keyed_hashes
from psartm.util.splicing import Piece

USUAL_BATCH = 1000
SMALLEST_BATCH = 16
BATCHES_MULTIPLE = 16


class PlacedStretch(NamedTuple):
    """A counted stretch whose place in the input is known."""

    documents: Saved[StretchDocuments]
    n_bytes: int
    tokens: StretchTokens
    positions: range
    kinds: np.ndarray  # For each of its types of transactions, the number in the whole input.
    vectors: Saved[Vectors] | None = None
    landmarks: Saved[sparse.csr_array] | None = None  # (D, K): what has become of the vectors.

    def holding(self, finder: RowFinder, n_words: int) -> Holding:
        assert self.vectors
        words = partial(self._words, finder, n_words)
        return Holding(self.positions.start, self.vectors.load, words)

    @property
    def files(self) -> list[Path]:
        parts = self.documents, self.tokens.counts, self.vectors, self.landmarks
        return [saved.path for saved in parts if saved]

    def _words(self, finder: RowFinder, n_words: int) -> sparse.csr_array:
        return self.documents.load().counts(self.tokens.rows(finder), n_words)


class _Run(NamedTuple):
    """Consecutive batches, packed into one file."""

    first: int  # The number of the first batch.
    listings: list[Listing]
    piece: Piece


class _Fragment(NamedTuple):
    """The documents of a range that share their batch with those of other ranges."""

    batch: int
    entries: Saved[Entries]


class _Cut(NamedTuple):
    """What has become of a range."""

    whole: _Run
    fragments: list[_Fragment]
    ids: Pile


class Batching(NamedTuple):
    """How the documents of an import become batches."""

    size: int
    seed: int | None  # It is None if the documents keep their order.
    with_edges: bool = False
    first_landmark: int = 0  # Its row.
    modality_ends: Sequence[int] = ()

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

    def packed(
        self, spool: Spool, stretches: Sequence[PlacedStretch], finder: RowFinder, steps: Steps
    ) -> PackedCorpus:
        """This uses up the stretches. No document passes through the calling process."""
        piles = [self._pile(stretch, finder) for stretch in stretches]
        ranges = spool.ranges(piles, steps.mapper("Shuffling"))
        steps.runner.remove([file for stretch in stretches for file in stretch.files])
        packing = steps.mapper("Packing")
        cuts = list(packing(partial(self._cut, spool), ranges))
        shared: dict[int, list[_Fragment]] = {}
        for fragment in chain.from_iterable(cut.fragments for cut in cuts):
            shared.setdefault(fragment.batch, []).append(fragment)
        runs = [cut.whole for cut in cuts]
        runs += packing(partial(self._joined, spool), shared.values())
        runs.sort(key=lambda run: run.first)
        return PackedCorpus(
            listings=[listing for run in runs for listing in run.listings],
            pieces=[run.piece for run in runs],
            ids_differ=surely_differ([cut.ids for cut in cuts], spool, steps.runner.map),
        )

    def _pile(self, stretch: PlacedStretch, finder: RowFinder) -> Pile:
        sample = stretch.positions.start + sampled(len(stretch.positions), stretch.n_bytes)
        load = partial(self._keyed, stretch, finder)
        return Pile(load, stretch.n_bytes, self.keys(sample.tolist()))

    def _keyed(self, stretch: PlacedStretch, finder: RowFinder) -> Keyed:
        documents = stretch.documents.load()
        rows = stretch.tokens.rows(finder)
        placed = documents.entries._replace(
            cards=documents.cards(stretch.positions.start),
            rows=rows.take(documents.entries.rows),
            edges=documents.edges().renumbered(rows, stretch.kinds) if self.with_edges else None,
        )
        if stretch.landmarks:
            placed = placed.followed_by(stretch.landmarks.load(), self.first_landmark)
        return self.keys(stretch.positions), placed

    def _cut(self, spool: Spool, documents: Range) -> _Cut:
        entries: Entries = documents.sorted()
        end = entries.n_documents
        start = min(-documents.first % self.size, end)
        stop = start + (end - start) // self.size * self.size
        fragments = [
            _Fragment((documents.first + a) // self.size, spool.save(entries.between(a, b)))
            for a, b in [(0, start), (stop, end)]
            if a < b
        ]
        batches = in_sizes([entries.between(start, stop)], self.size)
        whole = self._run(spool, (documents.first + start) // self.size, batches)
        return _Cut(whole, fragments, pile_of_ids(entries.cards.ids, spool))

    def _joined(self, spool: Spool, fragments: list[_Fragment]) -> _Run:
        entries = Entries.joined([fragment.entries.load() for fragment in fragments])
        return self._run(spool, fragments[0].batch, [entries])

    def _run(self, spool: Spool, first: int, batches: Iterable[Entries]) -> _Run:
        done = [packed(entries.stored(), self.modality_ends) for entries in batches]
        piece = spool.save_bytes(content for _, content in done)
        return _Run(first, [listing for listing, _ in done], piece)
