"""Writing and reading the corpus file. docs/formats.md describes its layout."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

import numpy as np

from psartm.kernels.entries import totals_by_kind
from psartm.storage import hdf5
from psartm.storage.batch import Batch, Label
from psartm.storage.edges import ITEM, Edges
from psartm.storage.labels import JsonLabels, LabelColumns
from psartm.storage.orders import NO_ORDERS, Orders
from psartm.storage.vocabulary import Vocabulary

FORMAT = hdf5.FileFormat("corpus", version=3, made_by="`psartm import`")

# This JSON says how the input was read, so that `ingest` can read new documents in the same way.
StoredReading = dict[str, Any]

# Each part is one dataset, which holds all batches in a row. `offsets` has a column for each part.
_PARTS = (*Batch._fields, "labels", "edge_indptr", "edge_items")
_INDPTR = _PARTS.index("indptr")
_WAITING_BYTES, _ARRAY_BYTES = 2**22, 128  # The second is what an array takes besides its values.
_GARBLED = "its list of batches is garbled"
_NO_EDGES = Edges(np.empty(0, np.int64), np.empty(0, ITEM))


class StoredBatch(NamedTuple):
    """A batch with everything that the corpus file stores about it."""

    batch: Batch
    labels: Sequence[Label]
    edges: Edges | None = None  # Its words are indices into the batch's rows.
    minibatch: str | None = (
        None  # In a stream, the name of the minibatch that the batch belongs to.
    )


def write_corpus(
    stream: BinaryIO,
    vocabulary: Vocabulary,
    reading: StoredReading,
    batches: Iterable[StoredBatch],
    orders: Orders = NO_ORDERS,
) -> None:
    sizes = [(name, len(rows)) for name, rows in vocabulary.modalities.items()]
    fingerprint = hashlib.sha256(hdf5.to_json([sizes, vocabulary.tokens, vocabulary.types]).data)
    with FORMAT.create(stream, vocabulary.file_version) as file:
        vocabulary.write(file)
        file.json("reading", reading)
        if orders:  # They are no part of `reading`, because a model must not hold a field's values.
            file.json("orders", orders)
        waiting, minibatches = _WaitingBatches(file), []
        for batch, labels, edges, minibatch in batches:
            minibatches += [minibatch] if minibatch else []
            for part in *batch, *(edges or ()):
                fingerprint.update(part.data)
            totals = _totals(batch, vocabulary)
            waiting.add((*batch, JsonLabels.of(labels).to_json(), *(edges or _NO_EDGES)), totals)
        waiting.write()
        file.json("batches/minibatches", minibatches)
        file.set_attribute("largest_batch", waiting.largest)
        file.set_attribute("fingerprint", fingerprint.hexdigest())


def _totals(batch: Batch, vocabulary: Vocabulary) -> np.ndarray:
    modalities = vocabulary.modality_of_row.take(batch.rows)
    return totals_by_kind(batch.words, batch.counts, modalities, len(vocabulary.modalities))


class _WaitingBatches:
    """Writes small batches many at a time, because HDF5 has a high cost for each call."""

    def __init__(self, file: hdf5.Writer) -> None:
        self._file = file
        self._parts: list[Sequence[np.ndarray]] = []
        self._totals: list[np.ndarray] = []
        self._ends = np.zeros((1, len(_PARTS)), np.int64)
        self._n_bytes = self.largest = 0
        file.append("batches/offsets", self._ends)

    def add(self, parts: Sequence[np.ndarray], totals: np.ndarray) -> None:
        self._parts.append(parts)
        self._totals.append(totals)
        self.largest = max(self.largest, len(parts[_INDPTR]) - 1)
        self._n_bytes += sum(part.nbytes + _ARRAY_BYTES for part in parts)
        if self._n_bytes > _WAITING_BYTES:
            self.write()

    def write(self) -> None:
        if not self._parts:
            return
        for name, parts in zip(_PARTS, zip(*self._parts, strict=True), strict=True):
            filled = [part for part in parts if len(part)]
            self._file.append(f"batches/{name}", np.concatenate(filled) if filled else parts[0])
        lengths = [list(map(len, parts)) for parts in self._parts]
        self._ends = self._ends[-1] + np.cumsum(lengths, axis=0)
        self._file.append("batches/offsets", self._ends)
        self._file.append("batches/totals", np.array(self._totals, np.float64))
        self._parts, self._totals, self._n_bytes = [], [], 0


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
            self._parts = {name: group[name] for name in _PARTS}
            self._offsets, self._totals = group["offsets"], group["totals"]
            self.n_batches = len(self._totals)
            self._ends = self._offsets[self.n_batches]
            self.n_documents = int(self._ends[_INDPTR]) - self.n_batches
            lengths = [len(part) for part in self._parts.values()]
            if self._ends.tolist() != lengths or not 0 < self.n_batches <= self.n_documents:
                raise ValueError(_GARBLED)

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
            sizes = np.diff(self._offsets[:, _INDPTR]) - 1
            if sizes.min() < 1:
                raise ValueError(_GARBLED)
        return sizes.tolist()

    @cached_property
    def largest_batch(self) -> int:
        """The most documents that a batch has. Version 1 does not store the number."""
        with hdf5.damage_reported(self.path):
            return int(self._file.attrs.get("largest_batch") or max(self.batch_sizes))

    def batch(self, index: int) -> Batch:
        with self._damage_reported(index):
            batch = Batch._make(self._read(index, *Batch._fields))
            batch.check(len(self.vocabulary))
        return batch

    @property
    def has_edges(self) -> bool:
        """Whether the corpus holds transactions, or the order of its words."""
        return bool(self._ends[_PARTS.index("edge_indptr")])

    def edges(self, index: int) -> Edges:
        with self._damage_reported(index):
            edges = Edges._make(self._read(index, "edge_indptr", "edge_items"))
            if edges.indptr[-1] != len(edges.items) or not edges.items["count"].all():
                raise ValueError("some of its tokens are missing")
        return edges

    def labels(self, index: int) -> list[Label]:
        with self._damage_reported(index):
            return list(map(Label._make, hdf5.from_json(*self._read(index, "labels"))))

    def columns(self, index: int) -> LabelColumns:
        return LabelColumns(self.labels(index))

    def label_spans(self, index: int) -> Iterator[tuple[int, int, int]]:
        """For each document of a batch: its position, and where its label starts and stops."""
        with self._damage_reported(index):
            first = int(self._offsets[index, _PARTS.index("labels")])
            [stored] = self._read(index, "labels")
            text = stored.tobytes().decode("latin-1")  # So each byte is one character.
            decoder = json.JSONDecoder()
            stop = 1
            while (start := text.find("[", stop)) > 0:
                fields, stop = decoder.raw_decode(text, start)
                yield fields[0], first + start, first + stop

    def label_between(self, start: int, stop: int) -> Label:
        """One label, by its span. This is much faster than reading all labels of its batch."""
        with hdf5.damage_reported(self.path):
            return Label._make(hdf5.from_json(self._parts["labels"][start:stop]))

    def _read(self, index: int, *names: str) -> list[np.ndarray]:
        spans = dict(zip(_PARTS, self._offsets[index : index + 2].T.tolist(), strict=True))
        if spans["indptr"][1] - spans["indptr"][0] < 2:
            raise ValueError(_GARBLED)
        return [self._parts[name][slice(*spans[name])] for name in names]

    def _damage_reported(self, index: int) -> AbstractContextManager[None]:
        return hdf5.damage_reported(f"{self.path}, batch {index},")
