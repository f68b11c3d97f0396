"""Writing and reading the corpus file. docs/formats.md describes its layout."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

import numpy as np

from psartm.storage import hdf5
from psartm.storage.batch import Batch, Label
from psartm.storage.edges import ITEM, Edges
from psartm.storage.vocabulary import Vocabulary

FORMAT = hdf5.FileFormat("corpus", version=2, made_by="`psartm import`")

# This JSON says how the input was read, so that `ingest` can read new documents in the same way.
StoredReading = dict[str, Any]

# Each part is one dataset, which holds all batches in a row. `offsets` has a column for each part.
_PARTS = (*Batch._fields, "labels", "edge_indptr", "edge_items")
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
    stream: BinaryIO, vocabulary: Vocabulary, reading: StoredReading, batches: Iterable[StoredBatch]
) -> None:
    sizes = [(name, len(rows)) for name, rows in vocabulary.modalities.items()]
    fingerprint = hashlib.sha256(hdf5.to_json([sizes, vocabulary.tokens, vocabulary.types]).data)
    with FORMAT.create(stream) as file:
        vocabulary.write(file)
        file.json("reading", reading)
        offsets: list[np.ndarray] = [np.zeros(len(_PARTS), np.int64)]
        totals, minibatches = [], []
        for batch, labels, edges, minibatch in batches:
            minibatches += [minibatch] if minibatch else []
            parts = (*batch, hdf5.to_json(labels), *(edges or _NO_EDGES))
            for name, part in zip(_PARTS, parts, strict=True):
                file.append(f"batches/{name}", part)
            for part in *batch, *(edges or ()):
                fingerprint.update(part.data)
            offsets.append(offsets[-1] + [len(part) for part in parts])
            modalities = vocabulary.modality_of_row[batch.rows][batch.words]
            totals.append(np.bincount(modalities, batch.counts, len(sizes)))
        file.append("batches/offsets", np.array(offsets))
        file.append("batches/totals", np.array(totals, np.float64))
        file.json("batches/minibatches", minibatches)
        file.set_attribute("fingerprint", fingerprint.hexdigest())


class Corpus:
    """An open corpus file. Batches are read on demand, from any thread."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = FORMAT.open(path)
        with hdf5.damage_reported(path):
            contents = hdf5.Reader(self._file)
            self.version = int(self._file.attrs["version"])
            self.vocabulary = Vocabulary.read(contents)
            self.reading: StoredReading = contents.json("reading")
            self.fingerprint: str = self._file.attrs["fingerprint"].decode()
            group = self._file["batches"]
            self._parts = {name: group[name] for name in _PARTS}
            self._offsets = group["offsets"][:]
            # The number of tokens, with the shape (batches, modalities).
            self.totals: np.ndarray = group["totals"][:]
            # In a stream, the name of each batch's minibatch.
            self.minibatches: list[str] = hdf5.from_json(group["minibatches"][:])
            if min(self.batch_sizes) < 1 or len(self.batch_sizes) != self.n_batches:
                raise ValueError("its list of batches is garbled")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @property
    def n_batches(self) -> int:
        return len(self.totals)

    @cached_property
    def batch_sizes(self) -> list[int]:
        """The number of documents in each batch."""
        return (np.diff(self._offsets[:, _PARTS.index("indptr")]) - 1).tolist()

    @property
    def n_documents(self) -> int:
        return sum(self.batch_sizes)

    def batch(self, index: int) -> Batch:
        with self._damage_reported(index):
            batch = Batch._make(self._read(name, index) for name in Batch._fields)
            batch.check(len(self.vocabulary))
        return batch

    @property
    def has_edges(self) -> bool:
        """Whether the corpus holds transactions, or the order of its words."""
        return bool(self._offsets[-1, _PARTS.index("edge_indptr")])

    def edges(self, index: int) -> Edges:
        with self._damage_reported(index):
            edges = Edges(self._read("edge_indptr", index), self._read("edge_items", index))
            if edges.indptr[-1] != len(edges.items) or not edges.items["count"].all():
                raise ValueError("some of its tokens are missing")
        return edges

    def labels(self, index: int) -> list[Label]:
        with self._damage_reported(index):
            return list(map(Label._make, hdf5.from_json(self._read("labels", index))))

    def _read(self, name: str, index: int) -> np.ndarray:
        start, stop = self._offsets[index : index + 2, _PARTS.index(name)]
        return self._parts[name][start:stop]

    def _damage_reported(self, index: int) -> AbstractContextManager[None]:
        return hdf5.damage_reported(f"{self.path}, batch {index},")
