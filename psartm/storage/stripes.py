"""The phi of a model file, in *stripes* of rows that any process can write or check by itself."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from psartm.tables.table import PACKED_PARTS, Table, joined, restored
from psartm.util.iterables import starts_of
from psartm.util.splicing import Piece, saved_piece

ROWS = 1024
DIGESTS = "phi/digests"
DATASETS = [f"phi/{part}" for part in PACKED_PARTS]  # Only `DIGESTS` covers their contents.


class Part(NamedTuple):
    """One array of a stripe, which waits in a scratch file."""

    dtype: np.dtype
    shape: tuple[int, ...]
    piece: Piece


class SavedStripe(NamedTuple):
    digest: bytes
    parts: dict[str, Part]


class Stripe(NamedTuple):
    """Where a stripe lies in a model file."""

    rows: slice
    entries: slice | None  # Its nonzeros, if phi is sparse.
    digest: bytes

    def read(self, phi: h5py.Group, width: int) -> Table:
        """Raise ValueError if it is not as it was written."""
        if self.entries is None:
            stored = {"values": phi["values"][self.rows]}
        else:
            stored = {part: phi[part][self.entries] for part in ("values", "topics")}
            stored["lengths"] = phi["lengths"][self.rows]
        if _digest_of(stored.values()) != self.digest:
            raise ValueError("its contents do not match its digest")
        if stored["values"].dtype != np.float32:
            raise ValueError("phi is not of float32")
        return restored(stored, width)


def stripes_in(file: h5py.File, n_rows: int) -> list[Stripe]:
    """Raise ValueError unless they make up all of a phi with so many rows."""
    phi = file["phi"]
    is_sparse = "topics" in phi
    n_stored = len(phi["lengths" if is_sparse else "values"])
    if n_stored != n_rows:
        raise ValueError(f"phi has {n_stored:,} rows for {n_rows:,} words")
    starts = starts_of(phi["lengths"][:]) if is_sparse else None
    stripes = []
    for first, digest in zip(range(0, n_rows, ROWS), file[DIGESTS][:], strict=True):
        end = min(first + ROWS, n_rows)
        entries = None if starts is None else slice(int(starts[first]), int(starts[end]))
        stripes.append(Stripe(slice(first, end), entries, digest.tobytes()))
    return stripes


def saved_stripes(folder: Path, blocks: Iterable[Table]) -> list[SavedStripe]:
    """Write some rows into one scratch file. They must begin where a stripe does."""
    layouts = []

    def contents() -> Iterator[np.ndarray]:
        for table in _cut(blocks):
            stored = {part: np.ascontiguousarray(own) for part, own in table.stored().items()}
            shapes = {part: (own.dtype, own.shape, own.nbytes) for part, own in stored.items()}
            layouts.append((_digest_of(stored.values()), shapes))
            yield from stored.values()

    path = saved_piece(folder, contents()).path
    stripes = []
    offset = 0
    for digest, shapes in layouts:
        parts = {}
        for part, (dtype, shape, size) in shapes.items():
            parts[part] = Part(dtype, shape, Piece(path, offset, size))
            offset += size
        stripes.append(SavedStripe(digest, parts))
    return stripes


def digests_of(stripes: Sequence[SavedStripe]) -> np.ndarray:
    """(stripes, 32) uint8"""
    return np.array([np.frombuffer(stripe.digest, np.uint8) for stripe in stripes])


def _cut(blocks: Iterable[Table]) -> Iterator[Table]:
    """The same rows, as whole stripes and a rest."""
    waiting: list[Table] = []
    n_rows = 0
    for block in blocks:
        first = 0
        while first < len(block):
            waiting.append(block[first : first + ROWS - n_rows])
            first += len(waiting[-1])
            n_rows += len(waiting[-1])
            if n_rows == ROWS:
                yield _whole(waiting, n_rows)
                waiting = []
                n_rows = 0
    if waiting:
        yield _whole(waiting, n_rows)


def _whole(parts: list[Table], n_rows: int) -> Table:
    return parts[0] if len(parts) == 1 else joined(parts, n_rows, parts[0])


def _digest_of(arrays: Iterable[np.ndarray]) -> bytes:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.dtype.str.encode())
        digest.update(array.data)
    return digest.digest()
