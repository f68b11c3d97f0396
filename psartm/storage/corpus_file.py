"""Writing and reading the corpus file. docs/formats.md describes its layout."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

import numpy as np

from psartm.storage import hdf5
from psartm.storage.batch import Batch, Card
from psartm.storage.batch_stores import GARBLED, PackedBatches, PlainBatches
from psartm.storage.cards import CardColumns
from psartm.storage.edges import Edges
from psartm.storage.orders import NO_ORDERS, Orders
from psartm.storage.packing import BLOCKS, Listing, StoredBatch, packed
from psartm.storage.vocabulary import Vocabulary
from psartm.util.iterables import starts_of
from psartm.util.runner import Runner
from psartm.util.splicing import Piece, splice

FORMAT = hdf5.FileFormat("corpus", version=3, made_by="`psartm import`")

# This JSON says how the input was read, so that `ingest` can read new documents in the same way.
StoredReading = dict[str, Any]

_CONTENT = "batches/content"
_WAITING_BYTES = 2**22  # HDF5 has a high cost for each call, so small batches are written together.


class PackedCorpus(NamedTuple):
    """All batches of a corpus, packed into pieces of files."""

    listings: list[Listing]
    pieces: list[Piece]
    ids_differ: bool


def splice_corpus(
    stream: BinaryIO,
    vocabulary: Vocabulary,
    reading: StoredReading,
    batches: PackedCorpus,
    orders: Orders,
    runner: Runner,
) -> None:
    """The runner's tasks copy the pieces into the file."""
    with _created(stream, vocabulary, reading, orders) as file:
        _write_listings(file, vocabulary, batches.listings)
        file.set_attribute("ids_differ", int(batches.ids_differ))
        size = sum(piece.size for piece in batches.pieces)
        start = file.reserve(_CONTENT, (size,), np.dtype(np.uint8))
    stream.seek(start)
    splice(batches.pieces, stream, runner)


def write_corpus(
    stream: BinaryIO,
    vocabulary: Vocabulary,
    reading: StoredReading,
    batches: Iterable[StoredBatch],
    orders: Orders = NO_ORDERS,
) -> None:
    """Pack and write the batches one after another."""
    listings = []
    waiting = bytearray()
    with _created(stream, vocabulary, reading, orders) as file:
        for stored in batches:
            listing, content = packed(stored, vocabulary.modality_ends)
            listings.append(listing)
            waiting += content
            if len(waiting) > _WAITING_BYTES:
                file.append(_CONTENT, np.frombuffer(waiting, np.uint8))
                waiting = bytearray()
        file.append(_CONTENT, np.frombuffer(waiting, np.uint8))
        _write_listings(file, vocabulary, listings)


@contextmanager
def _created(
    stream: BinaryIO, vocabulary: Vocabulary, reading: StoredReading, orders: Orders
) -> Iterator[hdf5.Writer]:
    with FORMAT.create(stream) as file:
        vocabulary.write(file)
        file.json("reading", reading)
        if orders:  # They are no part of `reading`, because a model must not hold a field's values.
            file.json("orders", orders)
        yield file


def _write_listings(file: hdf5.Writer, vocabulary: Vocabulary, listings: Sequence[Listing]) -> None:
    n_documents = np.array([own.n_documents for own in listings], np.int64)
    starts = starts_of(np.ravel([own.sizes for own in listings]))
    starts = np.pad(starts, (0, len(BLOCKS) - 1), "edge").reshape(-1, len(BLOCKS))
    file.append("batches/offsets", np.column_stack([starts_of(n_documents), starts]))
    file.append("batches/totals", np.array([own.totals for own in listings], np.float64))
    file.json("batches/minibatches", [own.minibatch for own in listings if own.minibatch])
    file.set_attribute("largest_batch", int(n_documents.max(initial=0)))
    if n_copies := sum(own.n_copies for own in listings):
        file.set_attribute("copies", n_copies)
    sizes = [(name, len(rows)) for name, rows in vocabulary.modalities.items()]
    fingerprint = hashlib.sha256(hdf5.to_json([sizes, vocabulary.tokens, vocabulary.types]).data)
    fingerprint.update(b"".join(own.digest for own in listings))
    file.set_attribute("fingerprint", fingerprint.hexdigest())


