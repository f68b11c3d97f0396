"""Reading the batches of a corpus file, in today's layout and in that of versions 1 and 2.

Damage raises a ValueError, or one of h5py's errors.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager

import h5py
import numpy as np

from psartm.storage import hdf5
from psartm.storage.batch import Batch, Card
from psartm.storage.blocks import Block
from psartm.storage.cards import CardColumns, StoredColumns
from psartm.storage.edges import Edges
from psartm.storage.packing import CARDS, COUNTS, EDGES, batch_in, copies_in, edges_in

GARBLED = "its list of batches is garbled"

Reporting = Callable[[], AbstractContextManager[None]]


class PackedBatches:
    """The blocks of all batches lie in one dataset of bytes.

    A row of `offsets` has the number of documents before a batch, and where its blocks start.
    """

    def __init__(self, group: h5py.Group) -> None:
        self._content = group["content"]
        self._offsets = group["offsets"]
        self.n_documents, end, *_ = self._offsets[-1].tolist()
        if end != len(self._content) or len(self._offsets) != len(group["totals"]) + 1:
            raise ValueError(GARBLED)
        self.has_edges = bool(self._offsets[0, 1 + EDGES] < self._offsets[0, 1 + CARDS])

    def sizes(self) -> np.ndarray:
        return np.diff(self._offsets[:, 0])

    def counts(self, index: int) -> tuple[Batch, np.ndarray]:
        """A batch, and whether each of its documents is a copy."""
        block = self._block(index, COUNTS)
        return batch_in(*block), copies_in(*block)

    def are_copies(self, index: int) -> np.ndarray:
        return copies_in(*self._block(index, COUNTS))

    def edges(self, index: int) -> Edges:
        return edges_in(*self._block(index, EDGES))

    def columns(self, index: int, reporting: Reporting) -> CardColumns:
        return StoredColumns(*self._block(index, CARDS), reporting)

    def _block(self, index: int, number: int) -> tuple[Block, int]:
        """One of a batch's blocks, and the number of its documents."""
        (first, *starts), (end, stop, *_) = self._offsets[index : index + 2].tolist()
        if end <= first:
            raise ValueError(GARBLED)
        starts.append(stop)
        return Block(self._content[starts[number] : starts[number + 1]]), end - first


class PlainBatches:
    """Each part is one dataset, which holds all batches in a row. `offsets` has a column for it."""

    PARTS = (*Batch._fields, "labels", "edge_indptr", "edge_items")

    def __init__(self, group: h5py.Group) -> None:
        self._parts = {name: group[name] for name in self.PARTS}
        self._offsets = group["offsets"]
        n_batches = len(group["totals"])
        if self._offsets[n_batches].tolist() != list(map(len, self._parts.values())):
            raise ValueError(GARBLED)
        self.n_documents = len(self._parts["indptr"]) - n_batches
        self.has_edges = bool(len(self._parts["edge_indptr"]))

    def sizes(self) -> np.ndarray:
        return np.diff(self._offsets[:, self.PARTS.index("indptr")]) - 1

    def counts(self, index: int) -> tuple[Batch, np.ndarray]:
        batch = Batch._make(self._read(index, *Batch._fields))
        return batch, np.zeros(batch.n_documents, bool)

    def are_copies(self, index: int) -> np.ndarray:
        return np.zeros(len(self._read(index, "indptr")[0]) - 1, bool)

    def edges(self, index: int) -> Edges:
        return Edges._make(self._read(index, "edge_indptr", "edge_items"))

    def columns(self, index: int, _reporting: Reporting) -> CardColumns:
        return CardColumns(list(map(Card._make, hdf5.from_json(*self._read(index, "labels")))))

    def _read(self, index: int, *names: str) -> list[np.ndarray]:
        spans = dict(zip(self.PARTS, self._offsets[index : index + 2].T.tolist(), strict=True))
        if spans["indptr"][1] - spans["indptr"][0] < 2:
            raise ValueError(GARBLED)
        return [self._parts[name][slice(*spans[name])] for name in names]
