"""Counts in arrays that can be sliced: dense, compressed by rows, or compressed by columns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from psartm.ingest.document import parse_count
from psartm.ingest.matrices.annotated import Counts, RowReader, Sliced, Workplace
from psartm.ingest.matrices.transposing import Pile, Piles, entries_of

PIECE = 2**20  # So many values are read at once, where the layout leaves a choice.
SAMPLE = 2**16


def check_counts(values: np.ndarray) -> None:
    if values.dtype.kind not in "biuf":
        raise ValueError(f"counts are numbers, and these values have the type {values.dtype}")
    parse_count(float(values.min(initial=0)))
    parse_count(float(values.max(initial=0)))


def compressed(layout: str, arrays: list[Sliced], shape: tuple[int, int]) -> Counts:
    """`layout` is "csr" or "csc", and the arrays are SciPy's data, indices and indptr."""
    data, indices, indptr = arrays
    n_lines = shape[0] if layout == "csr" else shape[1]
    if len(indptr) != n_lines + 1 or len(indices) != len(data):
        raise ValueError(f"the arrays of the matrix do not fit its shape {shape}")
    kind = _ByRows if layout == "csr" else _ByColumns
    return kind(data, indices, indptr, shape)


@dataclass(frozen=True)
class _Compressed:
    data: Sliced
    indices: Sliced
    indptr: Sliced
    shape: tuple[int, int]

    @property
    def n_entries(self) -> int:
        return len(self._stored)

    @property
    def _stored(self) -> range:
        """The places of the entries. The arrays may be longer."""
        first, end = self._offsets(slice(0, None, max(len(self.indptr) - 1, 1)))[[0, -1]]
        return range(first, end)

    def sample(self) -> np.ndarray:
        start = self._stored[:SAMPLE]
        return np.asarray(self.data[start.start : start.stop])

    def _offsets(self, lines: slice) -> np.ndarray:
        offsets = np.asarray(self.indptr[lines], np.int64)
        if offsets[0] < 0 or offsets[-1] > len(self.data) or (np.diff(offsets) < 0).any():
            raise ValueError(
                "the matrix is damaged: its offsets are out of order. They overflow if a program "
                "stores more than 2^31 entries with 32-bit offsets"
            )
        return offsets

    def _entries(self, first: int, end: int, n_indices: int) -> tuple[np.ndarray, np.ndarray]:
        """The indices and the counts. SciPy checks no bounds, so they are checked here."""
        indices = np.asarray(self.indices[first:end])
        if len(indices) and not 0 <= indices.min() <= indices.max() < n_indices:
            raise ValueError(f"the matrix is damaged: an entry lies outside its shape {self.shape}")
        counts = np.asarray(self.data[first:end])
        check_counts(counts)
        return indices.astype(np.int32), counts.astype(np.float32)


class _ByRows(_Compressed):
    def by_rows(self, size: int, place: Workplace) -> RowReader:
        return self

    def part(self, documents: range) -> Callable[[], sparse.csr_array]:
        return partial(self._rows, documents)

    def _rows(self, documents: range) -> sparse.csr_array:
        offsets = self._offsets(slice(documents.start, documents.stop + 1))
        n_words = self.shape[1]
        words, counts = self._entries(offsets[0], offsets[-1], n_words)
        indptr = (offsets - offsets[0]).astype(np.int32)
        return sparse.csr_array((counts, words, indptr), (len(documents), n_words))


class _ByColumns(_Compressed):
    def by_rows(self, size: int, place: Workplace) -> RowReader:
        piles = Piles(place.folder, size, self.shape[1])
        firsts = self._stored[::PIECE]
        saved = place.runner.map(partial(self._pile, piles), firsts, "Sorting", holds_gil=True)
        return piles.reader(list(saved), place.runner)

    def _pile(self, piles: Piles, first: int) -> Pile:
        """Pieces are cut by entries, since one word may be in every document."""
        offsets = self._offsets(slice(None))
        end = min(first + PIECE, offsets[-1])
        documents, counts = self._entries(first, end, self.shape[0])
        words = np.repeat(np.arange(self.shape[1]), np.diff(offsets.clip(first, end)))
        return piles.save(entries_of(documents, words, counts))


@dataclass(frozen=True)
class Dense:
    values: Any  # It has a shape, and can be sliced along both axes.

    @property
    def shape(self) -> tuple[int, int]:
        n_documents, n_words = self.values.shape
        return n_documents, n_words

    @property
    def n_entries(self) -> int:
        sample = self.sample()
        share = np.count_nonzero(sample) / max(sample.size, 1)
        return int(share * self.shape[0] * self.shape[1])

    def sample(self) -> np.ndarray:
        return np.asarray(self.values[: PIECE // max(self.shape[1], 1) + 1, :]).ravel()

    def by_rows(self, size: int, place: Workplace) -> RowReader:
        return self

    def part(self, documents: range) -> Callable[[], sparse.csr_array]:
        return partial(self._rows, documents)

    def _rows(self, documents: range) -> sparse.csr_array:
        """The rows are read in strips, because they may be far larger than their entries."""
        rows = slice(documents.start, documents.stop)
        width = PIECE // len(documents)
        strips = []
        for first in range(0, self.shape[1], width):
            strip = np.asarray(self.values[rows, first : first + width])
            strips.append(_sparse(strip))
        return sparse.hstack(strips, format="csr")


def _sparse(values: np.ndarray) -> sparse.csr_array:
    """SciPy's own conversion takes several times as long."""
    n_rows, width = values.shape
    places = np.flatnonzero(values != 0)
    counts = values.take(places)
    check_counts(counts)
    indptr = np.searchsorted(places, width * np.arange(n_rows + 1))
    return sparse.csr_array((counts.astype(np.float32), places % width, indptr), values.shape)