class Corpus:
    """An open corpus file. Batches are read on demand, from any thread.

    Opening it reads nothing that grows with the number of batches.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = FORMAT.open(path)
        with hdf5.damage_reported(path):
            contents = hdf5.Reader(self._file)
            self.version = int(self._file.attrs["version"])
            self.vocabulary = Vocabulary.read(contents)
            self.reading: StoredReading = contents.json("reading")
            self.orders: Orders = contents.json("orders") if "orders" in self._file else {}
            self.fingerprint: str = self._file.attrs["fingerprint"].decode()
            group = self._file["batches"]
            self._batches = (PackedBatches if "content" in group else PlainBatches)(group)
            self._totals = group["totals"]
            self.n_batches = len(self._totals)
            self.n_documents: int = self._batches.n_documents
            # The documents that training sees. A part of a corpus may have nothing but copies.
            self.n_originals = max(self.n_documents - int(self._file.attrs.get("copies", 0)), 1)
            if not 0 < self.n_batches <= self.n_documents:
                raise ValueError(GARBLED)

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        """Another process opens the file itself."""
        return type(self), (self.path.absolute(),)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @cached_property
    def totals(self) -> np.ndarray:
        """The number of tokens, with the shape (batches, modalities)."""
        with hdf5.damage_reported(self.path):
            return self._totals[:]

    @cached_property
    def minibatches(self) -> list[str]:
        """In a stream, the name of each batch's minibatch."""
        with hdf5.damage_reported(self.path):
            return hdf5.from_json(self._file["batches/minibatches"][:])

    @cached_property
    def batch_sizes(self) -> list[int]:
        """The number of documents in each batch."""
        with hdf5.damage_reported(self.path):
            sizes = self._batches.sizes()
            if sizes.min() < 1:
                raise ValueError(GARBLED)
        return sizes.tolist()

    @cached_property
    def largest_batch(self) -> int:
        """The most documents that a batch has. Version 1 does not store the number."""
        with hdf5.damage_reported(self.path):
            return int(self._file.attrs.get("largest_batch") or max(self.batch_sizes))

    @property
    def ids_differ(self) -> bool:
        """Whether the import has found that no two documents have the same id."""
        with hdf5.damage_reported(self.path):
            return bool(self._file.attrs.get("ids_differ"))

    def batch(self, index: int, *, with_copies: bool = False) -> Batch:
        """A document that repeats another one is empty, unless its own topics are wanted."""
        with self._damage_reported(index):
            batch, is_copy = self._batches.counts(index)
            batch.check(len(self.vocabulary))
        return batch.emptied(is_copy) if is_copy.any() and not with_copies else batch

    def are_copies(self, index: int) -> np.ndarray:
        with self._damage_reported(index):
            return self._batches.are_copies(index)

    @property
    def has_edges(self) -> bool:
        """Whether the corpus holds transactions, or the order of its words."""
        return self._batches.has_edges

    def edges(self, index: int, *, with_copies: bool = False) -> Edges:
        with self._damage_reported(index):
            edges = self._batches.edges(index)
            if edges.indptr[-1] != len(edges.items) or not edges.items["count"].all():
                raise ValueError("some of its tokens are missing")
        if with_copies or not (is_copy := self.are_copies(index)).any():
            return edges
        return edges.only(np.repeat(~is_copy, np.diff(edges.indptr)))

    def columns(self, index: int) -> CardColumns:
        with self._damage_reported(index):
            return self._batches.columns(index, partial(self._damage_reported, index))

    def cards(self, index: int) -> list[Card]:
        """All that `columns` has. This takes many times as long as reading one column."""
        return self.columns(index).cards()

    def _damage_reported(self, index: int) -> AbstractContextManager[None]:
        return hdf5.damage_reported(f"{self.path}, batch {index},")
